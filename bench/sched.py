"""What tracing the scheduler costs `perf bench sched pipe`, beside `perf sched record`."""

import argparse
import json
import os
import pathlib
import re
import statistics
import subprocess
import tempfile
from typing import NamedTuple

from common import HPTOP, MIB, Command, print_table, run, verdict

UNTRACED = "untraced"
PEER = "perf sched record"


class Trial(NamedTuple):
    """The workload's own time, the CPU time of tracer and workload, and what was lost."""

    seconds: float
    cpu: float
    peak: int
    lost: int | None


def tracers(folder: pathlib.Path) -> dict[str, Command]:
    output = folder / "output.json"
    return {
        UNTRACED: [],
        # perf mounts tracefs and leaves it mounted.
        PEER: ["unshare", "-m", "perf", "sched", "record", "-q", "-o", folder / "perf.data", "--"],
        "hptop sched": [HPTOP, "sched", "-o", output, "--"],
        "hptop sched --save": [
            HPTOP,
            "sched",
            "--save",
            folder / "trace.hptop",
            "-o",
            output,
            "--",
        ],
        "hptop --with ftrace": [
            HPTOP,
            "dump",
            "--with",
            "ftrace",
            "-v",
            "host",
            "-o",
            output,
            "--",
        ],
    }


def trial(name: str, loops: int) -> Trial:
    with tempfile.TemporaryDirectory(prefix="hptop-bench-") as path:
        folder = pathlib.Path(path)
        # On two CPUs the time depends on how deeply they sleep, which would drown the overhead.
        cost = run(
            [
                *tracers(folder)[name],
                "taskset",
                "-c",
                max(os.sched_getaffinity(0)),
                "sh",
                "-c",
                f'perf bench sched pipe -l {loops} >"$0"',
                folder / "bench",
            ]
        )
        took = re.search(r"([\d.]+) usecs/op", (folder / "bench").read_text())
        assert took
        lost = None
        if (folder / "output.json").exists():
            rows = map(json.loads, (folder / "output.json").read_text().splitlines())
            lost = sum(row.get("lost_events", 0) + row.get("trace_lost", 0) for row in rows)
        return Trial(float(took[1]) * loops / 1e6, cost.cpu, cost.peak, lost)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--loops", type=int, default=200000, help="round trips in each run")
    parser.add_argument(
        "--rounds", type=int, default=3, help="runs of each, of which the median counts"
    )
    options = parser.parse_args()
    if (
        os.geteuid() != 0
        or subprocess.run(["sh", "-c", "command -v perf"], capture_output=True).returncode
    ):
        raise SystemExit("this needs root and perf")

    trials: dict[str, list[Trial]] = {name: [] for name in tracers(pathlib.Path())}
    for _ in range(options.rounds):
        for name, done in trials.items():
            done.append(trial(name, options.loops))
    seconds = {
        name: statistics.median(each.seconds for each in done) for name, done in trials.items()
    }
    cpu = {name: statistics.median(each.cpu for each in done) for name, done in trials.items()}

    table = []
    for name, done in trials.items():
        added = (seconds[name] - seconds[UNTRACED]) / (seconds[PEER] - seconds[UNTRACED])
        added_cpu = (cpu[name] - cpu[UNTRACED]) / (cpu[PEER] - cpu[UNTRACED])
        lost = sum(each.lost or 0 for each in done)
        ours = done[0].lost is not None
        table.append(
            [
                name,
                f"{seconds[name]:.2f} s",
                f"{added:.2f}",
                f"{cpu[name]:.2f} s",
                f"{added_cpu:.2f}",
                f"{max(each.peak for each in done) / MIB:.0f} MiB",
                lost if ours else "",
                f"below 1, none lost: {verdict(added < 1 and not lost)}" if ours else "",
            ]
        )
    print_table(
        f"Tracing `perf bench sched pipe -l {options.loops}` on one CPU",
        [
            "Tracer",
            "Workload",
            "Added, to perf's",
            "CPU in all",
            "Added, to perf's",
            "Peak memory",
            "Lost events",
            "Target",
        ],
        table,
    )


if __name__ == "__main__":
    main()
