//! The macros that are defined, and the bodies of macros and repetitions.
//!
//! A body is split once into a [`BodyTemplate`]. An expansion copies it with its parameters filled in, and is read as text.

use std::cell::{Cell, OnceCell};
use std::ops::Range;
use std::rc::Rc;

use gfxasm_codeobj::Printable;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Result};
use hashbrown::HashMap;

use super::Consumer;
use super::arguments::{Arguments, MacroSignature};
use super::template::{BodyTemplate, Counts};
use crate::environment::{Env, FirstLine};
use crate::limits::Limit;
use crate::scan::{self, Excerpt, same_name, since};

pub struct Macro<'s> {
    pub signature: MacroSignature<'s>,
    pub body: &'s [u8],
    pub origin: FirstLine,
    /// Without and with `.altmacro`.
    templates: [OnceCell<BodyTemplate>; 2],
    calls: Cell<u64>,
}

/// The buffers of one expansion. They are kept for the next, so that a call allocates nothing.
#[derive(Default)]
pub struct Scratch {
    pub arguments: Arguments,
    /// That of a repetition.
    pub template: BodyTemplate,
    /// The parameter and the choice of `.altmacro` that the template was split for.
    split_for: (Option<Vec<u8>>, bool),
    pub text: Vec<u8>,
}

pub struct Macros<'s> {
    env: Env<'s>,
    by_name: HashMap<&'s [u8], Rc<Macro<'s>>>,
    /// A Bloom filter of the names, which spares most instructions the lookup. See [`filter_bit`].
    filter: [u64; 16],
    pub switched_off: bool,
    /// Whether a macro has had the name of an instruction, or of a directive that other threads may read.
    pub hides_usual_statement: bool,
    pub alternate_syntax: bool,
    /// How often a macro has been defined or purged.
    changes: u64,
    /// As in LLVM 15, parameters need their backslash even after `.altmacro`.
    needs_backslashes: bool,
    looks_like_llvm15: bool,
    calls: u64,
    #[allow(clippy::vec_box, reason = "each expansion takes one out and puts it back")]
    spare: Vec<Box<Scratch>>,
}

#[inline]
fn filter_bit(name: &[u8]) -> (usize, u64) {
    let ends = name.first().zip(name.last()).map_or(0, |(&first, &last)| usize::from(first) * 5 + usize::from(last));
    (name.len() % 16, 1 << (ends % 64))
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

pub fn take_repeated_body(cursor: &mut Cursor<'_>) -> Option<(usize, usize)> {
    let body = take_body(cursor, |name| match name {
        b".rept" | b".rep" | b".irp" | b".irpc" => 1,
        b".endr" => -1,
        _ => 0,
    });
    body.map(|body| (body.start, body.end))
}

impl<'s> Macros<'s> {
    pub fn new(env: Env<'s>, needs_backslashes: bool) -> Macros<'s> {
        let (by_name, filter, calls, spare, [switched_off, alternate_syntax, looks_like_llvm15]) = Default::default();
        Macros {
            env,
            by_name,
            filter,
            switched_off,
            hides_usual_statement: false,
            alternate_syntax,
            changes: 0,
            needs_backslashes,
            looks_like_llvm15,
            calls,
            spare,
        }
    }

    #[inline]
    pub fn find(&self, name: &[u8]) -> Option<&Rc<Macro<'s>>> {
        if self.by_name.is_empty() {
            return None;
        }
        let (word, bit) = filter_bit(name);
        if self.filter[word] & bit == 0 || self.switched_off { None } else { self.by_name.get(name) }
    }

    /// A statement means the same whenever this is the same. Sources turn the switches back and forth, so those are no changes.
    #[inline]
    pub fn edition(&self) -> u64 {
        self.changes << 2 | u64::from(self.switched_off) << 1 | u64::from(self.alternate_syntax)
    }

    pub fn names(&self) -> impl Iterator<Item = &'s [u8]> + '_ {
        self.by_name.keys().copied()
    }

    /// Whether some macro that was called has a body that makes sense only if parameters need their backslash.
    pub fn looks_like_llvm15(&self) -> bool {
        self.looks_like_llvm15
    }

    /// `.macro`.
    pub fn define<C: Consumer>(&mut self, at: Excerpt<'_>, cursor: &mut Cursor<'_>, consumer: &C) -> Result<()> {
        let (env, mut header) = (self.env, *cursor);
        let body = take_body(cursor, |name| {
            isize::from(name == b".macro") - isize::from(matches!(name, b".endm" | b".endmacro"))
        });
        let body = body.ok_or_else(|| at.error("this macro has no `.endm`"))?;
        let start = header.at;
        let name: &[u8] = env.arena.alloc_slice_copy(&token::symbol_name(&mut header)?);
        if self.by_name.contains_key(name) {
            let error = since(&header, start).error(format!("the macro `{}` is already defined", Printable(name)));
            return Err(error.with_help("`.purgem` removes a macro"));
        }
        let mut signature = MacroSignature::new(name);
        header.eat(b',');
        while !header.at_end() {
            let start = header.at;
            signature.read_parameter(&mut header, env.arena)?;
            env.keep(1);
            consumer.check_room(since(&header, start))?;
            header.eat(b',');
        }
        env.keep(3);
        let origin = env.sources_mut().origin(cursor.text, body.start);
        let (body, (word, bit)) = (env.arena.alloc_slice_copy(&cursor.text[body]), filter_bit(name));
        self.filter[word] |= bit;
        self.changes += 1;
        self.hides_usual_statement |= C::may_read_ahead(name);
        self.by_name
            .insert(name, Rc::new(Macro { signature, body, origin, templates: Default::default(), calls: 0.into() }));
        Ok(())
    }

    /// `.purgem`.
    pub fn purge(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let (start, name) = (cursor.at, token::symbol_name(cursor)?);
        let missing = || since(cursor, start).error(format!("there is no macro `{}`", Printable(&name)));
        self.changes += 1;
        self.by_name.remove(&*name).map(drop).ok_or_else(missing)
    }

    #[inline]
    pub fn scratch(&mut self) -> Box<Scratch> {
        self.spare.pop().unwrap_or_default()
    }

    /// Buffers that have grown large are freed instead.
    #[inline]
    pub fn give_back(&mut self, scratch: Box<Scratch>) {
        if scratch.arguments.bytes() + scratch.template.bytes() + scratch.text.len() < 1 << 16 {
            self.spare.push(scratch);
        }
    }

    pub fn takes_bare_names(&self) -> bool {
        self.alternate_syntax && !self.needs_backslashes
    }

    /// The value of `\@`.
    pub fn calls(&self) -> u64 {
        self.calls
    }

    pub fn count_call(&mut self) {
        self.calls += 1;
    }

    fn split(&self, template: &mut BodyTemplate, body: &[u8], bare: bool, parameter: impl Fn(&[u8]) -> Option<usize>) {
        template.split(body, bare, self.env.options.limits.get(Limit::OpenBytes) as usize, parameter);
    }

    /// Counts a call, and gives the macro's template and the values of `\@` and `\+`.
    #[inline]
    pub fn begin_call<'m>(&mut self, called: &'m Macro<'s>) -> (&'m BodyTemplate, Counts) {
        let template = called.templates[usize::from(self.takes_bare_names())].get_or_init(|| {
            let mut template = BodyTemplate::default();
            self.split(&mut template, called.body, self.takes_bare_names(), |name| called.signature.index_of(name));
            self.looks_like_llvm15 |= self.takes_bare_names() && template.replaces_a_call();
            self.env.keep_text(template.bytes());
            template
        });
        self.count_call();
        (template, Counts { all_calls: Some(self.calls - 1), own: called.calls.replace(called.calls.get() + 1) })
    }

    /// Makes the template of a repetition. One inside a macro or another repetition mostly comes again as it was, and
    /// then the template in `scratch` still serves.
    #[inline]
    pub fn split_repetition(&self, scratch: &mut Scratch, body: &[u8], parameter: Option<&[u8]>, bare: bool) {
        let is_alike = (scratch.split_for.0.as_deref(), scratch.split_for.1) == (parameter, bare);
        if !is_alike {
            scratch.split_for = (parameter.map(Vec::from), bare);
        }
        if !is_alike || !scratch.template.has_body(body) {
            self.split(&mut scratch.template, body, bare, |name| parameter.filter(|it| same_name(it, name)).map(|_| 0));
        }
    }
}
