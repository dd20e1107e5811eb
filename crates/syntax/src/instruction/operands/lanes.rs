//! Patterns of lanes: DPP controls and swizzles.

use gfxasm_isa::Spelled;
use gfxasm_isa::schema::{Slot, flag};

use super::by_range;
use crate::expr::token::raw_string;
use crate::instruction::print::{Printed, SlotWriter, Style, Unprintable};
use crate::instruction::read::{Read, SlotReader};

const QUAD_PERM: u32 = 0x8000;
const ROTATE: u32 = 0xc000;
const FFT: u32 = 0xe000;

/// A lane's source is its own number, masked with `and`, then with `or`, then with `xor`.
fn bitmask(and: u32, or: u32, xor: u32) -> u32 {
    and | or << 5 | xor << 10
}

impl SlotReader<'_, '_> {
    /// `[0,1,2,3]`, lowest lane first.
    pub(super) fn lanes(&mut self, count: u32, width: u32) -> Read<u32> {
        let mut value = 0;
        for lane in 0..count {
            self.expect(if lane == 0 { b'[' } else { b',' })?;
            value |= self.within(0, (1 << width) - 1)? << (width * lane);
        }
        self.expect(b']').map(|()| value)
    }

    pub(super) fn dpp_control(&mut self, slot: &Slot, name: &[u8]) -> Read<u32> {
        let entries = self.table(slot).iter().filter(|entry| entry.name.is(name));
        if let Some(bare) = entries.clone().find(|entry| entry.low > entry.high) {
            return Ok(bare.value);
        }
        self.expect(b':')?;
        if name == b"quad_perm" {
            return self.lanes(4, 2);
        }
        let (at, argument) = (self.cursor.at, self.integer()?);
        let mut fitting = entries.filter(|entry| (i64::from(entry.low)..=entry.high.into()).contains(&argument));
        match fitting.next() {
            Some(entry) => Ok(entry.value + argument as u32 - u32::from(entry.low)),
            None => self.refuse(at, "this DPP control does not take this value"),
        }
    }

    fn argument(&mut self, low: i64, high: i64) -> Read<u32> {
        self.expect(b',')?;
        self.within(low, high)
    }

    fn group_size(&mut self, low: i64, high: i64) -> Read<u32> {
        let (at, size) = (self.cursor.at, self.argument(low, high)?);
        if size.is_power_of_two() { Ok(size) } else { self.refuse(at, "the size of a group must be a power of two") }
    }

    /// `swizzle(MODE, ...)` or a number.
    pub(super) fn swizzle(&mut self, slot: &Slot) -> Read<u32> {
        if !self.eat_call(b"swizzle") {
            return self.within(0, 0xffff);
        }
        let at = self.cursor.at;
        let value = match self.cursor.name() {
            b"QUAD_PERM" => (0..4).try_fold(QUAD_PERM, |value, lane| Ok(value | self.argument(0, 3)? << (2 * lane)))?,
            b"BITMASK_PERM" => self.lane_bits()?,
            b"BROADCAST" => {
                let size = self.group_size(2, 32)?;
                bitmask(32 - size, self.argument(0, i64::from(size) - 1)?, 0)
            }
            b"SWAP" => bitmask(31, 0, self.group_size(1, 16)?),
            b"REVERSE" => bitmask(31, 0, self.group_size(2, 32)? - 1),
            b"FFT" if slot.has(flag::ROTATES) => FFT | self.argument(0, 31)?,
            b"ROTATE" if slot.has(flag::ROTATES) => ROTATE | self.argument(0, 1)? << 10 | self.argument(0, 31)? << 5,
            _ => {
                return self.refuse(
                    at,
                    "expected QUAD_PERM, BITMASK_PERM, BROADCAST, SWAP or REVERSE, or from gfx9 FFT or ROTATE",
                );
            }
        };
        self.expect(b')').map(|()| value)
    }

    /// `, "01pip"`: each bit of the source lane is cleared, set, preserved or inverted.
    fn lane_bits(&mut self) -> Read<u32> {
        self.expect(b',')?;
        let (at, text) = (self.cursor.at, raw_string(&mut self.cursor));
        let text = self.checked(text)?;
        let value = text.iter().try_fold(0, |value, letter| match letter {
            b'0' => Some(value << 1),
            b'1' => Some(value << 1 | bitmask(0, 1, 0)),
            b'p' => Some(value << 1 | bitmask(1, 0, 0)),
            b'i' => Some(value << 1 | bitmask(1, 0, 1)),
            _ => None,
        });
        value.filter(|_| text.len() == 5).map_or_else(|| self.refuse(at, "expected five of 0, 1, p and i"), Ok)
    }
}

impl SlotWriter<'_, '_> {
    pub(super) fn dpp_control(&mut self, slot: &Slot, value: u32) -> Printed {
        if value < 0x100 {
            self.line.text("quad_perm:");
            self.bracketed((0..4).map(|lane| value >> (2 * lane) & 3));
            return Ok(());
        }
        let Some((entry, argument)) = by_range(self.table(slot), value) else {
            self.line.text("/* Invalid dpp_ctrl value */");
            return if self.style == Style::Listing { Ok(()) } else { Err(Unprintable) };
        };
        self.name(entry.name);
        if let Some(argument) = argument {
            self.line.byte(b':');
            self.line.unsigned(argument.into());
        }
        Ok(())
    }

    pub(super) fn swizzle(&mut self, slot: &Slot, value: u32) {
        let (and, or, xor) = (value & 31, value >> 5 & 31, value >> 10 & 31);
        let size = 32 - and;
        // The mode, its arguments, and the bits that its text would not give back.
        let (mode, arguments, lost): (_, &[u32], _) = match value {
            FFT.. if slot.has(flag::ROTATES) => ("FFT", &[and], value & 0x1fe0),
            ROTATE.. if slot.has(flag::ROTATES) => ("ROTATE", &[xor & 1, or], value & 0x181f),
            _ if value & 0xff00 == QUAD_PERM => ("QUAD_PERM", &[0, 2, 4, 6].map(|shift| value >> shift & 3), 0),
            QUAD_PERM.. => return self.line.unsigned(value.into()),
            _ if and == 31 && or == 0 && xor.is_power_of_two() => ("SWAP", &[xor], 0),
            _ if and == 31 && or == 0 && xor > 0 && (xor + 1).is_power_of_two() => ("REVERSE", &[xor + 1], 0),
            _ if size > 1 && size.is_power_of_two() && or < size && xor == 0 => ("BROADCAST", &[size, or], 0),
            _ => ("BITMASK_PERM", &[], and & or | !and & xor),
        };
        if lost != 0 && self.style == Style::Exact {
            return self.line.unsigned(value.into());
        }
        self.line.text("swizzle(");
        self.line.text(mode);
        self.line.byte(b',');
        self.separated(",", arguments, |writer, &argument| writer.line.unsigned(argument.into()));
        if arguments.is_empty() {
            let letter = |bit: u32| b"01pi"[((and & !or) >> bit & 1) as usize * 2 + ((or ^ xor) >> bit & 1) as usize];
            self.line.byte(b'"');
            self.line.text([4, 3, 2, 1, 0].map(letter));
            self.line.byte(b'"');
        }
        self.line.byte(b')');
    }
}
