"""The Varlink rules, bad input, and the daemon's start and end."""

import json
import os
import pathlib
import signal
import socket
import struct
import subprocess

import pytest

from harness import ALICE, INTERFACE, SOURCE, VarlinkError, first_run, wait_for

DESCRIBE = json.dumps({"method": f"{INTERFACE}.Describe"}).encode() + b"\0"


@pytest.fixture
def leak_check(daemon):
    """After the test the daemon still answers, and has the descriptors that it had."""
    def held():
        # A thread that is started on demand keeps an eventfd.
        return sorted(d for d in daemon.descriptors() if "eventfd" not in d)

    with daemon.connect() as client:
        wait_for(lambda: client.call("Describe")["health"]["connections"] == 1, "quiet")
        before = wait_for(lambda: daemon.perf_descriptors() == 1 and held(), "quiet")
        yield
        wait_for(lambda: held() == before, "descriptors to be closed")
        assert client.call("Describe")["health"]["descriptors"] == 0


def refusal(client, method, **parameters):
    with pytest.raises(VarlinkError) as caught:
        client.call(method, **parameters)
    return caught.value


def test_introspection(daemon):
    with daemon.connect(ALICE) as client:
        interfaces = client.call("org.varlink.service.GetInfo")["interfaces"]
        texts = [client.call("org.varlink.service.GetInterfaceDescription", interface=name)
                 for name in interfaces]
    assert interfaces == [INTERFACE, "org.varlink.service"]
    assert texts[0]["description"] == (SOURCE / f"common/wire/{INTERFACE}.varlink").read_text()
    assert "interface org.varlink.service\n" in texts[1]["description"]


@pytest.mark.parametrize("method, parameters, error, field", [
    ("Nope", {}, "MethodNotFound", {"method": f"{INTERFACE}.Nope"}),
    ("org.example.Nope", {}, "InterfaceNotFound", {"interface": "org.example"}),
    ("Watch", {"id": "x"}, "ExpectedMore", {}),
    ("Stop", {"id": "x"}, "NotFound", {"id": "x"}),
    ("Stop", {}, "InvalidParameter", {"parameter": "id"}),
    ("Stop", {"id": 7}, "InvalidParameter", {"parameter": "id"}),
    ("Describe", {"extra": 1}, "InvalidParameter", {"parameter": "extra"}),
    ("Start", {}, "InvalidParameter", {"parameter": "target"}),
    ("Start", {"target": {"pid": 1, "cpus": "0"}}, "InvalidParameter", {"parameter": "target"}),
    ("Start", {"target": {"pid": 2**70}}, "InvalidParameter", {"parameter": "pid"}),
    ("Start", {"target": {"pid": -1}}, "InvalidParameter", {"parameter": "pid"}),
    ("Start", {"target": {"pidfd": True}}, "InvalidParameter", {"parameter": "pidfd"}),
    ("Start", {"target": {"cpus": "0-"}}, "InvalidParameter", {"parameter": "cpus"}),
    ("Start", {"target": {"pid": 2**31 - 1}}, "NoSuchTarget", {}),
    ("Start", {"target": {"cpus": "8191"}}, "NoSuchTarget", {}),
    ("Start", {"target": {"cgroup": "/../../etc"}}, "NoSuchTarget", {}),
    ("Start", {"target": {"cpus": "0"}, "metrics": ["page-fautls"]}, "MetricUnavailable",
     {"metric": "page-fautls", "remedy": 'did you mean "page-faults"?'}),
    ("Start", {"target": {"cpus": "0"}, "metrics": ["cs"] * 1025}, "InvalidParameter", {}),
])
def test_a_bad_call_fails_alone(daemon, leak_check, method, parameters, error, field):
    with daemon.connect() as client:
        caught = refusal(client, method, **parameters)
        assert caught.name == error
        assert field.items() <= caught.parameters.items()
        assert client.call("Describe")["host"]["cpus"] == os.cpu_count()


@pytest.mark.parametrize("message", [
    b"", b"nonsense", b"[]", b"{}", b'{"method":7}', b'{"method":"a.b","more":1}',
    b'{"method":"a.b","more":true,"oneway":true}', b'{"method":"a.b","unknown":1}',
    b'{"method":"a.b","parameters":[]}', b'{"method":"\xff"}', b"[" * 100000,
    b'{"method":"a.b","parameters":{"a":[' + b"{}," * 200000 + b"{}]}}",
], ids=lambda message: repr(message[:30]))
def test_a_malformed_message_closes_its_connection(daemon, leak_check, message):
    with daemon.connect() as client:
        client.socket.sendall(DESCRIBE + message + b"\0")
        assert "host" in client.receive()["parameters"]
        with pytest.raises(EOFError):
            client.receive()
    assert "refused a message" in daemon.log()


def test_a_huge_message_is_refused_before_its_end(daemon, leak_check):
    with daemon.connect() as client:
        with pytest.raises(ConnectionError):
            client.socket.sendall(b" " * (64 << 20))
        with pytest.raises(VarlinkError) as caught:
            client.receive()
    assert caught.value.parameters["resource"] == "MaxMessageSize"


def test_split_pipelined_and_oneway_calls_after_a_half_close(daemon, leak_check):
    with daemon.connect() as client:
        for byte in DESCRIBE:
            client.socket.send(bytes([byte]))
        client.send("Nope", oneway=True)
        client.send("ListResults", oneway=True)
        client.send("ListResults", **{"com.example.extension": 1})
        client.send("ListSessions")
        client.socket.shutdown(socket.SHUT_WR)
        keys = [next(iter(client.receive()["parameters"])) for _ in range(3)]
        assert keys == ["host", "results", "sessions"]
        with pytest.raises(EOFError):
            client.receive()


def test_clients_that_vanish_leave_nothing(ctl, daemon, leak_check):
    target = ctl.threads("idle", 50)
    start = {"target": {"pid": target.pid}, "intervalNs": 10**12}
    with daemon.connect() as client:
        client.send("Start", start)
    with daemon.connect() as client:
        client.socket.sendall(DESCRIBE[:10])
    with daemon.connect() as client:
        client.send("Watch", client.call("Start", **start), more=True)
        client.socket.shutdown(socket.SHUT_WR)
        with daemon.connect() as other:
            assert other.call("Describe")["health"]["sessions"] >= 1


def test_stray_descriptors_are_closed_even_if_they_linger(daemon, leak_check):
    with socket.create_server(("127.0.0.1", 0)) as listener, daemon.connect(ALICE) as client:
        lingering = socket.create_connection(listener.getsockname())
        lingering.setblocking(False)
        with pytest.raises(BlockingIOError):
            while True:
                lingering.send(b"x" * 65536)
        lingering.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 3600))
        # Stopped, so that the daemon's is the last copy, and its close the one that lingers.
        daemon.process.send_signal(signal.SIGSTOP)
        client.send("Describe", fds=[lingering.fileno()] * 200)
        lingering.close()
        daemon.process.send_signal(signal.SIGCONT)
        assert "host" in client.receive()["parameters"]
        assert "host" in client.call("Describe")


def test_each_pidfd_goes_with_its_own_call(ctl, daemon, leak_check):
    targets = [ctl.threads("idle", 1) for _ in range(3)]
    with daemon.connect() as client:
        daemon.process.send_signal(signal.SIGSTOP)
        for target, method in zip(targets, ("Nope", "Start", "Start")):
            pidfd = os.pidfd_open(target.pid)
            client.send("ListSessions", oneway=True)
            client.send(method, {"target": {"pidfd": True}}, fds=[pidfd], oneway=True)
            os.close(pidfd)
        daemon.process.send_signal(signal.SIGCONT)
        titles = [entry["title"] for entry in client.call("ListSessions")["sessions"]]
    assert titles == [f"pid {target.pid} (threads)" for target in targets[:0:-1]]


def test_a_live_socket_is_kept_and_a_stale_one_replaced(daemon):
    second = subprocess.run(daemon.command(), capture_output=True, text=True)
    assert second.returncode == 1
    assert "already listening" in second.stderr
    assert daemon.answers()
    daemon.kill()
    assert daemon.socket.exists()
    daemon.start().stop()
    assert not daemon.socket.exists()


def test_a_file_in_the_sockets_place_is_left_alone(stopped_daemon):
    stopped_daemon.socket.write_text("precious")
    assert subprocess.run(stopped_daemon.command(), capture_output=True).returncode == 1
    assert stopped_daemon.socket.read_text() == "precious"


def test_an_old_kernel_is_refused_with_the_minimum(stopped_daemon):
    refused = subprocess.run(["setarch", "--uname-2.6", *stopped_daemon.command()],
                             capture_output=True, text=True)
    if refused.stderr.startswith("setarch"):
        pytest.skip(refused.stderr.strip())
    assert refused.returncode == 1
    assert "Linux 5.12 or later is needed, and this is 2.6." in refused.stderr


def test_sigterm_gives_watchers_their_totals(ctl, daemon):
    target = ctl.threads("idle", 1)
    with daemon.connect() as client:
        session = client.call("Start", target={"pid": target.pid}, intervalNs=10**7)
        stream = client.stream("Watch", **session)
        next(stream)
        daemon.stop()
        result = list(stream)[-1]["result"]
    assert (first_run(result)["end"], result["id"]) == ("interrupted", session["id"])


def test_the_daemon_fails_if_its_opener_dies(daemon):
    pid = daemon.process.pid
    os.kill(int(pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text()), signal.SIGKILL)
    assert daemon.process.wait(60) == 1
    daemon.process = None
    assert "the opener has died" in daemon.log()
