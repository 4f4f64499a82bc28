"""Who may count what, and who may see it."""

import json
import os
import pathlib
import re
import shutil

import pytest

from harness import ALICE, BOB, User, VarlinkError, first_run

CAP_PERFMON, CAP_SYS_ADMIN = 1 << 38, 1 << 21
GROUP = 61100

# Starts a session on itself, by pid and then by pidfd, and prints the replies.
IN_CONTAINER = """
import array, json, os, socket, sys
s = socket.socket(socket.AF_UNIX)
s.connect(sys.argv[1])
pidfd = [(socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", [os.pidfd_open(os.getpid())]))]
for target, rights in (({"pid": os.getpid()}, []), ({"pidfd": True}, pidfd)):
    call = {"method": "io.perfmond.Counters.Start", "parameters": {"target": target}}
    s.sendmsg([json.dumps(call).encode() + b"\\0"], rights)
    print(s.recv(65536)[:-1].decode())
"""

# Connects, runs a statement, starts a session on a pid, and prints the reply.
LATE_START = """
import ctypes, json, os, select, socket, sys
def call(method, **parameters):
    message = {"method": "io.perfmond.Counters." + method, "parameters": parameters}
    s.sendall(json.dumps(message).encode() + b"\\0")
    return s.recv(65536)[:-1].decode()
def wait_for_parent(pidfd=os.pidfd_open(os.getpid())):
    select.select([pidfd], [], [])
libc = ctypes.CDLL(None)
s = socket.socket(socket.AF_UNIX)
s.connect(sys.argv[1])
call("ListSessions")
exec(sys.argv[3])
print(call("Start", target={"pid": int(sys.argv[2])}, save=False))
"""


def setpriv(uid=ALICE.uid, gid=ALICE.uid):
    return ["setpriv", f"--reuid={uid}", f"--regid={gid}", "--clear-groups"]


def assert_only_root_may_count(daemon, process, cause):
    with daemon.connect(ALICE) as client, pytest.raises(VarlinkError) as caught:
        client.call("Start", target={"pid": process.pid})
    assert caught.value.name == "NotAllowed"
    assert cause in caught.value.parameters["message"]
    assert f"refused Start of uid {ALICE.uid}" in daemon.log()
    with daemon.connect() as client:
        assert client.call("Start", target={"pid": process.pid})["id"]


@pytest.mark.parametrize("wrapper, cause", [
    (setpriv(BOB.uid, BOB.uid), "belongs to another user"),
    (setpriv(gid=BOB.uid), "another group"),
    ([*setpriv(), "--inh-caps=+net_raw", "--ambient-caps=+net_raw"], "holds capabilities"),
    (["setpriv", f"--ruid={ALICE.uid}", f"--euid={BOB.uid}"], "another user's privileges"),
])
def test_a_process_that_one_could_not_trace_is_refused(ctl, daemon, wrapper, cause):
    process = ctl.spawn(*wrapper, "threads", "idle", 1)
    assert process.stdout.readline() == "ready\n"
    assert_only_root_may_count(daemon, process, cause)


def ambient(name):
    return [*setpriv(), f"--inh-caps=+{name}", f"--ambient-caps=+{name}"]


def start_as(ctl, daemon, wrapper, process, then=""):
    """The reply to a client behind that wrapper, which runs `then` between connect and Start."""
    client = ctl.spawn(*wrapper, "/usr/bin/python3", "-c", LATE_START, daemon.socket, process.pid,
                       then)
    output, errors = client.communicate()
    assert output, errors
    return output


def idle_process(ctl, wrapper):
    process = ctl.spawn(*wrapper, "threads", "idle", 1)
    if process.stdout.readline() != "ready\n":
        pytest.skip(f"cannot set up the process: {process.communicate()[1]}")
    return process


def test_a_desktop_users_ambient_capability_is_no_obstacle(ctl, daemon):
    run = ctl.spawn(*ambient("net_raw"), "perfmonctl", "run", "--json", "-m", "page-faults", "true")
    output, errors = run.communicate()
    assert run.returncode == 0, errors
    faults = first_run(json.loads(output))["metrics"]["page-faults"]
    assert faults["status"] == "counted" and faults["value"] > 10

    process = idle_process(ctl, ambient("net_raw"))
    assert '"id"' in start_as(ctl, daemon, ambient("net_raw"), process)
    assert "holds capabilities" in start_as(ctl, daemon, ambient("kill"), process)


@pytest.mark.parametrize("then", [
    "libc.prctl(47, 4, 0, 0, 0)",  # PR_CAP_AMBIENT_CLEAR_ALL; they stay permitted
    "os.fork() and os._exit(0); wait_for_parent()",
])
def test_capabilities_count_only_while_the_connecting_process_has_them(ctl, daemon, then):
    process = idle_process(ctl, ambient("net_raw"))
    assert "holds capabilities" in start_as(ctl, daemon, ambient("net_raw"), process, then)


def test_a_client_that_has_become_another_user_lends_no_capabilities(ctl, daemon):
    wrapper = [*setpriv(), "--inh-caps=+setuid", "--ambient-caps=+setuid"]
    process = idle_process(ctl, wrapper)
    assert '"id"' in start_as(ctl, daemon, wrapper, process)
    assert "holds capabilities" in start_as(ctl, daemon, wrapper, process,
                                            f"os.setresuid(-1, {BOB.uid}, -1)")


# The process that connected becomes a setuid `yes`, and its child goes on once that prints.
BECOME_SETUID = """
reader, writer = os.pipe()
if os.fork():
    os.dup2(writer, 1), os.execv("yes", ["yes"])
os.close(writer), os.read(reader, 1)
assert "CapPrm:\\t" + 16 * "0" not in open(f"/proc/{os.getppid()}/status").read()
"""


@pytest.mark.parametrize("wrapper", [setpriv(), ambient("net_raw")])
def test_a_setuid_program_lends_no_capabilities(ctl, daemon, folder, wrapper):
    if (os.statvfs(folder).f_flag & os.ST_NOSUID
            or "NoNewPrivs:\t1" in pathlib.Path("/proc/self/status").read_text()):
        pytest.skip("setuid has no effect here")
    program = shutil.copy(shutil.which("yes"), folder)
    os.chown(program, 0, ALICE.uid)
    os.chmod(program, 0o4710)
    process = idle_process(ctl, ambient("net_raw"))
    assert "holds capabilities" in start_as(ctl, daemon, wrapper, process, BECOME_SETUID)


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs unshare")
def test_capabilities_in_a_user_namespace_do_not_count(ctl, daemon):
    inside = ["unshare", "--map-current-user", "--keep-caps"]
    only_one = ["setpriv", "--inh-caps=-all,+net_raw", "--ambient-caps=-all,+net_raw"]
    contained = idle_process(ctl, [*setpriv(), *inside, *only_one])
    assert "another user namespace" in start_as(ctl, daemon, ambient("net_raw"), contained)

    process = idle_process(ctl, ambient("net_raw"))
    assert "holds capabilities" in start_as(ctl, daemon, [*setpriv(), *inside], process)


def test_an_undumpable_process_is_refused(ctl, daemon):
    process = ctl.threads("idle", 1, user=ALICE)
    process.tell("undumpable")
    assert_only_root_may_count(daemon, process, "not dumpable")


def test_a_descendant_that_is_not_ones_own_is_left_out_aloud(ctl, daemon):
    shell = ctl.spawn("sh", "-c", "threads idle 1; true", user=ALICE)
    assert shell.stdout.readline() == "ready\n"
    print("undumpable", file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "done\n"
    with daemon.connect(ALICE) as client:
        session = client.call("Start", target={"pid": shell.pid, "children": True})
        result = client.call("Stop", **session)["result"]
    assert result["variants"][0]["runs"][0]["metrics"]["page-faults"]["status"] == "partial"
    assert "not yours to count" in result["warnings"][0]


def capabilities(pid):
    """The union over its threads of every set but the bounding one."""
    held = 0
    for status in pathlib.Path(f"/proc/{pid}/task").glob("*/status"):
        assert "NoNewPrivs:\t1" in status.read_text()
        for bits in re.findall(r"Cap(?:Inh|Prm|Eff|Amb):\t(\w+)", status.read_text()):
            held |= int(bits, 16)
    return held


def test_only_the_opener_holds_a_capability(daemon):
    with daemon.connect() as client:
        client.call("ListResults")
        paranoid = client.call("Describe")["health"]["paranoid"]
    pid = daemon.process.pid
    opener = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
    assert capabilities(pid) == 0
    assert capabilities(opener) in (CAP_PERFMON, CAP_PERFMON | CAP_SYS_ADMIN * (paranoid > 2))


@pytest.mark.skipif(not shutil.which("unshare"), reason="needs unshare")
def test_a_client_in_a_container_must_send_a_pidfd(ctl, daemon):
    client = ctl.spawn("unshare", "--pid", "--fork", *setpriv(), "/usr/bin/python3", "-c",
                       IN_CONTAINER, daemon.socket)
    by_pid, by_pidfd = client.communicate()[0].splitlines()
    assert "NotAllowed" in by_pid and "send a pidfd" in by_pid
    assert re.fullmatch(r'{"parameters":{"id":"\w+"}}', by_pidfd)


@pytest.mark.parametrize("target", [{"cpus": "0"}, {"cgroup": "/"}])
def test_cpus_and_cgroups_are_for_the_group(daemon, target):
    daemon.restart(SystemWideGroup=GROUP)
    with daemon.connect(ALICE) as client:
        assert client.call("Describe")["allowedTargets"] == ["pid"]
        with pytest.raises(VarlinkError) as caught:
            client.call("Start", target=target)
    assert f'group "{GROUP}"' in caught.value.parameters["message"]

    with daemon.connect(User(ALICE.uid, groups=(GROUP,))) as member:
        assert member.call("Describe")["allowedTargets"] == ["pid", "cpus", "cgroup"]
        session = member.call("Start", target=target, save=False)
        with daemon.connect(ALICE) as client, pytest.raises(VarlinkError, match="NotFound"):
            client.call("Read", **session)


def test_users_cannot_reach_each_others_sessions_or_results(ctl, daemon):
    target = {"pid": ctl.threads("idle", 1, user=ALICE).pid}
    with daemon.connect(ALICE) as alice, daemon.connect(BOB) as bob, daemon.connect() as root:
        stored = alice.call("Start", target=target, tags={"branch": "main"})["id"]
        alice.call("Stop", id=stored)
        running = alice.call("Start", target=target, leaseSeconds=60)["id"]

        for method in ("Read", "ReadNumbers", "Watch", "Pause", "Resume", "Stop", "GetResult",
                       "DeleteResult"):
            for name in (running, stored):
                with pytest.raises(VarlinkError) as caught:
                    list(bob.stream(method, id=name))
                assert (caught.value.name, caught.value.parameters) == ("NotFound", {"id": name})
        assert bob.call("ListSessions") == {"sessions": []}
        with pytest.raises(VarlinkError, match="NotAllowed"):
            bob.call("ListResults", allUsers=True)
        for other in (bob, root):
            assert other.call("ListResults") == {"results": []}
            assert other.call("ListResults", tags={"branch": "main"}) == {"results": []}

        for client in (alice, root):
            assert [s["id"] for s in client.call("ListSessions")["sessions"]] == [running]
            assert client.call("GetResult", id=stored)["result"]["id"] == stored
        assert root.call("ListResults", allUsers=True)["results"][0]["ownerUid"] == ALICE.uid
