#!/usr/bin/python3
"""How much memory it takes to store a large Result and to fetch it, in client and daemon."""

import argparse
import contextlib
import json
import pathlib
import re
import subprocess
import tempfile
import time
from collections.abc import Iterator

from large_result import Figure, Json, counts, with_intervals, with_runs
from rig import Row
from stat_file import SILENTLY
from trace_file import MEGABYTE, run


def with_parts(n: int) -> list[Json]:
    return [{"end": "imported", "metrics": counts(0),
             "parts": [{"name": f"row {i}", "metrics": counts(i)} for i in range(n)]}]


def variants_of(shape: str, n: int) -> list[Json]:
    if shape == "variants":
        return [{"name": f"case {i}", "runs": with_runs(10)} for i in range(n)]
    make_runs = {"intervals": with_intervals, "runs": with_runs, "parts": with_parts}[shape]
    return [{"name": "large", "runs": make_runs(n)}]


def result_text(shape: str, n: int) -> str:
    return json.dumps({"schema": 1, "origin": "daemon", "createdAt": "2026-01-01T00:00:00.000Z",
                       "variants": variants_of(shape, n)}, separators=(",", ":"))


@contextlib.contextmanager
def daemon(build: pathlib.Path, folder: pathlib.Path) -> Iterator[int]:
    """A fresh one, whose peak is that of one piece of work. Gives its pid."""
    socket = folder / "socket"
    socket.unlink(missing_ok=True)
    with subprocess.Popen([build / "perfmond", "--socket", socket, "--state-dir", folder / "state",
                           "--config", "/dev/null"], stderr=subprocess.DEVNULL) as process:
        try:
            while not socket.exists():
                if process.poll() is not None:
                    raise RuntimeError("perfmond did not start")
                time.sleep(0.01)
            yield process.pid
        finally:
            process.terminate()


def peak_bytes(pid: int) -> int:
    status = pathlib.Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024


def measure(build: pathlib.Path, megabytes: int = 21) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(prefix="perfmon-bench.") as name:
        folder = pathlib.Path(name)
        path = folder / "result.json"
        client = [*SILENTLY, str(build / "perfmonctl"), "--socket", str(folder / "socket")]
        for shape in "intervals", "runs", "parts", "variants":
            n = 100 * megabytes * MEGABYTE // len(result_text(shape, 100))
            size = path.write_text(result_text(shape, n))
            for work, words in (("save", ["import", "--save", str(path)]),
                                ("fetch", ["show", "last"])):
                with daemon(build, folder) as pid:
                    cost, _ = run([*client, *words, "--json", "-o", str(folder / "out")], 1)
                    title = f"{work} {megabytes} MB of {shape}"
                    yield Figure(f"{title}, client", size, cost.peak_bytes)
                    yield Figure(f"{title}, daemon", size, peak_bytes(pid))


def rows(build: pathlib.Path) -> Iterator[Row]:
    for figure in measure(build):
        yield Row(figure.work, f"{figure.peak_bytes / MEGABYTE:.0f} MB",
                  f"{figure.size_bytes / MEGABYTE:.0f} MB of JSON",
                  figure.peak_bytes / figure.size_bytes, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path)
    parser.add_argument("--megabytes", type=int, default=21)
    options = parser.parse_args()
    for figure in measure(options.build.resolve(), options.megabytes):
        print(f"{figure.work:36} {figure.peak_bytes / MEGABYTE:6.1f} MB"
              f" {figure.peak_bytes / figure.size_bytes:5.2f} times the result")


if __name__ == "__main__":
    main()
