//! Compiles the instruction description into static tables.
