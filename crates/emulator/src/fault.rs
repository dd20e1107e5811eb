//! What can go wrong before a kernel runs, and while it does.

use std::fmt;

use gfxasm_isa::Instruction;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    /// The code object is damaged, or no runtime would load it.
    #[error("{0}")]
    Load(String),
    /// The sizes or the arguments do not suit the kernel.
    #[error("{0}")]
    Launch(String),
    #[error("{0}")]
    Memory(String),
    #[error("{}", .0.cause)]
    Fault(Box<Fault>),
}

/// Why and where a run stopped.
#[derive(Clone, Debug)]
pub struct Fault {
    pub cause: Cause,
    /// Of the instruction, as its code object counts.
    pub address: u64,
    /// None if the bytes there are no instruction.
    pub instruction: Option<Instruction>,
    /// The VGPR banks in force.
    pub bank: u8,
    pub group: [u32; 3],
    /// The wave's number in its work-group.
    pub wave: u32,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Cause {
    /// The lane is None for a scalar access.
    #[error("{} {size} bytes at {address:#x}, {}", verb(*.writes), Whereabouts(.nearest))]
    Outside { lane: Option<u8>, address: u64, size: u64, writes: bool, nearest: Option<Nearest> },
    #[error("writes to {buffer}, which is read-only")]
    ReadOnly { lane: Option<u8>, buffer: String },
    /// Any other access that hardware refuses, or that would reach another wave's memory.
    #[error("{reason}")]
    Access { lane: Option<u8>, reason: String },
    #[error("the emulator does not support {0}")]
    Unsupported(&'static str),
    #[error("these bytes are no instruction of this processor")]
    Undecodable,
    #[error("runs past the end of the code: is `s_endpgm` missing?")]
    PastTheEnd,
    #[error("jumps to {target:#x}, which {reason}")]
    MisplacedJump { target: u64, reason: &'static str },
    #[error("deadlock: every wave of the work-group that has not ended waits at a barrier that cannot complete")]
    Deadlock,
    #[error("the kernel traps, as it does when an assertion fails or it calls `abort`")]
    Trap,
    #[error("the wave halts, and nothing will wake it")]
    Halt,
    #[error("the kernel has not ended after {0} instructions")]
    TooManySteps(u64),
    #[error("the kernel reaches more than {} instructions", crate::limits::TRANSLATED_INSTRUCTIONS)]
    TooMuchCode,
    #[error("interrupted")]
    Interrupted,
}

impl Cause {
    /// The lane at fault, if it is one lane.
    pub fn lane(&self) -> Option<u8> {
        match self {
            Cause::Outside { lane, .. } | Cause::ReadOnly { lane, .. } | Cause::Access { lane, .. } => *lane,
            _ => None,
        }
    }
}

/// The buffer that a stray access was probably meant for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Nearest {
    pub name: String,
    pub size: u64,
    /// Of the access, from the buffer's start.
    pub offset: i64,
}

fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}

struct Whereabouts<'a>(&'a Option<Nearest>);

impl fmt::Display for Whereabouts<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            None => formatter.write_str("which is near no buffer: is a pointer null or never loaded?"),
            Some(Nearest { name, size, offset: offset @ ..0 }) => {
                write!(formatter, "{} bytes before {name}, which has {size} bytes", offset.unsigned_abs())
            }
            Some(Nearest { name, size, offset }) => {
                write!(formatter, "at offset {offset} of {name}, which has only {size} bytes")
            }
        }
    }
}
