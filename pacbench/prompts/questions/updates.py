"""The later turns of a conversation in wording 2, which leave out what its reader knows.

Trained models depend on every character, so none ever changes.
"""

from pacbench.game.engine.state import GameState
from pacbench.game.engine.tables import MAX_TICKS, TICKS_PER_SECOND
from pacbench.prompts.questions import unhinted, wording_1
from pacbench.prompts.questions.wording_2 import Facts, Layout, running_timers, time_left

_LAST_TICKS = 30 * TICKS_PER_SECOND  # In these, the time left matters.


def update(layout: Layout, before: GameState | None, game: GameState) -> str:
    """Returns the situation in brief, without the rules and what `before` showed."""
    known = layout.background(before or game)
    news = [line for line in layout.background(game) if line not in known]
    seen = layout.as_seen(game)
    counters = [*layout.ghost_news(seen), *_changed_counter_lines(before, seen)]
    facts = Facts(_brief_actor_lines(layout.actors(game)), counters)
    return "\n".join([*news, *layout.position(game, facts)])


def _brief_actor_lines(actors: unhinted.Actors) -> list[str]:
    lines = []
    for name, actor in actors.items():
        who = "Pac-Man" if name == "pacman" else name.title()
        state = [actor["state"]] if actor.get("state", "normal") != "normal" else []
        food = [f"over {actor['over']}"] if "pellet" in actor.get("over", "") else []
        lines.append(", ".join(["{} ({x},{y}) {dir}".format(who, **actor), *state, *food]))
    return lines


def _changed_counter_lines(before: GameState | None, game: GameState) -> list[str]:
    known = wording_1.counter_sentences(before) if before else []
    changed = [each for each in wording_1.counter_sentences(game) if each not in known]
    if MAX_TICKS - game.tick <= _LAST_TICKS:
        changed.append(time_left(game))
    return list(filter(None, [" ".join(changed), *running_timers(game)]))
