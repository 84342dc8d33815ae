"""What tracing a cgroup adds to `dd bs=1`, beside perf trace. Needs root and perf."""

import argparse
import contextlib
import json
import os
import pathlib
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from typing import NamedTuple

from common import HPTOP, print_table, verdict

TARGET = 15

# Runs as the tracer's command, and so starts only once that is ready. Only dd is in the cgroup.
WORKLOAD = """
import pathlib, subprocess, sys, time
folder, blocks, result = sys.argv[1:]
time.sleep(0.2)
start = time.monotonic()
subprocess.run(["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=" + blocks, "status=none"],
               check=True,
               preexec_fn=lambda: pathlib.Path(folder, "cgroup.procs").write_text("0"))
pathlib.Path(result).write_text(str(time.monotonic() - start))
"""


class Result(NamedTuple):
    """The seconds that dd took, and the writes that the tracer saw."""

    seconds: float
    writes: int


@contextlib.contextmanager
def cgroup() -> Iterator[pathlib.Path]:
    """A new cgroup in the hierarchy that perf can attach to."""
    mounts = [line.split() for line in pathlib.Path("/proc/self/mounts").read_text().splitlines()]
    points = [
        mount[1] for mount in mounts if mount[2] == "cgroup" and "perf_event" in mount[3].split(",")
    ]
    points += [mount[1] for mount in mounts if mount[2] == "cgroup2"]
    if not points:
        raise SystemExit("no cgroup hierarchy has the perf_event controller")
    folder = pathlib.Path(points[0], f"hptop-bench-{os.getpid()}")
    folder.mkdir()
    try:
        yield folder
    finally:
        folder.rmdir()


def count_writes(report: str) -> int:
    """From hptop's summary in JSON, perf's in text, or hptop's lines."""
    if report.startswith("{"):
        return sum(
            row["calls"]
            for row in map(json.loads, report.splitlines())
            if row["table"] == "syscalls" and row["syscall"] == "write"
        )
    return sum(map(int, re.findall(r"^ +write +(\d+) ", report, re.M))) + report.count(
        " write(fd: 1<"
    )


def measure(tracer: list[str], folder: pathlib.Path, blocks: int) -> Result:
    with tempfile.TemporaryDirectory(prefix="hptop-bench-") as scratch:
        report, result = pathlib.Path(scratch, "report"), pathlib.Path(scratch, "result")
        prefix = [*tracer, "-G", folder.name, "-o", str(report), "--"] if tracer else []
        subprocess.run(
            [*prefix, sys.executable, "-c", WORKLOAD, folder, str(blocks), result],
            check=True,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        return Result(float(result.read_text()), count_writes(report.read_text()) if tracer else 0)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--blocks", type=int, default=200_000, help="the bytes that dd copies")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    hptop = [str(HPTOP), "trace"]
    summary = [*hptop, "--summary", "--format", "json"]
    tracers: dict[str, list[str]] = {
        "no tracer": [],
        # perf mounts tracefs and leaves it mounted. Without -a it ignores the cgroup.
        "perf trace --summary": ["unshare", "-m", "perf", "trace", "--summary", "-a"],
        "hptop trace --summary": [*summary, "--with", "bpf"],
        "hptop trace --summary --without bpf": [*summary, "--without", "bpf"],
        "hptop trace (every line)": hptop,
    }
    results: dict[str, list[Result]] = {name: [] for name in tracers}
    with cgroup() as folder:
        for _ in range(options.rounds):
            for name, tracer in tracers.items():
                results[name].append(measure(tracer, folder, options.blocks))

    seconds = {
        name: statistics.median(each.seconds for each in runs) for name, runs in results.items()
    }
    added = {name: taken - seconds["no tracer"] for name, taken in seconds.items()}
    rows = [["no tracer", f"{seconds['no tracer']:.3f}", "", "", "", ""]]
    for name in list(tracers)[1:]:
        ratio = added[name] / added["perf trace --summary"]
        # perf also sees the end of the write that joins the cgroup.
        missed = max(0, options.blocks - min(each.writes for each in results[name]))
        goal = f"1/{TARGET}, none lost: {verdict(ratio <= 1 / TARGET and missed == 0)}"
        rows.append(
            [
                name,
                f"{seconds[name]:.3f}",
                f"{added[name]:.3f}",
                f"{ratio:.3f}",
                str(missed),
                goal if name == "hptop trace --summary" else "",
            ]
        )
    print_table(
        f"Tracing dd on {options.blocks:,} single bytes (median of {options.rounds})",
        ["Tracer", "dd, s", "Added, s", "Added, against perf", "Writes lost, at worst", "Target"],
        rows,
    )


if __name__ == "__main__":
    main()
