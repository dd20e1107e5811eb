//! Reading one part of a source ahead, without knowing what comes before it.
//!
//! Instructions and data that name no symbol give the same bytes wherever they stand. Whether they are assembled at all
//! is not known here: a passage counts only if the expander comes to its start.

use std::ops::Range;

use gfxasm_isa::Isa;
use gfxasm_syntax::expr::{ExprValue, SymbolId, SymbolProbe, Symbols};
use gfxasm_syntax::{Cursor, Parsed, Parser, Result};

use crate::environment::{Env, Environment, LineSpan, Reason};
use crate::options::Options;
use crate::parse::{Operands, block, data};
use crate::scan::{self, Excerpt};
use crate::statement::{EncodedLine, KernelBlock, Receiver, Statement, goes_beyond, higher_counts};

/// What was made of one part. It is used again for another, so that its memory stays mapped.
#[derive(Default)]
pub struct Passages {
    pub all: Vec<Passage>,
    pub rising: Vec<EncodedLine>,
    pub bytes: Vec<u8>,
}

/// Statements that follow each other, and do nothing but append bytes.
pub struct Passage {
    /// From the start of the first to the end of the last.
    pub text: Range<usize>,
    pub count: u64,
    pub bytes: Range<usize>,
    /// These two are as in [`EncodedLines`](crate::statement::EncodedLines).
    pub counted: [u16; 3],
    pub rising: Range<usize>,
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

    fn instruction(&mut self, _: &mut Parsed, _: &Isa, _: Excerpt<'_>) {
        self.is_spoilt = true;
    }

    fn symbols(&mut self) -> &mut dyn Symbols {
        &mut self.symbols
    }

    fn symbol(&mut self, _: &[u8], _: bool) -> SymbolId {
        self.is_spoilt = true;
        SymbolId(0)
    }
}

impl Collector<'_> {
    /// Takes a statement that is plain data, and gives its end.
    #[inline(never)]
    fn take_data(&mut self, mut cursor: Cursor<'_>, env: Env<'_>) -> Option<usize> {
        let (start, length) = (cursor.at, self.bytes.len());
        let (name, head) = (cursor.name(), scan::since(&cursor, start));
        let mut line = Operands { cursor, head, env, out: self };
        let result = (!line.at_definition()).then(|| data::plain(name, &mut line)).flatten()?;
        let end = (result.is_ok() && line.at_end()).then_some(line.at);
        let is_spoilt = std::mem::take(&mut self.is_spoilt) | self.symbols.was_asked();
        let end = end.filter(|_| !is_spoilt && self.bytes.len() > length);
        if end.is_none() {
            self.bytes.truncate(length);
        }
        end
    }
}

impl Passages {
    /// Reads the lines that start `within` the source.
    pub fn read(&mut self, source: &[u8], within: Range<usize>, parser: &mut Parser, options: &Options) {
        self.all.clear();
        self.rising.clear();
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
        let (mut cursor, mut parsed, mut counted) = (Cursor { text, at: first }, parser.blank(), [0; 3]);
        while scan::to_next_statement(&mut cursor, text.len()) {
            let (first_byte, first_rising, first_counted) = (out.bytes.len(), self.rising.len(), counted);
            let (first, mut end, mut count) = (cursor.at, cursor.at, 0);
            loop {
                let (start, length) = (cursor.at, out.bytes.len());
                if let Some((mnemonic, head)) = scan::usual_instruction(&mut cursor, parser) {
                    // An operand that starts with a point is nearly always a label.
                    let is_right =
                        cursor.peek() != b'.' && parser.first_try(mnemonic, &mut cursor, &mut out.symbols, &mut parsed);
                    if out.symbols.was_asked() | !is_right | parsed.has_extras() || !cursor.at_end() {
                        parsed.forget_extras();
                        cursor.at = start;
                        break;
                    }
                    parsed.instruction.write_to(out.bytes);
                    if goes_beyond(&parsed.next_free, &counted) {
                        std::hint::cold_path();
                        let (offset, next_free) = ((length - first_byte) as u32, parsed.next_free);
                        let name_length = head.width() as u16;
                        self.rising.push(EncodedLine { start: start as u32, offset, name_length, next_free });
                        counted = higher_counts(counted, next_free);
                    }
                } else if let Some(after) = out.take_data(cursor, env) {
                    cursor.at = after;
                } else {
                    // Anything but a local label may start a kernel, whose registers are counted anew.
                    counted = if text[start..].starts_with(b".L") { counted } else { [0; 3] };
                    break;
                }
                (end, count) = (cursor.at, count + 1);
                if !scan::to_next_statement(&mut cursor, text.len()) {
                    break;
                }
            }
            if count > 0 {
                let (bytes, rising) = (first_byte..out.bytes.len(), first_rising..self.rising.len());
                self.all.push(Passage { text: first..end, count, bytes, counted: first_counted, rising });
            }
            pass_over(&mut cursor);
        }
    }
}

/// Moves past the statement that is left to the assembling thread, if any, and past all of a descriptor.
fn pass_over(cursor: &mut Cursor<'_>) {
    if cursor.text.get(cursor.at..).is_some_and(|rest| rest.starts_with(b".amdhsa_kernel ")) {
        cursor.at = block::text_up_to(*cursor, KernelBlock::END).map_or(cursor.text.len(), |(_, after)| after);
    }
    scan::skip_line(cursor);
}

#[cfg(test)]
mod tests {
    use gfxasm_syntax::Dialect;
    use gfxasm_target::Processor;

    use super::*;

    fn passages(source: &str, end: usize) -> Passages {
        let isa = Isa::new(Processor::named("gfx900").unwrap());
        let (mut read, mut parser) = (Passages::default(), Parser::new(isa, Dialect::Gfxasm));
        read.read(source.as_bytes(), 0..end, &mut parser, &Options::new("in.s"));
        read
    }

    #[test]
    fn a_passage_ends_at_any_line_that_needs_more_than_its_text() {
        let source = "s_nop 9\n\ts_nop 1 ; one\n\n.byte 2, 3\ns_branch far\nv_mov_b32 v7, s2\n.byte late\nnear:\n\
                      s_nop 4\n; The line that starts after the end is left to the next part.\ns_nop 5\n";
        let read = passages(source, source.len() - 20);
        let found = read.all.iter().map(|it| (&source[it.text.clone()], &read.bytes[it.bytes.clone()], it.count));
        let expected: [(&str, &[u8], _); 3] = [
            ("s_nop 1 ; one\n\n.byte 2, 3", &[1, 0, 0x80, 0xbf, 2, 3], 2),
            ("v_mov_b32 v7, s2", &[2, 2, 0x0e, 0x7e], 1),
            ("s_nop 4", &[4, 0, 0x80, 0xbf], 1),
        ];
        assert_eq!(found.collect::<Vec<_>>(), expected);
    }

    #[test]
    fn only_the_lines_that_raise_a_kernels_registers_are_listed() {
        let source = "\nv_mov_b32 v7, s2\nv_mov_b32 v6, s2\n.L1:\nv_mov_b32 v7, s1\nv_mov_b32 v1, s5\n\
                      next:\nv_mov_b32 v0, 0\n; The end is far enough for a mnemonic to be read at a glance.\n";
        let read = passages(source, source.len());
        let rising = read.rising.iter().map(|line| (line.offset, line.next_free));
        assert_eq!(Vec::from_iter(rising), [(0, [3, 8, 0]), (4, [6, 2, 0]), (0, [0, 1, 0])]);
        assert_eq!(Vec::from_iter(read.all.iter().map(|passage| passage.counted)), [[0; 3], [3, 8, 0], [0; 3]]);
    }
}
