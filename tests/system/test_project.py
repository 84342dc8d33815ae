"""The project's own rules: include directions, the manual, and the examples in the docs."""

import os
import re
import shutil
import subprocess

import pytest

from support import BUILD, PATIENCE, TOP, hptop

# A folder may include these, and what they may.
USES = {
    "base": [],
    "libhptop": [],
    "model": ["base"],
    "store": ["model"],
    "query": ["store"],
    "analysis": ["model"],
    "export": ["query", "analysis"],
    "collectors": ["analysis", "libhptop"],
    "ui": ["query", "analysis"],
    "cli": ["export", "collectors", "ui"],
}


def allowed(layer):
    return {layer}.union(*map(allowed, USES[layer]))


def sources(layer):
    folder = TOP / layer if (TOP / layer).is_dir() else TOP / "src" / layer
    return sorted(folder.rglob("*.[ch]"))


@pytest.mark.parametrize("layer", USES)
def test_includes_go_one_way(layer):
    assert sources(layer)
    for path in sources(layer):
        text = path.read_text()
        included = re.findall(r'^#include "(?:src/)?(\w+)/', text, re.MULTILINE)
        assert set(included) <= allowed(layer), path
        assert layer == "ui" or "curses.h>" not in text, path
        assert layer == "cli" or not re.search(
            r"\b(printf|puts|perror)\(\"|\bstderr\b[,)]",
            re.sub(r"/\*.*?\*/", "", text, flags=re.DOTALL),
        ), path


def commands():
    listing = hptop("--help").stdout.split("Commands")[1].split("Options:")[0]
    return re.findall(r"^  (\w+)  ", listing, re.MULTILINE)


def test_every_command_has_help_with_examples_and_a_page():
    assert {"dump", "list", "doctor"} <= set(commands())
    for name in commands():
        assert re.search(rf"Examples:\n.*hptop {name}", hptop(name, "--help").stdout, re.DOTALL)
        assert f"hptop\\-{name}" in (BUILD / f"man/hptop-{name}.1").read_text()


@pytest.mark.skipif(not shutil.which("mandoc"), reason="needs mandoc")
def test_the_manual_is_clean():
    pages = [*BUILD.glob("man/*.1"), *TOP.glob("man/*.3")]
    result = subprocess.run(["mandoc", "-T", "lint", *pages], capture_output=True, text=True)
    assert pages and (result.returncode, result.stdout) == (0, "")
    assert r"\fBswitches_forced\fR" in (BUILD / "man/hptop.1").read_text()


PAGES = sorted([*TOP.glob("docs/*.md"), TOP / "README.md"])


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def test_links_in_the_docs_lead_somewhere():
    for page in PAGES:
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / name if name else page
            assert target.exists() and (not anchor or anchor in anchors(target)), (page, name)


def examples():
    for page in PAGES:
        blocks = re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
        for number, block in enumerate(blocks, 1):
            yield pytest.param(block, id=f"{page.stem}-{number}")


@pytest.mark.parametrize("script", examples())
def test_an_example_in_the_docs(script, tmp_path):
    environment = {
        **os.environ,
        "PATH": f"{BUILD}:{os.environ['PATH']}",
        "XDG_CONFIG_HOME": str(tmp_path),
    }
    result = subprocess.run(
        ["bash", "-e", "-o", "pipefail", "-c", script],
        cwd=tmp_path,
        env=environment,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        errors="replace",
        timeout=PATIENCE,
    )
    if result.returncode and os.geteuid() != 0 and "CAP_" in result.stderr:
        pytest.skip(result.stderr.strip())
    assert result.returncode == 0, result.stderr
