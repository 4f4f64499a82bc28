"""callstats on files: traces, V8's table, groups, and what is wrong with them."""

import csv
import gzip
import io
import json
import random

import pytest

from harness import DATA, first_run, number

V8 = DATA / "v8"
TRACES = [V8 / f"fib-{n}.json.gz" for n in (1, 2, 3)]
TABLE = V8 / "node14-fib.txt"


def event(**stats):
    return {"ph": "E", "args": {"runtime-call-stats": stats}}


def write(client, name, content):
    if not isinstance(content, (str, bytes)):
        content = json.dumps({"traceEvents": content})
    (client.folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def sums(result):
    return {part["name"]: [number(part, "count"), round(number(part, "duration") * 1e6)]
            for part in first_run(result)["parts"]}


def groups(result):
    return {part["name"]: part["group"] for part in first_run(result)["parts"]}


def rows(client, *arguments):
    return list(csv.reader(io.StringIO(client("callstats", "-f", "csv", *arguments).stdout)))


def reference(path):
    """{(group, name): numbers} from the CSV of V8's own script."""
    table, group = {}, None
    with path.open(newline="") as file:
        for name, *numbers in list(csv.reader(file))[1:]:
            if numbers:
                table[group, name] = pytest.approx([float(n) for n in numbers], abs=1e-9)
            else:
                group = name
    return table


def ungrouped(table):
    return {(None, name): [float(n) for n in numbers] for name, *numbers in table[1:]}


def test_three_runs_in_groups_match_v8s_script(offline):
    header, *body = rows(offline, "--group", "--stdev", *TRACES)
    assert header[7:] == ["Count Mean", "Count Stdev", "Duration Mean (ms)",
                          "Duration Stdev (ms)", "Group"]
    assert {(row[-1], row[0]): [float(n) for n in row[1:-1]]
            for row in body} == reference(V8 / "fib-r3-group-stdev.csv")
    order = list(dict.fromkeys(row[-1] for row in body))
    assert (order[0], order[-1]) == ("Group-IC", "Group-Runtime")
    for group in order:
        *members, total = [row for row in body if row[-1] == group]
        means = [float(row[9]) for row in members]
        assert total[0] == "Total" and means == sorted(means)


def test_one_run_keeps_the_scripts_order_and_has_no_float_noise(offline, samples):
    table, expected = rows(offline, TRACES[0]), reference(samples / "v8/expected/fib-r1.csv")
    assert ungrouped(table) == expected and list(ungrouped(table)) == list(expected)
    assert table[-1] == ["Total", "151122", "205.726"]


def test_means_without_stdev(offline, samples):
    assert ungrouped(rows(offline, *TRACES)) == reference(samples / "v8/expected/fib-r3.csv")


@pytest.mark.parametrize("form, warning", [
    ("bare-array", None), ("no-args", None), ("stripped", "stripped"),
    ("unterminated-array", "no ] follows")])
def test_each_form_of_a_trace_gives_the_same_sums(offline, samples, form, warning):
    result = offline.json("callstats", samples / f"v8/forms/derived-{form}.json.gz")
    assert sums(result) == sums(offline.json("callstats", TRACES[0]))
    assert warning in result["warnings"][0] if warning else not result.get("warnings")


@pytest.mark.parametrize("name, cause", [
    ("derived-stats-stripped", "__stripped__"), ("real-chromium156-no-stats", "built without")])
def test_samples_without_stats(offline, samples, name, cause):
    assert cause in offline("callstats", samples / f"v8/forms/{name}.json.gz", status=2).stderr


@pytest.mark.parametrize("from_file", [False, True])
def test_names_fall_in_v8s_groups(offline, samples, from_file):
    lines = (samples / "v8/expected/name-to-group.tsv").read_text().splitlines()[1:]
    expected = dict(line.split("\t")[:2] for line in lines)
    trace = write(offline, "t.json", [event(**dict.fromkeys(expected, [1, 1]))])
    flags = ["--group-file", samples / "v8/groups.tsv"] if from_file else []
    assert groups(offline.json("callstats", *flags, trace)) == expected


def test_a_name_that_a_run_lacks_counts_as_zero(offline):
    first = write(offline, "a.json", [event(A=[1, 1000]), event(A=[1, 1000])])
    second = write(offline, "b.json", [event(B=[4, 6000])])
    assert rows(offline, first, second)[1:] == [["A", "2", "2", "0", "0", "1", "1"],
                                                ["B", "0", "0", "4", "6", "2", "3"],
                                                ["Total", "2", "2", "4", "6", "3", "4"]]


def test_the_table_for_people(offline):
    lines = offline("callstats", "--group", "--filter", "Group-JavaScript", "--stdev",
                    *TRACES).stdout.splitlines()
    assert [line.split()[0] for line in lines] == ["run", "Group-JavaScript", "JS_Execution",
                                                   "Total"]
    assert lines[2].split()[1:] == "184 47.46 184 45.31 184 45.69 184.00 0.00 46.15 1.14".split()


def test_means_have_separators_like_counts(offline):
    assert "151,126.67" in offline("callstats", *TRACES).stdout.splitlines()[-1]


def test_filtered_totals_say_so(offline):
    result = offline.json("callstats", "--group", "--filter", "Group-JavaScript", TRACES[0])
    assert first_run(result)["metrics"]["duration"] == {
        "value": 0.047456, "unit": "s", "status": "counted", "reason": "of Group-JavaScript only"}


@pytest.mark.parametrize("arguments, message", [
    (["--filter", "Group-GC"], "needs --group"),
    (["--group", "--filter", "GC"], 'did you mean "Group-GC"'),
    (["--group", "--filter", "Group-OptimizeMaglev"], "no calls fall in"),
    (["-r", "3"], "each file is one run"),
    (["--retain", "some"], "none, json or all"),
    (["missing.json"], "missing.json")])
def test_wrong_usage(offline, arguments, message):
    assert message in offline("callstats", TRACES[0], *arguments, status=2).stderr


def test_a_cut_trace_gives_its_complete_events_wherever_it_is_cut(offline):
    head = '{"traceEvents":[' + json.dumps(event(A=[1, 10])) + ","
    tail = json.dumps(event(A=[20, 300], B=[1, 1]), separators=(",", ":"))
    files = [write(offline, f"{n}.json", head + tail[:n]) for n in range(len(tail))]
    result = offline.json("callstats", *files)
    assert len(result["warnings"]) == len(files)
    for run in result["variants"][0]["runs"]:
        assert [(part["name"], number(part, "count")) for part in run["parts"]] == [("A", 1)]
        assert run["metrics"]["duration"]["status"] == "partial"


def test_cut_gzip_is_marked_in_every_report(offline):
    name = write(offline, "cut.json.gz", TRACES[0].read_bytes()[:6000])
    for form in ("table", "csv", "markdown"):
        done = offline("callstats", "-f", form, name)
        assert "partial" in done.stdout and "cut short" in done.stderr


def test_tokens_that_straddle_reads(offline):
    """Megabytes of uneven events put every kind of token across the end of a buffer."""
    dice, expected, texts = random.Random(1), {}, []
    for _ in range(30000):
        name = dice.choice(['a"b', "é\\", "LoadIC_Miss", "x" * 90, "\U0001f600"])
        pair = [dice.randrange(10 ** 6), dice.randrange(10 ** 9)]
        expected[name] = [a + b for a, b in zip(expected.get(name, [0, 0]), pair)]
        texts.append(json.dumps({"ts": dice.random(), "ok": None, **event(**{name: pair})},
                                ensure_ascii=dice.random() < 0.5,
                                separators=dice.choice([(",", ":"), (" ,\r\n", " \t: ")])))
    text = '\ufeff{"metadata":"' + "\\n" * 500000 + '","traceEvents":[' + ",".join(texts) + "]}"
    assert sums(offline.json("callstats", write(offline, "t.json", text))) == expected
    assert sums(offline.json("callstats", "-", input=text)) == expected


def test_only_an_events_own_args_count(offline):
    decoy = {"runtime-call-stats": {"A": [100, 100]}}
    trace = write(offline, "t.json", [event(A=[1, 2]), {"args": {"data": decoy}, **decoy}])
    assert sums(offline.json("callstats", trace)) == {"A": [1, 2]}


BAD_FILES = {
    "it is empty": "",
    "recording by perf": b"PERFILE2" + bytes(100),
    "neither a JSON trace nor": "hello\n",
    "not a trace": '{"results": []}',
    "Node 20": gzip.decompress((V8 / "real-node20-no-stats.json.gz").read_bytes()),
    "cut short before any": '{"traceEvents":[{"ph":"B"},{"ph"',
    "at byte 27": '{"traceEvents":[{"ph":"B"} {"ph":"E"}]}',
    "end of the file": 2 * json.dumps([event(A=[1, 1])]),
    "nested": '[{"a":' + "[" * 100000,
    "[count, microseconds]": json.dumps([event(A=[1])]),
    "plausible": json.dumps([event(A=[1, 1e300])]),
    "different counters": json.dumps([event(**{f"n{i}": [1, 1] for i in range(20001)})]),
    "over 512 bytes": json.dumps([event(**{"n" * 200000: [1, 1]})]),
    "end in CR alone": TABLE.read_text().replace("\n", "\r"),
    "line 4 is not a row": TABLE.read_text().replace("60050", "60.050"),
}


@pytest.mark.parametrize("message", BAD_FILES)
def test_a_bad_file_is_named_with_its_fault(offline, message):
    write(offline, "report", "old")
    done = offline("callstats", "-o", "report", write(offline, "bad", BAD_FILES[message]), status=2)
    assert "bad: " in done.stderr and message in done.stderr
    assert (offline.folder / "report").read_text() == "old"


@pytest.mark.parametrize("change", [
    lambda text: text,
    lambda text: "\ufeff" + text.replace("\n", "\r\n\r\n"),
    lambda text: text.replace(".", ",").replace("  ", "\t"),
    lambda text: '{"program": "output"}\n' + text + "bye\n",
    lambda text: text.replace(" ", "\u00a0"),
    lambda text: text.rstrip()])
def test_v8s_table(offline, change):
    result = offline.json("callstats", write(offline, "table", change(TABLE.read_text())))
    assert sums(result)["JS_Execution"] == [184, 46770]
    assert number(first_run(result), "count") == 151814 and not result.get("warnings")


@pytest.mark.parametrize("change, warning", [
    (lambda text: text[:text.index("60050") + 3], "cut short"),
    (lambda text: text[:text.index("\n", text.index("JS_Execution"))] + "\n...\n", "cut short"),
    (lambda text: text.replace("60050", "60051"), "the Total in line")])
def test_a_damaged_table_is_partial(offline, change, warning):
    result = offline.json("callstats", write(offline, "table", change(TABLE.read_text())))
    assert warning in result["warnings"][0] and sums(result)["JS_Execution"] == [184, 46770]
    assert first_run(result)["metrics"]["count"]["status"] == "partial"


@pytest.mark.parametrize("text", [
    "My GC\tGC_* | *Scavenge*\n",
    "\ufeff# mine\r\n\r\norder;group;globs\r\n1;My GC;GC_*|*Scavenge*;\r\n;;\r\n",
    '"order","group","globs"\n1.0,"My GC","GC_*|*Scavenge*"',
    '"My GC"   GC_*  |  *Scavenge*',
    '"My GC"  GC_*\n"My GC" *Scavenge*\n'])
def test_a_users_groups(offline, text):
    trace = write(offline, "t.json", [event(Rest=[1, 1], GC_a=[1, 1], AScavenge=[1, 1])])
    result = offline.json("callstats", "--group-file", write(offline, "groups", text), trace)
    assert list(groups(result).items()) == [("GC_a", "My GC"), ("AScavenge", "My GC"),
                                            ("Rest", "Other")]


@pytest.mark.parametrize("text, message", [
    ("GC\t.*GC.*\n", "line 1: that looks like a regular expression"),
    ("A\ta*\nlonely\n", "line 2: expected a group"),
    ("n/a\tA\ta*\n", "perhaps after a number"),
    ("1\t\ta*\n", "a group's name"),
    ("2\tA\ta*\n1\tB\t*\n", "order of their numbers"),
    ("# nothing\n", "defines no group")])
def test_bad_groups(offline, text, message):
    name = write(offline, "groups", text)
    assert message in offline("callstats", "--group-file", name, TRACES[0], status=2).stderr


def test_names_stay_text(offline):
    trace = write(offline, "t.json", [event(**{"=1+1": [1, 1], "\x1b[2J": [1, 2]})])
    assert [row[0] for row in rows(offline, trace)[1:3]] == ["'=1+1", "\\x1b[2J"]
    assert "\x1b" not in offline("callstats", trace).stdout


def test_show_and_import_take_traces_and_tables(offline):
    assert sums(offline.json("import", TRACES[0])) == sums(offline.json("callstats", TRACES[0]))
    assert sums(offline.json("import", TABLE))["JS_Execution"] == [184, 46770]
    offline("callstats", "--json", "-o", "saved.json", *TRACES)
    for form in ("table", "csv", "markdown"):
        report = offline("callstats", "--group", "--stdev", "-f", form, *TRACES).stdout
        assert report in offline("show", "-f", form, "saved.json").stdout


def test_a_saved_result_can_be_found_by_its_tag(ctl):
    saved = ctl.json("callstats", "--save", "--tag", "v8=old", *TRACES)
    assert ctl.json("show", "v8=old")["variants"] == saved["variants"]
