#!/usr/bin/python3
"""How fast a long perf stat recording is read, and in how much memory, beside perf stat report."""

import argparse
import dataclasses
import json
import pathlib
import struct
import tempfile

from trace_file import MEGABYTE, Cost, run

SAMPLE = pathlib.Path(__file__).resolve().parents[1] / "data" / "recordings" / "interval.data"
STAT, ROUND = 76, 77
STAT_RECORD, ROUND_RECORD = struct.Struct("<IHHQiIQQQ"), struct.Struct("<IHHQQ")
DATA_SECTION, FEATURE_BITS = 40, slice(72, 104)
ROUND_NS = 10_000_000
PER_ROUND = (20_000_000, 10_000_000)  # cycles, instructions
SILENTLY = ["sh", "-c", 'exec "$@" >/dev/null 2>&1', "sh"]


@dataclasses.dataclass(frozen=True)
class Figures:
    size_bytes: int
    totals: Cost  # import --no-intervals
    table: Cost  # import, which prints every round, as perf does
    cpi: Cost  # cpi -i
    perf: Cost  # perf stat report


def write_recording(path: pathlib.Path, size_bytes: int) -> int:
    """Give a real file of one thread's two counters more rounds. Returns how many."""
    sample = SAMPLE.read_bytes()
    start, size = struct.unpack_from("<QQ", sample, DATA_SECTION)
    first = start
    while sample[first] != STAT:
        first += struct.unpack_from("<H", sample, first + 6)[0]
    ids = [STAT_RECORD.unpack_from(sample, first + i * STAT_RECORD.size)[3] for i in (0, 1)]
    round_size = 2 * STAT_RECORD.size + ROUND_RECORD.size
    rounds = size_bytes // round_size
    growth = first + rounds * round_size - (start + size)

    head, tail = bytearray(sample[:first]), bytearray(sample[start + size:])
    struct.pack_into("<Q", head, DATA_SECTION + 8, size + growth)
    for i in range(int.from_bytes(sample[FEATURE_BITS], "little").bit_count()):
        struct.pack_into("<Q", tail, 16 * i, struct.unpack_from("<Q", tail, 16 * i)[0] + growth)
    with path.open("wb") as file:
        file.write(head)
        for n in range(1, rounds + 1):
            for counter, count in zip(ids, PER_ROUND):
                file.write(STAT_RECORD.pack(STAT, 0, STAT_RECORD.size, counter, -1, 0, n * count,
                                            n * ROUND_NS, n * ROUND_NS))
            file.write(ROUND_RECORD.pack(ROUND, 0, ROUND_RECORD.size, 0, n * ROUND_NS))
        file.write(tail)
    return rounds


def measure_size(perfmonctl: pathlib.Path, size_bytes: int, repeats: int) -> Figures:
    with tempfile.TemporaryDirectory(prefix="perfmon-bench.") as folder:
        path = pathlib.Path(folder) / "perf.data"
        rounds = write_recording(path, size_bytes)
        ours = str(perfmonctl)
        totals, result = run([ours, "import", "--no-intervals", "--json", str(path)], repeats)
        cycles = json.loads(result)["variants"][0]["runs"][0]["metrics"]["cycles"]["value"]
        if cycles != rounds * PER_ROUND[0]:
            raise RuntimeError(f"import sums {cycles} cycles, not {rounds * PER_ROUND[0]}")
        others = [run([*SILENTLY, *words, str(path)], repeats)[0] for words in (
            [ours, "import"], [ours, "cpi", "-i"], ["perf", "stat", "report", "-i"])]
        return Figures(path.stat().st_size, totals, *others)


def measure(perfmonctl: pathlib.Path, megabytes: int = 40, repeats: int = 3) -> list[Figures]:
    """For a file a tenth of that size, then for the whole."""
    return [measure_size(perfmonctl, megabytes * MEGABYTE // share, repeats) for share in (10, 1)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("perfmonctl", type=pathlib.Path)
    parser.add_argument("--megabytes", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    for row in measure(options.perfmonctl.resolve(), options.megabytes, options.repeats):
        for name, cost in (("import --no-intervals", row.totals), ("import", row.table),
                           ("cpi -i", row.cpi), ("perf stat report", row.perf)):
            print(f"{row.size_bytes / MEGABYTE:3.0f} MB  {name:22} {cost.seconds:6.3f} s"
                  f" {cost.peak_bytes / MEGABYTE:6.1f} MB")


if __name__ == "__main__":
    main()
