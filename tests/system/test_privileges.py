"""Each row of the table in docs/privileges.md: its capabilities are enough, and each is needed."""

import os
import pathlib
import re
import signal
import subprocess

import pytest

from support import HPTOP, IN_GUEST, NOBODY, PATIENCE, TOP, needs_root, only, parse_rows, rows

pytestmark = needs_root

TABLE = {
    feature: re.findall(r"CAP_(\w+)", needed)
    for feature, needed in re.findall(
        r"^\| (.+?) \| (`CAP_.+?) \|", (TOP / "docs/privileges.md").read_text(), re.MULTILINE
    )
}
PARANOID = pathlib.Path("/proc/sys/kernel/perf_event_paranoid")
ONCE = ["-n", 1, "-d", 0.05]


class Trial:
    """hptop as nobody with some capabilities, and a sleeping process of root's to look at."""

    def __init__(self, capabilities, request):
        self.capabilities = ",".join(["-all", *(f"+{name.lower()}" for name in capabilities)])
        self.fixture = request.getfixturevalue
        self.process = self.fixture("workload")("load", "name", "subject")
        self.pid = self.process.pid

    def command(self, *arguments, tracefs=True):
        """tracefs is mounted, or hidden, in a namespace that ends with the command."""
        script = (
            "mount -t tmpfs none /sys/kernel/tracing; "
            + "mount -t tracefs none /sys/kernel/tracing; " * tracefs
            + f'exec 9<"$0"; exec setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups '
            f'--inh-caps={self.capabilities} --ambient-caps={self.capabilities} /dev/fd/9 "$@"'
        )
        return ["unshare", "--mount", "sh", "-ec", script, HPTOP, *map(str, arguments)]

    def text(self, *arguments, **options):
        """Empty if it refuses."""
        command = self.command(*arguments, **options)
        result = subprocess.run(command, capture_output=True, text=True, cwd="/", timeout=PATIENCE)
        assert result.returncode == 0 or result.stderr.startswith("hptop: "), result.stderr
        self.warnings = result.stderr
        return "" if result.returncode else result.stdout

    def rows(self, command, *arguments):
        return parse_rows(self.text(command, "--format", "json", *arguments))

    def knows(self, *columns):
        [row] = self.rows("dump", *ONCE, "-p", self.pid, "--with", "pss", "-c", ",".join(columns))
        return all(row[column] is not None for column in columns)

    def source(self, name, without="ftrace"):
        row = only(self.rows("doctor", "--without", f"{without},pss,inventory"), source=name)
        return row["detail"] if row["status"] == "on" else ""

    def counts(self, *arguments):
        found = self.rows("stat", "-e", "page-faults", *arguments)
        return bool(found) and found[0]["value"] is not None and not found[0]["user_only"]

    def answers(self, keys):
        """Whether the screen does what these keys ask, rather than say that it may not."""
        terminal = self.fixture("screen")(command=self.command("-p", self.pid, "-d", 0.1))
        terminal.wait_for(rf"^ +{self.pid} root")
        terminal.type(keys)
        return not terminal.wait_for(r"(not permitted)|Sent |is now|has exited")[1]


def names_kernel_frames(trial):
    reader = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=1000", "status=none"]
    return "vfs_read" in trial.text("profile", "--format", "folded", "--", *reader)


def probes_a_function(trial):
    maps = pathlib.Path(f"/proc/{trial.pid}/maps").read_text()
    libc = re.search(r"/\S*/libc\.so\S*", maps)[0]
    return "malloc(" in trial.text("trace", "--probe", f"{libc}:malloc", "--", "ls")


def steps(trial):
    if os.uname().machine != "x86_64":
        pytest.skip("mica needs x86-64")
    spinner = trial.fixture("workload")("load", "spin", 1)
    trial.text("mica", "-p", spinner.pid, "-t", 0.2)
    spinner.kill()
    return "attaching with ptrace" in trial.warnings


def sees_what_is_cached(trial):
    own = trial.fixture("workload")("load", "name", "own", unprivileged=True)
    found = [row for row in trial.rows("files", "-p", own.pid) if "libc.so" in row["path"]]
    return found[0]["resident"] is not None


def sees_page_frames(trial):
    own = trial.fixture("workload")("load", "name", "own", unprivileged=True)
    stack = re.search(r"-(\w+) .*\[stack\]", pathlib.Path(f"/proc/{own.pid}/maps").read_text())
    [page] = trial.rows("pages", "-p", own.pid, "--range", f"{int(stack[1], 16) - 4096:x}")
    return page["pfn"] is not None and page["flags"] is not None


FEATURES = {
    "Other users' I/O": lambda t: t.knows("io_read", "io_write"),
    "Other users' `wchan` and PSS": lambda t: t.knows("wchan", "mem_pss"),
    "The BPF task iterator": lambda t: "from the BPF" in t.source("tasks"),
    "Exits from BPF": lambda t: "from BPF" in t.source("exits"),
    "Exits from taskstats": lambda t: "from taskstats" in t.source("exits"),
    "Names of root's containers": lambda t: "web-1" in t.text("list", "containers"),
    "Counters of the kernel side": lambda t: t.counts("--", "true"),
    "Counters of other users' tasks": lambda t: t.counts("-p", t.pid, "-t", 0.05),
    "Counters of CPUs and cgroups": lambda t: t.counts("-a", "-t", 0.05)
    and t.counts("-G", "/", "-t", 0.05),
    "`trace --summary`": lambda t: "execve" in t.text("trace", "--summary", "--", "true"),
    "`trace`": lambda t: "openat(" in t.text("trace", "--", "true"),
    "`trace --probe`": probes_a_function,
    "`sched` and `--with ftrace`": lambda t: t.text("sched", "--", "true")
    and t.text("dump", *ONCE, "--with", "ftrace"),
    "Tracing while tracefs is not mounted": lambda t: t.text("sched", "--", "true", tracefs=False),
    "`profile` with named kernel frames": names_kernel_frames,
    "`mica` on other users' tasks": steps,
    "`files` of other users' tasks": lambda t: "libc" in t.text("files", "-p", t.pid),
    "The cached share of other users' files": sees_what_is_cached,
    "`pages` of other users' tasks": lambda t: "stack" in t.text("pages", "-p", t.pid),
    "Page frames in `pages --range`": sees_page_frames,
    "Signals to other users' tasks": lambda t: t.answers("kusr1\ny")
    and t.process.wait(PATIENCE) == -signal.SIGUSR1,
    "Renicing other users' tasks": lambda t: t.answers("r17\ny")
    and os.getpriority(os.PRIO_PROCESS, t.pid) == 17,
}


@pytest.fixture(scope="module")
def usual_kernel():
    if not IN_GUEST and PARANOID.read_text() != "2\n":
        pytest.skip("the table is for kernel.perf_event_paranoid 2")
    found = rows("doctor", "--without", "pss,inventory")
    for name in "bpf", "ftrace":
        if only(found, source=name)["status"] != "on":
            pytest.skip(only(found, source=name)["detail"])


def check(feature, request):
    needed, works = TABLE[feature], FEATURES[feature]
    assert works(Trial(needed, request))
    for name in needed:
        assert not works(Trial(set(needed) - {name}, request)), f"CAP_{name} is not needed"


def test_the_table_is_tried_whole():
    assert list(TABLE) == list(FEATURES)


@pytest.mark.parametrize("feature", [name for name in TABLE if "containers" not in name])
def test_a_feature(feature, request, usual_kernel):
    check(feature, request)


@pytest.mark.guest("v2")
def test_container_names(request, start_container):
    start_container("web-1", "sleep", 600)
    check("Names of root's containers", request)


@pytest.mark.guest("v2")
def test_debian_s_paranoid_level_takes_sys_admin(request):
    before = PARANOID.read_text()
    PARANOID.write_text("3")
    try:
        trial = Trial(["PERFMON"], request)
        assert not trial.counts("--", "true") and "CAP_SYS_ADMIN" in trial.warnings
        assert Trial(["SYS_ADMIN"], request).counts("--", "true")
    finally:
        PARANOID.write_text(before)
