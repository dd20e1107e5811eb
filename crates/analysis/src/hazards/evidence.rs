//! Why a rule is believed. That alone decides how it is reported.

use crate::{Level, Rule};

/// Each holds the text that docs/hazards.md shows.
#[derive(Clone, Copy)]
pub(super) enum Evidence {
    /// One of AMD's manuals states it, in this section.
    Manual(&'static str),
    /// A compiler works around it as a named fault of the hardware.
    Erratum(&'static str),
    /// The fault is real, but the code does not show whether it strikes.
    Likely(&'static str),
    /// Only a compiler pads it, and the manuals are silent or say otherwise, or shipped code does without.
    Padding(&'static str),
}

impl Evidence {
    pub const fn rule(self, name: &'static str, summary: &'static str) -> Rule {
        let level = match self {
            Evidence::Manual(_) | Evidence::Erratum(_) => Level::Error,
            Evidence::Likely(_) => Level::Warning,
            Evidence::Padding(_) => Level::Caution,
        };
        Rule::new(name, level, summary)
    }
}
