"""The verbs for lasting sessions, stored results and the list of events."""

import csv
import io
import json
import pathlib
import re
import resource
import shutil
import signal

import pytest

import results
from harness import ALICE, BOB, first_run, number, wait_for
from test_daemon_restart import manager  # noqa: F401
from test_daemon_store import save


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


def store(ctl, *names, date="2026-01-01T00:00:00.000Z", user=None, **tags):
    """Save a result that has a variant of each name, and give its id."""
    path = results.write(ctl.folder, *(results.variant(name, {"m": [1]}) for name in names),
                         createdAt=date, tags=tags)
    return ctl.json("import", "--save", path, user=user)["id"]


def test_tags_name_the_result_that_was_measured_last(ctl):
    newer = store(ctl, "v", date="2026-03-01T10:00:00.000Z", a="1", b="2")
    store(ctl, "v", date="2026-03-01T11:00:00+02:00", a="1", b="2")
    other = store(ctl, "v", date="2026-04-01T00:00:00.000Z", a="1", b="3,4")
    last = store(ctl, "v", a="x,b=y")
    for selector, expected in [("a=1,b=2", newer), ("a=1", other), ("b=3,4,a=1", other),
                               ("a=x,b=y", last), ("last", last)]:
        assert ctl.json("show", selector)["id"] == expected
    assert "tagged a=1,b=9" in ctl("show", "a=1,b=9", status=2).stderr


def test_the_latest_is_found_behind_a_page_of_older_ones(ctl, daemon):
    latest = store(ctl, "v", date="2026-02-01T00:00:00.000Z", a="1")
    with daemon.connect() as client:
        for _ in range(120):
            save(client, a="1")
    assert ctl.json("show", "a=1")["id"] == latest


def test_delete_by_tags_age_and_user(ctl):
    old = store(ctl, "v", date="2001-01-01T00:00:00.000Z", job="x", user=ALICE)
    new = ctl.json("run", "--tag", "job=x", "true", user=ALICE)["id"]
    other = store(ctl, "v", date="2001-01-01T00:00:00.000Z", job="y", user=ALICE)
    of_bob = store(ctl, "v", date="2001-01-01T00:00:00.000Z", job="x", user=BOB)
    choice = ["delete", "--tag", "job=x", "--older-than", "30d"]
    assert old in ctl(*choice, "--dry-run", user=ALICE).stdout
    assert ids(ctl.json("list", "--user", ALICE.uid)) == [other, new, old]
    assert "deleted 1 result" in ctl(*choice, user=ALICE).stderr
    assert ids(ctl.json("list", "--all-users")) == [of_bob, other, new]
    assert "only root" in ctl(*choice, "--user", BOB.uid, user=ALICE, status=2).stderr
    ctl("delete", "--user", ALICE.uid, status=2)
    ctl("delete", "--older-than", "30d", "--user", ALICE.uid)
    assert ids(ctl.json("list", "--all-users")) == [of_bob, new]


def test_root_lists_and_stops_by_user(ctl):
    def start(user, *flags):
        target = ctl.threads("idle", 1, user=user)
        return ctl("start", "-p", target.pid, *flags, user=user).stdout.strip()

    first = start(ALICE, "--paused", "--lease", "2h", "-m", "page-faults")
    unsaved, of_bob = start(ALICE, "--no-save"), start(BOB)
    assert ids(ctl.json("sessions", "--user", ALICE.uid)) == [unsaved, first]
    [row] = [line for line in ctl("sessions").stdout.splitlines() if first in line]
    assert re.search(r"threads.* paused +(2h 00m|1h 5\dm) left +page-faults", row)
    assert "task-clock" in ctl("stop", "--user", ALICE.uid).stdout
    assert ids(ctl.json("sessions")) == [of_bob] and ids(ctl.json("list", user=ALICE)) == [first]
    ctl("stop", "--all")
    assert ids(ctl.json("sessions")) == [of_bob]
    ctl("stop", "--all", user=BOB)
    assert ctl.json("sessions") == []


def test_status(ctl):
    for user in ALICE, BOB:
        ctl("start", "-p", ctl.threads("idle", 1, user=user).pid, user=user)

    def sessions(user):
        return {row["uid"]: (row["used"], row["limit"])
                for row in ctl.json("status", user=user)["usage"]
                if row["setting"].startswith("MaxSessions") and row["used"]}

    assert sessions(ALICE) == {ALICE.uid: (1, 256), None: (2, 2048)}
    assert set(sessions(None)) == {ALICE.uid, BOB.uid, None}
    text = ctl("status", user=ALICE).stdout
    assert "2 running" in text and re.search(r"MaxStoredPerUser .*B +1.000 GiB", text)


def test_results_are_carried_with_their_tags_and_dates(ctl, daemon):
    store(ctl, "a", "b", date="2020-05-05T05:05:05.000Z", branch="main", user=ALICE)
    ctl("run", "-I", "5ms", "--tag", "k=v", "sleep", "0.02", user=ALICE)
    store(ctl, "of bob", user=BOB)

    def everything(user):
        return [{**ctl.json("show", name, user=user), "id": None, "origin": None}
                for name in ids(ctl.json("list", user=user))]

    before = everything(ALICE)
    ctl("dump", "--user", ALICE.uid, "out")
    assert "not empty" in ctl("dump", "out", status=2).stderr
    daemon.stop()
    shutil.rmtree(daemon.state)
    daemon.start()
    (ctl.folder / "out" / "broken.json").write_text("{")
    assert "stored 2 of 3" in ctl("restore", "out", status=2).stderr
    (ctl.folder / "out" / "broken.json").unlink()
    assert "2 were there already" in ctl("restore", "out").stderr
    assert everything(None) == before


def test_show_gives_a_running_session_so_far(ctl):
    target = ctl.threads("idle", 1)
    session = ctl("start", "-p", target.pid, "-I", "10ms").stdout.strip()
    target.tell("touch")
    run = first_run(ctl.json("show", session))
    assert run["end"] == "running" and number(run, "page-faults") >= 1000

    def in_intervals(*flags):
        intervals = first_run(ctl.json("show", session, *flags)).get("intervals", [])
        return [number(interval, "page-faults") for interval in intervals]

    wait_for(lambda: sum(in_intervals()) >= 1000, "the faults to be in an interval")
    assert [faults // 1000 for faults in in_intervals("-I", "1h")] == [1]
    [entry] = ctl.json("sessions")
    assert entry["id"] == session and entry["metrics"] == list(run["metrics"])


def test_a_look_at_a_benchmarks_session_takes_nothing_from_its_run(ctl):
    look = "perfmonctl show $(perfmonctl sessions -f csv | sed -n '2s/,.*//p')"
    result = ctl.json("bench", "-r", "2", f"touchmb 32; {look}")
    assert all(number(run, "page-faults") > 32 * 256 for run in result["variants"][0]["runs"])


def a_long_result(ctl, seconds, cpus=0):
    """In second n there are n cycles and one instruction."""
    def metrics(n):
        return {name: results.value(name, count) for name, count in
                [("cycles", n), ("instructions", 1), ("cpi", n), ("maxrss", n % 7)]}

    intervals = [{"startNs": n * 10**9, "endNs": (n + 1) * 10**9, "metrics": metrics(n),
                  "parts": [{"cpu": cpu, "metrics": metrics(n)} for cpu in range(cpus)]}
                 for n in range(seconds)]
    run = {"end": "stopped", "metrics": metrics(0), "intervals": intervals}
    return results.write(ctl.folder, {"name": "long", "runs": [run]}, id="abc")


def test_show_cuts_and_coarsens(offline):
    path = a_long_result(offline, 300, cpus=1)
    result = offline.json("show", path, "--from", "1m", "--to", "3m", "-I", "1m")
    run = first_run(result)
    assert [(i["startNs"], i["endNs"], i["ticks"]) for i in run["intervals"]] == [
        (60 * 10**9, 120 * 10**9, 60), (120 * 10**9, 180 * 10**9, 60)]
    assert [number(i["parts"][0], "cpi") for i in run["intervals"]] == [89.5, 149.5]
    assert [number(run, name) for name in ("cycles", "cpi", "maxrss")] == [
        sum(range(60, 180)), 119.5, 6]
    assert result["id"] is None and "60.000 s to 180.000 s of abc" in result["warnings"][0]
    assert "ends at 300.000 s" in offline("show", path, "--from", "1h", status=2).stderr
    assert "later than" in offline("show", path, "--from", "2", "--to", "1", status=2).stderr
    totals = results.single(offline.folder, [1])
    assert "with intervals" in offline("show", totals, "-I", "1s", status=2).stderr


@pytest.mark.parametrize("seconds, cpus", [(2000, 0), (200, 4), (50, 64)])
def test_a_long_table_fits_a_screen_or_two(offline, seconds, cpus):
    path = a_long_result(offline, seconds, cpus)
    text = offline("show", path).stdout
    assert 20 < text.count("\n") < 90 and "merged" in text and f"{seconds}.000" in text
    assert offline("show", path, "-I", "1s").stdout.count("\n") > seconds * (cpus + 1)
    assert len(first_run(offline.json("show", path))["intervals"]) == seconds


def test_a_closed_output_is_a_failure(ctl):
    ctl("run", "true")
    child = ctl.spawn("sh", "-c", "exec perfmonctl show last >&-")
    assert "cannot write" in child.stderr.read() and child.wait() == 2


def test_attach_adds_up_several_processes(ctl):
    a, b = targets = [ctl.threads("idle", 1) for _ in range(2)]
    client = ctl.popen("attach", "-p", f"{a.pid},{b.pid}", "-p", a.pid, "-I", "20ms", "-f", "jsonl",
                       "-m", "page-faults,wall-clock", "--by", "thread")
    lines = [client.stdout.readline()]
    a.tell("touch")
    a.kill()
    lines += [client.stdout.readline() for _ in range(3)]
    b.tell("touch")
    client.send_signal(signal.SIGINT)
    *intervals, last = map(json.loads, lines + client.stdout.readlines())
    assert client.wait() == 0
    run = first_run(last["result"])
    assert number(run, "page-faults") == pytest.approx(2000, abs=100)
    assert sum(number(i["interval"], "page-faults") for i in intervals) == number(
        run, "page-faults")
    assert number(run, "wall-clock") == pytest.approx(intervals[-1]["interval"]["endNs"] / 1e9)
    assert {target.pid for target in targets} <= {part["thread"] for part in run["parts"]}
    assert len(first_run(ctl.json("show", "last"))["intervals"]) == len(intervals)


def test_ctrl_c_ends_the_wait_for_a_daemon_that_hangs(ctl, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        client = ctl.popen("run", "--", "touch", "ran")
        children = pathlib.Path(f"/proc/{client.pid}/task/{client.pid}/children")
        wait_for(lambda: not children.exists() or children.read_text(), "the spawner")
        wait_for(lambda: client.send_signal(signal.SIGINT) or client.poll() is not None, "its end")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    client.communicate()
    assert client.returncode != 0 and not (ctl.folder / "ran").exists()


def test_watch_keeps_what_it_saw_when_the_daemon_dies(ctl, daemon):
    target = ctl.threads("idle", 1)
    session = ctl("start", "-p", target.pid, "-I", "10ms", "--user-only").stdout.strip()
    watcher = ctl.popen("watch", "-f", "jsonl", session)
    target.tell("touch")
    faults = 0
    while faults < 1000:
        faults += number(json.loads(watcher.stdout.readline())["interval"], "page-faults")
    daemon.kill()
    daemon.start()
    result = json.loads(watcher.stdout.readlines()[-1])["result"]
    run = first_run(result)
    assert watcher.wait() == 2 and result["userOnly"] and run["end"] == "interrupted"
    assert number(run, "page-faults") >= faults
    assert run["metrics"]["page-faults"]["status"] == "partial"


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_watch_goes_on_across_a_restart(ctl, daemon, manager, ending):  # noqa: F811
    target = ctl.threads("idle", 1)
    session = ctl("start", "-p", target.pid, "-I", "10ms", "--by", "thread").stdout.strip()
    watcher = ctl.popen("watch", "-f", "jsonl", session)
    intervals = []

    def read_up_to(faults):
        while sum(number(i, "page-faults") for i in intervals) < faults:
            intervals.append(json.loads(watcher.stdout.readline())["interval"])

    target.tell("touch")
    read_up_to(1000)
    getattr(daemon, ending)()
    target.tell("touch")
    manager.start()
    read_up_to(2000)
    ctl("stop", session)
    *rest, last = map(json.loads, watcher.stdout.readlines())
    intervals += [line["interval"] for line in rest]
    run = first_run(last["result"])
    assert watcher.wait() == 0 and run["end"] == "stopped"
    assert sum(number(i, "page-faults") for i in intervals) == number(run, "page-faults")
    assert sum(number(part, "page-faults") for i in intervals for part in i["parts"]) == number(
        run, "page-faults")
    assert [i["startNs"] for i in intervals] == [0] + [i["endNs"] for i in intervals[:-1]]
