"""Stored results: what is acknowledged is kept, whatever happens."""

import contextlib
import json
import random
import shutil
import sqlite3
import subprocess
import threading

import pytest

from harness import ALICE, BOB, DATA, VarlinkError, first_run, number, wait_for


def a_run(n=1, intervals=0):
    metrics = {"m": {"value": n, "status": "counted"}}
    run = {"end": "exited", "exitCode": 0, "metrics": metrics}
    if intervals:
        run["intervals"] = [{"startNs": i, "endNs": i + 1, "ticks": 1, "metrics": metrics}
                            for i in range(intervals)]
    return run


def a_result(runs=None, origin="client", **tags):
    return {"schema": 1, "origin": origin, "createdAt": "2026-01-01T00:00:00Z", "userOnly": False,
            "tags": tags, "warnings": [],
            "variants": [{"name": "v", "runs": [a_run()] if runs is None else runs}]}


def save(client, *arguments, **keywords):
    return client.call("SaveResult", result=a_result(*arguments, **keywords))["id"]


def fetch(client, name):
    head, *pieces = client.stream("GetResult", id=name)
    result = head["result"]
    for piece in pieces:
        runs = result["variants"][piece["variant"]]["runs"]
        runs += piece.get("runs", [])
        if "intervals" in piece:
            runs[piece["run"]].setdefault("intervals", []).extend(piece["intervals"])
    return result


def listed(client, **parameters):
    return [entry["id"] for entry in client.call("ListResults", **parameters)["results"]]


def test_an_upload_cannot_pass_as_the_daemons_own(daemon):
    with daemon.connect() as client:
        for sent, kept in (("daemon", "client"), ("imported", "imported")):
            assert fetch(client, save(client, origin=sent))["origin"] == kept


def test_lists_are_filtered_and_paged_and_tags_stay_text(daemon):
    hostile = "'); DROP TABLE results; --"
    with daemon.connect(ALICE) as client:
        ids = [save(client, parity=str(n % 2), note=hostile) for n in range(7)][::-1]
        assert listed(client, limit=3) + listed(client, before=ids[2]) == ids
        assert listed(client, tags={"note": hostile, "parity": "1"}) == ids[1::2]
        client.call("DeleteResult", id=ids[0])
        assert listed(client, tags={"note": hostile}) == ids[1:]


def test_a_result_in_pieces_shows_only_when_whole(daemon):
    daemon.restart(MaxMessageSize="128K")
    runs = [a_run(n, intervals=n % 500 == 0 and 3) for n in range(3000)]
    with daemon.connect() as client:
        name = client.call("SaveResult", result=a_result(runs[:1]), incomplete=True)["id"]
        for at in range(1, len(runs), 500):
            client.call("Append", id=name, variant=0, runs=runs[at:at + 500])
            assert listed(client) == []
        client.call("Append", id=name, variant=0, run=7, intervals=runs[0]["intervals"], last=True)
        runs[7]["intervals"] = runs[0]["intervals"]
        assert fetch(client, name)["variants"][0]["runs"] == runs
        with pytest.raises(VarlinkError, match="ExpectedMore"):
            client.call("GetResult", id=name)
    with daemon.restart().connect() as client:
        variant = client.call("GetResult", id=name)["result"]["variants"][0]
    assert variant["summary"]["m"]["n"] == len(variant["runs"]) == 3000
    assert not any("intervals" in run for run in variant["runs"])


def test_the_log_is_copied_into_the_file_once_the_store_is_quiet(daemon, folder):
    def in_the_file_alone():
        shutil.copy(daemon.state / "results.db", folder / "copy.db")
        with contextlib.closing(sqlite3.connect(folder / "copy.db")) as copy:
            with contextlib.suppress(sqlite3.DatabaseError):
                return copy.execute("SELECT id FROM results").fetchall()

    with daemon.connect() as client:
        name = save(client, [{"end": "exited", "metrics": {
            "m": {"status": "notCounted", "reason": "x" * 4000}}}] * 200)
    wait_for(lambda: in_the_file_alone() == [(name,)], "the result to reach the file")


def test_a_packed_run_is_an_earlier_one_with_other_numbers(daemon):
    def counted(n):
        reading = {"pmu": "cpu", "count": n + 2**60, "enabledNs": n + 1, "runningNs": n + 2}
        return {"end": "exited", "startedAt": str(n),
                "otherWork": {"cpuSeconds": n / 4, "stealSeconds": n / 8, "cpus": 2},
                "metrics": {"none": {"value": None, "status": "unsupported", "reason": "why"},
                            "m": {"value": n, "status": "scaled", "readings": [reading],
                                  "inputs": {"i": {"value": -n, "status": "counted"}}}}}

    with daemon.connect() as client:
        name = client.call("SaveResult", result=a_result(), incomplete=True)["id"]
        client.call("Append", id=name, variant=0, runs=[a_run(2)], last=True, packedRuns=[
            {"run": counted(1)}, {"run": a_run(3)},
            {"like": 0, "startedAt": "4", "numbers": [1, 0.5, 4, 4 + 2**60, 5, 6, -4]},
            {"like": 1, "numbers": [5]}])
        assert fetch(client, name)["variants"][0]["runs"] == [
            a_run(1), a_run(2), counted(1), a_run(3), counted(4), a_run(5)]


@pytest.mark.parametrize("first, later, parameter", [
    (a_run(), [{"like": 1, "numbers": [1]}], "like"),
    (a_run(), [{"numbers": [1]}], "like"),
    (a_run(), [{"like": 0}], "numbers"),
    (a_run(), [{"like": 0, "numbers": [1, 2]}], "numbers"),
    (a_run(), [{"like": 0, "numbers": [None]}], "numbers"),
    (a_run(), [{"like": 0, "numbers": ["1"]}], "numbers"),
    (a_run(), [{"run": a_run(), "numbers": [1]}], "run"),
    (a_run(intervals=1), [{"like": 0, "numbers": [1]}], "numbers"),
    ({"end": "exited", "metrics": {"m": {"status": "notCounted", "reason": "x" * 4000}}},
     [{"like": 0, "numbers": []}] * 200, "packedRuns")])
def test_packed_runs_that_do_not_fit_are_refused(daemon, first, later, parameter):
    with daemon.connect() as client:
        name = client.call("SaveResult", result=a_result(), incomplete=True)["id"]
        with pytest.raises(VarlinkError) as refusal:
            client.call("Append", id=name, variant=0, last=True,
                        packedRuns=[{"run": first}, *later])
        assert refusal.value.parameters["parameter"] == parameter and listed(client) == []


def test_a_failed_or_abandoned_upload_frees_its_quota(daemon):
    daemon.restart(MaxStoredPerUser="100K", MaxResultSize="80K")
    runs = [a_run()] * 800
    for _ in range(3):
        with daemon.connect(ALICE) as client:
            name = client.call("SaveResult", result=a_result(runs), incomplete=True)["id"]
            with pytest.raises(VarlinkError, match="MaxResultSize"):
                client.call("Append", id=name, variant=0, runs=runs)
            name = client.call("SaveResult", result=a_result(runs), incomplete=True)["id"]
            with pytest.raises(VarlinkError, match="InvalidParameter"):
                client.call("Append", id=name, variant=1, last=True)
            client.call("SaveResult", result=a_result(runs), incomplete=True)
        with daemon.connect(ALICE) as client:
            wait_for(lambda: client.call("Describe")["health"]["connections"] == 1, "the close")
    with daemon.connect(ALICE) as alice, daemon.connect(BOB) as bob:
        kept = save(alice, runs)
        with pytest.raises(VarlinkError, match="MaxStoredPerUser"):
            save(alice, runs)
        save(bob, runs)
        assert listed(alice) == [kept]
        alice.call("DeleteResult", id=kept)
        save(alice, runs)


def test_results_expire_only_if_the_administrator_says_so(daemon):
    with daemon.connect() as client:
        name = save(client)
    with daemon.restart(ExpireAfter="1d").connect() as client:
        assert listed(client) == [name]
    with daemon.restart(ExpireAfter="1ms").connect() as client:
        wait_for(lambda: listed(client) == [], "the result to expire")


def test_kill_9_during_saves_loses_nothing_acknowledged(daemon):
    chance = random.Random(9)
    acknowledged = {}
    for _ in range(200):
        killer = threading.Timer(chance.uniform(0, 0.01), daemon.process.kill)
        with daemon.connect() as client, contextlib.suppress(EOFError, ConnectionError):
            for count in range(100000):
                n = len(acknowledged)
                acknowledged[save(client, [a_run(n, intervals=20)])] = n
                if count == 0:
                    killer.start()
        killer.join()
        daemon.kill()
        daemon.start()
    with daemon.connect() as client:
        for name, n in acknowledged.items():
            assert first_run(fetch(client, name)) == a_run(n, intervals=20)
    assert len(acknowledged) >= 200
    assert "corrupt" not in daemon.log()


@pytest.mark.parametrize("history", ["1M", "2K"])
def test_a_killed_session_appears_with_its_checkpoint(ctl, daemon, history):
    daemon.restart(CheckpointInterval="20ms", MaxHistorySize=history)
    target = ctl.threads("idle", 1)

    def checkpointed():
        with contextlib.closing(sqlite3.connect(daemon.state / "results.db")) as database:
            head = database.execute("SELECT head FROM results").fetchone()[0]
        run = first_run(json.loads(head))
        return number(run, "page-faults") >= 1000 and number(run, "wall-clock") > 0.3

    with daemon.connect() as client:
        name = client.call("Start", target={"pid": target.pid}, intervalNs=2 * 10**6,
                           leaseSeconds=600)["id"]
        assert listed(client) == []
    target.tell("touch")
    wait_for(checkpointed, "a checkpoint")
    daemon.kill()
    with daemon.start().connect() as client:
        assert listed(client) == [name]
        run = first_run(fetch(client, name))
    assert run["end"] == "interrupted"
    assert sum(number(i, "page-faults") for i in run["intervals"]) == number(run, "page-faults")
    assert [i["startNs"] for i in run["intervals"][1:]] == [
        i["endNs"] for i in run["intervals"][:-1]]


def test_a_full_disk_loses_nothing_and_says_so(ctl, stopped_daemon):
    daemon = stopped_daemon
    daemon.stop()
    daemon.state.mkdir(exist_ok=True)
    mount = 'mount -t tmpfs -o size=1m none "$0" && exec "$@"'
    if subprocess.run(["unshare", "--mount", "sh", "-c", mount, daemon.state, "true"]).returncode:
        pytest.skip("cannot mount a small file system")
    daemon.start(wrapper=["unshare", "--mount", "sh", "-c", mount, daemon.state])
    runs, kept = [a_run()] * 100, []
    with daemon.connect() as client:
        for _ in range(100):
            with pytest.raises(VarlinkError, match="StorageFailed.*disk is full"):
                while True:
                    kept.append(save(client, runs))
            if listed(client, limit=1) and client.call("Describe")["health"]["storeFailures"] > 2:
                break
        assert listed(client, limit=1000) == kept[::-1]
        assert all(fetch(client, name)["variants"][0]["runs"] == runs for name in kept)

        target = ctl.threads("idle", 100)
        session = client.call("Start", target={"pid": target.pid}, by=["thread"])
        result = client.call("Stop", **session)["result"]
        assert result["id"] is None and "was not saved" in result["warnings"][0]


def test_a_newer_database_is_refused_untouched(daemon):
    daemon.stop()
    path = daemon.state / "results.db"
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 999")
    before = path.read_bytes()
    refused = subprocess.run(daemon.command(), capture_output=True, text=True)
    assert refused.returncode == 1 and "newer perfmond" in refused.stderr
    assert path.read_bytes() == before


@pytest.mark.parametrize("intact", [0, 4096], ids=["header", "pages"])
def test_a_corrupt_database_is_set_aside(daemon, intact):
    with daemon.connect() as client:
        save(client)
    daemon.stop()
    path = daemon.state / "results.db"
    damaged = path.read_bytes()[:intact].ljust(path.stat().st_size, b"\xa5")
    path.write_bytes(damaged)
    with daemon.start().connect() as client:
        assert listed(client) == []
        assert listed(client, limit=0) == [] and fetch(client, save(client))
        assert client.call("Describe")["health"]["storeSetAside"] == 1
    [kept] = daemon.state.glob("corrupt-*/results.db")
    assert kept.read_bytes() == damaged
    assert str(kept.parent) in daemon.log()


@pytest.mark.parametrize("version", [1])
def test_every_released_format_opens_whole(stopped_daemon, version):
    fixture = DATA / "store" / f"version-{version}.db"
    stopped_daemon.state.mkdir()
    shutil.copyfile(fixture, stopped_daemon.state / "results.db")
    expected = json.loads(fixture.with_suffix(".json").read_text())
    with stopped_daemon.start().connect() as client:
        assert [fetch(client, name) for name in listed(client, allUsers=True)] == expected
