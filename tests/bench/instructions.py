"""What hardware counters cost, in instructions, which the x86 emulator counts exactly."""

import pathlib
import subprocess
from collections.abc import Iterator

from rig import Row

HERE = pathlib.Path(__file__).resolve().parent
WORK = {
    "user": "billed to the command: user mode",
    "billed": "  all modes",
    "alike": "  with perf counting as much",
    "run": "whole machine: a saved run",
    "tick": "  a tick of cycles and instructions",
    "json": "  the same, as JSON",
    "topdown": "  a tick of topdown",
}


def in_the_emulator(build: pathlib.Path) -> Iterator[Row]:
    output = subprocess.run([HERE.parent / "pmu/run", "--build", build, "--cpu", "sapphirerapids",
                             "-c", (HERE / "instructions.sh").read_text()],
                            check=True, stdout=subprocess.PIPE, text=True).stdout
    for name, *numbers in (line.split() for line in output.splitlines()):
        ours, perfs = map(float, numbers)
        yield Row(WORK[name], f"{ours:,.0f}", f"{perfs:,.0f} perf", ours / max(perfs, 1), 1)
