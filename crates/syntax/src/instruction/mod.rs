//! One instruction to text and back.

use std::ops::Range;

use gfxasm_isa::{Instruction, Isa};

use crate::expr::{Expr, Symbols};
use crate::{Cursor, Result, Text};

/// Whose language is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What llvm-mc takes.
    Llvm,
    /// That, and both spellings of halves, older spellings, modifiers in any order and trailing notes.
    Gfxasm,
}

/// The kind of image that an instruction addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDim(u8);

impl std::str::FromStr for ImageDim {
    type Err = String;

    fn from_str(name: &str) -> std::result::Result<ImageDim, String> {
        Err(format!("`{name}` is no kind of image"))
    }
}

/// What a file's producer leaves in unused fields, where that differs from LLVM 22. Its text (`Display`) is the
/// operand list of the directive that states it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Conventions {}

impl Conventions {
    pub fn is_empty(&self) -> bool {
        true
    }

    /// Reads the operands of the directive, up to the end of the statement.
    pub fn parse(_cursor: &mut Cursor<'_>, _isa: &Isa) -> Result<Conventions> {
        Ok(Conventions {})
    }
}

impl std::fmt::Display for Conventions {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Ok(())
    }
}

/// Finds a file's [`Conventions`] from its instructions.
#[derive(Clone, Debug, Default)]
pub struct Survey {}

impl Survey {
    pub fn add(&mut self, _instruction: &Instruction) {}

    pub fn merge(&mut self, _other: &Survey) {}

    pub fn conventions(&self) -> Conventions {
        Conventions {}
    }
}

/// Prints instructions, without indentation or line end.
#[derive(Clone, Debug)]
pub struct Printer {
    pub isa: Isa,
    /// Before gfx10, the kind of image whose address length is shown; otherwise the shortest.
    pub image_dim: Option<ImageDim>,
    /// The operand of the `s_set_vgpr_msb` in force.
    pub vgpr_msb: u8,
    /// For [`Printer::exact`] alone.
    pub conventions: Conventions,
}

impl Printer {
    pub fn new(isa: Isa) -> Printer {
        Printer { isa, image_dim: None, vgpr_msb: 0, conventions: Conventions::default() }
    }

    /// LLVM's text. `symbol` stands in place of the branch target or the literal. Prints nothing and returns
    /// `false` where LLVM's disassembler refuses these bits.
    pub fn llvm(&self, _instruction: &Instruction, _symbol: Option<&[u8]>, _out: &mut Text) -> bool {
        false
    }

    /// Text that [`Dialect::Gfxasm`] assembles to the same bits, given the same conventions. It may end in a note,
    /// `;! ...`; a further `; comment` may follow that. Prints nothing and returns `false` where no text does.
    pub fn exact(&self, _instruction: &Instruction, _symbol: Option<&[u8]>, _out: &mut Text) -> bool {
        false
    }

    /// What llvm-mc prints for a line that it has read. `symbol` is the text of the fixup's expression.
    pub fn echo(&self, _parsed: &Parsed, _symbol: Option<&[u8]>, _out: &mut Text) {}
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FixupKind {
    /// Sixteen bits: the distance in words from the end of the instruction.
    Branch,
    Literal32,
    Literal64,
}

/// An operand whose value is not known yet. Its bits are zero.
#[derive(Clone, Debug)]
pub struct Fixup {
    pub kind: FixupKind,
    /// In bytes from the start of the instruction.
    pub offset: u8,
    pub expr: Expr,
    pub span: Range<usize>,
}

/// An instruction read from text.
#[derive(Clone, Debug)]
pub struct Parsed {
    pub instruction: Instruction,
    pub fixup: Option<Fixup>,
    /// One more than the highest SGPR, VGPR and accumulator register named, or zero.
    pub next_free: [u16; 3],
    pub warning: Option<crate::Error>,
}

/// Reads instructions.
#[derive(Clone, Debug)]
pub struct Parser {
    pub conventions: Conventions,
}

impl Parser {
    pub fn new(_isa: Isa, _dialect: Dialect) -> Parser {
        Parser { conventions: Conventions::default() }
    }

    /// Also takes lane masks of the other wave size, as llvm-mc does when no flag names one size alone.
    pub fn with_either_wave(self, _either: bool) -> Parser {
        self
    }

    /// Reads the operands of `mnemonic` (in either case), which starts at `start` in the cursor's text. The cursor
    /// comes in on the first operand and is left at the end of the statement, before any comment.
    pub fn parse(
        &self,
        _mnemonic: &[u8],
        _start: usize,
        cursor: &mut Cursor<'_>,
        _symbols: &mut dyn Symbols,
    ) -> Result<Parsed> {
        Err(cursor.error("invalid instruction"))
    }
}
