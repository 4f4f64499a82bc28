"""The store when its disk, its file or its folder lets it down, and what saving costs."""

import contextlib
import json
import os
import pathlib
import shutil
import sqlite3
import subprocess

import pytest

from harness import ALICE, BOB, DATA, Daemon, VarlinkError, first_run, wait_for
from test_daemon_store import a_result, a_run, fetch, listed, save

PAGE = 4096
MEGABYTE = 10**6


def health(client):
    return client.call("Describe")["health"]


def replace_file(daemon):
    shutil.move(daemon.state / "results.db", daemon.state / "old.db")


@pytest.mark.parametrize("mishap", [
    lambda daemon: shutil.rmtree(daemon.state),
    lambda daemon: daemon.state.rename(daemon.state.with_name("old")), replace_file,
], ids=["deleted", "moved", "file"])
def test_a_store_that_vanishes_is_made_anew(daemon, mishap):
    with daemon.connect() as client:
        save(client)
        mishap(daemon)
        name = save(client)
        assert listed(client) == [name] and health(client)["storeReplaced"] == 1
    assert "deleted or replaced" in daemon.log()
    daemon.kill()
    with daemon.start().connect() as client:
        assert listed(client) == [name]


def test_doctor_notices_a_deleted_store(ctl, daemon):
    shutil.rmtree(daemon.state)
    assert "deleted or replaced" in ctl("doctor", status=None).stdout


def test_a_deleted_log_loses_nothing(daemon):
    with daemon.connect() as client:
        first = save(client)
        (daemon.state / "results.db-wal").unlink()
        second = save(client)
    daemon.kill()
    with daemon.start().connect() as client:
        assert listed(client) == [second, first]


def test_a_store_that_cannot_be_made_anew_saves_nothing(ctl, daemon):
    shutil.rmtree(daemon.state)
    daemon.state.write_text("in the way")
    done = ctl("run", "true")
    assert "not saved" in done.stderr and "saved as" not in done.stderr


def test_a_session_outlasts_its_store(ctl, daemon):
    daemon.restart(CheckpointInterval="20ms")
    name = ctl("start", "-p", ctl.threads("idle", 1).pid, "-I", "5ms").stdout.strip()
    wait_for(lambda: first_run(ctl.json("show", name))["metrics"]["wall-clock"]["value"] > 0.1,
             "some intervals")
    daemon.state.rename(daemon.state.with_name("old"))
    assert ctl.json("stop", name)["id"] == name
    assert first_run(ctl.json("show", name))["intervals"][0]["startNs"] == 0


@pytest.fixture
def small_disk(stopped_daemon):
    """The state directory as the daemon sees it, on a file system of 6 MiB."""
    daemon = stopped_daemon
    daemon.state.mkdir()
    script = 'mount -t tmpfs -o size=6m none "$0" && echo && exec sleep 600'
    with subprocess.Popen(["unshare", "--mount", "sh", "-c", script, daemon.state],
                          stdout=subprocess.PIPE) as holder:
        try:
            if not holder.stdout.readline():
                pytest.skip("cannot mount a small file system")
            yield (["nsenter", "--mount", "--target", str(holder.pid)],
                   pathlib.Path(f"/proc/{holder.pid}/root{daemon.state}"))
        finally:
            holder.kill()


def fill(folder):
    with contextlib.suppress(OSError), open(folder / "filler", "ab", buffering=0) as filler:
        while True:
            filler.write(bytes(PAGE))


@pytest.mark.parametrize("restarts, is_old", [(False, False), (True, False), (True, True)])
def test_delete_makes_room_on_a_full_disk(stopped_daemon, small_disk, restarts, is_old):
    wrapper, folder = small_disk
    if is_old:
        shutil.copyfile(DATA / "store" / "version-1.db", folder / "results.db")
    daemon = stopped_daemon.start(wrapper=wrapper)
    runs = [a_run(intervals=12000)]
    with daemon.connect() as client:
        large = save(client, runs, **{f"t{n}": "x" for n in range(64)})
        kept = save(client, runs)
    if restarts:
        daemon.stop()
    fill(folder)
    if restarts:
        daemon.start(wrapper=wrapper)
    with daemon.connect() as client:
        with pytest.raises(VarlinkError, match="StorageFailed.*full"):
            for _ in range(1000):
                save(client, [a_run()] * 100)
        fill(folder)
        before = (folder / "results.db").stat().st_size
        client.call("DeleteResult", id=large)
        assert is_old or (folder / "results.db").stat().st_size < before - MEGABYTE // 2
        assert large not in listed(client, limit=1000)
        assert fetch(client, save(client, [a_run()] * 100))
        assert fetch(client, kept)["variants"][0]["runs"] == runs


def damage(daemon, marker):
    """Overwrite the page that holds the marker."""
    daemon.stop()
    path = daemon.state / "results.db"
    data = bytearray(path.read_bytes())
    page = data.index(marker) // PAGE * PAGE
    data[page:page + PAGE] = b"\xa5" * PAGE
    path.write_bytes(data)
    daemon.start()


def test_a_damaged_page_costs_only_its_result(ctl, daemon):
    with daemon.connect(ALICE) as alice, daemon.connect(BOB) as bob:
        of_bob = [save(bob, [a_run(n, intervals=50)], n=str(n)) for n in range(5)]
        hurt = save(alice, [a_run(424242 if n == 500 else n) for n in range(1000)])
        of_alice = save(alice)
        expected = [fetch(bob, name) for name in of_bob]
    damage(daemon, b"424242")
    ctl("show", hurt, user=ALICE, status=2)
    done = ctl("list", "--json", user=ALICE)
    assert [entry["id"] for entry in json.loads(done.stdout)] == [of_alice]
    assert "6 were recovered and 1 found unreadable" in done.stderr
    with daemon.restart().connect(BOB) as bob:
        assert listed(bob) == of_bob[::-1] and listed(bob, tags={"n": "3"}) == [of_bob[3]]
        assert [fetch(bob, name) for name in of_bob] == expected
    assert "damaged" in ctl("list", user=BOB).stderr
    shutil.rmtree(*daemon.state.glob("corrupt-*"))
    assert "damaged" not in ctl("list", user=BOB).stderr


def test_totals_are_kept_when_intervals_are_damaged(ctl, daemon):
    run = a_run(intervals=5000)
    with daemon.connect() as client:
        name = save(client, [run])
    damage(daemon, b'"startNs":4000,')
    assert "try again" in ctl("show", name, status=2).stderr
    result = ctl.json("show", name)
    assert "some intervals of this result were lost" in result["warnings"][0]
    kept = first_run(result)["intervals"]
    assert 0 < len(kept) <= 4000 and kept == run["intervals"][:len(kept)]


def test_any_damaged_page_leaves_a_working_store(daemon):
    with daemon.connect() as client:
        names = [save(client, [a_run(n, intervals=100)], n=str(n)) for n in range(8)]
        whole = {name: fetch(client, name) for name in names}
    daemon.stop()
    path = daemon.state / "results.db"
    sound = path.read_bytes()
    survivors = []
    for page in range(PAGE, 20 * PAGE, PAGE):
        path.write_bytes(sound[:page] + b"\xa5" * PAGE + sound[page + PAGE:])
        with daemon.start().connect() as client:
            for name in names:
                with contextlib.suppress(VarlinkError):
                    fetch(client, name)
            left = [fetch(client, name) for name in listed(client)]
            assert all(result == whole[result["id"]] or result["warnings"] for result in left)
            assert fetch(client, save(client, n="new"))
            survivors.append(len(left))
        daemon.stop()
    # Only the page from which a whole table hangs takes them all.
    assert sum(n < 7 for n in survivors) <= 2, survivors


def test_a_checkpoint_shows_once_its_own_daemon_is_dead(ctl, daemon, programs, folder):
    other = Daemon(programs, folder)
    other.state = daemon.state
    other.start()
    try:
        name = ctl("start", "-p", ctl.threads("idle", 1).pid).stdout.strip()
        with other.restart().connect() as client:
            assert listed(client) == []
            daemon.kill()
            assert listed(client) == [name]
            assert first_run(fetch(client, name))["end"] == "interrupted"
    finally:
        other.stop()


@pytest.mark.skipif(not shutil.which("sqlite3"), reason="needs the sqlite3 program")
def test_a_backup_of_a_live_store_can_be_restored(ctl, daemon):
    with daemon.connect(ALICE) as client:
        names = [save(client, [a_run(n, intervals=3)], n=str(n)) for n in range(3)]
        expected = [fetch(client, name) for name in names]
        session = ctl("start", "-p", ctl.threads("idle", 1).pid).stdout.strip()
        backup = ctl.folder / "backup.db"
        subprocess.run(["sqlite3", daemon.state / "results.db", f"VACUUM INTO '{backup}'"],
                       check=True)
        client.call("DeleteResult", id=names[0])
    daemon.stop()
    for path in daemon.state.glob("results.db*"):
        path.unlink()
    shutil.copyfile(backup, daemon.state / "results.db")
    with daemon.start().connect(ALICE) as client:
        assert [fetch(client, name) for name in listed(client)] == expected[::-1]
    assert first_run(ctl.json("show", session))["end"] == "interrupted"
    with contextlib.closing(sqlite3.connect(backup)) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def a_large_result(shape):
    metrics = {f"m{n}": {"value": n, "status": "counted"} for n in range(8)}
    run = {"end": "exited", "exitCode": 0, "metrics": metrics}
    result = a_result([run], **{f"tag{n}": "x" * 40 for n in range(64 if shape == "tags" else 0)})
    if shape == "variants":
        result["variants"] = [{"name": f"variant {n}", "runs": [run]} for n in range(3000)]
    elif shape in ("runs", "tags"):
        result["variants"][0]["runs"] = [run] * 4000
    elif shape == "intervals":
        run["intervals"] = [{"startNs": n, "endNs": n + 1, "ticks": 1, "metrics": metrics}
                            for n in range(4000)]
    elif shape == "runs with intervals":
        run["intervals"] = [{"startNs": 0, "endNs": 1, "ticks": 1, "metrics": metrics}]
        result["variants"][0]["runs"] = [run] * 2000
    else:
        run["parts"] = [{"name": f"row {n}", "metrics": metrics} for n in range(4000)]
    return result


def traffic(daemon):
    """The bytes that the daemon has read and written so far, sockets aside."""
    lines = pathlib.Path(f"/proc/{daemon.process.pid}/io").read_text().splitlines()
    figures = dict(line.split(": ") for line in lines)
    return int(figures["rchar"]), int(figures["wchar"])


@pytest.mark.skipif(not os.path.exists("/proc/self/io"), reason="needs I/O accounting")
@pytest.mark.parametrize("shape", ["variants", "runs", "intervals", "runs with intervals", "parts",
                                   "tags"])
def test_saving_and_reading_cost_bytes_in_proportion(ctl, daemon, shape):
    daemon.restart(MaxMessageSize="512K")
    result = a_large_result(shape)
    text = json.dumps(result, separators=(",", ":"))
    _, written = traffic(daemon)
    ctl("import", "--save", "-f", "csv", "-o", "/dev/null", "-", input=text)
    assert traffic(daemon)[1] - written < 10 * len(text)

    read, _ = traffic(daemon.restart())
    shown = ctl.json("show", "last")
    assert traffic(daemon)[0] - read < 5 * len(text)
    runs = [variant["runs"] for variant in result["variants"]]
    assert [variant["runs"] for variant in shown["variants"]] == runs
    # A client that knows nothing of pieces of parts gets the same.
    with daemon.connect() as client:
        assert [variant["runs"] for variant in fetch(client, shown["id"])["variants"]] == runs
