#!/usr/bin/python3
"""What mica costs: beside bare single-stepping, to a sampled target, and per reuse distance."""

import json
import math
import statistics
import subprocess
import time

from common import BUILD, HPTOP, print_table, program, run, verdict

ROUNDS = 5
MOST_ADDED = 1.15
MIX = "mem_read mem_write control arith fp stack shift string sse system nop other".split()


def mica(*arguments: object) -> dict[str, float]:
    command = [str(word) for word in (HPTOP, "mica", "--format", "json", *arguments)]
    output = subprocess.run(command, check=True, capture_output=True).stdout
    row: dict[str, float] = json.loads(output.splitlines()[-1])
    return row


def stepping() -> None:
    subject = program("subject")
    work = [subject, "steady", 4]
    count = mica("--exact", "--", *work)["instruction_cnt"]
    pairs = [
        (run([subject, "bare", *work]), run([HPTOP, "mica", "--exact", "--", *work]))
        for _ in range(ROUNDS)
    ]
    ratio = statistics.median(exact.wall / bare.wall for bare, exact in pairs)
    print_table(
        f"mica --exact against bare single-stepping ({count:,.0f} instructions)",
        ["Bare, steps/s", "mica, steps/s", "CPU time ratio", "Wall time ratio", "Target"],
        [
            [
                *(
                    f"{count / statistics.median(pair[side].wall for pair in pairs):,.0f}"
                    for side in (0, 1)
                ),
                f"{statistics.median(exact.cpu / bare.cpu for bare, exact in pairs):.2f}",
                f"{ratio:.2f}",
                f"{MOST_ADDED}: {verdict(ratio <= MOST_ADDED)}",
            ]
        ],
    )


def speed(duty: int | None, seconds: float) -> tuple[float, dict[str, float]]:
    """Rounds a second of the steady workload, and its sampled profile."""
    with subprocess.Popen([program("subject"), "steady", "0"], stdout=subprocess.PIPE) as target:
        assert target.stdout
        target.stdout.readline()
        start = time.monotonic()
        try:
            row = (
                mica("-p", target.pid, "--duty", duty, "-t", seconds, "--normalize") if duty else {}
            )
            time.sleep(0 if duty else seconds)
        finally:
            target.terminate()
        return int(target.stdout.readline()) / (time.monotonic() - start), row


def sampling() -> None:
    exact = mica("--exact", "--normalize", "--", program("subject"), "steady", 16)
    table = []
    for duty in 5, 20:
        # The error of the mix falls with the number of instructions, so that is kept equal.
        pairs = [(speed(None, 1)[0], *speed(duty, 100 // duty)) for _ in range(3)]
        slowdown = statistics.median(100 * (1 - sampled / alone) for alone, sampled, _ in pairs)
        error = max(
            100 * abs(row[f"itypes_{group}_cnt"] - exact[f"itypes_{group}_cnt"])
            for _, _, row in pairs
            for group in MIX
        )
        table.append(
            [
                f"{duty}% of {100 // duty} s",
                f"{statistics.median(row['instruction_cnt'] for *_, row in pairs):,.0f}",
                f"{slowdown:.1f}%: {verdict(slowdown <= duty)}",
                f"{error:.1f}: {verdict(error <= 3)}",
            ]
        )
    print_table(
        "mica sampling a steady loop",
        [
            "Duty",
            "Instructions",
            "Slowdown (at most the duty)",
            "Worst error of the mix (3 points)",
        ],
        table,
    )


def reuse() -> None:
    subprocess.run(
        ["make", "-s", "-C", BUILD, "bench/reuse"], check=True, stdout=subprocess.DEVNULL
    )
    table = []
    for blocks in 1 << 8, 1 << 12, 1 << 16, 1 << 20:
        output = subprocess.check_output([BUILD / "bench/reuse", str(blocks)])
        distance, lookup = map(float, output.split())
        table.append(
            [
                f"{blocks:,}",
                f"{distance:.0f}",
                f"{distance / math.log2(blocks):.1f}",
                f"{distance / lookup:.1f}",
            ]
        )
    print_table(
        "Reuse distance, for random reads",
        ["Blocks (n)", "ns per access", "ns per log2 n", "Ratio to one hash look-up"],
        table,
    )


if __name__ == "__main__":
    stepping()
    sampling()
    reuse()
