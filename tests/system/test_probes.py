"""hptop trace --probe and --graph."""

import re
import shutil
import signal

import pytest

from support import (
    hptop,
    needs_root,
    only,
    refusal,
    rows,
)
from support.tracefs import in_tracefs
from support.tracing import CALLS, release, summary, table

pytestmark = [needs_root, pytest.mark.usefixtures("tracing_is_built")]


def test_a_probe_times_nested_functions_in_children(tmp_path):
    command = tmp_path / "a program"
    shutil.copy(CALLS, command)
    found = rows(
        "trace",
        "--with-summary",
        "--probe",
        f"{command}:outer",
        "--probe",
        f"{command}:inner",
        "--",
        "sh",
        "-c",
        '"$0" nest 5; true',
        command,
    )
    outer, inner = (only(table(found, "probes"), function=name) for name in ("outer", "inner"))
    assert (outer["calls"], inner["calls"]) == (5, 10)
    assert outer["total"] > inner["total"] and inner["min"] >= 0.001
    assert [line["result"] for line in table(found, "lines") if line["function"] == "outer"] == [
        2,
        4,
        6,
        8,
        10,
    ]
    assert not table(found, "syscalls")


@pytest.mark.parametrize("successor", ["trace", "sched"])
def test_probes_are_removed_at_the_end_or_by_the_next_start(trace, held, successor):
    arguments = ("--probe", f"{CALLS}:outer", "-p", held().pid)
    killed, living = trace(*arguments), trace(*arguments)

    def owners():
        pids = re.findall(r":hptop_(\d+)_", in_tracefs("cat dynamic_events"))
        return [each for each in (killed, living) if str(each.process.pid) in pids]

    assert owners() == [killed, living]
    killed.process.kill()
    killed.process.wait()
    hptop(successor, "--", CALLS)
    assert owners() == [living]
    living.end(signal.SIGHUP)
    assert not owners()


@pytest.mark.guest("v2")
def test_a_kernel_function_is_probed():
    found = summary("--probe", "ksys_write", "--", CALLS, "file", "/dev/null")
    assert only(found, table="probes", function="ksys_write")["calls"] == 2
    assert not in_tracefs("cat dynamic_events")


@pytest.mark.guest("v2")
def test_a_call_graph_is_drawn_and_every_setting_put_back(trace, held):
    settings = (
        "grep . current_tracer set_graph_function set_ftrace_pid max_graph_depth "
        "trace_clock tracing_on options/function-fork options/funcgraph-irqs"
    )
    before = in_tracefs(settings)
    process = held("file", "/dev/null")
    killed = trace("--graph", "vfs_write", "-p", process.pid)
    assert "another hptop" in refusal("trace", "--graph", "vfs_read", "--", CALLS, status=1)
    killed.process.kill()
    killed.process.wait()
    assert in_tracefs(settings) != before
    running = trace("--graph", "vfs_write", "--depth", 2, "-p", process.pid, "--", "sleep", 999)
    release(process)
    found = running.end()
    assert in_tracefs(settings) == before
    assert {(line["tid"], line["comm"]) for line in found} == {(process.pid, "calls")}
    assert [line["function"] for line in found if line["depth"] == 0] == ["vfs_write"] * 2
    assert [
        line["function"] for line in found if line["function"] in ("write_null", "pipe_write")
    ] == ["write_null", "pipe_write"]
    assert max(line["depth"] for line in found) == 1 and all(line["duration"] > 0 for line in found)


@pytest.mark.guest("v2")
def test_a_call_graph_counts_its_losses(trace, held):
    process = held("known", 2000)
    running = trace(
        "--graph",
        "__x64_sys_chdir",
        "--depth",
        4,
        "--buffer",
        "4K",
        "-p",
        process.pid,
        "--",
        "sleep",
        999,
    )
    running.suspend()
    release(process)
    running.process.send_signal(signal.SIGCONT)
    found = running.end()
    graphs = sum(line["depth"] == 0 for line in table(found, "lines"))
    assert 0 < graphs < 200 and only(found, table="lost")["count"] > 2 * (200 - graphs)
