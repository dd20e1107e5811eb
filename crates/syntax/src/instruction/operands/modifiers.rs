//! The common kinds of modifier: `glc`, `offset:16`, `dst_sel:WORD_1`, `op_sel:[0,1]`, `mul:2`.

use gfxasm_isa::schema::{Slot, flag};

use super::by_value;
use super::numbers::bounds;
use crate::instruction::print::{Printed, SlotWriter, Style, Unprintable};
use crate::instruction::read::{Read, SlotReader};

/// The most items in a list of bits.
const LIST_LIMIT: u8 = 4;

impl SlotReader<'_, '_> {
    /// `name` is the flag's own, or that with `no` before it.
    pub(super) fn flag(&mut self, slot: &Slot, name: &[u8], at: usize) -> Read {
        let set = name.len() == slot.name.len();
        match slot.field.width {
            0 if !set => self.refuse(at, "this form of the instruction needs this flag set"),
            0 => Ok(()),
            _ => self.put(at, slot.field, set.into()),
        }
    }

    #[inline]
    pub(super) fn value(&mut self, slot: &Slot) -> Read<u32> {
        let ((low, high), base) = (bounds(slot), i64::from(slot.base));
        let value = self.within(low + base, high + base)? - u32::from(slot.base);
        Ok(if slot.has(flag::ANY_VALUE) {
            1
        } else if slot.has(flag::SIGNED) {
            value & slot.field.max()
        } else {
            value
        })
    }

    pub(super) fn choice(&mut self, slot: &Slot) -> Read<u32> {
        let table = self.table(slot);
        if self.cursor.peek_name().is_empty() {
            self.within(0, table.len() as i64 - 1)
        } else {
            Ok(self.entry(table)?.value)
        }
    }

    pub(super) fn list(&mut self, slot: &Slot, at: usize) -> Read {
        self.expect(b'[')?;
        let (mut value, mut count) = (0, 0);
        while count == 0 || count < LIST_LIMIT && self.cursor.eat(b',') {
            value |= self.within(0, 1)? << count;
            count += 1;
        }
        self.expect(b']')?;
        let exists = slot.bits.iter().rev().fold(0, |mask, bit| mask << 1 | u32::from(bit.exists()));
        // A list may be longer than the operands if the extra items have the values that those bits have anyway.
        if value & !exists != 0 && slot.default == 0 {
            return self.refuse(at, "the instruction has no bit for one of the items that are 1");
        }
        let form = self.builder.instruction().form();
        // A list of zeros is taken as absent, so that it does not contradict a `.h` on an operand.
        if value == 0 && form.operands().any(|operand| operand.half.exists() && slot.bits.contains(&operand.half)) {
            return Ok(());
        }
        match self.builder.put_value(slot, value & exists) {
            Ok(()) => Ok(()),
            Err(_) => self.refuse(at, "op_sel disagrees with an operand's .l or .h"),
        }
    }

    pub(super) fn output_scale(&mut self, name: &[u8]) -> Read<u32> {
        let at = self.cursor.at;
        match (name, self.integer()?) {
            (_, 1) => Ok(0),
            (b"mul", 2) => Ok(1),
            (b"mul", 4) => Ok(2),
            (b"div", 2) => Ok(3),
            _ => self.refuse(at, "the output can be scaled by mul:2, mul:4 or div:2"),
        }
    }
}

impl SlotWriter<'_, '_> {
    #[inline]
    pub(super) fn value(&mut self, slot: &Slot, value: u32) {
        let signed = || self.instruction.bits().get_signed(slot.field);
        self.integer(slot, if slot.has(flag::SIGNED) { signed() } else { i64::from(value) + i64::from(slot.base) });
    }

    pub(super) fn choice(&mut self, slot: &Slot, value: u32) -> Printed {
        self.name(by_value(self.table(slot), value).ok_or(Unprintable)?.name);
        Ok(())
    }

    pub(super) fn list(&mut self, slot: &Slot, value: u32) {
        let bits = &slot.bits[..usize::from(slot.count)];
        // Of two items that are one bit, LLVM's disassembler shows only the later.
        let is_listing = self.style == Style::Listing;
        let is_shown = |index: usize| !is_listing || !bits[index + 1..].contains(&bits[index]);
        self.bracketed((0..bits.len()).map(|index| value >> index & u32::from(is_shown(index))));
    }

    pub(super) fn bracketed(&mut self, items: impl Iterator<Item = u32>) {
        self.line.byte(b'[');
        self.separated(",", items, |writer, item| writer.line.unsigned(item.into()));
        self.line.byte(b']');
    }

    pub(super) fn output_scale(&mut self, value: u32) {
        self.line.text(["mul:1", "mul:2", "mul:4", "div:2"][value as usize & 3]);
    }
}
