#!/usr/bin/python3
"""Compare a command with itself many times, and count the verdicts that claim a difference.

usage: false_alarms.py PERFMONCTL [--pairs N] [--runs N] [--command CMD]. It uses $PERFMON_SOCKET.
"""

import argparse
import dataclasses
import json
import math
import pathlib
import subprocess
import sys
import tempfile

COMMAND = "awk 'BEGIN { for (i = 0; i < 200000; i++) sum += i }'"
LIMIT = 0.05
ALLOWED_SHARE = 0.02
PATIENCE = 120  # seconds for one comparison


@dataclasses.dataclass
class Alarms:
    pairs: int = 0
    gate_failures: int = 0
    called_different: int = 0  # our interval excluded zero
    hyperfine_winners: int = 0  # it names one every time; these it prints as 1.01 or more
    hyperfine_beyond_error: int = 0  # its ratio, less its own ±, is above 1
    hyperfine_over_limit: int = 0  # its second mean is over the limit above its first

    def is_acceptable(self) -> bool:
        return self.gate_failures <= ALLOWED_SHARE * self.pairs

    def report(self) -> str:
        return "\n".join([
            f"{self.pairs} comparisons of a command with itself:",
            f"  perfmonctl failed a {LIMIT:.0%} wall-clock gate: {self.gate_failures}",
            f"  perfmonctl called them different: {self.called_different}",
            f"  hyperfine named one 1.01 times faster or more: {self.hyperfine_winners}",
            f"  hyperfine did so by more than its own ±: {self.hyperfine_beyond_error}",
            f"  hyperfine's second mean was over {LIMIT:.0%} higher: {self.hyperfine_over_limit}",
        ])


def ask_perfmonctl(perfmonctl: str, line: list[str], alarms: Alarms) -> None:
    bench = subprocess.run([perfmonctl, "bench", "--no-save", "--json", "-m", "wall-clock", *line],
                           capture_output=True, timeout=PATIENCE, check=True)
    compare = subprocess.run(
        [perfmonctl, "compare", "--json", "--fail-above", f"wall-clock={LIMIT:.0%}", "-"],
        input=bench.stdout, capture_output=True, timeout=PATIENCE)
    if compare.returncode not in (0, 1):
        raise RuntimeError(compare.stderr.decode())
    verdict = json.loads(compare.stdout)["pairs"][0]["metrics"]["wall-clock"]["verdict"]
    alarms.gate_failures += compare.returncode
    alarms.called_different += verdict != "noDifference"


def ask_hyperfine(line: list[str], alarms: Alarms) -> None:
    with tempfile.TemporaryDirectory() as folder:
        path = pathlib.Path(folder) / "times.json"
        subprocess.run(["hyperfine", "--export-json", str(path), *line], capture_output=True,
                       timeout=PATIENCE, check=True)
        first, second = json.loads(path.read_text())["results"]
    ratio = max(first["mean"], second["mean"]) / min(first["mean"], second["mean"])
    error = ratio * math.hypot(*(side["stddev"] / side["mean"] for side in (first, second)))
    alarms.hyperfine_winners += round(ratio, 2) > 1
    alarms.hyperfine_beyond_error += ratio - error > 1
    alarms.hyperfine_over_limit += second["mean"] > (1 + LIMIT) * first["mean"]


def count_false_alarms(perfmonctl: str, pairs: int = 100, runs: int = 20,
                       command: str = COMMAND) -> Alarms:
    """Both tools get the same command line, in turn."""
    line = ["-N", "-w", "2", "-r", str(runs), command, command]
    alarms = Alarms(pairs)
    for _ in range(pairs):
        ask_perfmonctl(perfmonctl, line, alarms)
        ask_hyperfine(line, alarms)
    return alarms


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfmonctl")
    parser.add_argument("--pairs", type=int, default=100)
    parser.add_argument("--runs", type=int, default=20)
    parser.add_argument("--command", default=COMMAND)
    alarms = count_false_alarms(**vars(parser.parse_args()))
    print(alarms.report())
    return 0 if alarms.is_acceptable() else 1


if __name__ == "__main__":
    sys.exit(main())
