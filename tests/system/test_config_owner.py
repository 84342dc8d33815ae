"""Root, with a config folder that another user controls, as under sudo -E."""

import os
import stat

import pytest

from support import NOBODY, needs_root
from support.machine import Machine

pytestmark = needs_root
SECRET = "swordfish = 1\n"


@pytest.fixture
def victim(tmp_path):
    path = tmp_path / "private" / "config"
    path.parent.mkdir(mode=0o700)
    path.write_text(SECRET)
    yield path
    assert path.read_text() == SECRET and os.listdir(path.parent) == ["config"]


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home").mkdir()
    return give_away(tmp_path / "home")


@pytest.fixture
def start(screen, tmp_path):
    machine = Machine(tmp_path)
    machine.snapshot()
    machine.snapshot()
    return lambda home: screen("--snapshots", machine.folder, columns=250, XDG_CONFIG_HOME=home)


def give_away(path):
    os.lchown(path, NOBODY, NOBODY)
    return path


def plant(home, victim, kind):
    folder = home / "hptop"
    if kind == "folder link":
        folder.symlink_to(victim.parent)
        return give_away(folder)
    folder.mkdir()
    give_away(folder)
    if kind == "link":
        (folder / "config").symlink_to(victim)
    elif kind == "dangling link":
        (folder / "config").symlink_to(victim.parent / "new")
    elif kind == "fifo":
        os.mkfifo(folder / "config")
    elif kind == "file":
        (folder / "config").write_text("# theirs\n")
    else:
        return folder
    return give_away(folder / "config")


@pytest.mark.parametrize(
    "kind, cause",
    [("link", "symbolic link"), ("folder link", "symbolic link"), ("fifo", "not a regular file")],
)
def test_what_was_planted_is_not_read(start, home, victim, kind, cause):
    plant(home, victim, kind)
    terminal = start(home)
    assert terminal.exit_status() == 1
    shown = terminal.tmux("capture-pane", "-p", "-J", "-S", "-5")
    assert cause in shown and "swordfish" not in shown


@pytest.mark.parametrize("kind", ["link", "folder link", "dangling link", "file", "folder"])
def test_saving_changes_nothing_of_another_user_s(start, home, victim, kind):
    terminal = start(home)
    terminal.wait_for("LIVE")
    planted = plant(home, victim, kind)
    before = planted.lstat()
    terminal.press("W")
    terminal.wait_for("another user")
    after = planted.lstat()
    assert (after.st_ino, after.st_mtime_ns) == (before.st_ino, before.st_mtime_ns)


def test_saving_leaves_no_folder_of_root_s_in_their_home(start, home):
    terminal = start(home)
    terminal.wait_for("LIVE")
    terminal.press("W")
    terminal.wait_for("another user")
    assert not os.listdir(home)


def test_root_s_own_link_is_written_through(start, tmp_path):
    dotfile = tmp_path / "dotfile"
    dotfile.write_text("# mine\n")
    (tmp_path / "hptop").mkdir()
    (tmp_path / "hptop/config").symlink_to(dotfile)
    terminal = start(tmp_path)
    terminal.wait_for("LIVE")
    terminal.press("W")
    terminal.wait_for("Settings saved")
    assert dotfile.read_text() == "# mine\n\n[general]\nview = procs\n"
    assert stat.S_IMODE(dotfile.stat().st_mode) == 0o600
