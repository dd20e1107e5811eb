//! Rewrites the addresses in DWARF.

use super::Moves;

pub(super) struct Original {
    pub index: usize,
    pub name: Vec<u8>,
    pub address: u64,
    pub data: Vec<u8>,
}

pub(super) fn is_known(_: &[u8]) -> bool {
    false
}

pub(super) fn rewrite(_: &[Original], _: &Moves, _: &[u64]) -> Result<Vec<(usize, Vec<u8>)>, String> {
    Ok(Vec::new())
}
