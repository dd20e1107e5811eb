//! `info` and `diff`.
