"""Fixtures that clean up after a test, and the rules for which tests run where."""

import itertools
import os
import shutil
import signal
import subprocess

import pytest

from guest.relay import Inside, Relay
from support import HPTOP, IN_GUEST, PATIENCE, as_nobody, program
from support.cgroups import Cgroup
from support.containers import Container
from support.terminal import Terminal


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="also run the slow and guest tests")


def pytest_configure(config):
    config.pluginmanager.register(Inside() if IN_GUEST else Relay())
    config.pluginmanager.import_plugin("support.tracing")
    # Under nohup or `&` these are ignored, and the programs that tests start would inherit that.
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    signal.signal(signal.SIGQUIT, signal.SIG_DFL)
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_modifyitems(config, items):
    if IN_GUEST or config.getoption("--all"):
        return
    left_out = [
        item
        for item in items
        if item.get_closest_marker("guest") or item.get_closest_marker("slow")
    ]
    config.hook.pytest_deselected(items=left_out)
    items[:] = [item for item in items if item not in left_out]


@pytest.fixture
def spawn():
    """Starts processes that are killed at the end of the test."""
    started = []

    def start(*command, cgroup=None, unprivileged=False, **options):
        command = [word if isinstance(word, bytes) else str(word) for word in command]
        options.setdefault("stdin", subprocess.DEVNULL)
        started.append(
            subprocess.Popen(
                as_nobody(command) if unprivileged else command,
                preexec_fn=cgroup and cgroup.add,
                **options,
            )
        )
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()
        for stream in filter(None, (process.stdout, process.stderr)):
            stream.close()


@pytest.fixture
def workload(spawn):
    """Starts a program from tests/programs, and waits for it to say that it is ready."""

    def start(name, *arguments, **options):
        process = spawn(program(name), *arguments, stdout=subprocess.PIPE, **options)
        assert process.stdout.readline() == b"ready\n"
        return process

    return start


@pytest.fixture
def make_cgroup():
    """Makes cgroups that are removed at the end of the test."""
    made = []
    numbers = itertools.count()

    def make(name=None, parent=None, controllers=None):
        name = name or f"hptop-test-{os.getpid()}-{next(numbers)}"
        try:
            made.append(Cgroup(f"{parent.path if parent else ''}/{name}", controllers))
        except OSError as error:
            pytest.skip(f"cannot make a cgroup: {error}")
        if not made[-1].folders:
            pytest.skip("no suitable cgroup hierarchy is mounted")
        return made[-1]

    yield make
    for cgroup in reversed(made):
        cgroup.remove()


@pytest.fixture
def start_container():
    """Starts real containers, in the guest only, and removes them at the end of the test."""
    made = []
    assert IN_GUEST, "containers are started only in the guest"

    def start(name, *command, **options):
        made.append(Container(name, command, **options))
        made[-1].start()
        return made[-1]

    yield start
    for container in made:
        container.remove()


@pytest.fixture
def screen():
    """Starts hptop, or another command, in a terminal."""
    opened = []
    if not shutil.which("tmux"):
        pytest.skip("needs tmux")

    def start(*arguments, columns=120, lines=30, command=None, unprivileged=False, **environment):
        command = command or [HPTOP, *arguments]
        opened.append(
            Terminal(as_nobody(command) if unprivileged else command, columns, lines, environment)
        )
        return opened[-1]

    yield start
    for terminal in opened:
        terminal.close()


@pytest.fixture(autouse=True)
def time_limit():
    """A test that hangs fails alone."""
    signal.signal(signal.SIGALRM, lambda *_: pytest.fail("the test hangs"))
    signal.alarm(4 * PATIENCE)
    yield
    signal.alarm(0)


@pytest.fixture(autouse=True)
def no_settings(monkeypatch):
    """The config file of whoever runs the tests must not change them."""
    monkeypatch.setenv("XDG_CONFIG_HOME", "/nonexistent")
    monkeypatch.setenv("TZ", "UTC")
