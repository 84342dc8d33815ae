"""hptop sched, --with ftrace and the screen's w, against workloads whose scheduling is known."""

import collections
import csv
import io
import json
import os
import pathlib
import shutil
import signal
import subprocess

import pytest

from support import (
    HPTOP,
    MIB,
    PATIENCE,
    hptop,
    mean,
    needs_root,
    only,
    parse_rows,
    program,
    refusal,
    rows,
    wait_until,
)
from support.tracefs import in_tracefs, instances, with_tracefs

WAITS = program("waits")
CPUS = sorted(os.sched_getaffinity(0))
PINNED = ["taskset", "-c", CPUS[-1]]
# Says when tracing is on, and keeps it on until its input closes.
HOLD = ["--", "sh", "-c", "echo ready; read line; true"]
pytestmark = needs_root


@pytest.fixture(autouse=True, scope="module")
def tracing_works():
    if subprocess.run(with_tracefs("test -d $T/events/sched"), capture_output=True).returncode:
        pytest.skip("needs tracefs")
    if os.readlink("/proc/self/ns/pid") != "pid:[4026531836]":
        pytest.skip("needs the host's PID namespace")


def by_table(found):
    tables = collections.defaultdict(list)
    for row in found:
        tables[row["table"]].append(row)
    return tables


def sched(*arguments, **options):
    return by_table(rows("sched", *arguments, **options))


@pytest.fixture
def held(spawn, tmp_path):
    """Starts an hptop command that measures until `finish` is called, which returns its rows."""

    def start(*arguments):
        output = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        process = spawn(
            HPTOP,
            *arguments,
            "-o",
            output,
            *HOLD,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )
        assert process.stdout.readline() == "ready\n", process.stderr.read()

        def finish():
            process.warnings = process.communicate(timeout=PATIENCE)[1]
            assert process.returncode == 0, process.warnings
            return process.rows()

        process.rows = lambda: parse_rows(output.read_text().rpartition("\n")[0])
        process.finish = finish
        return process

    return start


@pytest.fixture
def spinners(spawn):
    """Starts two threads that fight over one CPU, and gives their process and their tids."""

    def start(**options):
        process = spawn(*PINNED, program("load"), "spin", 2, stdout=subprocess.PIPE, **options)
        assert process.stdout.readline() == b"ready\n"
        return process, [
            int(tid) for tid in os.listdir(f"/proc/{process.pid}/task") if int(tid) != process.pid
        ]

    return start


def schedstat(tid):
    return [int(word) for word in pathlib.Path(f"/proc/{tid}/schedstat").read_text().split()]


def stop(process):
    process.send_signal(signal.SIGSTOP)
    wait_until(
        lambda: all(
            "State:\tT" in status.read_text()
            for status in pathlib.Path(f"/proc/{process.pid}/task").glob("*/status")
        ),
        "a stop",
    )


def test_two_spinners_on_one_core_preempt_each_other(spinners, held):
    process, tids = spinners()
    stop(process)
    before = {tid: schedstat(tid) for tid in tids}
    tracer = held("sched", "-p", process.pid)
    process.send_signal(signal.SIGCONT)
    wait_until(lambda: schedstat(tids[0])[0] - before[tids[0]][0] > 0.2e9, "the spinners to run")
    stop(process)
    tables = by_table(tracer.finish())
    duration = tables["summary"][0]["duration"]

    assert len(tables["threads"]) == 3
    for tid, rival in (tids, reversed(tids)):
        thread = only(
            tables["threads"], tid=tid, comm="spinner", pid=process.pid, born=False, died=False
        )
        ran, waited, slices = (now - then for now, then in zip(schedstat(tid), before[tid]))
        assert thread["preempted_time"] + thread["wake_time"] == pytest.approx(
            waited / 1e9, rel=0.1
        )
        assert thread["preempted"] + thread["yields"] == pytest.approx(slices, abs=1)
        # The kernel leaves out what a hypervisor steals.
        assert thread["cpu_time"] > 0.97 * ran / 1e9
        # Each waits while the other runs, which on an idle machine is half of the time.
        by_rival = only(tables["preemptors"], tid=tid, by_tid=rival, by_comm="spinner")["time"]
        assert by_rival / (by_rival + thread["cpu_time"]) == pytest.approx(0.5, abs=0.1)
        assert sum(
            thread[f"{state}_time"] for state in "cpu preempted wake sleep uninterruptible".split()
        ) == pytest.approx(duration)
    cpu = only(tables["cpus"], processor=CPUS[-1])
    assert cpu["busy_time"] > 0.38 and cpu["busy_time"] + cpu["idle_time"] == pytest.approx(
        duration
    )
    assert any(
        row["count"] > 10
        and 0 < row["min"] <= row["max"] < row["total"]
        and row["gap_min"] < row["gap_max"]
        for row in tables["irqs"]
    )


def test_ping_pong_shows_its_edges_live_and_from_a_saved_trace(tmp_path):
    saved = tmp_path / "trace.hptop"
    live = hptop(
        "sched", "--format", "json", "--save", saved, "--", *PINNED, WAITS, "pingpong", 500
    ).stdout
    tables = by_table(parse_rows(live))
    ping, pong = (only(tables["threads"], comm=name) for name in ("ping", "pong"))
    edges = [
        only(tables["wakeups"], tid=a["tid"], by_tid=b["tid"], interrupt=False)
        for a, b in ((ping, pong), (pong, ping))
    ]

    # In each round at least one of them must sleep.
    assert 499 <= sum(edge["count"] for edge in edges) <= 1010
    assert pong["born"] and pong["died"] and pong["wakeups"] == pong["yields"] + 1
    assert 0 < pong["wake_latency"] <= pong["wake_latency_max"] >= pong["wake_latency_p99"]
    assert saved.stat().st_mode & 0o777 == 0o600
    assert hptop("sched", "--format", "json", saved).stdout == live
    with saved.open() as stream:
        assert (
            hptop("sched", "--format", "json", "-", stdin=stream, unprivileged=True).stdout == live
        )

    listed = sched(saved, "--tables", "wakeup_list")["wakeup_list"]
    assert [row["time"] for row in listed] == sorted(row["time"] for row in listed)
    assert sum(row["tid"] == pong["tid"] for row in listed) == pong["wakeups"]
    process = only(sched(saved, "--per-process")["threads"], pid=ping["pid"], comm="ping")
    assert process["cpu_time"] == pytest.approx(ping["cpu_time"] + pong["cpu_time"])
    text = hptop("sched", saved, "--top", 1).stdout
    assert "Time (first 1 of 2)" in text and "Who woke it" in text
    assert only(
        list(csv.DictReader(io.StringIO(hptop("sched", saved, "--format", "csv").stdout))),
        table="threads",
        comm="pong",
    )["wakeups"] == str(pong["wakeups"])

    whole = saved.read_bytes()
    assert (
        "exists" in refusal("sched", "--save", saved, "--", "true", status=1)
        and saved.read_bytes() == whole
    )
    saved.write_bytes(whole[:-100])
    assert "cut short" in hptop("sched", saved).stderr
    saved.write_bytes(whole[:60])
    assert "damaged" in refusal("sched", saved, status=1)


def test_forks_signals_marks_and_odd_names():
    name = '\x1b[2J"a\n) =1'
    script = (
        'printf %s "$0" >/proc/$$/comm; kill -USR1 $PPID; '
        "sleep 9 & kill -KILL $!; wait; sleep 0.1; exit 3"
    )
    result = hptop("sched", "--format", "json", "--", "sh", "-c", script, name, status=3)
    tables = by_table(parse_rows(result.stdout))
    shell = only(tables["threads"], comm=name, died=True, born=False)["tid"]
    killed = only(tables["events"], event="signal", detail="SIGKILL", tid=shell)["to_tid"]

    assert (
        only(tables["events"], event="fork", tid=shell, to_tid=killed)["time"]
        < only(tables["events"], event="exit", tid=killed)["time"]
    )
    assert only(tables["events"], event="exec", tid=shell)["detail"].endswith("/sh")
    only(tables["events"], event="mark", detail=f"SIGUSR1 from {shell}")
    assert any(
        row["interrupt"] and row["by_tid"] is None and "irq" in row["by_comm"]
        for row in tables["wakeups"]
        if row["comm"] == "sleep"
    )
    assert "\x1b" not in result.stdout


@pytest.mark.skipif(len(CPUS) < 2, reason="needs two CPUs")
def test_migrations_and_futex_waits_are_counted():
    tables = sched(
        "--track", "Futex", "--", "sh", "-c", f"{WAITS} hop 20; nice -n 5 {WAITS} futex 7; true"
    )
    waiter = only(tables["threads"], comm="waiter")

    assert 20 <= only(tables["threads"], comm="hopper", futex_waits=0)["migrations"] <= 30
    assert (
        waiter["futex_waits"] == 7 and waiter["futex_time"] >= 0.07 and waiter["futex_max"] >= 0.01
    )
    assert waiter["priority"] == 20 + os.nice(0) and "mem_held" not in waiter


def test_pages_still_held_and_their_timeline(held, make_cgroup):
    cgroup = make_cgroup()
    parent = subprocess.Popen(
        ["sh", "-c", f"read line; exec {WAITS} hold 16"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        preexec_fn=cgroup.add,
    )
    with parent:
        tracer = held("sched", "-G", cgroup.path, "-d", "50ms", "--buffer", "32M")
        parent.stdin.close()
        assert parent.stdout.readline() == b"ready\n"
        tables = by_table(tracer.finish())
        parent.kill()
    holder = only(tables["threads"], comm="holder")

    assert (
        16 * MIB <= holder["mem_user"] < 17 * MIB and 32 * MIB <= holder["mem_allocated"] < 34 * MIB
    )
    assert 0 < holder["mem_kernel"] < MIB and holder["kmalloc_waste"] > 0
    assert sum(row["mem_growth"] for row in tables["timeline"]) == holder["mem_held"]
    assert sum(row["cpu_time"] for row in tables["timeline"]) == pytest.approx(holder["cpu_time"])


def test_a_cgroup_includes_those_who_enter_later_and_no_neighbour(held, make_cgroup, spawn):
    cgroup, elsewhere = make_cgroup(), make_cgroup()
    tracer = held("sched", "-G", cgroup.path, "--track", "futex")
    spawn(WAITS, "pingpong", 50, cgroup=make_cgroup(parent=cgroup)).wait()
    spawn(WAITS, "futex", 1, cgroup=elsewhere).wait()
    threads = by_table(tracer.finish())["threads"]

    assert sorted(row["comm"] for row in threads) == ["ping", "pong"]
    assert sum(row["wakeups"] for row in threads) >= 49


@pytest.fixture
def disk(tmp_path):
    """A block device that nobody else uses."""
    with (tmp_path / "image").open("wb") as image:
        image.truncate(32 * MIB)
    made = subprocess.run(["losetup", "-f", "--show", image.name], capture_output=True, text=True)
    if made.returncode:
        pytest.skip(f"needs a loop device: {made.stderr}")
    yield pathlib.Path(made.stdout.strip())
    subprocess.run(["losetup", "-d", made.stdout.strip()], check=True)


def test_reads_and_writes_go_to_their_thread_and_its_timeline(disk):
    copy = ["dd", f"if={disk}", f"of={disk}", "iflag=direct", "oflag=direct", "bs=64k", "count=20"]
    tables = sched("-d", "50ms", "--buffer", "32M", "--", *copy, "status=none")
    copier = only(tables["threads"], comm="dd", write_requests=20, write_bytes=20 * 65536)

    # dd may also have had to read its own code.
    assert copier["read_bytes"] >= 20 * 65536 and copier["read_wait"] > 0 < copier["write_wait"]
    for column in ("read_bytes", "write_bytes"):
        assert sum(row[column] for row in tables["timeline"]) == copier[column]


@pytest.mark.skipif(not shutil.which("fio"), reason="needs fio")
def test_disk_latency_agrees_with_fio(disk, tmp_path):
    report = tmp_path / "fio.json"
    tables = sched(
        "--track",
        "block",
        "--",
        "fio",
        "--name=job",
        "--thread",
        f"--filename={disk}",
        "--direct=1",
        "--rw=write",
        "--bs=512k",
        "--io_size=100m",
        "--output-format=json",
        f"--output={report}",
    )
    job = json.loads(report.read_text())["jobs"][0]["write"]
    device = only(tables["disks"], disk=disk.name)
    writer = max(tables["threads"], key=lambda row: row["write_bytes"])

    assert writer["write_bytes"] == job["io_bytes"] <= device["bytes"]
    assert job["total_ios"] <= writer["write_requests"] <= device["requests"]
    # fio's clock also runs while the request is made, and while fio waits for a CPU afterwards. On
    # a busy machine only its quickest requests are free of that wait.
    quick, median = (job["clat_ns"]["percentile"][f"{rank}.000000"] / 1e9 for rank in (1, 50))
    assert 0.5 * quick < device["latency_p50"] < 1.13 * median
    assert (
        sum(int(bin.split(":")[1]) for bin in device["latency_histogram"].split())
        == device["requests"]
    )


def test_lost_events_are_counted_and_shown(held):
    tracer = held("sched", "-a", "--buffer", "16K")
    stop(tracer)
    subprocess.run([*map(str, PINNED), WAITS, "pingpong", "3000"], check=True)
    tracer.send_signal(signal.SIGCONT)
    lost = by_table(tracer.finish())["summary"][0]["lost_events"]

    assert (
        lost > 5000
        and f"{lost} events were lost" in tracer.warnings
        and "--buffer" in tracer.warnings
    )


def test_a_missing_tracepoint_costs_only_its_column():
    result = hptop(
        "sched",
        "--format",
        "json",
        "--",
        "true",
        prefix=with_tracefs('mount -t tmpfs none $T/events/sched/sched_migrate_task; exec "$@"'),
    )
    thread = only(by_table(parse_rows(result.stdout))["threads"], comm="true")

    assert thread["migrations"] is None and thread["cpu_time"] > 0 and "migrations" in result.stderr


def test_tracers_share_the_kernel_and_clear_up_only_after_their_own(held):
    mounts = pathlib.Path("/proc/self/mounts").read_text().count("tracefs")
    strangers = [f"hptop-{os.getpid()}-mine", f"other-{os.getpid()}"]
    in_tracefs('cd instances; mkdir "$@"', *strangers)
    try:
        survivor, victim = held("sched"), held("sched")
        assert len(instances(victim.pid)) == 1
        victim.kill()
        victim.communicate()
        successor = held("sched")
        assert (
            not instances(victim.pid)
            and instances(survivor.pid)
            and set(strangers) <= set(instances())
        )
    finally:
        in_tracefs('cd instances; rmdir "$@"', *strangers)
    successor.terminate()
    successor.wait(PATIENCE)
    for tracer in (successor, survivor):
        only(by_table(tracer.finish())["threads"], comm="sh")
        assert not instances(tracer.pid)
    assert pathlib.Path("/proc/self/mounts").read_text().count("tracefs") == mounts


@pytest.mark.parametrize("name", ["SIGQUIT", "SIGUSR2", "SIGALRM", "SIGXCPU"])
def test_any_signal_that_would_kill_ends_the_trace_in_order(held, name):
    number = getattr(signal, name)
    # A shell starts its background jobs with SIGQUIT ignored.
    before = signal.signal(number, signal.SIG_DFL)
    tracer = held("sched")
    signal.signal(number, before)
    tracer.send_signal(number)
    tracer.wait(PATIENCE)

    only(by_table(tracer.finish())["threads"], comm="sh")
    assert not instances(tracer.pid)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ([], "nothing to measure"),
        (["--track", "blok", "-a"], "did you mean 'block'"),
        (["--tables", "timeline", "-a"], "give -d"),
        (["--buffer", "2G", "-a"], "from 16.0K to 1.0G"),
        (["--save", "folder/", "-a"], "not a folder"),
        (["trace.hptop", "-a"], "saved trace"),
    ],
)
def test_wrong_usage_is_named(arguments, words):
    assert words in refusal("sched", *arguments)


def test_what_stands_in_the_way_is_named_with_its_remedy():
    assert "run as root" in refusal("sched", "--", "true", unprivileged=True, status=1)
    assert "run as root" in refusal(
        "dump", "-n", 1, "--with", "ftrace", unprivileged=True, status=1
    )
    assert "--pid=host" in refusal(
        "sched", "--", "true", prefix=["unshare", "-pf", "--mount-proc"], status=1
    )
    assert "not an hptop recording" in refusal("sched", __file__, status=1)


def test_columns_of_threads_and_cgroups_agree_with_the_kernel(spinners, make_cgroup, tmp_path):
    parent = make_cgroup()
    process, tids = spinners(cgroup=make_cgroup(parent=parent))
    recording = tmp_path / "ftrace.hptop"
    hptop("record", "--with", "ftrace", "-d", "250ms", "-n", 3, "-o", recording)
    threads = rows("dump", recording, "-v", "threads", "-p", process.pid, "-s", "cpu_preempted")
    cgroups = rows("dump", recording, "-v", "cgroups")
    shares = [mean([row for row in threads if row["tid"] == tid], "cpu_preempted") for tid in tids]

    for tid, share in zip(tids, shares):
        assert share > 40
        assert share == pytest.approx(
            100 - mean([row for row in threads if row["tid"] == tid], "cpu"), abs=12
        )
    assert (
        threads[2]["tid"] == process.pid
        and threads[2]["wakeups"] == 0
        and threads[2]["wake_latency"] is None
    )
    assert mean(
        [row for row in cgroups if row["cgroup"] == parent.path], "cpu_preempted"
    ) == pytest.approx(sum(shares), rel=0.05)


def test_a_cgroup_counts_the_wake_ups_of_threads_too_brief_for_a_row(held, make_cgroup, spawn):
    cgroup = make_cgroup()
    shell = spawn(
        "sh",
        "-c",
        f"read line; {WAITS} futex 3; echo done; read line",
        cgroup=cgroup,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        bufsize=0,
    )
    monitor = held(
        "dump",
        "--with",
        "ftrace",
        "--without",
        "exits",
        "-d",
        60,
        "-v",
        "cgroups",
        "-G",
        cgroup.path,
    )
    shell.stdin.write(b"\n")
    assert shell.stdout.readline() == b"done\n"
    row = only(monitor.finish(), cgroup=cgroup.path)

    assert (
        5 <= row["wakeups"] * row["interval"] <= 40
        and 0 < row["wake_latency"] <= row["wake_latency_max"]
    )


def test_the_screen_draws_a_disks_histogram(screen, disk, workload):
    workload("load", "write", disk, 4)
    terminal = screen(
        "--with", "ftrace", "-d", "200ms", "-v", "disks", "-f", f"disk == {disk.name}", lines=60
    )
    terminal.wait_for(rf"^\W*{disk.name} ")
    terminal.press("Enter")
    terminal.wait_for(r"latency_histogram\n.*FROM +BELOW +COUNT.*\n.*[um]s +\d+ +█")
    terminal.press("Escape", "q")
    assert terminal.exit_status() == 0


def test_w_says_why_a_process_waits(screen, spinners):
    process, tids = spinners()
    terminal = screen("-p", process.pid, lines=70)
    terminal.wait_for(rf"^ *{process.pid} ")
    terminal.press("w")
    terminal.wait_for(r"preempted +[3-6]\d\.\d")
    terminal.wait_for(rf"{tids[0]} +spinner +{tids[1]} +spinner")
    if os.path.exists("/proc/self/stack"):
        terminal.wait_for(r"100\.0 +\w*(pause|sigsuspend|poll)")
    terminal.press("Escape", "q")
    assert terminal.exit_status() == 0 and not instances(terminal.pid)


def test_w_names_the_waker_of_a_cgroups_thread(screen, spawn, make_cgroup):
    cgroup = make_cgroup()
    reader = spawn(
        "cat", cgroup=cgroup, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, bufsize=0
    )
    terminal = screen("-v", "cgroups", "-f", f"cgroup == '{cgroup.path}'", lines=70)
    terminal.wait_for(cgroup.path[1:])
    terminal.press("End", "w")
    terminal.wait_for("Traced for")
    reader.stdin.write(b"x")
    terminal.wait_for(rf"{reader.pid} +cat +{os.getpid()} +python")


@pytest.mark.guest("v2")
def test_buffers_follow_a_cpu_that_comes_and_goes(held):
    online = pathlib.Path("/sys/devices/system/cpu/cpu1/online")
    online.write_text("0")
    try:
        tracer = held("sched", "-a", "--track", "futex")
        online.write_text("1")
        subprocess.run(["taskset", "-c", "1", WAITS, "futex", "4"], check=True)
        online.write_text("0")
        subprocess.run(["sleep", "0.3"], check=True)
        tables = by_table(tracer.finish())
    finally:
        online.write_text("1")

    only(tables["threads"], comm="waiter", futex_waits=4, died=True)
    cpu = only(tables["cpus"], processor=1, online=False)
    assert cpu["switches"] >= 8
    assert cpu["busy_time"] + cpu["idle_time"] < tables["summary"][0]["duration"] - 0.25


@pytest.mark.guest("v2")
def test_reclaim_page_cache_modules_and_suspend(make_cgroup):
    cgroup = make_cgroup()
    cgroup.file("memory.max").write_text("8M")
    pathlib.Path("/sys/module/suspend/parameters/pm_test_delay").write_text("0")
    script = (
        f"busybox modprobe dummy numdummies=0; busybox rmmod dummy; "
        "echo freezer >/sys/power/pm_test; "
        f"echo freeze >/sys/power/state; echo none >/sys/power/pm_test; exec 3</dev/vda; "
        f"echo $$ >{cgroup.file('cgroup.procs')}; "
        "dd if=/dev/vda of=/dev/null bs=256k count=64 status=none"
    )
    tables = sched("--track", "block,mem", "--", "sh", "-ec", script)
    reader = only(tables["threads"], comm="dd")

    assert (
        reader["reclaims"] > 0 and reader["reclaim_time"] > 0 and reader["read_bytes"] >= 16 * MIB
    )
    assert [
        (row["event"], row["detail"])
        for row in tables["events"]
        if row["event"] not in ("fork", "exec", "exit", "signal")
    ] == [("module_load", "dummy"), ("module_unload", "dummy"), ("suspend", None), ("resume", None)]
    assert reader["mem_allocated"] >= 16 * MIB and reader["mem_held"] < 12 * MIB
