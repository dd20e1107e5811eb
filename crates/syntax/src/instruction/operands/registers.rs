//! The names of registers: `v1`, `s[2:3]`, `[v4, v5]`, `v6.h`, `vcc`.

use gfxasm_isa::schema::{Slot, class, flag};
use gfxasm_isa::{Objection, Spelled, Trait, code};

use crate::Cursor;
use crate::cursor::continues_name;
use crate::instruction::fault::Why;
use crate::instruction::print::{Printed, Style, Unprintable, Writer};
use crate::instruction::read::{Read, Reader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Half {
    Whole,
    Low,
    High,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Register {
    pub code: u16,
    /// Bit `n` is set if this can be `n` registers. A name such as `null` has several sizes.
    pub counts: u64,
    pub half: Half,
}

impl Register {
    pub fn count(self) -> u8 {
        self.counts.trailing_zeros() as u8
    }
}

/// A file of numbered registers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum File {
    Scalar,
    Vector,
    Accumulator,
    Trap,
}

/// The file whose prefix comes next, and the prefix's length.
#[inline(always)]
fn prefix(cursor: &Cursor<'_>) -> Option<(File, usize)> {
    let rest = || cursor.text.get(cursor.at..).unwrap_or_default();
    match cursor.peek() {
        b'v' => Some((File::Vector, 1)),
        b's' => Some((File::Scalar, 1)),
        b'a' => Some((File::Accumulator, if rest().starts_with(b"acc") { 3 } else { 1 })),
        b't' if rest().starts_with(b"ttmp") => Some((File::Trap, 4)),
        _ => None,
    }
}

/// Takes decimal digits, and gives their value, held at a bound that no register reaches.
#[inline(always)]
fn digits(cursor: &mut Cursor<'_>) -> u32 {
    let mut value = 0;
    while let digit @ 0..=9 = cursor.peek().wrapping_sub(b'0') {
        value = (10 * value + u32::from(digit)).min(1 << 20);
        cursor.at += 1;
    }
    value
}

#[inline(always)]
fn half(cursor: &mut Cursor<'_>) -> Half {
    if cursor.peek() != b'.' {
        return Half::Whole;
    }
    let half = match cursor.peek_at(1) {
        b'l' => Half::Low,
        b'h' => Half::High,
        _ => return Half::Whole,
    };
    cursor.at += 2;
    half
}

impl Reader<'_, '_> {
    /// Takes a register if one comes next.
    #[inline(always)]
    pub(super) fn register_name(&mut self) -> Read<Option<Register>> {
        if let Some((file, len)) = prefix(&self.cursor) {
            let (at, mut ahead) = (self.cursor.at, self.cursor);
            ahead.at += len;
            if ahead.peek().is_ascii_digit() {
                let (first, half) = (digits(&mut ahead), half(&mut ahead));
                if !continues_name(ahead.peek()) {
                    ahead.skip_blanks();
                    self.cursor = ahead;
                    return self.numbered(at, file, first, first, half).map(Some);
                }
            } else {
                ahead.skip_blanks();
                if ahead.eat(b'[') {
                    self.cursor = ahead;
                    return self.range(at, file).map(Some);
                }
            }
        }
        if self.cursor.peek() < b'A' { Ok(None) } else { self.other_register() }
    }

    #[inline(always)]
    fn range(&mut self, at: usize, file: File) -> Read<Register> {
        let first = self.index()?;
        let last = if self.cursor.eat(b':') { self.index()? } else { first };
        self.expect(b']')?;
        let half = if first == last { half(&mut self.cursor) } else { Half::Whole };
        self.cursor.skip_blanks();
        self.numbered(at, file, first, last, half)
    }

    #[inline(always)]
    fn index(&mut self) -> Read<u32> {
        let mut ahead = self.cursor;
        let value = digits(&mut ahead);
        let len = ahead.at - self.cursor.at;
        // With a leading zero it is octal.
        if matches!(ahead.peek(), b':' | b']') && (len == 1 || len > 1 && self.cursor.peek() != b'0') {
            self.cursor = ahead;
            return Ok(value);
        }
        self.computed_index()
    }

    #[inline(never)]
    fn computed_index(&mut self) -> Read<u32> {
        self.within(0, 1023)
    }

    #[inline(always)]
    fn numbered(&mut self, at: usize, file: File, first: u32, last: u32, half: Half) -> Read<Register> {
        let codes = match file {
            File::Vector => code::VECTOR..code::VECTOR + 256,
            File::Scalar => self.isa().sgprs(),
            File::Accumulator => code::ACCUMULATOR..code::ACCUMULATOR + 256,
            File::Trap => self.isa().ttmps(),
        };
        let count = last.wrapping_sub(first).wrapping_add(1);
        // Whether a vector range may run past the end is a matter of legality.
        let bounded = if codes.start >= code::VECTOR { first } else { last };
        if bounded >= codes.len() as u32 || !(1..=32).contains(&count) {
            return self.bad_range(at, first, last, codes.len());
        }
        if let Some(next_free) = self.next_free.get_mut(file as usize) {
            *next_free = (*next_free).max(last as u16 + 1);
        }
        Ok(Register { code: codes.start + first as u16, counts: 1 << count, half })
    }

    #[cold]
    fn bad_range(&mut self, at: usize, first: u32, last: u32, len: usize) -> Read<Register> {
        let message = match () {
            () if first > last => "the first register of a range cannot come after the last".into(),
            () if last as usize >= len => {
                format!("no such register: on {} they are numbered 0 to {}", self.isa().processor(), len - 1)
            }
            () => "an operand has at most 32 registers".into(),
        };
        self.fail(at, Why::Error(crate::Error::new(at..self.cursor.at, message)))
    }

    /// A register with a name of its own, or a list.
    #[inline(never)]
    fn other_register(&mut self) -> Read<Option<Register>> {
        if self.cursor.peek() == b'[' {
            return self.register_list().map(Some);
        }
        let name = self.cursor.peek_name();
        let special = self.isa().specials().iter().find(|special| special.name.is(name));
        Ok(special.map(|special| {
            self.cursor.advance(name.len());
            Register { code: special.code.into(), counts: special.counts, half: Half::Whole }
        }))
    }

    /// `[v1, v2]` is `v[1:2]`.
    fn register_list(&mut self) -> Read<Register> {
        self.cursor.advance(1);
        let first = self.listed_register()?;
        let mut count = 1;
        while self.cursor.eat(b',') {
            let at = self.cursor.at;
            if self.listed_register()?.code != first.code + count || count == 32 {
                return self.refuse(at, "the registers of a list must follow each other");
            }
            count += 1;
        }
        self.expect(b']')?;
        if count > 1 && self.isa().register_name(first.code & !3, count as u8).bytes().is_empty() && count > 2 {
            return self.refuse(self.cursor.at, "these registers do not make one operand");
        }
        Ok(if count == 1 { first } else { Register { counts: 1 << count, ..first } })
    }

    fn listed_register(&mut self) -> Read<Register> {
        let at = self.cursor.at;
        let found = if self.cursor.peek() == b'[' { None } else { self.register_name()? };
        found.filter(|one| one.counts & 2 != 0).map_or_else(|| self.refuse(at, "expected a single register"), Ok)
    }
}

impl Writer<'_, '_> {
    #[inline]
    pub(super) fn register(&mut self, slot: &Slot, code: u16, count: u8) -> Printed {
        let isa = self.instruction.isa();
        let name = isa.register_name(code, count);
        if name.bytes().is_empty() {
            self.irregular(code, count)?;
        }
        self.name(name);
        if isa.class_of(code) == class::VECTOR {
            let half = if self.instruction.bits().bit(slot.half) { ".h" } else { ".l" };
            let half = if slot.half.exists() { half } else { "" };
            self.line.text(half);
            if slot.has(flag::LOW) && code & 0x80 != 0 && self.style == Style::Listing {
                return self.too_high(slot);
            }
            let bank = if slot.bank == 0 { 0 } else { self.vgpr_msb >> (2 * (slot.bank - 1)) & 3 };
            if bank != 0 {
                self.line.text(" /*");
                self.numbered("v", u32::from(code - code::VECTOR) + 256 * u32::from(bank), count);
                self.line.text(half);
                self.line.text("*/");
            }
        }
        Ok(())
    }

    /// The high half of a register, where LLVM has been told that there are no halves.
    #[cold]
    fn too_high(&mut self, slot: &Slot) -> Printed {
        let class = match slot.field.width {
            _ if slot.has(flag::WRITTEN) => return Err(Unprintable),
            9 => "VS_32_Lo128",
            _ => "VGPR_32_Lo128",
        };
        self.invalid_register(class);
        Ok(())
    }

    pub(super) fn invalid_register(&mut self, class: &str) {
        for piece in ["/*Invalid register, operand has '", class, "' register class*/"] {
            self.line.text(piece);
        }
    }

    /// Vector registers that run past the end, or scalar ones that do not start where they should. Of those LLVM
    /// shows the ones that the hardware would take.
    #[cold]
    fn irregular(&mut self, code: u16, count: u8) -> Printed {
        let isa = self.instruction.isa();
        if code >= code::VECTOR {
            let overruns = self.instruction.violations().any(|broken| broken.rule == Objection::Overrun.rule());
            let count = match overruns && self.style == Style::Listing {
                true if self.instruction.has(Trait::Image) => 1,
                true => return Err(Unprintable),
                false => count,
            };
            self.numbered(if code < code::ACCUMULATOR { "v" } else { "a" }, (code & 0xff).into(), count);
            return Ok(());
        }
        let code =
            if self.style == Style::Listing { code & !(u16::from(count.next_power_of_two().min(4)) - 1) } else { code };
        let files = [("s", isa.sgprs()), ("ttmp", isa.ttmps())];
        let inside = files.into_iter().find(|(_, codes)| codes.start <= code && code + u16::from(count) <= codes.end);
        let (prefix, codes) = inside.ok_or(Unprintable)?;
        self.numbered(prefix, (code - codes.start).into(), count);
        Ok(())
    }

    fn numbered(&mut self, prefix: &str, first: u32, count: u8) {
        self.line.text(prefix);
        if count == 1 {
            return self.line.unsigned(first.into());
        }
        self.line.byte(b'[');
        self.line.unsigned(first.into());
        self.line.byte(b':');
        self.line.unsigned((first + u32::from(count) - 1).into());
        self.line.byte(b']');
    }
}
