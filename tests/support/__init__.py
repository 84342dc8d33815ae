"""What the system tests share: running hptop, workloads and cgroups."""

import json
import os
import pathlib
import subprocess
import time

import pytest

TOP = pathlib.Path(__file__).resolve().parents[2]
BUILD = pathlib.Path(os.environ.get("HPTOP_BUILD", TOP / "build")).resolve()
HPTOP = BUILD / "hptop"
IN_GUEST = "HPTOP_GUEST" in os.environ
MIB = 1 << 20
NOBODY = 65534

# Everything takes far longer under emulation.
PATIENCE = 120 if IN_GUEST else 30

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="needs root")


def program(name):
    """A workload built from tests/programs."""
    return BUILD / "tests" / "programs" / name


def as_nobody(command):
    """The command as an ordinary user, who may be unable to reach it by its path."""
    if os.geteuid() != 0:
        return list(command)
    script = (
        f'exec 9<"$0"; exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups '
        '/proc/self/fd/9 "$@"'
    )
    return ["sh", "-c", script, *command]


def hptop(*arguments, status=0, unprivileged=False, prefix=(), timeout=PATIENCE * 2, **options):
    """Runs hptop to its end, and checks its exit status unless that is None."""
    command = [str(word) for word in (HPTOP, *arguments)]
    options.setdefault("text", True)
    if "input" not in options:
        options.setdefault("stdin", subprocess.DEVNULL)
    result = subprocess.run(
        [*prefix, *(as_nobody(command) if unprivileged else command)],
        capture_output=True,
        timeout=timeout,
        **options,
    )
    assert status in (None, result.returncode), result.stderr
    return result


def parse_rows(text):
    return [json.loads(line) for line in text.split("\n") if line]


def rows(command, *arguments, **options):
    """The JSON rows that a command prints."""
    return parse_rows(hptop(command, "--format", "json", *arguments, **options).stdout)


def refusal(*arguments, status=2, **options):
    """The one line with which hptop refuses."""
    lines = hptop(*arguments, status=status, **options).stderr.splitlines()
    assert len(lines) == 1 and lines[0].startswith("hptop: "), lines
    return lines[0]


def only(found, **wanted):
    """The one row that has these values."""
    matches = [row for row in found if all(row[key] == value for key, value in wanted.items())]
    assert len(matches) == 1, (wanted, matches or found[:5])
    return matches[0]


def mean(found, column):
    """The mean of a rate over the rows of successive intervals."""
    return sum(row[column] * row["interval"] for row in found) / sum(
        row["interval"] for row in found
    )


def wait_until(condition, what="the condition", timeout=PATIENCE):
    """Polls until the condition gives something true, and returns that."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert (
            time.monotonic() < deadline
        ), f"timed out waiting for {what() if callable(what) else what}"
        time.sleep(0.03)
    return result
