//! `objdump`.
