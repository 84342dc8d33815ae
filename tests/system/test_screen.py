"""The screen, driven in a real terminal."""

import os
import pathlib
import re
import signal
import time
import unicodedata

import pytest

from support import HPTOP, needs_root, wait_until
from support.machine import Machine


@pytest.fixture(scope="module")
def zoo(tmp_path_factory):
    """Options for a known machine, on which web's CPU rises by 10 each second."""
    machine = Machine(tmp_path_factory.mktemp("zoo"))
    for second in range(4):
        snapshot = machine.snapshot()
        snapshot.cpus({0: [50 * second, 0, 0, 50 * second] + [0] * 6})
        snapshot.task(10, "nginx", tids=[10, 11], ppid=1, cpu=0.125 * second, rss=2 << 30)
        snapshot.task(20, "nginx", ppid=10, cpu=0.05 * second)
        snapshot.task(30, "web", ppid=1, cpu=0.05 * second * (second + 1))
    return ["--snapshots", machine.folder]


@pytest.fixture
def known(screen, zoo):
    terminal = screen(*zoo)
    terminal.wait_for(r"^ +30 +root +S +30\.0")
    return terminal


def pids(terminal):
    return [
        int(pid)
        for pid in re.findall(r"^ +(\d+) +(?:[-\d]+ +)?root ", terminal.text(), re.MULTILINE)
    ]


def expect_pids(terminal, wanted):
    wait_until(lambda: pids(terminal) == wanted, lambda: f"{wanted} on:\n{terminal.text()}")


def selected(terminal):
    """The first number on the line that is drawn inverse."""
    match = re.search(r"\x1b\[7m(?:\x1b\[\d+m)* +(\d+) ", terminal.text(colour=True))
    return match and int(match[1])


def click(terminal, text, button=0):
    lines = terminal.text().splitlines()
    y = next(number for number, line in enumerate(lines) if text in line)
    x = lines[y].index(text) + 2
    if terminal.property("mouse_sgr_flag") == "1":
        report = f"\x1b[<{button};{x};{y + 1}M\x1b[<{button};{x};{y + 1}m".encode()
    else:
        report = b"".join(b"\x1b[M" + bytes([32 + code, 32 + x, 33 + y]) for code in (button, 3))
    terminal.tmux("send-keys", "-H", *(f"{byte:x}" for byte in report))


def test_every_view_shows_and_q_quits(screen):
    terminal = screen("-d", 0.2, columns=80, lines=24)
    terminal.wait_for(r"LIVE.*self \d")
    for key, title in zip("123456", ["COMMAND", "TID", "CGROUP", "R-WAIT", "IOWAIT%", "INTERFACE"]):
        terminal.press(key)
        terminal.wait_for(rf"\[{key} \w+\][\s\S]*{title}")
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_sorting_and_the_cursor_keeping_its_row(known):
    expect_pids(known, [30, 10, 20, 1])
    known.press("Down", "Down", "m")
    expect_pids(known, [10, 1, 20, 30])
    known.press("c", "I")
    expect_pids(known, [1, 20, 10, 30])
    assert selected(known) == 20
    known.press("<", "<", "<")
    known.wait_for("PID▴")


def test_the_mouse(known):
    click(known, "RSS")
    expect_pids(known, [10, 1, 20, 30])
    click(known, "web")
    wait_until(lambda: selected(known) == 30)
    click(known, "2 Threads")
    known.wait_for(r"\[2 Threads\]")


def test_the_order_can_always_be_seen(known):
    known.press("b")
    known.wait_for("READ/s▾ +WRITE/s▾")
    known.press("F6")
    known.type("faults_major\n")
    known.wait_for("MAJFLT/s▾.*COMMAND")
    known.press("H", "m")
    known.wait_for(r"\[2 Threads\]\s.*\n.*RSS▾.* NAME")
    known.press("F2")
    known.type("mem_rss \n")
    known.wait_for("sorted by mem_rss")


def test_a_sequence_that_terminfo_lacks_is_not_taken_for_keys(known):
    known.type("\x1b[2;99~m")
    known.wait_for(r"LIVE[\s\S]*\[1 Processes\].*\n.*RSS▾")


def test_a_prompt_is_edited_in_the_middle(known):
    known.press("F4")
    known.type("pu > 2é0")
    known.press("Left", "BSpace", "Home", "c", "Enter")
    known.wait_for("filter: cpu > 20 +2 rows")


def test_a_command_that_does_not_fit_loses_its_folder(screen, tmp_path):
    machine = Machine(tmp_path)
    for _ in range(2):
        machine.snapshot().task(7, "cc1", cmdline="/usr/lib/gcc/x86_64-linux-gnu/12/cc1\0-I/a\0")
    terminal = screen("--snapshots", machine.folder, columns=80)
    terminal.wait_for(r"\d cc1 -I/a$")
    terminal.resize(200, 30)
    terminal.wait_for(r" /usr/lib/gcc/x86_64-linux-gnu/12/cc1 -I/a$")


def test_each_cpu_has_a_meter(known):
    known.press("5")
    meter = known.wait_for(r"yes +(█+)\S?(░+)$")
    assert abs(len(meter[1]) - len(meter[2])) <= 1


def test_a_sum_opens_whatever_quotes_its_name_holds(screen, tmp_path):
    machine = Machine(tmp_path)
    for second in range(2):
        snapshot = machine.snapshot()
        snapshot.task(7, "\"' or 'i", cpu=second)
    terminal = screen("--snapshots", machine.folder, "--sum-by", "comm")
    terminal.wait_for(r"or 'i +1 +100")
    terminal.press("Enter")
    expect_pids(terminal, [7])


def test_filters_apply_as_typed_and_errors_are_shown(known):
    known.type("/ngi")
    expect_pids(known, [10, 20])
    known.press("Escape")
    expect_pids(known, [30, 10, 20, 1])
    known.type("/cpuu > 20\n")
    known.wait_for("did you mean 'cpu'")
    known.press("C-u")
    known.type("cpu > 20\n")
    known.wait_for("filter: cpu > 20 +2 rows")


def test_tree_and_folding(known):
    known.press("F5")
    known.wait_for(r"▾ init\n.*├─ web\n.*└▾ nginx\n.*  └─ nginx")
    known.press("Down", "Down", "-")
    known.wait_for("└▸ nginx")
    expect_pids(known, [1, 30, 10])
    known.press("+")
    expect_pids(known, [1, 30, 10, 20])


def test_sums_open_into_their_rows(known):
    known.press("g", "g")
    known.wait_for(r"^ nginx +2 +30\.0")
    known.press("m", "Enter")
    expect_pids(known, [10, 20])


def test_opening_down_to_a_thread(known):
    known.press("Down", "Enter")
    known.wait_for(r"Processes › process 10 \(nginx\)")
    expect_pids(known, [10, 11])
    known.press("Down", "Enter")
    known.wait_for(r"thread 11 \(nginx\)[\s\S]*cpu +12\.5%")
    known.press("End")
    known.wait_for("io_wait: the kernel's accounting for it is switched off")
    known.press("Escape", "Escape")
    expect_pids(known, [30, 10, 20, 1])


def test_choosing_columns(known):
    known.type("Cppid \n")
    known.wait_for(r"COMMAND +PPID")


def test_stepping_through_history_with_a_frozen_order(known):
    known.press("F", "T", "T")
    known.wait_for(r"00:16:41 +PAUSED[\s\S]*^ +30 +root +S +10\.0")
    assert pids(known) == [30, 10, 20, 1]
    known.press("F")
    expect_pids(known, [10, 30, 20, 1])
    known.press("t")
    known.wait_for(r"^ +30 +root +S +20\.0")
    known.press("L")
    known.wait_for(r"00:16:43 +LIVE")


def test_help_explains_columns(known):
    known.resize(120, 120)
    known.press("?")
    known.wait_for(r"freeze the order[\s\S]*cpu_wait: Time runnable[\s\S]*tasks +on")


def test_narrow_screens_drop_columns_and_scroll_to_them(known):
    known.resize(50, 20)
    known.wait_for_no("AGE")
    assert "COMMAND" in known.text() and "CPU%" in known.text()
    known.press(*["Right"] * 12)
    known.wait_for("AGE")


def test_ascii_and_no_colour(screen, zoo):
    terminal = screen(*zoo, "--tree", LC_ALL="C", NO_COLOR="1")
    terminal.wait_for(r"30\.0.*\|- web")
    assert terminal.text().isascii()
    assert not re.search(r"\x1b\[(\d+;)*(3[0-8]|4[0-8])[;m]", terminal.text(colour=True))


def cells(text):
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text)


def test_wide_and_hostile_names_line_up(screen, tmp_path):
    machine = Machine(tmp_path)
    for _ in range(2):
        snapshot = machine.snapshot()
        for pid, name in enumerate(["日本語", "🔥fire", "\x1b[2J\u009b"], 7777777):
            snapshot.task(pid, name)
    terminal = screen("--snapshots", machine.folder, "-c", "comm,pid")
    terminal.wait_for(r"\\x1b\[2J\\xc2\\x9b +7777779")
    assert len({cells(line) for line in terminal.text().splitlines() if "777777" in line}) == 1


def test_columns_hold_on_a_huge_machine(screen, tmp_path):
    machine = Machine(tmp_path)
    for second in range(2):
        snapshot = machine.snapshot()
        snapshot.cpus({cpu: [100 * second] + [0] * 9 for cpu in range(128)})
        snapshot.task(4194000, "big", tids=range(4194000, 4194128), cpu=second, rss=4 << 40)
    terminal = screen("--snapshots", machine.folder, columns=80, lines=24)
    row = terminal.wait_for(r"^ 4194000 +root +S +12800 .* 4\.0T .*big")[0]
    titles = terminal.wait_for(r"^ +PID .*")[0]
    assert row.index("4.0T") + 4 == titles.index("RSS") + 3


def test_every_size_from_one_cell(known):
    for keys in (["1"], ["Enter", "Enter"], ["?"], ["1", "C"], ["Escape", "/", "x", ">", "Enter"]):
        known.press(*keys)
        for size in [(1, 1), (2, 2), (3, 11), (200, 1), (9, 4), (30, 10), (61, 12), (300, 90)]:
            known.resize(*size)
            known.press("C-l")
    known.press("Escape", "1")
    expect_pids(known, [30, 10, 20, 1])


def state_of(pid):
    try:
        return pathlib.Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]
    except OSError:
        return "Z"


def test_ctrl_z_and_sigterm_restore_the_terminal(screen):
    terminal = screen(command=["bash", "--norc", "-i"], PS1="prompt>", HISTFILE="/dev/null")
    terminal.type(f"{HPTOP} -d 0.1\n")
    terminal.wait_for("LIVE")
    terminal.press("C-z")
    terminal.wait_for("Stopped")
    assert terminal.property("alternate_on") == "0"
    terminal.type("jobs -p; sleep 0.5; fg\n")
    pid = int(terminal.wait_for(r"^\d+$")[0])
    terminal.wait_for("LIVE")
    os.kill(pid, signal.SIGTERM)
    terminal.wait_for_no("LIVE")
    terminal.type("stty -a | grep -o ' echo '; echo status $?\n")
    terminal.wait_for("^status 0")
    assert (terminal.property("alternate_on"), terminal.property("cursor_flag")) == ("0", "1")


@pytest.mark.parametrize(
    "prefix", [[], ["sh", "-c", "trap '' HUP; exec \"$0\""]], ids=["hup", "nohup"]
)
def test_it_ends_when_the_terminal_goes_away(screen, prefix):
    terminal = screen(command=[*prefix, HPTOP])
    terminal.wait_for("LIVE")
    terminal.tmux("kill-server")
    wait_until(lambda: state_of(terminal.pid) == "Z", "hptop to end")


def test_renice_and_signal_after_confirming(screen, workload):
    victim = workload("load", "name", "victim")
    terminal = screen("-p", victim.pid, "-d", 0.1)
    terminal.wait_for("name victim")
    terminal.type("r17\n")
    terminal.wait_for(rf"Set nice 17 for process {victim.pid} \(victim\)")
    terminal.type("y")
    terminal.wait_for(r" 1 +17 ")
    terminal.type("k\nn")
    terminal.wait_for_no("Send")
    assert victim.poll() is None and os.getpriority(os.PRIO_PROCESS, victim.pid) == 17
    terminal.press("F9")
    terminal.type(f"{signal.SIGUSR1:d}\ny")
    assert victim.wait(10) == -signal.SIGUSR1


@needs_root
def test_a_signal_never_reaches_the_pid_s_next_owner(screen, tmp_path):
    script = (
        'sleep 999 & first=$!; (read go <"$1"; kill -9 $first; '
        "while [ -e /proc/$first ]; do :; done; sleep 0.1; "
        "echo $((first - 1)) >/proc/sys/kernel/ns_last_pid; "
        'sleep 998 & echo $first $! >"$1"; wait'
        ') & "$0" -p $first </dev/tty'
    )
    gate = tmp_path / "gate"
    os.mkfifo(gate)
    terminal = screen(
        command=[
            "unshare",
            "--pid",
            "--kill-child",
            "--mount-proc",
            "bash",
            "-c",
            script,
            HPTOP,
            gate,
        ]
    )
    terminal.wait_for("sleep 999")
    terminal.type("k\n")
    terminal.wait_for("Send SIGTERM")
    gate.write_text("go\n")
    assert len(set(gate.read_text().split())) == 1
    terminal.type("y")
    terminal.wait_for("has exited[\\s\\S]*")
    terminal.wait_for("sleep 998")


def test_read_only(screen, workload):
    victim = workload("load", "name", "victim")
    terminal = screen("-p", victim.pid, "--read-only")
    terminal.wait_for("name victim")
    terminal.press("k")
    terminal.wait_for("--read-only")


def test_attaching_narrows_and_measures_against_the_limit(screen, workload, make_cgroup):
    cgroup = make_cgroup()
    if not cgroup.file("cpu.max") and not cgroup.file("cpu.cfs_quota_us"):
        pytest.skip("the cpu controller is off")
    cgroup.limit_cpu(0.2)
    inside = workload("load", "spin", 2, cgroup=cgroup)
    terminal = screen("-v", "cgroups", "-f", cgroup.path[1:], "-d", 0.5)
    terminal.wait_for(rf"^ +{cgroup.path[:16]}")
    terminal.press("a", "1")
    terminal.wait_for(r"of 20%.*throttled +(100|[6-9]\d)%")
    expect_pids(terminal, [inside.pid])
    terminal.press("A")
    wait_until(lambda: len(pids(terminal)) > 1)


def test_a_small_history_drops_the_oldest(screen, workload):
    workload("crowd", 10, 30, 100, 30, 60)
    terminal = screen("--history", "64K", "-d", 0.05, "-v", "threads")
    started = terminal.wait_for(r"(\d\d:\d\d:\d\d) +LIVE")[1]

    def oldest_is_later():
        time.sleep(0.5)
        terminal.press("L")
        terminal.type("T" * 200)
        terminal.wait_for("oldest")
        return terminal.wait_for(r"(\d\d:\d\d:\d\d) +PAUSED")[1] != started

    wait_until(oldest_is_later)
