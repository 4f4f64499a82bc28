"""Fixtures. PERFMON_BUILD names the build directory, in which `make check` has built all."""

import os
import pathlib
import shutil
import signal
import tempfile

import pytest

from harness import SOURCE, Client, Daemon


def pytest_configure():
    """Under nohup or in the background these are ignored, which the programs would inherit."""
    for number in (signal.SIGINT, signal.SIGQUIT, signal.SIGHUP):
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, signal.SIG_DFL)


def open_folder(mode):
    """pytest's own temporary folders are closed to other users, and too long for a socket."""
    with tempfile.TemporaryDirectory(prefix="perfmon-test.") as name:
        os.chmod(name, mode)
        yield pathlib.Path(name)


@pytest.fixture(scope="session")
def build():
    return pathlib.Path(os.environ["PERFMON_BUILD"]).resolve()


@pytest.fixture(scope="session")
def sanitized(build):
    return b"__asan_init" in (build / "perfmonctl").read_bytes()


@pytest.fixture(scope="session")
def programs(build):
    """The programs and the workloads, copied to where every user can run them."""
    for folder in open_folder(0o755):
        for path in [*build.glob("perfmon*"), *(build / "tests" / "workloads").glob("*")]:
            if path.is_file() and os.access(path, os.X_OK):
                shutil.copyfile(path, folder / path.name)
                (folder / path.name).chmod(0o755)
        yield folder


@pytest.fixture
def folder():
    yield from open_folder(0o777)


@pytest.fixture
def stopped_daemon(programs):
    """A daemon for the test to configure and start."""
    if os.geteuid() != 0:
        pytest.skip("needs root, to give the daemon its capabilities")
    for home in open_folder(0o755):
        daemon = Daemon(programs, home)
        yield daemon
        daemon.stop()


@pytest.fixture
def daemon(stopped_daemon):
    return stopped_daemon.start()


@pytest.fixture
def offline(programs, folder):
    """perfmonctl with no daemon: it is pointed at a socket that does not exist."""
    client = Client(programs, folder, folder / "no-such-socket")
    yield client
    client.close()


@pytest.fixture
def ctl(daemon, offline):
    """perfmonctl, pointed at a running daemon."""
    offline.env["PERFMON_SOCKET"] = str(daemon.socket)
    return offline


@pytest.fixture(scope="session")
def samples():
    """Public sample files, which are not ours to ship."""
    path = pathlib.Path(os.environ.get("PERFMON_SAMPLES", SOURCE.parent / "shared" / "data"))
    if not path.is_dir():
        pytest.skip(f"no public sample files in {path}; set PERFMON_SAMPLES")
    return path
