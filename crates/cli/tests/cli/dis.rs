//! `dis`, `verify`, `link` and `ld.lld`.
