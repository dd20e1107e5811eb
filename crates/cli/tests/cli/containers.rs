//! Containers, `extract` and `replace`.
