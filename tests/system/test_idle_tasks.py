"""Skipping the tasks that did not run must leave every number as the kernel has it."""

import os
import pathlib
import random
import signal
import time

import pytest

from support import IN_GUEST, only
from support.tasks import Stepper, children, wait_for_state

GRAIN = 2_000_000


def kernel_account(pids):
    account = {}
    for task in (task for pid in pids for task in pathlib.Path(f"/proc/{pid}/task").iterdir()):
        status = dict(line.split(":", 1) for line in (task / "status").read_text().splitlines())
        account[int(task.name)] = (
            status["State"].split()[0],
            int((task / "schedstat").read_text().split()[0]) // 1000,
            int(status["voluntary_ctxt_switches"]),
        )
    return account


def now():
    return time.clock_gettime_ns(time.CLOCK_BOOTTIME)


@pytest.mark.parametrize(
    "sources",
    [
        "tasks",
        "bpf,tasks",
        "bpf,tasks,exits",
        pytest.param("bpf,tasks,exits", id="guest", marks=pytest.mark.guest("v2")),
    ],
)
def test_sleepers_that_are_woken_at_random_keep_the_kernels_numbers(sources, workload):
    # Among this many idle threads, the iterator walks only the processes that ran.
    workload("crowd", 1, 1000 if IN_GUEST else 4000, 0, 0, 600)
    crowd = workload("crowd", 6 if IN_GUEST else 20, 3, 0, 0, 600)
    members = children(crowd.pid)
    states = dict.fromkeys([crowd.pid, *members], "S")
    for pid in states:
        wait_for_state(pid, "S")
    chance = random.Random(5)
    with Stepper(sources) as stepper:
        began, _, ended = now(), stepper.sample(crowd.pid), now()
        before = kernel_account(states)
        for step in range(6 if IN_GUEST else 16):
            pid = chance.choice([pid for pid in members if states[pid] != "Z"])
            states[pid] = "Z" if step % 5 == 4 else "S" if states[pid] == "T" else "T"
            os.kill(
                pid, {"Z": signal.SIGKILL, "S": signal.SIGCONT, "T": signal.SIGSTOP}[states[pid]]
            )
            wait_for_state(pid, states[pid])
            next_began, sample, next_ended = now(), stepper.sample(crowd.pid), now()
            account = kernel_account(states)
            living = [row for row in sample.threads if states[row["owner"]] != "Z"]
            assert {row["tid"] for row in sample.threads if not row["exited"]} <= account.keys()
            assert {
                row["tid"]: (row["state"], row["cpu"], row["switches_voluntary"]) for row in living
            } == {tid: facts for tid, facts in account.items() if facts[0] != "Z"}
            for row in living:
                assert row["+cpu"] == account[row["tid"]][1] - before[row["tid"]][1]
            # However long it was skipped, its work belongs to the last interval alone.
            for row in (*living, *sample.processes):
                assert bool(row["+cpu"]) == (row["owner"] == pid) or states[row["owner"]] == "Z"
                if row["+cpu"]:
                    assert next_began - ended - GRAIN <= row["+span"] <= next_ended - began + GRAIN
            assert only(sample.threads, tid=pid)["state"] == states[pid]
            began, ended, before = next_began, next_ended, account


@pytest.mark.slow
def test_the_sweep_finds_what_was_done_to_a_process_that_is_not_walked(workload, make_cgroup):
    workload("crowd", 1, 4000, 0, 0, 600)
    sleeper = workload("load", "name", "sleeper")
    wait_for_state(sleeper.pid, "S")
    cgroup = make_cgroup()
    with Stepper("bpf,tasks,exits") as stepper:
        for _ in range(3):
            stepper.sample(sleeper.pid)
        cgroup.add(sleeper.pid)
        os.setpriority(os.PRIO_PROCESS, sleeper.pid, 19)
        changed = now()
        while True:
            overdue = now() - changed > 30e9
            sample = stepper.sample(sleeper.pid)
            if (sample.processes[0]["cgroup"], sample.threads[0]["nice"]) == (cgroup.path, 19):
                break
            assert not overdue
            time.sleep(0.5)
