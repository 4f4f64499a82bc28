"""The formats that benchmark trackers read, and run -t."""

import json

import pytest

from harness import ALICE
from results import variant, write

METRICS = {"wall-clock": [1, 3], "instructions": [10, 30], "ipc": [1, 1],
           "cycles": [(None, "unsupported")] * 2, "branches": [5, (5, "partial")]}


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_radar_has_one_sound_aggregate_for_each_name(offline, folder):
    result = write(folder, variant("a", METRICS), variant("a", {"maxrss": [1024]}))
    done = offline("show", "-f", "radar", result)
    assert (folder / "measurements.jsonl").read_text().splitlines() == [
        '{"metric": "a//wall-clock", "value": 2, "unit": "s"}',
        '{"metric": "a//instructions", "value": 20.0}',
        '{"metric": "a//ipc", "value": 1.0}',
        '{"metric": "a#2//maxrss", "value": 1024, "unit": "B"}']
    assert "cycles (unsupported), branches (partial)" in done.stderr


def test_bencher_and_github(offline, folder):
    result = write(folder, variant("a", METRICS), userOnly=True)
    bencher = json.loads(offline("show", "-f", "bencher", result).stdout)
    assert list(bencher["a"]) == ["wall-clock", "instructions:u", "ipc:u"]
    assert bencher["a"]["wall-clock"] == {"value": 2, "lower_value": 1, "upper_value": 3}

    done = offline("show", "-f", "github", result)
    assert [(e["name"], e["unit"], e["value"], e["range"]) for e in json.loads(done.stdout)] == [
        ("a: wall-clock", "s", 2, "± 1.41421"), ("a: instructions:u", "count", 20, "± 14.1421")]
    assert "ipc" in done.stderr


@pytest.mark.parametrize("form", ["radar", "bencher", "github", "hyperfine"])
def test_nothing_known_writes_nothing(offline, folder, form):
    result = write(folder, variant("a", {"wall-clock": [(None, "notCounted")]}))
    offline("show", "-f", form, "-o", "out", result, status=2)
    assert not (folder / "out").exists()


def test_run_appends_as_measure_py_does(ctl, folder):
    for _ in range(2):
        done = ctl("run", "-t", "a", "--topic", "b", "-m", "maxrss", "--metric", "task-clock",
                   "--", "sh", "-c", "echo $LC_ALL.; exec touchmb 64", env={"LC_ALL": "POSIX"},
                   user=ALICE)
    lines = lines_of(folder / "measurements.jsonl")
    assert [(line["metric"], line["unit"]) for line in lines] == 2 * [
        ("a//maxrss", "B"), ("b//maxrss", "B"), ("a//task-clock", "s"), ("b//task-clock", "s")]
    assert lines[0]["value"] % 1024 == 0 and 64 << 20 <= lines[0]["value"] < 70 << 20
    assert done.stdout == "POSIX.\n"


@pytest.mark.parametrize("metric, script, status", [
    ("maxrss", "exit 3", 3), ("maxrss", "kill -SEGV $$", 139), ("no-such-event", "touch out", 125)])
def test_a_failed_run_writes_nothing(ctl, folder, metric, script, status):
    ctl("run", "-t", "a", "-m", metric, "-o", "out", "--", "sh", "-c", script, status=status)
    assert not (folder / "out").exists()


def test_repeats_give_one_line_and_need_no_topic(ctl, folder):
    ctl("run", "-f", "radar", "-r", "3", "-m", "page-faults", "--", "touchmb", "1")
    (line,) = lines_of(folder / "measurements.jsonl")
    assert line["metric"].endswith("//page-faults") and 256 < line["value"] < 600


def test_concurrent_appends_never_interleave(ctl, folder):
    writers, topics = 8, 200  # each write is far larger than a stdio buffer
    children = [ctl.popen("run", *(f"-t{w}/{t}{'x' * 100}" for t in range(topics)),
                          "-m", "wall-clock", "--", "true") for w in range(writers)]
    assert [child.wait() for child in children] == [0] * writers
    owners = [line["metric"].split("/")[0] for line in lines_of(folder / "measurements.jsonl")]
    assert owners == [owner for owner in owners[::topics] for _ in range(topics)]
    assert len(set(owners)) == writers
