#!/usr/bin/python3
"""How fast callstats sums a large trace, and in how much memory, beside Python's json."""

import argparse
import dataclasses
import gzip
import json
import pathlib
import subprocess
import sys
import tempfile
import time

SAMPLE = pathlib.Path(__file__).resolve().parents[1] / "data" / "v8" / "fib-1.json.gz"
MEGABYTE = 1_000_000
TIMEOUT = 300  # seconds, for one reading
GNU_TIME = "/usr/bin/time"

# The same sums, as a script would make them.
IN_PYTHON = """
import json, sys
sums = {}
with open(sys.argv[1]) as file:
    events = json.load(file)["traceEvents"]
for event in events:
    for name, (count, time) in event["args"].get("runtime-call-stats", {}).items():
        row = sums.setdefault(name, [0, 0])
        row[0] += count
        row[1] += time
json.dump(sums, sys.stdout)
"""


@dataclasses.dataclass(frozen=True)
class Cost:
    seconds: float
    peak_bytes: int


@dataclasses.dataclass(frozen=True)
class Figures:
    size_bytes: int
    ours: Cost
    python: Cost


def write_trace(path: pathlib.Path, size_bytes: int) -> None:
    """Repeat the events of a real trace, on one line, until the file is that large."""
    events = json.loads(gzip.decompress(SAMPLE.read_bytes()))["traceEvents"]
    block = json.dumps(events, separators=(",", ":"))[1:-1].encode()
    with path.open("wb") as file:
        file.write(b'{"traceEvents":[' + block)
        while file.tell() < size_bytes:
            file.write(b"," + block)
        file.write(b"]}")


def run(command: list[str], repeats: int) -> tuple[Cost, str]:
    """The best time, the highest peak and the output. A child of ours would inherit our peak."""
    costs = []
    for _ in range(repeats):
        start = time.monotonic()
        done = subprocess.run([GNU_TIME, "-f", "%M", *command], capture_output=True, text=True,
                              check=True, timeout=TIMEOUT)
        costs.append(Cost(time.monotonic() - start, 1024 * int(done.stderr.split()[-1])))
    return Cost(min(c.seconds for c in costs), max(c.peak_bytes for c in costs)), done.stdout


def measure_size(perfmonctl: pathlib.Path, size_bytes: int, repeats: int) -> Figures:
    with tempfile.TemporaryDirectory(prefix="perfmon-bench.") as folder:
        trace = pathlib.Path(folder) / "trace.json"
        write_trace(trace, size_bytes)
        ours, result = run([str(perfmonctl), "callstats", "--json", str(trace)], repeats)
        python, expected = run([sys.executable, "-c", IN_PYTHON, str(trace)], repeats)
        sums = {part["name"]: [part["metrics"]["count"]["value"],
                               round(part["metrics"]["duration"]["value"] * 1e6)]
                for part in json.loads(result)["variants"][0]["runs"][0]["parts"]}
        if sums != json.loads(expected):
            raise RuntimeError("callstats and Python disagree on the sums")
        return Figures(trace.stat().st_size, ours, python)


def measure(perfmonctl: pathlib.Path, megabytes: int = 200, repeats: int = 3) -> list[Figures]:
    """For a trace a tenth of that size, then for the whole."""
    return [measure_size(perfmonctl, megabytes * MEGABYTE // share, repeats) for share in (10, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfmonctl", type=pathlib.Path)
    parser.add_argument("--megabytes", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for row in measure(options.perfmonctl.resolve(), options.megabytes, options.repeats):
        print(f"{row.size_bytes / MEGABYTE:4.0f} MB:"
              f" callstats {row.ours.seconds:.2f} s, {row.ours.peak_bytes / MEGABYTE:.1f} MB;"
              f" Python {row.python.seconds:.2f} s, {row.python.peak_bytes / MEGABYTE:.0f} MB;"
              f" {row.python.seconds / row.ours.seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
