//! `.loc`, and the line table's program.

use gfxasm_syntax::expr::{SymbolId, Value, parse_constant};
use gfxasm_syntax::{Cursor, Error, Result};

use super::files::LineStrings;
use super::{ADDRESS_SIZE, CODE_UNIT};
use crate::assembler::Assembler;
use crate::scan;
use crate::sections::{Position, push_leb128, push_uleb128};

const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STATEMENT: u8 = 6;
const CONSTANT_ADD_PC: u8 = 8;
const SET_ISA: u8 = 12;
const END_SEQUENCE: [u8; 3] = [0, 1, 1];
const SET_ADDRESS: [u8; 3] = [0, 1 + ADDRESS_SIZE, 2];
const SET_DISCRIMINATOR: u8 = 4;
/// The flags of a row that hold for it alone, with their opcodes.
const MARKS: [(&str, u8); 3] = [("basic_block", 7), ("prologue_end", 10), ("epilogue_begin", 11)];
/// How many operands each standard opcode has.
const OPERAND_COUNTS: [u8; 12] = [0, 1, 1, 1, 1, 0, 0, 0, 1, 0, 0, 1];

const LINE_BASE: i64 = -5;
const LINE_RANGE: u64 = 14;
const FIRST_SPECIAL: u64 = 13;
/// The step of [`CONSTANT_ADD_PC`].
const CONSTANT_STEP: u64 = (255 - FIRST_SPECIAL) / LINE_RANGE;

#[derive(Clone, Copy)]
pub struct Row {
    pub file: u32,
    pub line: u32,
    column: u16,
    is_statement: bool,
    marks: [bool; 3],
    isa: u8,
    discriminator: u32,
}

impl Default for Row {
    fn default() -> Row {
        Row { file: 1, line: 1, column: 0, is_statement: true, marks: [false; 3], isa: 0, discriminator: 0 }
    }
}

#[derive(Clone, Copy)]
enum Entry {
    Row(Row),
    /// `.loc_label`: ends the sequence, and names the start of the next.
    Label(SymbolId),
}

#[derive(Default)]
pub struct Lines {
    last: Row,
    /// Whether `last` still waits for the bytes that it describes.
    pub pending: bool,
    entries: Vec<(Position, Entry)>,
}

/// Appends the shortest way to a row so many lines and code units on.
fn push_step(out: &mut Vec<u8>, mut lines: i64, units: u64) {
    let lines_fit = (LINE_BASE..LINE_BASE + LINE_RANGE as i64).contains(&lines);
    if !lines_fit {
        out.push(ADVANCE_LINE);
        push_leb128(out, std::mem::take(&mut lines), true, 0);
    }
    let special =
        |units: u64| u8::try_from(units.checked_mul(LINE_RANGE)? + FIRST_SPECIAL + (lines - LINE_BASE) as u64).ok();
    if (lines, units) == (0, 0) {
        out.push(COPY);
    } else if let Some(opcode) = special(units) {
        out.push(opcode);
    } else if let Some(opcode) = units.checked_sub(CONSTANT_STEP).and_then(special) {
        out.extend([CONSTANT_ADD_PC, opcode]);
    } else {
        out.push(ADVANCE_PC);
        push_uleb128(out, units);
        out.push(special(0).filter(|_| lines_fit).unwrap_or(COPY));
    }
}

fn push_end(out: &mut Vec<u8>, units: u64) {
    match units {
        0 => {}
        CONSTANT_STEP => out.push(CONSTANT_ADD_PC),
        _ => {
            out.push(ADVANCE_PC);
            push_uleb128(out, units);
        }
    }
    out.extend(END_SEQUENCE);
}

/// Appends what sets every register but the line and the address.
fn push_changes(out: &mut Vec<u8>, before: Row, row: Row, version: u8) {
    let set = |out: &mut Vec<u8>, opcode: u8, old: u32, new: u32| {
        if old != new {
            out.push(opcode);
            push_uleb128(out, new.into());
        }
    };
    set(out, SET_FILE, before.file, row.file);
    set(out, SET_COLUMN, before.column.into(), row.column.into());
    if row.discriminator != 0 && version >= 4 {
        out.extend([0, 2 + row.discriminator.ilog2() as u8 / 7]);
        set(out, SET_DISCRIMINATOR, 0, row.discriminator);
    }
    set(out, SET_ISA, before.isa.into(), row.isa.into());
    out.extend((before.is_statement != row.is_statement).then_some(NEGATE_STATEMENT));
    out.extend(MARKS.iter().zip(row.marks).filter(|mark| mark.1).map(|(mark, _)| mark.1));
}

impl Assembler<'_> {
    /// Gives a waiting `.loc` the current position.
    #[inline]
    pub fn attach_line(&mut self) {
        if self.dwarf.lines.pending {
            self.add_line_row();
        }
    }

    #[inline(never)]
    fn add_line_row(&mut self) {
        let lines = &mut self.dwarf.lines;
        lines.pending = false;
        lines.entries.push((self.sections.position(), Entry::Row(lines.last)));
        self.budget.records += 1;
    }

    pub fn line_directive(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let file: u32 = scan::integer(cursor)?;
        if !(self.dwarf.files.numbered.contains_key(&file.into()) || (file == 0 && self.dwarf.version >= 5)) {
            return Err(Error::new(cursor.span_from(start), format!("no `.file` has the number {file}")));
        }
        let mut optional = || if cursor.peek().is_ascii_digit() { scan::integer::<u32>(cursor) } else { Ok(0) };
        let (line, column) = (optional()?, optional()? as u16);
        let mut row = Row { file, line, column, is_statement: self.dwarf.lines.last.is_statement, ..Row::default() };
        while !cursor.at_end() {
            let start = cursor.at;
            let name = cursor.name();
            let mut operand = |most: i64| match parse_constant(cursor, self)? {
                value if (0..=most).contains(&value) => Ok(value),
                _ => Err(Error::new(cursor.span_from(start), format!("this must be from 0 to {most}"))),
            };
            match (name, MARKS.iter().position(|mark| mark.0.as_bytes() == name)) {
                (_, Some(mark)) => row.marks[mark] = true,
                (b"is_stmt", _) => row.is_statement = operand(1)? == 1,
                (b"isa", _) => row.isa = operand(u8::MAX.into())? as u8,
                (b"discriminator", _) => row.discriminator = operand(u32::MAX.into())? as u32,
                _ => return Err(Error::new(start..start + name.len(), "unknown option of `.loc`")),
            }
        }
        self.set_line(row);
        Ok(())
    }

    pub(super) fn set_source_line(&mut self, file: u32, line: u32) {
        self.set_line(Row { file, line, ..Row::default() });
    }

    fn set_line(&mut self, row: Row) {
        self.attach_line();
        let before = std::mem::replace(&mut self.dwarf.lines.last, row);
        self.dwarf.lines.pending = true;
        self.echo_with(|_, out| {
            out.push(format!("\t.loc\t{} {} {}", row.file, row.line, row.column));
            MARKS.iter().zip(row.marks).filter(|mark| mark.1).for_each(|(mark, _)| out.push(format!(" {}", mark.0)));
            let options = [
                ("is_stmt", row.is_statement.into(), row.is_statement != before.is_statement),
                ("isa", row.isa.into(), row.isa != 0),
                ("discriminator", row.discriminator, row.discriminator != 0),
            ];
            options.iter().filter(|it| it.2).for_each(|(name, value, _)| out.push(format!(" {name} {value}")));
            out.push("\n");
        });
    }

    /// `.loc_label`.
    pub fn line_label(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let id = self.symbol_operand(cursor)?;
        self.echo_line(&[&".loc_label\t", &id]);
        self.dwarf.lines.entries.push((self.sections.position(), Entry::Label(id)));
        self.budget.records += 1;
        Ok(())
    }

    /// Returns whether there is a table.
    pub(super) fn emit_line_table(&mut self) -> bool {
        if self.dwarf.files.root.is_none() && self.dwarf.files.numbered.is_empty() {
            return false;
        }
        let version = self.dwarf.version;
        let mut strings = LineStrings::default();
        let section = self.usual_section(b".debug_line");
        self.switch_section(section, 0);
        if let Some(start) = self.dwarf.source.as_ref().and_then(|source| source.line_table) {
            self.place_label(start);
        }
        self.with_length(|assembler| {
            assembler.emit_integer(version.into(), 2);
            if version >= 5 {
                assembler.emit_bytes(&[ADDRESS_SIZE, 0]);
            }
            assembler.with_length(|assembler| {
                assembler.emit_bytes(&[CODE_UNIT as u8, 1][..1 + usize::from(version >= 4)]);
                assembler.emit_bytes(&[1, LINE_BASE as u8, LINE_RANGE as u8, FIRST_SPECIAL as u8]);
                assembler.emit_bytes(&OPERAND_COUNTS);
                if version >= 5 {
                    assembler.emit_described_file_lists(&mut strings)
                } else {
                    assembler.emit_plain_file_lists()
                }
            });
            assembler.emit_sequences();
        });
        if version >= 5 {
            let section = self.usual_section(b".debug_line_str");
            self.in_section(section, |assembler| assembler.emit_bytes(&strings.bytes));
        }
        true
    }

    /// One sequence for each section, in the order in which the sections got their first rows.
    fn emit_sequences(&mut self) {
        let mut entries = std::mem::take(&mut self.dwarf.lines.entries);
        let mut ranks = vec![usize::MAX; self.sections.all.len()];
        for (index, entry) in entries.iter().enumerate().rev() {
            ranks[self.sections.section_of(entry.0) as usize] = index;
        }
        // Subsections can put later rows at lower addresses, and a sequence cannot go back.
        entries
            .sort_by_key(|entry| (ranks[self.sections.section_of(entry.0) as usize], self.sections.offset_of(entry.0)));
        let mut last: Option<(Row, u64)> = None;
        for (index, &(position, entry)) in entries.iter().enumerate() {
            let (section, offset) = (self.sections.section_of(position), self.sections.offset_of(position));
            match entry {
                Entry::Label(id) => {
                    if let Some((_, from)) = last.take() {
                        push_end(&mut self.sections.piece().data, (offset - from) / CODE_UNIT);
                    }
                    self.place_debug_label(id);
                }
                Entry::Row(row) => {
                    let (before, from) = last.unwrap_or((Row::default(), offset));
                    push_changes(&mut self.sections.piece().data, before, row, self.dwarf.version);
                    if last.replace((row, offset)).is_none() {
                        self.emit_bytes(&SET_ADDRESS);
                        let label = self.label_at(position);
                        self.emit_value(Value::symbol(label), ADDRESS_SIZE, None);
                    }
                    let lines = i64::from(row.line) - i64::from(before.line);
                    push_step(&mut self.sections.piece().data, lines, (offset - from) / CODE_UNIT);
                }
            }
            if entries.get(index + 1).is_none_or(|next| self.sections.section_of(next.0) != section)
                && let Some((_, from)) = last.take()
            {
                let size = self.sections.all[section as usize].size;
                push_end(&mut self.sections.piece().data, size.saturating_sub(from) / CODE_UNIT);
            }
        }
    }

    /// Places the operand of `.loc_label` or `.cfi_label`.
    pub(super) fn place_debug_label(&mut self, id: SymbolId) {
        match self.symbols.for_definition(id) {
            Some(id) => self.place_label(id),
            None => self.error(None, format!("`{}` is already defined", self.symbols.shown(id))),
        }
    }
}
