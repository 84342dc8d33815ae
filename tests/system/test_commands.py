"""The command line: options, errors, queries and the output formats."""

import csv
import io
import os
import re
import stat
import subprocess

import pytest

from support import HPTOP, NOBODY, hptop, needs_root, only, refusal, rows
from support.machine import Machine

COLUMNS = {
    "procs threads": """pid tid ppid user state comm cmdline cgroup container threads policy
        priority nice processor age cpu cpu_user cpu_system cpu_wait cpu_children mem_rss
        mem_virtual mem_shared mem_text mem_swap io_read io_write io_wait faults_minor faults_major
        switches_voluntary switches_forced wchan exited""",
    "cgroups": """cgroup container tasks cpu cpu_user cpu_system cpu_limit cpu_limited cpu_throttled
        throttled_by mem_charged mem_working_set mem_anon mem_file mem_shmem mem_swap mem_limit
        mem_limited oom_kills io_read io_write read_ops write_ops pressure_cpu pressure_mem
        pressure_io pressure_cpu_full pressure_mem_full pressure_io_full""",
    "disks": """disk parent mount io_read io_write read_ops write_ops read_latency write_latency
        discard_ops flush_ops queue busy""",
    "cpus": """processor online frequency cpu cpu_user cpu_system cpu_irq cpu_iowait cpu_steal
        cpu_guest""",
    "nets": "interface net_received net_sent packets_received packets_sent net_errors net_drops",
    "host": """cpu cpu_user cpu_system cpu_irq cpu_iowait cpu_steal cpu_guest
        load1 load5 load15 uptime
        mem_total mem_used mem_available mem_anon mem_file mem_slab mem_dirty mem_locked swap_total
        swap_used swap_in swap_out reclaim_background reclaim_direct faults_major switches
        interrupts forks tasks tasks_running tasks_blocked io_read io_write net_received net_sent
        pressure_cpu pressure_mem pressure_io
        pressure_cpu_full pressure_mem_full pressure_io_full""",
}


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    """Options that make hptop read a small known machine."""
    machine = Machine(tmp_path_factory.mktemp("zoo"))
    for second in range(2):
        snapshot = machine.snapshot()
        snapshot.task(10, "nginx", tids=[10, 11], cpu=0.2 * second, rss=2 << 30, start=500)
        snapshot.task(20, "nginx", cpu=0.1 * second, ppid=10, start=99_000)
        snapshot.task(30, "web-1", cpu=0.9 * second, state="R", start=50)
    return ["--snapshots", machine.folder]


@pytest.mark.parametrize(
    "view, names",
    [(v, names) for views, names in COLUMNS.items() for v in views.split()],
    ids=" ".join(COLUMNS).split(),
)
def test_released_columns_stay(view, names):
    output = hptop(
        "dump", "-v", view, "-n", 1, "-d", 0.05, "--format", "csv", unprivileged=True
    ).stdout
    header = output.splitlines()[0].split(",")
    assert header[:3] == ["time", "seq", "interval"] and set(names.split()) <= set(header)
    assert set(names.split()) <= {row["name"] for row in rows("list", "columns", "-v", view)}


@pytest.mark.parametrize(
    "expression, pids",
    [
        ("cpu > 15", [30, 10]),
        ("CPU>15 AND NOT state == R", [10]),
        ("comm ~ '^ng' and cpu < 20%", [20]),
        ("comm !~ ^ng", [30, 1]),
        ("mem_rss > 1.5g or (pid = 1)", [10, 1]),
        ("age < 1m", [20]),
        ("cpu * 2 - 1 > 100", [30]),
        ("NGINX", [10, 20]),
        ("web-1", [30]),
        ("nginx threads > 1", [10]),
        ("20", [20]),
        ("1.9G < mem_rss and mem_rss < 2.01 GiB", [10]),
        ("1m > age", [20]),
        ("exited", []),
        ("io_wait == 0", []),
        ("not io_wait == 0", []),
    ],
)
def test_filters(zoo, expression, pids):
    assert [row["pid"] for row in rows("dump", *zoo, "-f", expression)] == pids


@pytest.mark.parametrize(
    "order, pids",
    [
        ("cpu", [30, 10, 20, 1]),
        ("+cpu", [1, 20, 10, 30]),
        ("mem", [10, 1, 20, 30]),
        ("pid", [1, 10, 20, 30]),
        ("-pid", [30, 20, 10, 1]),
        ("comm", [1, 10, 20, 30]),
        ("-comm", [30, 10, 20, 1]),
        ("new", [20, 10, 30, 1]),
    ],
)
def test_sorting(zoo, order, pids):
    assert [row["pid"] for row in rows("dump", *zoo, "-s", order)] == pids


def test_sums_count_a_process_s_memory_once(zoo):
    row = only(rows("dump", *zoo, "--sum-by", "comm"), comm="nginx")
    assert (row["count"], row["threads"], row["mem_rss"]) == (2, 3, (2 << 30) + 4096)
    assert row["cpu"] == pytest.approx(50)
    row = only(
        rows("dump", *zoo, "-v", "threads", "--sum-by", "comm", "-c", "+mem_rss"), comm="nginx"
    )
    assert (row["count"], row["mem_rss"]) == (3, None)


def test_csv_and_json_hold_the_same(zoo):
    arguments = ("-c", " PID , Cpu,io_wait,exited", "-p", 30)
    output = hptop("dump", *zoo, *arguments, "--format", "CSV", text=False).stdout.decode()
    assert output == (
        "time,seq,interval,pid,cpu,io_wait,exited\r\n"
        "2026-01-01T00:16:41.000Z,1,1,30,90,,false\r\n"
    )
    assert list(only(rows("dump", *zoo, *arguments)).values())[3:] == [30, 90, None, False]


def test_the_count_and_time_of_intervals():
    assert [row["seq"] for row in rows("dump", "-v", "host", "-n", 3, "-d", "50ms")] == [1, 2, 3]
    assert len(rows("dump", "-v", "host", "-t", "0,2", "-d", "0.1")) == 2


def test_without_a_terminal_one_interval_is_printed():
    assert len(re.findall(r"^\S+Z  seq \d+", hptop("-d", 0.05).stdout, re.MULTILINE)) == 1


def test_a_command_is_measured_with_its_children():
    script = "sleep 0.5; exit 7"
    output = hptop("dump", "-d", 0.1, "--format", "csv", "--", "sh", "-c", script, status=7).stdout
    assert {row["comm"] for row in csv.DictReader(io.StringIO(output))} == {"sh", "sleep"}
    assert "no-such-program" in refusal("dump", "--", "no-such-program", status=127)


@pytest.mark.parametrize(
    "arguments, words",
    [
        (["dumb"], "did you mean 'dump'"),
        (["dump", "--colums", "x"], "did you mean '--columns'"),
        (["dump", "-v", "thread"], "did you mean 'threads'"),
        (["dump", "-c", "pid,mem_rs"], "did you mean 'mem_rss'"),
        (["dump", "-s", "cpu_wiat"], "did you mean 'cpu_wait'"),
        (["dump", "-d", "10ms"], "50ms"),
        (["dump", "-d", "soon"], "'soon' is not a time"),
        (["dump", "-f", "threads > 1,000"], "'1,000' is ambiguous"),
        (["dump", "-n", "0"], "whole number"),
        (["dump", "-n"], "needs a value"),
        (["dump", "-p", "1,x"], "'x'"),
        (["dump", "-u", "no-such-user"], "no-such-user"),
        (["dump", "-G", "no-such-group"], "no-such-group"),
        (["dump", "--without", "task"], "did you mean 'tasks'"),
        (["dump", "-f", "cpu >"], "expected"),
        (["dump", "-f", "growth(mem_rss) > 0"], "the name of a counter"),
        (["dump", "-v", "nets", "--tree"], "--tree needs"),
        (["dump", "-f", "(cpu > 1"], "expected ')'"),
        (["dump", "-f", "comm == 'a"], "closing quote"),
        (["dump", "-f", "cpu > user"], "cannot compare"),
        (["dump", "-f", "comm ~ '['"], "bad pattern"),
        (["dump", "-v", "\x1b[2J"], r"\x1b[2J"),
        (["--history", "1K"], "64K"),
        (["list"], "missing"),
    ],
)
def test_bad_input_gets_one_clear_line(arguments, words):
    assert words in refusal(*arguments)


def test_a_process_that_does_not_exist_is_named():
    assert "no process 2147483647" in refusal("dump", "-p", 2147483647, status=1)


def test_a_total_of_cpu_time_is_a_time():
    def matches(condition):
        return len(rows("dump", "-n", 1, "-d", 0.05, "-p", os.getpid(), "-f", condition))

    assert (matches("total(cpu_user) > 1ms"), matches("total(cpu_user) > 10h")) == (1, 0)


def test_output_files_are_private_and_survive_a_bad_option(zoo, tmp_path):
    output = tmp_path / "rows.csv"
    output.write_text("precious")
    refusal("dump", *zoo, "-o", output, "-c", "nonsense")
    assert output.read_text() == "precious"
    hptop("dump", *zoo, "-o", output)
    assert output.read_text().startswith("time,") and stat.S_IMODE(output.stat().st_mode) == 0o600


def test_a_failed_write_is_an_error_and_a_closed_pipe_is_not(zoo, spawn):
    assert "No space left" in refusal("dump", *zoo, "-o", "/dev/full", status=1)
    monitor = spawn(HPTOP, "dump", "-d", 0.05, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    monitor.stdout.close()
    assert (monitor.wait(), monitor.stderr.read()) == (0, b"")


@needs_root
@pytest.mark.parametrize("option", ["-o", "--log"])
def test_what_another_user_planted_is_not_written_to(zoo, tmp_path, option):
    victim = tmp_path / "private" / "victim"
    victim.parent.mkdir()
    victim.write_text("precious")
    (tmp_path / "link").symlink_to(victim)
    (tmp_path / "folder").symlink_to(victim.parent)
    (tmp_path / "theirs").touch()
    os.mkfifo(tmp_path / "fifo")
    os.mkfifo(tmp_path / "watched")
    reader = os.open(tmp_path / "watched", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("link", "folder", "theirs", "fifo", "watched"):
        os.lchown(tmp_path / name, NOBODY, NOBODY)
    os.link(victim, tmp_path / "hard")
    for name, cause in [
        ("link", "symbolic link"),
        ("folder/victim", "symbolic link"),
        ("theirs", "another user"),
        ("fifo", "another user"),
        ("watched", "another user"),
        ("hard", "hard links"),
    ]:
        assert cause in refusal("dump", *zoo, option, tmp_path / name, status=1)
    assert victim.read_text() == "precious" and os.read(reader, 1) == b""
    os.close(reader)


def test_doctor_gives_an_ordinary_user_remedies():
    found = rows("doctor", unprivileged=True)
    assert only(found, source="host")["status"] == "on"
    assert "CAP_SYS_PTRACE" in only(found, source="other users", status="unavailable")["detail"]
