#!/usr/bin/python3
"""How much memory it takes to read a large Result from a file."""

import argparse
import dataclasses
import json
import pathlib
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from rig import Row
from stat_file import SILENTLY
from trace_file import MEGABYTE, run

TICK_NS = 10_000_000
EVENTS = ("cycles", "instructions", "page-faults", "context-switches")
Json = dict[str, Any]


@dataclasses.dataclass(frozen=True)
class Figure:
    work: str
    size_bytes: int
    peak_bytes: int


def counts(seed: int) -> Json:
    """As the daemon gives them."""
    return {name: {"value": 1000 + seed, "status": "counted", "readings": [
        {"pmu": "cpu", "count": 1000 + seed, "enabledNs": TICK_NS, "runningNs": TICK_NS}]}
        for name in EVENTS}


def with_intervals(n: int) -> list[Json]:
    return [{"end": "stopped", "metrics": counts(0), "intervals": [
        {"startNs": i * TICK_NS, "endNs": (i + 1) * TICK_NS, "metrics": counts(i),
         "parts": [{"cpu": cpu, "metrics": counts(i)} for cpu in range(8)]} for i in range(n)]}]


def with_runs(n: int) -> list[Json]:
    times = {name: {"value": 0.001234567, "unit": "s", "status": "counted"}
             for name in ("wall-clock", "user-time", "system-time")}
    return [{"startedAt": "2026-01-01T00:00:00.000Z", "end": "exited", "exitCode": 0,
             "metrics": times | counts(i)} for i in range(n)]


def write_result(path: pathlib.Path, make_runs: Callable[[int], list[Json]], size: int) -> None:
    """With no white space, which is the hardest case."""
    def text(n: int) -> str:
        return json.dumps({"schema": 1, "origin": "daemon", "createdAt": "2026-01-01T00:00:00.000Z",
                           "variants": [{"name": "large", "runs": make_runs(n)}]},
                          separators=(",", ":"))

    path.write_text(text(100 * size // len(text(100))))


def measure(perfmonctl: pathlib.Path, megabytes: int = 32) -> Iterator[Figure]:
    with tempfile.TemporaryDirectory(prefix="perfmon-bench.") as folder:
        path = pathlib.Path(folder) / "result.json"
        for shape, make_runs in (("intervals", with_intervals), ("runs", with_runs)):
            write_result(path, make_runs, megabytes * MEGABYTE)
            for verb, n_files in (("show", 1), ("import", 1), ("compare", 2)):
                cost, _ = run([*SILENTLY, str(perfmonctl), verb, *[str(path)] * n_files], 1)
                yield Figure(f"{verb}, {megabytes} MB of {shape}", n_files * path.stat().st_size,
                             cost.peak_bytes)


def rows(build: pathlib.Path) -> Iterator[Row]:
    for figure in measure(build / "perfmonctl"):
        yield Row(figure.work, f"{figure.peak_bytes / MEGABYTE:.0f} MB",
                  f"{figure.size_bytes / MEGABYTE:.0f} MB read",
                  figure.peak_bytes / figure.size_bytes, 3)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfmonctl", type=pathlib.Path)
    parser.add_argument("--megabytes", type=int, default=32)
    options = parser.parse_args()
    for figure in measure(options.perfmonctl.resolve(), options.megabytes):
        print(f"{figure.work:32} {figure.peak_bytes / MEGABYTE:6.1f} MB"
              f" {figure.peak_bytes / figure.size_bytes:5.2f} times its input")


if __name__ == "__main__":
    main()
