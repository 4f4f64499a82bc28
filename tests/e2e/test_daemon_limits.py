"""perfmond.conf, and the fairness that its limits bring."""

import contextlib
import fcntl
import itertools
import json
import pathlib
import re
import resource
import signal
import subprocess
import sys
import termios

import pytest

from harness import ALICE, BOB, INTERFACE, SOURCE, User, VarlinkError, first_run, wait_for

FOUR_EVENTS = ["task-clock", "page-faults", "context-switches", "cpu-migrations"]
DESCRIBE = json.dumps({"method": f"{INTERFACE}.Describe"}).encode() + b"\0"


def exceeded(client, method, **parameters):
    with pytest.raises(VarlinkError) as caught:
        client.call(method, **parameters)
    details = caught.value.parameters
    assert caught.value.name == "QuotaExceeded"
    assert details["resource"] + "=" in details["remedy"]
    return details["resource"], details["needed"], details["limit"]


def limits(daemon):
    with daemon.connect() as client:
        return client.call("Describe")["limits"]


def check_config(programs, path):
    return subprocess.run([programs / "perfmond", "--check-config", "--config", path],
                          capture_output=True, text=True)


@pytest.mark.parametrize("text, complaint", [
    ("[Daemon]\nMaxSesions=1\n", ':2: unknown key "MaxSesions"; did you mean MaxSessions=?'),
    ("\r\n[Daemon]\r\n\r\nMaxStored=1,5G\r\n", ":4: MaxStored= takes a size"),
    ("[Daemon]\nMinInterval=1ns\n", ":2: MinInterval= must be at least"),
    ("[Daemon]\nMaxSessions=99999999999999999999\n", "too large"),
    ("[Daemon]\nSystemWideGroup=lab # ours\n", ":2: SystemWideGroup="),
    ("[Daemon]\nProfiling=maybe\n", ":2: Profiling= takes yes or no"),
    ("MaxSessions=1\n", ":1: MaxSessions= must come after a line [Daemon]"),
    ("[Service]\n", ":1: the only section is [Daemon]"),
    ("[Daemon]\nMaxSessions\n", ":2: expected KEY=VALUE"),
    ("[\0D\0", "save it as UTF-8"),
    ("# ours\r[Daemon]\rMaxSessions=1\r", "its lines end in CR alone"),
])
def test_a_bad_file_is_named_with_its_line(programs, folder, text, complaint):
    (folder / "conf").write_bytes(text.encode())
    checked = check_config(programs, folder / "conf")
    assert checked.returncode == 1
    assert complaint in checked.stderr


def test_the_shipped_file_and_the_manual_have_every_default(daemon):
    defaults = limits(daemon)
    shipped = re.sub(r"^#(\w+=)", r"\1", (SOURCE / "systemd/perfmond.conf").read_text(), flags=re.M)
    daemon.stop()
    daemon.config.write_text(shipped)
    assert limits(daemon.start()) == defaults
    manual = (SOURCE / "man/perfmond.conf.5").read_text()
    assert all(f"\n{key}=" in shipped and f"{key}=" in manual for key in defaults)


def test_a_reload_takes_a_good_file_and_keeps_the_old_one_otherwise(daemon):
    daemon.config.write_bytes(b"\xef\xbb\xbf; saved on Windows\r\n[Daemon]\r\n MaxLease = 2m \r\n")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: limits(daemon)["MaxLease"] == 120 * 10**9, "the reload")
    daemon.configure(MaxLease="1s", MaxSessions="many")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: re.search(r"keeping the old settings: .*conf:3: ", daemon.log()), "the error")
    assert limits(daemon)["MaxLease"] == 120 * 10**9


def test_a_group_that_does_not_exist_is_pointed_out(daemon):
    assert 'no group "no-such-lab"' in daemon.restart(SystemWideGroup="no-such-lab").log()


def test_each_refusal_names_its_limit(ctl, daemon):
    daemon.restart(MaxSessionsPerUser=2, MaxDescriptorsPerUser=20, MinInterval="10ms", MaxLease=60)
    target = {"pid": ctl.threads("idle", 4, user=ALICE).pid}
    with daemon.connect(ALICE) as client:
        assert exceeded(client, "Start", target=target, intervalNs=5) == ("MinInterval", 5, 10**7)
        assert exceeded(client, "Start", target=target, leaseSeconds=61)[0] == "MaxLease"
        assert exceeded(client, "Start", target=target, metrics=FOUR_EVENTS) == (
            "MaxDescriptorsPerUser", 22, 20)
        for _ in range(40):
            client.call("Stop", **client.call("Start", target=target, metrics=["cs"], save=False))
        for _ in range(2):
            client.call("Start", target=target, metrics=["cs"])
        assert exceeded(client, "Start", target=target) == ("MaxSessionsPerUser", 3, 2)


def test_many_uids_cannot_take_roots_reserve(daemon):
    daemon.restart(MaxConnectionsPerUser=3, MaxConnections=10)
    with contextlib.ExitStack() as held:
        root = held.enter_context(daemon.connect())
        wait_for(lambda: root.call("Describe")["health"]["connections"] == 1, "quiet")
        for uid in (1, 1, 1, 2, 2, 2, 3, 3):
            held.enter_context(daemon.connect(User(61000 + uid))).call("Describe")
        for uid, key in ((1, "MaxConnectionsPerUser"), (4, "MaxConnections")):
            with daemon.connect(User(61000 + uid)) as client, pytest.raises(VarlinkError) as caught:
                client.receive()
            assert caught.value.parameters["resource"] == key
        assert daemon.answers()


def test_too_few_descriptors_fail_one_attach_and_leak_none(ctl, daemon):
    daemon.stop()
    daemon.start(wrapper=["prlimit", "--nofile=1024"])
    small, large = (ctl.threads("idle", n, user=ALICE) for n in (1, 599))
    with daemon.connect(ALICE) as client:
        session = client.call("Start", target={"pid": small.pid}, metrics=["page-faults"])
        key, needed, limit = exceeded(client, "Start", target={"pid": large.pid},
                                      metrics=FOUR_EVENTS)
        assert key == "MaxDescriptorsPerUser" and needed >= 2400
        assert 0 < limit <= limits(daemon)["MaxDescriptors"] * 0.7 < 512
        small.tell("touch")
        run = first_run(client.call("Stop", **session)["result"])
    assert run["metrics"]["page-faults"]["value"] >= 1000
    wait_for(lambda: daemon.perf_descriptors() == 1, "the counters to be closed")


def wakeups(daemon):
    status = pathlib.Path(f"/proc/{daemon.process.pid}/status").read_text()
    return int(re.search(r"\nvoluntary_ctxt_switches:\t(\d+)", status)[1])


def test_running_out_of_descriptors_pauses_accepting(daemon):
    pid = daemon.process.pid
    with daemon.connect() as served:
        served.call("Describe")
        before = resource.prlimit(pid, resource.RLIMIT_NOFILE)
        resource.prlimit(pid, resource.RLIMIT_NOFILE, (3, before[1]))
        with daemon.connect() as waiting:
            waiting.send("Describe")
            wait_for(lambda: "cannot accept" in daemon.log(), "accept to fail")
            # A loop that spins never sleeps.
            slept = wakeups(daemon)
            wait_for(lambda: wakeups(daemon) >= slept + 3, "the daemon to sleep between tries")
            assert served.call("ListSessions") == {"sessions": []}
            resource.prlimit(pid, resource.RLIMIT_NOFILE, before)
            assert "host" in waiting.receive()["parameters"]


def fill(client, data):
    """Send until the daemon stops reading."""
    client.socket.settimeout(0.5)
    with pytest.raises(TimeoutError):
        for _ in range(100000):
            client.socket.sendall(data)


def test_rude_clients_hold_up_nobody(ctl, daemon):
    daemon.restart(MaxConnectionsPerUser=20)
    victim, own = (ctl.threads("idle", 1, user=user) for user in (ALICE, BOB))
    with contextlib.ExitStack() as held:
        rude = [held.enter_context(daemon.connect(BOB)) for _ in range(20)]
        rude[0].send("Watch", rude[0].call("Start", target={"pid": own.pid}, intervalNs=10**6),
                     more=True)
        fill(rude[1], DESCRIBE * 100)

        polite = held.enter_context(daemon.connect(ALICE))
        session = polite.call("Start", target={"pid": victim.pid}, intervalNs=10**7)
        ticks = polite.stream("Watch", **session)
        for byte in DESCRIBE:
            rude[2].socket.send(bytes([byte]))
            for _ in range(50):
                rude[3].send("ListSessions", oneway=True)
            assert "interval" in next(ticks)
        assert "host" in rude[2].receive()["parameters"]


def test_half_sent_messages_are_under_quota(daemon):
    daemon.restart(MaxBufferedPerUser="100K")
    with daemon.connect(BOB) as first, daemon.connect(BOB) as second:
        first.socket.sendall(b" " * 60000)
        wait_for(lambda: unread(first) == 0, "the daemon to read")
        second.socket.sendall(b" " * 60000)
        with pytest.raises(VarlinkError) as caught:
            second.receive()
        assert caught.value.parameters["resource"] == "MaxBufferedPerUser"
        first.socket.sendall(DESCRIBE)
        assert "host" in first.receive()["parameters"]


def unread(client):
    return int.from_bytes(fcntl.ioctl(client.socket, termios.TIOCOUTQ, bytes(4)), sys.byteorder)


def test_one_call_cannot_ask_for_any_number_of_values(ctl, daemon):
    daemon.restart(MaxSessionValues=64)
    with daemon.connect() as client:
        assert exceeded(client, "Start", target={"pid": ctl.threads("idle", 19).pid}, by=["thread"],
                        metrics=FOUR_EVENTS) == ("MaxSessionValues", 4 * 21, 64)
        assert exceeded(client, "Start", target={"cpus": "0"}, metrics=["long"], formulas=[
            {"name": "long", "formula": "cs * 2", "unit": "x" * 20000}
        ])[0] == "MaxSessionValues"
        session = client.call("Start", target={"cpus": "0"}, intervalNs=10**6)
        [warning] = wait_for(
            lambda: client.call("Read", intervals=True, **session)["result"]["warnings"],
            "too many intervals")
        assert "MaxSessionValues=" in warning


def test_a_user_cannot_keep_the_turn_by_queueing_many_times(daemon):
    daemon.restart(MaxTurn="50ms")
    with contextlib.ExitStack() as held:
        greedy = [held.enter_context(daemon.connect(BOB)) for _ in range(200)]
        for client in greedy:
            next(client.stream("TakeTurn"))
        polite = held.enter_context(daemon.connect(ALICE)).stream("TakeTurn")
        places = [reply["place"] for reply in itertools.takewhile(lambda r: r["place"], polite)]
    # It is told its place on arrival, and the next word is that its turn has come.
    assert len(places) <= 1


def test_only_root_sees_what_other_users_hold(ctl, daemon):
    target = {"pid": ctl.threads("idle", 1, user=ALICE).pid}
    with daemon.connect(ALICE) as alice, daemon.connect(BOB) as bob, daemon.connect() as root:
        alice.call("Stop", **alice.call("Start", target=target, metrics=["cs"]))
        alice.call("Start", target=target, metrics=["cs"])
        assert [user["uid"] for user in bob.call("ListUsage")["users"]] == [BOB.uid]
        usage = root.call("ListUsage")
    used = {user["uid"]: user["used"] for user in usage["users"]}
    assert set(used) == {0, ALICE.uid, BOB.uid}
    assert used[ALICE.uid]["MaxSessionsPerUser"] == 1
    assert used[ALICE.uid]["MaxDescriptorsPerUser"] == 4
    assert used[ALICE.uid]["MaxStoredPerUser"] == usage["all"]["MaxStored"] > 0


def test_the_metrics_of_running_sessions_are_under_quota(daemon):
    daemon.restart(MaxBufferedPerUser="100K")
    with daemon.connect() as client:
        unknown = [f"no-such-event-{i}" for i in range(1000)]
        assert exceeded(client, "Start", target={"cpus": "0"},
                        optionalMetrics=unknown)[0] == "MaxBufferedPerUser"
        assert client.call("Start", target={"cpus": "0"})["id"]


def test_the_history_is_bounded_in_values_too(daemon):
    daemon.restart(MaxHistorySize="16K")
    unknown = [f"no-such-event-{i}" for i in range(200)]
    with daemon.connect() as client, daemon.connect() as watcher:
        session = client.call("Start", target={"cpus": "0"}, optionalMetrics=unknown,
                              intervalNs=10**6)
        assert list(itertools.islice(watcher.stream("Watch", **session), 40))
        run = first_run(client.call("Read", intervals=True, **session)["result"])
    assert 4 <= len(run["intervals"]) <= 10
