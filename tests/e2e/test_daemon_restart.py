"""Sessions that outlive their daemon. The test plays systemd; tests/systemd has the real one."""

import fcntl
import os
import random
import socket
import struct
import threading

import pytest

from harness import ALICE, BOB, VarlinkError, first_run, number, wait_for

PAGES = 1000  # what each thread of the workload touches
SLACK = 60  # faults of its stack and of the C library
MS = 1_000_000


class Manager:
    """A notification socket and a descriptor store, as sd_notify(3) describes them."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.path = str(daemon.socket.with_name("notify"))
        self.socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self.socket.bind(self.path)
        self.fds = {}
        self.synced = threading.Semaphore(0)
        self.thread = threading.Thread(target=self.listen)
        self.thread.start()

    def listen(self):
        while (message := socket.recv_fds(self.socket, 4096, 1))[0] != b"END":
            fields = dict(line.split("=", 1) for line in message[0].decode().splitlines())
            if "FDSTORE" in fields and fields["FDPOLL"] == "0":
                self.fds[fields["FDNAME"]] = fcntl.fcntl(message[1][0], fcntl.F_DUPFD_CLOEXEC, 100)
            elif "FDSTOREREMOVE" in fields:
                os.close(self.fds.pop(fields["FDNAME"]))
            elif "SYNC" in fields:
                self.synced.release()
            for fd in message[1]:
                os.close(fd)

    def stored(self):
        self.socket.sendto(b"SYNC=1", self.path)
        self.synced.acquire()
        return dict(self.fds)

    def start(self, capacity=16):
        fds = self.stored()
        moves = " ".join(f"{to}<&{fd} {fd}<&-" for to, fd in enumerate(fds.values(), 3))
        self.daemon.start(
            wrapper=["bash", "-c", f'LISTEN_PID=$$ exec "$@" {moves}', "bash"],
            pass_fds=list(fds.values()),
            env={**os.environ, "NOTIFY_SOCKET": self.path, "FDSTORE": str(capacity),
                 "LISTEN_FDS": str(len(fds)), "LISTEN_FDNAMES": ":".join(fds)})

    def empty(self):
        for name in self.stored():
            os.close(self.fds.pop(name))

    def close(self):
        self.empty()
        self.socket.sendto(b"END", self.path)
        self.thread.join()
        self.socket.close()


@pytest.fixture
def manager(ctl, daemon):
    manager = Manager(daemon)
    try:
        daemon.stop()
        manager.start()
        yield manager
        daemon.stop()
    finally:
        manager.close()


def call(daemon, method, user=None, **parameters):
    with daemon.connect(user) as client:
        return client.call(method, **parameters)


def lease(daemon, process, user=None, **parameters):
    return call(daemon, "Start", user, **{"target": {"pid": process.pid}, "leaseSeconds": 3600,
                                          "metrics": ["page-faults"], **parameters})


def stop(daemon, session, user=None):
    return first_run(call(daemon, "Stop", user, id=session["id"])["result"])


def stored_intervals(daemon, session):
    with daemon.connect() as client:
        pieces = list(client.stream("GetResult", id=session["id"]))[1:]
    return [interval for piece in pieces for interval in piece["intervals"]]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_faults_before_during_and_after_a_restart_are_counted_once(ctl, daemon, manager, ending):
    target = ctl.threads("idle", 2, user=ALICE)
    session = lease(daemon, target, ALICE, intervalNs=10 * MS, by=["thread"], tags={"a": "b"})
    assert "warnings" not in session
    target.tell("touch")
    getattr(daemon, ending)()
    target.tell("touch")
    manager.start()
    target.tell("touch")

    assert call(daemon, "ListResults", ALICE)["results"] == []
    assert call(daemon, "ListSessions", BOB)["sessions"] == []
    [entry] = call(daemon, "ListSessions", ALICE)["sessions"]
    assert (entry["id"], entry["tags"], entry["leaseSeconds"]) == (session["id"], {"a": "b"}, 3600)
    assert call(daemon, "ListUsage", ALICE)["users"][0]["used"]["MaxSessionsPerUser"] == 1

    run = stop(daemon, session, ALICE)
    assert (run["end"], run["metrics"]["page-faults"]["status"]) == ("stopped", "counted")
    assert 6 * PAGES <= number(run, "page-faults") < 6 * PAGES + SLACK
    assert sorted(number(part, "page-faults") // PAGES for part in run["parts"]) == [0, 3, 3]
    intervals = stored_intervals(daemon, session)
    assert sum(number(i, "page-faults") for i in intervals) == number(run, "page-faults")
    assert [i["startNs"] for i in intervals] == [0] + [i["endNs"] for i in intervals[:-1]]
    assert manager.stored() == {}


def test_kills_among_checkpoints_and_pauses_lose_and_double_nothing(ctl, daemon, manager):
    daemon.configure(CheckpointInterval="10ms")
    chance = random.Random(1)
    target = ctl.threads("idle", 1)
    session = lease(daemon, target, intervalNs=MS)
    paused, counted = False, 0
    for _ in range(8):
        if chance.random() < 0.6:
            paused = not paused
            call(daemon, "Pause" if paused else "Resume", id=session["id"])
        target.tell("touch")
        daemon.kill()
        target.tell("touch")
        counted += 0 if paused else 2
        manager.start()
    run = stop(daemon, session)
    assert 0 < counted < 16
    assert counted * PAGES <= number(run, "page-faults") < counted * PAGES + SLACK
    intervals = stored_intervals(daemon, session)
    assert sum(number(i, "page-faults") for i in intervals) == number(run, "page-faults")


def test_many_descriptors_and_shared_counters_take_one_place_each(ctl, daemon, manager):
    target = ctl.threads("idle", 300)
    many = lease(daemon, target, metrics=["cs", "task-clock"], by=["thread"])
    cpus = [call(daemon, "Start", target={"cpus": "0"}, metrics=["cpu-clock", "wall-clock"],
                 leaseSeconds=60, save=False) for _ in range(2)]
    held = call(daemon, "Describe")["health"]["descriptors"]
    daemon.kill()
    manager.start()
    assert len(manager.stored()) == 3
    assert call(daemon, "Describe")["health"]["descriptors"] == held
    assert len(stop(daemon, many)["parts"]) == 301
    for session in cpus:
        run = stop(daemon, session)
        assert (run["end"], run["metrics"]["cpu-clock"]["status"]) == ("stopped", "counted")
        assert number(run, "cpu-clock") > 0


def test_a_target_that_exits_meanwhile_is_counted_to_its_end(ctl, daemon, manager):
    target = ctl.threads("idle", 1)
    session = lease(daemon, target)
    daemon.kill()
    target.tell("touch")
    target.kill()
    target.wait()
    manager.start()
    result = call(daemon, "Stop", id=session["id"])["result"]
    assert (first_run(result)["end"], result["id"]) == ("exited", session["id"])
    assert PAGES <= number(first_run(result), "page-faults") < PAGES + SLACK
    assert "while the daemon was restarting" in result["warnings"][0]


def test_a_privileged_exec_meanwhile_is_noticed(ctl, daemon, manager, programs, folder):
    unreadable = folder / "unreadable"
    unreadable.write_bytes((programs / "threads").read_bytes())
    unreadable.chmod(0o711)
    shell = ctl.spawn("sh", "-c", f"echo; read go; exec {unreadable} idle 1", user=ALICE)
    shell.stdout.readline()
    session = lease(daemon, shell, ALICE)
    daemon.kill()
    print(file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "ready\n"
    manager.start()
    assert stop(daemon, session, ALICE)["metrics"]["page-faults"]["status"] == "partial"


def test_a_lease_runs_on(ctl, daemon, manager):
    session = lease(daemon, ctl.threads("idle", 1))

    def seconds_left():
        return call(daemon, "ListSessions")["sessions"][0]["leaseLeftSeconds"]

    wait_for(lambda: seconds_left() < 3600, "a second of the lease to pass")
    daemon.kill()
    manager.start()
    assert 3000 < seconds_left() < 3600
    assert stop(daemon, session)["end"] == "stopped"


def test_a_stop_leaves_all_that_was_counted_as_interrupted(ctl, daemon, manager):
    target = ctl.threads("idle", 1)
    session = lease(daemon, target, intervalNs=3600_000 * MS)
    target.tell("touch")
    daemon.stop()
    manager.empty()
    manager.start()
    run = stop(daemon, session)
    assert run["end"] == "interrupted"
    assert PAGES <= number(run, "page-faults") < PAGES + SLACK


def test_what_cannot_be_kept_is_announced_and_interrupted(ctl, daemon, manager):
    daemon.stop()
    manager.start(capacity=1)
    target = ctl.threads("idle", 1)
    sampled, kept, crowded = (lease(daemon, target, samplePeriod=period)
                              for period in (100, None, None))
    assert "not survive a restart of the daemon, since it takes samples" in sampled["warnings"][0]
    assert "no room" in crowded["warnings"][0]
    daemon.kill()
    manager.start()
    assert [stop(daemon, session)["end"] for session in (sampled, kept, crowded)] == [
        "interrupted", "stopped", "interrupted"]


@pytest.mark.parametrize("field, value", [(0, 999), (2, 300)], ids=["version", "size"])
def test_a_state_that_cannot_be_read_is_interrupted(ctl, daemon, manager, field, value):
    session = lease(daemon, ctl.threads("idle", 1))
    [state] = [f"/proc/{daemon.process.pid}/fd/{fd}"
               for fd in os.listdir(f"/proc/{daemon.process.pid}/fd")
               if "memfd:" in os.path.realpath(f"/proc/{daemon.process.pid}/fd/{fd}")]
    with open(state, "r+b", buffering=0) as file:
        daemon.kill()
        os.pwrite(file.fileno(), struct.pack("Q", value), 8 * field)
    manager.start()
    assert stop(daemon, session)["end"] == "interrupted"
    assert "stays interrupted" in daemon.log()
    assert manager.stored() == {}
    wait_for(lambda: daemon.perf_descriptors() == 1, "its counters to be closed")


def test_a_session_without_a_lease_is_not_kept(ctl, daemon, manager):
    with daemon.connect() as client:
        session = client.call("Start", target={"pid": ctl.threads("idle", 1).pid}, save=False)
        assert manager.stored() == {}
        daemon.kill()
    manager.start()
    with pytest.raises(VarlinkError, match="NotFound"):
        stop(daemon, session)
