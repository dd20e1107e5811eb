//! Each kind of slot, in both directions. This file only sends a slot to its kind.

mod constants;
mod control;
mod lanes;
mod memory;
mod modifiers;
mod numbers;
mod registers;
mod sources;
mod usual;

pub(super) use constants::widens;
use gfxasm_isa::Spelled;
use gfxasm_isa::schema::{Kind, Named, Slot, flag};
pub use memory::ImageDim;

use super::Dialect;
use super::fault::Mismatch;
use super::print::{Printed, Printer, SlotWriter, Unprintable};
use super::read::{Read, SlotReader};

#[inline(never)]
fn by_name(table: &'static [Named], name: &[u8]) -> Option<&'static Named> {
    // Names that are equally long mostly differ in a number at their end.
    let last = name.last()?;
    table
        .iter()
        .find(|entry| entry.name.len() == name.len() && entry.name.bytes().last() == Some(last) && entry.name.is(name))
}

fn by_value(table: &'static [Named], value: u32) -> Option<&'static Named> {
    table.iter().find(|entry| entry.value == value)
}

/// The entry that stands for a range of values which has this one, and the argument that gives it.
fn by_range(table: &'static [Named], value: u32) -> Option<(&'static Named, Option<u32>)> {
    table.iter().find_map(|entry| match value.checked_sub(entry.value)? + u32::from(entry.low) {
        _ if entry.low > entry.high => (value == entry.value).then_some((entry, None)),
        argument => (argument <= entry.high.into()).then_some((entry, Some(argument))),
    })
}

impl SlotWriter<'_, '_> {
    /// Prints nothing for an operand that is left out.
    #[inline(always)]
    pub fn operand(&mut self, slot: &Slot) -> Printed {
        let value = self.instruction.bits().get(slot.field);
        match slot.kind {
            Kind::Register => return self.source(slot),
            Kind::Literal => self.fixed_literal(slot),
            Kind::Word => self.name(slot.name),
            Kind::Partner => {
                self.line.text(":: ");
                self.name(slot.name);
            }
            Kind::Number => self.number(slot),
            Kind::Branch => self.replaceably(|writer| Printer::unnamed_label(&mut writer.line, value)),
            Kind::Name => return self.named(slot, value),
            Kind::Attribute => self.attribute(slot, value),
            Kind::HardwareRegister => self.hardware_register(value),
            Kind::Message => self.message(value),
            Kind::Counters => self.counters(slot, value),
            Kind::Delay => self.delay(value),
            Kind::IndexMode => self.index_mode(value),
            Kind::Version => self.version(value),
            _ => {}
        }
        Ok(())
    }

    #[inline(always)]
    pub fn modifier(&mut self, slot: &Slot, value: u32) -> Printed {
        match slot.kind {
            Kind::OutputScale => self.output_scale(value),
            Kind::DppControl => return self.dpp_control(slot, value),
            Kind::Flag => self.name(slot.name),
            kind => {
                self.name(slot.name);
                self.line.byte(b':');
                match kind {
                    Kind::Value => self.value(slot, value),
                    Kind::Choice => return self.choice(slot, value),
                    Kind::List => self.list(slot, value),
                    Kind::Dpp8 => self.bracketed((0..8).map(|lane| value >> (3 * lane) & 7)),
                    Kind::Swizzle => self.swizzle(slot, value),
                    Kind::BufferFormat => self.buffer_format(slot, value),
                    Kind::Dim => return self.dim(slot, value),
                    Kind::TemporalHint => self.temporal_hint(slot, value),
                    _ => return Err(Unprintable),
                }
            }
        }
        Ok(())
    }

    fn table(&self, slot: &Slot) -> &'static [Named] {
        self.instruction.isa().numbered_names(slot.table)
    }
}

impl SlotReader<'_, '_> {
    /// Any operand but a register.
    #[inline(never)]
    pub fn other_operand(&mut self, slot: &'static Slot) -> Read {
        let at = self.cursor.at;
        let value = match slot.kind {
            Kind::OldFormat => return self.old_buffer_format(slot),
            Kind::Number if slot.has(flag::OPTIONAL) && self.at_modifiers() => return Ok(()),
            _ if self.cursor.at_end() => return self.fail(at, Mismatch::TooFew(slot)),
            Kind::Literal => return self.fixed_literal(slot),
            Kind::Word if slot.name.is(self.cursor.name()) => return Ok(()),
            Kind::Partner if (self.cursor.peek(), self.cursor.peek_at(1)) == (b':', b':') => {
                // The form was chosen by this name.
                self.cursor.advance(2);
                self.cursor.name();
                return Ok(());
            }
            Kind::Partner => return self.refuse(at, "expected `::`"),
            Kind::Number => self.number(slot)?,
            Kind::Branch => self.branch()?,
            Kind::Name => self.named(slot)?,
            Kind::Attribute => self.attribute(slot)?,
            Kind::HardwareRegister => self.hardware_register()?,
            Kind::Message => self.message(slot)?,
            Kind::Counters => self.counters(slot)?,
            Kind::Delay => self.delay()?,
            Kind::IndexMode => self.index_mode(slot)?,
            Kind::Version => self.version()?,
            _ => return self.fail(at, Mismatch::Operand(slot)),
        };
        self.put(at, slot.field, value)
    }

    /// Whether a modifier that starts with `name` belongs to this slot.
    #[inline]
    pub fn is_named(&self, slot: &Slot, name: &[u8]) -> bool {
        let own = slot.name;
        match slot.kind {
            Kind::OutputScale => name == b"mul" || name == b"div",
            Kind::DppControl => name == b"quad_perm" || by_name(self.table(slot), name).is_some(),
            Kind::Flag => own.is(name) || name.strip_prefix(b"no").is_some_and(|rest| own.is(rest)),
            _ if slot.has(flag::EXTENSION) && self.dialect == Dialect::Llvm => false,
            _ => own.is(name) || name == b"inst_offset" && own.is(b"offset"),
        }
    }

    /// Reads what follows a modifier's name.
    pub fn modifier(&mut self, slot: &'static Slot, name: &[u8], at: usize) -> Read {
        let value = match slot.kind {
            Kind::Flag => return self.flag(slot, name, at),
            Kind::DppControl => self.dpp_control(slot, name)?,
            kind => {
                self.expect(b':')?;
                match kind {
                    Kind::Value => self.value(slot)?,
                    Kind::List => return self.list(slot, at),
                    Kind::OutputScale => self.output_scale(name)?,
                    Kind::Dpp8 => self.lanes(8, 3)?,
                    Kind::Swizzle => self.swizzle(slot)?,
                    Kind::BufferFormat => self.buffer_format(slot)?,
                    Kind::Dim => self.dim(slot)?,
                    Kind::TemporalHint => self.temporal_hint(slot)?,
                    _ => self.choice(slot)?,
                }
            }
        };
        let stored = self.builder.put_value(slot, value);
        self.stored(at, stored)
    }

    /// Whether the operands are over: the statement ends, or a modifier of this form comes next.
    fn at_modifiers(&self) -> bool {
        let name = self.cursor.peek_name();
        self.cursor.at_end() || self.builder.instruction().form().modifiers().any(|slot| self.is_named(slot, name))
    }

    fn table(&self, slot: &Slot) -> &'static [Named] {
        self.isa().numbered_names(slot.table)
    }

    /// Takes a name that must be in a table.
    #[inline(never)]
    fn entry(&mut self, table: &'static [Named]) -> Read<&'static Named> {
        let at = self.cursor.at;
        by_name(table, self.cursor.name()).map_or_else(|| self.fail(at, Mismatch::NoSuchName(table)), Ok)
    }

    /// Takes a name if it is in a table.
    fn eat_entry(&mut self, table: &'static [Named]) -> Option<&'static Named> {
        by_name(table, self.cursor.peek_name()).inspect(|_| _ = self.cursor.name())
    }
}
