//! The names of registers: `v1`, `s[2:3]`, `[v4, v5]`, `v6.h`, `vcc`.

use gfxasm_isa::schema::{Slot, class, flag, scalar_alignment};
use gfxasm_isa::{Isa, Objection, Spelled, Unit, code};

use crate::Cursor;
use crate::cursor::continues_name;
use crate::instruction::fault::Mismatch;
use crate::instruction::print::{Printed, SlotWriter, Style, Unprintable};
use crate::instruction::read::{Failed, Read, SlotReader};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Half {
    Whole,
    Low,
    High,
}

impl Half {
    /// A vector register in a slot for halves names its half, and nothing else does.
    #[inline(always)]
    pub fn suits(self, slot: &Slot, code: u16) -> bool {
        (self != Half::Whole) == (slot.half.exists() && code >= code::VECTOR)
    }
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Register {
    pub code: u16,
    pub count: u8,
    /// Bit `n` is set if this can also be `n` registers, as a name such as `null` can.
    pub other_counts: u32,
    pub half: Half,
}

/// A file of numbered registers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum NumberedFile {
    Scalar,
    Vector,
    Accumulator,
    Trap,
}

impl NumberedFile {
    #[inline(always)]
    pub fn codes(self, isa: &Isa) -> std::ops::Range<u16> {
        match self {
            NumberedFile::Vector => code::VECTOR..code::VECTOR + 256,
            NumberedFile::Scalar => isa.sgprs(),
            NumberedFile::Accumulator => code::ACCUMULATOR..code::ACCUMULATOR + 256,
            NumberedFile::Trap => isa.ttmps(),
        }
    }
}

/// The file whose prefix comes next, and the prefix's length.
#[inline(always)]
fn prefix(cursor: &Cursor<'_>) -> Option<(NumberedFile, usize)> {
    let rest = || cursor.text.get(cursor.at..).unwrap_or_default();
    match cursor.peek() {
        b'v' => Some((NumberedFile::Vector, 1)),
        b's' => Some((NumberedFile::Scalar, 1)),
        b'a' => Some((NumberedFile::Accumulator, if rest().starts_with(b"acc") { 3 } else { 1 })),
        b't' if rest().starts_with(b"ttmp") => Some((NumberedFile::Trap, 4)),
        _ => None,
    }
}

/// The byte at `at`. The end of the text reads as a line end.
#[inline(always)]
fn byte(text: &[u8], at: usize) -> u8 {
    Cursor { text, at }.peek()
}

/// The value of the decimal digits at `at`, held at a bound that no register reaches; their end; and the byte there.
/// `first` is the value of the first.
#[inline(always)]
fn digits(text: &[u8], at: usize, first: u8) -> (u32, usize, u8) {
    // A branch on whether there is a second digit would be mispredicted half the time.
    let second = u32::from(byte(text, at + 1).wrapping_sub(b'0'));
    let mut value = std::hint::select_unpredictable(second < 10, 10 * u32::from(first) + second, first.into());
    let mut end = at + 1 + usize::from(second < 10);
    loop {
        match byte(text, end) {
            digit @ b'0'..=b'9' => (value, end) = ((10 * value + u32::from(digit - b'0')).min(1 << 20), end + 1),
            next => return (value, end, next),
        }
    }
}

#[cold]
fn after_blanks(text: &[u8], at: usize) -> usize {
    let mut cursor = Cursor { text, at };
    cursor.skip_blanks();
    cursor.at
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

impl SlotReader<'_, '_> {
    /// Takes a register if one comes next.
    #[inline(never)]
    pub(super) fn register_name(&mut self) -> Read<Option<Register>> {
        let numbered = prefix(&self.cursor).and_then(|(file, len)| self.in_file(file, len, |_, found| Ok(found)));
        match numbered {
            Some(found) => found.map(Some),
            None if self.cursor.peek() == b'[' => self.register_list().map(Some),
            None => Ok(self.special()),
        }
    }

    /// Hands `take` the numbered registers that come next, after a prefix of `len` bytes. None if there are none.
    /// `take` is inlined where the file and often the count are known, which settles most of what it tests.
    #[inline(always)]
    pub(super) fn in_file<T>(
        &mut self,
        file: NumberedFile,
        len: usize,
        take: impl Fn(&mut Self, Register) -> Read<T>,
    ) -> Option<Read<T>> {
        let (text, at) = (self.cursor.text, self.cursor.at);
        let bracket = match byte(text, at + len) {
            digit @ b'0'..=b'9' => {
                let (number, end, next) = digits(text, at + len, digit - b'0');
                let (mut ahead, mut suffix) = (Cursor { text, at: end }, Half::Whole);
                if !matches!(next, b',' | b'\n') {
                    suffix = half(&mut ahead);
                    if continues_name(ahead.peek()) {
                        return None;
                    }
                    ahead.skip_blanks();
                }
                self.cursor.at = ahead.at;
                let Ok(register) = self.numbered(at, file, number, number, suffix) else { return Some(Err(Failed)) };
                return Some(take(self, register));
            }
            b'[' => at + len,
            b' ' | b'\t' | b'/' => Some(after_blanks(text, at + len)).filter(|&next| byte(text, next) == b'[')?,
            _ => return None,
        };
        let Ok(register) = self.range(at, bracket, file) else { return Some(Err(Failed)) };
        Some(take(self, register))
    }

    /// `bracket` is the place of the `[`.
    #[inline(always)]
    fn range(&mut self, at: usize, bracket: usize, file: NumberedFile) -> Read<Register> {
        let (first, mut end, mut next) = self.index(bracket + 1)?;
        let mut last = first;
        if next == b':' {
            (last, end, next) = self.index(end + 1)?;
        }
        if next != b']' {
            return self.fail(end, Mismatch::Expected(b']'));
        }
        let mut ahead = Cursor { at: end + 1, ..self.cursor };
        let mut suffix = Half::Whole;
        if !matches!(ahead.peek(), b',' | b'\n') {
            ahead.skip_blanks();
            suffix = if first == last { half(&mut ahead) } else { suffix };
            ahead.skip_blanks();
        }
        self.cursor.at = ahead.at;
        self.numbered(at, file, first, last, suffix)
    }

    /// The index at `at`, the place after it, and the byte there.
    #[inline(always)]
    fn index(&mut self, at: usize) -> Read<(u32, usize, u8)> {
        if let first @ 0..=9 = byte(self.cursor.text, at).wrapping_sub(b'0')
            && let (value, end, next @ (b':' | b']')) = digits(self.cursor.text, at, first)
            // With a leading zero it is octal.
            && (first != 0 || end == at + 1)
        {
            return Ok((value, end, next));
        }
        let value = self.computed_index(at)?;
        Ok((value, self.cursor.at, self.cursor.peek()))
    }

    #[inline(never)]
    fn computed_index(&mut self, at: usize) -> Read<u32> {
        self.cursor.at = at;
        self.cursor.skip_blanks();
        self.within(0, 1023)
    }

    #[inline(always)]
    fn numbered(&mut self, at: usize, file: NumberedFile, first: u32, last: u32, half: Half) -> Read<Register> {
        let codes = file.codes(&self.isa());
        let count = last.wrapping_sub(first).wrapping_add(1);
        // Whether a vector range may run past the end is a matter of legality.
        let bounded = if codes.start >= code::VECTOR { first } else { last };
        if bounded >= codes.len() as u32 || !(1..=32).contains(&count) {
            return Err(self.bad_range(at, first, last, codes.len()));
        }
        self.note_use(file, last as u16 + 1);
        Ok(Register { code: codes.start + first as u16, count: count as u8, other_counts: 0, half })
    }

    #[inline(always)]
    pub(super) fn note_use(&mut self, file: NumberedFile, end: u16) {
        if let Some(next_free) = self.out.next_free.get_mut(file as usize) {
            *next_free = (*next_free).max(end);
        }
    }

    #[cold]
    fn bad_range(&mut self, at: usize, first: u32, last: u32, len: usize) -> Failed {
        let message = match () {
            () if first > last => "the first register of a range cannot come after the last".into(),
            () if last as usize >= len => {
                format!("no such register: on {} they are numbered 0 to {}", self.isa().processor(), len - 1)
            }
            () => "an operand has at most 32 registers".into(),
        };
        self.record(at, Mismatch::Error(crate::Error::new(at..self.cursor.at, message)))
    }

    /// Takes a register with a name of its own, if one comes next.
    #[inline(always)]
    pub(super) fn special(&mut self) -> Option<Register> {
        let cursor = self.cursor;
        let rest = cursor.text.get(cursor.at..).filter(|_| self.isa().may_start_special(cursor.peek()))?;
        let packed = || rest.iter().rfold(0, |head, &byte| head << 8 | u64::from(byte));
        let head = rest.first_chunk().map_or_else(packed, |head| u64::from_le_bytes(*head));
        for special in self.isa().specials() {
            let len = special.name.len();
            if head & special.head.1 == special.head.0
                && !continues_name(cursor.peek_at(len))
                && (len <= 8 || rest.starts_with(special.name.bytes()))
            {
                self.cursor.advance(len);
                let (count, other_counts) = (special.counts.trailing_zeros() as u8, special.counts as u32);
                return Some(Register { code: special.code.into(), count, other_counts, half: Half::Whole });
            }
        }
        None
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
        if count > 1 && self.isa().register_name(first.code & !3, count as u8).is_empty() && count > 2 {
            return self.refuse(self.cursor.at, "these registers do not make one operand");
        }
        Ok(if count == 1 { first } else { Register { count: count as u8, other_counts: 0, ..first } })
    }

    fn listed_register(&mut self) -> Read<Register> {
        let at = self.cursor.at;
        let found = if self.cursor.peek() == b'[' { None } else { self.register_name()? };
        found.filter(|one| one.count == 1).map_or_else(|| self.refuse(at, "expected a single register"), Ok)
    }
}

impl SlotWriter<'_, '_> {
    #[inline]
    pub(super) fn register(&mut self, slot: &Slot, code: u16, count: u8) -> Printed {
        let isa = self.instruction.isa();
        let name = isa.register_name(code, count);
        if name.is_empty() {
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
                true if self.instruction.unit() == Unit::Image => 1,
                true => return Err(Unprintable),
                false => count,
            };
            self.numbered(if code < code::ACCUMULATOR { "v" } else { "a" }, (code & 0xff).into(), count);
            return Ok(());
        }
        let code = if self.style == Style::Listing { code & !(u16::from(scalar_alignment(count)) - 1) } else { code };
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
