//! The amdgcn instruction description, with its decoder and encoder.

use gfxasm_target::{Processor, Wave};

/// The instructions of one processor in one mode.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Isa {
    processor: Processor,
    wave: Wave,
    halves: bool,
}

/// Bytes that are no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Unknown {
    /// How many bytes to skip: the format's length, or what is left of the input.
    pub len: usize,
}

impl Isa {
    /// The processor's default wave size, and 16-bit operands spelled as whole registers.
    pub fn new(processor: Processor) -> Isa {
        Isa { processor, wave: processor.default_wave(), halves: false }
    }

    /// Has no effect on a processor with one wave size.
    pub fn with_wave(self, wave: Wave) -> Isa {
        Isa { wave, ..self }
    }

    /// Spells 16-bit operands as `v1.l` and `v1.h` (LLVM's `real-true16`) on processors that have halves.
    pub fn with_halves(self, halves: bool) -> Isa {
        Isa { halves, ..self }
    }

    pub fn processor(&self) -> Processor {
        self.processor
    }

    pub fn wave(&self) -> Wave {
        self.wave
    }

    pub fn halves(&self) -> bool {
        self.halves
    }

    /// Decodes the instruction at the start of `bytes`, whatever its filler bits.
    pub fn decode(&self, bytes: &[u8]) -> Result<Instruction, Unknown> {
        Err(Unknown { len: bytes.len().min(4) })
    }
}

/// A decoded instruction. It keeps its bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    words: [u32; 5],
    word_count: u8,
}

/// What an instruction does to the program counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Flow {
    Next,
    Branch,
    ConditionalBranch,
    /// To a label; the return address goes to a register.
    Call,
    IndirectBranch,
    IndirectCall,
    /// Adds its operand to the address of the next instruction.
    RelativeBranch,
    End,
}

/// Something that the description says of an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Trait {
    /// Writes the address of the next instruction to its destination.
    GetPc,
    /// Scalar, of 32 or 64 bits.
    Add,
    AddCarry,
    Subtract,
    SubtractBorrow,
    Move,
    SignExtend16,
    SetVgprMsb,
    Nop,
    CodeEnd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum RegisterFile {
    /// Numbered as the hardware does: SGPRs first, then VCC at 106, the trap registers, M0 and EXEC at 126.
    Scalar,
    Vector,
    Accumulator,
}

/// A run of 32-bit registers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Registers {
    pub file: RegisterFile,
    pub first: u16,
    pub count: u16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Value {
    Registers(Registers),
    /// An inline constant or a literal: its bits, sign-extended if it is an inline integer.
    Constant(i64),
    /// `null`, an aperture, `src_scc` and the like, by source code.
    Special(u16),
}

/// A register or constant operand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operand {
    pub value: Value,
    pub read: bool,
    pub written: bool,
}

/// The constant that follows an instruction's fixed part.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Literal {
    /// In bytes from the start of the instruction.
    pub offset: usize,
    /// 4 or 8.
    pub size: usize,
    pub value: u64,
}

impl Instruction {
    /// The size in bytes.
    pub fn size(&self) -> usize {
        4 * usize::from(self.word_count)
    }

    pub fn words(&self) -> &[u32] {
        &self.words[..usize::from(self.word_count)]
    }

    /// Appends the instruction's bytes.
    pub fn write_to(&self, out: &mut Vec<u8>) {
        out.extend(self.words().iter().flat_map(|word| word.to_le_bytes()));
    }

    /// The mnemonic, with its `_e32` or like suffix.
    pub fn name(&self) -> &'static str {
        ""
    }

    pub fn flow(&self) -> Flow {
        Flow::Next
    }

    pub fn has(&self, _wanted: Trait) -> bool {
        false
    }

    /// For an instruction that names a label: its distance in bytes from the start of this instruction.
    pub fn branch_distance(&self) -> Option<i64> {
        None
    }

    pub fn literal(&self) -> Option<Literal> {
        None
    }

    /// The 16-bit immediate of a scalar instruction such as `s_nop` or `s_set_vgpr_msb`.
    pub fn immediate(&self) -> Option<u32> {
        None
    }

    /// The registers and constants that the text names, in its order.
    pub fn operands(&self) -> impl Iterator<Item = Operand> + '_ {
        std::iter::empty()
    }
}
