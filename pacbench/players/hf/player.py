"""`hf/NAME`, and its settings."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import takes
from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.game.replay.player_info import HUGGING_FACE, Fields, PlayerInfo
from pacbench.player_settings import (
    Generation,
    HfSettings,
    Weights,
    think_level,
)
from pacbench.players.calling import header_name
from pacbench.players.hf.checkpoint import Checkpoint
from pacbench.players.hf.session import THINKING_SWITCHES, HubSession, Setup, loading_errors
from pacbench.players.hf.source import Source, is_commit
from pacbench.players.http.presets import OFF
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.prompts.questions.messages import described, worded_like

_KEYWORD_GROUPS = ("chat_template_kwargs", "mm_processor_kwargs")  # vLLM's names for them.


@takes(HfSettings)
def hf_player(settings: HfSettings) -> Player:
    """Returns a player that runs a Hugging Face model here. It is loaded when a job uses it.

    `name` is its name on the Hub, perhaps with `@REVISION`, or a folder. It gives each legal
    direction its likelihood as the reply. It writes the reply instead if `prompt` is 2 or 3, or if
    you give `max_tokens` or a `think` level.

    A LoRA adapter loads on the model that it names, or on `base`. `tokenizer` takes the tokenizer
    and its chat template from another model. `dtype` is "float32", "bfloat16", "float16", or "auto"
    for the checkpoint's own. `device` is one of PyTorch's, or "auto" to spread it over all the
    GPUs. The other settings are those of `endpoint`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    source = Source.named(options.text("name", settings.name))
    info = described(PlayerInfo(HUGGING_FACE, header_name(source.name)), settings)
    _keywords(info)
    parts = [
        None if name is None else Source.named(name) for name in (settings.base, settings.tokenizer)
    ]
    return _HubPlayer(info, Checkpoint(source, parts[0], parts[1], settings.dtype), settings)


def _keywords(info: PlayerInfo) -> Fields:
    """An audit takes them from a stranger's header, so they hold no text, such as a template."""
    given = info.extra_body or {}
    for group, keywords in given.items():
        if group not in _KEYWORD_GROUPS or not _are_switches(keywords):
            raise UsageError(
                f"{option('extra_body')} takes only {listing(list(_KEYWORD_GROUPS))} here, "
                "each an object of numbers, true and false"
            )
    level = think_level(info.think) or OFF
    thinking: dict[str, object] = dict.fromkeys(THINKING_SWITCHES, level != OFF)
    if level.isdigit():
        thinking["thinking_budget"] = int(level)
    elif level != OFF:
        thinking["reasoning_effort"] = level
    return {**given, "chat_template_kwargs": thinking | given.get("chat_template_kwargs", {})}


def _are_switches(keywords: object) -> bool:
    return isinstance(keywords, dict) and all(
        isinstance(value, int | float) or _are_switches(value) for value in keywords.values()
    )


@dataclass(repr=False)
class _HubPlayer(Player):
    info: PlayerInfo
    checkpoint: Checkpoint
    settings: HfSettings
    audited: PlayerInfo | None = None
    model_cache: dict[object, Any] | None = None

    may_change_in_a_job = False  # Its weights are in memory.

    def __post_init__(self) -> None:
        places = (
            (each.folder.resolve() if each.folder else each) if isinstance(each, Source) else each
            for each in self.checkpoint
        )
        self.source_tag = tag_of(ascii(list(places)))

    def session(self, context: JobContext) -> PlayerSession:
        if context.budget.is_limited and not context.budget.is_a_part:
            raise UsageError(
                f"{option('max_cost')} is for endpoints, not for a model that runs here"
            )
        keywords = _keywords(self.info)
        setup = Setup(self.checkpoint, self.settings, keywords, self.audited, self.model_cache)
        return HubSession(self.info, setup, context)

    def require_same_files(self, earlier: PlayerInfo) -> None:
        with loading_errors(self.checkpoint):
            self.checkpoint.pinned(earlier).require_as(earlier, self.info)

    def with_cache(self, model_cache: dict[object, Any]) -> Player:
        return replace(self, model_cache=model_cache)

    def packed(self, earlier: PlayerInfo | None) -> tuple[Player, list[Path]]:
        with loading_errors(self.checkpoint):
            pinned = self.checkpoint.pinned(earlier)
        parts = pinned.model, pinned.base, pinned.tokenizer
        return replace(self, checkpoint=pinned), [
            each.folder for each in parts if each and each.folder
        ]

    def moved(self, folders: Mapping[Path, Path]) -> Player:
        parts = self.checkpoint._asdict().items()
        copies: dict[str, Any] = {
            key: part._replace(folder=folders[part.folder])
            for key, part in parts
            if isinstance(part, Source) and part.folder
        }
        return replace(self, checkpoint=self.checkpoint._replace(**copies))

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        info = worded_like(self.info, recorded)
        if recorded.protocol != HUGGING_FACE:
            return replace(self, info=info)
        is_on_the_hub = self.checkpoint.model == Source(recorded.model or "")
        info = replace(
            info.with_settings(recorded, Generation, Weights),
            revision=recorded.revision if is_on_the_hub and is_commit(recorded.revision) else None,
        )
        return replace(self, info=info, audited=recorded)
