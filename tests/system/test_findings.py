"""Each built-in finding is provoked by a real workload, and the rules behave as documented."""

import os
import pathlib
import re
import subprocess

import pytest

from support import MIB, hptop, needs_root, only, program, refusal, rows, wait_until
from support.findings import BUILT_IN, Watcher, rule_for_name, write_rules
from support.machine import Machine


@pytest.fixture
def watch(spawn, tmp_path):
    """Watches with the built-in conditions, but for less than their usual durations."""

    def start():
        rules = tmp_path / "rules"
        rules.write_text(
            "".join(f"[rule {name}]\nfor = 1s\n" for name in BUILT_IN if "oom" not in name)
            + "[rule started]\nwhen = cpus > 0\n"
        )
        watcher = Watcher(spawn, tmp_path, "--rules", rules)
        watcher.wait_for(rule="started")
        return watcher

    return start


def shell(script):
    subprocess.run(["sh", "-ec", script], check=True)


def test_cpu_saturation_names_the_hog(watch, workload):
    hog = workload("load", "spin", 4 * os.cpu_count())
    found = watch().wait_for(rule="cpu_saturated", culprit=f"{hog.pid} (load)")
    assert re.match(rf"the CPUs are saturated: .* led by {hog.pid} \(load\) \d", found["message"])


def test_throttling_names_whose_quota_it_is(watch, workload, make_cgroup):
    parent = make_cgroup()
    child = make_cgroup("inner", parent)
    if not parent.file("cpu.max") and not parent.file("cpu.cfs_quota_us"):
        pytest.skip("the cpu controller is not enabled here")
    parent.limit_cpu(0.05)
    hog = workload("load", "spin", 2, cgroup=child)
    found = watch().wait_for(rule="throttled", subject=parent.path, culprit=f"{hog.pid} (load)")
    assert re.match(
        rf"{child.path} is throttled in \d+% of periods by {parent.path}'s CPU limit of 0.05 cores",
        found["message"],
    )


@needs_root
def test_a_storm_of_threads_names_their_process(watch, workload):
    """Its threads are too short to be seen without the exits collector."""
    process = workload("churn", "threads", 10**9, 0)
    watch().wait_for(rule="fork_storm", culprit=f"{process.pid} (churn)")


def test_a_fork_storm_names_the_parent(watch, workload):
    parent = workload("trouble", "fork")
    watch().wait_for(rule="fork_storm", culprit=f"{parent.pid} (trouble)")


def test_a_stuck_thread_is_named_with_where_it_waits(watch, workload):
    stuck = workload("trouble", "hang")
    watcher = watch()
    found = wait_until(
        lambda: [row for row in watcher.found() if f"{stuck.pid} (trouble)" in row["message"]]
    )[0]
    place = pathlib.Path(f"/proc/{stuck.pid}/wchan").read_text()
    assert found["rule"] == "stuck"
    assert place == "0" or f"waiting in {place}" in found["message"]


@pytest.mark.guest("v2")
def test_an_idle_machine_has_no_findings():
    assert rows("dump", "-v", "findings", "-t", 11) == []


@pytest.mark.guest("v2")
def test_a_container_near_its_limit_and_then_killed(watch, workload, spawn, make_cgroup):
    parent = make_cgroup()
    cgroup = make_cgroup("lxc.payload.db-1", parent)
    cgroup.file("memory.max").write_text(str(64 * MIB))
    watcher = watch()
    hog = workload("load", "touch", 59, cgroup=cgroup)
    found = watcher.wait_for(rule="memory_limit", subject="db-1", culprit=f"{hog.pid} (load)")
    assert re.match(r"db-1 uses (59|6\d)\.\dM of its memory limit of 64.0M", found["message"])

    spawn(program("load"), "touch", 30, cgroup=cgroup, stdout=subprocess.DEVNULL)
    watcher.wait_for(rule="oom_kill")
    assert {(row["rule"], row["subject"]) for row in watcher.found() if "oom" in row["rule"]} == {
        ("oom_kill", "db-1")
    }


def meminfo(key):
    return int(re.search(rf"{key}: +(\d+)", pathlib.Path("/proc/meminfo").read_text())[1]) << 10


@pytest.mark.guest("v2")
def test_low_memory_names_the_largest_process(watch, workload):
    def spare():
        return meminfo("MemAvailable") - meminfo("MemTotal") // 40

    # Reserving huge pages takes most of the memory far sooner than touching it would.
    watcher = watch()
    shell(f"echo {(spare() - 100 * MIB) // (2 * MIB)} >/proc/sys/vm/nr_hugepages")
    try:
        hog = workload("load", "touch", spare() // MIB)
        watcher.wait_for(rule="memory_low", culprit=f"{hog.pid} (load)")
    finally:
        shell("echo 0 >/proc/sys/vm/nr_hugepages")


@pytest.mark.guest("v2")
def test_an_oom_kill_that_no_cgroup_explains(spawn, tmp_path, make_cgroup):
    rules = write_rules(tmp_path / "rules", BUILT_IN, "[rule started]\nwhen = cpus > 0\n")
    watcher = Watcher(spawn, tmp_path, "--rules", rules, "--without", "cgroups")
    watcher.wait_for(rule="started")
    cgroup = make_cgroup()
    cgroup.file("memory.max").write_text(str(8 * MIB))
    assert spawn(program("load"), "touch", 30, cgroup=cgroup).wait() == -9
    watcher.wait_for(rule="host_oom_kill")


@pytest.mark.guest("v2")
def test_swapping_names_who_is_swapped(watch, workload, make_cgroup):
    watcher = watch()
    cgroup = make_cgroup()
    cgroup.file("memory.max").write_text(str(16 * MIB))
    shell("mkswap -q /dev/vda 131072; swapon /dev/vda")
    try:
        hog = workload("trouble", "sweep", 24, cgroup=cgroup)
        watcher.wait_for(rule="swapping", culprit=f"{hog.pid} (trouble)")
    finally:
        cgroup.remove()
        shell("swapoff /dev/vda")


@pytest.mark.guest("v2")
def test_a_slow_disk_names_its_writer(watch, workload):
    shell("busybox modprobe null_blk irqmode=2 completion_nsec=200000000")
    watcher = watch()
    writer = workload("load", "write", "/dev/nullb0", 0)
    try:
        culprit = f"{writer.pid} (load)"
        found = watcher.wait_for(rule="disk_latency", subject="nullb0", culprit=culprit)
        assert re.match(r"nullb0 takes 2\d\dms for a request", found["message"])
        watcher.wait_for(rule="io_pressure", culprit=culprit)
    finally:
        writer.kill()
        writer.wait()
        shell("busybox rmmod null_blk")


def machine_with_load(folder, shares):
    """One process, whose CPU time in each second is given in percent."""
    machine, used = Machine(folder), 0
    for number, share in enumerate([0, *shares]):
        used += share / 100
        machine.snapshot().task(7, "worker", cpu=used, slices=number + 1)
    return machine.folder


BUSY = "[rule busy]\nview = procs\nwhen = cpu > 80\nwhile = cpu > 50\nfor = 3s\nclear = 2s\n"


@pytest.mark.parametrize(
    "shares, expected",
    [
        ([90, 90, 10, 90, 90, 10], "......"),
        ([90, 90, 90, 79, 81, 60, 90], "..!!!!!"),
        ([90, 90, 90, 10, 10, 60, 10, 10, 10, 60], "..!--!--.."),
    ],
    ids=["too brief", "near the line", "easing"],
)
def test_a_finding_does_not_flap(tmp_path, shares, expected):
    rules = write_rules(tmp_path / "rules", text=BUSY)
    folder = machine_with_load(tmp_path, shares)
    found = rows("dump", "-v", "findings", "--snapshots", folder, "--rules", rules)
    states = {row["seq"]: "!" if row["ongoing"] else "-" for row in found}
    assert "".join(states.get(seq + 1, ".") for seq in range(len(shares))) == expected


@pytest.fixture
def recording(tmp_path):
    """Its process is busy from the third second to the seventh."""
    folder = machine_with_load(tmp_path, [0, 0, 90, 90, 90, 90, 90, *[0] * 6])
    rules = write_rules(tmp_path / "rules", text=BUSY + "say = {name} uses {cpu}% of a core\n")
    hptop("record", "--snapshots", folder, "--rules", rules, "-o", tmp_path / "busy.hptop")
    return tmp_path / "busy.hptop"


def test_findings_are_recorded_and_can_be_judged_afresh(recording, tmp_path):
    recorded = rows("dump", recording, "-v", "findings", "-f", "ongoing")
    assert [(row["seq"], row["duration"], row["message"]) for row in recorded] == [
        (seq, seq - 2, "7 (worker) uses 90% of a core") for seq in (5, 6, 7)
    ]
    rules = write_rules(tmp_path / "other", text=BUSY.replace("busy", "early").replace("3s", "1s"))
    afresh = rows("dump", recording, "-v", "findings", "-f", "ongoing", "--rules", rules)
    assert [(row["seq"], row["rule"]) for row in afresh] == [(n, "early") for n in range(3, 8)]


@pytest.mark.parametrize("afresh", [False, True])
def test_replay_marks_a_finding_and_goes_to_its_culprit(recording, tmp_path, screen, afresh):
    rules = write_rules(tmp_path / "other", text=BUSY + "say = second opinion\n")
    terminal = screen("replay", recording, *["--rules", rules] * afresh, "-v", "disks")
    terminal.wait_for(r"^ +! *\n CPU|^ +! *\n (DISK|I/O|BLOCK)")
    terminal.press("}")
    terminal.wait_for(r"^ ! second opinion" if afresh else r"^ ! 7 \(worker\) uses 90% of a core")
    terminal.press("!", "Enter", "Enter")
    terminal.wait_for(r"(?i)thread 7\b")


def test_the_config_file_adds_a_rule_to_the_live_screen(screen, workload, tmp_path):
    name = f"sought{os.getpid()}"
    (tmp_path / "hptop").mkdir()
    write_rules(tmp_path / "hptop/config", text=rule_for_name(name))
    terminal = screen("-d", 0.2, XDG_CONFIG_HOME=tmp_path)
    process = workload("load", "name", name)
    terminal.wait_for(rf"^ ! {process.pid} \({name}\) is here")
    terminal.press("W")
    terminal.wait_for("Settings saved")
    assert rule_for_name(name) in (tmp_path / "hptop/config").read_text()
    process.kill()
    process.wait()
    terminal.wait_for_no("is here")


def test_rules_survive_windows_editors(recording, tmp_path):
    rules = tmp_path / "other"
    rules.write_bytes(b"\xef\xbb\xbf[ Rule  Early ]\r\nVIEW=Procs\r\n  When =  CPU > 80\r\n")
    found = rows("dump", recording, "-v", "findings", "--rules", rules)
    assert only(found, seq=3)["rule"] == "early"


@pytest.mark.parametrize(
    "text, line, cause",
    [
        ("when = cpu > 1\n", 1, "[rule NAME]"),
        ("[rule a]\nwen = cpu > 1\n", 2, "when"),
        ("[rule a]\nview = procs\nwhen = cpuu > 1\n", 3, "cpu"),
        ("[rule a]\nfor = 1s\n", 2, "needs 'when'"),
        ("[rule a]\nwhen = cpu > 1\nfor = soon\n", 3, "soon"),
        ("[rule a]\nwhen = cpu > 1\nsay = {cpu\n", 3, "not closed"),
        ("[rule a]\nwhen = cpu > 1\nrank = cpu\n", 3, "culprits"),
        ("[rule a]\nwhen = cpu > 1\nunless = stuk\n", 3, "stuck"),
        ("".join(f"[rule r{n}]\nwhen = cpu > 1\n" for n in range(64)), 108, "64 rules"),
    ],
    ids=range(9),
)
def test_a_bad_rule_is_refused_with_its_line(tmp_path, text, line, cause):
    (tmp_path / "rules").write_text(text)
    message = refusal("dump", "-v", "findings", "-n", 1, "--rules", tmp_path / "rules", status=None)
    assert re.search(rf"rules(:|, line ){line}\b", message) and cause in message
