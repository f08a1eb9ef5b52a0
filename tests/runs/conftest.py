import pytest

from aikit.world import roster


@pytest.fixture(autouse=True)
def restless_brains_soon_try_again(monkeypatch):
    """Generated runs are short and busy, so a restless brain would never sleep in them again."""
    monkeypatch.setattr(roster, "_RETRY_EVERY", 3)
