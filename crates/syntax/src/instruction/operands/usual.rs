//! Operands as compilers spell them: `v1`, `v2.l`, `s[4:5]`, `vcc` and small numbers, each with the comma after it.
//!
//! Most operands are such, and fit in one window of the text, so no byte of them needs a test for the text's end.
//! Nothing is refused here. Whatever is spelled otherwise or does not fit its slot is read again by the general rules,
//! which also find the reason.

use gfxasm_isa::code;
use gfxasm_isa::schema::{Kind, Slot, class, flag};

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
    pub fn usual_operand(&mut self, slot: &Slot, window: &Window, at: usize) -> Option<usize> {
        if slot.kind != Kind::Register || slot.has(flag::OPTIONAL | flag::FIRST | flag::NEXT | flag::UNLISTED) {
            return None;
        }
        match window[0] {
            b'v' | b'e' if matches!(window[1], b'c' | b'x') => self.usual_special(slot, window, at),
            b'v' => self.usual_register(slot, NumberedFile::Vector, window, at),
            b's' => self.usual_register(slot, NumberedFile::Scalar, window, at),
            _ => {
                let (value, end) = decimal(window, 0).filter(|&(value, _)| value <= LARGEST_INLINE.into())?;
                let next = past_separator(window, end).filter(|_| slot.accepts & class::INLINE_INTEGER != 0)?;
                self.builder.put_code(slot, code::ZERO + value as u16, false).ok().map(|()| at + next)
            }
        }
    }

    #[inline(always)]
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
    fn usual_register(&mut self, slot: &Slot, file: NumberedFile, window: &Window, at: usize) -> Option<usize> {
        if let Some((number, end)) = digits(window, 1) {
            return match (byte(window, end), byte(window, end + 1)) {
                (b'.', b'l') => self.put_usual(slot, (file, number, 1, Half::Low), window, at, end + 2),
                (b'.', b'h') => self.put_usual(slot, (file, number, 1, Half::High), window, at, end + 2),
                _ => self.put_usual(slot, (file, number, 1, Half::Whole), window, at, end),
            };
        }
        let (first, end) = (window[1] == b'[').then(|| decimal(window, 2))?.filter(|it| byte(window, it.1) == b':')?;
        let (last, end) = decimal(window, end + 1).filter(|&(last, end)| last > first && byte(window, end) == b']')?;
        self.put_usual(slot, (file, first, last - first + 1, Half::Whole), window, at, end + 1)
    }

    #[inline(always)]
    fn put_usual(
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
        let next = match past_separator(window, end) {
            Some(next) => at + next,
            None => past_blanks(self.cursor.text, at + end)?,
        };
        self.builder.put_code(slot, code, half == Half::High).ok()?;
        self.note_use(file, (first + count) as u16);
        self.count_bus_use(slot, code);
        Some(next)
    }
}
