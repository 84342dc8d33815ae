"""Real containers, for tests that run in the guest. They need no image and no registry."""

import contextlib
import json
import os
import pathlib
import shutil
import subprocess
import tempfile

from support import BUILD, PATIENCE, wait_until

SHARED_FOLDERS = ["/usr", str(BUILD)]
PODMAN = ["podman", "--cgroup-manager=cgroupfs", "--events-backend=none", "--storage-driver=vfs"]
PODMAN_RUN = [*PODMAN, "run", "--detach", "--network=none", "--ulimit=host", "--log-driver=none"]


def run(*command, **options):
    result = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, timeout=PATIENCE, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


@contextlib.contextmanager
def scratch(folder):
    """Storage drivers do not work on the guest's root, which is an overlay."""
    os.makedirs(folder, exist_ok=True)
    run("mount", "-t", "tmpfs", "scratch", folder)
    try:
        yield
    finally:
        run("umount", "--lazy", folder)


def make_root(folder, files=()):
    """A root for a container that has SHARED_FOLDERS mounted. `files` are copied to its /app."""
    for name in ["app", "dev", "etc", "proc", "sys", "tmp", *SHARED_FOLDERS]:
        (folder / name.lstrip("/")).mkdir(parents=True, exist_ok=True)
    for name in "bin", "sbin", "lib", "lib64":
        (folder / name).symlink_to(f"usr/{name}")
    for file in files:
        shutil.copy(file, folder / "app")
    return folder


def specification(name, command, cgroup, cpus, memory):
    resources = {}
    if cpus:
        resources["cpu"] = {"quota": int(cpus * 100000), "period": 100000}
    if memory:
        resources["memory"] = {"limit": memory}
    mounts = [
        {"destination": point, "type": kind, "source": kind}
        for point, kind in [
            ("/proc", "proc"),
            ("/dev", "tmpfs"),
            ("/dev/shm", "tmpfs"),
            ("/sys", "sysfs"),
            ("/sys/fs/cgroup", "cgroup"),
        ]
    ]
    mounts += [
        {"destination": folder, "type": "bind", "source": folder, "options": ["bind", "ro"]}
        for folder in SHARED_FOLDERS
    ]
    return {
        "ociVersion": "1.0.2",
        "hostname": name,
        "root": {"path": "root"},
        "mounts": mounts,
        "process": {
            "args": command,
            "cwd": "/",
            "user": {"uid": 0, "gid": 0},
            "env": ["PATH=/usr/sbin:/usr/bin"],
        },
        "linux": {
            "cgroupsPath": cgroup,
            "resources": resources,
            "namespaces": [
                {"type": kind} for kind in ("pid", "network", "ipc", "uts", "mount", "cgroup")
            ],
        },
    }


class Container:
    """A container of runc or crun, with namespaces of its own.

    It sees /usr and the build folder at their usual paths. Its `pid` is that of its first process,
    `path` is its cgroup, and output() is what it has printed.
    """

    def __init__(self, name, command, files=(), cpus=None, memory=None, path=None, runtime="runc"):
        self.name, self.runtime = name, runtime
        self.bundle = pathlib.Path(tempfile.mkdtemp(prefix="bundle-", dir="/run"))
        self.path = path or f"/{self.bundle.name}"
        self.root = make_root(self.bundle / "root", files)
        self.pid = None
        (self.bundle / "config.json").write_text(
            json.dumps(
                specification(name, [str(word) for word in command], self.path, cpus, memory)
            )
        )

    def start(self):
        with open(self.bundle / "output", "w") as output:
            status = subprocess.run(
                [self.runtime, "run", "--detach", "--pid-file", "pid", self.name],
                cwd=self.bundle,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                timeout=PATIENCE,
            ).returncode
        assert status == 0, self.output()
        self.pid = int((self.bundle / "pid").read_text())

    def output(self):
        return (self.bundle / "output").read_text()

    def wait_for(self, text):
        wait_until(lambda: text in self.output(), lambda: f"{text!r} in {self.output()!r}")

    def run(self, *command):
        """Runs another command in it, and returns its output."""
        result = subprocess.run(
            [self.runtime, "exec", self.name, *map(str, command)],
            text=True,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=PATIENCE,
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    def stop(self):
        subprocess.run(
            [self.runtime, "delete", "--force", self.name], capture_output=True, timeout=PATIENCE
        )

    def remove(self):
        self.stop()
        shutil.rmtree(self.bundle)
