//! The operands of program control: hardware registers, messages, counters and delays.

use gfxasm_isa::schema::{Named, Slot, flag, gather, scatter};
use gfxasm_isa::{HardwareField, Isa, Spelled, Table};

use super::{by_name, by_value};
use crate::instruction::fault::Mismatch;
use crate::instruction::print::{SlotWriter, Style};
use crate::instruction::read::{Read, SlotReader};

/// The name, lowest bit and mask of a part of `s_delay_alu`, with its table.
type DelayPart = (&'static str, u32, u32, Table);

const DELAY_PARTS: [DelayPart; 3] =
    [("instid0", 0, 15, Table::Delays), ("instskip", 4, 7, Table::Skips), ("instid1", 7, 15, Table::Delays)];

/// Whether messages have operations and streams beside a 4-bit number, or are an 8-bit number.
fn messages_have_operations(isa: &Isa) -> bool {
    isa.names(Table::Messages).iter().all(|message| message.value < 16)
}

/// The operations that a message takes, with their codes.
fn operations(isa: &Isa, message: &Named) -> impl Iterator<Item = (&'static Named, u32)> + use<> {
    let taken = u32::from(message.low)..=message.high.into();
    let table = isa.names(Table::MessageOperations).iter();
    table.filter(move |operation| taken.contains(&operation.value)).map(|operation| (operation, operation.value & 7))
}

fn takes_stream(operation: &Named) -> bool {
    (1..=3).contains(&operation.value)
}

impl SlotReader<'_, '_> {
    /// `hwreg(NAME, offset, size)`, `{id: 1, offset: 2, size: 3}` or a number.
    pub(super) fn hardware_register(&mut self) -> Read<u32> {
        const LAST_ID: i64 = HardwareField::LAST_ID as i64;
        const SIZE: i64 = HardwareField::REGISTER_SIZE as i64;
        const PARTS: [(&[u8], i64, i64); 3] = [(b"id", 0, LAST_ID), (b"offset", 0, SIZE - 1), (b"size", 1, SIZE)];
        let mut values = [0, 0, HardwareField::REGISTER_SIZE];
        if self.eat_call(b"hwreg") {
            values[0] = self.name_or_number(self.isa().names(Table::HardwareRegisters), b"HW_REG_", LAST_ID)?;
            if self.cursor.eat(b',') {
                values[1] = self.within(0, SIZE - 1)?;
                self.expect(b',')?;
                values[2] = self.within(1, SIZE)?;
            }
            self.expect(b')')?;
        } else if self.cursor.eat(b'{') {
            let mut seen = [false; 3];
            while !self.cursor.eat(b'}') {
                if seen != [false; 3] {
                    self.expect(b',')?;
                }
                let (at, name) = (self.cursor.at, self.cursor.name());
                let Some(index) = (0..3).find(|&index| PARTS[index].0 == name && !seen[index]) else {
                    return self.refuse(at, "expected id, offset or size, each at most once");
                };
                self.expect(b':')?;
                (values[index], seen[index]) = (self.within(PARTS[index].1, PARTS[index].2)?, true);
            }
        } else {
            return self.within(0, 0xffff);
        }
        let [id, offset, size] = values;
        Ok(HardwareField { id, offset, size }.operand())
    }

    /// A name from the table, or a number. A name with the table's prefix is taken to be meant for it.
    fn name_or_number(&mut self, table: &'static [Named], prefix: &[u8], most: i64) -> Read<u32> {
        let (at, name) = (self.cursor.at, self.cursor.peek_name());
        match self.eat_entry(table) {
            Some(entry) => Ok(entry.value),
            None => self.within(0, most).or_else(|failed| {
                if name.starts_with(prefix) { self.fail_late(at, Mismatch::NoSuchName(table)) } else { Err(failed) }
            }),
        }
    }

    /// `sendmsg(MESSAGE, OPERATION, stream)` or a number.
    pub(super) fn message(&mut self, slot: &Slot) -> Read<u32> {
        if !self.eat_call(b"sendmsg") {
            return self.within(0, slot.field.max().into());
        }
        let (at, isa) = (self.cursor.at, self.isa());
        let named = by_name(isa.names(Table::Messages), self.cursor.peek_name());
        let message = self.name_or_number(
            isa.names(Table::Messages),
            b"MSG_",
            if messages_have_operations(&isa) { 15 } else { 255 },
        )?;
        let (mut operation, mut stream) = (None, None);
        if self.cursor.eat(b',') {
            operation = Some(match self.eat_entry(isa.names(Table::MessageOperations)) {
                Some(entry) if (entry.value > 7) != (message == 15) => {
                    return self.refuse(at, "this message has no such operation");
                }
                Some(entry) => entry.value & 7,
                None => self.within(0, 7)?,
            });
            if self.cursor.eat(b',') {
                stream = Some(self.within(0, 3)?);
            }
        }
        self.expect(b')')?;
        if let Some(named) = named {
            let found = operations(&isa, named).find(|(_, code)| Some(*code) == operation);
            if found.is_some() != (named.low <= named.high) || found.is_none() && operation.is_some() {
                return self.refuse(
                    at,
                    if operation.is_some() {
                        "this message has no such operation"
                    } else {
                        "this message needs an operation"
                    },
                );
            }
            if stream.is_some() && !found.is_some_and(|(operation, _)| takes_stream(operation)) {
                return self.refuse(at, "this operation takes no stream");
            }
        }
        let value = message | operation.unwrap_or(0) << 4 | stream.unwrap_or(0) << 8;
        if value > slot.field.max() { self.refuse(at, "this message does not fit") } else { Ok(value) }
    }

    fn at_call(&self) -> bool {
        let mut ahead = self.cursor;
        !ahead.name().is_empty() && ahead.peek() == b'('
    }

    /// `vmcnt(0) & lgkmcnt(1)` or a number. A counter that is left out waits for nothing.
    #[inline(never)]
    pub(super) fn counters(&mut self, slot: &Slot) -> Read<u32> {
        let (mut at, mut name) = (self.cursor.at, self.cursor.name());
        if name.is_empty() || self.cursor.peek() != b'(' {
            self.cursor.at = at;
            return self.within(-0x8000, 0xffff);
        }
        let table = self.table(slot);
        let (mut value, mut seen) = (table.iter().fold(0, |all, counter| all | counter.value), 0);
        loop {
            let saturating = name.strip_suffix(b"_sat").filter(|_| !slot.has(flag::HEX));
            let Some(&Named { value: mask, .. }) = by_name(table, saturating.unwrap_or(name)) else {
                return self.fail(at, Mismatch::NoSuchName(table));
            };
            if seen & mask != 0 && slot.has(flag::HEX) {
                return self.refuse(at, "this counter is given twice");
            }
            self.expect(b'(')?;
            let most = gather(mask, mask);
            let count = match saturating {
                Some(_) => u32::try_from(self.integer()?).map_or(most, |count| count.min(most)),
                None => self.within(0, most.into())?,
            };
            self.expect(b')')?;
            (value, seen) = (value & !mask | scatter(count, mask), seen | mask);
            if !(self.cursor.eat(b'&') || self.cursor.eat(b',')) && self.cursor.at_end() {
                return Ok(value);
            }
            (at, name) = (self.cursor.at, self.cursor.name());
        }
    }

    /// `instid0(VALU_DEP_1) | instskip(NEXT)` or a number.
    #[inline(never)]
    pub(super) fn delay(&mut self) -> Read<u32> {
        let (start, mut value) = (self.cursor.at, 0);
        loop {
            let at = self.cursor.at;
            let Some(&(_, shift, _, table)) = DELAY_PARTS.iter().find(|part| self.eat_call(part.0.as_bytes())) else {
                return match () {
                    () if at == start && !self.at_call() => self.within(-0x8000, 0xffff),
                    () => self.refuse(at, "expected instid0(), instskip() or instid1()"),
                };
            };
            value |= self.entry(self.isa().names(table))?.value << shift;
            self.expect(b')')?;
            if !self.cursor.eat(b'|') {
                return Ok(value);
            }
        }
    }
}

impl SlotWriter<'_, '_> {
    fn arguments(&mut self, values: &[u32]) {
        for &value in values {
            self.line.text(", ");
            self.line.unsigned(value.into());
        }
    }

    pub(super) fn hardware_register(&mut self, value: u32) {
        let HardwareField { id, offset, size } = HardwareField::from_operand(value);
        self.line.text("hwreg(");
        match by_value(self.instruction.isa().names(Table::HardwareRegisters), id) {
            Some(entry) => self.name(entry.name),
            None => self.line.unsigned(id.into()),
        }
        if (offset, size) != (0, HardwareField::REGISTER_SIZE) {
            self.arguments(&[offset, size]);
        }
        self.line.byte(b')');
    }

    pub(super) fn message(&mut self, value: u32) {
        let isa = self.instruction.isa();
        let [message, operation, stream] = if messages_have_operations(isa) {
            [value & 15, value >> 4 & 7, value >> 8 & 3]
        } else {
            [value & 255, 0, 0]
        };
        let is_whole = message | operation << 4 | stream << 8 == value;
        let named = by_value(isa.names(Table::Messages), message).and_then(|named| {
            let found = operations(isa, named).find(|(_, code)| *code == operation).map(|(found, _)| found);
            let is_known = found.is_some() || named.low > named.high && operation == 0;
            (is_known && (stream == 0 || found.is_some_and(takes_stream))).then_some((named, found))
        });
        if !is_whole && (named.is_none() || self.style == Style::Exact) {
            return self.line.unsigned(value.into());
        }
        self.line.text("sendmsg(");
        match named {
            Some((named, found)) => {
                self.separated(", ", [named].into_iter().chain(found), |writer, entry| writer.name(entry.name));
                self.arguments(&[stream][..usize::from(found.is_some_and(takes_stream))]);
            }
            None => {
                self.line.unsigned(message.into());
                self.arguments(&[operation, stream]);
            }
        }
        self.line.byte(b')');
    }

    pub(super) fn counters(&mut self, slot: &Slot, value: u32) {
        let table = self.table(slot);
        let all = table.iter().fold(0, |all, counter| all | counter.value);
        if value & !all != 0 && (slot.has(flag::HEX) || self.style == Style::Exact) {
            return self.line.hex(value.into());
        }
        let shown = table.iter().filter(|counter| value & counter.value != counter.value || value & all == all);
        self.separated(" ", shown, |writer, counter| {
            writer.name(counter.name);
            writer.line.byte(b'(');
            writer.line.unsigned(gather(value, counter.value).into());
            writer.line.byte(b')');
        });
    }

    pub(super) fn delay(&mut self, value: u32) {
        let isa = self.instruction.isa();
        let parts = DELAY_PARTS.iter().filter(|(_, shift, mask, _)| value >> shift & mask != 0);
        let parts =
            parts.map(|&(name, shift, mask, table)| (name, isa.names(table).get((value >> shift & mask) as usize)));
        if self.style == Style::Exact && (value >> 11 != 0 || parts.clone().any(|(_, entry)| entry.is_none())) {
            return self.line.hex(value.into());
        }
        if value & 0x7ff == 0 {
            return self.line.byte(b'0');
        }
        self.separated(" | ", parts, |writer, (name, entry)| {
            writer.line.text(name);
            writer.line.byte(b'(');
            match entry {
                Some(entry) => writer.line.text(entry.name.bytes()),
                None if name == "instskip" => writer.line.text("/* invalid instskip value */"),
                None => writer.line.text("/* invalid instid value */"),
            }
            writer.line.byte(b')');
        });
    }
}
