"""Each of a suite's budgets covers all that it names, and a resume gets further."""

import json
from pathlib import Path

import pytest
from checkpoints import Checkpoint, behind_http
from playing import lines_of
from servers import WARM_UP, first_legal
from suites import named, priced, write
from writers import CHAT, writer

import pacbench

pytestmark = pytest.mark.usefixtures("no_figures")


def test_one_budget_covers_every_cell_and_free_players_go_on(cli, serve, monkeypatch):
    paid, local = [serve(priced) for _ in range(3)], serve(writer())
    monkeypatch.setenv("VLLM_BASE_URL", local.url)
    players = [{"player": each.url + CHAT, "parallel": 2} for each in paid]
    write(*players, {"player": "vllm/free", "prompt": 1}, max_cost=0.6, views=["routes", "full"])
    forecast = json.loads(cli("suite", "s.toml", "--dry-run", "--json").expect(0).out)
    assert forecast["cost_usd"] == pytest.approx([6 * 2 * 20 * 0.01, 6 * 2 * 360 * 0.01])
    for server in paid:
        server.requests.clear()
    found = pacbench.suite("s.toml", "out")
    assert sum(len(server.requests) for server in paid) == 60
    assert (found.spent_usd, len(found.failures)) == (pytest.approx(0.6), 6)
    assert sorted(found.runs) == ["vllm-free-full-classic-1", "vllm-free-routes-classic-1"]


def test_a_players_budget_covers_all_its_cells_and_quizzes(serve):
    capped, other = serve(priced), serve(priced)
    players = [{"player": capped.url + CHAT, "max_cost": 0.5}, other.url + CHAT]
    write(*players, views=["routes", "full"], rules=["classic-1", "wild-1"], quiz=4)
    found = pacbench.suite("s.toml", "out")
    assert (len(capped.requests), len(found.runs)) == (50, 4)
    assert all("this player has spent $0.50" in why for why in found.failures.values())


@pytest.mark.parametrize("is_its_own", [False, True])
def test_a_local_server_that_reports_a_cost_is_held_to_the_budget(serve, monkeypatch, is_its_own):
    server, budget = serve(priced), {"max_cost": 0.3}
    monkeypatch.setenv("VLLM_BASE_URL", server.url)
    player = {"player": "vllm/m", "prompt": 1} | (budget if is_its_own else {})
    write(player, views=["routes", "full"], **({} if is_its_own else budget))
    assert pacbench.suite("s.toml", dry_run=True).cost_usd[0] > 0
    server.requests.clear()
    assert pacbench.suite("s.toml", "out").spent_usd == pytest.approx(0.3)
    assert len(server.requests) == 30


def answers_in(folder):
    files = [*Path(folder).glob("*/*.zst"), *Path(folder).glob("*/.*journal")]
    return sum("outcome" in line for path in files for line in lines_of(path))


@pytest.mark.slow
def test_a_budget_that_cannot_check_every_host_still_finishes_the_suite(serve):
    write(
        *(named(serve(behind_http(Checkpoint())), f"host {n}") for n in range(8)),
        seeds="0-2",
        max_cost=2,
    )
    progress = [(0, 0)]
    while (found := pacbench.suite("s.toml", "out")).failures:
        assert found.spent_usd <= 2.011
        progress.append((answers_in("out"), len(found.runs)))
        assert progress[-1] > progress[-2]
    assert len(progress) > 2


def test_an_agent_whose_game_costs_more_than_the_budget_says_what_it_needs(serve):
    server = serve(behind_http(Checkpoint()))
    write(named(server, "Agent", agent=True), max_cost=0.25)
    (why,) = pacbench.suite("s.toml", "out").failures.values()
    assert "22 answers, which cost $0.22, must be asked for again" in why
    server.requests.clear()
    (why,) = pacbench.suite("s.toml", "out").failures.values()
    assert "and going on, takes about $0.61" in why
    assert len(server.requests) == WARM_UP


def test_an_unknown_price_hides_no_other_forecast_and_a_paid_cell_says_its_own(cli, serve):
    write(serve(priced).url + CHAT, named(serve(first_legal), "Unpriced"))
    ran = cli("suite", "s.toml", "--dry-run")
    ran.expect(0, out="In all      $0.40 to $7.20, and 1 cell at an unknown cost")
    cli("suite", "s.toml", "-o", "out").expect(0, err="Forecast: 40 to 720 questions, $0.40 to")


def test_two_tables_of_one_player_share_its_budget(serve):
    server = serve(behind_http(Checkpoint()))
    first, second = named(server, "Ours", max_cost=1), named(server, "Ours", views="full")
    write(first, max_cost=1.5, seeds="0")
    assert pacbench.suite("s.toml", "out").failures == {}
    write(first, second | {"seeds": "0-9"}, max_cost=1.5, seeds="0")
    assert pacbench.suite("s.toml", "out").spent_usd == pytest.approx(1)


def test_a_server_that_reports_no_charge_goes_on_when_the_money_is_gone(serve):
    free = serve(lambda request: first_legal(request) | {"usage": {"cost": 0}})
    write(named(free, "Free"), serve(priced).url + CHAT, max_cost=0.1)
    assert list(pacbench.suite("s.toml", "out").runs) == ["free-routes-classic-1"]


@pytest.mark.parametrize("budget", [0.3, 0.4, 0.5])
def test_a_resume_that_pays_for_a_check_also_gets_new_answers(serve, budget):
    write(*(named(serve(behind_http(Checkpoint())), name) for name in "ab"), max_cost=budget)
    for _ in range(5):
        before = answers_in("out")
        found = pacbench.suite("s.toml", "out")
        assert answers_in("out") > before or found.spent_usd < 2 * WARM_UP * 0.01 + 1e-9
