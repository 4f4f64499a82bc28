"""bench: its order of work, its failures, and its likeness to hyperfine."""

import csv
import json
import os
import pathlib
import re
import shutil
import signal
import subprocess

import pytest

from harness import ALICE, number, wait_for

needs_hyperfine = pytest.mark.skipif(not shutil.which("hyperfine"), reason="needs hyperfine")
needs_valgrind = pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
SIMULATED = "simulated-instructions"


def log(word):
    return f"echo {word} >>log"


def logged(folder):
    return (folder / "log").read_text().split() if (folder / "log").exists() else []


def runs_of(result):
    return [variant["runs"] for variant in result["variants"]]


def test_every_run_has_every_metric_and_prepare_is_not_counted(ctl):
    result = ctl.json("bench", "-N", "-r", "3", "-p", "touchmb 32", "touchmb 1", user=ALICE)
    (runs,) = runs_of(result)
    assert len(runs) == 3
    for run in runs:
        assert 256 < number(run, "page-faults") < 600
        assert number(run, "maxrss") < 16 << 20
        assert {"wall-clock", "task-clock", "user-time", "cpi"} <= set(run["metrics"])
    assert ctl.json("show", "last", user=ALICE)["variants"] == result["variants"]


def test_each_round_holds_every_variant(ctl, folder):
    ctl("bench", "-r", "3", log("A"), log("B"))
    order = logged(folder)
    assert [sorted(order[i:i + 2]) for i in (0, 2, 4)] == [["A", "B"]] * 3 and len(order) == 6


def test_the_order_of_the_steps(ctl, folder):
    steps = [word for step in ("check", "setup", "prepare", "cleanup")
             for word in (f"--{step}", log(step + "{v}"))]
    done = ctl("bench", "-w", "1", "-r", "1", "-L", "v", "1,2", "--before", log("before"),
               "--finally", log("finally"), *steps, log("run{v}"))
    assert logged(folder) == ("check1 check2 before setup1 prepare1 run1 prepare1 run1 cleanup1 "
                              "setup2 prepare2 run2 prepare2 run2 cleanup2 finally").split()
    assert "one after another" in done.stderr


@pytest.mark.parametrize("flags", [
    ("--check", "test {v} = 1"), ("-m", "no-such-event"), ("--pin", "8000"),
    ("--input", "missing"), ("--export-json", "missing/out.json"), ("--before", "false"),
])
def test_nothing_runs_after_a_failed_check(ctl, folder, flags):
    ctl("bench", "-L", "v", "1,2", "--before", log("before"), "--finally", log("finally"),
        "-s", log("setup"), *flags, log("run"), status=2)
    assert logged(folder) == []


def test_a_failed_setup_restores_and_keeps_what_finished(ctl, folder):
    done = ctl("bench", "-r", "2", "-L", "v", "1,2", "--finally", log("finally"), "--export-json",
               "new.json", "-s", "test {v} = 1 || { echo no such profile >&2; exit 3; }",
               "true", status=2)
    assert "status 3: no such profile" in done.stderr
    assert logged(folder) == ["finally"]
    assert [len(runs) for runs in runs_of(ctl.json("show", "last"))] == [2, 0]
    assert len(json.loads((folder / "new.json").read_text())["results"]) == 1


@pytest.mark.parametrize("to_group", [False, True])
def test_ctrl_c_restores_and_keeps_what_finished(ctl, folder, to_group):
    child = ctl.popen("bench", "--json", "-r", "2", "-s", "true", "--finally", log("finally"),
                      "true", "touch started; exec sleep 600", start_new_session=True)
    wait_for((folder / "started").exists, "the second variant")
    (os.killpg if to_group else os.kill)(child.pid, signal.SIGINT)
    first, second = runs_of(json.loads(child.communicate()[0]))
    assert child.returncode == 2 and logged(folder) == ["finally"]
    assert [run["end"] for run in first + second] == ["exited", "exited", "interrupted"]


def test_each_run_gets_its_own_counts(ctl):
    result = ctl.json("bench", "-N", "-r", "20", "touchmb 1", "touchmb 4", "touchmb 8")
    for megabytes, runs in zip((1, 4, 8), runs_of(result)):
        assert len(runs) == 20
        for run in runs:
            assert 0 < number(run, "page-faults") - 256 * megabytes < 400


# The third of them waits for the file "go".
THIRD_WAITS = "echo >>log; test $(wc -l <log) != 3 || until test -e go; do sleep 0.01; done"


def wait_for_third(folder):
    wait_for(lambda: (folder / "log").exists() and (folder / "log").stat().st_size == 3, "run 3")


@pytest.mark.parametrize("end", ["kill", "stop"])
@pytest.mark.parametrize("words, statuses", [
    ([THIRD_WAITS], ["whole", "whole", "lost"]), (["-p", THIRD_WAITS, "true"], ["whole", "whole"]),
])
def test_a_daemon_that_goes_away_costs_no_finished_run(ctl, daemon, folder, end, words, statuses):
    child = ctl.popen("bench", "--json", "-r", "9", "--finally", "touch restored", *words)
    wait_for_third(folder)
    getattr(daemon, end)()
    (folder / "go").touch()
    (runs,) = runs_of(json.loads(child.communicate()[0]))
    assert child.returncode == 2 and (folder / "restored").exists()
    assert ["whole" if run["metrics"]["task-clock"]["status"] == "counted" else "lost"
            for run in runs] == statuses


def sleeps_throughout(pid):
    """Whether a process and all its descendants are asleep."""
    task = pathlib.Path(f"/proc/{pid}/task/{pid}")
    try:
        return (all(map(sleeps_throughout, (task / "children").read_text().split()))
                and "\nState:\tR" not in (task / "status").read_text())
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_slow_daemon_counts_no_run_into_the_next_prepare(ctl, daemon, folder):
    """The first run freezes the daemon, and each prepare step notes the daemon's state."""
    pid = daemon.process.pid
    freeze = (f"test -e frozen && exit; kill -STOP {pid}; "
              f"until grep -q '^State:.T' /proc/{pid}/status; do :; done; : >frozen")
    child = ctl.popen("bench", "-r", "2", "-p", f"cut -d' ' -f3 /proc/{pid}/stat >>log", freeze)
    try:
        wait_for((folder / "frozen").exists, "the first run")
        wait_for(lambda: sleeps_throughout(child.pid), "the client to wait for the daemon")
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert child.wait() == 0
    assert [state == "T" for state in logged(folder)] == [False, False]


def test_ctrl_c_in_a_prepare_step_spoils_no_finished_run(ctl, folder):
    child = ctl.popen("bench", "--json", "-r", "9", "-p", THIRD_WAITS, "true")
    wait_for_third(folder)
    child.send_signal(signal.SIGINT)
    (runs,) = runs_of(json.loads(child.communicate()[0]))
    assert [run["end"] for run in runs] == ["exited"] * 2


def test_a_failed_finally_is_a_failure(ctl):
    assert "--finally" in ctl("bench", "-r", "1", "--finally", "false", "true", status=2).stderr


def test_a_timeout_leaves_no_process_and_keeps_the_rest(ctl, folder):
    result = ctl.json("bench", "-r", "2", "--timeout", "1s", "sleep 0.01",
                      "sleep 60 & echo $! >>log; wait", status=2)
    quick, slow = result["variants"]
    assert quick["summary"]["wall-clock"]["n"] == 2
    assert [run["end"] for run in slow["runs"]] == ["timedOut"] * 2 and not slow.get("summary")
    assert logged(folder) and not any(os.path.exists(f"/proc/{pid}") for pid in logged(folder))


@pytest.mark.parametrize("flag", ["--export-json", "--export-csv", "--export-markdown", "-o"])
def test_a_failure_keeps_an_old_file(ctl, folder, flag):
    (folder / "old").write_text("precious")
    done = ctl("bench", "-r", "3", flag, "old", "true", "exit 3", status=2)
    assert (folder / "old").read_text() == "precious" and "status 3" in done.stderr
    assert [len(runs) for runs in runs_of(ctl.json("show", "last"))] == [3, 1]


def test_ignored_failures_count(ctl):
    done = ctl("bench", "-i", "-r", "2", "-f", "hyperfine", "exit 3", "kill -SEGV $$")
    assert [r["exit_codes"] for r in json.loads(done.stdout)["results"]] == [[3, 3], [139, 139]]


def test_m_is_runs_or_metrics(ctl):
    (runs,) = runs_of(ctl.json("bench", "-m", "4", "-M", "4", "-m", "maxrss,page-faults", "true"))
    assert [list(run["metrics"]) for run in runs] == [["maxrss", "page-faults"]] * 4


def test_input_output_pin_and_aslr(ctl, folder):
    (folder / "in").write_text("fed\n")
    assert ctl("bench", "-r", "2", "--input", "in", "--show-output", "cat").stdout.count("fed") == 2
    ctl("bench", "-r", "1", "--output", "pipe", "test -p /dev/stdout && head -c 1M /dev/zero")

    cpu = min(os.sched_getaffinity(0))
    ctl("bench", "-r", "1", "--pin", cpu, "--no-aslr", "--output", "./out",
        "cat /proc/self/personality /proc/self/status")
    text = (folder / "out").read_text()
    assert int(text.split()[0], 16) & 0x40000 and f"Cpus_allowed_list:\t{cpu}\n" in text
    assert ctl.json("bench", "-r", "1", "--show-output", "echo noise")["variants"]


def test_the_table_and_the_gate(ctl):
    flags = ("bench", "-N", "-r", "5", "-u", "second", "--fail-above", "page-faults=20%")
    table = ctl(*flags, "touchmb 1", "touchmb 4", status=1).stdout
    assert re.search(r"page-faults +mean ± stdev +median +min … max +outliers +change", table)
    assert "higher" in table and "failed: page-faults" in table and " ms" not in table
    ctl(*flags, "touchmb 1", "touchmb 1")


def test_styles(ctl):
    def run(style):
        return ctl("bench", "-N", "-r", "5", "--style", style, "sleep 0.05")

    full, basic, none = run("full"), run("basic"), run("none")
    assert "\x1b[1m" in full.stdout and re.search(r"\d/5, \d+:\d\d left", full.stderr)
    assert "\x1b" not in basic.stdout + basic.stderr
    assert none.stdout + none.stderr == ""


@pytest.mark.parametrize("flags, advice", [
    (("--export-asciidoc", "f"), "--export-markdown"), (("--reference-name", "x"), "--reference"),
    (("--sort", "x"), "mean-time"), (("--output", "f"), "./f"),
    (("--output", "null", "--output", "pipe"), "--output"), (("--ignore-failure=1,x",), "1,2"),
    (("-P", "n", "0.5", "2"), "-D"), (("-P", "n", "3", "2"), "empty"),
    (("-P", "n", "1", "99999999999"), "more than"), (("-D", "1"), "-P"),
    (("-L", "n", "1", "-L", "n", "2"), "twice"), (("-n", "a", "-n", "b"), "-n"),
    (("-p", "a", "-p", "b"), "--prepare"), (("-m", "5", "-M", "3"), "--max-runs"),
    (("-N", "echo 'a"), "quote"), (("--fail-above", "maxrss=1%"), "compare"),
])
def test_usage_errors(offline, flags, advice):
    assert advice in offline("bench", *flags, "true", status=2).stderr


def shape(item):
    if isinstance(item, dict):
        return {key: shape(item[key]) for key in item if key != "memory_usage_byte"}
    return [shape(each) for each in item] if isinstance(item, list) else type(item)


def slow(command):
    """hyperfine fails if the time that it subtracts for the shell leaves nothing."""
    return f"sleep 0.05; {command}"


@needs_hyperfine
@pytest.mark.parametrize("line", [
    ["-r", "1", slow(log("a"))],
    ["-w1", "--runs=2", "-s", log("s{a}"), "-p", log("p"), "-c", log("c"), "-L", "a", "1,2",
     slow(":")],
    ["-N", "-M", "2", "-L", "a", r"1\,2,,3", "-L", "b", "x,{a}", "echo {a}{b}", "true {b}{a}"],
    ["-m", "2", "-M", "2", "-P", "n", "1", "3", "-n", "n{n}", slow(log("{n}"))],
    ["-N", "-r", "2", "-P", "n", "0.1", "0.3", "-D", "0.10", "-u", "second", "true {n}"],
    ["-r", "2", "-n", "first", "-p", log("p1"), "-p", log("p2"), slow(log("a")), slow(log("b"))],
    ["-r", "2", "-N", "--output=null", r"""sh -c 'echo "$@" >>log' - a\ b "c\"d" $e #f"""],
    ["-r", "2", "-S", "bash --norc", "-i", "--style", "basic", slow(log("${BASH:+bash}")),
     slow("exit 4")],
])
def test_hyperfines_command_lines_do_the_same(ctl, folder, line):
    def outcome(run):
        run([*line, "--export-json", "j", "--export-csv", "c", "--export-markdown", "m"])
        results = json.loads((folder / "j").read_text())["results"]
        table = list(csv.reader((folder / "c").read_text().splitlines()))
        words = logged(folder)
        (folder / "log").unlink(missing_ok=True)
        return {
            "ran": words if "-s" in line else sorted(words),
            "json": shape(results),
            "variants": [(r["command"], r.get("parameters"), r["exit_codes"]) for r in results],
            "csv": [table[0]] + [row[:1] + row[8:] for row in table[1:]],
            "markdown": (folder / "m").read_text().splitlines()[:2],
        }

    theirs = outcome(lambda words: subprocess.run(["hyperfine", *words], cwd=folder, check=True,
                                                  capture_output=True))
    assert outcome(lambda words: ctl("bench", *words)) == theirs


@needs_valgrind
def test_a_simulated_gate_sees_two_percent_and_nothing_else(ctl):
    def gate(rounds, status):
        return ctl.json("bench", "-N", "-r", "2", "-m", SIMULATED, "--fail-above",
                        f"{SIMULATED}=1%", "rounds 2000000", f"rounds {rounds}", status=status,
                        user=ALICE)

    gate(2040000, 1)
    runs = sum(runs_of(gate(2000000, 0)), [])
    assert len({number(run, SIMULATED) for run in runs}) == 1
    assert all(list(run["metrics"]) == [SIMULATED] for run in runs)


@needs_valgrind
def test_simulation_is_a_pass_of_its_own_and_includes_children(ctl, folder):
    result = ctl.json("bench", "-r", "1", "-m", f"{SIMULATED},maxrss", "-p", log("p"),
                      "rounds 5000000", "rounds 5000000; rounds 5000000; :", "(:); :",
                      env={"TMPDIR": str(folder)})
    (one,), (two,), (forked,) = runs_of(result)
    assert number(two, SIMULATED) / number(one, SIMULATED) == pytest.approx(2, rel=0.03)
    assert "reason" not in two["metrics"][SIMULATED]
    assert "too high" in forked["metrics"][SIMULATED]["reason"]
    assert number(one, "maxrss") < 16 << 20
    assert logged(folder) == ["p"] * 6 and os.listdir(folder) == ["log"]


def test_simulation_without_valgrind(ctl, programs):
    done = ctl("bench", "-m", SIMULATED, "rounds 1", env={"PATH": str(programs)}, status=2)
    assert "install" in done.stderr


@needs_valgrind
@pytest.mark.parametrize("flags, n_runs", [(["-m", SIMULATED], 2),
                                           (["-m", f"{SIMULATED},maxrss", "-r", 5], 5)])
def test_a_steady_simulation_is_made_twice(ctl, folder, flags, n_runs):
    result = ctl.json("bench", "-N", *flags, "-p", f"sh -c '{log('p')}'", "rounds 1000")
    (runs,) = runs_of(result)
    assert len(runs) == n_runs and len({number(run, SIMULATED) for run in runs}) == 1
    assert len(logged(folder)) == (2 if n_runs == 2 else n_runs + 2)
    assert n_runs == 2 or "first two" in runs[-1]["metrics"][SIMULATED]["reason"]


@needs_valgrind
def test_a_varying_simulation_is_made_every_time(ctl):
    result = ctl.json("bench", "-M", 3, "-m", SIMULATED, "exec rounds 1${HYPERFINE_ITERATION}000")
    assert len({number(run, SIMULATED) for run in runs_of(result)[0]}) == 3


def is_stopped(pid):
    return "State:\tT" in pathlib.Path(f"/proc/{pid}/status").read_text()


def test_a_suspended_run_is_made_again(ctl, folder):
    child = ctl.popen("bench", "--json", "-r", 3, THIRD_WAITS, "true", preexec_fn=os.setpgrp)
    wait_for_third(folder)
    os.killpg(child.pid, signal.SIGSTOP)
    wait_for(lambda: is_stopped(child.pid), "the client to stop")
    os.killpg(child.pid, signal.SIGCONT)
    (folder / "go").touch()
    stdout, stderr = child.communicate()
    result = json.loads(stdout)
    first, second = runs_of(result)
    assert [run["end"] for run in first] == ["exited", "exited", "interrupted", "exited"]
    assert len(second) == result["variants"][0]["summary"]["wall-clock"]["n"] == 3
    assert "Ctrl-Z" in stderr and first[2]["repeated"]


def test_outputs_iterations_and_conclude(ctl, folder):
    ctl("bench", "-w", 1, "-r", 2, "--output=./a.log", "echo A", "--output=./b.log", "echo B")
    assert [(folder / name).read_text() for name in ("a.log", "b.log")] == ["A\n", "B\n"]
    ctl("bench", "-w", 1, "-r", 2, "-p", log("p"), "-C", log("c"), log("$HYPERFINE_ITERATION"))
    assert logged(folder) == "p warmup-0 c p 0 c p 1 c".split()


def test_only_the_listed_statuses_are_ignored(ctl):
    result = ctl.json("bench", "-r", 2, "--ignore-failure=1,2", "exit 1", "exit 2")
    assert [variant["summary"]["wall-clock"]["n"] for variant in result["variants"]] == [2, 2]
    result = ctl.json("bench", "-r", 2, "--ignore-failure=1,2", "exit 1", "exit 3", status=2)
    assert [bool(variant.get("summary")) for variant in result["variants"]] == [True, False]


def test_reference_comes_first_and_sort_goes_by_time(ctl, folder):
    result = ctl.json("bench", "-N", "-r", 1, "-L", "n", "1,2", "--reference", "touchmb 3",
                      "--reference-name", "base", "--sort", "mean-time", "--export-markdown", "m",
                      "touchmb {n}")
    times = {v["name"]: number(v["runs"][0], "wall-clock") for v in result["variants"]}
    assert list(times) == ["base", "touchmb 1", "touchmb 2"]
    assert re.findall("`(.*)`", (folder / "m").read_text()) == sorted(times, key=times.get)


@pytest.mark.parametrize("command, word", [
    ("true && sleep 1", "&&"), ("true | cat", "|"), ("true 2>x", "2>x"), ("true a; b", "a;"),
    ("true '&&' \\; a&b \">\" # |", None),
])
def test_an_operator_without_a_shell_is_warned_of(ctl, command, word):
    warnings = ctl.json("bench", "-N", "-r", 1, "--no-save", command)["warnings"]
    assert [w.split()[3] for w in warnings if "no shell" in w] == ([word] if word else [])


def test_a_suite_judges_each_case_against_its_own_base(ctl):
    def suite(builds, *gates, status=0):
        return ctl("bench", "-N", "-r", 4, "-L", "build", builds, "-L", "case", "1,2", "--against",
                   "build", *gates, "touchmb {case}{build}", status=status)

    suite("0,1", "--fail-above", "page-faults=20%")
    suite("0,1", "--fail-above", "page-faults=20%", "--fail-above", "page-faults=2%@touchmb 21",
          status=1)
    assert ctl.json("show", "last")["against"] == "build"
    suite("5,0", "--fail-below", "page-faults=25%", status=1)
    assert "two values" in suite("0", status=2).stderr


def test_a_server_is_counted_while_the_command_loads_it(ctl, folder):
    for name in ("ask", "answer"):
        os.mkfifo(folder / name)
    server = ctl.spawn("sh", "-c", "while read n <ask; do touchmb $n; echo >answer; done")
    result = ctl.json("bench", "-r", 3, "--pid", server.pid, "-L", "n", "4,8", "-p", "touchmb 32",
                      "echo {n} >ask; read _ <answer; touchmb 32")
    for variant, megabytes in zip(result["variants"], (4, 8)):
        assert str(server.pid) in variant["counted"] and len(variant["runs"]) == 3
        for run in variant["runs"]:
            assert 0 < number(run, "page-faults") - 256 * megabytes < 400


def test_the_table_is_short_unless_details_are_asked_for(ctl):
    def lines(*flags):
        return ctl("bench", "-N", "-r", 3, "--no-save", *flags, "touchmb 1",
                   "touchmb 2").stdout.splitlines()

    assert len(lines()) <= 20 < len(lines("--details"))


def test_what_a_prepare_step_leaves_running_is_not_counted(ctl, folder):
    for name in ("go", "over"):
        os.mkfifo(folder / name)
    result = ctl.json("bench", "-r", 4, "-p",
                      "test $HYPERFINE_ITERATION != 1 || (read _ <go; touchmb 32; echo >over) &",
                      "test $HYPERFINE_ITERATION != 2 || { echo >go; read _ <over; }")
    assert [0 < number(run, "page-faults") < 1000 for run in runs_of(result)[0]] == 4 * [True]


def test_each_of_many_runs_has_its_own_numbers_and_end_and_is_stored_so(ctl):
    result = ctl.json("bench", "-r", 40, "-i",
                      "touchmb $((HYPERFINE_ITERATION % 5 * 4 + 1)); "
                      "exit $((HYPERFINE_ITERATION % 7 == 3))")
    assert [(number(run, "page-faults") // 1024, run["exitCode"])
            for run in runs_of(result)[0]] == [(i % 5, i % 7 == 3) for i in range(40)]
    assert ctl.json("show", result["id"])["variants"] == result["variants"]


def test_runs_share_a_session_until_one_leaves_a_process(ctl, folder):
    os.mkfifo(folder / "go")
    ctl("bench", "-r", 4, "--no-save",
        log("$PERFMON_REGIONS") + "; test $HYPERFINE_ITERATION != 1 || { read _ <go & }")
    (folder / "go").write_text("\n")
    first, second, third, fourth = logged(folder)
    assert first == second and len({second, third, fourth}) == 3
