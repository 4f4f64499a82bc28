"""What measuring costs, beside perf and hyperfine doing the same."""

import contextlib
import json
import pathlib
import selectors
import statistics
import tempfile
from collections.abc import Iterator

import rig
from rig import CPU_EVENTS, MS, TASK_EVENTS, Row, cost, interleaved, ratio_row


def floor(build: pathlib.Path, *words: str | pathlib.Path) -> rig.Cost:
    return cost([build / "tests/workloads/floor", *words])


def floor_row(bare: float, peer: float, peer_name: str, limit: float) -> Row:
    return ratio_row("  a bare program in our place", bare, peer, peer_name, limit)


def one_run(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build) as daemon:
        ours: rig.Command = [build / "perfmonctl", "run", "-m", TASK_EVENTS, "--", "true"]
        perf = ["perf", "stat", "-e", TASK_EVENTS, "--", "true"]
        before = daemon.cpu_seconds()
        (wall, cpu), (perf_wall, perf_cpu), [bare] = interleaved(
            200, lambda: ((c := cost(ours)).wall, c.cpu), lambda: ((c := cost(perf)).wall, c.cpu),
            lambda: [floor(build, "run", "1", daemon.path.with_name("counts")).wall])
        cpu += (daemon.cpu_seconds() - before) / 200
    yield ratio_row("run -- true, saved: elapsed", wall, perf_wall, "perf", 0.30)
    yield floor_row(bare, perf_wall, "perf", 0.30)
    yield ratio_row("run -- true, saved: CPU time", cpu, perf_cpu, "perf", 0.30)


def many_runs(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build) as daemon, tempfile.NamedTemporaryFile() as export:
        flags = ["-N", "-r", "500", "--export-json", export.name, "true"]

        def side(*command: str | pathlib.Path) -> tuple[float, float]:
            wall = cost([*command, *flags]).wall
            return wall, json.loads(pathlib.Path(export.name).read_text())["results"][0]["median"]

        ours, peer, [bare] = interleaved(
            41, lambda: side(build / "perfmonctl", "bench"), lambda: side("hyperfine"),
            lambda: [floor(build, "run", "500", daemon.path.with_name("counts")).wall])
    yield ratio_row("bench -N -r 500 true: elapsed", ours[0], peer[0], "hyperfine", 1.15)
    yield floor_row(bare, peer[0], "hyperfine", 1.15)
    yield ratio_row("wall time reported for true", ours[1], peer[1], "hyperfine", 1.15)


def late_ms(ends_s: list[float], ticks: list[int], interval_s: float) -> float:
    """The median lateness of the last 50 intervals."""
    due = [sum(ticks[:i + 1]) * interval_s for i in range(len(ticks))]
    return statistics.median(end - at for end, at in list(zip(ends_s, due))[-50:]) * 1e3


def all_cpus(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build) as daemon, tempfile.TemporaryDirectory() as folder:
        out = pathlib.Path(folder) / "out"

        def ours() -> tuple[float, float]:
            cpu = cost([build / "perfmonctl", "attach", "-a", "--by", "cpu", "-I", "10ms",
                        "-d", "5s", "-m", CPU_EVENTS, "-f", "jsonl", "-o", out], daemon).cpu
            intervals = [json.loads(line)["interval"] for line in out.read_text().splitlines()[:-1]]
            return cpu, late_ms([i["endNs"] / 1e9 for i in intervals],
                                [i["ticks"] for i in intervals], 0.01)

        def perf() -> tuple[float, float]:
            cpu = cost(["perf", "stat", "-a", "-A", "-I", "10", "--interval-count", "500", "-j",
                        "-e", CPU_EVENTS, "-o", out]).cpu
            ends = sorted({json.loads(line)["interval"] for line in out.read_text().splitlines()
                           if line.startswith("{")})
            return cpu, late_ms(ends, [1] * len(ends), 0.01)

        (cpu, late), (perf_cpu, perf_late), [bare] = interleaved(
            11, ours, perf, lambda: [floor(build, "cpus", "500", "10", out).cpu])
    yield ratio_row("each CPU, 500 x 10 ms, JSON: CPU time", cpu, perf_cpu, "perf", 0.50)
    yield floor_row(bare, perf_cpu, "perf", 0.50)
    yield Row("  lateness of the last 50 ticks", f"{late:.3f} ms", f"{perf_late:.1f} ms perf", late,
              1, "ms")


def attach_command(build: pathlib.Path, pid: int) -> rig.Command:
    return [build / "perfmonctl", "attach", "-p", str(pid), "-I", "100ms", "-d", "5s",
            "-m", TASK_EVENTS]


def many_threads(build: pathlib.Path) -> Iterator[Row]:
    with rig.daemon(build) as daemon:
        with rig.threads(build, "idle", 999) as pid:
            perf = ["perf", "stat", "-p", str(pid), "-I", "100", "--interval-count", "50",
                    "-e", TASK_EVENTS]
            [ours], [peer], [bare] = interleaved(
                11, lambda: [cost(attach_command(build, pid), daemon).cpu],
                lambda: [cost(perf).cpu],
                lambda: [floor(build, "threads", "50", "100", str(pid)).cpu])
        with rig.threads(build, "idle", 99) as pid:
            [[tenth]] = interleaved(3, lambda: [cost(attach_command(build, pid), daemon).cpu])
    yield ratio_row("1,000 threads, 50 x 100 ms: CPU time", ours, peer, "perf", 0.60)
    yield floor_row(bare, peer, "perf", 0.60)
    yield ratio_row("  for each thread", ours / 1000, tenth / 100, "of 100", 1.25)


def watch_cpus(daemon: rig.Daemon, watchers: int, sessions: int) -> float:
    """The daemon's CPU time for 50 intervals."""
    before = daemon.cpu_seconds()
    with selectors.DefaultSelector() as selector, contextlib.ExitStack() as sockets:
        for n in range(watchers):
            client = rig.Client(daemon.path)
            sockets.enter_context(client.socket)
            if n < sessions:
                session = client.call("Start", target={"cpus": "all"}, metrics=[CPU_EVENTS],
                                      intervalNs=100 * MS, durationNs=5000 * MS, save=False)
            client.socket.sendall(rig.encode_call("Watch", more=True, **session))
            selector.register(client.socket, selectors.EVENT_READ, client)
        while selector.get_map():
            for key, _ in selector.select():
                if any("result" in reply for reply in key.data.receive()):
                    selector.unregister(key.fileobj)
    daemon.settle()
    return daemon.cpu_seconds() - before


def many_watchers(build: pathlib.Path) -> Iterator[Row]:
    perf = ["perf", "stat", "-a", "-I", "100", "--interval-count", "50", "-e", CPU_EVENTS]
    with rig.daemon(build) as daemon:
        [apart], [together], [peer] = interleaved(
            3, lambda: [watch_cpus(daemon, 100, 100)], lambda: [watch_cpus(daemon, 100, 1)],
            lambda: [sum(rig.reap(pid) for pid in [rig.spawn(perf) for _ in range(100)])])
    yield ratio_row("100 watchers of all CPUs, a session each", apart, peer, "100 perfs", 0.10)
    yield ratio_row("100 watchers of all CPUs, one session", together, peer, "100 perfs", 0.10)
