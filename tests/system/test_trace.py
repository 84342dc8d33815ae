"""hptop trace, on programs whose calls are known. Only the guest traces every task's calls."""

import csv
import io
import os
import pathlib
import re
import shutil
import signal
import subprocess
import time

import pytest

from support import (
    hptop,
    needs_root,
    only,
    program,
    refusal,
    rows,
    wait_until,
)
from support.cgroups import hierarchies
from support.tracing import (
    BPF,
    CALLS,
    PERF,
    counts,
    from_both_sources,
    nudge,
    release,
    summary,
    table,
    wait_for_read,
)

pytestmark = [needs_root, pytest.mark.usefixtures("tracing_is_built")]


def test_both_sources_count_a_command_exactly_and_alike():
    command = ("--", CALLS, "known", 1000, "fork", 200, "file", "/dev/null")
    by_bpf, by_perf = summary(*BPF, *command), summary(*PERF, *command)
    assert counts(by_bpf)["getppid"] == (1200, 0)
    assert counts(by_bpf)["chdir"] == (120, 120)
    assert counts(by_bpf)["execve"] == (1, 0)
    assert counts(by_bpf) == counts(by_perf)
    assert not table(by_bpf + by_perf, "lost")


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
def test_counts_agree_with_strace():
    command = [CALLS, "known", "500", "fork", "100", "sleeps"]
    report = subprocess.run(
        ["strace", "-fc", "-U", "name,calls,errors", *command],
        check=True,
        capture_output=True,
        text=True,
    ).stderr
    theirs = {
        name: (int(calls), int(errors or 0))
        for name, calls, errors in re.findall(r"^(\w+) +(\d+) *(\d*)$", report, re.M)
        if name != "total"
    }
    assert counts(summary("--", *command)) == theirs


@pytest.mark.skipif(not shutil.which("perf"), reason="needs perf")
def test_counts_agree_with_perf_trace():
    command = [CALLS, "known", "500", "sleeps"]
    # perf mounts tracefs and leaves it mounted.
    report = subprocess.run(
        ["unshare", "-m", "perf", "trace", "--summary", "--", *command],
        check=True,
        capture_output=True,
        text=True,
    ).stderr
    theirs = {
        name: (int(calls), int(errors))
        for name, calls, errors in re.findall(r"^ +(\w+) +(\d+) +(\d+) +\d+\.", report, re.M)
    }
    assert len(theirs) > 10 and counts(summary("--", *command)) == theirs


@from_both_sources
def test_summary_figures_follow_from_the_lines(source):
    found = rows("trace", *source, "--with-summary", "-e", "clock_nanosleep", "--", CALLS, "sleeps")
    times = sorted(line["duration"] for line in table(found, "lines"))
    row = only(found, table="syscalls")
    assert len(times) == 3 and all(
        taken >= asked for taken, asked in zip(times, (0.001, 0.02, 0.04))
    )
    mean = sum(times) / 3
    deviation = (sum((taken - mean) ** 2 for taken in times) / 2) ** 0.5
    assert [
        row[key] for key in ("total", "min", "avg", "max", "p99", "stderr_percent", "share")
    ] == pytest.approx(
        [sum(times), times[0], mean, times[2], times[2], 100 * deviation / 3**0.5 / mean, 100]
    )
    assert row["p50"] == pytest.approx(times[1], rel=1 / 8)


@from_both_sources
def test_threads_have_rows_of_their_own_unless_summed(source):
    arguments = (*source, "-e", "getppid", "--", CALLS, "known", 100, "threads", 300)
    found = table(summary(*arguments), "syscalls")
    assert sorted((row["calls"], row["share"]) for row in found) == [
        (100, 10),
        (300, 30),
        (300, 30),
        (300, 30),
    ]
    assert len({row["tid"] for row in found}) == 4 and {row["comm"] for row in found} == {"calls"}
    assert only(summary("--per-process", *arguments), table="syscalls", tid=None)["calls"] == 1000


@from_both_sources
def test_a_32_bit_program_is_named_correctly_after_a_thread_executes_it(source):
    narrow = program("calls32")
    try:
        subprocess.run([narrow], check=True)
    except (OSError, subprocess.CalledProcessError):
        pytest.skip("this machine runs no 32-bit x86 programs")
    found = summary(*source, "-e", "getpid,chdir,writev,execve", "--", CALLS, "exec", narrow)
    assert counts(found) == {"getpid": (7, 0), "chdir": (1, 1), "execve": (2, 0)}
    assert {row["comm"] for row in table(found, "syscalls")} == {"calls32"}


def test_lines_name_files_strings_flags_and_errors(tmp_path):
    path = tmp_path / "a file"
    text = hptop("trace", "--", CALLS, "file", path, "known", 10).stdout
    name = re.escape(str(path))
    for call in (
        rf'execve\(path: "{re.escape(str(CALLS))}", .*\) = 0',
        rf'openat\(dirfd: AT_FDCWD, path: "{name}", flags: O_WRONLY\|O_CREAT\|O_CLOEXEC, '
        r"mode: 0640\) = 3",
        rf"write\(fd: 3<{name}>, buffer: 0x\w+, count: 5\) = 5",
        rf"close\(fd: 3<{name}>\) = 0",
        r"write\(fd: 4<pipe:\[\d+\]>, .*\) = 2",
        r'chdir\(path: "/no/such/folder"\) = -1 ENOENT',
    ):
        assert re.search(rf"^ +\d+\.\d{{3}} \( +\d+\.\d{{3}} ms\) calls/\d+ {call}$", text, re.M), (
            call,
            text,
        )
    assert text.endswith(" exit_group(status: 0) = ?\n")
    assert (
        "fd: 3</dev/null>" in hptop("trace", "-e", "write", "--", CALLS, "file", "/dev/null").stdout
    )


def test_texts_that_perf_events_lack_are_read_late_and_marked(trace, held, tmp_path):
    process = held("file", tmp_path / "late", "wait")
    running = trace(*PERF, "-p", process.pid, "-e", "openat,write,close")
    nudge(process)
    wait_until(lambda: len(running.rows_so_far()) == 4, "the lines")
    opening, writing, _, piping = (line["arguments"] for line in running.end())
    assert f'path: "{tmp_path}/late"?' in opening
    assert writing.startswith(f"fd: 3<{tmp_path}/late>?,") and piping.startswith("fd: 4<pipe:[")
    release(process)


def test_hostile_names_stay_text(tmp_path):
    command = tmp_path / "=1\x1b[2J\n"
    shutil.copy(CALLS, command)
    arguments = ("-e", "close", "--with-summary", "--", command, "file", tmp_path / '\x1b]0;">\n')
    text = hptop("trace", *arguments).stdout
    assert "\x1b" not in text and r"=1\x1b[2J\x0a/" in text and r'/\x1b]0;"\>\x0a>)' in text
    assert {row["comm"] for row in rows("trace", *arguments)} == {command.name}
    lines = list(
        csv.DictReader(
            io.StringIO(hptop("trace", "--format", "csv", *arguments).stdout), strict=True
        )
    )
    assert {row["comm"] for row in lines} == {r"'=1\x1b[2J\x0a"}
    assert only(lines, table="syscalls")["calls"] == str(len(table(lines, "lines")))
    assert all(None not in row and None not in row.values() for row in lines)


@from_both_sources
def test_duration_and_exclusion(source):
    found = rows(
        "trace",
        *source,
        "--with-summary",
        "--duration",
        15,
        "-e",
        "!getppid,ch*",
        "--",
        CALLS,
        "known",
        10,
        "sleeps",
    )
    assert all(line["duration"] >= 0.015 for line in table(found, "lines"))
    assert sum(line["syscall"] == "clock_nanosleep" for line in table(found, "lines")) >= 2
    assert counts(found)["clock_nanosleep"] == (3, 0) and "mmap" in counts(found)
    assert not {"getppid", "chdir"} & set(counts(found))


@from_both_sources
def test_attaching_follows_children_and_lists_blocked_calls(source, trace, held):
    sleeper, worker, ignored, stranger = (
        held(),
        held("fork", 50, "ready", "wait"),
        held("known", 7),
        held("known", 9),
    )
    running = trace(
        *source,
        "--summary",
        "-p",
        f"{sleeper.pid},{worker.pid},{ignored.pid}",
        "--filter-pids",
        ignored.pid,
    )
    nudge(worker)
    assert worker.stdout.readline() == b"ready\n"
    wait_for_read(worker)
    release(ignored, stranger)
    time.sleep(0.002)  # a call that is younger than 1 ms is not listed
    found = running.end(signal.SIGTERM)
    assert counts(found)["getppid"] == (50, 0)
    old, new = (
        only(table(found, "blocked"), tid=each.pid, blocked_in="read") for each in (sleeper, worker)
    )
    assert old["duration"] is None and new["duration"] > 0
    assert re.match(r"fd: 0<pipe:\[\d+\]>, ", old["arguments"])
    release(sleeper, worker)


def perf_events_of(process):
    listing = subprocess.run(
        ["ls", "-l", f"/proc/{process.pid}/fd"], capture_output=True, text=True
    )
    return listing.stdout.count("[perf_event]")


def check_cgroup_is_followed(trace, held, make_cgroup, source, controllers=None):
    """Its own tasks, a descendant's and a late joiner's count, but no neighbour's or leaver's."""
    group, outside = make_cgroup(controllers=controllers), make_cgroup(controllers=controllers)
    below = make_cgroup(parent=group, controllers=controllers)
    member, descendant = held("known", 1000, "fork", 200, cgroup=group), held(
        "known", 30, cgroup=below
    )
    joiner, leaver = held("known", 4, cgroup=outside), held("known", 5000, cgroup=group)
    neighbour = held("known", 600, cgroup=outside)
    running = trace(*source, "--summary", "-e", "getppid,chdir", "-G", group.path)
    outside.add(leaver.pid)
    before = perf_events_of(running.process)
    below.add(joiner.pid)
    watched = (
        source == PERF
        and controllers
        and "perf_event" not in controllers
        and "unified" not in controllers
    )
    if watched:
        wait_until(lambda: perf_events_of(running.process) > before, "the joiner's events")
        wait_until(
            lambda: "poll" in pathlib.Path(f"/proc/{running.process.pid}/wchan").read_text(),
            "their start",
        )
    release(member, descendant, joiner, neighbour, leaver)
    found = running.end()
    assert counts(found) == {"getppid": (1234, 0), "chdir": (123, 123)}
    assert ("perf_event controller" in running.warnings) == bool(watched)


@from_both_sources
def test_a_cgroup_is_followed(source, trace, held, make_cgroup):
    check_cgroup_is_followed(trace, held, make_cgroup, source)


@from_both_sources
def test_a_v1_cgroup_is_followed_without_the_perf_event_controller(
    source, trace, held, make_cgroup
):
    if "cpuacct" not in hierarchies():
        pytest.skip("needs a v1 hierarchy")
    check_cgroup_is_followed(trace, held, make_cgroup, source, ["cpuacct"])


def check_binding(trace, held, make_cgroup, order, calls_in, switches_in):
    groups = {"A": make_cgroup(), "B": make_cgroup()}
    processes = {name: held("known", 10, "sleeps", cgroup=groups.get(name)) for name in "ABC"}
    running = trace(
        "-e", "getppid", *(groups[word].path if word in groups else word for word in order.split())
    )
    release(*processes.values())
    found = running.end()
    for key, value, expected in (
        ("syscall", "getppid", calls_in),
        ("event", "sched:sched_switch", switches_in),
    ):
        seen = {line["pid"] for line in table(found, "lines") if line[key] == value}
        assert (
            "".join(name for name, process in processes.items() if process.pid in seen) == expected
        )


@pytest.mark.parametrize(
    "order, calls_in, switches_in",
    [
        ("-G A -e sched:*switch", "A", "A"),
        ("-G A -e sched:*switch -G B", "A", "B"),
    ],
)
def test_a_cgroup_binds_by_position(trace, held, make_cgroup, order, calls_in, switches_in):
    check_binding(trace, held, make_cgroup, order, calls_in, switches_in)


def test_tracepoints_are_filtered_printed_and_summarised():
    found = rows(
        "trace",
        "--with-summary",
        "--no-syscalls",
        "-e",
        "raw_syscalls:sys_exit",
        "--event-filter",
        "ret == -2",
        "-e",
        "sched:sched_process_fork",
        "--",
        CALLS,
        "fork",
        50,
    )
    times = [
        line["time"] for line in table(found, "lines") if line["event"] == "raw_syscalls:sys_exit"
    ]
    gaps = [later - earlier for earlier, later in zip(times, times[1:])]
    row = only(table(found, "tracepoints"), event="raw_syscalls:sys_exit")
    assert 5 <= row["count"] == len(times) < 15
    assert (row["min_gap"], row["max_gap"]) == pytest.approx((min(gaps), max(gaps)), abs=1e-9)
    assert (
        only(table(found, "tracepoints"), event="sched:sched_process_fork", count=1)["min_gap"]
        is None
    )
    assert (
        "child_comm=calls"
        in only(table(found, "lines"), event="sched:sched_process_fork")["arguments"]
    )
    assert not table(found, "syscalls")


@from_both_sources
def test_losses_are_counted(source, trace, held):
    process = held("known", 20000)
    running = trace(
        *source,
        "--with-summary",
        "--buffer",
        "4K",
        "-e",
        "getppid",
        "-p",
        process.pid,
        "--",
        "sleep",
        99,
    )
    running.suspend()
    release(process)
    running.process.send_signal(signal.SIGCONT)
    found = running.end()
    lost, printed = only(found, table="lost"), len(table(found, "lines"))
    assert (
        f"lost {lost['count']} {lost['what']}" in running.warnings
        and "--buffer" in running.warnings
    )
    if source == BPF:
        assert lost["count"] + printed == 20000 == counts(found)["getppid"][0]
    else:
        assert lost["count"] + 2 * printed == pytest.approx(40000, abs=5)


@from_both_sources
def test_ids_are_those_of_the_pid_namespace(source):
    found = summary(
        *source, "-e", "getppid", "--", CALLS, "fork", 20, prefix=["unshare", "-fp", "--mount-proc"]
    )
    row = only(found, table="syscalls", calls=20, comm="calls")
    assert 2 < row["pid"] == row["tid"] < 20


def test_the_command_gives_its_status_and_the_file_is_private(tmp_path):
    hptop("trace", "-o", tmp_path / "out", "--", "sh", "-c", "exit 7", status=7)
    assert (tmp_path / "out").stat().st_mode & 0o777 == 0o600
    assert "cannot run" in refusal("trace", "--", "/no/such/program", status=127)


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (["-e", "raed"], "did you mean 'read'"),
        (["-e", "sched:sched_swich"], "sched:sched_switch"),
        (["-e", "*:*"], "more than 256"),
        (["-e", "!sched:sched_switch"], "only system calls"),
        (
            ["-e", "sched:sched_switch", "--event-filter", "nonsense > 1"],
            "refuses the filter 'nonsense > 1'",
        ),
        (["--event-filter", "x"], "must follow"),
        (["-G", "a", "-G", "b"], "already bound"),
        (["--buffer", "2G"], "from 4.0K to 1.0G"),
        (["--without", "pss"], "unknown source"),
        (["--depth", "2"], "needs --graph"),
        (["--graph", "vfs_read", "--summary"], "cannot be combined"),
        (["--graph", "a b"], "not the name"),
        (["--probe", f"{CALLS}:outter"], "did you mean 'outer'"),
        (["--probe", f"{__file__}:main"], "not an ELF"),
        (["--probe", "a\nb"], "neither"),
    ],
)
def test_bad_input_is_refused_before_anything_happens(arguments, complaint, tmp_path):
    assert complaint in refusal(
        "trace", *arguments, "-o", tmp_path / "out", "--", "touch", tmp_path / "ran"
    )
    assert not os.listdir(tmp_path)


def test_missing_privilege_is_named_with_its_remedy():
    assert "run as root" in refusal("trace", "--", "true", status=1, unprivileged=True)
    assert "CAP_BPF" in refusal("trace", *BPF, "--", "true", status=1, unprivileged=True)


def test_the_screen_counts_the_selected_process(screen, held):
    process = held("known", 4321, "wait")
    terminal = screen("-p", process.pid)
    terminal.wait_for(rf"^ *{process.pid} ")
    terminal.press("s")
    terminal.wait_for(r"Still blocked(.|\n)* read +fd: 0<pipe")
    nudge(process)
    terminal.wait_for(r"getppid +4321 +0 ")
    terminal.wait_for(r"chdir +432 +432 ")
    terminal.press("q")
    assert terminal.exit_status() == 0
    release(process)


def test_the_screen_sums_the_selected_cgroup(screen, held, make_cgroup):
    group = make_cgroup()
    members = [held("known", count, "wait", cgroup=group) for count in (300, 21)]
    neighbour = held("known", 4000)
    terminal = screen("-v", "cgroups", "-f", f"cgroup == '{group.path}'")
    terminal.wait_for(group.path[1:])
    terminal.press("End", "s")
    terminal.wait_for("Still blocked")
    release(neighbour)
    for member in members:
        nudge(member)
    terminal.wait_for(r"getppid +321 +0 ")
    release(*members)


@pytest.mark.guest("v2")
def test_system_calls_stay_everywhere_when_the_cgroup_follows_a_tracepoint(
    trace, held, make_cgroup
):
    check_binding(trace, held, make_cgroup, "--with bpf -e sched:*switch -G A", "ABC", "A")


@pytest.mark.guest("v2")
@from_both_sources
def test_the_whole_machine_is_traced_but_for_hptop(source, trace, held):
    process = held("known", 100, "file", "/dev/null")
    running = trace(*source, "-a", "--with-summary", "-e", "getppid,write,ppoll")
    release(process)
    found = running.end()
    assert counts(found, pid=process.pid) == {"getppid": (100, 0), "write": (2, 0)}
    assert not counts(found, pid=running.process.pid)


@pytest.mark.guest("v1")
@from_both_sources
def test_a_cgroup_is_followed_on_v1_alone(source, trace, held, make_cgroup):
    check_cgroup_is_followed(trace, held, make_cgroup, source)
