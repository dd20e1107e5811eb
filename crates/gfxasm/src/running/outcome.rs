//! What a run gives beside the contents of its buffers.

use std::fmt;

use gfxasm_render::counted;

use crate::{Difference, Error, Profile};

/// What [`Input::run`](crate::Input::run) gives. It displays as one line.
#[derive(Debug, Default)]
#[non_exhaustive]
pub struct Run {
    /// The kernel's symbol.
    pub kernel: String,
    /// How many work-groups ran. Zero after a fault.
    pub groups: u64,
    /// How many instructions all waves ran. Zero after a fault.
    pub steps: u64,
    /// Why it stopped early. Only [`Input::run_until_fault`](crate::Input::run_until_fault) gives one here.
    pub fault: Option<Error>,
    /// One for each buffer or variable that the other build left otherwise.
    pub differences: Vec<Difference>,
    /// What the sanitizer found, if it was asked for. It is there after a fault too.
    pub findings: Option<crate::Findings>,
    /// If it was asked for.
    pub profile: Option<Profile>,
    /// If they were asked for: the mnemonics that ran and whose results may differ from hardware's in the last bits.
    pub approximations: Vec<String>,
    pub(crate) is_illegal_access: bool,
}

impl fmt::Display for Run {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = gfxasm_demangle::demangle(self.kernel.as_bytes());
        let (groups, steps) =
            (counted(self.groups as usize, "work-group"), counted(self.steps as usize, "instruction"));
        write!(formatter, "{} ran {steps} in {groups}", name.escape_debug())
    }
}
