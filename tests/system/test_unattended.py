"""The flight recorder, --exec, --status, --background and hptop ctl.

Requests to `hptop ctl` always name a pid, so that they reach no recorder but the test's own.
"""

import json
import os
import pathlib
import signal
import stat
import subprocess

import pytest

from support import HPTOP, hptop, needs_root, only, refusal, rows, wait_until
from support.findings import rule_for_name, write_rules

NAME = f"alarm{os.getpid()}"


class Recorder:
    def __init__(self, folder, *options):
        self.path, self.status_file = folder / "out.hptop", folder / "status.json"
        rules = write_rules(folder / "rules", text=rule_for_name(NAME))
        arguments = ["-o", self.path, "-d", 0.05, "--rules", rules, "--status", self.status_file]
        self.pid = int(hptop("record", "--background", *arguments, *options).stdout)
        self.handle = os.pidfd_open(self.pid)

    def tell(self, *request):
        hptop("ctl", *request, self.pid)

    def state(self):
        return only(rows("ctl", "list", self.pid), pid=self.pid)["state"]

    def wait_for(self, condition):
        def status():
            found = self.status_file.exists() and json.loads(self.status_file.read_text())
            return found if found and condition(found) else None

        return wait_until(status)

    def wait_for_samples(self, count):
        first = self.wait_for(bool)["seq"]
        return self.wait_for(lambda status: status["seq"] >= first + count)["seq"]

    def samples(self):
        return [row["seq"] for row in rows("dump", self.path, "-v", "host", "-c", "cpu")]


@pytest.fixture
def start_recorder(tmp_path):
    started = []

    def start(*options):
        started.append(Recorder(tmp_path, *options))
        return started[-1]

    yield start
    for recorder in started:
        try:
            signal.pidfd_send_signal(recorder.handle, signal.SIGKILL)
        except ProcessLookupError:
            pass
        os.close(recorder.handle)


def test_only_the_time_around_a_finding_is_written(start_recorder, workload):
    recorder = start_recorder("--on-finding", "--before", "0.5", "--after", "0.5")
    recorder.wait_for_samples(30)
    assert recorder.state() == "watching"
    process = workload("load", "name", NAME)
    recorder.wait_for(lambda status: status["recording"] and status["findings"])
    process.kill()
    process.wait()
    recorder.wait_for(lambda status: not status["recording"])
    last = recorder.wait_for_samples(15)
    recorder.tell("stop")

    found = [row["seq"] for row in rows("dump", recorder.path, "-v", "findings")]
    written = rows("dump", recorder.path, "-v", "host", "-c", "uptime")
    uptimes = {row["seq"]: row["uptime"] for row in written}
    first = written[0]["uptime"] - written[0]["interval"]
    assert list(uptimes) == list(range(min(uptimes), max(uptimes) + 1))
    assert uptimes[found[0]] - first >= 0.45 and max(uptimes.values()) - uptimes[found[-1]] >= 0.45
    assert 5 < min(uptimes) and max(uptimes) < last - 5


def test_flush_makes_a_flight_recorder_write_its_history(start_recorder):
    recorder = start_recorder("--on-finding")
    seen = recorder.wait_for_samples(5)
    recorder.tell("flush")
    assert recorder.samples()[:seen] == list(range(1, seen + 1))


def test_readers_say_why_a_flight_recording_is_empty(start_recorder, screen):
    recorder = start_recorder("--on-finding")
    recorder.wait_for_samples(2)
    replay = ["sh", "-c", '"$0" replay "$1"; exec sleep 60', HPTOP, recorder.path]
    screen(command=replay).wait_for("the recorder has written no sample yet")
    recorder.tell("stop")
    assert "--on-finding" in refusal("report", recorder.path, status=1)


def test_a_program_gets_each_finding_once_and_no_shell(start_recorder, workload, tmp_path):
    script = tmp_path / "on finding; $(false)"
    script.write_text(f"#!/bin/sh\ncat >>{tmp_path}/heard\nexit 3\n")
    script.chmod(0o700)
    recorder = start_recorder("--exec", script, "--log", tmp_path / "log")
    process = workload("load", "name", NAME)
    wait_until(lambda: "ended with status 3" in (tmp_path / "log").read_text())
    recorder.wait_for_samples(5)
    finding = json.loads((tmp_path / "heard").read_text())
    assert (finding["rule"], finding["culprit"]) == ("named", f"{process.pid} ({NAME})")
    assert finding["time"].endswith("Z")


def test_the_status_is_always_whole_and_private(start_recorder):
    recorder = start_recorder()
    status = recorder.wait_for(bool)
    assert (status["pid"], status["host"]["cpus"]) == (recorder.pid, os.cpu_count())
    while json.loads(recorder.status_file.read_text())["seq"] < status["seq"] + 10:
        assert stat.S_IMODE(recorder.status_file.stat().st_mode) == 0o600


def test_wait_start_mark_and_stop(start_recorder, screen):
    recorder = start_recorder("--wait")
    assert recorder.state() == "waiting" and not recorder.status_file.exists()
    assert "has not started" in refusal("ctl", "flush", recorder.pid, status=1)
    recorder.tell("start")
    recorder.wait_for_samples(2)
    assert recorder.state() == "recording"
    recorder.tell("mark", "deploy 1.4")
    seen = recorder.wait_for_samples(3)
    recorder.tell("stop")
    assert recorder.samples()[:seen] == list(range(1, seen + 1))
    assert "no recorder of yours" in refusal("ctl", "flush", recorder.pid, status=1)
    terminal = screen("replay", recorder.path)
    terminal.wait_for(r"^[ !]+M[ !]*$")
    terminal.press("}")
    terminal.wait_for("deploy 1.4")


@needs_root
def test_another_user_cannot_reach_a_recorder(start_recorder):
    recorder = start_recorder()
    message = refusal("ctl", "stop", recorder.pid, status=1, unprivileged=True)
    assert "no recorder of yours" in message

    sockets = pathlib.Path("/proc/net/unix").read_text().split()
    address = next(name for name in sockets if name.startswith(f"@hptop-control-0-{recorder.pid}-"))
    script = (
        "import contextlib, os, socket; os.setuid(65534)\n"
        "peer = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)\n"
        f"peer.connect('\\0{address[1:]}')\n"
        "with contextlib.suppress(ConnectionError): peer.send(b'stop '); assert not peer.recv(9)"
    )
    subprocess.run(["python3", "-c", script], check=True)
    assert recorder.state() == "recording"


def test_background_reports_a_failed_start(tmp_path):
    (tmp_path / "notes").write_text("mine")
    assert "notes" in refusal("record", "--background", "-o", tmp_path / "notes", status=1)


def test_the_status_never_replaces_another_file(tmp_path):
    (tmp_path / "notes").write_text("mine")
    (tmp_path / "link").symlink_to("notes")
    for name in "notes", "link", "out":
        message = refusal("record", "-o", tmp_path / "out", "--status", tmp_path / name)
        assert "would overwrite" in message
    assert (tmp_path / "notes").read_text() == "mine"
    for name in "./out", tmp_path / "out":
        message = refusal("record", "-o", "out", "--status", name, "-n", 1, cwd=tmp_path)
        assert "would overwrite" in message


@pytest.mark.parametrize(
    "arguments, cause",
    [
        (["record", "-o", "out", "--exec", "logger -t hptop"], "no shell"),
        (["record", "-o", "out", "--exec", "/", "-n", "1"], "no program"),
        (["record", "-o", "out", "--before", "1m"], "--on-finding"),
        (["record", "-o", "-", "--background"], "--background"),
        (["ctl", "stpo", "1"], "stop"),
        (["ctl", "mark"], "needs a text"),
        (["ctl", "mark", "x" * 2000, "1"], "1024"),
    ],
    ids=range(7),
)
def test_wrong_usage_writes_nothing(tmp_path, arguments, cause):
    assert cause in refusal(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


def test_a_signal_ends_a_waiting_recorder(spawn, tmp_path):
    process = spawn(HPTOP, "record", "--wait", "-o", tmp_path / "out")
    wait_until(lambda: hptop("ctl", "list", process.pid, status=None).returncode == 0)
    process.terminate()
    assert process.wait() == 0
