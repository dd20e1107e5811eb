//! The figures of a kernel that tables show.

use gfxasm_metadata::Kernel;
use gfxasm_target::Processor;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Column {
    Size,
    Vgprs,
    Agprs,
    Sgprs,
    Spills,
    Lds,
    Scratch,
    Wave,
    Occupancy,
}

impl Column {
    pub const ALL: [Column; 9] = {
        use Column::*;
        [Size, Vgprs, Agprs, Sgprs, Spills, Lds, Scratch, Wave, Occupancy]
    };

    pub fn name(self) -> &'static str {
        ["size", "vgprs", "agprs", "sgprs", "spills", "lds", "scratch", "wave", "occupancy"][self as usize]
    }

    /// `None` where the file does not say.
    pub fn of(self, kernel: &Kernel<'_>, processor: Processor) -> Option<u64> {
        let figures = kernel.figures();
        Some(match self {
            Column::Size => kernel.entry.code.len() as u64,
            Column::Vgprs => figures.vgprs,
            Column::Agprs => figures.agprs,
            Column::Sgprs => figures.sgprs?,
            Column::Spills => figures.vgpr_spills.saturating_add(figures.sgpr_spills),
            Column::Lds => figures.lds_bytes,
            Column::Scratch => figures.scratch_bytes,
            Column::Wave => kernel.entry.wave.lanes().into(),
            Column::Occupancy => kernel.occupancy(processor).waves,
        })
    }
}
