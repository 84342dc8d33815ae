"""hptop record, and hptop dump on what it wrote."""

import fcntl
import itertools
import os
import re
import resource
import select
import shutil
import signal
import subprocess
import tarfile
import time

import pytest

from support import HPTOP, hptop, needs_root, only, parse_rows, refusal, rows, wait_until
from support import recording as format

QUICK = ("-d", "50ms")
IN_UTC = {**os.environ, "TZ": "UTC"}


@pytest.fixture
def path(tmp_path):
    return tmp_path / "test.hptop"


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """1,000 samples from midnight, with a gap of a minute at 00:06:40 and a reboot near the end."""
    return format.synthesize(tmp_path_factory.mktemp("story") / "story.hptop", samples=1000)


def written(path):
    """The records of whole frames."""
    return [
        record
        for record in format.records(path.read_bytes() if path.exists() else b"")
        if record.type == format.FRAME
    ]


def sequences(path, *options):
    return [row["seq"] for row in rows("dump", path, "-v", "host", "-c", "cpu", *options)]


def times(path, *options, **how):
    how.setdefault("env", IN_UTC)
    return [
        row["time"][11:19] for row in rows("dump", path, "-v", "host", "-c", "cpu", *options, **how)
    ]


@pytest.mark.parametrize(
    "options",
    [
        ("-v", "threads", "--format", "json"),
        ("--tree",),
        ("-v", "cgroups", "--format", "csv"),
        ("--sum-by", "user", "--format", "csv"),
        ("-v", "disks", "--format", "json"),
        ("-v", "host", "--format", "json"),
    ],
    ids=lambda options: " ".join(options),
)
def test_live_and_replayed_output_are_identical(path, spawn, options):
    spawn("sh", "-c", "while :; do sleep 0.03; done")
    live = hptop("dump", *QUICK, "-n", 4, "--record", path, *options, text=False).stdout
    assert len(written(path)) == 5 and live.count(b"\n") >= 4 * ("disks" not in options)
    assert hptop("dump", path, *options, text=False).stdout == live
    assert hptop("dump", "-", *options, input=path.read_bytes(), text=False).stdout == live


def test_a_recording_is_private_and_is_appended_to(path):
    hptop("record", "-o", path, *QUICK, "-n", 2, umask=0)
    first = path.read_bytes()
    assert path.stat().st_mode & 0o777 == 0o600
    path.chmod(0o644)
    hptop("record", "-o", path, *QUICK, "-n", 1)
    assert path.stat().st_mode & 0o777 == 0o600
    assert path.read_bytes().startswith(first)
    assert sequences(path) == [1, 2, 1]


def test_nothing_else_is_written_over_or_read(tmp_path, story):
    text, archive, empty = tmp_path / "notes.txt", tmp_path / "backup.tar", tmp_path / "empty"
    text.write_text("dear diary\n")
    empty.touch()
    with tarfile.open(archive, "w") as tar:
        tar.add(story, "story.hptop")
    for other in (text, archive):
        before = other.read_bytes()
        assert "not an hptop recording" in refusal("record", "-o", other, "-n", 1, status=1)
        assert other.read_bytes() == before
    assert "not an hptop recording" in refusal("dump", text, status=1)
    assert "not an hptop recording" in refusal("dump", "/dev/zero", status=1)
    assert "not an hptop recording" in refusal("dump", "-", input="dear diary\n", status=1)
    assert "holds no recording" in refusal("dump", empty, status=1)
    assert "holds no recording" in refusal("dump", tmp_path, status=1)
    assert "No such file" in refusal("dump", tmp_path / "missing", status=1)
    assert "would overwrite" in refusal("dump", story, "-o", story)


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        (("record",), "say where"),
        (("record", "-o", "x", "--keep", "1h"), "need a folder"),
        (("record", "-o", "x", "-G", "no-such-group"), "unknown cgroup"),
        (("record", "-o", ""), "empty"),
        (("dump", "--from", "14:05"), "need a recording"),
        (("dump", "x", "-d", "2"), "--delay is for live"),
        (("dump", "x", "--from", "25:00"), "not a point in time"),
        (("dump", "x", "--to", "2026-02-30"), "not a point"),
        (("dump", "--record", "-"), "hptop record -o -"),
    ],
)
def test_wrong_usage_leaves_no_file(tmp_path, arguments, complaint):
    assert complaint in refusal(*arguments, cwd=tmp_path)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["test.hptop", "folder/"])
def test_a_second_writer_is_refused_and_a_reader_is_not(tmp_path, spawn, name):
    target = f"{tmp_path}/{name}"
    spawn(HPTOP, "record", "-o", target, *QUICK)
    wait_until(lambda: any(len(written(file)) > 1 for file in tmp_path.rglob("*.hptop")))
    assert "another hptop is recording" in refusal("record", "-o", target, "-n", 1, status=1)
    result = hptop("dump", target, "-v", "host")
    assert "seq 1 " in result.stdout and result.stderr == ""


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP])
def test_a_signal_closes_the_recording(path, spawn, number):
    recorder = spawn("env", "--default-signal", HPTOP, "record", "-o", path, "-d", "1h")
    wait_until(lambda: written(path))
    recorder.send_signal(number)
    assert recorder.wait() == 0
    last = list(format.records(path.read_bytes()))[-1]
    assert (last.type, last.end) == (format.SUMMARY, path.stat().st_size)


def test_the_log_is_not_written_into_the_recording(path):
    assert "--log would write" in refusal("record", "-o", path, "--log", path, *QUICK, "-n", 1)
    hptop("record", "-o", path, *QUICK, "-n", 1)
    assert "--log would write" in refusal("dump", path, "--log", path)


def test_kill_9_loses_no_finished_interval(path, spawn):
    """dump prints each sample as it is taken, and so tells which there were."""
    recorder = spawn(
        HPTOP,
        "dump",
        "--record",
        path,
        "-d",
        "0.2",
        "-v",
        "host",
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )
    printed = [recorder.stdout.readline() for _ in range(3)]
    recorder.kill()
    printed += recorder.stdout.readlines()
    kept = hptop("dump", path, "-v", "host", "--format", "json").stdout.splitlines(keepends=True)
    assert kept[: len(printed) - 1] == printed[:-1]
    hptop("record", "-o", path, *QUICK, "-n", 2)
    assert sequences(path)[len(kept) :] == [1, 2]


@pytest.mark.skipif(not shutil.which("strace"), reason="needs strace")
@pytest.mark.slow
def test_samples_are_synced_while_the_recorder_waits_for_the_next(tmp_path, path):
    log = tmp_path / "calls"
    hptop(
        "record",
        "-o",
        path,
        "-d",
        "1h",
        "--",
        "sh",
        "-c",
        f"until grep -q fdatasync {log}; do sleep 0.2; done",
        prefix=["strace", "-f", "-ttt", "-P", path, "-o", log, "-e", "write,fdatasync"],
        env={**os.environ, "ASAN_OPTIONS": "detect_leaks=0"},
    )
    calls = re.findall(r"([\d.]+) (write|fdatasync)\(", log.read_text())
    assert [name for _, name in calls[:3]] == ["write", "write", "fdatasync"] and calls[-1][
        1
    ] == "fdatasync"
    assert float(calls[2][0]) - float(calls[0][0]) < 10


@pytest.mark.parametrize(
    "damage, lost",
    [
        (lambda data, frames: data[: frames[-1].end - 5], 1),
        (lambda data, frames: data[: frames[-1].position + 5], 1),
        (lambda data, frames: b"?" + data[1:], 256),
        (lambda data, frames: bytes(4096) + data[4096:], 256),
        (lambda data, frames: data[: frames[500].end - 1] + b"?" + data[frames[500].end :], 12),
        (lambda data, frames: data + bytes(5000), 0),
    ],
    ids=[
        "cut payload",
        "cut header",
        "first byte",
        "first block",
        "middle",
        "zeros after a power loss",
    ],
)
def test_damage_is_reported_and_appended_to(path, story, damage, lost):
    def read():
        result = hptop("dump", path, "-v", "host", "--format", "csv", "-c", "cpu,mem_used")
        return result.stdout.splitlines(), result.stderr

    shutil.copy(story, path)
    intact, _ = read()
    path.write_bytes(damage(story.read_bytes(), written(story)))
    left, warning = read()
    assert "damaged or cut short in 1 place;" in warning
    assert set(left) <= set(intact) and len(intact) - len(left) == min(lost, 255)
    hptop("record", "-o", path, *QUICK, "-n", 2)
    appended, _ = read()
    assert appended[:-2] == left and [line.split(",")[1] for line in appended[-2:]] == ["1", "2"]


def size_of_a_start(path):
    hptop("record", "-o", path, *QUICK, "-n", 1, "-p", os.getpid())
    size = path.stat().st_size
    path.unlink()
    return size


def test_a_failed_write_leaves_a_valid_recording(path):
    limit = size_of_a_start(path) + 1500
    message = refusal(
        "record",
        "-o",
        path,
        *QUICK,
        "-p",
        os.getpid(),
        status=1,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)),
    )
    assert "File too large" in message and "intact" in message
    assert list(format.records(path.read_bytes()))[-1].end == path.stat().st_size
    assert len(written(path)) >= 2 and "damaged" not in hptop("dump", path).stderr
    assert "No space left" in refusal("record", "-o", "/dev/full", status=1)


@needs_root
def test_a_full_disk_is_named_and_leaves_a_valid_recording(tmp_path, path):
    if subprocess.run(["unshare", "-m", "true"], capture_output=True).returncode:
        pytest.skip("cannot make a mount namespace")
    script = (
        f'mount -t tmpfs -o size={size_of_a_start(path) + 1000} none . && cd "$PWD" && '
        f'"$0" record -o full/ -d 50ms -p {os.getpid()}; echo $?; '
        '"$0" dump full -v host --format json'
    )
    result = subprocess.run(
        ["unshare", "-m", "sh", "-c", script, HPTOP], cwd=tmp_path, capture_output=True, text=True
    )
    status, _, dumped = result.stdout.partition("\n")
    assert (
        status == "1"
        and "No space left on device" in result.stderr
        and "damaged" not in result.stderr
    )
    assert parse_rows(dumped)[0]["seq"] == 1


def test_a_folder_keeps_to_its_size_at_all_times_and_removes_only_its_own(tmp_path, path, spawn):
    limit = 4 * size_of_a_start(path)
    folder = tmp_path / "folder"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    format.synthesize(folder / "earlier.hptop")
    recorder = spawn(
        HPTOP,
        "record",
        "-o",
        folder,
        *QUICK,
        "-p",
        os.getpid(),
        "--max-size",
        limit,
        "--keep",
        "2s",
    )

    def has_gone_round():
        recorder.send_signal(signal.SIGSTOP)
        assert os.WIFSTOPPED(os.waitpid(recorder.pid, os.WUNTRACED)[1])
        files = sorted(folder.glob("hptop-*"))
        assert sum(file.stat().st_size for file in files) <= limit
        recorder.send_signal(signal.SIGCONT)
        return files and int(files[0].name.split("-")[1]) > 2

    wait_until(has_gone_round)
    recorder.terminate()
    assert recorder.wait() == 0
    assert (folder / "notes.txt").exists() and len(written(folder / "earlier.hptop")) == 200
    kept = sequences(folder)[198:]
    assert kept[0] > 1 and kept == list(range(kept[0], kept[-1] + 1))
    assert "raise --max-size" in refusal(
        "record", "-o", f"{tmp_path}/small/", "--max-size", "1K", status=1
    )


def test_a_folder_keeps_the_time_asked_for_and_little_more(tmp_path):
    folder = tmp_path / "folder"
    format.synthesize(f"{folder}/")
    old = list(folder.iterdir())
    assert folder.stat().st_mode & 0o777 == 0o700 and old[0].stat().st_mode & 0o777 == 0o600
    if written(old[-1])[-1].wall > time.time_ns():
        pytest.skip("the clock is set to before the synthetic recording")
    hptop("record", "-o", folder, *QUICK, "-n", 16, "--keep", "0.4")
    files = [written(file) for file in sorted(folder.iterdir())]
    end = files[-1][-1]
    assert not old[0].exists() and end.sequence == 16 and files[0][0].sequence > 1
    assert end.wall - files[0][-1].wall <= 0.4e9
    first = next(format.frames(min(folder.iterdir()).read_bytes()))
    assert end.wall - (first.record.wall - first.interval) > 0.399e9


def test_a_pipe_carries_samples_as_they_are_taken(spawn):
    recorder = spawn(
        HPTOP, "record", "-o", "-", *QUICK, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )
    assert [
        row["seq"] for row in rows("dump", "-", "-v", "host", "-n", 3, stdin=recorder.stdout)
    ] == [1, 2, 3]
    recorder.stdout.close()
    assert (recorder.wait(), recorder.stderr.read()) == (0, b"")


@pytest.mark.slow
def test_a_stalled_pipe_becomes_a_gap_and_does_not_block_a_signal(path, spawn):
    def stalled():
        reader, writer = os.pipe()
        fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
        process = spawn(
            HPTOP,
            "record",
            "-o",
            "-",
            *QUICK,
            "--history",
            "64K",
            stdout=writer,
            stderr=subprocess.PIPE,
        )
        os.close(writer)
        return process, open(reader, "rb", buffering=0)

    (drained, pipe), (stuck, unread) = stalled(), stalled()
    spawn(
        "sh",
        "-c",
        "while :; do sh -c 'sleep 0.06' $(head -c 1500 /dev/urandom | base64 -w 0); done",
    )
    select.select([unread], [], [])
    stuck.terminate()
    assert stuck.wait() == 1 and b"nothing is reading it" in stuck.stderr.read()
    unread.close()
    data, pauses = bytearray(), (2**n for n in itertools.count())

    def stall_and_catch_up():
        time.sleep(next(pauses) if data else 0)
        now, start = time.time_ns(), len(data)
        while not any(
            record.type == format.FRAME and record.wall > now
            for record in format.records(data[start:])
        ):
            data.extend(pipe.read(4096) or pytest.fail("the recorder ended"))
        return format.notes(bytes(data))

    with pipe:
        wait_until(stall_and_catch_up, "a gap")
        drained.terminate()
        path.write_bytes(data + pipe.readall())
    assert format.notes(bytes(data))[0][0] == 2 and b"samples were dropped" in drained.stderr.read()
    numbers = sequences(path)
    assert (
        numbers == sorted(numbers)
        and numbers[-1] > len(numbers)
        and hptop("dump", path).stderr == ""
    )


def test_a_command_sets_the_duration_and_the_status(path):
    hptop("record", "-o", path, "--", "sh", "-c", "exit 3", status=3)
    assert sequences(path)


def test_a_narrowed_recording_holds_nothing_else_and_says_so(path, spawn):
    wanted, _ = spawn("sh", "-c", "while :; do :; done", "wanted-name"), spawn(
        "sh", "-c", "read x; :", "secret-name", stdin=subprocess.PIPE
    )
    hptop("record", "-o", path, *QUICK, "-n", 4, "-p", wanted.pid)
    result = hptop("dump", path, "-v", "threads", "--format", "json")
    threads = parse_rows(result.stdout)
    assert [row["tid"] for row in threads] == [wanted.pid] * 4 and max(
        row["cpu"] for row in threads
    ) > 0
    assert f"recorded with -p {wanted.pid}" in result.stderr
    assert only(rows("dump", path, "-v", "host"), seq=1)["recorded_scope"] == f"-p {wanted.pid}"
    texts = {
        value
        for frame in format.frames(path.read_bytes())
        for table in frame.tables.values()
        for row in table.values()
        for value in row.cells.values()
        if isinstance(value, bytes)
    }
    assert any(b"wanted-name" in text for text in texts) and not any(
        b"secret-name" in text for text in texts
    )
    assert "no process" in refusal("record", "-o", path, "-p", 2**22 - 1, status=1)


def test_a_cgroup_is_recorded_with_its_ancestors_and_without_its_siblings(path, spawn, make_cgroup):
    parent = make_cgroup()
    wanted, sibling = make_cgroup("wanted", parent), make_cgroup("sibling", parent)
    inside = spawn("sleep", "60", cgroup=wanted)
    spawn("sleep", "60", cgroup=sibling)
    hptop("record", "-o", path, *QUICK, "-n", 1, "-G", wanted.path)
    assert [row["pid"] for row in rows("dump", path)] == [inside.pid]
    assert {row["cgroup"] for row in rows("dump", path, "-v", "cgroups")} == {
        "/",
        parent.path,
        wanted.path,
    }


def test_a_cgroup_may_appear_late_in_a_recording(path, story):
    hptop("record", "-o", path, *QUICK, "-n", 1)
    path.write_bytes(path.read_bytes() + story.read_bytes())
    result = hptop(
        "dump", path, "-G", "/batch.service", "-v", "cgroups", "-n", 2, "--format", "json"
    )
    assert [row["cgroup"] for row in parse_rows(result.stdout)] == ["/batch.service"] * 2
    assert "names no one cgroup before" in result.stderr
    assert "unknown cgroup" in refusal("dump", story, "-G", "nowhere")


@pytest.mark.parametrize(
    "options, first, last",
    [
        (("--from", "00:05", "--to", "0:05:02"), "00:05:00", "00:05:02"),
        (("--from", "2026-03-01 00:04:16", "-n", 2), "00:04:16", "00:04:17"),
        (
            ("--from", "2026-03-01T01:00:30.000+01:00", "--to", "2026-03-01t00:00:31z"),
            "00:00:30",
            "00:00:31",
        ),
        (("--from", "+90s", "-t", "10s"), "00:01:30", "00:01:39"),
        (("--from", "-3s"), "00:19:35", "00:19:38"),
        (("--to", "+2"), "00:00:01", "00:00:02"),
        (("--from", "23:59", "--to", "00:00:01"), "00:00:01", "00:00:01"),
        (("--from", "00:07", "--to", "00:07:41"), "00:07:40", "00:07:41"),
    ],
)
def test_from_and_to(story, options, first, last):
    found = times(story, *options)
    assert (found[0], found[-1]) == (first, last)
    if "-3s" not in options:
        with subprocess.Popen(["cat", story], stdout=subprocess.PIPE) as cat:
            assert times("-", *options, stdin=cat.stdout) == found


def test_times_are_local_and_bad_ranges_are_explained(story):
    assert times(story, "--from", "19:05", "-n", 1, env={**os.environ, "TZ": "EST5"}) == [
        "00:05:00"
    ]
    assert "it runs from 2026-03-01 00:00:00 to 2026-03-01 00:19:38" in refusal(
        "dump", story, "--from", "2026-03-02", status=1, env=IN_UTC
    )
    assert "later than --to" in refusal("dump", story, "--from", "+10s", "--to", "+5s")
    with subprocess.Popen(["cat", story], stdout=subprocess.PIPE) as cat:
        assert "end of a pipe" in refusal("dump", "-", "--from", "-1m", stdin=cat.stdout)


def test_one_thread_as_csv_is_one_command(story, tmp_path):
    hptop(
        "dump",
        story,
        "-v",
        "threads",
        "--comm",
        "compactor",
        "-u",
        "service",
        "-c",
        "cpu",
        "-o",
        tmp_path / "t.csv",
    )
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert len(lines) == 1 + 998
    assert (
        max(lines[1:], key=lambda line: float(line.split(",")[3]))
        == "2026-03-01T00:02:12.000Z,132,1,100"
    )


def test_progress_is_shown_on_a_terminal_but_no_recording(screen, path):
    terminal = screen("record", "-o", path, *QUICK, columns=200)
    terminal.wait_for(r"Recording to .*: ([2-9]|\d\d+) samples, [\d.]+[KM]")
    terminal.press("C-c")
    assert terminal.exit_status() == 0
    assert screen("record", "-o", "-").exit_status() == 2
