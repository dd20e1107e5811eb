//! Modifiers of memory instructions: buffer formats, kinds of image and temporal hints.

use gfxasm_isa::schema::{Named, Slot, flag};
use gfxasm_isa::{Isa, Spelled, Table};
use gfxasm_target::Processor;

use super::{by_name, by_value};
use crate::cursor::continues_name;
use crate::instruction::Dialect;
use crate::instruction::fault::Mismatch;
use crate::instruction::print::{Printed, SlotWriter, Style, Unprintable};
use crate::instruction::read::{Read, SlotReader};

const DATA_PREFIX: &str = "BUF_DATA_FORMAT_";
const NUMBER_PREFIX: &str = "BUF_NUM_FORMAT_";
const UNIFIED_PREFIX: &str = "BUF_FMT_";
const DIM_PREFIX: &str = "SQ_RSRC_IMG_";
const DEFAULT_DATA_FORMAT: u32 = 1;

/// The kind of image that an instruction addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageDim(u8);

impl ImageDim {
    pub(crate) fn code(self) -> u8 {
        self.0
    }
}

impl std::str::FromStr for ImageDim {
    type Err = String;

    /// Takes `2d`, `2d-array` and `SQ_RSRC_IMG_2D_ARRAY`.
    fn from_str(name: &str) -> Result<ImageDim, String> {
        let dims = Processor::all().next().map_or(&[][..], |any| Isa::new(any).names(Table::Dims));
        let upper = name.to_uppercase().replace('-', "_");
        let found = by_name(dims, upper.strip_prefix(DIM_PREFIX).unwrap_or(&upper).as_bytes());
        found.map(|dim| ImageDim(dim.value as u8)).ok_or_else(|| {
            let known: Vec<_> = dims.iter().map(|dim| dim.name.text().to_lowercase()).collect();
            format!("`{name}` is no kind of image: expected one of {}", known.join(", "))
        })
    }
}

impl SlotReader<'_, '_> {
    /// `[BUF_FMT_32_FLOAT]`, `[BUF_DATA_FORMAT_32, BUF_NUM_FORMAT_FLOAT]` or a number.
    pub(super) fn buffer_format(&mut self, slot: &Slot) -> Read<u32> {
        if self.has_old_format {
            return self.refuse(self.cursor.at, "the format is given twice");
        }
        if !self.cursor.eat(b'[') {
            return self.within(0, slot.field.max().into());
        }
        let (at, isa) = (self.cursor.at, self.isa());
        let value = match self.cursor.peek_name().strip_prefix(UNIFIED_PREFIX.as_bytes()) {
            Some(name) => {
                self.cursor.name();
                let is_it = |(data, number): (&Named, &Named)| match name.strip_prefix(data.name.bytes()) {
                    Some([b'_', rest @ ..]) => rest == number.name.bytes() && data.value != 1,
                    rest => rest == Some(&[]) && data.value == 1,
                };
                isa.unified_formats().position(is_it).filter(|_| slot.has(flag::UNIFIED))
            }
            None => {
                let (data, number) = self.split_format()?;
                let data_name = by_value(isa.names(Table::DataFormats), data).map(|entry| entry.name);
                let unified = || {
                    isa.unified_formats().position(|(one, other)| Some(one.name) == data_name && other.value == number)
                };
                if slot.has(flag::UNIFIED) { unified() } else { Some((data | number << 4) as usize) }
            }
        };
        self.expect(b']')?;
        value.map_or_else(|| self.refuse(at, "this processor has no such format"), |value| Ok(value as u32))
    }

    /// A data format, a number format, or both in either order.
    fn split_format(&mut self) -> Read<(u32, u32)> {
        let mut found = [None; 2];
        while found == [None; 2] || self.cursor.eat(b',') {
            let (at, name, isa) = (self.cursor.at, self.cursor.name(), self.isa());
            let kinds =
                [(DATA_PREFIX, Table::DataFormats), (NUMBER_PREFIX, Table::NumberFormats)].into_iter().enumerate();
            let mut entries = kinds.filter_map(|(index, (prefix, table))| {
                Some((index, by_name(isa.names(table), name.strip_prefix(prefix.as_bytes())?)?))
            });
            match entries.next() {
                Some((index, entry)) if found[index].is_none() => found[index] = Some(entry.value),
                Some(_) => return self.refuse(at, "this part of the format is given twice"),
                None => return self.refuse(at, "expected a format such as BUF_DATA_FORMAT_32 or BUF_NUM_FORMAT_FLOAT"),
            }
        }
        Ok((found[0].unwrap_or(DEFAULT_DATA_FORMAT), found[1].unwrap_or(0)))
    }

    /// `dfmt:4, nfmt:7` or `format:22` before the scalar offset.
    pub(super) fn old_buffer_format(&mut self, slot: &Slot) -> Read {
        let (at, mut data, mut number) = (self.cursor.at, None, None);
        loop {
            let mut ahead = self.cursor;
            let (part, most) = match (ahead.name(), slot.has(flag::UNIFIED)) {
                (b"format", true) => (&mut data, 127),
                (b"dfmt", false) => (&mut data, 15),
                (b"nfmt", false) => (&mut number, 7),
                _ => break,
            };
            if part.is_some() || !ahead.eat(b':') {
                break;
            }
            self.cursor = ahead;
            *part = Some(self.within(0, most)?);
            self.cursor.eat(b',');
        }
        self.has_old_format = data.is_some() || number.is_some();
        if !self.has_old_format {
            return Ok(());
        }
        if self.cursor.peek() == b',' {
            return self.refuse(self.cursor.at, "expected the scalar offset");
        }
        self.put(at, slot.field, data.unwrap_or(DEFAULT_DATA_FORMAT) | number.unwrap_or(0) << 4)
    }

    pub(super) fn dim(&mut self, slot: &Slot) -> Read<u32> {
        let (at, table) = (self.cursor.at, self.table(slot));
        let len = (0..).take_while(|&ahead| continues_name(self.cursor.peek_at(ahead))).count();
        let name = &self.cursor.text[at..at + len];
        let Some(dim) = by_name(table, name.strip_prefix(DIM_PREFIX.as_bytes()).unwrap_or(name)) else {
            return self.fail(at, Mismatch::NoSuchName(table));
        };
        self.cursor.advance(len);
        self.put(at, slot.enable.field(), 1).map(|()| dim.value)
    }

    /// Where the form fixes whether an atomic returns, the hint must agree.
    pub(super) fn temporal_hint(&mut self, slot: &Slot) -> Read<u32> {
        let at = self.cursor.at;
        let value = if self.dialect == Dialect::Gfxasm && self.cursor.peek().is_ascii_digit() {
            self.within(0, slot.field.max().into())?
        } else {
            let hint = self.entry(self.table(slot))?;
            self.hint = Some((hint, at));
            hint.value
        };
        if slot.has(flag::RETURN_IS_FIXED) && (value ^ self.builder.instruction().value_of(slot)) & 1 != 0 {
            return self.refuse(at, "an atomic has a destination exactly when its hint says RETURN");
        }
        Ok(value)
    }

    pub fn check_hint_scope(&mut self, slot: &Slot) -> Read {
        match self.hint {
            Some((hint, at)) if !applies(hint, scope(self.builder.instruction(), slot)) => {
                self.fail_late(at, Mismatch::Text("this hint is called BYPASS at SCOPE_SYS, and only there"))
            }
            _ => Ok(()),
        }
    }
}

fn scope(instruction: &gfxasm_isa::Instruction, slot: &Slot) -> u8 {
    u8::from(instruction.bits().bit(slot.bits[0])) | u8::from(instruction.bits().bit(slot.bits[1])) << 1
}

fn applies(hint: &Named, scope: u8) -> bool {
    hint.low > hint.high || (hint.low..=hint.high).contains(&scope)
}

impl SlotWriter<'_, '_> {
    pub(super) fn buffer_format(&mut self, slot: &Slot, value: u32) {
        let isa = self.instruction.isa();
        if slot.has(flag::UNIFIED) {
            let Some((data, number)) = isa.unified_formats().nth(value as usize) else {
                return self.line.unsigned(value.into());
            };
            self.line.byte(b'[');
            self.line.text(UNIFIED_PREFIX);
            self.separated("_", [data, number].into_iter().take(if value == 0 { 1 } else { 2 }), |writer, part| {
                writer.name(part.name)
            });
        } else {
            let data =
                by_value(isa.names(Table::DataFormats), value & 15).filter(|data| data.value != DEFAULT_DATA_FORMAT);
            let number = by_value(isa.names(Table::NumberFormats), value >> 4).filter(|number| number.value != 0);
            let parts = [(DATA_PREFIX, data), (NUMBER_PREFIX, number)]
                .into_iter()
                .filter_map(|(prefix, part)| Some((prefix, part?)));
            self.line.byte(b'[');
            self.separated(",", parts, |writer, (prefix, part)| {
                writer.line.text(prefix);
                writer.name(part.name);
            });
        }
        self.line.byte(b']');
    }

    pub(super) fn dim(&mut self, slot: &Slot, value: u32) -> Printed {
        self.line.text(DIM_PREFIX);
        self.name(by_value(self.table(slot), value).ok_or(Unprintable)?.name);
        Ok(())
    }

    pub(super) fn temporal_hint(&mut self, slot: &Slot, value: u32) {
        let (table, scope) = (self.table(slot), scope(self.instruction, slot));
        let is_atomic = slot.table == Table::AtomicHints as u8;
        // LLVM's listing names a cascading atomic whether it returns or not, and only at the scopes where it cascades.
        let cascades = is_atomic && value >= 4 && self.style != Style::Exact;
        let named =
            table.iter().find(|hint| hint.value == if cascades { value & 6 } else { value } && applies(hint, scope));
        match named.filter(|_| !cascades || scope >= 2) {
            Some(hint) => self.name(hint.name),
            None => {
                self.line.text(if cascades { "TH_ATOMIC_" } else { "" });
                self.line.hex(value.into());
            }
        }
    }
}
