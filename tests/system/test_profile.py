"""hptop profile: targets, weights, formats and refusals."""

import json
import os
import re
import shutil
import stat
import subprocess
import sys
import xml.etree.ElementTree as ElementTree

import pytest

from support import HPTOP, MIB, NOBODY, hptop, needs_root, refusal, wait_until
from support.profiles import (
    SPLIT,
    STACKS,
    Stacks,
    assert_report_split,
    assert_stacks_split,
    folded,
    go_pprof,
    needs_sampling,
    tool,
)

pytestmark = needs_sampling
SVG = "{http://www.w3.org/2000/svg}"


def test_pprof_reads_the_split_after_the_binary_is_gone(tmp_path):
    binary, output = shutil.copy(SPLIT, tmp_path), tmp_path / "cpu.pb.gz"
    hptop("profile", "-F", 1000, "-o", output, "--", binary, 0.5)
    os.unlink(binary)
    assert (
        output.read_bytes().startswith(b"\x1f\x8b") and stat.S_IMODE(output.stat().st_mode) == 0o600
    )
    assert_report_split(go_pprof("-top", output))
    raw = go_pprof("-raw", output)
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", SPLIT))[1]
    assert "Period: 1000000\n" in raw and f"{binary} {build_id}" in raw
    assert re.search(r"cgroup:\[/.*comm:\[split\] pid:\[(\d+)\] tid:\[\1\]", raw)
    assert re.search(r"churn \S*split.c:\d+.*\n +work \S*split.c:\d+", raw)


def test_both_pprofs_read_the_split_in_the_gperftools_format(tmp_path):
    output = tmp_path / "cpu.prof"
    hptop("profile", "-F", 1000, "-o", output, "--", SPLIT, 0.5)
    assert list(memoryview(output.read_bytes()[:40]).cast("Q")) == [0, 3, 0, 1000, 0]
    assert_report_split(tool("google-pprof", "--text", SPLIT, output))
    assert_report_split(go_pprof("-top", SPLIT, output))


def test_text_has_self_total_and_callers_and_the_status_is_the_commands():
    text = hptop("profile", "--", "sh", "-c", f"{SPLIT} 0.3; exit 7", status=7).stdout
    assert re.search(
        r"^cpu: \d+ms in \d+ samples over \S+, 0 lost, \d incomplete stacks$", text, re.MULTILINE
    )
    own, total = map(
        float, re.search(r"([\d.]+) +\S+ +([\d.]+) +heavy$", text, re.MULTILINE).groups()
    )
    assert own < 3 and total == pytest.approx(75, abs=5)
    assert re.search(r"^Callers of churn\n.*\n.* work$", text, re.MULTILINE)


def test_the_weight_is_the_cpu_time_and_processes_stay_apart():
    stacks = folded("--", "sh", "-c", f"{SPLIT} 0.2 & {SPLIT} 0.1; wait")
    seconds = sorted(
        stacks.under(name) / 1e9
        for name in {stack[0] for stack in stacks}
        if name.startswith("split-")
    )
    # The sampling clock also runs while a hypervisor has taken the CPU away.
    assert len(seconds) == 2 and 0.08 < seconds[0] < 0.16 and 0.17 < seconds[1] < 0.32
    assert (
        folded("--by-name", "--", "sh", "-c", f"{SPLIT} 0.05 & {SPLIT} 0.05; wait").share("split")
        > 80
    )


def test_gperftools_gets_a_file_for_each_process(tmp_path):
    hptop(
        "profile",
        "-o",
        tmp_path / "cpu.prof",
        "--",
        "sh",
        "-c",
        f"{STACKS} signal & {SPLIT} 0.05; wait",
    )
    assert b"/stacks\n" in (tmp_path / "cpu.prof").read_bytes()
    holding_split = [path.name for path in tmp_path.iterdir() if b"/split\n" in path.read_bytes()]
    assert len(holding_split) == 1 and re.fullmatch(r"cpu\.prof\.[\d.]+", holding_split[0])


def test_a_running_process_whose_binary_is_deleted(tmp_path, spawn):
    process = spawn(shutil.copy(SPLIT, tmp_path), 60, stdout=subprocess.PIPE)
    process.stdout.readline()
    (tmp_path / "split").unlink()
    stacks = folded("-p", process.pid, "-t", 0.3)
    assert stacks.share(f"split-{process.pid}", "_start", "main", "work") > 95


@needs_root
def test_a_cgroup_has_its_own_processes_only(make_cgroup, workload):
    cgroup = make_cgroup()
    inside = workload("split", 60, cgroup=cgroup)
    workload("split", 60)
    stacks = folded("-G", cgroup.path, "-t", 0.3)
    assert stacks.share(f"split-{inside.pid}") == 100 and stacks.share("main", "work") > 95


def test_an_ordinary_user_gets_user_frames_and_is_told():
    if int(open("/proc/sys/kernel/perf_event_paranoid").read()) != 2:
        pytest.skip("needs kernel.perf_event_paranoid at 2")
    stacks = folded(
        "--",
        "sh",
        "-c",
        "i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done",
        unprivileged=True,
        cwd="/",
    )
    assert (
        stacks.share("__libc_start_main") > 80 and "time in the kernel is left out" in stacks.stderr
    )
    assert "CAP_PERFMON" in refusal(
        "profile", "--weight", "offcpu", "--", "true", status=1, unprivileged=True
    )


@needs_root
def test_offcpu_weighs_sleep_and_not_work():
    stacks = folded("--weight", "offcpu", "--", STACKS, "nap")
    long, short = map(
        float, re.search(r"^([\d.]+) ([\d.]+)$", stacks.stdout, re.MULTILINE).groups()
    )
    assert 0.29 < stacks.under("long_nap", "schedule") / 1e9 <= long
    assert 0.09 < stacks.under("short_nap", "schedule") / 1e9 <= short
    assert stacks.under("spin") == 0


@needs_root
def test_offcpu_counts_a_thread_that_never_wakes(spawn):
    process = spawn("sleep", 60)
    wait_until(lambda: "sleep" in open(f"/proc/{process.pid}/wchan").read())
    stacks = folded("--weight", "offcpu", "-p", process.pid, "-t", 0.1)
    assert stacks.under("[blocked from the start]") == stacks.under() >= 1e8


@needs_root
def test_mem_weighs_the_pages_still_held():
    stacks = folded("--weight", "mem", "--", STACKS, "pages")
    # Page tables come on top.
    assert MIB <= stacks.under("keep") <= MIB + 64 * 1024 and stacks.under("give_back") <= 64 * 1024


@needs_root
def test_heap_weighs_net_growth():
    stacks = folded("--weight", "heap", "--", STACKS, "heap")
    wanted = {
        "keep": MIB,
        "keep_half": MIB // 2,
        "give_back": 0,
        "move_break": 2 * MIB,
        "enlarge": 4 * MIB,
    }
    assert {name: stacks.under(name) for name in wanted} == wanted


def assert_block_weights(path):
    stacks = folded("--weight", "block", "--", STACKS, "disk", path)
    assert (stacks.under("write_blocks"), stacks.under("read_blocks")) == (3 * MIB, MIB)


@needs_root
def test_block_weighs_bytes(tmp_path):
    if tool("stat", "-f", "-c", "%T", tmp_path).strip() not in ("ext2/ext3", "xfs"):
        pytest.skip("needs ext4 or XFS for temporary files")
    with open(tmp_path / "data", "wb") as file:
        file.write(bytes(3 * MIB))
        os.fsync(file.fileno())
    assert_block_weights(tmp_path / "data")


@needs_root
def test_a_tracepoint_weighs_hits():
    stacks = folded("--weight", "raw_syscalls:sys_enter", "--", STACKS, "ask", 300)
    assert (stacks.under("ask_often"), stacks.under("ask_seldom")) == (300, 7)


@needs_root
def test_lost_events_are_counted():
    # With the profiler stopped, its buffer has to overflow.
    script = f"kill -STOP $PPID; {STACKS} ask 2000; kill -CONT $PPID"
    stacks = folded(
        "--weight", "raw_syscalls:sys_enter", "--buffer", "128K", "--", "sh", "-c", script
    )
    assert (
        2000 <= int(re.search(r"(\d+) events were lost", stacks.stderr)[1]) + stacks.under() < 2300
    )


def test_names_stay_text_and_stack_memory_stays_out(tmp_path):
    binary = shutil.copy(SPLIT, tmp_path / "<a>;&\x1b[2J\n]]>")
    environment = {"SECRET": "swordfish" * 20}
    for name in "out.svg", "out.folded", "out.txt", "out.prof":
        hptop("profile", "-o", tmp_path / name, "--", binary, 0.05, env=environment)
        assert (
            b"swordfish" not in (tmp_path / name).read_bytes()
            and b"\x1b[2J" not in (tmp_path / name).read_bytes()
        )
    assert all(
        stack[0].startswith("<a>:&\\x1b[2J\\x0a]]>-")
        for stack in Stacks((tmp_path / "out.folded").read_text())
    )
    frames = ElementTree.parse(tmp_path / "out.svg").findall(f"{SVG}g/{SVG}g")
    assert frames[1].get("data-name").startswith("<a>;&\\x1b[2J\\x0a]]>-")


def test_svg_frames_are_as_wide_as_their_weights(tmp_path):
    hptop("profile", "-F", 1000, "-o", tmp_path / "cpu.svg", "--", SPLIT, 0.3)
    boxes = {
        frame.get("data-name"): {
            key: float(frame.find(f"{SVG}rect").get(key)) for key in ("x", "y", "width")
        }
        for frame in ElementTree.parse(tmp_path / "cpu.svg").findall(f"{SVG}g/{SVG}g")
    }
    heavy, light = boxes["heavy"], boxes["light"]
    assert heavy["width"] / boxes["all"]["width"] == pytest.approx(0.75, abs=0.04)
    assert (
        heavy["y"] == light["y"] > boxes["main"]["y"]
        and heavy["x"] + heavy["width"] <= light["x"] + 0.02
    )


@pytest.mark.parametrize(
    "variable, first_line, start",
    [("PPROF_PATH", "", "1f8b"), ("PPROF_PATH", "# perl", "0000"), ("BROWSER", "", "3c3f")],
)
def test_web_hands_each_viewer_its_format(tmp_path, variable, first_line, start):
    viewer = tmp_path / "viewer"
    viewer.write_text(
        f"#!{sys.executable}\n{first_line}\nimport json, os, sys\npath = sys.argv[-1]\n"
        "print(json.dumps([path, open(path, 'rb').read(2).hex(), os.stat(path).st_mode % 512]))\n"
    )
    viewer.chmod(0o755)
    result = hptop(
        "profile", "--web", "--", SPLIT, 0.02, env={variable: str(viewer), "TMPDIR": str(tmp_path)}
    )
    path, found, mode = json.loads(result.stdout.splitlines()[-1])
    assert found == start and os.path.exists(path) == (variable == "BROWSER")
    assert mode == 0o600 and re.fullmatch(rf"{tmp_path}/hptop-\w{{6}}\.[a-z.]+", path)


def test_a_profile_that_cannot_be_shown_is_kept(tmp_path):
    result = hptop(
        "profile",
        "--web",
        "--",
        SPLIT,
        0.02,
        status=1,
        env={"PPROF_PATH": str(tmp_path / "absent"), "TMPDIR": str(tmp_path)},
    )
    assert os.path.getsize(re.search(r"cannot run .*; the profile is in (\S+)", result.stderr)[1])


@pytest.mark.parametrize(
    "arguments, cause",
    [
        ([], "nothing to measure"),
        (["--weight", "ofcpu", "--", "true"], "'offcpu'"),
        (["--weight", "heap", "-F", "9", "--", "true"], "--frequency is for --weight cpu"),
        (["-F", "0", "--", "true"], "--frequency"),
        (["--call-graph", "lbr", "--", "true"], "dwarf or fp"),
        (["--stack-size", "1M", "--", "true"], "64K"),
        (["--format", "gperftools", "--", "true"], "-o FILE"),
        (["-i", "perf.data", "-a"], "-i converts"),
        (["-i", HPTOP, "-o", HPTOP], "overwrite"),
    ],
)
def test_wrong_usage(arguments, cause):
    assert cause in refusal("profile", *arguments)


def test_a_failure_comes_before_the_work_and_spares_the_old_file(tmp_path):
    assert "cannot write" in refusal(
        "profile", "-o", tmp_path / "no" / "x", "--", "touch", tmp_path / "ran", status=1
    )
    assert not (tmp_path / "ran").exists()
    (tmp_path / "old.svg").write_text("kept")
    assert "cannot run" in refusal(
        "profile", "-o", tmp_path / "old.svg", "--", tmp_path / "absent", status=127
    )
    assert (tmp_path / "old.svg").read_text() == "kept"


@needs_root
@pytest.mark.parametrize("plant, cause", [("ln -s victim", "symbolic link"), ("mkfifo", "user")])
def test_no_file_is_written_through_what_another_user_planted(tmp_path, plant, cause):
    def planting(name):
        return f"{plant} {name}; chown -h {NOBODY} {name}; "

    (tmp_path / "victim").write_text("precious")
    for output, script in [
        ("late.svg", f"rm late.svg; {planting('late.svg')} exec {SPLIT} 0.02"),
        ("cpu.prof", f"{planting('cpu.prof.$$')} {SPLIT} 0.1; exec {SPLIT} 0.02"),
    ]:
        assert cause in refusal(
            "profile", "-o", output, "--", "sh", "-c", script, status=1, cwd=tmp_path
        )
    assert (tmp_path / "victim").read_text() == "precious"


def test_the_screen_zooms_searches_lists_and_saves(workload, screen, tmp_path):
    process = workload("split", 60)
    terminal = screen("-p", process.pid, lines=40)
    terminal.wait_for(rf"^ *{process.pid} ")
    terminal.press("p")
    terminal.wait_for(r"▏heavy +▏light")
    terminal.type("/light\n")
    terminal.wait_for(r"'light' is in \d+\.\d%")
    terminal.press("n", "Enter")
    terminal.wait_for(r"^>light")
    terminal.wait_for_no("heavy")
    terminal.press("Escape")
    terminal.wait_for_no("is in")
    terminal.press("Escape")
    terminal.wait_for(r"▏heavy +>light")
    terminal.press("Left")
    terminal.wait_for(r"total \d+\.\d% +self \S+ +heavy")
    terminal.press("f")
    terminal.wait_for(r"FUNCTION *\n.* churn")
    terminal.press("W", "C-u")
    terminal.type(f"{tmp_path}/saved.folded\n")
    terminal.wait_for("Saved the profile")
    assert Stacks((tmp_path / "saved.folded").read_text()).share("main", "work") > 90
    for size in (1, 1), (7, 4), (120, 40):
        terminal.resize(*size)
        terminal.press("f", "Down", "Right")
    terminal.press("q")
    assert terminal.exit_status() == 0


@pytest.mark.guest("v2")
def test_the_split_inside_a_container(start_container, tmp_path):
    """The binary exists only in the container, which is gone before the profile is read."""
    box = start_container("profiled", "sleep", 600, files=[SPLIT])
    command = ["runc", "exec", box.name, "/app/split", 2]
    for name in "cpu.pb.gz", "cpu.prof":
        hptop("profile", "-G", box.path, "-F", 199, "-o", tmp_path / name, "--", *command)
    box.stop()
    focus = ["-tagfocus", "comm=split", "-relative_percentages", "-focus", "^main$"]
    assert_report_split(go_pprof("-top", *focus, tmp_path / "cpu.pb.gz"))
    # This reader needs the binary at the path that it had.
    os.makedirs("/app", exist_ok=True)
    binary = shutil.copy(SPLIT, "/app")
    assert_report_split(
        tool("google-pprof", "--text", "--focus=^main$", binary, tmp_path / "cpu.prof")
    )


@pytest.mark.guest("v2")
def test_the_whole_machine(workload):
    process = workload("split", 600)
    stacks = folded("-a", "-F", 49, "-t", 1)
    assert (
        stacks.under(f"split-{process.pid}", "main", "work")
        > 0.8 * stacks.under(f"split-{process.pid}")
        > 0
    )


@pytest.mark.guest("v2")
def test_block_counts_once_through_a_stacked_device():
    tool("busybox", "modprobe", "dm-mod")
    tool("dmsetup", "create", "profiled", "--noudevsync", "--table", "0 16384 linear /dev/vda 0")
    try:
        tool("dmsetup", "mknodes", "profiled")
        assert_block_weights("/dev/mapper/profiled")
    finally:
        tool("dmsetup", "remove", "--noudevsync", "profiled")


def test_frame_pointers(tmp_path):
    source = os.path.join(os.path.dirname(__file__), "../programs/split.c")
    tool("gcc", "-O0", "-fno-omit-frame-pointer", "-o", tmp_path / "split", source)
    assert_stacks_split(folded("--call-graph", "fp", "-F", 1000, "--", tmp_path / "split", 0.4))
