//! The assembler for AMD GPU code.
