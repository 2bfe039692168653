import hashlib
import json
import random
import subprocess
import sys
from collections import Counter
from pathlib import Path

import pytest
from playing import ROOT, lines_of
from servers import WARM_UP, Response, except_at, first_legal, nearest_pellet
from writers import CHAT, writer

from pacbench.analysis.comparison import holm
from pacbench.analysis.judge import SKILLS, judge
from pacbench.game.rulebook import RULEBOOKS
from pacbench.game.seeds import QUIZ_SEEDS
from pacbench.jobs.quizzing.sets import QUIZZES, positions, spelt_out

SETS = ROOT / "pacbench/jobs/quizzing/quizzes"
DIGESTS = {
    "quiz-1": "8279a38acc166e194dcdbe43994dff42fd3243eff285ffc2a3028742b522596c",
    "quiz-wild-1": "f1f36a11a5e7254445f6c89bce9bd5c4d89b811346e6be83615e5a3b186cf40e",
    "quiz-hard-1": "776c97044528593496805fbe3d565acc52fd51608edbfe7de4d3013fa16336c9",
    "quiz-hard-wild-1": "0d43c58d664e90661f5eaf6f5c997c9b1b070e1a0baad153e33411612a498e0c",
}
USUAL_QUIZZES = [row.quiz for row in RULEBOOKS.values() if row.quiz]
SOLVED = positions("quiz-1")
TWELVE = ("--questions", 12, "--parallel", 1)


@pytest.mark.parametrize("quiz", QUIZZES)
def test_a_set_never_changes(quiz):
    assert hashlib.sha256((SETS / f"{quiz}.jsonl").read_bytes()).hexdigest() == DIGESTS[quiz]


@pytest.mark.parametrize("quiz", USUAL_QUIZZES)
def test_any_first_positions_are_balanced(quiz):
    assert [each.skill for each in positions(quiz)] == [*SKILLS] * 500
    seeds = Counter(each.seed for each in positions(quiz))
    assert max(seeds.values()) <= 2
    assert all(seed in QUIZ_SEEDS for seed in seeds)
    excess = Counter()
    for each in positions(quiz):
        for way in each.legal:
            excess[each.skill, way] += (way in each.right) - len(each.right) / len(each.legal)
            assert abs(excess[each.skill, way]) <= 1 + 1e-9


@pytest.mark.parametrize("quiz", QUIZZES)
def test_a_sample_solves_the_same_again(quiz):
    for each in random.Random(0).sample(positions(quiz), 16):
        referee = each.referee(quiz)
        assert judge(referee.game)[:2] == (each.skill, spelt_out(each.right))
        assert tuple(referee.legal()) == spelt_out(each.legal)


@pytest.mark.parametrize("quiz", USUAL_QUIZZES)
def test_the_script_builds_the_start_of_a_set(quiz):
    built = subprocess.check_output([sys.executable, ROOT / "scripts/build_quiz.py", "4", quiz])
    assert built.splitlines() == (SETS / f"{quiz}.jsonl").read_bytes().splitlines()[:4]


def result_of(cli, *arguments):
    return json.loads(cli("quiz", *arguments, "--json").expect(0).out)


def test_a_baseline_earns_the_accuracy_that_is_given_for_scale(cli):
    found = result_of(cli, "bot:greedy", "-o", "greedy.jsonl", "--questions", 20)
    _, *answers = lines_of("greedy.jsonl")
    assert found["accuracy"] == found["baselines"]["bot:greedy"]
    assert found["accuracy"] == pytest.approx(sum(each["right"] for each in answers) / 20)
    assert (found["questions"], list(found["skills"])) == (20, [*SKILLS])
    assert 0 < found["margin"] < found["chance"] < 1
    (run,) = json.loads(cli("review", "greedy.jsonl", "--json").out)["runs"]
    assert run["skills"] == found["skills"]
    again = cli("quiz", "bot:greedy", "-o", "greedy.jsonl", "--questions", 20).expect(0)
    assert again.out.startswith(f"Accuracy    {found['accuracy']:.1%} ± ")
    cli("verify", "greedy.jsonl").expect(1, out="this is a quiz file")


def test_outages_are_asked_again_and_an_invalid_answer_is_wrong(cli, serve):
    def trouble(request):
        return Response(status=503) if request.number == WARM_UP else {"no": "idea"}

    found = result_of(cli, serve(except_at([0, 5], trouble)).url, "-o", "a.jsonl", *TWELVE)
    _, *answers = lines_of("a.jsonl")
    assert (found["invalid"], answers[0]["retries"]) == (1, 1)
    assert (answers[4]["outcome"], answers[4]["right"]) == ("invalid", False)


def test_a_broken_endpoint_earns_no_accuracy_and_the_quiz_resumes(cli, serve):
    server = serve(except_at(range(8, 99), lambda _: Response(b"nonsense")))
    cli("quiz", server.url, "-o", "a.jsonl", *TWELVE).expect(3, err="Kept 8 answers")
    Path("a.jsonl").write_bytes(Path("a.jsonl").read_bytes()[:-9])  # As a kill might leave it.
    server = serve(first_legal)
    assert result_of(cli, server.url, "-o", "a.jsonl", *TWELVE)["invalid"] == 0
    assert len(server.requests) == WARM_UP + 7 + 5 + 12


def test_it_takes_a_thinking_model_and_a_budget(cli, serve):
    usage = {"prompt_tokens": 1000, "completion_tokens": 0, "total_tokens": 1000}
    server = serve(writer("Answer: {way}", "Hmm.", usage))
    command = (
        "quiz",
        server.url + CHAT,
        "-o",
        "a.jsonl",
        "--think",
        "low",
        "--price",
        "1000,0",
        *TWELVE,
    )
    cli(*command, "--dry-run").expect(0, out="Questions   12")
    assert not Path("a.jsonl").exists()
    cli(*command, "--max-cost", 10).expect(3, err="Kept 5 answers")
    cli(*command).expect(0, out="Cost        $12.00 (estimated)")
    assert len(server.requests) == 3 * WARM_UP + 5 + 12 + 12
    assert lines_of("a.jsonl")[1]["thought"] == "Hmm."


def test_another_checkpoint_or_setting_never_shares_a_file(cli, serve):
    url = serve(first_legal).url
    cli("quiz", url, "-o", "a.jsonl", *TWELVE).expect(0)
    before = Path("a.jsonl").read_bytes()
    cli("quiz", serve(nearest_pellet).url, "-o", "a.jsonl", *TWELVE).expect(
        1, err="another model's"
    )
    cli("quiz", url, "-o", "a.jsonl", "--view", "routes").expect(1, err="other settings")
    assert Path("a.jsonl").read_bytes() == before


def write_answers(name, skill, questions=400):
    dice, lines = (
        random.Random(name),
        [{"pacbench_quiz": 1, "quiz": "quiz-1", "player": {"protocol": "odds"}}],
    )
    for number, each in enumerate(SOLVED[:questions]):
        choice = dice.choice(spelt_out(each.right if dice.random() < skill else each.legal))
        lines.append({"position": number, "outcome": "answer", "latency_ms": 1, "choice": choice})
    Path(name).write_text("".join(json.dumps(line) + "\n" for line in lines))
    return name


def test_compare_pairs_quizzes_and_corrects_for_many(cli):
    good, poor, alike = (
        write_answers("good", 0.9),
        write_answers("poor", 0, 200),
        write_answers("alike", 0),
    )
    cli("compare", poor, good).expect(0, out="paired on 200 shared positions").expect(
        0, out="good is better"
    )
    pairs = json.loads(cli("compare", poor, good, alike, "--json").out)["comparisons"]
    assert ["is better" in each["verdict"] for each in pairs] == [True, True, False]
    assert [each["adjusted_p_value"] for each in pairs] == holm([each["p_value"] for each in pairs])
    assert holm([0.04, 0.01, None, 0.03]) == pytest.approx([0.06, 0.03, None, 0.06])
    cli("compare", good, ROOT / "replays/bot-random").expect(2, err="only with other quiz files")


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("quiz-1", "quiz-9", 'unknown quiz "quiz-9"'),
        ('"position": 1,', '"position": 0,', "position 0 is answered twice"),
        ('"position": 1,', '"position": 2000,', "which quiz-1 does not have"),
        ('"choice": "', '"choice": "x', "position 0: the choice"),
    ],
)
def test_a_bad_quiz_file_is_named(cli, old, new, cause):
    path = Path(write_answers("a.jsonl", 1, 4))
    path.write_text(path.read_text().replace(old, new))
    cli("review", path).expect(1, err=cause)


@pytest.mark.parametrize(
    ("flags", "code", "cause"),
    [
        (["-o", "a.zst"], 2, "must end in .jsonl"),
        (["-o", "a.jsonl", "--questions", 2001], 2, "has 2,000 positions"),
        (["-o", "mine.jsonl"], 1, "is no quiz file"),
        (["-o", "mine.jsonl/a.jsonl"], 1, "cannot write"),
    ],
)
def test_bad_input_gets_one_sentence_before_any_request(cli, serve, flags, code, cause):
    Path("mine.jsonl").write_text("mine")
    server = serve(first_legal)
    assert len(cli("quiz", server.url, *flags).expect(code, err=cause).err.splitlines()) == 1
    assert (server.requests, Path("mine.jsonl").read_text()) == ([], "mine")
