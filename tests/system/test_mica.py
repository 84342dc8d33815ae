"""hptop mica --exact: counts worked out for small programs, and its outputs."""

import csv
import fcntl
import os
import re
import shutil
import signal
import subprocess

import pytest

from support import NOBODY, hptop, needs_root, only, parse_rows, refusal, rows
from support.mica import HEADER, SUBJECT, needs_mica

pytestmark = needs_mica

EXIT = "mov $60, %eax; mov $0, %edi; syscall"


@pytest.fixture
def assemble(tmp_path):
    """Builds a static program without libc: these instructions and three more to exit."""

    def build(code):
        source = f".globl _start\n_start: {code}; {EXIT}\n.bss\n.balign 4096\ndata: .skip 1 << 20\n"
        subprocess.run(
            ["gcc", "-nostdlib", "-static", "-x", "assembler", "-o", tmp_path / "small", "-"],
            input=source,
            text=True,
            check=True,
        )
        return tmp_path / "small"

    return build


@pytest.fixture
def exact(assemble):
    return lambda code, *options: only(rows("mica", "--exact", *options, "--", assemble(code)))


def pick(row, prefix):
    """The counts with that prefix that are not 0."""
    return {
        name.removeprefix(prefix).removesuffix("_cnt"): value
        for name, value in row.items()
        if name.startswith(prefix) and value
    }


def test_mix(exact):
    row = exact(
        """push %rax; pop %rbx; shl $1, %rax; nop; nopw 0(%rax,%rax); lea 8(%rax), %rbx
                   fldz; addps %xmm1, %xmm0; call 1f; jmp 2f; 1: ret; 2: cwd
                   mov $data, %edi; mov $5, %ecx; rep stosb; rep stosb; incq data"""
    )
    # REP counts once a repeat, and once without touching memory when there is nothing to repeat.
    assert pick(row, "itypes_") == {
        "instruction": 12 + 2 + 5 + 1 + 1 + 3,
        "mem_read": 3,
        "mem_write": 2 + 5 + 1,
        "control": 3,
        "arith": 5,
        "fp": 1,
        "stack": 2,
        "shift": 1,
        "string": 6,
        "sse": 1,
        "system": 2,
        "nop": 2,
        "other": 1,
    }
    assert row["sampled"] is False and row["process"] == "small"


def test_a_push_writes_where_the_pop_reads(exact):
    row = exact("and $-64, %rsp; push %rax; pop %rax; call 1f; 1: pop %rax")
    assert row["memfootprint_num_64-byte_blocks_data"] == 1


def test_addresses_through_rip_fs_and_an_index_agree(exact):
    row = exact(
        """mov $158, %eax; mov $0x1002, %edi; mov $data, %esi; syscall
                   mov data+64(%rip), %al; mov %fs:64, %al; mov $8, %ebx; mov (%rsi,%rbx,8), %al"""
    )
    assert row["stride_mem_read_cnt"] == 3 and row["stride_mem_read_global_stride_0"] == 2


def test_two_walks_give_strides_footprint_and_reuse(exact):
    row = exact(
        """mov $2, %edx; 1: mov $data, %esi; mov $100, %ecx
                   2: mov (%rsi), %rax; add $64, %rsi; dec %ecx; jnz 2b; dec %edx; jnz 1b"""
    )
    assert row["instruction_cnt"] == 1 + 2 * (2 + 100 * 4 + 2) + 3
    # Each step starts 57 bytes after the last one's last byte. Going back to the start is 6343.
    assert pick(row, "stride_mem_read_local_stride_") == {
        "64": 198,
        "512": 198,
        "4096": 198,
        "32768": 199,
        "262144": 199,
    }
    assert pick(row, "memfootprint_num_") == {
        "64-byte_blocks_data": 100,
        "4KB_pages_data": 2,
        "64-byte_blocks_instr": 1,
        "4KB_pages_instr": 1,
    }
    assert pick(row, "memstackdist_") == {
        "mem_access": 200,
        "cold_ref": 100,
        "acc_cnt_2^6-2^7": 100,
    }
    assert (row["branch_cnt"], row["branch_taken_cnt"]) == (202, 199)


def test_local_strides_follow_each_operand(exact):
    row = exact(
        """mov $data, %esi; mov $50, %ecx
                   1: mov %rax, (%rsi); mov %rax, 65536(%rsi); add $8, %rsi; dec %ecx; jnz 1b"""
    )
    assert (
        row["stride_mem_write_local_stride_0"] == 0 and row["stride_mem_write_local_stride_8"] == 98
    )
    assert pick(row, "stride_mem_write_global_stride_") == {"262144": 99}


def test_a_straddling_read_counts_on_both_sides(exact):
    row = exact("mov data+4092, %rax")
    assert (
        row["memfootprint_num_64-byte_blocks_data"],
        row["memfootprint_num_4KB_pages_data"],
    ) == (2, 2)
    assert pick(row, "memstackdist_") == {"mem_access": 2, "cold_ref": 2}


@pytest.mark.parametrize(
    "link, parallel",
    [
        ("add $1, %rax", 1),
        ("incq data", 1),
        ("add $1, %al; add $1, %rax", 1),
        ("inc %rax; inc %rbx; inc %rcx; inc %rdx", 4),
    ],
)
def test_ilp_is_the_number_of_chains(exact, link, parallel):
    row = exact(f".rept 2000; {link}; .endr")
    assert row["instruction_cnt"] / row["ilp_cycle_count_win_size_32"] == pytest.approx(
        parallel, rel=0.02
    )


def test_register_ages_and_uses(exact):
    row = exact("mov $1, %ebx; mov %ebx, %esi; nop; mov %ebx, %edx; mov $2, %ebx; mov %r9, %r10")
    assert pick(row, "reg_") == {
        "total_reg_use": 2,
        "total_reg_age": 3,
        "reg_age_cnt_1": 1,
        "reg_age_cnt_2": 1,
        **{f"reg_age_cnt_{age}": 2 for age in (4, 8, 16, 32, 64)},
    }


def test_a_pattern_is_predicted_once_it_fits_the_history(exact):
    row = exact("mov $100, %edx; 1: mov $7, %ecx; 2: dec %ecx; jnz 2b; dec %edx; jnz 1b")
    assert row["ppm_PAs_mispred_cnt_4bits"] >= 100 and row["ppm_PAs_mispred_cnt_8bits"] < 30


@pytest.mark.skipif(not shutil.which("valgrind"), reason="needs valgrind")
def test_counts_agree_with_lackey(assemble):
    small = assemble(
        """mov $data, %esi; mov $300, %ecx; 1: add (%rsi), %rbx; call 2f; add %rbx, 512(%rsi)
                        add $24, %rsi; dec %ecx; jnz 1b; jmp 3f
                        2: push %rbx; pop %rdx; add %rdx, %rbx; ret; 3:"""
    )
    trace = subprocess.run(
        ["valgrind", "--tool=lackey", "--trace-mem=yes", "--vex-guest-chase=no", small],
        capture_output=True,
        text=True,
        check=True,
    ).stderr
    kinds = re.findall(r"^ ?([ILSM]) +[0-9a-f]+,\d+$", trace, re.MULTILINE)
    row = only(rows("mica", "--exact", "--", small))
    assert row["instruction_cnt"] == kinds.count("I") == 3006
    assert row["stride_mem_read_cnt"] == kinds.count("L") + kinds.count("M")
    assert row["stride_mem_write_cnt"] == kinds.count("S") + kinds.count("M")


def test_every_splits_a_run_into_phases(assemble):
    small = assemble(".rept 100; nop; .endr; .rept 100; push %rax; .endr")
    found = rows("mica", "--exact", "--every", 100, "--", small)
    assert [
        (row["interval"], row["instruction_cnt"], row["itypes_nop_cnt"], row["itypes_stack_cnt"])
        for row in found
    ] == [(1, 100, 100, 0), (2, 100, 0, 100), (3, 3, 0, 0)]
    assert len(hptop("mica", "--exact", "--every", 100, "--", small).stdout.splitlines()) == 2 + 3


def test_normalize_gives_ratios(exact):
    row = exact("nop", "--normalize")
    assert (row["instruction_cnt"], row["itypes_nop_cnt"], row["itypes_arith_cnt"]) == (
        4,
        0.25,
        0.5,
    )
    assert row["stride_mem_read_local_stride_8"] is None


def test_the_report_gives_the_miss_ratio_by_cache_size(assemble):
    report = hptop(
        "mica",
        "--exact",
        "--",
        assemble(
            """mov $4, %edx; 1: mov $data, %esi; mov $100, %ecx
                   2: mov (%rsi), %rax; add $64, %rsi; dec %ecx; jnz 2b; dec %edx; jnz 1b"""
        ),
    ).stdout
    for pattern in (
        r"^Exact: 1620 instructions",
        r"^mem_read +400 +24\.7",
        r"^instructions per cycle",
        r"^PAs",
        r"^reads, same instruction +0\.0 +0\.0 +99\.2",
        r"^data +6\.2K +8\.0K",
        r"^4\.0K +100\.0",
        r"^8\.0K or more +25\.0",
    ):
        assert re.search(pattern, report, re.MULTILINE), (pattern, report)


def test_csv_rows_are_appended_under_one_header(assemble, tmp_path):
    small, path = assemble("push %rax; mov data, %rax"), tmp_path / "runs.csv"
    for name in "first", '=a,"b"':
        hptop("mica", "--exact", "--name", name, "-o", path, "--", small)
        path.write_bytes(path.read_bytes().rstrip())
    header, first, second = csv.reader(path.read_text().splitlines())
    expected = only(rows("mica", "--exact", "--name", "first", "--", small))
    assert header == HEADER and first == [str(expected[name]) for name in HEADER]
    assert second[0] == '\'=a,"b"' and path.stat().st_mode & 0o777 == 0o600


def test_a_file_with_another_header_is_left_alone(tmp_path):
    path, before = tmp_path / "other.csv", ",".join(HEADER) + ",more\n"
    path.write_text(before)
    assert "another header" in refusal(
        "mica", "--exact", "-o", path, "--", "touch", tmp_path / "ran", status=1
    )
    assert path.read_text() == before and not (tmp_path / "ran").exists()


@needs_root
@pytest.mark.parametrize("kind", ["link", "hard link", "file", "fifo"])
def test_what_another_user_left_at_the_csv_s_name_is_refused(assemble, tmp_path, kind):
    path, other = tmp_path / "runs.csv", tmp_path / "other"
    other.touch()
    {
        "link": lambda: path.symlink_to(other),
        "hard link": lambda: os.link(other, path),
        "file": path.touch,
        "fifo": lambda: os.mkfifo(path),
    }[kind]()
    if kind != "hard link":
        os.lchown(path, NOBODY, NOBODY)
    message = refusal("mica", "--exact", "-o", path, "--", assemble("nop"), status=1)
    assert "another user" in message or "hard links" in message
    assert path.stat().st_size == other.stat().st_size == 0


def test_a_reader_s_lock_on_the_csv_does_not_hang_a_run(assemble, tmp_path):
    path = tmp_path / "runs.csv"
    path.touch()
    with open(path) as reader:
        fcntl.flock(reader, fcntl.LOCK_EX)
        hptop("mica", "--exact", "-o", path, "--", assemble("nop"))
        assert only(list(csv.DictReader(reader)))["instruction_cnt"] == "4"


@pytest.mark.parametrize(
    "arguments, status, words",
    [
        ([], 2, "nothing to measure"),
        (["--exact", "-p", "1"], 2, "--exact takes only"),
        (["--every", "5", "--", "true"], 2, "needs --exact"),
        (["--duty", "0", "--", "true"], 2, "percentage"),
        (["--format", "csv", "--", "true"], 2, "sampled"),
        (["--exact", "--duty", "5", "--", "true"], 2, "for sampling"),
        (["--exact", "--", "/no/such/program"], 127, "cannot run"),
        (["--", "sleep", "0.1"], 1, "--exact"),
    ],
)
def test_refusals(arguments, status, words):
    assert words in refusal("mica", *arguments, status=status)


@needs_root
def test_another_users_process_is_refused_at_once(workload):
    target = workload("load", "name", "owned")
    assert "CAP_SYS_PTRACE" in refusal("mica", "-p", target.pid, status=1, unprivileged=True)


@pytest.mark.parametrize(
    "code, status",
    [
        ("mov $60, %eax; mov $7, %edi; syscall", 7),
        ("int3", 128 + signal.SIGTRAP),
        ("mov 0, %rax", 128 + signal.SIGSEGV),
    ],
)
def test_the_command_keeps_its_fate(assemble, tmp_path, code, status):
    assert (
        "Exact"
        in hptop(
            "mica", "--exact", "--", assemble("nop;" + code), status=status, cwd=tmp_path
        ).stdout
    )


def test_exact_follows_threads_children_stops_and_signals(tmp_path):
    result = hptop("mica", "--exact", "-o", tmp_path / "out.json", "--", SUBJECT, "family")
    child, parent = parse_rows((tmp_path / "out.json").read_text())
    assert result.stdout == "signals 2 wrong 0\n"
    assert child["pid"] != parent["pid"] and child["instruction_cnt"] > 1024 * 5


def test_exact_leaves_masks_handlers_and_flags_alone():
    assert hptop("mica", "--exact", "-o", "/dev/null", "--", SUBJECT, "wary", 5).stdout.endswith(
        "wrong 0\n"
    )


def test_exact_shows_progress_and_reports_when_interrupted(screen):
    terminal = screen("mica", "--exact", "--", SUBJECT, "steady", 1 << 40, lines=100)
    terminal.wait_for(r"instructions in .*Ctrl-C")
    terminal.press("C-c")
    terminal.wait_for("Instruction mix")
