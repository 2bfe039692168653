import pytest

from pacbench.players.http import connection, sender
from pacbench.players.http.endpoint import EndpointPlayer


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    """Starts an endpoint's back-off and its pacing from a millisecond."""
    monkeypatch.setattr(connection, "_FIRST_PAUSE_SECONDS", 0.001)
    monkeypatch.setattr(sender, "_FIRST_GAP_SECONDS", 0.001)


@pytest.fixture
def no_last_check(monkeypatch):
    """Leaves out the check for a changed model, which asks a short game's questions all again."""
    monkeypatch.setattr(EndpointPlayer, "may_change_in_a_job", False)
