"""-H and bridge, against a real sshd on loopback."""

import json
import os
import pathlib
import shutil
import signal
import socket
import subprocess

import pytest

from harness import ALICE, BOB, PATIENCE, VarlinkError, first_run, number, wait_for
from terminal import Terminal

SSHD = "/usr/sbin/sshd"


class Lab:
    """The host "lab". Its one account, which is ALICE's, exists in sshd's mount namespace alone."""

    def __init__(self, ctl):
        self.keys = ctl.folder / "ssh"
        self.home = ctl.folder / "home"
        self.keys.mkdir()
        self.home.mkdir()
        os.chown(self.home, ALICE.uid, ALICE.uid)
        for name in "host", "user":
            subprocess.run(["ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.keys / name],
                           check=True)
        self.authorize()
        # Bound but not listening: a port that is ours and refuses connections.
        self.closed = socket.socket()
        self.closed.bind(("127.0.0.1", 0))
        with socket.socket() as spare:
            spare.bind(("127.0.0.1", 0))
            self.port = spare.getsockname()[1]
        self.configure_client(ctl)
        self.start_server(ctl)

    def write(self, name, *lines):
        (self.keys / name).write_text("".join(f"{line}\n" for line in lines))
        return self.keys / name

    def authorize(self, options=""):
        self.write("authorized", options + (self.keys / "user.pub").read_text())

    def configure_client(self, ctl):
        known = self.write("known", "lab " + (self.keys / "host.pub").read_text())
        config = self.write(
            "ssh_config", "Host closed", f"Port {self.closed.getsockname()[1]}",
            "Host *", "HostName 127.0.0.1", f"Port {self.port}", "User alice", "HostKeyAlias lab",
            f"IdentityFile {self.keys}/user", "IdentitiesOnly yes", "IdentityAgent none",
            f"UserKnownHostsFile {known}", "GlobalKnownHostsFile /dev/null", "UpdateHostKeys no",
            "StrictHostKeyChecking yes", "BatchMode yes", "KexAlgorithms curve25519-sha256")
        self.write("calls")
        wrapper = self.write("ssh", f"echo >>{self.keys}/calls", f'exec ssh -F {config} "$@"')
        ctl.env["PERFMON_SSH"] = f"sh {wrapper}"

    def start_server(self, ctl):
        passwd = self.write("passwd", "root:*:0:0::/nonexistent:/bin/false",
                            "sshd:*:61999:61999::/run/sshd:/bin/false",
                            f"alice:*:{ALICE.uid}:{ALICE.uid}::{self.home}:/bin/bash")
        config = self.write(
            "sshd_config", f"ListenAddress 127.0.0.1:{self.port}", f"HostKey {self.keys}/host",
            f"AuthorizedKeysFile {self.keys}/authorized", "AllowUsers alice", "StrictModes no",
            "AuthenticationMethods publickey", "PidFile none", "PrintLastLog no",
            f"SetEnv PATH={ctl.env['PATH']} PERFMON_SOCKET={ctl.env['PERFMON_SOCKET']}")
        script = (f"mount --bind {passwd} /etc/passwd; mount -t tmpfs -o mode=755 none /run; "
                  f"mount -t tmpfs none /var/log; mkdir /run/sshd; exec {SSHD} -D -e -f {config}")
        with (self.keys / "log").open("w") as log:
            server = ctl.spawn("unshare", "--mount", "sh", "-ec", script, stderr=log)
        wait_for(lambda: "listening" in self.log() or server.poll() is not None, "sshd")
        assert server.poll() is None, self.log()
        # From here on, only the way through ssh leads to the daemon.
        ctl.env["PERFMON_SOCKET"] = str(ctl.folder / "no-such-socket")

    def log(self):
        return (self.keys / "log").read_text()

    def calls(self):
        return len((self.keys / "calls").read_text())


@pytest.fixture
def lab(ctl):
    if not (shutil.which("ssh") and os.path.exists(SSHD)):
        pytest.skip("needs openssh-client and openssh-server")
    host = Lab(ctl)
    yield host
    host.closed.close()


def test_run_keeps_its_arguments_input_and_outputs(ctl, lab):
    words = ["a b", "", "'", '"', "$HOME", "`id`", "\\", "!x", "*", "a\nb", "-H", "--", "é"]
    script = 'id -u; printf "%s\\0" "$@"; cat; echo aside >&2'
    text = "0123456789\0\n" * 50000
    done = ctl("-H", "lab", "run", "--", "sh", "-c", script, "sh", *words, input=text)
    assert done.stdout == f"{ALICE.uid}\n" + "".join(f"{word}\0" for word in words) + text
    assert "aside" in done.stderr and "task-clock" in done.stderr
    assert lab.calls() == 1


@pytest.mark.parametrize("script, status", [("exit 3", 3), ("exit 255", 255), ("exit 127", 127),
                                            ("kill -SEGV $$", 139)])
def test_run_passes_the_status_on(ctl, lab, script, status):
    assert "lab:" not in ctl("run", "-H", "lab", "--", "sh", "-c", script, status=status).stderr


def test_where_files_land(ctl, lab):
    ctl("-H", "lab", "run", "--json", "-o", "there", "--", "true")
    ctl("-H", "lab", "show", "last", "--json", "-o", "here")
    ctl("-H", "lab", "doctor", "--json", "-o", "report", status=None)
    assert [path.name for path in lab.home.iterdir()] == ["there"]
    assert json.loads((ctl.folder / "here").read_text())["id"] == \
        json.loads((lab.home / "there").read_text())["id"]
    checks = json.loads((ctl.folder / "report").read_text())["findings"]
    assert any(check["message"] == "you may count your own processes" for check in checks)


def test_bench_runs_there(ctl, lab):
    result = ctl.json("bench", "-H", "lab", "--runs", 2, "echo 'a  b' >>trace")
    assert len(result["variants"][0]["runs"]) == 2
    assert set((lab.home / "trace").read_text().splitlines()) == {"a  b"}


def test_ctrl_c_during_attach_yields_the_totals(ctl, lab):
    target = ctl.threads("idle", 1, user=ALICE)
    attach = ctl.popen("-H", "lab", "attach", "-p", target.pid, "-I", "50ms", "-f", "jsonl",
                       process_group=0)
    assert "interval" in json.loads(attach.stdout.readline())
    target.tell("touch")
    os.killpg(attach.pid, signal.SIGINT)
    result = json.loads(attach.stdout.readlines()[-1])["result"]
    assert attach.wait(PATIENCE) == 0
    assert number(first_run(result), "page-faults") >= 1000 and lab.calls() == 1


def test_ctrl_c_during_run_reaches_the_command(ctl, lab):
    run = ctl.popen("-H", "lab", "run", "--", "sh", "-c", "echo up; exec sleep 600",
                    process_group=0)
    assert run.stdout.readline() == "up\n"
    os.killpg(run.pid, signal.SIGINT)
    assert run.wait(PATIENCE) == 130
    assert "task-clock" in run.stderr.read()


def test_run_gets_the_terminal(ctl, lab):
    script = "test -t 0 && test -t 1 && echo on-a-terminal; exec sleep 600"
    with Terminal(ctl, "perfmonctl", "-H", "lab", "run", "--", "sh", "-c", script) as terminal:
        terminal.wait_for_text("on-a-terminal")
        terminal.keys("C-c")
        assert terminal.status() == 130
        terminal.wait_for_text("task-clock")
        terminal.assert_restored()


def test_a_second_signal_hangs_up(ctl, lab):
    script = "trap 'echo caught' INT; echo $$; while :; do sleep 0.05; done"
    run = ctl.popen("-H", "lab", "run", "--", "sh", "-c", script)
    command = pathlib.Path("/proc", run.stdout.readline().strip())
    run.send_signal(signal.SIGINT)
    assert run.stdout.readline() == "caught\n"
    run.send_signal(signal.SIGINT)
    assert run.wait(PATIENCE) == 130
    wait_for(lambda: not command.exists(), "the command to end")


def test_ctrl_c_during_watch_leaves_the_session(ctl, lab):
    target = ctl.threads("idle", 1, user=ALICE)
    name = ctl("-H", "lab", "start", "-p", target.pid, "-I", "50ms").stdout.strip()
    watch = ctl.popen("-H", "lab", "watch", name, "-f", "jsonl", process_group=0)
    assert "interval" in json.loads(watch.stdout.readline())
    os.killpg(watch.pid, signal.SIGINT)
    assert first_run(json.loads(watch.stdout.readlines()[-1])["result"])["end"] == "running"
    assert watch.wait(PATIENCE) == 0


def test_a_lost_client_leaves_no_command_behind(ctl, lab):
    run = ctl.popen("-H", "lab", "run", "--", "sh", "-c", "echo $$; exec sleep 600")
    command = pathlib.Path("/proc", run.stdout.readline().strip())
    run.kill()
    wait_for(lambda: not command.exists(), "the command to end")


def test_sessions_belong_to_the_remote_user(daemon, ctl, lab):
    target, other = ctl.threads("idle", 1, user=ALICE), ctl.threads("idle", 1, user=BOB)
    ctl("-H", "lab", "start", "-p", other.pid, status=2)
    name = ctl("-H", "alice@lab", "start", "-p", target.pid).stdout.strip()
    with daemon.connect() as client:
        assert [s["ownerUid"] for s in client.call("ListSessions")["sessions"]] == [ALICE.uid]
    assert name in ctl("-H", "lab", "sessions").stdout
    ctl("-H", "lab", "pause", name)
    ctl("-H", "lab", "resume", name)
    assert ctl.json("stop", "-H", "lab", name)["id"] == name
    assert name in ctl("-H", "lab", "list").stdout
    assert "task-clock" in ctl("-H", "lab", "events", "task").stdout
    ctl("-H", "lab", "delete", name)
    with daemon.connect(ALICE) as client, pytest.raises(VarlinkError):
        client.call("GetResult", id=name)


def test_a_host_names_a_result(daemon, ctl, lab):
    local = ("--socket", daemon.socket)
    ids = [ctl.json("run", *local, "-r", 3, "--tag", tag, "--", "true", user=ALICE)["id"]
           for tag in ("v=1.0", "v=2:0")]
    for name, expected in (ids[0], ids[0]), ("last", ids[1]), ("v=1.0", ids[0]), ("v=2:0", ids[1]):
        assert ctl.json("show", f"lab:{name}")["id"] == expected
    assert "lab: you have no stored result" in ctl("show", "lab:v=3", status=2).stderr

    before = lab.calls()
    assert "wall-clock" in ctl("compare", "lab:v=1.0", "lab:last").stdout
    assert lab.calls() == before + 1
    ctl("run", *local, "-r", 3, "--", "true")
    assert "wall-clock" in ctl("compare", *local, "last", "lab:last").stdout


def test_a_unit_is_looked_up_there(ctl, lab):
    (lab.home / "systemctl").write_text(f"#!/bin/sh\necho \"$@\" >{lab.home}/asked\n")
    (lab.home / "systemctl").chmod(0o755)
    (lab.home / ".bashrc").write_text("PATH=$HOME:$PATH\n")
    (ctl.folder / "old").write_text("kept")
    done = ctl("-H", "lab", "attach", "-u", "a.service", "-o", "old", status=2)
    assert "not one running unit" in done.stderr and lab.calls() == 1
    assert "a.service" in (lab.home / "asked").read_text()
    assert (ctl.folder / "old").read_text() == "kept"


def test_top_runs_there(ctl, lab):
    target = ctl.threads("idle", 1, "far-away", user=ALICE)
    with Terminal(ctl, "perfmonctl", "-H", "lab", "top", "-p", target.pid) as terminal:
        terminal.wait_for_text("far-away")
        terminal.tmux("resize-window", "-x", 90, "-y", 30)
        terminal.wait(lambda s: s.splitlines()[29].startswith("q quit"), "the new size")
        terminal.keys("q")
        assert terminal.status() == 0
        terminal.assert_restored()


def test_a_chatty_login_spoils_nothing(ctl, lab):
    (lab.home / ".bashrc").write_text("echo 'welcome {to} the lab'\n")
    result = ctl.json("run", "-H", "lab", "--", "true")
    assert ctl.json("show", "lab:last")["id"] == result["id"]


def test_a_configured_remote_command_is_no_obstacle(ctl, lab):
    with (lab.keys / "ssh_config").open("a") as config:
        config.write("RemoteCommand exit 9\nRequestTTY force\n")
    result = ctl.json("run", "-H", "lab", "--", "true")
    assert ctl.json("show", "lab:last")["id"] == result["id"]


def test_a_key_for_the_bridge_alone(ctl, lab):
    lab.authorize('restrict,command="perfmonctl bridge" ')
    ctl("-H", "lab", "list")
    assert "run nothing" in ctl("-H", "lab", "run", "--", "true", status=125).stderr


@pytest.mark.parametrize("words, status", [(["list"], 2), (["run", "--", "true"], 125)])
def test_failures_on_the_way_are_clear(ctl, lab, words, status):
    def complaint(host, **env):
        return ctl("-H", host, *words, status=status, env=env).stderr

    text = complaint("closed")
    assert "Connection refused" in text and "closed: ssh failed" in text
    assert "Permission denied" in complaint("bob@lab")
    assert "lab: cannot run perfmon-gone there" in complaint(
        "lab", PERFMON_REMOTE_PROGRAM="perfmon-gone")
    assert "install openssh-client" in complaint("lab", PERFMON_SSH="", PATH="/nonexistent")
    assert "cannot reach perfmond at /gone" in ctl("--socket", "/gone", "-H", "lab", *words,
                                                   status=status).stderr


def test_a_host_is_never_an_option(offline):
    env = {"PERFMON_SSH": "sh -c 'printf \"[%s]\" \"$@\" >&2; exit 255' ssh"}
    for words in ["-H", "-oX", "list"], ["-H", "-oX", "doctor"], ["show", "--", "-oX:last"]:
        assert "[--][-oX]" in offline(*words, status=2, env=env).stderr


def test_ctrl_c_ends_the_wait_for_a_silent_host(offline):
    env = {"PERFMON_SSH": "sh -c 'echo up >&2; exec sleep 600' ssh"}
    client = offline.popen("-H", "lab", "attach", "-a", env=env, process_group=0)
    assert client.stderr.readline() == "up\n"
    os.killpg(client.pid, signal.SIGINT)
    client.communicate(timeout=PATIENCE)
    assert client.returncode in (2, -signal.SIGINT)


def test_bridge_speaks_varlink_on_stdio(ctl):
    call = json.dumps({"method": "io.perfmond.Counters.ListSessions"}) + "\0"
    replies = ctl("bridge", input=call * 500).stdout.split("\0")
    assert [json.loads(reply) for reply in replies[:-1]] == [{"parameters": {"sessions": []}}] * 500
