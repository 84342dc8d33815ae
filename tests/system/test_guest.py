"""The guest is what the other guest tests take it for."""

import pytest

from support import rows
from support.cgroups import hierarchies


@pytest.mark.parametrize(
    "has_v1, has_v2",
    [
        pytest.param(False, True, marks=pytest.mark.guest("v2"), id="v2"),
        pytest.param(True, False, marks=pytest.mark.guest("v1"), id="v1"),
        pytest.param(True, True, marks=pytest.mark.guest("hybrid"), id="hybrid"),
    ],
)
def test_layout(has_v1, has_v2):
    assert ("memory" in hierarchies(), "unified" in hierarchies()) == (has_v1, has_v2)
    assert rows("dump", "-v", "host", "-n", 1, "-d", 0.1)[0]["cpus"] == 2
