"""hptop profile: unwinding, names, and files that other users control."""

import contextlib
import fcntl
import os
import pathlib
import platform
import re
import shutil
import signal
import socket
import string
import subprocess
import tempfile

import pytest

from support import HPTOP, MIB, NOBODY, PATIENCE, TOP, needs_root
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


def test_a_symbol_that_stands_for_terabytes_stays_mangled(tmp_path):
    # Each argument of the template is a pair of the one before.
    bomb = "_Z1f1AIiiE" + "".join(f"S_IS{n}_S{n}_E" for n in string.digits + string.ascii_uppercase)
    renames = [f"--redefine-sym=work={bomb}", "--redefine-sym=light=_ZN4some5lightEd"]
    tool("objcopy", "--strip-debug", *renames, SPLIT, tmp_path / "split")
    stacks = folded("--", tmp_path / "split", 0.1)
    assert stacks.under("main", "some::light", bomb) > 0 and "stay mangled" in stacks.stderr


def test_debug_information_of_ten_billion_ranges_is_cut_short(tmp_path):
    """A unit of 100,000 functions, which all have one list of 100,000 ranges."""
    source = """
        .section .debug_abbrev
        .byte 1, 0x11, 1, 0x11, 1, 0x12, 7, 0, 0, 2, 0x2e, 0, 0x55, 0x17, 0, 0, 0
        .section .debug_info; .long 2f - 1f; 1: .short 4; .long 0; .byte 8, 1; .quad 1, 1 << 40
        .rept 100000; .byte 2; .long 0; .endr; .byte 0; 2:
        .section .debug_ranges; .quad -1, 0; .rept 100000; .quad START, START + 1; .endr; .quad 0, 0
        .section .note.GNU-stack, ""
    """
    # Ranges from 0 are those of discarded code, which are read but not kept.
    for start in "1", "0":
        tool(
            "gcc",
            "-O2",
            "-o",
            tmp_path / "split",
            TOP / "tests/programs/split.c",
            "-xassembler",
            "-",
            input=source.replace("START", start),
        )
        assert folded("--", tmp_path / "split", 0.05).under("main") > 0


def in_own_tmp(*steps):
    """A command that is process 1 of its own, and has a /tmp that no other process sees."""
    if subprocess.run(["unshare", "--mount", "--pid", "--fork", "true"]).returncode:
        pytest.skip("cannot make namespaces")
    script = "; ".join(['exec 8<"$0" 9<"$1"', "mount -t tmpfs none /tmp", *steps])
    return ["unshare", "--mount", "--pid", "--fork", "sh", "-ec", script]


@needs_root
def test_a_containers_debug_link_stays_in_its_root(stripped, tmp_path):
    tool("objcopy", f"--add-gnu-debuglink={tmp_path}/split.debug", stripped)
    # The link's target is there for hptop, and not for the process.
    with tempfile.TemporaryDirectory(dir="/tmp") as hidden:
        outside = shutil.copy(tmp_path / "split.debug", hidden)
        for step, named in ("cat <&9 >", True), (f"ln -s {outside} ", False):
            command = in_own_tmp(
                "mkdir /tmp/app",
                "cp /proc/self/fd/8 /tmp/app/split",
                f"{step}/tmp/app/split.debug",
                "exec /tmp/app/split 0.3",
            )
            stacks = folded("--", *command, stripped, outside)
            assert stacks.under("heavy" if named else "[split]") > stacks.under() / 2


needs_x86 = pytest.mark.skipif(
    platform.machine() != "x86_64", reason="the generated code is for x86-64"
)


class Generated:
    """A profile of generated code, which waits to run until its names are in place."""

    def __init__(self, spawn, *command):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        self.profiler = spawn(
            HPTOP, "profile", "--format", "folded", "--", *command, text=True, **pipes
        )
        self.pid, start, size = self.profiler.stdout.readline().split()
        self.listing = f"{start} {size} old\nnonsense\n{start} {size} Lazy:sum a.js\n"

    def name(self):
        output, self.warnings = self.profiler.communicate("\n", timeout=PATIENCE)
        stacks = Stacks(output)
        (name,) = {stack[stack.index("spin") - 1] for stack in stacks if "spin" in stack}
        assert stacks.under("main", "generate", name, "spin") == stacks.under("spin")
        return name


@needs_x86
@pytest.mark.parametrize(
    "kind", ["own", "link", "fifo", "huge", "leased", pytest.param("foreign", marks=needs_root)]
)
def test_generated_code_is_named_only_from_the_processs_own_plain_file(spawn, tmp_path, kind):
    code = Generated(spawn, STACKS, "jit")
    names = pathlib.Path(f"/tmp/perf-{code.pid}.map")
    with contextlib.ExitStack() as cleanup:
        cleanup.callback(names.unlink)
        if kind == "fifo":
            os.mkfifo(names)
        elif kind == "link":
            (tmp_path / "private").write_text(code.listing)
            names.symlink_to(tmp_path / "private")
        else:
            names.write_text(code.listing)
        if kind == "foreign":
            os.chown(names, NOBODY, NOBODY)
        elif kind == "huge":
            os.truncate(names, 1024 * 1024 * MIB)
        elif kind == "leased":
            held = cleanup.enter_context(names.open("r+"))
            fcntl.fcntl(held, fcntl.F_SETSIG, signal.SIGURG)
            fcntl.fcntl(held, fcntl.F_SETLEASE, fcntl.F_WRLCK)
        assert code.name() == ("Lazy:sum a.js" if kind == "own" else "[jit]")
    assert {"foreign": "another user", "huge": "limit of 256M"}.get(kind, "") in code.warnings


@needs_root
@needs_x86
def test_generated_code_in_a_container_goes_by_its_own_pid_and_tmp(spawn):
    code = Generated(spawn, *in_own_tmp("exec /proc/self/fd/8 jit"), STACKS, STACKS)
    (outer,) = pathlib.Path(f"/proc/{code.profiler.pid}/task").glob("*/children")
    pathlib.Path(f"/proc/{outer.read_text().split()[0]}/root/tmp/perf-1.map").write_text(
        code.listing
    )
    assert code.pid == "1" and code.name() == "Lazy:sum a.js"
