"""--by function and --by process. Most tests sample every page fault, and so need no luck."""

import json
import os
import pathlib
import re
import shutil
import subprocess

import pytest

from harness import ALICE, BOB, SOURCE, VarlinkError, first_run, number

FAULTS = ("-m", "page-faults", "--sample-period", 1)
BY_FUNCTION = {"by": ["function"], "metrics": ["page-faults"], "samplePeriod": 1, "save": False}

needs_cc = pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")

TOUCH = """
#include <sys/mman.h>
#include <unistd.h>
#define TOUCH(n) do { long size = getpagesize(); \\
    volatile char *p = mmap(0, n * size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); \\
    madvise((void *)p, n * size, MADV_NOHUGEPAGE); \\
    for (long i = 0; i < n; i++) p[i * size] = 1; } while (0)
"""
SIMPLE = "static void hidden(void) { TOUCH(300); } int main(void) { hidden(); }"


def compile_c(folder, name, text, *flags):
    subprocess.run(["gcc", "-o", folder / name, "-xc", "-", *flags], input=TOUCH + text, text=True,
                   check=True)
    return folder / name


def profile(ctl, *command, by="function", flags=FAULTS, **options):
    return first_run(ctl.json("run", "--no-save", "--by", by, *flags, "--", *command, **options))


def value_of(run, name, group=None, metric="page-faults"):
    """Of the one part with that name, and with that group if one is given."""
    part, = (p for p in run["parts"] if p["name"] == name and group in (None, p.get("group")))
    return part["metrics"][metric]


def assert_faults(run, name, group, pages):
    """A function may also fault on its own code and stack."""
    assert pages <= value_of(run, name, group)["value"] <= pages + 8


def assert_parts_add_up(run, metric):
    assert sum(number(p, metric) for p in run["parts"]) == pytest.approx(number(run, metric))


def waiting_shares(ctl, program="shares", **options):
    process = ctl.spawn(program, "touch", "-", **options)
    assert process.stdout.readline() == "ready\n"

    def tell(pages):
        print(pages, file=process.stdin, flush=True)
        assert process.stdout.readline() == "done\n"

    process.tell = tell
    return process


@pytest.mark.parametrize("user", [None, ALICE])
def test_three_functions_get_their_faults(ctl, user):
    run = profile(ctl, "shares", "touch", 300, user=user)
    for name, pages in (("one", 300), ("three", 900), ("six", 1800)):
        assert_faults(run, name, "shares", pages)
    assert run["metrics"]["page-faults"]["status"] == "counted"
    assert value_of(run, "six")["status"] == "scaled"
    assert_parts_add_up(run, "page-faults")


def test_the_usual_period_gives_an_estimate_with_its_error(ctl):
    run = profile(ctl, "shares", "touch", 700, flags=("-m", "page-faults"))
    six = value_of(run, "six")
    # Each CPU that it moves to has a period under way.
    assert six["value"] == pytest.approx(4200, abs=7 * (os.cpu_count() + 2))
    assert six["value"] == 7 * six["sampleCount"] and 50 < six["standardError"] < 200
    assert_parts_add_up(run, "page-faults")


def test_time_is_divided_too(ctl):
    """A busy machine moves a share by under a point. make bench holds them to three."""
    run = profile(ctl, "shares", "weave", 100_000_000, flags=("-m", "task-clock"), user=ALICE)
    times = [value_of(run, name, "shares", "task-clock")["value"]
             for name in ("one", "three", "six")]
    assert [time / sum(times) for time in times] == pytest.approx([0.1, 0.3, 0.6], abs=0.08)
    assert run["metrics"]["task-clock"]["status"] == "counted"
    assert_parts_add_up(run, "task-clock")


def test_brief_processes_have_the_names_that_they_executed(ctl):
    run = profile(ctl, "sh", "-c", "for n in 10 20 30; do shares touch ${n}0; done; true",
                  by="process", user=ALICE)
    faults = sorted(number(p, "page-faults") for p in run["parts"] if p["name"] == "shares")
    assert len(faults) == 3 and faults[0] > 1000
    assert faults[2] - faults[0] == pytest.approx(2000, abs=300)
    assert len({p["pid"] for p in run["parts"] if p["name"] in ("sh", "shares")}) == 4
    assert_parts_add_up(run, "page-faults")


def test_functions_within_processes(ctl):
    run = profile(ctl, "sh", "-c", "shares touch 100; shares touch 200", by="process,function")
    sixes = {p["pid"]: number(p, "page-faults") for p in run["parts"] if p["name"] == "six"}
    assert sorted(sixes.values()) == pytest.approx([600, 1200], abs=8)


@needs_cc
@pytest.mark.skipif(not shutil.which("make"), reason="needs make")
def test_a_parallel_build_agrees_with_each_compilers_rusage(ctl, folder):
    (folder / "Makefile").write_text(
        f"VPATH = {SOURCE}/common/base\n"
        f"CC = gcc -wrapper usage,usage.log -D_GNU_SOURCE -I{SOURCE}\n"
        "all: buffer.o cpulist.o strv.o tree.o\n")
    run = profile(ctl, "make", "-sj2", by="process", env={"MAKEFLAGS": ""})
    usage = {int(pid): int(faults) for pid, _, faults
             in map(str.split, (folder / "usage.log").read_text().splitlines())}
    compilers = [p for p in run["parts"] if p["name"] == "cc1"]
    assert len(compilers) == 4
    for part in compilers:
        # rusage also has the faults that the kernel takes for it in exec, or takes again.
        assert number(part, "page-faults") == pytest.approx(usage[part["pid"]], rel=0.2)


@needs_cc
@pytest.mark.parametrize("flags", [["-no-pie"], ["-pie", "-fPIE"]])
def test_libraries_and_mangled_names(ctl, folder, flags):
    compile_c(folder, "liblinked.so", "void linked(void) { TOUCH(100); }", "-shared", "-fPIC")
    for name in ("first", "second"):
        compile_c(folder, f"{name}.so", "void plugin(void) { TOUCH(200); }", "-shared", "-fPIC")
    program = compile_c(folder, "main", """
        #include <dlfcn.h>
        void linked(void), cxx(void) __asm__("_ZN5shape4areaEi");
        void rust(void) __asm__("_ZN4calc5parse17h0123456789abcdefE");
        void rust_v0(void) __asm__("_RNvCs1234_4calc4eval");
        void cxx(void) { TOUCH(300); } void rust(void) { TOUCH(400); }
        void rust_v0(void) { TOUCH(500); }
        static void load(const char *path) {
            void *library = dlopen(path, RTLD_NOW);
            ((void (*)(void))dlsym(library, "plugin"))();
            dlclose(library);
        }
        int main(void) { linked(); cxx(); rust(); rust_v0(); load("./first.so");
                         load("./second.so"); }
        """, *flags, f"-L{folder}", "-llinked", "-ldl", f"-Wl,-rpath,{folder}")
    run = profile(ctl, program)
    for row in (("linked", "liblinked.so", 100), ("plugin", "first.so", 200),
                ("plugin", "second.so", 200), ("shape::area(int)", "main", 300),
                ("calc::parse", "main", 400), ("calc::eval", "main", 500)):
        assert_faults(run, *row)


@needs_cc
def test_a_stripped_binary_says_so_until_its_debug_file_is_found(ctl, folder):
    program = compile_c(folder, "bare", SIMPLE, "-Wl,--build-id=0xab12cd34")
    debug = folder / "debug" / ".build-id" / "ab" / "12cd34.debug"
    debug.parent.mkdir(parents=True)
    subprocess.run(["objcopy", "--only-keep-debug", program, debug], check=True)
    subprocess.run(["strip", program], check=True)

    nameless = value_of(profile(ctl, program), "[no symbol]", "bare")
    assert nameless["value"] >= 300 and "stripped" in nameless["reason"]
    environment = {"PERFMON_DEBUG_DIRS": str(folder / "debug")}
    assert_faults(profile(ctl, program, env=environment), "hidden", "bare", 300)

    compile_c(debug.parent, debug.name, SIMPLE, "-Wl,--build-id=0x99999999")
    assert value_of(profile(ctl, program, env=environment), "[no symbol]", "bare")["value"] >= 300


@needs_cc
@pytest.mark.parametrize("afterwards, build_id, why", [
    ("mv other program", "sha1", "replaced"), ("mv other program", "none", "replaced"),
    ("rm program", "sha1", "deleted"), ("rm program; mkfifo program", "sha1", "cannot be read"),
])
def test_a_binary_that_has_changed_lends_no_names(ctl, folder, afterwards, build_id, why):
    compile_c(folder, "program", SIMPLE, f"-Wl,--build-id={build_id}")
    compile_c(folder, "other", SIMPLE.replace("300", "301"), f"-Wl,--build-id={build_id}")
    run = profile(ctl, "sh", "-c", f"./program; {afterwards}")
    assert why in value_of(run, "[no symbol]", "program")["reason"]
    assert "hidden" not in {part["name"] for part in run["parts"]}


@needs_cc
@pytest.mark.parametrize("writes_map", [True, False])
def test_a_jit_names_its_code(ctl, folder, writes_map):
    program = compile_c(folder, "jit", r"""
        #include <stdio.h>
        #include <string.h>
        static void poke(volatile char *p, long n) { for (int i = 0; i < 200; i++) p[i * n] = 1; }
        int main(int argc, char **argv) {
            long size = getpagesize(); char path[64];
            char *code = mmap(0, size, 7, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            char *data = mmap(0, 200 * size, 3, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
            madvise(data, 200 * size, MADV_NOHUGEPAGE);
            memcpy(code, poke, 128);
            __builtin___clear_cache(code, code + 128);
            ((void (*)(char *, long))code)(data, size);
            sprintf(path, "/tmp/perf-%d.map", getpid());
            fputs(path, fopen("path", "w"));
            unlink(path);
            if (argc > 1)
                fprintf(fopen(path, "wx"), "%p 80 old\n%p 80 JS:*f \033[31m\n", code, code);
        }""", "-fno-stack-protector")
    run = profile(ctl, program, *["map"] * writes_map)
    pathlib.Path((folder / "path").read_text()).unlink(missing_ok=True)
    if writes_map:
        assert_faults(run, "JS:*f \033[31m", "[jit]", 200)
    else:
        assert "wrote no /tmp/perf-PID.map" in value_of(run, "[no symbol]", "[jit]")["reason"]


def test_attach_names_what_was_mapped_before_and_stores_no_address(ctl, folder):
    shutil.copy(ctl.programs / "shares", folder / "server")
    process = waiting_shares(ctl, folder / "server", user=ALICE)
    attach = ctl.popen("attach", "-p", process.pid, "--by", "function", *FAULTS, "-I", "20ms",
                       "-f", "jsonl", user=ALICE)
    assert "interval" in json.loads(attach.stdout.readline())
    process.tell(200)
    process.stdin.close()
    attach.stdout.read()
    assert attach.wait() == 0

    stored = ctl("show", "--json", "last", user=ALICE).stdout
    assert_faults(first_run(json.loads(stored)), "six", "server", 1200)
    assert "address" not in stored and str(folder) not in stored


def test_the_table_averages_runs_and_escapes_names(ctl, folder):
    name = "a\033[31mb"
    shutil.copy(ctl.programs / "shares", folder / name)
    done = ctl("run", "-r", 2, "--by", "function", *FAULTS, "--", f"./{name}", "touch", 1000)
    table = done.stdout + done.stderr
    assert re.search(r"six +a\\x1b\[31mb +\d\d\.\d% +~6,00\d\n", table) and "\033" not in table


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_a_gate_on_simulated_instructions_names_the_function(ctl, folder):
    program = folder / "shares"
    if not shutil.which("gcc"):
        pytest.skip("needs gcc, since Valgrind cannot run a sanitized program")
    subprocess.run(["gcc", "-O1", "-o", program, SOURCE / "tests/workloads/shares.c"], check=True)
    base, _ = (first_run(ctl.json("run", "--by", "function", "-m", "simulated-instructions",
                                  "--tag", f"extra={extra}", "--", program, "spin", 200_000, extra))
               for extra in (0, 5))
    one, six = (value_of(base, name, "shares", "simulated-instructions") for name in ("one", "six"))
    assert six["status"] == "counted" and six["value"] / one["value"] == pytest.approx(6, rel=1e-3)
    assert_parts_add_up(base, "simulated-instructions")

    gate = ctl("compare", "extra=0", "extra=5", "--fail-above", "simulated-instructions=2%",
               status=1)
    assert re.search(r"three \(shares\) accounts for (99|100)%", gate.stderr)


def test_a_gate_on_sampled_counts_names_the_function(ctl):
    gate = ctl("bench", "-N", "-r", 3, "--by", "function", "-m", "page-faults",
               "-L", "extra", "0,5", "--against", "extra", "--fail-above", "page-faults=2%",
               "shares touch 2000 {extra}", status=1, user=ALICE)
    share = re.search(r"failed: .*three \(shares\) accounts for (\d+)%", gate.stderr)
    assert share and int(share[1]) >= 80, gate.stderr


def test_without_the_symbol_reader_the_files_are_still_told(ctl, folder):
    shutil.copy(ctl.programs / "perfmonctl", folder)
    output, _ = ctl.spawn(folder / "perfmonctl", "run", "--json", "--by", "function", *FAULTS,
                          "shares", "touch", 100).communicate()
    result = json.loads(output)
    assert value_of(first_run(result), "[no symbol]", "shares")["value"] >= 1000
    assert any("perfmon-symbols is not installed" in line for line in result["warnings"])


def rows_of(client, session):
    client.call("Read", id=session)
    return client.call("ReadProfile", id=session)["profile"]["rows"]


def test_the_kernel_is_a_row_without_addresses(ctl, daemon):
    process = waiting_shares(ctl, user=ALICE)
    with daemon.connect(ALICE) as client:
        session = client.call("Start", target={"pid": process.pid}, **{
            **BY_FUNCTION, "metrics": ["page-faults", "context-switches", "task-clock"],
            "samplePeriod": None})["id"]
        for _ in range(20):
            process.tell(100)
        rows = rows_of(client, session)
    kernel, = (row for row in rows if row["code"] == "kernel")
    assert set(kernel) == {"code", "samples"} and kernel["samples"][1] > 0
    assert len(rows) > 1 and all(row.get("address", 0) < 1 << 56 for row in rows)


def test_addresses_stop_when_a_process_can_no_longer_be_traced(ctl, daemon):
    process = waiting_shares(ctl, user=ALICE)
    with daemon.connect(ALICE) as client:
        session = client.call("Start", target={"pid": process.pid}, **BY_FUNCTION)["id"]
        process.tell(10)
        process.tell(0)
        before = [row for row in rows_of(client, session) if "address" in row]
        process.tell(100)
        rows = rows_of(client, session)
    assert [row for row in rows if "address" in row] == before
    assert sum(row["samples"][0] for row in rows if row["code"] == "withheld") >= 1000


def test_a_profile_is_its_owners_alone(ctl, daemon):
    process = waiting_shares(ctl, user=ALICE)
    with daemon.connect(ALICE) as alice, daemon.connect(BOB) as bob:
        session = alice.call("Start", target={"pid": process.pid}, **BY_FUNCTION)["id"]
        with pytest.raises(VarlinkError, match="NotFound"):
            bob.call("ReadProfile", id=session)
        with pytest.raises(VarlinkError, match="NotAllowed"):
            bob.call("Start", target={"pid": process.pid}, **BY_FUNCTION)


@pytest.mark.parametrize("target", [{"cpus": "all"}, {"cgroup": "/"}])
@pytest.mark.parametrize("by", ["function", "process"])
def test_not_even_root_samples_cpus_or_cgroups(daemon, target, by):
    with daemon.connect() as root, pytest.raises(VarlinkError, match="NotAllowed|InvalidParameter"):
        root.call("Start", target=target, **{**BY_FUNCTION, "by": [by]})


def test_the_administrator_can_turn_it_off(ctl, daemon):
    daemon.restart(Profiling="no")
    refusal = ctl("run", "--by", "process", "true", status=None)
    assert refusal.returncode != 0 and "Profiling=no" in refusal.stderr


def test_what_cannot_be_divided_is_refused_with_a_way_out(ctl):
    refusal = ctl("run", "--by", "function", "-m", "wall-clock", "true", status=None)
    assert refusal.returncode != 0 and "-m task-clock" in refusal.stderr
    refusal = ctl("start", "-p", os.getpid(), "--by", "function", status=None)
    assert refusal.returncode != 0 and "attach" in refusal.stderr


def test_over_the_sample_rate_the_total_stays_exact(ctl, daemon):
    daemon.restart(MaxSampleRatePerUser=100)
    process = waiting_shares(ctl, user=ALICE)
    with daemon.connect(ALICE) as client:
        session = client.call("Start", target={"pid": process.pid},
                              **{**BY_FUNCTION, "by": ["process"]})["id"]
        for _ in range(4):
            process.tell(100)
            client.call("Read", id=session)
        result = client.call("Stop", id=session)["result"]
    run = first_run(result)
    assert run["metrics"]["page-faults"]["status"] == "counted"
    assert number(run, "page-faults") >= 4000
    assert any("MaxSampleRatePerUser=" in line for line in result["warnings"])
    assert_parts_add_up(run, "page-faults")
