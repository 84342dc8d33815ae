"""The live screen's cost beside htop, top, atop and pidstat, its growth, and how soon it answers.

monitor.py [PART...] runs some of: idle standard scattered busy growth response
switches. Run it as root.
"""

import json
import os
import statistics
import subprocess
import sys
import time
from collections.abc import Callable

import common
from common import HPTOP, MIB, Command, Cost, Crowd, verdict

SECONDS = float(os.environ.get("HPTOP_BENCH_SECONDS", 10))
ROOT, USER, FLOOR = "hptop as root", "hptop as a user", "the bare iterator"
SCREEN: Command = [HPTOP, "-v", "threads", "-d", 1]
MOST_MEMORY = 40 * MIB
# The first scan of procfs reads every file of every thread, and is no part of the steady cost.
WARM_UP = 5


def version(*command: str) -> str:
    printed = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    return next(word for word in printed.split() if word[0].isdigit())


HTOP = "htop " + version("htop", "--version")
ATOP = "atop " + version("atop", "-V")


def own_programs() -> dict[str, Command]:
    programs: dict[str, Command] = {USER: common.as_nobody(SCREEN)}
    if os.geteuid() == 0:
        subprocess.run(
            ["make", "-s", "-C", common.BUILD, "bench/floor"], check=True, stdout=subprocess.DEVNULL
        )
        programs = {ROOT: SCREEN, **programs, FLOOR: [common.BUILD / "bench" / "floor"]}
    return programs


def compare(title: str, targets: dict[str, tuple[str, int]]) -> None:
    """`targets` names, for each hptop, a peer and how many times cheaper it has to be."""
    costs = common.steady_costs(
        {**own_programs(), HTOP: ["htop", "-d", 10], "top -H": ["top", "-H", "-d", 1]},
        SECONDS,
        WARM_UP,
    )
    # These two come second, as all at once would leave two cores too busy to keep the pace.
    # An empty ATOPACCT stops atop from switching process accounting on.
    costs |= common.steady_costs(
        {ATOP: ["env", "ATOPACCT=", "atop", "-y", 1], "pidstat -t": ["pidstat", "-t", 1]},
        SECONDS / 2,
        warm_up=2,
    )

    def rate(cost: Cost) -> float:
        return 1000 * cost.cpu / cost.wall

    def target(name: str) -> str:
        if name not in targets:
            return ""
        peer, times = targets[name]
        cheap = verdict(rate(costs[name]) * times <= rate(costs[peer]))
        small = verdict(costs[name].peak <= MOST_MEMORY)
        return f"{f'1/{times} of' if times > 1 else 'below'} {peer}: {cheap}; 40 MiB: {small}"

    common.print_table(
        title,
        ["Program", "CPU ms a second", f"{HTOP} costs", "Peak MiB", "Target"],
        [
            [
                name,
                f"{rate(cost):.1f}",
                f"{costs[HTOP].cpu / SECONDS * 1000 / rate(cost):.1f} times",
                f"{cost.peak / MIB:.1f}",
                target(name),
            ]
            for name, cost in costs.items()
        ],
    )


def on_crowd(name: str, shape: Crowd, targets: dict[str, tuple[str, int]]) -> None:
    # It belongs to the ordinary user, whose hptop would otherwise have less to read.
    with common.crowd(shape, unprivileged=True):
        compare(f"Threads view at 1 s, on the {name} crowd of 10,000 threads", targets)


def growth() -> None:
    costs = []
    for processes in (200, 2000):
        with common.crowd(common.STANDARD._replace(processes=processes)):
            costs.append(common.steady_costs(own_programs(), SECONDS / 2, 2 * WARM_UP))
    few, many = costs
    common.print_table(
        "From 2,000 to 20,000 threads",
        ["Program", "CPU ms a second", "Peak MiB", "Target: at most 10 times either"],
        [
            [
                name,
                " to ".join(f"{1000 * each[name].cpu / each[name].wall:.1f}" for each in costs),
                " to ".join(f"{each[name].peak / MIB:.1f}" for each in costs),
                verdict(
                    many[name].cpu <= 10 * few[name].cpu and many[name].peak <= 10 * few[name].peak
                ),
            ]
            for name in few
            if name != FLOOR
        ],
    )


def latencies(command: Command) -> tuple[float, float]:
    """Milliseconds until the first rows show, and the longest until a key is answered."""
    firsts, answers = [], []
    for _ in range(5):
        with common.Terminal(command) as terminal:
            firsts.append(terminal.wait_for(b"root") - terminal.started)
            # Only a scan that is still to come or under way can delay an answer.
            for _ in range(4):
                for key, text in ((b"4", b"QUEUE"), (b"2", b"FORCED")):
                    pressed = time.monotonic()
                    terminal.type(key)
                    answers.append(terminal.wait_for(text) - pressed)
                    time.sleep(0.07)
    return 1000 * statistics.median(firsts), 1000 * max(answers)


def longest_interval() -> float:
    command = [str(HPTOP), "dump", "-d", "0.1", "-n", "30", "-v", "host", "--format", "json"]
    lines = subprocess.run(command, capture_output=True, check=True).stdout.splitlines()
    return max(1000 * float(json.loads(line)["interval"]) for line in lines[1:])


def response() -> None:
    figures = []
    with common.crowd():
        for name, command in own_programs().items():
            if name != FLOOR:
                first, answer = latencies(command)
                figures += [
                    (f"{name}: first rows on screen", first, 200),
                    (f"{name}: slowest answer to a key", answer, 50),
                ]
        if os.geteuid() == 0:
            figures.append((f"{ROOT}: longest interval at -d 0.1", longest_interval(), 125))
    common.print_table(
        "Response on the standard crowd",
        ["What", "ms", "Target"],
        [
            [what, f"{taken:.0f}", f"{most} ms: {verdict(taken <= most)}"]
            for what, taken, most in figures
        ],
    )


def switches() -> None:
    """The kernel charges the BPF program on sched_switch to the tasks that switch, not to hptop."""
    rounds = 100_000
    pipe: Command = ["taskset", "-c", min(os.sched_getaffinity(0))]
    pipe = [*pipe, "perf", "bench", "sched", "pipe", "-T", "-l", rounds]

    def nanoseconds() -> float:
        return min(common.run(pipe).cpu for _ in range(3)) / (2 * rounds) * 1e9

    alone = nanoseconds()
    with common.Terminal(SCREEN) as terminal:
        terminal.wait_for(b"root")
        watched = nanoseconds()
    common.print_table(
        "What a context switch costs the task, in a pipe ping-pong on one core",
        ["Alone, ns", "With hptop running, ns", "Ratio"],
        [[f"{alone:.0f}", f"{watched:.0f}", f"{watched / alone:.2f}"]],
    )


PARTS: dict[str, Callable[[], None]] = {
    "idle": lambda: compare(
        "Threads view at 1 s, without a crowd", {ROOT: (HTOP, 1), USER: (HTOP, 1)}
    ),
    "standard": lambda: on_crowd("standard", common.STANDARD, {ROOT: (HTOP, 20), USER: (HTOP, 8)}),
    "scattered": lambda: on_crowd(
        "scattered", common.SCATTERED, {ROOT: (HTOP, 12), USER: (HTOP, 3)}
    ),
    "busy": lambda: on_crowd("busy", common.BUSY, {ROOT: (HTOP, 8), USER: (ATOP, 1)}),
    "growth": growth,
    "response": response,
    "switches": switches,
}

if __name__ == "__main__":
    if unknown := set(sys.argv[1:]) - PARTS.keys():
        raise SystemExit(f"there is no part {unknown.pop()}; choose among {', '.join(PARTS)}")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
