//! Formats: where each field lies.

use gfxasm_isa_schema::{Field, HINTS};

use crate::Result;
use crate::expr::number;
use crate::rows::Scope;

#[derive(Clone, Debug)]
pub struct FormatField {
    pub name: String,
    pub field: Field,
    /// LLVM's disassembler ignores it when it is unused.
    pub ignored: bool,
    /// Its value can call for more words.
    pub source: bool,
}

/// The fields of one format, or of several in a row.
#[derive(Clone, Debug, Default)]
pub struct FormatFields {
    pub name: String,
    pub pieces: Vec<FormatField>,
    pub bit_count: u8,
    pub fixed_mask: u128,
    pub fixed_bits: u128,
}

impl FormatFields {
    /// Lays out formats joined by `+`. Fields follow each other from bit 0, so there can be no gap or overlap.
    pub fn of(formats: &str, scope: Scope<'_>) -> Result<FormatFields> {
        let mut fields = FormatFields { name: formats.into(), ..FormatFields::default() };
        let mut next_hint = 32 * HINTS as u8;
        for format in formats.split('+') {
            for word in scope.definition("format", format)? {
                fields.add(word, &mut next_hint).map_err(|error| format!("in format {format}: {error}"))?;
            }
            if !fields.bit_count.is_multiple_of(32) {
                return Err(format!("format {format} ends at bit {}, inside a word", fields.bit_count));
            }
        }
        Ok(fields)
    }

    fn add(&mut self, word: &str, next_hint: &mut u8) -> Result<()> {
        let bare = word.trim_end_matches(['?', '*']);
        let (name, width) = bare.split_once(':').unwrap_or((bare, "1"));
        let width =
            width.parse().ok().filter(|width| (1..=32).contains(width)).ok_or(format!("bad width in `{word}`"))?;
        let next = if name.starts_with('~') { next_hint } else { &mut self.bit_count };
        let field = Field { at: *next, width };
        *next = next.checked_add(width).ok_or("too many bits")?;
        if field.shift() + u32::from(width) > 32 {
            return Err(format!("`{word}` runs from one word into the next"));
        }
        if let Some(value) = name.strip_prefix('=') {
            let value = number(value).filter(|value| (0..=field.max().into()).contains(value));
            self.fixed_mask |= field.mask();
            self.fixed_bits |= (value.ok_or(format!("the value of `{word}` does not fit"))? as u128) << field.at;
            return Ok(());
        }
        let reserved = name == "_";
        let name = if reserved { format!("bit{}", field.at) } else { name.trim_start_matches('~').into() };
        self.pieces.push(FormatField {
            name,
            field,
            ignored: reserved || word.contains('?'),
            source: word.contains('*'),
        });
        Ok(())
    }

    /// The field `name`, or some of its bits: `name.2` or `name.0.7`.
    pub fn field(&self, word: &str) -> Result<Field> {
        let mut parts = word.split('.');
        let name = parts.next().unwrap_or_default();
        let whole =
            self.pieces.iter().find(|piece| piece.name == name).ok_or(format!("`{name}` is not defined"))?.field;
        let Some(low) = parts.next() else { return Ok(whole) };
        match (low.parse::<u8>(), parts.next().unwrap_or(low).parse::<u8>()) {
            (Ok(low), Ok(high)) if low <= high && high < whole.width => {
                Ok(Field { at: whole.at + low, width: high - low + 1 })
            }
            _ => Err(format!("`{word}` lies outside its field")),
        }
    }

    /// The mask of a field, which may go on in `NAME_high`, and `value` put there.
    pub fn place(&self, word: &str, value: u32) -> Result<(u128, u128)> {
        let mut pieces = vec![self.field(word)?];
        pieces.extend(self.field(&format!("{word}_high")));
        let (mut mask, mut bits, mut rest) = (0, 0, u64::from(value));
        for field in pieces {
            mask |= field.mask();
            bits |= u128::from(rest as u32 & field.max()) << field.at;
            rest >>= field.width;
        }
        if rest == 0 { Ok((mask, bits)) } else { Err(format!("{value:#x} does not fit in `{word}`")) }
    }
}
