//! `llvm-mc -disassemble`: instructions from bytes written as numbers.

use gfxasm_syntax::expr::token::digit_value;
use gfxasm_syntax::{Cursor, Error, Printer, Text};

use crate::diagnostic::Severity;
use crate::environment::{Env, Environment, LineSpan, Reason};
use crate::options::{Options, Product};
use crate::sinks::{Assembly, push_encoding};
use crate::{scan, statement};

/// Prints the instructions that `source` lists the bytes of. With `packed`, the bytes are pairs of hexadecimal digits.
pub fn disassemble(source: &[u8], options: &Options, packed: bool) -> Assembly {
    let arena = bumpalo::Bump::new();
    let env = Environment::new(options, &arena);
    let mut reader = ByteReader::default();
    match env.add_file(options.name.clone(), source) {
        Ok((origin, text)) => {
            env.sources_mut().push(origin, Reason::File, LineSpan::default());
            reader.read(&env, text, packed);
        }
        Err(why) => env.error(None, why),
    }
    let failed = env.failed() || reader.has_bad_block;
    Assembly { output: reader.out.into_bytes(), diagnostics: env.take_diagnostics(), failed, ..Assembly::default() }
}

#[derive(Default)]
struct ByteReader {
    out: Text,
    bytes: Vec<u8>,
    /// Where each byte stands in the source.
    places: Vec<u32>,
    /// Between `[` and `]`, where bytes that are no instruction make the run fail.
    in_block: bool,
    has_bad_block: bool,
}

fn ends_number(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\r' | b'\n' | b',' | b'#' | b'[' | b']')
}

impl ByteReader {
    fn read(&mut self, env: Env<'_>, text: &[u8], packed: bool) {
        let error = |span, message: &str| env.report(Severity::Error, text, &Error::new(span, message));
        let mut at = 0;
        while let Some(&first) = text.get(at).filter(|_| !env.has_enough()) {
            let start = at;
            at += 1;
            match first {
                b'#' => at += memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len() - at),
                b'[' | b']' => {
                    self.print_all(env, text);
                    if std::mem::replace(&mut self.in_block, first == b'[') == self.in_block {
                        error(start..at, "`[` and `]` must take turns");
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
                            error(start..at, "expected a byte");
                            at += memchr::memchr(b'\n', &text[at..]).unwrap_or(text.len() - at);
                            self.bytes.clear();
                            self.places.clear();
                        }
                    }
                }
            }
        }
        self.print_all(env, text);
        if self.in_block {
            error(text.len()..text.len(), "a `[` has no `]`");
        }
    }

    fn print_all(&mut self, env: Env<'_>, text: &[u8]) {
        let printer = Printer::new(statement::isa_of(&env.options.settings));
        let mut at = 0;
        while at < self.bytes.len() {
            let line = self.out.len();
            self.out.push("\t");
            let decoded = printer.isa.decode(&self.bytes[at..]).ok();
            let Some(instruction) = decoded.filter(|instruction| printer.llvm(instruction, None, &mut self.out)) else {
                self.out.truncate(line);
                let place = self.places[at] as usize;
                env.report(Severity::Warning, text, &Error::new(place..place, "invalid instruction encoding"));
                self.has_bad_block |= self.in_block;
                at = if self.in_block { self.bytes.len() } else { at + 4 };
                continue;
            };
            if env.options.product == (Product::Text { encodings: true }) {
                let encoded = printer.llvm_encoding(&instruction);
                push_encoding(
                    &mut self.out,
                    line,
                    env.options.comment_column.into(),
                    encoded.words().iter().flat_map(|word| word.to_le_bytes()),
                    0..0,
                );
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
