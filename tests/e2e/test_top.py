"""top, driven in tmux."""

import contextlib
import os
import pathlib
import re
import signal
import socket

import pytest

from harness import User, wait_for
from terminal import Terminal

ROW = re.compile(r"^ *(\d+)\+? +(.*?) +(\d+\.\d)[~*]? +(-|[\d.]+)[~*]? ", re.MULTILINE)


@pytest.fixture
def user():
    """A uid with no process, so that top's list holds the test's own alone."""
    taken = set()
    for path in pathlib.Path("/proc").glob("[0-9]*"):
        try:
            taken.add(path.stat().st_uid)
        except FileNotFoundError:
            pass
    # Another run of the tests may be choosing too. An abstract socket's name is the lock.
    with socket.socket(socket.AF_UNIX) as lock:
        for uid in sorted(set(range(62000 + os.getpid() % 2000, 65000)) - taken):
            with contextlib.suppress(OSError):
                lock.bind(f"\0perfmon-test-uid-{uid}")
                break
        yield User(uid)


def top(ctl, user, *arguments, **options):
    become = ["setpriv", "--reuid", user.uid, "--regid", user.uid, "--clear-groups"] if user else []
    return Terminal(ctl, *become, "perfmonctl", "top", "-I", "200ms", *arguments, **options)


def rows(screen):
    """The name and the CPU% of each counted line, by id, from the top down."""
    return {int(match[1]): (match[2], float(match[3])) for match in ROW.finditer(screen)}


def use(screen, pid):
    return rows(screen).get(pid, ("", -1))[1]


def test_lists_own_processes_busiest_first(daemon, ctl, user):
    idle = ctl.threads("idle", 1, user=user)
    busy = ctl.threads("busy", 1, user=user)
    with top(ctl, user) as terminal:
        terminal.wait(lambda s: list(rows(s))[:1] == [busy.pid] and use(s, idle.pid) == 0, "rows")
        assert set(rows(terminal.last)) == {idle.pid, busy.pid, int(terminal.read("pid"))}
        assert "your processes" in terminal.last and "▁" in terminal.last
        terminal.keys("r")
        terminal.wait(lambda s: list(rows(s))[-1:] == [busy.pid], "the reverse order")
        terminal.keys("Left", "Left")
        terminal.wait(lambda s: "PID^" in s and list(rows(s)) == sorted(rows(s)), "order by pid")
        idle.kill()
        terminal.wait(lambda s: "processes: 2 " in s, "the line to go")
        terminal.keys("q")
        assert terminal.status() == 0
        terminal.assert_restored()
    with daemon.connect(user) as client:
        assert client.call("ListResults")["results"] == []


@pytest.mark.parametrize("spawn", ["threads busy 1 <&3 & wait", "(threads busy 1 <&3 &); read _"],
                         ids=["child", "orphan"])
def test_a_new_child_is_counted_once(ctl, user, spawn):
    shell = ctl.spawn("sh", "-c", f"exec 3<&0; read _; {spawn}", user=user)
    with top(ctl, user) as terminal:
        terminal.wait(lambda s: use(s, shell.pid) == 0, "the shell")
        shell.stdin.write("\n")
        shell.stdin.flush()
        terminal.wait(lambda s: any(name == "threads" and c > 0 for name, c in rows(s).values()),
                      "the child's own line")
        terminal.wait(lambda s: use(s, shell.pid) == 0 and max(c for _, c in rows(s).values()) > 5,
                      "the shell to be idle beside its busy child")


def test_says_what_is_not_counted_and_why(daemon, ctl, user):
    daemon.restart(MaxSessionsPerUser=4)
    for _ in range(4):
        ctl.spawn("cat", user=user)
    with top(ctl, user) as terminal:
        terminal.wait_for_text("not counted: over the limit on sessions")
        terminal.wait_for_text("MaxSessionsPerUser=4")
        busy = ctl.threads("busy", 1, user=user)
        terminal.wait(lambda s: use(s, busy.pid) > 0, "a busy newcomer to get a session")
        with daemon.connect(user) as client:
            client.call("Start", target={"pid": busy.pid})


def test_leaves_room_beside_other_sessions(daemon, ctl, user):
    daemon.restart(MaxSessionsPerUser=12)
    cats = [ctl.spawn("cat", user=user) for _ in range(8)]
    with daemon.connect(user) as client:
        for cat in cats:
            client.call("Start", target={"pid": cat.pid})
        with top(ctl, user) as terminal:
            terminal.wait(lambda s: "only the 3 busiest" in s and len(rows(s)) == 3, "three lines")


def test_a_refused_process_has_a_reason(ctl, user):
    secret = ctl.threads("idle", 0, user=user)
    secret.tell("undumpable")
    with top(ctl, user) as terminal:
        terminal.wait(lambda s: re.search(rf"{secret.pid} +threads +not counted: \w", s), "why")
        assert "(1 not counted)" in terminal.last


def test_root_sees_every_user(ctl, user):
    script = (f"setpriv --reuid {user.uid} --regid {user.uid} --clear-groups sleep 600 & "
              "exec perfmonctl top -I 200ms")
    with Terminal(ctl, "unshare", "--pid", "--kill-child", "--mount-proc", "sh", "-c",
                  script) as terminal:
        terminal.wait(lambda s: {" ".join(name.split()) for name, _ in rows(s).values()}
                      == {"root perfmon-top", f"{user.uid} sleep"}, "both users")
        terminal.keys("q")
        assert terminal.status() == 0


@pytest.mark.parametrize("locale, wide, bad", [("C.UTF-8", "日本", "\ufffd"), ("C", "??", "?")])
def test_thread_names_stay_text(ctl, user, locale, wide, bad):
    target = ctl.threads("idle", 4, "\033[2J\033]0;x\a", b"\xff%s%n", "a\nb", "日本", user=user)
    with top(ctl, user, "-p", target.pid, env={"LC_ALL": locale}) as terminal:
        terminal.wait(lambda s: len(rows(s)) == 5, "five threads")
        assert {name for name, _ in rows(terminal.last).values()} == {
            "threads", r"\x1b[2J\x1b]0;x\x07", f"{bad}%s%n", r"a\x0ab", wide}
        target.kill()
        terminal.wait_for_text("the target has ended")


def test_a_new_thread_gets_a_line(ctl, user):
    program = "import threading; input(); threading.Thread(target=input).start()"
    target = ctl.spawn("/usr/bin/python3", "-c", program, user=user)
    with top(ctl, user, "-p", target.pid) as terminal:
        terminal.wait_for_text("threads: 1 ")
        target.stdin.write("\n")
        target.stdin.flush()
        terminal.wait(lambda s: len(rows(s)) == 2, "a second thread")


def test_cpus_and_resizing(ctl):
    with top(ctl, None, "-C", "0") as terminal:
        terminal.wait(lambda s: re.search(r"^ +0 +\d+\.\d ", s, re.MULTILINE), "CPU 0")
        for columns, lines in (20, 6), (3, 2), (150, 40):
            terminal.tmux("resize-window", "-x", columns, "-y", lines)
            if lines > 2:
                terminal.wait(lambda s: s.splitlines()[lines - 1].startswith("q quit")
                              and ("SWITCHES/s" in s) == (columns > 20), "the new size")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_restores_the_terminal(ctl, user, number):
    with top(ctl, user) as terminal:
        terminal.wait(rows, "a line")
        os.kill(int(terminal.read("pid")), number)
        assert terminal.status() == 128 + number
        terminal.assert_restored()


@pytest.mark.parametrize("wrapper", [[], ["setsid", "--wait"]], ids=["with SIGHUP", "without"])
def test_it_ends_with_its_terminal(daemon, ctl, wrapper):
    target = ctl.threads("idle", 0)
    with Terminal(ctl, *wrapper, "perfmonctl", "top", "-p", target.pid) as terminal:
        terminal.wait(rows, "a line")
    with daemon.connect() as client:
        wait_for(lambda: client.call("ListSessions")["sessions"] == [], "its session to end")


def test_ctrl_z_lends_the_terminal_back(ctl):
    with Terminal(ctl, "bash", "--norc", "+o", "history", "-i") as terminal:
        terminal.keys(f"perfmonctl top -p {ctl.threads('idle', 0).pid}", "Enter")
        terminal.wait(rows, "a line")
        terminal.keys("C-z")
        assert "shell-screen" in terminal.wait_for_text("Stopped")
        terminal.keys("fg", "Enter")
        terminal.wait(rows, "the line again")
        terminal.keys("q")
        terminal.wait_for_text("Stopped")
        terminal.keys("exit", "Enter")
        assert terminal.status() == 0


def test_losing_the_daemon_is_a_message(daemon, ctl, user):
    with top(ctl, user) as terminal:
        terminal.wait(rows, "a line")
        daemon.kill()
        assert terminal.status() == 2
        terminal.assert_restored()
        assert "lost the connection" in terminal.last


@pytest.mark.parametrize("arguments, env, words", [(["-a"], {}, "group"),
                                                   ([], {"TERM": "dumb"}, "cannot draw")])
def test_refusals_are_plain_messages(ctl, user, arguments, env, words):
    settings = [f"{key}={value}" for key, value in env.items()]
    with Terminal(ctl, "setpriv", "--reuid", user.uid, "--regid", user.uid, "--clear-groups", "env",
                  *settings, "perfmonctl", "top", *arguments) as terminal:
        assert terminal.status() == 2
        terminal.wait_for_text(words)


@pytest.mark.parametrize("arguments, words", [
    ([], "needs a terminal"), (["--sort", "size"], "none of"), (["-I", "1ms"], "100ms"),
    (["-G", "/"], "use -a"),
    (["--by", "cpu"], "needs a target"), (["-a", "--by", "thread"], "needs a process")])
def test_bad_usage(offline, arguments, words):
    assert words in offline("top", *arguments, status=2).stderr
