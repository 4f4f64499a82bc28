"""docs/examples/gate.sh, on a repository with a regression in the middle."""

import shutil

import pytest

from harness import PATIENCE, SOURCE

COMMITS, SLOWED = 15, 8
PROGRAM = """/* Version %d. */
int main(int argc, char **argv)
{
    for (volatile long i = argv[1][0] == 's' ? %d : 1000; i > 0; i--)
        continue;
    return argc != 2;
}
"""


@pytest.mark.skipif(not all(map(shutil.which, ("git", "cc", "valgrind"))),
                    reason="needs git, cc and valgrind")
def test_the_pipeline_fails_at_the_regression_and_history_names_it(offline, folder):
    offline.env.update(BUILD="cc -static -o prog prog.c", GIT_CONFIG_NOSYSTEM="1")

    def call(*command):
        child = offline.spawn(*command)
        stdout, stderr = child.communicate(timeout=5 * PATIENCE)
        return child.returncode, stdout, stderr

    def git(*words):
        status, stdout, stderr = call("git", "-c", "user.name=Test", "-c",
                                      "user.email=test@example.org", *words)
        assert status == 0, stderr
        return stdout.strip()

    def gate(cases):
        return call("sh", SOURCE / "docs/examples/gate.sh", "HEAD~", cases, "prog {case}", "-r1")

    git("init", "-q")
    commits = []
    for number in range(COMMITS):
        (folder / "prog.c").write_text(PROGRAM % (number, 400000 if number >= SLOWED else 300000))
        git("add", "prog.c")
        git("commit", "-qm", f"Version {number}")
        commits.append(git("rev-parse", "--short", "HEAD"))
        if number == SLOWED:
            status, summary, stderr = gate("sort,hash")
            assert status == 1, stderr
            assert summary.startswith("### Gate: failed (1 failed, 1 passed)\n\n- failed: sort")
        elif number > 0:
            status, summary, stderr = gate("sort")
            assert status == 0 and summary.startswith("### Gate: passed"), stderr

    first = offline("history", "-m", "simulated-instructions", "-b", "sort (new)",
                    *sorted(folder.glob("perf-results/*.json"))).stdout.splitlines()[0]
    assert f"rose 33% at commit {commits[SLOWED]}" in first

    (folder / "prog.c").write_text("int main(void) { return 1; }\n")
    git("commit", "-qam", "Fail quickly")
    assert gate("sort")[0] == 2
