"""Runs a kernel on the CPU."""

from __future__ import annotations

import ctypes
import json
import operator
import os
import sys
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple, TextIO, TypeAlias

from . import _native
from ._jobs import _reading
from ._memory import Region, element_of, merged, pointer_into, region_of
from ._native import Finding, Input, Target

if TYPE_CHECKING:
    from typing_extensions import Unpack

    from ._jobs import _Code
    from ._native import _Choosing, _Reading

_Sizes: TypeAlias = int | Sequence[int]


@dataclass(frozen=True)
class Difference:
    """A buffer or a variable that two builds leave with other values. `str()` gives the command's message."""

    name: str
    position: int | None
    count: int
    # The number of the first value that differs.
    first: int
    text: str = field(repr=False)

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Profile:
    """What each instruction did. `json` is the file of `gfxasm run --profile`, and `str()` gives the worst places."""

    json: str = field(repr=False)
    text: str

    @property
    def instructions(self) -> list[dict[str, int]]:
        return list(json.loads(self.json)["instructions"])

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Run:
    """How a run went. `steps` counts the instructions of all waves.

    `buffers` has those that were not the caller's own, by their argument's position or else their address.
    `findings_text` is what the command prints for the sanitizer's `findings`.
    """

    kernel: str
    groups: int
    steps: int
    buffers: dict[int, bytes] = field(repr=False)
    findings: list[Finding]
    findings_text: str = field(repr=False)
    differences: list[Difference]
    profile: Profile | None = field(repr=False)
    approximations: list[str]


class Pointer(NamedTuple):
    """An argument that points to an address in some memory."""

    region: Region
    address: int


@dataclass
class Plan:
    """A launch, as the native module reads it."""

    groups: tuple[int, ...] | None
    threads: tuple[int, ...] | None
    lds: int | None
    packed: bool = False
    types: dict[int, str] = field(default_factory=dict)
    recordings: list[Input] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)
    arguments: list[object] = field(default_factory=list)

    def take(self, values: Sequence[object], more_memory: Sequence[Region] = ()) -> Plan:
        given = [_argument(value) for value in values]
        self.regions = merged([*(each.region for each in given if isinstance(each, Pointer)), *more_memory])
        self.arguments = [pointer_into(self.regions, *each) if isinstance(each, Pointer) else each for each in given]
        return self


@dataclass
class Watching:
    """The options of a run, as the native module reads them."""

    max_steps: int | None = None
    against: Input | None = None
    rtol: float = 0
    atol: float = 0
    profile: bool = False
    approximations: bool = False
    trace: bool = False
    prints: Sequence[str] = ()
    group: tuple[int, ...] = (0, 0, 0)
    wave: int = 0
    sanitize: bool = False
    allow: Sequence[str] = ()
    out: TextIO | None = None
    exact_matrices: bool = False

    def write(self, text: str, is_error: bool) -> None:
        print(text, end="", file=sys.stderr if is_error else self.out)


def _argument(value: Any) -> object:
    if value is None:
        return "u64:0"
    # NumPy's scalars are arrays without a length, and one of them is also a `float`.
    if hasattr(value, "__array_interface__") and not hasattr(value, "__len__"):
        element, data = element_of(value), value.tobytes()
        return f"{element}:{int.from_bytes(data, 'little'):#x}" if element else data
    if isinstance(value, int) and not -(2**63) <= value < 2**64:
        raise ValueError(f"{value} does not fit in 8 bytes")
    if isinstance(value, Pointer | str | bytes | int | float):
        return value
    if isinstance(value, os.PathLike):
        return os.path.join(".", value)
    if isinstance(value, ctypes._SimpleCData | ctypes.Structure | ctypes.Union):
        return bytes(value)
    region = region_of(value)
    return Pointer(region, region.start)


def _dimensions(sizes: _Sizes, missing: int) -> tuple[int, ...]:
    given = [operator.index(each) for each in (sizes if isinstance(sizes, Sequence) else [sizes])]
    if not 1 <= len(given) <= 3 or not all(0 <= each < 2**32 for each in given):
        raise ValueError(f"{sizes} is not one to three sizes of 32 bits")
    return (*given, *[missing] * (3 - len(given)))


def _plan(groups: _Sizes | None, threads: _Sizes | None, lds: int | None, packed: bool) -> Plan:
    counts, size = (None if each is None else _dimensions(each, 1) for each in (groups, threads))
    return Plan(counts, size, lds, packed)


def execute(code: Input, plan: Plan, watching: Watching) -> Run:
    fields = _native.run(code, plan, watching)
    if fault := fields.pop("fault"):
        fault.findings = fields["findings"]
        raise fault
    fields["buffers"] = dict(fields["buffers"])
    fields["differences"] = [Difference(*each) for each in fields["differences"]]
    fields["profile"] = fields["profile"] and Profile(*fields["profile"])
    return Run(**fields)


def run(
    code: _Code,
    *arguments: object,
    groups: _Sizes | None = None,
    threads: _Sizes | None = None,
    lds: int | None = None,
    packed: bool = False,
    types: Mapping[int, str] | None = None,
    replay: _Code | None = None,
    target: str | Target | None = None,
    jobs: int = 0,
    max_steps: int | None = None,
    sanitize: bool = False,
    allow: Sequence[str] = (),
    against: _Code | None = None,
    against_target: str | Target | None = None,
    against_kernel: str | None = None,
    rtol: float = 0,
    atol: float = 0,
    profile: bool = False,
    approximations: bool = False,
    exact_matrices: bool = False,
    trace: bool = False,
    prints: Sequence[str] = (),
    watch_group: _Sizes = 0,
    watch_wave: int = 0,
    out: TextIO | None = None,
    **options: Unpack[_Choosing],
) -> Run:
    """Runs a kernel on the CPU, and changes the arrays among its `arguments` in place. A fault raises `Fault`.

    The keywords are the flags of `gfxasm run`. `threads` is the size of a work-group, and `jobs` counts the host's
    threads, with 0 for one on each core. `trace`, `prints` and the kernel's `printf` write to `out`, or else
    to standard output.
    """
    if replay is not None and arguments:
        raise ValueError("a recorded launch has its own arguments")
    plan = _plan(groups, threads, lds, packed).take(arguments)
    plan.types = dict(types or {})
    watching = Watching(
        max_steps, None, rtol, atol, profile, approximations, trace, sanitize=sanitize, allow=allow, out=out
    )
    watching.prints = [prints] if isinstance(prints, str) else prints
    watching.exact_matrices = exact_matrices
    watching.group, watching.wave = _dimensions(watch_group, 0), watch_wave
    reading: _Reading = {**options, "raw": False, "threads": jobs}
    with _reading(code, target, reading) as opened, ExitStack() as others:
        if against is not None:
            its_own: _Reading = {**reading, "name": "<other>", "kernel": against_kernel}
            watching.against = others.enter_context(_reading(against, against_target or target, its_own))
        if replay is not None:
            plan.recordings = [Input(replay)]
        elif not arguments:
            plan.recordings = [each for each in (opened, watching.against) if each]
        return execute(opened, plan, watching)


def record(
    code: _Code,
    *arguments: object,
    groups: _Sizes,
    threads: _Sizes,
    lds: int = 0,
    packed: bool = False,
    target: str | Target | None = None,
    **options: Unpack[_Choosing],
) -> bytes:
    """A file with the code and its arguments, which `run` and the command replay. The kernel is not run."""
    with _reading(code, target, {**options, "raw": False, "threads": 1}) as opened:
        return _native.record(opened, _plan(groups, threads, lds, packed).take(arguments))
