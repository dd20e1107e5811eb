//! `llvm-mc -disassemble`: instructions from bytes written as numbers.

use std::ops::Range;

use gfxasm_syntax::expr::token::digit_value;
use gfxasm_syntax::{Cursor, Error, Printer};

use crate::assembler::Assembler;
use crate::instruction::push_encoding;
use crate::sources::{Reason, Spot};
use crate::{Assembly, Options, Product, Severity, scan};

/// Prints the instructions that `source` lists the bytes of. With `packed`, the bytes are pairs of hexadecimal digits.
pub fn disassemble(source: &[u8], options: &Options, packed: bool) -> Assembly {
    let arena = bumpalo::Bump::new();
    let mut assembler = Assembler::new(options, &arena);
    assembler.open_first_section();
    let mut reader = Reader {
        printer: assembler.instructions.printer.clone(),
        encodings: options.product == Product::Text { encodings: true },
        out: Default::default(),
        bytes: Vec::new(),
        places: Vec::new(),
        in_block: false,
    };
    match assembler.add_file(options.name.clone(), source) {
        Ok((origin, text)) => {
            assembler.sources.push(origin, Reason::File, Spot::default());
            reader.read(&mut assembler, text, packed);
        }
        Err(why) => assembler.error(None, why),
    }
    let failed = assembler.failed;
    Assembly { output: reader.out.into_bytes(), diagnostics: assembler.messages.all, failed, ..Assembly::default() }
}

struct Reader {
    printer: Printer,
    encodings: bool,
    out: gfxasm_syntax::Text,
    bytes: Vec<u8>,
    /// Where each byte stands in the source.
    places: Vec<u32>,
    /// Between `[` and `]`, where bytes that are no instruction make the run fail.
    in_block: bool,
}

fn ends_number(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b'#' | b'[' | b']')
}

impl Reader {
    fn read(&mut self, assembler: &mut Assembler<'_>, text: &[u8], packed: bool) {
        let error = |assembler: &mut Assembler<'_>, span: Range<usize>, message: &str| {
            assembler.report(Severity::Error, &Cursor::new(text), &Error::new(span, message));
        };
        let mut at = 0;
        while let Some(&first) = text.get(at).filter(|_| !assembler.messages.has_enough) {
            let start = at;
            at += 1;
            match first {
                b'#' => at += memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len() - at),
                b'[' | b']' => {
                    self.print_all(assembler, text);
                    if std::mem::replace(&mut self.in_block, first == b'[') == self.in_block {
                        error(assembler, start..at, "`[` and `]` must take turns");
                    }
                }
                _ if ends_number(first) => {}
                _ => {
                    let longest = if packed { 2 } else { usize::MAX };
                    at = start + text[start..].iter().take(longest).take_while(|&&byte| !ends_number(byte)).count();
                    match byte_value(&text[start..at], packed) {
                        Some(byte) => {
                            self.bytes.push(byte);
                            self.places.push(start as u32);
                        }
                        None => {
                            error(assembler, start..at, "expected a byte");
                            at += memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len() - at);
                            self.bytes.clear();
                            self.places.clear();
                        }
                    }
                }
            }
        }
        self.print_all(assembler, text);
        if self.in_block {
            error(assembler, text.len()..text.len(), "a `[` has no `]`");
        }
    }

    fn print_all(&mut self, assembler: &mut Assembler<'_>, text: &[u8]) {
        let mut at = 0;
        while at < self.bytes.len() {
            let line = self.out.len();
            self.out.push("\t");
            let decoded = self.printer.isa.decode(&self.bytes[at..]).ok();
            let Some(instruction) = decoded.filter(|instruction| self.printer.llvm(instruction, None, &mut self.out))
            else {
                self.out.truncate(line);
                let place = self.places[at] as usize;
                assembler.warn(&Cursor::new(text), place..place, "invalid instruction encoding");
                assembler.failed |= self.in_block;
                at = if self.in_block { self.bytes.len() } else { at + 4 };
                continue;
            };
            if self.encodings {
                let encoded = self.printer.llvm_encoding(&instruction);
                push_encoding(&mut self.out, line, encoded.words().iter().flat_map(|word| word.to_le_bytes()), 0..0);
            }
            self.out.push("\n");
            at += instruction.size();
        }
        self.bytes.clear();
        self.places.clear();
    }
}

fn byte_value(text: &[u8], packed: bool) -> Option<u8> {
    if packed {
        let digits = <[u8; 2]>::try_from(text).ok()?.map(digit_value);
        return (digits[0].max(digits[1]) < 16).then(|| digits[0] << 4 | digits[1]);
    }
    let mut cursor = Cursor::new(text);
    scan::integer(&mut cursor).ok().filter(|_| cursor.at == text.len())
}
