"""hptop mica in containers: -G, --enter, and the recipe for an image."""

import csv
import fcntl
import os
import pathlib
import re
import shutil
import signal
import subprocess
import tarfile

import pytest

from support import HPTOP, NOBODY, PATIENCE, hptop, needs_root, only, program, refusal
from support.containers import PODMAN, PODMAN_RUN, run, scratch
from support.mica import SUBJECT, needs_mica, sample_enough, status_of

pytestmark = needs_mica


@pytest.mark.guest("v2")
def test_a_threaded_program_in_a_container_computes_the_same(start_container):
    container = start_container("worker", SUBJECT, "hash", 2)
    container.wait_for("ready")
    assert sample_enough("-G", "worker", process="subject")["container"] == "worker"
    os.kill(container.pid, signal.SIGTERM)
    container.wait_for("wrong")
    assert re.search(r"rounds [1-9]\d* wrong 0\n", container.output())


@pytest.mark.guest("hybrid")
def test_enter_joins_every_namespace_and_hierarchy(start_container, spawn):
    container = start_container("idle", program("load"), "name", "idle")
    container.wait_for("ready")
    sampler = spawn(
        HPTOP,
        "mica",
        "--enter",
        "idle",
        "--",
        program("load"),
        "name",
        "visitor",
        stdout=subprocess.PIPE,
    )
    assert sampler.stdout.readline() == b"ready\n"
    members = pathlib.Path(f"/sys/fs/cgroup/pids{container.path}/cgroup.procs").read_text().split()
    (visitor,) = set(map(int, members)) - {container.pid}

    def surroundings(pid):
        folder = pathlib.Path(f"/proc/{pid}")
        return (
            [os.readlink(link) for link in sorted((folder / "ns").iterdir())],
            status_of(pid, "CapEff"),
            *((folder / name).read_text() for name in ("cgroup", "environ", "mountinfo")),
            sorted(os.listdir(folder / "fd")),
        )

    assert surroundings(visitor) == surroundings(container.pid)
    sampler.terminate()
    sampler.wait(PATIENCE)
    assert not pathlib.Path(f"/proc/{visitor}").exists()


@pytest.mark.guest("v2")
def test_the_recipe_for_a_command_from_an_image(tmp_path):
    table = tmp_path / "runs.csv"
    with tarfile.open(tmp_path / "image.tar", "w") as image:
        image.add(shutil.which("busybox"), "bin/sleep")
        image.add(SUBJECT, "bin/in-the-image")
    with scratch("/var/lib/containers"):
        run(*PODMAN, "import", tmp_path / "image.tar", "example")
        run(*PODMAN_RUN, "--name=subject", "--pull=never", "example", "sleep", 1000000)
        try:
            options = "--exact", "--enter", "subject", "--name", "example", "-o", table
            hptop("mica", *options, "--", "in-the-image", status=2)
        finally:
            run(*PODMAN, "rm", "--force", "--time=0", "subject")
    found = list(csv.DictReader(table.read_text().splitlines()))
    assert int(only(found, container="example", process="in-the-image")["instruction_cnt"]) > 100


@pytest.fixture
def rootless(make_cgroup, spawn):
    """Starts a process of nobody's in a cgroup and a user namespace, and returns the cgroup."""

    def start(*mapping):
        cgroup = make_cgroup()
        command = "setpriv", "--no-new-privs", "unshare", "--user", *mapping, "cat"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
        process = spawn(
            shutil.which("env"), *command, cgroup=cgroup, unprivileged=True, cwd="/", **pipes
        )
        process.stdin.write(b"ready\n")
        if process.stdout.readline() != b"ready\n":
            pytest.skip("needs user namespaces")
        return cgroup

    return start


@needs_root
def test_a_visitor_gets_the_container_s_user_and_nothing_of_the_caller_s(rootless, spawn):
    cgroup = rootless("--map-user=1234", "--map-group=567")
    script = "echo $$ $(id -u) $(id -g); read -r _"
    with open("/dev/null") as private:
        sampler = spawn(
            *(HPTOP, "mica", "--enter", cgroup.path, "--", "sh", "-c", script),
            pass_fds=[private.fileno()],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
    visitor, *identity = map(int, sampler.stdout.readline().split())
    assert identity == [1234, 567] and status_of(visitor, "Uid") == str(NOBODY)
    assert status_of(visitor, "NoNewPrivs") == "1" and os.getsid(visitor) == visitor
    assert sorted(os.listdir(f"/proc/{visitor}/fd")) == ["0", "1", "2"]
    sampler.stdin.close()
    sampler.wait(PATIENCE)


@needs_root
def test_a_visitor_s_own_executable_is_a_copy_that_cannot_be_written(rootless, spawn):
    cgroup = rootless("--map-root-user")
    command = "/proc/self/exe", "dump", "-v", "host", "--format", "json"
    sampler = spawn(HPTOP, "mica", "--enter", cgroup.path, "--", *command, stdout=subprocess.PIPE)
    assert sampler.stdout.readline()
    members = map(int, cgroup.file("cgroup.procs").read_text().split())
    (visitor,) = (pid for pid in members if status_of(pid, "Name") != "cat")
    with open(f"/proc/{visitor}/exe", "rb") as executable:
        assert not os.path.samestat(os.fstat(executable.fileno()), HPTOP.stat())
        assert fcntl.fcntl(executable, fcntl.F_GET_SEALS) & fcntl.F_SEAL_WRITE
    sampler.terminate()
    sampler.wait(PATIENCE)


@needs_root
def test_a_user_without_a_number_inside_is_refused(rootless):
    assert "uid_map" in refusal("mica", "--enter", rootless().path, "--", "true", status=1)


@needs_root
def test_entering_needs_root_and_a_running_process(make_cgroup, workload):
    cgroup = make_cgroup()
    arguments = "mica", "--enter", cgroup.path, "--", "true"
    assert "start the container" in refusal(*arguments, status=1)
    workload("load", "name", "idle", cgroup=cgroup)
    assert "takes root" in refusal(*arguments, status=1, unprivileged=True)
