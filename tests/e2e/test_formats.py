"""The general formats, on a result file with every status, and the help."""

import csv
import io
import json
import pty
import re

import pytest

from harness import SOURCE


def metrics(scale):
    reading = {"pmu": "cpu", "count": 1000 * scale, "enabledNs": 400, "runningNs": 100}
    return {
        "wall-clock": {"value": 0.5 * scale, "unit": "s", "status": "counted"},
        "task-clock": {"value": 0.25 * scale, "unit": "s", "status": "counted"},
        "cycles": {"value": 4000 * scale, "status": "scaled", "readings": [reading]},
        "faults": {"value": 1234 * scale, "status": "partial", "reason": "it escaped"},
        "cs": {"value": None, "status": "notCounted", "reason": "never ran"},
        "r11": {"value": None, "status": "unsupported", "reason": "no PMU"},
    }


def run(scale=1, **more):
    return {"end": "exited", "exitCode": 0, "metrics": metrics(scale), **more}


def interval(second):
    return {"startNs": second * 10**9, "endNs": (second + 1) * 10**9, "ticks": 1,
            "metrics": metrics(1000**second),
            "parts": [{"cpu": 7, "metrics": metrics(1000**second)}]}


@pytest.fixture
def show(offline):
    def shown(format_name, *runs, name="work", user_only=False, **options):
        (offline.folder / "r.json").write_text(json.dumps({
            "schema": 1, "origin": "client", "createdAt": "2026-01-01T00:00:00Z", "tags": {},
            "userOnly": user_only, "warnings": ["take care"],
            "variants": [{"name": name, "runs": runs}]}))
        return offline("show", "-f", format_name, "r.json", **options)

    return shown


def words(text):
    return [" ".join(line.split()) for line in text.splitlines()]


def test_table_of_one_run(show):
    assert words(show("table", run(exitCode=3), user_only=True).stdout) == [
        "work", "",
        "wall-clock 500.0 ms",
        "task-clock 250.0 ms 0.50 CPUs",
        "cycles 4,000 8.00 k/s scaled, 25% of the time",
        "faults 1,234 2.47 k/s partial",
        "cs not counted", "",
        "exit status 3",
        "user mode only: the kernel's share is left out of the counts",
        "faults (partial): it escaped",
        "cs (not counted): never ran",
        "r11 (unsupported): no PMU",
        "warning: take care"]


def test_table_of_repeats_leaves_failures_out(show):
    lines = words(show("table", run(1), run(100, end="timedOut"), run(2), run(3)).stdout)
    assert "cycles 8,000 ± 4,000 4,000 12,000 scaled, 25% of the time" in lines
    assert "timed out in 1 of 4 runs; left out of the figures" in lines


def test_interval_columns_stay_aligned_as_numbers_grow(show):
    rows = show("table", run(intervals=[interval(n) for n in range(3)])).stdout.splitlines()[:4]
    assert len({len(row) for row in rows}) == 1
    assert words("\n".join(rows[:2])) == ["time part task-clock CPUs cycles faults cs",
                                          "1.000 cpu 7 250 ms 0.25 ~4,000 ?1,234 -"]


def test_markdown_keeps_names_as_text(show):
    text = show("markdown", run(), name="<b>|*x*").stdout
    assert text.startswith("### &lt;b&gt;\\|\\*x\\*\n") and "| faults | 1,234 |" in text


def test_csv(show):
    done = show("csv", run(intervals=[interval(0)], exitCode=3), name="=1+1", user_only=True)
    rows = list(csv.DictReader(io.StringIO(done.stdout)))
    assert [(row["kind"], row["end"], row["cpu"], row["outcome"]) for row in rows[::6]] == [
        ("interval", "1.000000000", "", ""), ("interval", "1.000000000", "7", ""),
        ("total", "", "", "exit status 3")]
    assert [row["value"] for row in rows[-6:]] == ["0.5", "0.25", "4000", "1234", "", ""]
    assert {row["variant"] for row in rows} == {"'=1+1"}
    assert "user mode only" in done.stderr and "take care" in done.stderr


def test_perf_csv(show):
    done = show("perf-csv", run())
    assert done.stdout.splitlines() == [
        "500000000,ns,duration_time,500000000,100.00,,",
        "250.00,msec,task-clock,0,100.00,0.500,CPUs utilized",
        "4000,,cycles,100,25.00,0.000,GHz",
        "1234,,faults,0,100.00,4.936,K/sec",
        "<not counted>,,cs,0,100.00,,",
        "<not supported>,,r11,0,100.00,,"]
    assert "faults is partial" in done.stderr
    assert "8000,,cycles,50.00%,100,25.00," in show("perf-csv", run(1), run(3)).stdout
    lines = show("perf-csv", run(intervals=[interval(0)])).stdout.splitlines()
    assert len(lines) == 6 and lines[1].startswith("     1.000000000,CPU7,250.00,msec,")


def test_perf_json(show):
    assert show("perf-json", run(intervals=[interval(0)])).stdout.splitlines()[1] == (
        '{"interval" : 1.000000000, "cpu" : "7", "counter-value" : "250.000000", "unit" : "msec", '
        '"event" : "task-clock", "event-runtime" : 0, "pcnt-running" : 100.00, '
        '"metric-value" : 0.250000, "metric-unit" : "CPUs utilized"}')


@pytest.mark.parametrize("name", ["table", "markdown", "csv", "perf-csv", "perf-json"])
def test_variant_with_no_runs_or_no_metrics(show, name):
    for runs in ([], [run(metrics={})]):
        assert "wall-clock" not in show(name, *runs).stdout


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False),
                                           ({"NO_COLOR": ""}, True), ({"TERM": "dumb"}, False)])
def test_colour_only_on_a_willing_terminal(show, env, coloured):
    ours, theirs = pty.openpty()
    with open(ours, "rb", buffering=0) as terminal, open(theirs, "wb") as screen:
        show("table", run(), stdout=screen, env={"TERM": "xterm", **env})
        assert (b"\x1b[" in terminal.read(4096)) == coloured


def test_every_verb_has_examples_and_every_flag_is_in_its_manual(offline):
    def manual(name):
        path = SOURCE / "man" / name
        text = path.read_text() if path.exists() else ""
        return re.sub(r"\\f[BIRP]|\\[%&:]", "", text).replace("\\-", "-")

    verbs = re.findall(r"^  ([a-z]+)  ", offline("--help").stdout.partition("Formats")[0], re.M)
    assert {"run", "attach", "events"} <= set(verbs)
    missing = []
    for verb in verbs:
        options, examples = offline(verb, "--help").stdout.split("\nOptions:")[1].split("Examples:")
        assert "perfmonctl" in examples and verb in examples
        pages = manual("perfmonctl.1") + manual(f"perfmonctl-{verb}.1") + "".join(
            text for text in (manual(path.name) for path in (SOURCE / "man").glob("*.1"))
            if re.search(rf"perfmonctl ([a-z]+\|)*{verb}\b", text.partition(".SH DESCRIPTION")[0]))
        flags = re.findall(r"^  (?:(-\w),?|   )(?: (--[\w-]+))?(?= \S|$| {2,9}\S|  +[A-Z])",
                           options, re.M)
        missing += [f"{verb} {flag}" for pair in flags for flag in filter(None, pair)
                    if not re.search(rf"(?<![\w-]){flag}(?![\w-])", pages)]
    assert not missing
