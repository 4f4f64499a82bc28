"""The examples in docs/examples, as an unprivileged user runs them."""

import json
import os
import shutil

import pytest

from harness import ALICE, PATIENCE, SOURCE, first_run, number


@pytest.fixture
def run(ctl, folder):
    shutil.copytree(SOURCE / "docs" / "examples", folder / "examples")

    def run(*command, status=0, **options):
        child = ctl.spawn(*command, user=ALICE, **options)
        stdout, stderr = child.communicate(timeout=5 * PATIENCE)
        assert child.returncode == status, stderr
        return stdout

    return run


@pytest.mark.parametrize("agent", ["examples/agent.py", "examples/agent.sh"])
def test_an_agent_measures_through_the_socket(ctl, run, folder, agent):
    if agent.endswith(".sh") and not (shutil.which("socat") and shutil.which("jq")):
        pytest.skip("needs socat and jq")
    result = json.loads(run(agent, "page-faults,task-clock", "touchmb", "8"))
    assert 2048 < number(first_run(result), "page-faults") < 2400
    assert ctl.json("show", "last", user=ALICE)["id"] == result["id"]

    assert json.loads(run(agent, "task-clock", "sh", "-c", "echo noise; exit 3", status=3))
    run(agent, "no-such-event", "touch", "ran", status=125)
    assert not (folder / "ran").exists()


@pytest.mark.skipif(not shutil.which("gcc"), reason="needs gcc")
def test_pgo_compares_six_builds_and_restores_the_original(run, folder):
    run("examples/pgo/build.sh", "none", "off")
    assert run("./calc", "primes", "1000") == "168\n"
    assert run("./calc", "collatz", "3") == "8\n"
    original = (folder / "calc").read_bytes()

    result = json.loads(run("examples/pgo/compare.sh", "--json", "-r", "2",
                            "--cleanup", "cksum <calc >>builds"))
    assert [(v["name"], v["summary"]["task-clock"]["n"]) for v in result["variants"]] == [
        (f"{profile}, LTO {lto}", 2)
        for lto in ("off", "on") for profile in ("none", "primes", "collatz")]
    assert len(set((folder / "builds").read_text().splitlines())) == 6
    assert (folder / "calc").read_bytes() == original

    run("examples/pgo/compare.sh", "--prepare", "false", env={"PROFILES": "primes"}, status=2)
    run("examples/pgo/compare.sh", env={"PROFILES": "primes,absent"}, status=2)
    assert (folder / "calc").read_bytes() == original
    assert sorted(os.listdir(folder)) == ["builds", "calc", "examples", "profiles"]
