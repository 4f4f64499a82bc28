"""A released client with today's daemon, and today's client with a released daemon.

tests/released runs this, with the release's programs in $PERFMON_RELEASED.
"""

import json
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from conftest import open_folder
from harness import SOURCE, Client, Daemon, first_run, needs_root, number

pytestmark = needs_root
RELEASED = pathlib.Path(os.environ["PERFMON_RELEASED"])


@pytest.fixture(params=["perfmonctl", "perfmond"])
def mixed(request, programs, folder):
    """A client and its daemon, of which the one named is the release's."""
    for home in open_folder(0o755):
        shutil.copytree(programs, home / "bin")
        shutil.copy(RELEASED / request.param, home / "bin")
        daemon = Daemon(home / "bin", home).start()
        client = Client(home / "bin", folder, daemon.socket)
        yield client
        client.close()
        daemon.stop()


def test_run_is_stored_and_read_back(mixed):
    result = mixed.json("run", "-r", 3, "--tag", "a=b", "touchmb", 4)
    runs = result["variants"][0]["runs"]
    assert len(runs) == 3 and all(1024 <= number(run, "page-faults") < 1400 for run in runs)
    for selector in result["id"], "last", "a=b":
        stored = mixed.json("show", selector)["variants"][0]["runs"]
        assert [number(run, "page-faults") for run in stored] == [
            number(run, "page-faults") for run in runs]
    assert [entry["id"] for entry in mixed.json("list")] == [result["id"]]
    mixed("delete", result["id"])
    assert mixed.json("list") == []


def test_many_runs_are_stored_whole(mixed):
    result = mixed.json("bench", "-N", "-r", 40, "true")
    for run in result["variants"][0]["runs"]:
        run.pop("otherWork", None)  # a daemon of release 0.1 does not keep it
    assert mixed.json("show", result["id"])["variants"] == result["variants"]


def test_intervals_and_parts(mixed):
    target = mixed.threads("idle", 2)
    lines = mixed("attach", "-p", target.pid, "--by", "thread", "-I", "20ms", "-d", "60ms",
                  "-f", "jsonl").stdout.splitlines()
    assert len(json.loads(lines[0])["interval"]["parts"]) == 3
    assert first_run(json.loads(lines[-1])["result"])["end"] == "stopped"
    run = first_run(mixed.json("run", "-m", "cpus-utilized", "touchmb", 4))
    assert list(run["metrics"]) == ["cpus-utilized"] and number(run, "cpus-utilized") > 0


def test_short_intervals_go_to_a_file(mixed, folder):
    mixed("attach", "-p", mixed.threads("idle", 1).pid, "-I", "10ms", "-d", "150ms", "-f", "jsonl",
          "-o", "out")
    *lines, last = map(json.loads, (folder / "out").read_text().splitlines())
    assert sum(line["interval"]["ticks"] for line in lines) == 15 and "result" in last


def test_a_lasting_session(mixed):
    session = mixed("start", "-p", mixed.threads("idle", 1).pid).stdout.strip()
    assert [entry["id"] for entry in mixed.json("sessions")] == [session]
    mixed("pause", session)
    mixed("resume", session)
    assert mixed.json("stop", session)["id"] == session


def test_gates(mixed):
    gate = ("-m", "page-faults", "--fail-above", "page-faults=10%")
    mixed("bench", "-N", "-r", 3, *gate, "touchmb 4", "touchmb 8", status=1)
    mixed("bench", "-N", "-r", 3, *gate, "touchmb 4", "touchmb 4")
    for side, size in ("base", 4), ("new", 8):
        mixed("bench", "-N", "-r", 3, "-n", "touch", "--tag", f"side={side}", "--tag", "k=v",
              f"touchmb {size}")
    mixed("compare", "side=base", "side=new", *gate, status=1)
    assert "page-faults" in mixed("history", "--tag", "k=v", "-m", "page-faults").stdout


def test_an_upper_bound_is_still_one_after_storing(mixed, folder):
    def bounded(value):
        result = mixed.json("run", "--no-save", "-m", "maxrss", "true")
        first_run(result)["metrics"] = {"maxrss": {
            "value": value, "unit": "B", "status": "counted",
            "reason": "an upper bound; of a test"}}
        (folder / "result.json").write_text(json.dumps(result))
        return mixed.json("import", "--save", "result.json")["id"]

    mixed("compare", bounded(1e6), bounded(2e6), "--fail-above", "maxrss=1%")


def test_refusals_and_descriptions(mixed):
    assert "did you mean" in mixed("run", "-m", "page-fault", "true", status=125).stderr
    assert any(offer["name"] == "page-faults" for offer in mixed.json("events"))
    assert mixed.json("doctor", status=None)["findings"]


def help_of(program, *words):
    return subprocess.run([program, *words, "--help"], check=True, capture_output=True,
                          text=True).stdout


def test_no_verb_format_or_flag_is_gone(programs):
    def names(program):
        overview = help_of(program)
        rows = re.findall(r"^  ([a-z-]+) +[A-Za-z]", overview.split("Examples:")[0], re.M)
        verbs = re.findall(r"^  ([a-z-]+) +[A-Z]", overview.split("Formats")[0], re.M)
        flags = {(verb, flag) for verb in verbs
                 for row in re.findall(r"^ +(-\w(?:, --[\w-]+)?|--[\w-]+)", help_of(program, verb),
                                       re.M)
                 for flag in (row, *row.split(", "))}
        return flags | set(rows)

    released = names(RELEASED / "perfmonctl")
    assert ("run", "-m, --metric") in released
    assert released - names(programs / "perfmonctl") == set()


def test_no_method_field_or_key_is_gone():
    def members(top):
        text = re.sub(r"#.*", "", (top / "common/wire/io.perfmond.Counters.varlink").read_text())
        items = re.split(r"^(?=type |method |error )", text, flags=re.M)[1:]
        keys = re.findall(r"^#?(\w+)=", (top / "systemd/perfmond.conf").read_text(), re.M)
        return set(keys) | {(re.findall(r"\w+", item)[1], word) for item in items
                            for word in re.findall(r"\w+", item)}

    assert ("Start", "leaseSeconds") in members(RELEASED)
    assert members(RELEASED) - members(SOURCE) == set()
