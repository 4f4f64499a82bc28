"""What the end-to-end tests share: the built programs, a daemon, and a plain Varlink client."""

import array
import contextlib
import dataclasses
import json
import os
import pathlib
import signal
import socket
import subprocess
import time

import pytest

SOURCE = pathlib.Path(__file__).resolve().parents[2]
DATA = SOURCE / "tests" / "data"
INTERFACE = "io.perfmond.Counters"
PATIENCE = 60  # seconds; reached only when something is wrong

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root, to act as other users")


@dataclasses.dataclass(frozen=True)
class User:
    uid: int
    groups: tuple = ()

    def popen_arguments(self):
        return {"user": self.uid, "group": self.uid, "extra_groups": list(self.groups)}


# These have no accounts, and need none.
ALICE = User(61001)
BOB = User(61002)


def as_user(user):
    """Arguments for subprocess; None is whoever runs the tests."""
    if user and os.geteuid() != 0:
        pytest.skip("needs root, to act as other users")
    return user.popen_arguments() if user else {}


def wait_for(condition, what):
    """Poll until condition() is true, and return its value."""
    deadline = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.005)
    return value


def first_run(result):
    return result["variants"][0]["runs"][0]


def number(holder, metric):
    """A metric's value in a run, an interval or a part."""
    return holder["metrics"][metric]["value"]


class VarlinkError(Exception):
    def __init__(self, reply):
        super().__init__(reply)
        self.name = reply["error"].rsplit(".", 1)[1]
        self.parameters = reply.get("parameters", {})


@contextlib.contextmanager
def credentials(user):
    """Act as the user for a moment: a socket keeps the credentials of its connect()."""
    if not as_user(user):
        yield
        return
    groups = os.getgroups()
    os.setgroups(list(user.groups))
    os.setegid(user.uid)
    os.seteuid(user.uid)
    try:
        yield
    finally:
        os.seteuid(0)
        os.setegid(0)
        os.setgroups(groups)


class Varlink:
    """A client that shares no code with the product."""

    def __init__(self, path, user=None):
        self.socket = socket.socket(socket.AF_UNIX)
        self.pending = b""
        try:
            with credentials(user):
                self.socket.connect(str(path))
        except BaseException:
            self.socket.close()
            raise
        self.socket.settimeout(PATIENCE)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()

    def close(self):
        self.socket.close()

    def send(self, method, parameters=None, fds=(), **flags):
        name = method if "." in method else f"{INTERFACE}.{method}"
        data = json.dumps({"method": name, "parameters": parameters, **flags}).encode() + b"\0"
        if fds:
            rights = (socket.SOL_SOCKET, socket.SCM_RIGHTS, array.array("i", fds))
            data = data[self.socket.sendmsg([data], [rights]):]
        self.socket.sendall(data)

    def receive(self):
        """The next reply, whole. EOFError once the daemon has hung up."""
        while b"\0" not in self.pending:
            try:
                data = self.socket.recv(1 << 20)
            except ConnectionResetError:
                data = b""
            if not data:
                raise EOFError
            self.pending += data
        message, self.pending = self.pending.split(b"\0", 1)
        reply = json.loads(message)
        if "error" in reply:
            raise VarlinkError(reply)
        return reply

    def call(self, method, fds=(), **parameters):
        self.send(method, parameters, fds)
        return self.receive()["parameters"]

    def replies(self):
        """The parameters of each reply to a call that was sent with more=True."""
        while True:
            reply = self.receive()
            yield reply["parameters"]
            if not reply.get("continues"):
                return

    def stream(self, method, **parameters):
        self.send(method, parameters, more=True)
        return self.replies()


class Client:
    """Runs perfmonctl in a folder of its own that every user may write to."""

    def __init__(self, programs, folder, socket_path):
        self.programs = programs
        self.folder = folder
        self.env = {k: v for k, v in os.environ.items() if k not in ("NO_COLOR", "XDG_STATE_HOME")}
        self.env.update(
            PATH=f"{programs}:/usr/sbin:/usr/bin:/sbin:/bin",
            HOME=str(folder),
            PERFMON_SOCKET=str(socket_path),
        )
        self.children = []

    def spawn(self, *command, user=None, env=None, **options):
        """Start any program, with pipes; it is killed when the test ends."""
        defaults = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE,
                    "cwd": self.folder, "encoding": "utf-8", "errors": "surrogateescape"}
        child = subprocess.Popen([os.fspath(w) if isinstance(w, (bytes, os.PathLike)) else str(w)
                                  for w in command],
                                 env={**self.env, **(env or {})},
                                 **{**defaults, **as_user(user), **options})
        self.children.append(child)
        return child

    def popen(self, *arguments, **options):
        return self.spawn(self.programs / "perfmonctl", *arguments, **options)

    def __call__(self, *arguments, status=0, input=None, **options):
        """Run perfmonctl to its end, and check its exit status unless that is None."""
        child = self.popen(*arguments, **options)
        stdout, stderr = child.communicate(input, timeout=5 * PATIENCE)
        assert "Sanitizer" not in (stderr or "") and "runtime error" not in (stderr or ""), stderr
        assert status in (None, child.returncode), f"status {child.returncode}: {stderr}"
        return subprocess.CompletedProcess(child.args, child.returncode, stdout, stderr)

    def json(self, verb, *arguments, **options):
        return json.loads(self(verb, "--json", *arguments, **options).stdout)

    def threads(self, *arguments, **options):
        """Start the threads workload, and wait until it is ready. tell() gives it a command."""
        child = self.spawn("threads", *arguments, **options)
        assert child.stdout.readline() == "ready\n"

        def tell(command):
            child.stdin.write(command + "\n")
            child.stdin.flush()
            assert child.stdout.readline() == "done\n"

        child.tell = tell
        return child

    def close(self):
        for child in self.children:
            child.kill()
            child.wait()
            for pipe in filter(None, (child.stdin, child.stdout, child.stderr)):
                with contextlib.suppress(OSError):
                    pipe.close()


class Daemon:
    """A perfmond with a socket, a state directory and a configuration of its own."""

    def __init__(self, programs, folder):
        self.programs = programs
        self.socket = folder / "socket"
        self.state = folder / "state"
        self.config = folder / "perfmond.conf"
        self.log_file = folder / "daemon.log"
        self.process = None
        self.configure()

    def configure(self, **settings):
        self.config.write_text("[Daemon]\n" + "".join(f"{k}={v}\n" for k, v in settings.items()))

    def command(self):
        return [self.programs / "perfmond", "--socket", self.socket, "--state-dir", self.state,
                "--config", self.config]

    def start(self, wrapper=(), **options):
        with self.log_file.open("a") as log:
            self.process = subprocess.Popen([*wrapper, *self.command()], stdin=subprocess.DEVNULL,
                                            stderr=log, **options)
        wait_for(self.answers, "the daemon to answer")
        return self

    def answers(self):
        assert self.process.poll() is None, self.log()
        try:
            with self.connect() as client:
                return client.call("Describe")
        except (FileNotFoundError, ConnectionError, EOFError):
            return False

    def stop(self):
        """End it as systemd would. It must exit cleanly, which under ASan means with no leak."""
        if self.process:
            process, self.process = self.process, None
            process.send_signal(signal.SIGTERM)
            try:
                assert process.wait(PATIENCE) == 0, self.log()
            finally:
                process.kill()

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process = None

    def restart(self, **settings):
        self.stop()
        self.configure(**settings)
        return self.start()

    def connect(self, user=None):
        return Varlink(self.socket, user)

    def log(self):
        return self.log_file.read_text(errors="replace")

    def descriptors(self):
        """What each of its descriptors refers to."""
        targets = []
        for link in pathlib.Path(f"/proc/{self.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                targets.append(os.readlink(link))
        return targets

    def perf_descriptors(self):
        return self.descriptors().count("anon_inode:[perf_event]")
