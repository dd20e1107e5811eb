//! Macros and repetitions. Both copy a body with its parameters replaced, and read the copy.

mod arguments;
mod template;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};
use hashbrown::HashMap;

use self::arguments::Arguments;
use self::template::{Counts, Template};
use crate::assembler::{Assembler, Stop};
use crate::sources::{Origin, Reason};
use crate::{limits, scan};

pub struct Parameter<'s> {
    name: &'s [u8],
    default: &'s [u8],
    required: bool,
    takes_the_rest: bool,
}

pub struct Macro<'s> {
    name: &'s [u8],
    parameters: Vec<Parameter<'s>>,
    /// Each parameter's index.
    indexes: HashMap<&'s [u8], usize>,
    body: &'s [u8],
    origin: Origin,
    /// Without and with `.altmacro`.
    templates: [OnceCell<Template>; 2],
    calls: std::cell::Cell<u64>,
}

/// What one expansion works in. These are kept for the next.
#[derive(Default)]
struct Scratch {
    arguments: Arguments,
    template: Template,
    text: Vec<u8>,
}

#[derive(Default)]
pub struct Macros<'s> {
    by_name: HashMap<&'s [u8], Rc<Macro<'s>>>,
    /// A bit for each [`Macros::sign`] of a name, which spares most instructions the lookup.
    signs: [u64; 16],
    pub switched_off: bool,
    pub alternate_syntax: bool,
    /// As in LLVM 15, parameters need their backslash even after `.altmacro`.
    pub needs_backslashes: bool,
    /// Some macro looks as if it was written for that.
    pub may_want_backslashes: bool,
    calls: u64,
    expansions: u64,
    expanded_bytes: u64,

    spare: Vec<Scratch>,
}

impl<'s> Macros<'s> {
    #[inline]
    fn sign(name: &[u8]) -> (usize, u64) {
        let ends =
            name.first().zip(name.last()).map_or(0, |(&first, &last)| usize::from(first) * 5 + usize::from(last));
        (name.len() % 16, 1 << (ends % 64))
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<&Rc<Macro<'s>>> {
        let (word, bit) = Self::sign(name);
        if self.signs[word] & bit == 0 || self.switched_off { None } else { self.by_name.get(name) }
    }

    fn takes_bare_names(&self) -> bool {
        self.alternate_syntax && !self.needs_backslashes
    }

    pub fn names(&self) -> impl Iterator<Item = &'s [u8]> + '_ {
        self.by_name.keys().copied()
    }
}

/// How the rounds of a repetition differ.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Repetition {
    Counted,
    OverArguments,
    OverCharacters,
}

/// Takes the rest of this line, a body, and the word that closes it.
fn take_body(cursor: &mut Cursor<'_>, depth_change: impl Fn(&[u8]) -> isize) -> Option<Range<usize>> {
    scan::skip_statement(cursor);
    let start = cursor.at;
    let mut depth = 1;
    while let Some(name) = scan::next_directive(cursor) {
        let has_capitals = name.get(1).is_some_and(u8::is_ascii_uppercase);
        depth += if has_capitals { depth_change(&name.to_ascii_lowercase()) } else { depth_change(name) };
        if depth == 0 {
            let body = start..cursor.at;
            cursor.advance(name.len());
            return Some(body);
        }
        scan::skip_statement(cursor);
    }
    None
}

impl<'s> Assembler<'s> {
    pub fn define_macro(&mut self, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut header = *cursor;
        let body = take_body(cursor, |name| match name {
            b".macro" => 1,
            b".endm" | b".endmacro" => -1,
            _ => 0,
        });
        let body = body.ok_or_else(|| Error::new(header.span_from(start), "this macro has no `.endm`"))?;
        let name_start = header.at;
        let name: &[u8] = self.arena.alloc_slice_copy(&token::symbol_name(&mut header)?);
        if self.macros.by_name.contains_key(name) {
            let error =
                Error::new(header.span_from(name_start), format!("the macro `{}` is already defined", Printable(name)));
            return Err(error.with_help("`.purgem` removes a macro"));
        }
        let mut definition = Macro {
            name,
            parameters: Vec::new(),
            indexes: HashMap::new(),
            origin: self.sources.origin(cursor.text, body.start),
            body: self.arena.alloc_slice_copy(&cursor.text[body]),
            templates: Default::default(),
            calls: 0.into(),
        };
        header.eat(b',');
        while !header.at_end() {
            let start = header.at;
            let parameter = self.parameter(&mut header)?;
            if definition.parameters.last().is_some_and(|last| last.takes_the_rest) {
                return Err(Error::new(header.span_from(start), "no parameter can follow a `vararg` one"));
            }
            if definition.indexes.insert(parameter.name, definition.parameters.len()).is_some() {
                return Err(Error::new(header.span_from(start), "the macro already has a parameter of this name"));
            }
            definition.parameters.push(parameter);
            header.eat(b',');
        }
        self.sections.records += 2 + definition.parameters.len() as u64;
        let (word, bit) = Macros::sign(name);
        self.macros.signs[word] |= bit;
        self.macros.by_name.insert(name, Rc::new(definition));
        Ok(())
    }

    fn parameter(&mut self, cursor: &mut Cursor<'_>) -> Result<Parameter<'s>> {
        let name = self.arena.alloc_slice_copy(&token::symbol_name(cursor)?);
        let mut parameter = Parameter { name, default: &[], required: false, takes_the_rest: false };
        if cursor.eat(b':') {
            match cursor.peek_name() {
                b"req" => parameter.required = true,
                b"vararg" => parameter.takes_the_rest = true,
                _ => return Err(cursor.error("expected `req` or `vararg`")),
            }
            cursor.name();
        }
        if cursor.eat(b'=') {
            let mut default = Vec::new();
            arguments::take_plain(cursor, &mut default)?;
            parameter.default = self.arena.alloc_slice_copy(&default);
        }
        Ok(parameter)
    }

    pub fn purge_macro(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let name = token::symbol_name(cursor)?;
        let missing = || Error::new(cursor.span_from(start), format!("there is no macro `{}`", Printable(&name)));
        self.macros.by_name.remove(&*name).map(drop).ok_or_else(missing)
    }

    pub fn call_macro(&mut self, called: &Macro<'s>, name: Range<usize>, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut scratch = self.macros.spare.pop().unwrap_or_default();
        self.macro_arguments(called, cursor, &mut scratch.arguments)?;
        let alternate = self.macros.takes_bare_names();
        let template = called.templates[usize::from(alternate)].get_or_init(|| {
            let mut template = Template::default();
            template.split(called.body, alternate, |name| called.indexes.get(name).copied());
            self.macros.may_want_backslashes |= alternate && template.replaces_a_call(called.body);
            template
        });
        let counts = Counts { all_calls: Some(self.macros.calls), own: called.calls.replace(called.calls.get() + 1) };
        self.macros.calls += 1;
        let text = template.expand(called.body, |index| scratch.arguments.get(index), counts, &mut scratch.text);
        let text = self.admit(text, &name)?;
        let open = self.enter_expansion(called.origin, Reason::Macro(called.name), name.clone(), cursor)?;
        self.statements(text);
        self.leave_expansion(open, name, cursor);
        self.macros.spare.push(scratch);
        Ok(())
    }

    /// `.rept`, `.irp` and `.irpc`.
    pub fn repeat(&mut self, repetition: Repetition, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let (mut header, opening) = (*cursor, cursor.span_from(start));
        let body = take_body(cursor, |name| match name {
            b".rept" | b".rep" | b".irp" | b".irpc" => 1,
            b".endr" => -1,
            _ => 0,
        });
        let body = body.ok_or_else(|| Error::new(opening.clone(), "this has no `.endr`"))?;
        let mut scratch = self.macros.spare.pop().unwrap_or_default();
        let Scratch { arguments, template, text } = &mut scratch;
        let operands = header.at;
        let (parameter, rounds) = if repetition == Repetition::Counted {
            let count = u64::try_from(parse_constant(&mut header, self)?);
            (None, count.map_err(|_| Error::new(header.span_from(operands), "the count is negative"))?)
        } else {
            let parameter = token::symbol_name(&mut header)?;
            header.expect(b',')?;
            self.repetition_arguments(&mut header, repetition == Repetition::OverCharacters, arguments)?;
            (Some(parameter), arguments.len() as u64)
        };
        scan::expect_end(&header)?;
        self.check_budget(rounds, rounds.saturating_mul(body.len() as u64), &header.span_from(operands))?;

        let origin = self.sources.origin(cursor.text, body.start);
        let body = &cursor.text[body];
        template.split(body, self.macros.takes_bare_names(), |name| (Some(name) == parameter.as_deref()).then_some(0));
        let all_calls = parameter.is_some().then_some(self.macros.calls);
        let open = self.enter_expansion(origin, Reason::Repetition, opening.clone(), cursor)?;
        let mut result = Ok(());
        for own in 0..rounds {
            let expanded = template.expand(body, |_| arguments.get(own as usize), Counts { all_calls, own }, text);
            self.sources.rewind(origin);
            result = self.admit(expanded, &opening).map(|text| self.statements(text));
            if self.stop != Stop::No {
                break;
            }
        }
        self.leave_expansion(open, opening, cursor);
        self.macros.spare.push(scratch);
        result
    }

    fn check_budget(&mut self, expansions: u64, bytes: u64, span: &Range<usize>) -> Result<()> {
        let records = (self.symbols.all.len() + self.symbols.sizes.len() + self.sources.frame_count()) as u64
            + self.conditions.len() as u64
            + self.sections.records;
        let why = if self.macros.expansions.saturating_add(expansions) > limits::EXPANSIONS {
            format!("this goes past the limit of {} macro calls and repetitions", limits::EXPANSIONS)
        } else if self.macros.expanded_bytes.saturating_add(bytes) > limits::EXPANDED_BYTES {
            format!("macros and repetitions expand to more than the limit of {} MiB", limits::EXPANDED_BYTES >> 20)
        } else if records > limits::RECORDS + self.sections.allowance() {
            format!("macros and repetitions make more than the limit of {} symbols and late values", limits::RECORDS)
        } else if let Err(why) =
            self.sections.has_room((self.printed.len() + self.echo.as_ref().map_or(0, |echo| echo.text.len())) as u64)
        {
            why
        } else {
            return Ok(());
        };
        Err(self.fatal(span.clone(), why))
    }

    /// Counts one expansion or inclusion against the limits. `None` stands for one that was too long to make.
    pub fn admit<'t>(&mut self, text: Option<&'t [u8]>, span: &Range<usize>) -> Result<&'t [u8]> {
        let Some(text) = text else {
            let why = format!("this expands to more than the limit of {} MiB at once", limits::EXPANSION_BYTES >> 20);
            return Err(self.fatal(span.clone(), why));
        };
        self.macros.expansions += 1;
        self.macros.expanded_bytes += text.len() as u64;
        self.check_budget(0, 0, span).map(|()| text)
    }

    pub fn check_nesting(&mut self, span: &Range<usize>) -> Result<()> {
        if self.sources.depth() > limits::NESTING {
            let why = format!("macros, repetitions and includes are nested more than {} deep", limits::NESTING);
            return Err(self.fatal(span.clone(), why));
        }
        Ok(())
    }

    /// Gives the number of conditions that are open.
    fn enter_expansion(
        &mut self,
        origin: Origin,
        reason: Reason<'s>,
        call: Range<usize>,
        cursor: &Cursor<'_>,
    ) -> Result<usize> {
        self.check_nesting(&call)?;
        let call = self.sources.spot(cursor.text, call);
        self.sources.push(origin, reason, call);
        Ok(self.conditions.len())
    }

    fn leave_expansion(&mut self, open: usize, call: Range<usize>, cursor: &Cursor<'_>) {
        self.sources.pop();
        if self.stop == Stop::Expansion {
            self.conditions.truncate(open);
            self.stop = Stop::No;
        }
        for index in open..self.conditions.len() {
            let location = self.location(cursor, call.clone());
            self.conditions[index].location.get_or_insert(location);
        }
    }

    /// `.exitm`.
    pub fn exit_expansion(&mut self, span: Range<usize>) -> Result<()> {
        if !self.sources.in_expansion() {
            return Err(Error::new(span, "this is not inside a macro or a repetition"));
        }
        self.stop = Stop::Expansion;
        Ok(())
    }
}
