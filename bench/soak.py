"""Twenty minutes of churn at -d 0.1, recording and tracing: memory and descriptors must stay flat.

Nothing else should run, as tables keep the room that the most tasks at once have needed.
HPTOP_SOAK=SECONDS makes it shorter. bench/run leaves it out unless it is named.
"""

import contextlib
import itertools
import os
import pathlib
import statistics
import subprocess
import tempfile
import time
from collections.abc import Iterator

import common
from cgroups import hierarchies
from common import HPTOP, MIB

SECONDS = float(os.environ.get("HPTOP_SOAK", 1200))
TOP = f"hptop-soak-{os.getpid()}"
JOB = 'for folder; do echo $$ >"$folder/cgroup.procs"; done; for i in 1 2 3 4; do sleep 0.05; done'
JOBS_AT_ONCE = 3
SPARE_MEMORY, SPARE_DESCRIPTORS = 2 * MIB, 16


@contextlib.contextmanager
def cgroup(path: str) -> Iterator[list[pathlib.Path]]:
    with contextlib.ExitStack() as stack:
        folders = [point / path for point in hierarchies()]
        for folder in folders:
            folder.mkdir()
            stack.callback(folder.rmdir)
        yield folders


def churn(names: Iterator[int]) -> None:
    """Short jobs, each in a cgroup that was never seen before."""
    with contextlib.ExitStack() as stack:
        for name in itertools.islice(names, JOBS_AT_ONCE):
            folders = stack.enter_context(cgroup(f"{TOP}/job-{name}"))
            stack.enter_context(subprocess.Popen(["sh", "-c", JOB, "sh", *folders]))


def commands(folder: str) -> dict[str, common.Command]:
    sampling = ["-d", 0.1, "--with", "ftrace", "-e", "task-clock", "--history", "4M"]
    return {
        "screen, recording": [HPTOP, *sampling, "-v", "threads", "--record", f"{folder}/a"],
        "record, rotating": [HPTOP, "record", *sampling, "-o", f"{folder}/b/", "--max-size", "8M"],
        "trace --summary": [HPTOP, "trace", "-G", f"/{TOP}", "--summary"],
        "trace": [HPTOP, "trace", "-G", f"/{TOP}", "-o", "/dev/null"],
        "sched": [HPTOP, "sched", "-G", f"/{TOP}"],
    }


def quarters(values: list[int]) -> list[float]:
    size = len(values) // 4
    return [statistics.median(values[start:][:size]) for start in range(0, 4 * size, size)]


def main() -> None:
    names = itertools.count()
    with contextlib.ExitStack() as stack:
        folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="hptop-soak-"))
        stack.enter_context(cgroup(TOP))
        running = {
            name: stack.enter_context(common.Terminal(command))
            for name, command in commands(folder).items()
        }
        memory: dict[str, list[int]] = {name: [] for name in running}
        descriptors: dict[str, list[int]] = {name: [] for name in running}
        end = time.monotonic() + SECONDS
        while time.monotonic() < end:
            churn(names)
            for name, each in running.items():
                if each.process.poll() is not None:
                    raise SystemExit(f"{name} ended early, with status {each.process.returncode}")
                memory[name].append(common.memory(each.pid, "VmRSS"))
                descriptors[name].append(len(os.listdir(f"/proc/{each.pid}/fd")))

    rows = []
    for name in running:
        sizes, counts = quarters(memory[name]), quarters(descriptors[name])
        # The report of sched has a row for each thread, and takes longer to reach its limit.
        settled = 2 if name == "sched" else 1
        flat = sizes[3] <= sizes[settled] + SPARE_MEMORY
        flat &= counts[3] <= counts[settled] + SPARE_DESCRIPTORS
        rows.append(
            [
                name,
                " ".join(f"{size / MIB:.1f}" for size in sizes),
                " ".join(f"{count:.0f}" for count in counts),
                common.verdict(flat),
            ]
        )
    common.print_table(
        f"Soak: {SECONDS / 60:.0f} minutes, {next(names):,} cgroups with five processes each",
        ["Command", "Median MiB, by quarter", "Descriptors", "Flat once settled"],
        rows,
    )


if __name__ == "__main__":
    main()
