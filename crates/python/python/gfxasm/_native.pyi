from collections.abc import Iterator, Sequence
from os import PathLike
from typing import Any, Literal, TypeAlias, TypedDict, final

from typing_extensions import Buffer, Self, Unpack

__all__ = [
    "VERSION",
    "Argument",
    "Awaited",
    "Block",
    "CodeObject",
    "Entry",
    "File",
    "Finding",
    "Graph",
    "Input",
    "Instruction",
    "Kernel",
    "Loop",
    "LoopRegisters",
    "Operand",
    "Registers",
    "Site",
    "Target",
    "Wait",
    "assemble",
    "decode",
    "device_figures",
    "disassemble",
    "explanation",
    "link",
    "open",
    "record",
    "run",
    "run_command",
]

_Path: TypeAlias = str | PathLike[str]
_Wave: TypeAlias = Literal[32, 64]

VERSION: str

class _Options(TypedDict, total=False):
    output: Literal["loadable", "relocatable", "raw"]
    wave: _Wave | None
    features: str
    code_object_version: int | None
    name: str
    defines: dict[str, int]
    include_dirs: Sequence[_Path]
    file_access: bool
    debug_info: bool
    embed_listing: bool
    relax_branches: int | None
    llvm15_macros: bool
    limits: dict[str, int]

class _Choosing(_Options, total=False):
    kernel: str | None
    object: int | None

class _Reading(_Choosing, total=False):
    raw: bool
    threads: int

def assemble(text: str | Buffer, target: str | Target | None = None, **options: Unpack[_Options]) -> bytes:
    """A loadable code object, or what `output` asks for. Files are read only with `include_dirs` or `file_access`."""

def link(
    objects: Sequence[Buffer],
    *,
    no_undefined: bool = False,
    gc_sections: bool = False,
    build_id: bool = False,
    strip_all: bool = False,
) -> bytes:
    """A loadable code object from relocatable ones."""

def disassemble(
    code: Buffer,
    *,
    kernel: str | None = None,
    raw: bool = False,
    target: str | Target | None = None,
    wave: _Wave | None = None,
) -> str:
    """Source for a code object, for its kernels that match a glob, or with `raw` for bare bytes of `target`."""

def decode(code: Buffer, target: str | Target, *, wave: _Wave | None = None, address: int = 0) -> Iterator[Instruction]:
    """The instructions in bare bytes."""

def explanation(name: str, target: str | Target | None, wave: _Wave | None) -> tuple[str, str]:
    """Private: `gfxasm.explain` is its interface."""

def open(path: _Path) -> File:
    """Maps a code object, a bundle, an archive or a host library. Also takes a file:// URI with offset and size."""

def run(code: Input, plan: object, watching: object) -> dict[str, Any]:
    """Private, as are the next two: `_running` and `triton` are their interface."""

def record(code: Input, plan: object) -> bytes: ...
def device_figures(target: str | Target) -> tuple[int, int]: ...
def run_command(words: Sequence[str]) -> int: ...

@final
class Input:
    """Private: the functions of `_jobs` are its interface."""

    def __new__(
        cls,
        code: str | Buffer | PathLike[str] | CodeObject | File,
        target: str | Target | None = None,
        *,
        name: str | None = None,
        kernel: str | None = None,
        object: int | None = None,
        raw: bool = False,
        threads: int = 1,
        **options: Any,
    ) -> Self: ...
    def take_warnings(self) -> list[tuple[str, bool]]: ...
    def check(self, allow: Sequence[str], advice: bool, strict: bool, baseline: Input | None) -> list[Finding]: ...
    def fix(
        self, allow: Sequence[str], warnings: bool, strict: bool, baseline: Input | None
    ) -> tuple[bytes, int, list[Finding]]: ...
    def verify(self) -> tuple[int, int, int]: ...
    def extract(self) -> list[tuple[str, bytes]]: ...
    def info(self, all: bool, dynamic_lds: int) -> bytes: ...
    def estimate(self, instructions: bool) -> bytes: ...
    def annotate(self, source_directories: Sequence[_Path]) -> bytes: ...
    def objdump(self, all_headers: bool, demangle: bool, line_numbers: bool) -> bytes: ...
    def diff(self, new: Input, ignore_registers: bool, context: int | None) -> bytes: ...
    def replace(self, new: Input, may_move: bool) -> bytes: ...
    def report(
        self, dot: bool, source_directories: Sequence[_Path], profiles: Sequence[tuple[str, bytes]]
    ) -> bytes: ...

@final
class Target:
    """A processor with its sramecc and xnack settings, such as `gfx90a:xnack-`."""

    def __new__(cls, id: str | Target) -> Self: ...
    def __getnewargs__(self) -> tuple[str]: ...
    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    @staticmethod
    def all() -> list[Target]: ...
    @property
    def processor(self) -> str: ...
    @property
    def sramecc(self) -> bool | None: ...
    @property
    def xnack(self) -> bool | None: ...
    def runs_on(self, device: str | Target) -> bool: ...
    def merge(self, other: str | Target) -> Target:
        """The target of code linked from both. Raises ValueError if they conflict."""

@final
class File:
    """Anything that holds code objects. Iteration gives them all."""

    def __new__(cls, data: Buffer) -> Self: ...
    def __iter__(self) -> Iterator[CodeObject]: ...
    @property
    def entries(self) -> list[Entry]: ...
    def objects(self, *, device: str | Target | None = None, kernel: str | None = None) -> Iterator[CodeObject]:
        """Those that run on `device` and hold a kernel that matches a glob. After an Error the rest still follow."""

    def object(self, number: int) -> CodeObject: ...

@final
class Entry:
    """One line of a file's table of contents. It need not be GPU code."""

    @property
    def number(self) -> int: ...
    @property
    def id(self) -> str: ...
    @property
    def target(self) -> Target | None: ...
    @property
    def size(self) -> int: ...

@final
class CodeObject:
    """An ELF file for an AMD GPU. `bytes()` gives the file."""

    def __new__(cls, data: Buffer) -> Self: ...
    def __bytes__(self) -> bytes: ...
    @property
    def target(self) -> Target: ...
    def kernels(self) -> list[Kernel]: ...
    def metadata(self) -> list[Any]:
        """The HSA or PAL documents as dicts and lists. There is usually one."""

    def disassemble(self, kernel: str | None = None) -> str: ...
    def graphs(self, kernel: str = "*") -> list[Graph]:
        """Of the kernels and other functions that match a glob."""

    def listing(self) -> str:
        """The listing that graphics drivers hand to applications."""

@final
class Kernel:
    """A kernel or a graphics shader."""

    @property
    def name(self) -> str: ...
    @property
    def demangled_name(self) -> str: ...
    @property
    def address(self) -> int: ...
    @property
    def code(self) -> bytes: ...
    @property
    def wave(self) -> _Wave: ...
    @property
    def vgprs(self) -> int: ...
    @property
    def agprs(self) -> int: ...
    @property
    def sgprs(self) -> int | None: ...
    @property
    def vgpr_spills(self) -> int: ...
    @property
    def sgpr_spills(self) -> int: ...
    @property
    def lds_bytes(self) -> int: ...
    @property
    def scratch_bytes(self) -> int: ...
    @property
    def kernarg_bytes(self) -> int: ...
    @property
    def occupancy(self) -> int: ...
    @property
    def occupancy_limit(self) -> str: ...
    @property
    def arguments(self) -> list[Argument]: ...
    @property
    def descriptor(self) -> dict[str, int]:
        """The descriptor's fields, as they are stored."""

    def instructions(self) -> Iterator[Instruction]: ...

@final
class Argument:
    @property
    def name(self) -> str | None: ...
    @property
    def type_name(self) -> str | None: ...
    @property
    def offset(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def kind(self) -> str: ...
    @property
    def address_space(self) -> str | None: ...

@final
class Instruction:
    """One instruction, or bytes that are none. `str()` gives source that assembles to the same bytes."""

    @property
    def address(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def encoding(self) -> bytes: ...
    @property
    def mnemonic(self) -> str | None: ...
    @property
    def branch_target(self) -> int | None: ...
    @property
    def operands(self) -> list[Operand]: ...
    @property
    def reads(self) -> list[Registers]:
        """With those that the text does not name, such as EXEC."""

    @property
    def writes(self) -> list[Registers]: ...

@final
class Operand:
    """Registers, a constant, or something else such as `null`. `str()` gives its name or value."""

    @property
    def registers(self) -> Registers | None: ...
    @property
    def constant(self) -> int | None: ...
    @property
    def is_read(self) -> bool: ...
    @property
    def is_written(self) -> bool: ...

@final
class Registers:
    """A run of 32-bit registers. `str()` gives `v[4:7]` or `vcc`. Scalar ones are numbered as the hardware does."""

    def __eq__(self, other: object, /) -> bool: ...
    def __hash__(self) -> int: ...
    @property
    def file(self) -> Literal["scalar", "vector", "accumulator", "condition"]: ...
    @property
    def first(self) -> int: ...
    @property
    def count(self) -> int: ...

@final
class Graph:
    """A function's basic blocks, edges and loops. Instructions, blocks and loops are named by their indexes."""

    @property
    def name(self) -> str: ...
    @property
    def blocks(self) -> list[Block]: ...
    @property
    def loops(self) -> list[Loop]:
        """Inner loops come before those around them."""

    def instructions(self) -> list[Instruction]: ...
    def live_before(self, instruction: int) -> list[Registers]:
        """Those that hold a value that is still to be read."""

    def free_before(self, instruction: int) -> list[Registers]:
        """Those that an instruction in this place may overwrite."""

    def loop_registers(self, index: int) -> LoopRegisters:
        """Those of one of `loops`, with the loops in it."""

    def instruction_at(self, address: int) -> int | None: ...
    def loop_of(self, instruction: int) -> int | None:
        """The innermost loop that holds it."""

    def waits(self) -> list[Wait]:
        """Each wait for counters that a path reaches."""

@final
class LoopRegisters:
    @property
    def live(self) -> list[Registers]:
        """Live somewhere in the loop."""

    @property
    def unused(self) -> list[Registers]:
        """Live, though the loop never uses them."""

    @property
    def free(self) -> list[Registers]:
        """They can hold a new value all the way round."""

    @property
    def peak_vgprs(self) -> int: ...
    @property
    def peak_agprs(self) -> int: ...
    @property
    def peak_sgprs(self) -> int: ...

@final
class Wait:
    @property
    def instruction(self) -> int: ...
    @property
    def counters(self) -> list[Awaited]: ...
    @property
    def is_idle(self) -> bool:
        """Whether it waits for nothing, on any path."""

@final
class Awaited:
    """What a wait does about one counter."""

    @property
    def counter(self) -> str: ...
    @property
    def count(self) -> int: ...
    @property
    def retired(self) -> list[int]:
        """The instructions that on some path are complete after this wait, and after no earlier one."""

    @property
    def is_for_caller(self) -> bool:
        """Whether it also waits for what the function's caller left in flight."""

    @property
    def is_uncertain(self) -> bool:
        """Whether it may stall for operations that keep no order, without making sure of them."""

@final
class Block:
    @property
    def instructions(self) -> range: ...
    @property
    def successors(self) -> list[int]: ...
    @property
    def is_reached(self) -> bool: ...

@final
class Loop:
    @property
    def header(self) -> int: ...
    @property
    def blocks(self) -> list[int]:
        """Those that are in no inner loop."""

    @property
    def parent(self) -> int | None: ...

@final
class Finding:
    """A missing wait, a hazard, or a disagreement of code, descriptor and metadata. `str()` gives one line."""

    @property
    def rule(self) -> str: ...
    @property
    def severity(self) -> Literal["error", "warning", "advice"]: ...
    @property
    def message(self) -> str: ...
    @property
    def function(self) -> str: ...
    @property
    def site(self) -> Site:
        """The instruction that goes wrong."""

    @property
    def cause(self) -> Site | None:
        """The earlier instruction that it comes too soon after."""

    @property
    def fix(self) -> list[str]:
        """The lines that cure it when they are put right before the site."""

@final
class Site:
    """An instruction that a finding names: its offset in its function and, for source, its place."""

    @property
    def offset(self) -> int: ...
    @property
    def instruction(self) -> str: ...
    @property
    def file(self) -> str | None: ...
    @property
    def line(self) -> int | None: ...
    @property
    def column(self) -> int | None: ...
