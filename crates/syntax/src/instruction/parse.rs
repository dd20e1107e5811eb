//! From a mnemonic to the first of its forms that the operands fit.

use std::cell::Cell;
use std::ops::Range;

use gfxasm_isa::schema::NAME_LIMIT;
use gfxasm_isa::{Builder, Form, Instruction, Isa, Mnemonic, Spelled, Trait};
use gfxasm_target::Wave;

use super::Conventions;
use super::fault::{self, BestMismatch};
use super::note::LineNote;
use super::read::SlotReader;
use crate::expr::{Expr, Symbols};
use crate::{Cursor, Error, Result};

/// Whose language is read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// What llvm-mc takes.
    Llvm,
    /// That, and both spellings of halves, older spellings, modifiers in any order and trailing notes.
    Gfxasm,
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
    pub warning: Option<Error>,
}

/// Reads instructions.
#[derive(Clone, Debug)]
pub struct Parser {
    pub conventions: Conventions,
    modes: Modes,
    suggestions_left: Cell<u32>,
}

/// How many unknown mnemonics of a source get a "did you mean": each costs a pass over all known ones.
pub(crate) const SUGGESTIONS: u32 = 1000;

/// The modes whose forms are tried, in order.
#[derive(Clone, Copy, Debug)]
pub(super) struct Modes {
    isas: [Isa; 4],
    count: usize,
    pub dialect: Dialect,
}

/// One statement, and what bears on reading it.
pub(super) struct InstructionText<'a, 'text> {
    pub mnemonic: Mnemonic,
    /// On the first operand.
    pub cursor: Cursor<'text>,
    pub conventions: &'a Conventions,
    pub note: Option<&'a LineNote>,
}

impl Parser {
    pub fn new(isa: Isa, dialect: Dialect) -> Parser {
        let mut modes = Modes::only(isa.with_halves(isa.halves() || dialect == Dialect::Gfxasm), dialect);
        modes.add(isa.with_halves(false));
        Parser { conventions: Conventions::default(), modes, suggestions_left: SUGGESTIONS.into() }
    }

    /// Also takes lane masks of the other wave size, as llvm-mc does when its flags name both.
    pub fn with_either_wave(mut self, either: bool) -> Parser {
        if either {
            self.modes = self.modes.with_other_wave();
        }
        self
    }

    /// Reads the operands of `mnemonic` (in either case), which starts at `start` in the cursor's text. The cursor
    /// comes in on the first operand and is left at the end of the statement, before any comment.
    #[inline]
    pub fn parse(
        &self,
        mnemonic: &[u8],
        start: usize,
        cursor: &mut Cursor<'_>,
        symbols: &mut dyn Symbols,
    ) -> Result<Parsed> {
        let span = start..start + mnemonic.len();
        let Some(found) = Mnemonic::find(mnemonic).or_else(|| respelled(mnemonic)) else {
            return Err(fault::unknown_mnemonic(self.may_suggest().then_some(self.modes.isas[0]), mnemonic, span));
        };
        let statement =
            InstructionText { mnemonic: found, cursor: *cursor, conventions: &self.conventions, note: None };
        let take = |reader: &mut SlotReader<'_, '_>| {
            let end = reader.cursor;
            (end.peek() != b';' || end.peek_at(1) != b'!').then(|| {
                cursor.at = end.at;
                reader.parsed()
            })
        };
        match self.modes.read(&statement, symbols, None, take) {
            Some(parsed) => Ok(parsed),
            None => self.parse_again(statement, span, cursor, symbols),
        }
    }

    /// For a statement that has a note, or is wrong.
    #[cold]
    fn parse_again<'text>(
        &self,
        statement: InstructionText<'_, 'text>,
        span: Range<usize>,
        cursor: &mut Cursor<'text>,
        symbols: &mut dyn Symbols,
    ) -> Result<Parsed> {
        let note = if self.modes.dialect == Dialect::Gfxasm { LineNote::after(statement.cursor)? } else { None };
        let statement = InstructionText { note: note.as_ref(), ..statement };
        let mut fault = BestMismatch::default();
        if let Some((end, parsed)) =
            self.modes.read(&statement, symbols, Some(&mut fault), |reader| Some((reader.cursor, reader.parsed())))
        {
            *cursor = end;
            return Ok(parsed);
        }
        let isa = self.modes.isas[0];
        let mut fits = |modes: Modes| modes.read(&statement, symbols, None, |_| Some(())).is_some();
        let cure = if fits(self.modes.with_other_wave()) {
            let size = if isa.wave() == Wave::Wave32 { 64 } else { 32 };
            Some(match self.modes.dialect {
                Dialect::Llvm => format!("this is wave{size} code: pass -mattr=+wavefrontsize{size}"),
                Dialect::Gfxasm => format!("this is wave{size} code: pass --wave {size}"),
            })
        } else {
            fits(Modes::only(isa.with_halves(true), self.modes.dialect))
                .then(|| "this needs -mattr=+real-true16".into())
        };
        let error = fault.into_error(isa, statement.mnemonic, span, self.modes.dialect, || self.may_suggest());
        Err(cure.into_iter().fold(error, Error::with_help))
    }

    /// Counts a search through all mnemonics against the limit.
    #[cold]
    fn may_suggest(&self) -> bool {
        self.suggestions_left.replace(self.suggestions_left.get().saturating_sub(1)) > 0
    }
}

/// The mnemonic in lower case. LLVM also takes `_e32` on any instruction that has no other encoding.
#[cold]
fn respelled(mnemonic: &[u8]) -> Option<Mnemonic> {
    let mut lower = [0; NAME_LIMIT + 8];
    let lower = lower.get_mut(..mnemonic.len())?;
    lower.copy_from_slice(mnemonic);
    lower.make_ascii_lowercase();
    Mnemonic::find(lower)
        .or_else(|| Mnemonic::find(lower.strip_suffix(b"_e32").filter(|bare| !bare.starts_with(b"v_"))?))
}

/// The mnemonic after `::`, if the statement has one.
fn partner<'text>(cursor: &Cursor<'text>) -> &'text [u8] {
    let mut ahead = *cursor;
    while !ahead.at_end() && (ahead.peek(), ahead.peek_at(1)) != (b':', b':') {
        ahead.at += 1;
    }
    if ahead.at_end() {
        return &[];
    }
    ahead.advance(2);
    ahead.peek_name()
}

impl Modes {
    pub fn only(isa: Isa, dialect: Dialect) -> Modes {
        Modes { isas: [isa; 4], count: 1, dialect }
    }

    fn add(&mut self, isa: Isa) {
        if !self.isas[..self.count].contains(&isa) {
            self.isas[self.count] = isa;
            self.count += 1;
        }
    }

    fn with_other_wave(mut self) -> Modes {
        for isa in self.isas {
            self.add(isa.with_wave(if isa.wave() == Wave::Wave32 { Wave::Wave64 } else { Wave::Wave32 }));
        }
        self
    }

    /// Tries each form, and hands the reader of the first that fits to `take`. `fault` becomes the complaint of the
    /// form that got furthest.
    #[inline(always)]
    pub fn read<'text, T>(
        &self,
        statement: &InstructionText<'_, 'text>,
        symbols: &mut dyn Symbols,
        mut fault: Option<&mut BestMismatch>,
        take: impl FnOnce(&mut SlotReader<'_, 'text>) -> Option<T>,
    ) -> Option<T> {
        let mut second = None;
        for isa in &self.isas[..self.count] {
            for form in isa.forms(statement.mnemonic) {
                if form.has_any(&[Trait::Dual, Trait::OldSyntax])
                    && !self.worth_trying(form, statement, &mut second, fault.as_deref_mut())
                {
                    continue;
                }
                let mut reader =
                    SlotReader::new(Builder::new(*isa, form), statement, self.dialect, symbols, fault.as_deref_mut());
                if reader.statement(statement.conventions).is_ok() {
                    return take(&mut reader);
                }
            }
        }
        None
    }

    fn worth_trying<'text>(
        &self,
        form: Form,
        statement: &InstructionText<'_, 'text>,
        second: &mut Option<&'text [u8]>,
        fault: Option<&mut BestMismatch>,
    ) -> bool {
        if form.has(Trait::OldSyntax) {
            return self.dialect == Dialect::Gfxasm;
        }
        let second = *second.get_or_insert_with(|| {
            fault.into_iter().for_each(|fault| fault.lacks_partner(statement.cursor.at));
            partner(&statement.cursor)
        });
        let wanted = form.shape().partner.bytes();
        wanted == second || self.dialect == Dialect::Gfxasm && wanted.eq_ignore_ascii_case(second)
    }
}
