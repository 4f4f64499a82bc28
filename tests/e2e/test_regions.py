"""Named regions, from C and from Python, and the Python module's client for the socket."""

import json
import os
import shutil

import pytest

from harness import ALICE, PATIENCE, SOURCE, first_run, number

# The workload `regions`, as far as these tests need it in both languages.
TWIN = """
import mmap, os, sys, threading, perfmond

def do(steps):
    threads = []
    for i, step in enumerate(steps):
        if step[0] in "+-":
            assert (perfmond.region_begin if step[0] == "+" else perfmond.region_end)(step[1:])
        elif step == "fork":
            os.fork()
        elif step == "thread":
            threads.append(threading.Thread(target=do, args=[steps[i + 1:]]))
            threads[-1].start()
        else:
            with mmap.mmap(-1, int(step) * mmap.PAGESIZE, mmap.MAP_PRIVATE) as memory:
                memory.madvise(mmap.MADV_NOHUGEPAGE)
                for offset in range(0, len(memory), mmap.PAGESIZE):
                    memory[offset] = 1
    for thread in threads:
        thread.join()

do(sys.argv[1:])
if "fork" in sys.argv:
    try:
        os.wait()
    except ChildProcessError:
        pass
"""


@pytest.fixture
def python(folder):
    """The words that run a script which can import perfmond."""
    shutil.copy(SOURCE / "client" / "lib" / "perfmond.py", folder)
    return ["/usr/bin/python3", "-SBc"]


@pytest.fixture(params=["c", "python"])
def program(request, python):
    return ["regions"] if request.param == "c" else [*python, TWIN]


def regions(run):
    return {part["name"]: part for part in run.get("parts", []) if part.get("group") == "region"}


def measure(ctl, *command):
    result = ctl.json("run", "--no-save", "-m", "page-faults,wall-clock", *command, user=ALICE)
    return regions(first_run(result)), result["warnings"]


def test_a_hundred_regions_get_their_own_faults(ctl, program):
    steps = [step for i in range(100) for step in (f"+r{i}", 1000 + i, f"-r{i}", 50)]
    found, _ = measure(ctl, *program, "+first", 1, "-first", *steps)
    for i in range(100):
        assert number(found[f"r{i}"], "page-faults") == pytest.approx(1000 + i, rel=0.01)
        assert number(found[f"r{i}"], "calls") == 1


def test_regions_nest_repeat_and_recurse(ctl, program):
    found, _ = measure(ctl, *program, "+outer", 1000, *3 * ["+inner", 500, "-inner"], "+outer",
                       700, "-outer", "-outer", 900)
    assert [number(found[name], "calls") for name in ("outer", "inner")] == [2, 3]
    assert number(found["outer"], "page-faults") == pytest.approx(3200, abs=50)
    assert number(found["inner"], "page-faults") == pytest.approx(1500, abs=50)
    assert number(found["outer"], "wall-clock") > number(found["inner"], "wall-clock") > 0


@pytest.mark.parametrize("split", ["thread", "fork"])
def test_overlapping_calls_count_nothing_twice(ctl, program, split):
    found, warnings = measure(ctl, *program, "+first", "-first", split,
                              *20 * ["+work", 250, "-work"])
    assert number(found["work"], "calls") == 40
    # A forked Python also copies pages of its own.
    assert 10000 <= number(found["work"], "page-faults") < 12000
    assert not [warning for warning in warnings if "region" in warning]


def test_unbalanced_regions_are_reported(ctl):
    found, warnings = measure(ctl, "regions", "-stray", "+open", 100)
    assert found["open"]["metrics"]["page-faults"]["status"] == "partial"
    assert number(found["stray"], "page-faults") is None
    assert sum('"open"' in warning or '"stray"' in warning for warning in warnings) == 2


def test_names_stay_text(ctl, program):
    names = ['a "b" \\ c', "\x1b[31m\n", "größe", "\x01" * 100]
    steps = [sign + name for name in names for sign in "+-"]
    assert list(measure(ctl, *program, *steps)[0]) == names
    table = ctl("run", "--no-save", *program, *steps).stderr
    assert "größe" in table and "calls" in table and "\x1b" not in table


def test_bad_and_too_many_names_fail_the_mark_alone(ctl):
    for name in ("", "x" * 101):
        ctl("run", "--no-save", "regions", "+" + name, status=1)
    steps = [f"{sign}r{i}" for i in range(300) for sign in "+-"]
    result = ctl.json("run", "--no-save", "-m", "faults", "regions", *steps, status=1)
    assert len(regions(first_run(result))) == 256
    assert any("first 256 regions" in warning for warning in result["warnings"])


def test_a_program_may_close_the_connection(ctl):
    found, _ = measure(ctl, "regions", "+a", "close", 300, "-a")
    assert number(found["a"], "page-faults") == pytest.approx(300, abs=30)


def test_outside_perfmonctl_nothing_happens(offline, program):
    child = offline.spawn(*program, "+a", 1, "-a", "-b", env={"PERFMON_REGIONS": ""})
    assert child.communicate(timeout=PATIENCE) == ("", "") and child.returncode == 0


def test_a_missing_daemon_only_fails_the_marks(offline):
    child = offline.spawn("regions", "+a", "-a", env={"PERFMON_REGIONS": f"1:{offline.folder}/no"})
    assert child.communicate(timeout=PATIENCE) == ("", "") and child.returncode == 1


def test_each_run_of_a_benchmark_has_its_own_regions(ctl):
    result = ctl.json("bench", "-N", "-r", 4, "-w", 1, "-p", "regions +prepared -prepared",
                      "regions +a 500 -a", "regions +a 900 -a +a -a")
    for variant, calls, pages in zip(result["variants"], (1, 2), (500, 900)):
        assert len(variant["runs"]) == 4
        for found in map(regions, variant["runs"]):
            assert list(found) == ["a"] and number(found["a"], "calls") == calls
            assert number(found["a"], "page-faults") == pytest.approx(pages, abs=20)


@pytest.mark.parametrize("region, status", [("grows", 1), ("stays", 0), ("absent", 2)])
def test_a_region_is_gated_like_the_whole(ctl, region, status):
    for pages in (1000, 1500):
        ctl("run", "-r", 3, "-m", "page-faults", "--tag", f"pages={pages}", "regions",
            "+first", "-first", "+grows", pages, "-grows", "+stays", 1000, "-stays")
    gate = ctl("compare", "pages=1000", "pages=1500", "--fail-above",
               f"page-faults=20%@region:{region}", status=status)
    assert region in gate.stdout + gate.stderr


@pytest.mark.parametrize("by", ["function", "process"])
def test_regions_stay_out_of_the_sum_of_parts(ctl, by):
    run = first_run(ctl.json("run", "--by", by, "-m", "page-faults", "regions", "+a", 900, "-a"))
    assert number(regions(run)["a"], "page-faults") == pytest.approx(900, abs=30)
    assert sum(number(part, "page-faults") for part in run["parts"]
               if part.get("group") != "region") == pytest.approx(number(run, "page-faults"))


def test_regions_stay_out_of_perfs_formats(ctl):
    done = ctl("run", "-x,", "--no-save", "-m", "page-faults", "regions", "+a", 900, "-a")
    assert done.stdout.count("page-faults") == 1


def test_python_regions_end_after_an_exception(ctl, python):
    script = """if True:
        import perfmond
        @perfmond.region("f")
        def f():
            with perfmond.region("g"):
                raise SystemExit
        f()"""
    found, _ = measure(ctl, *python, script)
    assert {name: part["metrics"]["calls"]["status"] for name, part in found.items()} == {
        "f": "counted", "g": "counted"}


def test_the_python_client_calls_streams_and_raises(ctl, python):
    script = """if True:
        import json, os, perfmond
        with perfmond.Client() as daemon:
            session = daemon.call("Start", [os.pidfd_open(os.getpid())], target={"pidfd": True},
                                  metrics=["task-clock"], intervalNs=10**7, durationNs=3 * 10**7)
            replies = list(daemon.stream("Watch", **session))
            try:
                daemon.call("Start", target={"pid": os.getpid()}, metrics=["page-fualts"])
            except perfmond.Error as error:
                print(json.dumps([replies, error.name, str(error)]))"""
    stdout, stderr = ctl.spawn(*python, script, user=ALICE).communicate(timeout=PATIENCE)
    assert stdout, stderr
    replies, name, text = json.loads(stdout)
    assert "interval" in replies[0] and first_run(replies[-1]["result"])["end"] == "stopped"
    assert name == "MetricUnavailable" and "page-faults" in text


def test_regions_reach_a_private_daemon(offline):
    if os.path.exists("/run/perfmond.sock"):
        pytest.skip("this machine has a daemon, so no private one would start")
    del offline.env["PERFMON_SOCKET"]
    result = offline.json("run", "--no-save", "-m", "wall-clock", "regions", "+a", "-a", user=ALICE)
    assert number(regions(first_run(result))["a"], "wall-clock") > 0
