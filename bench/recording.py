"""Recordings: size beside atop, cost beside watching, seeking in a day, and chunk lengths."""

import pathlib
import subprocess
import tempfile
import time

import common
from common import HPTOP, MIB, verdict

# Under a chunk's 256 samples, so a key weighs more here than in a long recording.
SECONDS = 90
HOUR, DAY = 3600, 86400
QUICK_ENOUGH = 0.1
TRIES = 3


def count_lines(command: common.Command, start: bytes) -> int:
    output = subprocess.check_output([str(word) for word in command])
    return sum(line.startswith(start) for line in output.splitlines())


def crowd_figures(folder: pathlib.Path) -> None:
    ours, theirs = folder / "crowd.hptop", folder / "crowd.atop"
    watching, both, recording = "hptop", "hptop --record", "hptop record"
    with common.crowd():
        costs = common.steady_costs(
            {
                watching: [HPTOP, "-v", "threads"],
                both: [HPTOP, "-v", "threads", "--record", folder / "screen.hptop"],
                recording: [HPTOP, "record", "-o", ours],
                # An empty ATOPACCT stops atop from switching process accounting on.
                "atop -w": ["env", "ATOPACCT=", "atop", "-w", theirs, 1],
            },
            SECONDS,
        )
    samples = count_lines([HPTOP, "dump", ours, "-v", "host", "--format", "json"], b"{") + 1
    atop_samples = count_lines(["atop", "-r", theirs, "-P", "CPL"], b"CPL")
    size, atop_size = ours.stat().st_size / samples, theirs.stat().st_size / atop_samples
    ratio = atop_size / size
    common.print_table(
        "Size of a recording: standard crowd, 1 s, key frames included",
        ["Program", "Samples", "Bytes a sample", "Ratio", "Target"],
        [
            ["atop -w", atop_samples, f"{atop_size:,.0f}", "1", ""],
            [recording, samples, f"{size:,.0f}", f"1/{ratio:.1f}", f"1/20: {verdict(ratio >= 20)}"],
        ],
    )
    ratios = {name: cost.cpu / costs[watching].cpu for name, cost in costs.items()}
    common.print_table(
        "CPU of recording beside watching the threads view: standard crowd, 1 s",
        ["Program", "CPU ms a second", "Ratio", "Target"],
        [
            [
                name,
                f"{1000 * cost.cpu / cost.wall:.1f}",
                f"{ratios[name]:.2f}",
                f"1.15: {verdict(ratios[name] <= 1.15)}" if name in (both, recording) else "",
            ]
            for name, cost in costs.items()
        ],
    )


def synthesize(path: pathlib.Path, threads: int, samples: int, *options: object) -> pathlib.Path:
    common.run([common.BUILD / "bench/synthesize", path, threads, samples, *options])
    return path


def seek_time(path: pathlib.Path, second: int) -> float:
    """From starting hptop until it has printed the threads of that second."""
    command = [HPTOP, "dump", path, "-v", "threads", "--from", f"+{second}s", "-n", 1]
    return min(common.run([*command, "-c", "tid,cpu"]).wall for _ in range(TRIES))


def browse(path: pathlib.Path) -> tuple[float, int]:
    """The seconds until the timeline is on screen, and the peak memory after going to the end."""
    with common.Terminal([HPTOP, "replay", path, "-v", "threads"]) as terminal:
        opened = terminal.wait_for(b"max ") - terminal.started
        terminal.type(b"]]L")
        terminal.wait_for(b"END")
        time.sleep(0.2)
        return opened, common.memory(terminal.pid)


def day_figures(folder: pathlib.Path) -> None:
    rows, peaks = [], []
    cases: list[tuple[str, int, list[str]]] = [
        ("An hour", HOUR, []),
        ("A day", DAY, []),
        ("A day, never closed", DAY, ["unclosed"]),
    ]
    for name, samples, options in cases:
        path = synthesize(folder / "long.hptop", 1000, samples, *options)
        opened, peak = min(browse(path) for _ in range(TRIES))
        # The last frames of chunks are the slowest to reach.
        places = [255, 511, 1023, *range(samples // 17, samples, samples // 17), samples - 1]
        sought = max(seek_time(path, second) for second in places)
        peaks.append(peak)
        rows.append(
            [
                name,
                f"{path.stat().st_size / MIB:.1f}",
                f"{1000 * opened:.0f}",
                f"{1000 * sought:.0f}",
                f"100 ms: {verdict(max(opened, sought) < QUICK_ENOUGH)}",
                f"{peak / MIB:.1f}",
                f"within 1 MiB: {verdict(peak - peaks[0] < MIB)}" if samples == DAY else "",
            ]
        )
        path.unlink()
    common.print_table(
        "Opening and seeking: 1,000 invented threads, 1 s, in the page cache",
        ["Recording", "MiB", "Open, ms", "Slowest seek, ms", "Target", "Memory, MiB", "Target"],
        rows,
    )


def chunk_figures(folder: pathlib.Path) -> None:
    samples, rows = 2560, []
    for frames in (16, 64, 256):
        path = synthesize(folder / f"{frames}.hptop", 1000, samples, frames)
        size = path.stat().st_size / samples
        rows.append([frames, f"{size:,.0f}", f"{1000 * seek_time(path, 511):.0f}", frames])
    common.print_table(
        "Chunk lengths: 1,000 invented threads, 1 s",
        [
            "Frames",
            "Bytes a sample",
            "Seek to a chunk's end, ms",
            "Most samples lost to a bad byte",
        ],
        rows,
    )


def main() -> None:
    subprocess.run(
        ["make", "-s", "-C", common.BUILD, "bench/synthesize"],
        check=True,
        stdout=subprocess.DEVNULL,
    )
    with tempfile.TemporaryDirectory(prefix="hptop-bench-") as folder:
        for figures in (chunk_figures, day_figures, crowd_figures):
            figures(pathlib.Path(folder))


if __name__ == "__main__":
    main()
