"""The shapes that errors take, and what each one means for a run."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, NamedTuple

from pacbench._util.options import option
from pacbench.game.replay.player_info import PlayerInfo
from pacbench.prompts.questions.views import IMAGE, MAZE
from pacbench.prompts.reading import HIT_TOKEN_LIMIT
from pacbench.prompts.reading.answers import as_number, dig, parse_json

_BILLING_ADVICE = "the account needs credit, or a higher spending limit; waiting will not help"
_DAILY_ADVICE = "the day's quota is used up, so resume tomorrow, or raise the quota"
_WORKSPACE_HEADER = "anthropic-workspace-id"
_BILLING_CODE = re.compile(
    "insufficient_quota|billing|credit_balance|spend(?:ing)?_(?:limit|cap)|budget_exceeded"
)
_BILLING_WORDS = re.compile(
    "credit balance is too low|spend(?:ing)? (?:cap|limit)|API usage limits|credits are depleted"
    "|prepa(?:id|yment) (?:credit|balance)|(?:crossed|exceeded) budget|budget has been exceeded",
    re.IGNORECASE,
)
_TOKENS_A_MINUTE = re.compile(r"rate.limit|tokens (?:per|a) min|\btpm\b", re.IGNORECASE)
_TOO_LONG = re.compile(
    r"context.{0,12}(?:length|size|window|limit|exceed)|(?:exceed|greater than).{0,60}context"
    r"|(?:prompt|input|request|payload) (?:is |entity )?too (?:long|large)|tokens_exceeded"
    r"|(?:token|max_model_len).{0,60}(?:exceed|too (?:large|high|many)|at most|maximum|less than"
    r"|<=|range|\d > \d)|(?:exceed|too many|maximum).{0,60}token",
    re.IGNORECASE,
)
_ABOUT_A_CUT_OFF = re.compile(r"output limit was reached|max\w* \w* ?tokens reached", re.IGNORECASE)
_A_DAY = re.compile(r"per.?day", re.IGNORECASE)
_ABOUT_THE_REQUEST = re.compile("invalid|content|policy|moderation|context", re.IGNORECASE)
_ABOUT_PICTURES = re.compile(
    r"image|picture|\bvision|multi.?modal|mmproj|\bassets\b|content.{0,30}must be a string", re.I
)
# Why a reply ended. Every server has its own words for that.
_STOPPED_BY_EITHER = re.compile("^other$|schema|malformed_response", re.IGNORECASE)
_STOPPED_BY_THE_SERVER = re.compile(
    "fail|error|abort|cancel|time.?out|timed.?out|interrupt|overload|resource|unavailable|disabled"
    "|exception|preempt|crash|kill",
    re.IGNORECASE,
)
_STOPPED_BY_THE_MODEL = re.compile(
    "stop|^end|eos|complete|length|token|context|continuation|pause|tool|function|filter|refusal"
    "|safety|recitation|language|blocklist|prohibited|spii",
    re.IGNORECASE,
)
_TEXT_PATHS: list[tuple[str | int, ...]] = [
    ("error",),
    ("error", "message"),
    ("choices", 0, "error", "message"),
    ("message",),
    ("detail",),
    ("detail", "message"),
    ("detail", "error_type"),
]


class Kind(Enum):
    FATAL = auto()  # No request can succeed until someone acts.
    OUTAGE = auto()  # It should pass, and is never the model's doing.
    CRASH = auto()  # The server's doing or the model's: only another question can tell.
    SILENCE = auto()  # The same, for a request that got no reply.
    BLANK = auto()  # The same, for a reply with nothing in it.
    REFUSAL = auto()  # Of this request.


class Failure(NamedTuple):
    kind: Kind
    status: int | None
    said: str | None = None  # The server's own words.
    advice: str = ""
    retry_after: float = 0
    is_negotiable: bool = False  # A fatal one that other parameters may avoid.
    is_rate_limit: bool = False
    is_too_long: bool = False  # The question and the token limit are too much together.
    is_cut_off: bool = False  # The reply reached its token limit.
    is_too_large: bool = False  # The response has too many bytes.
    is_billed: bool = False  # As far as can be told, although it names no cost.
    was_raised: bool = False  # By a function behind `pacbench serve`.

    @property
    def text(self) -> str:
        """What went wrong, which may still hold a secret."""
        if self.status in (200, None):
            return self.said or "an error"
        return f"HTTP {self.status}" + (f" ({self.said})" if self.said else "")


RAISED = "pacbench_raised"  # The key by which `pacbench serve` marks an exception.
KEY_ADVICE = "KEY-ADVICE"  # In advice, it stands for what is known of this endpoint's key.


def common_failure(status: int, document: Any, headers: Mapping[str, str]) -> Failure | None:
    error = error_in(document)
    if status == 200:
        codes = [as_number(dig(error, key)) for key in ("code", "status")] if error else []
        status = next((int(code) for code in codes if 400 <= code < 600), 200)
        if status == 200:
            return None
    said, pause = error_text(document), _retry_after(headers, error)
    if 300 <= status < 400:
        said = "a redirect to " + headers.get("Location", "nowhere").partition("?")[0]
        advice = "redirects are not followed, so give the final URL"
        return Failure(Kind.FATAL, status, said, advice)
    if status in (400, 429) and _is_about_billing(error, said):
        return Failure(Kind.FATAL, status, said, _BILLING_ADVICE)
    # Google's way to refuse a key, and that of a LiteLLM proxy that knows only its master key.
    if status == 400 and (
        "API_KEY_INVALID" in _details(error, "reason") or said == "No connected db."
    ):
        return Failure(Kind.FATAL, status, said, KEY_ADVICE)
    if status == 400 and _WORKSPACE_HEADER in (said or ""):
        advice = (
            f"put your workspace's ID in a variable, and send that with {option('header_env')}, "
            f"as {_WORKSPACE_HEADER}=ANTHROPIC_WORKSPACE_ID"
        )
        return Failure(Kind.FATAL, status, said, advice)
    # A daily limit that names a pause is a rolling one, and that pause is enough.
    if status == 429 and _is_for_the_day(error, "" if pause else said):
        return Failure(Kind.FATAL, status, said, _DAILY_ADVICE)
    is_too_large = "too large" in (said or "")  # Then waiting cannot help.
    is_for_its_size = status == 413 or (status == 429 and is_too_large)
    if is_for_its_size and _TOKENS_A_MINUTE.search(f"{_codes(error)} {said}"):
        kind = Kind.REFUSAL if is_too_large else Kind.OUTAGE
        return Failure(kind, status, said, "", pause, is_rate_limit=True, is_too_long=True)
    if status in (408, 409, 429, 498, 499) or 500 < status < 600 or (status == 402 and pause):
        return Failure(Kind.OUTAGE, status, said, "", pause, is_rate_limit=status in (429, 498))
    fatal = {
        401: KEY_ADVICE,
        402: _BILLING_ADVICE,
        403: f"check that the key may use this model; {KEY_ADVICE}",
        404: f"check the URL's path, and {option('model')}",
    }
    if status in fatal:
        return Failure(Kind.FATAL, status, said, fatal[status])
    kind, was_raised = Kind.CRASH if status == 500 else Kind.REFUSAL, dig(document, RAISED) is True
    return Failure(kind, status, said, retry_after=pause, was_raised=was_raised)


def text_failure(
    status: int, document: Any, headers: Mapping[str, str], stop_reason: object
) -> Failure | None:
    """Returns the failure in a response from a language model's API, if there is one."""
    failure = common_failure(status, document, headers) or _failure_in_a_200(document, stop_reason)
    if failure is None:
        return None
    said = failure.said or ""
    if failure.kind is Kind.FATAL:
        sign = {403: "logprobs", 404: "no endpoints found"}.get(failure.status or 0)
        return failure._replace(is_negotiable=sign is not None and sign in said.lower())
    if failure.kind is Kind.REFUSAL and _is_cut_off(error_in(document), said):
        return failure._replace(said=f"{HIT_TOKEN_LIMIT}: {said}", is_cut_off=True)
    words = f"{_codes(error_in(document))} {said[:1000]}"
    is_too_long = failure.status == 413 or _TOO_LONG.search(words)
    if is_too_long and failure.kind in (Kind.REFUSAL, Kind.CRASH):
        return failure._replace(kind=Kind.REFUSAL, is_too_long=True)
    return failure


def _is_cut_off(error: Any, said: str) -> bool:
    """Finds a cut-off that is reported as an error: by OpenAI, or by Groq under a schema."""
    written = dig(error, "failed_generation")
    if not isinstance(written, str):
        return bool(_ABOUT_A_CUT_OFF.search(said))
    written = written.strip()  # It is empty if the thought took all the tokens.
    is_unfinished = not written or (written.startswith("{") and not written.endswith("}"))
    return is_unfinished or bool(_ABOUT_A_CUT_OFF.search(f"{said} {written[:200]}"))


def _failure_in_a_200(document: Any, stop_reason: object) -> Failure | None:
    """Finds an error with no status to go by, or a stop reason that says the reply broke off."""
    if error := error_in(document):
        said, codes = error_text(document), _codes(error)
        if _is_about_billing(error, said):
            return Failure(Kind.FATAL, 200, said, _BILLING_ADVICE)
        kind = Kind.CRASH if _ABOUT_THE_REQUEST.search(codes) else Kind.OUTAGE
        return Failure(kind, 200, said, is_rate_limit="rate_limit" in codes)
    if isinstance(stop_reason, str) and stop_reason.upper().startswith("PUP_"):  # Google's policy.
        advice = "the provider has blocked this account, so waiting will not help"
        return Failure(Kind.FATAL, 200, f"the reply broke off with {stop_reason}", advice)
    for kind, words in [(Kind.CRASH, _STOPPED_BY_EITHER), (Kind.OUTAGE, _STOPPED_BY_THE_SERVER)]:
        if isinstance(stop_reason, str) and words.search(stop_reason):
            return Failure(kind, 200, f"the reply broke off with {stop_reason}")
    return None


def is_usual_stop(stop_reason: object) -> bool:
    """Returns whether an unusable reply that ended for this reason is the model's own doing."""
    return not stop_reason or bool(_STOPPED_BY_THE_MODEL.search(str(stop_reason)))


def picture_refusal(failure: Failure, player: PlayerInfo) -> Failure:
    """Makes a failure fatal if it is a complaint about the question's picture."""
    said = (failure.said or "").replace(player.model or "\0", "")  # The name may have such a word.
    is_refused = player.view == IMAGE and failure.status in (400, 404, 413, 415, 422, 500, 501)
    if is_refused and _ABOUT_PICTURES.search(said):
        advice = f"it takes no pictures: {picture_remedy()}"
        return Failure(Kind.FATAL, failure.status, failure.said, advice)
    return failure


def picture_remedy() -> str:
    return f"use a vision model, or {option('view', MAZE)}"


def error_in(document: Any) -> Any:
    if isinstance(document, list) and len(document) == 1:  # As from Google's compatible API.
        document = document[0]
    is_one_itself = "error" in (dig(document, "type"), dig(document, "object"))
    inner = dig(document, "error") or dig(document, "choices", 0, "error")
    return inner or (document if is_one_itself else None)


def error_text(document: Any) -> str | None:
    """Returns a server's own words for what went wrong, wherever its API puts them."""
    text = _own_text(document)
    raw = dig(document, "error", "metadata", "raw")  # OpenRouter passes a provider's error on.
    if isinstance(raw, str):
        raw = _own_text(parse_json(raw)) or raw
    cause = raw if isinstance(raw, str) else _own_text(raw)
    return ": ".join(filter(None, [text, cause])) or None


def _own_text(document: Any) -> str | None:
    if isinstance(document, list):
        document = dig(document, 0)
    for path in _TEXT_PATHS:
        if isinstance(text := dig(document, *path), str) and text:
            return text
    text, field = dig(document, "detail", 0, "msg"), dig(document, "detail", 0, "loc", 1)
    if isinstance(text, str):
        return f"{field}: {text}" if isinstance(field, str) else text
    return None


def _is_about_billing(error: Any, said: str | None) -> bool:
    """Tells mostly by the code, as Google's passing rate limits also speak of quota and billing."""
    return bool(_BILLING_CODE.search(_codes(error)) or _BILLING_WORDS.search(said or ""))


def _is_for_the_day(error: Any, said: str | None) -> bool:
    """Google names the quota in its details, and asks for a short pause even for a daily one."""
    details = dig(error, "details")
    quotas = [dig(each, "violations") for each in details] if isinstance(details, list) else []
    return bool(_A_DAY.search(f"{said} {quotas}"))


def _codes(error: Any) -> str:
    codes = [dig(error, key) for key in ("type", "code", "error_code")]
    codes.append(dig(error, "details", "error_code"))
    return " ".join(code for code in codes if isinstance(code, str))


def _details(error: Any, key: str) -> list[str]:
    """Returns one field of each entry in the list of details that Google's errors have."""
    details = dig(error, "details")
    values = [dig(each, key) for each in details] if isinstance(details, list) else []
    return [value for value in values if isinstance(value, str)]


def _retry_after(headers: Mapping[str, str], error: Any) -> float:
    text = headers.get("Retry-After", "")
    waits = [as_number(headers.get("retry-after-ms")) / 1000, as_number(text)]
    try:
        waits.append(parsedate_to_datetime(text).timestamp() - time.time())
    except (ValueError, OverflowError):
        waits += [as_number(delay.removesuffix("s")) for delay in _details(error, "retryDelay")]
    return next((seconds for seconds in waits if 0 <= seconds < math.inf), 0)
