"""The three incidents of docs/tutorial.md, solved from the screen: live, then from the recording.

scripts/screens sets HPTOP_SCREENS to a folder, which gets the screens that the docs show.
"""

import os
import pathlib
import shutil
import subprocess
import time

import pytest

from support import program

pytestmark = pytest.mark.guest("v2")
SCREENS = os.environ.get("HPTOP_SCREENS")


def see(terminal, pattern, name=None):
    terminal.wait_for(pattern)
    if SCREENS and name:
        # Under emulation, polling the terminal would be the busiest thing on it.
        time.sleep(10)
        pathlib.Path(SCREENS, name).write_text(terminal.text(colour=True))


@pytest.fixture
def watch(screen, tmp_path):
    """Opens the live screen, which records. Calling it again replays that."""
    opened = []

    def start(lines=22):
        path = tmp_path / "incident.hptop"
        if opened:
            opened[0].press("q")
            assert opened[0].exit_status() == 0
        opened.append(screen("replay" if opened else "--record", path, columns=100, lines=lines))
        opened[-1].wait_for("Processes")
        return opened[-1]

    pathlib.Path("/proc/sys/kernel/hostname").write_text("db-07")
    return start


@pytest.fixture
def serve(start_container, tmp_path):
    """Starts a container in which a workload goes by another name."""

    def start(container, name, workload, *arguments, **limits):
        file = shutil.copy(program(workload), tmp_path / name)
        start_container(container, f"/app/{name}", *arguments, files=[file], **limits)

    return start


def test_a_throttled_container(watch, serve):
    serve("cache", "store", "load", "touch", 40, memory=128 << 20)
    if SCREENS:
        serve("billing", "ledger", "trouble", "convoy", 6)
        serve("search", "index", "load", "touch", 96, memory=512 << 20, cpus=1)
    terminal = watch(lines=16)
    serve("web-1", "render", "load", "spin", 2, cpus=0.25, memory=256 << 20)
    terminal.press("3")
    see(terminal, r"! web-1 is throttled in \d+% of periods by its CPU limit of 0.25", "throttled")
    terminal.press("!", "a", "2")
    see(terminal, r"(?s)ATTACHED web-1.* of 25% +throttled.*spinner", "attached")

    terminal = watch()
    terminal.press("}")
    see(terminal, r"! web-1 is throttled")


def test_a_noisy_neighbour_on_a_disk(watch, spawn, make_cgroup, tmp_path):
    def write(cgroup, name, rate):
        file = tmp_path / name
        file.exists() or shutil.copy(program("load"), file)
        command = [name, "write", "/dev/nullb0", rate]
        spawn(*command, executable=file, cgroup=cgroup, stdout=subprocess.DEVNULL)

    options = ["irqmode=2", "completion_nsec=30000000", "hw_queue_depth=1", "submit_queues=1"]
    subprocess.run(["busybox", "modprobe", "null_blk", *options], check=True)
    pathlib.Path("/sys/block/nullb0/queue/scheduler").write_text("mq-deadline")
    pathlib.Path("/sys/block/nullb0/queue/nr_requests").write_text("64")
    database, backup = make_cgroup("lxc.payload.db-1"), make_cgroup("lxc.payload.backup")
    try:
        write(database, "journal", 1)
        terminal = watch()
        terminal.press("4")
        see(terminal, r"nullb0 +0 +1.0M", "disk-before")
        # The recording needs a quiet start to go back to.
        time.sleep(3)
        for _ in range(8):
            write(backup, "archive", 0)
        see(terminal, r"! (tasks wait for block I/O|nullb0 takes).* in (backup|db-1)", "disk")
        terminal.press("3", "b")
        see(terminal, r"backup \(lxc\).*\n.*db-1 \(lxc\)", "disk-cgroups")

        terminal = watch()
        terminal.press("3", "b", "j")
        terminal.type("+1s\r")
        see(terminal, r"(?s)PAUSED.*db-1 \(lxc\).*backup \(lxc\)", "disk-replay")
        terminal.press("]")
        see(terminal, r"backup \(lxc\).*\n.*db-1 \(lxc\)")
    finally:
        database.remove()
        backup.remove()
        subprocess.run(["busybox", "rmmod", "null_blk"])


def test_a_lock_convoy(watch, serve):
    def open_threads(terminal):
        terminal.type("/billing\r")
        terminal.wait_for(r"1 row")
        terminal.press("Enter")

    serve("billing", "ledger", "trouble", "convoy", 6)
    terminal = watch()
    open_threads(terminal)
    see(terminal, r"(futex.* worker\n.*){2}", "convoy")
    terminal.press("s")
    see(terminal, r"^ futex +\d+", "convoy-calls")
    terminal.press("Escape")
    terminal.wait_for("WCHAN")
    terminal.press("w")
    see(terminal, r"sleeping +[5-9]\d", "convoy-waits")
    terminal.press("Escape")
    terminal.wait_for("WCHAN")
    terminal.press("p")
    see(terminal, r"update_ledger", "convoy-flame")

    terminal = watch()
    terminal.press("L")
    open_threads(terminal)
    see(terminal, r"SLEEP/s.*\n.* worker")
