"""compare, its gate, and history."""

import csv
import json
import shutil
import subprocess

import pytest

from harness import ALICE, BOB, DATA, first_run, number
from results import names, single, value, variant, write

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
                                  "cycles=nan", "cycles=1x", "ipc=1%", "cycles=1%@",
                                  "cycles=1%@region:"])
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


def hyperfine(folder, *results):
    """Each result is (command, times, other fields)."""
    path = folder / next(names)
    path.write_text(json.dumps({"results": [
        {"command": command, "times": times, "exit_codes": [0] * len(times), **fields}
        for command, times, fields in results]}))
    return path


def day(n):
    return {"createdAt": f"2026-03-{n:02}T00:00:00.000Z"}


def test_a_result_is_not_its_own_base(ctl, folder):
    (folder / "new.json").write_text(ctl("bench", "-N", "-r", "2", "--json", "--tag", "branch=main",
                                         "true").stdout)
    (folder / "unsaved.json").write_text(ctl("bench", "-Nr2", "--json", "--no-save", "true").stdout)
    for sides in ("branch=main", "last"), ("branch=main", "new.json"), ("unsaved.json",) * 2:
        assert "same measurement" in ctl("compare", *sides, *GATE, status=2).stderr
    assert "same measurement" in ctl("compare", "branch=main", "last").stderr
    assert "window is empty" in ctl("compare", "--window", "5", "branch=main", "new.json", *GATE,
                                    status=2).stderr


def test_another_tools_file_is_not_its_own_base(offline, folder):
    path = hyperfine(folder, ("v", BASE, {}))
    assert "same measurement" in offline("compare", path, path.name, *GATE, status=2).stderr
    assert "window is empty" in offline("compare", "--window", "5", path, path.name,
                                        status=2).stderr


def test_a_run_that_counted_nothing_never_passes(offline, folder):
    base = write(folder, variant("v", {"task-clock": [0.1], "page-faults": [90]}))
    new = write(folder, variant("v", {"task-clock": [0], "page-faults": [0]}))
    done = offline("compare", base, new, "--fail-above", "page-faults=1%", status=2)
    assert "nothing was counted" in done.stderr and "-100%" not in done.stdout


def test_crashes_pass_only_where_bench_was_told_to_ignore_them(offline, folder):
    base = hyperfine(folder, ("v", BASE, {}))
    crashed = hyperfine(folder, ("v", [1, 2, 1], {"exit_codes": [139] * 3}))
    done = offline("compare", base, crashed, *GATE, status=2)
    assert "3 of 3 runs failed" in done.stderr and "faster" not in done.stdout
    killed = hyperfine(folder, ("v", [1, 2, 1], {"exit_codes": [0, None, 0]}))
    assert "1 of 3 runs failed" in offline("compare", base, killed, *GATE, status=2).stderr

    ours = variant("v", {"wall-clock": [1, 2, 1]}, ignoreFailure=True)
    for run in ours["runs"]:
        run["exitCode"] = 139
    ignored = write(folder, ours)
    assert "bench -i" in offline("compare", single(folder, BASE), ignored, *GATE).stderr

    plain = write(folder, {**ours, "ignoreFailure": False})
    for failed in crashed, ignored, plain:
        (trend,) = offline.json("history", single(folder, BASE), failed)["trends"]
        point = trend["points"][1]
        assert "failed" in point["flaw"] and point["change"]["verdict"] == "incomparable"
        table = offline("history", single(folder, BASE), failed).stdout
        assert "failed" in table and "faster" not in table


def test_an_unknown_exit_status_warns(offline, folder):
    new = variant("v", {"wall-clock": ALIKE})
    new["runs"][0]["exitCode"] = None
    done = offline("compare", single(folder, BASE), write(folder, new), *GATE)
    assert "exit status was not recorded" in done.stderr


def test_a_run_that_was_made_again_is_not_lost(offline, folder):
    new = variant("v", {"wall-clock": [99, *ALIKE]})
    new["runs"][0].update(end="interrupted", repeated=True)
    offline("compare", single(folder, BASE), write(folder, new), *GATE)


@pytest.mark.parametrize("limit, status", [("10MiB", 2), ("10%", 2), ("100MiB", 0)])
def test_a_rise_cannot_hide_below_an_upper_bound(offline, folder, limit, status):
    sizes = variant("v", {"maxrss": [65 << 20] * 3})
    for run in sizes["runs"]:
        run["metrics"]["maxrss"]["upperBound"] = True
    done = offline("compare", write(folder, sizes), write(folder, sizes), "--fail-above",
                   f"maxrss={limit}", status=status)
    assert "upper bound" in done.stdout


def test_variants_of_one_name_pair_by_their_parameters(offline, folder):
    small = ("run", BASE, {"parameters": {"size": "small", "n": "1"}})
    large = ("run", DOUBLE, {"parameters": {"n": "1", "size": "large"}})
    files = hyperfine(folder, small, large), hyperfine(folder, large, small)
    assert [p["metrics"]["wall-clock"]["difference"]["value"]
            for p in offline.json("compare", *files, *GATE)["pairs"]] == [0, 0]
    assert "size = large" in offline("compare", *files).stdout
    assert [[p["summary"]["mean"] for p in trend["points"]]
            for trend in offline.json("history", *files)["trends"]] == [[10.4] * 2, [20.4] * 2]
    (trend,) = offline.json("history", "-b", "size=large", *files)["trends"]
    assert trend["parameters"]["size"] == "large"
    assert "no result has" in offline("history", "-b", "huge", *files, status=2).stderr


@pytest.mark.parametrize("error, outcome", [(8, "inconclusive"), (0.1, "failed")])
def test_a_spread_without_runs_counts(offline, folder, error, outcome):
    def side(mean):
        one = variant("v", {"wall-clock": [mean]})
        one["runs"][0]["metrics"]["wall-clock"].update(standardError=error, runCount=5)
        return write(folder, one)

    assert offline.json("compare", side(100), side(106), *GATE, status=None)["outcome"] == outcome


def test_a_tag_gives_the_newest_result_of_that_benchmark(ctl, folder):
    for name, numbers, date in ("sort", BASE, 2), ("hash", DOUBLE, 3), ("sort", DOUBLE, 1):
        ctl("import", "--save", "--tag", "branch=main",
            single(folder, numbers, name=name, **day(date)))
    ctl("compare", "branch=main", single(folder, DOUBLE, name="sort"), *GATE, status=1)
    both = write(folder, *(variant(name, {"wall-clock": DOUBLE}) for name in ("hash", "sort")))
    assert [(p["base"], p["gates"][0]["outcome"]) for p in ctl.json(
        "compare", "branch=main", both, *GATE, status=1)["pairs"]] == [("hash", "passed"),
                                                                       ("sort", "failed")]
    assert "different benchmarks" in ctl("compare", "branch=main",
                                         single(folder, DOUBLE, name="fmt"), *GATE).stderr
    (trend,) = ctl.json("history", "-b", "sort", "-n", "2")["trends"]
    assert [point["summary"]["mean"] for point in trend["points"]] == [20.4, 10.4]


def suite(folder, **cases):
    return write(folder, *(
        variant(f"{build} {case}", {"wall-clock": numbers},
                parameters={"build": build, "case": case})
        for case, sides in cases.items() for build, numbers in zip(("old", "new"), sides)))


def test_a_suite_judges_each_case_against_its_own_base(offline, folder):
    result = suite(folder, sort=(BASE, ALIKE), hash=(DOUBLE, DOUBLE), fmt=(BASE, DOUBLE))
    gate = ("compare", result, "--against", "build", *GATE)
    assert [(p["base"], p["new"], p["gates"][0]["outcome"])
            for p in offline.json(*gate, status=1)["pairs"]] == [
        ("old sort", "new sort", "passed"), ("old hash", "new hash", "passed"),
        ("old fmt", "new fmt", "failed")]
    for name in "fmt", "case=fmt", "new fmt":
        offline(*gate, "--fail-above", f"wall-clock=100%@{name}")
    assert "no benchmark is called" in offline(*gate, "--fail-above", "wall-clock=100%@ftm",
                                               status=2).stderr
    assert "parameter" in offline("compare", result, "--against", "biuld", status=2).stderr

    lines = offline(*gate, "-f", "markdown", status=1).stdout.splitlines()
    assert lines[0] == "### Gate: failed (1 failed, 2 passed)" and "new fmt" in lines[2]
    fold = lines.index("<details><summary>2 benchmarks within the limits</summary>")
    assert "sort" not in "".join(lines[:fold]) and "sort" in "".join(lines[fold:])


def test_new_and_gone_benchmarks(offline, folder):
    a, b, c = (variant(name, {"wall-clock": BASE}) for name in "abc")
    gate = ("compare", write(folder, a, b), write(folder, a, c), *GATE)
    assert "--allow-missing" in offline(*gate, status=2).stderr
    document = offline.json(*gate, "--allow-missing")
    assert (document["added"], document["gone"]) == (["c"], ["b"])
    assert "Gate: passed (1 passed, 1 new and not judged, 1 gone)" in offline(
        *gate, "--allow-missing").stdout
    offline(*gate[:3], "--allow-missing", "--fail-above", "wall-clock=1%@c", status=2)
    offline("compare", suite(folder, a=(BASE, BASE), b=(BASE,)), "--against", "build", *GATE,
            status=2)


def test_a_limit_on_a_fall(offline, folder):
    slow, fast = (single(folder, numbers, "requests") for numbers in (BASE, DOUBLE))
    assert "on a fall" in offline("compare", fast, slow, "--fail-below", "requests=5%",
                                  status=1).stderr
    offline("compare", fast, slow, "--fail-below", "requests=10")
    offline("compare", slow, fast, "--fail-below", "requests=5%")


def test_many_comparisons_need_more_evidence(offline, folder):
    def side(first):
        return write(folder, *(variant(f"v{n}", {"wall-clock": BASE if n else first})
                               for n in range(50)))

    rise = [n + 2 for n in BASE]
    offline("compare", single(folder, BASE), single(folder, rise), *GATE, status=1)
    assert "among 50 comparisons" in offline("compare", side(BASE), side(rise), *GATE).stderr


NOISY_DAYS = [100, 106, 97, 103, 95, 104, 99, 102]


@pytest.mark.parametrize("stored", [False, True])
def test_a_window_knows_the_noise_and_the_latest_level(ctl, folder, stored):
    days = [n + 60 for n in NOISY_DAYS] + NOISY_DAYS[:5]
    files = [single(folder, [n], **day(i + 1)) for i, n in enumerate(days)][::-1]
    for path in files if stored else ():
        ctl("import", "--save", "--tag", "branch=main", path)

    def judge(seconds, size):
        new = single(folder, [seconds], **day(28))
        if stored:
            ctl("import", "--save", "--tag", "branch=main", new)
        earlier = ["branch=main"] if stored else [*files, new]
        document = ctl.json("compare", "--window", size, *earlier, new, *GATE, status=None)
        if stored:
            ctl("delete", ctl.json("show", "last")["id"])
        return document["outcome"], round(only_change(document)["base"]["mean"], 1)

    assert judge(107, 1) == ("failed", 95)
    assert judge(107, 20) == ("inconclusive", 100.2)
    assert judge(125, 20) == ("failed", 100.2)


def test_a_window_leaves_out_what_is_no_evidence(offline, folder):
    files = [single(folder, [n]) for n in (100, 101, 99)] + [single(folder, [500], cpu="Other")]
    done = offline("compare", "--window", "9", *files, single(folder, [130]), *GATE, status=1)
    assert "1 of the 4 results" in done.stderr and "(3 results → 1 run)" in done.stdout


def test_history_leads_with_its_steps(ctl, folder):
    ids = [ctl.json("import", "--save", "--tag", f"commit=abc{i}",
                    single(folder, [n + (33 if i > 7 else 0)], **day(i + 1)))["id"]
           for i, n in enumerate(NOISY_DAYS * 2)]
    assert "rose 33% at commit abc8" in ctl("history").stdout.splitlines()[0]
    (trend,) = ctl.json("history")["trends"]
    assert [(step["id"], step["index"]) for step in trend["steps"]] == [(ids[8], 8)]
    assert "no step" in ctl("history", "-n", "8").stdout.splitlines()[0]
    assert ctl.json("history", "-n", "8")["truncated"]


def test_history_of_files_goes_by_when_they_were_measured(offline, folder):
    def means(*arguments):
        (trend,) = offline.json("history", *arguments)["trends"]
        return [point["summary"]["mean"] for point in trend["points"]]

    files = [single(folder, [n], **day(n)) for n in (1, 10, 2)]
    assert means(*files) == [1, 2, 10] and means("--keep-order", *files) == [1, 10, 2]
    assert "--keep-order" in offline("history", *files).stderr
    assert means(hyperfine(folder, ("v", [5], {})), *files) == [5, 1, 10, 2]


def test_the_last_of_another_tools_files_is_the_newest(offline, folder):
    files = [hyperfine(folder, ("v", [n] * 5000, {})) for n in (1, 2, 3, 4)]
    assert only_change(offline.json("compare", "--window", "1", *files))["base"]["mean"] == 3


def test_history_of_many_names(offline, folder):
    path = write(folder, *(variant(f"v{n}", {"wall-clock": [n]}) for n in range(1, 3001)))
    rows = list(csv.DictReader(offline("history", "-f", "csv", path, path).stdout.splitlines()))
    assert [row["variant"] for row in rows[-3:]] == ["v2999", "v3000", "v3000"]


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_the_work_of_history_is_linear_in_its_names(offline, folder, sanitized):
    if sanitized:
        pytest.skip("Valgrind cannot run a sanitized program")

    def instructions(n):
        path = write(folder, *(variant(f"v{i}", {"wall-clock": [1]}) for i in range(n)))
        result = offline.json("run", "--no-save", "-m", "simulated-instructions", "-o", "-", "--",
                              "perfmonctl", "history", "-o", "/dev/null", path)
        return number(first_run(result), "simulated-instructions")

    assert instructions(4000) < 9 * instructions(500)


def test_a_wide_interval_is_too_noisy_and_never_below_nothing(offline, folder):
    files = single(folder, [1, 9, 2]), single(folder, [2, 17, 3])
    for order in files, files[::-1]:
        table = offline("compare", *order).stdout
        assert "too noisy to tell" in table and "[-100%, +∞]" in table
        assert only_change(offline.json("compare", *order))["relative"]["low"] == -1


def test_too_noisy_does_not_depend_on_the_order_of_the_sides(offline, folder):
    files = single(folder, [99, 100, 101]), single(folder, [91, 97, 103])
    for order in files, files[::-1]:
        assert "too noisy to tell" in offline("compare", *order).stdout


def profile(folder, binary, samples):
    """One run, sampled every millisecond."""
    def clock(n, **fields):
        return {"task-clock": {**value("task-clock", n / 1000), **fields}}

    parts = [{"name": name, "group": binary, "function": True,
              "metrics": clock(n, status="scaled", sampleCount=n, standardError=n ** 0.5 / 1000)}
             for name, n in samples.items()]
    return write(folder, {"name": "v", "runs": [
        {"end": "exited", "exitCode": 0, "metrics": clock(sum(samples.values())), "parts": parts}]})


def test_a_failed_gate_names_the_function_and_not_the_noise(offline, folder):
    base = profile(folder, "old", {"big": 10000, "slowed": 1000, "rare": 2})
    new = profile(folder, "new", {"big": 10150, "slowed": 1600, "rarer": 2})
    gate = ("compare", base, new, "--fail-above", "task-clock=5%")
    assert "slowed (new) accounts for 80% of the rise" in offline(*gate, status=1).stderr
    (pair,) = offline.json(*gate, status=1)["pairs"]
    assert [row["name"] for row in pair["rows"] if row["moved"]] == ["slowed"]
    assert pair["gates"][0]["cause"] == "slowed"
    for form in "table", "markdown":
        text = offline(*gate, "-f", form, status=1).stdout
        assert "1 of 4 functions moved" in text and "big" not in text


def test_regions_are_compared_and_gated(offline, folder):
    def side(**regions):
        whole = variant("v", {"page-faults": [1000] * 2})
        for run in whole["runs"]:
            run["parts"] = [{"name": name, "group": "region", "metrics": {
                "calls": value("calls", 1), "page-faults": value("page-faults", faults)}}
                for name, faults in regions.items()]
        return write(folder, whole)

    base, new = side(parse=100, emit=100), side(parse=150, emit=100)
    (pair,) = offline.json("compare", base, new, "-m", "page-faults")["pairs"]
    assert [r["name"] for r in pair["regions"] if r["moved"]] == ["parse"]
    assert pair["rows"] == pair["groups"] == []
    for scope, status in ("", 0), ("@region:emit", 0), ("@region:parse", 1), \
            ("@v@region:parse", 1), ("@region:lex", 2):
        offline("compare", base, new, "--fail-above", f"page-faults=1%{scope}", status=status)
    offline("compare", base, side(emit=100), "--fail-above", "page-faults=1%@region:parse",
            status=2)


def test_top_down_compares_slots_and_not_shares(offline, folder):
    def side(name, retiring, backend, memory):
        totals = [retiring + backend + n for n in (0, 2, -2)]
        return variant(name, {
            "topdown-slots": totals, "topdown.retiring": [retiring / t for t in totals],
            "topdown.backend-bound": [1 - retiring / t for t in totals],
            "topdown.memory-bound": [memory / t for t in totals]})

    # The share of the back end falls from 80% to 71%, and yet it gains most slots.
    result = write(folder, side("old", 200, 800, 100), side("new", 500, 1200, 450))
    (pair,) = offline.json("compare", result, "-m", "topdown")["pairs"]
    assert pair["metrics"]["topdown.backend-bound"]["verdict"] == "lower"
    assert pair["slots"]["topdown.backend-bound"]["difference"] == pytest.approx(
        {"value": 400, "low": 395.466, "high": 404.534}, abs=0.001)
    for verb in "compare", "show":
        assert ("gained by topdown.backend-bound, +400 (95% interval 395 to 405); within it, by "
                "topdown.memory-bound, +350") in offline(verb, result).stdout


@pytest.mark.parametrize("times, sentence", [
    ((DOUBLE, BASE),
     "'b' is the fastest: 'a' takes 1.96 times as long (95% interval 1.74 to 2.24)."),
    ((DOUBLE, BASE, [n + 0.3 for n in BASE]),
     "'b' may be the fastest, but it is too noisy to tell: the runner-up, 'c', takes 1.03 times"),
    (([1], [2]), "'a' was the fastest, in a single run"),
])
def test_the_last_line_names_the_fastest(offline, folder, times, sentence):
    result = write(folder, *(variant(name, {"wall-clock": t}) for name, t in zip("abc", times)))
    assert offline("show", result).stdout.splitlines()[-1].startswith(sentence)


@pytest.mark.parametrize("asked", [(), ("-m", "wall-clock,maxrss,page-faults,task-clock,user-time,"
                                              "system-time,context-switches")])
def test_two_commands_take_20_lines(ctl, asked):
    done = ctl("bench", "-N", "-r", "2", *asked, "true", "true and a name too long for a row")
    lines = done.stdout.splitlines()
    assert len(lines) <= 18 and "fastest" in lines[-1]
    assert {"maxrss", "page-faults"} <= {line.split(" ")[0] for line in lines}


def test_a_window_of_recordings_that_are_named_after_their_files(offline, folder):
    for n, faults in enumerate([*NOISY_DAYS, 130]):
        (folder / f"{n}.csv").write_text(f"{faults},,page-faults,1000,100.00,,\n")
    document = offline.json("compare", "--window", "8", *sorted(folder.glob("*.csv")),
                            "--fail-above", "page-faults=5%", status=1)
    assert only_change(document, "page-faults")["window"] == 8


def test_the_warnings_of_both_sides_are_repeated(offline, folder):
    base, new = (single(folder, BASE, warnings=[f"other work took {n} CPUs"]) for n in (1, 2))
    stderr = offline("compare", base, new).stderr
    assert "base side: other work took 1" in stderr and "new side: other work took 2" in stderr
