//! What can be wrong with a target.

use std::fmt;

use crate::{Feature, Processor, TargetId, Wave};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Error {
    UnknownProcessor(String),
    UnknownElfMachine(u8),
    NotAmdgcn(String),
    /// A part of a target ID that is not `sramecc` or `xnack` with a sign.
    MalformedFeature(String),
    RepeatedFeature(Feature),
    LacksFeature(Processor, Feature),
    LacksWave(Processor, Wave),
    /// A name in `-mattr` that LLVM does not know either.
    UnknownAttribute(String),
    /// Two target IDs that cannot both hold.
    Conflict(TargetId, TargetId),
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Error::UnknownProcessor(name) => {
                write!(
                    f,
                    "unknown processor '{}'; names look like gfx90a, gfx1100 or gfx12-generic",
                    name.escape_debug()
                )
            }
            Error::UnknownElfMachine(0) => f.write_str("the ELF header names no processor"),
            Error::UnknownElfMachine(machine) => write!(f, "unknown processor {machine:#x} in the ELF header"),
            Error::NotAmdgcn(triple) => write!(f, "'{}' is not an amdgcn target", triple.escape_debug()),
            Error::MalformedFeature(text) => write!(
                f,
                "'{}' is not a target feature; write sramecc+, sramecc-, xnack+ or xnack-",
                text.escape_debug()
            ),
            Error::RepeatedFeature(feature) => write!(f, "the target ID sets {feature} twice"),
            Error::LacksFeature(processor, feature) => write!(f, "{processor} does not have the feature {feature}"),
            Error::LacksWave(processor, wave) => write!(f, "{processor} does not have wave{}", wave.lanes()),
            Error::UnknownAttribute(name) => write!(f, "'{}' is not a known target feature", name.escape_debug()),
            Error::Conflict(first, second) if first.processor != second.processor => {
                write!(f, "{first} and {second} are different processors")
            }
            Error::Conflict(first, second) => {
                let feature =
                    if first.sramecc.merge(second.sramecc).is_none() { Feature::Sramecc } else { Feature::Xnack };
                write!(f, "{first} and {second} disagree about {feature}")
            }
        }
    }
}

impl std::error::Error for Error {}
