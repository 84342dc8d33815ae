"""The perf collector: -e in the views, in recordings and on screen."""

import json
import subprocess

import pytest
from pytest import approx

from support import HPTOP, hptop, needs_root, only, parse_rows, refusal, rows, wait_until
from support.counters import (
    hybrid_cpu,
    many_cpus,
    needs_cpus_0_and_1,
    needs_paranoid_2,
    needs_perf,
    perf_controllers,
    touch,
    toucher,
)

pytestmark = needs_perf


class Dump:
    """A live dump of one row, which is read until that row is counted."""

    def __init__(self, spawn, column, *arguments, prefix=()):
        self.column = column
        self.process = spawn(
            *prefix,
            HPTOP,
            "dump",
            "-d",
            "100ms",
            "--format",
            "json",
            *arguments,
            stdout=subprocess.PIPE,
        )
        wait_until(lambda: self.row()[column] is not None, "a counted row")

    def row(self):
        return json.loads(self.process.stdout.readline())

    def busy_rows(self):
        """Those from the next that grew to the last before one that did not."""
        found = [wait_until(lambda: (row := self.row())[self.column] and row, "growth")]
        while found[-1][self.column] != 0:
            found.append(self.row())
        return found[:-1]


def total(recording, column, *arguments):
    """What a recorded counter gained, from the rows' rates."""
    return sum((row[column] or 0) * row["interval"] for row in rows("dump", recording, *arguments))


@needs_root
def test_every_view_has_the_counts_and_a_recording_keeps_them(
    spawn, workload, make_cgroup, tmp_path
):
    ours, beside = (make_cgroup(controllers=perf_controllers()) for _ in range(2))
    process, neighbour = toucher(workload, 2, cgroup=ours), toucher(workload, cgroup=beside)
    recording = tmp_path / "counted.hptop"
    # The command starts after the first sample, and its pause leaves both ends of the work quiet.
    recorder = spawn(
        HPTOP,
        "record",
        "-e",
        "page-faults",
        "-d",
        "400ms",
        "-o",
        recording,
        "--",
        "sh",
        "-c",
        "echo; cat; sleep 0.5",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    recorder.stdout.readline()
    touch(process, 5000)
    touch(neighbour, 20000)
    recorder.communicate(b"")

    # A rate is over the row's own span, which on a loaded machine is not quite the interval.
    about = approx(5000, rel=0.4)
    assert total(recording, "page_faults", "-p", process.pid) == about
    threads = ["-v", "threads", "-p", process.pid, "-f"]
    assert total(recording, "page_faults", *threads, "comm == toucher") == about
    assert {row["page_faults"] for row in rows("dump", recording, *threads, "comm == idler")} == {0}
    assert total(recording, "page_faults", "-v", "cgroups", "-G", ours.path) == about
    assert total(recording, "page_faults", "-v", "cpus") > 15000
    assert "page-faults/s" in hptop("dump", recording, "-p", process.pid).stdout
    assert total(recording, "page_faults", "-p", process.pid) == approx(
        total(recording, "page_faults", *threads, "comm == toucher"), rel=0.01
    )


def test_columns_sort_and_filter_under_either_spelling(workload):
    spinner, idler = workload("load", "spin", 1), toucher(workload)
    arguments = ["-e", "task-clock", "-p", f"{spinner.pid},{idler.pid}", "-d", "200ms", "-n", 1]
    found = rows("dump", *arguments, "-s", "+task-clock", "-c", "pid,task_clock")
    assert [row["pid"] for row in found] == [idler.pid, spinner.pid]
    assert found[0]["task_clock"] == 0 and 0 < found[1]["task_clock"] < 150
    assert [row["pid"] for row in rows("dump", *arguments, "-f", "task_clock > 0")] == [spinner.pid]


def test_an_event_that_does_not_work_is_unknown_and_explained():
    if only(rows("list", "events"), event="cycles")["works"]:
        pytest.skip("this machine has a PMU")
    result = hptop(
        "dump",
        "-e",
        "cycles,instructions,faults",
        "-v",
        "cpus",
        "-d",
        "50ms",
        "-n",
        1,
        "--format",
        "json",
    )
    row = parse_rows(result.stdout)[0]
    assert row["cycles"] is None and row["ipc"] is None and row["faults"] is not None
    assert "cycles, instructions: not supported: this machine has no PMU" in result.stderr


def test_bad_requests_are_refused():
    assert "did you mean 'page-faults'?" in refusal("dump", "-e", "page-fault", "-n", 1)
    assert "--without" in refusal("dump", "-e", "cs", "--without", "perf", "-n", 1)


@needs_root
@needs_paranoid_2
def test_an_ordinary_user_sees_their_own_threads_only(workload):
    own, foreign = workload("load", "spin", 1, unprivileged=True), workload("load", "spin", 1)
    result = hptop(
        "dump", "-e", "task-clock", "-d", "200ms", "-n", 1, "--format", "json", unprivileged=True
    )
    assert only(parse_rows(result.stdout), pid=own.pid)["task_clock"] > 0
    assert only(parse_rows(result.stdout), pid=foreign.pid)["task_clock"] is None
    assert "perf_event_paranoid" in result.stderr


def test_a_small_budget_moves_to_busy_threads_and_leaves_the_rest_unknown(spawn, workload):
    late, crowd = toucher(workload), toucher(workload, 400)
    dump = spawn(
        "sh",
        "-c",
        'ulimit -n 400; exec "$@"',
        "sh",
        HPTOP,
        "dump",
        "-e",
        "faults",
        "-d",
        "100ms",
        "-v",
        "threads",
        "-p",
        f"{late.pid},{crowd.pid}",
        "-c",
        "tid,pid,faults",
        "--format",
        "json",
        stdout=subprocess.PIPE,
    )

    def known(process):
        """Its threads that have a value in the next interval."""
        found = [json.loads(dump.stdout.readline()) for _ in range(404)]
        return {
            row["tid"]: row["faults"]
            for row in found
            if row["pid"] == process.pid and row["faults"] is not None
        }

    idlers = known(crowd)
    assert 0 < len(idlers) < 200 and set(idlers.values()) == {0}
    wait_until(lambda: touch(late, 2000) or any(known(late).values()), "the busy thread's counts")
    toucher(workload, 100)
    wait_until(lambda: set(idlers) - set(known(crowd)), "idle threads to give way")


@needs_root
@needs_cpus_0_and_1
def test_256_cpus_with_1024_descriptors_leave_room_for_threads(workload, tmp_path):
    spinner, prefix = workload("load", "spin", 1), many_cpus(tmp_path, 256, 1024)
    arguments = ["dump", "-e", "task-clock,cs,faults", "-d", "100ms", "-n", 1, "--format", "json"]
    result = hptop(*arguments, "-v", "cpus", prefix=prefix)
    known = [row["cs"] is not None for row in parse_rows(result.stdout)]
    assert len(known) == 256 and 32 < sum(known) < 256
    assert "CPUs: only the busiest are counted; raise 'ulimit -Hn'" in result.stderr
    (row,) = parse_rows(hptop(*arguments, "-p", spinner.pid, prefix=prefix).stdout)
    assert row["task_clock"] > 0 and row["mem_rss"] > 0


@needs_root
@needs_cpus_0_and_1
def test_ratios_are_columns_and_core_types_are_summed(spawn, workload, tmp_path):
    process = toucher(workload)
    dump = Dump(
        spawn,
        "faults",
        "-e",
        "faults,instructions,cycles",
        "-p",
        process.pid,
        prefix=hybrid_cpu(tmp_path),
    )
    for cpu in "01":
        subprocess.run(["taskset", "-apc", cpu, str(process.pid)], check=True, capture_output=True)
        touch(process, 3000)
        row = max(dump.busy_rows(), key=lambda row: row["faults"])
        assert row["instructions"] == approx(row["faults"], rel=0.25)
        assert row["ipc"] == approx(1) and row["multiplexed"] < 25


def test_the_e_key_adds_and_removes_columns(screen, workload):
    terminal = screen(
        "-d", "100ms", "-p", workload("load", "spin", 1).pid, "-c", "+pid", columns=160
    )
    terminal.wait_for("load spin")
    terminal.press("e")
    terminal.type("task-clok")
    terminal.press("Enter")
    terminal.wait_for("did you mean 'task-clock'")
    terminal.press("BSpace")
    terminal.type("ck")
    terminal.press("Enter")
    terminal.wait_for(r"task-clock% +COMMAND.*\n.* [1-9]\d*\.\d +\S*load spin")
    terminal.press("e", "C-u", "Enter")
    terminal.wait_for_no("task-clock%")
    terminal.press("e", "Enter")
    terminal.wait_for("task-clock%.*page-faults/s")
    terminal.press("q")
    assert terminal.exit_status() == 0
