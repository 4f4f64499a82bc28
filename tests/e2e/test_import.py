"""Text files: perf stat's table, -x and -j, hyperfine, radar, and our own."""

import gzip
import json
import re
import subprocess

import pytest

from harness import first_run, number
from perfdata import RECORDINGS, numbers, saved

PER_CPU = (RECORDINGS / "perf6.1-C-interval-percpu.csv").read_text()
INTERVAL = RECORDINGS / "interval.data"
HYPERFINE = json.dumps({"results": [
    {"command": "a 4", "mean": 2, "user": 0.5, "system": 0.25, "times": [1, 3.0],
     "exit_codes": [0, 139], "memory_usage_byte": [10, 20], "parameters": {"n": "4"}},
    {"command": "b", "stddev": None, "times": [0.5]}]}, indent=2)
RADAR = ('{"metric": "build//wall-clock", "value": 1.5, "unit": "s"}\n'
         '{"value": 7, "metric": "a/b//instructions"}\n')


def read(client, text):
    return client.json("import", saved(client, text))


def warnings(result):
    return " ".join(result["warnings"])


# File: task-clock in ms, and the page faults.
SAMPLE_TEXTS = {
    "perf6.1-C.csv": (4.91, 825), "perf6.1-de.csv": (5.16, 824),
    "perf6.1-C.jsonl": (4.946256, 825), "perf6.1-de.jsonl": (4.837082, 824),
    "perf6.12-C.csv": (5.12, 825), "perf6.12-de.csv": (5.36, 825),
    "perf6.12-C.jsonl": (5.052046, 825), "perf6.12-de.jsonl": (5.048859, 824),
    "perf6.1-C-repeat.csv": (4.33, 568), "perf6.12-C-repeat.csv": (3.86, 568),
    "perf6.1-C-interval-percpu.csv": (353.08, 7740),
    "perf6.12-C-interval-percpu.csv": (367.55, 7960),
    "perf6.1-C-interval-notcounted.jsonl": (1.134053, 59),
    "perf6.12-C-interval-notcounted.jsonl": (1.249919, 58),
}


def test_sample_texts(offline, samples):
    folder = samples / "stat-text"
    assert {path.name for path in folder.glob("perf*")} == set(SAMPLE_TEXTS)
    for name, (milliseconds, faults) in SAMPLE_TEXTS.items():
        run = first_run(offline.json("import", folder / name))
        event = "software/config=2,period=1000/" if "repeat" in name else "page-faults"
        assert number(run, "task-clock") == pytest.approx(milliseconds / 1000), name
        assert (number(run, event), run["metrics"][event]["status"]) == (faults, "counted"), name
    run = first_run(offline.json("import", folder / "invented-hybrid-systemwide.csv"))
    assert numbers(run) == {"cycles": 12e6, "instructions": 20e6, "cpi": 0.6}
    assert numbers(first_run(offline.json("import", folder / "invented-hybrid-pinned.csv"))) == {
        "instructions:u": 7e8, "task-clock:u": 0.09}


def test_other_samples(offline, samples):
    assert number(first_run(offline.json("import", samples / "v8/traces/fib-1.json.gz")), "count")
    table = samples / "retlat/graniterapids_retire_latency.json"
    assert "toplev reads it" in offline("import", table, status=2).stderr


@pytest.mark.parametrize("name, seconds", [("csv", 0.00516), ("jsonl", 0.004837082)])
def test_decimal_commas(offline, name, seconds):
    run = first_run(offline.json("import", RECORDINGS / f"perf6.1-de.{name}"))
    assert (number(run, "task-clock"), number(run, "page-faults")) == (seconds, 824)
    assert run["metrics"]["cpi"]["status"] == "unsupported"


@pytest.mark.parametrize("separator", [";", "\t", "|", " ", "::", ", "])
@pytest.mark.parametrize("mark", ".,")
def test_separators(offline, separator, mark):
    text = PER_CPU.translate({ord(","): separator, ord("."): mark})
    assert read(offline, text)["variants"] == read(offline, PER_CPU)["variants"]


@pytest.mark.parametrize("text", [PER_CPU, (RECORDINGS / "perf6.1-de.jsonl").read_text(), HYPERFINE,
                                  RADAR], ids=["csv", "json", "hyperfine", "radar"])
def test_as_editors_save_it(offline, text):
    clean = read(offline, text)
    for changed in (text.replace("\n", "\r\n"), "\ufeff" + text, text.rstrip("\n"),
                    "\n" + text.replace("\n", "\n\n")):
        result = read(offline, changed)
        assert (result["variants"], result["warnings"]) == (clean["variants"], clean["warnings"])


@pytest.mark.parametrize("line, place, name, value", [
    ('a"b,c-d-21129,18.30,msec,task-clock,18295604,100.00,0.091,CPUs utilized',
     {"thread": 21129, "name": 'a"b,c-d'}, "task-clock", 0.0183),
    ('{"thread" : "a"b,c\\d-7", "counter-value" : "3.000000", "unit" : "", "event" : "cs", '
     '"event-runtime" : 1, "pcnt-running" : 100.00}', {"thread": 7, "name": 'a"b,c\\d'}, "cs", 3),
    ("S0-D0-C1,2,10,,cs,1962122,100,00,,", {"name": "S0-D0-C1"}, "cs", 10),
    ("N0,2,100,29,msec,cpu-clock,4,31%,5,57,14,19,K/sec", {"name": "N0"}, "cpu-clock", 0.10029),
    ("CPU3,5,,cs,/a.slice,887742,100.00,,", {"cpu": 3}, "cs:cgroup=/a.slice", 5),
    ("CPU0,2.50,Joules,power/energy-pkg/,9,100.00,,", {"cpu": 0}, "power/energy-pkg/", 2.5),
    ("CPU0,8,,cpu_core/cycles:u/,9,100.00,,", {"cpu": 0}, "cycles:u", 8),
    ("CPU0,8,,cpu/cycles,period=9/,9,100.00,,", {"cpu": 0}, "cycles", 8),
    ("CPU0,8,,cpu/cycles,cmask=1/,9,100.00,,", {"cpu": 0}, "cpu/cycles,cmask=1/", 8),
])
def test_awkward_lines(offline, line, place, name, value):
    part, = first_run(read(offline, line + "\n"))["parts"]
    assert numbers(part) == {name: value}
    assert {key: field for key, field in part.items() if key != "metrics"} == place


def test_hybrid_task_is_not_counted_twice(offline):
    result = read(offline, "300,,cpu_core/cycles/,750,75.00,,\n200,,cpu_atom/cycles/,250,25.00,,\n")
    assert number(first_run(result), "cycles") == 275 and "one task's" in warnings(result)


def test_not_counted_is_zero_only_when_idle(offline):
    run = first_run(read(offline, "0.100000000,<not counted>,,a,0,100.00,,\n"
                                  "0.100000000,<not counted>,,b,0,100.00,,\n"
                                  "0.200000000,6,,a,50,50.00,,\n"
                                  "0.200000000,<not counted>,,b,0,0.00,,\n"
                                  "summary,6,,a,50,50.00,,\n"))
    seen = [[(holder["metrics"][name]["value"], holder["metrics"][name]["status"]) for name in "ab"]
            for holder in (*run["intervals"], run)]
    assert seen == [[(0, "counted"), (0, "counted")], [(6, "scaled"), (None, "notCounted")],
                    [(6, "scaled"), (0, "partial")]]
    assert number(first_run(read(offline, "<not counted>,,a,0,100.00,,\n")), "a") is None


@pytest.mark.parametrize("form", ["perf-csv", "perf-json"])
def test_what_we_print_as_perf_reads_back(offline, form):
    run = first_run(read(offline, offline("import", INTERVAL, "-f", form).stdout))
    assert number(run, "cycles") == number(first_run(offline.json("import", INTERVAL)), "cycles")


def test_appended_runs_and_foreign_lines(offline):
    result = read(offline, "# started on Fri\n\na, b, c, d, e\n1,,cs,5,100.00,,\n2,,cs,5,100.00,,\n"
                           "# started on Sat\n\n3,,cs,5,100.00,,\n")
    assert [numbers(run) for run in result["variants"][0]["runs"]] == [
        {"cs": 1, "cs#2": 2}, {"cs": 3}]
    assert "passed over in 1 line, from line 3" in warnings(result)


@pytest.mark.parametrize("value", ["1.234", "1,234", "", "-5", "1e5"])
def test_a_doubtful_value_is_refused(offline, value):
    path = saved(offline, f"1;;cs;5;100.00;;\n{value};;faults;5;100.00;;\n")
    assert "line 2" in offline("import", path, status=2).stderr
    path = saved(offline, f"{value};;faults;5;100.00;;\n1;;cs;5;100.00;;\n")
    assert "line 1" in offline("import", path, status=2).stderr


@pytest.mark.parametrize("lines, cause", [
    (["1.5,MSEC,task-clock"], "task-clock is in 'MSEC'"),
    (["2,us,duration_time"], "wall-clock is in 'us'"),
    (["0.58,,task-clock"], "a fraction and no unit"),
    (["CPU0,1.5,msec,cpu-clock", "CPU1,1500000,ns,cpu-clock"], "changes from 'msec' to 'ns'"),
    (["CPU0,1.5,Joules,energy", "CPU1,1500,mJ,energy"], "changes from 'Joules' to 'mJ'"),
])
def test_a_doubtful_unit_is_refused(offline, lines, cause):
    path = saved(offline, "".join(f"{line},5,100.00,,\n" for line in lines))
    assert cause in offline("import", path, status=2).stderr


@pytest.mark.parametrize("time", ["1.5,msec", "1500000,ns", "1500000,", "1.50,"])
def test_a_time_is_read_in_its_unit(offline, time):
    run = first_run(read(offline, f"{time},task-clock,1500000,100.00,,\n"))
    assert number(run, "task-clock") == 0.0015


def test_truncated_text_gives_whole_intervals(offline):
    whole = first_run(read(offline, PER_CPU))["intervals"]
    second = PER_CPU.index("0.176")
    for size in range(second + 3, PER_CPU.rindex("100.00") + 6, 13):
        result = read(offline, PER_CPU[:size])
        assert first_run(result)["intervals"] == whole[:1] and "truncated" in warnings(result)


TABLE = """\
$ perf stat -r 5 ./sort
1000 lines sorted

 Performance counter stats for './sort' (5 runs):

          1,204.56 msec task-clock:u     #    0.998 CPUs utilized    ( +-  2.00% )
            12,345      page-faults:u    #   10.249 K/sec
     4,000,000,000      cycles:u         #    3.321 GHz              ( +-  0.50% )  (75.01%)
     8,000,000,000      instructions:u   #    2.00  insn per cycle
                                         #    0.10  stalled cycles per insn  (75.01%)
   <not supported>      branches:u
     <not counted>      cache-misses:u                               (0.00%)
             12.50 Joules power/energy-pkg/

            1.2070 +- 0.0120 seconds time elapsed  ( +-  0.99% )

5 files
"""


@pytest.mark.parametrize("grouping", [",", ".", " ", "\u00a0", "\u202f", "\u2019", ""])
def test_perf_stats_table(offline, grouping):
    text = TABLE.translate({ord(","): grouping, ord("."): "." if grouping in ",\u2019" else ","})
    result = read(offline, text)
    run = first_run(result)
    assert numbers(run) == {
        "task-clock:u": 1.20456, "page-faults:u": 12345, "cycles:u": 4e9, "instructions:u": 8e9,
        "branches:u": None, "cache-misses:u": None, "power/energy-pkg/": 12.5,
        "wall-clock": 1.207, "cpi:u": 0.5}
    cycles = run["metrics"]["cycles:u"]
    assert (cycles["status"], cycles["standardError"]) == ("scaled", 2e7)
    assert "readings" not in cycles
    assert run["metrics"]["wall-clock"]["standardError"] == pytest.approx(0.012)
    assert "passed over in 3 lines, from line 1" in warnings(result)


@pytest.mark.parametrize("start", ["", "CPU0", "  1.000000000 S0  2"])
def test_a_rows_remarks_may_follow_its_last_metric(offline, start):
    run = first_run(read(offline, f""" Performance counter stats for 'x':
{start}    1,000      instructions  #  2.00  insn per cycle
{start}                             #  0.10  stalled cycles per insn  ( +-  1.00% )  (60.00%)
{start}      500      branches      #  4.3 M/sec
{start}          TopdownL1          #  11.9 %  tma_bad_speculation
{start}                             #  19.6 %  tma_frontend_bound  (63.97%)
"""))
    assert [(number(run, name), run["metrics"][name]["status"])
            for name in ("instructions", "branches")] == [(1000, "scaled"), (500, "counted")]
    assert start or run["metrics"]["instructions"]["standardError"] == 10


@pytest.mark.parametrize("margin", ["> ", "  # ", "2026-03-01T10:00:{:02}.5Z "])
def test_a_table_in_a_mail_or_a_log(offline, margin):
    text = "".join(margin.format(n) + line for n, line in enumerate(TABLE.splitlines(True)))
    assert read(offline, text)["variants"] == read(offline, TABLE)["variants"]


def test_a_table_with_two_meanings_of_a_mark_is_refused(offline):
    path = saved(offline, TABLE.replace("12,345", "12.345"))
    assert "in line 7 '.' may separate thousands" in offline("import", path, status=2).stderr


@pytest.mark.parametrize("rows, expected", [
    ("  250.123456      task-clock (msec)  #  0.9 CPUs utilized", {"task-clock": 0.250123456}),
    ("  250.123456 task-clock  #  0.9 CPUs\n  1,234 cs   [50.00%]",
     {"task-clock": 0.250123456, "cs": 1234}),
    ("  12,34,567      cs", {"cs": 1234567}),
    ("CPU0   1,000      cs\nCPU1     234      cs", {"cs": 1234}),
    ("S0-D0-C0   2    100      cs\nS0-D0-C1   2    200      cs", {"cs": 300}),
    ("Web Content-17     9      cs\n  sh-18     1      cs", {"cs": 10}),
    ("  5      cs      /a.slice  # 1 /sec", {"cs:cgroup=/a.slice": 5}),
    ("  300      cpu_core/cycles/  (75.00%)\n  200      cpu_atom/cycles/  (25.00%)",
     {"cycles": 275}),
    ("  300      cpu_core/cycles/\n  200      cpu_atom/cycles/", {"cycles": 500}),
    ("  300      cpu_core/cycles/\n<not counted>      cpu_atom/cycles/  (0.00%)", {"cycles": 300}),
    ("  2,000,000,000 ns   duration_time", {}),
])
def test_rows_of_tables(offline, rows, expected):
    table = f" Performance counter stats for 'x':\n\n{rows}\n\n  2.000000000 seconds time elapsed\n"
    runs = read(offline, table * 2)["variants"][0]["runs"]
    assert [numbers(run) for run in runs] == [{**expected, "wall-clock": 2}] * 2


def test_a_table_of_intervals(offline):
    header = "#           time             counts unit events\n"
    run = first_run(read(offline, f"{header}     1.000000000     1,000      cs\n7 done\n"
                                  f"{header}wait     2.000000000     2,000      cs\n"))
    assert [number(holder, "cs") for holder in (*run["intervals"], run)] == [1000, 2000, 3000]


def test_runs_appended_without_a_header(offline):
    runs = "".join(f"5.00,msec,task-clock,5000000,100.00,,\n{n},,faults,5,100.00,,\n"
                   for n in (1, 8, 9))
    assert [number(run, "faults") for run in read(offline, runs)["variants"][0]["runs"]] == [
        1, 8, 9]
    groups = read(offline, "".join(f"1,,{name},5,100.00,,\n" for name in "abac"))
    assert list(numbers(first_run(groups))) == ["a", "b", "a#2", "c"]
    assert "--append" in warnings(groups)


def test_the_spread_of_a_mean_is_kept(offline):
    run = first_run(read(offline, "106.00,msec,task-clock,8.00%,106000000,100.00,,\n"))
    assert run["metrics"]["task-clock"]["standardError"] == pytest.approx(0.00848)


@pytest.mark.parametrize("before", ["n,best,mean,a,b\n4096,2,100,0.263,0.282\n", "Working...",
                                    "10%\r20%\r", "a, b: done", "1,sort,100,0.26,0.28\n"])
def test_other_output_is_passed_over(offline, before):
    result = read(offline, before + "387,,faults,3866434,100.00,,\n")
    assert numbers(first_run(result)) == {"faults": 387} and "passed over" in warnings(result)


def test_output_before_a_document_is_passed_over(offline):
    result = read(offline, "Benchmark 1: a 4\n  Time: 2 s\n" + HYPERFINE)
    assert len(result["variants"]) == 2 and "passed over" in warnings(result)


@pytest.mark.parametrize("start", ["result: 42387", "0.100000000,CPU0,"])
def test_a_number_that_other_text_may_have_joined_is_refused(offline, start):
    path = saved(offline, f"{start},,faults,3866434,100.00,,\n")
    assert "line 1" in offline("import", path, status=2).stderr


@pytest.mark.parametrize("text, expected", [
    ("250.123456,,task-clock,250123456,100.00,0.999,CPUs utilized\n", {"task-clock": 0.250123456}),
    ("8,,cycles\n16,,instructions", {"cycles": 8, "instructions": 16, "cpi": 0.5}),
    ("1.000000000,1000000000,ns,duration_time,1,100.00,,\n"
     "2.500000000,<not counted>,ns,duration_time,0,100.00,,\n", {"wall-clock": 2.5}),
])
def test_what_other_versions_of_perf_print(offline, text, expected):
    assert numbers(first_run(read(offline, text))) == expected


def test_cut_percentages_invent_no_reading(offline):
    path = saved(offline, "3000000,,instructions,100000000,83.00,,\n")
    assert "83% of the time" in offline("import", path).stdout
    assert "readings" not in first_run(read(offline, "9000,,a,4,0.00,,\n"))["metrics"]["a"]
    both = "1000000,,cpu_core/a/,996,99.00,,\n500000,,cpu_atom/a/,4,0.00,,\n"
    atom = first_run(read(offline, both))["metrics"]["a"]["readings"][1]
    assert (atom["count"], atom["enabledNs"]) == pytest.approx((2000, 1000), rel=0.01)


@pytest.mark.parametrize("peaks, bounds", [([60, 60, 70], [False, True, False]),
                                           ([60, 60, 50], [False, False, False])])
def test_hyperfines_running_peak_is_an_upper_bound(offline, peaks, bounds):
    result = read(offline, json.dumps({"results": [
        {"command": str(i), "times": [1], "memory_usage_byte": [peak]}
        for i, peak in enumerate(peaks)]}))
    assert ["upper bound" in v["runs"][0]["metrics"]["maxrss"].get("reason", "")
            for v in result["variants"]] == bounds


def test_a_shells_trace_in_a_radar_log(offline):
    line = "radar::measurement=" + RADAR.splitlines()[0]
    result = read(offline, f'+ echo "radar::measurement=$x"\n+ echo \'{line}\'\n{line}\n')
    assert numbers(first_run(result)) == {"wall-clock": 1.5} and "in 2 lines" in warnings(result)


def test_hyperfine(offline):
    a, b = read(offline, HYPERFINE)["variants"]
    assert (a["name"], a["parameters"], a["ignoreFailure"]) == ("a 4", {"n": "4"}, True)
    assert [(number(r, "wall-clock"), number(r, "maxrss"), r["exitCode"]) for r in a["runs"]] == [
        (1, 10, 0), (3, 20, 139)]
    user = a["summary"]["user-time"]
    assert (user["mean"], user["stdev"]) == (0.5, None)
    assert b["summary"]["wall-clock"]["mean"] == 0.5


@pytest.mark.parametrize("marker", ["", "noise\n[12:00] radar::measurement="])
def test_radar(offline, marker):
    result = read(offline, "".join(marker + line for line in (RADAR * 2).splitlines(True)))
    assert {v["name"]: numbers(v["runs"][0]) for v in result["variants"]} == {
        "build": {"wall-clock": 3}, "a/b": {"instructions": 14}}
    assert "added up" in warnings(result)


@pytest.mark.parametrize("form", ["json", "jsonl"])
def test_our_own_output_is_kept(offline, form):
    original = {**offline.json("import", INTERVAL, "--tag", "k=v"), "origin": "daemon", "id": "x1"}
    path = saved(offline, json.dumps(original, sort_keys=True))
    assert read(offline, offline("import", path, "-f", form).stdout) == original


@pytest.mark.parametrize("item, n", [(b"0,", 9_000_000), (b"0,", 4_000_000), (b"{},", 300_000)])
def test_a_huge_member_of_no_use_is_refused(offline, item, n):
    path = saved(offline, gzip.compress(b'{"schema":1,"junk":[' + item * n + b"0]}", 1))
    assert re.search("larger than|too many|limit", offline("import", path, status=2).stderr)


def test_a_result_is_read_in_pieces_wherever_the_reads_end(offline):
    result = offline.json("import", saved(offline, PER_CPU))
    run = first_run(result)
    run["intervals"] = [{**run["intervals"][0], "startNs": i, "endNs": i + 1} for i in range(400)]
    assert read(offline, json.dumps(result, indent=1))["variants"] == result["variants"]


def test_a_large_result_takes_less_than_three_times_its_size(ctl, sanitized):
    if sanitized:
        pytest.skip("the sanitizers have memory of their own")
    result = ctl.json("import", saved(ctl, PER_CPU))
    run = first_run(result)
    n = 12_000_000 // len(json.dumps(run["intervals"][0]))
    run["intervals"] = [{**run["intervals"][0], "startNs": i, "endNs": i + 1} for i in range(n)]
    path = saved(ctl, json.dumps(result, separators=(",", ":")))
    for words in ["show"], ["import", "-f", "csv"], ["compare", path]:
        ctl("run", "--no-save", "-m", "maxrss", "--json", "-o", "cost", "--",
            "perfmonctl", *words, path, stdout=subprocess.DEVNULL)
        cost = first_run(json.loads((ctl.folder / "cost").read_text()))
        assert number(cost, "maxrss") < 3 * path.stat().st_size, words


def test_a_cut_result_is_refused(offline):
    text = json.dumps(offline.json("import", INTERVAL))
    for size in range(20, len(text), len(text) // 12):
        assert "too soon" in offline("import", saved(offline, text[:size]), status=2).stderr


def test_truncated_jsonl_is_added_up(offline):
    lines = offline("import", INTERVAL, "-f", "jsonl").stdout.splitlines(True)
    result = read(offline, "".join(lines[:2]) + lines[2][:30])
    assert number(first_run(result), "cycles") == 98804296 + 100080488
    assert number(first_run(result), "cpi") == 2 and "truncated" in warnings(result)


def test_several_files_are_variants(offline):
    paths = [saved(offline, HYPERFINE, name).name for name in ("old", "new")]
    assert [v["name"] for v in offline.json("import", *paths)["variants"]] == [
        "a 4", "b", "a 4 (new)", "b (new)"]


def test_save(ctl):
    result = ctl.json("import", INTERVAL, "--save", "--tag", "from=perf")
    stored = ctl.json("show", "from=perf")
    assert (stored["id"], stored["origin"]) == (result["id"], "imported")
    assert stored["variants"] == result["variants"]


@pytest.mark.parametrize("content, message", [
    (b"", "is empty"),
    (b"\x7fELF\2\1\1\0\0", "is a program"),
    (b"\xfd7zXZ\0\0\0", "xz"),
    (b"\x1f\x8b" + bytes(30), "damaged gzip"),
    (b"\0\1\2\3" * 9, "binary data"),
    (PER_CPU.encode("utf-16"), "UTF-16"),
    (PER_CPU.replace("\n", "\r"), "CR alone"),
    (b"1,\xff,cs,5,100.00,,\n", "the unit of cs"),
    (f"{2**63},,cs,5,100.00,,\n", "impossibly large"),
    (PER_CPU.replace("100.00", "100"), "spreadsheet"),
    ("name,value\na,1\n", "no line of it is a measurement"),
    ("\n Performance counter stats for 'true':\n", "before its first complete count"),
    ("core,cpus,retiring,bad speculation\nS0-C0,1,51.0,3.9\n", "--metric-only"),
    ('{"context": {"num_cpus": 2}, "benchmarks": []}', "Google Benchmark"),
    ('{"name": "x"}', "import reads"),
    ('{"schema": 2}', "newer release"),
    ('{"results": [{"command": "a", "times": [null]}]}', "times"),
    (RADAR + '{"metric": "a//b", "value": "1"}\n', "line 3"),
], ids=lambda value: ascii(value)[1:16])
def test_other_files_are_named(offline, content, message):
    done = offline("import", saved(offline, content), status=2)
    assert message in done.stderr and "input: " in done.stderr and not done.stdout


def test_unreadable_paths(offline):
    assert "No such file" in offline("import", "nothing", status=2).stderr
    assert "Is a directory" in offline("import", ".", status=2).stderr
