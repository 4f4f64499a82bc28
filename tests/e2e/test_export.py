"""export: its page, its file, and Prometheus reading it."""

import contextlib
import grp
import json
import os
import pathlib
import re
import shutil
import signal
import socket
import subprocess
import urllib.error
import urllib.parse
import urllib.request

import pytest

from harness import ALICE, PATIENCE, SOURCE, User, wait_for

MEMBER = User(ALICE.uid, (1,))
DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def get(url):
    with DIRECT.open(url, timeout=PATIENCE) as reply:
        return reply.read().decode()


def samples_of(page):
    pairs = (line.rsplit(" ", 1) for line in page.splitlines() if not line.startswith("#"))
    return {series: float(value) for series, value in pairs}


def check_with_promtool(page):
    if not shutil.which("promtool"):
        pytest.skip("needs promtool, from prometheus")
    done = subprocess.run(["promtool", "check", "metrics"], input=page, text=True,
                          capture_output=True)
    assert (done.returncode, done.stdout + done.stderr) == (0, "")


class Exporter:
    def __init__(self, ctl, *arguments, **options):
        self.process = ctl.popen("export", "--listen", "0", *arguments, user=MEMBER, **options)
        lines = []
        for line in self.process.stderr:
            lines.append(line)
            if match := re.search(r"serving http://(127\.0\.0\.1:\d+)/", line):
                self.address = match[1]
                return
        pytest.fail("".join(lines))

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.terminate()
        log = self.process.communicate(timeout=PATIENCE)[1]
        assert self.process.returncode == 0, log

    def page(self):
        return get(f"http://{self.address}/metrics")

    def samples(self):
        return samples_of(self.page())

    def wait(self, series, condition):
        def ready():
            samples = self.samples()
            return series in samples and condition(samples[series]) and samples

        return wait_for(ready, series)


@pytest.fixture
def daemon(stopped_daemon):
    stopped_daemon.configure(SystemWideGroup=grp.getgrgid(1).gr_name)
    return stopped_daemon.start()


class Cgroups:
    """A sub-tree of the test's own."""

    def __init__(self, ctl):
        found = subprocess.run(["findmnt", "-n", "-t", "cgroup2", "-o", "TARGET"], text=True,
                               capture_output=True).stdout.split()
        own = re.search(r"^0::(.*)$", pathlib.Path("/proc/self/cgroup").read_text(), re.MULTILINE)
        if not (found and own and os.access(found[0] + own[1], os.W_OK)):
            pytest.skip("needs a cgroup2 mount that it may write to")
        self.ctl, self.mount, self.processes = ctl, found[0], []
        self.root = f"{own[1].rstrip('/')}/perfmon-test.{os.getpid()}"
        self.folder(self.root).mkdir()

    def folder(self, path):
        return pathlib.Path(self.mount + path)

    def make(self, name):
        self.folder(f"{self.root}/{name}").mkdir()
        return f"{self.root}/{name}"

    def populate(self, path, *workload):
        process = self.ctl.threads(*workload)
        self.processes.append(process)
        (self.folder(path) / "cgroup.procs").write_text(str(process.pid))
        return process

    def empty(self):
        for process in self.processes:
            process.kill()
            process.wait()
        for folder in self.folder(self.root).iterdir():
            if folder.is_dir():
                folder.rmdir()


@pytest.fixture
def cgroups(ctl):
    tree = Cgroups(ctl)
    yield tree
    tree.empty()
    tree.folder(tree.root).rmdir()


def test_the_page_is_sound(daemon, ctl, cgroups):
    odd = cgroups.make('a"b\\c} é\033')
    with Exporter(ctl, "-a", "-G", odd, "-G", odd) as exporter:
        page = exporter.page()
        with pytest.raises(urllib.error.HTTPError, match="404"):
            get(f"http://{exporter.address}/other")
    samples = samples_of(page)
    assert len(samples) == len(re.findall(r"^perfmon", page, re.MULTILINE))
    assert samples["perfmon_daemon_up"] == 1 and samples["perfmon_daemon_sessions"] == 2
    assert samples[f'perfmon_target_up{{cgroup="{cgroups.root}/' + r'a\"b\\c} é\\x1b"}'] == 1
    for family in "events", "enabled_seconds", "running_seconds":
        assert f'perfmon_cpu_{family}_total{{cpu="0",event="context-switches"}}' in samples
    assert ('perfmon_cpu_events_total{cpu="0",event="cycles"}' in samples) == \
        bool(samples["perfmon_daemon_hardware_counters"])
    with daemon.connect(MEMBER) as client:
        assert client.call("ListResults")["results"] == []
    check_with_promtool(page)


def test_cgroups_are_counted_apart(ctl, cgroups):
    paths = [cgroups.make("a"), cgroups.make("b")]
    workers = [cgroups.populate(path, "idle", 2) for path in paths]
    with Exporter(ctl, "-G", paths[0], "-G", paths[1], "-m", "page-faults") as exporter:
        workers[0].tell("touch")
        samples = exporter.samples()
    faults = [samples[f'perfmon_cgroup_events_total{{cgroup="{path}",event="page-faults"}}']
              for path in paths]
    assert 2000 <= faults[0] < 2100 and faults[1] < 100


def test_it_outlives_the_daemon(daemon, ctl):
    series = 'perfmon_cpu_enabled_seconds_total{cpu="0",event="page-faults"}'
    with Exporter(ctl) as exporter:
        before = exporter.wait(series, lambda seconds: seconds > 0.3)[series]
        daemon.kill()
        samples = exporter.wait("perfmon_daemon_up", lambda up: up == 0)
        assert series not in samples and samples['perfmon_target_up{cpus="all"}'] == 0
        daemon.start()
        samples = exporter.wait(series, lambda seconds: True)
    assert samples[series] >= before and samples['perfmon_target_sessions_total{cpus="all"}'] == 2


def test_it_answers_while_the_daemon_hangs(daemon, ctl):
    with Exporter(ctl) as exporter:
        exporter.wait("perfmon_daemon_up", lambda up: up == 1)
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            exporter.wait("perfmon_daemon_up", lambda up: up == 0)
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        exporter.wait('perfmon_target_up{cpus="all"}', lambda up: up == 1)


def test_a_formula_is_a_gauge_beside_its_events(ctl, cgroups):
    path = cgroups.make("a")
    with Exporter(ctl, "-G", path, "-m", "cpus-utilized") as exporter:
        cgroups.populate(path, "idle", 1).tell("touch")
        page = exporter.page()
    samples = samples_of(page)
    [clock] = [n for series, n in samples.items() if "cgroup_clock_seconds_total" in series]
    share = samples[f'perfmon_target_metric{{cgroup="{path}",metric="cpus-utilized"}}']
    assert 0 < share and 0 < clock
    assert f'perfmon_target_window_seconds{{cgroup="{path}"}}' in samples
    check_with_promtool(page)


def test_a_unit_that_comes_back(ctl, cgroups):
    path = f"{cgroups.root}/job.service"
    systemctl = ctl.folder / "systemctl"
    systemctl.write_text(f"#!/bin/sh\n[ ! -d {cgroups.folder(path)} ] || echo {path}\n")
    systemctl.chmod(0o755)
    up = 'perfmon_target_up{unit="job.service"}'
    labels = f'unit="job.service",cgroup="{path}",event="page-faults"'
    faults = f"perfmon_cgroup_events_total{{{labels}}}"
    with Exporter(ctl, "-u", "job.service", env={"PATH": str(ctl.folder)}) as exporter:
        for life in 1, 2:
            assert faults not in exporter.wait(up, lambda value: value == 0)
            worker = cgroups.populate(cgroups.make("job.service"), "idle", 1)
            exporter.wait(up, lambda value: value == 1)
            worker.tell("touch")
            assert 1000 * life <= exporter.samples()[faults] < 1100 * life
            cgroups.empty()


def test_textfile(ctl):
    path = ctl.folder / "perfmon.prom"
    exporter = ctl.popen("export", "-C", "0", "--textfile", path, "-I", "50ms", user=MEMBER,
                         umask=0o022)
    first = wait_for(lambda: path.exists() and path.read_text(), "the file")
    page = wait_for(lambda: (text := path.read_text()) != first and text, "a fresh file")
    assert path.stat().st_mode & 0o777 == 0o644 and 'cpu="1"' not in page
    exporter.terminate()
    assert exporter.communicate(timeout=PATIENCE) == ("", "") and exporter.returncode == 0
    assert list(ctl.folder.iterdir()) == []
    check_with_promtool(page)


def start_prometheus(ctl, target):
    if not shutil.which("prometheus"):
        pytest.skip("needs prometheus")
    job = {"job_name": "perfmon", "scrape_interval": "1s",
           "static_configs": [{"targets": [target]}]}
    (ctl.folder / "prometheus.yml").write_text(json.dumps({"scrape_configs": [job]}))
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        address = "127.0.0.1:%d" % spare.getsockname()[1]
    ctl.spawn("prometheus", "--config.file=prometheus.yml", "--storage.tsdb.path=data",
              f"--web.listen-address={address}", "--log.level=error")

    def query(text):
        with contextlib.suppress(OSError):
            url = f"http://{address}/api/v1/query?" + urllib.parse.urlencode({"query": text})
            return [float(row["value"][1]) for row in json.loads(get(url))["data"]["result"]]

    return query


def stolen_seconds():
    """What the host has taken from this machine. The counters' clocks run on meanwhile."""
    return int(pathlib.Path("/proc/stat").read_text().split()[8]) / os.sysconf("SC_CLK_TCK")


def test_prometheus_returns_the_cpu_use_of_a_known_load(ctl, cgroups):
    # Half a second of CPU time, however long a busy machine takes to give it.
    load = ("import time\nprint(flush=True)\ninput()\nend = time.process_time() + 0.5\n"
            "while time.process_time() < end: pass\nprint(flush=True)\ninput()\n")
    path = cgroups.make("load")
    worker = ctl.spawn("/usr/bin/python3", "-c", load)
    cgroups.processes.append(worker)
    worker.stdout.readline()
    (cgroups.folder(path) / "cgroup.procs").write_text(str(worker.pid))
    with Exporter(ctl, "-G", path) as exporter:
        query = start_prometheus(ctl, exporter.address)
        wait_for(lambda: query("up == 1"), "a scrape")
        before = stolen_seconds()
        worker.stdin.write("\n")
        worker.stdin.flush()
        worker.stdout.readline()
        stolen = stolen_seconds() - before
        used = f'perfmon_cgroup_clock_seconds_total{{cgroup="{path}"}}'
        [growth] = wait_for(lambda: query(f"{used} - min_over_time({used}[10m]) > 0.45"),
                            "the half second")
        assert growth < 0.55 + stolen
        assert query(f"rate({used}[10m])")[0] > 0

        guide = (SOURCE / "docs" / "fleet.md").read_text()
        for text in re.findall(r"```promql\n(.*?)```", guide, re.DOTALL):
            assert query(text) is not None, text


def test_an_outsider_is_refused_at_once(ctl):
    assert grp.getgrgid(1).gr_name in ctl("export", "--listen", "0", user=ALICE, status=2).stderr


def test_the_root_cgroup_is_refused(ctl):
    assert "use -a" in ctl("export", "--listen", "0", "-G", "/", status=2).stderr


def test_a_port_that_is_taken(ctl):
    with Exporter(ctl) as exporter:
        assert "already in use" in ctl("export", "--listen", exporter.address, status=2).stderr


@pytest.mark.parametrize("arguments, words", [
    (["-m", "maxrss"], "neither an event"), (["--listen", "x"], "not ADDR:PORT"),
    (["--listen", "127.0.0.1:70000"], "not ADDR:PORT"), (["-a", "-C", "0"], "not both"),
    (["-C", "x"], "not a list"), (["-I", "1s"], "needs --textfile"), (["-p", "1"], "unknown flag"),
    (["--textfile", "no/such"], "cannot write")])
def test_bad_usage(offline, arguments, words):
    assert words in offline("export", *arguments, status=2).stderr
