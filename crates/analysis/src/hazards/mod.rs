//! Wait states and pipeline hazards.

use gfxasm_target::Processor;

use crate::{Finding, Function, Rule};

pub(crate) fn rules() -> Vec<&'static Rule> {
    Vec::new()
}

pub(crate) fn check(_function: &Function, _processor: Processor, _findings: &mut Vec<Finding>) {}
