"""The limits of docs/limits.md: input just inside works, and beyond is refused in little memory."""

import resource

import pytest

from support import HPTOP, hptop, refusal, rows
from support.machine import Machine


def cap():
    """ASan reserves terabytes, so under it only the CPU time is capped."""
    resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
    if b"__asan_init" not in HPTOP.read_bytes():
        resource.setrlimit(resource.RLIMIT_DATA, (256 << 20, 256 << 20))


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    machine = Machine(tmp_path_factory.mktemp("zoo"))
    for _ in range(2):
        machine.snapshot().task(7, "a", cmdline="ab" * 2048)
    return ["--snapshots", machine.folder]


def nested(depth):
    return "(" * depth + "pid == 7" + ")" * depth


FILTERS = {
    "brackets": (nested(32), nested(33), "32 deep"),
    "many brackets": (nested(32), nested(2000), "32 deep"),
    "calls": ("min(" * 32 + "pid" + ", 7)" * 32 + " == 7", "min(" * 1000, "32 deep"),
    "length": ("pid == 7".ljust(4096), "pid == 7".ljust(4097), "4096 bytes"),
    "chain": ("pid" + "+0" * 2000 + " == 7", "pid" + "+0" * 60000 + " == 7", "4096 bytes"),
    "ancestors": ("lowest(pid) == 7", "lowest(highest(pid)) == 7", "inside another"),
    "pattern": ("cmdline ~ " + "ab" * 128, "cmdline ~ a" + "ba" * 128, "256 bytes"),
    "counts": ("cmdline ~ '(ab){256}'", "comm ~ '((a{200}){200}){200}'", "256 repeats"),
    "repeats": ("cmdline ~ '(ab+)+'", "comm ~ a" + "+" * 60, "256 repeats"),
    "anchors": ("comm ~ " + "^" * 16 + "a", "comm ~ " + "^" * 17 + "a", "16 anchors"),
    "references": (r"comm ~ '^a\b'", r"comm ~ '(a*)*\1'", "back-references"),
}


@pytest.mark.parametrize("within, beyond, limit", FILTERS.values(), ids=FILTERS)
def test_a_filter(zoo, within, beyond, limit):
    assert [row["pid"] for row in rows("dump", *zoo, "-f", within, preexec_fn=cap)] == [7]
    assert limit in refusal("dump", *zoo, "-f", beyond, preexec_fn=cap)


@pytest.mark.parametrize(
    "arguments, limit",
    [
        ("dump -d 49ms", "50ms"),
        ("dump -t 36526d", "100 years"),
        ("dump -n 1000000000001", "1000000000000"),
        ("dump -p 2147483648", "2147483647"),
        ("--history 63K", "64K"),
        ("--history 1025P", "1024P"),
        ("profile -F 100001 -- true", "100000"),
        ("trace --depth 51 -- true", "50"),
        ("mica --burst 100001 -- true", "100000"),
        ("stat -e " + "x" * 128 + " -- true", "127"),
    ],
    ids=lambda value: value[:20],
)
def test_an_option(arguments, limit):
    assert limit in refusal(*arguments.split(), preexec_fn=cap)


def test_the_longest_list_that_the_kernel_passes(zoo):
    found = rows("dump", *zoo, "-c", "pid," * 32000, "-p", "7," * 65000, preexec_fn=cap)
    assert [row["pid"] for row in found] == [7]
    assert len(refusal("dump", *zoo, "-c", "x" * 131000, preexec_fn=cap)) < 200


def test_a_file_of_rules(zoo, tmp_path):
    rules = tmp_path / "rules"
    arguments = ("dump", *zoo, "-v", "findings", "--rules", rules)
    rules.write_text("#" * (256 << 10))
    hptop(*arguments, preexec_fn=cap)
    with rules.open("a") as file:
        file.truncate(64 << 30)
    assert "256K" in refusal(*arguments, preexec_fn=cap)
    assert "not a regular file" in refusal(*arguments[:-1], "/dev/zero", status=1, preexec_fn=cap)


def test_a_config_file_full_of_settings(zoo, screen, tmp_path):
    (tmp_path / "hptop").mkdir()
    (tmp_path / "hptop/config").write_text("[procs]\n" + "sort=cpu\n" * 29000 + "sort=pid\n")
    command = ["prlimit", "--cpu=5", HPTOP, *zoo]
    screen(command=command, XDG_CONFIG_HOME=tmp_path).wait_for("PID▴")
