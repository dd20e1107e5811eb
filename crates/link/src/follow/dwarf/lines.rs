//! Line tables: each program is run, and written again for the new addresses.

use super::bytes::{Reader, close_unit, push_signed, push_unsigned};
use super::{Moves, Offsets};

const EXTENDED: u8 = 0;
const COPY: u8 = 1;
const ADVANCE_PC: u8 = 2;
const ADVANCE_LINE: u8 = 3;
const SET_FILE: u8 = 4;
const SET_COLUMN: u8 = 5;
const NEGATE_STMT: u8 = 6;
const SET_BASIC_BLOCK: u8 = 7;
const CONST_ADD_PC: u8 = 8;
const FIXED_ADVANCE_PC: u8 = 9;
const SET_PROLOGUE_END: u8 = 10;
const SET_EPILOGUE_BEGIN: u8 = 11;
const SET_ISA: u8 = 12;
const END_SEQUENCE: u8 = 1;
const SET_ADDRESS: u8 = 2;
const SET_DISCRIMINATOR: u8 = 4;

#[derive(Clone, Copy)]
struct Header {
    /// The unit in which addresses advance.
    step: u64,
    is_statement: bool,
    line_base: i64,
    line_range: u64,
    first_special: u8,
}

#[derive(Clone, Copy, Default)]
struct Row {
    address: u64,
    line: i64,
    file: u64,
    column: u64,
    isa: u64,
    is_statement: bool,
    /// These two hold for one row. The flags have a bit for each opcode that set one.
    discriminator: u64,
    flags: u16,
}

impl Header {
    fn read(unit: &mut Reader) -> Option<Header> {
        let version @ 2..=5 = unit.fixed(2)? else { return None };
        (version < 5 || unit.fixed(2)? == 8).then_some(())?;
        let size = unit.fixed(4)?;
        let mut fields = Reader::new(unit.take(size)?);
        let step @ 1.. = fields.fixed(1)? else { return None };
        (version < 4 || fields.fixed(1)? <= 1).then_some(())?;
        let (is_statement, line_base) = (fields.fixed(1)? != 0, i64::from(fields.fixed(1)? as i8));
        let (line_range @ 1.., first_special @ 10..) = (fields.fixed(1)?, fields.fixed(1)? as u8) else { return None };
        Some(Header { step, is_statement, line_base, line_range, first_special })
    }

    fn first_row(&self) -> Row {
        Row { line: 1, file: 1, is_statement: self.is_statement, ..Row::default() }
    }
}

struct Writer<'a> {
    out: &'a mut Vec<u8>,
    header: Header,
    /// The last row of the open sequence.
    last: Option<Row>,
}

impl Writer<'_> {
    fn with_operand(&mut self, opcode: u8, operand: u64) {
        self.out.push(opcode);
        push_unsigned(self.out, operand);
    }

    /// Returns the steps that are still to be taken.
    fn go_to(&mut self, address: u64) -> u64 {
        let distance = self.last.map(|last| address - last.address).filter(|distance| distance % self.header.step == 0);
        if distance.is_none() {
            self.out.extend_from_slice(&[EXTENDED, 9, SET_ADDRESS]);
            self.out.extend_from_slice(&address.to_le_bytes());
        }
        distance.unwrap_or(0) / self.header.step
    }

    fn row(&mut self, row: Row) {
        let (last, steps) = (self.last.unwrap_or(self.header.first_row()), self.go_to(row.address));
        for (opcode, old, new) in
            [(SET_FILE, last.file, row.file), (SET_COLUMN, last.column, row.column), (SET_ISA, last.isa, row.isa)]
        {
            if old != new {
                self.with_operand(opcode, new);
            }
        }
        if row.discriminator != 0 {
            let mut operation = vec![SET_DISCRIMINATOR];
            push_unsigned(&mut operation, row.discriminator);
            self.with_operand(EXTENDED, operation.len() as u64);
            self.out.extend(operation);
        }
        self.out.extend((row.is_statement != last.is_statement).then_some(NEGATE_STMT));
        self.out.extend((0..16).filter(|opcode| row.flags >> opcode & 1 != 0));

        let Header { line_base, line_range, first_special, .. } = self.header;
        let lines = row.line.wrapping_sub(last.line);
        let slot = u64::try_from(lines.wrapping_sub(line_base)).ok().filter(|&slot| slot < line_range);
        match slot.and_then(|slot| {
            u8::try_from(steps.checked_mul(line_range)?.checked_add(slot + u64::from(first_special))?).ok()
        }) {
            Some(special) => self.out.push(special),
            None => {
                if lines != 0 {
                    self.out.push(ADVANCE_LINE);
                    push_signed(self.out, lines);
                }
                if steps != 0 {
                    self.with_operand(ADVANCE_PC, steps);
                }
                self.out.push(COPY);
            }
        }
        self.last = Some(row);
    }

    fn end_sequence(&mut self, address: u64) {
        let Some(last) = self.last else { return };
        let steps = self.go_to(address.max(last.address));
        self.with_operand(ADVANCE_PC, steps);
        self.out.extend_from_slice(&[EXTENDED, 1, END_SEQUENCE]);
        self.last = None;
    }

    /// Writes the rows of a sequence that ended at `end`. Functions that have changed places break it in pieces.
    fn sequence(&mut self, rows: &[Row], end: u64, moves: &Moves) {
        let ends = rows.iter().skip(1).map(|row| row.address).chain([end]);
        let mut reached = 0;
        for (&row, end) in rows.iter().zip(ends) {
            let Some((address, (_, end))) = moves.start(row.address).zip(moves.range(row.address, end)) else {
                continue;
            };
            if self.last.is_some_and(|last| address < last.address) {
                self.end_sequence(reached);
            }
            self.row(Row { address, ..row });
            reached = end;
        }
        self.end_sequence(reached);
    }
}

fn run(unit: &mut Reader, writer: &mut Writer, moves: &Moves) -> Option<()> {
    let header = writer.header;
    let (mut row, mut rows) = (header.first_row(), Vec::new());
    while !unit.is_done() {
        let opcode = unit.fixed(1)? as u8;
        let special = |opcode: u8| u64::from(opcode - header.first_special);
        let mut steps = 0;
        match opcode {
            _ if opcode >= header.first_special => {
                steps = special(opcode) / header.line_range;
                row.line = row.line.wrapping_add(header.line_base + (special(opcode) % header.line_range) as i64);
            }
            COPY => {}
            ADVANCE_PC => steps = unit.unsigned()?,
            CONST_ADD_PC => steps = special(u8::MAX) / header.line_range,
            FIXED_ADVANCE_PC => row.address = row.address.wrapping_add(unit.fixed(2)?),
            ADVANCE_LINE => row.line = row.line.wrapping_add(unit.signed()?),
            SET_FILE => row.file = unit.unsigned()?,
            SET_COLUMN => row.column = unit.unsigned()?,
            SET_ISA => row.isa = unit.unsigned()?,
            NEGATE_STMT => row.is_statement ^= true,
            SET_BASIC_BLOCK | SET_PROLOGUE_END | SET_EPILOGUE_BEGIN => row.flags |= 1 << opcode,
            EXTENDED => match unit.block()? {
                [END_SEQUENCE] => {
                    writer.sequence(&std::mem::take(&mut rows), row.address, moves);
                    row = header.first_row();
                }
                [SET_ADDRESS, address @ ..] => row.address = u64::from_le_bytes(address.try_into().ok()?),
                [SET_DISCRIMINATOR, value @ ..] => row.discriminator = Reader::new(value).unsigned()?,
                _ => return None,
            },
            _ => return None,
        }
        row.address = row.address.wrapping_add(steps.wrapping_mul(header.step));
        if opcode == COPY || opcode >= header.first_special {
            rows.push(row);
            (row.discriminator, row.flags) = (0, 0);
        }
    }
    rows.is_empty().then_some(())
}

pub(super) fn rewrite(data: &[u8], moves: &Moves, offsets: &mut Offsets) -> Option<Vec<u8>> {
    let (mut reader, mut out) = (Reader::new(data), Vec::with_capacity(data.len()));
    while !reader.is_done() {
        let (old_start, new_start, mut unit) = (reader.at, out.len(), reader.unit()?);
        offsets.insert(old_start as u64, new_start as u64);
        let header = Header::read(&mut unit)?;
        out.extend_from_slice(unit.since(old_start));
        run(&mut unit, &mut Writer { out: &mut out, header, last: None }, moves)?;
        close_unit(&mut out, new_start)?;
    }
    Some(out)
}
