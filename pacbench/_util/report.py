"""The base of every job's result, which gives its figures as data and as readable text."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any

import orjson

from pacbench._util.text import printable


class Report(ABC):
    @abstractmethod
    def _fields(self) -> dict[str, Any]: ...

    @abstractmethod
    def _lines(self) -> Iterable[str]: ...

    def to_dict(self) -> dict[str, Any]:
        """Returns the figures as plain data, equal to what the command prints with `--json`."""
        fields: dict[str, Any] = orjson.loads(orjson.dumps(self._fields()))
        return fields

    def __repr__(self) -> str:
        return "\n".join(map(printable, self._lines()))
