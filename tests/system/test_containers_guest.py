"""Real containers of Docker, containerd, podman, runc and crun."""

import json
import os
import pathlib
import re
import subprocess

import pytest

from support import HPTOP, MIB, PATIENCE, only, parse_rows, program, rows, wait_until
from support.containers import PODMAN, PODMAN_RUN, SHARED_FOLDERS, make_root, run, scratch

VOLUMES = [f"--volume={folder}:{folder}:ro" for folder in SHARED_FOLDERS]
LIMITS = ["--cpus=0.5", "--memory=96m"]
WORK = ["/bin/sh", "-c", f"{program('load')} touch 32 & exec {program('load')} spin 2"]


@pytest.fixture
def docker(spawn, monkeypatch):
    folder = os.environ.get("HPTOP_DOCKER")
    if not folder:
        pytest.skip("Docker's packages could not be downloaded")
    monkeypatch.setenv("PATH", f"{folder}/usr/bin:{folder}/usr/sbin:{os.environ['PATH']}")
    log = pathlib.Path("/run/dockerd.log")
    with scratch("/var/lib/docker"), open(log, "w") as output:
        daemon = spawn(
            "dockerd",
            "--iptables=false",
            "--bridge=none",
            "--ip-forward=false",
            "--storage-driver=vfs",
            "--exec-opt=native.cgroupdriver=cgroupfs",
            "--shutdown-timeout=1",
            stderr=output,
        )
        wait_until(
            lambda: "API listen" in log.read_text() or daemon.poll() is not None, log.read_text
        )
        assert daemon.poll() is None, log.read_text()
        yield
        daemon.terminate()
        daemon.wait(PATIENCE)


def assert_measured(name, runtime, identifier):
    """The row of a container that runs WORK under LIMITS, checked against its cgroup's files."""
    path = only(
        rows("list", "containers"), container=name, runtime=runtime, container_id=identifier
    )["cgroup"]
    folder = pathlib.Path(f"/sys/fs/cgroup{path}")

    def stat(key):
        return int(
            re.search(rf"^{key} (\d+)", (folder / "memory.stat").read_text(), re.MULTILINE)[1]
        )

    wait_until(lambda: stat("anon") > 32 * MIB)
    row = only(
        rows("dump", "-v", "cgroups", "-G", name, "-n", 1, "-d", 2),
        cgroup=path,
        cpu_limit=50,
        mem_limit=96 * MIB,
        tasks=4,
    )
    charged = int((folder / "memory.current").read_text())
    assert row["cpu"] == pytest.approx(50, abs=8) and row["cpu_throttled"] > 60
    assert row["mem_charged"] == pytest.approx(charged, abs=MIB)
    assert row["mem_working_set"] == pytest.approx(charged - stat("inactive_file"), abs=MIB)
    processes = rows("dump", "-G", identifier[:8], "-n", 1, "-d", 0.1)
    assert [process["container"] for process in processes] == [name] * 2
    only(processes, container_pid=1, threads=3)
    return row


@pytest.mark.guest("v2")
def test_docker_and_its_containerd(docker, tmp_path):
    root = make_root(tmp_path / "root")
    run("tar", "-C", root, "-cf", tmp_path / "image.tar", ".")
    run("docker", "import", tmp_path / "image.tar", "bare")
    identifier = run(
        "docker",
        "run",
        "--detach",
        "--name=web-1",
        "--stop-signal=KILL",
        "--network=none",
        *LIMITS,
        *VOLUMES,
        "bare",
        *WORK,
    )
    row = assert_measured("web-1", "docker", identifier)
    stats = json.loads(run("docker", "stats", "--no-stream", "--format={{json .}}", "web-1"))
    assert row["cpu"] == pytest.approx(float(stats["CPUPerc"].rstrip("%")), abs=15)
    assert row["mem_working_set"] == pytest.approx(
        float(stats["MemUsage"].split("MiB")[0]) * MIB, abs=MIB
    )
    run("docker", "kill", "web-1")

    ctr = ["ctr", "--address=/run/docker/containerd/containerd.sock"]
    run(
        *ctr,
        "run",
        "--detach",
        "--null-io",
        "--mount=type=bind,src=/usr,dst=/usr,options=rbind:ro",
        "--rootfs",
        root,
        "plain",
        "/bin/sleep",
        600,
    )
    try:
        only(rows("list", "containers"), container="plain", runtime="containerd", tasks=1)
    finally:
        run(*ctr, "task", "delete", "--force", "plain")


@pytest.mark.guest("v2")
def test_podman(tmp_path):
    root = make_root(tmp_path / "root")
    with scratch("/var/lib/containers"):
        identifier = run(*PODMAN_RUN, "--name=db-1", *LIMITS, *VOLUMES, "--rootfs", root, *WORK)
        try:
            assert_measured("db-1", "podman", identifier)
        finally:
            run(*PODMAN, "rm", "--force", "--time=0", "db-1")


@pytest.mark.parametrize(
    "runtime",
    [
        pytest.param("runc", marks=pytest.mark.guest("v2"), id="runc-v2"),
        pytest.param("crun", marks=pytest.mark.guest("v2"), id="crun-v2"),
        pytest.param("runc", marks=pytest.mark.guest("v1"), id="runc-v1"),
        pytest.param("runc", marks=pytest.mark.guest("hybrid"), id="runc-hybrid"),
    ],
)
def test_from_outside_and_inside(start_container, runtime):
    container = start_container(
        "web", program("load"), "spin", 2, cpus=0.5, memory=256 * MIB, runtime=runtime
    )
    container.wait_for("ready")
    only(
        rows("list", "containers"),
        container="web",
        runtime=runtime,
        cgroup=container.path,
        cpu_limit=50,
        tasks=3,
    )
    threads = rows("dump", "-v", "threads", "-G", "web", "-n", 1, "-d", 0.1)
    assert {row["pid"] for row in threads} == {container.pid}
    assert {str(row["container_tid"]) for row in threads} == set(
        os.listdir(f"/proc/{container.pid}/root/proc/1/task")
    )
    host = only(
        parse_rows(
            container.run(HPTOP, "dump", "-v", "host", "-n", 1, "-d", 2, "--format", "json")
        ),
        container="web",
        cpu_limit=50,
        mem_limit=256 * MIB,
    )
    assert (
        host["cpu_limit_used"] == pytest.approx(100, abs=20)
        and 0 < host["container_mem"] < 256 * MIB
    )


@pytest.mark.guest("v2")
def test_a_container_s_own_traffic(start_container, spawn):
    container = start_container("web", "sleep", 600)
    inside = ["nsenter", f"--net=/proc/{container.pid}/ns/net"]
    run(*inside, "busybox", "ip", "link", "set", "lo", "up")
    monitor = spawn(
        HPTOP,
        "dump",
        "-v",
        "nets",
        "-G",
        "web",
        "-d",
        0.5,
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )
    found = parse_rows(monitor.stdout.readline())
    run("busybox", "ping", "-c", 5, "-A", "-s", 9000, "127.0.0.1")
    run(*inside, "busybox", "ping", "-c", 5, "-A", "-s", 972, "127.0.0.1")
    while not (found[-1]["net_sent"] == 0 and any(row["net_sent"] for row in found)):
        found += parse_rows(monitor.stdout.readline())
    assert {(row["interface"], row["container"]) for row in found} == {("lo", "web")}
    assert sum(row["net_sent"] * row["interval"] for row in found) == pytest.approx(
        10 * 1000, rel=0.25
    )


@pytest.mark.guest("v2")
def test_a_restart_is_followed(start_container, spawn):
    container = start_container("web", program("load"), "spin", 1, cpus=0.25)
    monitor = spawn(
        HPTOP,
        "dump",
        "-v",
        "cgroups",
        "-G",
        "web",
        "-d",
        0.3,
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )
    found = []

    def comes(**wanted):
        wait_until(
            lambda: found.extend(parse_rows(monitor.stdout.readline()))
            or wanted.items() <= found[-1].items(),
            lambda: (wanted, found[-1]),
        )

    comes(restarts=0)
    container.stop()
    container.start()
    comes(cgroup=container.path, restarts=1, container="web")
    container.stop()
    successor = start_container("web", program("load"), "spin", 1, cpus=0.5)
    comes(cgroup=successor.path, restarts=2, cpu_limit=50)
    assert all(row["cpu"] is None or 0 <= row["cpu"] <= 200 for row in found)
