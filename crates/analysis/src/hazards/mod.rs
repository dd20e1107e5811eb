//! Wait states and pipeline hazards.

use gfxasm_target::Setting;

use crate::{Finding, Function, Rule};

pub(crate) fn rules() -> Vec<&'static Rule> {
    Vec::new()
}

pub(crate) fn check(_function: &Function, _xnack: Setting, _findings: &mut Vec<Finding>) {}
