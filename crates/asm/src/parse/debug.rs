//! `.file`, `.loc` and the `.cfi_*` directives.

use gfxasm_syntax::Result;
use gfxasm_syntax::expr::token;

use super::Operands;
use crate::statement::{DebugFile, FrameStep, LocRow, Receiver, Statement};
use crate::{limits, scan};

/// The encoding that stands for no pointer.
const OMITTED: i64 = 0xff;

/// Each directive that is an instruction of a frame's program: its name after `.cfi_`, its operands (`r` for a
/// register, `n` for a number), and its opcode.
const RULES: [(&str, &str, u8); 19] = [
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
    ("llvm_register_pair", "rrnrn", 0x10),
    ("llvm_vector_registers", "rrnn", 0x10),
    ("llvm_vector_offset", "rnrnn", 0x10),
    ("llvm_vector_register_mask", "rrnrn", 0x10),
];

pub fn file(line: &mut Operands<impl Receiver>) -> Result<()> {
    if !line.peek().is_ascii_digit() {
        // On this target, the name of the source leaves no trace.
        return token::string(line).map(drop);
    }
    let (number, at) = (scan::integer(line)?, line.since(line.head.start));
    let mut file = DebugFile { name: token::string(line)?.into(), ..DebugFile::default() };
    if line.peek() == b'"' {
        file.directory = std::mem::replace(&mut file.name, token::string(line)?.into());
    }
    while !line.at_end() {
        let unexpected = line.cursor;
        match line.name() {
            b"md5" => file.checksum = Some(scan::integer(line)?),
            b"source" => file.source = Some(token::string(line)?.into()),
            _ => return Err(unexpected.error("expected `md5` or `source`")),
        }
    }
    if number > limits::FILE_NUMBER {
        return Err(at.error(format!("a file's number may be at most {}", limits::FILE_NUMBER)));
    }
    line.out.accept(Statement::File(number, &file), at)
}

/// `.loc`.
pub fn row(line: &mut Operands<impl Receiver>, is_inside_statement: &mut bool) -> Result<()> {
    let start = line.at;
    let mut row = LocRow { file: scan::integer(line)?, is_inside_statement: *is_inside_statement, ..LocRow::default() };
    let file = line.since(start);
    let mut optional = || if line.peek().is_ascii_digit() { scan::integer::<u32>(line) } else { Ok(0) };
    (row.line, row.column) = (optional()?, optional()? as u16);
    while !line.at_end() {
        let (unexpected, name) = (line.cursor, line.name());
        let mut operand = |most: i64| match line.constant()? {
            value if (0..=most).contains(&value) => Ok(value),
            _ => Err(line.since(unexpected.at).error(format!("this must be from 0 to {most}"))),
        };
        match (name, LocRow::MARKS.iter().position(|mark| mark.0.as_bytes() == name)) {
            (_, Some(mark)) => row.marks[mark] = true,
            (b"is_stmt", _) => row.is_inside_statement = operand(1)? == 0,
            (b"isa", _) => row.isa = operand(u8::MAX.into())? as u8,
            (b"discriminator", _) => row.discriminator = operand(u32::MAX.into())? as u32,
            _ => return Err(unexpected.error("unknown option of `.loc`")),
        }
    }
    *is_inside_statement = row.is_inside_statement;
    line.out.accept(Statement::Line(row), file)
}

/// Takes a register's DWARF number or its name.
fn register(line: &mut Operands<impl Receiver>) -> Result<i64> {
    if line.peek().is_ascii_digit() {
        return line.constant();
    }
    let (unexpected, name) = (line.cursor, line.name());
    let index = name.get(1..).and_then(|digits| str::from_utf8(digits).ok()?.parse::<u16>().ok());
    Ok(match (name, index.map(i64::from)) {
        (b"exec_lo", _) => 1,
        (b"pc", _) => FrameStep::PROGRAM_COUNTER,
        (b"exec", _) => 17,
        ([b's', ..], Some(index @ ..64)) => 32 + index,
        ([b's', ..], Some(index @ ..106)) => 1024 + index,
        ([b'v', ..], Some(index @ ..256)) => 2560 + index,
        ([b'a', ..], Some(index @ ..256)) => 3072 + index,
        _ => return Err(unexpected.error("expected a register that has a DWARF number")),
    })
}

/// Gives `None` if there is no directive of this name.
pub fn frame(line: &mut Operands<impl Receiver>, directive: &[u8]) -> Result<Option<()>> {
    let (start, mut bytes, mut numbers) = (line.at, Vec::new(), Vec::new());
    let step = match &directive[".cfi_".len()..] {
        b"sections" => {
            let mut wanted = [false; 2];
            line.each(|line, _| {
                let index = FrameStep::SECTIONS.iter().position(|name| name.as_bytes() == line.peek_name());
                wanted[index.ok_or_else(|| line.error("expected `.eh_frame` or `.debug_frame`"))?] = true;
                line.name();
                Ok(())
            })?;
            FrameStep::Sections(wanted)
        }
        b"startproc" => FrameStep::Start { is_simple: line.peek_name() == b"simple" && !line.name().is_empty() },
        b"endproc" => FrameStep::End,
        b"signal_frame" => FrameStep::SignalFrame,
        b"return_column" => FrameStep::ReturnColumn(register(line)?),
        b"label" => FrameStep::Label(line.symbol_at(true)?.0),
        b"escape" => {
            line.each(|line, _| line.constant().map(|byte| bytes.push(byte as u8)))?;
            FrameStep::Escape(&bytes)
        }
        name @ (b"personality" | b"lsda") => {
            let encoding = match line.constant()? {
                OMITTED => return Ok(Some(())),
                encoding @ 0..OMITTED if FrameStep::pointer_size(encoding as u8).is_some() => encoding as u8,
                _ => return Err(line.since(start).error("unsupported encoding of a pointer")),
            };
            line.expect(b',')?;
            (if name == b"lsda" { FrameStep::LanguageData } else { FrameStep::Personality })(line.symbol()?, encoding)
        }
        name => {
            let Some(&(_, kinds, opcode)) = RULES.iter().find(|rule| rule.0.as_bytes() == name) else {
                return Ok(None);
            };
            // `.cfi_llvm_vector_registers` has any number of register, lane and size.
            let more = if name == b"llvm_vector_registers" { &kinds[1..] } else { "" };
            for (index, kind) in kinds.bytes().chain(more.bytes().cycle()).enumerate() {
                if index >= kinds.len() && kind == b'r' && line.at_end() {
                    break;
                }
                if !numbers.is_empty() {
                    line.expect(b',')?;
                }
                numbers.push(if kind == b'r' { register(line)? } else { line.constant()? });
            }
            FrameStep::Rule(opcode, &numbers)
        }
    };
    line.out.accept(Statement::Frame(step, directive), line.head).map(Some)
}
