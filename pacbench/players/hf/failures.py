"""What the errors of PyTorch and of Hugging Face's libraries mean for a job."""

from collections.abc import Iterator
from contextlib import contextmanager

from pacbench._util.text import printable, shorten
from pacbench.errors import EndpointError, PacbenchError, UsageError
from pacbench.players.hf.source import PREFIX

_EXTRA = ("torch", "transformers", "huggingface_hub", "peft", "accelerate")
_NO_MEMORY = ("out of memory", "allocate memory", "not enough memory", "Invalid buffer size")


def is_out_of_memory(error: BaseException) -> bool:
    """Tells by the words, as only CUDA has a class of error for it."""
    says_so = isinstance(error, RuntimeError) and any(each in str(error) for each in _NO_MEMORY)
    return says_so or type(error).__name__.endswith("MemoryError")


@contextmanager
def plain_errors(what_failed: str) -> Iterator[None]:
    """Turns a library's error, such as a lack of memory, into one that stops the job unscored."""
    try:
        yield
    except PacbenchError:
        raise
    except Exception as error:  # The Hub, the file formats and each model raise their own.
        if isinstance(error, ModuleNotFoundError) and error.name in _EXTRA:
            remedy = 'in a clone of pacbench, run `pip install ".[hf]"`'
            raise UsageError(f"{PREFIX} needs {error.name}: {remedy}") from error
        why = shorten(printable(" ".join(str(error).split())), 300) or type(error).__name__
        if "trust_remote_code" in str(error):
            why = "it needs code of its own, which pacbench never runs. "
            why += "Put it behind `pacbench serve`"
        raise EndpointError(f"{what_failed}: {why}") from error
