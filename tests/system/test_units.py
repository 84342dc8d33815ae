"""Runs each cmocka program, so that one command and one count cover every test."""

import subprocess

import pytest

from support import BUILD, TOP


@pytest.mark.parametrize("name", sorted(path.stem for path in (TOP / "tests/unit").glob("*.c")))
def test_unit(name):
    built = BUILD / "tests/unit" / name
    if not built.exists():
        pytest.skip("built without cmocka, or without the library that it tests")
    result = subprocess.run([built], capture_output=True, errors="replace", cwd=BUILD)
    assert result.returncode == 0, result.stdout + result.stderr
