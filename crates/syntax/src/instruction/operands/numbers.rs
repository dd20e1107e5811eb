//! Operands that are a number or a name in a field: immediates, branch targets, export targets, attributes.

use gfxasm_isa::schema::{Named, Slot, flag};
use gfxasm_isa::{Spelled, Table, code, inline_float_bits};

use super::{by_name, by_range, by_value};
use crate::expr::{ExprValue, Meaning, SymbolUse, Symbols, parse_constant, parse_expression};
use crate::instruction::fault::Mismatch;
use crate::instruction::print::{Printed, SlotWriter, Style, Unprintable};
use crate::instruction::read::{Read, SlotReader};
use crate::instruction::{Dialect, Fixup, FixupKind};

const CHANNELS: &[u8; 4] = b"xyzw";
/// The highest attribute that LLVM takes, though the field has room for more.
const LAST_ATTRIBUTE: u32 = 32;

fn decimal(digits: &[u8]) -> Option<u32> {
    std::str::from_utf8(digits).ok().filter(|_| digits.iter().all(u8::is_ascii_digit))?.parse().ok()
}

/// The values that a slot's field can be given.
pub(super) fn bounds(slot: &Slot) -> (i64, i64) {
    let width = if slot.field.width > 0 { slot.field.width } else { slot.count };
    let (all, half) = (1i64 << width, 1i64 << width >> 1);
    match (slot.has(flag::SIGNED), slot.has(flag::EITHER_SIGN)) {
        (true, _) => (-half, half - 1),
        (_, true) => (-half, all - 1),
        _ => (0, all - 1),
    }
}

impl SlotReader<'_, '_> {
    pub(super) fn number(&mut self, slot: &'static Slot) -> Read<u32> {
        let at = self.cursor.at;
        let named = !self.cursor.peek().is_ascii_digit();
        if named && (self.register_name()?.is_some() || self.at_modifiers()) {
            return self.fail(at, Mismatch::Operand(slot));
        }
        if let Some(bits) = self.single() {
            // A whole word may hold a float, unless it is an offset in memory.
            let is_value = slot.field.width == 32 && self.builder.instruction().unit() == gfxasm_isa::Unit::Salu;
            return if is_value || bits == 0 && slot.has(flag::SMALL_DECIMAL) {
                Ok(bits)
            } else {
                self.refuse(at, "expected an integer")
            };
        }
        let (wrapped, (low, high)) = (self.eat_call(b"lit"), bounds(slot));
        let value = self.within(low, high)?;
        if wrapped { self.expect(b')').map(|()| value) } else { Ok(value) }
    }

    pub(super) fn branch(&mut self) -> Read<u32> {
        let at = self.cursor.at;
        if self.register_name()?.is_some() || self.single().is_some() {
            return self.refuse(at, "expected a label, or a distance in words");
        }
        if self.dialect == Dialect::Llvm {
            self.refuse_foreign_register()?;
        }
        let target = parse_expression(&mut self.cursor, self.symbols);
        match self.checked(target)? {
            ExprValue::Constant(value @ -0x8000..=0xffff) => Ok(value as u32),
            ExprValue::Constant(value) => self.fail(at, Mismatch::Range { value, low: -0x8000, high: 0xffff }),
            ExprValue::Late(expr) if self.dialect == Dialect::Llvm && expr.terms().len() > 1 => {
                self.refuse(at, "expected a label, or a distance in words")
            }
            ExprValue::Late(expr) => {
                self.out.fixup =
                    Some(Fixup { kind: FixupKind::Branch, offset: 0, expr, span: self.cursor.span_from(at) });
                Ok(0)
            }
        }
    }

    /// A name from the slot's table, which may end in a number: `mrt3`.
    pub(super) fn named(&mut self, slot: &Slot) -> Read<u32> {
        let (at, name, table) = (self.cursor.at, self.cursor.name(), self.table(slot));
        let value = table.iter().find_map(|entry| {
            let rest = name.strip_prefix(entry.name.bytes())?;
            if entry.low > entry.high {
                return rest.is_empty().then_some(entry.value);
            }
            let argument = decimal(rest).filter(|_| rest.len() == 1 || rest[0] != b'0')?;
            (u32::from(entry.low)..=entry.high.into())
                .contains(&argument)
                .then(|| entry.value + argument - u32::from(entry.low))
        });
        value.map_or_else(|| self.fail(at, Mismatch::NoSuchName(table)), Ok)
    }

    /// `attr3.x`
    pub(super) fn attribute(&mut self, slot: &Slot) -> Read<u32> {
        let (at, name) = (self.cursor.at, self.cursor.name());
        let parts = name.strip_prefix(b"attr").and_then(|rest| match rest {
            [number @ .., b'.', channel] => decimal(number).zip(CHANNELS.iter().position(|known| known == channel)),
            _ => None,
        });
        let most = if self.dialect == Dialect::Llvm { LAST_ATTRIBUTE } else { slot.field.max() };
        let Some((number, channel)) = parts.filter(|(number, _)| *number <= most) else {
            return self.refuse(at, "expected an attribute from attr0.x to attr32.w");
        };
        self.put(at, slot.bits[0].field(), channel as u32)?;
        self.put(at, slot.bits[1].field(), channel as u32 >> 1)?;
        Ok(number)
    }

    /// `gpr_idx(SRC0,DST)`
    pub(super) fn index_mode(&mut self, slot: &Slot) -> Read<u32> {
        if !self.eat_call(b"gpr_idx") {
            return self.within(0, if self.dialect == Dialect::Llvm { 15 } else { slot.field.max().into() });
        }
        let mut modes = 0;
        while !self.cursor.eat(b')') {
            if modes != 0 {
                self.expect(b',')?;
            }
            let (at, mode) = (self.cursor.at, self.entry(self.isa().names(Table::IndexModes))?.value);
            if modes & mode != 0 {
                return self.refuse(at, "this mode is given twice");
            }
            modes |= mode;
        }
        Ok(modes)
    }

    /// An expression in which the names of versions are constants.
    pub(super) fn version(&mut self) -> Read<u32> {
        let at = self.cursor.at;
        let mut symbols = WithNames { table: self.isa().names(Table::Versions), others: self.symbols };
        let value = parse_constant(&mut self.cursor, &mut symbols);
        match self.checked(value)? {
            value @ -0x8000..=0xffff => Ok(value as u32),
            value => self.fail(at, Mismatch::Range { value, low: -0x8000, high: 0xffff }),
        }
    }
}

struct WithNames<'a> {
    table: &'static [Named],
    others: &'a mut dyn Symbols,
}

impl Symbols for WithNames<'_> {
    fn resolve(&mut self, reference: SymbolUse<'_>) -> Result<Meaning, String> {
        let named = if let SymbolUse::Name(name) = reference { by_name(self.table, name) } else { None };
        named.map_or_else(|| self.others.resolve(reference), |entry| Ok(Meaning::Constant(entry.value.into())))
    }
}

impl SlotWriter<'_, '_> {
    pub(super) fn number(&mut self, slot: &Slot) {
        let bits = self.instruction.bits();
        let value = if slot.has(flag::SIGNED) { bits.get_signed(slot.field) } else { bits.get(slot.field).into() };
        if !(slot.has(flag::OPTIONAL) && !slot.has(flag::HEX) && value == 0) {
            self.integer(slot, value);
        }
    }

    #[inline]
    pub(super) fn integer(&mut self, slot: &Slot, value: i64) {
        let hex = slot.has(flag::HEX) || slot.has(flag::TRUTH_TABLE) && value > 10;
        if slot.has(flag::SMALL_DECIMAL) {
            self.like_a_source(value as u32);
        } else if hex {
            self.line.text(if value < 0 { "-" } else { "" });
            self.line.hex(value.unsigned_abs());
        } else {
            self.line.signed(value);
        }
    }

    /// LLVM prints such a number as it would a 32-bit source with those bits.
    fn like_a_source(&mut self, bits: u32) {
        let floats = inline_float_bits(Default::default());
        let exists = |index: &usize| self.instruction.isa().class_of(code::FIRST_FLOAT + *index as u16) != 0;
        match floats.iter().position(|&float| float == bits.into()).filter(exists) {
            _ if (-16..=64).contains(&(bits as i32)) => self.line.signed((bits as i32).into()),
            Some(index) if self.style != Style::Exact => self.inline_float(Default::default(), index),
            _ => self.line.hex(bits.into()),
        }
    }

    pub(super) fn named(&mut self, slot: &Slot, value: u32) -> Printed {
        let Some((entry, argument)) = by_range(self.table(slot), value) else {
            self.line.text(if slot.table == Table::ExportTargets as u8 { "invalid_target_" } else { "invalid_param_" });
            self.line.unsigned(value.into());
            return if self.style == Style::Listing { Ok(()) } else { Err(Unprintable) };
        };
        self.name(entry.name);
        argument.into_iter().for_each(|argument| self.line.unsigned(argument.into()));
        Ok(())
    }

    pub(super) fn attribute(&mut self, slot: &Slot, number: u32) {
        let bit = |index: usize| usize::from(self.instruction.bits().bit(slot.bits[index])) << index;
        let channel = CHANNELS[bit(0) | bit(1)];
        self.line.text("attr");
        self.line.unsigned(number.into());
        self.line.text([b'.', channel]);
    }

    pub(super) fn index_mode(&mut self, value: u32) {
        if value > 15 {
            return self.line.hex(value.into());
        }
        let modes = self.instruction.isa().names(Table::IndexModes).iter().filter(|mode| value & mode.value != 0);
        self.line.text("gpr_idx(");
        self.separated(",", modes, |writer, mode| writer.name(mode.name));
        self.line.byte(b')');
    }

    pub(super) fn version(&mut self, value: u32) {
        let table = self.instruction.isa().names(Table::Versions);
        if value & 0x1f00 != 0 || self.style == Style::Echo {
            return self.line.hex(value.into());
        }
        let options = table.iter().filter(|entry| entry.value & value & !0xff != 0);
        let count = options.clone().count();
        (1..count).for_each(|_| self.line.byte(b'('));
        match by_value(table, value & 0xff) {
            Some(entry) => self.name(entry.name),
            None => self.line.unsigned((value & 0xff).into()),
        }
        for (index, entry) in options.enumerate() {
            self.line.text(if index == 0 { "|" } else { ")|" });
            self.name(entry.name);
        }
    }
}
