"""hptop mica's sampling, and that its targets come to no harm."""

import os
import pathlib
import re
import signal
import subprocess
import time

import pytest

from support import HPTOP, PATIENCE, hptop, only, parse_rows, rows, wait_until
from support.mica import HEADER, SUBJECT, needs_mica, sample_enough, status_of

pytestmark = needs_mica

MIX = [name for name in HEADER if name.startswith("itypes_") and name != "itypes_instruction_cnt"]


def ptrace_scope():
    setting = pathlib.Path("/proc/sys/kernel/yama/ptrace_scope")
    return int(setting.read_text()) if setting.exists() else 0


may_attach = pytest.mark.skipif(
    os.geteuid() != 0 and ptrace_scope() > 0, reason="Yama forbids attaching"
)


def test_the_sampled_mix_of_a_child_is_near_the_exact_one():
    intervals = rows("mica", "--exact", "--normalize", "--every", 3000, "--", SUBJECT, "steady", 2)
    script = f"{SUBJECT} steady 0 >/dev/null & trap 'kill $!' TERM; wait"
    sampled = sample_enough("--normalize", "--", "sh", "-c", script, process="subject")
    assert sampled["sampled"] is True
    assert max(abs(sampled[name] - intervals[-3][name]) for name in MIX) < 0.03


@may_attach
def test_sampled_threads_compute_the_same(workload):
    target = workload("subject", "hash", 3)
    sample_enough("-p", target.pid, process="subject")
    target.terminate()
    assert re.fullmatch(rb"rounds [1-9]\d* wrong 0\n", target.stdout.read())


@may_attach
def test_a_sampled_report_says_so_and_states_the_risk(workload):
    target = workload("subject", "steady", 0)
    result = wait_until(
        lambda: (
            run := hptop("mica", "-p", target.pid, "--duty", 50, "-t", 0.3, status=None)
        ).stdout
        and run
    )
    assert result.stdout.startswith("Sampled") and "Working set (a lower bound)" in result.stdout
    assert "can kill the target" in result.stderr


@may_attach
def test_sampling_loses_no_signal_and_interrupts_no_call(workload, spawn):
    target = workload("subject", "wary")
    sampler = spawn(
        HPTOP,
        "mica",
        "-p",
        target.pid,
        "--duty",
        100,
        "--burst",
        50,
        "--format",
        "json",
        stdout=subprocess.PIPE,
    )
    sent = 0
    for _ in range(10):
        wait_until(lambda: any(status_of(target.pid, "TracerPid") != "0" for _ in range(100)))
        for _ in range(20):
            target.send_signal(signal.SIGRTMIN)
            sent += 1
    wait_until(lambda: int(status_of(target.pid, "ShdPnd"), 16) == 0)
    target.terminate()
    assert target.stdout.read() == b"signals %d wrong 0\n" % sent
    assert (
        sampler.wait(PATIENCE) == 0
        and only(parse_rows(sampler.stdout.read().decode()))["instruction_cnt"]
    )


@may_attach
def test_a_sleeping_thread_is_never_woken(workload):
    target = workload("load", "name", "sleeper")
    wait_until(lambda: status_of(target.pid, "State") == "S")
    before = status_of(target.pid, "voluntary_ctxt_switches")
    assert (
        "found running"
        in hptop("mica", "-p", target.pid, "--duty", 100, "-t", 0.2, status=1).stderr
    )
    assert status_of(target.pid, "voluntary_ctxt_switches") == before


def runs_on_alone(pid):
    wait_until(lambda: status_of(pid, "TracerPid") == "0")
    clock = ~pid << 3 | 2
    start = time.clock_gettime(clock)
    wait_until(lambda: time.clock_gettime(clock) > start + 0.01)


@may_attach
@pytest.mark.parametrize("stopped", [False, True])
def test_the_target_survives_kill_9_of_hptop(workload, spawn, stopped):
    target = workload("subject", "steady", 0)
    sampler = spawn(
        HPTOP,
        "mica",
        "-p",
        target.pid,
        "--duty",
        100,
        "--burst",
        100000,
        start_new_session=True,
        stderr=subprocess.PIPE,
    )
    wait_until(lambda: status_of(target.pid, "TracerPid") != "0")
    if stopped:
        target.send_signal(signal.SIGSTOP)
    os.killpg(sampler.pid, signal.SIGKILL)
    sampler.stderr.read()  # The helper holds this open until it has ended.
    if stopped:
        wait_until(lambda: status_of(target.pid, "State") == "T")
        target.send_signal(signal.SIGCONT)
    runs_on_alone(target.pid)
    target.terminate()
    assert target.wait(PATIENCE) == 0


def test_a_command_stepped_exactly_survives_kill_9_of_hptop(spawn):
    stepper = spawn(
        HPTOP,
        "mica",
        "--exact",
        "--every",
        1000,
        "--format",
        "json",
        "--",
        SUBJECT,
        "steady",
        0,
        stdout=subprocess.PIPE,
    )
    pid = only(parse_rows(stepper.stdout.readline().decode()))["pid"]
    try:
        while stepper.stdout.readline() not in (b"ready\n", b""):
            pass
        stepper.kill()
        runs_on_alone(pid)
    finally:
        os.kill(pid, signal.SIGTERM)
    assert stepper.stdout.read().splitlines()[-1].isdigit()


@pytest.mark.guest("v2")
def test_an_ordinary_user_samples_a_commands_children_under_yama():
    setting = pathlib.Path("/proc/sys/kernel/yama/ptrace_scope")
    before = setting.read_text()
    setting.write_text("1")
    try:
        script = "(while :; do :; done) & trap 'kill $!' TERM; wait"
        assert rows("mica", "--duty", 100, "-t", 1, "--", "sh", "-c", script, unprivileged=True)
    finally:
        setting.write_text(before)
