"""callstats on a story: Telemetry's layout, and a stand-in for Chromium's benchmark runner."""

import json
import shutil
import sys

import pytest

from harness import DATA, number

STORY = "browse:demo:fib"
COUNTS = [151122, 151129, 151129]

RUNNER = f"""#!{sys.executable}
import argparse, json, os, pathlib, shutil, sys
parser = argparse.ArgumentParser()
parser.add_argument("--story", required=True)
parser.add_argument("--pageset-repeat", type=int, required=True)
parser.add_argument("--output-dir", type=pathlib.Path, required=True)
parser.add_argument("--intermediate-dir", type=pathlib.Path, required=True)
options = parser.parse_args(sys.argv[3:11])
assert pathlib.Path(sys.argv[1]).is_file() and sys.argv[1].endswith("/tools/perf/run_benchmark")
assert sys.argv[2] == "run" and options.intermediate_dir == options.output_dir / "artifacts"
pathlib.Path("arguments").write_text(json.dumps(sys.argv[11:]))
(options.output_dir / "results.html").write_text("")
(options.output_dir / "link").symlink_to(pathlib.Path("chromium").resolve())
for run in range(1, options.pageset_repeat + 1):
    print("[ RUN      ] story", "chatter", "[       OK ] story", sep="\\n")
    name = options.story.replace(":", "_") + f"_{{run}}"
    folder = options.intermediate_dir / name / "trace" / "traceEvents"
    folder.mkdir(parents=True)
    trace = os.environ.get("TRACE", f"fib-{{run}}.json.gz")
    shutil.copy(pathlib.Path({str(DATA / "v8")!r}) / trace, folder / "trace.json.gz")
print("a complaint", file=sys.stderr)
sys.exit(int(os.environ.get("STATUS", 0)))
"""


def counts(result):
    return [number(run, "count") for run in result["variants"][0]["runs"]]


def files(folder):
    return sorted(path.name for path in folder.rglob("*") if not path.is_dir())


def run_folder(client, run):
    return client.folder / "out/artifacts" / f"browse_demo_fib_{run}" / "trace/traceEvents"


@pytest.fixture
def earlier(offline):
    """With the output of three runs in out/."""
    for run in (1, 2, 3):
        run_folder(offline, run).mkdir(parents=True)
        shutil.copy(DATA / "v8" / f"fib-{run}.json.gz", run_folder(offline, run) / "trace.json.gz")
    return offline


@pytest.fixture
def checkout(offline):
    """With a stand-in checkout in chromium/src, and tmp/ for temporary files."""
    for name, text in ("testing/xvfb.py", RUNNER), ("tools/perf/run_benchmark", ""):
        path = offline.folder / "chromium/src" / name
        path.parent.mkdir(parents=True)
        path.write_text(text)
        path.chmod(0o755)
    (offline.folder / "tmp").mkdir()
    offline.env["TMPDIR"] = str(offline.folder / "tmp")
    return offline


def launch(client, *flags, **options):
    return client("callstats", "--json", "--chromium-dir", "chromium", *flags, STORY, **options)


def test_dir_finds_all_runs_and_changes_nothing(earlier):
    (run_folder(earlier, 1) / "results.json").write_text("stale")
    before = files(earlier.folder)
    assert counts(earlier.json("callstats", "--retain", "none", "-d", "out", STORY)) == COUNTS
    assert counts(earlier.json("callstats", "-r", "2", "-d", "out", STORY)) == COUNTS[:2]
    assert files(earlier.folder) == before


def test_dir_with_a_plain_trace_and_a_missing_run(earlier):
    shutil.rmtree(run_folder(earlier, 2).parents[1])
    (run_folder(earlier, 3) / "trace.json.gz").rename(run_folder(earlier, 3) / "trace.pb.gz")
    (run_folder(earlier, 3) / "results.json").write_text(
        '[{"args": {"runtime-call-stats": {"A": [7, 1]}}}]')
    result = earlier.json("callstats", "-d", "out", STORY)
    assert counts(result) == [COUNTS[0], 7] and "only 2 of runs 1 to 3" in result["warnings"][0]


@pytest.mark.parametrize("arguments, message", [
    (["-d", "nowhere", STORY], "cannot read nowhere/artifacts"),
    (["-d", "out", "other"], "it has runs of browse_demo_fib"),
    (["-d", "out", "-r", "4", STORY], "lacks some of runs 1 to 4"),
    ([STORY], "not a Chromium checkout")])
def test_what_cannot_be_found(earlier, arguments, message):
    assert message in earlier("callstats", *arguments, status=2).stderr


def test_two_traces_in_one_run_are_refused(earlier):
    shutil.copy(DATA / "v8/fib-2.json.gz", run_folder(earlier, 1))
    assert "holds both" in earlier("callstats", "-d", "out", STORY, status=2).stderr


@pytest.mark.parametrize("flags, passed", [
    ([], ["v8.browsing_desktop", "--browser", "release"]),
    (["--browser", "debug"], ["v8.browsing_desktop", "--browser", "debug"]),
    (["-e", "my chrome", "--device", "phone", "--js-flags", "--no-opt --jitless",
      "--extra-browser-args=--a=b", "--benchmark", "speedometer"],
     ["speedometer", "--browser-executable", "my chrome", "--device", "phone",
      "--extra-browser-args", "--a=b", "--js-flags", "--no-opt --jitless",
      "--extra-chrome-categories", "v8,disabled-by-default-v8.runtime_stats"])])
def test_the_runner_gets_the_scripts_arguments(checkout, flags, passed):
    assert counts(json.loads(launch(checkout, *flags).stdout)) == COUNTS[:1]
    assert json.loads((checkout.folder / "arguments").read_text()) == passed


@pytest.mark.parametrize("verbose", [[], ["-v"]])
def test_progress_goes_to_stderr(checkout, verbose):
    done = launch(checkout, "-r", "3", *verbose)
    assert counts(json.loads(done.stdout)) == COUNTS
    assert done.stderr.count("[       OK ]") == 3 and "a complaint" in done.stderr
    assert ("chatter" in done.stderr) == bool(verbose)


@pytest.mark.parametrize("flags, kept", [
    ([], ["trace.json.gz"]), (["--retain", "all"], ["results.html", "trace.json.gz"]),
    (["--retain", "none"], [])])
def test_retain_touches_only_what_was_made(checkout, flags, kept):
    launch(checkout, *flags)
    assert files(checkout.folder / "tmp") == kept
    assert len(list((checkout.folder / "tmp").iterdir())) == bool(kept)
    assert files(checkout.folder / "chromium") == ["run_benchmark", "xvfb.py"]


@pytest.mark.parametrize("env, messages", [
    ({"STATUS": "3"}, ["chatter", "exited with status 3"]),
    ({"TRACE": "real-node20-no-stats.json.gz"}, ["no runtime call stats"])])
def test_a_failure_keeps_the_evidence(checkout, env, messages):
    done = launch(checkout, "--retain", "none", env=env, status=2)
    assert all(message in done.stderr for message in [*messages, "files are in"])
    assert files(checkout.folder / "tmp") == ["results.html", "trace.json.gz"]


def test_a_bad_output_path_is_found_before_the_run(checkout):
    assert "cannot write" in launch(checkout, "-o", "no/such/file", status=2).stderr
    assert not (checkout.folder / "arguments").exists()
