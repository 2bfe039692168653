"""Takes a model that is already in memory, and tells its weights from any others."""

import hashlib
from typing import Any

import torch

from pacbench.errors import UsageError
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.players.hf.answering import keywords_of
from pacbench.players.hf.borrowing import kept_random_state
from pacbench.players.hf.model import LoadedModel, probe, require_sight
from pacbench.players.hf.prompting import Prompter, Reader
from pacbench.prompts.questions.views import IMAGE


def live_model(module: Any, given: Any, info: PlayerInfo) -> LoadedModel:
    """`given` is its tokenizer, or a processor that holds one."""
    tokenizer = getattr(given, "tokenizer", given)
    if has_pictures := info.view == IMAGE:
        require_sight(str(info.model), module.config)
        if tokenizer is given:
            raise UsageError("for pictures, give the model's processor as its `tokenizer`")
    template = given.chat_template or tokenizer.chat_template
    reader = Reader(tokenizer, template, given if has_pictures else None)
    return LoadedModel(module, Prompter(reader, module.config, keywords_of(info)))


def digest_of(model: LoadedModel) -> str:
    """Returns a revision for a header, which changes with any weight or token."""
    with kept_random_state(model.network.devices):
        probe(model.prompter, model.network.module)  # compressed-tensors unpacks at the first pass.
    tokenizer = model.prompter.tokenizer
    words = sorted(tokenizer.get_vocab().items()), tokenizer.chat_template
    whole = hashlib.sha256(ascii(words).encode())
    for weight in model.network.module.state_dict().values():
        if isinstance(weight, torch.Tensor):
            whole.update(weight.cpu().contiguous().view(-1).view(torch.uint8).numpy())
    return f"sha256:{whole.hexdigest()}"
