//! `.if` and its relatives.

use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Result};

use super::Query;
use crate::diagnostic::Severity;
use crate::environment::{ByPlace, Env, SourceSpan};
use crate::scan::{self, Excerpt, since};

/// The `.if`s that are open, outermost first.
pub struct OpenConditions<'s> {
    env: Env<'s>,
    open: Vec<Condition>,
    /// Where the branches of kept expansions end.
    branch_ends: ByPlace<(Option<(Conditional, usize)>, usize)>,
}

/// An `.if` whose chosen branch is being read.
struct Condition {
    in_else: bool,
    /// `None` inside an expansion, where finding it would cost more than the test. It becomes that of the call.
    location: Option<SourceSpan>,
}

#[derive(Clone, Copy)]
pub enum Conditional {
    If(IfTest),
    ElseIf,
    Else,
    EndIf,
}

#[derive(Clone, Copy)]
pub enum IfTest {
    Number(fn(i64) -> bool),
    /// With these four, `false` turns the test round.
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
        b".if" | b".ifne" => IfTest::Number(|value| value != 0),
        b".ifeq" => IfTest::Number(|value| value == 0),
        b".ifge" => IfTest::Number(|value| value >= 0),
        b".ifgt" => IfTest::Number(|value| value > 0),
        b".ifle" => IfTest::Number(|value| value <= 0),
        b".iflt" => IfTest::Number(|value| value < 0),
        b".ifb" => IfTest::Blank(true),
        b".ifnb" => IfTest::Blank(false),
        b".ifc" => IfTest::SameText(true),
        b".ifnc" => IfTest::SameText(false),
        b".ifeqs" => IfTest::SameString(true),
        b".ifnes" => IfTest::SameString(false),
        b".ifdef" => IfTest::Defined(true),
        b".ifndef" | b".ifnotdef" => IfTest::Defined(false),
        _ => return None,
    }))
}

#[inline]
fn named_in_any_case(name: &[u8]) -> Option<Conditional> {
    named(name).or_else(|| name.get(1)?.is_ascii_uppercase().then(|| named(&name.to_ascii_lowercase()))?)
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

impl<'s> OpenConditions<'s> {
    pub fn new(env: Env<'s>) -> OpenConditions<'s> {
        OpenConditions { env, open: Vec::new(), branch_ends: ByPlace::default() }
    }

    pub fn depth(&self) -> usize {
        self.open.len()
    }

    /// Takes a directive's operands, and any branches after it that are not to be read.
    #[cfg_attr(not(debug_assertions), inline(always))]
    pub fn take(&mut self, kind: Conditional, at: Excerpt, cursor: &mut Cursor, query: &mut impl Query) -> Result<()> {
        let (mut condition, mut is_settled);
        if let Conditional::If(test) = kind {
            let is_in_file = self.env.sources().reads_file();
            condition = Condition { in_else: false, location: is_in_file.then(|| self.env.location(at)) };
            match self.test(test, cursor, query) {
                Some(true) => return self.push(condition),
                answer => is_settled = answer.is_none(),
            }
        } else {
            (condition, is_settled) = (self.open.pop().ok_or_else(|| at.error("no `.if` is open here"))?, true);
            if matches!(kind, Conditional::EndIf) {
                return Ok(());
            }
            self.enter_branch(&mut condition, kind, at.start, cursor);
        }
        // On to the first branch that holds, or to the end if one has been read or a test was wrong.
        while let Some((kind, start)) = self.branch_ends.scan(&self.env.kept, cursor, skip_branch) {
            if matches!(kind, Conditional::EndIf) || self.env.is_stopped() {
                return Ok(());
            }
            self.enter_branch(&mut condition, kind, start, cursor);
            let holds = match kind {
                _ if is_settled => continue,
                Conditional::Else => Some(true),
                _ => self.test(IfTest::Number(|value| value != 0), cursor, query),
            };
            if holds == Some(true) {
                scan::to_end(cursor);
                return self.push(condition);
            }
            is_settled = holds.is_none();
        }
        Err(at.error("this has no `.endif`"))
    }

    #[inline]
    fn push(&mut self, condition: Condition) -> Result<()> {
        if self.open.len() == self.open.capacity() {
            self.env.keep(self.open.len() as u64 / 4);
        }
        self.open.push(condition);
        Ok(())
    }

    fn enter_branch(&self, condition: &mut Condition, kind: Conditional, start: usize, cursor: &Cursor<'_>) {
        let report = |error| self.env.report(Severity::Error, cursor.text, &error);
        if std::mem::replace(&mut condition.in_else, matches!(kind, Conditional::Else)) {
            report(since(cursor, start).error("this `.if` already had its `.else`"));
        }
        if let Some(Err(error)) = condition.in_else.then(|| scan::expect_end(cursor)) {
            report(error.with_help("a second condition is written `.elseif`"));
        }
    }

    /// A test that cannot be read is reported, and gives `None`.
    #[inline(always)]
    fn test(&self, test: IfTest, cursor: &mut Cursor<'_>, query: &mut impl Query) -> Option<bool> {
        let answer = answer(test, cursor, query).and_then(|answer| scan::expect_end(cursor).map(|()| answer));
        answer.map_err(|error| self.env.report(Severity::Error, cursor.text, &error)).ok()
    }

    /// `.exitm` closes the conditions that an expansion has opened beyond `depth`. Otherwise they stay open.
    #[inline]
    pub fn leave_expansion(&mut self, depth: usize, has_exited: bool, call: Excerpt<'_>) {
        if has_exited {
            self.open.truncate(depth);
        }
        for condition in self.open.iter_mut().skip(depth) {
            condition.location.get_or_insert_with(|| self.env.location(call));
        }
    }

    /// Reports a condition that was never closed.
    pub fn finish(self) {
        if let Some(condition) = self.open.last().filter(|_| !self.env.gave_up()) {
            self.env.error(condition.location, "this has no `.endif`");
        }
    }
}

#[inline]
fn answer(test: IfTest, cursor: &mut Cursor<'_>, query: &mut impl Query) -> Result<bool> {
    let start = cursor.at;
    Ok(match test {
        IfTest::Number(holds) => holds(query.constant(cursor)?),
        IfTest::Blank(wanted) => scan::rest(cursor).is_empty() == wanted,
        IfTest::SameText(wanted) => {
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
        IfTest::SameString(wanted) => {
            let first = token::raw_string(cursor)?;
            cursor.expect(b',')?;
            (first == token::raw_string(cursor)?) == wanted
        }
        IfTest::Defined(wanted) => query.is_defined(&token::symbol_name(cursor)?, since(cursor, start)) == wanted,
    })
}
