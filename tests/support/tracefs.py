"""Looking into tracefs without leaving it mounted."""

import subprocess

PLACE = "/sys/kernel/tracing"


def with_tracefs(script):
    """The start of a command line that runs a script with tracefs at $T, mounted for it alone."""
    prelude = f"T={PLACE}; [ -d $T/events ] || mount -t tracefs tracefs $T; "
    return ["unshare", "-m", "sh", "-ec", prelude + script, "sh"]


def in_tracefs(script, *arguments):
    """What a script prints that runs in tracefs."""
    return subprocess.check_output([*with_tracefs(f"cd $T; {script}"), *arguments], text=True)


def instances(pid=None):
    """The names of all trace instances, or of one hptop's."""
    names = in_tracefs("ls instances").split()
    return [name for name in names if pid is None or name.startswith(f"hptop-{pid}-")]
