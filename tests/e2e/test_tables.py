"""Tables of events and metrics, over software events. tests/pmu/ tries Linux's on real drivers."""

import json
import shutil
import subprocess
import tarfile

import pytest

from harness import ALICE, first_run

METRICS = [
    {"MetricName": "faulted", "MetricExpr": r"page\-faults * 4", "ScaleUnit": "1024B",
     "MetricGroup": "Mine", "BriefDescription": "Memory that was \x1b[31mfaulted in"},
    {"MetricName": "pages", "MetricExpr": "faulted / 4 if has_event(faults) | #num_cpus else 0"},
    {"MetricName": "lacking", "MetricExpr": "max(no_such_event, 0)", "MetricGroup": "Mine"},
    {"MetricName": "garbled", "MetricExpr": "faults +", "MetricGroup": "Mine"},
]


@pytest.fixture
def mine(folder):
    path = folder / "mine.json"
    path.write_text("\ufeff" + json.dumps(METRICS, indent=1), encoding="utf-8", newline="\r\n")
    return path


@pytest.fixture
def linux(folder):
    """A source tree whose one table is for every CPU that can run these tests."""
    arch = folder / "linux-9.9/tools/perf/pmu-events/arch"
    (arch / "x86/any").mkdir(parents=True)
    (arch / "x86/mapfile.csv").write_text(
        "Family-model,Version,Filename,EventType\n.*,v1,any,core\n")
    (arch / "x86/any/metrics.json").write_text(json.dumps(METRICS[:2]))
    (arch / "x86/any/link.json").symlink_to("metrics.json")
    return folder / "linux-9.9"


def default_folder(client):
    client.env.pop("XDG_DATA_HOME", None)
    client.env.pop("PERFMON_TABLES", None)
    return client.folder / ".local/share/perfmond/pmu-events"


def test_own_metrics_are_counted_and_stored_with_their_formulas(ctl, mine):
    result = ctl.json("run", "--tables", mine, "-m", "page-faults,PAGES,mine", "--", "true")
    values = first_run(result)["metrics"]
    assert list(values) == ["page-faults", "pages", "faulted", "garbled", "lacking"]
    assert values["pages"]["value"] == values["page-faults"]["value"] > 0
    assert values["faulted"]["value"] == 4096 * values["pages"]["value"]
    assert values["faulted"]["unit"] == "B" and "faults * 4" in values["faulted"]["formula"]
    assert values["lacking"]["status"] == values["garbled"]["status"] == "unsupported"
    assert "no_such_event" in values["lacking"]["reason"]
    assert "mine.json, line" in values["garbled"]["reason"]

    mine.unlink()
    assert first_run(ctl.json("show", "last"))["metrics"] == values


def test_other_names_open_no_table(ctl):
    absent = {"PERFMON_TABLES": "absent"}
    ctl("run", "-m", "task-clock,faults,wall-clock,{cs,page-faults:u}", "--", "true", env=absent)
    done = ctl("run", "-m", "pages", "--", "true", env=absent, status=125)
    assert "cannot read the tables in absent" in done.stderr


def test_an_unknown_name_gets_advice(ctl, mine):
    def advice(name, *flags):
        return ctl("run", *flags, "-m", name, "--", "true", status=125).stderr

    default_folder(ctl)
    assert "perfmonctl tables install" in advice("tma_retiring")
    assert 'the tables have "pages"' in advice("pagess", "--tables", mine)
    mine.write_text('[\n{"MetricName: "pages"}]')
    assert "mine.json: invalid JSON on line 2" in advice("pages", "--tables", mine)


def test_events_lists_metrics_and_groups(ctl, mine):
    listed = {offer["name"]: offer for offer in ctl.json("events", "--tables", mine, "mine")}
    assert {name: offer["available"] for name, offer in listed.items()} == {
        "Mine": True, "faulted": True, "garbled": False, "lacking": False}
    text = ctl("events", "--tables", mine, "--formula", "faulted").stdout
    assert r"= page\-faults * 4" in text and "in the groups Mine" in text and "\x1b" not in text


def test_events_sums_up_the_many_reasons_for_what_it_leaves_out(ctl, mine):
    mine.write_text(json.dumps([{"MetricName": f"m{i}", "MetricExpr": f"absent{i}"}
                                for i in range(20)]))
    n_left_out = sum(not offer["available"] for offer in ctl.json("events", "--tables", mine))
    lines = [line for line in ctl("events", "--tables", mine).stdout.splitlines()
             if "cannot be counted" in line]
    assert len(lines) == 5 and sum(int(line.split()[0]) for line in lines) == n_left_out


def test_latencies_come_from_a_file(ctl, mine):
    mine.write_text('[{"MetricName": "cost", "MetricExpr": "2 * A.B:R + 0 * faults"}]')
    latencies = ctl.folder / "latencies.json"
    words = ["run", "--tables", mine, "-m", "cost", "--ret-latency", latencies, "--", "true"]

    latencies.write_text('{"Data": {"A.B": {"MEAN": 10.25}}}')
    assert first_run(ctl.json(*words))["metrics"]["cost"]["value"] == 20.5
    latencies.write_text('{"Data": {"A.B": {"MEAN": "10,25"}}}')
    assert "A.B has no MEAN" in ctl(*words, status=125).stderr


def pack(linux, kind):
    if kind == "tree":
        return linux
    package = linux.parent / "package"
    tarball = package / "usr/src/linux-source-9.9.tar.gz"
    tarball.parent.mkdir(parents=True)
    with tarfile.open(tarball, "w:gz") as archive:
        archive.add(linux, linux.name)
    if kind == "tarball":
        return tarball
    if not shutil.which("dpkg-deb"):
        pytest.skip("needs dpkg-deb")
    (package / "DEBIAN").mkdir()
    (package / "DEBIAN").chmod(0o755)
    (package / "DEBIAN/control").write_text("Package: linux-source-9.9\nVersion: 1\n"
                                            "Architecture: all\n")
    subprocess.run(["dpkg-deb", "--build", package], check=True, capture_output=True)
    return linux.parent / "package.deb"


@pytest.mark.parametrize("kind", ["tree", "tarball", "package"])
def test_install_replaces_the_tables_and_keeps_own_metrics(offline, linux, kind):
    tables, source = default_folder(offline), pack(linux, kind)
    offline("tables", "install", source)
    (tables / "mine.json").write_text("[]")
    (tables / "x86/outdated").mkdir()
    offline("tables", "install", source)
    assert "cannot take tables" in offline("tables", "install", tables / "mine.json",
                                           status=2).stderr
    assert sorted(str(path.relative_to(tables)) for path in tables.rglob("*")) == [
        "ORIGIN", "mine.json", "x86", "x86/any", "x86/any/metrics.json", "x86/mapfile.csv"]


def test_install_leaves_foreign_tables_alone(offline, linux):
    arch = linux / "tools/perf/pmu-events/arch"
    done = offline("tables", "install", "--tables", arch, linux, status=2)
    assert "not installed by this command" in done.stderr and (arch / "x86/any/link.json").exists()


def test_a_user_installs_tables_and_uses_them(ctl, daemon, linux):
    with daemon.connect() as client:
        if client.call("Describe")["host"].get("cpuId", "0x").startswith("0x"):
            pytest.skip("the made-up table is for x86")
    default_folder(ctl)
    subprocess.run(["chmod", "-R", "a+rX", linux], check=True)
    ctl("tables", "install", linux, user=ALICE)
    assert "0 events, 2 metrics" in ctl("tables", user=ALICE).stdout
    assert "faulted" in ctl("run", "-M", "Mine", "--", "true", user=ALICE).stderr
