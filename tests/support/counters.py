"""What the tests of perf counters share."""

import os
import pathlib
import shlex
import subprocess

import pytest

from support import only, program
from support.cgroups import hierarchies

SETTING = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
PARANOID = int(SETTING.read_text()) if SETTING.exists() else None

needs_perf = pytest.mark.skipif(
    PARANOID is None or (os.geteuid() != 0 and PARANOID > 0),
    reason="needs root, or perf_event_paranoid below 1",
)
needs_paranoid_2 = pytest.mark.skipif(PARANOID != 2, reason="needs perf_event_paranoid of 2")
needs_cpus_0_and_1 = pytest.mark.skipif(
    not {0, 1} <= os.sched_getaffinity(0), reason="needs CPUs 0 and 1"
)


def value(found, event):
    return only(found, event=event)["value"]


def perf_controllers():
    """The hierarchies in which a cgroup gets a row and counters."""
    if not {"unified", "perf_event"} & set(hierarchies()):
        pytest.skip("no hierarchy has the perf_event controller")
    return ["unified", "perf_event", "cpuacct"]


def toucher(workload, idle_threads=0, **options):
    """A process that takes page faults on request."""
    return workload("counted", "serve", idle_threads, stdin=subprocess.PIPE, bufsize=0, **options)


def touch(process, pages):
    process.stdin.write(b"%d\n" % pages)
    assert process.stdout.readline() == b"done\n"


def pretending(mounts, descriptors=None):
    """A command prefix that binds files over others in private, and preloads the fake PMU."""
    if subprocess.run(["unshare", "--mount", "true"], capture_output=True).returncode:
        pytest.skip("cannot make a mount namespace")
    steps = [shlex.join(["mount", "--bind", str(fake), real]) for real, fake in mounts.items()]
    steps += [f"ulimit -n {descriptors}"] if descriptors else []
    return [
        "unshare",
        "--mount",
        "sh",
        "-ec",
        "; ".join([*steps, 'exec "$@"']),
        "sh",
        "env",
        f"LD_PRELOAD={program('fake_pmu')}",
        f"ASAN_OPTIONS={os.environ.get('ASAN_OPTIONS', '')}:verify_asan_link_order=0",
    ]


def many_cpus(folder, count, descriptors):
    """A prefix under which the machine has that many CPUs, and that limit on open files."""
    lines = pathlib.Path("/proc/stat").read_text().splitlines(keepends=True)
    cpus = [f"cpu{number} 1 0 1 1 0 0 0 0 0 0\n" for number in range(count)]
    others = [line for line in lines if not line.startswith("cpu")]
    (folder / "stat").write_text("".join([lines[0], *cpus, *others]))
    (folder / "online").write_text(f"0-{count - 1}\n")
    return pretending(
        {"/proc/stat": folder / "stat", "/sys/devices/system/cpu/online": folder / "online"},
        descriptors,
    )


def hybrid_cpu(folder):
    """A prefix under which CPUs 0 and 1 are cores of two types."""
    for cpu, name in enumerate(["cpu_core", "cpu_atom"]):
        (folder / "pmus" / name).mkdir(parents=True)
        (folder / "pmus" / name / "cpus").write_text(f"{cpu}\n")
        (folder / "pmus" / name / "type").write_text(f"{100 + cpu}\n")
    return pretending({"/sys/bus/event_source/devices": folder / "pmus"})
