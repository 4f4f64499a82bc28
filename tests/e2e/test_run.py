"""perfmonctl run: what it counts, how the command ends, and what the command sees."""

import fcntl
import json
import os
import pathlib
import pty
import re
import shutil
import signal
import subprocess
import termios

import pytest

from harness import ALICE, first_run, needs_root, number, wait_for

PER_MIB = 256
WAITS = "echo ready >&2; read line"


def runs(result):
    return result["variants"][0]["runs"]


def statuses(run):
    return {name: value["status"] for name, value in run["metrics"].items()}


def test_defaults_are_stored_and_printed_on_stderr(ctl):
    done = ctl("run", "--tag", "k=v", "--", "echo", "out")
    assert done.stdout == "out\n"
    stored = ctl.json("show", "last")
    assert f"saved as {stored['id']}" in done.stderr and "page-faults" in done.stderr
    assert stored["tags"] == {"k": "v"} and stored["host"]["cpus"] > 0
    assert stored["variants"][0]["command"] == ["echo", "out"]
    assert list(first_run(stored)["metrics"]) == [
        "wall-clock", "user-time", "system-time", "maxrss", "task-clock", "cycles",
        "instructions", "cpi", "page-faults", "context-switches"]
    no_pmu = statuses(first_run(stored))["cpi"] == "unsupported"
    assert done.stderr.count("no CPI") == done.stderr.count("simulated-instructions") == no_pmu


def test_machine_format_takes_stdout_from_the_command(ctl):
    done = ctl("run", "--json", "--no-save", "echo", "out")
    assert json.loads(done.stdout)["id"] is None and done.stderr == "out\n"
    assert ctl("run", "--json", "-o", "r.json", "echo", "out").stdout == "out\n"
    assert first_run(json.loads((ctl.folder / "r.json").read_text()))["exitCode"] == 0


def test_metrics_come_in_the_order_asked(ctl):
    result = ctl.json("run", "-I", "1s", "-m", "cs,maxrss,{faults,cs}", "-m", "wall-clock", "true")
    run = first_run(result)
    assert list(run["metrics"]) == ["cs", "maxrss", "faults", "cs#2", "wall-clock"]
    assert list(run["intervals"][0]["metrics"]) == ["cs", "faults", "cs#2", "wall-clock"]
    assert list(first_run(ctl.json("run", "-m", "maxrss", "true"))["metrics"]) == ["maxrss"]


def test_unprivileged_user_gets_kernel_mode(ctl):
    dd = ["dd", "if=/dev/zero", "of=/dev/null", "bs=64M", "count=1"]
    ours, roots = (number(first_run(ctl.json("run", *dd, user=user)), "page-faults")
                   for user in (ALICE, None))
    assert ours == pytest.approx(roots, rel=0.01, abs=30)
    assert number(first_run(ctl.json("run", "sleep", "0.1", user=ALICE)), "context-switches") >= 1


@pytest.fixture
def private(offline):
    if os.path.exists("/run/perfmond.sock"):
        pytest.skip("this machine has a daemon, so no private one would start")
    if pathlib.Path("/proc/sys/kernel/perf_event_paranoid").read_text() != "2\n":
        pytest.skip("needs perf_event_paranoid=2")
    del offline.env["PERFMON_SOCKET"]
    return offline


def test_private_daemon_never_falls_back_to_user_mode(private):
    refusal = private("run", "-m", "faults", "touch", "ran", user=ALICE, status=125).stderr
    assert "private" in refusal and "--user-only" in refusal
    assert not (private.folder / "ran").exists()

    result = private.json("run", "--user-only", "sleep", "0.01", user=ALICE)
    assert result["userOnly"] and result["host"]["private"]
    assert number(first_run(result), "context-switches") is None
    assert "user mode only" in private("show", "last", user=ALICE).stdout


def test_times_alone_need_no_privilege(private):
    result = private.json("run", "-m", "wall-clock,maxrss", "true", user=ALICE)
    assert not result["userOnly"] and number(first_run(result), "wall-clock") > 0


def test_private_daemon_is_reachable_from_a_paused_command(private):
    result = private.json("run", "--user-only", "--paused", "sh", "-ec",
                          "perfmonctl resume; touchmb 4", user=ALICE)
    assert number(first_run(result), "page-faults") > 4 * PER_MIB


@pytest.mark.parametrize("flags", [[], ["-I", "10ms"], ["-r", "3"]])
@pytest.mark.parametrize("failure, status, record", [
    ("exit 3", 3, {"end": "exited", "exitCode": 3}),
    ("kill -SEGV $$", 139, {"end": "signaled", "signal": 11}),
])
def test_failure_is_passed_on_and_recorded(ctl, flags, failure, status, record):
    script = f"ulimit -c 0; test -e ran && exit; : >ran; {failure}"
    result = ctl.json("run", *flags, "sh", "-c", script, status=status)
    assert first_run(result).items() >= record.items()
    assert [run["exitCode"] for run in runs(result)[1:]] == ([0, 0] if "-r" in flags else [])


def test_every_repeat_is_counted(ctl):
    faults = [number(run, "page-faults") for run in runs(ctl.json("run", "-r20", "touchmb", 1))]
    assert len(faults) == 20 and all(PER_MIB < n < PER_MIB + 120 for n in faults)


def test_leftover_of_one_run_is_not_billed_to_the_next(ctl):
    os.mkfifo(ctl.folder / "go")
    os.mkfifo(ctl.folder / "over")
    script = """if test -e ran; then echo >go; read _ <over
                else : >ran; (read _ <go; touchmb 32; echo >over) & fi"""
    assert number(runs(ctl.json("run", "-r2", "sh", "-c", script))[1], "page-faults") < 1000


def repeats_touching(*sizes):
    script = 'echo >>count; shift $(($(wc -l <count) - 1)); exec touchmb "$1"'
    return ["-r", len(sizes), "sh", "-c", script, "sh", *sizes]


def test_maxrss_is_each_runs_own(ctl, sanitized):
    big, small = (number(run, "maxrss") for run in runs(ctl.json("run", *repeats_touching(64, 1))))
    assert 64 << 20 < big < 70 << 20
    assert small < (32 if sanitized else 5) << 20


def test_maxrss_of_a_tiny_command_is_called_a_bound(ctl):
    # `true` is about as large as the spawner. That holds the environment twice, and `true` once.
    ballast = {f"BALLAST{i}": "x" * 100_000 for i in range(10)}

    def reason(*command):
        return first_run(ctl.json("run", *command, env=ballast))["metrics"]["maxrss"].get("reason")

    # The kernel's count of the spawner's pages differs each time.
    assert all("upper bound" in reason("--no-save", "true") for _ in range(50))
    assert reason("touchmb", 64) is None


def test_repeats_report_their_mean(ctl):
    result = ctl.json("run", *repeats_touching(16, 32, 48))
    mean = result["variants"][0]["summary"]["page-faults"]["mean"]
    assert 32 * PER_MIB < mean < 32 * PER_MIB + 400
    row = next(line for line in ctl("show", "last").stdout.splitlines() if "page-faults" in line)
    assert f"{mean:,.0f}" in row and "±" in row


def make_setuid(ctl, program):
    if os.statvfs(ctl.folder).f_flag & os.ST_NOSUID:
        pytest.skip("the temporary folder is mounted nosuid")
    shutil.copy(program, ctl.folder / "setuid")
    os.chown(ctl.folder / "setuid", ALICE.uid + 1, -1)
    (ctl.folder / "setuid").chmod(0o4755)


@needs_root
def test_tiny_setuid_program_is_always_noticed(ctl):
    make_setuid(ctl, "/bin/true")
    result = ctl.json("run", "-r50", "./setuid", user=ALICE)
    assert [statuses(run)["page-faults"] for run in runs(result)] == 50 * ["partial"]


@needs_root
@pytest.mark.parametrize("command", [["./setuid", 32], ["sh", "-c", "./setuid 32; true"]])
def test_setuid_program_makes_counts_partial(ctl, command):
    make_setuid(ctl, ctl.programs / "touchmb")
    metrics = first_run(ctl.json("run", "-m", "faults,wall-clock", *command, user=ALICE))["metrics"]
    assert metrics["faults"]["status"] == "partial" and "setuid" in metrics["faults"]["reason"]
    assert metrics["wall-clock"]["status"] == "counted"


@pytest.mark.parametrize("command", [
    ["sh", "-c", "for i in $(seq 1000); do /bin/true; done"],
    ["touchmb", 1024],
    ["regions", "pairs=1000"],
    ["/usr/bin/python3", "-c",
     "import mmap; mmap.mmap(-1, 256 << 20, mmap.MAP_PRIVATE | mmap.MAP_POPULATE)"],
])
def test_ordinary_work_is_not_taken_for_an_escape(ctl, command):
    assert statuses(first_run(ctl.json("run", *command)))["page-faults"] == "counted"


def test_locale_is_the_commands_alone(ctl):
    made = subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", ctl.folder / "de_DE.UTF-8"],
                          capture_output=True)
    if made.returncode:
        pytest.skip("needs the locales package")
    # glibc's newlocale leaks its copy of LOCPATH.
    german = {"LOCPATH": str(ctl.folder), "LC_ALL": "de_DE.UTF-8", "LSAN_OPTIONS": "detect_leaks=0"}
    done = ctl("run", "-f", "csv", "-m", "wall-clock", "locale", "decimal_point", env=german)
    assert done.stderr.startswith(",\n")
    assert 0 < float(done.stdout.splitlines()[1].split(",")[9]) < 60
    assert number(first_run(ctl.json("show", "last", env=german)), "wall-clock") > 0


def test_paused_run_counts_only_its_region(ctl):
    def faults(middle):
        script = f"touchmb 32; perfmonctl resume; {middle}; perfmonctl pause; touchmb 32"
        return number(first_run(ctl.json("run", "--paused", "sh", "-ec", script)), "page-faults")

    assert faults("touchmb 4") - faults(":") == pytest.approx(1075, abs=150)


@pytest.mark.parametrize("flags", [["--paused"], ["-D", "-1"], ["-D", "1h"],
                                   ["-D", "1h", "-I", "1s"], ["--paused", "-m", "faults"]])
def test_a_run_that_never_counts_has_no_numbers(ctl, flags):
    run = first_run(ctl.json("run", *flags, "touchmb", 4))
    assert set(statuses(run).values()) - {"unsupported"} == {"notCounted"}


def test_intervals_add_up_exactly(ctl):
    run = first_run(ctl.json("run", "-I", "5ms", "sh", "-c", "touchmb 16; sleep .05; touchmb 16"))
    assert len(run["intervals"]) > 1
    for name in ("page-faults", "context-switches", "task-clock"):
        counts = [holder["metrics"][name]["readings"][0]["count"]
                  for holder in (run, *run["intervals"])]
        assert counts[0] == sum(counts[1:]) > 0


def test_timeout_leaves_no_process(ctl):
    script = """sleep 600 & echo $! >>pids; (setsid sleep 600 & echo $! >>pids)
                sh -c 'sleep 600 & echo $! >>pids; wait' & wait"""
    result = ctl.json("run", "--timeout", "1s", "sh", "-c", script, status=124)
    assert first_run(result)["end"] == "timedOut"
    pids = (ctl.folder / "pids").read_text().split()
    assert pids and not [pid for pid in pids if os.path.exists(f"/proc/{pid}")]


def test_timeout_spares_what_an_earlier_run_left(ctl):
    script = "test -e pid && exec sleep 600; sleep 600 >/dev/null 2>&1 & echo $! >pid"
    ctl("run", "-r2", "--timeout", "1s", "sh", "-c", script, status=124)
    pid = int((ctl.folder / "pid").read_text())
    state = pathlib.Path(f"/proc/{pid}/stat").read_text().split()[2]
    os.kill(pid, signal.SIGKILL)
    assert state not in "ZX", "it was killed, and only waits to be reaped"


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_signal_reaches_the_command_and_yields_a_report(ctl, send, sent):
    client = ctl.popen("run", "--json", "-r5", "sh", "-c", "echo ready; exec sleep 600",
                       start_new_session=True)
    assert client.stderr.readline() == "ready\n"
    send(client.pid, sent)
    result = json.loads(client.stdout.read())
    assert client.wait() == 128 + sent
    assert [run["signal"] for run in runs(result)] == [sent]
    assert number(first_run(result), "page-faults") > 0 and result["id"]


def test_command_starts_as_it_would_without_us(ctl):
    def unusual():
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for command in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"], ["env"],
                    ["cut", "-d", " ", "-f5,6", "/proc/self/stat"]):
        for setup in (None, unusual):
            alone = ctl.spawn(*command, preexec_fn=setup).communicate()[0]
            measured = ctl("run", *command, preexec_fn=setup).stdout
            assert re.sub("PERFMON_REGIONS=.*\n", "", measured) == alone
    assert ctl("run", "cat", input="text").stdout == "text"


@pytest.mark.parametrize("flags", [[], ["-I", "1h"]])
def test_command_outlives_the_daemon(ctl, daemon, flags):
    client = ctl.popen("run", "--json", "-r2", *flags, "sh", "-c", WAITS + "; : >finished")
    assert client.stderr.readline() == "ready\n"
    daemon.kill()
    result = json.loads(client.communicate("\n")[0])
    assert client.returncode == 125 and (ctl.folder / "finished").exists()
    [run] = runs(result)
    assert run["exitCode"] == 0 and number(run, "maxrss") > 0 and number(run, "wall-clock") > 0
    assert number(run, "page-faults") is None
    assert "daemon" in run["metrics"]["page-faults"]["reason"]
    assert any("daemon" in warning for warning in result["warnings"])


@pytest.mark.parametrize("flags", [[], ["-r2"]])
def test_a_killed_client_leaves_no_counters_behind(ctl, daemon, flags):
    client = ctl.popen("run", *flags, "sh", "-c", WAITS + "; echo finished")
    assert client.stderr.readline() == "ready\n"
    client.kill()
    wait_for(lambda: daemon.perf_descriptors() == 1, "the counters to be closed")
    assert client.communicate("\n")[0] == "finished\n"


def test_counting_ends_with_the_command_while_the_client_is_stuck(ctl, daemon):
    target = ctl.threads("idle", 1)
    client = ctl.popen("run", "--json", "-m", "page-faults", "-p", target.pid, "sh", "-c", WAITS)
    assert client.stderr.readline() == "ready\n"
    client.send_signal(signal.SIGSTOP)
    os.waitid(os.P_PID, client.pid, os.WSTOPPED)
    print(file=client.stdin, flush=True)
    wait_for(lambda: daemon.perf_descriptors() == 1, "the counters to be closed")
    target.tell("touch")
    client.send_signal(signal.SIGCONT)
    assert number(first_run(json.loads(client.communicate()[0])), "page-faults") < 100


@pytest.mark.parametrize("arguments, status, message", [
    (["no-such-command"], 127, "command not found"),
    (["./missing"], 127, "No such file"),
    (["/etc/passwd"], 126, "Permission denied"),
    (["/"], 126, "Permission denied"),
    ([], 125, "no command"),
    (["-m", "page-fualts", "touch", "ran"], 125, "page-faults"),
    (["-f", "jsno", "touch", "ran"], 125, 'did you mean "json"'),
    (["-o", "no/folder", "touch", "ran"], 125, "cannot write to no/folder"),
    (["-I", "100", "touch", "ran"], 125, "100ms"),
    (["-r", "0", "touch", "ran"], 125, "1 or more"),
    (["-p", "4194305", "touch", "ran"], 125, "no process"),
])
def test_bad_input_runs_nothing(ctl, daemon, arguments, status, message):
    idle = daemon.perf_descriptors()
    assert message in ctl("run", *arguments, status=status).stderr
    assert not (ctl.folder / "ran").exists() and ctl.json("list") == []
    wait_for(lambda: daemon.perf_descriptors() <= idle, "the counters to close")


def test_topics_append_radar_lines_unless_the_command_fails(ctl):
    flags = ["-t", "a", "-t", "b", "-m", "task-clock", "-m", "maxrss"]
    assert ctl("run", *flags, "echo", "out").stdout == "out\n"
    ctl("run", *flags, "sh", "-c", "exit 3", status=3)
    ctl("run", *flags, "sh", "-c", "kill -9 $$", status=137)
    ctl("run", *flags, "true")
    lines = map(json.loads, (ctl.folder / "measurements.jsonl").read_text().splitlines())
    assert [(line["metric"], line["unit"]) for line in lines] == 2 * [
        ("a//task-clock", "s"), ("b//task-clock", "s"), ("a//maxrss", "B"), ("b//maxrss", "B")]


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
@pytest.mark.parametrize("metrics, passes", [("simulated-instructions", 1),
                                             ("simulated-instructions,page-faults", 2)])
def test_simulated_instructions_take_a_pass_of_their_own(ctl, metrics, passes):
    run = first_run(ctl.json("run", "-m", metrics, "sh", "-c", "echo >>passes"))
    assert list(run["metrics"]) == metrics.split(",")
    assert number(run, "simulated-instructions") > 10000
    assert passes == 1 or number(run, "page-faults") < 500
    assert (ctl.folder / "passes").read_text() == "\n" * passes


def test_long_series_keeps_the_client_out_of_maxrss(ctl, sanitized):
    if sanitized:
        pytest.skip("the sanitizer holds on to the spawner's freed memory")
    result = ctl.json("run", "-r", 1000, "--no-save", "true")
    sizes = [number(run, "maxrss") for run in runs(result)]
    assert len(sizes) == 1000 and min(sizes[-100:]) < max(sizes[:100]) + (512 << 10)


def test_ctrl_c_on_a_terminal_reaches_the_command_once(ctl):
    script = """if True:
        import signal, sys
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        print(open("/dev/tty").readline(), end="", flush=True)
        signal.sigwait([signal.SIGINT])
        sys.exit(1 if signal.sigtimedwait([signal.SIGINT], 0.2) else 0)"""
    ours, theirs = pty.openpty()
    with open(ours, "wb", buffering=0) as keyboard, open(theirs) as terminal:
        client = ctl.popen("run", "/usr/bin/python3", "-c", script, stdin=terminal,
                           start_new_session=True,
                           preexec_fn=lambda: fcntl.ioctl(0, termios.TIOCSCTTY, 0))
        keyboard.write(b"typed\n")
        assert client.stdout.readline() == "typed\n"
        keyboard.write(b"\x03")
        assert "page-faults" in client.stderr.read() and client.wait() == 0


def test_closed_input_stays_closed(ctl):
    ctl("run", "--json", "sh", "-c", "test ! -e /proc/$$/fd/0", preexec_fn=lambda: os.close(0))


def test_cpu_times_are_those_that_the_command_sees(ctl):
    script = """if True:
        import os, time
        while time.process_time() < 0.1:
            pass
        os.write(2, b"%f\\n" % time.process_time())
        os._exit(0)"""
    done = ctl("run", "--json", "--no-save", "/usr/bin/python3", "-Sc", script)
    run, seen = first_run(json.loads(done.stdout)), float(done.stderr.split()[0])
    assert seen / 2 < number(run, "user-time") + number(run, "system-time") < seen * 2


def test_missing_pmu_names_the_way_out(ctl):
    if statuses(first_run(ctl.json("run", "true")))["instructions"] != "unsupported":
        pytest.skip("this machine has hardware counters")
    assert "simulated-instructions" in ctl("run", "-m", "instructions", "true", status=125).stderr


def test_refused_counters_leave_the_other_defaults(private):
    result = private.json("run", "--no-save", "true", user=ALICE)
    metrics = first_run(result)["metrics"]
    assert not result["userOnly"] and result["host"]["cpus"] > 0
    assert metrics["wall-clock"]["value"] > 0 and metrics["maxrss"]["value"] > 0
    assert metrics["page-faults"]["status"] == "unsupported"
    assert "perf_event_paranoid" in metrics["page-faults"]["reason"]


@pytest.fixture
def alone(offline, folder):
    """perfmonctl on a machine that has no perfmond."""
    if os.path.exists("/run/perfmond.sock"):
        pytest.skip("this machine has a daemon")
    (folder / "bin").mkdir()
    shutil.copy(offline.programs / "perfmonctl", folder / "bin")
    offline.programs = folder / "bin"
    del offline.env["PERFMON_SOCKET"]
    return offline


def test_no_daemon_is_needed_for_times_and_memory(alone):
    done = alone("run", "--json", "-r", 2, "touchmb", 32)
    result = json.loads(done.stdout)
    assert result["id"] is None and "not stored" in done.stderr and len(runs(result)) == 2
    run = first_run(result)
    assert number(run, "maxrss") > 32 << 20 and number(run, "wall-clock") > 0
    assert [name for name, status in statuses(run).items() if status == "counted"] == [
        "wall-clock", "user-time", "system-time", "maxrss"]
    assert "perfmond" in run["metrics"]["page-faults"]["reason"]

    alone("bench", "-N", "-r", 3, "--fail-above", "maxrss=8MiB", "touchmb 32", "touchmb 64",
          status=1)
    alone("bench", "-N", "-r", 3, "--fail-above", "maxrss=8MiB", "touchmb 32", "touchmb 32")
    assert "no effect" in alone("run", "--exclusive", "true").stderr


@pytest.mark.parametrize("flags", [["-m", "page-faults"], ["-I", "1s"], ["--paused"], ["-a"]])
def test_no_daemon_means_no_counters(alone, flags):
    assert "maxrss" in alone("run", *flags, "touch", "ran", status=125).stderr
    assert not (alone.folder / "ran").exists()


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_a_simulated_run_names_its_host_as_the_daemon_does(ctl):
    ours = ctl.json("run", "--no-save", "-m", "simulated-instructions", "true")["host"]
    daemons = ctl.json("run", "--no-save", "true")["host"]
    assert all(ours[key] == daemons[key] for key in ("name", "kernel", "cpuModel", "cpus"))


def test_pre_and_post_surround_each_run_uncounted(ctl):
    result = ctl.json("run", "-r", 3, "--pre", "touchmb 16; echo pre >>log", "--post",
                      "touchmb 16; echo post >>log", "sh", "-c", "echo run >>log")
    assert (ctl.folder / "log").read_text().split() == 3 * ["pre", "run", "post"]
    assert [0 < number(run, "page-faults") < 1000 for run in runs(result)] == 3 * [True]
    assert "--pre" in ctl("run", "--pre", "false", "touch", "ran", status=125).stderr
    assert not (ctl.folder / "ran").exists()


@pytest.mark.parametrize("flags", [[], ["-I", "10ms"]])
def test_counting_begins_after_the_delay(ctl, daemon, flags):
    client = ctl.popen("run", "--json", "-D", "20", *flags, "sh", "-c", WAITS + "; touchmb 8")
    assert client.stderr.readline() == "ready\n"
    wait_for(lambda: ctl.json("sessions")[0]["state"] == "running", "the delay to pass")
    run = first_run(json.loads(client.communicate("\n")[0]))
    assert 8 * PER_MIB < number(run, "page-faults") < 8 * PER_MIB + 500
    assert bool(run.get("intervals")) == bool(flags)


def test_a_numeric_topic_is_warned_of(ctl):
    assert "thread" in ctl("run", "-t", "16085", "true").stderr
    assert "thread" not in ctl("run", "-t", "v2", "true").stderr


def test_exclusive_runs_take_turns(ctl):
    def queue(script):
        return ctl.popen("run", "--exclusive", "--no-save", "sh", "-c", script)

    holder = queue(WAITS)
    assert holder.stderr.readline() == "ready\n"
    quitter = queue("echo quitter >>log")
    assert "1 ahead" in quitter.stderr.readline()
    last = queue("echo last >>log")
    assert "2 ahead" in last.stderr.readline()
    ctl("run", "--no-save", "sh", "-c", "echo unasked >>log")
    quitter.send_signal(signal.SIGINT)
    assert quitter.wait() == 130 and "1 ahead" in last.stderr.readline()
    holder.kill()
    assert last.wait() == 0
    assert (ctl.folder / "log").read_text().split() == ["unasked", "last"]


def test_other_work_is_recorded_and_warned_of(ctl):
    if os.cpu_count() > 8:
        pytest.skip("would have to load too many CPUs")
    spinners = [ctl.spawn("sh", "-c", "while :; do :; done") for _ in range(2)]
    before = sum(map(cpu_seconds, spinners))
    result = ctl.json("run", "--no-save", "sleep", "1.1")
    spun = sum(map(cpu_seconds, spinners)) - before
    run = first_run(result)
    wall, other = number(run, "wall-clock"), run["otherWork"]
    assert other["cpus"] == os.cpu_count()
    assert min(spun, wall) / 4 < other["cpuSeconds"] < (other["cpus"] + 1) * wall
    if other["cpuSeconds"] > 0.85 * wall:
        assert any("other work" in warning for warning in result["warnings"])


def cpu_seconds(child):
    fields = pathlib.Path(f"/proc/{child.pid}/stat").read_text().split()
    return (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")


def test_metrics_that_need_no_counter_take_no_further_pass(ctl):
    run = first_run(ctl.json("run", "--no-multiplex", "-m", "faults,maxrss,task-clock", "sh", "-c",
                             "echo >>passes"))
    assert list(run["metrics"]) == ["faults", "maxrss", "task-clock"]
    assert (ctl.folder / "passes").read_text() == "\n"
    assert "-I" in ctl("run", "--no-multiplex", "-I", "1s", "true", status=125).stderr
