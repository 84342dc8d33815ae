"""Time travel on the screen: over files, folders and pipes, and live."""

import re
import shlex
import shutil

import pytest

from support import HPTOP, hptop, refusal, rows, wait_until
from support import recording as format


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """See bench/synthesize.c for what happens when."""
    return format.synthesize(
        tmp_path_factory.mktemp("story") / "story.hptop", samples=1000, closed=False
    )


@pytest.fixture
def replay(screen, story):
    def start(*arguments, path=story, **options):
        terminal = screen("replay", path, *arguments, TZ="UTC", **options)
        terminal.wait_for("hptop  ")
        return terminal

    return start


def shows(terminal, time, state="PAUSED"):
    terminal.wait_for(rf"^ hptop .* {time} +{state}")


def top_row(terminal):
    lines = terminal.text().split("\n")
    return lines[next(i for i, line in enumerate(lines) if "HISTORY" in line) + 1]


def answer(terminal, key, text):
    terminal.press(key, "C-u")
    terminal.type(text)
    terminal.press("Enter")


def test_peaks_lead_to_the_thread_at_fault_and_follow_the_sort(replay):
    terminal = replay("-v", "threads")
    shows(terminal, "2026-03-01 00:00:01")
    terminal.wait_for(r"^ CPU +00:00:00 ◆[▁▂]+[▇█][▁▂]+[▆▇][▁▂]+ 00:19:38 +max 2\d%")
    terminal.press("]")
    shows(terminal, "00:02:12")
    assert re.search(r"100\.0 +▁{7}█ .*compactor", top_row(terminal))
    terminal.press("t", "t")
    shows(terminal, "00:02:14")
    terminal.wait_for(r"▁{5}█▁▁ .*compactor")
    terminal.press("]")
    shows(terminal, "00:14:20")
    assert "indexer" in top_row(terminal)
    terminal.press("]")
    terminal.wait_for("no later CPU peak")
    terminal.press("b", "[")
    shows(terminal, "00:11:00")
    terminal.wait_for(r"^ DISK +00:00:00 .* max 200M/s")
    assert re.search(r"200M +▁{7}█ .*backup", top_row(terminal))
    terminal.press("m")
    terminal.wait_for(r"^ MEM +00:00:00 ▂.*▄ 00:19:38")


def test_gaps_reboots_and_marks_are_on_the_timeline(replay, story):
    before = story.read_bytes()
    terminal = replay()
    terminal.wait_for(r"^ +M +\| +R$")
    terminal.press("}")
    shows(terminal, "00:04:10", "PAUSED +mark: deploy")
    answer(terminal, "j", "00:07")
    shows(terminal, "00:07:40", "PAUSED +after a gap")
    answer(terminal, "j", "00:17")
    shows(terminal, "00:17:59", "PAUSED +after a reboot")
    answer(terminal, "j", "-10s")
    answer(terminal, "M", "look here")
    shows(terminal, "00:19:28", "PAUSED +mark: look here")
    terminal.wait_for(r"^ +M +\| +R +M$")
    terminal.press("{")
    shows(terminal, "00:04:10")
    answer(terminal, "j", "teatime")
    terminal.wait_for("'teatime' is not a point in time")
    assert story.read_bytes() == before


def test_stepping_and_playing_within_a_range(replay, tmp_path):
    terminal = replay("--from", "00:04:16", "--to", "00:04:40")
    shows(terminal, "00:04:16")
    terminal.press("T")
    shows(terminal, "00:04:15")
    terminal.press("Space")
    shows(terminal, r"\S+", "PLAYING 1x")
    terminal.press("P", "P")
    shows(terminal, "00:04:40", "END")
    answer(terminal, "R", str(tmp_path / "part.hptop"))
    terminal.wait_for("Saved 281 samples")
    assert rows("dump", tmp_path / "part.hptop", "-v", "host")[-1]["seq"] == 280
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_details_have_graphs_and_ascii_will_do(replay):
    terminal = replay(
        "-v", "threads", "--from", "00:02:20", "--comm", "compactor", lines=60, LC_ALL="C"
    )
    terminal.wait_for(r"^ CPU +00:00:00 _+#O[_.]+\*")
    terminal.press("i")
    terminal.wait_for(r"cpu +100(\.0)?% +#\n +#\n +_+#_{8}$")


def test_every_size_of_terminal(replay):
    terminal = replay()
    for columns, lines in [(1, 1), (12, 16), (30, 15), (100, 17), (300, 40)]:
        terminal.resize(columns, lines)
        terminal.press("]", "i", "t", "Escape")
    terminal.wait_for(r"^ CPU +00:00:00 .{250}")


def test_damage_is_told_and_stepped_over(replay, story, tmp_path):
    data = bytearray(story.read_bytes())
    data[
        [record for record in format.records(bytes(data)) if record.type == format.FRAME][100].end
        - 1
    ] ^= 1
    (tmp_path / "damaged.hptop").write_bytes(data)
    terminal = replay("--from", "00:01:39", path=tmp_path / "damaged.hptop")
    terminal.press("t")
    shows(terminal, "00:04:16")
    terminal.wait_for("damaged or cut short")
    terminal.press("T")
    shows(terminal, "00:01:39")


@pytest.mark.parametrize("name, options", [("growing.hptop", ()), ("rotating/", ("--keep", "0.5"))])
def test_a_recording_is_followed_while_it_is_written(replay, spawn, tmp_path, name, options):
    recorder = spawn(HPTOP, "record", "-o", f"{tmp_path}/{name}", "-d", "0.1", *options)
    wait_until(lambda: hptop("dump", tmp_path / name, "-v", "host", status=None).stdout)
    terminal = replay("--comm", "sleep", "-f", "cmdline ~ '987654'", path=tmp_path / name)
    shows(terminal, r"\S+", "FOLLOWING")
    spawn("sleep", "987654")
    terminal.wait_for("sleep 987654")
    recorder.terminate()
    shows(terminal, r"\S+", "END")
    assert "damaged" not in terminal.text()


def test_another_machine_is_watched_through_a_pipe(screen, spawn):
    program = shlex.quote(str(HPTOP))
    terminal = screen(
        command=[
            "sh",
            "-c",
            f"{program} record -o - -d 0.1 | cat | {program} replay - --comm sleep",
        ]
    )
    shows(terminal, r"\S+", "FOLLOWING")
    spawn("sleep", "876543")
    terminal.wait_for("sleep 876543")
    terminal.press("T")
    shows(terminal, r"\S+")
    terminal.press("q")
    assert terminal.exit_status() == 0


def test_a_recorder_that_ends_erases_no_line_of_the_terminal(screen, tmp_path):
    record = shlex.join([str(HPTOP), "record", "-d", "0.05"])
    script = f"printf one; {record} -o - -n 1 >/dev/null; {record} -o {tmp_path}/out -- printf two"
    terminal = screen(command=["sh", "-c", f"{script}; echo end; exec sleep 60"])
    assert terminal.wait_for("^(.*)end$")[1] == "onetwo"


def test_replay_offers_no_key_that_needs_the_machine(replay):
    terminal = replay(columns=160)
    terminal.press("L")
    assert "inspect" not in terminal.wait_for("^.*t T rewind.*q quit$")[0]
    terminal.press("i")
    assert "system calls" not in terminal.wait_for("^.*Esc back$")[0]


def test_a_message_wraps_between_words(replay):
    terminal = replay(columns=50)
    terminal.press("s")
    terminal.wait_for("^ that needs the running machine, and this is a\n recording$")


def test_a_whole_file_through_a_pipe(screen, story):
    terminal = screen(
        command=["sh", "-c", f"cat {story} | {shlex.quote(str(HPTOP))} replay -"], TZ="UTC"
    )
    shows(terminal, "00:19:38", "END")
    terminal.press("[")
    shows(terminal, "00:14:20")


def test_the_live_screen_records_marks_and_saves_its_history(screen, tmp_path, story):
    recorded, saved = tmp_path / "recorded.hptop", tmp_path / "saved.hptop"
    terminal = screen("--record", recorded, "-d", "0.1", columns=160)
    shows(terminal, r"\S+", "LIVE REC")
    wait_until(lambda: hptop("dump", recorded, "-v", "host", status=None).stdout)
    answer(terminal, "M", "just now")
    terminal.wait_for("^ +M$")
    answer(terminal, "R", shutil.copy(story, str(tmp_path / "taken.hptop")))
    terminal.wait_for("File exists")
    terminal.press("C-u")
    terminal.type(str(saved))
    terminal.press("Enter")
    terminal.wait_for(r"Saved \d+ samples")
    terminal.press("q")
    assert terminal.exit_status() == 0
    for path in (recorded, saved):
        assert [text for _, _, text in format.notes(path.read_bytes())] == ["just now"]
        assert path.stat().st_mode & 0o777 == 0o600
    history = hptop("dump", saved, "-v", "threads").stdout
    assert history and hptop("dump", recorded, "-v", "threads").stdout.startswith(history)


def test_the_screen_goes_on_when_its_recording_fails(screen):
    terminal = screen("--record", "/dev/full", "-d", "0.1")
    terminal.wait_for("Recording has stopped: .*No space left")
    shows(terminal, r"\S+", "LIVE NOT RECORDING")
    terminal.press("q")
    assert terminal.exit_status() == 1


def test_replay_without_a_terminal_names_dump(story):
    assert "hptop dump" in refusal("replay", story)
