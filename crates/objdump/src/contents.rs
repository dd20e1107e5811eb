//! Bytes shown as bytes: `--full-contents`, and data among code.

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::SHT_NOBITS;
use gfxasm_disasm::stream::Stream;
use gfxasm_syntax::Line;

use crate::{ListedFile, Result};

pub fn sections(file: ListedFile, out: &mut Stream) -> Result {
    for section in file.sections().filter(|section| section.size != 0) {
        writeln!(out, "Contents of section {}:", Printable(section.name))?;
        if section.kind == SHT_NOBITS {
            let (start, end) = (section.address, section.address.wrapping_add(section.size));
            writeln!(out, "<skipping contents of bss section at [{start:04x}, {end:04x})>")?;
        }
        for (index, row) in (0..).zip(section.data.chunks(16)) {
            write!(out, " {:04x}", section.address.wrapping_add(16 * index))?;
            out.text.line(|line| {
                for word in row.chunks(4) {
                    line.byte(b' ');
                    word.iter().for_each(|&byte| digits(line, byte));
                }
                line.spaces(38 - line.len());
                characters(line, row);
            });
        }
    }
    Ok(())
}

/// The bytes of an object symbol in a code section.
pub fn data(address: u64, bytes: &[u8], out: &mut Stream) -> Result {
    for (index, row) in (0..).zip(bytes.chunks(8)) {
        write!(out, "{:8x}:", address.wrapping_add(8 * index))?;
        out.text.line(|line| {
            for &byte in row {
                line.byte(b' ');
                digits(line, byte);
            }
            line.spaces(33 - line.len());
            characters(line, row);
        });
    }
    Ok(())
}

fn digits(line: &mut Line, byte: u8) {
    line.text([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
}

fn characters(line: &mut Line, bytes: &[u8]) {
    bytes.iter().for_each(|&byte| line.byte(if matches!(byte, b' '..=b'~') { byte } else { b'.' }));
    line.byte(b'\n');
}
