//! Bytes that are not code: as strings, as words, or in base64 where nobody would read them.

use gfxasm_codeobj::Section;
use gfxasm_codeobj::consts::*;
use gfxasm_render::base64::{BASE64, Engine};
use gfxasm_syntax::Text;

use super::SourceWriter;
use crate::names::push_string;
use crate::plan::{Plan, SourceUnit};

const WORDS_PER_LINE: usize = 4;
/// This many equal words become one line.
const FILL_RUN: usize = 8;
/// Data that is not loaded is opaque from this size on.
const OPAQUE_SIZE: usize = 256;
/// In characters.
const BASE64_LINE: usize = 256;
pub(super) const BYTES_PER_BASE64_LINE: usize = BASE64_LINE / 4 * 3;

fn is_text(bytes: &[u8]) -> bool {
    let is_plain = |byte: u8| (b' '..=b'~').contains(&byte) | (byte == 0) | (byte == b'\n') | (byte == b'\t');
    let mut pieces = bytes.chunks(256);
    bytes.iter().any(|&byte| byte != 0)
        && pieces.all(|piece| {
            piece.iter().fold(true, |all, &byte| all & is_plain(byte))
                && piece.iter().filter(|&&byte| byte == 0).count() <= 1 + piece.len() / 2
        })
}

fn is_opaque(section: &Section) -> bool {
    section.flags & SHF_ALLOC == 0 && section.data.len() >= OPAQUE_SIZE && *section.name != *b".AMDGPU.config"
}

/// Inlined, so that a whole line is a copy of a fixed size.
#[inline(always)]
fn push_base64(out: &mut Text, digits: &[u8]) {
    out.push("\t.base64 \"");
    out.push(digits);
    out.push("\"\n");
}

impl Plan<'_> {
    /// Whether a large unit of data is nothing but lines of base64, so that it can be cut between any two.
    pub(super) fn is_all_base64(&self, unit: &SourceUnit) -> bool {
        let (section, next_operand) =
            (self.section(unit.section), self.operands_from(unit.section, unit.range.start).first());
        let is_plain = unit.marks.is_empty() && next_operand.is_none_or(|operand| operand.offset >= unit.range.end);
        let bytes = section.data.get(unit.range.start as usize..unit.range.end as usize);
        is_plain && is_opaque(section) && !section.is_code() && bytes.is_some_and(|bytes| !is_text(bytes))
    }
}

impl SourceWriter<'_, '_> {
    pub(super) fn data(&mut self, unit: &SourceUnit) {
        let (section, mut at) = (self.plan.section(unit.section), unit.range.start);
        if self.plan.settings.is_none() && section.is_code() {
            self.code_bytes += unit.range.end - at;
            self.unspelled_bytes += unit.range.end - at;
        }
        while at < unit.range.end {
            if let Some(operand) = self.operand_at(at) {
                self.marks_before(at, at + operand.size as u64);
                self.stream.text.push(
                    [if operand.size == 8 { b"\t.quad " } else { b"\t.long " }, &operand.text[..], b"\n"].concat(),
                );
                at += operand.size as u64;
                self.stream.drain();
                continue;
            }
            self.marks_before(at, at + 1);
            let next = [self.marks.first().map(|mark| mark.0), self.operands.first().map(|operand| operand.offset)];
            let end = next.into_iter().flatten().fold(unit.range.end, u64::min);
            match section.data.get(at as usize..end as usize).filter(|_| section.kind != SHT_NOBITS) {
                None => self.zeros(end - at),
                Some(bytes) if (section.flags & SHF_STRINGS != 0 || is_opaque(section)) && is_text(bytes) => {
                    self.text(bytes)
                }
                Some(bytes) if is_opaque(section) && bytes.len() >= OPAQUE_SIZE / 4 => self.base64(bytes),
                Some(bytes) => self.words(bytes, at),
            }
            at = end;
        }
    }

    fn zeros(&mut self, count: u64) {
        self.stream.text.line(|line| {
            line.text("\t.zero ");
            line.unsigned(count);
            line.byte(b'\n');
        });
    }

    fn text(&mut self, bytes: &[u8]) {
        let mut rest = bytes;
        while !rest.is_empty() {
            let (line, after) = rest.split_at(memchr::memchr2(0, b'\n', rest).map_or(rest.len(), |end| end + 1));
            let string = line.strip_suffix(&[0]);
            self.stream.text.push(if string.is_some() { "\t.asciz " } else { "\t.ascii " });
            push_string(&mut self.stream.text, string.unwrap_or(line));
            self.stream.text.push("\n");
            self.stream.drain();
            rest = after;
        }
    }

    pub(super) fn base64(&mut self, bytes: &[u8]) {
        // The encoder is fast only on long runs, so many lines are encoded at once.
        let mut encoded = [0; 32 * BASE64_LINE];
        for piece in bytes.chunks(encoded.len() / 4 * 3) {
            let size = BASE64.encode_slice(piece, &mut encoded).expect("there is room");
            let (lines, rest) = encoded[..size].as_chunks::<BASE64_LINE>();
            lines.iter().for_each(|line| push_base64(&mut self.stream.text, line));
            if !rest.is_empty() {
                push_base64(&mut self.stream.text, rest);
            }
            self.stream.drain();
        }
    }

    fn bytes(&mut self, bytes: &[u8]) {
        if !bytes.is_empty() {
            self.stream.text.line(|line| {
                for (index, &byte) in bytes.iter().enumerate() {
                    line.text(if index == 0 { "\t.byte " } else { ", " });
                    line.hex(byte.into());
                }
                line.byte(b'\n');
            });
        }
    }

    /// `bytes`, which lie at `offset`, as aligned words.
    pub(super) fn words(&mut self, bytes: &[u8], offset: u64) {
        let (head, rest) = bytes.split_at(bytes.len().min((offset.wrapping_neg() % 4) as usize));
        let (mut words, tail) = rest.as_chunks::<4>();
        self.bytes(head);
        while let Some(first) = words.first() {
            let run = words.iter().take_while(|word| *word == first).count();
            let count = if run >= FILL_RUN { run } else { words.len().min(WORDS_PER_LINE) };
            if run >= FILL_RUN && *first == [0; 4] {
                self.zeros(4 * run as u64);
            } else {
                self.stream.text.line(|line| {
                    if run >= FILL_RUN {
                        line.text("\t.fill ");
                        line.unsigned(run as u64);
                        line.text(", 4, 0x");
                        line.lower_word(u32::from_le_bytes(*first));
                    } else {
                        for (index, &word) in words[..count].iter().enumerate() {
                            line.text(if index == 0 { "\t.long 0x" } else { ", 0x" });
                            line.lower_word(u32::from_le_bytes(word));
                        }
                    }
                    line.byte(b'\n');
                });
            }
            words = &words[count..];
            self.stream.drain();
        }
        self.bytes(tail);
    }
}
