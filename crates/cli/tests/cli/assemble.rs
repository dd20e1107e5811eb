//! `as`, `mc` and `clang`.
