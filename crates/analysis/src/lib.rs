//! The checks of amdgcn code: waits, hazards, control flow, and agreement with the kernel's descriptor.
//!
//! Each check reads the decoded functions of [`gfxasm_flow`], follows their paths with its solver, and gives
//! [`Finding`]s under the names of [`Rule`]s. [`check`], [`check_raw`] and [`check_source`] run them all, and give a
//! [`Report`]; [`fix`] puts the cures into a source.

mod agreement;
mod checker;
mod described;
mod finding;
mod findings;
mod fix;
mod hazards;
pub mod limits;
pub mod output;
mod report;
pub mod rules;
mod source;
mod structure;
mod usage;
mod waits;

pub use checker::{Checker, Options, check, check_raw};
pub use finding::{Finding, Severity};
pub use fix::{Fixed, fix};
pub use gfxasm_flow::Pressure;
pub use report::{Located, Report, Spot};
pub use rules::Rule;
pub use source::{ALLOW_COMMENT, SourceError, check_source};
pub use waits::{Retirement, retirements};

/// Stands in for [`gfxasm_flow::Decoded`] until the report uses that.
pub struct Function(gfxasm_flow::Decoded);

impl std::ops::Deref for Function {
    type Target = gfxasm_flow::Decoded;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::ops::DerefMut for Function {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

pub(crate) use gfxasm_flow::Node;
pub(crate) use gfxasm_isa::{Access, REGISTER_COUNT};
mod registers {
    pub(crate) use crate::described::name_of;
    pub(crate) use gfxasm_flow::RegisterSet;
}

impl Function {
    pub fn of_code(
        isa: gfxasm_isa::Isa,
        address: u64,
        code: &[u8],
        is_kernel: bool,
    ) -> Result<Function, gfxasm_flow::TooLarge> {
        gfxasm_flow::Decoded::of_code(isa, address, code, is_kernel).map(Function)
    }

    pub fn retirements(&self) -> Vec<Retirement> {
        retirements(self)
    }
}

impl Checker<'_> {
    pub fn graph(&self, index: usize) -> Result<Function, String> {
        self.decoded(index).map(Function)
    }
}
