"""hptop profile -i: files that the real `perf record` wrote."""

import os
import random
import shutil

import pytest

from support import hptop, needs_root, refusal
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


def record(output, *arguments, **options):
    """-N leaves the user's cache of binaries alone."""
    return tool("perf", "record", "-q", "-N", "--no-bpf-event", "-o", output, *arguments, **options)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    path = tmp_path_factory.mktemp("perf") / "perf.data"
    record(path, "-e", "cpu-clock", "-F", 800, "--call-graph", "dwarf", "--", SPLIT, 0.5)
    return path


def test_both_pprofs_read_the_split_and_the_period_is_the_recorded_one(recorded, tmp_path):
    hptop("profile", "-i", recorded, "-o", tmp_path / "cpu.pb.gz")
    hptop("profile", "-i", recorded, "-o", tmp_path / "cpu.prof")
    assert_report_split(go_pprof("-top", tmp_path / "cpu.pb.gz"))
    assert_report_split(tool("google-pprof", "--text", SPLIT, tmp_path / "cpu.prof"))
    assert memoryview((tmp_path / "cpu.prof").read_bytes()[:40]).cast("Q")[3] == 1250


def test_the_total_is_that_of_perf_script(recorded):
    periods = tool("perf", "script", "-i", recorded, "-F", "period").split()
    assert folded("-i", recorded).under() == sum(map(int, periods))


def test_a_compressed_stream_through_a_pipe():
    data = record(
        "-",
        "-z",
        "-e",
        "cpu-clock",
        "-F",
        1000,
        "--call-graph",
        "dwarf",
        "--",
        "sh",
        "-c",
        f"exec {SPLIT} 0.4 >/dev/null",
        text=False,
    )
    assert_stacks_split(
        Stacks(
            hptop(
                "profile", "-i", "-", "--format", "folded", input=data, text=False
            ).stdout.decode()
        )
    )


@needs_root
def test_one_of_several_events_with_kernel_names_and_processes_apart(tmp_path):
    path = tmp_path / "perf.data"
    record(
        path,
        "-g",
        "-e",
        "cpu-clock",
        "-e",
        "page-faults/period=1/",
        "--",
        "sh",
        "-c",
        f"{STACKS} ask 200000 & {STACKS} ask 200000; wait",
    )
    stacks = folded("-i", path)
    assert "page-faults/period=1/ are left out" in stacks.stderr
    assert len({stack[0] for stack in stacks if stack[0].startswith("stacks-")}) == 2
    assert any(name.startswith(("do_syscall", "el0_svc")) for stack in stacks for name in stack)
    faults = tool("perf", "script", "-i", path, "-F", "event").count("page-faults")
    assert folded("-i", path, "--weight", "page-faults").under() == faults > 0
    assert "cpu-clock, page-faults" in refusal("profile", "-i", path, "--weight", "branches")


def test_a_replaced_binary_is_not_trusted_and_symfs_finds_the_old_one(tmp_path):
    binary, path = tmp_path / "program", tmp_path / "perf.data"
    shutil.copy(SPLIT, binary)
    record(path, "-e", "cpu-clock", "--", binary, 0.1)
    old = tmp_path / "root" / binary.relative_to("/")
    old.parent.mkdir(parents=True)
    binary.rename(old)
    shutil.copy(STACKS, binary)
    environment = {**os.environ, "HOME": str(tmp_path)}
    stacks = folded("-i", path, env=environment)
    assert stacks.share("[program]") > 80 and "--symfs" in stacks.stderr
    assert (
        folded("-i", path, "--symfs", tmp_path / "root", env=environment).share("work", "churn")
        > 80
    )


def test_truncated_and_foreign_files_are_refused(recorded, tmp_path):
    data, path = recorded.read_bytes(), tmp_path / "cut.data"
    for size in 12, 50, 200, len(data) // 2, len(data) - 300:
        path.write_bytes(data[:size])
        assert "truncated" in refusal("profile", "-i", path, "-o", tmp_path / "out.svg", status=1)
    for contents in b"", SPLIT.read_bytes():
        path.write_bytes(contents)
        assert "not a file of 'perf record'" in refusal("profile", "-i", path, status=1)
    assert "Is a directory" in refusal("profile", "-i", tmp_path, status=1)
    assert not (tmp_path / "out.svg").exists()


def test_damage_never_crashes_it(tmp_path):
    path, chance = tmp_path / "perf.data", random.Random(8)
    record(path, "-e", "cpu-clock:u", "--call-graph", "dwarf,256", "--", "seq", 1000000)
    data = path.read_bytes()
    for _ in range(20):
        damaged = bytearray(data)
        for _ in range(20):
            damaged[chance.randrange(8, len(data))] = chance.randrange(256)
        path.write_bytes(damaged)
        result = hptop("profile", "-i", path, status=None)
        assert result.returncode == 0 or (
            result.returncode in (1, 2) and result.stderr.count("\n") == 1
        ), result.stderr
