"""What the tests of hptop mica share."""

import pathlib
import platform
import re

import pytest

from support import BUILD, TOP, hptop, parse_rows, program

needs_mica = pytest.mark.skipif(
    platform.machine() != "x86_64" or "#define HAVE_ZYDIS" not in (BUILD / "config.h").read_text(),
    reason="needs x86-64 and Zydis",
)

SUBJECT = program("subject")
HEADER = (TOP / "tests/support/mica-header.csv").read_text().strip().split(",")


def status_of(pid, field):
    return re.search(
        rf"^{field}:\s+(\S+)", pathlib.Path(f"/proc/{pid}/status").read_text(), re.MULTILINE
    )[1]


def sample_enough(*arguments, process):
    """Samples for longer and longer, as few steps fit the duty on a loaded machine."""
    for seconds in 0.5, 2, 8, 32:
        result = hptop(
            "mica", "--format", "json", "--duty", 50, "-t", seconds, *arguments, status=None
        )
        for row in parse_rows(result.stdout):
            if row["process"] == process and row["instruction_cnt"] >= 2000:
                return row
    pytest.fail(f"too few samples: {result.stderr}")
