"""Exceptions and warnings."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from ._native import Finding


@dataclass(frozen=True, repr=False)
class Diagnostic:
    """One message about source. `text` has it with the line and a caret."""

    severity: Literal["error", "warning"]
    message: str
    file: str | None
    line: int | None
    column: int | None
    text: str

    def __str__(self) -> str:
        return self.text

    def __repr__(self) -> str:
        return "<Diagnostic {}>".format(self.text.partition("\n")[0])


class Error(Exception):
    """The input is wrong. `file`, `line` and `column` are None unless it is source."""

    file: str | None = None
    line: int | None = None
    column: int | None = None


class AssemblyError(Error):
    """A source has errors. `file`, `line` and `column` are the first one's, and `diagnostics` has them all."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic | tuple[Any, ...]] = ()) -> None:
        super().__init__(message)
        self.diagnostics = [each if isinstance(each, Diagnostic) else Diagnostic(*each) for each in diagnostics]
        first = next((each for each in self.diagnostics if each.severity == "error" and each.line), None)
        if first:
            self.file, self.line, self.column = first.file, first.line, first.column


class Fault(Error):
    """A kernel has gone wrong as it ran. `file`, `line` and `column` are its instruction's, if the code has lines.

    `findings` has what the sanitizer had found until then.
    """

    findings: Sequence[Finding] = ()

    def __init__(self, message: str, place: tuple[str, int, int] | None = None) -> None:
        super().__init__(message)
        if place:
            self.file, self.line, self.column = place


class AssemblyWarning(UserWarning):
    """Something in a source that assembles may be wrong."""
