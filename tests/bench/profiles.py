"""What a profile costs, beside perf record and perf report, and how true its parts are."""

import json
import os
import pathlib
import subprocess
import tempfile
import time
from collections.abc import Iterator

import rig
from rig import Json, Row, ratio_row

SOURCE = pathlib.Path(__file__).resolve().parents[2]
PERIOD_NS = "249989"  # our usual one
ROUNDS = 21


def watch(before: rig.Command, target: rig.Command, after: rig.Command = ()) -> tuple[float, float]:
    """How long the target ran under `before`, and from its exit until `after` has ended too."""
    with tempfile.NamedTemporaryFile("r") as stamps:
        script = 'start=$EPOCHREALTIME; "$@"; echo "$start $EPOCHREALTIME" >"$0"'
        rig.cost([*before, "bash", "-c", script, stamps.name, *target])
        if after:
            rig.cost(after)
        answered = time.time()
        start, end = map(float, stamps.read().split())
    return end - start, answered - end


def beside_perf(build: pathlib.Path, target: rig.Command) -> Iterator[Row]:
    with tempfile.NamedTemporaryFile(dir="/var/tmp") as data:
        ours: rig.Command = [build / "perfmonctl", "run", "--by", "function", "-m", "task-clock",
                             "--sample-period", PERIOD_NS, "--"]
        # These flags spare perf its build-id cache, and a thread that takes a second to end.
        record = ["perf", "record", "--no-buildid", "--no-bpf-event", "-e", "task-clock",
                  "-c", PERIOD_NS, "-o", data.name, "--"]
        report = ["perf", "report", "--stdio", "-i", data.name]

        def perf() -> tuple[float, float]:
            os.truncate(data.name, 0)  # or perf keeps the old file
            return watch(record, target, report)

        sampled, recorded, alone = rig.interleaved(
            ROUNDS, lambda: watch(ours, target), perf, lambda: watch([], target))
    yield ratio_row("run --by function: the target's time", sampled[0], recorded[0], "perf", 1)
    print(f"    alone it takes {alone[0] * 1e3:.4g} ms")
    yield ratio_row("  from its exit to the answer", sampled[1], recorded[1], "perf", 0.5)


def task_clocks(build: pathlib.Path, by: str, *command: str | pathlib.Path) -> list[Json]:
    """The parts of one run, each with its task-clock as "seconds"."""
    done = subprocess.run([build / "perfmonctl", "run", "--no-save", "--json", "--by", by,
                           "-m", "task-clock", "--", *command], capture_output=True, check=True)
    return [{**part, "seconds": part["metrics"]["task-clock"]["value"]}
            for part in json.loads(done.stdout)["variants"][0]["runs"][0]["parts"]]


def known_shares(build: pathlib.Path, target: rig.Command) -> Row:
    seconds = {part["name"]: part["seconds"] for part in task_clocks(build, "function", *target)}
    shares = [100 * seconds[name] / sum(seconds.values()) for name in ("one", "three", "six")]
    return Row("  shares of three functions", " ".join(f"{share:.1f}" for share in shares),
               "10 30 60 true", max(abs(a - b) for a, b in zip(shares, (10, 30, 60))), 3, "points")


def own_build(build: pathlib.Path) -> Iterator[Row]:
    """Each compiler of `make -j2 perfmond`, against what wait4 says of it."""
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([SOURCE / "configure", "CC=gcc"], cwd=folder, capture_output=True,
                       check=True)
        log = pathlib.Path(folder) / "usage"
        wrapper = f"CC=gcc -wrapper {build}/tests/workloads/usage,{log}"
        parts = task_clocks(build, "process", "env", "MAKEFLAGS=", "make", "-sj2", "-C", folder,
                            wrapper, "perfmond")
        usage = {int(pid): float(seconds)
                 for pid, seconds, _ in map(str.split, log.read_text().splitlines())}
    pairs = [(part["seconds"], usage[part["pid"]]) for part in parts if part["name"] == "cc1"]
    ours, theirs = map(sum, zip(*pairs))
    yield Row(f"make -j2 by process: {len(pairs)} compilers", f"{ours:.2f} s",
              f"{theirs:.2f} s rusage", 100 * abs(ours / theirs - 1), 3, "%")
    errors = sorted(100 * abs(a / b - 1) for a, b in pairs)
    print(f"    one compiler is off by {errors[len(errors) // 2]:.1f}% as a rule, and by"
          f" {errors[-1]:.1f}% at worst; {len(usage.keys() - {p.get('pid') for p in parts})}"
          f" of {len(usage)} compilers, assemblers and linkers have no part")


def rows(build: pathlib.Path) -> Iterator[Row]:
    target: rig.Command = [build / "tests/workloads/shares", "weave", "50000000"]
    with rig.daemon(build):
        yield from beside_perf(build, target)
        yield known_shares(build, target)
        yield from own_build(build)
