"""Inputs that break other monitors: names, identity, CPUs, time and disks."""

import csv
import io
import os
import shutil
import signal
import subprocess
import time

import pytest

from support import HPTOP, hptop, needs_root, only, parse_rows, rows, wait_until
from support.machine import BOOT, Machine


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


def dump(machine, view, *arguments):
    return rows("dump", "--snapshots", machine.folder, "-v", view, *arguments)


@pytest.mark.parametrize("source", [[], ["--without", "bpf"]], ids=["default", "procfs"])
def test_a_name_with_brackets_and_a_newline(workload, source):
    process = workload("load", "name", "a) R 1 (\nb")
    row = only(rows("dump", "-n", 1, "-d", 0.05, "-p", process.pid, *source))
    assert (row["comm"], row["state"], row["ppid"]) == ("a) R 1 (\nb", "S", os.getpid())


def test_any_bytes_stay_text(workload):
    process = workload("load", "name", b"=1+1\x1b[2J\xc2\x9b\xff", '"a,b"</script>')
    arguments = ("dump", "-n", 1, "-d", 0.05, "-p", process.pid, "-c", "comm,cmdline", "--format")
    outputs = {
        kind: hptop(*arguments, kind, text=False).stdout.decode()
        for kind in ("text", "json", "csv")
    }
    for output in outputs.values():
        assert "\x1b" not in output and "\x9b" not in output
    assert only(parse_rows(outputs["json"]))["comm"] == "=1+1\x1b[2J\x9b\\xff"
    row = only(list(csv.DictReader(io.StringIO(outputs["csv"]))))
    assert row["comm"] == r"'=1+1\x1b[2J\xc2\x9b\xff"
    assert row["cmdline"].endswith('"a,b"</script>')


def test_a_huge_command_line_is_capped(machine):
    for _ in range(2):
        machine.snapshot().task(7, "java", cmdline="x" * 2_000_000)
    assert only(dump(machine, "procs"), pid=7)["cmdline"] == "x" * 4096


def test_a_reused_pid_is_a_new_row(machine):
    machine.snapshot().task(7, "old", cpu=500)
    machine.snapshot().task(7, "new", start=100_050, cpu=0.25)
    for view in ("procs", "threads"):
        row = only(dump(machine, view), pid=7)
        assert (row["comm"], row["cpu"], row["cpu_user"]) == ("new", 25, 25)


def test_a_task_that_vanishes_leaves_no_half_row(machine):
    machine.snapshot().task(7, "stays", tids=[7, 8])
    second = machine.snapshot()
    second.task(7, "stays", tids=[7, 8], slices=2)
    second.task(9, "goes")
    shutil.rmtree(second.root / "proc/9/task")
    (second.root / "proc/7/task/8/status").unlink()
    (second.root / "proc/10").mkdir()
    assert sorted(row["tid"] for row in dump(machine, "threads")) == [1, 7]
    assert sorted(row["pid"] for row in dump(machine, "procs")) == [1, 7]


def test_an_orphan_is_a_root_of_the_tree(machine):
    for _ in range(2):
        snapshot = machine.snapshot()
        snapshot.task(7, "orphan", ppid=555)
        snapshot.task(8, "child", ppid=7)
    text = hptop("dump", "--snapshots", machine.folder, "--tree", "-c", "comm").stdout
    assert text.splitlines()[2:] == ["init", "orphan", "  child"]


def test_a_missing_cpu_is_offline_and_may_return(machine):
    machine.snapshot().cpus({n: [0] * 10 for n in (0, 1, 3)})
    machine.snapshot().cpus({n: [50, 0, 0, 50] + [0] * 6 for n in (0, 1, 3)})
    machine.snapshot().cpus({n: [9000 if n == 2 else 100, 0, 0, 100] + [0] * 6 for n in range(4)})
    found = dump(machine, "cpus")
    assert [(row["online"], row["cpu"]) for row in found if row["seq"] == 1] == [
        (True, 50),
        (True, 50),
        (False, None),
        (True, 50),
    ]
    assert [only(found, seq=2, processor=2)[key] for key in ("online", "cpu")] == [True, None]
    assert [row["cpu"] for row in dump(machine, "host")] == [50, 50]


def test_guest_time_counts_once(machine):
    machine.snapshot()
    machine.snapshot().cpus({0: [100, 0, 0, 100, 0, 0, 0, 0, 100, 0]})
    row = only(dump(machine, "cpus"))
    assert (row["cpu"], row["cpu_guest"], row["cpu_user"]) == (50, 50, 0)


def test_iowait_and_steal_that_fall_count_as_zero(machine):
    machine.snapshot().cpus({0: [0, 0, 0, 0, 900, 0, 0, 900, 0, 0]})
    machine.snapshot().cpus({0: [25, 0, 0, 75, 880, 0, 0, 10, 0, 0]})
    for view in ("cpus", "host"):
        row = only(dump(machine, view))
        assert (row["cpu"], row["cpu_iowait"], row["cpu_steal"]) == (25, 0, 0)


def test_a_suspend_and_a_clock_step_are_gaps_that_keep_rates(machine):
    machine.snapshot().task(7, "busy", cpu=0)
    machine.snapshot(after=3600).task(7, "busy", cpu=1800)
    machine.snapshot(boot=BOOT - 7200).task(7, "busy", cpu=1800.5)
    machine.snapshot(boot=BOOT - 7200).task(7, "busy", cpu=1801)
    assert [(row["cpu"], row["interval"]) for row in dump(machine, "threads", "-p", 7)] == [
        (50, 3600),
        (50, 1),
        (50, 1),
    ]
    text = hptop("dump", "--snapshots", machine.folder).stdout
    assert ["gap" in line for line in text.splitlines() if " seq " in line] == [True, True, False]


def test_stopping_hptop_makes_a_gap_and_no_spike(spawn, workload):
    busy = workload("load", "spin", 1)
    monitor = spawn(
        HPTOP,
        "dump",
        "-d",
        0.2,
        "-n",
        4,
        "-p",
        busy.pid,
        "--format",
        "json",
        stdout=subprocess.PIPE,
    )
    monitor.stdout.readline()
    monitor.send_signal(signal.SIGSTOP)
    time.sleep(1)
    monitor.send_signal(signal.SIGCONT)
    found = parse_rows(monitor.stdout.read().decode())
    assert (
        max(row["interval"] for row in found) >= 1 and min(row["interval"] for row in found) >= 0.1
    )
    assert all(0 < row["cpu"] < 110 for row in found)


def test_a_long_wait_never_passes_100(machine):
    for second in range(5):
        machine.snapshot().task(7, "starved", state="R")
    machine.snapshot().task(7, "starved", state="R", cpu=0.1, wait=4.9, slices=2)
    assert [row["cpu_wait"] for row in dump(machine, "threads", "-p", 7)] == pytest.approx(
        [100] * 4 + [90]
    )


def test_a_blocked_command_line_does_not_stall_sampling(machine):
    for second in range(4):
        snapshot = machine.snapshot()
        snapshot.task(7, "stuck", cpu=second)
        snapshot.task(8, "fine")
        (snapshot.root / "proc/7/cmdline").unlink()
        os.mkfifo(snapshot.root / "proc/7/cmdline")
    found = dump(machine, "procs")
    assert [(row["cpu"], row["cmdline"]) for row in found if row["pid"] == 7] == [(100, None)] * 3
    assert only(found, pid=8, seq=3)["cmdline"] == "fine"


def disk(name, minor=0, fields=20, reads=0, sectors=0, writes=0, write_ms=0, busy_ms=0):
    return [8, minor, name, reads, 0, sectors, 0, writes, 0, 0, write_ms, 0, busy_ms, *[reads] * 9][
        :fields
    ]


def test_diskstats_of_every_length(machine):
    for step in range(2):
        machine.snapshot().disks(*(disk(f"d{n}", n, n, reads=10 * step) for n in (14, 18, 20, 22)))
    found = dump(machine, "disks", "-s", "disk")
    assert [(row["read_ops"], row["discard_ops"], row["flush_ops"]) for row in found] == [
        (10, None, None),
        (10, 10, None),
        (10, 10, 10),
        (10, 10, 10),
    ]


def test_a_disk_time_that_wraps(machine):
    machine.snapshot().disks(disk("sda", writes=5, write_ms=4294617635))
    machine.snapshot().disks(disk("sda", writes=6, write_ms=1024485))
    assert only(dump(machine, "disks"))["write_latency"] == pytest.approx(1374.146)


def test_a_remade_disk_has_no_rate_for_one_interval(machine):
    machine.snapshot().disks(disk("sda", reads=900, sectors=900, writes=1, write_ms=900))
    machine.snapshot().disks(disk("sda", reads=2, sectors=2000, writes=1, write_ms=2))
    machine.snapshot().disks(disk("sda", reads=3, sectors=2002, writes=1, write_ms=2))
    assert [(row["io_read"], row["write_ops"]) for row in dump(machine, "disks")] == [
        (None, None),
        (1024, 0),
    ]


def test_stacked_disks_count_once(machine):
    layers = {
        "nvme0n1": {},
        "nvme0n10": {},
        "nvme0n1p1": {"disk": "nvme0n1"},
        "dm-0": {"below": ["nvme0n1p1"]},
    }
    for step in range(2):
        snapshot = machine.snapshot()
        snapshot.disks(*(disk(name, minor, sectors=2 * step) for minor, name in enumerate(layers)))
        for name, place in layers.items():
            snapshot.block_device(name, **place)
    assert only(dump(machine, "host"))["io_read"] == 2048
    assert {row["disk"]: row["parent"] for row in dump(machine, "disks")} == {
        "nvme0n1": None,
        "nvme0n10": None,
        "nvme0n1p1": "nvme0n1",
        "dm-0": "nvme0n1p1",
    }


def test_busy_is_capped(machine):
    machine.snapshot().disks(disk("sda"))
    machine.snapshot().disks(disk("sda", busy_ms=1400))
    assert only(dump(machine, "disks"))["busy"] == 100


@needs_root
def test_more_reclaimable_than_total_memory(tmp_path):
    meminfo = tmp_path / "meminfo"
    meminfo.write_text(
        "MemTotal: 1000 kB\nMemFree: 400 kB\nMemAvailable: 90000 kB\nBuffers: 0 kB\n"
        "Cached: 100 kB\nSReclaimable: 80000 kB\nSwapTotal: 0 kB\nSwapFree: 0 kB\n"
    )
    if subprocess.run(["unshare", "-m", "true"]).returncode:
        pytest.skip("cannot make a mount namespace")
    inside = ["unshare", "-m", "sh", "-c", 'mount --bind "$0" /proc/meminfo && exec "$@"', meminfo]
    row = only(rows("dump", "-v", "host", "-n", 1, "-d", 0.05, prefix=inside))
    assert (row["mem_total"], row["mem_used"]) == (1024000, 600 * 1024)


def test_few_descriptors_cost_no_rows(workload):
    crowd = workload("crowd", 20, 10, 100, 10, 60)
    found = rows(
        "dump",
        "-v",
        "threads",
        "-n",
        3,
        "-d",
        0.3,
        "--without",
        "bpf",
        "-f",
        f"ppid == {crowd.pid}",
        prefix=["prlimit", "--nofile=200:200"],
    )
    assert len(found) == 3 * 200
    assert all(row["switches_voluntary"] is not None for row in found)


def test_a_process_row_leaves_out_its_reaped_children(spawn, tmp_path):
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    script = (
        'read go <"$0"; dd if=/dev/zero of="$0.data" bs=1M count=32 2>/dev/null; '
        'echo done; read go <"$0"'
    )
    parent = spawn("sh", "-c", script, gate, stdout=subprocess.PIPE)
    output = tmp_path / "rows.json"
    monitor = spawn(HPTOP, "dump", "-d", 0.1, "-p", parent.pid, "-o", output)
    wait_until(lambda: output.exists() and output.read_text())
    gate.write_text("go\n")
    parent.stdout.readline()
    seen = output.read_text().count("\n")
    wait_until(lambda: output.read_text().count("\n") > seen + 1)
    monitor.terminate()
    assert monitor.wait() == 0
    assert (
        sum(row["io_write"] * row["interval"] for row in parse_rows(output.read_text())) < 1 << 20
    )
