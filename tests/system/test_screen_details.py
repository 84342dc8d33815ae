"""Small things on the screen that a new user relies on."""

import pytest


@pytest.fixture
def alarmed(screen, tmp_path):
    """Starts a narrow screen on which a finding always stands."""
    rules = tmp_path / "rules"
    rules.write_text("[rule always]\nwhen = uptime > 0\n")

    def start(*arguments):
        terminal = screen("-d", "0.2", "--rules", rules, *arguments, columns=80)
        terminal.wait_for("! culprit")
        return terminal

    return start


def test_a_finding_does_not_hide_the_way_back_to_live(alarmed):
    terminal = alarmed()
    terminal.press("Space")
    terminal.wait_for("! culprit.*t T step.*L live")


def test_a_finding_does_not_hide_the_way_to_detach(alarmed):
    alarmed("-G", "/").wait_for("! culprit.*A detach")
