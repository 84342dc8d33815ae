"""Limits, stalls and hotplug on a real kernel, in each cgroup layout."""

import concurrent.futures
import os
import pathlib
import signal
import subprocess

import pytest

from support import HPTOP, MIB, NOBODY, hptop, mean, only, parse_rows, program, rows, wait_until
from support.cgroups import assert_survives_churn

each_layout = pytest.mark.parametrize(
    "layout", [pytest.param(name, marks=pytest.mark.guest(name)) for name in ("v2", "v1", "hybrid")]
)
DELAY_ACCOUNTING = pathlib.Path("/proc/sys/kernel/task_delayacct")


def watch(cgroup, view="cgroups", count=1, delay=0.1):
    return rows("dump", "-v", view, "-G", cgroup.path, "-n", count, "-d", delay)


def limit_memory(cgroup, size):
    (cgroup.file("memory.max") or cgroup.file("memory.limit_in_bytes")).write_text(str(size))


@each_layout
def test_half_a_core_reads_as_50_and_throttled(layout, make_cgroup, workload):
    top = make_cgroup()
    single, parent = make_cgroup("single", top), make_cgroup("parent", top)
    many = make_cgroup("many", parent)
    workload("load", "spin", 1, cgroup=single)
    workload("load", "spin", 8, cgroup=many)
    single.limit_cpu(0.5)
    parent.limit_cpu(0.5)
    found = watch(top, delay=3)
    for cgroup, culprit, tasks in (single, single, 2), (many, parent, 9):
        row = only(
            found,
            cgroup=cgroup.path,
            cpu_limit=50,
            cpu_limited=True,
            throttled_by=culprit.path,
            tasks=tasks,
        )
        assert row["cpu"] == pytest.approx(50, abs=8)
        assert row["cpu_throttled"] > 60
        assert row["pressure_cpu"] is None if layout == "v1" else row["pressure_cpu"] > 10
    only(found, cgroup=top.path, cpu_limit=None, cpu_limited=False, throttled_by=None, tasks=11)


@each_layout
def test_a_memory_limit_and_its_kill_show(layout, make_cgroup, workload, spawn):
    top = make_cgroup()
    limited = make_cgroup("limited", top)
    limit_memory(limited, 32 * MIB)
    assert spawn(program("load"), "touch", 64, cgroup=limited).wait() == -signal.SIGKILL
    workload("load", "touch", 16, cgroup=limited)
    found = watch(top)
    row = only(found, cgroup=limited.path, mem_limit=32 * MIB, mem_limited=True, oom_kills=1)
    charged = int(
        (limited.file("memory.current") or limited.file("memory.usage_in_bytes")).read_text()
    )
    assert row["mem_charged"] == pytest.approx(charged, abs=MIB)
    assert row["mem_anon"] == pytest.approx(16 * MIB, abs=MIB)
    only(found, cgroup=top.path, mem_limit=None, mem_limited=False, oom_kills=1)


@pytest.fixture
def delay_accounting():
    before = DELAY_ACCOUNTING.read_text()
    DELAY_ACCOUNTING.write_text("1")
    yield
    DELAY_ACCOUNTING.write_text(before)


@each_layout
def test_a_throttled_writer_has_one_rate_in_every_view(
    layout, make_cgroup, workload, delay_accounting
):
    cgroup = make_cgroup()
    device = pathlib.Path("/sys/block/vda/dev").read_text().strip()
    if layout == "v2":
        cgroup.file("io.max").write_text(f"{device} wbps={MIB}")
    else:
        cgroup.file("blkio.throttle.write_bps_device").write_text(f"{device} {MIB}")
    workload("load", "write", "/dev/vda", 0, cgroup=cgroup)
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        whole = pool.submit(rows, "dump", "-v", "disks", "-n", 1, "-d", 3)
        threads, cgroups, devices = pool.map(
            lambda view: watch(cgroup, view, delay=3), ["threads", "cgroups", "disks"]
        )
    writer = only(threads, comm="writer")
    views = [writer, only(cgroups), only(devices, disk="vda"), only(whole.result(), disk="vda")]
    assert [row["io_write"] for row in views] == pytest.approx([MIB] * 4, rel=0.15)
    assert only(cgroups)["write_ops"] == pytest.approx(16, rel=0.15)
    assert writer["io_wait"] > 30
    DELAY_ACCOUNTING.write_text("0")
    assert only(watch(cgroup, "threads"), comm="writer")["io_wait"] is None


@pytest.mark.parametrize(
    "layout", [pytest.param(name, marks=pytest.mark.guest(name)) for name in ("v2", "v1")]
)
def test_page_cache_and_shared_memory_each_tell_their_part(layout, make_cgroup, spawn):
    cgroup = make_cgroup()
    # The last close of a disk drops its cache.
    with open("/dev/vda", "rb") as disk, open("/dev/shm/filler", "wb") as shared:
        os.unlink(shared.name)
        os.posix_fadvise(disk.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        script = "dd if=/dev/vda of=/dev/null bs=1M count=48 && dd if=/dev/zero bs=1M count=16"
        assert spawn("sh", "-c", script, cgroup=cgroup, stdout=shared).wait() == 0
        row = only(watch(cgroup))
    assert row["mem_shmem"] == pytest.approx(16 * MIB, abs=MIB)
    assert row["mem_file"] == pytest.approx(64 * MIB, abs=6 * MIB)
    assert row["mem_charged"] == pytest.approx(row["mem_file"], abs=3 * MIB)
    assert row["mem_working_set"] == pytest.approx(16 * MIB, abs=3 * MIB)


@pytest.mark.guest("v2")
def test_an_idle_group_s_changes_are_seen(make_cgroup, workload, spawn):
    top = make_cgroup()
    child = make_cgroup("child", top)
    workload("load", "touch", 4, cgroup=child)
    monitor = spawn(
        HPTOP,
        "dump",
        "-v",
        "cgroups",
        "-G",
        child.path,
        "-d",
        0.1,
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )

    def comes(**wanted):
        wait_until(
            lambda: wanted.items() <= parse_rows(monitor.stdout.readline())[0].items(), wanted
        )

    comes(mem_limited=False, cpu_limited=False)
    top.limit_cpu(0.25)
    comes(cpu_limit=25)
    top.file("cgroup.subtree_control").write_text("-memory -pids")
    comes(mem_charged=None, mem_limited=None, tasks=1, cpu=0)
    top.file("cgroup.subtree_control").write_text("+memory")
    comes(mem_limited=False)


@pytest.mark.guest("v1")
def test_a_renamed_group_makes_no_spike(make_cgroup, spawn):
    top = make_cgroup(controllers=["cpuacct"])
    old = make_cgroup("old", top, controllers=["cpuacct"])
    assert spawn("sh", "-c", "true", cgroup=old).wait() == 0
    monitor = spawn(
        HPTOP,
        "dump",
        "-v",
        "cgroups",
        "-G",
        old.path,
        "-d",
        0.1,
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )
    found = parse_rows(monitor.stdout.readline())
    old.folders["cpuacct"] = old.folders["cpuacct"].rename(top.folders["cpuacct"] / "new")
    wait_until(
        lambda: found.extend(parse_rows(monitor.stdout.readline()))
        or found[-1]["cgroup"].endswith("/new")
    )
    assert {row["cpu"] for row in found} <= {0, None}


@pytest.mark.parametrize(
    "layout", [pytest.param(name, marks=pytest.mark.guest(name)) for name in ("v2", "hybrid")]
)
def test_groups_made_and_removed_in_a_tight_loop(layout, make_cgroup):
    assert_survives_churn(make_cgroup())


@pytest.mark.guest("v2")
def test_a_cpu_goes_and_comes_back(make_cgroup, workload, spawn):
    switch = pathlib.Path("/sys/devices/system/cpu/cpu1/online")
    cgroup = make_cgroup()
    workload("load", "spin", 1, cgroup=cgroup)
    outputs = {view: pathlib.Path(f"/run/hotplug-{view}") for view in ("cpus", "host", "cgroups")}
    monitors = [
        spawn(HPTOP, "dump", "-v", view, "-d", 0.5, "--format", "json", "-o", file)
        for view, file in outputs.items()
    ]

    def read(view):
        return (
            parse_rows(outputs[view].read_text().rpartition("\n")[0])
            if outputs[view].exists()
            else []
        )

    def second_cpu():
        return [
            (row["online"], row["cpu"] is not None) for row in read("cpus") if row["processor"] == 1
        ]

    wait_until(lambda: all(map(read, outputs)))
    try:
        switch.write_text("0")
        wait_until(lambda: second_cpu()[-2:] == [(False, False)] * 2, second_cpu)
    finally:
        switch.write_text("1")
    wait_until(lambda: second_cpu()[-1] == (True, True), second_cpu)
    for monitor in monitors:
        monitor.terminate()
        assert monitor.wait() in (0, 128 + signal.SIGTERM, -signal.SIGTERM)
    assert {row["cpus"] for row in read("host")} == {1, 2}
    assert all(row["cpu"] is None or 0 <= row["cpu"] <= 100 for row in read("cpus") + read("host"))
    assert 20 < mean([row for row in read("cgroups") if row["cgroup"] == cgroup.path], "cpu") <= 105


@pytest.mark.guest("v2")
def test_hidden_processes_leave_a_partial_view(make_cgroup, workload):
    cgroup = make_cgroup()
    workload("load", "spin", 1, cgroup=cgroup)
    mine = workload("load", "name", "mine", cgroup=cgroup, unprivileged=True)
    hidden = [
        "unshare",
        "--mount",
        "sh",
        "-c",
        'mount -t proc -o hidepid=2 proc /proc && exec "$@"',
        "sh",
    ]
    result = hptop(
        "dump", "--tree", "-n", 1, "-d", 0.1, "--format", "json", prefix=hidden, unprivileged=True
    )
    found = parse_rows(result.stdout)
    assert (
        {row["uid"] for row in found} == {NOBODY}
        and "partial" in result.stderr
        and "hidepid" in result.stderr
    )
    only(found, pid=mine.pid, ppid=os.getpid(), cgroup=cgroup.path)
    row = only(
        rows(
            "dump",
            "-v",
            "cgroups",
            "-G",
            cgroup.path,
            "-n",
            1,
            "-d",
            0.5,
            prefix=hidden,
            unprivileged=True,
        )
    )
    assert row["tasks"] == 3 and row["cpu"] > 20
