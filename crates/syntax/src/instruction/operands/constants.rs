//! Inline constants and literals.

use gfxasm_isa::schema::{Constant, Slot, class};
use gfxasm_isa::{Instruction, Isa, Value as Operand, code, inline_float_bits};

use crate::expr::token::{Number, number, starts_number};
use crate::expr::{Expr, ExprValue, lone_integer, parse_expression, parse_primary};
use crate::instruction::Dialect;
use crate::instruction::fault::Mismatch;
use crate::instruction::print::{Printed, SlotWriter, Style, Unprintable};
use crate::instruction::read::{Read, SlotReader};
use crate::instruction::{Fixup, FixupKind};
use crate::{Cursor, Error};

/// `lit(...)` or `lit64(...)` keeps a constant from becoming inline.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Forced {
    No,
    Literal32,
    Literal64,
}

/// Modifiers to work into a constant's sign.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Signs {
    pub neg: bool,
    pub abs: bool,
}

impl Signs {
    fn apply(self, bits: u64, width: u8) -> u64 {
        let sign = 1 << (width - 1);
        (if self.abs { bits & !sign } else { bits }) ^ if self.neg { sign } else { 0 }
    }
}

enum Token {
    Integer(i64),
    Real(f64),
    Late(Expr),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Encoded {
    Inline(u16),
    /// Its bits, and how many of them count.
    Literal(u64, u8),
}

pub(super) const LARGEST_INLINE: u8 = 64;
const CAN_BE_INTEGER: u16 = class::INLINE_INTEGER | class::LITERAL;
const FLOAT_NAMES: [&str; 9] = ["0.5", "-0.5", "1.0", "-1.0", "2.0", "-2.0", "4.0", "-4.0", "0.15915494"];
const WIDE_INVERSE_TAU: &str = "0.15915494309189532";

fn width(constant: Constant) -> u8 {
    match constant {
        Constant::Int16 | Constant::Half | Constant::Brain => 16,
        Constant::Int64 | Constant::Double => 64,
        _ => 32,
    }
}

/// Whether a value that needs a 64-bit literal gets one without `lit64()`, as it does in the one-word encodings.
pub(in crate::instruction) fn widens(instruction: &Instruction, slot: &Slot) -> bool {
    slot.accepts & class::LITERAL64 != 0 && instruction.form().shape().word_count == 1
}

/// Whether a value is a signed or an unsigned number of this many bits.
fn fits(value: i64, width: u8) -> bool {
    (-1 << (width - 1)..1 << width).contains(&value)
}

/// The inline code for an operand's bits, if there is one.
#[inline(always)]
fn inline_code(isa: &Isa, constant: Constant, bits: u64) -> Option<u16> {
    let (integer, bits) = match constant {
        Constant::Int64 | Constant::Double => (bits as i64, bits),
        Constant::Half | Constant::Brain => ((bits as i16).into(), bits & 0xffff),
        _ => ((bits as i32).into(), bits & 0xffff_ffff),
    };
    match integer {
        0.. if integer <= LARGEST_INLINE.into() => Some(code::ZERO + integer as u16),
        -16..=-1 => Some(code::MINUS_ONE + (-1 - integer) as u16),
        _ => {
            let code = code::FIRST_FLOAT + inline_float_bits(constant).iter().position(|&float| float == bits)? as u16;
            (isa.class_of(code) == class::INLINE_FLOAT).then_some(code)
        }
    }
}

/// Rounds to a smaller format, ties to even. None if the value is too large, or is too small to keep its precision.
fn narrowed(value: f64, exponent_bits: u32, fraction_bits: u32) -> Option<u64> {
    let sign = (value.to_bits() >> 63) << (exponent_bits + fraction_bits);
    if value == 0.0 {
        return Some(sign);
    }
    let least = 2 - (1 << (exponent_bits - 1));
    let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).clamp(least, 512);
    let steps = value.abs() * 2f64.powi(fraction_bits as i32 - exponent);
    let rounded = steps.round_ties_even();
    let bits = (((exponent - least) as u64) << fraction_bits).saturating_add(rounded as u64);
    let underflows = bits >> fraction_bits == 0 && rounded != steps;
    (!underflows && bits >> fraction_bits < (1 << exponent_bits) - 1).then_some(sign | bits)
}

/// The bits of a real number in an operand of up to 32 bits.
fn real_bits(constant: Constant, value: f64) -> Option<u64> {
    match constant {
        Constant::Half | Constant::PackedHalf => narrowed(value, 5, 10),
        // The inline 1/(2π) is cut, not rounded.
        Constant::Brain | Constant::PackedBrain if value == 0.15915494 => Some(inline_float_bits(constant)[8]),
        Constant::Brain | Constant::PackedBrain => narrowed(value, 8, 7),
        Constant::Int16 => narrowed(value, 5, 10).and(narrowed(value, 8, 23)),
        _ => narrowed(value, 8, 23),
    }
}

/// Takes a real number, with its sign, if one comes next.
#[inline]
fn real(cursor: &mut Cursor<'_>) -> Option<f64> {
    let mut ahead = *cursor;
    let negative = ahead.eat(b'-');
    let rest = ahead.text.get(ahead.at..).unwrap_or_default();
    let hex = rest.starts_with(b"0x") || rest.starts_with(b"0X");
    let whole = rest
        .iter()
        .skip(2 * usize::from(hex))
        .find(|byte| if hex { !byte.is_ascii_hexdigit() } else { !byte.is_ascii_digit() });
    if !matches!(whole?, b'.' | b'e' | b'E' | b'p' | b'P') || !starts_number(&ahead) {
        return None;
    }
    let Ok(Number::Real(value)) = number(&mut ahead) else { return None };
    ahead.skip_blanks();
    *cursor = ahead;
    Some(if negative { -value } else { value })
}

impl SlotReader<'_, '_> {
    pub(super) fn forced(&mut self) -> Forced {
        match () {
            () if self.eat_call(b"lit") => Forced::Literal32,
            () if self.eat_call(b"lit64") => Forced::Literal64,
            () => Forced::No,
        }
    }

    /// Takes a real number if one comes next, and gives its bits as a float.
    pub(super) fn single(&mut self) -> Option<u32> {
        real(&mut self.cursor).map(|value| (value as f32).to_bits())
    }

    /// Between bars an expression has no operators, since `|` is one.
    #[inline(always)]
    fn token(&mut self, slot: &'static Slot, between_bars: bool) -> Read<Token> {
        self.signed_integer().map_or_else(|| self.longer_token(slot, between_bars), |value| Ok(Token::Integer(value)))
    }

    /// Takes an integer, with or without a minus, that no operator follows.
    #[inline(always)]
    fn signed_integer(&mut self) -> Option<i64> {
        let is_negative = self.cursor.peek() == b'-';
        let mut ahead = Cursor { at: self.cursor.at + usize::from(is_negative), ..self.cursor };
        let value = lone_integer(&mut ahead)?;
        self.cursor.at = ahead.at;
        Some(if is_negative { value.wrapping_neg() } else { value })
    }

    #[inline(never)]
    fn longer_token(&mut self, slot: &'static Slot, between_bars: bool) -> Read<Token> {
        if let Some(value) = real(&mut self.cursor) {
            return Ok(Token::Real(value));
        }
        let (at, name) = (self.cursor.at, self.cursor.peek_name());
        if self.cursor.peek() == b'-' && self.cursor.peek_at(1) == b'-' {
            return self.refuse(at, "write neg(-1), not --1");
        }
        if !name.is_empty() && (self.cursor.peek_at(name.len()) == b':' || self.at_modifiers()) {
            return self.fail(at, Mismatch::TooFew(slot));
        }
        self.refuse_foreign_register()?;
        let parse = if between_bars { parse_primary } else { parse_expression };
        let value = parse(&mut self.cursor, self.symbols);
        Ok(match self.checked(value)? {
            ExprValue::Constant(value) => Token::Integer(value),
            ExprValue::Late(expr) => Token::Late(expr),
        })
    }

    /// The name of a register that this processor or this operand lacks must not be read as a symbol, negated or not.
    pub(super) fn refuse_foreign_register(&mut self) -> Read {
        let mut ahead = self.cursor;
        ahead.eat(b'-');
        let (at, name) = (ahead.at, ahead.peek_name());
        // LLVM has a register `pc`, which no operand can be.
        if !Isa::is_special_somewhere(name) && (name != b"pc" || self.dialect != Dialect::Llvm) {
            return Ok(());
        }
        let message = format!("`{}` cannot be used here on {}", name.escape_ascii(), self.isa().processor());
        self.fail(at, Mismatch::Error(Error::new(at..at + name.len(), message)))
    }

    #[inline(never)]
    pub(super) fn bare_constant(&mut self, slot: &'static Slot) -> Read {
        let at = self.cursor.at;
        match (slot.accepts & CAN_BE_INTEGER != 0).then(|| self.signed_integer()).flatten() {
            Some(value) => self.put_constant(slot, Token::Integer(value), Signs::default(), Forced::No, at),
            None => self.constant(slot, Signs::default(), Forced::No, false),
        }
    }

    /// An integer that has been taken, in a register slot.
    #[inline(always)]
    pub(super) fn put_word(&mut self, slot: &'static Slot, bits: u32, at: usize) -> Read {
        if slot.accepts & CAN_BE_INTEGER == 0 {
            return self.fail(at, Mismatch::Operand(slot));
        }
        self.put_constant(slot, Token::Integer(bits.into()), Signs::default(), Forced::No, at)
    }

    /// A constant in a register slot.
    #[inline(never)]
    pub(super) fn constant(&mut self, slot: &'static Slot, signs: Signs, forced: Forced, between_bars: bool) -> Read {
        let at = self.cursor.at;
        if slot.accepts & CAN_BE_INTEGER == 0 && !self.waives("operand") {
            return self.fail(at, Mismatch::Operand(slot));
        }
        let token = self.token(slot, between_bars)?;
        self.put_constant(slot, token, signs, forced, at)
    }

    #[inline(always)]
    fn put_constant(&mut self, slot: &'static Slot, token: Token, signs: Signs, forced: Forced, at: usize) -> Read {
        let has_wide_literal = self.builder.instruction().form().shape().literal_words == 2;
        let code = match self.encode(slot, token, signs, forced, has_wide_literal, at)? {
            Encoded::Inline(code) => code,
            Encoded::Literal(..) if slot.accepts & class::LITERAL == 0 => {
                return self.refuse(
                    at,
                    "this operand cannot be a literal: only -16 to 64, ±0.5, ±1.0, ±2.0 and ±4.0 are inline",
                );
            }
            Encoded::Literal(bits, width) => {
                self.put_literal(bits, width, at)?;
                if width == 64 { code::LITERAL64 } else { code::LITERAL }
            }
        };
        self.put_code(slot, code, slot.count, false, at)
    }

    /// The literal of an instruction that always has one.
    pub(super) fn fixed_literal(&mut self, slot: &'static Slot) -> Read {
        let at = self.cursor.at;
        if self.register_name()?.is_some() {
            return self.fail(at, Mismatch::Operand(slot));
        }
        let forced = self.forced();
        let token = self.token(slot, false)?;
        if forced != Forced::No {
            self.expect(b')')?;
        }
        let size = if forced == Forced::No { Forced::Literal32 } else { forced };
        match self.encode(slot, token, Signs::default(), size, slot.count == 2, at)? {
            Encoded::Literal(bits, width) => self.put_literal(bits, width, at),
            Encoded::Inline(_) => self.fail(at, Mismatch::Operand(slot)),
        }
    }

    /// In an operand that takes literals but no inline floats, such a float becomes a literal.
    fn is_inline(&self, slot: &Slot, code: u16) -> bool {
        slot.accepts & self.isa().class_of(code) != 0 || slot.accepts & class::LITERAL == 0 || self.waives("operand")
    }

    #[inline(always)]
    fn put_literal(&mut self, bits: u64, width: u8, at: usize) -> Read {
        // A symbol's literal is zero until it is fixed up, and must not be shared with another operand's literal 0.
        let after_late = self.out.fixup.as_ref().is_some_and(|fixup| fixup.span.start < at);
        if after_late || self.builder.put_literal(bits, width).is_err() {
            return self
                .refuse(at, "an instruction has only one literal, and an earlier operand gave it another value");
        }
        Ok(())
    }

    /// `always_wide` is for an instruction whose literal has 64 bits whatever its value.
    #[inline(always)]
    fn encode(
        &mut self,
        slot: &'static Slot,
        token: Token,
        signs: Signs,
        forced: Forced,
        always_wide: bool,
        at: usize,
    ) -> Read<Encoded> {
        let (constant, width) = (slot.constant, width(slot.constant));
        let can_be_wide = always_wide || slot.accepts & class::LITERAL64 != 0;
        let widens = forced == Forced::No && widens(self.builder.instruction(), slot);
        if forced == Forced::Literal64 && !can_be_wide {
            return self.refuse(at, "this operand cannot be a 64-bit literal");
        }
        let bits = match token {
            Token::Late(expr) => return self.late_literal(slot, expr, forced, at),
            Token::Integer(value) if width == 64 && signs != Signs::default() => {
                return self.refuse(
                    at,
                    if value < 0 { "this operand cannot take abs" } else { "this operand cannot be negated" },
                );
            }
            Token::Integer(value) if width == 64 || forced == Forced::Literal64 => value as u64,
            Token::Integer(value) if fits(value, width) => {
                // Of a pair, `neg` and `abs` reach only the low half.
                let is_pair = matches!(constant, Constant::PackedHalf | Constant::PackedBrain);
                signs.apply(value as u64, if is_pair { 16 } else { width })
            }
            Token::Integer(value) => {
                return self.fail(at, Mismatch::Range { value, low: -1 << (width - 1), high: (1 << width) - 1 });
            }
            Token::Real(value) if width == 64 => signs.apply(value.to_bits(), 64),
            Token::Real(value) => match real_bits(constant, f64::from_bits(signs.apply(value.to_bits(), 64))) {
                Some(bits) => bits,
                None => return self.refuse(at, "this number is outside the range of the operand's type"),
            },
        };
        if let Some(code) =
            inline_code(&self.isa(), constant, bits).filter(|&code| forced == Forced::No && self.is_inline(slot, code))
        {
            return Ok(Encoded::Inline(code));
        }
        let is_real = matches!(token, Token::Real(_));
        Ok(match constant {
            Constant::Int64 if is_real => return self.refuse(at, "a 64-bit integer operand takes only inline floats"),
            _ if forced == Forced::Literal64 => Encoded::Literal(bits, 64),
            Constant::Int64 if widens && bits >> 31 != 0 => Encoded::Literal(bits, 64),
            Constant::Int64 if !fits(bits as i64, 32) => {
                return self.refuse(at, "this value does not fit in a 32-bit literal");
            }
            Constant::Double => return self.double(bits, is_real, widens, always_wide, at),
            Constant::Int16 if bits >> 16 != 0 => Encoded::Literal(bits & 0xffff_ffff, 32),
            _ if width == 16 => Encoded::Literal(bits & 0xffff, 16),
            _ => Encoded::Literal(bits & 0xffff_ffff, 32),
        })
    }

    /// A 32-bit literal is the upper half of a double, and an integer of 32 bits means that half.
    fn double(&mut self, bits: u64, is_real: bool, can_be_wide: bool, always_wide: bool, at: usize) -> Read<Encoded> {
        let is_half = !is_real && fits(bits as i64, 32);
        let bits = if is_half { bits << 32 } else { bits };
        let has_low_bits = bits as u32 != 0;
        if always_wide || can_be_wide && has_low_bits {
            return Ok(Encoded::Literal(bits, 64));
        }
        if !is_real && !is_half && (has_low_bits || self.isa().class_of(code::LITERAL64) != class::LITERAL64) {
            return self.refuse(at, "this value does not fit in a 32-bit literal");
        }
        if has_low_bits {
            let message = format!(
                "a literal holds only the upper half of a double: this becomes {:?}",
                f64::from_bits(bits >> 32 << 32)
            );
            self.out.warning = Some(Error::new(at..self.cursor.at, message));
        }
        Ok(Encoded::Literal(bits >> 32, 32))
    }

    fn late_literal(&mut self, slot: &'static Slot, expr: Expr, forced: Forced, at: usize) -> Read<Encoded> {
        let instruction = self.builder.instruction();
        let (offset, taken) = (4 * instruction.form().shape().word_count, instruction.literal().is_some());
        if slot.constant == Constant::Double && forced == Forced::No {
            return self.refuse(at, "a double needs a value that is known here");
        }
        if taken {
            return self.refuse(at, "an instruction has only one literal, and an earlier operand has taken it");
        }
        let widens = slot.constant == Constant::Int64 && widens(instruction, slot);
        let wide = forced == Forced::Literal64 || forced == Forced::No && widens;
        let kind = if wide { FixupKind::Literal64 } else { FixupKind::Literal32 };
        self.out.fixup = Some(Fixup { kind, offset, expr, span: self.cursor.span_from(at) });
        Ok(Encoded::Literal(0, if wide { 64 } else { 32 }))
    }
}

impl SlotWriter<'_, '_> {
    pub(super) fn constant(&mut self, slot: &Slot, code: u16) -> Printed {
        match self.instruction.isa().class_of(code) {
            class::INLINE_INTEGER => self.name(self.instruction.isa().register_name(code, 1)),
            class::INLINE_FLOAT => self.inline_float(slot.constant, usize::from(code - code::FIRST_FLOAT)),
            _ => self.literal(slot)?,
        }
        Ok(())
    }

    pub(super) fn inline_float(&mut self, constant: Constant, index: usize) {
        match constant {
            // LLVM's disassembler shows the bits of a half, which its assembler would make a literal of.
            Constant::Int16 if self.style == Style::Listing => self.line.hex(inline_float_bits(Constant::Half)[index]),
            Constant::Int64 | Constant::Double if index == 8 => self.line.text(WIDE_INVERSE_TAU),
            _ => self.line.text(FLOAT_NAMES[index]),
        }
    }

    fn literal(&mut self, slot: &Slot) -> Printed {
        let literal = self.instruction.literal().filter(|_| slot.accepts & class::LITERAL != 0).ok_or(Unprintable)?;
        let (isa, constant) = (self.instruction.isa(), slot.constant);
        let shares_wide = self.instruction.form().shape().literal_words == 2;
        let mut shown = literal.value;
        let needs_wrapper = match (constant, literal.size) {
            (Constant::Double, 8) if shares_wide && shown as u32 == 0 => {
                shown >>= 32;
                inline_code(isa, constant, shown << 32).or(inline_code(isa, constant, shown)).is_some()
            }
            (Constant::Double, 8) if self.style != Style::Exact || shares_wide || widens(self.instruction, slot) => {
                shown as u32 == 0 || fits(shown as i64, 32) || inline_code(isa, constant, shown).is_some()
            }
            (_, 8) if !shares_wide && !widens(self.instruction, slot) && self.style == Style::Exact => true,
            (Constant::Int64, 8) => {
                shown >> 31 == 0
                    || shown >> 32 == 0 && self.style != Style::Echo
                    || inline_code(isa, constant, shown).is_some()
            }
            (_, 8) => true,
            (Constant::Double, _) if shown == 0 && self.style == Style::Listing => {
                return self.constant(slot, code::ZERO);
            }
            (Constant::Double, _) => {
                inline_code(isa, constant, shown << 32).is_some() || self.style == Style::Exact && shown <= 64
            }
            (Constant::Int64, _) => {
                shown <= 64 || self.style == Style::Exact && widens(self.instruction, slot) && shown >> 31 != 0
            }
            (Constant::Int16 | Constant::Half | Constant::Brain, _) => {
                let was_inlinable = inline_code(isa, constant, shown).is_some();
                if !was_inlinable || self.style == Style::Exact {
                    shown &= 0xffff;
                }
                was_inlinable || self.style == Style::Exact && inline_code(isa, constant, shown).is_some()
            }
            _ => inline_code(isa, constant, shown).is_some_and(|code| slot.accepts & isa.class_of(code) != 0),
        };
        if constant == Constant::Int16 && self.style == Style::Exact && literal.value >> 15 == 0x1ffff && !needs_wrapper
        {
            self.replaceably(|writer| writer.line.signed((shown as i16).into()));
            return Ok(());
        }
        if let Some(code) = inline_code(isa, constant, shown).filter(|_| slot.accepts & class::INLINE_INTEGER == 0) {
            return self.constant(slot, code);
        }
        let start = self.line.len();
        if needs_wrapper {
            self.line.text(if literal.size == 8 && !(shares_wide && literal.value as u32 == 0) {
                "lit64("
            } else {
                "lit("
            });
        }
        self.replaceably(|writer| writer.line.hex(shown));
        if needs_wrapper {
            self.line.byte(b')');
        }
        let is_default_size = (literal.size == 8) == (constant == Constant::Int64 && widens(self.instruction, slot));
        if is_default_size && constant != Constant::Double || self.style == Style::Echo {
            // A symbol is never inline, so it needs no wrapper.
            *self.replaceable = start..self.line.len();
        }
        Ok(())
    }

    pub(super) fn fixed_literal(&mut self, slot: &Slot) {
        let mut operands = self.instruction.operands().filter(|operand| std::ptr::eq(operand.slot, slot));
        let Some(Operand::Constant(bits)) = operands.next().map(|operand| operand.value) else { return };
        let bits = bits as u64;
        let ambiguous = slot.count == 2 && fits(bits as i64, 32) && (bits != 0 || self.style != Style::Echo);
        self.line.text(if ambiguous { "lit64(" } else { "" });
        self.replaceably(|writer| match width(slot.constant) {
            64 if bits as u32 == 0 && !ambiguous => writer.line.hex(bits >> 32),
            16 if writer.style == Style::Exact => writer.line.hex(bits & 0xffff),
            _ => writer.line.hex(bits),
        });
        self.line.text(if ambiguous { ")" } else { "" });
    }
}
