//! Assembler, disassembler, linker and checker for AMD GPU code.
