"""libhptop as it is installed, its C++ guard, the Python package and their examples."""

import csv
import importlib.util
import os
import re
import subprocess
import sys

import pytest

from support import BUILD, TOP
from support.counters import needs_perf

pytestmark = needs_perf


def output(*command, **options):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    output(
        "make",
        "-C",
        BUILD,
        f"prefix={folder}",
        "install-libLTLIBRARIES",
        "install-includeHEADERS",
        "install-pkgconfigDATA",
        "install-man3",
    )
    return folder


@pytest.fixture
def run_source(prefix, tmp_path):
    """Compiles a program as pkg-config says, and runs it."""

    def run(compiler, source, *flags):
        found = output(
            "pkg-config",
            "--cflags",
            "--libs",
            "libhptop",
            env={**os.environ, "PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"},
        ).split()
        # A sanitized library needs its run time in the program.
        sanitizers = set(
            re.findall(r"^CFLAGS = .*?(-fsanitize=\S+)", (BUILD / "Makefile").read_text(), re.M)
        )
        output(
            compiler,
            "-Wall",
            "-Wextra",
            "-Werror",
            *flags,
            *sanitizers,
            TOP / source,
            *found,
            f"-Wl,-rpath,{prefix}/lib",
            "-o",
            tmp_path / "program",
        )
        return subprocess.run([tmp_path / "program"], capture_output=True, text=True)

    return run


def test_the_header_manual_and_library_have_the_same_functions(prefix):
    def functions(path):
        return set(re.findall(r"(hptop_\w+)\(\S*[^)]", (prefix / path).read_text()))

    symbols = output("nm", "-D", "--defined-only", prefix / "lib/libhptop.so.1")
    exported = {name for name in re.findall(r" T (\S+)", symbols)}
    assert exported == {f"{name}@@HPTOP_1" for name in functions("include/hptop.h")}
    assert functions("include/hptop.h") == functions("share/man/man3/libhptop.3")
    assert not re.search(
        r" (exit|abort|errx?|stdout|stderr|printf|puts)@",
        output("nm", "-D", "--undefined-only", prefix / "lib/libhptop.so.1"),
    )


def test_the_c_interface_counts_in_silence(run_source):
    result = run_source("cc", "tests/library/checks.c", "-pthread")
    assert (result.returncode, result.stdout, result.stderr) == (0, "", "")


def test_the_sweep_prints_one_table(run_source):
    table = list(csv.DictReader(run_source("cc", "examples/sweep.c").stdout.splitlines()))
    assert [row["pages"] for row in table] == ["1000", "2000", "4000", "8000"]
    # The address sanitizer's shadow memory faults too, by up to an eighth.
    assert all(1 <= float(row["page-faults"]) < 1.15 for row in table)


def test_the_scope_guard_counts(run_source):
    result = run_source("c++", "examples/scope.cpp", "-std=c++11")
    assert result.returncode == 0 and "For each of 100000 operations" in result.stdout
    assert float(re.search(r"(\S+) page faults in all", result.stdout)[1]) > 10


def test_pip_installs_the_package_without_a_network(tmp_path):
    if not importlib.util.find_spec("pip"):
        pytest.skip("needs pip")
    output(
        sys.executable,
        "-m",
        "pip",
        "install",
        "--no-index",
        "--no-cache-dir",
        "--disable-pip-version-check",
        "--target",
        tmp_path,
        TOP / "bindings/python",
    )
    installed = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert output(sys.executable, TOP / "tests/library/checks.py", env=installed) == ""
    printed = output(sys.executable, TOP / "examples/count.py", env=installed)
    assert float(re.search(r"(\S+) page faults in all", printed)[1]) > 10
