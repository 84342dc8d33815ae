"""Taking profiles, and reading them with the reference tools."""

import os
import pathlib
import re
import shutil
import subprocess

import pytest

from support import PATIENCE, hptop, program

SPLIT = program("split")
STACKS = program("stacks")


def _may_sample():
    setting = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
    return setting.exists() and (os.geteuid() == 0 or int(setting.read_text()) <= 2)


needs_sampling = pytest.mark.skipif(not _may_sample(), reason="perf events are missing or denied")


def tool(name, *arguments, **options):
    """The output of a program that has to succeed."""
    if not shutil.which(name):
        pytest.skip(f"needs {name}")
    options.setdefault("text", True)
    result = subprocess.run(
        [name, *map(str, arguments)], capture_output=True, timeout=PATIENCE * 2, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


class Stacks(dict):
    """Weights by stack, from the folded format. A stack is a tuple that starts with its process."""

    def __init__(self, text):
        pairs = (line.rsplit(" ", 1) for line in text.split("\n") if ";" in line)
        super().__init__((tuple(names.split(";")), int(weight)) for names, weight in pairs)

    def under(self, *names):
        """The weight of the stacks that have these functions, in this order."""

        def has_all(stack):
            rest = iter(stack)
            return all(name in rest for name in names)

        return sum(weight for stack, weight in self.items() if has_all(stack))

    def share(self, *names):
        return 100 * self.under(*names) / self.under()


def folded(*arguments, **options):
    result = hptop("profile", "--format", "folded", *arguments, **options)
    stacks = Stacks(result.stdout)
    stacks.stdout, stacks.stderr = result.stdout, result.stderr
    return stacks


def assert_split(heavy, light):
    """Percentages of the whole profile of tests/programs/split.c."""
    assert (heavy, light) == (pytest.approx(75, abs=3), pytest.approx(25, abs=3))


def assert_stacks_split(stacks):
    assert_split(stacks.share("main", "heavy", "work"), stacks.share("main", "light", "work"))


def assert_report_split(report):
    """Both pprofs end a line with the cumulative share and the function."""
    shares = {
        name: float(share) for share, name in re.findall(r"([\d.]+)% +(\S+)$", report, re.MULTILINE)
    }
    assert_split(shares.get("heavy"), shares.get("light"))


def go_pprof(*arguments):
    return tool("go", "tool", "pprof", *arguments)
