#!/usr/bin/env python3
"""Count a command through perfmond's socket, and print the stored Result as JSON.

usage: agent.py METRIC[,METRIC]... COMMAND [ARGUMENT]...
"""

import json
import os
import socket
import subprocess
import sys
from typing import Any, Sequence

# The shell says that it has started, waits for a line, and only then becomes the command.
HOLD = 'echo; read -r _ || exit; exec "$@" </dev/null >&2'


class DaemonError(Exception):
    pass


class Daemon:
    """Varlink: JSON objects, each ended by a NUL."""

    def __init__(self, path: str) -> None:
        self.socket = socket.socket(socket.AF_UNIX)
        self.socket.connect(path)
        self.pending = b""

    def call(self, method: str, fds: Sequence[int] = (), **parameters: Any) -> Any:
        call = {"method": f"io.perfmond.Counters.{method}", "parameters": parameters}
        data = json.dumps(call).encode() + b"\0"
        sent = socket.send_fds(self.socket, [data], fds) if fds else 0
        self.socket.sendall(data[sent:])
        while b"\0" not in self.pending:
            more = self.socket.recv(65536)
            if not more:
                raise DaemonError("the daemon hung up")
            self.pending += more
        message, self.pending = self.pending.split(b"\0", 1)
        reply = json.loads(message)
        if "error" in reply:
            raise DaemonError(f"{reply['error']}: {reply.get('parameters')}")
        return reply["parameters"]


def measure(daemon: Daemon, metrics: list[str], command: list[str]) -> tuple[Any, int]:
    """The Result, and the command's exit status."""
    with subprocess.Popen(["sh", "-c", HOLD, "sh", *command], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE) as child:
        assert child.stdout
        child.stdout.readline()
        # Unlike a pid, a pidfd names the process from inside a container too.
        pidfd = os.pidfd_open(child.pid)
        try:
            session = daemon.call("Start", [pidfd], target={"pidfd": True, "onExec": True},
                                  metrics=metrics)
        finally:
            os.close(pidfd)
        child.communicate(b"\n")
    status = child.returncode if child.returncode >= 0 else 128 - child.returncode
    return daemon.call("Stop", id=session["id"])["result"], status


def main() -> int:
    if len(sys.argv) < 3:
        sys.exit(__doc__)
    try:
        daemon = Daemon(os.environ.get("PERFMON_SOCKET", "/run/perfmond.sock"))
        result, status = measure(daemon, sys.argv[1].split(","), sys.argv[2:])
    except (DaemonError, OSError) as error:
        print(f"agent.py: {error}", file=sys.stderr)
        return 125
    print(json.dumps(result))
    return status


if __name__ == "__main__":
    sys.exit(main())
