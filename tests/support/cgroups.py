"""Cgroups that a test makes for itself."""

import collections
import concurrent.futures
import itertools
import os
import pathlib
import signal
import threading

from support import IN_GUEST, hptop, parse_rows, wait_until


def hierarchies():
    """Mount points by controller name; the v2 tree is "unified"."""
    found = {}
    for line in pathlib.Path("/proc/self/mounts").read_text().splitlines():
        _, point, kind, options = line.split()[:4]
        names = {"cgroup": options.split(","), "cgroup2": ["unified"]}.get(kind, [])
        found.update((name, pathlib.Path(point)) for name in names)
    return found


class Cgroup:
    """One path, made in several hierarchies. Memory cgroups are made only in the guest."""

    def __init__(self, path, controllers=None):
        mounted = hierarchies()
        if controllers is None:
            controllers = ["unified", "cpu", "cpuacct", "blkio", "pids", "perf_event"] + [
                "memory"
            ] * IN_GUEST
        self.path = path
        self.folders = {
            name: mounted[name] / path.lstrip("/") for name in controllers if name in mounted
        }
        for name, folder in self.folders.items():
            if name == "unified" and IN_GUEST:
                offered = (folder.parent / "cgroup.controllers").read_text().split()
                (folder.parent / "cgroup.subtree_control").write_text(
                    " ".join("+" + c for c in offered)
                )
            folder.mkdir(exist_ok=True)

    def file(self, name):
        """The control file of that name in whichever hierarchy has it, or None."""
        return next((f / name for f in self.folders.values() if (f / name).exists()), None)

    def add(self, pid=0):
        """Moves a process in; by default the caller, so this can be a preexec_fn."""
        for folder in set(self.folders.values()):
            (folder / "cgroup.procs").write_text(str(pid or os.getpid()))

    def limit_cpu(self, cores):
        if self.file("cpu.max"):
            self.file("cpu.max").write_text(f"{int(cores * 100000)} 100000")
        else:
            self.file("cpu.cfs_quota_us").write_text(str(int(cores * 100000)))

    def remove(self):
        """Ends what the test left running in it."""

        def removed(folder):
            try:
                for pid in (folder / "cgroup.procs").read_text().split():
                    os.kill(int(pid), signal.SIGKILL)
                folder.rmdir()
            except OSError:
                pass
            return not folder.exists()

        for folder in set(self.folders.values()):
            wait_until(lambda: removed(folder), f"the removal of {folder}")


def assert_survives_churn(top):
    """Watches a cgroup whose children come and go as fast as they can. None ever holds a task."""
    done = threading.Event()

    def churn():
        living = collections.deque()
        for number in itertools.takewhile(lambda _: not done.is_set(), itertools.count()):
            living.append([folder / f"brief-{number % 8}" for folder in set(top.folders.values())])
            for folder in living[-1]:
                folder.mkdir()
            for folder in living.popleft() if len(living) == 8 else []:
                folder.rmdir()
        for folder in itertools.chain(*living):
            folder.rmdir()

    with concurrent.futures.ThreadPoolExecutor() as pool:
        churning = pool.submit(churn)
        try:
            result = hptop(
                "dump", "-v", "cgroups", "-G", top.path, "-d", 0.05, "-n", 25, "--format", "json"
            )
        finally:
            done.set()
        churning.result()
    found = parse_rows(result.stdout)
    assert "cgroups" not in result.stderr
    assert [row["cpu"] for row in found if row["cgroup"] == top.path] == [0] * 25
    assert len({(row["seq"], row["cgroup"]) for row in found}) == len(found) > 25
    for row in found:
        assert row["cpu"] in (0, None) and row["io_write"] in (0, None) and row["tasks"] == 0, row
