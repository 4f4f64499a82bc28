"""The bash completion, which reads its words from --help."""

import pathlib
import re

import pytest

from harness import SOURCE

LIBRARY = pathlib.Path("/usr/share/bash-completion/bash_completion")
DRIVER = """
source "$1"; source "$2"; shift 2
COMP_WORDS=(perfmonctl "$@"); COMP_CWORD=$#; COMP_LINE=${COMP_WORDS[*]}; COMP_POINT=${#COMP_LINE}
_perfmonctl perfmonctl
printf '%s\\n' "${COMPREPLY[@]}"
"""

pytestmark = pytest.mark.skipif(not LIBRARY.exists(), reason="needs bash-completion")


def complete(client, *words):
    script = SOURCE / "client" / "completion.bash"
    shell = client.spawn("bash", "-c", DRIVER, "bash", LIBRARY, script, *words)
    return set(shell.communicate()[0].split())


def test_verbs(offline):
    verbs = complete(offline, "")
    assert {"run", "attach", "bench", "show", "doctor"} <= verbs
    assert not verbs & {"json", "perfmonctl"}
    assert complete(offline, "--socket", "x", "att") == {"attach"}


def test_every_long_flag_of_every_verb(offline):
    for verb in complete(offline, ""):
        listed = re.findall(r"^  (?:-\w, |    )(--[\w-]+)", offline(verb, "--help").stdout, re.M)
        assert complete(offline, verb, "--") == set(listed), verb


def test_values(offline):
    (offline.folder / "result.json").touch()
    assert complete(offline, "show", "-f", "json") == {"json", "jsonl"}
    assert complete(offline, "attach", "--by", "") == {"cpu", "thread", "process", "function"}
    assert complete(offline, "run", "--output", "res") == {"result.json"}
    assert complete(offline, "run", "-r", "") == set()


def test_the_measured_command(offline):
    assert "touchmb" in complete(offline, "run", "-r", "3", "--", "touchm")
    assert "touchmb" in complete(offline, "run", "touchm")


def test_metrics_and_ids_come_from_the_daemon(ctl):
    saved = ctl.json("run", "--", "true")["id"]
    assert complete(ctl, "show", "") == {"last", saved}
    assert complete(ctl, "run", "-m", "task-clock,context-s") == {"task-clock,context-switches"}
