//! Reading one part of a source ahead, without knowing what comes before it.
//!
//! Instructions and data that name no symbol give the same bytes wherever they stand. Whether they are assembled at all
//! is not known here: a passage counts only if the expander comes to its start.

use std::ops::Range;

use gfxasm_isa::Isa;
use gfxasm_syntax::expr::{ExprValue, SymbolId, SymbolProbe, Symbols};
use gfxasm_syntax::{Cursor, Parsed, Parser, Result};

use crate::environment::{Environment, LineSpan, Reason};
use crate::options::Options;
use crate::parse::{Operands, data};
use crate::scan::{self, Excerpt};
use crate::statement::{EncodedLine, Receiver, Statement};

/// What was made of one part. It is used again for another, so that its memory stays mapped.
#[derive(Default)]
pub struct Passages {
    pub all: Vec<Passage>,
    pub lines: Vec<EncodedLine>,
    pub bytes: Vec<u8>,
}

/// Statements that follow each other, and do nothing but append bytes.
#[derive(Clone, Default)]
pub struct Passage {
    /// From the start of the first to the end of the last.
    pub text: Range<usize>,
    pub lines: Range<usize>,
    pub bytes: Range<usize>,
    /// The highest of its lines'.
    pub next_free: [u16; 3],
}

/// Takes plain bytes, and notes if a statement has asked for more than that.
struct Collector<'p> {
    bytes: &'p mut Vec<u8>,
    symbols: SymbolProbe,
    is_spoilt: bool,
}

impl Receiver for Collector<'_> {
    fn accept(&mut self, statement: Statement<'_>, _: Excerpt<'_>) -> Result<()> {
        match statement {
            Statement::Value(ExprValue::Constant(value), size, _) => {
                self.bytes.extend(&value.to_le_bytes()[..size.into()])
            }
            Statement::Bytes(bytes) => self.bytes.extend_from_slice(bytes),
            _ => self.is_spoilt = true,
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, parsed: &mut Parsed, _: &Isa, _: Excerpt<'_>) {
        self.is_spoilt |= parsed.has_extras();
        parsed.forget_extras();
        parsed.instruction.write_to(self.bytes);
    }

    fn symbols(&mut self) -> &mut dyn Symbols {
        &mut self.symbols
    }

    fn symbol(&mut self, _: &[u8], _: bool) -> SymbolId {
        self.is_spoilt = true;
        SymbolId(0)
    }
}

impl Passages {
    /// Reads the lines that start `within` the source.
    pub fn read(&mut self, source: &[u8], within: Range<usize>, (parser, isa): (&mut Parser, &Isa), options: &Options) {
        self.all.clear();
        self.lines.clear();
        self.bytes.clear();
        let Some(first) = memchr::memchr(b'\n', &source[within.clone()]).map(|at| within.start + at) else { return };
        // A comment or a string that goes on beyond the last line is an error here, and so is left to the expander.
        let text =
            &source[..memchr::memchr(b'\n', &source[within.end..]).map_or(source.len(), |at| within.end + at + 1)];
        let arena = bumpalo::Bump::new();
        let env = &Environment::new(options, &arena);
        let origin = env.sources_mut().add_file(String::new(), text);
        env.sources_mut().push(origin, Reason::File, LineSpan::default());
        let mut out = Collector { bytes: &mut self.bytes, symbols: SymbolProbe::default(), is_spoilt: false };
        let (mut cursor, mut open, mut parsed) = (Cursor { text, at: first }, None, parser.blank());
        while scan::to_next_statement(&mut cursor, text.len()) {
            let (start, first_byte, mut next_free) = (cursor.at, out.bytes.len(), [0; 3]);
            let (head, is_right) = match scan::usual_instruction(&mut cursor, parser) {
                Some((mnemonic, head)) => {
                    let is_right = parser.first_try(mnemonic, &mut cursor, &mut out.symbols, &mut parsed);
                    out.instruction(&mut parsed, isa, head);
                    next_free = parsed.next_free;
                    (head, is_right)
                }
                None => {
                    let (name, head) = (cursor.name(), scan::since(&cursor, start));
                    let mut line = Operands { cursor, head, env, out: &mut out };
                    let result = (!line.at_definition()).then(|| data::plain(name, &mut line)).flatten();
                    cursor.at = line.at;
                    (head, matches!(result, Some(Ok(()))))
                }
            };
            let is_spoilt = std::mem::take(&mut out.is_spoilt) | out.symbols.was_asked();
            if is_spoilt || !is_right || !cursor.at_end() || out.bytes.len() == first_byte {
                out.bytes.truncate(first_byte);
                self.all.extend(open.take());
                cursor.at = start + 1;
                scan::skip_line(&mut cursor);
                continue;
            }
            let (line, end) = (self.lines.len(), out.bytes.len());
            let passage =
                open.get_or_insert(Passage { text: start..0, lines: line..0, bytes: first_byte..0, next_free });
            (passage.text.end, passage.lines.end, passage.bytes.end) = (cursor.at, line + 1, end);
            passage.next_free = std::array::from_fn(|file| passage.next_free[file].max(next_free[file]));
            let (offset, name_length) = ((first_byte - passage.bytes.start) as u32, head.width() as u16);
            self.lines.push(EncodedLine { start: start as u32, offset, name_length, next_free });
        }
        self.all.extend(open);
    }
}

#[cfg(test)]
mod tests {
    use gfxasm_syntax::Dialect;
    use gfxasm_target::Processor;

    use super::*;

    #[test]
    fn a_passage_ends_at_any_line_that_needs_more_than_its_text() {
        let source = "s_nop 9\n\ts_nop 1 ; one\n\n.byte 2, 3\ns_branch far\nv_mov_b32 v7, s2\n.byte late\nnear:\n\
                      s_nop 4\n; The line that starts after the end is left to the next part.\ns_nop 5\n";
        let isa = Isa::new(Processor::named("gfx900").unwrap());
        let (mut read, mut parser) = (Passages::default(), Parser::new(isa, Dialect::Gfxasm));
        read.read(source.as_bytes(), 0..source.len() - 20, (&mut parser, &isa), &Options::new("in.s"));
        let found = read.all.iter().map(|it| (&source[it.text.clone()], &read.bytes[it.bytes.clone()], it.next_free));
        let expected: [(&str, &[u8], _); 3] = [
            ("s_nop 1 ; one\n\n.byte 2, 3", &[1, 0, 0x80, 0xbf, 2, 3], [0; 3]),
            ("v_mov_b32 v7, s2", &[2, 2, 0x0e, 0x7e], [3, 8, 0]),
            ("s_nop 4", &[4, 0, 0x80, 0xbf], [0; 3]),
        ];
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }
}
