"""An audit on a slow machine stops, and never contradicts an entry whose model runs there."""

import time
from pathlib import Path
from types import SimpleNamespace

import pytest
import servers
from playing import lines_of

import pacbench
from pacbench.players.http.session import EndpointSession
from pacbench.players.local import LocalSession

KEPT = {"sample": 5, "fresh": 12, "keep": True, "by": "carol"}


def nearest_pellet(question):
    return min(question["routes"], key=lambda way: question["routes"][way]["nearest_pellet"])


@pytest.fixture
def machine(monkeypatch):
    """Adds `delay_ms` to the timing of each answer, once `quick_answers` have been given."""
    machine, ask = SimpleNamespace(delay_ms=0, quick_answers=0), LocalSession._unless_blank

    async def slowed(session, referee):
        reply = await ask(session, referee)
        machine.quick_answers -= 1
        reply.latency_ms += machine.delay_ms * (machine.quick_answers < 0)
        return reply

    monkeypatch.setattr(LocalSession, "_unless_blank", slowed)
    return machine


@pytest.mark.parametrize(("clock", "delay_ms"), [("realtime", 1000), ("paused", 40_000)])
@pytest.mark.parametrize("quick_answers", [0, 400], ids=["from the start", "once it is busy"])
def test_a_slow_machine_gives_no_verdict_and_keeps_no_slow_game(
    machine, clock, delay_ms, quick_answers
):
    pacbench.record(nearest_pellet, "entry", seeds=range(12), clock=clock)
    machine.delay_ms, machine.quick_answers = delay_ms, quick_answers
    with pytest.raises(pacbench.EndpointError, match="audit it on a faster machine"):
        pacbench.audit("entry", nearest_pellet, parallel=1, **KEPT)
    machine.delay_ms = 0
    assert pacbench.audit("entry", nearest_pellet, **KEPT).fresh.fresh.games == 12
    moves = [line for path in Path("entry/fresh").glob("*.zst") for line in lines_of(path)[1:-1]]
    assert sum(move["latency_ms"] >= delay_ms for move in moves) < len(moves) / 50


def test_a_machine_that_is_as_slow_as_the_authors_will_do(machine):
    machine.delay_ms = 1000
    pacbench.record(nearest_pellet, "entry", seeds=range(12))
    assert pacbench.audit("entry", nearest_pellet, **KEPT).fresh.fresh.games == 12


@pytest.mark.parametrize("is_slow_at_once", [True, False])
def test_a_server_on_this_machine_stops_it_too_but_gets_no_game_again(
    serve, monkeypatch, is_slow_at_once
):
    server = serve(servers.nearest_pellet)
    player = pacbench.endpoint(server.url)
    pacbench.record(player, "entry", seeds=range(12))
    ask = EndpointSession.ask

    async def slowed(session, referee, *, is_timed):
        reply = await ask(session, referee, is_timed=is_timed)
        reply.latency_ms += 1500
        return reply

    if is_slow_at_once:
        server.behaviour = lambda request: time.sleep(0.35) or servers.nearest_pellet(request)
    else:
        monkeypatch.setattr(EndpointSession, "ask", slowed)
    with pytest.raises(pacbench.EndpointError, match="audit it on a faster machine"):
        pacbench.audit("entry", player, **KEPT)
    assert len(list(Path("entry/fresh").glob("*.zst"))) == (0 if is_slow_at_once else 1)
