"""Exceptions and warnings."""

from collections.abc import Sequence

from ._native import Diagnostic


class Error(Exception):
    """The input is wrong. `file`, `line` and `column` are None unless it is source."""

    file: str | None = None
    line: int | None = None
    column: int | None = None


class AssemblyError(Error):
    """A source has errors. `file`, `line` and `column` are the first one's, and `diagnostics` has them all."""

    def __init__(self, message: str, diagnostics: Sequence[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = list(diagnostics)
        first = next((each for each in diagnostics if each.severity == "error" and each.line), None)
        if first:
            self.file, self.line, self.column = first.file, first.line, first.column


class AssemblyWarning(UserWarning):
    """Something in a source that assembles may be wrong."""
