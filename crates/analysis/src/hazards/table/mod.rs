//! The rules for pairs of instructions. A row reads: on these processors, this producer doing this, then this consumer
//! doing that, needs so much between them. docs/hazards.md is made from these tables.

mod gcn;
mod matrix;
mod rdna;
mod wmma;

use super::row::Hazard;

/// Each table with its heading.
pub(super) static TABLES: [(&str, &[Hazard]); 4] = [
    ("Wait states, gfx6 to gfx9", gcn::HAZARDS),
    ("MFMA and dot products, gfx908 to gfx950", matrix::HAZARDS),
    ("gfx10 to gfx12.5", rdna::HAZARDS),
    ("WMMA, and what runs beside the vector ALU", wmma::HAZARDS),
];

pub(super) fn hazards() -> impl Iterator<Item = &'static Hazard> {
    TABLES.iter().flat_map(|(_, hazards)| *hazards)
}
