"""The jobs of the command. Each reads a source, a code object or a container, as `_Code` says."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from os import PathLike, fspath
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ._errors import AssemblyWarning
from ._native import CodeObject, File, Finding, Input, Target

if TYPE_CHECKING:
    from typing_extensions import Buffer, Unpack

    from ._native import _Reading

    # A `str` is the text of a source. To name a file, give a `pathlib.Path`.
    _Code: TypeAlias = str | Buffer | PathLike[str] | CodeObject | File


class Fixed(NamedTuple):
    """A source with `added` lines put in, and what is still found in it."""

    source: str
    added: int
    remaining: list[Finding]


class RoundTrips(NamedTuple):
    """How many code objects came back, the size of their code, and how much of it is spelled as instructions."""

    objects: int
    code_bytes: int
    spelled_bytes: int


@contextmanager
def _reading(code: _Code, target: str | Target | None, options: _Reading) -> Iterator[Input]:
    opened = Input(code, target, **options)
    yield opened
    for text, is_assemblers in opened.take_warnings():
        # Past this function, `contextlib` and the job.
        warnings.warn(text, AssemblyWarning if is_assemblers else UserWarning, stacklevel=4)


def _is_code_object(code: _Code) -> bool:
    if isinstance(code, str | PathLike | CodeObject | File):
        return isinstance(code, CodeObject)
    head = memoryview(code)[:20].tobytes()
    return head[:4] == b"\x7fELF" and head[18:20] == b"\xe0\0"


def _to_check(code: _Code, target: str | Target | None, options: _Reading) -> Input:
    return Input(code, None if _is_code_object(code) else target, **options)


def check(
    code: _Code,
    target: str | Target | None = None,
    *,
    allow: Sequence[str] = (),
    advice: bool = False,
    strict: bool = False,
    baseline: _Code | None = None,
    **options: Unpack[_Reading],
) -> list[Finding]:
    """What `gfxasm check` finds. A code object in memory is always checked for its own target.

    With a `baseline`, which is an earlier version or saved JSON, only the findings that are new since then.
    """
    old = None if baseline is None else _to_check(baseline, target, options)
    return _to_check(code, target, options).check(allow, advice, strict, old)


def fix(
    source: str,
    target: str | Target | None = None,
    *,
    allow: Sequence[str] = (),
    warnings: bool = False,
    strict: bool = False,
    baseline: _Code | None = None,
    **options: Unpack[_Reading],
) -> Fixed:
    """The source with the waits, wait states and registers that its errors call for, and `warnings` if asked."""
    old = None if baseline is None else _to_check(baseline, target, options)
    text, added, remaining = Input(source, target, **options).fix(allow, warnings, strict, old)
    return Fixed(text.decode(), added, remaining)


def verify(code: _Code, target: str | Target | None = None, **options: Unpack[_Reading]) -> RoundTrips:
    """Proves that each code object comes back from its source unchanged, or raises `Error`."""
    with _reading(code, target, options) as opened:
        return RoundTrips(*opened.verify())


def info(
    code: _Code, target: str | Target | None = None, *, all: bool = False, lds: int = 0, **options: Unpack[_Reading]
) -> list[dict[str, Any]]:
    """The `objects` of `gfxasm info --json`. Those of a container have their kernels only with `all`.

    `lds` is the bytes of dynamic LDS to count beside each kernel's own.
    """
    with _reading(code, target, options) as opened:
        return list(json.loads(opened.info(all, lds))["objects"])


def objdump(
    code: _Code,
    target: str | Target | None = None,
    *,
    all_headers: bool = False,
    demangle: bool = False,
    line_numbers: bool = False,
    **options: Unpack[_Reading],
) -> str:
    """The text of `llvm-objdump -d`."""
    with _reading(code, target, options) as opened:
        return opened.objdump(all_headers, demangle, line_numbers).decode(errors="replace")


def extract(code: _Code, target: str | Target | None = None, **options: Unpack[_Reading]) -> dict[str, bytes]:
    """The code objects, under the file names that `gfxasm extract` gives them."""
    with _reading(code, target, options) as opened:
        return dict(opened.extract())


def replace(
    file: _Code, new: _Code, target: str | Target | None = None, *, move: bool = False, **options: Unpack[_Reading]
) -> bytes:
    """The file with `new` in the place of the code object that has the same target and kernels."""
    with _reading(file, target, options) as old, _reading(new, target, options) as opened:
        return old.replace(opened, move)


def diff(
    old: _Code,
    new: _Code,
    target: str | Target | None = None,
    *,
    ignore_registers: bool = False,
    context: int | None = 3,
    **options: Unpack[_Reading],
) -> list[dict[str, Any]]:
    """The `changes` of `gfxasm diff --json`. With no `context` they have no instruction diffs."""
    with _reading(old, target, options) as earlier, _reading(new, target, options) as later:
        return list(json.loads(earlier.diff(later, ignore_registers, context))["changes"])


def report(
    code: _Code,
    target: str | Target | None = None,
    *,
    dot: bool = False,
    source_dirs: Sequence[str | PathLike[str]] = (),
    profiles: Sequence[str | PathLike[str]] = (),
    **options: Unpack[_Reading],
) -> str:
    """The page of `gfxasm report`, or its graphs for Graphviz. Source files are read only from `source_dirs`.

    Each of `profiles` is a profile of a run or a table of AMD's profiler: its text, or a `pathlib.Path`.
    """
    measured = [
        ("<profile>", each.encode()) if isinstance(each, str) else (fspath(each), Path(each).read_bytes())
        for each in profiles
    ]
    with _reading(code, target, options) as opened:
        return opened.report(dot, source_dirs, measured).decode()
