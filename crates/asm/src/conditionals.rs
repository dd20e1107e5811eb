//! `.if` and its relatives.

use std::ops::Range;

use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};

use crate::assembler::{Assembler, Stop};
use crate::sources::Location;
use crate::{Severity, scan};

/// An `.if` whose chosen branch is being read.
pub struct Condition {
    in_else: bool,
    /// Inside a macro, where it would cost more than the test itself, it is found only if the macro leaves it open.
    pub location: Option<Location>,
}

#[derive(Clone, Copy)]
pub enum Conditional {
    If(Test),
    ElseIf,
    Else,
    EndIf,
}

#[derive(Clone, Copy)]
pub enum Test {
    Number(fn(i64) -> bool),
    /// Each of these holds if its answer is the one given.
    Blank(bool),
    SameText(bool),
    SameString(bool),
    Defined(bool),
}

/// The directive of this name, in lower case.
#[inline(always)]
pub fn named(name: &[u8]) -> Option<Conditional> {
    if !matches!(name, [_, b'i', b'f', ..] | [_, b'e', ..]) {
        return None;
    }
    Some(Conditional::If(match name {
        b".elseif" => return Some(Conditional::ElseIf),
        b".else" => return Some(Conditional::Else),
        b".endif" => return Some(Conditional::EndIf),
        b".if" | b".ifne" => Test::Number(|value| value != 0),
        b".ifeq" => Test::Number(|value| value == 0),
        b".ifge" => Test::Number(|value| value >= 0),
        b".ifgt" => Test::Number(|value| value > 0),
        b".ifle" => Test::Number(|value| value <= 0),
        b".iflt" => Test::Number(|value| value < 0),
        b".ifb" => Test::Blank(true),
        b".ifnb" => Test::Blank(false),
        b".ifc" => Test::SameText(true),
        b".ifnc" => Test::SameText(false),
        b".ifeqs" => Test::SameString(true),
        b".ifnes" => Test::SameString(false),
        b".ifdef" => Test::Defined(true),
        b".ifndef" | b".ifnotdef" => Test::Defined(false),
        _ => return None,
    }))
}

#[inline]
fn named_in_any_case(name: &[u8]) -> Option<Conditional> {
    named(name).or_else(|| name.get(1)?.is_ascii_uppercase().then(|| named(&name.to_ascii_lowercase()))?)
}

pub fn is_directive(name: &[u8]) -> bool {
    named(name).is_some()
}

/// Takes statements up to and including the word that ends this branch.
fn skip_branch(outer: &mut Cursor<'_>) -> Option<(Conditional, usize)> {
    let (mut cursor, mut depth) = (*outer, 0usize);
    let found = loop {
        scan::skip_statement(&mut cursor);
        let Some(name) = scan::next_directive(&mut cursor) else { break None };
        let start = cursor.at;
        cursor.at += name.len();
        match named_in_any_case(name) {
            Some(Conditional::If(_)) => depth += 1,
            Some(found) if depth == 0 => break Some((found, start)),
            Some(Conditional::EndIf) => depth -= 1,
            _ => {}
        }
    };
    cursor.skip_blanks();
    outer.at = cursor.at;
    found
}

impl Assembler<'_> {
    pub fn conditional(&mut self, directive: Conditional, span: Range<usize>, cursor: &mut Cursor<'_>) -> Result<()> {
        if let Conditional::If(test) = directive {
            let location = self.sources.reads_file().then(|| self.location(cursor, span.clone()));
            let condition = Condition { in_else: false, location };
            return match self.test(test, cursor) {
                Some(true) => {
                    self.conditions.push(condition);
                    Ok(())
                }
                answer => self.skip_branches(condition, answer.is_none(), span, cursor),
            };
        }
        let Some(mut condition) = self.conditions.pop() else { return Err(Error::new(span, "no `.if` is open here")) };
        match directive {
            Conditional::EndIf => Ok(()),
            _ => {
                self.enter_branch(&mut condition, directive, span.start, cursor);
                self.skip_branches(condition, true, span, cursor)
            }
        }
    }

    fn enter_branch(&mut self, condition: &mut Condition, directive: Conditional, start: usize, cursor: &Cursor<'_>) {
        if std::mem::replace(&mut condition.in_else, matches!(directive, Conditional::Else)) {
            self.report(
                Severity::Error,
                cursor,
                &Error::new(cursor.span_from(start), "this `.if` already had its `.else`"),
            );
        }
        if condition.in_else
            && let Err(error) = scan::expect_end(cursor)
        {
            self.report(Severity::Error, cursor, &error.with_help("a second condition is written `.elseif`"));
        }
    }

    /// Skips to the first branch that holds, or to the end if the choice is `settled`.
    fn skip_branches(
        &mut self,
        mut condition: Condition,
        mut settled: bool,
        opening: Range<usize>,
        cursor: &mut Cursor<'_>,
    ) -> Result<()> {
        while let Some((directive, start)) = skip_branch(cursor) {
            if matches!(directive, Conditional::EndIf) || self.stop != Stop::No {
                return Ok(());
            }
            self.enter_branch(&mut condition, directive, start, cursor);
            let holds = match directive {
                _ if settled => continue,
                Conditional::Else => Some(true),
                _ => self.test(Test::Number(|value| value != 0), cursor),
            };
            if holds == Some(true) {
                scan::to_end(cursor);
                self.conditions.push(condition);
                return Ok(());
            }
            settled = holds.is_none();
        }
        Err(Error::new(opening, "this has no `.endif`"))
    }

    /// A test that cannot be read is reported, and gives `None`.
    fn test(&mut self, test: Test, cursor: &mut Cursor<'_>) -> Option<bool> {
        let answer = self.answer(test, cursor).and_then(|answer| scan::expect_end(cursor).map(|()| answer));
        answer.map_err(|error| self.report(Severity::Error, cursor, &error)).ok()
    }

    #[inline]
    fn answer(&mut self, test: Test, cursor: &mut Cursor<'_>) -> Result<bool> {
        Ok(match test {
            Test::Number(holds) => holds(parse_constant(cursor, self)?),
            Test::Blank(wanted) => scan::rest(cursor).is_empty() == wanted,
            Test::SameText(wanted) => {
                let start = cursor.at;
                while !cursor.at_end() && cursor.peek() != b',' {
                    if cursor.peek() == b'"' {
                        token::raw_string(cursor)?;
                    } else if cursor.text[cursor.at..].starts_with(b"/*") {
                        cursor.skip_block_comment().ok_or_else(|| cursor.error("this comment has no closing `*/`"))?;
                    } else {
                        cursor.at += 1;
                    }
                }
                let first = &cursor.text[cursor.span_from(start)];
                cursor.expect(b',')?;
                (first == scan::rest(cursor).trim_ascii_end()) == wanted
            }
            Test::SameString(wanted) => {
                let first = token::raw_string(cursor)?;
                cursor.expect(b',')?;
                (first == token::raw_string(cursor)?) == wanted
            }
            Test::Defined(wanted) => {
                let found = self.symbols.find(&token::symbol_name(cursor)?);
                found.is_some_and(|id| self.is_defined(id)) == wanted
            }
        })
    }

    /// Reports a condition that was never closed.
    pub fn close_conditions(&mut self) {
        if let Some(condition) = self.conditions.last().filter(|_| !(self.failed && self.stop == Stop::Everything)) {
            self.error(condition.location, "this has no `.endif`");
        }
    }
}
