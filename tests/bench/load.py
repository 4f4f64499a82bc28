"""The daemon under load, at rest, and after a long life. All of it is bounded in count and time."""

import collections
import contextlib
import datetime
import multiprocessing
import pathlib
import selectors
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

import rig
from rig import MS, TASK_EVENTS, Json, Row, cost, interleaved, ratio_row

INTERVAL_NS = 100 * MS
CROWDED_NS = 60_000 * MS


def raw_counts(holder: Json) -> collections.Counter[str]:
    return collections.Counter({name: value["readings"][0]["count"]
                                for name, value in holder["metrics"].items()})


def crowd(daemon: rig.Daemon, pid: int, sessions: int) -> tuple[int, list[float], float]:
    """Five watchers a session. Returns how many lost a count, the ticks' lateness, CPU time."""
    lost, late_ms = 0, []
    before = daemon.cpu_seconds()
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as sockets:
        for n in range(5 * sessions):
            client = rig.Client(daemon.path)
            sockets.enter_context(client.socket)
            if n % 5 == 0:
                session = client.call("Start", target={"pid": pid}, metrics=TASK_EVENTS.split(","),
                                      intervalNs=INTERVAL_NS, durationNs=CROWDED_NS)
            client.socket.sendall(rig.encode_call("Watch", more=True, **session))
            selector.register(client.socket, selectors.EVENT_READ, (client, collections.Counter()))
        while selector.get_map():
            for key, _ in selector.select():
                client, seen = key.data
                for reply in client.receive():
                    if interval := reply.get("interval"):
                        # A merged interval is as late as the first tick that it stands for.
                        late_ms.append((interval["endNs"] - (seen["ticks"] + 1) * INTERVAL_NS) / MS)
                        seen.update(raw_counts(interval), ticks=interval["ticks"])
                    else:
                        del seen["ticks"]
                        lost += seen != raw_counts(reply["result"]["variants"][0]["runs"][0])
                        selector.unregister(key.fileobj)
    daemon.settle()
    return lost, late_ms, daemon.cpu_seconds() - before


@contextlib.contextmanager
def restless_process() -> Iterator[int]:
    """It wakes often enough for every interval to have counts, and leaves the CPUs to the rest."""
    script = "import time\nfor _ in range(4000): time.sleep(.05)"
    with subprocess.Popen([sys.executable, "-c", script]) as process:
        yield process.pid
        process.kill()


def crowded(build: pathlib.Path) -> Iterator[Row]:
    with restless_process() as pid:
        with rig.daemon(build) as daemon:
            lost, late_ms, cpu = crowd(daemon, pid, 200)
            peak = daemon.megabytes("VmHWM")
        with rig.daemon(build) as daemon:
            tenth = crowd(daemon, pid, 20)[2]
    worst = statistics.quantiles(late_ms, n=100)[98]
    yield Row("1,000 watchers of 200 sessions, 60 s", f"{len(late_ms):,} intervals", "", lost, 0,
              "lost counts")
    yield Row("  99th percentile of lateness", f"{worst:.2f} ms", "", worst, 10, "ms")
    yield Row("  peak memory", f"{peak:.1f} MB", "", peak, 64, "MB")
    yield ratio_row("  CPU time for each watcher", cpu / 1000, tenth / 100, "of 100", 1.25)


def be_rude(path: pathlib.Path, pid: int) -> None:
    """Until it is ended, or for 1,000 rounds: what costs the daemon most."""
    flood = rig.encode_call("ListSessions")[:-2] + b', "oneway": true}\0'
    huge = rig.encode_call("Describe", junk=[[1.5] * 8] * 80000)
    deaf, client = rig.Client(path), rig.Client(path)
    session = deaf.call("Start", target={"cpus": "all"}, intervalNs=MS, save=False)
    deaf.socket.sendall(rig.encode_call("Watch", more=True, **session))
    for _ in range(1000):
        client.socket.sendall(flood * 10000 + huge[:-2] + b', "oneway": true}\0')
        client.call("Stop", **client.call("Start", target={"pid": pid}, save=False))


def rude_neighbour(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build) as daemon, rig.threads(build, "idle", 1999) as pid:
        neighbour = multiprocessing.Process(target=be_rude, args=(daemon.path, pid), daemon=True)
        neighbour.start()
        client, ticks, late_ms = rig.Client(daemon.path), 0, []
        session = client.call("Start", target={"cpus": "0"}, intervalNs=10 * MS, save=False)
        client.socket.sendall(rig.encode_call("Watch", more=True, **session))
        while ticks < 2000:
            for reply in client.receive():
                late_ms.append(reply["interval"]["endNs"] / MS - 10 * (ticks + 1))
                ticks += reply["interval"]["ticks"]
        if not neighbour.is_alive():
            raise RuntimeError("the rude client ended early")
        neighbour.kill()
        neighbour.join()
        client.socket.close()
    worst = statistics.quantiles(late_ms, n=100)[98]
    yield Row("beside a rude client: 99th pct. lateness", f"{worst:.2f} ms",
              f"{max(late_ms):.1f} ms at worst", worst, 10, "ms")


def short_sessions(client: rig.Client, pid: int, count: int) -> None:
    for _ in range(count):
        client.call("Stop", **client.call("Start", target={"pid": pid, "onExec": True}, save=False))


def idle_and_aged(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build) as daemon, rig.threads(build, "idle", 0) as pid:
        client = rig.Client(daemon.path)
        short_sessions(client, pid, 1000)
        daemon.settle()
        young, held, before = daemon.megabytes(), daemon.descriptors(), daemon.wakeups()
        time.sleep(10)
        woke = daemon.wakeups() - before
        short_sessions(client, pid, 99000)
        daemon.settle()
        old, gained = daemon.megabytes(), len(daemon.descriptors()) - len(held)
        client.socket.close()
    counters = held.count("anon_inode:[perf_event]")
    yield Row("idle for 10 s, with no watchdog", f"{woke} wake-ups", "", woke, 0, "wake-ups")
    yield Row("  counters held", f"{counters}", "", counters, 1, "counters")
    yield Row("  memory", f"{young:.1f} MB", "", young, 10, "MB")
    yield Row("after 100,000 sessions: memory", f"{old:.2f} MB", f"{young:.2f} MB after 1,000",
              old / young, 1.02)
    yield Row("  descriptors", f"{len(held) + gained}", f"{len(held)} after 1,000", gained, 0,
              "more")


def fill(build: pathlib.Path, daemon: rig.Daemon, count: int) -> str:
    """Store copies of a real result, as if just measured, and return the middle one's id."""
    cost([build / "perfmonctl", "--socket", daemon.path, "run", "--tag", "branch=main", "true"])
    client = rig.Client(daemon.path)
    with client.socket:
        result = client.call("GetResult", id=client.call("ListResults")["results"][0]["id"])
        ids: list[str] = []
        for _ in range(count - 1):
            now = datetime.datetime.now(datetime.timezone.utc)
            result["result"]["createdAt"] = f"{now:%FT%T.%f}"[:-3] + "Z"
            ids.append(client.call("SaveResult", **result)["id"])
    return ids[count // 2]


def many_results(build: pathlib.Path) -> Iterator[Row]:
    # In memory, so that filling does not take 100,000 syncs. Reads come from the cache either way.
    with rig.daemon(build, "/dev/shm") as few, rig.daemon(build, "/dev/shm") as many:
        def side(daemon: rig.Daemon, middle: str) -> list[float]:
            return [cost([build / "perfmonctl", "--socket", daemon.path, *words]).wall
                    for words in (["list"], ["show", middle], ["show", "branch=main"])]

        among_few, among_many = fill(build, few, 1000), fill(build, many, 100000)
        small, large = interleaved(50, lambda: side(few, among_few), lambda: side(many, among_many))
    for work, ours, peer in zip(("100,000 results: list", "  show ID", "  show TAG"), large, small):
        yield ratio_row(work, ours, peer, "with 1,000", 2)
