//! The first stage: from files to the lines that are to be assembled.
//!
//! It follows includes, macros, repetitions and conditions, and hands every other statement to a [`Consumer`], with
//! the cursor on its operands. Of the program it learns only what it asks through [`Query`]. An error ends only its
//! own statement, unless it stops the environment.

mod arguments;
mod conditionals;
mod includes;
mod macros;
mod template;
mod usage;

use std::rc::Rc;

use gfxasm_codeobj::Printable;
use gfxasm_syntax::cursor::starts_name;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Error, Result};

use self::conditionals::OpenConditions;
use self::includes::Includes;
use self::macros::{Macro, Macros, Repetition, Scratch};
use self::template::Counts;
use self::usage::ExpansionUse;
use crate::diagnostic::Severity;
use crate::environment::{Env, FirstLine, LineSpan, Reason};
use crate::limits::{self, Limit};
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
    fn instruction(&mut self, mnemonic: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()>;
    /// Gives `false` if there is no directive of this name.
    fn directive(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<bool>;
    /// The contents of a binary file.
    fn bytes(&mut self, bytes: &[u8], at: Excerpt<'_>) -> Result<()>;
    /// See [`Receiver::wrong_statement`](crate::statement::Receiver::wrong_statement).
    fn wrong_statement(&mut self, at: Excerpt<'_>);
    /// A fatal error if what was consumed so far takes more memory than the limits allow.
    fn check_room(&self, at: Excerpt<'_>) -> Result<()>;
}

/// What is left when all of a source has been read.
pub struct Expanded {
    /// What `.print` wrote.
    pub printed: Vec<u8>,
    pub looks_like_llvm15: bool,
}

/// How many statements pass between two looks at the totals.
const STATEMENTS_PER_CHECK: u64 = 64;
/// An expansion that is longer than this may take much memory in few statements, so the totals are looked at first.
const LONG_EXPANSION: usize = 1 << 12;

/// What a misspelt directive is compared with.
const COMMON: &str = ".addrsig .align .altmacro .amdgcn_target .amdgpu_lds .amdgpu_metadata .amdhsa_code_object_version \
    .amdhsa_kernel .ascii .asciz .balign .byte .data .double .else .elseif .endif .endm .endr .equ .error .exitm .fill \
    .float .global .globl .hidden .ifdef .ifndef .incbin .include .irp .irpc .long .macro .p2align .popsection .print \
    .protected .purgem .pushsection .quad .rept .rodata .section .set .short .size .space .text .type .warning .weak .zero";

/// Nearly every statement is an instruction, which cannot end the reading and so spares the test for that.
enum Taken {
    Instruction,
    Other,
}

struct Expander<'c, 's, C> {
    env: Env<'s>,
    consumer: &'c mut C,
    macros: Macros<'s>,
    conditions: OpenConditions<'s>,
    includes: Includes<'s>,
    usage: ExpansionUse<'s>,
    /// Set from `.exitm` until the innermost expansion has ended.
    is_exiting: bool,
    printed: Vec<u8>,
}

/// Reads a whole source.
pub fn expand<'s>(env: Env<'s>, source: &'s [u8], llvm15_macros: bool, consumer: &mut impl Consumer) -> Expanded {
    let (macros, conditions) = (Macros::new(env, llvm15_macros), OpenConditions::new(env));
    let (includes, usage, printed) = (Includes::new(env), ExpansionUse::new(env), Vec::new());
    let mut expander = Expander { env, consumer, macros, conditions, includes, usage, is_exiting: false, printed };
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
        self.statements(text);
        self.env.sources_mut().pop();
    }

    /// Reads all of the innermost input.
    fn statements(&mut self, text: &[u8]) {
        let (mut at, end) = (0, text.strip_suffix(&scan::TRAILER).unwrap_or(text).len());
        loop {
            let mut cursor = Cursor { text, at };
            // Compilers start nearly every line with one tab.
            if matches!(text.get(at..), Some([b'\n', b'\t', first, ..]) if starts_name(*first)) {
                cursor.at += 2;
            } else {
                scan::skip_space(&mut cursor);
                if cursor.at >= end {
                    return;
                } else if cursor.peek() == b';' {
                    scan::skip_line(&mut cursor);
                    at = cursor.at;
                    continue;
                }
            }
            let start = cursor.at;
            let result = self.statement(&mut cursor);
            if !matches!(result, Ok(Taken::Instruction)) {
                result.err().into_iter().for_each(|error| self.recover(&mut cursor, start, error));
                if self.env.options.goes_on_after_errors && self.env.take_new_error() {
                    self.consumer.wrong_statement(Excerpt::new(&cursor, start..start));
                }
                if self.is_exiting || self.env.is_stopped() {
                    return;
                }
            }
            at = cursor.at;
        }
    }

    #[inline(always)]
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<Taken> {
        let name = &cursor.text[cursor.at..cursor.at + token::symbol_length(cursor)];
        let at = Excerpt::new(cursor, cursor.at..cursor.at + name.len());
        if self.usage.count_statement().is_multiple_of(STATEMENTS_PER_CHECK) {
            self.check_totals(at)?;
        }
        if name.is_empty() {
            return self.nameless_statement(cursor).map(|()| Taken::Other);
        }
        cursor.advance(name.len());
        if matches!(cursor.peek(), b':' | b'=') && cursor.peek_at(1) != b'=' && conditionals::named(name).is_none() {
            return self.definition(name, at, cursor).map(|()| Taken::Other);
        }
        if let Some(called) = self.macros.find(name) {
            return self.call_macro(&Rc::clone(called), at, cursor).map(|()| Taken::Other);
        }
        if name[0] == b'.' {
            return self.directive(name, at, cursor).and_then(|()| scan::expect_end(cursor)).map(|()| Taken::Other);
        }
        self.consumer.instruction(name, at, cursor)?;
        scan::expect_end(cursor).map(|()| Taken::Instruction)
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
            b'/' if cursor.peek_at(1) == b'/' => scan::skip_line(cursor),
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

    /// Reports the error, and moves to the end of the statement or of the block that it took.
    #[cold]
    fn recover(&self, cursor: &mut Cursor<'_>, start: usize, error: Error) {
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
    }

    fn directive(&mut self, name: &[u8], at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        if let Some(conditional) = conditionals::named(name) {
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

    fn call_macro(&mut self, called: &Macro<'s>, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut scratch = self.macros.scratch();
        let Scratch { arguments, text, .. } = &mut *scratch;
        arguments.read_call(&called.signature, cursor, self.macros.alternate_syntax, self.consumer)?;
        let (template, counts) = self.macros.begin_call(called);
        let text = template.expand(called.body, (arguments, 0), counts, self.usage.room(), text);
        let text = text.ok_or_else(|| self.env.exceeded(Limit::OpenBytes, at))?;
        // Parameters and holes take time even where they give no text.
        self.count_expansion(text.len() + arguments.len() + template.hole_count(), at)?;
        let open = self.enter(called.origin, Reason::Macro(called.signature.name), at)?;
        self.read_expansion(text, arguments.bytes() + if template.hole_count() == 0 { 0 } else { text.len() });
        self.leave(open, at);
        self.macros.give_back(scratch);
        Ok(())
    }

    /// `.rept`, `.irp` and `.irpc`.
    #[inline(never)]
    fn repeat(&mut self, repetition: Repetition, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let (mut header, operands) = (*cursor, cursor.at);
        let body = macros::take_repeated_body(cursor).ok_or_else(|| at.error("this has no `.endr`"))?;
        let mut scratch = self.macros.scratch();
        scratch.arguments.clear();
        let (parameter, rounds) = if repetition == Repetition::Counted {
            let count = u64::try_from(self.consumer.constant(&mut header)?);
            (None, count.map_err(|_| since(&header, operands).error("the count is negative"))?)
        } else {
            let parameter = token::symbol_name(&mut header)?;
            header.expect(b',')?;
            let (start, arguments, room) = (since(&header, header.at), &mut scratch.arguments, self.usage.room());
            let fits = match repetition {
                Repetition::OverCharacters => arguments.read_characters(&mut header, room)?,
                _ => arguments.read_list(&mut header, self.macros.alternate_syntax, room, self.consumer)?,
            };
            if !fits {
                return Err(self.env.exceeded(Limit::OpenBytes, start));
            }
            (Some(parameter), arguments.len() as u64)
        };
        scan::expect_end(&header)?;
        self.usage.check(rounds, rounds.saturating_mul(body.len() as u64), since(&header, operands))?;

        let origin = self.env.sources_mut().origin(cursor.text, body.start);
        let body = &cursor.text[body];
        let all_calls = self.macros.begin_repetition(&mut scratch, body, parameter.as_deref());
        let Scratch { arguments, template, text, .. } = &mut *scratch;
        let open = self.enter(origin, Reason::Repetition, at)?;
        let mut rounds = 0..rounds;
        let result = loop {
            let Some(own) = rounds.next().filter(|_| !self.is_exiting && !self.env.is_stopped()) else { break Ok(()) };
            self.env.sources_mut().rewind(origin);
            let (counts, room) = (Counts { all_calls, own }, self.usage.room());
            let Some(text) = template.expand(body, (arguments, own as usize), counts, room, text) else {
                break Err(self.env.exceeded(Limit::OpenBytes, at));
            };
            if let Err(error) = self.count_expansion(text.len().max(body.len()), at) {
                break Err(error);
            }
            let copied = if template.hole_count() == 0 { 0 } else { text.len() };
            self.read_expansion(text, arguments.bytes() + template.bytes() + copied);
        };
        self.leave(open, at);
        self.macros.give_back(scratch);
        result
    }

    #[inline]
    fn count_expansion(&mut self, bytes: usize, at: Excerpt<'_>) -> Result<()> {
        if bytes > LONG_EXPANSION {
            self.check_totals(at)?;
        }
        self.usage.count(1, bytes, at)
    }

    /// `held` is the memory that the expansion needs meanwhile.
    #[inline]
    fn read_expansion(&mut self, text: &[u8], held: usize) {
        self.usage.open_bytes += held;
        self.statements(text);
        self.usage.open_bytes -= held;
    }

    #[inline]
    fn check_nesting(&self, at: Excerpt<'_>) -> Result<()> {
        if self.env.sources().depth() > limits::NESTING {
            let why = format!("macros, repetitions and includes are nested more than {} deep", limits::NESTING);
            return Err(self.env.fatal(at, why));
        }
        Ok(())
    }

    /// Starts an expansion, and gives the number of conditions that are open before it.
    fn enter(&mut self, origin: FirstLine, reason: Reason<'s>, call: Excerpt<'_>) -> Result<usize> {
        self.check_nesting(call)?;
        let mut sources = self.env.sources_mut();
        let call = sources.spot(call.text, call.span());
        sources.push(origin, reason, call);
        Ok(self.conditions.depth())
    }

    fn leave(&mut self, open: usize, call: Excerpt<'_>) {
        self.env.sources_mut().pop();
        self.conditions.leave_expansion(open, std::mem::take(&mut self.is_exiting), call);
    }
}
