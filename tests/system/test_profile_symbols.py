"""hptop profile: unwinding, names, and files that other users control."""

import os
import pathlib
import platform
import re
import shutil
import socket
import subprocess

import pytest

from support import HPTOP, NOBODY, PATIENCE, needs_root
from support.profiles import SPLIT, STACKS, Stacks, folded, needs_sampling, tool

pytestmark = needs_sampling


def test_stacks_go_through_a_signal_handler():
    assert (
        folded("--", STACKS, "signal").share("_start", "main", "spin_in_handler", "handler", "spin")
        > 90
    )


def test_a_stack_beyond_the_copy_is_marked_and_counted():
    assert folded("--", STACKS, "deep").share("main", *["recurse"] * 21, "spin") > 90
    stacks = folded("--stack-size", "4K", "--", STACKS, "deep")
    assert (
        stacks.share("[incomplete]", "recurse", "spin") > 90 and stacks.under("main", "spin") == 0
    )
    assert int(re.search(r"(\d+) stacks could not be unwound.*--stack-size", stacks.stderr)[1]) > 50


def test_the_vdso_is_named_and_unwound():
    stacks = folded("--", STACKS, "clock")
    assert stacks.share("main", "read_clock", "clock_gettime", "clock_gettime") > 10, stacks
    assert stacks.share("[incomplete]") < 5


def test_libraries_loaded_later_in_turn_and_cpp_names(tmp_path):
    source = """
        namespace shapes { template <class T> struct NAME {
            static inline __attribute__((always_inline)) void inner(void (*f)()) { f(); asm(""); }
            __attribute__((noinline)) void turn(void (*f)(), T) const { inner(f); }
        }; }
        extern "C" void run(void (*f)()) { shapes::NAME<int>().turn(f, 1); asm(""); }"""
    for name in "First", "Second":
        tool(
            "g++",
            "-O2",
            "-g",
            "-shared",
            "-fPIC",
            f"-DNAME={name}",
            "-o",
            tmp_path / name,
            "-xc++",
            "-",
            input=source,
        )
    stacks = folded("--", STACKS, "libraries", f"{tmp_path}/First,{tmp_path}/Second")
    for name in "First", "Second":
        assert (
            stacks.share(
                "main", "run", f"shapes::{name}<int>::turn", f"shapes::{name}<int>::inner", "spin"
            )
            > 35
        )


@pytest.fixture
def stripped(tmp_path):
    """The workload without symbols, beside a file that has them."""
    tool("objcopy", "--only-keep-debug", SPLIT, tmp_path / "split.debug")
    tool("objcopy", "--strip-all", SPLIT, tmp_path / "split")
    (tmp_path / "split.debug").chmod(0o644)
    return tmp_path / "split"


def is_named(*arguments, **options):
    stacks = folded(*arguments, 0.05, **options)
    assert stacks.share("__libc_start_main") > 70
    return stacks.under("heavy", "work", "churn") > 0


def test_a_debug_file_by_build_id_below_symfs(stripped, tmp_path):
    build_id = re.search(r"Build ID: (\w+)", tool("readelf", "-n", stripped))[1]
    folder = tmp_path / "root/usr/lib/debug/.build-id" / build_id[:2]
    folder.mkdir(parents=True)
    shutil.copy(STACKS, folder / f"{build_id[2:]}.debug")
    assert not is_named("--symfs", tmp_path / "root", "--", stripped)
    shutil.copy(tmp_path / "split.debug", folder / f"{build_id[2:]}.debug")
    assert is_named("--symfs", tmp_path / "root", "--", stripped)


def test_a_link_cannot_lead_out_of_a_root(stripped, tmp_path):
    inside = tmp_path / "root" / stripped.relative_to("/")
    inside.parent.mkdir(parents=True)
    inside.symlink_to(SPLIT)
    assert not is_named("--symfs", tmp_path / "root", "--", stripped)
    inside.unlink()
    shutil.copy(SPLIT, inside)
    assert is_named("--symfs", tmp_path / "root", "--", stripped)


def test_a_debug_link_is_followed_but_not_to_a_fifo(stripped, tmp_path):
    tool("objcopy", f"--add-gnu-debuglink={tmp_path}/split.debug", stripped)
    assert is_named("--", stripped)
    (tmp_path / "split.debug").unlink()
    os.mkfifo(tmp_path / "split.debug")
    assert not is_named("--", stripped)


@needs_root
def test_a_debug_link_reveals_nothing_that_the_binarys_owner_cannot_read(stripped, tmp_path):
    tool("objcopy", f"--add-gnu-debuglink={tmp_path}/split.debug", stripped)
    os.chown(stripped, NOBODY, NOBODY)
    (tmp_path / "split.debug").chmod(0o600)
    assert not is_named("--", stripped)


def test_shared_debug_information_is_not_sought_in_a_fifo(tmp_path):
    os.mkfifo(tmp_path / "shared")
    (tmp_path / "link").write_bytes(bytes(tmp_path / "shared") + b"\0" + b"x" * 20)
    tool("objcopy", f"--add-section=.gnu_debugaltlink={tmp_path}/link", SPLIT, tmp_path / "split")
    assert folded("--", tmp_path / "split", 0.05).under("heavy", "work") > 0


def test_no_debuginfod_server_is_asked(stripped):
    with socket.create_server(("127.0.0.1", 0)) as server:
        address = f"http://127.0.0.1:{server.getsockname()[1]}"
        assert not is_named("--", stripped, env={**os.environ, "DEBUGINFOD_URLS": address})
        server.setblocking(False)
        with pytest.raises(BlockingIOError):
            server.accept()


def test_a_binary_overwritten_in_place_does_not_lend_its_names(tmp_path):
    binary = shutil.copy(SPLIT, tmp_path)
    stacks = folded("--", "sh", "-c", f"{binary} 0.2; cat {STACKS} >{binary}")
    assert stacks.share("[split]") > 70 and "changed; --symfs" in stacks.stderr


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the generated code is for x86-64")
@pytest.mark.parametrize("kind", ["own", "link", "fifo", pytest.param("foreign", marks=needs_root)])
def test_generated_code_is_named_only_from_the_processs_own_plain_file(spawn, tmp_path, kind):
    profiler = spawn(
        HPTOP,
        "profile",
        "--format",
        "folded",
        "--",
        STACKS,
        "jit",
        text=True,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
    )
    pid, start, size = profiler.stdout.readline().split()
    names, listing = (
        pathlib.Path(f"/tmp/perf-{pid}.map"),
        f"{start} {size} old\nnonsense\n{start} {size} Lazy:sum a.js\n",
    )
    try:
        if kind == "fifo":
            os.mkfifo(names)
        elif kind == "link":
            (tmp_path / "private").write_text(listing)
            names.symlink_to(tmp_path / "private")
        else:
            names.write_text(listing)
        if kind == "foreign":
            os.chown(names, NOBODY, NOBODY)
        stacks = Stacks(profiler.communicate("\n", timeout=PATIENCE)[0])
    finally:
        names.unlink()
    assert (
        stacks.share("main", "generate", "Lazy:sum a.js" if kind == "own" else "[jit]", "spin") > 90
    )
