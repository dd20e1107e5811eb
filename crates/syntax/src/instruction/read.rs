//! Reads a statement's operands and modifiers as one form.

use gfxasm_isa::schema::{Field, Kind, Named, Shape, Slot, flag};
use gfxasm_isa::{Builder, Instruction, Isa, PutError, Violation};

use super::fault::{BestMismatch, Mismatch};
use super::note::LineNote;
use super::{Conventions, Dialect, Parsed};
use crate::Cursor;
use crate::expr::{Symbols, parse_constant};

/// The form does not fit. The reason is in the reader's fault.
pub(super) struct Failed;
pub(super) type Read<T = ()> = Result<T, Failed>;

/// A bound on the number of operands of any form.
pub(super) const OPERAND_LIMIT: usize = 16;

pub(super) struct SlotReader<'a, 'text> {
    pub cursor: Cursor<'text>,
    pub symbols: &'a mut dyn Symbols,
    pub builder: Builder,
    pub dialect: Dialect,
    /// The fixup, the warning and the highest registers go there at once, and the instruction in the end.
    pub out: &'a mut Parsed,
    /// How many operands might take the constant bus.
    pub bus_uses: u8,
    /// Whether a list of addresses is open.
    pub in_list: bool,
    /// Whether a buffer's format came before its scalar offset.
    pub has_old_format: bool,
    /// The temporal hint that was named, and where.
    pub hint: Option<(&'static Named, usize)>,
    /// The number of the operand being read.
    pub operand: usize,
    /// How many registers each operand was given, and which of those counts depend on modifiers still to come.
    pub counts: [u8; OPERAND_LIMIT],
    pub unconfirmed: u16,
    first: usize,
    note: Option<&'a LineNote>,
    /// None on the first try, which only asks whether a form fits.
    fault: Option<&'a mut BestMismatch>,
}

impl<'a, 'text> SlotReader<'a, 'text> {
    #[inline(always)]
    pub fn new(
        empty: &Instruction,
        (cursor, note): (Cursor<'text>, Option<&'a LineNote>),
        dialect: Dialect,
        symbols: &'a mut dyn Symbols,
        fault: Option<&'a mut BestMismatch>,
        out: &'a mut Parsed,
    ) -> Self {
        out.next_free = [0; 3];
        SlotReader {
            cursor,
            symbols,
            builder: Builder::starting(empty),
            dialect,
            out,
            bus_uses: 0,
            in_list: false,
            has_old_format: false,
            hint: None,
            operand: 0,
            counts: [0; OPERAND_LIMIT],
            unconfirmed: 0,
            first: cursor.at,
            note,
            fault,
        }
    }

    #[inline(always)]
    pub fn isa(&self) -> Isa {
        *self.builder.instruction().isa()
    }

    /// `shape` and `slots` are those of the builder's form.
    #[inline(always)]
    pub fn read_as(
        &mut self,
        shape: &Shape,
        mut slots: impl ExactSizeIterator<Item = &'static Slot>,
        conventions: &Conventions,
    ) -> Read {
        // The try that looks for the reason needs each operand's place, which only the general rules keep.
        let (mut usual, mut at) = (if self.fault.is_some() { &[] } else { self.cursor.text }, self.cursor.at);
        while let Some(slot) = slots.next() {
            let window = usual.get(at..).and_then(<[u8]>::first_chunk);
            if let Some(next) = window.and_then(|window| self.usual_operand(slot, window, at)) {
                at = next;
                continue;
            }
            self.cursor.at = at;
            self.any_operand(slot, usize::from(shape.operand_count) - slots.len() - 1)?;
            at = self.cursor.at;
            if self.in_list {
                std::hint::cold_path();
                usual = &[];
            }
        }
        self.cursor.at = at;
        if self.in_list {
            self.close_list()?;
        }
        if shape.always_modified || !self.cursor.at_end() {
            self.modifiers()?;
        }
        if self.unconfirmed != 0 {
            self.confirm_counts()?;
        }
        let is_crowded = self.bus_uses > 0 && shape.bus_limit != 0 && {
            self.bus_uses + self.builder.instruction().hidden_bus_uses() > shape.bus_limit
        };
        if shape.rules.0 != shape.rules.1 || is_crowded {
            self.check_rules(is_crowded)?;
        }
        if !conventions.is_empty() {
            conventions.apply(&mut self.builder);
        }
        if let Some(Err(error)) = self.note.map(|note| note.apply(&mut self.builder)) {
            return self.fail_late(error.span().start, Mismatch::Error(error));
        }
        self.out.instruction = *self.builder.instruction();
        Ok(())
    }

    #[inline(always)]
    fn any_operand(&mut self, slot: &'static Slot, number: usize) -> Read {
        self.operand = number % OPERAND_LIMIT;
        if let Some(fault) = &mut self.fault {
            fault.starts[self.operand] = self.cursor.at;
        }
        if slot.kind == Kind::Register {
            self.register(slot)?
        } else {
            self.other_operand(slot)?
        }
        self.eat_comma();
        Ok(())
    }

    /// Takes the comma after an operand, if there is one.
    #[inline(always)]
    fn eat_comma(&mut self) {
        match self.cursor.text.get(self.cursor.at..).and_then(<[u8]>::first_chunk) {
            Some([b',', b' ', b'0'..=u8::MAX]) => self.cursor.at += 2,
            Some([b'\n', _, _]) => {}
            _ => _ = self.cursor.eat(b','),
        }
    }

    #[inline(never)]
    fn modifiers(&mut self) -> Read {
        let slots = self.builder.instruction().form().modifiers();
        let (mut seen, mut next) = (0u32, 0);
        while !self.cursor.at_end() {
            let (at, name) = (self.cursor.at, self.cursor.peek_name());
            let Some((index, slot)) = slots.clone().enumerate().find(|(_, slot)| self.is_named(slot, name)) else {
                return self.fail(at, Mismatch::NoSuchModifier(self.builder.instruction().form()));
            };
            if seen >> index & 1 != 0 {
                return self.refuse(at, "this modifier is given twice");
            }
            let in_group = |slot: &Slot| slot.has(flag::UNORDERED);
            if index < next && self.dialect == Dialect::Llvm && !slots.clone().take(next).skip(index).all(in_group) {
                return self.fail(at, Mismatch::Order(self.builder.instruction().form()));
            }
            (seen, next) = (seen | 1 << index, next.max(index + 1));
            self.cursor.advance(name.len());
            self.modifier(slot, name, at)?;
            self.cursor.eat(b',');
        }
        if !self.builder.instruction().form().shape().always_modified && self.hint.is_none() {
            return Ok(());
        }
        for (index, slot) in
            slots.enumerate().filter(|(_, slot)| slot.has(flag::REQUIRED) || slot.kind == Kind::TemporalHint)
        {
            if seen >> index & 1 != 0 && slot.kind == Kind::TemporalHint {
                self.check_hint_scope(slot)?;
            } else if seen >> index & 1 == 0 && slot.has(flag::REQUIRED) {
                return self.fail(self.cursor.at, Mismatch::Missing(slot));
            }
        }
        Ok(())
    }

    fn start_of(&self, operand: usize) -> usize {
        self.fault.as_ref().map_or(self.first, |fault| fault.starts[operand % OPERAND_LIMIT])
    }

    #[inline(never)]
    fn confirm_counts(&mut self) -> Read {
        for (index, slot) in self.builder.instruction().form().operands().enumerate().take(OPERAND_LIMIT) {
            let given = self.counts[index];
            if self.unconfirmed >> index & 1 != 0 && !self.builder.confirm_count(slot, given) {
                let why = Mismatch::Count { slot, instruction: Box::new(*self.builder.instruction()), given };
                return self.fail_late(self.start_of(index), why);
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn check_rules(&mut self, is_crowded: bool) -> Read {
        let instruction = self.builder.instruction();
        let bus = if is_crowded { instruction.bus_violation() } else { None };
        let broken = bus.into_iter().chain(instruction.rule_violations()).find(|broken| !self.waives(broken.rule));
        match broken {
            Some(broken @ Violation { operand, .. }) => self.fail_late(
                operand.map_or(self.first, |operand| self.start_of(operand.into())),
                Mismatch::Violation(broken),
            ),
            None => Ok(()),
        }
    }

    pub fn waives(&self, rule: &str) -> bool {
        self.note.is_some_and(|note| note.waives(rule))
    }

    /// Records why this form does not fit, unless another got further.
    #[cold]
    #[inline(never)]
    pub fn record(&mut self, at: usize, why: Mismatch) -> Failed {
        if let Some(fault) = &mut self.fault {
            fault.record(at, at, why);
        }
        Failed
    }

    #[inline(always)]
    pub fn fail<T>(&mut self, at: usize, why: Mismatch) -> Read<T> {
        Err(self.record(at, why))
    }

    /// The same, for what is found only when the whole statement has been read.
    #[cold]
    pub fn fail_late<T>(&mut self, at: usize, why: Mismatch) -> Read<T> {
        if let Some(fault) = &mut self.fault {
            fault.record(usize::MAX, at, why);
        }
        Err(Failed)
    }

    #[inline(always)]
    pub fn refuse<T>(&mut self, at: usize, message: &'static str) -> Read<T> {
        self.fail(at, Mismatch::Text(message))
    }

    #[inline(always)]
    pub fn checked<T>(&mut self, result: crate::Result<T>) -> Read<T> {
        result.or_else(|error| self.fail(error.span().start.max(self.cursor.at), Mismatch::Error(error)))
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Read {
        if self.cursor.eat(byte) { Ok(()) } else { self.fail(self.cursor.at, Mismatch::Expected(byte)) }
    }

    /// Takes `name(` if it comes next.
    #[inline(always)]
    pub fn eat_call(&mut self, name: &[u8]) -> bool {
        let mut ahead = self.cursor;
        if !ahead.text.get(ahead.at..).is_some_and(|rest| rest.starts_with(name)) {
            return false;
        }
        ahead.at += name.len();
        if ahead.peek() != b'(' {
            ahead.skip_blanks();
        }
        let found = ahead.eat(b'(');
        if found {
            self.cursor.at = ahead.at;
        }
        found
    }

    /// A constant expression.
    #[inline(always)]
    pub fn integer(&mut self) -> Read<i64> {
        if self.cursor.at_end() {
            return self.refuse(self.cursor.at, "expected a value");
        }
        let value = parse_constant(&mut self.cursor, self.symbols);
        self.checked(value)
    }

    /// A constant expression from `low` to `high`.
    #[inline]
    pub fn within(&mut self, low: i64, high: i64) -> Read<u32> {
        let at = self.cursor.at;
        let value = self.integer()?;
        if (low..=high).contains(&value) {
            Ok(value as u32)
        } else {
            self.fail(at, Mismatch::Range { value, low, high })
        }
    }

    /// Stores what fits of a value that has been checked.
    #[inline]
    pub fn put(&mut self, at: usize, field: Field, value: u32) -> Read {
        let stored = self.builder.put(field, value & field.max());
        self.stored(at, stored)
    }

    #[inline]
    pub fn stored(&mut self, at: usize, result: Result<(), PutError>) -> Read {
        result.or_else(|conflict| self.fail(at, Mismatch::of_conflict(conflict)))
    }
}

impl Mismatch {
    pub fn of_conflict(conflict: PutError) -> Mismatch {
        Mismatch::Text(match conflict {
            PutError::DoesNotFit => "this value cannot be encoded here",
            PutError::Disagrees => "this disagrees with an earlier operand that is kept in the same bits",
        })
    }
}
