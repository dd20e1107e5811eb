//! The directives of HSA and PAL metadata, and the notes that they become.

use std::collections::BTreeMap;
use std::ops::Range;

use gfxasm_codeobj::consts::*;

use gfxasm_descriptor::note_text;
use gfxasm_metadata::{Document, Manner, hsa, pal, v2};
use gfxasm_syntax::{Cursor, Error, Result};
use gfxasm_target::Os;

use super::{Home, block, target};
use crate::assembler::Assembler;
use crate::{Severity, scan};

/// PAL metadata waits for the end of the source: a later block replaces it, and later pairs add to it.
#[derive(Default)]
pub enum Pal {
    #[default]
    None,
    Pairs(BTreeMap<u32, u32>),
    /// MessagePack.
    Document(Vec<u8>),
}

/// Appends a record to `.note`, unless the product is text.
pub fn emit_note(assembler: &mut Assembler<'_>, owner: &str, kind: u32, data: &[u8]) {
    if assembler.echo.is_some() {
        return;
    }
    let flags = if assembler.settings.os() == Os::Hsa { SHF_ALLOC } else { 0 };
    let section = assembler.section(b".note", SHT_NOTE, flags, 0);
    // The padding after the owner's name is also its final zero.
    let numbers = [owner.len() as u32 + 1, data.len() as u32, kind].map(u32::to_le_bytes);
    let head = [numbers.as_flattened(), owner.as_bytes()].concat();
    assembler.in_section(section, |assembler| {
        for part in [&head, data] {
            assembler.emit_bytes(part);
            assembler.emit_zeros_to(4);
        }
    });
}

fn echo(assembler: &mut Assembler<'_>, print: impl FnOnce(&mut Vec<u8>)) {
    if assembler.echo.is_some() {
        let mut text = Vec::new();
        print(&mut text);
        assembler.echo_line(&[&text.trim_ascii_end()]);
    }
}

/// Reads a note in the comment that comes next.
fn read_manner(cursor: &Cursor<'_>) -> Result<Manner> {
    let note = note_text(cursor.text.get(cursor.at..).unwrap_or_default());
    note.map_or(Ok(Manner::default()), Manner::parse).map_err(|why| cursor.error(why))
}

/// A block's text, and how it is to be taken.
struct Yaml<'a> {
    text: &'a [u8],
    span: Range<usize>,
    manner: Manner,
}

impl<'a> Yaml<'a> {
    fn read(assembler: &Assembler<'_>, start: usize, cursor: &mut Cursor<'a>, end: &str) -> Result<Yaml<'a>> {
        let manner = read_manner(cursor);
        let mut first = *cursor;
        let mut span = block::read_text(assembler, cursor, start, end)?;
        if first.at_end() {
            scan::skip_line(&mut first);
            span.start = (first.at + 1).min(span.end);
        }
        Ok(Yaml { text: &cursor.text[span.clone()], span, manner: manner? })
    }

    /// `as` reports each error on its own line. llvm-mc has one for the block, after its end.
    fn report(
        &self,
        assembler: &mut Assembler<'_>,
        cursor: &Cursor<'_>,
        errors: Vec<gfxasm_metadata::Error>,
    ) -> Result<()> {
        for error in errors {
            let at = self.span.start + error.at;
            let length = cursor.text[at..].iter().take_while(|byte| !b" \t\r\n,:]}".contains(byte)).count();
            if !assembler.is_llvm() {
                assembler.report(Severity::Error, cursor, &Error::new(at..at + length, error.message));
                continue;
            }
            let (place, end) =
                (assembler.location(cursor, at..at + length), assembler.location(cursor, cursor.at..cursor.at));
            let note = assembler.note(place, "the fault is here");
            if let Some(diagnostic) =
                assembler.diagnose(Severity::Error, Some(end), format!("invalid metadata: {error}"))
            {
                diagnostic.notes.push(note);
            }
            break;
        }
        Ok(())
    }
}

pub fn hsa_block(assembler: &mut Assembler<'_>, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let yaml = Yaml::read(assembler, start, cursor, hsa::END)?;
    let encoded = hsa::read(yaml.text, yaml.manner, !assembler.is_llvm()).and_then(|document| {
        let bytes = yaml.manner.encode(&document).map_err(|error| vec![error])?;
        Ok((document, bytes))
    });
    let (document, bytes) = match encoded {
        Ok(encoded) => encoded,
        Err(errors) => return yaml.report(assembler, cursor, errors),
    };
    let is_compared = assembler.settings.has_processor && !yaml.manner.is_as_written;
    if let Some(conflict) = hsa::target_conflict(&document, assembler.settings.id).filter(|_| is_compared) {
        let at = yaml.span.start + conflict.at;
        let severity = if assembler.is_llvm() { Severity::Warning } else { Severity::Error };
        assembler.report(severity, cursor, &Error::new(at..at, conflict.message));
    }
    echo(assembler, |out| hsa::print(out, &document, yaml.manner));
    drop(document);
    emit_note(assembler, "AMDGPU", NT_AMDGPU_METADATA, &bytes);
    Ok(())
}

pub fn v2_block(assembler: &mut Assembler<'_>, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let yaml = Yaml::read(assembler, start, cursor, v2::END)?;
    let text = match if yaml.manner.is_as_written { Ok(yaml.text.to_vec()) } else { v2::normalize(yaml.text) } {
        Ok(text) => text,
        Err(errors) => return yaml.report(assembler, cursor, errors),
    };
    echo(assembler, |out| {
        yaml.manner.start_block(out, v2::START);
        out.extend([&text[..], b"\t", v2::END.as_bytes()].concat());
    });
    emit_note(assembler, "AMD", NT_AMD_HSA_METADATA, &text);
    Ok(())
}

pub fn pal_block(assembler: &mut Assembler<'_>, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let yaml = Yaml::read(assembler, start, cursor, pal::END)?;
    // The block is allowed on any OS, but where nothing has named one it means PAL.
    let _ = target::require(assembler, Home::Pal);
    match pal::read(yaml.text, yaml.manner).and_then(|document| Ok((yaml.manner.encode(&document)?, document))) {
        Err(error) => return yaml.report(assembler, cursor, vec![error]),
        Ok((bytes, document)) if yaml.manner.is_as_written => {
            echo(assembler, |out| pal::print(out, document, yaml.manner));
            emit_note(assembler, "AMDGPU", NT_AMDGPU_METADATA, &bytes);
        }
        Ok((bytes, _)) => assembler.amdgpu.pal = Pal::Document(bytes),
    }
    Ok(())
}

pub fn pal_pairs(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let mut pairs = Vec::new();
    while pairs.is_empty() || cursor.eat(b',') {
        let register = target::word(assembler, cursor)?;
        if !cursor.eat(b',') {
            return Err(cursor.error("expected `,` and the register's value"));
        }
        pairs.push((register, target::word(assembler, cursor)?));
    }
    let manner = read_manner(cursor)?;
    if manner.is_as_written {
        echo(assembler, |out| pal::print_pairs(out, pairs.iter().copied(), manner));
        emit_note(assembler, "AMD", NT_AMD_PAL_METADATA, &pal::pairs_to_bytes(pairs));
        return Ok(());
    }
    let mut registers = match std::mem::take(&mut assembler.amdgpu.pal) {
        Pal::None => BTreeMap::new(),
        Pal::Pairs(registers) => registers,
        Pal::Document(bytes) => {
            Document::from_msgpack(&bytes).map(|(document, _)| pal::registers_of(&document)).unwrap_or_default()
        }
    };
    pairs.into_iter().for_each(|(register, value)| *registers.entry(register).or_default() |= value);
    assembler.amdgpu.pal = Pal::Pairs(registers);
    Ok(())
}

pub fn emit_pal(assembler: &mut Assembler<'_>) {
    match std::mem::take(&mut assembler.amdgpu.pal) {
        Pal::None => {}
        Pal::Pairs(registers) => {
            echo(assembler, |out| pal::print_pairs(out, registers.clone(), Manner::default()));
            emit_note(assembler, "AMD", NT_AMD_PAL_METADATA, &pal::pairs_to_bytes(registers));
        }
        Pal::Document(bytes) => {
            echo(assembler, |out| {
                if let Ok((document, _)) = Document::from_msgpack(&bytes) {
                    pal::print(out, document, Manner::default());
                }
            });
            emit_note(assembler, "AMDGPU", NT_AMDGPU_METADATA, &bytes);
        }
    }
}
