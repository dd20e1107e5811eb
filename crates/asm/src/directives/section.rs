//! Directives that choose the section.

use std::borrow::Cow;
use std::ops::Range;

use gfxasm_codeobj::Printable;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::{FLAG_LETTERS, SECTION_TYPES, implied_by};
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};

use crate::assembler::Assembler;
use crate::scan;
use crate::sections::SectionKey;

/// The further flags and the entry size of a well-known section for which none are given.
fn customary(name: &[u8]) -> (u64, u64) {
    match name {
        b".debug_str" | b".debug_line_str" => (SHF_MERGE | SHF_STRINGS, 1),
        b".debug_str.dwo" => (SHF_MERGE | SHF_STRINGS | SHF_EXCLUDE, 1),
        b".rodata.cst4" => (SHF_MERGE, 4),
        b".rodata.cst8" => (SHF_MERGE, 8),
        b".rodata.cst16" => (SHF_MERGE, 16),
        b".rodata.cst32" => (SHF_MERGE, 32),
        b".eh_frame" | b".gcc_except_table" | b".llvm_stackmaps" | b".llvm_faultmaps" => (SHF_ALLOC, 0),
        _ if name.starts_with(b".debug_") && name.ends_with(b".dwo") => (SHF_EXCLUDE, 0),
        _ => (0, 0),
    }
}

/// What follows the name in `.section`.
#[derive(Default)]
struct Attributes {
    flags: u64,
    kind: Option<u32>,
    entry_size: u64,
    comdat: bool,
    joins_last_group: bool,
}

/// A name in quotes, or everything up to a blank or a comma.
fn section_name<'a>(cursor: &mut Cursor<'a>) -> Result<Cow<'a, [u8]>> {
    if cursor.peek() == b'"' {
        return token::symbol_name(cursor);
    }
    let start = cursor.at;
    while !cursor.at_end() && !matches!(cursor.peek(), b',' | b' ' | b'\t') {
        cursor.at += 1;
    }
    let name = &cursor.text[start..cursor.at];
    cursor.skip_blanks();
    if name.is_empty() { Err(cursor.error("expected a section name")) } else { Ok(name.into()) }
}

fn take_flags(cursor: &mut Cursor<'_>, attributes: &mut Attributes) -> Result<()> {
    if cursor.peek() == b'#' {
        loop {
            cursor.expect(b'#')?;
            attributes.flags |= match cursor.peek_name() {
                b"alloc" => SHF_ALLOC,
                b"execinstr" => SHF_EXECINSTR,
                b"write" => SHF_WRITE,
                b"tls" => SHF_TLS,
                _ => return Err(cursor.error("unknown section flag")),
            };
            cursor.name();
            if !cursor.eat(b',') {
                return Ok(());
            }
        }
    }
    let start = cursor.at + 1;
    let letters = token::raw_string(cursor)?;
    if letters.first().is_some_and(u8::is_ascii_digit) {
        let mut number = Cursor { text: &cursor.text[..start + letters.len()], at: start };
        attributes.flags = scan::integer(&mut number)?;
        return scan::expect_end(&number);
    }
    for (at, &letter) in (start..).zip(letters) {
        match FLAG_LETTERS.iter().find(|row| row.0 == letter) {
            Some(row) => attributes.flags |= row.1,
            None if letter == b'?' => attributes.joins_last_group = true,
            None => return Err(Error::new(at..at + 1, "unknown section flag").with_help("the flags are aexwMSToGR?")),
        }
    }
    Ok(())
}

fn take_type(cursor: &mut Cursor<'_>) -> Result<u32> {
    let start = cursor.at;
    if !(cursor.eat(b'@') || cursor.eat(b'%') || cursor.peek() == b'"') {
        return Err(cursor.error("expected a section type such as `@progbits`"));
    }
    if cursor.peek().is_ascii_digit() {
        return scan::integer(cursor);
    }
    let name = token::symbol_name(cursor)?;
    let row = SECTION_TYPES.iter().find(|row| row.0.as_bytes() == &*name);
    row.map(|row| row.1).ok_or_else(|| Error::new(cursor.span_from(start), "unknown section type"))
}

impl Assembler<'_> {
    /// The plain section of this name, as `.section NAME` would make it.
    pub fn usual_section(&mut self, name: &[u8]) -> u32 {
        let ((kind, flags), (more_flags, entry_size)) = (implied_by(name), customary(name));
        self.section(name, kind, flags | more_flags, entry_size)
    }

    pub fn switch_section(&mut self, section: u32, subsection: u32) {
        let piece = self.sections.piece_of(section, subsection);
        // The section in which a source starts has not been printed yet.
        if self.sections.previous.replace(self.sections.active).is_none() && piece == self.sections.active {
            self.echo_section();
        }
        self.activate(piece);
    }

    fn subsection_number(&mut self, cursor: &mut Cursor<'_>) -> Result<u32> {
        let start = cursor.at;
        match parse_constant(cursor, self)? {
            number @ 0..=0x7fff_ffff => Ok(number as u32),
            _ => Err(Error::new(cursor.span_from(start), "a subsection's number must be from 0 to 2147483647")),
        }
    }

    pub(super) fn subsection(&mut self, section: u32, cursor: &mut Cursor<'_>) -> Result<()> {
        let number = if cursor.at_end() { 0 } else { self.subsection_number(cursor)? };
        self.budget.records += u64::from(number != 0);
        self.switch_section(section, number);
        Ok(())
    }

    /// `.text` and its like.
    pub(super) fn named_section(&mut self, name: &[u8], cursor: &mut Cursor<'_>) -> Result<()> {
        let section = self.usual_section(name);
        self.subsection(section, cursor)
    }

    pub(super) fn section_directive(&mut self, cursor: &mut Cursor<'_>, push: bool) -> Result<()> {
        let start = cursor.at;
        let name = section_name(cursor)?;
        let span = cursor.span_from(start);
        let mut key = SectionKey { name: &name, ..SectionKey::default() };
        let mut attributes = Attributes::default();
        let mut subsection = 0;
        let mut more = cursor.eat(b',');
        if more && push && cursor.peek() != b'"' {
            subsection = self.subsection_number(cursor)?;
            more = cursor.eat(b',');
        }
        if more {
            self.take_attributes(cursor, &mut key, &mut attributes)?;
        }
        scan::expect_end(cursor)?;

        let Attributes { flags, kind, entry_size, comdat, .. } = attributes;
        let is_stated = flags != 0 || kind.is_some();
        let implied = implied_by(&name);
        let section = match self.sections.find(key) {
            Some(section) => section,
            None if !is_stated => self.usual_section(&name),
            None => {
                let section = self.add_section(key, kind.unwrap_or(implied.0), flags | implied.1, entry_size);
                self.sections.all[section as usize].comdat = comdat;
                section
            }
        };
        if push {
            self.budget.records += 1;
            self.sections.pushed.push((self.sections.active, self.sections.previous));
        }
        self.switch_section(section, subsection);
        let current = self.sections.current();
        let changed = match is_stated {
            true if kind.is_some_and(|kind| kind != current.kind) => format!("type {:#x}", current.kind),
            true if flags | implied.1 != current.flags => format!("flags {:#x}", current.flags),
            true if entry_size != current.entry_size => format!("entry size {}", current.entry_size),
            _ => return Ok(()),
        };
        Err(Error::new(span, format!("the section `{}` already has the {changed}", Printable(&name))))
    }

    fn take_attributes(
        &mut self,
        cursor: &mut Cursor<'_>,
        key: &mut SectionKey<'_>,
        attributes: &mut Attributes,
    ) -> Result<()> {
        take_flags(cursor, attributes)?;
        let flags = attributes.flags;
        let needed = |cursor: &mut Cursor<'_>, what: &str| match cursor.eat(b',') {
            true => Ok(()),
            false => Err(cursor.error(format!("with these flags, {what} must follow"))),
        };
        if flags & (SHF_MERGE | SHF_GROUP | SHF_LINK_ORDER) != 0 || cursor.peek() == b',' {
            needed(cursor, "the section's type")?;
            attributes.kind = Some(take_type(cursor)?);
        }
        if flags & SHF_MERGE != 0 {
            needed(cursor, "the size of an entry")?;
            let start = cursor.at;
            attributes.entry_size = match parse_constant(cursor, self)? {
                size @ 1.. => size as u64,
                _ => return Err(Error::new(cursor.span_from(start), "the size of an entry must be positive")),
            };
        }
        if flags & SHF_LINK_ORDER != 0 {
            needed(cursor, "a symbol of the linked section")?;
            if !cursor.eat(b'0') {
                let start = cursor.at;
                let id = self.symbols.find(&token::symbol_name(cursor)?);
                key.linked_to = id.filter(|&id| self.is_defined(id) && self.position_of(id).is_some());
                key.linked_to.ok_or_else(|| Error::new(cursor.span_from(start), "this symbol is in no section"))?;
            }
        }
        if flags & SHF_GROUP != 0 {
            needed(cursor, "the group's name")?;
            let signature = self.symbols.named(&section_name(cursor)?);
            self.symbols[signature].held = true;
            key.group = Some(signature);
            let mut ahead = *cursor;
            attributes.comdat = ahead.eat(b',') && ahead.name() == b"comdat";
            if attributes.comdat {
                *cursor = ahead;
            }
        } else if attributes.joins_last_group && self.sections.current().key.group.is_some() {
            (key.group, attributes.comdat) = (self.sections.current().key.group, self.sections.current().comdat);
            attributes.flags |= SHF_GROUP;
        }
        if cursor.eat(b',') {
            if cursor.peek_name() != b"unique" {
                return Err(cursor.error("expected `unique`"));
            }
            cursor.name();
            cursor.expect(b',')?;
            let start = cursor.at;
            let number = u32::try_from(parse_constant(cursor, self)?);
            key.unique = Some(number.map_err(|_| Error::new(cursor.span_from(start), "this number is out of range"))?);
        }
        Ok(())
    }

    pub(super) fn pop_section(&mut self, span: Range<usize>) -> Result<()> {
        let (piece, previous) = self.sections.pushed.pop().ok_or_else(|| Error::new(span, "no section was pushed"))?;
        self.activate(piece);
        self.sections.previous = previous;
        Ok(())
    }

    pub(super) fn previous_section(&mut self, span: Range<usize>) -> Result<()> {
        let piece = self.sections.previous.ok_or_else(|| Error::new(span, "no section came before this one"))?;
        self.sections.previous = Some(self.sections.active);
        self.activate(piece);
        Ok(())
    }
}
