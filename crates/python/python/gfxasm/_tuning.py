"""The jobs that help to tune a kernel: `explain`, `estimate` and `dis --annotate`."""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import dataclass, field
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

from ._jobs import _reading
from ._native import Target, explanation

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._jobs import _Code
    from ._native import _Reading


@dataclass(frozen=True)
class Explanation:
    """What a name stands for. `sections` has lines under each heading, and `str()` gives the command's text."""

    kind: Literal["instruction", "rule", "directive"]
    name: str
    processor: str | None
    summary: str
    sections: dict[str, list[str]]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text


def explain(name: str, target: str | Target | None = None, *, wave: Literal[32, 64] | None = None) -> Explanation:
    """What an instruction, a rule of `check` or a directive is. Raises `Error` for any other name."""
    as_json, text = explanation(name, target, wave)
    found = json.loads(as_json)
    sections = {section["heading"]: section["lines"] for section in found["sections"]}
    return Explanation(found["kind"], found["name"], found["processor"], found["summary"], sections, text)


def estimate(
    code: _Code, target: str | Target | None = None, *, instructions: bool = False, **options: Unpack[_Reading]
) -> list[dict[str, Any]]:
    """The `functions` of `gfxasm estimate --json`: lower bounds on the cycles of each loop."""
    with _reading(code, target, options) as opened:
        return list(json.loads(opened.estimate(instructions))["functions"])


def annotate(
    code: _Code,
    target: str | Target | None = None,
    *,
    source_dirs: Sequence[str | PathLike[str]] = (),
    **options: Unpack[_Reading],
) -> str:
    """The source of `gfxasm dis --annotate`. The text of source lines is read only from `source_dirs`."""
    with _reading(code, target, options) as opened:
        return opened.annotate(source_dirs).decode(errors="replace")
