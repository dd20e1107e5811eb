"""Assembler, disassembler, linker and checker for AMD GPU code."""

from ._errors import AssemblyError, AssemblyWarning, Error
from ._native import (
    VERSION,
    Argument,
    CodeObject,
    Diagnostic,
    Entry,
    File,
    Finding,
    Instruction,
    Kernel,
    Operand,
    Registers,
    Site,
    Target,
    assemble,
    check,
    decode,
    disassemble,
    link,
    open,
)

__version__ = VERSION

__all__ = [
    "Argument",
    "AssemblyError",
    "AssemblyWarning",
    "CodeObject",
    "Diagnostic",
    "Entry",
    "Error",
    "File",
    "Finding",
    "Instruction",
    "Kernel",
    "Operand",
    "Registers",
    "Site",
    "Target",
    "assemble",
    "check",
    "decode",
    "disassemble",
    "link",
    "open",
]
