//! The structure of YAML: maps and lists, by indentation and in brackets.

use super::scan::{Scanner, is_blank};
use super::typing::{retype, tagged};
use crate::document::{Document, DocumentNode, Error, NodeKind};

/// What introduces a value: it decides which forms the value may take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum After {
    Key,
    Dash,
}

impl<'a> Document<'a> {
    /// Reads the first document of the text.
    pub fn from_yaml(text: &'a [u8]) -> Result<Document<'a>, Error> {
        let mut scanner = Scanner { document: Document::over(text, text.len() / 14)?, text, at: 0, line_start: 0 };
        scanner.skip_trivia()?;
        while scanner.peek() == b'%' && scanner.column() == 0 {
            scanner.plain(false);
            scanner.skip_trivia()?;
        }
        if scanner.sees_marker(b"---") {
            scanner.at += 3;
        }
        scanner.block_value(0, After::Dash, 0)?;
        if !scanner.at_document_end() {
            return scanner.error("this line is not indented like the lines that it belongs with");
        }
        Ok(scanner.document)
    }
}

impl<'a> Scanner<'a> {
    /// Reads a value whose lines start at column `least` or beyond, and the trivia after it.
    fn block_value(&mut self, least: usize, after: After, depth: usize) -> Result<(), Error> {
        let (start, line) = (self.at, self.line_start);
        self.skip_trivia()?;
        let mut column = self.column();
        let has_ended = |scanner: &Self| {
            // A list may have the indentation of its key.
            let slack = usize::from(after == After::Key && scanner.sees(b'-'));
            scanner.at_document_end() || (scanner.line_start != line && scanner.column() + slack < least)
        };
        let tag_line = self.line_start;
        let tag = if has_ended(self) { &[] } else { self.properties()? };
        if has_ended(self) {
            // LLVM takes a missing value for an empty list.
            let empty = if tag == b"!nil" { NodeKind::Nil } else { NodeKind::List };
            return self.document.push(DocumentNode::new(empty, start.saturating_sub(1), 0)).map(drop);
        }
        if self.line_start != tag_line {
            column = self.column();
        }
        let may_nest = after == After::Dash || self.line_start != line;
        match self.peek() {
            b'-' if self.sees(b'-') => self.block_list(column, depth),
            b'[' | b'{' => self.flow_collection(depth).and_then(|()| self.skip_trivia()),
            b'|' | b'>' => {
                let node = self.block_scalar(least);
                self.push_scalar(node, if tag.is_empty() { b"!str" } else { tag })?;
                self.skip_trivia()
            }
            first => {
                let node = self.scalar(false)?;
                match self.peek() {
                    b':' if may_nest => self.block_map(node, column, depth),
                    b':' => self.error("a value cannot hold `: `; put it in quotes, or start a new line for a key"),
                    _ => self.finish_scalar(
                        node,
                        tag,
                        if matches!(first, b'"' | b'\'') { usize::MAX } else { least },
                        false,
                    ),
                }
            }
        }
    }

    /// Skips anchors, and returns the tag if there is one.
    #[inline(always)]
    fn properties(&mut self) -> Result<&'a [u8], Error> {
        let mut tag: &[u8] = &[];
        while matches!(self.peek(), b'!' | b'&') {
            let rest = &self.text[self.at..];
            let word = &rest[..rest.iter().position(|&byte| is_blank(byte)).unwrap_or(rest.len())];
            if word[0] == b'!' {
                tag = word;
            }
            self.at += word.len();
            self.skip_trivia()?;
        }
        Ok(tag)
    }

    /// A scalar as a string, and the blanks after it.
    #[inline(always)]
    fn scalar(&mut self, in_flow: bool) -> Result<DocumentNode, Error> {
        match self.peek() {
            b'"' | b'\'' => self.quoted().inspect(|_| self.skip_spaces()),
            b'*' => self.error("metadata cannot use YAML's aliases"),
            b',' | b'[' | b']' | b'{' | b'}' | b'%' | b'@' | b'`' | b'|' | b'>' => {
                self.error("expected a key or a value")
            }
            b'-' | b'?' | b':' if is_blank(self.peek_at(1)) => self.error("expected a key or a value"),
            _ => Ok(self.plain(in_flow)),
        }
    }

    #[inline(always)]
    fn push_scalar(&mut self, node: DocumentNode, tag: &[u8]) -> Result<usize, Error> {
        let text = self.document.text(&node);
        let node = match tag {
            [] => retype(node, text),
            _ => tagged(tag, text)
                .map_err(|message| Error::new(node.at as usize, message))?
                .map_or(node, |(kind, bits)| DocumentNode { kind, bits, ..node }),
        };
        self.document.push(node)
    }

    /// Adds a scalar, with the further lines that it has from column `least` on, and skips the trivia after it.
    #[inline(always)]
    fn finish_scalar(&mut self, node: DocumentNode, tag: &[u8], least: usize, in_flow: bool) -> Result<(), Error> {
        self.push_scalar(node, tag)?;
        let line = self.line_start;
        self.skip_trivia()?;
        if self.line_start != line && self.continues(least, in_flow) {
            return self.join_lines(node, tag, least, in_flow);
        }
        Ok(())
    }

    #[inline]
    fn continues(&self, least: usize, in_flow: bool) -> bool {
        self.column() >= least && !self.at_document_end() && !(in_flow && b",:[]{}".contains(&self.peek()))
    }

    #[cold]
    fn join_lines(&mut self, first: DocumentNode, tag: &[u8], least: usize, in_flow: bool) -> Result<(), Error> {
        let mut text = self.document.text(&first).to_vec();
        while self.continues(least, in_flow) {
            let line = self.plain(in_flow);
            if self.peek() == b':' {
                let cause = if in_flow { "a comma is missing before this key" } else { "this key is indented too far" };
                return Err(Error::new(line.at as usize, cause));
            }
            text.push(b' ');
            text.extend_from_slice(self.document.text(&line));
            self.skip_trivia()?;
        }
        self.document.nodes.pop();
        let node = self.document.new_text(first.at as usize, &text);
        self.push_scalar(node, tag).map(drop)
    }

    fn block_list(&mut self, column: usize, depth: usize) -> Result<(), Error> {
        let index = self.document.open(DocumentNode::new(NodeKind::List, self.at, 0), depth)?;
        let mut count = 0;
        while self.column() == column && self.sees(b'-') {
            self.at += 1;
            self.block_value(column + 1, After::Dash, depth + 1)?;
            count += 1;
        }
        self.document.close(index, count);
        Ok(())
    }

    /// Reads a map from the colon after its first key on.
    fn block_map(&mut self, mut key: DocumentNode, column: usize, depth: usize) -> Result<(), Error> {
        let index = self.document.open(DocumentNode::new(NodeKind::Map, key.at as usize, 0), depth)?;
        let mut count = 0;
        loop {
            self.push_scalar(key, &[])?;
            self.at += 1;
            self.block_value(column + 1, After::Key, depth + 1)?;
            count += 2;
            if self.column() < column || self.at_document_end() {
                self.document.close(index, count);
                return Ok(());
            }
            if self.column() > column {
                return self.error("this is not indented like the keys before it");
            }
            key = self.scalar(false)?;
            if self.peek() != b':' {
                return Err(Error::new(key.at as usize, "expected `key: value`, with a blank after the colon"));
            }
        }
    }

    fn flow_collection(&mut self, depth: usize) -> Result<(), Error> {
        let start = self.at;
        let (kind, closer) = if self.peek() == b'[' { (NodeKind::List, b']') } else { (NodeKind::Map, b'}') };
        let index = self.document.open(DocumentNode::new(kind, start, 0), depth)?;
        let mut count = 0;
        self.at += 1;
        loop {
            self.skip_trivia()?;
            match self.peek() {
                _ if self.at_document_end() => {
                    return Err(Error::new(start, format!("this bracket has no closing `{}`", char::from(closer))));
                }
                b',' => self.at += 1,
                next if next == closer => break,
                _ => {
                    count +=
                        if kind == NodeKind::Map { self.flow_entry(depth + 1)? } else { self.flow_value(depth + 1)? };
                    // LLVM asks for no comma before a key, and hand-written sources rely on that.
                    if kind == NodeKind::List && self.peek() != b',' && self.peek() != closer && !self.at_document_end()
                    {
                        return self.error(&format!("expected `,` or `{}`", char::from(closer)));
                    }
                }
            }
        }
        self.at += 1;
        self.document.close(index, count);
        Ok(())
    }

    /// Returns the number of children that it read, as does [`Scanner::flow_value`].
    fn flow_entry(&mut self, depth: usize) -> Result<u32, Error> {
        let key = self.scalar(true)?;
        self.push_scalar(key, &[])?;
        self.skip_trivia()?;
        if self.peek() != b':' {
            return Err(Error::new(key.at as usize, "expected `key: value`, with a blank after the colon"));
        }
        self.at += 1;
        self.skip_trivia()?;
        if self.sees(b'-') {
            return self.dashed_list(depth).map(|()| 2);
        }
        if matches!(self.peek(), b',' | b'}') {
            return self.document.push(DocumentNode::new(NodeKind::List, self.at, 0)).map(|_| 2);
        }
        Ok(1 + self.flow_value(depth)?)
    }

    /// YAML has no `- ` lists inside braces, but LLVM takes them.
    fn dashed_list(&mut self, depth: usize) -> Result<(), Error> {
        let index = self.document.open(DocumentNode::new(NodeKind::List, self.at, 0), depth)?;
        let mut count = 0;
        while self.sees(b'-') {
            self.at += 1;
            self.skip_trivia()?;
            count += self.flow_value(depth + 1)?;
        }
        self.document.close(index, count);
        Ok(())
    }

    fn flow_value(&mut self, depth: usize) -> Result<u32, Error> {
        let tag = self.properties()?;
        match self.peek() {
            b'[' | b'{' => self.flow_collection(depth).and_then(|()| self.skip_trivia())?,
            first => {
                let node = self.scalar(true)?;
                self.finish_scalar(node, tag, if matches!(first, b'"' | b'\'') { usize::MAX } else { 0 }, true)?;
            }
        }
        Ok(1)
    }
}
