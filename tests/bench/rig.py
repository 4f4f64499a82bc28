"""What the benchmarks share: a daemon, a plain client, timing, and the rows of the report."""

import contextlib
import dataclasses
import json
import os
import pathlib
import re
import socket
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any

TASK_EVENTS = "task-clock,page-faults,context-switches,cpu-migrations"
CPU_EVENTS = "cpu-clock,page-faults,context-switches,cpu-migrations"
MS = 1_000_000

Json = dict[str, Any]
Command = Sequence[str | pathlib.Path]


@dataclasses.dataclass(frozen=True)
class Row:
    work: str
    ours: str
    peer: str
    figure: float
    limit: float
    unit: str = "x"


def ratio_row(work: str, ours: float, peer: float, peer_name: str, limit: float) -> Row:
    return Row(work, f"{ours * 1e3:.4g} ms", f"{peer * 1e3:.4g} ms {peer_name}", ours / peer, limit)


def encode_call(method: str, more: bool = False, **parameters: Any) -> bytes:
    call = {"method": f"io.perfmond.Counters.{method}", "more": more, "parameters": parameters}
    return json.dumps(call).encode() + b"\0"


class Client:
    def __init__(self, path: pathlib.Path) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(str(path))
        self.pending = b""

    def receive(self) -> list[Json]:
        """Read once, and return the parameters of the replies that are then whole."""
        data = self.socket.recv(1 << 18)
        if not data:
            raise EOFError("the daemon hung up")
        *messages, self.pending = (self.pending + data).split(b"\0")
        replies = [json.loads(message) for message in messages]
        if replies and "error" in replies[-1]:
            raise RuntimeError(replies[-1])
        return [reply["parameters"] for reply in replies]

    def call(self, method: str, **parameters: Any) -> Json:
        self.socket.sendall(encode_call(method, **parameters))
        while not (replies := self.receive()):
            pass
        return replies[0]


class Daemon:
    def __init__(self, pid: int, path: pathlib.Path) -> None:
        self.path = path
        opener = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().strip()
        self.folders = [pathlib.Path(f"/proc/{pid}"), pathlib.Path(f"/proc/{opener}")]

    def _threads(self, name: str) -> Iterator[str]:
        return (path.read_text() for folder in self.folders
                for path in folder.glob(f"task/*/{name}"))

    def cpu_seconds(self) -> float:
        """Of every thread, the opener's too."""
        return sum(int(text.split()[0]) for text in self._threads("schedstat")) / 1e9

    def wakeups(self) -> int:
        return sum(int(text.split()[2]) for text in self._threads("schedstat"))

    def megabytes(self, field: str = "VmRSS") -> float:
        """Resident memory of the main process, and what the opener does not share with it."""
        main = re.findall(rf"{field}:\s*(\d+)", (self.folders[0] / "status").read_text())
        opener = re.findall(r"Private_\w+:\s*(\d+)", (self.folders[1] / "smaps_rollup").read_text())
        return sum(map(int, main + opener)) * 1024 / 1e6

    def descriptors(self) -> list[str]:
        return [os.readlink(link) for link in (self.folders[0] / "fd").iterdir()]

    def settle(self) -> None:
        """Wait until it has finished closing and saving."""
        before = -1
        while before != (before := self.wakeups()):
            time.sleep(0.05)


@contextlib.contextmanager
def daemon(build: pathlib.Path, parent: str = "/var/tmp") -> Iterator[Daemon]:
    """A daemon that $PERFMON_SOCKET names. /var/tmp is a real disk, where a sync has its price."""
    with tempfile.TemporaryDirectory(prefix="perfmon-bench.", dir=parent) as name:
        folder = pathlib.Path(name)
        process = subprocess.Popen([build / "perfmond", "--socket", folder / "socket",
                                    "--state-dir", folder, "--config", os.devnull],
                                   stderr=subprocess.PIPE)
        try:
            assert process.stderr
            if not any(b"ready" in line for line in process.stderr):
                raise RuntimeError("the daemon did not start")
            os.environ["PERFMON_SOCKET"] = str(folder / "socket")
            yield Daemon(process.pid, folder / "socket")
        finally:
            process.terminate()
            process.communicate()


@contextlib.contextmanager
def threads(build: pathlib.Path, mode: str, count: int) -> Iterator[int]:
    """The pid of a process with that many threads beside its first."""
    with subprocess.Popen([build / "tests/workloads/threads", mode, str(count)],
                          stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        process.stdout.readline()
        yield process.pid


@dataclasses.dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float


def spawn(command: Command) -> int:
    quiet = [(os.POSIX_SPAWN_OPEN, fd, os.devnull, os.O_WRONLY, 0) for fd in (1, 2)]
    # Python copies the environment inside the timed part, so it is kept small.
    environment = {name: os.environ.get(name, "") for name in ("PATH", "PERFMON_SOCKET")}
    return os.posix_spawnp(command[0], tuple(command), environment, file_actions=quiet)


def reap(pid: int) -> float:
    """Its CPU time, with that of its children."""
    _, status, usage = os.wait4(pid, 0)
    if status != 0:
        raise RuntimeError(f"a measured program ended with wait status {status}")
    return float(usage.ru_utime + usage.ru_stime)


def cost(command: Command, server: Daemon | None = None) -> Cost:
    """The CPU time includes what the daemon spends, up to when it is idle again."""
    before = server.cpu_seconds() if server else 0
    started = time.perf_counter()
    cpu = reap(spawn(command))
    wall = time.perf_counter() - started
    if server:
        server.settle()
        cpu += server.cpu_seconds() - before
    return Cost(wall, cpu)


def interleaved(rounds: int, *sides: Callable[[], Sequence[float]]) -> list[list[float]]:
    """Let the sides take turns. For each, the median of each figure that it returns."""
    taken = [[side() for side in sides] for _ in range(rounds)]
    return [[statistics.median(column) for column in zip(*side)] for side in zip(*taken)]
