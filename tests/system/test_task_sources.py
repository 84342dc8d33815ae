"""The BPF iterator and procfs must give the same rows. docs/tasks.md states the tolerances."""

import os
import pathlib
import signal
import subprocess

import pytest

from support import IN_GUEST, needs_root, only, program, rows, wait_until
from support.tasks import Stepper, release, start_churn, wait_for_state

TICK = 1_000_000 // os.sysconf("SC_CLK_TCK")
HERE_AND_IN_GUEST = pytest.mark.parametrize(
    "place", ["host", pytest.param("guest", marks=pytest.mark.guest("v2"))]
)


@pytest.fixture(params=["bpf,tasks", "bpf,tasks,exits"])
def both(request, workload):
    """With exits, and among enough idle threads, the iterator walks only the processes that ran."""
    if "exits" in request.param:
        workload("crowd", 1, 600 if IN_GUEST else 3000, 0, 0, 600)
    with Stepper(request.param) as bpf, Stepper("tasks") as procfs:
        assert "BPF" in bpf.first.sources["tasks"]["detail"]
        assert "procfs" in procfs.first.sources["tasks"]["detail"]
        yield bpf, procfs


def assert_same_rows(ours, theirs, key):
    ours, theirs = ({row[key]: row for row in found} for found in (ours, theirs))
    assert ours.keys() == theirs.keys() and ours
    for identity, row in ours.items():
        other = theirs[identity]
        for column in (name for name in row if not name.startswith("+")):
            if column in ("cpu_user", "cpu_system"):
                slack = 2 * TICK + row["cpu"] // 4
                assert abs(row[column] - other[column]) <= slack, (column, row, other)
            elif column == "cpu_wait" and row[column] is not None:
                assert row[column] == pytest.approx(other[column], abs=100 * TICK), (row, other)
            else:
                assert row[column] == other[column], (column, row, other)
        assert 0 <= row["cpu"] - row["cpu_user"] - row["cpu_system"] <= 2 * TICK, row


def agreed(both, pid):
    """The sample on which both sources agree. The workload has to stand still."""
    ours, theirs = (stepper.sample(pid) for stepper in both)
    if any(row["exited"] for row in ours.threads):
        return agreed(both, pid)
    assert_same_rows(ours.processes, theirs.processes, "pid")
    for sample in (ours, theirs):
        for row in sample.threads:
            for column in ("cgroup", "cgroup_paths"):
                row[column] = row[column] or only(sample.processes, pid=row["owner"])[column]
    assert_same_rows(ours.threads, theirs.threads, "tid")
    return ours


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_for_state(process.pid, "T")


@HERE_AND_IN_GUEST
def test_agree_on_idle_busy_forking_and_exiting_workloads(place, both, workload):
    idle = workload("load", "touch", 8)
    wait_for_state(idle.pid, "S")
    assert agreed(both, idle.pid).processes[0]["mem_rss"] >= 8 * 1024
    assert agreed(both, idle.pid).threads[0]["+cpu"] == 0

    busy = workload("load", "spin", 2)
    wait_until(lambda: both[0].sample(busy.pid).processes[0]["cpu"] > 10 * TICK, "CPU time")
    stop(busy)
    assert [row["comm"] for row in agreed(both, busy.pid).threads].count("spinner") == 2

    forking = start_churn(workload, "commands", 20, "true")
    release(forking)
    wait_for_state(forking.pid, "S")
    assert agreed(both, forking.pid).threads[0]["switches_voluntary"] > 0

    exiting = start_churn(workload, "threads", 5, 20)
    wait_for_state(exiting.pid, "S")
    agreed(both, exiting.pid)
    spent = release(exiting)
    wait_for_state(exiting.pid, "S")
    process = agreed(both, exiting.pid).processes[0]
    assert process["threads"] == 1 and process["cpu"] >= spent >= 100_000

    exiting.kill()
    wait_for_state(exiting.pid, "Z")
    exiting.wait()
    both[0].sample(exiting.pid)
    assert [stepper.sample(exiting.pid).threads for stepper in both] == [[], []]


def test_agree_on_a_writer(both, workload, tmp_path):
    writer = workload("load", "write", tmp_path / "file", 20)
    wait_until(lambda: any(row["io_write"] for row in both[0].sample(writer.pid).threads), "writes")
    stop(writer)
    assert only(agreed(both, writer.pid).threads, comm="writer")["io_write"] > 0


def test_agree_on_a_process_whose_first_thread_ended(both, workload):
    headless = start_churn(workload, "headless")
    release(headless)
    wait_for_state(headless.pid, "SZ")
    sample = agreed(both, headless.pid)
    assert sorted(row["state"] for row in sample.threads) == ["S", "Z"]
    assert sample.processes[0]["mem_rss"] > 0 and "headless" in sample.processes[0]["cmdline"]


def test_an_exec_from_a_second_thread_keeps_the_process(both, workload):
    process = start_churn(workload, "exec", program("load"), "name", "replaced")
    before = [stepper.sample(process.pid).processes[0] for stepper in both]
    process.stdin.write(b"\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"ready\n"
    wait_for_state(process.pid, "S")
    for stepper, earlier in zip(both, before):
        sample = stepper.sample(process.pid)
        assert [row["comm"] for row in sample.threads] == ["replaced"]
        assert sample.processes[0]["age"] == earlier["age"] and sample.processes[0]["+cpu"] > 0
        assert sample.processes[0]["cmdline"].endswith("name replaced")


def test_agree_on_kernel_threads(both):
    if not pathlib.Path("/proc/2/comm").read_text().startswith("kthreadd"):
        pytest.skip("kernel threads are not visible here")
    first, ours, last = both[1].sample(2), both[0].sample(2), both[1].sample(2)
    lasting = {row["tid"] for row in first.threads} & {row["tid"] for row in last.threads}
    assert lasting <= {row["tid"] for row in ours.threads}
    for row in last.threads:
        if row["tid"] in lasting and not row["comm"].startswith("kworker"):
            only(ours.threads, **{name: row[name] for name in ("tid", "comm", "policy", "age")})


@pytest.mark.parametrize("both", ["bpf,tasks"], indirect=True)
def test_the_iterator_notices_what_is_done_to_a_sleeper(both, workload, make_cgroup):
    sleeper = workload("load", "name", "sleeper")
    wait_for_state(sleeper.pid, "S")
    for _ in range(3):
        both[0].sample(sleeper.pid)
    cgroup = make_cgroup()
    cgroup.add(sleeper.pid)
    os.setpriority(os.PRIO_PROCESS, sleeper.pid, 19)
    sample = both[0].sample(sleeper.pid)
    assert (sample.processes[0]["cgroup"], sample.threads[0]["nice"]) == (cgroup.path, 19)


@needs_root
@HERE_AND_IN_GUEST
def test_agree_inside_a_pid_namespace(place, spawn):
    init = spawn(
        "unshare",
        "--pid",
        "--fork",
        "--mount-proc",
        "--kill-child",
        program("crowd"),
        3,
        4,
        0,
        0,
        600,
        stdout=subprocess.PIPE,
    )
    assert init.stdout.readline() == b"ready\n"
    inside = pathlib.Path(f"/proc/{init.pid}/task/{init.pid}/children").read_text().strip()
    for pid in (
        inside,
        *pathlib.Path(f"/proc/{inside}/task/{inside}/children").read_text().split(),
    ):
        wait_for_state(pid, "S")
    enter = ["nsenter", "--target", inside, "--pid", "--mount"]
    with Stepper("bpf,tasks,exits", enter) as bpf, Stepper("tasks", enter) as procfs:
        sample = agreed((bpf, procfs), 1)
        assert sorted(row["tid"] for row in sample.threads) == list(range(1, 14))
        subprocess.run([*enter, "sh", "-c", "exit 9"])
        ended = only(bpf.sample().processes, exited=1)
        assert (ended["exit_status"], ended["ppid"]) == (9, 0) and ended["pid"] < 100


@needs_root
def test_a_foreign_proc_is_left_to_procfs():
    report = rows(
        "doctor",
        prefix=["unshare", "--pid", "--fork"],
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
    )
    assert "procfs" in only(report, source="tasks")["detail"]
    assert only(report, source="exits")["status"] == "unavailable"


def test_doctor_says_which_source_serves_and_why():
    assert (
        "procfs, as bpf is off"
        in only(rows("doctor", "--without", "bpf"), source="tasks")["detail"]
    )
    report = rows("doctor", unprivileged=True)
    if only(report, source="bpf")["status"] == "on":
        pytest.skip("this user may use BPF")
    assert only(report, source="bpf")["detail"] in only(report, source="tasks")["detail"]


def test_both_sources_have_the_same_columns():
    columns = [
        list(rows("dump", "-n", 1, "-d", "50ms", "-v", "threads", "-p", os.getpid(), *more)[0])
        for more in ([], ["--without", "bpf"], ["--without", "bpf,exits"])
    ]
    assert columns[0] == columns[1] == columns[2]
