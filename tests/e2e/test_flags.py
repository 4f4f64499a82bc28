"""The flags that many verbs share: perf stat's spellings, and --git."""

import json
import subprocess

import pytest

from harness import first_run


def test_perf_stats_command_line_works(ctl):
    lines = ctl("stat", "-x,", "-e", "duration_time,page-faults", "true").stdout.splitlines()
    assert [line.split(",")[2] for line in lines] == ["duration_time", "page-faults"]
    line = json.loads(ctl("stat", "-j", "-e", "page-faults", "true").stdout)
    assert line["event"] == "page-faults" and float(line["counter-value"]) > 0


@pytest.mark.parametrize("typed, separator", [(";", ";"), (r"\t", "\t")])
def test_other_separators(ctl, typed, separator):
    lines = ctl("stat", "-x", typed, "-e", "page-faults", "true").stdout.splitlines()
    lines += ctl("attach", "-x", typed, "-e", "page-faults", "-p", ctl.spawn("cat").pid,
                 "-d", "10ms").stdout.splitlines()
    assert len(lines) == 2 and "," not in "".join(lines)
    assert all("page-faults" in line.split(separator) for line in lines)


def test_detailed_adds_the_caches_to_the_defaults(ctl):
    names = list(first_run(ctl.json("run", "-d", "true"))["metrics"])
    assert names[:4] == ["wall-clock", "user-time", "system-time", "maxrss"]
    assert names[-1] == "LLC-load-misses"


@pytest.mark.parametrize("flag, key", [("-A", "cpu"), ("--per-thread", "thread")])
def test_perfs_ways_to_split(ctl, flag, key):
    assert all(key in part for part in first_run(ctl.json("run", flag, "true"))["parts"])


@pytest.mark.parametrize("words, advice", [
    ("run --per-core true", "--by cpu"), ("run --append true", ">>FILE"),
    ("run --pin 2 true", "taskset"), ("run -x: true", "a semicolon"),
    ("stat -p 1", "perfmonctl attach"),
    ("attach -D 5 -a", "--paused"), ("attach --pre x -a", "run has --pre"),
])
def test_other_habits_are_told_our_way(offline, words, advice):
    done = offline(*words.split(), status=None)
    assert done.returncode in (2, 125) and advice in done.stderr


def test_attach_does_not_advise_a_simulation(ctl):
    assert "simulated" not in ctl("attach", "-p", ctl.spawn("cat").pid, "-d", "10ms").stdout


def test_git_tags(ctl, folder):
    def git(*words):
        return subprocess.run(["git", "-c", "user.name=t", "-c", "user.email=t@localhost", *words],
                              cwd=folder, check=True, capture_output=True, text=True).stdout.strip()

    def tags(*flags, **env):
        names = ("GITHUB_HEAD_REF", "GITHUB_REF_NAME", "CI_COMMIT_REF_NAME", "BUILDKITE_BRANCH",
                 "BRANCH_NAME")
        return ctl.json("run", "--git", *flags, "true", env=dict.fromkeys(names, "") | env)["tags"]

    assert "names no commit" in ctl("run", "--git", "true", status=125).stderr
    git("init", "-b", "trunk")
    (folder / "file").write_text("one")
    git("add", "file")
    git("commit", "-m", "one")
    commit = git("rev-parse", "HEAD")
    assert tags() == {"commit": commit, "branch": "trunk"}
    (folder / "file").write_text("other")
    assert tags("--tag", "branch=mine") == {"commit": commit, "branch": "mine", "dirty": "true"}
    git("checkout", "--force", "--detach")
    assert tags() == {"commit": commit}
    assert tags(GITHUB_HEAD_REF="topic") == {"commit": commit, "branch": "topic"}
