"""Root records in a folder where another user has laid traps."""

import os
import shutil

import pytest

from support import HPTOP, NOBODY, hptop, needs_root, refusal, rows, wait_until
from support import recording as format

pytestmark = needs_root
ONCE = ("-d", "50ms", "-n", 1, "-p", os.getpid())
MEMBER = "hptop-0000000009-20260301T000000Z.hptop"


@pytest.fixture
def private(tmp_path):
    """A recording of root's, which has to stay as it is and alone in its folder."""
    (tmp_path / "private").mkdir()
    path = format.synthesize(tmp_path / "private/secret.hptop", samples=20)
    before = path.read_bytes()
    yield path
    assert path.read_bytes() == before and list(path.parent.iterdir()) == [path]


@pytest.fixture
def theirs(tmp_path):
    (tmp_path / "theirs").mkdir()
    return give_away(tmp_path / "theirs")


def give_away(path):
    os.lchown(path, NOBODY, NOBODY)
    return path


def their_link(path, target):
    path.symlink_to(target)
    return give_away(path)


def test_their_links_are_not_followed(theirs, private):
    file = their_link(theirs / "file", private)
    new = their_link(theirs / "new", private.with_name("new"))
    folder = their_link(theirs / "folder", private.parent)
    for target in (
        file,
        new,
        folder,
        f"{folder}/",
        folder / "new",
        f"{folder}/new/",
        folder / private.name,
    ):
        assert "another user's symbolic link" in refusal("record", "-o", target, *ONCE, status=1)
    for source in (file, folder, folder / private.name):
        assert "another user's symbolic link" in refusal("dump", source, status=1)
    assert "another user's symbolic link" in refusal("profile", "-i", file, status=1)


def test_a_link_of_ones_own_is_followed(tmp_path):
    (tmp_path / "link").symlink_to("real")
    hptop("record", "-o", tmp_path / "link", *ONCE)
    assert rows("dump", tmp_path / "link") == rows("dump", tmp_path / "real") != []


def test_nothing_goes_into_their_files(theirs, private):
    (theirs / "empty").touch()
    shutil.copy(private, theirs / "recording")
    os.mkfifo(theirs / "fifo")
    reader = os.open(theirs / "fifo", os.O_RDONLY | os.O_NONBLOCK)
    for name in ("empty", "recording", "fifo"):
        assert "belongs to another user" in refusal(
            "record", "-o", give_away(theirs / name), *ONCE, status=1
        )
    assert os.read(reader, 1) == (theirs / "empty").read_bytes() == b""
    assert (theirs / "recording").read_bytes() == private.read_bytes()
    os.close(reader)
    os.link(private, theirs / "hard")
    assert "other hard links" in refusal("record", "-o", theirs / "hard", *ONCE, status=1)


def test_a_link_in_a_folder_is_no_part_of_its_recording(theirs, private):
    their_link(theirs / MEMBER, private)
    hptop("record", "-o", theirs, *ONCE, "--keep", "1s")
    assert [row["seq"] for row in rows("dump", theirs, "-v", "host")] == [1]
    assert [
        (path.stat().st_uid, path.stat().st_mode & 0o777)
        for path in theirs.iterdir()
        if not path.is_symlink()
    ] == [(0, 0o600)]


def test_their_file_cannot_push_recordings_out_of_a_folder(theirs):
    hptop("record", "-o", theirs, *ONCE)
    (recorded,) = theirs.iterdir()
    (theirs / MEMBER).touch()
    os.truncate(give_away(theirs / MEMBER), 20 << 20)
    assert "belongs to another user" in refusal(
        "record", "-o", theirs, *ONCE, "--max-size", "10M", status=1
    )
    assert recorded.exists()


def test_rotation_stays_in_its_folder_when_links_are_swapped_in(theirs, private, spawn):
    folder, moved = theirs / "folder", theirs / "moved"
    recorder = spawn(
        HPTOP, "record", "-o", f"{folder}/", "-d", "50ms", "-p", os.getpid(), "--keep", "1s"
    )
    first = wait_until(lambda: min(folder.glob("hptop-*"), default=None))
    folder.rename(moved)
    their_link(folder, private.parent)
    their_link(theirs / "trap", private).rename(moved / first.name)
    wait_until(lambda: max(moved.glob("hptop-*")).name > "hptop-0000000015")
    recorder.terminate()
    assert recorder.wait() == 0


def test_saving_the_history_takes_the_same_care(theirs, private, screen):
    terminal = screen("replay", private, columns=250)
    terminal.wait_for("PAUSED")
    (theirs / "empty").touch()
    for path, complaint in [
        (their_link(theirs / "new", private.with_name("new")), "new: File exists"),
        (give_away(theirs / "empty"), "empty: File exists"),
        (their_link(theirs / "folder", private.parent) / "new", "another user's symbolic link"),
    ]:
        terminal.press(*["R"] * ("Save the history" not in terminal.text()), "C-u")
        terminal.type(str(path))
        terminal.press("Enter")
        terminal.wait_for(complaint)
    assert (theirs / "empty").read_bytes() == b""
