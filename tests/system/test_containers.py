"""Containers' names, from snapshots of each runtime's layout. Real ones run in the guest."""

import fcntl
import os
import shutil
import subprocess
import sys

import pytest

from support import hptop, needs_root, only, refusal, rows
from support.cgroup_snapshots import TOP, Snapshots
from support.containers import run

ID, OTHER_ID, THIRD_ID = "4f1c" * 16, "4f2d" * 16, "77e0" * 16
UID = "0b6a5d1e-8c3f-4a57-9d21-6e0f3b7c9a44"
POD_SLICE = f"kubepods-burstable-pod{UID.replace('-', '_')}.slice"
POD = f"/kubepods.slice/kubepods-burstable.slice/{POD_SLICE}"
TASKS = "/run/containerd/io.containerd.runtime.v2.task"
STORAGE = "/var/lib/containers/storage"
ME = os.getuid()
MY_SLICE = f"/user.slice/user-{ME}.slice/user@{ME}.service/user.slice"
USERS = {"/etc/passwd": f"other:x:{ME + 1}:1::/home/other:/bin/sh\nme:x:{ME}:1::/home/me:/bin/sh\n"}
KUBERNETES = {
    "io.kubernetes.pod.namespace": "shop",
    "io.kubernetes.pod.name": "web-5d9",
    "io.kubernetes.container.name": "nginx",
}


def docker(name="web-1", identifier=ID, root="/var/lib/docker", labels=None):
    return {
        f"{root}/containers/{identifier}/config.v2.json": {
            "Name": f"/{name}",
            "Config": {"Labels": labels},
        }
    }


def podman(file):
    return {file: [{"id": OTHER_ID, "names": ["other"]}, {"id": ID, "names": ["web-1"]}]}


def cri(container="nginx", identifier=ID, tasks=TASKS, pod="web-5d9"):
    names = {"sandbox-namespace": "shop", "sandbox-name": pod, "container-name": container}
    return {
        f"{tasks}/k8s.io/{identifier}/config.json": {
            "annotations": {
                f"io.kubernetes.cri.{key}": value for key, value in names.items() if value
            },
            "linux": {"resources": {"memory": {"swap": 2**64 - 1}}},
        }
    }


CRIO = {
    f"/run/containers/storage/overlay-containers/{ID}/userdata/config.json": {
        "annotations": KUBERNETES
    }
}
NGINX = "shop/web-5d9/nginx"
LAYOUTS = {
    "docker-cgroupfs": (f"/docker/{ID}", docker(), "docker", "web-1"),
    "docker-systemd": (f"/system.slice/docker-{ID}.scope", docker(), "docker", "web-1"),
    "docker-own-parent": (f"/batch/{ID}", docker(), "docker", "web-1"),
    "docker-data-root": (
        f"/docker/{ID}",
        {**docker(root="/srv/d"), "/etc/docker/daemon.json": {"data-root": "/srv/d"}},
        "docker",
        "web-1",
    ),
    "docker-rootless": (
        f"{MY_SLICE}/docker-{ID}.scope",
        {**USERS, **docker(root="/home/me/.local/share/docker")},
        "docker",
        "web-1",
    ),
    "docker-kubernetes": (
        f"/kubepods/pod{UID}/{ID}",
        docker("k8s_x", labels=KUBERNETES),
        "docker",
        NGINX,
    ),
    "docker-unreadable": (f"/docker/{ID}", {}, "docker", ID[:12]),
    "podman-cgroupfs": (
        f"/libpod_parent/libpod-{ID}",
        podman(f"{STORAGE}/vfs-containers/containers.json"),
        "podman",
        "web-1",
    ),
    "podman-systemd": (
        f"/machine.slice/libpod-{ID}.scope",
        podman(f"{STORAGE}/overlay-containers/volatile-containers.json"),
        "podman",
        "web-1",
    ),
    "podman-graphroot": (
        f"/machine.slice/libpod-{ID}.scope",
        {
            **podman("/srv/p/btrfs-containers/containers.json"),
            "/etc/containers/storage.conf": '# graphroot = "/no"\ngraphroot = "/srv/p"\n',
        },
        "podman",
        "web-1",
    ),
    "podman-rootless": (
        f"{MY_SLICE}/libpod-{ID}.scope",
        {
            **USERS,
            **podman("/home/me/.local/share/containers/storage/vfs-containers/containers.json"),
        },
        "podman",
        "web-1",
    ),
    "containerd-systemd": (f"{POD}/cri-containerd-{ID}.scope", cri(), "containerd", NGINX),
    "containerd-cgroupfs": (f"/kubepods/burstable/pod{UID}/{ID}", cri(), "containerd", NGINX),
    "containerd-mixed": (
        f"/system.slice/containerd.service/{POD_SLICE}:cri-containerd:{ID}",
        cri(),
        "containerd",
        NGINX,
    ),
    "containerd-sandbox": (
        f"{POD}/cri-containerd-{ID}.scope",
        cri(None),
        "containerd",
        "shop/web-5d9/POD",
    ),
    "containerd-k3s": (
        f"{POD}/cri-containerd-{ID}.scope",
        cri(tasks="/run/k3s/containerd/io.containerd.runtime.v2.task"),
        "containerd",
        NGINX,
    ),
    "nerdctl": (
        f"/default/{ID}",
        {f"{TASKS}/default/{ID}/config.json": {"annotations": {"nerdctl/name": "web-1"}}},
        "containerd",
        "web-1",
    ),
    "crio-systemd": (f"{POD}/crio-{ID}.scope", CRIO, "cri-o", NGINX),
    "crio-cgroupfs": (f"/kubepods/pod{UID}/crio-{ID}", CRIO, "cri-o", NGINX),
    "crun-rootless": (
        f"{MY_SLICE}/x",
        {f"/run/user/{ME}/crun/web-1/status": {"cgroup-path": f"{MY_SLICE}/x"}},
        "crun",
        "web-1",
    ),
    "lxc": ("/lxc.payload.web-1", {}, "lxc", "web-1"),
    "lxc-old": ("/lxc/web-1", {}, "lxc", "web-1"),
    "machine": ("/machine.slice/machine-qemu\\x2d2\\x2drhel6.scope", {}, "machine", "qemu-2-rhel6"),
    "nspawn": ("/machine.slice/systemd-nspawn@web\\x2d1.service", {}, "machine", "web-1"),
}


def add(now, path, files, **facts):
    now.cgroups(path, **facts)
    for name, content in files.items():
        now.write(name, content)


def listed(machine):
    return rows("list", "containers", *machine.option)


@pytest.mark.parametrize("path, files, runtime, name", LAYOUTS.values(), ids=LAYOUTS)
def test_each_runtime_is_named(tmp_path, path, files, runtime, name):
    machine = Snapshots(tmp_path)
    for now in machine:
        add(now, path, files)
        now.cgroup(f"{path}/below")
        now.process(500, f"{path}/below", inner_pid=1)
        now.process(501, "/")
    only(
        listed(machine),
        container=name,
        runtime=runtime,
        cgroup=path,
        container_id=ID if ID in path else None,
    )
    assert [
        (row["pid"], row["container"], row["container_pid"])
        for row in machine.dump("procs", "-G", name)
    ] == [(500, name, 1)]


def test_monitors_are_no_containers(tmp_path):
    machine = Snapshots(tmp_path, count=1)
    for path in (
        f"/machine.slice/libpod-conmon-{ID}.scope",
        f"/kubepods/crio-conmon-{ID}.scope",
        "/lxc.monitor.web",
        f"/docker/{ID}0",
        "/system.slice/machine-id.scope",
        "/notlxc/web",
    ):
        machine[0].cgroups(path)
    assert listed(machine) == []


@pytest.mark.parametrize(
    "content",
    ["", "{", '{"Name": 7}', '{"Name": "/"}', "[" * 100000, "fifo", "huge"],
    ids=lambda content: content[:12],
)
def test_a_bad_state_file_leaves_the_short_id(tmp_path, content):
    machine = Snapshots(tmp_path, count=1)
    machine[0].cgroups(f"/docker/{ID}")
    file = machine[0].write(
        *docker(), '{"Name": "/web"}' + " " * (8 << 20) if content == "huge" else content
    )
    if content == "fifo":
        file.unlink()
        os.mkfifo(file)
    assert only(listed(machine))["container"] == ID[:12]


@needs_root
def test_a_user_cannot_pass_off_another_s_file_or_name_another_s_cgroup(tmp_path):
    machine = Snapshots(tmp_path, count=1)
    add(
        machine[0],
        f"/user.slice/user-1.slice/docker-{ID}.scope",
        {**USERS, **docker(root="/home/other/.local/share/docker")},
    )
    machine[0].cgroup("/sshd.service")
    os.chown(
        machine[0].write("/run/user/1/crun/mine/status", {"cgroup-path": "/sshd.service"}), 1, 1
    )
    assert only(listed(machine))["container"] == ID[:12]


MY_DOCKER = docker(root="/home/me/.local/share/docker")


@pytest.mark.parametrize("megabytes, name", [(1, "web-1"), (2, ID[:12])])
def test_a_user_s_state_file_has_a_smaller_limit(tmp_path, megabytes, name):
    machine = Snapshots(tmp_path, count=1)
    add(machine[0], f"{MY_SLICE}/docker-{ID}.scope", USERS)
    machine[0].write(*MY_DOCKER, '{"Name": "/web-1"}' + " " * (megabytes << 20))
    assert only(listed(machine))["container"] == name


def test_a_lease_on_a_state_file_is_not_waited_for(tmp_path, spawn):
    machine = Snapshots(tmp_path, count=1)
    machine[0].cgroups(f"/docker/{ID}")
    script = (
        "import fcntl, os, signal, sys, time; signal.signal(signal.SIGIO, signal.SIG_IGN);"
        f"fcntl.fcntl(os.open(sys.argv[1], os.O_RDWR), fcntl.F_SETLEASE, {fcntl.F_WRLCK});"
        "print(flush=True); time.sleep(600)"
    )
    file = machine[0].write(*docker(), {"Name": "/web-1"})
    if not spawn(sys.executable, "-c", script, file, stdout=subprocess.PIPE).stdout.readline():
        pytest.skip("this filesystem has no leases")
    assert only(listed(machine))["container"] == ID[:12]


def test_a_user_s_heap_of_state_files_costs_bounded_time(tmp_path):
    """Parsing all of them would take many minutes. Root's own containers keep their names."""
    machine = Snapshots(tmp_path, count=1)
    add(machine[0], f"/docker/{ID}", docker())
    first = machine[0].write(f"/run/user/{ME}/crun/first/status", [0] * 600000).parent
    for number in range(10000):
        first.with_name(str(number)).symlink_to("first")
    assert only(listed(machine))["container"] == "web-1"


@pytest.mark.guest("v1")
def test_a_home_folder_that_hangs_costs_only_its_names(tmp_path):
    machine = Snapshots(tmp_path, count=3)
    for now in machine:
        add(now, f"{MY_SLICE}/docker-{ID}.scope", USERS)
        add(now, f"/docker/{OTHER_ID}", docker("of-root", OTHER_ID))
        (now.folder / "home").symlink_to(tmp_path / "silent")
    (tmp_path / "silent").mkdir()
    run("busybox", "modprobe", "fuse")
    # No server reads this, so whatever is asked of the filesystem waits.
    with open("/dev/fuse", "r+b", buffering=0) as device:
        options = f"fd={device.fileno()},rootmode=40000,user_id=0,group_id=0"
        mount = "mount", "-ic", "-t", "fuse", "-o", options, "silent", tmp_path / "silent"
        run(*mount, pass_fds=[device.fileno()])
        try:
            found = machine.dump("cgroups")
        finally:
            run("umount", "-ic", "--lazy", tmp_path / "silent")
    assert {row["container"] for row in found if row["seq"] == 2} == {None, ID[:12], "of-root"}


def test_a_name_is_text_of_bounded_length(tmp_path):
    machine = Snapshots(tmp_path, count=1)
    add(machine[0], f"/docker/{ID}", docker("\x1b[2J" + "界" * 500))
    assert only(listed(machine))["container"].endswith("[2J" + "界" * 83)
    assert "\x1b" not in hptop("list", "containers", *machine.option).stdout


@pytest.fixture
def pods(tmp_path):
    machine = Snapshots(tmp_path)
    for second, now in enumerate(machine):
        now.process(1, "/")
        for pid, path, files in [
            (10, f"{POD}/cri-containerd-{ID}.scope", cri("nginx")),
            (11, f"{POD}/cri-containerd-{OTHER_ID}.scope", cri("logs", OTHER_ID)),
            (12, f"/kubepods/pod2/{THIRD_ID}", cri("logs", THIRD_ID, pod="agent")),
        ]:
            add(now, path, files, pids=[pid], cpu=second * 0.5, quota=0.5, throttled=second * 6)
            now.process(
                pid,
                path,
                inner_pid=1,
                network="net:[1]" if pid == 12 else "net:[2]",
                sent=second * 700,
            )
    return machine


@pytest.mark.parametrize(
    "name, pids",
    [
        (NGINX, [10]),
        ("web-5d9/logs", [11]),
        ("nginx", [10]),
        ("shop/web-5d9", [10, 11]),
        ("web-5d9", [10, 11]),
        ("4f1", [10]),
        (THIRD_ID, [12]),
        ("77E0", [12]),
    ],
)
def test_ways_to_name_a_container(pods, name, pids):
    assert sorted(row["pid"] for row in pods.dump("procs", "-G", name)) == pids


def test_ambiguous_and_misspelt_names(pods):
    message = refusal("dump", *pods.option, "-G", "logs")
    assert "shop/web-5d9/logs" in message and "shop/agent/logs" in message
    assert NGINX in refusal("dump", *pods.option, "-G", "4f")
    assert NGINX in refusal("dump", *pods.option, "-G", "shop/web-5d9/ngnix")


def test_a_pod_s_interfaces_count_once_and_the_host_s_are_not_its_own(pods):
    for name in "web-5d9", "nginx", "web-5d9/logs":
        assert only(pods.dump("nets", "-G", name), interface="eth0")["net_sent"] == 700
    assert pods.dump("nets", "-G", "agent") == []
    assert {
        row["container"]: row["net_sent"] for row in pods.dump("cgroups") if row["container"]
    } == {NGINX: 700, "shop/web-5d9/logs": 700, "shop/agent/logs": None}


def test_the_picker_attaches_and_the_header_measures_against_the_limit(pods, screen):
    terminal = screen(*pods.option)
    terminal.wait_for("task12")
    terminal.press("G")
    terminal.wait_for("shop/agent/logs .*containerd")
    terminal.type("nginx")
    terminal.press("Enter")
    terminal.wait_for(rf"ATTACHED {NGINX} \(containerd\)")
    terminal.wait_for(r"50% of 50%  throttled 60")
    terminal.wait_for(r"NET .*out 700")
    terminal.wait_for(r"PID +CPID.*\n +10 +1 .*task10")
    assert "task12" not in terminal.text()


def test_a_name_that_is_written_late_or_removed_early_is_kept(tmp_path):
    machine = Snapshots(tmp_path, count=4)
    for second, now in enumerate(machine):
        add(now, f"/docker/{ID}", docker() if second == 2 else {})
        now.process(5, f"/docker/{ID}")
    assert [row["container"] for row in machine.dump("procs")] == [ID[:12], "web-1", "web-1"]


def test_a_rename_shows_within_thirty_seconds(tmp_path):
    machine = Snapshots(tmp_path)
    add(machine[0], f"/docker/{ID}", docker("before"))
    add(machine[1], f"/docker/{ID}", docker("after"))
    machine[1].write("/proc/uptime", "1030.00 0\n")
    assert only(machine.dump("cgroups", "-G", "before"))["container"] == "after"


@pytest.fixture(params=[False, True], ids=["removed", "lingering"])
def restarting(tmp_path, request):
    """Container db ends, and starts again under another id. A bystander's id begins with db."""
    machine = Snapshots(tmp_path / "snapshots", count=5)
    for second, now in enumerate(machine):
        add(now, f"/docker/{'db' * 32}", docker("bystander", "db" * 32))
        if second < 2 or request.param:
            add(now, f"/docker/{ID}", docker("db"), cpu=500 + min(second, 1), tasks=int(second < 2))
        if second > 2:
            add(now, f"/docker/{OTHER_ID}", docker("db", OTHER_ID), cpu=second * 0.25)
    return machine


@pytest.mark.parametrize("name", ["db", "4f1c", f"/docker/{ID}"], ids=["name", "id", "path"])
def test_the_attachment_follows_a_restart(restarting, name):
    found = [
        (row["seq"], row["container_id"], row["cpu"], row["restarts"])
        for row in restarting.dump("cgroups", "-G", name)
        if row["tasks"]
    ]
    assert found == [(1, ID, 100, 0), (3, OTHER_ID, None, 1), (4, OTHER_ID, 25, 1)]


def test_a_recording_keeps_names_and_marks_the_restart(restarting, tmp_path, screen):
    recording = tmp_path / "recording"
    hptop("record", *restarting.option, "-o", recording)
    shutil.rmtree(restarting.option[1])
    assert {
        row["container_id"] for row in rows("dump", recording, "-v", "cgroups", "-G", "db")
    } == {ID, OTHER_ID}
    terminal = screen("replay", recording)
    terminal.wait_for("Processes")
    terminal.press("t", "t")
    terminal.wait_for("db restarted")


def test_what_an_ended_container_leaves_behind_is_no_restart(tmp_path):
    machine = Snapshots(tmp_path, "hybrid")
    for second, now in enumerate(machine):
        add(now, f"/docker/{ID}", docker(), tasks=1 - second)
    shutil.rmtree(machine[1].folder / f"sys/fs/cgroup/cpu,cpuacct/docker/{ID}")
    assert only(machine.dump("cgroups", "-G", "web-1"))["restarts"] == 0


def test_inside_a_container_the_host_view_and_header_have_its_limits(tmp_path, screen):
    machine = Snapshots(tmp_path)
    for second, now in enumerate(machine):
        now.cgroup("/", cpu=second * 0.2, quota=0.5, limit=1000, charged=400, inactive_file=150)
        add(
            now,
            "/init.scope",
            {
                f"{TOP}/cgroup.events": "populated 1\n",
                "/proc/self/cgroup": "0::/init.scope\n",
                "/run/.containerenv": 'engine="podman-4.3.1"\nname="web-1"\n',
            },
        )
    only(
        machine.dump("host"),
        container="web-1",
        cpu_limit=50,
        container_cpu=20,
        cpu_limit_used=40,
        mem_limit=1000,
        container_mem=250,
        mem_limit_used=25,
    )
    screen(*machine.option).wait_for(r"INSIDE web-1 \(podman\).*\n.*20% of 50%")


def test_outside_a_container_the_host_has_no_limits(pods):
    only(pods.dump("host"), container=None, cpu_limit=None, mem_limit=None, container_cpu=None)
