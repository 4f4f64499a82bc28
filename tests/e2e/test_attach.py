"""Targets and live output: attach, and run with a target."""

import csv
import io
import json
import os
import pathlib
import signal

import pytest

from harness import ALICE, BOB, first_run, number, wait_for

PAGES = 1000


def attach(ctl, *arguments, **options):
    """An attach that has printed its first interval."""
    client = ctl.popen("attach", "-f", "jsonl", "-I", "20ms", *arguments, **options)
    line = client.stdout.readline()
    assert line, client.stderr.read()
    client.intervals = [json.loads(line)["interval"]]
    return client


def finish(client, status=0):
    *intervals, last = map(json.loads, client.stdout)
    assert client.wait() == status, client.stderr.read()
    client.intervals += [line["interval"] for line in intervals]
    return last["result"]


@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_old_and_new_threads_are_counted_until_a_signal(ctl, sent):
    target = ctl.threads("idle", 3, user=ALICE)
    client = attach(ctl, "-p", target.pid, user=ALICE)
    target.tell("touch")
    target.tell("spawn")
    client.send_signal(sent)
    result = finish(client)
    run = first_run(result)
    assert run["end"] == "stopped" and target.poll() is None
    assert number(run, "page-faults") == pytest.approx(4 * PAGES, abs=60)
    assert sum(number(i, "page-faults") for i in client.intervals) == number(run, "page-faults")
    assert first_run(ctl.json("show", result["id"], user=ALICE))["intervals"]


def test_process_with_changing_threads_can_always_be_attached(ctl):
    target = ctl.threads("churn", 2)
    for _ in range(100):
        assert first_run(ctl.json("attach", "-p", target.pid, "-d", "1ms", "--no-save"))["metrics"]


def test_exit_ends_the_interval_early(ctl):
    target = ctl.threads("busy", 1)
    client = ctl.popen("attach", "--json", "-p", target.pid, "-I", "1h",
                       "-m", "wall-clock,task-clock,cpus-utilized")
    wait_for(lambda: ctl.json("sessions"), "the session")
    target.stdin.close()
    run = first_run(json.loads(client.stdout.read()))
    [interval] = run["intervals"]
    length = (interval["endNs"] - interval["startNs"]) / 1e9
    assert run["end"] == "exited" and length < 600
    assert number(interval, "cpus-utilized") == pytest.approx(
        number(interval, "task-clock") / length, rel=0.01)


def test_thread_names_stay_text(ctl):
    target = ctl.threads("idle", 3, 'a"b,c\\d', b"bad\xff", "\x1b[31mred")
    result = ctl.json("attach", "-p", target.pid, "--by", "thread", "-d", "10ms")
    assert 'a"b,c\\d' in [part["name"] for part in first_run(result)["parts"]]
    shown = {name: ctl("show", "last", "-f", name, errors="strict").stdout
             for name in ("table", "markdown", "json", "csv", "perf-csv", "perf-json")}
    assert not [name for name, text in shown.items() if "\x1b" in text or "red" not in text]
    assert 'a"b,c\\d' in [row["name"] for row in csv.DictReader(io.StringIO(shown["csv"]))]
    assert {len(row) for row in csv.reader(io.StringIO(shown["perf-csv"]))} == {9}
    assert all(json.loads(line)["thread"] for line in shown["perf-json"].splitlines())


@pytest.mark.parametrize("flags, expected", [([], 0), (["--children"], PAGES)])
def test_existing_child_is_counted_once_on_request(ctl, flags, expected):
    shell = ctl.spawn("sh", "-c", "threads idle 1; true")
    assert shell.stdout.readline() == "ready\n"
    client = attach(ctl, "-p", shell.pid, *flags)
    print("touch", file=shell.stdin, flush=True)
    assert shell.stdout.readline() == "done\n"
    client.terminate()
    assert number(first_run(finish(client)), "page-faults") == pytest.approx(expected, abs=50)


@pytest.mark.parametrize("by", ["cpu", "thread", "cpu,thread"])
def test_parts_add_up(ctl, by):
    target = ctl.threads("idle", 2)
    client = attach(ctl, "-p", target.pid, "--by", by)
    target.tell("touch")
    client.terminate()
    run = first_run(finish(client))
    total = number(run, "page-faults")
    assert sum(number(part, "page-faults") for part in run["parts"]) == total >= 2 * PAGES


def test_what_was_streamed_survives_the_daemon(ctl, daemon):
    target = ctl.threads("idle", 1)
    client = attach(ctl, "-p", target.pid)
    target.tell("touch")
    while sum(number(interval, "page-faults") for interval in client.intervals) < PAGES:
        client.intervals.append(json.loads(client.stdout.readline())["interval"])
    daemon.kill()
    run = first_run(finish(client, status=2))
    assert run["end"] == "interrupted" and run["metrics"]["page-faults"]["status"] == "partial"
    assert number(run, "page-faults") == sum(number(i, "page-faults") for i in client.intervals)


def test_cpus(ctl):
    run = first_run(ctl.json("run", "-a", "--by", "cpu", "touchmb", 8))
    assert len(run["parts"]) == os.cpu_count() and number(run, "page-faults") > 2048
    assert "cpu-clock" in run["metrics"] and run["exitCode"] == 0
    run = first_run(ctl.json("attach", "-C", 0, "--by", "cpu", "-d", "10ms"))
    assert [part["cpu"] for part in run["parts"]] == [0]


@pytest.fixture
def cgroup():
    """The directory of a new cgroup beneath ours, and its path."""
    mounts = [line.split() for line in pathlib.Path("/proc/mounts").read_text().splitlines()]
    mount = next((words[1] for words in mounts if words[2] == "cgroup2"), None)
    ours = pathlib.Path("/proc/self/cgroup").read_text().rpartition("0::")[2].strip()
    path = f"{ours.rstrip('/')}/perfmon-test.{os.getpid()}"
    try:
        os.mkdir(f"{mount}{path}")
    except OSError as error:
        pytest.skip(f"cannot make a cgroup: {error}")
    yield f"{mount}{path}", path
    os.rmdir(f"{mount}{path}")


def test_cgroup_and_unit_count_what_run_counts(ctl, cgroup):
    directory, path = cgroup
    systemctl = ctl.folder / "systemctl"
    systemctl.write_text(f'#!/bin/sh\ncase "$*" in *" work.service") echo "{path}";; esac\n')
    systemctl.chmod(0o755)
    ctl.env["PATH"] = f"{ctl.folder}:{ctl.env['PATH']}"

    alone = number(first_run(ctl.json("run", "touchmb", 64)), "page-faults")
    script = f"touchmb 16; echo $$ >'{directory}/cgroup.procs'; exec touchmb 64"
    for target in (["-G", path], ["-u", "work.service"]):
        run = first_run(ctl.json("run", *target, "sh", "-ec", script))
        assert number(run, "page-faults") == pytest.approx(alone, rel=0.01)
    assert "not one running unit" in ctl("attach", "-u", "other.service", status=2).stderr


def test_other_users_process_and_cpus_are_refused(ctl):
    target = ctl.threads("idle", 1, user=BOB)
    assert str(target.pid) in ctl("attach", "-p", target.pid, user=ALICE, status=2).stderr
    assert "perfmon" in ctl("attach", "-a", user=ALICE, status=2).stderr.partition(":")[2]


@pytest.mark.parametrize("arguments, message", [
    ([], "nothing to count"),
    (["-p", "4194305"], "no process has the pid 4194305"),
    (["-p", "99999999999"], "no process has the pid 99999999999"),
    (["-p", "x"], "not a whole number"),
    (["-a", "-C", "0"], "only one of"),
    (["-a", "--children"], "needs -p"),
    (["-C", "1-"], "not a list of CPUs"),
    (["-a", "--by", "core"], "none of cpu, thread, process and function"),
    (["-a", "--by", "thread"], "needs a process"),
    (["-a"], "cannot reach perfmond"),
])
def test_bad_target(offline, arguments, message):
    assert message in offline("attach", *arguments, status=2).stderr


def test_short_intervals_reach_a_file_while_it_runs_and_add_up(ctl, tmp_path):
    target = ctl.threads("idle", 3)
    path = tmp_path / "live.jsonl"
    client = ctl.popen("attach", "-p", target.pid, "-I", "10ms", "-m", "page-faults",
                       "-f", "jsonl", "-o", path)
    wait_for(lambda: path.exists() and path.read_text().count("\n") > 12, "a dozen lines")
    target.tell("touch")
    client.send_signal(signal.SIGINT)
    assert client.wait() == 0
    *lines, last = map(json.loads, path.read_text().splitlines())
    total = number(first_run(last["result"]), "page-faults")
    assert sum(number(line["interval"], "page-faults") for line in lines) == total >= PAGES
