"""Numbers against workloads whose truth is known, and against the usual tools."""

import json
import os
import pathlib
import socket
import subprocess
import time

import pytest

from support import BUILD, HPTOP, MIB, mean, needs_root, only, parse_rows, rows

SOURCES = pytest.mark.parametrize("source", [[], ["--without", "bpf"]], ids=["default", "procfs"])


def between_first_and_last(spawn, probe, intervals, *arguments):
    """The rows of all intervals but the first, and how `probe` changed each second meanwhile."""
    monitor = spawn(
        HPTOP, "dump", "--format", "json", "-n", intervals + 1, *arguments, stdout=subprocess.PIPE
    )
    found, probes = [], []
    for line in monitor.stdout:
        found.append(json.loads(line))
        probes.append((time.monotonic(), probe()))
    assert monitor.wait() == 0 and len(found) == intervals + 1
    return found[1:], (probes[-1][1] - probes[0][1]) / (probes[-1][0] - probes[0][0])


@SOURCES
def test_a_busy_thread(spawn, workload, source):
    process = workload("load", "spin", 1)
    tid = max(set(os.listdir(f"/proc/{process.pid}/task")) - {str(process.pid)})
    schedstat = pathlib.Path(f"/proc/{process.pid}/task/{tid}/schedstat")
    found, truth = between_first_and_last(
        spawn,
        lambda: int(schedstat.read_text().split()[0]) / 1e7,
        5,
        "-d",
        0.4,
        "-v",
        "threads",
        "--tid",
        tid,
        *source,
    )
    assert mean(found, "cpu") == pytest.approx(truth, abs=3)
    assert mean(found, "cpu_user") + mean(found, "cpu_system") == pytest.approx(truth, abs=4)
    assert {(row["comm"], row["state"], row["pid"]) for row in found} == {
        ("spinner", "R", process.pid)
    }


def test_two_threads_on_one_core_wait_for_each_other(workload):
    process = workload("load", "spin", 2)
    for tid in os.listdir(f"/proc/{process.pid}/task"):
        os.sched_setaffinity(int(tid), {min(os.sched_getaffinity(0))})
    found = rows("dump", "-n", 1, "-v", "threads", "--comm", "spinner", "-p", process.pid)
    assert len(found) == 2
    for row in found:
        assert row["cpu_wait"] > 35 and row["cpu"] + row["cpu_wait"] == pytest.approx(100, abs=15)


@SOURCES
def test_touched_memory(workload, source):
    process = workload("load", "touch", 200)
    row = only(rows("dump", "-n", 1, "-d", 0.05, "-p", process.pid, *source))
    assert 199 * MIB < row["mem_rss"] < 205 * MIB <= row["mem_virtual"] + 5 * MIB
    assert row["cpu"] < 5 and row["threads"] == 1


def test_a_direct_writer_in_the_thread_and_disk_views(spawn, workload):
    target = BUILD / f"direct-{os.getpid()}"
    device = os.stat(BUILD).st_dev
    if not os.path.exists(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}"):
        pytest.skip("the build folder is on no block device")
    name = pathlib.Path(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}").resolve().name
    os.sync()
    try:
        process = workload("load", "write", target, 10)
        iostat = spawn("iostat", "-dky", "-o", "JSON", name, 2, 1, stdout=subprocess.PIPE)
        disks = spawn(
            HPTOP,
            "dump",
            "-v",
            "disks",
            "-n",
            1,
            "-d",
            2,
            "--format",
            "json",
            stdout=subprocess.PIPE,
        )
        thread = only(
            rows("dump", "-v", "threads", "-n", 1, "-d", 2, "-p", process.pid), comm="writer"
        )
    finally:
        target.unlink(missing_ok=True)
    disk = only(parse_rows(disks.stdout.read().decode()), disk=name)
    reference = json.load(iostat.stdout)["sysstat"]["hosts"][0]["statistics"][0]["disk"][0]
    assert thread["io_write"] == pytest.approx(10 * MIB, rel=0.15)
    assert disk["io_write"] > 0.85 * thread["io_write"] and disk["write_latency"] >= 0
    assert disk["io_write"] == pytest.approx(reference["kB_wrtn/s"] * 1024, rel=0.2)


def test_memory_agrees_with_free():
    row = only(rows("dump", "-v", "host", "-n", 1, "-d", 0.05))
    memory, swap = (
        line.split() for line in subprocess.check_output(["free", "-b"], text=True).splitlines()[1:]
    )
    assert (row["mem_total"], row["swap_total"]) == (int(memory[1]), int(swap[1]))
    assert row["mem_used"] == pytest.approx(int(memory[2]), abs=row["mem_total"] / 50)
    assert row["mem_available"] == pytest.approx(int(memory[6]), abs=row["mem_total"] / 50)
    assert row["load15"] == pytest.approx(os.getloadavg()[2], abs=0.2)
    assert row["uptime"] == pytest.approx(time.clock_gettime(time.CLOCK_BOOTTIME), abs=5)


def test_cpu_agrees_with_top(spawn, workload):
    workload("load", "spin", 1)
    top = spawn(
        "top",
        "-b",
        "-n",
        2,
        "-d",
        2,
        "-p",
        1,
        stdout=subprocess.PIPE,
        env={**os.environ, "LC_ALL": "C"},
    )
    row = only(rows("dump", "-v", "host", "-n", 1, "-d", 2))
    line = [line for line in top.stdout.read().decode().splitlines() if line.startswith("%Cpu")][-1]
    shares = {part.split()[1]: float(part.split()[0]) for part in line.split(":")[1].split(",")}
    assert row["cpu"] == pytest.approx(100 - shares["id"] - shares["wa"] - shares["st"], abs=10)


def test_loopback_traffic(spawn):
    monitor = spawn(
        HPTOP,
        "dump",
        "-v",
        "nets",
        "-n",
        3,
        "-d",
        0.3,
        "-f",
        "interface == lo",
        "--format",
        "json",
        stdout=subprocess.PIPE,
    )
    monitor.stdout.readline()
    with socket.socket(type=socket.SOCK_DGRAM) as peer:
        peer.bind(("127.0.0.1", 0))
        for _ in range(100):
            peer.sendto(bytes(10000), peer.getsockname())
            peer.recv(10000)
    found = parse_rows(monitor.stdout.read().decode())
    assert sum(row["net_sent"] * row["interval"] for row in found) > 990_000
    assert sum(row["packets_received"] * row["interval"] for row in found) > 99


@needs_root
def test_an_ordinary_user_loses_only_what_is_denied(workload):
    process = workload("load", "touch", 20)
    row = only(rows("dump", "-n", 1, "-d", 0.05, "-p", process.pid, unprivileged=True))
    assert (row["io_read"], row["io_write"], row["user"]) == (None, None, "root")
    assert (
        row["mem_rss"] > 19 * MIB and row["cpu"] is not None and row["cmdline"].endswith("touch 20")
    )


@SOURCES
def test_a_task_that_joins_the_attached_cgroup_appears(spawn, workload, make_cgroup, source):
    cgroup = make_cgroup()
    workload("load", "name", "first", cgroup=cgroup)
    late = workload("load", "name", "late")
    monitor = spawn(
        HPTOP,
        "dump",
        "-G",
        cgroup.path,
        "-d",
        0.1,
        "-n",
        8,
        "--format",
        "json",
        *source,
        stdout=subprocess.PIPE,
    )
    assert json.loads(monitor.stdout.readline())["comm"] == "first"
    cgroup.add(late.pid)
    found = parse_rows(monitor.stdout.read().decode())
    assert {(row["comm"], row["cgroup"]) for row in found if row["seq"] == 8} == {
        ("first", cgroup.path),
        ("late", cgroup.path),
    }


@pytest.mark.slow
def test_a_sleeper_that_is_reniced_shows_within_30_seconds(spawn, workload):
    process = workload("load", "name", "sleeper")
    monitor = spawn(
        HPTOP,
        "dump",
        "-p",
        process.pid,
        "-n",
        31,
        "--without",
        "bpf",
        "--format",
        "json",
        stdout=subprocess.PIPE,
    )
    monitor.stdout.readline()
    os.setpriority(os.PRIO_PROCESS, process.pid, 19)
    assert any(json.loads(line)["nice"] == 19 for line in monitor.stdout)
