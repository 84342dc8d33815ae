#!/usr/bin/python3
"""What perf counters cost: a libhptop pair, a run of stat, and live columns over a crowd."""

import pathlib
import shutil
import subprocess
import tempfile

import common

PAIR_TARGET = 1.2
SOFTWARE = "task-clock,context-switches,cpu-migrations,page-faults"


def pairs() -> None:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        timer = pathlib.Path(folder, "counter_pairs")
        subprocess.run(
            [
                "cc",
                "-O2",
                "-D_GNU_SOURCE",
                "-iquote",
                common.TOP / "src/libhptop",
                common.TOP / "bench/counter_pairs.c",
                common.BUILD / "libcore.a",
                "-lpfm",
                "-lm",
                "-pthread",
                "-o",
                timer,
            ],
            check=True,
        )
        for events in "page-faults", "default":
            ours, bare = map(float, subprocess.check_output([timer, events]).split())
            rows.append(
                [
                    events,
                    f"{ours:.0f} ns",
                    f"{bare:.0f} ns",
                    f"{ours / bare:.2f}",
                    f"{PAIR_TARGET}: {common.verdict(ours / bare <= PAIR_TARGET)}",
                ]
            )
    common.print_table(
        "A start and stop pair of libhptop",
        ["Events", "libhptop", "Bare system calls", "Ratio", "Target"],
        rows,
    )


def stat() -> None:
    if not shutil.which("perf"):
        return
    words = ["stat", "-e", SOFTWARE, "-o", "/dev/null", "--", "true"]
    ours, theirs = (
        min(common.run([tool, *words]).cpu for _ in range(20))
        for tool in (str(common.HPTOP), "perf")
    )
    common.print_table(
        "CPU time to count `true`",
        ["hptop stat", "perf stat", "Ratio"],
        [[f"{ours * 1e3:.1f} ms", f"{theirs * 1e3:.1f} ms", f"{ours / theirs:.2f}"]],
    )


def columns() -> None:
    seconds = 8
    with common.crowd():
        costs = common.steady_costs(
            {"plain": [common.HPTOP], "counting": [common.HPTOP, "-e", SOFTWARE]}, seconds
        )
    plain, counting = (costs[name].cpu / seconds * 1e3 for name in ("plain", "counting"))
    common.print_table(
        "CPU time for a refresh of 10,000 threads",
        ["With four counters", "Without", "Ratio"],
        [[f"{counting:.1f} ms", f"{plain:.1f} ms", f"{counting / plain:.2f}"]],
    )


if __name__ == "__main__":
    pairs()
    stat()
    columns()
