"""doctor, with whatever PMU this machine has. tests/pmu/ tries it on one that is known."""

import grp
import json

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
