"""The config file: however it was saved, and whatever is wrong with it."""

import pytest

from support.machine import Machine

PLAIN = (
    "[general]\nview = threads\n\n"
    "[threads]\ncolumns = tid,comm,cpu\nsort = +tid\nfilter = comm ~ 'a ;|web'\n"
)


@pytest.fixture
def config(tmp_path):
    path = tmp_path / "hptop" / "config"
    path.parent.mkdir()
    return path


@pytest.fixture
def start(screen, tmp_path):
    machine = Machine(tmp_path)
    for _ in range(2):
        machine.snapshot().task(30, "web")
    return lambda *arguments: screen(
        "--snapshots", machine.folder, *arguments, columns=200, XDG_CONFIG_HOME=tmp_path
    )


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        "\ufeff" + PLAIN.replace("\n", "\r\n"),
        PLAIN.replace("\n", "\r").rstrip(),
        PLAIN.upper().replace("'A ;|WEB'", "'a ;|web'"),
        '# mine\n [ General ] \n\tview="threads" ; why\n'
        "[threads]\n  columns :  tid , comm,cpu\n  sort\u00a0= +tid # so\n"
        "  filter = comm ~ 'a ;|web'" + " or comm == none" * 40,
    ],
    ids=["plain", "windows", "cr", "capitals", "spacing"],
)
def test_how_it_was_saved_changes_nothing(config, start, text):
    config.write_bytes(text.encode())
    start().wait_for(
        r"\[2 Threads\].*\n filter.*\n +TID▴ +NAME +CPU%( +HISTORY)?\n +30 +web +0\.0.*\n\n"
    )


@pytest.mark.parametrize(
    "text, message",
    [
        (b"[general]\n\nnonsense\n", "line 3: expected 'key = value'"),
        (b"[procs]\nsort = cpu\n\fx", "line 3: expected 'key = value'"),
        (b"[general] ; fine\n[procs] sort = mem\n", "line 2: expected 'key = value'"),
        (b"[general]\ndelai = 2\n", "line 2: unknown setting 'delai'; did you mean 'delay'"),
        (b"[general]\ndelay = 1ms\n", "line 2: the shortest interval"),
        (b"\n\n[disks]\nsort = bussy\n", "line 4: unknown column 'bussy'"),
        (b"[colours]\nred = 1\n", "line 2: unknown section [colours]"),
        (PLAIN.encode("utf-16"), "save it as UTF-8"),
        (b"#" * 300_000, "limit of 256K"),
    ],
    ids=["syntax", "form-feed", "crowded", "key", "value", "column", "section", "utf-16", "size"],
)
def test_a_bad_line_is_reported_with_its_number(config, start, text, message):
    config.write_bytes(text)
    terminal = start()
    assert terminal.exit_status() == 2
    assert message in terminal.tmux("capture-pane", "-p", "-J", "-S", "-5")


@pytest.mark.parametrize("text", ['"web server"', "comm != a #b", 'comm != "a;" ;b'])
def test_a_saved_filter_comes_back_as_it_was(start, text):
    terminal = start("-f", text)
    terminal.wait_for("filter: ")
    terminal.press("W")
    terminal.wait_for("Settings saved")
    start().wait_for(f"filter: {text}  ")


def test_a_column_of_a_collector_that_is_off_does_not_stop_the_screen(config, start):
    config.write_text("[procs]\ncolumns = pid,mem_pss\n")
    start().wait_for(r"^ +30 +root[\s\S]*unknown column 'mem_pss'")


def test_a_counter_is_not_saved_to_break_the_next_start(config, screen):
    terminal = screen("-e", "task-clock", "-s", "task_clock", XDG_CONFIG_HOME=config.parents[1])
    terminal.wait_for("LIVE")
    terminal.press("W")
    terminal.wait_for("not saved, as a counter is named in the sort of procs")
    assert not config.exists()


def test_settings_are_saved_only_on_request_and_comments_stay(config, start):
    original = "# mine\n[procs]\nsort = pid\n; later\n[rule quiet]\nwhen = cpu > 200\n"
    config.write_text(original)
    terminal = start()
    terminal.wait_for("PID▴")
    terminal.press("m", "F5", "q")
    assert (terminal.exit_status(), config.read_text()) == (0, original)
    terminal = start()
    terminal.wait_for("PID▴")
    terminal.press("m", "F5", "4", "W")
    terminal.wait_for("Settings saved")
    assert config.read_text() == (
        original.replace("sort = pid\n", "sort = mem\ntree = yes\n") + "\n[general]\nview = disks\n"
    )
    start().wait_for(r"\[4 Disks\]")
    start("-v", "procs").wait_for("RSS▾")
