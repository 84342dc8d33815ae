#!/usr/bin/python3
"""What watching many cgroups costs, beside opening and reading the same files afresh.

It needs root, and makes cgroups of its own in each hierarchy but v1's memory and cpuset.
"""

import argparse
import contextlib
import os
import pathlib
import re
import subprocess
import tempfile
from collections.abc import Iterator

import common

DELAY_MS = 500
OWN_SOURCES = {"cgroups", "containers"}
V1_CONTROLLERS = {"cpu", "cpuacct", "blkio", "pids"}
V1_FILES = [
    "cpuacct.usage",
    "cpuacct.stat",
    "cpu.stat",
    "cpu.cfs_quota_us",
    "pids.current",
    "pids.max",
    "blkio.throttle.io_service_bytes_recursive",
    "blkio.throttle.io_serviced_recursive",
]
PRESSURE_FILES = ["cpu.pressure", "memory.pressure", "io.pressure"]
V2_FILES = [
    "cpu.stat",
    "cpu.max",
    "cpuset.cpus.effective",
    "io.stat",
    "memory.current",
    "memory.stat",
    "memory.swap.current",
    "memory.max",
    "memory.events",
    "pids.current",
    "pids.max",
    *PRESSURE_FILES,
]


def hierarchies() -> dict[pathlib.Path, list[str]]:
    """The files that hptop reads in each, by mount point."""
    mounts = [
        line.split()[1:4] for line in pathlib.Path("/proc/self/mounts").read_text().splitlines()
    ]
    v1 = {
        pathlib.Path(point): V1_FILES
        for point, kind, options in mounts
        if kind == "cgroup" and V1_CONTROLLERS & set(options.split(","))
    }
    return v1 | {
        pathlib.Path(point): PRESSURE_FILES if v1 else V2_FILES
        for point, kind, _ in mounts
        if kind == "cgroup2"
    }


@contextlib.contextmanager
def cgroups(count: int) -> Iterator[list[pathlib.Path]]:
    """Cgroups with a process in each, one in twenty of them active. Gives their files."""
    with contextlib.ExitStack() as stack:

        def make(folder: pathlib.Path) -> pathlib.Path:
            folder.mkdir()
            stack.callback(remove, folder)
            return folder

        tops = {
            make(point / f"hptop-bench-{os.getpid()}"): names
            for point, names in hierarchies().items()
        }
        for top in tops:
            if (top / "cgroup.controllers").exists():
                offered = (top / "cgroup.controllers").read_text().split()
                (top / "cgroup.subtree_control").write_text(
                    " ".join(f"+{name}" for name in offered)
                )
        groups = {top: [make(top / str(number)) for number in range(count)] for top in tops}
        parent = stack.enter_context(common.crowd(common.Crowd(count, 1, 5, 1)))
        for folders in groups.values():
            for folder, pid in zip(folders, children_of(parent), strict=True):
                (folder / "cgroup.procs").write_text(pid)
        yield [
            folder / name
            for top, names in tops.items()
            for folder in groups[top]
            for name in names
            if (folder / name).exists()
        ]


def children_of(parent: int) -> list[str]:
    return subprocess.run(
        ["pgrep", "-P", str(parent)], check=True, capture_output=True, text=True
    ).stdout.split()


def remove(folder: pathlib.Path) -> None:
    """A process has closed its files a moment before it leaves its cgroup."""
    while (folder / "cgroup.procs").read_text():
        os.sched_yield()
    folder.rmdir()


def per_refresh(command: common.Command, refreshes: int) -> float:
    """The CPU seconds of a program that prints a line at each refresh, once it has settled."""
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            spent = []
            for lines in 2, refreshes:
                if not all([process.stdout.readline() for _ in range(lines)]):
                    raise SystemExit(f"{command[0]} ended early")
                spent.append(common.cpu_seconds(process.pid))
        finally:
            process.kill()
    return (spent[1] - spent[0]) / refreshes


def other_collectors() -> str:
    registry = (common.TOP / "collectors/registry.c").read_text()
    return ",".join(set(re.findall(r"^ +X\((\w+)\)", registry, re.MULTILINE)) - OWN_SOURCES)


def measure(count: int, refreshes: int) -> tuple[float, float]:
    """hptop's cost, with its encoding and decoding, and that of the plain reads."""
    with cgroups(count) as files, tempfile.NamedTemporaryFile("w") as listing:
        listing.writelines(f"{file}\n" for file in files)
        listing.flush()
        return (
            per_refresh(
                [
                    common.HPTOP,
                    "dump",
                    "-v",
                    "host",
                    "-d",
                    f"{DELAY_MS}ms",
                    "--format",
                    "json",
                    "--without",
                    other_collectors(),
                ],
                refreshes,
            ),
            per_refresh([common.program("reread"), listing.name, DELAY_MS], refreshes),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--refreshes", type=int, default=8)
    refreshes = parser.parse_args().refreshes
    if os.geteuid() != 0 or not hierarchies():
        raise SystemExit("this benchmark makes cgroups, so it needs root and a mounted hierarchy")
    costs = {count: measure(count, refreshes) for count in (250, 1000)}
    ratio = costs[1000][0] / costs[1000][1]
    growth, plain_growth = (costs[1000][i] / costs[250][i] for i in range(2))
    common.print_table(
        "Cgroups, 5% of them active: CPU time per refresh",
        ["Cgroups", "hptop", "Reading afresh", "Ratio", "Target"],
        [
            *(
                [
                    count,
                    f"{own * 1e3:.1f} ms",
                    f"{plain * 1e3:.1f} ms",
                    f"{own / plain:.2f}",
                    f"at most 0.5: {common.verdict(ratio <= 0.5)}" if count == 1000 else "",
                ]
                for count, (own, plain) in costs.items()
            ),
            [
                "4 times as many",
                f"{growth:.1f} times",
                f"{plain_growth:.1f} times",
                "",
                f"at most 4 times, within 10%: {common.verdict(growth <= 4.4)}",
            ],
        ],
    )


if __name__ == "__main__":
    main()
