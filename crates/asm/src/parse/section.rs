//! Directives that choose the section.

use std::borrow::Cow;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::{FLAG_LETTERS, SECTION_TYPES};
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Error, Result};

use super::Operands;
use crate::scan::{self, since};
use crate::statement::{Receiver, SectionChoice, Statement};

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

fn take_flags(cursor: &mut Cursor<'_>, choice: &mut SectionChoice<'_>) -> Result<()> {
    if cursor.peek() == b'#' {
        loop {
            cursor.expect(b'#')?;
            choice.flags |= match cursor.peek_name() {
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
        choice.flags = scan::integer(&mut number)?;
        return scan::expect_end(&number);
    }
    for (at, &letter) in (start..).zip(letters) {
        match FLAG_LETTERS.iter().find(|row| row.0 == letter) {
            Some(row) => choice.flags |= row.1,
            None if letter == b'?' => choice.joins_last_group = true,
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
    row.map(|row| row.1).ok_or_else(|| since(cursor, start).error("unknown section type"))
}

fn subsection(line: &mut Operands<impl Receiver>) -> Result<u32> {
    Ok(line.constant_in(0..1 << 31, "a subsection's number must be from 0 to 2147483647")? as u32)
}

/// `.text` and its like, or without a name `.subsection`.
pub fn named(line: &mut Operands<impl Receiver>, name: Option<&[u8]>) -> Result<()> {
    let subsection = if line.at_end() { 0 } else { subsection(line)? };
    let choice = name.map(|name| SectionChoice { name, subsection, ..SectionChoice::default() });
    line.out.accept(choice.as_ref().map_or(Statement::Subsection(subsection), Statement::Section), line.head)
}

/// `.section` and `.pushsection`.
pub fn general(line: &mut Operands<impl Receiver>, pushes: bool) -> Result<()> {
    let (start, name) = (line.at, section_name(line)?);
    let (at, mut more) = (line.since(start), line.eat(b','));
    let mut choice = SectionChoice { pushes, ..SectionChoice::default() };
    if more && pushes && line.peek() != b'"' {
        (choice.subsection, more) = (subsection(line)?, line.eat(b','));
    }
    if more {
        take_attributes(line, &mut choice)?;
    }
    scan::expect_end(line)?;
    line.out.accept(Statement::Section(&SectionChoice { name: &name, ..choice }), at)
}

fn take_attributes<'a>(line: &mut Operands<'a, '_, impl Receiver>, choice: &mut SectionChoice<'a>) -> Result<()> {
    take_flags(line, choice)?;
    let needed = |cursor: &mut Cursor<'_>, what: &str| match cursor.eat(b',') {
        true => Ok(()),
        false => Err(cursor.error(format!("with these flags, {what} must follow"))),
    };
    if choice.flags & (SHF_MERGE | SHF_GROUP | SHF_LINK_ORDER) != 0 || line.peek() == b',' {
        needed(line, "the section's type")?;
        choice.kind = Some(take_type(line)?);
    }
    if choice.flags & SHF_MERGE != 0 {
        needed(line, "the size of an entry")?;
        choice.entry_size = line.constant_in(1.., "the size of an entry must be positive")? as u64;
    }
    if choice.flags & SHF_LINK_ORDER != 0 {
        needed(line, "a symbol of the linked section")?;
        choice.linked_to = (!line.eat(b'0')).then(|| line.symbol_at(false)).transpose()?;
    }
    if choice.flags & SHF_GROUP != 0 {
        needed(line, "the group's name")?;
        let (signature, mut ahead) = (section_name(line)?, line.cursor);
        (choice.group, choice.comdat) =
            (Some(line.out.symbol(&signature, false)), ahead.eat(b',') && ahead.name() == b"comdat");
        if choice.comdat {
            line.cursor = ahead;
        }
    }
    if line.eat(b',') {
        if line.peek_name() != b"unique" {
            return Err(line.error("expected `unique`"));
        }
        line.before_comma(|line| Ok(line.name()))?;
        choice.unique = Some(line.constant_in(0..1 << 32, "this number is out of range")? as u32);
    }
    Ok(())
}
