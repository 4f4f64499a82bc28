"""Sessions over the socket, on the real kernel's software events."""

import itertools
import os
import pathlib
import signal
import sys

import pytest

from harness import ALICE, VarlinkError, first_run, number, wait_for

PAGES = 1000  # what each thread of the workload touches
SLACK = 60  # faults of its stack and of the C library
FAULTS = ["page-faults"]
MS = 1_000_000


def start(client, process, **parameters):
    parameters.setdefault("metrics", FAULTS)
    target = {"pid": process.pid, **parameters.pop("target", {})}
    return client.call("Start", target=target, **parameters)["id"]


def totals(client, session, method="Stop"):
    return first_run(client.call(method, id=session)["result"])


def raw_count(holder, metric):
    return sum(reading["count"] for reading in holder["metrics"][metric]["readings"])


def test_old_and_new_threads_are_counted_once(ctl, daemon):
    target = ctl.threads("idle", 5, user=ALICE)
    with daemon.connect(ALICE) as client:
        session = start(client, target)
        target.tell("touch")
        target.tell("spawn")
        run = totals(client, session)
    assert run["end"] == "stopped"
    assert run["metrics"]["page-faults"]["status"] == "counted"
    assert 6 * PAGES <= number(run, "page-faults") < 6 * PAGES + SLACK


def test_numbers_come_alone_until_anything_else_changes(ctl, daemon):
    target = ctl.threads("idle", 0, user=ALICE)
    with daemon.connect(ALICE) as client, daemon.connect(ALICE) as other, daemon.connect() as root:
        session = start(client, target)

        def next_two(caller):
            return [list(caller.call("ReadNumbers", id=session)) for _ in range(2)]

        assert next_two(client) == [["result"], ["numbers"]]
        assert next_two(other) == [["result"], ["result"]]
        target.tell("spawn")
        client.call("Pause", id=session)
        faults = totals(client, session, "Read")["metrics"]["page-faults"]
        [reading] = faults["readings"]
        assert faults["value"] >= PAGES
        assert client.call("ReadNumbers", id=session) == {"numbers": [
            faults["value"], reading["count"], reading["enabledNs"], reading["runningNs"]]}

        root.call("Resume", id=session)  # which adds a warning
        assert next_two(client) == [["result"], ["numbers"]]
        for end in False, True:
            client.call("Mark", id=session, region="r", end=end)
        assert next_two(client) == [["result"], ["result"]]


def test_defaults_that_the_machine_lacks_are_null_with_a_reason(ctl, daemon):
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        has_pmu = client.call("Describe")["health"]["hardwareCounters"]
        session = client.call("Start", target={"pid": target.pid})["id"]
        target.tell("touch")
        metrics = totals(client, session)["metrics"]
    assert list(metrics) == ["wall-clock", "task-clock", "cycles", "instructions", "cpi",
                             "page-faults", "context-switches", "user-time", "system-time",
                             "maxrss"]
    if has_pmu:
        assert metrics["cpi"]["value"] > 0
    else:
        assert metrics["cpi"] == {"value": None, "status": "unsupported",
                                  "reason": "this machine has no hardware counters"}


@pytest.mark.parametrize("by", [["thread"], ["cpu"], ["cpu", "thread"]])
def test_parts_add_up(ctl, daemon, by):
    target = ctl.threads("idle", 3)
    with daemon.connect() as client:
        session = start(client, target, by=by, metrics=["page-faults", "task-clock"])
        target.tell("touch")
        result = client.call("Stop", id=session)["result"]
    run = first_run(result)
    assert result["warnings"] == []
    assert {value["status"] for part in run["parts"] for value in part["metrics"].values()} == {
        "counted"}
    assert sum(number(part, "page-faults") for part in run["parts"]) == number(run, "page-faults")
    assert 3 * PAGES <= number(run, "page-faults") < 3 * PAGES + SLACK
    assert all(("cpu" in part, "thread" in part) == ("cpu" in by, "thread" in by)
               for part in run["parts"])


def test_a_thread_is_not_billed_for_its_offspring_unannounced(ctl, daemon):
    target = ctl.threads("idle", 2)
    with daemon.connect() as client:
        session = start(client, target, by=["thread"])
        target.tell("spawn")
        result = client.call("Stop", id=session)["result"]
    remarked = [part["thread"] for part in first_run(result)["parts"]
                if "reason" in part["metrics"]["page-faults"]]
    assert remarked == [target.pid]
    assert "started after the attach" in result["warnings"][0]


def test_threads_born_during_the_attach_are_counted_once(ctl, daemon):
    for _ in range(3):
        target = ctl.threads("grow", 100)
        with daemon.connect() as client:
            session = start(client, target)
            target.tell("settle")
            before = number(totals(client, session, "Read"), "page-faults")
            target.tell("touch")
            run = totals(client, session)
        touched = round((number(run, "page-faults") - before) / PAGES)
        # A birth whose record the kernel wrote late can be missed, but nothing is counted twice.
        assert 99 <= touched <= 100
        target.kill()


def test_a_process_whose_threads_come_and_go_can_always_be_attached(ctl, daemon):
    target = ctl.threads("churn", 2, user=ALICE)
    with daemon.connect(ALICE) as client:
        for _ in range(100):
            session = start(client, target, save=False, metrics=["task-clock", "cs", "faults"])
            wait_for(lambda: number(totals(client, session, "Read"), "task-clock") > 0,
                     "the threads to be counted")
            assert totals(client, session)["end"] == "stopped"


def test_two_thousand_threads_fit_the_defaults(ctl, daemon):
    target = ctl.threads("idle", 2000, user=ALICE)
    with daemon.connect(ALICE) as client:
        session = client.call("Start", target={"pid": target.pid}, by=["thread"])["id"]
        result = client.call("Stop", id=session)["result"]
    assert len(first_run(result)["parts"]) == 2001
    assert result["id"] == session
    wait_for(lambda: daemon.perf_descriptors() == 1, "the counters to be closed")


@pytest.mark.parametrize("batch", [None, 1, 7, 1_000_000])
def test_intervals_add_up_for_every_watcher_whenever_it_joins(ctl, daemon, batch):
    target = ctl.threads("idle", 2)
    with daemon.connect() as owner, daemon.connect() as early, daemon.connect() as late:
        session = start(owner, target, intervalNs=MS, batchSize=batch)
        first = early.stream("Watch", id=session)
        seen = [next(first) for _ in range(150)]
        target.tell("touch")
        second = late.stream("Watch", id=session)
        seen_late = [next(second)]
        target.tell("touch")
        target.stdin.close()
        for replies in ([*seen, *first], [*seen_late, *second]):
            run = first_run(replies[-1]["result"])
            intervals = [reply["interval"] for reply in replies[:-1]]
            assert run["end"] == "exited"
            assert sum(raw_count(i, "page-faults") for i in intervals) == number(run, "page-faults")
            assert [i["startNs"] for i in intervals] == [0] + [i["endNs"] for i in intervals[:-1]]


def test_a_batch_is_sent_at_once(ctl, daemon):
    with daemon.connect() as client, daemon.connect() as other:
        def count_replies():
            return client.socket.recv(1 << 20).count(b"\0")

        session = start(client, ctl.threads("idle", 1), intervalNs=10 * MS, batchSize=5)
        client.send("Watch", {"id": session}, more=True)
        # Get past the replay, which is over once the daemon has answered another call.
        count_replies()
        other.call("ListSessions")
        count_replies()
        assert [count_replies() % 5 for _ in range(3)] == [0, 0, 0]


def test_live_intervals_show_the_offspring_of_a_resting_thread(ctl, daemon):
    shell = ctl.spawn("sh", "-c", "read line; threads idle 1; :")
    with daemon.connect() as client:
        session = start(client, shell, metrics=["task-clock", "page-faults"], intervalNs=MS)
        intervals = (reply["interval"] for reply in client.stream("Watch", id=session))
        for command in "", "touch", "touch":
            print(command, file=shell.stdin, flush=True)
            assert shell.stdout.readline()
            faults = resting = 0
            for interval in itertools.islice(intervals, 20_000):
                faults += number(interval, "page-faults")
                resting = 0 if number(interval, "task-clock") else resting + 1
                if faults >= (PAGES if command else 1) and resting >= 3:
                    break
            else:
                pytest.fail(f"only {faults} faults were reported")


@pytest.mark.parametrize("batch", [None, 1, 7])
def test_a_slow_reader_gets_merged_intervals_that_add_up(ctl, daemon, batch):
    target = ctl.threads("idle", 2)
    with daemon.connect() as fast, daemon.connect() as slow:
        session = start(fast, target, intervalNs=MS, batchSize=batch)
        unread = slow.stream("Watch", id=session, stopOnCall=True)
        replies = [next(unread)]
        stream = fast.stream("Watch", id=session)
        for step in range(1500):
            next(stream)
            if step % 300 == 0:
                target.tell("touch")
        slow.send("Stop", {"id": session})
        replies += unread
        assert slow.receive()["parameters"] == replies[-1]
    intervals = [reply["interval"] for reply in replies[:-1]]
    assert max(interval["ticks"] for interval in intervals) > 500
    assert sum(raw_count(i, "page-faults") for i in intervals) == number(
        first_run(replies[-1]["result"]), "page-faults") >= 10 * PAGES


def test_a_pause_leaves_counts_out(ctl, daemon):
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        session = start(client, target, paused=True)
        for method in ("Resume", "Pause", "Pause"):
            target.tell("touch")
            client.call(method, id=session)
        assert PAGES <= number(totals(client, session), "page-faults") < PAGES + SLACK


def test_stop_can_be_repeated_after_the_target_has_exited(ctl, daemon):
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        session = start(client, target, save=False)
        target.send_signal(signal.SIGKILL)
        target.wait()
        first = client.call("Stop", id=session)
        assert first_run(first["result"])["end"] == "exited"
        assert first["result"]["id"] is None
        assert client.call("Stop", id=session) == client.call("Read", id=session) == first


def test_a_session_ends_with_its_connection_unless_it_has_a_lease(ctl, daemon):
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        plain = start(client, target)
        short = start(client, target, leaseSeconds=1)
        lasting = start(client, target, leaseSeconds=3600)
    with daemon.connect() as client:
        for session, end in ((plain, "stopped"), (short, "expired")):
            assert first_run(list(client.stream("Watch", id=session))[-1]["result"])["end"] == end
        assert [entry["id"] for entry in client.call("ListSessions")["sessions"]] == [lasting]
        assert totals(client, lasting)["end"] == "stopped"


def test_watchers_of_cpus_share_one_set_of_counters(daemon):
    clients = [daemon.connect() for _ in range(10)]
    wanted = {"metrics": ["cpu-clock", "cs"], "save": False}
    clients[0].call("Start", target={"cpus": "0"}, **wanted)
    wait_for(lambda: daemon.perf_descriptors() == 1 + 2, "CPU 0 alone to be counted")
    for client in clients:
        client.call("Start", target={"cpus": "all"}, **wanted)
    assert daemon.perf_descriptors() == 1 + 2 * os.cpu_count()
    for client in clients:
        client.close()
    wait_for(lambda: daemon.perf_descriptors() == 1, "all but the warm-up event to be closed")


def test_pausing_one_session_leaves_a_shared_counter_running(daemon):
    with daemon.connect() as client:
        wanted = {"target": {"cpus": "0"}, "metrics": ["cpu-clock", "wall-clock"]}
        paused = client.call("Start", paused=True, **wanted)["id"]
        running = client.call("Start", durationNs=200 * MS, **wanted)["id"]
        run = first_run(list(client.stream("Watch", id=running))[-1]["result"])
        assert number(run, "cpu-clock") > 0.1
        assert number(totals(client, paused), "cpu-clock") == 0


def test_the_root_cgroup_does_not_pass_idle_time_off_as_work(daemon):
    mounts = [line.split() for line in pathlib.Path("/proc/self/mounts").read_text().splitlines()]
    if not any(m[2] == "cgroup2" and not os.path.exists(f"{m[1]}/cgroup.type") for m in mounts):
        pytest.skip("the machine's root cgroup is not mounted here")
    with daemon.connect() as client:
        run = totals(client, client.call("Start", target={"cgroup": "/"})["id"])
    assert "includes idle time" in run["metrics"]["cpu-clock"]["reason"]


def test_a_privileged_exec_makes_the_counts_partial(ctl, daemon, programs, folder):
    unreadable = folder / "unreadable"
    unreadable.write_bytes((programs / "threads").read_bytes())
    unreadable.chmod(0o711)
    shell = ctl.spawn("sh", "-c", f"echo; read go; exec {unreadable} idle 1", user=ALICE)
    shell.stdout.readline()
    with daemon.connect(ALICE) as client:
        session = start(client, shell)
        print(file=shell.stdin, flush=True)
        assert shell.stdout.readline() == "ready\n"
        value = totals(client, session)["metrics"]["page-faults"]
    assert value["status"] == "partial"
    assert "unreadable program" in value["reason"]


def test_samples_fill_an_exact_histogram_and_hold_no_address(ctl, daemon):
    target = ctl.threads("idle", 3, user=ALICE)
    with daemon.connect(ALICE) as client:
        session = start(client, target, samplePeriod=1, sendSamples=True, intervalNs=1000 * MS)
        client.send("Watch", {"id": session}, more=True)
        replies = client.replies()
        seen = [next(replies)]
        target.tell("touch")
        target.tell("spawn")
        target.stdin.close()
        seen += replies
    value = first_run(seen[-1]["result"])["metrics"]["page-faults"]
    samples = [sample for reply in seen[:-1]
               for sample in reply["interval"]["metrics"]["page-faults"].get("samples", [])]
    assert value["bins"] == [{"value": 0, "count": value["value"]}]
    assert (value["lostSamples"], value["throttled"]) == (0, False)
    assert len(samples) == value["value"] >= 4 * PAGES
    assert {tuple(sample) for sample in samples} == {("timeNs", "weight")}


def test_sampling_is_under_quota(ctl, daemon):
    daemon.restart(MaxSampleRatePerUser=100, MaxRingMemoryPerUser=os.cpu_count() * 36 * 1024)
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        session = start(client, target, samplePeriod=1)
        with pytest.raises(VarlinkError) as refusal:
            start(client, target, samplePeriod=1)
        assert refusal.value.parameters["resource"] == "MaxRingMemoryPerUser"

        def throttled():
            target.tell("touch")
            return totals(client, session, "Read")["metrics"]["page-faults"]["throttled"]

        wait_for(throttled, "the sampling to be throttled")
        assert totals(client, session)["metrics"]["page-faults"]["status"] == "partial"


WORKER = """
import os, sys
def work():
    until = os.times().user + 0.2
    while os.times().user < until:
        sum(range(10000))
    print(flush=True)
    sys.stdin.readline()
len(b"x" * (200 << 20))
work()
len(b"x" * (50 << 20))
kept = b"x" * (50 << 20)
work()
"""


def cpu_seconds(process):
    fields = pathlib.Path(f"/proc/{process.pid}/stat").read_text().rsplit(")", 1)[1].split()
    return [int(ticks) / os.sysconf("SC_CLK_TCK") for ticks in fields[11:13]]


def test_cpu_times_and_memory_are_those_since_the_attach(ctl, daemon):
    target = ctl.spawn(sys.executable, "-c", WORKER)
    target.stdout.readline()
    with daemon.connect() as client:
        before = cpu_seconds(target)
        session = start(client, target, metrics=["faults,user-time", "system-time", "maxrss"])
        print(file=target.stdin, flush=True)
        target.stdout.readline()
        run = totals(client, session)
    for name, earlier, later in zip(("user-time", "system-time"), before, cpu_seconds(target)):
        assert number(run, name) == pytest.approx(later - earlier, abs=0.05)
    assert number(run, "user-time") > 0.15
    assert 50 << 20 < number(run, "maxrss") < 100 << 20


def test_memory_that_could_not_be_read_to_the_end_is_partial(ctl, daemon):
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        session = start(client, target, metrics=["maxrss"])
        target.kill()
        target.wait()
        value = totals(client, session)["metrics"]["maxrss"]
    assert value["status"] == "partial" and value["value"] > 0


def test_the_result_tells_what_root_did_to_it(ctl, daemon):
    target = ctl.threads("idle", 1, user=ALICE)
    with daemon.connect(ALICE) as owner, daemon.connect() as root:
        own, meddled = (start(owner, target, leaseSeconds=60) for _ in range(2))
        owner.call("Pause", id=own)
        root.call("Pause", id=meddled)
        entry = owner.call("ListSessions")["sessions"][0]
        assert (entry["state"], entry["metrics"], entry["leaseSeconds"]) == ("paused", FAULTS, 60)
        owner.call("Stop", id=own)
        for session in (own, meddled):
            root.call("Stop", id=session)
        assert owner.call("GetResult", id=own)["result"]["warnings"] == []
        warnings = owner.call("GetResult", id=meddled)["result"]["warnings"]
    assert [warning[:11] for warning in warnings] == ["root paused", "root stoppe"]


def test_sessions_that_cannot_be_stored_are_announced_listed_and_cleared(ctl, daemon):
    daemon.restart(MaxStoredPerUser=0, MaxSessionsPerUser=2)
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        for _ in range(2):
            reply = client.call("Start", target={"pid": target.pid}, leaseSeconds=3600)
            assert "cannot be stored" in reply["warnings"][0]
    target.kill()
    with daemon.connect() as client:
        def listed():
            return client.call("ListSessions")["sessions"]

        wait_for(lambda: [entry["state"] for entry in listed()] == ["ended"] * 2, "their end")
        for entry in listed():
            assert "not saved" in client.call("Stop", id=entry["id"])["result"]["warnings"][-1]
        assert listed() == []
        assert start(client, ctl.threads("idle", 1))


def test_a_session_writes_its_result_anew_if_the_store_has_lost_its_checkpoints(ctl, daemon):
    target = ctl.threads("idle", 1)
    daemon.restart(CheckpointInterval="10ms")
    with daemon.connect() as client:
        session = start(client, target, intervalNs=MS, leaseSeconds=60)
        with daemon.connect() as watcher:
            assert list(itertools.islice(watcher.stream("Watch", id=session), 50))
        daemon.state.rename(daemon.state.with_name("moved"))
        assert client.call("Stop", id=session)["result"]["id"] == session
        pieces = list(client.stream("GetResult", id=session))[1:]
    intervals = [interval for piece in pieces for interval in piece["intervals"]]
    assert [i["startNs"] for i in intervals] == [0] + [i["endNs"] for i in intervals[:-1]]
