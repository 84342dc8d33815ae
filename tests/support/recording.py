"""A reader and a writer that follow docs/recording-format.md, and share no code with hptop."""

import collections
import ctypes
import struct
import subprocess
import zlib

from support import BUILD

SYNC = b"\x89hpto\0"
HEADER = struct.Struct("<6sBBIIQqII")
STAMP = struct.Struct("<qqB3f")
KEY, FRAME, SUMMARY, NOTE, TRACE = 1, 2, 128, 129, 130
HOST, CGROUP, PROCESS, THREAD = 0, 4, 7, 8
OWNERS = {4: 4, 5: 4, 6: 4, THREAD: PROCESS}
GAUGE, COUNTER, TEXT, HISTOGRAM, DERIVED = range(5)
KNOWN = 1

Record = collections.namedtuple("Record", "position end version type back sequence wall payload")
Event = collections.namedtuple("Event", "type context cpu time tid other values text")
Metric = collections.namedtuple(
    "Metric", "name title help formula kind unit show sum flags scale ceiling"
)


def find_header(data, position=0):
    while 0 <= (position := data.find(SYNC, position)) <= len(data) - HEADER.size:
        if zlib.crc32(data[position : position + 36]) == HEADER.unpack_from(data, position)[-1]:
            return position
        position += 1
    return None


def records(data):
    position = 0
    while (position := find_header(data, position)) is not None:
        _, version, kind, length, back, sequence, wall, payload_sum, _ = HEADER.unpack_from(
            data, position
        )
        end = position + HEADER.size + length
        payload = data[position + HEADER.size : end]
        if end <= len(data) and zlib.crc32(payload) == payload_sum and find_header(payload) is None:
            yield Record(position, end, version, kind, back, sequence, wall, payload)
            position = end
        else:
            position += 1


class Input:
    def __init__(self, data):
        self.data, self.at = data, 0

    def __bool__(self):
        return self.at < len(self.data)

    def take(self, size):
        assert self.at + size <= len(self.data)
        self.at += size
        return self.data[self.at - size : self.at]

    def fixed(self, layout):
        return struct.unpack(layout, self.take(struct.calcsize(layout)))

    def varint(self):
        value = shift = 0
        while (byte := self.take(1)[0]) & 0x80:
            value, shift = value | (byte & 0x7F) << shift, shift + 7
        return value | byte << shift

    def difference(self, base):
        zigzag = self.varint()
        return (base + (zigzag >> 1 ^ -(zigzag & 1)) + 2**63) % 2**64 - 2**63

    def sized(self):
        return Input(self.take(self.varint()))

    def rows(self):
        rows = []
        for _ in range(self.varint()):
            rows.append((rows[-1] + 1 if rows else 0) + self.varint())
        return rows


class Stream:
    """The zstd stream of one chunk."""

    class Buffer(ctypes.Structure):
        _fields_ = [
            ("data", ctypes.c_char_p),
            ("size", ctypes.c_size_t),
            ("position", ctypes.c_size_t),
        ]

    def __init__(self):
        self.zstd = ctypes.CDLL("libzstd.so.1")
        self.zstd.ZSTD_createDStream.restype = ctypes.c_void_p
        self.context = ctypes.c_void_p(self.zstd.ZSTD_createDStream())

    def __del__(self):
        self.zstd.ZSTD_freeDStream(self.context)

    def unpack(self, packed):
        size = packed.varint()
        data, plain = packed.data[packed.at :], ctypes.create_string_buffer(size + 1)
        source, target = self.Buffer(data, len(data), 0), self.Buffer(
            ctypes.addressof(plain), size + 1, 0
        )
        self.zstd.ZSTD_decompressStream(self.context, ctypes.byref(target), ctypes.byref(source))
        assert (source.position, target.position) == (len(data), size)
        return Input(plain.raw[:size])


class Row:
    def __init__(self, key):
        self.key, self.owner = key, None
        self.cells = {}  # only those that are known
        self.growth = {}  # of the counters that this frame lists: amount and microseconds


class Frame:
    def __init__(self):
        self.metrics = collections.defaultdict(list)
        self.tables = collections.defaultdict(dict)

    def apply(self, changes):
        for table in self.tables.values():
            for row in table.values():
                row.growth.clear()
        added = changes.sized()
        while added:
            one = added.sized()
            self.metrics[one.varint()].append(
                Metric(
                    *(one.sized().data.decode() for _ in range(4)),
                    *(one.varint() for _ in range(5)),
                    *one.fixed("<2d"),
                )
            )
        while changes:
            entity, section = changes.varint(), changes.sized()
            self.reshape(entity, section)
            while section:
                self.fill(
                    self.tables[entity], self.metrics[entity][section.varint()], section.sized()
                )

    def remove(self, entity, number):
        if self.tables[entity].pop(number, None):
            for member in (member for member, owner in OWNERS.items() if owner == entity):
                for orphan in [n for n, row in self.tables[member].items() if row.owner == number]:
                    self.remove(member, orphan)

    def reshape(self, entity, section):
        for number in section.rows():
            self.remove(entity, number)
        added, key, owner = section.rows(), (0, 0), 0
        for number in added:
            key = (section.difference(key[0]), section.difference(key[1]))
            self.tables[entity][number] = Row(key)
        for number in added:
            self.tables[entity][number].owner = owner = section.difference(owner)

    def fill(self, table, metric, column):
        numbers, known, value, span = column.rows(), [], 0, 0
        for number, state in zip(numbers, column.take(len(numbers))):
            if state == KNOWN:
                known.append(table[number])
            else:
                table[number].cells.pop(metric.name, None)
        before = [row.cells.get(metric.name, 0) for row in known]
        for row in known:
            if metric.kind not in (TEXT, HISTOGRAM):
                value = column.difference(row.cells.get(metric.name, value))
            elif size := column.varint():
                value = column.take(size - 1)
            row.cells[metric.name] = value
        for row, old in zip(known, before) if metric.kind == COUNTER else ():
            span = column.difference(span)
            row.growth[metric.name] = (row.cells[metric.name] - old, span)

    def value(self, entity, row, name):
        """What hptop shows for a metric of the row's own, or None."""
        metric = next(metric for metric in self.metrics[entity] if metric.name == name)
        raw = row.cells.get(name)
        if raw is None or metric.kind in (TEXT, HISTOGRAM):
            return raw
        if metric.show == 5:
            return max(self.boot / 1e9 - raw * metric.scale, 0)
        if metric.kind == GAUGE or metric.show == 4:
            return raw * metric.scale
        amount, span = row.growth.get(name, (0, 1))
        if amount < 0 and metric.flags & 6:
            amount = 0 if metric.flags & 2 else amount % 2**32
        if not span or amount < 0:
            return None
        shown = amount * metric.scale * {1: 1e6 / span, 2: 1e8 / span, 3: 1}[metric.show]
        return min(shown, metric.ceiling or shown)


def frames(data):
    """Yields one Frame, changed each time."""
    chunk = None
    for record in records(data):
        if record.type == KEY:
            chunk, sequence, stream, frame = record.position, record.sequence, Stream(), Frame()
            frame.apply(stream.unpack(Input(record.payload)))
        elif (
            record.type == FRAME
            and record.position - record.back == chunk
            and record.sequence == sequence
        ):
            payload = Input(record.payload)
            frame.boot, frame.interval, frame.flags, *frame.loads = payload.fixed(STAMP.format)
            frame.apply(stream.unpack(payload))
            frame.record = record
            sequence += 1
            yield frame


def notes(data):
    """The kind, time and text of each."""
    return [
        (note.varint(), *note.fixed("<q"), note.sized().data.decode())
        for note in (Input(record.payload) for record in records(data) if record.type == NOTE)
    ]


def summarised(data):
    """The position, wall milliseconds, flags and loads of each frame that a summary lists."""
    for record in (record for record in records(data) if record.type == SUMMARY):
        entries, position, wall, boot = Input(record.payload), record.position - record.back, 0, 0
        while entries:
            step, is_note = divmod(entries.varint(), 2)
            position += step
            if not is_note:
                wall, boot = entries.difference(wall), entries.difference(boot)
                yield position, wall, *entries.fixed("<B3f")


def events(data):
    zstd = ctypes.CDLL("libzstd.so.1")
    for record in (record for record in records(data) if record.type == TRACE):
        size = zstd.ZSTD_getFrameContentSize(record.payload, ctypes.c_size_t(len(record.payload)))
        batch, time = Stream().unpack(Input(varint(size) + record.payload)), 0
        while batch:
            yield Event(
                batch.varint(),
                batch.varint(),
                batch.varint(),
                time := batch.difference(time),
                batch.difference(0),
                batch.difference(0),
                [batch.difference(0) for _ in range(3)],
                batch.sized().data,
            )


def varint(value):
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + varint(value >> 7)


def difference(value):
    return varint(value * 2 if value >= 0 else -value * 2 - 1)


def sized(data):
    return varint(len(data)) + data


def metric_bytes(entity, name, kind, unit=0, show=0, formula="", later_fields=b"", scale=1):
    texts = b"".join(
        sized(text.encode()) for text in (name, name.upper(), f"Help for {name}", formula)
    )
    traits = bytes([kind, unit, show, 0, 0]) + struct.pack("<2d", scale, 0)
    return sized(varint(entity) + texts + traits + later_fields)


def record_bytes(kind, payload, back=0, sequence=0, wall=0, version=1, missing=0):
    """Its header claims `missing` bytes more than it has."""
    length = len(payload) + missing
    header = HEADER.pack(SYNC, version, kind, length, back, sequence, wall, zlib.crc32(payload), 0)[
        :36
    ]
    return header + struct.pack("<I", zlib.crc32(header)) + payload


def chunk_bytes(key, *changes, between=b""):
    """Frames a second apart, in zstd's uncompressed blocks. `between` is put before each."""

    def block(plain, start=b""):
        parts = (plain[at : at + (1 << 17)] for at in range(0, len(plain), 1 << 17))
        return (
            varint(len(plain))
            + start
            + b"".join((len(part) << 3).to_bytes(3, "little") + part for part in parts)
        )

    data = record_bytes(
        KEY, block(key, start=b"\x28\xb5\x2f\xfd\x00\x50"), sequence=1, wall=10**9
    )
    for number, plain in enumerate(changes, 1):
        data += between
        data += record_bytes(
            FRAME,
            STAMP.pack(number * 10**9, 10**9, 0, 0, 0, 0) + block(plain),
            len(data),
            number,
            number * 10**9,
        )
    return data


def synthesize(path, threads=20, samples=200, closed=True):
    """A recording of the invented machine of bench/synthesize.c."""
    subprocess.run(
        [
            BUILD / "bench/synthesize",
            path,
            str(threads),
            str(samples),
            *["unclosed"] * (not closed),
        ],
        check=True,
    )
    return path
