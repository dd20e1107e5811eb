//! What can be wrong with a target.

use crate::{Feature, Processor, TargetId, Wave};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    #[error("unknown processor '{}'; names look like gfx90a, gfx1100 or gfx12-generic", .0.escape_debug())]
    UnknownProcessor(String),
    #[error("the ELF header names no processor")]
    NoElfMachine,
    #[error("unknown processor {0:#x} in the ELF header")]
    UnknownElfMachine(u8),
    #[error("'{}' is not an amdgcn target", .0.escape_debug())]
    NotAmdgcn(String),
    #[error("{0} is no processor of the architecture {1}")]
    NotOfTriple(Processor, String),
    #[error("'{}' is not a target feature; write sramecc+, sramecc-, xnack+ or xnack-", .0.escape_debug())]
    MalformedFeature(String),
    #[error("the target ID sets {0} twice")]
    RepeatedFeature(Feature),
    #[error("{0} does not have the feature {1}")]
    LacksFeature(Processor, Feature),
    #[error("{} does not have wave{}", .0, .1.lanes())]
    LacksWave(Processor, Wave),
    /// A name in `-mattr` that LLVM does not know either.
    #[error("'{}' is not a known target feature", .0.escape_debug())]
    UnknownAttribute(String),
    #[error("{0} and {1} are different processors")]
    DifferentProcessors(TargetId, TargetId),
    #[error("{0} and {1} disagree about {2}")]
    Disagreement(TargetId, TargetId, Feature),
}
