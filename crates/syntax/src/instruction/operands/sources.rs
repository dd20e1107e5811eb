//! A register slot as a whole: a register or a constant, with `neg`, `abs` and `sext`, or `off`, or in a list.

use gfxasm_isa::schema::{Slot, class, flag};
use gfxasm_isa::{Objection, PutError, code};

use super::constants::{Forced, Signs};
use super::registers::{Half, NumberedFile, Register};
use crate::instruction::fault::Mismatch;
use crate::instruction::print::{Printed, SlotWriter, Style};
use crate::instruction::read::{Failed, Read, SlotReader};

const CONSTANTS: u16 = class::INLINE_INTEGER | class::INLINE_FLOAT | class::LITERAL | class::LITERAL64;

impl SlotReader<'_, '_> {
    #[inline(always)]
    pub fn register(&mut self, slot: &'static Slot) -> Read {
        let is_unusual = slot.has(flag::OPTIONAL | flag::FIRST | flag::NEXT | flag::UNLISTED) | self.in_list;
        if is_unusual && !self.is_there(slot)? {
            return Ok(());
        }
        match (self.cursor.peek(), self.cursor.peek_at(1)) {
            (b'0'..=b'9', _) | (b'-', b'0'..=b'9') => self.bare_constant(slot),
            (b'v' | b's', b'0'..=b'9' | b'[') => self.numbered_source(slot),
            _ => self.other_source(slot),
        }
    }

    #[inline(never)]
    fn numbered_source(&mut self, slot: &'static Slot) -> Read {
        let found = match self.cursor.peek() {
            b'v' => self.put_numbered(slot, NumberedFile::Vector, self.cursor.at),
            _ => self.put_numbered(slot, NumberedFile::Scalar, self.cursor.at),
        };
        found.unwrap_or_else(|| self.other_source(slot))
    }

    #[inline(always)]
    fn put_numbered(&mut self, slot: &'static Slot, file: NumberedFile, at: usize) -> Option<Read> {
        self.in_file(
            file,
            1,
            #[inline(always)]
            |reader, register| reader.put_register(slot, register, at),
        )
    }

    #[inline(never)]
    fn other_source(&mut self, slot: &'static Slot) -> Read {
        let at = self.cursor.at;
        let register = match self.cursor.peek() {
            ..b'A' | b'|' => None,
            b'o' if self.cursor.peek_name() == b"off" => {
                // Where a constant can stand, `off` may be a symbol that the source has set.
                if slot.accepts & CONSTANTS == 0 || self.symbols.number(b"off").is_none() {
                    return self.off(slot);
                }
                None
            }
            _ => self.special().map_or_else(|| self.register_name(), |special| Ok(Some(special)))?,
        };
        match register {
            Some(register) => self.put_register(slot, register, at),
            None => self.decorated(slot),
        }
    }

    /// For an implied `vcc` that may be left out, or an address that may be in a list: whether the text has it.
    #[inline(never)]
    fn is_there(&mut self, slot: &'static Slot) -> Read<bool> {
        if slot.has(flag::NEXT) {
            if !self.in_list || self.cursor.peek() == b']' {
                self.unconfirmed |= 1 << self.operand;
                return Ok(false);
            }
        } else if self.in_list {
            self.close_list()?;
        } else if slot.has(flag::OPTIONAL) && !self.is_implied(slot) {
            self.bus_uses += u8::from(slot.has(flag::BUS));
            return Ok(false);
        } else if slot.has(flag::FIRST) {
            self.in_list = self.cursor.eat(b'[');
        } else if slot.has(flag::UNLISTED) && self.cursor.peek() == b'[' {
            let mut ahead = self.cursor;
            while !ahead.at_end() && !matches!(ahead.peek(), b']' | b',') {
                ahead.at += 1;
            }
            if ahead.peek() == b',' {
                return self.fail(self.cursor.at, Mismatch::Operand(slot));
            }
        }
        Ok(true)
    }

    /// Whether the text has an operand that could be left out: it does if there are enough operands for that.
    fn is_implied(&self, slot: &Slot) -> bool {
        if !slot.has(flag::WRITTEN) {
            return !self.at_modifiers();
        }
        let (mut ahead, mut commas, mut depth) = (self.cursor, 0, 0);
        let later = usize::from(self.builder.instruction().form().shape().operand_count) - self.operand - 1;
        while commas < later && !ahead.at_end() {
            match ahead.peek() {
                b'[' | b'(' => depth += 1,
                b']' | b')' => depth -= 1,
                b',' if depth == 0 => commas += 1,
                _ => {}
            }
            ahead.at += 1;
        }
        commas >= later || commas == 0 && self.cursor.peek_name().starts_with(b"vcc")
    }

    pub fn close_list(&mut self) -> Read {
        self.in_list = false;
        if !self.cursor.eat(b']') {
            return self.refuse(self.cursor.at, "the list of addresses is longer than this instruction allows");
        }
        self.cursor.eat(b',');
        Ok(())
    }

    #[inline(always)]
    fn put_register(&mut self, slot: &'static Slot, register: Register, at: usize) -> Read {
        let Register { code, count, half, .. } = register;
        if !half.suits(slot, code) {
            return self.fail(at, Mismatch::Operand(slot));
        }
        if count != slot.count {
            return self.put_other_count(slot, register, at);
        }
        self.put_code(slot, code, count, half == Half::High, at)
    }

    #[inline(never)]
    fn put_other_count(&mut self, slot: &'static Slot, register: Register, at: usize) -> Read {
        let count = match slot.count_lookup {
            0 if u64::from(register.other_counts) >> slot.count & 1 != 0 => slot.count,
            0 => return self.fail(at, Mismatch::Operand(slot)),
            _ => self.defer_count(register.count),
        };
        self.put_code(slot, register.code, count, register.half == Half::High, at)
    }

    /// The count follows from modifiers that are still to come.
    fn defer_count(&mut self, count: u8) -> u8 {
        self.counts[self.operand] = count;
        self.unconfirmed |= 1 << self.operand;
        count
    }

    #[inline(always)]
    pub(super) fn put_code(&mut self, slot: &'static Slot, code: u16, count: u8, high: bool, at: usize) -> Read {
        if let Some(objection) = self.isa().objection(slot, code, count) {
            self.object(slot, objection, at)?;
        }
        self.count_bus_use(slot, code);
        match self.builder.put_code(slot, code, high) {
            Ok(()) => Ok(()),
            Err(conflict) => Err(self.misfit(slot, code, conflict, at)),
        }
    }

    #[inline(always)]
    pub(super) fn count_bus_use(&mut self, slot: &Slot, code: u16) {
        self.bus_uses += u8::from(code < code::VECTOR && !(code::ZERO..=208).contains(&code) && slot.has(flag::BUS));
    }

    #[cold]
    fn object(&mut self, slot: &'static Slot, objection: Objection, at: usize) -> Read {
        if self.waives(objection.rule()) { Ok(()) } else { self.fail(at, Mismatch::Objection(slot, objection)) }
    }

    #[cold]
    fn misfit(&mut self, slot: &'static Slot, code: u16, conflict: PutError, at: usize) -> Failed {
        let why = match conflict {
            PutError::DoesNotFit if slot.half.exists() && code >= code::VECTOR => {
                Mismatch::Objection(slot, Objection::High)
            }
            PutError::DoesNotFit => Mismatch::Operand(slot),
            PutError::Disagrees if slot.opposite.exists() => {
                Mismatch::Text("one destination must be even and the other odd")
            }
            PutError::Disagrees if slot.acc.exists() => {
                Mismatch::Text("these operands must be all VGPRs or all accumulator registers")
            }
            PutError::Disagrees => Mismatch::of_conflict(conflict),
        };
        self.record(at, why)
    }

    /// Anything but a bare register.
    #[inline(never)]
    fn decorated(&mut self, slot: &'static Slot) -> Read {
        let at = self.cursor.at;
        if self.cursor.at_end() {
            return self.fail(at, Mismatch::TooFew(slot));
        }
        let dash = self.at_negation() && self.cursor.eat(b'-');
        let neg = !dash && self.eat_call(b"neg");
        let abs = self.eat_call(b"abs");
        let sext = !(dash || neg || abs) && self.eat_call(b"sext");
        let outer = self.forced();
        let bars = !abs && self.cursor.eat(b'|');
        let inner = if outer == Forced::No { self.forced() } else { Forced::No };
        let forced = if outer == Forced::No { inner } else { outer };
        let signs = Signs { neg: dash || neg, abs: abs || bars };
        let encoded = (!signs.neg || slot.neg.exists()) && (!signs.abs || slot.abs.exists());
        let start = self.cursor.at;
        if sext && !slot.sext.exists() {
            return self.refuse(at, "this operand cannot take sext()");
        }
        let register = if forced == Forced::No { self.register_name()? } else { None };
        if !encoded && (register.is_some() || !slot.has(flag::FOLD)) {
            return self.refuse(
                at,
                if signs.abs && !slot.abs.exists() {
                    "this operand cannot take abs"
                } else {
                    "this operand cannot be negated"
                },
            );
        }
        match register {
            Some(register) => self.put_register(slot, register, start)?,
            None => self.constant(
                slot,
                if encoded { Signs::default() } else { signs },
                forced,
                bars && inner == Forced::No,
            )?,
        }
        if self.out.fixup.is_some() && signs != Signs::default() {
            return self.refuse(at, "neg and abs need a value that is known here");
        }
        for (bit, wanted) in [(slot.neg, signs.neg), (slot.abs, signs.abs), (slot.sext, sext)] {
            if wanted && encoded {
                self.put(at, bit.field(), 1)?;
            }
        }
        let closers = [
            (inner != Forced::No, b')'),
            (bars, b'|'),
            (outer != Forced::No, b')'),
            (sext, b')'),
            (abs, b')'),
            (neg, b')'),
        ];
        closers.into_iter().filter(|(open, _)| *open).try_for_each(|(_, byte)| self.expect(byte))
    }

    /// Whether a `-` comes next that is a modifier, and not the sign of a number.
    fn at_negation(&mut self) -> bool {
        let before = self.cursor;
        let found = self.cursor.eat(b'-')
            && !self.cursor.peek().is_ascii_digit()
            && (self.cursor.peek() == b'|' || self.eat_call(b"abs") || !matches!(self.register_name(), Ok(None)));
        self.cursor = before;
        found
    }

    fn off(&mut self, slot: &'static Slot) -> Read {
        let at = self.cursor.at;
        self.cursor.name();
        if slot.enable.exists() {
            self.put(at, slot.enable.field(), 0)
        } else if slot.count_lookup != 0 {
            self.defer_count(0);
            Ok(())
        } else {
            self.fail(at, Mismatch::Operand(slot))
        }
    }
}

impl SlotWriter<'_, '_> {
    #[inline]
    pub(super) fn source(&mut self, slot: &Slot) -> Printed {
        let instruction = self.instruction;
        let (code, count, bits) = (instruction.code_of(slot), instruction.count_of(slot), instruction.bits());
        if slot.has(flag::INDENTED) && self.style != Style::Exact {
            self.line.byte(b' ');
        }
        if count == 0 {
            self.line.text(if slot.has(flag::NEXT) { "" } else { "off" });
            return Ok(());
        }
        let is_constant = instruction.isa().class_of(code) & CONSTANTS != 0;
        let is_misplaced =
            slot.accepts & if is_constant { CONSTANTS } else { class::SCALAR } == 0 && code < code::VECTOR;
        let (open, close) = match (bits.bit(slot.neg), bits.bit(slot.abs), bits.bit(slot.sext)) {
            (false, false, false) if slot.has(flag::FIRST | flag::NEXT) => self.list_brackets(slot),
            (false, false, false) if self.style == Style::Listing && is_misplaced => {
                return self.misplaced(slot, code, count, is_constant);
            }
            (false, false, false) if !is_constant => return self.register(slot, code, count),
            (false, false, false) => return self.constant(slot, code),
            (true, true, _) => ("-|", "|"),
            (false, true, _) => ("|", "|"),
            (true, false, _) if is_constant => ("neg(", ")"),
            (true, false, _) => ("-", ""),
            (false, false, true) => ("sext(", ")"),
        };
        self.line.text(open);
        if is_constant {
            self.constant(slot, code)?
        } else {
            self.register(slot, code, count)?
        }
        self.line.text(close);
        Ok(())
    }

    /// A scalar or a constant where only VGPRs or only registers can be, with LLVM's remark.
    #[cold]
    fn misplaced(&mut self, slot: &Slot, code: u16, count: u8, is_constant: bool) -> Printed {
        if is_constant {
            self.constant(slot, code)?;
            if !slot.is_accumulator_matrix() {
                self.line.text("/*Invalid immediate*/");
            }
            return Ok(());
        }
        self.register(slot, code, count)?;
        if self.instruction.isa().class_of(code) & (slot.accepts | class::APERTURE | class::STATUS) == 0
            && slot.accepts & class::VECTOR != 0
        {
            self.invalid_register(&if count == 1 {
                "VGPR_32".into()
            } else {
                format!("VReg_{}", 32 * u32::from(count))
            });
        }
        Ok(())
    }

    /// The brackets before and after an address of a list. One address alone has none.
    fn list_brackets(&self, slot: &Slot) -> (&'static str, &'static str) {
        let mut later = self.instruction.form().operands().skip_while(|other| !std::ptr::eq(*other, slot)).skip(1);
        let goes_on = later.next().is_some_and(|next| next.has(flag::NEXT) && self.instruction.count_of(next) > 0);
        match (slot.has(flag::FIRST), goes_on) {
            (true, true) => ("[", ""),
            (false, false) => ("", "]"),
            _ => ("", ""),
        }
    }
}
