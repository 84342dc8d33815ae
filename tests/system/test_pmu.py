"""Hardware counting, with libhptop cross-built for an arm64 guest whose PMU counts exactly."""

import collections
import math
import re
import shutil
import subprocess

import pytest
from pytest import approx

from support import TOP

pytestmark = pytest.mark.slow
Result = collections.namedtuple("Result", "value running reason")


@pytest.fixture(scope="module")
def results():
    """By the probe's label and then by event."""
    for tool in "qemu-system-aarch64", "aarch64-linux-gnu-gcc", "cpio":
        if not shutil.which(tool):
            pytest.skip(f"needs {tool}")
    guest = subprocess.run(
        [TOP / "tests/guest/vm-arm64", TOP / "tests/guest/pmu_probe.c"],
        capture_output=True,
        text=True,
        errors="replace",
    )
    if guest.returncode == 77:
        pytest.skip(guest.stderr.strip())
    found = collections.defaultdict(dict)
    for label, event, value, running, reason in re.findall(
        r"RESULT (\S+) (\S+) (\S+) (\S+) ?(.*)", guest.stdout
    ):
        found[label][event] = Result(float(value), float(running), reason)
    assert guest.returncode == 0 and len(found) == 4, guest.stdout + guest.stderr
    return found


@pytest.mark.parametrize("event", ["instructions:u", "r08:u", "INST_RETIRED:u"])
def test_a_loop_counts_its_length_by_generic_raw_and_model_names(results, event):
    assert results["exact"][event] == (approx(20e6, rel=0.001), 100, "")


def test_the_default_events_give_ratios(results):
    # The emulator takes one cycle and one nanosecond for each instruction.
    assert results["default"]["IPC"].value == approx(1, rel=0.01)
    assert results["default"]["GHz"].value == approx(1, rel=0.02)
    assert 0 < results["default"]["kcycles"].value < results["default"]["cycles"].value / 10


def test_an_event_that_the_pmu_lacks_fails_alone(results):
    missing = results["exact"]["branch-misses"]
    assert math.isnan(missing.value) and missing.reason == "not supported by this CPU's PMU"


def test_multiplexed_events_scale(results):
    events = {name: each for name, each in results["multiplexed"].items() if name.endswith(":u")}
    assert len(events) == 12
    for name, each in events.items():
        assert each.value == approx(1e9, rel=0.02) and 0 < each.running < 90, name
    assert events["instructions:u"].running == events["cycles:u"].running


def test_a_cgroup_leaves_out_a_busy_neighbour(results):
    assert results["cgroup"]["instructions:u"].value == approx(20e6, rel=0.001)
