"""doctor, with whatever PMU this machine has. tests/pmu/ tries it on one that is known."""

import ctypes
import errno
import grp
import json
import os
import platform
import struct

import pytest

from harness import ALICE, User


def findings(report):
    return {finding["check"]: finding for finding in report["findings"]}


def test_says_what_a_user_may_count(daemon, ctl):
    group = grp.getgrgid(1)
    daemon.restart(SystemWideGroup=group.gr_name)
    found = findings(ctl.json("doctor", user=ALICE, status=None))
    assert [found[check]["status"] for check in ("daemon", "store", "kernel-mode", "processes")] \
        == ["ok"] * 4
    assert found["system-wide"]["status"] == "warning"
    assert f'"{group.gr_name}"' in found["system-wide"]["remedy"]
    assert {"governor", "turbo", "smt", "nmi-watchdog", "load"} <= set(found)
    assert all(f["remedy"] for f in found.values() if f["status"] in ("warning", "problem"))

    with daemon.connect() as client:
        has_pmu = client.call("Describe")["health"]["hardwareCounters"]
    assert found["pmu"]["status"] == ("ok" if has_pmu else "warning")

    member = User(ALICE.uid, (group.gr_gid,))
    assert findings(ctl.json("doctor", user=member, status=None))["system-wide"]["status"] == "ok"


def test_no_daemon_is_a_problem_and_the_rest_goes_on(offline):
    text = offline("doctor", status=2).stdout
    assert text.startswith("problem  daemon") and "-> start it" in text and "governor" in text
    offline("doctor", "--json", "-o", "report", status=2)
    report = json.loads((offline.folder / "report").read_text())
    assert report["ok"] is False and findings(report)["pmu"]["status"] == "unknown"


def test_other_formats_are_refused(offline):
    assert "table, json" in offline("doctor", "-f", "csv", status=2).stderr


def test_json_holds_what_a_bug_report_needs(ctl):
    report = ctl.json("doctor", status=None)
    machine = report["machine"]
    assert report["version"] in ctl("--version").stdout
    assert machine["host"]["kernel"] == platform.release()
    assert {pmu["name"] for pmu in machine["pmus"]} <= set(
        os.listdir("/sys/bus/event_source/devices"))
    assert machine["constants"]["num_cpus_online"] == os.cpu_count()
    assert machine["loop"]["metrics"]["task-clock"]["value"] > 0


def test_a_lost_store_is_told(daemon, ctl):
    ctl("run", "--", "true")
    for path in daemon.state.iterdir():
        path.unlink()
    found = findings(ctl.json("doctor", status=None))["store"]
    assert found["status"] == "warning" and "deleted or replaced" in found["message"]


def deny_perf_event_open():
    """Install a seccomp filter in this process, which refuses that call as Docker's does."""
    number = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    load_number, jump_if_equal, give = 0x20, 0x15, 0x06
    fail, allow = 0x50000 | errno.EPERM, 0x7fff0000
    code = ctypes.create_string_buffer(struct.pack(
        "HBBI" * 4, load_number, 0, 0, 0, jump_if_equal, 0, 1, number, give, 0, 0, fail,
        give, 0, 0, allow))
    prctl, set_no_new_privs, set_seccomp = ctypes.CDLL(None).prctl, 38, 22
    assert prctl(set_no_new_privs, *map(ctypes.c_ulong, (1, 0, 0, 0))) == 0
    assert prctl(set_seccomp, ctypes.c_ulong(2), struct.pack("HP", 4, ctypes.addressof(code))) == 0


@pytest.mark.skipif(platform.machine() not in ("x86_64", "aarch64"), reason="another architecture")
def test_a_seccomp_filter_is_named(stopped_daemon, offline):
    stopped_daemon.start(preexec_fn=deny_perf_event_open)
    report = offline.json("doctor", "--socket", stopped_daemon.socket, status=2)
    assert findings(report)["seccomp"]["status"] == "problem"
    assert "--user-only" not in json.dumps(report)
