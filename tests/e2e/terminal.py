"""A real terminal for the tests: tmux, with a socket of its own."""

import os
import pathlib
import shlex
import shutil
import subprocess

import pytest

from harness import wait_for


class Terminal:
    """Runs one command under a shell that notes the terminal's modes before and after it."""

    def __init__(self, client, *command, env=None, size=(110, 24)):
        if not shutil.which("tmux"):
            pytest.skip("needs tmux")
        self.folder = client.folder
        self.env = {**client.env, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh", **(env or {})}
        self.env.pop("TMUX", None)
        self.last = ""
        script = ("trap : INT QUIT; echo shell-screen; stty -g >modes-before; "
                  """sh -c 'echo $$ >pid; exec "$@"' sh "$@"; status=$?; """
                  "stty -g >modes-after; echo $status >status; read -r _")
        line = shlex.join(["sh", "-c", script, "sh", *map(str, command)])
        self.tmux("new-session", "-d", "-x", size[0], "-y", size[1], "-c", self.folder, line)

    def __enter__(self):
        return self

    def __exit__(self, kind, *exception):
        if kind:
            print(self.screen())
        self.hang_up()

    def hang_up(self):
        """As closing a window does. The command must not outlive that."""
        stat = pathlib.Path("/proc", self.read("pid").strip(), "stat")
        ended = (self.folder / "status").exists()
        self.tmux("kill-server")

        def has_ended():
            try:
                return stat.read_text().rsplit(") ", 1)[1].startswith("Z")
            except (FileNotFoundError, ProcessLookupError):
                return True

        wait_for(lambda: ended or has_ended(), "the command to end with its terminal")

    def tmux(self, *words):
        command = ["tmux", "-u", "-f", os.devnull, "-S", self.folder / "tmux", *map(str, words)]
        return subprocess.run(command, env=self.env, check=True, stdin=subprocess.DEVNULL,
                              stdout=subprocess.PIPE, encoding="utf-8").stdout

    def screen(self):
        self.last = self.tmux("capture-pane", "-p")
        return self.last

    def wait(self, condition, what):
        return wait_for(lambda: condition(self.screen()), what)

    def wait_for_text(self, text):
        self.wait(lambda screen: text in screen, repr(text))
        return self.last

    def keys(self, *keys):
        self.tmux("send-keys", *keys)

    def read(self, name):
        path = self.folder / name
        return wait_for(lambda: path.exists() and path.read_text(), name)

    def status(self):
        return int(self.read("status"))

    def assert_restored(self):
        self.status()
        assert self.read("modes-after") == self.read("modes-before")
        self.wait_for_text("shell-screen")
        assert self.tmux("display", "-p", "#{alternate_on} #{cursor_flag}") == "0 1\n"
