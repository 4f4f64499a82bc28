"""compare, its gate, and history."""

import csv
import json
import shutil
import subprocess

import pytest

from harness import ALICE, BOB, DATA
from results import single, value, variant, write

BASE = [10, 11, 9, 10, 12]
ALIKE = [11, 10, 10, 9, 12]
DOUBLE = [20, 21, 19, 20, 22]
GATE = ("--fail-above", "wall-clock=5%")


def only_change(document, metric="wall-clock"):
    (pair,) = document["pairs"]
    return pair["metrics"][metric]


def test_no_winner_and_then_a_regression(offline, folder):
    base = single(folder, BASE, name="old")
    same = offline("compare", base, single(folder, ALIKE, name="new"), *GATE)
    assert "no difference" in same.stdout and "slower" not in same.stdout

    document = offline.json("compare", base, single(folder, DOUBLE), *GATE, status=1)
    change = only_change(document)
    assert (document["outcome"], change["verdict"]) == ("failed", "higher")
    assert change["difference"] == pytest.approx({"value": 10, "low": 8.337117, "high": 11.662883})
    assert change["relative"]["value"] == pytest.approx(10 / 10.4)
    assert "faster" in offline("compare", single(folder, DOUBLE), base, *GATE).stdout


@pytest.mark.parametrize("metric, base, new, limit, status", [
    ("instructions", 1000, 1010, "1%", 0),
    ("instructions", 1000, 1011, "1%", 1),
    ("instructions", 1000, 1000, "0%", 0),
    ("instructions", 10**14, 10**14 + 1, "0", 1),
    ("instructions", 1000, 1200, "200", 0),
    ("instructions", 0, 1, "1000%", 1),
    ("instructions", 0, 0, "1%", 0),
    ("wall-clock", 1, 1.01, "1%", 0),
    ("wall-clock", 1, 1.003, "2ms", 1),
    ("wall-clock", 1, 1.003, "0.004", 0),
    ("maxrss", 2**20, 11 * 2**20, "10MiB", 0),
    ("maxrss", 2**20, 11 * 2**20 + 1, "10MiB", 1),
    ("maxrss", 1, 2, "10ms", 2),
    ("instructions", 1, 2, "10MiB", 2),
    ("cpu/event=1/", 1, 2, "1%", 1),
])
def test_limits(offline, folder, metric, base, new, limit, status):
    offline("compare", single(folder, [base] * 2, metric), single(folder, [new] * 2, metric),
            "--fail-above", f"{metric}={limit}", status=status)


@pytest.mark.parametrize("gate", ["cycles", "cycles=", "=1%", "cycles=-1%", "cycles=1,5%",
                                  "cycles=nan", "cycles=1x", "ipc=1%"])
def test_a_bad_limit_is_refused(offline, gate):
    assert "--fail-above" in offline("compare", "a", "b", "--fail-above", gate, status=2).stderr


def test_a_single_run_is_judged_by_its_value(offline, folder):
    done = offline("compare", single(folder, [10]), single(folder, DOUBLE), *GATE, status=1)
    assert "single run" in done.stdout and "single run" in done.stderr


def test_inconclusive_warns_and_strict_fails(offline, folder):
    files = single(folder, BASE), single(folder, [n + 1 for n in BASE])
    assert "about 22 runs" in offline("compare", *files, *GATE).stderr
    document = offline.json("compare", *files, *GATE, "--strict", status=2)
    assert document["pairs"][0]["gates"][0]["runsNeeded"] == 22


@pytest.mark.parametrize("bad, word", [
    ([(10, "partial"), 10], "partial"),
    ([(None, "notCounted")] * 2, "notCounted"),
    ([(None, "notCounted"), 10, 10], "partial"),
    ([(None, "unsupported")] * 2, "unsupported"),
])
def test_what_was_not_counted_never_passes(offline, folder, bad, word):
    files = [single(folder, BASE), single(folder, bad)]
    for order in (files, files[::-1]):
        assert word in offline("compare", *order, *GATE, status=2).stderr


def test_a_missing_metric_never_passes(offline, folder):
    files = single(folder, BASE), single(folder, BASE)
    assert "missing" in offline("compare", *files, "--fail-above", "cycles=1%", status=2).stderr
    assert "missing" in offline("compare", *files, "-m", "cycles", status=2).stderr


@pytest.mark.parametrize("base, new, verdict, difference, status", [
    ("<100 <100", "<110 <110", "noDifference", (0, -100, 110), 0),
    ("<100", "<110", "noDifference", (0, -100, 110), 0),
    ("100 100", "<110 <110", "noDifference", (0, -100, 10), 0),
    ("100", "<110", "noDifference", (0, -100, 10), 0),
    ("<100 100", "<110 110", "noDifference", (0, -45, 60), 0),
    ("<110 <110", "100 100", "noDifference", (0, -10, 100), 0),
    ("<100 <100", "110 110", "higher", (10, 10, 110), 1),
    ("<100 100", "<300 300", "higher", (200, 50, 250), 1),
    ("110 110", "<100 <100", "lower", (-10, -110, -10), 0),
    ("<100", "110", "untested", (10, None, None), 1),
])
def test_an_upper_bound_may_be_anything_below_it(offline, folder, base, new, verdict, difference,
                                                 status):
    def side(text):
        sizes = variant("v", {"maxrss": [int(word.lstrip("<")) for word in text.split()]})
        for run, word in zip(sizes["runs"], text.split()):
            if word.startswith("<"):
                run["metrics"]["maxrss"]["reason"] = "an upper bound; for the test"
        return write(folder, sizes)

    change = only_change(offline.json("compare", side(base), side(new), "--strict", "--fail-above",
                                      "maxrss=1%", status=status), "maxrss")
    assert change["verdict"] == verdict
    assert tuple(map(change["difference"].get, ("value", "low", "high"))) == difference


@pytest.mark.parametrize("remarked", [0, 1, 2])
def test_a_remark_on_any_run_is_shown_with_the_mean(offline, folder, remarked):
    sizes = variant("v", {"maxrss": [100, 110, 120]})
    sizes["runs"][remarked]["metrics"]["maxrss"]["reason"] = "an upper bound; for the test"
    one, two = write(folder, sizes), write(folder, sizes, variant("w", {"maxrss": [100, 110]}))
    for arguments in ("show", one), ("show", two), ("compare", one, one):
        for form in "table", "markdown", "html":
            assert "an upper bound; for the test" in offline(*arguments, "-f", form).stdout


def test_lost_runs_never_pass(offline, folder):
    new = variant("v", {"wall-clock": BASE})
    new["runs"][0].update(end="timedOut", exitCode=None)
    done = offline("compare", single(folder, BASE), write(folder, new), *GATE, status=2)
    assert "1 of 5 runs" in done.stderr


def test_results_must_be_measured_alike(offline, folder):
    base = single(folder, BASE)
    other = single(folder, BASE, cpu="Other CPU")
    assert "--force" in offline("compare", base, other, *GATE, status=2).stderr
    assert "differ" in offline("compare", base, other, *GATE, "--force").stderr
    assert "unknown" in offline("compare", base, single(folder, BASE, cpu=""), *GATE).stderr

    user_only = single(folder, BASE, userOnly=True)
    assert "user-only" in offline("compare", base, user_only, *GATE, "--force", status=2).stderr
    offline("compare", base, user_only, *GATE, "-m", "wall-clock")


def test_several_variants_pair_by_name(offline, folder):
    a, b, c = (variant(n, {"wall-clock": v}) for n, v in zip("abc", (BASE, DOUBLE, ALIKE)))
    base = write(folder, a, b)
    document = offline.json("compare", base, write(folder, c, b, a), *GATE)
    assert [(p["base"], p["new"]) for p in document["pairs"]] == [("a", "a"), ("b", "b")]
    assert "missing on the new side" in offline("compare", base, write(folder, a, c), *GATE,
                                                status=2).stderr
    assert "same name" in offline("compare", base, write(folder, c), status=2).stderr
    offline("compare", base, *GATE, status=1)


def test_names_stay_text(offline, folder):
    base = single(folder, BASE, name="a|b <i>\x1b[31m\n# c")
    for form in ("table", "markdown", "html"):
        text = offline("compare", base, base, "-f", form, *GATE).stdout
        assert "\x1b" not in text and "\n# c" not in text
        assert form == "table" or "b <i>" not in text.replace("\\<", "")


def test_rows_and_groups_that_moved(offline, folder):
    def traces(rows):
        runs = [{"end": "imported", "metrics": {}, "parts": [
            {"name": name, "group": group, "metrics": {"duration": value("duration", time + run)}}
            for (group, name), time in rows.items()]} for run in range(3)]
        return write(folder, {"name": "story", "runs": runs})

    base = traces({("GC", "Scavenge"): 10, ("GC", "Mark"): 10, ("IC", "Load"): 5})
    new = traces({("GC", "Scavenge"): 60, ("GC", "Mark"): 10, ("IC", "Store"): 20})
    (pair,) = offline.json("compare", base, new)["pairs"]

    def moves(entries, key):
        return [(e[key], e["metrics"]["duration"]["difference"]["value"]) for e in entries]

    assert moves(pair["groups"], "group") == [("GC", 50), ("IC", 15)]
    assert moves(pair["rows"], "name") == [("Scavenge", 50), ("Store", 21), ("Load", -6),
                                           ("Mark", 0)]
    assert "3 of 4 rows moved" in offline("compare", base, new).stdout


def test_two_real_traces(offline):
    traces = [DATA / "v8" / f"fib-{n}.json.gz" for n in (1, 2)]
    assert "duration by group" in offline("compare", *traces).stdout


@pytest.mark.skipif(not shutil.which("hyperfine"), reason="needs hyperfine")
def test_hyperfines_files(offline, folder):
    subprocess.run(["hyperfine", "-N", "-r", "3", "--export-json", folder / "h.json", "true"],
                   check=True, capture_output=True)
    mean = json.loads((folder / "h.json").read_text())["results"][0]["mean"]
    done = offline("compare", "--json", "h.json", single(folder, [1000] * 3), *GATE, status=1)
    assert only_change(json.loads(done.stdout))["base"]["mean"] == pytest.approx(mean)
    assert "CPU model is unknown" in done.stderr
    again = json.loads(offline("show", "-f", "hyperfine", "h.json").stdout)["results"][0]
    original = json.loads((folder / "h.json").read_text())["results"][0]
    assert all(again[key] == pytest.approx(original[key]) for key in again)


def test_history_marks_steps_and_does_not_cross_machines(offline, folder):
    files = [single(folder, BASE), single(folder, ALIKE), single(folder, [(1, "partial")]),
             single(folder, DOUBLE), single(folder, BASE, cpu="Other CPU")]
    (trend,) = offline.json("history", "-m", "wall-clock", *files)["trends"]
    assert [p["change"]["verdict"] for p in trend["points"]] == [
        "incomparable", "noDifference", "incomparable", "higher", "incomparable"]
    assert "another CPU model" in offline("history", *files).stdout
    assert "+96.2%" in offline("history", *files[:4]).stdout.splitlines()[-1]
    rows = csv.DictReader(offline("history", "-f", "csv", *files).stdout.splitlines())
    assert [row["mean"] for row in rows] == ["10.4", "10.4", "1", "20.4", "10.4"]
    assert "wall-clock" in offline("history", "-m", "cycles", *files, status=2).stderr


def test_stored_results_by_tag(ctl, folder):
    for numbers, branch in ((BASE, "main"), (DOUBLE, "topic"), (ALIKE, "main")):
        ctl("import", "--save", "--tag", f"branch={branch}", single(folder, numbers), user=ALICE)
    ctl("compare", "branch=main", "branch=topic", *GATE, status=1, user=ALICE)
    ctl("compare", "branch=topic", "last", *GATE, user=ALICE)

    def means(*flags):
        (trend,) = ctl.json("history", "-m", "wall-clock", *flags, user=ALICE)["trends"]
        return [point["summary"]["mean"] for point in trend["points"]]

    assert means() == [10.4, 20.4, 10.4]
    assert means("--tag", "branch=main") == [10.4, 10.4]
    assert means("-n", "2") == [20.4, 10.4]
    assert "no stored result" in ctl("history", status=2, user=BOB).stderr
