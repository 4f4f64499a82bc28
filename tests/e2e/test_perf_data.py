"""perf stat record's files, through cpi and import."""

import gzip
import json
import re
import shutil
import subprocess

import pytest

from harness import first_run, number
from perfdata import HARDWARE, RECORDINGS, Event, Recording, numbers, saved

CYCLES = Event("cycles", (1, 2), HARDWARE, 0)
INSTRUCTIONS = Event("instructions", (3, 4), HARDWARE, 1)
INTERVAL = RECORDINGS / "interval.data"
INTERVAL_LINES = (RECORDINGS / "interval.cpi.txt").read_text()


def check_expected_lines(client, folder):
    expectations = sorted(folder.glob("**/*.cpi.txt"))
    assert expectations
    for expected in expectations:
        recording = expected.with_name(expected.name.replace(".cpi.txt", ".data"))
        assert client("cpi", "-i", recording).stdout == expected.read_text(), recording


def two_threads(order, events=(CYCLES, INSTRUCTIONS)):
    recording = Recording(events, order).threads((71, "late"), (70, "early"))
    for n in (1, 2):
        for counter, value in ((1, 300), (2, 100), (3, 100), (4, 200)):
            recording.count(counter, n * value, n * 50, n * 50, thread=(counter + 1) % 2)
        recording.round(n * 500_000_000)
    return recording


def test_own_recordings(offline):
    check_expected_lines(offline, RECORDINGS)


def test_sample_recordings(offline, samples):
    check_expected_lines(offline, samples / "perfdata")
    terms = offline("cpi", "-i", samples / "perfdata/pmu/pmu-terms.data").stdout
    assert "cpi 2.000000 (400000010/200000005)" in terms
    for path in samples.glob("perfdata/*/*unsupported*"):
        assert "recording machine could not count" in offline("cpi", "-i", path, status=2).stderr


@pytest.mark.parametrize("name, count", [
    ("public/perf.data.hybrid_topology", 7),
    ("public/perf.data.piped.header_features_aligned-6.12", 9),
    ("public/perf.data.piped.no_attr_ids-4.14", 7),
    ("public/perf.data.weight_struct.gz", 14),
    ("public/sleep.compressed.data", 8),
    ("public/sleep.compressed2.data", 7),
    ("public/sleep.compressed2.pipe.data", 7),
    ("pmu/record-weight.data", 20),
    ("software/perf6.1-weight-zero.pipe.data", 26),
    ("software/perf6.12-weight-zero.pipe.data", 25),
])
def test_sampled_files_without_latencies(offline, samples, name, count):
    path = samples / "perfdata" / name
    assert "perf stat record -e" in offline("cpi", "-i", path, status=2).stderr
    if "weight" not in name:
        assert f"{count} samples, with no weights" in offline("import", path, status=2).stderr
        return
    result = offline.json("import", path)
    assert sum(b["count"] for value in first_run(result)["metrics"].values()
               for b in value.get("bins", [])) == count
    assert "truncated" not in str(result["warnings"])
    assert "latency is 0" in offline("retlat", "--input", path, status=2).stderr


@pytest.mark.parametrize("mode", ["file", "pipe"])
@pytest.mark.parametrize("order", "<>")
def test_byte_orders(offline, order, mode):
    path = saved(offline, getattr(two_threads(order), mode)())
    assert offline("cpi", "-i", path).stdout == "".join(
        f"{time:15f}: cpu -1, thread 70 -> cpi 0.500000 (100/200)\n"
        f"{time:15f}: cpu -1, thread 71 -> cpi 3.000000 (300/100)\n" for time in (0.5, 1))
    result = offline.json("import", path)
    run = first_run(result)
    assert (result["origin"], result["host"]["name"]) == ("imported", "lab")
    assert numbers(run) == {"cycles": 800, "instructions": 600, "cpi": 8 / 6, "wall-clock": 1}
    assert [part["name"] for part in run["parts"]] == ["early", "late"]


@pytest.mark.parametrize("order", "<>")
def test_events_without_names_go_by_their_attrs(offline, order):
    events = [Event("", e.ids, e.type, e.config, user_only=True) for e in (CYCLES, INSTRUCTIONS)]
    run = first_run(offline.json("import", saved(offline, two_threads(order, events).pipe())))
    assert number(run, "cycles:u") == 800 and number(run, "cpi:u") == 8 / 6


def test_every_event_is_kept_apart(offline):
    run = first_run(offline.json("import", RECORDINGS / "multiplexed.data"))
    assert len([name for name in run["metrics"] if name.startswith("cycles")]) == 6
    for name in ("cycles", "cycles#6"):
        assert run["metrics"][name]["status"] == "scaled"
        assert number(run, name) == pytest.approx(401e6, rel=0.01)


def test_unlike_modifiers_give_no_cpi(offline):
    events = (Event("cycles:u", (1, 2), HARDWARE, 0), INSTRUCTIONS)
    done = offline("cpi", "-i", saved(offline, two_threads("<", events).file()), status=2)
    assert "cycles:u, instructions" in done.stderr and not done.stdout


def test_hybrid_task_keeps_each_reading(offline):
    run = first_run(offline.json("import", RECORDINGS / "hybrid-task.pipe.data"))
    cycles = run["intervals"][1]["metrics"]["cycles"]
    assert (cycles["value"], cycles["status"]) == (275e6, "counted")
    assert {r["pmu"]: r["count"] for r in cycles["readings"]} == {
        "cpu_core": 225e6, "cpu_atom": 50e6}


def test_hybrid_cpus_scale_singly(offline):
    events = [Event(f"cpu_{kind}/cycles/", (n,)) for n, kind in enumerate(("core", "atom"), 1)]
    recording = Recording(events).threads((-1, ""))
    recording.count(1, 900, 100, 100, cpu=0).count(2, 150, 100, 50, cpu=1).round(100, final=True)
    run = first_run(offline.json("import", saved(offline, recording.file())))
    assert [number(holder, "cycles") for holder in (run, *run["parts"])] == [1200, 900, 300]


def test_a_counter_that_never_ran_is_not_zero(offline):
    recording = Recording([CYCLES, INSTRUCTIONS]).threads((9, ""))
    recording.count(1, 5, 100, 100).count(3, 0, 100, 0).round(10**9, final=True)
    done = offline("cpi", "-i", saved(offline, recording.pipe()))
    assert done.stdout.endswith("cpi n/a (5/-)\n") and "never got" in done.stderr


def test_cpu_indexes_of_old_perf(offline):
    recording = Recording([CYCLES]).threads((-1, ""))
    recording.add(74, recording.pack("4H", 0, 2, 1, 3))
    recording.count(1, 5, 1, 1, cpu=0).count(2, 6, 1, 1, cpu=1).round(1, final=True)
    parts = first_run(offline.json("import", saved(offline, recording.pipe())))["parts"]
    assert [(part["cpu"], number(part, "cycles")) for part in parts] == [(1, 5), (3, 6)]


def zstd(data):
    if not shutil.which("zstd"):
        pytest.skip("needs zstd")
    return subprocess.run(["zstd"], input=data, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize("pack", [bytes, gzip.compress, zstd])
def test_compressed_files_and_pipes(offline, pack):
    data = INTERVAL.read_bytes()
    packed = pack(data[:1000]) + pack(data[1000:])
    assert offline("cpi", "-i", saved(offline, packed)).stdout == INTERVAL_LINES
    piped = offline("cpi", "-i", "-", input=packed.decode(errors="surrogateescape"))
    assert (piped.stdout, piped.stderr) == (INTERVAL_LINES, "")


@pytest.mark.parametrize("kind", [81, 83])
def test_records_span_compressed_records(offline, kind):
    recording = two_threads("<")
    expected = offline("cpi", "-i", saved(offline, recording.pipe())).stdout
    packed, recording.data = zstd(recording.data), b""
    for piece in (packed[i:i + 21] for i in range(0, len(packed), 21)):
        recording.add(kind, piece if kind == 81 else recording.words(len(piece)) + piece + bytes(3))
    assert offline("cpi", "-i", saved(offline, recording.pipe())).stdout == expected


def test_a_live_pipe_is_printed_as_it_comes(offline):
    child = offline.popen("cpi", "-i", "-")
    child.stdin.buffer.write(two_threads("<").pipe())
    child.stdin.flush()
    assert [child.stdout.readline() for _ in range(4)][3].endswith("(300/100)\n")


@pytest.mark.parametrize("pack, step", [(bytes, 53), (gzip.compress, 37)])
def test_truncation_gives_whole_rounds_or_an_error(offline, pack, step):
    data, seen = pack(INTERVAL.read_bytes()), set()
    for size in [*range(0, min(len(data), 1400), step), len(data) - 1]:
        done = offline("cpi", "-i", saved(offline, data[:size]), status=None)
        assert done.returncode == (0 if done.stdout else 2)
        assert INTERVAL_LINES.startswith(done.stdout)
        assert done.stdout == INTERVAL_LINES or re.search("truncated|empty", done.stderr)
        seen.add(done.stdout.count("\n"))
    assert {0, 5} < seen


@pytest.mark.parametrize("offset", [16, 32, 104 + 32 + 128 + 8])
def test_corrupt_lengths_are_not_believed(offline, offset):
    data = bytearray(two_threads("<").file())
    data[offset:offset + 8] = (1 << 60).to_bytes(8, "little")
    assert "damaged" in offline("import", saved(offline, bytes(data)), status=2).stderr


def test_a_record_of_no_size_does_not_hang(offline):
    data = two_threads("<").pipe() + bytes(8)
    assert "damaged" in offline("cpi", "-i", saved(offline, data), status=2).stderr


def test_the_input_is_never_overwritten(offline):
    path = saved(offline, INTERVAL.read_bytes())
    for words in (["cpi", "-i"], ["import"], ["retlat", "--input"]):
        assert "both read and written" in offline(*words, path, "-o", "input", status=2).stderr
    assert path.read_bytes() == INTERVAL.read_bytes()


def test_totals_do_not_depend_on_keeping_intervals(offline):
    whole = first_run(offline.json("import", INTERVAL))
    brief = first_run(offline.json("import", "--no-intervals", INTERVAL))
    assert brief["metrics"] == whole["metrics"] and not brief.get("intervals")
    assert number(whole, "cycles") == sum(number(i, "cycles") for i in whole["intervals"])
    lines = offline("import", "-f", "jsonl", INTERVAL).stdout.splitlines()
    assert [json.loads(line)["interval"] for line in lines[:-1]] == whole["intervals"]


@pytest.mark.parametrize("flags", [[], ["-I", "20"]])
def test_this_machines_perf(offline, flags):
    if not shutil.which("perf"):
        pytest.skip("needs perf")
    events = ["page-faults:u", "minor-faults:u", "task-clock:u"]
    child = offline.spawn("perf", "stat", "record", "-o", "perf.data", "-e", ",".join(events),
                          *flags, "--", "touchmb", 64)
    complaint = child.communicate()[1]
    if child.returncode != 0:
        pytest.skip(f"perf cannot record here: {complaint}")
    report = offline.spawn("perf", "stat", "report", "-i", "perf.data",
                           env={"LC_ALL": "C"}).communicate()[1]
    run = first_run(offline.json("import", "perf.data"))
    for event in events:
        printed = re.findall(rf"([\d.]+|<not counted>) +(?:msec )?{event}", report)
        ours = [number(holder, event) for holder in run.get("intervals") or [run]]
        scale = 1000 if event == "task-clock:u" else 1
        assert [n * scale for n in ours] == pytest.approx(
            [0 if "<" in text else float(text) for text in printed], abs=0.006)
    assert number(run, "page-faults:u") > 0


def test_live_cpi_refuses_rather_than_print_zeros(ctl):
    if ctl("run", "-m", "cycles", "--no-save", "--", "true", status=None).returncode == 0:
        assert re.search(r"cpu 0, thread -1 -> cpi \S+ \(", ctl("cpi", "-I.05", "-d.1").stdout)
    else:
        done = ctl("cpi", "-I", "0.05", "-d", "0.1", status=2)
        assert "cycles" in done.stderr and not done.stdout


@pytest.mark.parametrize("words", [["-i", INTERVAL, "-p", "1"], ["-I", "0"], ["-I", "1000"]])
def test_cpi_checks_its_flags(offline, words):
    assert "socket" not in offline("cpi", *words, status=2).stderr
