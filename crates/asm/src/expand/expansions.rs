//! Macro calls and repetitions: making the text of each expansion, or finding it kept, and reading it.

use std::rc::Rc;

use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Result};

use super::kept::BodyName;
use super::macros::{self, Macro, Repetition, Scratch};
use super::template::{BodyTemplate, Counts};
use super::{Action, Consumer, Expander};
use crate::environment::{FirstLine, LineSpan, Reason};
use crate::limits::{self, Limit};
use crate::scan::{self, Excerpt, since};

/// An expansion that is longer than this may take much memory in few statements, so the totals are looked at first.
const LONG_EXPANSION: usize = 1 << 12;

/// With fewer rounds, keeping a body that is gone after them costs more than it saves.
const MANY_ROUNDS: u64 = 16;

/// Where an expansion comes from, for messages.
#[derive(Clone, Copy)]
struct Entry<'s> {
    origin: FirstLine,
    reason: Reason<'s>,
    call: LineSpan,
}

/// A call or a repetition that always gives the same kept texts.
pub struct Replay<'s> {
    entry: Entry<'s>,
    /// Each text, with the size that it counts as.
    rounds: Vec<(&'s [u8], usize)>,
    /// That of the statement.
    pub end: usize,
}

impl<'s, C: Consumer> Expander<'_, 's, C> {
    #[inline(never)]
    pub(super) fn call_macro(&mut self, called: &Macro<'s>, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let mut scratch = self.macros.scratch();
        let Scratch { arguments, text, .. } = &mut *scratch;
        arguments.read_call(&called.signature, cursor, self.macros.alternate_syntax, self.consumer)?;
        let (template, counts) = self.macros.begin_call(called);
        let name = BodyName::lasting(called.body, self.macros.takes_bare_names());
        let kept = self.kept.find(name, arguments.of_call());
        let (text, copied) = match kept {
            Some(kept) => (kept, 0),
            None => {
                let text = template.expand(called.body, (arguments, 0), counts, self.usage.room(), text);
                self.fresh(text, template, Some(name), arguments.of_call(), at)?
            }
        };
        // Parameters and holes take time even where they give no text.
        let size = text.len() + arguments.len() + template.hole_count();
        self.count_expansion(size, at)?;
        let entry = self.entry(called.origin, Reason::Macro(called.signature.name), at);
        if let Some(kept) = kept.filter(|_| !arguments.has_values_of_symbols()) {
            self.remember(at, || Action::Expand(Rc::new(Replay { entry, rounds: vec![(kept, size)], end: cursor.at })));
        }
        let open = self.enter(entry, at)?;
        self.read_expansion(text, arguments.bytes() + copied);
        self.leave(open, at);
        self.macros.give_back(scratch);
        Ok(())
    }

    /// `.rept`, `.irp` and `.irpc`.
    #[inline(never)]
    pub(super) fn repeat(&mut self, repetition: Repetition, at: Excerpt<'_>, cursor: &mut Cursor<'_>) -> Result<()> {
        let (mut header, operands) = (*cursor, cursor.at);
        let body = self.bodies.scan(&self.env.kept, cursor, macros::take_repeated_body);
        let body = body.map(|(start, end)| start..end).ok_or_else(|| at.error("this has no `.endr`"))?;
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
        let (all_calls, takes_bare_names) =
            (parameter.as_ref().map(|_| self.macros.calls()), self.macros.takes_bare_names());
        let name = match self.env.kept.place(cursor).is_some() || self.env.sources().reads_file() {
            true => Some(BodyName::lasting(body, takes_bare_names)),
            false => (rounds >= MANY_ROUNDS).then(|| self.kept.passing_body()),
        };
        let entry = self.entry(origin, Reason::Repetition, at);
        let is_fixed = repetition != Repetition::Counted && !scratch.arguments.has_values_of_symbols();
        if let Some(name) = name.filter(|_| is_fixed && self.env.kept.place(cursor).is_some()) {
            let find = |round| self.kept.find(name, scratch.arguments.of_round(round));
            let texts = (0..rounds).map(|round| find(round).map(|text| (text, text.len().max(body.len()))));
            if let Some(texts) = texts.collect() {
                self.remember(at, || Action::Expand(Rc::new(Replay { entry, rounds: texts, end: cursor.at })));
            }
        }
        let open = self.enter(entry, at)?;
        let (mut rounds, mut is_split, argument_bytes) = (0..rounds, false, scratch.arguments.bytes());
        let result = loop {
            let Some(own) = rounds.next().filter(|_| !self.is_exiting && !self.env.is_stopped()) else { break Ok(()) };
            self.env.sources_mut().rewind(origin);
            let (text, held) = match name.and_then(|name| self.kept.find(name, scratch.arguments.of_round(own))) {
                Some(kept) => (kept, 0),
                None => {
                    if !std::mem::replace(&mut is_split, true) {
                        self.macros.split_repetition(&mut scratch, body, parameter.as_deref(), takes_bare_names);
                    }
                    let Scratch { arguments, template, text, .. } = &mut *scratch;
                    let (counts, room) = (Counts { all_calls, own }, self.usage.room());
                    let text = template.expand(body, (arguments, own as usize), counts, room, text);
                    match self.fresh(text, template, name, arguments.of_round(own), at) {
                        Ok((text, copied)) => (text, template.bytes() + copied),
                        Err(error) => break Err(error),
                    }
                }
            };
            if let Err(error) = self.count_expansion(text.len().max(body.len()), at) {
                break Err(error);
            }
            self.read_expansion(text, argument_bytes + held);
        };
        self.leave(open, at);
        self.macros.give_back(scratch);
        result
    }

    /// Takes the text of an expansion that was just made, if there was room for it. Gives the text to read, which may be a
    /// kept copy, and how many bytes were copied for it alone.
    #[inline(always)]
    fn fresh<'t>(
        &mut self,
        text: Option<&'t [u8]>,
        template: &BodyTemplate,
        name: Option<BodyName>,
        arguments: &[u8],
        at: Excerpt<'_>,
    ) -> Result<(&'t [u8], usize)>
    where
        's: 't,
    {
        let text = text.ok_or_else(|| self.env.exceeded(Limit::OpenBytes, at))?;
        let kept = name.filter(|_| !template.has_counts()).and_then(|name| self.kept.offer(name, arguments, text));
        Ok(kept.map_or((text, if template.hole_count() == 0 { 0 } else { text.len() }), |kept| (kept, 0)))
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
        self.statements(text, usize::MAX);
        self.usage.open_bytes -= held;
    }

    #[inline]
    pub(super) fn check_nesting(&self, at: Excerpt<'_>) -> Result<()> {
        if self.env.sources().depth() > limits::NESTING {
            let why = format!("macros, repetitions and includes are nested more than {} deep", limits::NESTING);
            return Err(self.env.fatal(at, why));
        }
        Ok(())
    }

    fn entry(&self, origin: FirstLine, reason: Reason<'s>, call: Excerpt<'_>) -> Entry<'s> {
        Entry { origin, reason, call: self.env.sources_mut().spot(call.text, call.span()) }
    }

    /// Starts an expansion, and gives the number of conditions that are open before it.
    #[inline]
    fn enter(&mut self, entry: Entry<'s>, call: Excerpt<'_>) -> Result<usize> {
        self.check_nesting(call)?;
        self.env.sources_mut().push(entry.origin, entry.reason, entry.call);
        Ok(self.conditions.depth())
    }

    /// Does what a call or a repetition did the last time.
    #[inline(never)]
    pub(super) fn replay(&mut self, replay: &Replay<'s>, at: Excerpt<'_>) -> Result<()> {
        if replay.entry.reason != Reason::Repetition {
            self.macros.count_call();
        }
        let open = self.enter(replay.entry, at)?;
        for &(text, size) in &replay.rounds {
            if self.is_exiting || self.env.is_stopped() {
                break;
            }
            if let Err(error) = self.count_expansion(size, at) {
                self.leave(open, at);
                return Err(error);
            }
            self.env.sources_mut().rewind(replay.entry.origin);
            self.statements(text, usize::MAX);
        }
        self.leave(open, at);
        Ok(())
    }

    #[inline]
    fn leave(&mut self, open: usize, call: Excerpt<'_>) {
        self.env.sources_mut().pop();
        self.conditions.leave_expansion(open, std::mem::take(&mut self.is_exiting), call);
    }
}
