//! Directives that append numbers and strings.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Printable, RelocationKind};
use gfxasm_syntax::expr::token::{self, Number};
use gfxasm_syntax::expr::{Value, parse_expression};
use gfxasm_syntax::{Cursor, Error, Result};

use crate::assembler::Assembler;
use crate::fixups::{StatedRelocation, fits};
use crate::scan::{self, each_operand};
use crate::sections::{Alignment, GapKind, Pattern, push_leb128};
use crate::sources::Location;

static BASE64_DIGITS: [u8; 256] = {
    let mut values = [u8::MAX; 256];
    let mut digit = 0;
    while digit < 64 {
        values[b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[digit] as usize] = digit as u8;
        digit += 1;
    }
    values
};

/// Appends what `text` encodes, or returns `None`.
fn decode_base64(text: &[u8], out: &mut Vec<u8>) -> Option<()> {
    let (groups, []) = text.as_chunks::<4>() else { return None };
    let (last, whole) = groups.split_last()?;
    let mut last = *last;
    let padding = last.iter().rev().take(2).take_while(|&&digit| digit == b'=').count();
    last[4 - padding..].fill(b'A');
    let start = out.len();
    out.resize(start + 3 * groups.len(), 0);
    let mut all = 0;
    let mut decode = |group: &[u8; 4], bytes: &mut [u8; 3]| {
        let digits = group.map(|digit| u32::from(BASE64_DIGITS[usize::from(digit)]));
        all |= digits[0] | digits[1] | digits[2] | digits[3];
        bytes.copy_from_slice(&(digits[0] << 18 | digits[1] << 12 | digits[2] << 6 | digits[3]).to_be_bytes()[1..]);
    };
    let triples = out[start..].as_chunks_mut::<3>().0;
    whole.iter().zip(triples.iter_mut()).for_each(|(group, bytes)| decode(group, bytes));
    decode(&last, &mut triples[whole.len()]);
    out.truncate(out.len() - padding);
    (all < 64).then_some(())
}

/// Takes a real number, and gives its bits in 4 or 8 bytes.
pub(super) fn real(cursor: &mut Cursor<'_>, size: u8) -> Result<u64> {
    let negative = cursor.eat(b'-');
    if !negative {
        cursor.eat(b'+');
    }
    let start = cursor.at;
    let sign = u64::from(negative) << (8 * size - 1);
    let wide = match &cursor.peek_name().to_ascii_lowercase()[..] {
        _ if token::starts_number(cursor) => match token::number(cursor)? {
            Number::Real(value) => value,
            Number::Integer(value) => value as f64,
        },
        b"inf" | b"infinity" => {
            cursor.name();
            f64::INFINITY
        }
        b"nan" => {
            cursor.name();
            return Ok(sign | u64::MAX >> (65 - 8 * size));
        }
        _ => return Err(cursor.error("expected a real number")),
    };
    // Decimal text is read again: rounding twice can miss by one bit, and `010` is ten here.
    let text = str::from_utf8(&cursor.text[start..cursor.at]).unwrap_or_default();
    cursor.skip_blanks();
    Ok(sign
        | if size == 4 {
            text.parse().unwrap_or(wide as f32).to_bits().into()
        } else {
            text.parse().unwrap_or(wide).to_bits()
        })
}

impl Assembler<'_> {
    /// Appends bytes, and prints them where the product is text. So do the other `put` methods.
    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.echo_bytes(bytes);
        self.emit_bytes(bytes);
    }

    #[inline]
    pub fn put_value(&mut self, value: impl Into<Value>, size: u8, location: Option<Location>) {
        let value = value.into();
        if self.echo.is_some() {
            self.echo_value(&value, size);
        }
        self.emit_value(value, size, location);
    }

    pub fn put_leb128(&mut self, value: Value, signed: bool, location: Option<Location>) {
        let known = match &value {
            Value::Late(_) if self.echo.is_some() => None,
            Value::Late(expr) => self.evaluate(expr).and_then(|value| value.absolute()).ok(),
            Value::Constant(value) => Some(*value),
        };
        if let Some(known) = known {
            let mut bytes = Vec::new();
            push_leb128(&mut bytes, known, signed, 0);
            self.put_bytes(&bytes);
        } else if let Value::Late(expr) = &value {
            self.echo_line(&[&if signed { "\t.sleb128 " } else { "\t.uleb128 " }, &value]);
            self.add_gap(GapKind::Leb128 { value: expr.clone(), signed }, location);
        }
    }

    /// Takes an expression, and where it is late, its location.
    #[inline]
    pub fn operand_value(&mut self, cursor: &mut Cursor<'_>) -> Result<(Value, Option<Location>)> {
        let start = cursor.at;
        let value = parse_expression(cursor, self)?;
        let location = value.constant().is_none().then(|| self.location_from(cursor, start));
        Ok((value, location))
    }

    /// Checks a constant that was taken since `start`, and gives the location of a late value.
    pub(super) fn check_value(
        &mut self,
        value: &Value,
        size: u8,
        start: usize,
        cursor: &Cursor<'_>,
    ) -> Result<Option<Location>> {
        match *value {
            Value::Constant(value) if fits(value, size) => Ok(None),
            Value::Constant(value) => {
                Err(Error::new(cursor.span_from(start), format!("the value {value} does not fit in {} bits", 8 * size)))
            }
            Value::Late(_) => Ok(Some(self.location_from(cursor, start))),
        }
    }

    pub(super) fn integers(&mut self, cursor: &mut Cursor<'_>, size: u8) -> Result<()> {
        each_operand(cursor, |cursor| {
            let start = cursor.at;
            match parse_expression(cursor, self)? {
                Value::Constant(value) if fits(value, size) && self.echo.is_none() => {
                    self.emit_integer(value as u64, size)
                }
                value => {
                    let location = self.check_value(&value, size, start, cursor)?;
                    self.put_value(value, size, location);
                    self.check_room(0, start..cursor.at)?;
                }
            }
            Ok(())
        })
    }

    pub(super) fn wide_integers(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        each_operand(cursor, |cursor| {
            self.check_room(16, cursor.at..cursor.at)?;
            let value: u128 = scan::integer(cursor)?;
            self.put_value(value as i64, 8, None);
            self.put_value((value >> 64) as i64, 8, None);
            Ok(())
        })
    }

    pub(super) fn reals(&mut self, cursor: &mut Cursor<'_>, size: u8) -> Result<()> {
        each_operand(cursor, |cursor| {
            let start = cursor.at;
            self.put_value(real(cursor, size)? as i64, size, None);
            self.check_room(0, start..cursor.at)
        })
    }

    pub(super) fn leb128(&mut self, cursor: &mut Cursor<'_>, signed: bool) -> Result<()> {
        each_operand(cursor, |cursor| {
            let start = cursor.at;
            let (value, location) = self.operand_value(cursor)?;
            self.put_leb128(value, signed, location);
            self.check_room(0, start..cursor.at)
        })
    }

    pub(super) fn strings(&mut self, cursor: &mut Cursor<'_>, terminated: bool) -> Result<()> {
        each_operand(cursor, |cursor| {
            loop {
                let start = cursor.at;
                self.put_bytes(&token::string(cursor)?);
                if memchr::memchr(b'\n', &cursor.text[start..cursor.at]).is_some() {
                    self.warn(cursor, start..start + 1, "this string goes on past the end of its line");
                }
                if terminated {
                    self.put_bytes(&[0]);
                }
                if terminated || cursor.peek() != b'"' {
                    return Ok(());
                }
            }
        })
    }

    pub(super) fn base64(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        each_operand(cursor, |cursor| {
            let start = cursor.at;
            let text = token::raw_string(cursor)?;
            self.attach_line();
            let data = &mut self.sections.piece().data;
            let before = data.len();
            decode_base64(text, data).ok_or_else(|| Error::new(cursor.span_from(start), "this is not base64"))?;
            if self.echo.is_some() {
                let bytes = data[before..].to_vec();
                self.echo_bytes(&bytes);
            }
            Ok(())
        })
    }

    /// `.ident`. As in LLVM, escapes stay as they are written.
    pub(super) fn identification(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let text = token::raw_string(cursor)?;
        if self.echo.is_some() {
            self.echo_line(&[&"\t.ident\t", &crate::echo::Quoted(text)]);
            return Ok(());
        }
        let section = self.section(b".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1);
        self.in_section(section, |assembler| {
            if !std::mem::replace(&mut assembler.sections.has_identification, true) {
                assembler.emit_bytes(&[0]);
            }
            assembler.emit_bytes(text);
            assembler.emit_bytes(&[0]);
        });
        Ok(())
    }

    /// `.version`.
    pub(super) fn version_note(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        const NT_VERSION: i64 = 1;
        let name = token::raw_string(cursor)?;
        let section = self.section(b".note", SHT_NOTE, 0, 0);
        self.in_section(section, |assembler| {
            [name.len() as i64 + 1, 0, NT_VERSION].into_iter().for_each(|word| assembler.put_value(word, 4, None));
            assembler.put_bytes(name);
            assembler.put_bytes(&[0]);
            assembler.put_alignment(Alignment { bytes: 4, pattern: Pattern::ZERO, most: 4 }, false, None);
        });
        Ok(())
    }

    /// `.reloc`.
    pub(super) fn relocation(&mut self, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let offset = parse_expression(cursor, self)?;
        cursor.expect(b',')?;
        let name = cursor.peek_name();
        let kind = match name {
            b"BFD_RELOC_NONE" => RelocationKind::NONE,
            b"BFD_RELOC_32" => RelocationKind::ABS32,
            b"BFD_RELOC_64" => RelocationKind::ABS64,
            _ => RelocationKind::named(name).ok_or_else(|| {
                let error = cursor.error(format!("unknown relocation `{}`", Printable(name)));
                error.with_help("relocations have names like R_AMDGPU_ABS64")
            })?,
        };
        cursor.name();
        let target = cursor.eat(b',').then(|| parse_expression(cursor, self)).transpose()?;
        match &target {
            Some(target) => self.echo_line(&[&"\t.reloc ", &offset, &", ", &name, &", ", target]),
            None => self.echo_line(&[&"\t.reloc ", &offset, &", ", &name]),
        }
        let target = target.unwrap_or(Value::Constant(0));
        self.symbols.register_all(&target);
        let (section, location) = (self.sections.current_index(), self.location_from(cursor, start));
        [&offset, &target].into_iter().for_each(|value| self.budget.count_value(value));
        self.sections.stated_relocations.push(StatedRelocation { section, offset, kind, target, location });
        Ok(())
    }
}
