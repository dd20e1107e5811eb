//! Operands as compilers spell them, each with the comma after it: `v1`, `v2.l`, `s[4:5]`, `vcc`, `-v3`, `|v4|`, numbers.
//!
//! Most operands are such, and fit in one window of the text, so no byte of them needs a test for the text's end.
//! Nothing is refused here. Whatever is spelled otherwise or does not fit its slot is read again by the general rules,
//! which also find the reason.

use gfxasm_isa::code;
use gfxasm_isa::schema::{Constant, Kind, Slot, class, flag};

use super::constants::LARGEST_INLINE;
use super::registers::{Half, NumberedFile};
use crate::Cursor;
use crate::cursor::continues_name;
use crate::instruction::read::SlotReader;

/// The text from the start of an operand on.
pub type Window = [u8; 16];

#[inline(always)]
fn byte(window: &Window, at: usize) -> u8 {
    window[at % window.len()]
}

/// The value and the end of up to three decimal digits.
#[inline(always)]
fn digits(window: &Window, at: usize) -> Option<(u32, usize)> {
    let digit = |at: usize| u32::from(byte(window, at)).wrapping_sub(b'0'.into());
    let (first, second) = (Some(digit(at)).filter(|&first| first < 10)?, digit(at + 1));
    if second >= 10 {
        return Some((first, at + 1));
    }
    let (two, third) = (10 * first + second, digit(at + 2));
    Some(if third < 10 { (10 * two + third, at + 3) } else { (two, at + 2) })
}

/// The same where a leading zero would make the number octal.
#[inline(always)]
fn decimal(window: &Window, at: usize) -> Option<(u32, usize)> {
    digits(window, at).filter(|&(_, end)| end == at + 1 || byte(window, at) != b'0')
}

/// The value and the end of `0x` and up to eight digits.
#[inline(always)]
fn hexadecimal(window: &Window) -> Option<(u32, usize)> {
    const ONES: u64 = u64::from_le_bytes([1; 8]);
    let text = u64::from_le_bytes(*window[2..].first_chunk()?);
    // The top bit of each byte from `low` to `high`. A carry spoils only what follows a byte that is no digit.
    let within = |text: u64, low: u8, high: u8| {
        text.wrapping_add(u64::from(0x80 - low) * ONES) & !text.wrapping_add(u64::from(0x7f - high) * ONES) & !text
    };
    let others = !(within(text, b'0', b'9') | within(text | (0x20 * ONES), b'a', b'f')) & (0x80 * ONES);
    let count = Some(others.trailing_zeros() as usize / 8).filter(|&count| count > 0)?;
    let (text, end) = (text.swap_bytes() >> (64 - 8 * count), 2 + count);
    let digits = (text & (15 * ONES)) + 9 * (text >> 6 & ONES);
    let bytes = (digits | digits >> 4) & 0x00ff_00ff_00ff_00ff;
    let halves = (bytes | bytes >> 8) & 0x0000_ffff_0000_ffff;
    Some(((halves | halves >> 16) as u32, end))
}

/// The bits and the end of a short integer, or of a float such as `-0.5` or `2.0`.
#[inline(always)]
fn short_number(window: &Window) -> Option<(u32, usize)> {
    let is_negative = window[0] == b'-';
    let (whole, end) = decimal(window, is_negative.into())?;
    match (byte(window, end), byte(window, end + 1)) {
        (b'.', tenths @ (b'0' | b'5')) => {
            let size = whole as f32 + if tenths == b'5' { 0.5 } else { 0.0 };
            Some((size.to_bits() | u32::from(is_negative) << 31, end + 2))
        }
        _ => Some((if is_negative { whole.wrapping_neg() } else { whole }, end)),
    }
}

/// How far it is to the next token, if a comma and a blank, the line's end or a modifier follow an operand's `end`.
#[inline(always)]
fn past_separator(window: &Window, end: usize) -> Option<usize> {
    match (byte(window, end), byte(window, end + 1)) {
        (b',', b' ') if byte(window, end + 2) > b'/' || byte(window, end + 2) == b'-' => Some(end + 2),
        (b'\n', _) => Some(end),
        (b' ', b'a'..=b'z' | b':') => Some(end + 1),
        _ => None,
    }
}

/// The place of the next token after a register with anything else at its `end`, unless its name goes on there.
#[inline(never)]
fn past_blanks(text: &[u8], end: usize) -> Option<usize> {
    let mut cursor = Some(Cursor { text, at: end }).filter(|cursor| !continues_name(cursor.peek()))?;
    cursor.skip_blanks();
    cursor.eat(b',');
    Some(cursor.at)
}

impl SlotReader<'_, '_> {
    /// Stores the operand at `at`, and gives the place of the token after it.
    #[inline(always)]
    pub fn usual_operand(&mut self, slot: &'static Slot, window: &Window, at: usize) -> Option<usize> {
        if slot.has(flag::ANY_VGPR)
            && window[0] == b'v'
            && let Some((number @ ..256, end)) = digits(window, 1)
            && let Some(next) = past_separator(window, end)
        {
            self.builder.put_any_vgpr(slot, number as u8).ok()?;
            self.note_use(NumberedFile::Vector, number as u16 + 1);
            return Some(at + next);
        }
        if slot.kind != Kind::Register || slot.has(flag::OPTIONAL | flag::FIRST | flag::NEXT | flag::UNLISTED) {
            // A source that may be left out is there if it is named.
            let is_optional = slot.kind == Kind::Register && slot.has(flag::OPTIONAL) && !slot.has(flag::WRITTEN);
            return (is_optional && window.starts_with(b"vcc")).then(|| self.usual_special(slot, window, at))?;
        }
        match window[0] {
            b'v' | b'e' | b'n' if matches!(window[1], b'c' | b'x' | b'u') => self.usual_special(slot, window, at),
            b'v' => self.usual_register::<false>(slot, NumberedFile::Vector, window, at),
            b's' => self.usual_register::<false>(slot, NumberedFile::Scalar, window, at),
            b'-' | b'|' if window[1] > b'9' => self.usual_signed(slot, window[0], at + 1),
            b'-' | b'0'..=b'9' => {
                if let Some((value, end)) = decimal(window, 0).filter(|&(value, _)| value <= LARGEST_INLINE.into())
                    && let Some(next) = past_separator(window, end)
                    && slot.accepts & class::INLINE_INTEGER != 0
                {
                    return self.builder.put_code(slot, code::ZERO + value as u16, false).ok().map(|()| at + next);
                }
                self.usual_word(slot, window, at)
            }
            _ => None,
        }
    }

    /// A VGPR at `at`, with a minus before it or with bars around it.
    #[inline(never)]
    fn usual_signed(&mut self, slot: &Slot, sign: u8, at: usize) -> Option<usize> {
        let bit = Some(if sign == b'-' { slot.neg } else { slot.abs }).filter(|bit| bit.exists())?;
        let window: &Window = self.cursor.text.get(at..)?.first_chunk()?;
        let next = match sign {
            _ if window[0] != b'v' || self.out.fixup.is_some() => return None,
            b'-' => self.usual_register::<false>(slot, NumberedFile::Vector, window, at)?,
            _ => self.usual_register::<true>(slot, NumberedFile::Vector, window, at)?,
        };
        self.builder.put(bit.field(), 1).ok().map(|()| next)
    }

    /// A number in an operand of 32 bits, where a float stands for its bits.
    #[inline(never)]
    fn usual_word(&mut self, slot: &'static Slot, window: &Window, at: usize) -> Option<usize> {
        (slot.constant == Constant::Bits32).then_some(())?;
        let (bits, end) = if window.starts_with(b"0x") { hexadecimal(window)? } else { short_number(window)? };
        let next = past_separator(window, end)?;
        self.put_word(slot, bits, at).ok().map(|()| at + next)
    }

    #[inline(never)]
    fn usual_special(&mut self, slot: &Slot, window: &Window, at: usize) -> Option<usize> {
        let (isa, head) = (self.isa(), u64::from_le_bytes(window.as_chunks().0[0]));
        let (special, next) = isa.specials().iter().find_map(|special| {
            let is_named = head & special.head.1 == special.head.0 && special.name.len() <= size_of_val(&head);
            Some((special, is_named.then(|| past_separator(window, special.name.len()))??))
        })?;
        let code = u16::from(special.code);
        let has_count = slot.count_lookup == 0 && u64::from(special.counts as u32) >> slot.count & 1 != 0;
        if !has_count || isa.objection(slot, code, slot.count).is_some() {
            return None;
        }
        self.builder.put_code(slot, code, false).ok()?;
        self.count_bus_use(slot, code);
        Some(at + next)
    }

    #[inline(always)]
    fn usual_register<const HAS_BAR: bool>(
        &mut self,
        slot: &Slot,
        file: NumberedFile,
        window: &Window,
        at: usize,
    ) -> Option<usize> {
        if let Some((number, end)) = digits(window, 1) {
            return match (byte(window, end), byte(window, end + 1)) {
                (b'.', b'l') => self.put_usual::<HAS_BAR>(slot, (file, number, 1, Half::Low), window, at, end + 2),
                (b'.', b'h') => self.put_usual::<HAS_BAR>(slot, (file, number, 1, Half::High), window, at, end + 2),
                _ => self.put_usual::<HAS_BAR>(slot, (file, number, 1, Half::Whole), window, at, end),
            };
        }
        let (first, end) = (window[1] == b'[').then(|| decimal(window, 2))?.filter(|it| byte(window, it.1) == b':')?;
        let (last, end) = decimal(window, end + 1).filter(|&(last, end)| last > first && byte(window, end) == b']')?;
        self.put_usual::<HAS_BAR>(slot, (file, first, last - first + 1, Half::Whole), window, at, end + 1)
    }

    #[inline(always)]
    fn put_usual<const HAS_BAR: bool>(
        &mut self,
        slot: &Slot,
        (file, first, count, half): (NumberedFile, u32, u32, Half),
        window: &Window,
        at: usize,
        end: usize,
    ) -> Option<usize> {
        let codes = file.codes(self.builder.instruction().isa());
        if count != slot.count.into() || first >= codes.len() as u32 || first + count > codes.len() as u32 {
            return None;
        }
        let code = codes.start + first as u16;
        if !half.suits(slot, code) || self.isa().objection(slot, code, count as u8).is_some() {
            return None;
        }
        let next = match past_separator(window, end + usize::from(HAS_BAR)) {
            _ if HAS_BAR && byte(window, end) != b'|' => return None,
            Some(next) => at + next,
            None if HAS_BAR => return None,
            None => past_blanks(self.cursor.text, at + end)?,
        };
        self.builder.put_code(slot, code, half == Half::High).ok()?;
        self.note_use(file, (first + count) as u16);
        self.count_bus_use(slot, code);
        Some(next)
    }
}
