"""hptop files, pages and info, and the pss collector."""

import csv
import fcntl
import mmap
import os
import pathlib
import platform
import re
import shutil
import socket
import subprocess
import sys

import pytest

from support import (
    BUILD,
    HPTOP,
    MIB,
    PATIENCE,
    hptop,
    needs_root,
    only,
    parse_rows,
    program,
    refusal,
    rows,
    wait_until,
)

PAGE = mmap.PAGESIZE
SIZE = 8 * MIB


def evict(path, start, length):
    with open(path, "rb") as file:
        os.posix_fadvise(file.fileno(), start, length, os.POSIX_FADV_DONTNEED)


def fincore(path):
    return int(
        subprocess.check_output(["fincore", "--bytes", "--noheadings", "--output", "RES", path])
    )


@pytest.fixture
def half_cached():
    """A file with its first half in the page cache. It is not in /tmp, which may be in memory."""
    if not shutil.which("fincore"):
        pytest.skip("needs fincore")
    path = BUILD / f"half-cached-{os.getpid()}"
    with open(path, "wb") as file:
        for _ in range(2):
            file.write(bytes(SIZE // 2))
        os.fsync(file.fileno())
    evict(path, SIZE // 2, SIZE // 2)
    if fincore(path) == SIZE:
        path.unlink()
        pytest.skip("this filesystem does not drop pages")
    yield path
    path.unlink()


@pytest.fixture
def holder(workload):
    """Starts a process that holds these paths open."""

    def start(*paths, **options):
        numbers = [os.open(path, os.O_RDONLY | os.O_NONBLOCK) for path in paths]
        try:
            return workload("load", "name", "holder", pass_fds=numbers, **options)
        finally:
            for number in numbers:
                os.close(number)

    return start


def test_half_a_file_reads_as_cached_and_looking_changes_nothing(half_cached, holder):
    target = holder(half_cached)
    os.utime(half_cached, (1, 2))
    for _ in range(2):
        row = only(rows("files", "-p", target.pid), path=str(half_cached))
        assert (row["size"], row["resident"], row["resident_percent"]) == (SIZE, SIZE // 2, 50)
    assert (row["users"], row["open"], row["mapped"]) == (f"holder/{target.pid}", True, False)
    assert half_cached.stat().st_atime == 1 and fincore(half_cached) == SIZE // 2
    assert re.search(r"4\.0M +8\.0M +50\.0 ", hptop("files", "-p", target.pid).stdout)


def test_loading_and_eviction_in_one_interval_do_not_cancel(half_cached, holder, spawn):
    watcher = spawn(
        HPTOP,
        "files",
        "-p",
        holder(half_cached).pid,
        "-d",
        0.1,
        "--format",
        "json",
        stdout=subprocess.PIPE,
        text=True,
    )
    found = (
        row
        for line in watcher.stdout
        for row in parse_rows(line)
        if row["path"] == str(half_cached)
    )
    assert only([next(found)], seq=1, loaded=0, evicted=0)
    evict(half_cached, 0, SIZE // 2)
    with open(half_cached, "r+b", buffering=0) as file:
        os.pwrite(file.fileno(), bytes(SIZE // 2), SIZE // 2)
    loaded = evicted = 0
    while loaded < SIZE // 2 or evicted < SIZE // 2:
        row = next(found)
        loaded, evicted = loaded + row["loaded"], evicted + row["evicted"]
        assert row["interval"] * row["seq"] < PATIENCE
    assert loaded == evicted == row["resident"] == SIZE // 2


def test_intervals_in_csv_share_one_header(holder):
    found = list(
        csv.DictReader(
            hptop(
                "files", "-p", holder().pid, "-d", 0.05, "-n", 2, "--format", "csv"
            ).stdout.splitlines()
        )
    )
    assert {row["seq"] for row in found} == {"1", "2"}


def test_hard_links_count_once_and_deleted_files_are_found(tmp_path, holder):
    name, link, gone = tmp_path / "a\n\x1b[2J", tmp_path / "link", tmp_path / "gone"
    for path in name, gone:
        path.write_bytes(b"x" * PAGE)
    os.link(name, link)
    pids = f"{holder(name, gone).pid},{holder(link).pid}"
    gone.unlink()
    found = [row for row in rows("files", "-p", pids) if row["path"].startswith(str(tmp_path))]
    assert len(found) == 2 and only(found, deleted=False)["processes"] == 2
    assert only(found, deleted=True, path=str(gone))["resident"] == PAGE
    assert (
        "\x1b"
        not in hptop("files", "-p", pids).stdout + hptop("files", "--open", "-p", pids).stdout
    )


def test_a_mapped_file_is_found_without_a_descriptor(holder):
    row = only(rows("files", "-p", holder().pid), path=str(BUILD / "tests/programs/load"))
    assert row["mapped"] and not row["open"] and row["resident"] > 0


def test_a_fifo_is_never_opened(tmp_path, workload, spawn):
    fifo = tmp_path / "fifo"
    os.mkfifo(fifo)
    handle = os.open(fifo, os.O_PATH)
    target = workload("load", "name", "holder", pass_fds=[handle])
    os.close(handle)
    # This writer is let through as soon as anybody opens the other end.
    writer = spawn("sh", "-c", f"echo ready; : >{fifo}", stdout=subprocess.PIPE)
    writer.stdout.readline()
    stat = pathlib.Path(f"/proc/{writer.pid}/stat")
    wait_until(lambda: stat.read_text().split()[2] == "S")
    assert str(fifo) not in hptop("files", "-p", target.pid).stdout
    assert only(rows("files", "--open", "-p", target.pid)[1:], fd=handle)["type"] == "pipe"
    assert writer.poll() is None and stat.read_text().split()[2] == "S"


def test_a_lease_is_not_broken(tmp_path, spawn):
    script = (
        f"import fcntl, os, time; file = os.open('{tmp_path}/leased', os.O_RDWR | os.O_CREAT);"
        f"os.write(file, b'x'); fcntl.fcntl(file, fcntl.F_SETLEASE, {fcntl.F_WRLCK});"
        "print(flush=True); time.sleep(600)"
    )
    target = spawn(sys.executable, "-c", script, stdout=subprocess.PIPE)
    if not target.stdout.readline():
        pytest.skip("this filesystem has no leases")
    assert only(rows("files", "-p", target.pid), path=f"{tmp_path}/leased")["resident"] is None
    assert target.poll() is None


def test_holes_are_asked_about_up_to_a_limit(tmp_path, holder):
    sizes = {"first": 10 << 30, "second": 505 << 30, "third": 1 << 30}
    for name, size in sizes.items():
        (tmp_path / name).touch()
        os.truncate(tmp_path / name, size)
    found = rows("files", "-p", holder(*(tmp_path / name for name in sizes)).pid)
    assert [
        only(found, path=str(tmp_path / name), size=size)["resident"]
        for name, size in sizes.items()
    ] == [0, None, 0]


def test_a_name_that_now_leads_elsewhere_is_not_followed(tmp_path, spawn):
    """A container can mount over its files, or swap them for links to the machine's."""
    inside, other = tmp_path / "inside", tmp_path / "other"
    inside.mkdir()
    other.mkdir()
    shutil.copy(program("load"), inside)
    (other / "load").write_text("not the container's")
    script = f"mount --bind {other} {inside} && exec /proc/self/fd/9 name moved"
    target = spawn(
        *("unshare", "--map-root-user", "--mount", "sh", "-c", f"exec 9<{inside}/load; {script}"),
        stdout=subprocess.PIPE,
    )
    if not target.stdout.readline():
        pytest.skip("needs user namespaces")
    found = rows("files", "-p", target.pid)
    sizes = {row["size"] for row in found if row["path"] == f"{inside}/load"}
    assert sizes - {None} == {program("load").stat().st_size}


@needs_root
def test_what_the_kernel_will_not_tell_is_unknown(half_cached, holder):
    row = only(
        rows("files", "-p", holder(half_cached, unprivileged=True).pid, unprivileged=True),
        path=str(half_cached),
    )
    assert (row["size"], row["resident"]) == (SIZE, None)


@needs_root
@pytest.mark.parametrize(
    "command", [["files"], ["files", "--open"], ["pages"], ["pages", "--range", "1000"]]
)
def test_another_users_process_is_refused(holder, command):
    assert "as root" in refusal(*command, "-p", holder().pid, status=1, unprivileged=True)


def test_open_ranks_processes_and_names_each_target(tmp_path, workload):
    with socket.create_server(("127.0.0.1", 0)) as server, socket.create_connection(
        server.getsockname()
    ) as client, open(tmp_path / "log", "wb", buffering=0) as log:
        log.write(b"12345")
        few = workload("load", "name", "few")
        many = workload(
            "load", "name", "many", pass_fds=[server.fileno(), client.fileno(), log.fileno()]
        )
        found = rows("files", "--open", "-p", f"{few.pid},{many.pid}")
        held = {
            row["fd"]: row
            for row in found
            if row["table"] == "descriptors" and row["pid"] == many.pid
        }
        port = server.getsockname()[1]
        assert [(row["comm"], row["descriptors"]) for row in found[:2]] == [("many", 6), ("few", 3)]
        assert held[server.fileno()]["target"] == f"tcp 127.0.0.1:{port} (listening)"
        assert (
            held[client.fileno()]["target"]
            == f"tcp 127.0.0.1:{client.getsockname()[1]} -> 127.0.0.1:{port}"
        )
        assert [held[log.fileno()][key] for key in ("type", "mode", "position", "target")] == [
            "file",
            "w",
            5,
            log.name,
        ]
        assert (held[0]["type"], held[1]["type"]) == ("device", "pipe")


def page_rows(workload, unprivileged=False):
    target = workload("subject", "pages", unprivileged=unprivileged)
    start = int(target.stdout.readline(), 16)
    found = rows(
        "pages",
        "-p",
        target.pid,
        "--range",
        f"{start:x}-{start + 17 * PAGE:#x}",
        unprivileged=unprivileged,
    )
    assert [int(row["address"], 16) for row in found] == [start + page * PAGE for page in range(17)]
    assert [row["present"] for row in found] == [True, False] * 8 + [False]
    assert [row["mapping"] for row in found] == ["[anonymous]"] * 16 + [None]
    return found


@needs_root
def test_touched_pages_are_present_and_have_frames(workload):
    found = page_rows(workload)
    if found[0]["pfn"] is None:
        pytest.skip("needs CAP_SYS_ADMIN")
    assert len({row["pfn"] for row in found[:16:2]}) == 8 and found[1]["pfn"] is None
    assert all(
        row["refs"] == 1
        and row["exclusive"]
        and not row["file"]
        and row["soft_dirty"] is not False
        and "anon" in row["flags"].split(",")
        for row in found[:16:2]
    )


def test_hidden_frames_are_unknown(workload):
    assert {
        row[key]
        for row in page_rows(workload, unprivileged=True)
        for key in ("pfn", "refs", "flags")
    } == {None}


def test_memory_by_class(workload):
    target = workload("subject", "pages")
    wait_until(lambda: pathlib.Path(f"/proc/{target.pid}/stat").read_text().split()[2] == "S")
    *classes, total = rows("pages", "-p", target.pid)
    shared = only(classes, **{"class": "shared"})
    assert [row["class"] for row in classes] == ["heap", "stack", "file", "shared", "other"]
    assert [shared[key] // PAGE for key in ("size", "rss", "dirty", "locked", "swap")] == [
        16,
        8,
        8,
        1,
        0,
    ]
    assert all(row["rss"] for row in classes) and total["rss"] == sum(row["rss"] for row in classes)
    rollup = pathlib.Path(f"/proc/{target.pid}/smaps_rollup").read_text()
    assert total["rss"] == int(re.search(r"Rss: +(\d+)", rollup)[1]) * 1024


@pytest.mark.parametrize(
    "text, words",
    [
        ("xyz", "hexadecimal"),
        ("10-", "hexadecimal"),
        ("1" * 17, "hexadecimal"),
        ("2000-1000", "above the start"),
        ("0-ffffffffffff", "more than"),
    ],
)
def test_bad_ranges(text, words):
    assert words in refusal("pages", "-p", os.getpid(), "--range", text)


def test_the_last_page_of_all_can_be_asked_for():
    assert only(rows("pages", "-p", os.getpid(), "--range", "f" * 16))["mapping"] is None


def test_pss_divides_what_a_fork_shares(spawn):
    script = (
        "import os, sys; data = b'x' * (64 << 20); child = os.fork();"
        "child and print(child, flush=True); sys.stdin.read()"
    )
    parent = spawn(sys.executable, "-c", script, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    child = int(parent.stdout.readline())
    arguments = "-p", child, "-n", 1, "-d", 0.2
    row = wait_until(
        lambda: [row for row in rows("dump", "--with", "pss", *arguments) if row["mem_pss"]]
    )[0]
    assert (
        row["mem_uss"] < 8 * MIB
        and 32 * MIB < row["mem_pss"] < 44 * MIB
        and row["mem_rss"] > 64 * MIB
    )
    assert re.search(r"\bPSS +USS\b", hptop("dump", "--with", "pss", *arguments).stdout)
    assert "mem_pss" not in only(rows("dump", *arguments))
    parent.stdin.close()


def tables(found):
    return {
        name: [row for row in found if row["table"] == name]
        for name in {row["table"] for row in found}
    }


def test_info_agrees_with_the_system():
    found = tables(rows("info"))
    system = only(found["system"])
    assert (system["kernel"], system["hostname"]) == (platform.release(), platform.node())
    assert system["os"] == platform.freedesktop_os_release()["PRETTY_NAME"]
    assert system["kernel_cmdline"] == pathlib.Path("/proc/cmdline").read_text().strip()
    assert (
        only(found["processors"])["threads"]
        == len(found["cpus"])
        == os.sysconf("SC_NPROCESSORS_ONLN")
    )
    assert only(found["memory"])["mem_total"] == os.sysconf("SC_PHYS_PAGES") * PAGE
    assert "/" in [row["mount"] for row in found["mounts"]]
    assert re.search(
        rf"^kernel +{re.escape(platform.release())}$", hptop("info").stdout, re.MULTILINE
    )


def large_machine(folder, mounts=1):
    """Two packages of two cores with two threads each, and a partitioned disk."""
    files = {
        "proc/uptime": "100.0 0",
        "sys/devices/system/cpu/online": "0-7",
        "proc/cpuinfo": "model name\t: Big\x1b",
        "sys/class/block/sda/size": "2048",
        "sys/class/block/sda/queue/scheduler": "none [bfq]",
        "sys/class/block/sda/queue/rotational": "1",
        "sys/class/block/loop0/size": "0",
        "proc/self/mountinfo": "".join(
            f"1 1 8:1 / /a\\011b{n} ro - xfs /dev/sda1 ro\n" for n in range(mounts)
        )
        + "2 1 0:5 / /proc rw - proc proc rw\n3 1 0:6 / /cg rw - cgroup cgroup rw,cpu,cpuacct",
    }
    for cpu in range(8):
        core, package = f"{cpu // 2 * 2}-{cpu // 2 * 2 + 1}", f"{cpu // 4 * 4}-{cpu // 4 * 4 + 3}"
        for name, text in {
            "topology/physical_package_id": cpu // 4,
            "topology/core_id": cpu // 2 % 2,
            "topology/thread_siblings_list": core,
            "cache/index0/shared_cpu_list": core,
            "cache/index0/level": 1,
            "cache/index0/size": "32K",
            "cache/index1/shared_cpu_list": package,
            "cache/index1/level": 3,
            "cache/index1/size": "8192K",
        }.items():
            files[f"sys/devices/system/cpu/cpu{cpu}/{name}"] = text
    for name, text in files.items():
        (folder / "0" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "0" / name).write_text(f"{text}\n")
    return folder


def test_info_on_a_large_machine(tmp_path):
    found = tables(rows("info", "--snapshots", large_machine(tmp_path)))
    assert only(found["processors"], model="Big\\x1b", packages=2, cores=4, threads=8)
    assert [
        (row["level"], row["size"], row["instances"], row["ways"]) for row in found["caches"]
    ] == [(1, 32768, 4, None), (3, 8 * MIB, 2, None)]
    assert only(found["disks"], disk="sda", size=MIB, rotational=True, scheduler="bfq")
    assert only(found["mounts"], mount="/a\\x09b0", filesystem="xfs", read_only=True)
    assert only(found["cgroups"], layout="v1", controllers="cpu,cpuacct")
    assert only(found["memory"])["mem_total"] is None


def test_a_recording_carries_its_machines_inventory(tmp_path):
    machine = large_machine(tmp_path / "machine", mounts=2000)
    hptop("record", "--snapshots", machine, "-o", tmp_path / "run")
    live, recorded = tables(rows("info", "--snapshots", machine)), tables(
        rows("info", tmp_path / "run")
    )
    kept = recorded.pop("mounts")
    assert 100 < len(kept) < 2000 and kept == live.pop("mounts")[: len(kept)] and recorded == live
    assert "no room for the rest" in hptop("info", tmp_path / "run").stdout
    hptop("record", "--snapshots", machine, "--without", "inventory", "-o", tmp_path / "bare")
    assert "no inventory" in refusal("info", tmp_path / "bare", status=1)


def test_the_screen_lists_files_and_memory(tmp_path, holder, screen):
    (tmp_path / "ledger").write_text("x")
    terminal = screen("-p", holder(tmp_path / "ledger").pid, columns=200, lines=70)
    terminal.wait_for("holder")
    terminal.press("Home", "o")
    terminal.wait_for(r"file +r +0 .*/ledger")
    terminal.wait_for(r"100\.0 .*/ledger")
    terminal.press("Escape")
    terminal.wait_for_no("ledger")
    terminal.press("i")
    terminal.wait_for(r"Memory by class[\s\S]*stack +1 ")


@pytest.mark.guest("v2")
def test_files_and_pages_of_a_container(start_container):
    container = start_container("web", "/app/subject", "pages", files=[program("subject")])
    container.wait_for("0x")
    row = only(rows("files", "-G", "web"), path="/app/subject")
    assert row["resident"] == fincore(container.root / "app/subject") > 0
    assert only(rows("pages", "-G", "web"), **{"class": "shared"})["rss"] == 8 * PAGE
    page = only(rows("pages", "-G", "web", "--range", container.output().split()[1]))
    assert page["present"] and page["soft_dirty"]
