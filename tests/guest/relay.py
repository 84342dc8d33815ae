"""Runs the tests marked guest(LAYOUT) in one virtual machine for each layout.

The guests run one after another beside the host's tests, and two at a time once those are done.
Each outcome is passed out as it comes, so a test that hangs or crashes its guest fails alone.
"""

import json
import os
import pathlib
import queue
import shlex
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import time

import pytest

from support import BUILD, TOP

LONGEST_SILENCE = 600
NO_KERNEL = 77

# Each takes a noticeable time to import under emulation.
UNUSED_PLUGINS = (
    "doctest junitxml legacypath nose pastebin setuponly setupplan stepwise unittest".split()
)


def layout_of(item):
    marker = item.get_closest_marker("guest")
    return marker and (marker.args[0] if marker.args else "v2")


def unpack_docker():
    """The guest has no network, so Docker's packages are fetched for it. Empty if that fails."""
    return subprocess.run(
        [TOP / "tests/guest/unpack", "docker", "docker.io", "containerd"],
        stdout=subprocess.PIPE,
        text=True,
    ).stdout.strip()


class Inside:
    """The plugin in the guest. It runs any tests in /out/wanted, and adds to /out/outcomes."""

    def pytest_collection_modifyitems(self, items):
        file = pathlib.Path("/out/wanted")
        if not file.exists():
            return
        wanted = json.loads(file.read_text())
        items[:] = sorted(
            (item for item in items if item.nodeid in wanted),
            key=lambda item: wanted.index(item.nodeid),
        )

    def pytest_runtest_logstart(self, nodeid):
        self.outcome, self.text, self.seconds = "passed", None, 0
        self.tell(nodeid, None)

    def pytest_runtest_logreport(self, report):
        self.seconds += report.duration
        if report.passed or self.outcome == "failed":
            return
        self.outcome = report.outcome
        if report.failed:
            self.text = f"{report.longreprtext}\n{report.capstdout}{report.capstderr}"
        else:
            self.text = getattr(report, "wasxfail", None) or report.longrepr[2]

    def pytest_runtest_logfinish(self, nodeid):
        self.tell(nodeid, [self.outcome, self.text, self.seconds])

    def tell(self, test, outcome):
        with open("/out/outcomes", "a") as file:
            print(json.dumps([test, outcome]), file=file)


class Guest:
    """One layout's tests. `outcomes` fills with [outcome, explanation, seconds] by test."""

    def __init__(self, layout, items):
        self.layout, self.items = layout, items
        self.outcomes = {}
        self.seconds = self.boots = 0
        self.done, self.cancelled = threading.Event(), threading.Event()

    def pending(self):
        return [item.nodeid for item in self.items if item.nodeid not in self.outcomes]

    def settle(self, tests, outcome, explanation):
        self.outcomes.update((test, [outcome, explanation, 0]) for test in tests)

    def run(self):
        start = time.monotonic()
        try:
            if not shutil.which("qemu-system-x86_64") or os.uname().machine != "x86_64":
                self.settle(self.pending(), "skipped", "needs qemu-system-x86_64 on x86-64")
            while self.pending() and not self.cancelled.is_set():
                with tempfile.TemporaryDirectory(prefix="hptop-guest-") as folder:
                    self.boot(pathlib.Path(folder))
        except OSError as error:
            self.settle(self.pending(), "failed", f"cannot run the guest: {error}")
        finally:
            self.seconds = time.monotonic() - start
            self.done.set()

    def script(self):
        wants_docker = any("docker" in item.fixturenames for item in self.items)
        command = [
            "env",
            f"HPTOP_GUEST={self.layout}",
            f"HPTOP_BUILD={BUILD}",
            f"HPTOP_DOCKER={unpack_docker() if wants_docker else ''}",
            "PYTEST_DISABLE_PLUGIN_AUTOLOAD=1",
            sys.executable,
            "-mpytest",
            "--color=no",
            "--basetemp=/tmp/in-guest",
            *(f"-pno:{plugin}" for plugin in UNUSED_PLUGINS),
            *{test.split("::")[0] for test in self.pending()},
        ]
        return f"cd {shlex.quote(str(TOP))} && {shlex.join(command)}\n"

    def boot(self, folder):
        self.boots += 1
        (folder / "script").write_text(self.script())
        (folder / "wanted").write_text(json.dumps(self.pending()))
        (folder / "outcomes").touch()
        with open(folder / "console", "w") as console:
            machine = subprocess.Popen(
                [TOP / "tests/guest/vm", folder / "script"],
                stdout=console,
                stderr=console,
                start_new_session=True,
                env={
                    **os.environ,
                    "VM_OUT": str(folder),
                    "VM_CGROUPS": self.layout,
                    "VM_TIMEOUT": "0",
                },
            )
        try:
            running = self.follow(machine, folder / "outcomes")
        finally:
            if machine.poll() is None:
                os.killpg(machine.pid, signal.SIGTERM)
            machine.wait()
        ending = (folder / "console").read_text(errors="replace")[-4000:].strip()
        if machine.returncode == NO_KERNEL:
            self.settle(self.pending(), "skipped", ending)
        else:
            explanation = f"the guest stopped, or was silent for {LONGEST_SILENCE} s:\n{ending}"
            self.settle([running] if running else self.pending(), "failed", explanation)

    def follow(self, machine, file):
        """Takes outcomes while they come, and returns the test that was left running, if any."""
        taken, heard, running = 0, time.monotonic(), None
        while self.pending() and time.monotonic() < heard + LONGEST_SILENCE:
            over = self.cancelled.wait(0.2) or machine.poll() is not None
            for test, outcome in map(json.loads, file.read_text().split("\n")[taken:-1]):
                taken, heard, running = taken + 1, time.monotonic(), None if outcome else test
                if outcome:
                    self.outcomes[test] = outcome
            if over:
                break
        return running

    def wait_for(self, test):
        while test not in self.outcomes and not self.done.wait(0.1):
            pass
        return self.outcomes[test]


class Relay:
    """The plugin on the host, where a guest test only reports how it went in there."""

    def __init__(self):
        self.guests, self.waiting, self.workers = {}, queue.SimpleQueue(), []

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items):
        items.sort(key=lambda item: layout_of(item) or "")

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtestloop(self, session):
        if session.config.option.collectonly or session.testsfailed:
            return
        for layout in set(filter(None, map(layout_of, session.items))):
            items = [item for item in session.items if layout_of(item) == layout]
            self.guests[layout] = Guest(layout, items)
        for guest in sorted(self.guests.values(), key=lambda guest: -len(guest.items)):
            self.waiting.put(guest)
        self.employ(1)

    def employ(self, count):
        while len(self.workers) < count and not self.waiting.empty():
            self.workers.append(threading.Thread(target=self.work))
            self.workers[-1].start()

    def work(self):
        try:
            while True:
                self.waiting.get_nowait().run()
        except queue.Empty:
            pass

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item):
        if not layout_of(item):
            return None
        self.employ(min(len(os.sched_getaffinity(0)), 2))
        item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
        outcome, explanation, seconds = self.guests[layout_of(item)].wait_for(item.nodeid)
        if outcome == "skipped":
            explanation = (str(item.path), item.location[1], explanation)
        item.ihook.pytest_runtest_logreport(
            report=pytest.TestReport(
                item.nodeid, item.location, {}, outcome, explanation, "call", duration=seconds
            )
        )
        item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
        return True

    def pytest_sessionfinish(self):
        for guest in self.guests.values():
            guest.cancelled.set()
        for worker in self.workers:
            worker.join()

    def pytest_terminal_summary(self, terminalreporter):
        for layout, guest in sorted(self.guests.items()):
            terminalreporter.write_line(
                f"guest {layout}: tests {len(guest.items)}, boots {guest.boots}, "
                f"seconds {guest.seconds:.0f}"
            )
