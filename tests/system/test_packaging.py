"""The tarball, `make install` and the systemd unit. scripts/check-release has the slow checks."""

import os
import pathlib
import re
import shutil
import subprocess

import pytest

from support import BUILD, HPTOP, PATIENCE, TOP, hptop, only, program, rows, wait_until

UNIT = TOP / "packaging/hptop.service"
RECORDINGS = pathlib.Path("/var/log/hptop")


def output(*command):
    result = subprocess.run(
        [str(word) for word in command], capture_output=True, text=True, timeout=PATIENCE * 10
    )
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def files_in(folder):
    return {str(path.relative_to(folder)) for path in folder.rglob("*") if not path.is_dir()}


@pytest.mark.skipif(not (TOP / ".git").exists() or not shutil.which("git"), reason="needs a clone")
def test_the_tarball_has_every_tracked_file(tmp_path):
    output("make", "-C", BUILD, "distdir", f"distdir={tmp_path}/dist")
    git = ["git", "-C", TOP, "-c", f"safe.directory={TOP}"]
    tracked = set(output(*git, "ls-files", "-z").split("\0")[:-1])
    shipped = files_in(tmp_path / "dist")
    assert "src/cli/main.c" in tracked and tracked - shipped <= {".gitignore"}
    assert [name for name in shipped if re.search(r"\.(o|pyc|inc)$", name)] == []


def test_install_and_uninstall(tmp_path):
    make = ["make", "-C", BUILD, f"DESTDIR={tmp_path}", "prefix=/opt/x"]
    output(*make, "install")
    prefix = tmp_path / "opt/x"
    assert files_in(prefix) >= {
        "bin/hptop",
        "include/hptop.h",
        "lib/libhptop.so.1",
        "lib/pkgconfig/libhptop.pc",
        "share/bash-completion/completions/hptop",
        "share/fish/vendor_completions.d/hptop.fish",
        "share/man/man1/hptop-dump.1",
        "share/zsh/site-functions/_hptop",
    }
    assert "ExecStart=/opt/x/bin/hptop " in (prefix / "lib/systemd/system" / UNIT.name).read_text()
    output(*make, "uninstall")
    assert files_in(tmp_path) == set()


def test_the_debian_changelog_is_at_this_version():
    version = hptop("--version").stdout.split()[1]
    assert (TOP / "packaging/debian/changelog").read_text().startswith(f"hptop ({version}-")


def write_unit(folder):
    path = folder / UNIT.name
    path.write_text(UNIT.read_text().replace("/usr/bin/hptop", str(HPTOP)))
    return path


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    unit = write_unit(tmp_path)
    result = subprocess.run(
        ["systemd-analyze", "verify", "--man=no", unit], capture_output=True, text=True
    )
    # A misspelt setting is only a warning.
    assert result.returncode == 0 and UNIT.name not in result.stderr, result.stderr
    output("systemd-analyze", "security", "--offline=true", "--threshold=30", unit)


def start_service(settings):
    """Without what it depends on, which would boot the services of the machine outside."""
    folder = pathlib.Path("/run/systemd/system", f"{UNIT.name}.d")
    folder.mkdir(exist_ok=True)
    write_unit(folder.parent)
    (folder / "override.conf").write_text(f"[Service]\nEnvironment={settings}\n")
    output("systemctl", "daemon-reload")
    output("systemctl", "start", "--job-mode=ignore-dependencies", "hptop")
    return int(output("systemctl", "show", "--value", "-p", "MainPID", "hptop"))


@pytest.mark.guest("systemd")
def test_the_unit_records_under_systemd(start_container, workload):
    def samples():
        return sum(row["samples"] for row in rows("ctl", "list") if row["pid"] == pid)

    output("busybox", "modprobe", "-a", "crc32c_generic", "ext4")
    output("mkfs.ext4", "-q", "/dev/vda")
    output("mount", "/dev/vda", RECORDINGS.parent)
    container = start_container("web-1", program("load"), "name", "inside")
    stranger = workload("load", "name", "stranger", unprivileged=True)
    pid = start_service("OPTIONS=--verbose")
    wait_until(lambda: samples() >= 3, "three samples")

    process = pathlib.Path(f"/proc/{pid}")
    status = dict(line.split(":\t") for line in (process / "status").read_text().splitlines())
    assert int(status["CapEff"], 16) == sum(1 << bit for bit in (2, 19, 38, 39))
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert not os.access(process / "root/etc", os.W_OK)
    assert "link_type:\titer" in output("sh", "-c", f"cat {process}/fdinfo/* || true")

    hptop("ctl", "mark", "deploy 1.4")
    marked = samples()
    wait_until(lambda: samples() > marked, "a sample after the mark")
    output("systemctl", "stop", "hptop")
    assert output("systemctl", "show", "--value", "-p", "Result", "hptop") == "success\n"
    assert "hptop: " not in output("journalctl", "-u", "hptop", "-o", "cat")

    [first] = RECORDINGS.iterdir()
    assert (RECORDINGS.stat().st_mode & 0o777, first.stat().st_mode & 0o777) == (0o700, 0o600)
    tasks = rows("dump", RECORDINGS, "-n", 1)
    assert only(tasks, pid=container.pid)["container"] == "web-1"
    other = only(tasks, pid=stranger.pid)
    assert other["io_read"] is not None
    assert only(rows("dump", RECORDINGS, "-n", 1, "-v", "disks"), disk="vda")["mount"] == "/var/log"
    assert "deploy 1.4" in hptop("report", RECORDINGS).stdout

    start_service("KEEP=2s")
    wait_until(lambda: not first.exists(), "the old file to be removed")
    output("systemctl", "stop", "hptop")
