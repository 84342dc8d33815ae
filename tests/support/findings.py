"""Rules for tests, and waiting for what they find."""

import json
import subprocess

from support import HPTOP, PATIENCE, wait_until

BUILT_IN = """oom_kill host_oom_kill throttled memory_limit memory_low swapping cpu_saturated
    disk_latency io_pressure stuck fork_storm""".split()


def write_rules(path, keep=(), text=""):
    """A file with `text`, which switches off the built-in rules but those to keep."""
    path.write_text(
        "".join(f"[rule {name}]\nenabled = no\n" for name in BUILT_IN if name not in keep) + text
    )
    return path


def rule_for_name(name):
    """Finds, at once, a process of that name."""
    return (
        f"[rule named]\nview = procs\nwhen = comm == {name} and not exited\n"
        "clear = 0\nsay = {name} is here\n"
    )


class Watcher:
    """Watches the live findings from its creation on."""

    def __init__(self, spawn, folder, *options):
        self.log = folder / "findings.json"
        command = ["dump", "-v", "findings", "-d", 0.5, "--format", "json", *options]
        with self.log.open("w") as output:
            self.process = spawn(HPTOP, *command, stdout=output, stderr=subprocess.PIPE)

    def found(self):
        assert self.process.poll() is None, self.process.stderr.read()
        return [json.loads(line) for line in self.log.read_text().split("\n")[:-1]]

    def wait_for(self, **wanted):
        return wait_until(
            lambda: next((row for row in self.found() if wanted.items() <= row.items()), None),
            lambda: f"{wanted} after {self.found()[-5:]}",
            timeout=PATIENCE,
        )
