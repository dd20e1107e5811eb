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
use crate::name_index::same_name;
use crate::scan;
use crate::sources::{Origin, Reason};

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
    /// The parameter and the choice of `.altmacro` that the template was split for.
    split_for: (Option<Vec<u8>>, bool),
    text: Vec<u8>,
}

impl Scratch {
    fn bytes(&self) -> usize {
        self.arguments.bytes() + self.template.bytes() + self.text.len()
    }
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
    /// Boxed, since each expansion takes one out and puts it back.
    #[allow(clippy::vec_box)]
    spare: Vec<Box<Scratch>>,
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
        if self.by_name.is_empty() {
            return None;
        }
        let (word, bit) = Self::sign(name);
        if self.signs[word] & bit == 0 || self.switched_off { None } else { self.by_name.get(name) }
    }

    /// One that has grown large is not kept.
    fn give_back(&mut self, scratch: Box<Scratch>) {
        if scratch.bytes() < 1 << 16 {
            self.spare.push(scratch);
        }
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
fn take_body(outer: &mut Cursor<'_>, depth_change: impl Fn(&[u8]) -> isize) -> Option<Range<usize>> {
    let mut cursor = *outer;
    scan::skip_statement(&mut cursor);
    let (start, mut depth) = (cursor.at, 1);
    while let Some(name) = scan::next_directive(&mut cursor) {
        let has_capitals = name.get(1).is_some_and(u8::is_ascii_uppercase);
        depth += if has_capitals { depth_change(&name.to_ascii_lowercase()) } else { depth_change(name) };
        if depth == 0 {
            outer.at = cursor.at;
            outer.advance(name.len());
            return Some(start..cursor.at);
        }
        scan::skip_statement(&mut cursor);
    }
    outer.at = cursor.at;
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
            self.budget.records += 1;
            self.check_room(0, start..header.at)?;
            header.eat(b',');
        }
        self.budget.records += 3;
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
            template.split(called.body, alternate, self.options.limits.get(crate::Limit::OpenBytes) as usize, |name| {
                called.indexes.get(name).copied()
            });
            self.macros.may_want_backslashes |= alternate && template.replaces_a_call();
            self.budget.count_text(template.bytes());
            template
        });
        let counts = Counts { all_calls: Some(self.macros.calls), own: called.calls.replace(called.calls.get() + 1) };
        self.macros.calls += 1;
        let Scratch { arguments, text, .. } = &mut *scratch;
        let text = template.expand(called.body, (arguments, 0), counts, self.room_for_expansion(), text);
        let text = text.ok_or_else(|| self.too_long_at_once(&name))?;
        // Parameters and holes take time even where they give no text.
        self.count_expansions(1, text.len() + arguments.len() + template.hole_count(), &name)?;
        let held = arguments.bytes() + if template.hole_count() == 0 { 0 } else { text.len() };
        let open = self.enter_expansion(called.origin, Reason::Macro(called.name), name.clone(), cursor)?;
        self.read_expansion(text, held);
        self.leave_expansion(open, name, cursor);
        self.macros.give_back(scratch);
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
        let Scratch { arguments, template, split_for, text } = &mut *scratch;
        arguments.clear();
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
        self.check_expansions(rounds, rounds.saturating_mul(body.len() as u64), &(operands..header.at))?;

        let origin = self.sources.origin(cursor.text, body.start);
        let body = &cursor.text[body];
        // A repetition inside another, or in a macro, mostly comes again as it was.
        let (parameter, alternate) = (parameter.as_deref(), self.macros.takes_bare_names());
        let is_alike = (split_for.0.as_deref(), split_for.1) == (parameter, alternate);
        if !is_alike {
            *split_for = (parameter.map(Vec::from), alternate);
        }
        if !is_alike || !template.has_body(body) {
            template.split(body, alternate, self.options.limits.get(crate::Limit::OpenBytes) as usize, |name| {
                parameter.filter(|it| same_name(it, name)).map(|_| 0)
            });
        }
        let all_calls = parameter.is_some().then_some(self.macros.calls);
        let open = self.enter_expansion(origin, Reason::Repetition, opening.clone(), cursor)?;
        let mut result = Ok(());
        let mut round = |assembler: &mut Self, own: u64| {
            assembler.sources.rewind(origin);
            let (counts, room) = (Counts { all_calls, own }, assembler.room_for_expansion());
            let text = template.expand(body, (arguments, own as usize), counts, room, text);
            let text = text.ok_or_else(|| assembler.too_long_at_once(&opening))?;
            assembler.count_expansions(1, text.len().max(body.len()), &opening)?;
            let copied = if template.hole_count() == 0 { 0 } else { text.len() };
            assembler.read_expansion(text, arguments.bytes() + template.bytes() + copied);
            Ok(())
        };
        for own in 0..rounds {
            result = round(self, own);
            if self.stop != Stop::No {
                break;
            }
        }
        self.leave_expansion(open, opening, cursor);
        self.macros.give_back(scratch);
        result
    }

    /// `held` is the memory that the expansion needs meanwhile.
    #[inline]
    fn read_expansion(&mut self, text: &[u8], held: usize) {
        self.budget.open_bytes += held;
        self.statements(text);
        self.budget.open_bytes -= held;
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
