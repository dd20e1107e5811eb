//! The tokens of YAML: blanks, comments and scalars.

use gfxasm_descriptor::note_text;

use super::quote::ESCAPES;
use crate::document::{Document, DocumentNode, Error, NodeKind, shown};
use crate::msgpack;

const ENDS_IN_BLOCK: u8 = 1;
const ENDS_IN_FLOW: u8 = 2;

/// The bytes at which a plain scalar may end.
static STOPS: [u8; 256] = {
    let mut stops = [0; 256];
    let mut index = 0;
    while index < 256 {
        stops[index] = match index as u8 {
            b'\n' | b'\r' | b':' | b'#' | b';' | b'/' => ENDS_IN_BLOCK | ENDS_IN_FLOW,
            b',' | b'[' | b']' | b'{' | b'}' => ENDS_IN_FLOW,
            _ => 0,
        };
        index += 1;
    }
    stops
};

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t' | b'\n' | b'\r')
}

pub(super) struct Scanner<'a> {
    pub document: Document<'a>,
    pub text: &'a [u8],
    pub at: usize,
    pub line_start: usize,
}

impl Scanner<'_> {
    /// The end of the text reads as a line end.
    #[inline]
    pub fn peek_at(&self, ahead: usize) -> u8 {
        self.text.get(self.at + ahead).copied().unwrap_or(b'\n')
    }

    #[inline]
    pub fn peek(&self) -> u8 {
        self.peek_at(0)
    }

    pub fn column(&self) -> usize {
        self.at - self.line_start
    }

    #[cold]
    pub fn error<T>(&self, message: &str) -> Result<T, Error> {
        Err(Error::new(self.at.min(self.text.len().saturating_sub(1)), message))
    }

    /// Whether `indicator` and a blank come next.
    #[inline]
    pub fn sees(&self, indicator: u8) -> bool {
        self.peek() == indicator && is_blank(self.peek_at(1))
    }

    pub fn sees_marker(&self, marker: &[u8; 3]) -> bool {
        self.at == self.line_start
            && self.text[self.at..].starts_with(marker)
            && (is_blank(self.peek_at(3)) || self.peek_at(3) == b';')
    }

    #[inline]
    pub fn at_document_end(&self) -> bool {
        self.at >= self.text.len()
            || (self.at == self.line_start && (self.sees_marker(b"...") || self.sees_marker(b"---")))
    }

    #[inline]
    pub fn skip_spaces(&mut self) {
        // Indentation and padding are most of the text, so they go eight at a time.
        while let Some(chunk) = self.text[self.at..].first_chunk() {
            let spaces = (u64::from_le_bytes(*chunk) ^ u64::from_le_bytes([b' '; 8])).trailing_zeros() as usize / 8;
            self.at += spaces;
            if spaces < 8 {
                break;
            }
        }
        while matches!(self.peek(), b' ' | b'\t') {
            self.at += 1;
        }
    }

    fn line_end(&self) -> usize {
        memchr::memchr(b'\n', &self.text[self.at..]).map_or(self.text.len(), |length| self.at + length)
    }

    /// Skips blanks, line ends and comments.
    #[inline(always)]
    pub fn skip_trivia(&mut self) -> Result<(), Error> {
        loop {
            match self.text.get(self.at) {
                Some(b'.' | b'0'..=b':' | b'A'..) => return Ok(()),
                Some(b' ' | b'\t') => self.skip_spaces(),
                Some(b'\n' | b'\r') => {
                    self.at += 1;
                    self.line_start = self.at;
                }
                Some(b'#' | b';') => self.skip_comment()?,
                Some(b'/') if matches!(self.peek_at(1), b'/' | b'*') => self.skip_comment()?,
                _ => return Ok(()),
            }
        }
    }

    #[cold]
    fn skip_comment(&mut self) -> Result<(), Error> {
        let rest = &self.text[self.at..];
        if let Some(body) = rest.strip_prefix(b"/*") {
            let Some(length) = memchr::memmem::find(body, b"*/") else {
                return self.error("the comment has no end");
            };
            if let Some(line_end) = memchr::memrchr(b'\n', &body[..length]) {
                self.line_start = self.at + 2 + line_end + 1;
            }
            self.at += length + 4;
            return Ok(());
        }
        if let Some(note) = note_text(rest) {
            self.apply_formats(note)?;
        }
        self.at = self.line_end();
        Ok(())
    }

    fn apply_formats(&mut self, note: &[u8]) -> Result<(), Error> {
        let nodes = &self.document.nodes;
        let first = nodes.len() - nodes.iter().rev().take_while(|node| node.at as usize >= self.line_start).count();
        for (index, word) in (first..nodes.len()).zip(note.split(|&byte| byte == b' ')) {
            let (name, is_bytes) = word.strip_suffix(b"/bytes").map_or((word, false), |name| (name, true));
            let marker = match msgpack::marker_named(name) {
                Some(marker) => marker,
                None if name == b"_" || name == b"str" => 0,
                None => return self.error(&format!("`{}` is not a MessagePack format", shown(word))),
            };
            let mut node = self.document.nodes[index];
            if node.is_scalar() && is_bytes {
                let text = String::from_utf8_lossy(self.document.text(&node));
                let Ok(bytes) = text.chars().map(u8::try_from).collect::<Result<Vec<u8>, _>>() else {
                    return self.error("a string of bytes has no characters above \\xFF");
                };
                node = self.document.new_text(node.at as usize, &bytes);
            }
            if node.is_scalar() && (name == b"str" || msgpack::is_for_text(marker)) {
                node.kind = NodeKind::Text;
            }
            self.document.nodes[index] = DocumentNode { marker, ..node };
        }
        Ok(())
    }

    fn borrowed(&self, at: usize, start: usize, end: usize) -> DocumentNode {
        DocumentNode { start: start as u32, len: (end - start) as u32, ..DocumentNode::new(NodeKind::Text, at, 0) }
    }

    /// One line of a scalar without quotes.
    #[inline]
    pub fn plain(&mut self, in_flow: bool) -> DocumentNode {
        let (start, stops) = (self.at, if in_flow { ENDS_IN_FLOW } else { ENDS_IN_BLOCK });
        loop {
            let rest = &self.text[self.at..];
            self.at += rest.iter().position(|&byte| STOPS[usize::from(byte)] & stops != 0).unwrap_or(rest.len());
            let ends = match self.peek() {
                b':' => {
                    is_blank(self.peek_at(1))
                        || matches!(self.peek_at(1), b';')
                        || (in_flow && b",[]{}".contains(&self.peek_at(1)))
                }
                b'#' => self.at == start || is_blank(self.text[self.at - 1]),
                b'/' => self.peek_at(1) == b'/',
                _ => true,
            };
            if ends {
                return self.borrowed(start, start, start + self.text[start..self.at].trim_ascii_end().len());
            }
            self.at += 1;
        }
    }

    /// A scalar in single or double quotes.
    pub fn quoted(&mut self) -> Result<DocumentNode, Error> {
        let (at, quote) = (self.at, self.peek());
        let mut text = Vec::new();
        self.at += 1;
        loop {
            let start = self.at;
            let Some(length) =
                memchr::memchr3(quote, b'\n', if quote == b'"' { b'\\' } else { quote }, &self.text[start..])
            else {
                return Err(Error::new(at, "the string has no closing quote"));
            };
            self.at += length + 1;
            let (piece, stop) = (&self.text[start..start + length], self.text[start + length]);
            let is_end = stop == quote && !(quote == b'\'' && self.peek() == quote);
            if is_end && start == at + 1 {
                return Ok(self.borrowed(at, start, start + length));
            }
            text.extend_from_slice(if stop == b'\n' { piece.trim_ascii_end() } else { piece });
            match stop {
                _ if is_end => return Ok(self.document.new_text(at, &text)),
                b'\n' => match self.skip_blank_lines() {
                    0 => text.push(b' '),
                    count => text.resize(text.len() + count, b'\n'),
                },
                b'\\' => self.escape(&mut text)?,
                _ => {
                    text.push(quote);
                    self.at += 1;
                }
            }
        }
    }

    /// From the start of a line, skips to the next text and counts the line ends on the way.
    fn skip_blank_lines(&mut self) -> usize {
        let mut count = 0;
        self.line_start = self.at;
        while let Some(&byte) = self.text.get(self.at).filter(|&&byte| is_blank(byte)) {
            self.at += 1;
            if byte == b'\n' {
                count += 1;
                self.line_start = self.at;
            }
        }
        count
    }

    fn escape(&mut self, text: &mut Vec<u8>) -> Result<(), Error> {
        let letter = self.peek();
        let digits = match letter {
            b'\r' | b'\n' => {
                self.skip_blank_lines();
                return Ok(());
            }
            b'x' => 2,
            b'u' => 4,
            b'U' => 8,
            _ => 0,
        };
        let character = match letter {
            b' ' | b'\t' | b'/' => Some(char::from(letter)),
            _ if digits == 0 => ESCAPES.iter().find(|(_, known)| *known == letter).map(|&(character, _)| character),
            _ => (1..=digits)
                .try_fold(0, |code: u32, ahead| Some(code << 4 | char::from(self.peek_at(ahead)).to_digit(16)?))
                .and_then(char::from_u32),
        };
        let Some(character) = character else { return self.error("unknown escape in the string") };
        text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
        self.at += 1 + digits;
        Ok(())
    }

    /// A scalar after `|` or `>`, whose lines start at column `least` or beyond.
    pub fn block_scalar(&mut self, least: usize) -> DocumentNode {
        let (at, folds) = (self.at, self.peek() == b'>');
        let header: Vec<u8> =
            self.text[at + 1..].iter().copied().take_while(|byte| b"+-123456789".contains(byte)).collect();
        let mut indent =
            header.iter().find(|byte| byte.is_ascii_digit()).map(|digit| least + usize::from(digit - b'1'));
        let (mut text, mut breaks) = (Vec::new(), 0);
        self.at = self.line_end();
        while self.at + 1 < self.text.len() {
            self.at += 1;
            self.line_start = self.at;
            let line = &self.text[self.at..self.line_end()];
            let spaces = line.iter().take_while(|&&byte| byte == b' ').count();
            if !line.trim_ascii().is_empty() {
                let indent = *indent.get_or_insert(spaces.max(least));
                if spaces < indent || self.at_document_end() {
                    break;
                }
                let joins = folds && !text.is_empty() && spaces == indent;
                text.extend(std::iter::repeat_n(b'\n', breaks - usize::from(joins)));
                text.extend((joins && breaks == 1).then_some(b' '));
                text.extend_from_slice(line[indent..].strip_suffix(b"\r").unwrap_or(&line[indent..]));
                breaks = 0;
            }
            breaks += 1;
            self.at += line.len();
        }
        let kept =
            if header.contains(&b'+') { breaks } else { usize::from(!header.contains(&b'-') && !text.is_empty()) };
        text.extend(std::iter::repeat_n(b'\n', kept));
        self.document.new_text(at, &text)
    }
}
