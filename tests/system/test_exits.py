"""Tasks that end between samples: they get rows, and their work is counted exactly once."""

import os
import signal
import subprocess
import threading

import pytest

from support import IN_GUEST, MIB, only, rows
from support.tasks import Stepper, children, release, start_churn, wait_for_state

BPF, TASKSTATS = "bpf,tasks,exits", "tasks,exits"
SOURCES = pytest.mark.parametrize("sources", [BPF, TASKSTATS])


@SOURCES
def test_a_process_between_two_samples_gets_a_row_for_one_interval(sources, tmp_path):
    with Stepper(sources) as stepper:
        script = f"head -c {MIB} /dev/zero >'{tmp_path}/file'"
        child = subprocess.Popen(["sh", "-c", f"exec {script}"])
        _, _, usage = os.wait4(child.pid, 0)
        child.returncode = 0
        sample = stepper.sample(child.pid)
        process, thread = only(sample.processes, pid=child.pid), only(sample.threads, tid=child.pid)
        assert (process["ppid"], process["uid"]) == (os.getpid(), os.getuid())
        assert (process["exit_status"], process["exit_signal"]) == (0, None)
        assert (thread["comm"], thread["state"], thread["exited"]) == ("head", "X", 1)
        assert thread["+io_write"] == pytest.approx(usage.ru_oublock * 512, abs=1024)
        assert process["+faults_minor"] == usage.ru_minflt
        assert process["+cpu"] == thread["+cpu"]
        if sources == BPF:
            assert process["cmdline"] == f"head -c {MIB} /dev/zero"
            assert process["+cpu"] == pytest.approx(
                (usage.ru_utime + usage.ru_stime) * 1e6, rel=0.25
            )
        assert stepper.sample(child.pid).processes == []


@SOURCES
def test_a_known_process_adds_only_its_last_work(sources, workload):
    with Stepper(sources) as stepper:
        churn = start_churn(workload, "threads", 4, 25)
        samples = [stepper.sample(churn.pid)]
        spent = release(churn)
        churn.send_signal(signal.SIGTERM)
        churn.wait()
        samples += [stepper.sample(churn.pid) for _ in range(3)]
    ended = only([row for sample in samples for row in sample.processes], exited=1)
    assert (ended["exit_status"], ended["exit_signal"]) == (128 + signal.SIGTERM, signal.SIGTERM)
    assert samples[-1].processes == []
    threads = [row for sample in samples for row in sample.threads]
    assert [row["comm"] for row in threads].count("burner") == 4
    for found in (threads, [row for sample in samples for row in sample.processes]):
        assert sum(row["+cpu"] for row in found) == pytest.approx(spent, rel=0.2)


@SOURCES
def test_short_threads_of_a_living_process_add_up_to_it(sources, workload):
    with Stepper(sources) as stepper:
        churn = start_churn(workload, "threads", 30, 8)
        samples = [stepper.sample(churn.pid)]
        worker = threading.Thread(target=release, args=[churn])
        worker.start()
        while worker.is_alive():
            samples.append(stepper.sample(churn.pid))
        samples += [stepper.sample(churn.pid) for _ in range(3)]
    processes = [row for sample in samples for row in sample.processes]
    threads = [row for sample in samples for row in sample.threads]
    ended = [row["tid"] for row in threads if row["exited"]]
    assert len(ended) == len(set(ended)) == 30
    assert not any(row["exited"] for row in processes)
    total = sum(row["+cpu"] for row in processes)
    assert total == processes[-1]["cpu"] >= 240_000
    assert sum(row["+cpu"] for row in threads) == pytest.approx(total, rel=0.05)


@SOURCES
def test_a_zombie_has_exited_in_one_interval_only(sources, workload):
    with Stepper(sources) as stepper:
        parent = start_churn(workload, "zombie", 7)
        release(parent)
        (zombie,) = children(parent.pid)
        wait_for_state(zombie, "Z")
        found = [only(stepper.sample(zombie).processes) for _ in range(3)]
    assert [row["exited"] for row in found] == [1, 0, 0]
    assert [row["exit_status"] for row in found] == [7, 7, 7]


def cgroup_microseconds(cgroup):
    if cgroup.file("cpuacct.usage"):
        return int(cgroup.file("cpuacct.usage").read_text()) / 1000
    return int(cgroup.file("cpu.stat").read_text().split()[1])


@pytest.mark.parametrize(
    "place",
    ["host", *(pytest.param(layout, marks=pytest.mark.guest(layout)) for layout in ("v2", "v1"))],
)
def test_rows_account_for_the_cpu_time_of_short_commands(place, workload, make_cgroup):
    count = 100 if IN_GUEST else 2000
    cgroup = make_cgroup("odd name", parent=make_cgroup())
    with Stepper(BPF) as stepper:
        churn = start_churn(workload, "commands", count, "true", cgroup=cgroup)
        wait_for_state(churn.pid, "S")
        stepper.sample(churn.pid)
        before, found = cgroup_microseconds(cgroup), []
        worker = threading.Thread(target=release, args=[churn])
        worker.start()
        for _ in range(2):
            found += stepper.sample(churn.pid).processes
            while worker.is_alive():
                worker.join(0.1)
                found += stepper.sample(churn.pid).processes
        used = cgroup_microseconds(cgroup) - before
    assert sum(row["exited"] for row in found) == count
    assert {row["cgroup"] for row in found if row["exited"]} == {cgroup.path}
    assert 0.95 * used <= sum(row["+cpu"] for row in found) <= 1.01 * used


def test_a_cgroup_that_is_already_removed_is_still_named(make_cgroup):
    with Stepper(BPF) as stepper:
        cgroup = make_cgroup()
        child = subprocess.Popen(["true"], preexec_fn=cgroup.add)
        child.wait()
        cgroup.remove()
        assert only(stepper.sample(child.pid).processes)["cgroup"] == cgroup.path


@SOURCES
def test_lost_exits_are_counted_and_said(sources, workload):
    count = 9000
    with Stepper(sources) as stepper:
        churn = start_churn(workload, "threads", count, 0)
        # Unlike hptop, the stepper does not drain between samples.
        release(churn)
        samples = [stepper.sample(churn.pid) for _ in range(2)]
    lost = samples[0].host["+exits_lost"]
    assert 0 < lost <= samples[0].host["+exits"] and samples[0].host["+exits"] >= count
    assert lost + sum(row["exited"] for sample in samples for row in sample.threads) >= count
    assert samples[0].sources["exits"]["status"] == "partial"
    assert f"{lost} exits" in samples[0].sources["exits"]["detail"]


@pytest.mark.parametrize("without", ["bpf", "exits", "net"])
def test_dump_shows_the_short_commands_of_a_measured_command(without):
    if only(rows("doctor", "--without", without), source="exits")["status"] == "unavailable":
        pytest.skip("exits cannot be heard of here")
    found = rows(
        "dump",
        "-d",
        "100ms",
        "--without",
        without,
        "-f",
        "exited",
        "--",
        "sh",
        "-c",
        "sleep 0.2; for i in 1 2 3; do sh -c 'exit 5'; done; sleep 0.2",
    )
    assert [row["exit_status"] for row in found].count(5) == (0 if without == "exits" else 3)
