"""The completions, by pressing Tab in bash, zsh and fish."""

import itertools
import os
import pathlib
import re
import shutil

import pytest

from support import BUILD, hptop, needs_root

BASH_COMPLETION = pathlib.Path("/usr/share/bash-completion/bash_completion")
LINE_START, LINE_END = "\x01", "\x05"

# How to start each shell without anybody's settings, and what to type first.
SHELLS = {
    "bash": (
        ["bash", "--norc", "--noprofile"],
        f". {BASH_COMPLETION}; . {BUILD}/completions/bash/hptop",
    ),
    "zsh": (
        ["zsh", "-f"],
        f"bindkey -e; fpath+=({BUILD}/completions/zsh); autoload compinit; compinit -uD",
    ),
    "fish": (
        ["fish", "--no-config", "--private"],
        "set fish_autosuggestion_enabled 0; fish_default_key_bindings; "
        f"source {BUILD}/completions/fish/hptop.fish",
    ),
}

# What is typed after "hptop", and what Tab makes of the last word.
CASES = [
    ("doc", "doctor"),
    ("help doc", "doctor"),
    ("--read", "--read-only"),
    ("--vers", "--version"),
    ("record --max", "--max-size"),
    ("dump --max", "--max"),
    ("-v thr", "threads"),
    ("-d 2 --view cg", "cgroups"),
    ("dump --view=ho", "--view=host"),
    ("replay -v ho", "ho"),
    ("dump -s switches_f", "switches_forced"),
    ("dump -s +switches_f", "+switches_forced"),
    ("dump -s discard_o", "discard_o"),
    ("dump -v disks -s discard_o", "discard_ops"),
    ("dump --view=disks -c disk,discard_o", "disk,discard_ops"),
    ("dump --without bpf,exi", "bpf,exits"),
    ("dump --format js", "json"),
    ("profile --format fol", "folded"),
    ("profile --weight off", "offcpu"),
    ("stat -e task-cl", "task-clock"),
    ("ctl fl", "flush"),
    ("list cont", "containers"),
    ("replay nig", "night.hptop"),
    ("record -o nig", "night.hptop"),
    ("doctor nig", "nig"),
    ("dump -d nig", "nig"),
    ("stat -- hpto", "hptop"),
    ("stat -- hptop doc", "doctor"),
]


@pytest.fixture(params=SHELLS)
def complete(request, screen, tmp_path):
    """Gives the last word that a command would get, after typing a line and Tab."""
    command, setup = SHELLS[request.param]
    if not shutil.which(command[0]) or (command[0] == "bash" and not BASH_COMPLETION.exists()):
        pytest.skip(f"needs {command[0]} and its completion system")
    (tmp_path / "night.hptop").touch()
    terminal = screen(
        command=command, columns=250, HOME=tmp_path, PATH=f"{BUILD}:/usr/bin:/bin", HISTFILE=""
    )
    terminal.type(f"cd; {setup}; printf 'rea%s\\n' dy\n")
    terminal.wait_for("ready$")
    numbers = itertools.count()

    def run(line):
        number = next(numbers)
        # Keys that came before the line editor is back would be cooked by the terminal.
        terminal.type(f"hptop {line}")
        terminal.wait_for(r"[$#%>] hptop " + re.escape(line) + r"\s*\Z")
        terminal.type(f"\t{LINE_START}printf '[%s]' {LINE_END} end{number}; echo\n")
        return terminal.wait_for(rf"\[([^][]*)\]\[end{number}\]$")[1]

    return run


def test_commands_options_and_values(complete):
    assert [(line, complete(line)) for line, _ in CASES] == CASES


@needs_root
def test_containers_and_their_names_stay_text(complete, make_cgroup, spawn, tmp_path):
    stem = f"tab{os.getpid()}"
    plain, odd = f"{stem}-web", f'{stem}-x, "$(touch made)"'
    parent = make_cgroup()
    for name in plain, odd:
        spawn("sleep", "600", cgroup=make_cgroup(f"lxc.payload.{name}", parent))
    assert complete(f"-G {stem}-w") == plain
    assert complete(f"mica --enter {stem}-w") == plain
    assert complete(f"trace -G {stem}-x") == odd
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("path", ["bash/hptop", "zsh/_hptop", "fish/hptop.fish"])
def test_every_option_in_the_help_is_there(path):
    script = (BUILD / "completions" / path).read_text()
    listing = hptop("--help").stdout.split("Options:")[0]
    commands = re.findall(r"^  (\w+)  ", listing, re.MULTILINE)
    assert "dump" in commands
    for command in commands:
        wanted = re.findall(r"^  (?:-\w,|   ) --([\w-]+)", hptop(command, "-h").stdout, re.M)
        if path.startswith("fish"):
            found = re.findall(rf"'__hptop_in {command}' -l ([\w-]+)", script)
        else:
            branch = script.split(f"    '{command}')\n")[1].split(";;\n")[0]
            found = re.findall(r"^ +(?:kinds\[|specs\S*?)--([\w-]+)", branch, re.MULTILINE)
        assert wanted and found == wanted, command
