"""Uses the installed Python package as a caller would. It fails by raising."""

import csv
import json
import mmap
import pathlib

import hptop

PAGES = 5000
AWKWARD = '=1+1,"x"\x1b[2J\x9b\n語\udcff'
HARMLESS = '=1+1,"x"\\x1b[2J\\xc2\\x9b\\x0a語\\xff'


def raises(kind, action):
    try:
        action()
    except kind as error:
        return str(error)
    raise AssertionError(f"no {kind.__name__}")


memory = mmap.mmap(-1, PAGES * mmap.PAGESIZE, mmap.MAP_PRIVATE)
memory.madvise(mmap.MADV_NOHUGEPAGE)
with hptop.Counters(["page-faults", "cycles"]) as counters:
    for offset in range(0, len(memory), mmap.PAGESIZE):
        memory[offset] = 1
    raises(RuntimeError, counters.start)

assert abs(counters["page-faults"] / PAGES - 1) < 0.01 and counters.running("page-faults") == 100
assert list(counters) == ["page-faults", "cycles", "elapsed"] and "IPC" not in counters
assert (counters["cycles"] is None) == (counters.reason("cycles") is not None)

row = json.loads(counters.report("json", operations=PAGES, columns={"size": -1.5, "name": AWKWARD}))
assert row["size"] == -1.5 and row["name"] == HARMLESS and abs(row["page-faults"] - 1) < 0.01
table = "".join(counters.report("csv", columns={"size": size}) for size in (1, 2))
assert [(row["size"], row["name"]) for row in csv.DictReader(table.splitlines())] == [
    ("1", "'" + HARMLESS),
    ("2", "'" + HARMLESS),
]
assert f"name: {HARMLESS}\n" in counters.report()

assert "did you mean 'cycles'" in raises(ValueError, lambda: hptop.Counters("cycels"))
raises(KeyError, lambda: counters["absent"])
raises(ValueError, lambda: counters.report(operations=0))
raises(ValueError, lambda: counters.report(columns={"elapsed": 1}))
counters.close()
assert "closed" in raises(ValueError, counters.start)
assert pathlib.Path(hptop.__file__).with_name("py.typed").exists()
