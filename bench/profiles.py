"""The cost of `hptop profile` beside `perf record --call-graph dwarf` and `perf script`."""

import argparse
import contextlib
import pathlib
import subprocess
import tempfile
import time
from collections.abc import Iterator

import common
from common import HPTOP, MIB, Command

FREQUENCY = 999
INTERPRETED = """
import json, re
print("ready", flush=True)
while True:
    text = json.dumps([{"key": str(n), "list": list(range(n % 20))} for n in range(2000)])
    sorted(re.findall("[0-9]+", text), key=int), json.loads(text)
"""


@contextlib.contextmanager
def running(command: Command) -> Iterator[int]:
    with subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE) as process:
        assert process.stdout
        try:
            process.stdout.readline()
            yield process.pid
        finally:
            process.kill()


def compare(name: str, workload: Command, seconds: float, folder: pathlib.Path) -> list[object]:
    """Both attach to the workload, so that its own CPU time is in neither figure."""
    data = folder / "perf.data"
    with running(workload) as pid:
        ours = common.run(
            [
                HPTOP,
                "profile",
                "-p",
                pid,
                "-F",
                FREQUENCY,
                "-t",
                seconds,
                "--log",
                folder / "log",
                "-o",
                folder / "cpu.pb.gz",
            ]
        )
        record = common.run(
            [
                "perf",
                "record",
                "-q",
                "-N",
                "--no-bpf-event",
                "-p",
                pid,
                "-F",
                FREQUENCY,
                "--call-graph",
                "dwarf",
                "-o",
                data,
                "--",
                "sleep",
                seconds,
            ]
        )
    script = common.run(["env", "DEBUGINFOD_URLS=", "perf", "script", "-i", data])
    converted = common.run(
        [HPTOP, "profile", "-i", data, "--log", folder / "log", "-o", folder / "cpu.pb.gz"]
    )
    ratio = ours.cpu / (record.cpu + script.cpu)
    return [
        name,
        f"{ours.cpu:.2f}",
        f"{record.cpu:.2f} + {script.cpu:.2f}",
        f"{ratio:.2f}",
        f"at most 0.5: {common.verdict(ratio <= 0.5)}",
        f"{converted.cpu:.2f}",
    ]


def growth(seconds: float, folder: pathlib.Path) -> list[object]:
    with running([common.program("split"), 600]) as pid, subprocess.Popen(
        [
            HPTOP,
            "profile",
            "-p",
            str(pid),
            "-F",
            str(FREQUENCY),
            "--log",
            folder / "log",
            "-o",
            folder / "cpu.pb.gz",
        ]
    ) as profiler:
        time.sleep(1)
        early = common.memory(profiler.pid, "RssAnon")
        time.sleep(seconds)
        late = common.memory(profiler.pid, "RssAnon")
        profiler.terminate()
    return [
        f"{early / MIB:.2f}",
        f"{late / MIB:.2f}",
        f"under 0.5 MiB more: {common.verdict(late - early < MIB / 2)}",
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=5, help="the length of each profile")
    seconds = parser.parse_args().seconds
    with tempfile.TemporaryDirectory(prefix="hptop-bench-") as name:
        folder = pathlib.Path(name)
        common.print_table(
            f"Profiles: CPU seconds for {seconds:g} s at {FREQUENCY} Hz, up to named stacks",
            [
                "Workload",
                "hptop profile",
                "perf record + perf script",
                "Ratio",
                "Target",
                "hptop profile -i",
            ],
            [
                compare("C, few stacks", [common.program("split"), 600], seconds, folder),
                compare(
                    "Python, many stacks", ["/usr/bin/python3", "-c", INTERPRETED], seconds, folder
                ),
            ],
        )
        common.print_table(
            "Profiles: anonymous memory in MiB while the same stacks recur",
            ["After 1 s", f"After {1 + 2 * seconds:g} s", "Target"],
            [growth(2 * seconds, folder)],
        )


if __name__ == "__main__":
    main()
