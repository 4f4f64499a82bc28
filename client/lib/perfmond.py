"""Named regions of a program that perfmonctl measures, and a client for perfmond's socket.

    with perfmond.region("parse"):
        ...

    with perfmond.Client() as daemon:
        session = daemon.call("Start", target={"pid": os.getpid()}, metrics=["page-faults"])
        ...
        result = daemon.call("Stop", id=session["id"])["result"]

libperfmond(3) says what a region counts, and perfmon-varlink(7) describes the methods.
"""

from __future__ import annotations

import contextlib
import json
import os
import socket
import threading
from typing import Any, Iterator, Sequence

__all__ = ["Client", "Error", "region", "region_begin", "region_end"]

_INTERFACE = "io.perfmond.Counters"
_DEFAULT_SOCKET = "/run/perfmond.sock"
_PATIENCE_S = 10


class Error(Exception):
    """The daemon's refusal. `name` is the Varlink error, without its interface."""

    def __init__(self, name: str, parameters: dict[str, Any]) -> None:
        super().__init__(name, parameters)
        self.name = name
        self.parameters = parameters

    def __str__(self) -> str:
        said = [self.parameters[key] for key in ("message", "remedy") if self.parameters.get(key)]
        return f"{self.name}: {'; '.join(said) or self.parameters}"


class Client:
    """One connection, for one thread at a time. Sessions without a lease end when it closes."""

    def __init__(self, path: str | None = None, timeout: float | None = None) -> None:
        path = path or os.environ.get("PERFMON_SOCKET") or _DEFAULT_SOCKET
        self._received = bytearray()
        self._socket = socket.socket(socket.AF_UNIX)
        try:
            self._socket.settimeout(timeout)
            self._socket.connect("\0" + path[1:] if path.startswith("@") else path)
        except OSError:
            self.close()
            raise

    def __enter__(self) -> Client:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        self._socket.close()

    def call(self, method: str, fds: Sequence[int] = (), **parameters: Any) -> dict[str, Any]:
        """The parameters of the reply. `fds` are sent along, as a target's pidfd must be."""
        self._send(method, parameters, fds, more=False)
        return self._receive()[0]

    def stream(self, method: str, **parameters: Any) -> Iterator[dict[str, Any]]:
        """The parameters of each reply. Leaving before the last one closes the connection."""
        self._send(method, parameters, (), more=True)
        continues = True
        while continues:
            reply, continues = self._receive()
            try:
                yield reply
            except GeneratorExit:
                if continues:
                    self.close()
                raise

    def _send(self, method: str, parameters: dict[str, Any], fds: Sequence[int],
              more: bool) -> None:
        name = method if "." in method else f"{_INTERFACE}.{method}"
        data = json.dumps({"method": name, "parameters": parameters, "more": more}).encode() + b"\0"
        sent = socket.send_fds(self._socket, [data], fds) if fds else 0
        if sent < len(data):
            self._socket.sendall(data[sent:], socket.MSG_NOSIGNAL)

    def _receive(self) -> tuple[dict[str, Any], bool]:
        searched = 0
        while (end := self._received.find(0, searched)) < 0:
            searched = len(self._received)
            data = self._socket.recv(4096)
            if not data:
                raise ConnectionResetError("the daemon hung up")
            self._received += data
        reply = json.loads(self._received[:end])
        del self._received[:end + 1]
        if "error" in reply:
            raise Error(reply["error"].rpartition(".")[2], reply.get("parameters") or {})
        return reply.get("parameters") or {}, bool(reply.get("continues"))


class _Marks:
    """The connection that the threads of a process share."""

    def __init__(self) -> None:
        self.session, _, self.path = os.environ.get("PERFMON_REGIONS", "").partition(":")
        self.has_timed_out = False
        self.client: Client | None = None
        self.lock = threading.Lock()
        os.register_at_fork(after_in_child=self.start_afresh)

    def start_afresh(self) -> None:
        """On one connection, parent and child would take each other's replies."""
        self.lock = threading.Lock()
        self.disconnect()

    def disconnect(self) -> None:
        if self.client:
            self.client.close()
        self.client = None

    def send(self, name: str, is_end: bool) -> bool:
        with self.lock:
            # A daemon that hangs may hold the program up once, but not at every mark.
            if self.has_timed_out:
                return False
            client, self.client = self.client, None
            try:
                client = client or Client(self.path, _PATIENCE_S)
                client.call("Mark", id=self.session, region=name, end=is_end)
                # After any exception, such as KeyboardInterrupt, a reply could still be due.
                client, self.client = None, client
                return True
            except (Error, OSError) as error:
                self.has_timed_out = isinstance(error, socket.timeout)
                return False
            finally:
                if client:
                    client.close()


_marks = _Marks()


def region_begin(name: str) -> bool:
    """Begin a call of the region. False if something measures, and the mark did not reach it."""
    return not _marks.path or _marks.send(name, False)


def region_end(name: str) -> bool:
    """End a call of the region. False if something measures, and the mark did not reach it."""
    return not _marks.path or _marks.send(name, True)


class region(contextlib.ContextDecorator):
    """A call of the region, for `with` or as a decorator."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __enter__(self) -> None:
        region_begin(self.name)

    def __exit__(self, *exception: object) -> None:
        region_end(self.name)
