"""The HTML pages, parsed: their numbers are read back from the plots, through the axes."""

import base64
import hashlib
import json
import re
import shutil
import subprocess
import tempfile
import xml.etree.ElementTree as ElementTree

import pytest

import browser
from harness import DATA

TRACES = [DATA / "v8" / f"fib-{n}.json.gz" for n in (1, 2, 3)]
HOSTILE = "<script>alert(1)</script>\"' onload=x &amp; ]]>"
TAGS = set("html head meta title style body div h1 h2 h3 p b i span dl dt dd table tr th td footer "
           "details summary figure figcaption svg line text path rect circle code script".split())
MULTIPLES = {"": 1, "s": 1, "%": 1, "ms": 1e-3, "us": 1e-6, "k": 1e3, "M": 1e6, "min": 60}
SECOND = 10 ** 9


def parse(text):
    """Every page must be well-formed and self-contained, and let only its own script run."""
    page = ElementTree.fromstring(text)
    for element in page.iter():
        assert element.tag in TAGS
        assert not any(re.match("on|src|.*href", name) for name in element.attrib)
        assert not any(re.search(r"\b(nan|inf)\b", value) for value in element.attrib.values())
    assert not re.search(r"url\(|@import|//", page.find("head/style").text)
    script, = page.iter("script")
    digest = base64.b64encode(hashlib.sha256(script.text.encode()).digest()).decode()
    assert page.find("head/meta[@http-equiv]").get("content").endswith(
        f"script-src 'sha256-{digest}'")
    return page


def words(element):
    return "".join(element.itertext())


def having(element, tag, *classes):
    return [e for e in element.iter(tag) if set(classes) <= set(e.get("class", "").split())]


def figures(page, title):
    return [f for f in page.iter("figure") if f.find("figcaption/b").text == title]


def cells(page, first):
    return next([words(c) for c in row] for row in page.iter("tr") if words(row[0]) == first)


def lanes(figure):
    return {lane[0].text: lane for lane in having(figure, "div", "lane")[:-1]}


def scale(element, direction):
    """A function from a place, 0 to 1, to the number there, for an axis that ends on ticks."""
    labels = [re.fullmatch(r"([-+.\d]+) ?(.*)", text.text).groups()
              for text in having(element, "text", direction) if text.text]
    low, *_, high = [float(digits) * MULTIPLES[unit] for digits, unit in labels]
    return lambda place: low + place * (high - low)


def across(figure, element, attribute):
    return scale(figure, "x")(float(element.get(attribute).rstrip("%")) / 100)


def steps(figure, style):
    """(right end, from 0 to 1000; value) for each step of a line."""
    return [(int(x), scale(figure, "y")(1 - int(y) / 1000))
            for path in having(figure, "path", "line", style)
            for y, x in re.findall(r"V(\d+)H(\d+)", path.get("d"))]


def value(number, status="counted", **more):
    return {"value": number, "status": "notCounted" if number is None else status, **more}


def intervals(*metrics, length=SECOND):
    return [{"startNs": i * length, "endNs": (i + 1) * length, "ticks": 1, "metrics": {}, **fields}
            for i, fields in enumerate(m if "parts" in m else {"metrics": m} for m in metrics)]


def run(**fields):
    return {"end": "exited", "metrics": {}, **fields}


def timed(name, *seconds):
    return {"name": name, "runs": [run(metrics={"wall-clock": value(s, unit="s")})
                                   for s in seconds]}


def save(client, variants, name="result.json", **fields):
    (client.folder / name).write_text(json.dumps({
        "schema": 1, "origin": "client", "createdAt": "2026-01-02T03:04:05.000Z",
        "userOnly": False, "tags": {}, "warnings": [], "variants": variants, **fields}))
    return name


def show(client, *variants, **fields):
    return parse(client("show", "-f", "html", save(client, variants, **fields)).stdout)


def show_run(client, **fields):
    return show(client, {"name": "work", "runs": [run(**fields)]})


def size(page):
    return len(ElementTree.tostring(page))


def test_totals_say_how_far_they_can_be_trusted(offline):
    reading = {"pmu": "cpu", "count": 500, "enabledNs": 100, "runningNs": 25}
    page = show_run(offline, exitCode=3, metrics={
        "task-clock": value(0.0125, unit="s"), "cycles": value(2000, "scaled", readings=[reading]),
        "page-faults": value(7, "partial", reason="setuid"), "cpi": value(None, reason="why")})
    assert cells(page, "task-clock")[1:] == ["12.50 ms", ""]
    assert cells(page, "cycles")[1:] == ["2,000", "scaled, 25% of the time"]
    assert cells(page, "page-faults")[1:] == ["7", "partial; setuid"]
    assert cells(page, "cpi")[1:] == ["not counted", "why"]
    assert "exited with status 3" in words(page)


def test_rates_use_true_lengths_and_unknown_time_is_a_gap(offline):
    counts = [value(100), value(300, "scaled"), value(None), value(100), value(100, "partial")]
    series = intervals(*({"faults": count} for count in counts), length=2 * SECOND)
    series[3]["endNs"] = series[4]["startNs"] = 7 * SECOND
    figure, = figures(show_run(offline, intervals=series), "faults")
    assert steps(figure, "data") == [(200, pytest.approx(50, abs=.2)),
                                     (700, pytest.approx(100, abs=.2))]
    assert steps(figure, "scaled") == [(400, 150)]
    assert steps(figure, "partial") == [(1000, pytest.approx(33.3, abs=.2))]
    assert having(figure, "path", "shade", "unknown")[0].get("d") == "M400 0V1000H600V0z"
    assert all(word in words(figure) for word in ("per second", "scaled", "partial", "no value"))


def test_merged_cpi_is_a_ratio_of_sums(offline):
    pair = [{"cycles": value(n * cpi), "instructions": value(n), "cpi": value(cpi)}
            for n, cpi in ((900, 1), (100, 4))]
    page = show_run(offline, intervals=intervals(*pair * 250))
    assert next(page.iter("figure")) is figures(page, "cpi")[0]
    assert {round(cpi, 2) for _, cpi in steps(figures(page, "cpi")[0], "data")} == {1.3}


def test_100000_intervals_make_a_small_page_that_keeps_a_spike_and_a_hole(offline):
    metrics = [{"faults": value(1)}] * 100000
    metrics[50000], metrics[90000] = {"faults": value(80)}, {"faults": value(None)}
    page = show_run(offline, intervals=intervals(*metrics, length=SECOND // 1000))
    figure, = figures(page, "faults")
    assert size(page) < 50000 and "100,000 intervals" in words(page)
    assert scale(figure, "y")(1) == 80000
    assert re.fullmatch(r"M500 98\dV0H504V98\dz", having(figure, "path", "range")[0].get("d"))
    assert [x for x, _ in steps(figure, "partial")] == [904]


def heat(figure):
    """{(row, left, right): shade from 0 to 10}"""
    return {(int(y) // 16, int(left), int(right)): shade
            for shade, path in enumerate(having(figure, "path", "data"))
            for left, y, right in re.findall(r"M(\d+) (\d+)H(\d+)", path.get("d"))}


def test_a_heat_map_of_cpus(offline):
    def parts(*values):
        return {"parts": [{"cpu": n, "metrics": {"faults": v}} for n, v in zip((10, 2), values)]}
    page = show_run(offline, intervals=intervals(parts(value(40), value(0)),
                                                 parts(value(20, "scaled"), value(None))))
    figure, = figures(page, "faults")
    assert [name.text for name in having(figure, "div", "names")[0]] == ["CPU 2", "CPU 10"]
    assert heat(figure) == {(0, 0, 500): 0, (1, 0, 500): 10, (1, 500, 1000): 5}
    assert having(figure, "path", "scaled")[0].get("d") == "M500 30H1000"


def test_2000_threads_make_a_small_page_that_shows_the_busy_ones(offline):
    parts = [{"thread": tid, "name": "w",
              "metrics": {"task-clock": value(1 if tid == 1500 else 0.25, unit="s")}}
             for tid in range(1, 2001)]
    page = show_run(offline, parts=parts, intervals=intervals(*[{"parts": parts}] * 3))
    over_time, totals = figures(page, "task-clock")
    names = [name.text for name in having(over_time, "div", "names")[0]]
    assert names[-2:] == ["w (1500)", "mean of 1,969 others"] and size(page) < 80000
    assert heat(over_time)[30, 0, 1000] == 10 and heat(over_time)[31, 0, 1000] == 3
    assert next(iter(lanes(totals))) == "w (1500)" and "of 2,000" in words(totals)


def test_variants_have_their_runs_and_the_interval_of_the_change(offline):
    base, new = timed("a", 10, 11, 9, 10, 12), timed("b", 20, 21, 19, 20, 22)
    new["runs"].append(run(end="timedOut", metrics={"wall-clock": value(99, unit="s")}))
    page = show(offline, base, new)
    runs, = figures(page, "wall-clock")
    assert [across(runs, dot, "cx") for dot in lanes(runs)["b"].iter("circle")] == pytest.approx(
        [20, 21, 19, 20, 22], abs=.05)
    change, = figures(page, "Change in wall-clock from a")
    whisker, = having(change, "line", "mark")
    # Fieller's interval for 20.4 over 10.4.
    assert [across(change, whisker, end) for end in ("x1", "x2")] == pytest.approx(
        [73.5, 124], abs=.6)
    assert "slower" in words(change) and "1 of them failed" in words(page)


def test_latency_histograms(offline):
    bins = [{"value": v, "count": n} for v, n in ((0, 6000), (2, 10), (3, 20), (300, 1))]
    page = show_run(offline, metrics={"LOADS": value(1, bins=bins, lostSamples=5)})
    assert [bar[0].text for bar in having(figures(page, "LOADS")[0], "rect", "partial")] == [
        "0 cycles: 6000 samples", "2 to 3 cycles: 30 samples", "256 to 511 cycles: 1 samples"]
    assert "6,031" in words(page) and "5 more samples were lost" in words(page)


def test_time_per_group(offline):
    page = parse(offline("callstats", "-f", "html", *TRACES).stdout)
    figure, = figures(page, "Time per group")
    lane = lanes(figure)["Group-JavaScript"]
    assert across(figure, lane.find(".//rect"), "width") == pytest.approx(0.046153, abs=2e-5)
    assert cells(page, "JS_Execution")[1:] == ["184", "46.153", "1.145", "22.5%"]
    assert words(lanes(figures(page, "Time per row")[0])["JS_Execution"][0][0]) == (
        "Group-JavaScript")
    assert [fold.text.split(":")[0] for fold in page.iter("summary")][:len(lanes(figure))] == list(
        lanes(figure))


def test_a_comparison_shows_its_gate(offline):
    base = save(offline, [timed("a", 10, 11, 9, 10, 12)], "base.json")
    new = save(offline, [timed(HOSTILE, 20, 21, 19, 20, 22)], "new.json")
    page = parse(offline("compare", "-f", "html", "--fail-above", "wall-clock=5%", base, new,
                         status=1).stdout)
    assert page.find("body")[2].text.startswith("Gate: failed")
    assert cells(page, "wall-clock")[1:4] == ["slower", "+96.2%", "[+73.5%, +124%]"]
    assert list(lanes(figures(page, "wall-clock")[0])) == ["base", "new"]


def test_a_comparison_of_traces_shows_what_moved(offline):
    for name, parse_us in ("base", 1000), ("new", 5000):
        (offline.folder / "t.json").write_text(json.dumps([{"args": {"runtime-call-stats": {
            "JS_Execution": [1, 9000], "ParseProgram": [1, parse_us]}}}]))
        offline("callstats", "--json", "-o", name, "t.json", "t.json")
    page = parse(offline("compare", "-f", "html", "base", "new").stdout)
    for kind, name in ("group", "Group-Parse"), ("row", "ParseProgram"):
        first, lane = next(iter(lanes(figures(page, f"Change in duration by {kind}")[0]).items()))
        assert first == name and "+4.000 ms" in words(lane)
    text = offline("compare", "base", "new").stdout
    assert "Group-Parse" in text and "ParseProgram" in text


def test_a_history(ctl):
    for seconds in (1, 2, 4):
        ctl("import", "--save", save(ctl, [timed(HOSTILE, seconds - 0.1, seconds + 0.1)]))
    page = parse(ctl("history", "-m", "wall-clock", "-f", "html").stdout)
    figure, = figures(page, "wall-clock")
    assert [scale(figure, "y")(1 - float(dot.get("cy")[:-1]) / 100)
            for dot in figure.iter("circle")] == pytest.approx([1, 2, 4], abs=.01)


@pytest.mark.parametrize("name", [HOSTILE, "=1+1"])
def test_outside_text_stays_text(offline, name):
    metrics = {name: value(1, "partial", reason=name, unit="<b>", bins=[{"value": 1, "count": 1}])}
    parts = [{"thread": 1, "name": name, "group": name, "metrics": metrics}]
    variant = {"name": name, "command": ["sh", name], "parameters": {name: name}, "runs": [
        run(metrics=metrics, parts=parts, intervals=intervals({"metrics": metrics, "parts": parts}))
    ] * 2}
    page = show(offline, variant, variant, tags={name: name}, warnings=[name], host={
        "name": name, "kernel": name, "cpuModel": name, "cpus": 1, "private": False})
    assert page.findall("body/h2")[-1].text == name
    assert not re.search(r'(^|,)"?=', offline("show", "-f", "csv", "result.json").stdout, re.M)


@pytest.mark.parametrize("number", [0, -5, 1e-300, 1.7e308])
def test_odd_numbers_and_empty_intervals_leave_the_page_whole(offline, number):
    metrics = {"x": value(number), "cpi": value(number), "t": value(-number, unit="s")}
    parts = [{"cpu": 0, "metrics": metrics}]
    one = {"metrics": metrics, "parts": parts}
    runs = [run(**one, intervals=intervals(one, one, length=length)) for length in (0, 1)]
    page = show(offline, {"name": "a", "runs": runs}, {"name": "b", "runs": runs[:1]},
                {"name": "none", "runs": []})
    assert len(figures(page, "x")) >= 3


def test_real_commands_with_hostile_names(ctl):
    bench = ["bench", "-N", "-r", "2", "-n", "<script>", "-n", "=1+1", "true", "true"]
    page = parse(ctl(*bench, "-f", "html").stdout)
    assert list(lanes(figures(page, "wall-clock")[0])) == ["<script>", "=1+1"]
    sheet = ctl(*bench, "-f", "csv").stdout
    assert "'=1+1" in sheet and not re.search(r'(^|,)"?=', sheet, re.M)


def test_a_real_run_has_its_rates_and_a_heat_map(ctl):
    page = parse(ctl("run", "-I", "10ms", "--by", "cpu", "-f", "html", "--", "touchmb", "8").stdout)
    over_time, by_cpu = figures(page, "page-faults")
    assert max(rate for _, rate in steps(over_time, "data")) > 0 and max(heat(by_cpu).values()) > 0


def readout(figure):
    return having(figure, "div", "readout")[0].text


def moments(figure):
    """For each row, what the script shows for each column."""
    return [row.text.split("\n") for row in having(figure, "div", "moments")[0][1:]]


def test_a_pause_is_a_gap_and_a_sliver_is_no_peak(offline):
    series = intervals(*({"faults": value(n)} for n in (10, 40, 0, 5, 10, 9)))
    series[2]["pausedNs"], series[3]["pausedNs"] = SECOND, SECOND // 2
    series[5]["endNs"] = series[5]["startNs"] + SECOND // 500
    figure, = figures(show_run(offline, intervals=series), "faults")
    assert readout(figure) == "Peak: 1.00 to 2.00 s: 40, or 40/s"
    assert having(figure, "text", "label")[0].text == "40/s"
    assert moments(figure)[0][2:] == ["paused", "5, or 10/s, partly paused", "19, or 18.96/s"]
    assert having(figure, "path", "shade", "paused")[0].get("d") == "M400 0V1000H600V0z"


def test_a_real_session_has_busy_time_and_a_pause(ctl):
    ctl("attach", "-a", "--by", "cpu", "-I", "50ms", "-d", "100ms", "-f", "html", "-o", "all.html")
    page = parse((ctl.folder / "all.html").read_text())
    assert len(figures(page, "cpus-utilized")) == 3
    page = parse(ctl("run", "--paused", "-I", "20ms", "-f", "html", "--", "sleep", "0.1").stdout)
    assert not having(page, "path", "line", "data")


def test_cpus_lead_with_busy_time_and_none_is_more_than_busy(offline):
    def metrics(busy, faults, cpus=1):
        return {"cpu-clock": value(cpus, unit="s"), "page-faults": value(faults),
                "cpus-utilized": value(busy)}
    parts = [{"cpu": 0, "metrics": metrics(0.1, 900)}, {"cpu": 1, "metrics": metrics(1.1, 1)}]
    whole = {"metrics": metrics(2.1, 901, 2), "parts": parts}
    page = show(offline, {"name": "all", "runs": [run(**whole, intervals=intervals(whole, whole))]},
                host={"name": "h", "kernel": "6", "cpuModel": "m", "cpus": 2})
    over_time, heat_map, totals = figures(page, "cpus-utilized")
    assert next(page.iter("figure")) is over_time and moments(over_time) == [["2", "2"]]
    assert next(f for f in page.iter("figure") if having(f, "div", "heat")) is heat_map
    assert moments(heat_map)[1] == ["1", "1"] and list(lanes(totals)) == ["CPU 1", "CPU 0"]


def test_a_scan_is_plotted_against_its_parameter(offline):
    page = show(offline, *({**timed(f"{name} {n}", n * cost, n * cost), "parameters": {"n": str(n)}}
                           for n in (1, 2, 4) for name, cost in (("slow", 2), ("fast", 1))))
    plot = figures(page, "wall-clock")[0]
    assert [scale(plot, "y")(1 - float(dot.get("cy")[:-1]) / 100)
            for dot in plot.iter("circle")] == pytest.approx([2, 4, 8, 1, 2, 4], abs=.02)
    assert [label.text for label in having(plot, "text", "x")] == ["1", "2", "4"]
    assert "slow {n}fast {n}" in words(plot) and not page.findall("body/figure")


def test_the_command_can_be_pasted_into_a_shell(offline):
    command = ["printf", r"%s\0", "a b", "it's", "", "$HOME;*", "two\nlines\\'é", "~", "é"]
    page = show(offline, {**timed("a", 1), "command": command})
    done = subprocess.run(["bash", "-c", next(page.iter("code")).text], capture_output=True,
                          check=True)
    assert done.stdout.decode().split("\0")[:-1] == command[2:]


def test_a_benchmarks_gate_is_at_the_top(ctl):
    done = ctl("bench", "-N", "-r", "3", "-m", "page-faults", "--fail-above", "page-faults=5%",
               "-f", "html", "touchmb 1", "touchmb 32", status=1)
    assert parse(done.stdout).find("body")[2].text.startswith("Gate: failed")


def test_top_down_shares_fill_a_bar(offline):
    shares = {"retiring": .2, "bad-speculation": .1, "frontend-bound": .1, "backend-bound": .6,
              "memory-bound": .5, "core-bound": .1}
    page = show_run(offline, metrics={f"topdown.{k}": value(n) for k, n in shares.items()})
    figure, = figures(page, "Top-down")
    first, second = ([float(e.get("style")[6:-1]) for e in level]
                     for level in having(figure, "div", "stack"))
    assert (first, second) == ([20, 10, 10, 60], [20, 10, 10, 50, 10])
    assert "loads and stores" in figure.find("p").text


def test_functions_processes_and_regions_are_means_over_the_runs(offline):
    def one(factor):
        def clock(seconds, **more):
            return {"task-clock": value(seconds * factor, unit="s", **more)}
        return run(metrics=clock(10), parts=[
            {"name": "cc", "pid": 7, "metrics": clock(3)},
            {"name": "cc", "pid": 8, "metrics": clock(3)},
            {"name": "ld", "pid": 9, "metrics": clock(4)},
            {"name": "sort", "group": "libc.so", "function": True,
             "metrics": clock(8, standardError=.5)},
            {"name": "parse", "group": "region", "metrics": {"calls": value(3), **clock(2)}}])
    page = show(offline, {"name": "make", "runs": [one(1), one(2)]})
    assert [[[text for text in lane.itertext()]
             for lane in lanes(figures(page, f"task-clock by {noun}")[0]).values()]
            for noun in ("command", "function", "region")] == [
        [["cc", "2 processes", "9.000 s (60.0%)"], ["ld", "1 process", "6.000 s (40.0%)"]],
        [["sort", "libc.so", "12.00 s (80.0%)"]], [["parse", "3 calls", "3.000 s (20.0%)"]]]


def commits(client, n):
    """The time rises by half at commit c10."""
    return [save(client, [timed("a", (1.5 if i >= 10 else 1) + i % 3 / 100)], f"{i}.json",
                 createdAt=f"2026-01-{i + 1:02}T00:00:00.000Z",
                 tags={"commit": f"c{i}", "branch": "a-branch-with-a-long-name", "last": f"tag{i}"})
            for i in range(n)]


def test_a_history_marks_its_steps_and_states_its_cut(ctl):
    for name in commits(ctl, 17):
        ctl("import", "--save", name)
    page = parse(ctl("history", "-m", "wall-clock", "-n", "14", "-f", "html").stdout)
    figure, = figures(page, "wall-clock")
    assert [label.text for label in having(figure, "text", "label")] == ["commit c10"]
    assert next(figure.iter("title")).text.startswith("commit c3,")
    assert "newest 14 results" in words(page) and "at commit c10" in words(page)


@pytest.fixture(scope="module")
def chromium():
    if not browser.PROGRAM:
        pytest.skip("needs chromium")
    with tempfile.TemporaryDirectory(prefix="perfmon-test.", ignore_cleanup_errors=True) as profile:
        with browser.Browser(profile) as opened:
            yield opened


def test_a_browser_shows_the_numbers_of_the_json(offline, chromium):
    recording = DATA / "recordings" / "perf6.1-C-interval-percpu.csv"
    series = offline.json("import", recording)["variants"][0]["runs"][0]["intervals"]
    offline("import", recording, "-f", "html", "-o", "page.html")
    chromium.open(offline.folder / "page.html", height=3000)
    chromium.evaluate("""document.querySelectorAll('figure').forEach(f => f.id =
        f.querySelector('b').textContent + (f.querySelector('.heat') ? '-map' :
                                            f.querySelector('.plot') ? '-plot' : '-bars'))""")

    def check(figure, interval, holder, name=""):
        text = chromium.wait_for(f"(t => !t.startsWith('Peak') && t)("
                                 f"document.querySelector('{figure} .readout').textContent)")
        start, end, count, rate = (float(n.replace(",", "")) for n in re.fullmatch(
            rf"{name}(\S+) to (\S+) s: (\S+), or (\S+)/s", text).groups())
        times = interval["startNs"] / SECOND, interval["endNs"] / SECOND
        assert (start, end) == pytest.approx(times, abs=.001)
        assert count == holder["metrics"]["page-faults"]["value"]
        assert rate == pytest.approx(count / (times[1] - times[0]), rel=.001)

    area = chromium.box("#page-faults-plot .plot > svg")
    chromium.point_at(area["right"] - 3, area["top"] + 20)
    check("#page-faults-plot", series[-1], series[-1])
    chromium.evaluate("document.getElementById('page-faults-map').focus({preventScroll: true})")
    for key, code in ("Home", 36), ("ArrowUp", 38), ("ArrowDown", 40), ("ArrowRight", 39):
        chromium.press(key, code)
    check("#page-faults-map", series[1], series[1]["parts"][1], "CPU 1, ")


def test_a_phone_shows_the_verdict_and_paper_shows_everything(offline, chromium):
    base = save(offline, [timed("a", 10, 11, 9, 10, 12)], "base.json")
    new = save(offline, [timed("a", 20, 21, 19, 20, 22)], "new.json")
    offline("compare", "-f", "html", "-o", "comparison.html", base, new)
    chromium.open(offline.folder / "comparison.html", width=400)
    assert chromium.evaluate("document.querySelector('td:nth-child(2)').textContent") == "slower"
    assert chromium.box("td:nth-child(3)")["right"] <= 400

    if not shutil.which("pdftotext"):
        pytest.skip("needs pdftotext, of poppler-utils")
    offline("history", "-m", "wall-clock", "-f", "html", "-o", "history.html",
            *commits(offline, 30))
    chromium.open(offline.folder / "history.html")
    assert chromium.evaluate("document.querySelector('details').open") is False
    printed = subprocess.run(["pdftotext", "-bbox", "-", "-"], input=chromium.pdf(), check=True,
                             capture_output=True).stdout.decode()
    assert re.search(r'<page width="59[45]\.\d+" height="84[12]\.', printed)
    assert all(f">last=tag{i}<" in printed for i in range(30))
