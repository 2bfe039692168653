"""The providers that can be given by name, as in `anthropic/MODEL`. Each is a row of data."""

import os
import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple
from urllib.parse import quote, urlsplit

from pacbench._util.text import listing
from pacbench.errors import UsageError
from pacbench.players.prices import Seller

OFF = "off"

Thinking = Callable[[str], dict[str, Any]]  # The chat fields that ask for a level.


def _by_effort(level: str) -> dict[str, Any]:
    return {"reasoning_effort": "none" if level == OFF else level}


def _by_reasoning_object(level: str) -> dict[str, Any]:
    if level.isdigit():
        return {"reasoning": {"max_tokens": int(level)}}
    return {"reasoning": {"effort": "none" if level == OFF else level}}


def _off_by(fields: dict[str, Any]) -> Thinking:
    return lambda level: fields if level == OFF else _by_effort(level)


class Preset(NamedTuple):
    prefixes: tuple[str, ...]  # Inspect's and LiteLLM's. The first is stored in replays.
    names: tuple[str, ...]  # Each has the variables NAME_API_KEY and NAME_BASE_URL.
    base: str | None  # None where every account has its own.
    version_path: str = ""  # What the provider's SDK adds to a base that names no version.
    protocol: str = "chat"
    thinking: Thinking = _by_effort
    needs_key: bool = True
    key_header: str | None = None  # If it is not the protocol's own.
    other_base_variable: str | None = None
    parameters: Mapping[str, Any] = {}  # For every request.
    json_parameters: Mapping[str, Any] | None = None  # Where it has these in place of schemas.
    streams_schemas: bool = True
    caches_its_schema: bool = False  # Whether that opens the prompt, in the chat protocol.
    models_with_cache_marks: tuple[str, ...] = ()  # How their names start. Others need none.
    prefill_parameters: Mapping[str, Any] = {}  # What makes it go on with a reply that is begun,
    prefill_fields: Mapping[str, Any] = {}  # in the request and in that message.

    @property
    def key_variables(self) -> list[str]:
        return [f"{name}_API_KEY" for name in self.names]

    @property
    def address_variables(self) -> list[str]:
        usual = [f"{name}_{kind}" for kind in ("BASE_URL", "API_BASE") for name in self.names]
        return [*usual, *filter(None, [self.other_base_variable])]


PRESETS = [
    Preset(("openai",), ("OPENAI",), "https://api.openai.com/v1", caches_its_schema=True),
    Preset(("anthropic",), ("ANTHROPIC",), "https://api.anthropic.com", "/v1", "anthropic"),
    Preset(
        ("google", "gemini"), ("GOOGLE", "GEMINI"), "https://generativelanguage.googleapis.com",
        "/v1beta", "gemini", other_base_variable="GOOGLE_GEMINI_BASE_URL",
    ),
    Preset(
        ("openrouter",), ("OPENROUTER",), "https://openrouter.ai/api/v1",
        thinking=_by_reasoning_object,
        parameters={"provider": {"require_parameters": True}},  # Or some drop the schema unseen.
        caches_its_schema=True, models_with_cache_marks=("anthropic/",),
    ),
    Preset(("groq",), ("GROQ",), "https://api.groq.com", "/openai/v1", streams_schemas=False),
    Preset(
        ("together", "together_ai"), ("TOGETHER", "TOGETHERAI"),
        "https://api-inference.together.ai", "/v1",
        thinking=_off_by({"reasoning": {"enabled": False}}),
    ),
    Preset(
        ("deepseek",), ("DEEPSEEK",), "https://api.deepseek.com",
        thinking=_off_by({"thinking": {"type": "disabled"}}),
        json_parameters={"response_format": {"type": "json_object"}},
    ),
    Preset(
        ("mistral",), ("MISTRAL",), "https://api.mistral.ai", "/v1", prefill_fields={"prefix": True}
    ),
    Preset(("grok", "xai"), ("XAI", "GROK"), "https://api.x.ai/v1"),
    Preset(
        ("fireworks", "fireworks_ai"), ("FIREWORKS", "FIREWORKS_AI"),
        "https://api.fireworks.ai/inference/v1",
    ),
    Preset(
        ("azure", "openai/azure"), ("AZURE_OPENAI", "AZURE", "AZUREAI_OPENAI"), None, "/openai/v1",
        key_header="Api-Key", other_base_variable="AZURE_OPENAI_ENDPOINT", caches_its_schema=True,
    ),
    Preset(
        ("ollama", "ollama_chat"), ("OLLAMA",), "http://localhost:11434", "/v1", needs_key=False,
        other_base_variable="OLLAMA_HOST",
    ),
    Preset(
        ("vllm", "hosted_vllm"), ("VLLM", "HOSTED_VLLM"), "http://localhost:8000", "/v1",
        needs_key=False,
        prefill_parameters={"continue_final_message": True, "add_generation_prompt": False},
    ),
    Preset(("llamacpp",), ("LLAMACPP",), "http://localhost:8080", "/v1", needs_key=False),
    Preset(("lm_studio",), ("LM_STUDIO",), "http://localhost:1234", "/v1", needs_key=False),
]  # fmt: skip

_BY_PREFIX = {prefix: preset for preset in PRESETS for prefix in preset.prefixes}
_NOT_YET = ("google/vertex/", "vertex_ai/", "anthropic/vertex/", "anthropic/bedrock/")
_THIS_MACHINE = ("localhost", "127.0.0.1", "::1", "0.0.0.0")
_PLAIN = Preset((), (), None)


def preset_of(provider: str | None) -> Preset:
    """Returns a provider's preset, or the plain one that a bare URL has."""
    return _BY_PREFIX.get(provider or "", _PLAIN)


def seller_of(preset: Preset, url: str) -> Seller:
    """Returns whose prices apply. A model on one of the usual local servers is free."""
    parts = urlsplit(url)
    local = [urlsplit(each.base or "").port for each in PRESETS if not each.needs_key]
    if not preset.needs_key or (parts.hostname in _THIS_MACHINE and parts.port in local):
        return Seller(is_free=True)
    name = preset.prefixes[0] if preset.prefixes else None
    is_its_own = preset.base is None or parts.hostname == urlsplit(preset.base).hostname
    return Seller(url, "x-ai" if name == "grok" else name, is_proxy=not (name and is_its_own))


def is_a_providers_own(url: str) -> bool:
    """Tells by the address alone, as a variable can send a provider's name anywhere."""
    own = {urlsplit(preset.base)[:2] for preset in PRESETS if preset.base and preset.needs_key}
    return urlsplit(url)[:2] in own


def named_model(name: str) -> tuple[Preset, str | None]:
    """Splits `PROVIDER/MODEL`. An address has the plain preset, and no model."""
    name = name.strip()
    if not re.match(r"[A-Za-z_-]{1,20}/", name) or name.startswith("localhost/"):
        return _PLAIN, None
    if name.lower().startswith(_NOT_YET):
        raise UsageError("Vertex AI and Bedrock cannot be named yet: use the maker's own API")
    if name.lower().startswith("hf/"):
        raise UsageError(f"{name} is run here, not behind HTTP: give it to `hf_player`")
    for prefix in sorted(_BY_PREFIX, key=len, reverse=True):
        if name.lower().startswith(f"{prefix}/"):
            if len(name) == len(prefix) + 1:
                raise UsageError(f"name the model too, as in {prefix}/MODEL")
            return _BY_PREFIX[prefix], name[len(prefix) + 1 :]
    known = listing([*(preset.prefixes[0] for preset in PRESETS), "hf"])
    raise UsageError(
        f"there is no provider {name.partition('/')[0]}: give a whole URL, or one of {known}"
    )


def url_of(preset: Preset, path: str, model: str) -> str:
    """Returns a provider's address. `path` is the protocol's, with MODEL where the model goes."""
    variables = preset.address_variables
    variable = first_set(variables)
    base = os.environ[variable].strip() if variable else preset.base
    if variable == "OLLAMA_HOST":
        base = _ollama_base(os.environ[variable].strip().strip("\"'"))
    if base is None:
        raise UsageError(
            f"{preset.prefixes[0]} needs your account's address: put it in {variables[0]}"
        )
    try:
        parts = urlsplit(base)
    except ValueError:
        parts = urlsplit("")
    if parts.scheme not in ("http", "https") or not parts.netloc:
        raise UsageError(f"{variable} must be an address that starts with http:// or https://")
    start = parts.path.rstrip("/").removesuffix(path)  # People also paste the whole address.
    if not re.search(r"/v\d\w*$", start):
        start += preset.version_path
    end = path.replace("MODEL", quote(model.removeprefix("models/")))
    return parts._replace(path=start + end).geturl()


def _ollama_base(host: str) -> str:
    """Completes OLLAMA_HOST, which may lack the scheme, the host or the port, or be 0.0.0.0."""
    if "://" not in host:
        address, slash, path = host.partition("/")
        port = "" if re.search(r"(?<!:):\d+$", address) else ":11434"
        host = f"http://{address}{port}{slash}{path}"
    return re.sub(r"://(?:0\.0\.0\.0|\[::\]|(?=:))", "://127.0.0.1", host)


def first_set(variables: list[str]) -> str | None:
    return next((name for name in variables if os.environ.get(name, "").strip()), None)
