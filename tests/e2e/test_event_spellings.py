"""Each spelling asks the kernel for what perf asks it for."""

import os
import re
import shutil
import subprocess

import pytest

from harness import ALICE, VarlinkError, first_run, number

SPELLINGS = """
    cycles cpu-cycles instructions branches branch-instructions branch-misses cache-references
    cache-misses bus-cycles ref-cycles stalled-cycles-frontend idle-cycles-frontend
    stalled-cycles-backend idle-cycles-backend task-clock cpu-clock page-faults faults
    minor-faults major-faults context-switches cs cpu-migrations migrations alignment-faults
    emulation-faults cgroup-switches L1-dcache-loads L1-dcache-load-misses L1-dcache-stores
    L1-dcache-store-misses L1-dcache-prefetches L1-dcache-prefetch-misses L1-icache-loads
    L1-icache-load-misses l1d-read-miss l1-i-loads LLC-loads LLC-load-misses LLC-stores LLC-misses
    dTLB-loads dTLB-store-misses iTLB-load-misses branch-loads branch-load-misses node-loads
    node-store-misses r3c r01c2 r3c:u cycles:u cycles:k cycles:uk cycles:h cycles:p cycles:pp
    instructions:upp instructions:kp faults:u faults:k L1-dcache-load-misses:u software/config=2/
    software/config=0x5/u software/config=3,name=switches/k cycles:G cycles:H
    cycles:uG cycles:kH cycles:GH
""".split()
FIELDS = ("type", "config", "exclude_user", "exclude_kernel", "exclude_hv", "exclude_guest",
          "precise_ip", "exclude_host")


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf, to compare with")
@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_spelling_means_what_it_means_to_perf(build, spelling):
    version = subprocess.run(["perf", "--version"], capture_output=True, text=True).stdout
    if not version.startswith("perf version 6.1."):
        pytest.skip(f"reads the -vv output of perf 6.1, not of {version.strip()}")
    verbose = subprocess.run(["perf", "stat", "-vv", "-e", spelling, "true"],
                             capture_output=True, text=True).stderr
    first_attempt = verbose.split("perf_event_attr:\n")[1].split("-----")[0]
    theirs = dict(re.findall(r"^  (\w+) +(\w+)", first_attempt, re.M))
    # Unlike perf, we count guests unless told otherwise, or the event is precise.
    if not re.search(":[a-z]*[HGp]", spelling):
        theirs.pop("exclude_guest", None)
    ours = subprocess.check_output([build / "tests/unit/print_attr", spelling], text=True).split()
    assert dict(zip(FIELDS, map(int, ours))) == {f: int(theirs.get(f, "0"), 0) for f in FIELDS}


def test_tracepoints_count_exactly_for_root_and_are_refused_to_others(ctl, daemon):
    daemon.stop()
    mount = ["unshare", "--mount", "sh", "-c",
             'mountpoint -q $0 || mount -t tracefs none $0 && exec "$@"', "/sys/kernel/tracing"]
    if subprocess.run([*mount, "test", "-d", "/sys/kernel/tracing/events/syscalls"]).returncode:
        pytest.skip("needs tracefs with the tracepoints of system calls")
    daemon.start(wrapper=mount)
    name = "syscalls:sys_enter_getppid"
    script = "import os; print(flush=True); input(); [os.getppid() for _ in range(1234)]"
    process = ctl.spawn("/usr/bin/python3", "-c", script, user=ALICE)
    process.stdout.readline()
    with daemon.connect(ALICE) as client, pytest.raises(VarlinkError, match="NotAllowed"):
        client.call("Start", target={"pid": process.pid}, metrics=[name])
    with daemon.connect() as client:
        assert client.call("ListMetrics", pattern="*enter_getppid")["metrics"][0]["name"] == name
        session = client.call("Start", target={"pid": process.pid}, metrics=[name])
        process.communicate(os.linesep)
        assert number(first_run(client.call("Stop", **session)["result"]), name) == 1234
