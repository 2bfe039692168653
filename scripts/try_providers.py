"""Asks a few questions of each hosted provider whose key is set, and prints a table for the docs.

python scripts/try_providers.py [PROVIDER/MODEL ...]

A model that you name replaces its provider's usual one. All of them together cost a dollar at most.
"""

import argparse
import datetime
import sys
import tempfile
from pathlib import Path

import pacbench
from pacbench._util.text import money, printable
from pacbench.jobs.quizzing.answers import read_answers
from pacbench.players.http.presets import PRESETS, first_set, named_model, seller_of
from pacbench.players.prices import Usage, cost_at, listed

BUDGET_USD, QUESTIONS, TOKEN_LIMIT = 1.0, 4, 2048
LARGEST_REQUEST = Usage(tokens_in=4000, tokens_out=TOKEN_LIMIT)
PRICE_IF_UNLISTED = (2.0, 10.0)
USUAL_MODELS = {  # Azure has none, as each account names its own deployments.
    "openai": "gpt-5.4-nano",
    "anthropic": "claude-haiku-5-5",
    "google": "gemini-3.8-flash",
    "openrouter": "openai/gpt-oss-20b",
    "groq": "openai/gpt-oss-20b",
    "together": "openai/gpt-oss-120b",
    "deepseek": "deepseek-v4-flash",
    "mistral": "mistral-small-latest",
    "grok": "grok-4-1-fast-non-reasoning",
    "fireworks": "accounts/fireworks/models/gpt-oss-120b",
}
COLUMNS = ["Model", "Result", "Schema", "Median latency", "Spent"]


def chosen_models(named):
    """Returns the models that were named, and the usual one of every other provider with a key."""
    named_presets = [named_model(name)[0] for name in named]
    if not all(preset.prefixes for preset in named_presets):
        raise pacbench.UsageError("name each model as PROVIDER/MODEL")
    models = list(named)
    for preset in PRESETS:
        if preset.needs_key and first_set(preset.key_variables) and preset not in named_presets:
            if model := USUAL_MODELS.get(provider := preset.prefixes[0]):
                models.append(f"{provider}/{model}")
            else:
                print(f"To try {provider} too, name a model: {provider}/MODEL.", file=sys.stderr)
    return models


def tried(name, share_usd, folder):
    """Returns a row of the table, and whether every answer could be played."""
    preset, model = named_model(name)
    listing = listed(model, seller_of(preset, preset.base or ""))
    price = None if listing else PRICE_IF_UNLISTED
    dearest_usd = cost_at(price, LARGEST_REQUEST) if price else listing.cost_of(LARGEST_REQUEST)
    if dearest_usd >= share_usd:  # A job stops only after the request that uses its budget up.
        return [name, f"Not asked, as one reply may cost {money(dearest_usd)}"], False
    try:
        player = pacbench.endpoint(
            name, view="routes", max_tokens=TOKEN_LIMIT, price=price, patience=20
        )
        out = Path(tempfile.mkdtemp(dir=folder), "quiz.jsonl")
        result = pacbench.quiz(player, out, QUESTIONS, parallel=1, max_cost=share_usd - dearest_usd)
    except pacbench.PacbenchError as error:
        if "no price is known" in str(error):
            return [name, "Failed: its replies count no tokens, so no budget can be kept"], False
        return [name, f"Failed: {error}"], False
    answers = read_answers(str(out))
    latency_ms = sorted(reply.latency_ms for reply in answers.replies.values())[QUESTIONS // 2]
    usable = f"{QUESTIONS - result.invalid} of {QUESTIONS} answers usable"
    spent = money(result.spent_usd or 0, is_estimate=result.cost_is_estimate)
    return [name, usable, answers.player.schema, f"{latency_ms:,} ms", spent], not result.invalid


def show(cells):
    cells = [printable(" ".join(cell.split())).replace("|", "\\|") for cell in cells]
    print("|", " | ".join(cells + [""] * (len(COLUMNS) - len(cells))), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="*", metavar="PROVIDER/MODEL")
    try:
        models = chosen_models(parser.parse_args().models)
    except pacbench.UsageError as error:
        sys.exit(f"Error: {error}")
    if not models:
        sys.exit("No provider's key is set. docs/models.md names the variables.")
    print(f"pacbench {pacbench.__version__}, on {datetime.date.today()}\n")
    show(COLUMNS)
    show(["---"] * len(COLUMNS))
    failures = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in models:
            row, is_well = tried(name, BUDGET_USD / len(models), folder)
            show(row)
            failures += not is_well
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
