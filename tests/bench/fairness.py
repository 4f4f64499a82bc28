"""How much one user's dear calls slow another's `bench`."""

import contextlib
import multiprocessing
import os
import pathlib
import shutil
import socket
import statistics
from collections.abc import Callable, Iterator
from multiprocessing.synchronize import Event

import rig
from rig import Row, ratio_row

NEIGHBOUR_UID = 61001
PAIRS = 5


def repeat_call(path: pathlib.Path, call: bytes, answered: Event) -> None:
    """Replies are skipped, not parsed, so that the load falls on the daemon."""
    os.setuid(NEIGHBOUR_UID)
    with socket.socket(socket.AF_UNIX) as client:
        client.connect(str(path))
        while True:
            client.sendall(call)
            data = client.recv(1 << 20)
            if not data.startswith(b'{"parameters"'):
                raise RuntimeError(f"the neighbour was refused: {data[:300]!r}")
            while data and not data.endswith(b"\0"):
                data = client.recv(1 << 20)
            answered.set()


@contextlib.contextmanager
def neighbour(server: rig.Daemon, call: bytes, connections: int) -> Iterator[None]:
    """Another user makes the call over and over, on each of so many connections."""
    answered = multiprocessing.Event()
    callers = [multiprocessing.Process(target=repeat_call, args=(server.path, call, answered))
               for _ in range(connections)]
    for caller in callers:
        caller.start()
    try:
        if not answered.wait(60):
            raise RuntimeError("the neighbour got no answer")
        yield
        if not all(caller.is_alive() for caller in callers):
            raise RuntimeError("the neighbour gave up")
    finally:
        for caller in callers:
            caller.kill()
            caller.join()
        server.settle()


def polled_session(build: pathlib.Path, server: rig.Daemon, held: contextlib.ExitStack) -> bytes:
    # The build directory may be closed to other users.
    copy = server.path.parent / "tests/workloads/threads"
    copy.parent.mkdir(parents=True)
    shutil.copy(build / "tests/workloads/threads", copy)
    for path in (copy, copy.parent, copy.parent.parent):
        path.chmod(0o755)
    os.setresgid(NEIGHBOUR_UID, NEIGHBOUR_UID, 0)
    os.setresuid(NEIGHBOUR_UID, NEIGHBOUR_UID, 0)
    try:
        pid = held.enter_context(rig.threads(server.path.parent, "idle", 2000))
        client = rig.Client(server.path)
    finally:
        os.setresuid(0, 0, 0)
        os.setresgid(0, 0, 0)
    held.callback(client.socket.close)
    return rig.encode_call("Read", **client.call("Start", target={"pid": pid}, by=["thread"],
                                                 save=False))


def large_save(build: pathlib.Path, server: rig.Daemon, held: contextlib.ExitStack) -> bytes:
    metrics = {f"metric-{i}": {"value": 1234567 + i, "status": "counted"} for i in range(8)}
    run = {"end": "exited", "metrics": metrics}
    return rig.encode_call("SaveResult", result={
        "schema": 1, "origin": "client", "createdAt": "2026-01-01T00:00:00.000Z", "userOnly": False,
        "tags": {}, "warnings": [], "variants": [{"name": "large", "runs": [run] * 8800}]})


Load = Callable[[pathlib.Path, rig.Daemon, contextlib.ExitStack], bytes]
LOADS: list[tuple[str, Load, int]] = [
    ("bench beside 10 Reads of 2,000 threads", polled_session, 10),
    ("bench beside 4 saves of 4 MB", large_save, 4),
]


def slowdowns(build: pathlib.Path) -> Iterator[Row]:
    bench: rig.Command = [build / "perfmonctl", "bench", "-N", "-r", "300", "true"]
    for work, load, connections in LOADS:
        with rig.daemon(build) as server, contextlib.ExitStack() as held:
            server.path.parent.chmod(0o711)
            call = load(build, server, held)
            alone, beside = [], []
            for _ in range(PAIRS):
                alone.append(rig.cost(bench).wall)
                with neighbour(server, call, connections):
                    beside.append(rig.cost(bench).wall)
        yield ratio_row(work, statistics.median(beside), statistics.median(alone), "alone", 3)
