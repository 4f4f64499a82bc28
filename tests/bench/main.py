"""Run the benchmarks, each beside its peer, and print every figure against its target."""

import argparse
import os
import pathlib
import resource
import shutil
import sys
from collections.abc import Callable, Iterator

import fairness
import false_alarms
import instructions
import large_result
import large_save
import load
import observer
import profiles
import regions
import rig
import stat_file
import trace_file
from rig import Row, ratio_row

MEGABYTE = 1e6
NOTABLE_STEAL = 0.05


def self_comparisons(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build):
        alarms = false_alarms.count_false_alarms(str(build / "perfmonctl"))
    yield Row("100 self-comparisons, 5% gate", f"{alarms.gate_failures} failed",
              f"{alarms.hyperfine_over_limit} over 5% in hyperfine", alarms.gate_failures, 2,
              "failed")
    print(f"    called different: {alarms.called_different}; hyperfine's winners by 1% or more:"
          f" {alarms.hyperfine_winners}, beyond its own error: {alarms.hyperfine_beyond_error}")


def traces(build: pathlib.Path) -> Iterator[Row]:
    tenth, whole = trace_file.measure(build / "perfmonctl")
    peak = whole.ours.peak_bytes / MEGABYTE
    yield ratio_row("callstats, 200 MB trace", whole.ours.seconds, whole.python.seconds, "Python",
                    0.2)
    yield Row("  peak memory", f"{peak:.1f} MB",
              f"{whole.python.peak_bytes / MEGABYTE:.0f} MB Python", peak, 32, "MB")
    yield ratio_row("  against a tenth", whole.ours.seconds, tenth.ours.seconds, "for 20 MB", 12)


def recordings(build: pathlib.Path) -> Iterator[Row]:
    tenth, whole = stat_file.measure(build / "perfmonctl")
    for work, ours in (("import, 40 MB stat file: totals", whole.totals),
                       ("  every round, as a table", whole.table), ("  cpi -i", whole.cpi)):
        yield ratio_row(work, ours.seconds, whole.perf.seconds, "perf", 1)
    peak = max(whole.totals.peak_bytes, whole.table.peak_bytes, whole.cpi.peak_bytes)
    yield Row("  peak memory", f"{peak / MEGABYTE:.1f} MB",
              f"{whole.perf.peak_bytes / MEGABYTE:.0f} MB perf", peak / whole.perf.peak_bytes, 1)
    yield ratio_row("  against a tenth", whole.totals.seconds, tenth.totals.seconds, "for 4 MB",
                    12)


BENCHMARKS: dict[str, Callable[[pathlib.Path], Iterator[Row]]] = {
    "run": observer.one_run,
    "bench": observer.many_runs,
    "cpus": observer.all_cpus,
    "threads": observer.many_threads,
    "watchers": observer.many_watchers,
    "instructions": instructions.in_the_emulator,
    "crowd": load.crowded,
    "rude": load.rude_neighbour,
    "fairness": fairness.slowdowns,
    "idle": load.idle_and_aged,
    "results": load.many_results,
    "profiles": profiles.rows,
    "regions": regions.costs,
    "alarms": self_comparisons,
    "traces": traces,
    "recordings": recordings,
    "large": large_result.rows,
    "saves": large_save.rows,
}


def stolen_and_busy_ticks() -> tuple[int, int]:
    user, nice, system, _, _, irq, softirq, steal = map(
        int, pathlib.Path("/proc/stat").read_text().split()[1:9])
    return steal, user + nice + system + irq + softirq + steal


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=pathlib.Path, help="the build directory")
    parser.add_argument("names", nargs="*", help=f"some of: {' '.join(BENCHMARKS)}")
    options = parser.parse_args()
    if unknown := set(options.names) - set(BENCHMARKS):
        parser.error(f"no benchmark named {', '.join(unknown)}; there are: {' '.join(BENCHMARKS)}")
    if os.geteuid() != 0:
        parser.error("perf and the daemon need root: run sudo make bench")
    if not all(shutil.which(program) for program in ("perf", "hyperfine", "time")):
        parser.error("the peers are missing: install linux-perf, hyperfine and time")
    # The peers search $PATH inside the timed part, so a long one would flatter us.
    os.environ["PATH"] = "/usr/bin:/bin"
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)

    print(f"{'work':<42}{'perfmond':<19}{'beside':<25}{'figure':>8}  target")
    for name in options.names or BENCHMARKS:
        before = stolen_and_busy_ticks()
        for row in BENCHMARKS[name](options.build.resolve()):
            print(f"{row.work:<42}{row.ours:<19}{row.peer:<25}{row.figure:>8.3g}  at most"
                  f" {row.limit:g} {row.unit}: {'met' if row.figure <= row.limit else 'MISSED'}",
                  flush=True)
        stolen, busy = (now - then for now, then in zip(stolen_and_busy_ticks(), before))
        if stolen > NOTABLE_STEAL * busy:
            print(f"    the host took {stolen / busy:.0%} of the CPU time, which skews these")
    return 0


if __name__ == "__main__":
    sys.exit(main())
