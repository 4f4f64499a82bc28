"""What a region costs its program, and what its marks add to its own counts."""

import json
import os
import pathlib
import statistics
import subprocess
from collections.abc import Iterator

import rig
from rig import Row

PAIRS = 2000
LIBRARY = pathlib.Path(__file__).resolve().parents[2] / "client" / "lib"
PYTHON_PAIRS = f"""
import sys, time
sys.path.insert(0, {str(LIBRARY)!r})
import perfmond
start = time.perf_counter_ns()
for _ in range({PAIRS}):
    with perfmond.region("empty"):
        pass
print((time.perf_counter_ns() - start) / {PAIRS})
"""


def measured_pair(build: pathlib.Path, command: rig.Command) -> list[float]:
    """In microseconds: a pair's time in the program, and an empty region's two clocks."""
    done = subprocess.run([build / "perfmonctl", "run", "--no-save", "--json", "--", *command],
                          capture_output=True, check=True)
    [region] = json.loads(done.stdout)["variants"][0]["runs"][0]["parts"]
    clocks = [region["metrics"][name]["value"] for name in ("wall-clock", "task-clock")]
    return [float(done.stderr.split()[0]) / 1e3, *(clock / PAIRS * 1e6 for clock in clocks)]


def costs(build: pathlib.Path) -> Iterator[Row]:
    workload = build / "tests" / "workloads" / "regions"
    with rig.daemon(build):
        sides = rig.interleaved(
            7, lambda: measured_pair(build, [workload, f"pairs={PAIRS}"]),
            lambda: measured_pair(build, ["python3", "-Bc", PYTHON_PAIRS]))
    for language, (pair, wall, cpu) in zip(("C", "Python"), sides):
        yield Row(f"a region's begin and end, {language}", f"{pair:.0f} us", "", pair, 250, "us")
        yield Row("  added to the region's wall-clock", f"{wall:.0f} us", "", wall, 250, "us")
        yield Row("  added to its task-clock", f"{cpu:.0f} us", "", cpu, 250, "us")

    unmeasured = {name: value for name, value in os.environ.items() if name != "PERFMON_REGIONS"}
    idle = statistics.median(
        float(subprocess.check_output([workload, "pairs=50000000"], env=unmeasured))
        for _ in range(5))
    yield Row("a begin and an end outside perfmonctl, C", f"{idle:.1f} ns", "", idle, 10, "ns")
