"""What the benchmarks share: crowds of threads, the cost of a program, and Markdown tables."""

import contextlib
import fcntl
import os
import pathlib
import pty
import select
import signal
import struct
import subprocess
import tempfile
import termios
import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

TOP = pathlib.Path(__file__).resolve().parents[1]
BUILD = pathlib.Path(os.environ.get("HPTOP_BUILD", TOP / "build")).resolve()
HPTOP = BUILD / "hptop"
MIB = 1 << 20
NOBODY = 65534

Command = Sequence[object]


class Crowd(NamedTuple):
    """The arguments of tests/programs/crowd.c."""

    processes: int
    threads: int
    active_percent: int
    ticking: int


STANDARD = Crowd(1000, 10, 5, 10)
SCATTERED = Crowd(1000, 10, 100, 1)
BUSY = Crowd(1000, 10, 100, 10)


def program(name: str) -> pathlib.Path:
    """A workload from tests/programs, built if need be."""
    subprocess.run(
        ["make", "-s", "-C", BUILD, f"tests/programs/{name}"], check=True, stdout=subprocess.DEVNULL
    )
    return BUILD / "tests" / "programs" / name


@contextlib.contextmanager
def crowd(shape: Crowd = STANDARD, longest: int = 600, unprivileged: bool = False) -> Iterator[int]:
    """Keeps a crowd alive, for at most `longest` seconds, and gives its parent's pid."""
    command = [str(word) for word in (program("crowd"), *shape, longest)]
    with subprocess.Popen(
        as_nobody(command) if unprivileged else command, stdout=subprocess.PIPE
    ) as parent:
        assert parent.stdout
        try:
            if parent.stdout.readline() != b"ready\n":
                raise SystemExit("the crowd could not start; is kernel.pid_max large enough?")
            yield parent.pid
        finally:
            parent.kill()
            # Its members hold the pipe open until they have all ended.
            parent.stdout.read()


def as_nobody(command: Command) -> list[str]:
    """The command as an ordinary user, who may be unable to reach it by its path."""
    words = [str(word) for word in command]
    if os.geteuid() != 0:
        return words
    return [
        "sh",
        "-c",
        f'exec 9<"$(command -v "$0")"; exec setpriv --reuid={NOBODY} '
        f'--regid={NOBODY} --clear-groups /proc/self/fd/9 "$@"',
        *words,
    ]


def cpu_seconds(pid: int) -> float:
    """The CPU time of all the threads of a running process, to the nanosecond."""
    return time.clock_gettime(~pid << 3 | 2)


def memory(pid: int, field: str = "VmHWM") -> int:
    """Bytes from /proc/PID/status; by default the peak of resident memory."""
    lines = pathlib.Path(f"/proc/{pid}/status").read_text(errors="replace").splitlines()
    return next(int(line.split()[1]) * 1024 for line in lines if line.startswith(field + ":"))


class Cost(NamedTuple):
    """Seconds of CPU and wall time, and peak bytes."""

    cpu: float
    wall: float
    peak: int


def run(command: Command) -> Cost:
    """Runs a command to its end, without its output. Includes the children that it waited for."""
    start = time.monotonic()
    with subprocess.Popen(
        [str(word) for word in command], stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL
    ) as process:
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - start, usage.ru_maxrss * 1024)


class Terminal:
    """A program in a pseudo-terminal, with an empty home folder. Use it in a `with`."""

    def __init__(
        self,
        command: Command,
        columns: int = 160,
        lines: int = 50,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self._home = tempfile.TemporaryDirectory(prefix="hptop-bench-")
        os.chmod(self._home.name, 0o755)
        self._master, slave = pty.openpty()
        fcntl.ioctl(slave, termios.TIOCSWINSZ, struct.pack("HHHH", lines, columns, 0, 0))
        self._output = bytearray()
        self._arrived = threading.Condition()
        self._closing = False
        self.started = time.monotonic()
        self.process = subprocess.Popen(
            [str(word) for word in command],
            stdin=slave,
            stdout=slave,
            stderr=slave,
            start_new_session=True,
            env={
                **os.environ,
                "TERM": "xterm-256color",
                "LC_ALL": "C.UTF-8",
                "HOME": self._home.name,
                "XDG_CONFIG_HOME": self._home.name,
                **(environment or {}),
            },
        )
        self.pid = self.process.pid
        os.close(slave)
        self._reader = threading.Thread(target=self._read)
        self._reader.start()

    def _read(self) -> None:
        with contextlib.suppress(OSError):
            while not self._closing:
                if select.select([self._master], [], [], 0.2)[0]:
                    data = os.read(self._master, 1 << 16)
                    with self._arrived:
                        self._output = self._output[-MIB:] + data
                        self._arrived.notify_all()

    def type(self, keys: bytes) -> None:
        """Also forgets the output so far."""
        with self._arrived:
            self._output.clear()
        os.write(self._master, keys)

    def wait_for(self, text: bytes, timeout: float = 30) -> float:
        """The monotonic time at which the output came to hold these bytes."""
        with self._arrived:
            if not self._arrived.wait_for(lambda: text in self._output, timeout):
                raise SystemExit(f"{self.process.args!r} never printed {text!r}")
        return time.monotonic()

    def __enter__(self) -> "Terminal":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.send_signal(signal.SIGTERM)
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()
        self._closing = True
        self._reader.join()
        os.close(self._master)
        self._home.cleanup()


def steady_costs(
    commands: Mapping[str, Command], seconds: float, warm_up: float = 3
) -> dict[str, Cost]:
    """Runs programs side by side, each in a terminal, and measures them after they settled."""
    with contextlib.ExitStack() as stack:
        running = {name: stack.enter_context(Terminal(line)) for name, line in commands.items()}
        time.sleep(warm_up)
        before = {name: cpu_seconds(each.pid) for name, each in running.items()}
        time.sleep(seconds)
        for name, each in running.items():
            if each.process.poll() is not None:
                raise SystemExit(f"{name} ended early, with status {each.process.returncode}")
        costs = {
            name: Cost(cpu_seconds(each.pid) - before[name], seconds, memory(each.pid))
            for name, each in running.items()
        }
    return costs


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Prints a Markdown heading and table."""
    print(f"### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(str(cell) for cell in row) + " |")
    print(flush=True)
