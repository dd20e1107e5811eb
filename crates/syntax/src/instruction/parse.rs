//! From a mnemonic to the first of its forms that the operands fit.

use std::cell::Cell;
use std::ops::Range;

use gfxasm_isa::schema::NAME_LIMIT;
use gfxasm_isa::{Builder, Form, Instruction, Isa, Mnemonic, Spelled, Trait};
use gfxasm_target::Wave;

use super::Conventions;
use super::fault::{self, BestMismatch};
use super::note::LineNote;
use super::prepared::{MetMnemonic, PreparedMnemonics};
use super::read::SlotReader;
use super::recurring::Recurring;
use crate::cursor::{WordWindow, run_end};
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

impl Parsed {
    pub(super) fn of(instruction: Instruction) -> Parsed {
        Parsed { instruction, fixup: None, next_free: [0; 3], warning: None }
    }

    /// Whether there is a fixup or a warning.
    #[inline(always)]
    pub fn has_extras(&self) -> bool {
        self.fixup.is_some() | self.warning.is_some()
    }

    #[inline]
    pub fn forget_extras(&mut self) {
        if self.has_extras() {
            std::hint::cold_path();
            (self.fixup, self.warning) = (None, None);
        }
    }
}

/// Reads instructions.
#[derive(Clone, Debug)]
pub struct Parser {
    conventions: Conventions,
    /// Whether the source is one that `dis` wrote, perhaps before some rule was known.
    pub is_for_dis: bool,
    modes: Modes,
    prepared: PreparedMnemonics,
    recurring: Recurring,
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
        let (conventions, prepared, recurring) = Default::default();
        Parser { conventions, is_for_dis: false, modes, prepared, recurring, suggestions_left: SUGGESTIONS.into() }
    }

    /// Also takes lane masks of the other wave size, as llvm-mc does when its flags name both.
    pub fn with_either_wave(mut self, either: bool) -> Parser {
        if either {
            self.modes = self.modes.with_other_wave();
            self.recurring.forget();
        }
        self
    }

    pub fn conventions(&self) -> &Conventions {
        &self.conventions
    }

    pub fn set_conventions(&mut self, conventions: Conventions) {
        self.conventions = conventions;
        self.recurring.forget();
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
        let (statement, mut parsed) = (self.text_of(found, *cursor), self.blank());
        let end = self.modes.read(&statement, symbols, None, &mut parsed);
        match end.is_some_and(|end| take_unless_noted(cursor, end, &mut parsed)) {
            true => Ok(parsed),
            false => self.second_try(found, span, cursor, symbols),
        }
    }

    fn text_of<'text>(&self, mnemonic: Mnemonic, cursor: Cursor<'text>) -> InstructionText<'_, 'text> {
        InstructionText { mnemonic, cursor, conventions: &self.conventions, note: None }
    }

    /// Room for the result of [`Parser::first_try`].
    pub fn blank(&self) -> Parsed {
        Parsed::of(Instruction::blank(self.modes.isas[0]))
    }

    /// Takes a statement's first word and the blanks after it, if it is a mnemonic in lower case with a blank or the line's
    /// end after it, and no `:` or `=` after those. Also gives the word's end. Near the end of the text it finds none.
    #[inline(always)]
    pub fn take_mnemonic(&mut self, cursor: &mut Cursor<'_>) -> Option<(MetMnemonic, usize)> {
        let window = cursor.text.get(cursor.at..)?.first_chunk()?;
        window[0].is_ascii_lowercase().then_some(())?;
        let length = Some(WordWindow::new(window).word_length()).filter(|length| length + 1 < window.len())?;
        let met = self.prepared.find(&self.modes.isas[0], window, length)?;
        let end = cursor.at + length;
        cursor.at = match window[length + 1] {
            b'0'..=b'9' | b'A'.. if window[length] == b' ' => end + 1,
            _ => operands_start(Cursor { text: cursor.text, at: end })?,
        };
        Some((met, end))
    }

    pub fn mnemonic(&self, met: MetMnemonic) -> Mnemonic {
        self.prepared.all[met.0].mnemonic
    }

    /// The first half of [`Parser::parse`], for many lines. It tells whether the statement is right and has no note, and
    /// otherwise the cursor stays. An instruction is large, so it goes where the caller wants it: `out` must have no extras.
    #[inline(always)]
    pub fn first_try(
        &mut self,
        met: MetMnemonic,
        cursor: &mut Cursor,
        symbols: &mut dyn Symbols,
        out: &mut Parsed,
    ) -> bool {
        self.prepared.all[met.0].recurs && self.recall(met, cursor, out) || self.read_anew(met, cursor, symbols, out)
    }

    #[inline(never)]
    fn recall(&mut self, met: MetMnemonic, cursor: &mut Cursor, out: &mut Parsed) -> bool {
        let (mnemonic, Parser { modes, conventions, recurring, .. }) = (self.mnemonic(met), self);
        let read = |operands: &[u8], symbols: &mut dyn Symbols| {
            let statement = InstructionText { mnemonic, cursor: Cursor::new(operands), conventions, note: None };
            let mut parsed = Parsed::of(Instruction::blank(modes.isas[0]));
            let is_whole = modes.read(&statement, symbols, None, &mut parsed) == Some(operands.len());
            (is_whole && !parsed.has_extras() && parsed.next_free == [0; 3]).then_some(parsed.instruction)
        };
        let Some((instruction, end)) = recurring.find(mnemonic, *cursor, read) else { return false };
        (out.instruction, out.next_free) = (*instruction, [0; 3]);
        take_unless_noted(cursor, end, out)
    }

    #[inline(never)]
    fn read_anew(&self, met: MetMnemonic, cursor: &mut Cursor, symbols: &mut dyn Symbols, out: &mut Parsed) -> bool {
        let (start, mut tried) = (Cursor { text: cursor.text, at: cursor.at }, 0);
        if let Some(form) = &self.prepared.all[met.0].form {
            let mut reader = SlotReader::new(&form.empty, (start, None), self.modes.dialect, symbols, None, out);
            if reader.read_as(form.shape, form.operands().iter().copied(), &self.conventions).is_ok() {
                let end = reader.cursor.at;
                return take_unless_noted(cursor, end, out);
            }
            tried = 1;
            out.forget_extras();
        }
        let end = self.modes.read_after(tried, &self.text_of(self.mnemonic(met), start), symbols, None, out);
        end.is_some_and(|end| take_unless_noted(cursor, end, out))
    }

    /// The second half, for a statement that has a note or is wrong. `span` is that of its mnemonic.
    #[cold]
    pub fn second_try(
        &self,
        mnemonic: Mnemonic,
        span: Range<usize>,
        cursor: &mut Cursor<'_>,
        symbols: &mut dyn Symbols,
    ) -> Result<Parsed> {
        let statement = self.text_of(mnemonic, *cursor);
        let note = if self.modes.dialect == Dialect::Gfxasm { LineNote::after(statement.cursor)? } else { None };
        let note = if self.is_for_dis { LineNote::with_later_rules(note, mnemonic) } else { note };
        let statement = InstructionText { note: note.as_ref(), ..statement };
        let (mut fault, mut parsed) = (BestMismatch::default(), self.blank());
        if let Some(end) = self.modes.read(&statement, symbols, Some(&mut fault), &mut parsed) {
            cursor.at = end;
            return Ok(parsed);
        }
        let isa = self.modes.isas[0];
        let mut fits = |modes: Modes| modes.read(&statement, symbols, None, &mut parsed).is_some();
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

/// The place after any blanks, unless the name before them is being defined.
#[inline(never)]
fn operands_start(mut cursor: Cursor<'_>) -> Option<usize> {
    cursor.skip_blanks();
    (!cursor.at_definition()).then_some(cursor.at)
}

/// Moves the cursor to a statement's end. If a note follows there, the statement must be read again with it instead.
#[inline(always)]
fn take_unless_noted(cursor: &mut Cursor<'_>, end: usize, parsed: &mut Parsed) -> bool {
    let has_note = cursor.text.get(end) == Some(&b';') && cursor.text.get(end + 1) == Some(&b'!');
    if has_note {
        parsed.forget_extras();
    } else {
        cursor.at = end;
    }
    !has_note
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
    let is_plain = |byte| (byte != b':') & (byte != b'\n') & (byte != b'\r') & (byte != b';') & (byte != b'/');
    let mut ahead = Cursor { at: run_end(cursor.text, cursor.at, is_plain), ..*cursor };
    while !ahead.at_end() && (ahead.peek(), ahead.peek_at(1)) != (b':', b':') {
        ahead.at = run_end(ahead.text, ahead.at + 1, is_plain);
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

    /// Puts the first form that fits into `out`, and gives the statement's end. `fault` becomes the complaint of the
    /// form that got furthest.
    #[inline]
    pub fn read(
        &self,
        statement: &InstructionText<'_, '_>,
        symbols: &mut dyn Symbols,
        fault: Option<&mut BestMismatch>,
        out: &mut Parsed,
    ) -> Option<usize> {
        self.read_after(0, statement, symbols, fault, out)
    }

    /// The same without so many of the first forms.
    #[inline(never)]
    fn read_after(
        &self,
        mut passed: usize,
        statement: &InstructionText<'_, '_>,
        symbols: &mut dyn Symbols,
        mut fault: Option<&mut BestMismatch>,
        out: &mut Parsed,
    ) -> Option<usize> {
        let mut second = None;
        for &isa in &self.isas[..self.count] {
            let mut forms = isa.forms(statement.mnemonic);
            while let Some(mut form) = forms.nth(std::mem::take(&mut passed)) {
                if form.has_any(&[Trait::Dual, Trait::OldSyntax]) {
                    let (rest, fault) = (forms.clone(), fault.as_deref_mut());
                    let next = self.next_worth_trying((form, rest), &statement.cursor, &mut second, fault);
                    let Some(next) = next else { break };
                    (passed, form) = next;
                }
                let (builder, text) = (Builder::new(isa, form), (statement.cursor, statement.note));
                let mut reader =
                    SlotReader::new(builder.instruction(), text, self.dialect, symbols, fault.as_deref_mut(), out);
                if reader.read_as(form.shape(), form.operands(), statement.conventions).is_ok() {
                    return Some(reader.cursor.at);
                }
                out.forget_extras();
            }
        }
        None
    }

    /// The first of these forms that is in this dialect and has the statement's partner, and how many come before it.
    #[inline(never)]
    fn next_worth_trying<'text>(
        &self,
        (first, mut rest): (Form, impl Iterator<Item = Form>),
        cursor: &Cursor<'text>,
        second: &mut Option<&'text [u8]>,
        mut fault: Option<&mut BestMismatch>,
    ) -> Option<(usize, Form)> {
        let is_own = self.dialect == Dialect::Gfxasm;
        let (mut form, mut passed) = (first, 0);
        loop {
            let wanted = form.shape().partner;
            let is_worth_it = if wanted.is_empty() {
                is_own || !form.has(Trait::OldSyntax)
            } else {
                let second = *second.get_or_insert_with(|| {
                    fault.take().into_iter().for_each(|fault| fault.lacks_partner(cursor.at));
                    partner(cursor)
                });
                wanted.len() == second.len()
                    && (wanted.is(second) || is_own && wanted.bytes().eq_ignore_ascii_case(second))
            };
            if is_worth_it {
                return Some((passed, form));
            }
            (form, passed) = (rest.next()?, passed + 1);
        }
    }
}
