"""Scores a model while transformers or TRL trains it. It needs the extra `hf`."""

import sys
import traceback
from dataclasses import replace
from typing import Any

import transformers

from pacbench._util import options
from pacbench._util.options import option
from pacbench._util.progress import Notifier
from pacbench._util.settings import checked
from pacbench.errors import EndpointError, UsageError
from pacbench.game.referee import PAUSED
from pacbench.game.rulebook import DEFAULT_RULES
from pacbench.jobs.asking.job import terms_of
from pacbench.jobs.quizzing.sets import LEAST_QUESTIONS, require_fit_for_a_quiz
from pacbench.jobs.validating import Validation
from pacbench.player_settings import HfSettings
from pacbench.players.hf.answering import Answerer
from pacbench.players.hf.live import live_model
from pacbench.players.hf.player import hf_header, live_player, require_nothing_to_load
from pacbench.players.player import settings_of

__all__ = ["TrainerCallback"]


class TrainerCallback(transformers.TrainerCallback):
    """Scores the model whenever the trainer evaluates, and logs the figures through the trainer.

    It asks `questions` positions that have a right answer, and plays `games` on the paused clock.
    They are the same each time, and none is from the quiz or the leaderboard's seeds. The figures
    are `eval_pacbench_accuracy`, `eval_pacbench_score` and the like, and `metric_for_best_model`
    may name one. The training itself is not changed.

    `rules` and `parallel` are as for `record`. The other settings are those of `hf_player`, such as
    `view` and `wording`. The `tokenizer` is the trainer's, unless you give one.

    Raises TypeError for an argument of the wrong type, and UsageError for a senseless setting.
    """

    def __init__(
        self,
        questions: int = 200,
        games: int = 0,
        *,
        rules: str = DEFAULT_RULES,
        parallel: int | None = None,
        **settings: Any,
    ) -> None:
        self._asking = checked(HfSettings("", **settings))
        info = hf_header("the model", self._asking)
        require_nothing_to_load(self._asking)
        if options.whole_number("games", games, 0):
            options.whole_number("games", games, 2)  # One has no margin.
        if options.whole_number("questions", questions, 0) or not games:
            options.whole_number("questions", questions, LEAST_QUESTIONS)
            try:
                require_fit_for_a_quiz(info)
            except UsageError as error:
                remedy = f"Give {option('questions', 0)}, and some {option('games')}"
                raise UsageError(f"{error}. {remedy}") from None
        self._parallel = terms_of(parallel, None, (), False).parallel
        self._settings = settings_of(info, PAUSED, rules=rules)
        self._validation = Validation(self._settings, questions, games)
        self._notifier = _SaysOnce(is_verbose=False)
        self._figures: dict[str, float] = {}
        self._scored_at: tuple[int, str] | None = None  # The step, and the prefix of the names.
        self._seen: list[set[str]] = []  # The names in each evaluation since then.

    def on_train_begin(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        """Refuses a setup that cannot be scored now, and not hours later."""
        self._answerer(given).check_prompts(self._settings)
        # It goes first, so that a callback such as early stopping finds its figures.
        handler = _calling_trainer().callback_handler
        handler.callbacks = sorted(handler.callbacks, key=lambda each: each is not self)
        self._scored_at = None
        if args.eval_strategy == "no":
            self._notifier.warn(
                "the trainer never evaluates, so pacbench scores nothing. Give it an "
                "`eval_dataset` and an `eval_strategy`."
            )

    def on_train_end(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        self._scored_at = None  # The trainer may have gone back to its best checkpoint.

    def on_evaluate(self, args: Any, state: Any, control: Any, **given: Any) -> None:
        metrics = given["metrics"]
        prefix = next((name.split("_")[0] for name in metrics if name.endswith("_runtime")), "eval")
        # A trainer with several sets of data evaluates once for each, and one score does for all.
        if self._scored_at != (state.global_step, prefix) or set(metrics) in self._seen:
            self._scored_at, self._seen = (state.global_step, prefix), []
            self._figures = {f"{prefix}_pacbench_{k}": v for k, v in self._scored(given).items()}
            _calling_trainer().log(dict(self._figures))
        self._seen.append(set(metrics))
        metrics.update(self._figures)

    def _scored(self, given: dict[str, Any]) -> dict[str, float]:
        try:
            answerer = self._answerer(given)
            answerer.fit(self._settings, is_settled=True)
            answerer.most_in_a_batch = answerer.batch_size(PAUSED, self._parallel)
            return self._validation.figures(answerer.replies)
        except EndpointError as error:  # Such as a lack of memory, which must not end the training.
            self._notifier.warn(f"pacbench has no figures for this evaluation: {error}")
            return self._validation.no_figures()

    def _answerer(self, given: dict[str, Any]) -> Answerer:
        tokenizer = self._asking.tokenizer or given["processing_class"]
        player = live_player(replace(self._asking, name=given["model"], tokenizer=tokenizer))
        model = live_model(player.module, tokenizer, player.info)
        return Answerer(model, player.info, self._asking.keep_thoughts, self._notifier)


class _SaysOnce(Notifier):
    def warn(self, text: str) -> None:
        if text not in self.warnings:
            super().warn(text)


def _calling_trainer() -> Any:
    """Finds the trainer on the stack. Its trackers hear only its `log`, and it passes no handle."""
    callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_stack(sys._getframe()))
    return next(each for each in callers if isinstance(each, transformers.Trainer))
