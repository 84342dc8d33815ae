"""The cgroups view: its hard cases from snapshots, and what this machine's kernel allows."""

import os
import signal
import subprocess

import pytest

from support import HPTOP, MIB, hptop, needs_root, only, parse_rows, refusal, rows
from support.cgroup_snapshots import TOP, Snapshots
from support.cgroups import assert_survives_churn

each_layout = pytest.mark.parametrize("layout", ["v1", "hybrid", "v2"])


def has(row, **wanted):
    assert {key: row[key] for key in wanted} == pytest.approx(wanted)


@each_layout
def test_every_layout_gives_the_same_columns(tmp_path, layout):
    machine = Snapshots(tmp_path, layout)
    for second, now in enumerate(machine):
        now.cgroup(
            "/web",
            cpu=7 + second * 1.5,
            charged=900,
            anon=100,
            file=700,
            shmem=200,
            inactive_file=450,
            limit=1000,
            kills=2,
            tasks=33,
            written=(5 + second) * MIB,
            stalled=second * 0.25,
        )
    web = only(machine.dump("cgroups"), cgroup="/web")
    has(
        web,
        cpu=150,
        cpu_user=120,
        cpu_system=30,
        tasks=33,
        mem_charged=900,
        mem_working_set=450,
        mem_anon=100,
        mem_file=700,
        mem_shmem=200,
        mem_swap=0,
        mem_limit=1000,
        mem_limited=True,
        mem_limit_used=45,
        oom_kills=2,
        io_read=0,
        io_write=MIB,
        read_ops=0,
        write_ops=256,
        container=None,
        pressure_io=None if layout == "v1" else 25,
    )
    has(only(machine.dump("disks", "-G", "web")), disk="sda", io_write=MIB, write_ops=256)


@each_layout
def test_no_limit_means_no_limit(tmp_path, layout):
    machine = Snapshots(tmp_path, layout)
    for now in machine:
        now.cgroup("/free")
    has(
        only(machine.dump("cgroups"), cgroup="/free"),
        cpu_limit=None,
        cpu_limited=False,
        mem_limit=None,
        mem_limited=False,
        tasks_limit=None,
        throttled_by=None,
    )


@each_layout
def test_the_tightest_ancestor_limits_and_throttles(tmp_path, layout):
    machine = Snapshots(tmp_path, layout)
    for second, now in enumerate(machine):
        now.cgroup("/pod", cpu=second * 0.5, quota=0.5, throttled=second * 9, limit=100, charged=80)
        now.cgroup("/pod/app", cpu=second * 0.4, quota=2, throttled=second, limit=500, charged=30)
    has(
        only(machine.dump("cgroups"), cgroup="/pod/app"),
        cpu=40,
        cpu_limit=50,
        cpu_limited=True,
        cpu_limit_used=100,
        cpu_throttled=90,
        throttled_by="/pod",
        mem_limit=100,
        mem_limit_used=80,
    )


def test_a_controller_that_is_off_is_unknown(tmp_path):
    machine = Snapshots(tmp_path)
    for second, now in enumerate(machine):
        now.cgroup("/quota", quota=0.5)
        for path in "/bare", "/quota/bare":
            now.write(f"{TOP}{path}/cpu.stat", f"usage_usec {second * 100000}\n")
            now.write(f"{TOP}{path}/cgroup.threads", "4\n5\n6\n")
    found = machine.dump("cgroups")
    has(
        only(found, cgroup="/bare"),
        cpu=10,
        tasks=3,
        mem_charged=None,
        mem_limit=None,
        mem_limited=None,
        cpu_limited=None,
        io_write=None,
        oom_kills=None,
    )
    has(only(found, cgroup="/quota/bare"), cpu_limit=50, cpu_limited=True)


def test_the_screen_says_why_a_cell_is_unknown(tmp_path, screen):
    machine = Snapshots(tmp_path)
    for now in machine:
        now.write(f"{TOP}/bare/cpu.stat", "usage_usec 0\n")
    terminal = screen(*machine.option, "-v", "cgroups", "-G", "/bare", lines=70)
    terminal.wait_for("ATTACHED /bare")
    terminal.press("i")
    terminal.wait_for(r"\? .*mem_charged[^?]*controller\sis\soff")


def test_v1_without_io_accounting_is_unknown(tmp_path):
    machine = Snapshots(tmp_path, "v1")
    for now in machine:
        now.cgroup("/web")
        for path in "", "/web":
            now.write(f"{TOP}/blkio{path}/blkio.throttle.io_service_bytes_recursive", "Total 0\n")
    assert [row["io_write"] for row in machine.dump("cgroups")] == [None, None]


def test_without_cgroups_other_views_work(tmp_path):
    machine = Snapshots(tmp_path, "none")
    for now in machine:
        now.process(5, "/")
    assert machine.dump("cgroups") == []
    has(only(machine.dump("procs")), pid=5, cgroup=None, container=None)
    assert "no cgroups" in refusal("dump", *machine.option, "-G", "web", status=1)
    assert "no hierarchy is mounted" in refusal("list", "containers", *machine.option, status=1)


def test_a_group_of_the_unified_tree_alone_can_be_attached(tmp_path):
    machine = Snapshots(tmp_path, "hybrid")
    for second, now in enumerate(machine):
        now.write(f"{TOP}/unified/cron.service/cpu.stat", f"usage_usec {second * 250000}\n")
        now.process(5, "1:net_cls:/\n2:cpu,cpuacct:/\n0::/cron.service\n")
        now.process(6, "1:net_cls:/\n2:cpu,cpuacct:/\n0::/\n")
    has(
        only(machine.dump("cgroups", "-G", "cron")),
        cgroup="/cron.service",
        cpu=25,
        mem_charged=None,
    )
    has(only(machine.dump("procs", "-G", "cron")), pid=5, cgroup="/cron.service")


def test_paths_resolve_against_the_mount(tmp_path):
    machine = Snapshots(tmp_path, root="/outer")
    for now in machine:
        now.cgroup("/inner")
        now.process(5, "/outer/inner")
        now.process(6, "/elsewhere")
    assert {row["pid"]: row["cgroup"] for row in machine.dump("procs")} == {
        5: "/inner",
        6: "(outside) /elsewhere",
    }
    assert only(machine.dump("procs", "-G", "/inner"))["pid"] == 5


def test_a_task_outside_the_namespace_is_labelled(tmp_path):
    machine = Snapshots(tmp_path)
    for now in machine:
        now.process(5, "/../../x")
    assert only(machine.dump("procs"))["cgroup"] == "(outside) /../../x"
    assert machine.dump("procs", "-G", "/") == []


def test_io_values_go_to_the_last_device_named(tmp_path):
    machine = Snapshots(tmp_path)
    for second, now in enumerate(machine):
        now.cgroup("/web")
        now.write(
            f"{TOP}/web/io.stat",
            f"8:0\n8:0 8:16 rbytes={1 + second * 50} cost.usage=9 depth=max wbytes=0\n",
        )
    has(only(machine.dump("disks", "-G", "/web")), disk="sdb", io_read=50, io_write=0)


def test_io_counts_one_layer_and_survives_devices_coming_and_going(tmp_path):
    machine = Snapshots(tmp_path, count=4)
    lines = [
        "8:0 wbytes=1000\n253:0 wbytes=1000\n",
        "8:0 wbytes=1100\n253:0 wbytes=1100\n8:16 wbytes=7\n",
        "8:16 wbytes=9\n",
        "8:16 wbytes=1\n",
    ]
    for now, text in zip(machine, lines):
        now.cgroup("/web")
        now.write(f"{TOP}/web/io.stat", text)
    assert [row["io_write"] for row in machine.dump("cgroups", "-G", "/web")] == [107, 2, 0]
    assert [
        (row["seq"], row["disk"], row["io_write"])
        for row in machine.dump("disks", "-G", "/web", "-s", "+disk")
    ] == [(1, "dm-0", 100), (1, "sda", 100), (1, "sdb", 7), (2, "sdb", 2), (3, "sdb", None)]


def test_v1_kills_include_descendants_that_are_gone(tmp_path):
    machine = Snapshots(tmp_path, "v1", count=3)
    for now in machine:
        now.cgroup("/pod", kills=1)
    for now in machine[:2]:
        now.cgroup("/pod/app", kills=2)
    assert [row["oom_kills"] for row in machine.dump("cgroups", "-f", "cgroup == '/pod'")] == [3, 3]


def test_any_bytes_in_a_name_stay_text(tmp_path):
    name = '/a\x1b[2J\u009b"</script>\udcff b'
    machine = Snapshots(tmp_path)
    for now in machine:
        now.cgroup(name, tasks=5)
    assert only(machine.dump("cgroups", "-G", name))["tasks"] == 5
    text = hptop("dump", *machine.option, "-v", "cgroups").stdout
    assert "\x1b" not in text and "\u009b" not in text and "</script>" in text


def test_nesting_is_bounded_and_said_to_be(tmp_path):
    machine = Snapshots(tmp_path)
    for now in machine:
        now.write(f"{TOP}{'/d' * 70}/cpu.stat", "")
    result = hptop("dump", *machine.option, "-v", "cgroups", "--format", "json")
    assert len(parse_rows(result.stdout)) == 65 and "more than 64 deep" in result.stderr


@pytest.mark.parametrize(
    "name",
    [
        "/system.slice/cron.service",
        "system.slice//cron.service/",
        "cron.service",
        "cron",
        f"{TOP}/cpu,cpuacct/system.slice/cron.service",
        f"{TOP}/cpuacct/system.slice/cron.service",
    ],
)
def test_ways_to_name_a_cgroup(tmp_path, name):
    machine = Snapshots(tmp_path, "v1")
    for now in machine:
        now.cgroups("/system.slice/cron.service")
    assert only(machine.dump("cgroups", "-G", name))["cgroup"] == "/system.slice/cron.service"


def test_bad_names_are_explained(tmp_path):
    machine = Snapshots(tmp_path)
    for now in machine:
        now.cgroups("/a/nginx.service")
        now.cgroups("/b/nginx.service")
    message = refusal("dump", *machine.option, "-G", "nginx")
    assert (
        "ambiguous" in message and "/a/nginx.service" in message and "/b/nginx.service" in message
    )
    assert "nginx.service'" in refusal("dump", *machine.option, "-G", "ngnix.service")
    assert "unknown cgroup" in refusal("dump", *machine.option, "-G", "/nginx")


def ticks(user=0, idle=0, iowait=0, steal=0, guest=0):
    return [user, 0, 0, idle, iowait, 0, 0, steal, guest, 0]


def test_a_cpu_missing_from_the_list_is_offline_until_it_returns(tmp_path):
    machine = Snapshots(tmp_path, count=4)
    for second, now in enumerate(machine):
        now.write("/sys/devices/system/cpu/present", "0-3\n")
        now.cpus(
            {
                cpu: ticks(user=900 + second * 50, idle=second * 50)
                for cpu in range(4)
                if cpu != 2 or second > 1
            }
        )
    found = machine.dump("cpus")
    assert [(row["online"], row["cpu"]) for row in found if row["processor"] == 2] == [
        (False, None),
        (True, None),
        (True, 50),
    ]
    assert [row["cpu"] for row in found if row["processor"] == 3] == [50] * 3
    assert [row["cpu"] for row in machine.dump("host")] == [50] * 3


def test_guest_time_is_part_of_user_time(tmp_path):
    machine = Snapshots(tmp_path)
    machine[1].cpus({0: ticks(user=100, guest=100, idle=100)})
    has(only(machine.dump("cpus")), cpu=50, cpu_guest=50)


def test_iowait_and_steal_that_fall_count_as_nothing(tmp_path):
    machine = Snapshots(tmp_path)
    machine[0].cpus({0: ticks(iowait=500, steal=500)})
    machine[1].cpus({0: ticks(user=25, idle=75, iowait=490, steal=400)})
    has(only(machine.dump("cpus")), cpu=25, cpu_iowait=0, cpu_steal=0)


@needs_root
def test_an_unreadable_io_file_leaves_only_its_cells_unknown(workload):
    pid = workload("load", "touch", 8).pid
    row = only(rows("dump", "-p", pid, "-n", 1, "-d", 0.05, unprivileged=True))
    assert row["io_read"] is None and row["io_write"] is None
    assert row["mem_rss"] > 8 * MIB and row["faults_major"] == 0 and row["user"] == "root"


def cpu_seconds(cgroup):
    if cgroup.file("cpuacct.usage"):
        return int(cgroup.file("cpuacct.usage").read_text()) / 1e9
    return int(cgroup.file("cpu.stat").read_text().split()[1]) / 1e6


@pytest.mark.parametrize(
    "limits", [(), ("prlimit", "--nofile=64")], ids=["kept", "few-descriptors"]
)
def test_a_group_born_meanwhile_is_counted_from_zero(make_cgroup, workload, spawn, limits):
    top = make_cgroup()
    monitor = spawn(
        *limits,
        HPTOP,
        "dump",
        "-v",
        "cgroups",
        "-G",
        top.path,
        "-d",
        0.1,
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )
    assert parse_rows(monitor.stdout.readline())[0]["tasks"] == 0
    # While hptop is stopped, it cannot see the group half made.
    monitor.send_signal(signal.SIGSTOP)
    os.waitpid(monitor.pid, os.WUNTRACED)
    child = make_cgroup(parent=top)
    spinner = workload("load", "spin", 2, cgroup=child)
    monitor.send_signal(signal.SIGCONT)
    found = []
    while len(found) < 4 or found[-1]["cpu"] != 0:
        found += [
            row for row in parse_rows(monitor.stdout.readline()) if row["cgroup"] == child.path
        ]
        if len(found) == 3:
            spinner.kill()
            spinner.wait()
    assert found[1]["tasks"] == 3
    # A rate divides by the time between two reads of one group, which a busy machine delays.
    assert sum(row["cpu"] * row["interval"] for row in found) / 100 == pytest.approx(
        cpu_seconds(child), rel=0.2
    )


def test_groups_made_and_removed_in_a_tight_loop(make_cgroup):
    assert_survives_churn(make_cgroup())
