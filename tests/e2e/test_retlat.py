"""Retirement latency, from recordings with invented weights."""

import csv
import json
import socket

import pytest

import perfdata as p
from harness import PATIENCE, first_run
from perfdata import RECORDINGS, Event, Recording, saved

STREAM = RECORDINGS / "retlat.pipe.data"
L2_HIT, L3_HIT = "MEM_LOAD_RETIRED.L2_HIT", "MEM_LOAD_RETIRED.L3_HIT"
PLAIN = p.IDENTIFIER | p.TIME | p.WEIGHT_STRUCT


def sampled(events, weights, **options):
    """weights has a list for each event. The lower bits hold other latencies."""
    recording = Recording(events, **options)
    for event, of_event in zip(events, weights):
        for weight in of_event:
            recording.add(9, recording.words(event.ids[0], 1_500_000_000, weight << 48 | 77))
    return recording


def table(client, recording, *flags):
    done = client("retlat", "--input", saved(client, recording.pipe()), *flags)
    return json.loads(done.stdout)["Data"], done.stderr


def test_statistics_are_genretlats(offline):
    done = offline("retlat", "--input", STREAM)
    data = json.loads(done.stdout)["Data"]
    assert list(data) == sorted(data) and all(list(row) == sorted(row) for row in data.values())
    assert {name: {key: value for key, value in row.items() if "SPARK" not in key}
            for name, row in data.items()} == json.loads(
                (RECORDINGS / "retlat.pipe.json").read_text())["Data"]
    assert "618.13" in done.stderr and "█" in done.stderr
    quiet = offline("retlat", "-q", "--input", STREAM)
    assert (quiet.stdout, quiet.stderr) == (done.stdout, "")
    assert offline("import", STREAM, "-f", "toplev").stdout == done.stdout


def test_csv(offline):
    offline("retlat", "--input", STREAM, "-c", "all.csv", "-o", "table.json")
    rows = list(csv.reader((offline.folder / "all.csv").read_text().splitlines()))
    weights = [int(weight) for _, event, weight in rows if event == L2_HIT]
    assert (len(rows), round(sum(weights) / len(weights), 2)) == (233, 618.13)
    assert all(float(time) > 0 for time, _, _ in rows)


@pytest.mark.parametrize("order", "<>")
def test_the_weight_is_found_behind_fields_of_any_length(offline, order):
    fields = (p.IP | p.TID | p.TIME | p.ID | p.CPU | p.PERIOD | p.READ | p.CALLCHAIN | p.RAW_DATA |
              p.BRANCHES | p.REGISTERS | p.STACK | p.WEIGHT_STRUCT)
    recording = Recording([Event(name, (n,), sample_type=fields, read_format=13, registers=0b101)
                           for n, name in enumerate((L2_HIT, L3_HIT), 1)], order)
    words, junk = recording.words, 2**64 - 1
    for event, weight in ((1, 9), (2, 65535)):
        recording.add(9, words(junk, junk, 5, event, junk, 1003) + words(2, *[junk] * 5) +
                      words(3, *[junk] * 3) + recording.pack("I12s", 12, b"\xff" * 12) +
                      words(1, *[junk] * 3) + words(2, junk, junk) + words(16, junk, junk, 16) +
                      words(weight << 48 | 77))
    data, _ = table(offline, recording)
    assert {name: row["MEAN"] for name, row in data.items()} == {L2_HIT: 9, L3_HIT: 65535}


@pytest.mark.parametrize("cpuid, flags, name", [
    ("GenuineIntel-6-AA-4", [], "XSNP_FWD"),
    ("GenuineIntel,6,189,1", [], "XSNP_HITM"),
    ("GenuineIntel-6-8F-8", ["--cpu", "gnr"], "XSNP_FWD"),
])
def test_raw_events_are_named_for_the_cpu(offline, cpuid, flags, name):
    event = Event("cpu_core/event=0xd2,umask=4/pp", (1,), p.RAW, 0x4D2, sample_type=PLAIN)
    data, _ = table(offline, sampled([event], [[3]], cpuid=cpuid), *flags)
    assert list(data) == [f"MEM_LOAD_L3_HIT_RETIRED.{name}"]


def test_what_is_missing_is_said(offline):
    names = ["cpu_core/mem_load_retired.l2_hit/upp", "cpu_atom/mem_load_retired.l2_hit/upp",
             "mem_load_retired.l3_hit"]
    events = [Event(name, (n,), sample_type=PLAIN) for n, name in enumerate(names, 1)]
    recording = sampled(events, [[1, 1, 5, 5], [0, 0], []])
    recording.add(2, recording.words(1, 42)).add(5, recording.words(0, 1, 1))
    data, messages = table(offline, recording)
    assert (data[L2_HIT]["MEAN"], data[L2_HIT]["MEDIAN"], data[L2_HIT]["MODE"]) == (3, 5, 1)
    assert L3_HIT not in data and f"for lack of samples, for {L3_HIT}" in messages
    assert "lost 42" in messages and "throttled" in messages and "is 0 for cpu_atom" in messages


def test_truncation_keeps_whole_samples(offline):
    data = sampled([Event(L2_HIT, (1,), sample_type=PLAIN)], [[4, 6, 900]]).pipe()
    for cut in range(1, 32, 5):
        result = offline.json("retlat", "--input", saved(offline, data[:-cut]))
        assert [b["value"] for b in first_run(result)["metrics"][L2_HIT]["bins"]] == [4, 6]
        assert "truncated" in result["warnings"][0]


@pytest.mark.parametrize("name, message", [
    ("perf6.1-weight-zero.pipe.data", "latency is 0"),
    ("interval.data", "perf record -W"),
    ("perf6.1-de.csv", "perf record -W"),
])
def test_a_refusal_leaves_the_old_table(offline, name, message):
    old = saved(offline, "old")
    assert message in offline("retlat", "--input", RECORDINGS / name, "-o", old, status=2).stderr
    assert old.read_text() == "old"


def planned(client, model):
    lines = client("retlat", "--dry-run", "--cpu", model).stdout.splitlines()[2:]
    return [line.split() for line in lines]


def test_dry_run(offline):
    sizes = {"mtl": 24, "gnr": 28, "lnl": 27, "arl": 27, "ptl": 21}
    assert {model: len(planned(offline, model)) for model in sizes} == sizes
    name = "FRONTEND_RETIRED.L2_MISS"
    assert [name, "0x3c6", "0x13", f"cpu/config=0x3c6,config1=0x13,name={name}/pp"] in planned(
        offline, "gnr")


def test_the_table_is_intels(offline, samples):
    lines = (samples / "retlat/events.tsv").read_text().splitlines()
    rows = list(csv.DictReader((line for line in lines if line[0] != "#"), delimiter="\t"))
    for model in {row["cpu"] for row in rows}:
        assert [(*line[:3], line[3].split("/")[0]) for line in planned(offline, model)] == [
            (r["name"], r["config"], r["config1"], r["pmu"]) for r in rows if r["cpu"] == model]


@pytest.mark.parametrize("words, message", [
    ([], "nothing to sample"),
    (["--cpu", "skl", "-a"], "mtl, gnr"),
    (["--input", STREAM, "-a"], "with --input"),
])
def test_usage(offline, words, message):
    assert message in offline("retlat", *words, status=2).stderr


def test_a_missing_pmu_fails_before_the_command_runs(ctl):
    done = ctl("retlat", "--cpu", "mtl", "--pmu", "absent", "touch", "-a", "ran", status=2)
    assert "absent" in done.stderr and not (ctl.folder / "ran").exists()


def calls_on(connection):
    pending = b""
    while data := connection.recv(1 << 16):
        *messages, pending = (pending + data).split(b"\0")
        yield from map(json.loads, messages)


def answer_as_a_meteor_lake(connection, result, waits_for_stop):
    """Stands in for a daemon on a CPU that we lack. Gives the parameters of Start."""
    def reply(parameters, **flags):
        connection.sendall(json.dumps({"parameters": parameters, **flags}).encode() + b"\0")

    value = {"value": 2006, "status": "counted", "lostSamples": 3,
             "samples": [{"timeNs": 1_500_000, "weight": 7}, {"timeNs": 2_000_000, "weight": 0}]}
    for call in calls_on(connection):
        method = call["method"].rsplit(".", 1)[1]
        if method == "Start":
            start = call["parameters"]
        if method == "Watch":
            reply({"interval": {"startNs": 0, "endNs": 1, "metrics": {L2_HIT: value}}},
                  continues=True)
        if method == "Stop" and waits_for_stop:
            reply({"result": result})
        if method != "Watch" or not waits_for_stop:
            reply({"id": "abc", "result": result})
    return start


@pytest.mark.parametrize("words, status", [
    (["-a", "-d", "1s"], 0), (["--", "echo", "noise"], 0), (["--", "false"], 2)])
def test_sampling_through_a_scripted_daemon(offline, words, status):
    result = offline.json("import", STREAM)
    first_run(result)["end"] = "exited"
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(offline.env["PERFMON_SOCKET"])
        listener.listen()
        listener.settimeout(PATIENCE)
        child = offline.popen("retlat", "--cpu", "mtl", "-i", 2003, "-c", "all.csv", *words)
        with listener.accept()[0] as connection:
            connection.settimeout(PATIENCE)
            start = answer_as_a_meteor_lake(connection, result, waits_for_stop=words[0] == "--")
    stdout, stderr = child.communicate()
    assert child.returncode == status, stderr
    assert (start["samplePeriod"], start["sendSamples"]) == (2003, True)
    assert start["metrics"] == [line[3] for line in planned(offline, "mtl")]
    assert json.loads(stdout)["Data"][L2_HIT]["MEAN"] == 618.13
    assert (offline.folder / "all.csv").read_text() == f"0.001500,{L2_HIT},7\n0.002000,{L2_HIT},0\n"
    assert "lacks 3 samples" in stderr and "saved as abc" in stderr
