"""hptop stat and hptop list events."""

import csv
import json
import pathlib
import re
import shutil
import signal
import statistics
import subprocess

import pytest
from pytest import approx

from support import HPTOP, hptop, needs_root, only, parse_rows, program, refusal, rows, wait_until
from support.counters import (
    hybrid_cpu,
    many_cpus,
    needs_cpus_0_and_1,
    needs_paranoid_2,
    needs_perf,
    perf_controllers,
    touch,
    toucher,
    value,
)

pytestmark = needs_perf
COUNTED = program("counted")
PAGES = 20000


def stat(events, *arguments, **options):
    return rows("stat", "-e", events, *arguments, **options)


def counting(spawn, *arguments):
    """Starts stat with a command that says when it runs, and ends when its input does."""
    process = spawn(
        HPTOP,
        "stat",
        "--format",
        "json",
        *arguments,
        "--",
        "sh",
        "-c",
        "echo; cat",
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    assert process.stdout.readline() == "\n"
    return lambda: parse_rows(process.communicate("")[0])


@pytest.mark.parametrize("verb, times", [("touch", 1), ("family", 2)])
def test_touching_pages_counts_as_many_faults(verb, times):
    found = stat("page-faults", "--", COUNTED, verb, PAGES)
    assert only(found, event="page-faults") == {
        "event": "page-faults",
        "value": approx(PAGES * times, rel=0.01),
        "unit": "count",
        "running": 100,
        "user_only": False,
        "reason": None,
    }


def test_time_and_switches_agree_with_perf_stat(tmp_path):
    if (
        not shutil.which("perf")
        or subprocess.run(["perf", "version"], capture_output=True).returncode
    ):
        pytest.skip("needs perf")
    # Both attach to one run of one process, since no two runs are alike on a loaded machine.
    script = f"read go; exec {COUNTED} sleep 300"
    with subprocess.Popen(
        ["sh", "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as work:
        events = ["-e", "task-clock,context-switches", "-p", str(work.pid)]
        hptop(
            "stat",
            *events,
            "-o",
            tmp_path / "ours.json",
            "--",
            "perf",
            "stat",
            "-x,",
            *events,
            "-o",
            tmp_path / "theirs",
            "--",
            "bash",
            "-c",
            f"echo >&{work.stdin.fileno()}; cat <&{work.stdout.fileno()}",
            pass_fds=[work.stdin.fileno(), work.stdout.fileno()],
            prefix=["env", "LC_ALL=C"],
        )
    ours = parse_rows((tmp_path / "ours.json").read_text())
    theirs = {
        line[2]: float(line[0]) for line in csv.reader((tmp_path / "theirs").open()) if line[2:]
    }
    assert value(ours, "task-clock") == approx(theirs["task-clock"] / 1000, rel=0.02)
    assert value(ours, "context-switches") == approx(theirs["context-switches"], rel=0.02)
    assert value(ours, "task-clock") > 0.25 and value(ours, "context-switches") > 100


def test_default_events_are_known_or_say_why():
    found = rows("stat", "--", "true")
    assert [row["event"] for row in found] == (
        "task-clock context-switches cpu-migrations page-faults cycles kcycles instructions "
        "L1-misses LLC-misses branch-misses CPUs GHz IPC elapsed"
    ).split()
    assert all((row["value"] is None) == bool(row["reason"]) for row in found)
    assert value(found, "CPUs") == approx(value(found, "task-clock") / value(found, "elapsed"))
    if value(found, "cycles") is None:
        assert "PMU" in only(found, event="cycles")["reason"] and value(found, "IPC") is None


def test_a_process_is_counted_with_its_threads_and_a_thread_alone(spawn, workload):
    process = toucher(workload)
    whole = counting(spawn, "-e", "faults", "-p", process.pid)
    main_thread = counting(spawn, "-e", "faults", "--tid", process.pid)
    touch(process, 5000)
    assert value(whole(), "faults") == approx(5000, rel=0.01)
    assert value(main_thread(), "faults") == 0


@needs_root
def test_a_cgroup_has_its_descendants_and_not_its_neighbour(spawn, workload, make_cgroup):
    top, beside = (make_cgroup(controllers=perf_controllers()) for _ in range(2))
    inside = toucher(workload, cgroup=make_cgroup("child", top, perf_controllers()))
    neighbour = toucher(workload, cgroup=beside)
    cgroup = counting(spawn, "-e", "faults", "-G", top.path)
    machine = counting(spawn, "-e", "faults", "-a")
    touch(inside, 5000)
    touch(neighbour, PAGES)
    assert value(cgroup(), "faults") == approx(5000, rel=0.01)
    assert value(machine(), "faults") >= 5000 + PAGES


def test_intervals_add_up_to_the_whole():
    script = f"{COUNTED} touch {PAGES}; sleep 0.12; {COUNTED} touch {PAGES}"
    found = [
        row
        for row in stat("faults", "-d", "50ms", "--", "sh", "-c", script)
        if row["event"] == "faults"
    ]
    assert len(found) >= 2 and [row["seq"] for row in found] == list(range(1, len(found) + 1))
    assert list(found[0])[:3] == ["time", "seq", "interval"]
    assert sum(row["value"] for row in found) == approx(2 * PAGES, rel=0.02)


def test_csv_has_one_header_and_n_intervals():
    text = hptop("stat", "-a", "-e", "cs", "-d", "50ms", "-n", 2, "--format", "csv").stdout
    assert [(row["seq"], row["event"]) for row in csv.DictReader(text.splitlines())] == [
        ("1", "cs"),
        ("1", "elapsed"),
        ("2", "cs"),
        ("2", "elapsed"),
    ]


def test_repeats_give_the_mean_and_spread(tmp_path):
    (tmp_path / "sizes").write_text("")
    script = f"echo >>sizes; exec {COUNTED} touch $(wc -l <sizes)0000"
    row = only(
        stat("faults", "--repeat", 3, "--", "sh", "-c", script, cwd=tmp_path), event="faults"
    )
    assert row["runs"] == 3 and row["max"] - row["min"] == approx(20000, rel=0.01)
    assert row["value"] - row["min"] == approx(10000, rel=0.01)
    assert row["stddev"] == approx(statistics.stdev([10000, 20000, 30000]), rel=0.01)
    assert row["stderr_percent"] == approx(100 * row["stddev"] / 3**0.5 / row["value"])


def test_text_has_whole_counts_and_the_commands_status():
    result = hptop(
        "stat", "-e", "faults", "-r", 2, "--", "sh", "-c", f"{COUNTED} touch 5000; exit 7", status=7
    )
    assert re.search(r"^ +5,\d{3} +faults .*\+- \d", result.stdout, re.MULTILINE)
    assert "cannot run" in refusal("stat", "--", "/no/such/program", status=127)


def test_an_interrupt_still_reports(spawn):
    process = spawn(
        HPTOP,
        "stat",
        "--format",
        "json",
        "-e",
        "faults",
        "--",
        "sh",
        "-c",
        "echo; exec sleep 100",
        stdout=subprocess.PIPE,
        text=True,
    )
    process.stdout.readline()
    process.send_signal(signal.SIGINT)
    assert value(parse_rows(process.stdout.read()), "faults") > 0


@needs_root
def test_tracepoints_count_exactly_and_leave_no_mount():
    if not [row for row in rows("list", "events") if row["event"] == "syscalls:sys_enter_write"]:
        pytest.skip("needs system call tracepoints")
    script = (
        f"{HPTOP} stat --format json -e 'syscalls:sys_enter_writ?' -- "
        "dd if=/dev/zero of=/dev/null bs=1 count=777 status=none"
    )
    mounts = pathlib.Path("/proc/self/mounts").read_text().count("tracefs")
    assert (
        value(
            parse_rows(subprocess.check_output(script, shell=True, text=True)),
            "syscalls:sys_enter_write",
        )
        == 777
    )
    assert pathlib.Path("/proc/self/mounts").read_text().count("tracefs") == mounts
    assert "'sched:sched_switch'?" in refusal("stat", "-e", "sched:sched_swich", "--", "true")
    assert "at most 64 events" in refusal("stat", "-e", "syscalls:*", "--", "true")


@pytest.mark.parametrize(
    "arguments, message",
    [
        (["-e", "cycels", "--", "true"], "unknown event 'cycels'; did you mean 'cycles'?"),
        (["-e", "qqqqqqqqqqqqqqq", "--", "true"], "see 'hptop list events'"),
        (["-e", "kcycles:u", "--", "true"], "unknown event"),
        (["-e", "a" * 100000, "--", "true"], "at most 127 letters"),
        (["-e", "../../etc:passwd", "--", "true"], "at most 127 letters"),
        (["-e", " , ", "--", "true"], "empty"),
        (["-r", "2", "-d", "1", "--", "true"], "leave out -d"),
        (["-r", "2", "-a"], "runs that end"),
        ([], "nothing to measure"),
    ],
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_bad_input_is_refused_and_the_output_kept(tmp_path, arguments, message):
    (tmp_path / "old").write_text("kept")
    assert message in refusal("stat", "-o", tmp_path / "old", *arguments)
    assert (tmp_path / "old").read_text() == "kept"


@needs_root
@needs_paranoid_2
def test_an_ordinary_user_counts_the_user_side_and_is_told(workload):
    result = hptop("stat", "--format", "json", "-e", "faults,cs", "--", "true", unprivileged=True)
    faults, switches, _ = parse_rows(result.stdout)
    assert faults["value"] > 0 and faults["user_only"] and "perf_event_paranoid" in result.stderr
    assert (
        switches["value"] is None and "perf_event_paranoid is 2; set it to 1" in switches["reason"]
    )
    assert "perf_event_paranoid is 2; set it to 0, or run with CAP_PERFMON" in refusal(
        "stat", "-a", "-t", 1, status=1, unprivileged=True
    )
    assert "CAP_SYS_PTRACE" in refusal(
        "stat", "-p", toucher(workload).pid, "-t", 1, status=1, unprivileged=True
    )


def test_list_events_agrees_with_stat():
    listed = [row for row in rows("list", "events") if row["kind"] in ("software", "hardware")]
    found = stat(",".join(row["event"] for row in listed), "--", "true")
    assert only(listed, event="page-faults")["works"]
    for row in listed:
        assert row["works"] == (only(found, event=row["event"])["running"] is not None), row
        assert row["works"] or row["detail"] == only(found, event=row["event"])["reason"]


@needs_root
@needs_cpus_0_and_1
def test_the_core_types_of_a_hybrid_cpu_are_summed(tmp_path):
    script = f"taskset -c 0 {COUNTED} touch 3000; taskset -c 1 {COUNTED} touch 7000"
    found = stat(
        "faults,instructions,cycles",
        "--",
        "taskset",
        "-c",
        "0,1",
        "sh",
        "-c",
        script,
        prefix=[*hybrid_cpu(tmp_path), "taskset", "-c", "0,1"],
    )
    assert value(found, "instructions") == approx(value(found, "faults"), rel=0.01)
    assert value(found, "instructions") > 10000 and value(found, "IPC") == approx(1)
    assert only(found, event="instructions")["running"] > 99


@needs_root
@needs_cpus_0_and_1
def test_256_cpus_with_1024_descriptors_lose_only_the_last_events(tmp_path):
    found = stat(
        "cpu-clock,cs,faults,migrations,major-faults",
        "-a",
        "-t",
        "50ms",
        prefix=many_cpus(tmp_path, 256, 1024),
    )
    assert [row["value"] is not None for row in found[:5]] == [True, True, True, False, False]
    assert "Too many open files; the limit is 1024" in only(found, event="migrations")["reason"]
    assert value(found, "cpu-clock") >= 256 * 0.05


@pytest.mark.guest("v2")
def test_counters_follow_a_cpu_that_goes_and_returns(spawn, workload, make_cgroup):
    online = pathlib.Path("/sys/devices/system/cpu/cpu1/online")
    cgroup = make_cgroup()
    process = toucher(workload, cgroup=cgroup)
    watchers = [
        spawn(
            HPTOP, *words, "-e", "faults", "-d", "300ms", "--format", "json", stdout=subprocess.PIPE
        )
        for words in (
            ["stat", "-G", cgroup.path],
            ["dump", "-v", "cpus", "-f", "processor == 1"],
            ["dump", "-v", "cgroups", "-G", cgroup.path],
        )
    ]
    for watcher in watchers:
        watcher.stdout.readline()
    try:
        online.write_text("0")
    finally:
        online.write_text("1")
    subprocess.run(
        ["taskset", "-apc", "1", str(process.pid)], check=True, stdout=subprocess.DEVNULL
    )

    def sees_faults(watcher):
        touch(process, 1000)
        row = json.loads(watcher.stdout.readline())
        faults = row["value"] if "event" in row else (row["faults"] or 0) * row["interval"]
        return faults > 500

    for watcher in watchers:
        wait_until(lambda: sees_faults(watcher), f"the faults on CPU 1 in {watcher.args}", 60)
