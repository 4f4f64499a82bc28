"""The HTML pages, parsed: their numbers are read back from the plots, through the axes."""

import json
import re
import xml.etree.ElementTree as ElementTree

import pytest

from harness import DATA

TRACES = [DATA / "v8" / f"fib-{n}.json.gz" for n in (1, 2, 3)]
HOSTILE = "<script>alert(1)</script>\"' onload=x &amp; ]]>"
TAGS = set("html head meta title style body div h1 h2 h3 p b i span dl dt dd table tr th td footer "
           "details summary figure figcaption svg line text path rect circle".split())
MULTIPLES = {"": 1, "s": 1, "%": 1, "ms": 1e-3, "us": 1e-6, "k": 1e3, "M": 1e6, "min": 60}
SECOND = 10 ** 9


def parse(text):
    """Every page must be well-formed, inert and self-contained."""
    page = ElementTree.fromstring(text)
    for element in page.iter():
        assert element.tag in TAGS
        assert not any(re.match("on|src|.*href", name) for name in element.attrib)
        assert not any(re.search(r"\b(nan|inf)\b", value) for value in element.attrib.values())
    assert not re.search(r"url\(|@import|//", page.find("head/style").text)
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
    return {words(lane[0]): lane for lane in having(figure, "div", "lane")[:-1]}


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
    pair = [{"instructions": value(n), "cpi": value(cpi)} for n, cpi in ((900, 1), (100, 4))]
    page = show_run(offline, intervals=intervals(*pair * 250))
    assert next(page.iter("figure")) is figures(page, "cpi")[0]
    assert {round(cpi, 2) for _, cpi in steps(figures(page, "cpi")[0], "data")} == {1.3}


def test_100000_intervals_make_a_small_page_that_keeps_a_spike_and_a_hole(offline):
    metrics = [{"faults": value(1)}] * 100000
    metrics[50000], metrics[90000] = {"faults": value(80)}, {"faults": value(None)}
    page = show_run(offline, intervals=intervals(*metrics, length=SECOND // 1000))
    figure, = figures(page, "faults")
    assert size(page) < 30000 and "100,000 intervals" in words(page)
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
    # Welch's interval is 10 +- 1.663, of a base of 10.4.
    assert [across(change, whisker, end) for end in ("x1", "x2")] == pytest.approx(
        [80.2, 112.1], abs=.3)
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


def test_a_comparison_shows_its_gate(offline):
    base = save(offline, [timed("a", 10, 11, 9, 10, 12)], "base.json")
    new = save(offline, [timed(HOSTILE, 20, 21, 19, 20, 22)], "new.json")
    page = parse(offline("compare", "-f", "html", "--fail-above", "wall-clock=5%", base, new,
                         status=1).stdout)
    assert having(page, "p", "notice", "bad")[0].text.startswith("Failed: wall-clock")
    assert cells(page, "wall-clock")[3:] == ["+96.2%", "[+80.2%, +112%]", "slower"]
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
