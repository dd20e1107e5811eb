//! The `.cfi_*` directives, and the call frame sections that they make.

use gfxasm_syntax::expr::{Binary, SymbolId, Value, parse_constant};
use gfxasm_syntax::{Cursor, Error, Result};

use super::{ADDRESS_SIZE, CODE_UNIT};
use crate::assembler::Assembler;
use crate::scan;
use crate::sections::{Position, push_leb128, push_uleb128};
use crate::sources::Location;

/// The stack grows upwards, in slots of this size.
const DATA_UNIT: i64 = 4;
const PROGRAM_COUNTER: i64 = 16;
const OMITTED: i64 = 0xff;
const PC_RELATIVE: u8 = 0x10;
const SIGNED_32: u8 = 0x0b;

/// Each directive that is a step of a frame's program: its name after `.cfi_`, its operands (`r` for a register,
/// `n` for a number), and its opcode where that is all it takes to encode them.
const STEPS: [(&str, &str, u8); 15] = [
    ("def_cfa", "rn", 0x0c),
    ("def_cfa_register", "r", 0x0d),
    ("def_cfa_offset", "n", 0x0e),
    ("adjust_cfa_offset", "n", 0x0e),
    ("llvm_def_aspace_cfa", "rnn", 0x30),
    ("offset", "rn", 0x05),
    ("rel_offset", "rn", 0x05),
    ("val_offset", "rn", 0x14),
    ("register", "rr", 0x09),
    ("restore", "r", 0x06),
    ("undefined", "r", 0x07),
    ("same_value", "r", 0x08),
    ("remember_state", "", 0x0a),
    ("restore_state", "", 0x0b),
    ("window_save", "", 0x2d),
];

/// What frames must agree in to share a common entry.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Common {
    /// With its encoding.
    personality: Option<(SymbolId, u8)>,
    data_encoding: Option<u8>,
    is_signal_handler: bool,
    is_simple: bool,
    return_column: Option<i64>,
}

enum Step {
    Bytes(Vec<u8>),
    Label(SymbolId),
}

struct Frame {
    common: Common,
    /// The language's own data for the function.
    data: Option<SymbolId>,
    start: Position,
    end: Position,
    steps: Vec<(Position, Step)>,
    cfa_offset: i64,
    location: Location,
}

#[derive(Default)]
pub struct Frames {
    closed: Vec<Frame>,
    open: Option<Frame>,
    /// Whether `.eh_frame` and `.debug_frame` are wanted, if the source says.
    sections: Option<[bool; 2]>,
}

/// The DWARF number of a register's name.
fn register_number(name: &[u8]) -> Option<i64> {
    let (file, digits) = name.split_first()?;
    Some(match (name, file, str::from_utf8(digits).ok()?.parse::<u16>().map(i64::from)) {
        (b"exec_lo", ..) => 1,
        (b"pc", ..) => PROGRAM_COUNTER,
        (b"exec", ..) => 17,
        (_, b's', Ok(index @ ..64)) => 32 + index,
        (_, b's', Ok(index @ ..106)) => 1024 + index,
        (_, b'v', Ok(index @ ..256)) => 2560 + index,
        (_, b'a', Ok(index @ ..256)) => 3072 + index,
        _ => return None,
    })
}

/// The size of a pointer in this encoding.
fn encoded_size(encoding: u8) -> Option<u8> {
    let size = match encoding & 0x0f {
        0 | 4 | 8 | 12 => 8,
        2 | 10 => 2,
        3 | 11 => 4,
        _ => return None,
    };
    matches!(encoding & 0x70, 0 | PC_RELATIVE).then_some(size)
}

impl Frame {
    fn encode(&mut self, name: &str, mut opcode: u8, mut operands: Vec<i64>) -> Vec<u8> {
        match (name, &mut operands[..]) {
            ("def_cfa" | "llvm_def_aspace_cfa", [_, offset, ..]) | ("def_cfa_offset", [offset]) => {
                self.cfa_offset = *offset
            }
            ("adjust_cfa_offset", [offset]) => {
                self.cfa_offset = self.cfa_offset.wrapping_add(*offset);
                *offset = self.cfa_offset;
            }
            ("restore", [register @ 0..64]) => return vec![0xc0 | *register as u8],
            ("offset" | "rel_offset" | "val_offset", [register, offset]) => {
                *offset = offset.wrapping_sub(if name == "rel_offset" { self.cfa_offset } else { 0 }) / DATA_UNIT;
                if *offset < 0 {
                    let mut bytes = vec![if name == "val_offset" { 0x15 } else { 0x11 }];
                    push_uleb128(&mut bytes, *register as u64);
                    push_leb128(&mut bytes, *offset, true, 0);
                    return bytes;
                }
                if name != "val_offset" && (0..64).contains(register) {
                    opcode = 0x80 | operands.remove(0) as u8;
                }
            }
            _ => {}
        }
        let mut bytes = vec![opcode];
        operands.into_iter().for_each(|operand| push_uleb128(&mut bytes, operand as u64));
        bytes
    }
}

impl Assembler<'_> {
    fn frame_register(&mut self, cursor: &mut Cursor<'_>) -> Result<i64> {
        if cursor.peek().is_ascii_digit() {
            return parse_constant(cursor, self);
        }
        let number = register_number(cursor.peek_name())
            .ok_or_else(|| cursor.error("expected a register that has a DWARF number"))?;
        cursor.name();
        Ok(number)
    }

    fn frame_sections(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        const NAMES: [&str; 2] = [".eh_frame", ".debug_frame"];
        let mut wanted = [false; 2];
        scan::each_operand(cursor, |cursor| {
            let index = NAMES.iter().position(|name| name.as_bytes() == cursor.peek_name());
            wanted[index.ok_or_else(|| cursor.error("expected `.eh_frame` or `.debug_frame`"))?] = true;
            cursor.name();
            Ok(())
        })?;
        self.dwarf.frames.sections = Some(wanted);
        let names: Vec<&str> = NAMES.into_iter().zip(wanted).filter(|it| it.1).map(|it| it.0).collect();
        self.echo_line(&[&"\t.cfi_sections ", &names.join(", ").as_str()]);
        Ok(())
    }

    /// Returns `false` if there is no directive of this name.
    pub fn frame_directive(&mut self, directive: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<bool> {
        let span = start..start + directive.len();
        let name = &directive[".cfi_".len()..];
        if name == b"sections" {
            return self.frame_sections(cursor).map(|()| true);
        }
        if name == b"startproc" {
            if self.dwarf.frames.open.is_some() {
                return Err(Error::new(span, "the frame before this one has no `.cfi_endproc`"));
            }
            let is_simple = cursor.peek_name() == b"simple" && !cursor.name().is_empty();
            self.echo_line(&[&"\t", &directive, &if is_simple { " simple" } else { "" }]);
            let (here, location) = (self.sections.position(), self.location(cursor, span));
            let common = Common { is_simple, ..Common::default() };
            self.budget.records += 4;
            self.dwarf.frames.open =
                Some(Frame { common, data: None, start: here, end: here, steps: Vec::new(), cfa_offset: 0, location });
            return Ok(true);
        }
        let mut frame = self
            .dwarf
            .frames
            .open
            .take()
            .ok_or_else(|| Error::new(span.clone(), "this needs a `.cfi_startproc` before it"))?;
        frame.end = self.sections.position();
        if self.sections.section_of(frame.end) != self.sections.section_of(frame.start) {
            self.dwarf.frames.open = (name != b"endproc").then_some(frame);
            return Err(Error::new(span, "the frame was started in another section"));
        }
        if name == b"endproc" {
            self.echo_line(&[&"\t", &directive]);
            self.dwarf.frames.closed.push(frame);
            return Ok(true);
        }
        let known = self.frame_step(&mut frame, directive, cursor);
        self.dwarf.frames.open = Some(frame);
        self.budget.records += 1;
        known
    }

    fn frame_step(&mut self, frame: &mut Frame, directive: &[u8], cursor: &mut Cursor<'_>) -> Result<bool> {
        let name = &directive[".cfi_".len()..];
        let mut shown = Vec::new();
        match name {
            b"signal_frame" => frame.common.is_signal_handler = true,
            b"return_column" => shown.push(frame.common.return_column.insert(self.frame_register(cursor)?).to_string()),
            b"escape" => {
                let mut bytes = Vec::new();
                scan::each_operand(cursor, |cursor| parse_constant(cursor, self).map(|byte| bytes.push(byte as u8)))?;
                self.budget.count_text(bytes.len());
                self.check_room(0, cursor.at..cursor.at)?;
                shown.extend(bytes.iter().filter(|_| self.echo.is_some()).map(|byte| format!("{byte:#04x}")));
                frame.steps.push((frame.end, Step::Bytes(bytes)));
            }
            b"label" => {
                let id = self.symbol_operand(cursor)?;
                frame.steps.push((frame.end, Step::Label(id)));
                self.echo_line(&[&"\t.cfi_label ", &id]);
                return Ok(true);
            }
            b"personality" | b"lsda" => return self.frame_pointer(frame, directive, cursor).map(|()| true),
            _ => {
                let Some(&(name, kinds, opcode)) = STEPS.iter().find(|step| step.0.as_bytes() == name) else {
                    return Ok(false);
                };
                let mut operands = Vec::new();
                for kind in kinds.bytes() {
                    if !operands.is_empty() {
                        cursor.expect(b',')?;
                    }
                    operands.push(if kind == b'r' {
                        self.frame_register(cursor)?
                    } else {
                        parse_constant(cursor, self)?
                    });
                }
                shown.extend(operands.iter().filter(|_| self.echo.is_some()).map(i64::to_string));
                let bytes = frame.encode(name, opcode, operands);
                frame.steps.push((frame.end, Step::Bytes(bytes)));
            }
        }
        self.echo_line(&[&"\t", &directive, &if shown.is_empty() { "" } else { " " }, &shown.join(", ").as_str()]);
        Ok(true)
    }

    /// `.cfi_personality` and `.cfi_lsda`.
    fn frame_pointer(&mut self, frame: &mut Frame, directive: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let number = parse_constant(cursor, self)?;
        if number == OMITTED {
            return Ok(());
        }
        let encoding = u8::try_from(number).ok().filter(|&encoding| encoded_size(encoding).is_some());
        let encoding =
            encoding.ok_or_else(|| Error::new(cursor.span_from(start), "unsupported encoding of a pointer"))?;
        cursor.expect(b',')?;
        let id = self.symbol_operand(cursor)?;
        self.symbols[id].held = true;
        match directive {
            b".cfi_lsda" => (frame.data, frame.common.data_encoding) = (Some(id), Some(encoding)),
            _ => frame.common.personality = Some((id, encoding)),
        }
        self.echo_line(&[&"\t", &directive, &" ", &number, &", ", &id]);
        Ok(())
    }

    pub(super) fn check_frames(&mut self) {
        if let Some(frame) = self.dwarf.frames.open.take() {
            self.error(frame.location, "this frame has no `.cfi_endproc`");
        }
    }

    /// Returns whether there are any.
    pub(super) fn emit_frames(&mut self) -> bool {
        let mut frames = std::mem::take(&mut self.dwarf.frames.closed);
        let name = |frame: &Frame| frame.common.personality.map(|(id, _)| self.symbols[id].name);
        frames.sort_by_key(|frame| {
            (
                name(frame),
                frame.common.data_encoding.unwrap_or(0),
                frame.common.is_signal_handler,
                frame.common.is_simple,
                frame.common.return_column.unwrap_or(i64::MAX),
            )
        });
        let [for_exceptions, for_debuggers] = self.dwarf.frames.sections.unwrap_or([true, false]);
        for (name, wanted, unwinds) in [(".eh_frame", for_exceptions, true), (".debug_frame", for_debuggers, false)] {
            if wanted && !frames.is_empty() {
                let section = self.usual_section(name.as_bytes());
                self.switch_section(section, 0);
                for group in frames.chunk_by(|one, other| !unwinds || one.common == other.common) {
                    let common = self.label_here();
                    self.with_length(|assembler| assembler.emit_common_entry(group[0].common, unwinds));
                    for frame in group {
                        let is_last = frames.last().is_some_and(|last| std::ptr::eq(last, frame));
                        self.with_length(|assembler| {
                            assembler.emit_frame(frame, common, unwinds);
                            assembler.emit_zeros_to(if unwinds && !is_last { 4 } else { ADDRESS_SIZE.into() });
                        });
                    }
                }
            }
        }
        !frames.is_empty()
    }

    fn emit_pointer(&mut self, id: SymbolId, encoding: u8) {
        let mut value = Value::symbol(id);
        if encoding & PC_RELATIVE != 0 {
            value = value.binary(Binary::Subtract, Value::symbol(self.label_here()));
        }
        self.emit_value(value, encoded_size(encoding).unwrap_or(ADDRESS_SIZE), None);
    }

    fn emit_common_entry(&mut self, common: Common, unwinds: bool) {
        let version = match self.dwarf.version {
            3 if !unwinds => 3,
            4.. if !unwinds => 4,
            _ => 1,
        };
        self.emit_integer(if unwinds { 0 } else { u64::MAX }, 4);
        let mut bytes = vec![version];
        let letters =
            [true, common.personality.is_some(), common.data_encoding.is_some(), true, common.is_signal_handler];
        bytes.extend(b"zPLRS".iter().zip(letters).filter(|letter| unwinds && letter.1).map(|letter| letter.0));
        bytes.extend(if version >= 4 { &[0, ADDRESS_SIZE, 0][..] } else { &[0] });
        bytes.extend([CODE_UNIT as u8, DATA_UNIT as u8]);
        match common.return_column.unwrap_or(PROGRAM_COUNTER) {
            column if version == 1 => bytes.push(column as u8),
            column => push_uleb128(&mut bytes, column as u64),
        }
        self.emit_bytes(&bytes);
        if unwinds {
            let personality_size = common.personality.and_then(|it| encoded_size(it.1)).map_or(0, |size| size + 1);
            self.emit_bytes(&[personality_size + u8::from(common.data_encoding.is_some()) + 1]);
            if let Some((id, encoding)) = common.personality {
                self.emit_bytes(&[encoding]);
                self.emit_pointer(id, encoding);
            }
            self.emit_bytes(common.data_encoding.as_slice());
            self.emit_bytes(&[PC_RELATIVE | SIGNED_32]);
        }
        self.emit_zeros_to(if unwinds { 4 } else { ADDRESS_SIZE.into() });
    }

    fn emit_frame(&mut self, frame: &Frame, common: SymbolId, unwinds: bool) {
        let (start, mut offset) = (self.label_at(frame.start), self.sections.offset_of(frame.start));
        let size = self.sections.offset_of(frame.end).saturating_sub(offset);
        if unwinds {
            let here = Value::symbol(self.label_here());
            self.emit_value(here.binary(Binary::Subtract, Value::symbol(common)), 4, None);
            self.emit_pointer(start, PC_RELATIVE | SIGNED_32);
            self.emit_integer(size, 4);
            self.emit_bytes(&[frame.common.data_encoding.and_then(encoded_size).unwrap_or(0)]);
            if let Some((id, encoding)) = frame.data.zip(frame.common.data_encoding) {
                self.emit_pointer(id, encoding);
            }
        } else {
            self.emit_value(Value::symbol(common), 4, None);
            self.emit_pointer(start, 0);
            self.emit_integer(size, ADDRESS_SIZE);
        }
        for (position, step) in &frame.steps {
            let before = std::mem::replace(&mut offset, self.sections.offset_of(*position));
            match offset.saturating_sub(before) / CODE_UNIT {
                0 => {}
                units @ ..0x40 => self.emit_integer(0x40 | units, 1),
                units @ ..0x100 => self.emit_integer(units << 8 | 2, 2),
                units @ ..0x1_0000 => self.emit_integer(units << 8 | 3, 3),
                units => self.emit_integer(units << 8 | 4, 5),
            }
            match step {
                Step::Bytes(bytes) => self.emit_bytes(bytes),
                Step::Label(id) => self.place_debug_label(*id),
            }
        }
    }
}
