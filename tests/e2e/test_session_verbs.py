"""The verbs for lasting sessions, stored results and the list of events."""

import csv
import io
import json
import resource
import signal

import pytest

from harness import ALICE, BOB, first_run, number, wait_for


def ids(entries):
    return [entry["id"] for entry in entries]


def test_session_from_start_to_stop(ctl):
    target = ctl.threads("idle", 1)
    [session] = ctl("start", "-p", target.pid, "--paused", "--tag", "k=v").stdout.splitlines()
    assert ids(ctl.json("sessions")) == [session] and "k=v" in ctl("sessions").stdout
    target.tell("touch")
    ctl("resume", session)
    target.tell("touch")
    ctl("pause", env={"PERFMON_SESSION": session})
    target.tell("touch")
    result = ctl.json("stop", session)
    assert number(first_run(result), "page-faults") == pytest.approx(1000, abs=50)
    assert ids(ctl.json("list")) == [session] and ctl.json("sessions") == []


def test_interrupted_watcher_leaves_the_session_running(ctl):
    target = ctl.threads("idle", 1)
    session = ctl("start", "-p", target.pid, "-I", "10ms").stdout.strip()
    leaving, staying = watchers = [ctl.popen("watch", "-f", "jsonl", session) for _ in range(2)]
    assert all("interval" in json.loads(watcher.stdout.readline()) for watcher in watchers)

    def ending(watcher):
        last = json.loads(watcher.stdout.readlines()[-1])
        assert watcher.wait() == 0
        return first_run(last["result"])["end"]

    leaving.send_signal(signal.SIGINT)
    assert ending(leaving) == "running" and ids(ctl.json("sessions")) == [session]
    ctl("stop", session)
    assert ending(staying) == "stopped"


def test_lease(ctl, daemon):
    daemon.restart(MaxLease="1h")
    target = ctl.threads("idle", 1, user=ALICE)
    start = ["start", "-p", target.pid]
    assert "MaxLease" in ctl(*start, "--lease", "2h", user=ALICE, status=2).stderr
    assert "3600 s" in ctl(*start, user=ALICE).stderr
    session = ctl(*start, "--lease", "10ms", user=ALICE).stdout.strip()
    wait_for(lambda: ctl.json("list", user=ALICE), "the lease to run out")
    assert first_run(ctl.json("show", session, user=ALICE))["end"] == "expired"


@pytest.mark.parametrize("verb", ["watch", "pause", "resume", "stop"])
def test_missing_session(ctl, verb):
    assert "PERFMON_SESSION" in ctl(verb, status=2).stderr
    assert 'no running session with the id "nope"' in ctl(verb, "nope", status=2).stderr


def test_list_show_and_delete(ctl):
    made = [ctl.json("run", "--tag", f"odd={n % 2}", "true", user=ALICE)["id"] for n in range(4)]
    newest_first = made[::-1]

    def listed(*arguments, user=ALICE):
        return ids(ctl.json("list", *arguments, user=user))

    assert listed() == listed("--all") == listed("--all-users", user=None) == newest_first
    assert listed(user=BOB) == [] and listed("--tag", "odd=0") == [made[2], made[0]]
    assert f"--before {made[2]}" in ctl("list", "-n2", user=ALICE).stderr
    assert listed("-n2") + listed("--before", made[2]) == newest_first
    rows = csv.DictReader(io.StringIO(ctl("list", "-f", "csv", user=ALICE).stdout))
    assert ids(rows) == newest_first
    assert "table, markdown" in ctl("list", "-f", "radar", status=2).stderr
    assert ctl.json("show", "odd=0", user=ALICE)["id"] == made[2]

    ctl("delete", made[0], user=BOB, status=2)
    assert "nope" in ctl("delete", made[1], "nope", made[2], user=ALICE, status=2).stderr
    assert listed() == [made[3], made[0]]


def test_result_is_printed_when_the_disk_is_full(stopped_daemon, offline):
    daemon = stopped_daemon.start(preexec_fn=lambda: signal.signal(signal.SIGXFSZ, signal.SIG_IGN))
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (1, resource.RLIM_INFINITY))
    done = offline("run", "--socket", daemon.socket, "--json", "true")
    resource.prlimit(daemon.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    result = json.loads(done.stdout)
    assert result["id"] is None and number(first_run(result), "page-faults") > 0
    assert "not saved" in done.stderr and "saved as" not in done.stderr


def test_ten_thousand_runs_are_saved_and_fetched_whole(ctl):
    result = ctl.json("run", "true")
    run = first_run(result)
    result["variants"][0]["runs"] = runs = [{**run, "exitCode": n % 200} for n in range(10000)]
    ctl("import", "--save", "-", input=json.dumps({**result, "id": None}))
    assert ctl.json("show", "last")["variants"][0]["runs"] == runs


def test_events(ctl):
    listed = {metric["name"]: metric for metric in ctl.json("events")}
    assert listed["page-faults"]["available"] and listed["maxrss"]["unit"] == "B"
    assert all(metric["available"] or metric["reason"] for metric in listed.values())
    assert "page-faults" in ctl("events").stdout
    assert {"user-time", "system-time"} <= {m["name"] for m in ctl.json("events", "*-TIME")}
    assert "cycles" not in ctl("events", "FAULTS").stdout
    assert "no metric matches" in ctl("events", "nothing-like-it", status=2).stderr
