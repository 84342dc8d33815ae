"""What the tests of hptop trace share."""

import collections
import os
import pathlib
import signal
import subprocess

import pytest

from support import (
    HPTOP,
    PATIENCE,
    hptop,
    parse_rows,
    program,
    rows,
    wait_until,
)

CALLS = program("calls")
BPF, PERF = ("--with", "bpf"), ("--without", "bpf")
from_both_sources = pytest.mark.parametrize("source", [BPF, PERF], ids=["bpf", "perf"])


@pytest.fixture(scope="module")
def tracing_is_built():
    result = hptop("trace", *BPF, "--summary", "--", CALLS, status=None)
    if "built without" in result.stderr or "Operation not permitted" in result.stderr:
        pytest.skip(result.stderr.strip())


def table(found, name):
    return [row for row in found if row["table"] == name]


def counts(found, **wanted):
    """Calls and errors by name, over the threads that have these values."""
    sums = collections.defaultdict(lambda: (0, 0))
    for row in table(found, "syscalls"):
        if all(row[key] == value for key, value in wanted.items()):
            calls, errors = sums[row["syscall"]]
            sums[row["syscall"]] = (calls + row["calls"], errors + row["errors"])
    return dict(sums)


def summary(*arguments, **options):
    return rows("trace", "--summary", *arguments, **options)


class Trace:
    """A trace that has begun, and lasts until end()."""

    def __init__(self, spawn, output, arguments):
        self.output = output
        self.process = spawn(
            HPTOP, "trace", "--verbose", "-o", output, *arguments, stderr=subprocess.PIPE, text=True
        )
        first = self.process.stderr.readline()
        assert "tracing with" in first, first

    def rows_so_far(self):
        return parse_rows(self.output.read_text().rpartition("\n")[0])

    def suspend(self):
        stat = pathlib.Path(f"/proc/{self.process.pid}/stat")
        self.process.send_signal(signal.SIGSTOP)
        wait_until(lambda: ") T " in stat.read_text(), "the stop")

    def end(self, number=signal.SIGINT):
        self.process.send_signal(number)
        self.warnings = self.process.stderr.read()
        assert self.process.wait(PATIENCE) == 0, self.warnings
        return self.rows_so_far()


@pytest.fixture
def trace(spawn, tmp_path):
    return lambda *arguments: Trace(
        spawn, tmp_path / f"{len(os.listdir(tmp_path))}.json", arguments
    )


@pytest.fixture
def held(workload):
    """Starts `calls`, which takes its steps after release()."""

    def start(*steps, **options):
        process = workload("calls", "ready", "wait", *steps, stdin=subprocess.PIPE, **options)
        wait_for_read(process)
        return process

    return start


def wait_for_read(process):
    wait_until(lambda: "pipe" in pathlib.Path(f"/proc/{process.pid}/wchan").read_text(), "the read")


def nudge(process):
    """Ends one wait."""
    process.stdin.write(b"x")
    process.stdin.flush()


def release(*processes):
    for process in processes:
        process.stdin.close()
        assert process.wait(PATIENCE) == 0
