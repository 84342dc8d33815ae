"""Takes samples of the task collectors one by one, through tests/tools/stepper."""

import contextlib
import json
import pathlib
import subprocess

import pytest

from support import BUILD, PATIENCE, only, wait_until


class Sample:
    def __init__(self, rows):
        self.host = only(rows, kind="host")
        self.sources = {row["source"]: row for row in rows if row["kind"] == "source"}
        self.processes = [row for row in rows if row["kind"] == "process"]
        self.threads = [row for row in rows if row["kind"] == "thread"]


class Stepper(contextlib.AbstractContextManager):
    """Has taken its first sample. Skips the test unless all the collectors work."""

    def __init__(self, collectors, prefix=(), pid=-1):
        self.process = subprocess.Popen(
            [*prefix, BUILD / "tests/tools/stepper", collectors],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        self.first = self.sample(pid)
        for name in collectors.split(","):
            source = self.first.sources[name]
            # A program that the kernel's verifier rejects is a bug, and no reason to skip.
            if source["status"] == "unavailable":
                self.__exit__()
                assert "Linux 5.15" not in source["detail"], source["detail"]
                pytest.skip(f"{name}: {source['detail']}")

    def sample(self, pid=0):
        print(pid, file=self.process.stdin, flush=True)
        return Sample(json.loads(self.process.stdout.readline()))

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.stdout.close()
        assert self.process.wait(PATIENCE) == 0


def start_churn(workload, *arguments, **options):
    return workload("churn", *arguments, stdin=subprocess.PIPE, **options)


def release(churn):
    """Lets tests/programs/churn do its work, and gives its own CPU time in microseconds."""
    churn.stdin.write(b"\n")
    churn.stdin.flush()
    return int(churn.stdout.readline().split()[1]) // 1000


def wait_for_state(pid, states):
    """Until every thread of a process is in one of these states, and has left the CPU."""

    def thread_settled(task):
        state = (task / "stat").read_text().rpartition(") ")[2][0]
        return state in states and (state == "Z" or (task / "wchan").read_text() != "0")

    def settled():
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return all(map(thread_settled, pathlib.Path(f"/proc/{pid}/task").iterdir()))

    wait_until(settled, f"process {pid} to be in state {states}")


def children(pid):
    return [
        int(word) for word in pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    ]
