"""The format, against a reader and a writer that know only its description."""

import collections
import gzip
import json
import math
import random

import pytest

from support import TOP, hptop, needs_root, parse_rows, refusal, rows
from support import recording as format
from support.recording import difference, metric_bytes, record_bytes, sized, varint

VERSION_1 = TOP / "tests/recordings/version-1.hptop"


def compare_with_dump(path, view, entity, label):
    """Checks each stored column of each row, and returns how many values were above zero."""
    dumped = iter(rows("dump", path, "-v", view, "-s", label))
    nonzero = 0
    for frame in (frame for frame in format.frames(path.read_bytes()) if not frame.flags & 1):
        for row in sorted(frame.tables[entity].values(), key=lambda row: row.cells[label]):
            shown = next(dumped)
            assert (shown["seq"], shown["interval"]) == (
                frame.record.sequence,
                pytest.approx(frame.interval / 1e9),
            )
            for name in row.cells.keys() & shown.keys():
                value = frame.value(entity, row, name)
                if isinstance(value, bytes):
                    assert not value.isascii() or shown[name] == value.decode(), name
                else:
                    assert shown[name] == (
                        value if value is None else pytest.approx(value, 1e-5, 1e-5)
                    ), name
                    nonzero += bool(value)
    assert next(dumped, None) is None
    return nonzero


def test_another_reader_gets_the_same_values_from_this_machine(tmp_path):
    path = tmp_path / "real.hptop"
    hptop(
        "record",
        "-o",
        path,
        "-d",
        "50ms",
        "--history",
        "64K",
        "--",
        "sh",
        "-c",
        "for i in 1 2 3 4 5 6; do sleep 0.06; done",
    )
    assert compare_with_dump(path, "threads", format.THREAD, "tid") > 20
    assert compare_with_dump(path, "procs", format.PROCESS, "pid") > 20


def test_version_1_reads_as_it_did_when_it_was_written():
    expected = json.loads(gzip.decompress(VERSION_1.with_suffix(".json.gz").read_bytes()))
    for view, wanted in expected.items():
        result = hptop(
            "dump",
            VERSION_1,
            "-v",
            view,
            "--format",
            "csv",
            "-c",
            ",".join(wanted[0].split(",")[3:]),
        )
        assert (result.stdout.splitlines(), result.stderr) == (wanted, "")
    assert compare_with_dump(VERSION_1, "threads", format.THREAD, "tid") > 1000


def test_summaries_and_notes_are_as_described(tmp_path):
    for data in (
        VERSION_1.read_bytes(),
        format.synthesize(tmp_path / "new.hptop", samples=600).read_bytes(),
    ):
        stamps = [
            (frame.record.position, frame.record.wall // 10**6, frame.flags, *frame.loads)
            for frame in format.frames(data)
        ]
        assert len(stamps) > 256 and math.isnan(stamps[0][-1])
        assert repr(list(format.summarised(data))) == repr(stamps)
        assert format.notes(data) == [(0, stamps[len(stamps) // 4][1] * 10**6, "deploy")]


@needs_root
def test_another_reader_counts_the_switches_that_sched_does(tmp_path):
    path = tmp_path / "trace.hptop"
    result = hptop("sched", "--save", path, "--", "sleep", "0.05", status=None)
    if result.returncode:
        pytest.skip(result.stderr)
    events, tables = list(format.events(path.read_bytes())), rows("sched", path)
    assert (events[0].type, events[-1].type) == (1, 2)
    assert [event.time for event in events] == sorted(event.time for event in events)
    assert any(event.type == 12 and event.text.endswith(b"/sleep") for event in events)
    switches = collections.Counter(event.cpu for event in events if event.type == 8)
    assert switches and switches == {
        row["processor"]: row["switches"]
        for row in tables
        if row["table"] == "cpus" and row["switches"]
    }


def host_section(shape, *columns):
    return varint(format.HOST) + sized(
        shape + b"".join(varint(number) + sized(cells) for number, cells in columns)
    )


def one_cell(*numbers):
    return b"\1\0\1" + b"".join(map(difference, numbers))


NO_ROWS = b"\0\0"
FIRST_ROW = b"\0" + b"\1\0" + difference(0) + difference(0) + difference(-1)
KEY = sized(
    metric_bytes(format.HOST, "zorks", format.COUNTER, show=1, later_fields=b"not yet invented")
    + metric_bytes(format.HOST, "kilozorks", format.DERIVED, formula="zorks / 1000")
    + metric_bytes(format.HOST, "strange", kind=99)
    + metric_bytes(77, "alien", format.GAUGE)
) + host_section(FIRST_ROW, (0, one_cell(1000, 0)))
GROWTH = (
    sized(b"")
    + host_section(NO_ROWS, (0, one_cell(500, 250000)), (2, b"?"))
    + varint(77)
    + sized(b"???")
)
NEW_METRIC = sized(metric_bytes(format.HOST, "late", format.GAUGE)) + host_section(
    NO_ROWS, (3, one_cell(7))
)


def test_metrics_that_hptop_never_knew_are_shown(tmp_path):
    path = tmp_path / "future.hptop"
    path.write_bytes(
        format.chunk_bytes(KEY, GROWTH, NEW_METRIC, between=record_bytes(250, b"optional"))
    )
    assert [
        (row["zorks"], row["kilozorks"], row["strange"]) for row in rows("dump", path, "-v", "host")
    ] == [(2000, 2, None), (0, 0, None)]
    assert [row["late"] for row in rows("dump", path, "-v", "host", "--from", "+1s")] == [7]
    assert hptop("dump", path, "-v", "host").stderr == ""


@pytest.mark.parametrize(
    "record", [record_bytes(1, b"?", version=2), record_bytes(3, b"?")], ids=["version", "type"]
)
def test_what_needs_a_newer_hptop_is_named(tmp_path, record):
    path = tmp_path / "newer.hptop"
    path.write_bytes(record)
    assert "needs a newer hptop" in refusal("dump", path, status=1)
    assert "needs a newer hptop" in refusal("record", "-o", path, "-n", 1, status=1)
    assert path.read_bytes() == record
    path.write_bytes(format.chunk_bytes(KEY, GROWTH) + record)
    result = hptop("dump", path, "-v", "host", "--format", "json", status=1)
    assert json.loads(result.stdout)["zorks"] == 2000 and "needs a newer hptop" in result.stderr


@pytest.mark.parametrize(
    "forged",
    [
        sized(b"") + host_section(b"\0" + varint(2**60)),
        sized(b"") + host_section(b"\0\1" + varint(2**19)),
        sized(b"") + host_section(NO_ROWS, (900, one_cell(1))),
        sized(b"") + host_section(NO_ROWS, (0, one_cell(1, -5))),
        varint(2**63),
        sized(metric_bytes(format.HOST, "more", format.GAUGE) * 1100),
        sized(b"") + host_section(NO_ROWS, (0, one_cell(1, 1)), (0, one_cell(1, 1))),
        sized(b"") + host_section(NO_ROWS) * 2,
        sized(b"".join(metric_bytes(entity, "wide", format.COUNTER) * 30 for entity in (1, 2)))
        + b"".join(
            varint(entity) + sized(b"\0\1" + varint(2**19 - 1) + b"\0\0\1") for entity in (1, 2)
        ),
    ],
    ids=[
        "row count",
        "row number",
        "column",
        "span",
        "length",
        "metrics",
        "column twice",
        "table twice",
        "cells",
    ],
)
def test_forged_frames_are_damage_although_their_checksums_hold(tmp_path, forged):
    path = tmp_path / "forged.hptop"
    path.write_bytes(
        format.chunk_bytes(KEY, GROWTH, forged, GROWTH) + format.chunk_bytes(KEY, GROWTH)
    )
    result = hptop("dump", path, "-v", "host", "--format", "csv", "-c", "zorks")
    assert [line.split(",")[1:] for line in result.stdout.splitlines()[1:]] == [
        ["1", "1", "2000"]
    ] * 2
    assert "damaged" in result.stderr


def headers_that_claim_the_rest(count=100000):
    return b"".join(
        record_bytes(format.SUMMARY, b"", missing=40 * (count - 1 - i)) for i in range(count - 1)
    ) + bytes(40)


def senseless_chunks_that_point_far_back(count=20000):
    senseless = format.chunk_bytes(b"\0", b"\xff")
    return b"".join(
        senseless + record_bytes(200, b"", i * (len(senseless) + 40) + len(senseless))
        for i in range(count)
    )


def many_rows(count, key_step, *columns):
    shape = (
        b"\0" + varint(count) + bytes(count) + key_step * count + difference(-1) + bytes(count - 1)
    )
    cells = b"".join(
        varint(number) + sized(varint(count) + bytes(count) + b"\1" * count + values)
        for number, values in enumerate(columns)
    )
    return format.chunk_bytes(
        sized(metric_bytes(2, "text", format.TEXT) * len(columns))
        + varint(2)
        + sized(shape + cells),
        b"\0",
    )


def keys_that_an_unsalted_hash_confuses():
    return many_rows(500000, difference(2**64 - 0x9E3779B97F4A7C15) + difference(1))


def one_long_text_in_every_cell(count=500000):
    return many_rows(
        count, difference(1) + b"\0", *[varint(16385) + b"x" * 16384 + bytes(count - 1)] * 8
    )


@pytest.mark.parametrize(
    "forge",
    [
        headers_that_claim_the_rest,
        senseless_chunks_that_point_far_back,
        keys_that_an_unsalted_hash_confuses,
        one_long_text_in_every_cell,
    ],
)
def test_a_strangers_file_cannot_keep_the_reader_busy(tmp_path, forge):
    """Each would take minutes if work were repeated for every byte, row or chunk before it."""
    path = tmp_path / "slow.hptop"
    path.write_bytes(format.chunk_bytes(KEY, GROWTH) + forge())
    for options in ((), ("--from", "-0s"), ("--from", "+1h", "--to", "+2h")):
        result = hptop(
            "dump",
            path,
            "-v",
            "host",
            "--format",
            "json",
            *options,
            status=None,
            prefix=["prlimit", "--cpu=20"],
        )
        assert result.returncode in (0, 1)
        assert options or parse_rows(result.stdout)[0]["zorks"] == 2000


def miscast(seed):
    """The real names of metrics, with kinds, units and values that none of them has."""
    chance, schema, tables = random.Random(seed), b"", b""
    for entity, metrics in sorted(next(format.frames(VERSION_1.read_bytes())).metrics.items()):
        owner = 0 if entity in format.OWNERS and entity != format.CGROUP else -1
        section = b"\0\2\0\0" + (difference(1) + b"\0") * 2 + difference(owner) + b"\0"
        for number, metric in enumerate(metrics):
            kind = chance.choice([metric.kind, chance.randrange(5)])
            schema += metric_bytes(
                entity,
                metric.name,
                kind,
                chance.choice([metric.unit, chance.randrange(9)]),
                chance.randrange(6),
                metric.formula,
                scale=chance.choice([1, 1, 1e-300, 1e280]),
            )
            cells = b"".join(
                varint(
                    len(text := chance.choice([b"", b"\x1b[2J", b"1:9 9223372036854775807:1"])) + 1
                )
                + text
                if kind in (format.TEXT, format.HISTOGRAM)
                else difference(chance.choice([0, 1, -1, 2**63 - 1, -(2**63)]))
                for _ in range(2)
            )
            spans = (difference(1) + b"\0") * (kind == format.COUNTER)
            section += varint(number) + sized(b"\2\0\0\1\1" + cells + spans)
        tables += varint(entity) + sized(section)
    return format.chunk_bytes(b"\0", sized(schema) + tables, b"\0", b"\0")


@pytest.mark.parametrize("seed", range(3))
def test_known_names_with_strange_meanings_crash_nothing(tmp_path, screen, seed):
    path = tmp_path / "miscast.hptop"
    path.write_bytes(miscast(seed))
    commands = [
        ("report",),
        ("report", "-o", tmp_path / "report.html"),
        ("dump", "--tree"),
        ("dump", "--sum-by", "user"),
        ("dump", "-G", "/"),
    ]
    commands += [
        ("dump", "-v", view, "--format", output)
        for output in ("text", "json")
        for view in ("procs", "threads", "cgroups", "disks", "cpus", "nets", "host", "findings")
    ]
    printed = 0
    for command in commands:
        result = hptop(*command, path, status=None)
        assert (
            result.returncode in (0, 1, 2) and "\x1b" not in result.stdout + result.stderr
        ), command
        assert all(
            line.startswith("hptop: ") and "damaged" not in line
            for line in result.stderr.splitlines()
        )
        printed += bool(result.stdout)
    assert printed > 10
    terminal = screen("replay", path)
    terminal.wait_for("PAUSED")
    for view in "123456":
        terminal.press(
            view, "t", "F5", "i", "Escape", "Enter", "T", "g", "]", "a", "A", "Escape", "Escape"
        )
    terminal.press("q", "q")
    assert terminal.exit_status() == 0
