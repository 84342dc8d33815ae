"""Runs the tests marked guest(LAYOUT) in one virtual machine for each layout."""

import functools
import os
import pathlib
import shlex
import shutil
import subprocess
import sys
import tempfile
import xml.etree.ElementTree as tree

import pytest

from support import BUILD, TOP

# Each takes a noticeable time to import under emulation.
UNUSED_PLUGINS = [
    "doctest",
    "pastebin",
    "unittest",
    "nose",
    "stepwise",
    "legacypath",
    "setuponly",
    "setupplan",
]


def layout_of(item):
    marker = item.get_closest_marker("guest")
    return marker and (marker.args[0] if marker.args else "v2")


def unpack_docker():
    """The guest has no network, so Docker's packages are fetched for it. Empty if that fails."""
    return subprocess.run(
        [TOP / "tests/guest/unpack", "docker", "docker.io", "containerd"],
        stdout=subprocess.PIPE,
        text=True,
    ).stdout.strip()


@functools.cache
def run_guest(session, layout):
    """JUnit test cases by module and name, and the guest's console."""
    items = [item for item in session.items if layout_of(item) == layout]
    tests = [item.nodeid for item in items]
    docker = unpack_docker() if any("docker" in item.fixturenames for item in items) else ""
    with tempfile.TemporaryDirectory(prefix="hptop-guest-") as folder:
        script = pathlib.Path(folder, "script")
        command = [
            sys.executable,
            "-m",
            "pytest",
            "--junit-xml=/out/results.xml",
            "--color=no",
            "-vv",
            *(f"-pno:{plugin}" for plugin in UNUSED_PLUGINS),
            *tests,
        ]
        script.write_text(
            f"cd {shlex.quote(str(TOP))}\n"
            f"export HPTOP_GUEST={layout} HPTOP_BUILD={shlex.quote(str(BUILD))}\n"
            f"export HPTOP_DOCKER={shlex.quote(docker)}\n"
            f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {shlex.join(command)}\n"
        )
        # A file, so that the progress of a slow guest can be watched.
        console = pathlib.Path(folder, "console")
        with console.open("w") as output:
            subprocess.run(
                [TOP / "tests/guest/vm", script],
                stdout=output,
                stderr=output,
                env={**os.environ, "VM_OUT": folder, "VM_CGROUPS": layout},
            )
        results = pathlib.Path(folder, "results.xml")
        cases = tree.parse(results).iter("testcase") if results.exists() else []
        return {
            (case.get("classname"), case.get("name")): case for case in cases
        }, console.read_text(errors="replace")


def outcome_of(item):
    place = (str(item.path), item.location[1])
    if not shutil.which("qemu-system-x86_64") or os.uname().machine != "x86_64":
        return "skipped", (*place, "needs qemu-system-x86_64 on an x86-64 machine"), 0
    cases, console = run_guest(item.session, layout_of(item))
    case = cases.get((item.nodeid.split(".py::")[0].replace("/", "."), item.name))
    if case is None:
        return "failed", f"the guest gave no result:\n{console[-4000:]}", 0
    for child in case:
        if child.tag in ("failure", "error"):
            return "failed", child.text, float(case.get("time"))
        if child.tag == "skipped":
            return "skipped", (*place, child.get("message")), 0
    return "passed", None, float(case.get("time"))


def report(item):
    outcome, explanation, duration = outcome_of(item)
    item.ihook.pytest_runtest_logstart(nodeid=item.nodeid, location=item.location)
    item.ihook.pytest_runtest_logreport(
        report=pytest.TestReport(
            item.nodeid, item.location, {}, outcome, explanation, "call", duration=duration
        )
    )
    item.ihook.pytest_runtest_logfinish(nodeid=item.nodeid, location=item.location)
    return True
