//! The first stage: from files to the lines that are to be assembled.
//!
//! It follows includes, macros, repetitions and conditions, and hands every other statement to a [`Consumer`], with
//! the cursor on its operands. Of the program it learns only what it asks through [`Query`]. An error ends only its
//! own statement, unless it stops the environment.

mod arguments;
mod conditionals;
mod expansions;
mod includes;
mod kept;
mod macros;
mod template;
mod usage;

use std::rc::Rc;

use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Error, MetMnemonic, Result};

use self::conditionals::{Conditional, OpenConditions};
use self::expansions::Replay;
use self::includes::Includes;
use self::kept::KeptExpansions;
use self::macros::{Macros, Repetition};
use self::usage::ExpansionUse;
use crate::diagnostic::Severity;
use crate::environment::{ByPlace, Env, FirstLine, LineSpan, Reason};
use crate::scan::{self, Excerpt, since};

/// All that the expander may ask about symbols.
pub trait Query {
    /// Takes an expression that must have a value by now.
    fn constant(&mut self, cursor: &mut Cursor<'_>) -> Result<i64>;
    fn is_defined(&mut self, name: &[u8], at: Excerpt<'_>) -> bool;
}

/// The next stage. `at` is the statement's first word, and the cursor is to be left at the statement's end.
pub trait Consumer: Query {
    fn label(&mut self, name: &[u8], at: Excerpt<'_>) -> Result<()>;
    fn numeric_label(&mut self, number: u64, at: Excerpt<'_>) -> Result<()>;
    /// `name = value`.
    fn assignment(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()>;
    /// See [`scan::usual_instruction`].
    fn usual_mnemonic<'t>(&mut self, cursor: &mut Cursor<'t>) -> Option<(MetMnemonic, Excerpt<'t>)>;
    fn usual_instruction(&mut self, mnemonic: MetMnemonic, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()>;
    /// Any other statement whose first word has no point at its start.
    fn instruction(&mut self, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()>;
    /// Takes the statements from `start` on that another thread has read, unless they are more than `most`.
    fn skip_ahead(&mut self, text: &[u8], start: usize, most: u64) -> Skipped;
    /// Whether those statements may start with this word.
    fn may_read_ahead(name: &[u8]) -> bool;
    /// Gives `false` if there is no directive of this name.
    fn directive(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<bool>;
    /// The contents of a binary file.
    fn bytes(&mut self, bytes: &[u8], at: Excerpt<'_>) -> Result<()>;
    /// See [`Receiver::wrong_statement`](crate::statement::Receiver::wrong_statement).
    fn wrong_statement(&mut self, at: Excerpt<'_>);
    /// A fatal error if what was consumed so far takes more memory than the limits allow.
    fn check_room(&self, at: Excerpt<'_>) -> Result<()>;
}

/// How far the consumer has taken a text.
pub struct Skipped {
    pub statements: u64,
    pub end: usize,
    /// There is no need to ask for a statement that starts before this.
    pub next_start: usize,
}

impl Skipped {
    pub fn nothing(start: usize) -> Skipped {
        Skipped { statements: 0, end: start, next_start: usize::MAX }
    }
}

/// What is left when all of a source has been read.
pub struct Expanded {
    /// What `.print` wrote.
    pub printed: Vec<u8>,
    pub looks_like_llvm15: bool,
}

/// How many statements pass between two looks at the totals.
const STATEMENTS_PER_CHECK: u64 = 64;

/// What a misspelt directive is compared with.
const COMMON: &str = ".addrsig .align .altmacro .amdgcn_target .amdgpu_lds .amdgpu_metadata .amdhsa_code_object_version \
    .amdhsa_kernel .ascii .asciz .balign .byte .data .double .else .elseif .endif .endm .endr .equ .error .exitm .fill \
    .float .global .globl .hidden .ifdef .ifndef .incbin .include .irp .irpc .long .macro .p2align .popsection .print \
    .protected .purgem .pushsection .quad .rept .rodata .section .set .short .size .space .text .type .warning .weak .zero";

/// A statement of a kept expansion, as it was found to be while the macros had this edition.
struct Known<'s> {
    edition: u64,
    name_end: usize,
    action: Action<'s>,
}

enum Action<'s> {
    /// With the start of its operands.
    Conditional(Conditional, usize),
    Expand(Rc<Replay<'s>>),
}

struct Expander<'c, 's, C> {
    env: Env<'s>,
    consumer: &'c mut C,
    macros: Macros<'s>,
    conditions: OpenConditions<'s>,
    includes: Includes<'s>,
    usage: ExpansionUse<'s>,
    kept: KeptExpansions<'s>,
    known: ByPlace<Known<'s>>,
    /// The bodies of the repetitions in kept expansions.
    bodies: ByPlace<(Option<(usize, usize)>, usize)>,
    /// Set from `.exitm` until the innermost expansion has ended.
    is_exiting: bool,
    printed: Vec<u8>,
}

/// Reads a whole source.
pub fn expand<'s>(
    env: Env<'s>,
    source: &'s [u8],
    llvm15_macros: bool,
    kept_text: &'s mut Vec<u8>,
    consumer: &mut impl Consumer,
) -> Expanded {
    let (macros, conditions) = (Macros::new(env, llvm15_macros), OpenConditions::new(env));
    let (includes, usage, printed) = (Includes::new(env), ExpansionUse::new(env), Vec::new());
    let (kept, (known, bodies)) = (KeptExpansions::new(env, kept_text), Default::default());
    let mut expander = Expander {
        env,
        consumer,
        macros,
        conditions,
        includes,
        usage,
        kept,
        known,
        bodies,
        is_exiting: false,
        printed,
    };
    match env.add_file(env.options.name.clone(), source) {
        Ok((origin, text)) => expander.read_file(text, origin, LineSpan::default()),
        Err(why) => env.error(None, why),
    }
    expander.conditions.finish();
    Expanded { printed: expander.printed, looks_like_llvm15: expander.macros.looks_like_llvm15() }
}

impl<'s, C: Consumer> Expander<'_, 's, C> {
    fn read_file(&mut self, text: &[u8], origin: FirstLine, call: LineSpan) {
        self.env.sources_mut().push(origin, Reason::File, call);
        self.statements(text, 0);
        self.env.sources_mut().pop();
    }

    /// Reads all of the innermost input. From `ahead` on, other threads may have read some of it.
    fn statements(&mut self, text: &[u8], mut ahead: usize) {
        let (mut cursor, end) = (Cursor::new(text), text.strip_suffix(&scan::TRAILER).unwrap_or(text).len());
        while scan::to_next_statement(&mut cursor, end) {
            let start = cursor.at;
            if start >= ahead {
                (cursor.at, ahead) = self.skip_ahead(text, start);
                if cursor.at > start {
                    continue;
                }
            }
            let result = if !self.macros.hides_usual_statement
                && let Some((mnemonic, at)) = self.consumer.usual_mnemonic(&mut cursor)
            {
                // Nearly every statement is such, and one that is right cannot end the reading.
                let Err(error) = self.usual_instruction(mnemonic, at, &mut cursor) else { continue };
                Err(error)
            } else {
                // With a copy, the cursor itself can stay in registers.
                let mut copy = cursor;
                let result = self.known_statement(&mut copy);
                cursor.at = copy.at;
                result
            };
            if let Err(error) = result {
                cursor.at = self.recover(cursor, start, error);
            }
            if self.env.options.goes_on_after_errors && self.env.take_new_error() {
                self.consumer.wrong_statement(Excerpt::new(&cursor, start..start));
            }
            if self.is_exiting || self.env.is_stopped() {
                return;
            }
        }
    }

    /// Gives the end of what the consumer has taken, and where to ask again.
    #[inline(never)]
    fn skip_ahead(&mut self, text: &[u8], start: usize) -> (usize, usize) {
        let most = if self.macros.hides_usual_statement { 0 } else { self.usage.statements_left() };
        let Skipped { statements, end, next_start } = self.consumer.skip_ahead(text, start, most);
        self.usage.count_statements(statements);
        (end, next_start)
    }

    #[inline(always)]
    fn count_statement(&mut self, at: Excerpt<'_>) -> Result<()> {
        if self.usage.count_statements(1).is_multiple_of(STATEMENTS_PER_CHECK) { self.check_totals(at) } else { Ok(()) }
    }

    #[inline(always)]
    fn usual_instruction(&mut self, mnemonic: MetMnemonic, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        self.count_statement(at)?;
        self.consumer.usual_instruction(mnemonic, at, cursor)
    }

    /// Notes what the statement whose first word is `at` does, if it lies in a kept expansion.
    #[inline]
    fn remember(&mut self, at: Excerpt<'_>, action: impl FnOnce() -> Action<'s>) {
        if let Some(place) = self.env.kept.place(&Cursor { text: at.text, at: at.start }) {
            let (edition, name_end) = (self.macros.edition(), at.start + at.width());
            self.known.insert(place, Known { edition, name_end, action: action() });
        }
    }

    #[inline(never)]
    fn known_statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let known = self.env.kept.place(cursor).and_then(|place| self.known.get(place));
        let Some(known) = known.filter(|known| known.edition == self.macros.edition()) else {
            return self.statement(cursor);
        };
        let at = Excerpt::new(cursor, cursor.at..known.name_end);
        match known.action {
            Action::Conditional(kind, operands) => {
                cursor.at = operands;
                self.count_statement(at)?;
                self.conditions.take(kind, at, cursor, self.consumer)?;
            }
            Action::Expand(ref replay) => {
                let replay = Rc::clone(replay);
                cursor.at = replay.end;
                self.count_statement(at)?;
                self.replay(&replay, at)?;
            }
        }
        scan::expect_end(cursor)
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let name = &cursor.text[cursor.at..cursor.at + token::symbol_length(cursor)];
        let at = Excerpt::new(cursor, cursor.at..cursor.at + name.len());
        self.count_statement(at)?;
        if name.is_empty() {
            return self.nameless_statement(cursor);
        }
        cursor.advance(name.len());
        if cursor.at_definition() && conditionals::named(name).is_none() {
            return self.definition(name, at, cursor);
        }
        if let Some(called) = self.macros.find(name) {
            return self.call_macro(&Rc::clone(called), at, cursor);
        }
        match name[0] {
            b'.' => self.directive(name, at, cursor)?,
            _ => self.consumer.instruction(at, cursor)?,
        }
        scan::expect_end(cursor)
    }

    #[cold]
    #[inline(never)]
    fn check_totals(&self, at: Excerpt<'_>) -> Result<()> {
        self.usage.check_statements(at)?;
        self.consumer.check_room(at)
    }

    /// A label or an assignment.
    fn definition(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        if cursor.eat(b':') {
            return self.consumer.label(name, at);
        }
        cursor.expect(b'=')?;
        self.consumer.assignment(name, at, cursor)
    }

    #[inline(never)]
    fn nameless_statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        match cursor.peek() {
            b'/' if cursor.skip_block_comment().is_some() => {}
            b'#' => {
                scan::skip_line(cursor);
                // A preprocessor's `# 12 "name"` says where the next line comes from.
                let mut marker = Cursor::new(&cursor.text[start + 1..cursor.at]);
                marker.skip_blanks();
                if marker.peek().is_ascii_digit()
                    && let Ok(line) = scan::integer(&mut marker)
                    && let Ok(name) = token::string(&mut marker)
                {
                    self.env.sources_mut().add_marker(cursor.text, start, line, String::from_utf8_lossy(&name).into());
                }
            }
            // A form feed, the end-of-file mark of DOS, and the byte order mark of a file that was appended.
            0x0c | 0x1a => cursor.at += 1,
            0xef if cursor.text[start..].starts_with("\u{feff}".as_bytes()) => cursor.at += 3,
            b'"' => {
                let (name, at) = (token::symbol_name(cursor)?, since(cursor, start));
                if name.is_empty() || !matches!(cursor.peek(), b':' | b'=') {
                    return Err(at.error("a name in quotes must be a label or be assigned"));
                }
                return self.definition(&name, at, cursor);
            }
            b'0'..=b'9' => {
                let number = scan::integer(cursor)?;
                cursor.expect(b':')?;
                return self.consumer.numeric_label(number, since(cursor, start));
            }
            _ => return Err(cursor.error("expected a label, a directive or an instruction")),
        }
        Ok(())
    }

    /// Reports the error, and gives the end of the statement or of the block that it took.
    #[cold]
    fn recover(&self, mut cursor: Cursor<'_>, start: usize, error: Error) -> usize {
        let cursor = &mut cursor;
        let at = error.span().start.min(cursor.text.len());
        let open_comment = [at, at.saturating_sub(1)].into_iter().find(|&at| {
            cursor.text[at..].starts_with(b"/*") && Cursor { at, ..*cursor }.skip_block_comment().is_none()
        });
        let error = open_comment.map_or(error, |at| Error::new(at..at + 2, "this comment has no closing `*/`"));
        self.env.report(Severity::Error, cursor.text, &error);
        let mut end = Cursor { at: start, ..*cursor };
        scan::to_end(&mut end);
        cursor.at = cursor.at.clamp(end.at, cursor.text.len());
        scan::to_end(cursor);
        cursor.at
    }

    #[cfg_attr(not(debug_assertions), inline(always))]
    fn directive(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        if let Some(conditional) = conditionals::named(name) {
            self.remember(at, || Action::Conditional(conditional, cursor.at));
            return self.conditions.take(conditional, at, cursor, self.consumer);
        }
        match name {
            b".rept" | b".rep" => self.repeat(Repetition::Counted, at, cursor),
            b".irp" => self.repeat(Repetition::OverArguments, at, cursor),
            b".irpc" => self.repeat(Repetition::OverCharacters, at, cursor),
            b".include" => self.include(at, cursor),
            _ if self.consumer.directive(name, at, cursor)? => Ok(()),
            _ => self.flat_directive(name, at, cursor),
        }
    }

    /// The expander's directives that read no nested input. They are apart so that nesting takes less stack.
    #[inline(never)]
    fn flat_directive(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut message = || match cursor.at_end() {
            true => Ok(format!("the source has reached `{}`", Printable(name))),
            false => token::raw_string(cursor).map(|text| String::from_utf8_lossy(text).into_owned()),
        };
        match name {
            b".warning" => self.env.warn(at, message()?),
            b".error" | b".err" => return Err(at.error(message()?)),
            b".abort" => {
                return Err(self.env.fatal(at, format!("the source aborts: {}", Printable(scan::rest(cursor)))));
            }
            b".end" => scan::expect_end(cursor).map(|()| self.env.stop())?,
            b".print" => {
                let text = token::raw_string(cursor)?;
                self.env.keep_printed(text.len() + 1);
                self.printed.extend(text.iter().chain(b"\n"));
            }
            b".incbin" => {
                let bytes = self.includes.binary(cursor, &mut self.usage, self.consumer)?;
                self.consumer.bytes(&bytes, at)?;
            }
            b".macro" => self.macros.define(at, cursor, self.consumer)?,
            b".purgem" => self.macros.purge(cursor)?,
            b".altmacro" | b".noaltmacro" => self.macros.alternate_syntax = name == b".altmacro",
            b".macros_on" | b".macros_off" => self.macros.switched_off = name == b".macros_off",
            b".exitm" | b".endm" | b".endmacro" | b".endr" => match self.env.sources().in_expansion() {
                true => self.is_exiting = true,
                false => return Err(at.error("this is not inside a macro or a repetition")),
            },
            _ if name.iter().any(u8::is_ascii_uppercase) => self.directive(&name.to_ascii_lowercase(), at, cursor)?,
            _ => {
                let written = &at.text[at.span()];
                let known = COMMON.split(' ').map(str::as_bytes).chain(self.macros.names().take(2000));
                let error = at.error(format!("unknown directive `{}`", Printable(written)));
                return Err(self.env.suggestion("", written, known).into_iter().fold(error, Error::with_help));
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn include(&mut self, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let (origin, text, name) = self.includes.source(cursor, &mut self.usage)?;
        self.check_nesting(name)?;
        self.check_totals(name)?;
        let call = self.env.sources_mut().spot(at.text, cursor.span_from(at.start));
        self.read_file(text, origin, call);
        Ok(())
    }
}
