"""Drives a program in a real terminal, through a tmux server of the test's own."""

import os
import re
import shlex
import signal
import subprocess
import tempfile

from support import wait_until


class Terminal:
    def __init__(self, command, columns, lines, environment):
        self.folder = tempfile.TemporaryDirectory(prefix="hptop-tmux-")
        settings = {"LC_ALL": "C.UTF-8", "XDG_CONFIG_HOME": self.folder.name, **environment}
        self.tmux(
            "start-server",
            ";",
            "set",
            "-g",
            "remain-on-exit",
            "on",
            ";",
            "set",
            "-g",
            "escape-time",
            "0",
            ";",
            "set",
            "-g",
            "status",
            "off",
            ";",
            "new-session",
            "-d",
            "-x",
            columns,
            "-y",
            lines,
            "exec "
            + shlex.join(["env", *(f"{k}={v}" for k, v in settings.items()), *map(str, command)]),
        )
        self.pid = int(self.property("pane_pid"))

    def tmux(self, *arguments, check=True):
        command = [
            "tmux",
            "-u",
            "-f",
            "/dev/null",
            "-S",
            f"{self.folder.name}/socket",
            *map(str, arguments),
        ]
        environment = {**os.environ, "LC_ALL": "C.UTF-8", "SHELL": "/bin/sh"}
        return subprocess.run(
            command, check=check, capture_output=True, encoding="utf-8", env=environment
        ).stdout

    def property(self, name):
        return self.tmux("display-message", "-p", "#{%s}" % name).strip()

    def press(self, *keys):
        """Keys by their tmux names: "Enter", "F5", "q"."""
        for key in keys:
            self.tmux("send-keys", "--", key)

    def type(self, text):
        self.tmux("send-keys", "-l", "--", text)

    def resize(self, columns, lines):
        self.tmux("resize-window", "-x", columns, "-y", lines)

    def text(self, colour=False):
        return self.tmux("capture-pane", "-p", *["-e"] * colour)

    def wait_for(self, pattern):
        """The match, once the screen shows a regular expression."""
        return wait_until(
            lambda: re.search(pattern, self.text(), re.MULTILINE),
            lambda: f"{pattern!r} on:\n{self.text()}",
        )

    def wait_for_no(self, pattern):
        wait_until(
            lambda: not re.search(pattern, self.text(), re.MULTILINE),
            lambda: f"{pattern!r} to leave:\n{self.text()}",
        )

    def exit_status(self):
        def status():
            # tmux can miss the SIGCHLD of a pane.
            os.kill(int(self.property("pid")), signal.SIGCHLD)
            return self.property("pane_dead_status")

        return int(wait_until(status, lambda: f"an exit from:\n{self.text()}"))

    def close(self):
        self.tmux("kill-server", check=False)
        self.folder.cleanup()
