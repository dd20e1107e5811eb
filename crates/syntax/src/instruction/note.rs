//! The note at the end of a line, `;! src2=0x103 allow=alignment`, which llvm-mc reads as a comment.
//!
//! It gives the values of filler, waives rules by name, and chooses among encodings that have the same text.

use std::fmt;
use std::ops::Range;

use gfxasm_isa::schema::{Field, NamedField};
use gfxasm_isa::{Builder, Instruction, Mnemonic, Spelled};

use crate::expr::{NoSymbols, parse_primary};
use crate::{Cursor, Error, Result};

/// The upper half of the literal of a 16-bit operand.
const LITERAL_HIGH: &str = "literal_high";

/// Rules that a released `dis` did not know in full, by how their mnemonics start. It wrote no waiver for them, and its
/// sources must go on assembling.
const LATER_RULES: [(&str, &str); 2] = [("v_dot", "op_sel"), ("v_perm_pk16", "constant_bus")];

#[derive(Clone, Debug, Default)]
pub(super) struct LineNote {
    span: Range<usize>,
    pub format: Option<String>,
    pub fields: Vec<(String, u32)>,
    pub waived: Vec<String>,
}

/// Every field of an instruction that a note can name.
pub(super) fn fields(instruction: &Instruction) -> impl Iterator<Item = (&'static str, Field)> {
    let own = instruction.form().layout().1.iter().map(|NamedField(name, field)| (name.text(), *field));
    let literal = instruction.literal().filter(|literal| literal.size == 4);
    own.chain(literal.map(|literal| (LITERAL_HIGH, Field { at: 8 * literal.offset as u8 + 16, width: 16 })))
}

/// A name that may be several joined by `+`.
fn joined_name(cursor: &mut Cursor<'_>) -> String {
    let mut name = cursor.name().to_vec();
    while cursor.eat(b'+') {
        name.push(b'+');
        name.extend(cursor.name());
    }
    String::from_utf8_lossy(&name).into()
}

/// The number after a field's name and `=`.
pub(super) fn field_value(cursor: &mut Cursor<'_>) -> Result<u32> {
    let at = cursor.at;
    let value = parse_primary(cursor, &mut NoSymbols)?.constant().and_then(|value| u32::try_from(value).ok());
    value.ok_or_else(|| Error::new(at..cursor.at, "expected the value of a field"))
}

impl LineNote {
    /// `note`, with the waivers that an earlier `dis` may have left out.
    pub fn with_later_rules(mut note: Option<LineNote>, mnemonic: Mnemonic) -> Option<LineNote> {
        for (_, rule) in LATER_RULES.iter().filter(|(start, _)| mnemonic.name().text().starts_with(start)) {
            note.get_or_insert_default().waived.push((*rule).into());
        }
        note
    }

    /// The note of the statement that `cursor` is in, if it has one.
    pub fn after(mut cursor: Cursor<'_>) -> Result<Option<LineNote>> {
        let mut quoted = false;
        while cursor.peek() != b'\n' && (quoted || !cursor.at_end()) {
            quoted ^= cursor.peek() == b'"';
            let escape = quoted && cursor.peek() == b'\\' && cursor.peek_at(1) != b'\n';
            if quoted { cursor.at += 1 + usize::from(escape) } else { cursor.advance(1) }
        }
        if (cursor.peek(), cursor.peek_at(1)) != (b';', b'!') {
            return Ok(None);
        }
        let start = cursor.at;
        cursor.advance(2);
        let mut note = LineNote::default();
        while !cursor.at_end() {
            let key = joined_name(&mut cursor);
            if !cursor.eat(b'=') {
                // Hand-written sources have comments that happen to start this way.
                let is_comment = note.is_empty();
                return if is_comment { Ok(None) } else { Err(cursor.error("a note is a list of `name=value`")) };
            }
            match key.as_str() {
                "allow" => note.waived.push(joined_name(&mut cursor)),
                "encoding" => note.format = Some(joined_name(&mut cursor)),
                _ => note.fields.push((key, field_value(&mut cursor)?)),
            }
        }
        note.span = start..cursor.at;
        Ok(Some(note))
    }

    pub fn is_empty(&self) -> bool {
        self.format.is_none() && self.fields.is_empty() && self.waived.is_empty()
    }

    pub fn waives(&self, rule: &str) -> bool {
        self.waived.iter().any(|waived| waived == rule)
    }

    pub fn apply(&self, builder: &mut Builder) -> Result<()> {
        let instruction = *builder.instruction();
        let refuse = |message: String| {
            Err(Error::new(self.span.clone(), message).with_help("after an edit, take that part of the note out"))
        };
        let format = instruction.form().layout().0;
        if let Some(wanted) = self.format.as_ref().filter(|wanted| *wanted != format) {
            return refuse(format!("the note asks for the encoding {wanted}, but this instruction is {format}"));
        }
        for (name, value) in &self.fields {
            let Some((_, field)) = fields(&instruction).find(|(own, _)| own == name) else {
                return refuse(format!("the note sets `{name}`, which {format} does not have"));
            };
            let in_use = builder.in_use(field);
            if *value > field.max() {
                return refuse(format!("{value:#x} does not fit in the {} bits of `{name}`", field.width));
            }
            // A field that is wholly in use can only confirm which encoding is meant.
            if if in_use == field.max() { *value != instruction.bits().get(field) } else { value & in_use != 0 } {
                return refuse(format!("the note sets bits of `{name}` that this instruction uses"));
            }
            builder.fill(field, *value);
        }
        Ok(())
    }
}

impl fmt::Display for LineNote {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(";!")?;
        self.format.iter().try_for_each(|format| write!(out, " encoding={format}"))?;
        self.fields.iter().try_for_each(|(name, value)| write!(out, " {name}={value:#x}"))?;
        self.waived.iter().try_for_each(|rule| write!(out, " allow={rule}"))
    }
}
