"""The player `hf/NAME`, and the same for a model that is already in memory."""

from dataclasses import dataclass, replace
from pathlib import PurePath
from typing import Any

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.settings import takes
from pacbench.errors import ChangedModelError, UsageError
from pacbench.game.replay.fresh import FILES, WEIGHTS
from pacbench.game.replay.player_info import HUGGING_FACE, PlayerInfo
from pacbench.player_settings import Generation, HfSettings, Weights
from pacbench.players.calling import header_name
from pacbench.players.hf.answering import keywords_of
from pacbench.players.hf.failures import plain_errors
from pacbench.players.hf.session import HfSession, Loaded
from pacbench.players.hf.source import FLOAT32, Checkpoint, Source, is_commit
from pacbench.players.player import JobContext, Player, PlayerSession, tag_of
from pacbench.prompts.questions.messages import header_for, with_prompt_of, with_temperature_apart
from pacbench.prompts.questions.views import IMAGE


@takes(HfSettings)
def hf_player(settings: HfSettings) -> Player:
    """Returns a player that runs a Hugging Face model here. It is loaded when a job uses it.

    `name` is its name on the Hub, perhaps with `@REVISION`, or a folder. It gives each legal
    direction its likelihood as the reply. It writes the reply instead if `prompt` is 2 or 3, or if
    you give `max_tokens` or a `think` level. With a `temperature`, it samples, and gives the same
    reply whenever it is asked that turn of that game.

    `name` may also be a transformers or PEFT model in memory, with its own `tokenizer` or
    processor. A job leaves its weights, its training mode and the random state as they were.

    An adapter loads on the model that it names, or on `base`. `tokenizer` takes the tokenizer
    and its chat template from another model. `dtype` is "float32", "bfloat16", "float16", or "auto"
    for the checkpoint's own. `device` is one of PyTorch's, or "auto" to spread it over all the
    GPUs. The other settings are those of `endpoint`.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """
    if not isinstance(settings.name, str):
        return live_player(settings)
    source = Source.named(settings.name)
    base, tokenizer = (
        None if name is None else Source.named(options.text(key, name))
        for key, name in [("base", settings.base), ("tokenizer", settings.tokenizer)]
    )
    checkpoint = Checkpoint(source, base, tokenizer, settings.dtype)
    return HfPlayer(hf_header(source.name, settings), checkpoint, settings)


def hf_header(name: str, settings: HfSettings) -> PlayerInfo:
    """Returns the header of a model that is not yet pinned. Raises UsageError for bad settings."""
    info = with_temperature_apart(header_for(PlayerInfo(HUGGING_FACE, header_name(name)), settings))
    keywords_of(info)
    return info


def require_nothing_to_load(settings: HfSettings) -> None:
    for key in (key for key in ("base", "dtype", "device") if getattr(settings, key)):
        raise UsageError(f"{option(key)} is for loading a model, and this one is loaded")


def live_player(settings: HfSettings) -> "LivePlayer":
    model: Any = settings.name
    if hasattr(model, "modules"):  # It may be compiled, or wrapped for several GPUs.
        with plain_errors("cannot use the model"):
            from accelerate.utils import extract_model_from_parallel

            model = extract_model_from_parallel(model, keep_torch_compile=False)
    if not (hasattr(model, "can_generate") and model.can_generate()):
        raise options.wrong_type("name", model, "text, or a transformers model that can write")
    if settings.tokenizer is None or isinstance(settings.tokenizer, str):
        raise TypeError("a model in memory needs its own tokenizer, as an object and not a name")
    require_nothing_to_load(settings)
    origin = PurePath(model.config.name_or_path).name or model.config.model_type
    return LivePlayer(hf_header(f"{origin} in memory", settings), model, settings)


@dataclass(repr=False)
class HfPlayer(Player):
    info: PlayerInfo
    checkpoint: Checkpoint
    settings: HfSettings
    audited: PlayerInfo | None = None  # The recorded player that it is to repeat.
    model_cache: dict[object, Any] | None = None

    may_change_in_a_job = False  # Its weights are in memory.

    def __post_init__(self) -> None:
        places = (
            (each.folder.resolve() if each.folder else each) if isinstance(each, Source) else each
            for each in self.checkpoint
        )
        self.source_tag = tag_of(ascii(list(places)))

    def session(self, context: JobContext) -> PlayerSession:
        thought_length = self.settings.keep_thoughts
        return HfSession(self.info, context, self._load, thought_length, bool(self.audited))

    def _load(self, info: PlayerInfo, earlier: PlayerInfo | None) -> Loaded:
        with plain_errors(f"cannot load {self.checkpoint.model.place}"):
            from pacbench.players.hf.model import LoadedModel

            checkpoint, device = self.pinned(earlier), self.settings.device
            model = LoadedModel.of(
                checkpoint, keywords_of(info), device, info.view == IMAGE, self.model_cache
            )
        checkpoint = checkpoint._replace(dtype=model.dtype)
        if earlier:  # Only now is it known what the dtype `auto` means.
            checkpoint.require_as(earlier, info)
        return Loaded(model, checkpoint.described(info), FILES if checkpoint.folders else WEIGHTS)

    def pinned(self, earlier: PlayerInfo | None) -> Checkpoint:
        """Returns its pinned checkpoint. Raises ChangedModelError if that is not the earlier."""
        with plain_errors(f"cannot load {self.checkpoint.model.place}"):
            checkpoint = self.checkpoint.pinned(earlier or self.audited)
        if earlier:
            checkpoint.require_as(earlier, self.info)
        return checkpoint

    def require_same_files(self, earlier: PlayerInfo) -> None:
        self.pinned(earlier)

    def with_cache(self, model_cache: dict[object, Any]) -> Player:
        return replace(self, model_cache=model_cache)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        info = with_prompt_of(self.info, recorded)
        if recorded.protocol != HUGGING_FACE:
            return replace(self, info=info)
        is_on_the_hub = self.checkpoint.model == Source(recorded.model or "")
        info = replace(
            info.with_settings(recorded, Generation, Weights),
            revision=recorded.revision if is_on_the_hub and is_commit(recorded.revision) else None,
        )
        return replace(self, info=info, audited=recorded)


@dataclass(repr=False, eq=False)
class LivePlayer(Player):
    """A model that its owner may go on training. Each job takes it as it is then."""

    info: PlayerInfo
    module: Any
    settings: HfSettings
    is_audit: bool = False

    def session(self, context: JobContext) -> PlayerSession:
        return HfSession(self.info, context, self._load, self.settings.keep_thoughts, self.is_audit)

    def _load(self, info: PlayerInfo, earlier: PlayerInfo | None) -> Loaded:
        from pacbench.players.hf.live import digest_of, live_model

        with plain_errors(f"cannot use {info.model}"):
            model = live_model(self.module, self.settings.tokenizer, info)
            revision = digest_of(model)
        if earlier and earlier.revision != revision:
            raise ChangedModelError(
                f"the earlier answers are from other weights than {info.model} has now: choose "
                "another output"
            )
        dtype = None if model.dtype == FLOAT32 else model.dtype
        return Loaded(model, replace(info, revision=revision, dtype=dtype), FILES)

    def with_settings_of(self, recorded: PlayerInfo) -> Player:
        info = with_prompt_of(self.info, recorded)
        if recorded.protocol == HUGGING_FACE:
            info = info.with_settings(recorded, Generation)
        return replace(self, info=info, is_audit=True)
