//! How errors and warnings are found a place, counted and kept.

use std::ops::Range;

use gfxasm_codeobj::Printable;
use gfxasm_syntax::{Cursor, Error};
use hashbrown::HashSet;

use crate::assembler::{Assembler, Stop};
use crate::sources::{Location, Spot};
use crate::{Diagnostic, Note, Severity, encoding, limits, scan};

#[derive(Default)]
pub struct Messages {
    pub all: Vec<Diagnostic>,
    /// The size of their text, and of that of the repeats that were left out.
    bytes: usize,
    /// How many came from expansions.
    expanded: usize,
    /// Line, outermost call and message of what was said about expansions, so that a loop says each thing once.
    said: HashSet<(Spot, Spot, String)>,
    suggestions: std::cell::Cell<usize>,
    drops_warnings: bool,
    /// So many errors were found that no more are wanted.
    pub has_enough: bool,
}

impl Messages {
    pub fn is_full(&self) -> bool {
        self.all.len() >= limits::DIAGNOSTICS || self.bytes >= limits::DIAGNOSTIC_BYTES
    }

    /// The candidate that `name` most likely is a misspelling of, for the first few that ask.
    pub fn closest<'a>(&self, name: &[u8], candidates: impl Iterator<Item = &'a [u8]>) -> Option<&'a [u8]> {
        if self.suggestions.replace(self.suggestions.get() + 1) >= limits::SUGGESTIONS || name.len() >= 100 {
            return None;
        }
        let allowed = (name.len() / 3).clamp(1, 3);
        let lower = |name: &[u8]| String::from_utf8_lossy(name).to_ascii_lowercase();
        let wanted = lower(name);
        candidates
            .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed && *candidate != name)
            .take(limits::SUGGESTION_CANDIDATES)
            .map(|candidate| (strsim::osa_distance(&wanted, &lower(candidate)), candidate))
            .filter(|&(distance, _)| distance <= allowed && distance < name.len())
            .min()
            .map(|(_, candidate)| candidate)
    }

    /// [`Messages::closest`] as a line of help.
    pub fn suggestion<'a>(&self, name: &[u8], candidates: impl Iterator<Item = &'a [u8]>) -> Option<String> {
        self.closest(name, candidates).map(|meant| format!("did you mean `{}`?", Printable(meant)))
    }
}

impl Assembler<'_> {
    /// Reports the error, and moves to the end of the statement or of the block that it took.
    #[cold]
    pub fn recover(&mut self, cursor: &mut Cursor<'_>, start: usize, error: Error) {
        let at = error.span().start.min(cursor.text.len());
        let open_comment = [at, at.saturating_sub(1)].into_iter().find(|&at| {
            cursor.text[at..].starts_with(b"/*") && Cursor { at, ..*cursor }.skip_block_comment().is_none()
        });
        let error = match open_comment {
            Some(at) => Error::new(at..at + 2, "this comment has no closing `*/`"),
            None => error,
        };
        self.report(Severity::Error, cursor, &error);
        let mut end = Cursor { at: start, ..*cursor };
        scan::to_end(&mut end);
        cursor.at = cursor.at.clamp(end.at, cursor.text.len());
        scan::to_end(cursor);
    }

    /// Remembers a stretch of the text that is being read, for a message that may come later.
    pub fn location(&mut self, cursor: &Cursor<'_>, span: Range<usize>) -> Location {
        self.sources.location(cursor.text, span)
    }

    /// The location of what was taken since `start`.
    pub fn location_from(&mut self, cursor: &Cursor<'_>, start: usize) -> Location {
        self.location(cursor, cursor.span_from(start))
    }

    /// Reports something in the text that is being read, and goes on.
    #[cold]
    pub fn report(&mut self, severity: Severity, cursor: &Cursor<'_>, error: &Error) {
        let span = error.span();
        let mut location = self.location(cursor, span.clone());
        let expanded = self.sources.unexpand(&mut location, cursor.text, span.start);
        if let Some(diagnostic) = self.diagnose(severity, Some(location), error.message().into()) {
            // A strange character is where the error is, or has cut short the word that it is about.
            let advice = [span.start, span.end].into_iter().find_map(|at| encoding::advice(cursor.text.get(at..)?));
            diagnostic.help = advice.or_else(|| error.help().map(String::from));
            if let Some(line) = expanded {
                diagnostic.notes.insert(0, Note { message: format!("the line expands to `{line}`"), place: None });
            }
        }
    }

    pub fn warn(&mut self, cursor: &Cursor<'_>, span: Range<usize>, message: impl Into<String>) {
        self.report(Severity::Warning, cursor, &Error::new(span, message));
    }

    /// An error at a remembered location, or of the whole file.
    #[cold]
    pub fn error(&mut self, location: impl Into<Option<Location>>, message: impl Into<String>) {
        self.diagnose(Severity::Error, location.into(), message.into());
    }

    /// Adds a diagnostic, and gives it for help and notes to be added, unless it is left out.
    #[cold]
    pub fn diagnose(
        &mut self,
        severity: Severity,
        location: Option<Location>,
        message: String,
    ) -> Option<&mut Diagnostic> {
        let severity = if self.options.warnings_are_errors { Severity::Error } else { severity };
        let is_error = severity == Severity::Error;
        let is_first_error = is_error && !std::mem::replace(&mut self.failed, true);
        self.messages.bytes += message.len();
        if !is_first_error && !self.has_room_for(severity) {
            return None;
        }
        if let Some(location) = location
            && let call = self.sources.outermost_call(location)
            && call != location
        {
            let messages = &mut self.messages;
            let has_room = messages.expanded < limits::EXPANDED_DIAGNOSTICS;
            let is_new = has_room && messages.said.insert((location.spot, call.spot, message.clone()));
            messages.expanded += usize::from(is_new || is_error);
            self.budget.records += 1;
            if !has_room && is_error && !is_first_error {
                self.give_up(format!("stopping after {} errors in macros", limits::EXPANDED_DIAGNOSTICS));
            }
            if !is_new && !is_first_error {
                return None;
            }
        }
        Some(self.keep(severity, location, message))
    }

    /// Says once that there is none.
    fn has_room_for(&mut self, severity: Severity) -> bool {
        if self.messages.is_full() && !self.messages.has_enough {
            let count = self.messages.all.len();
            if severity == Severity::Error {
                self.give_up(format!("stopping after {count} errors and warnings"));
            } else if !std::mem::replace(&mut self.messages.drops_warnings, true) {
                self.keep(severity, None, format!("the warnings after these {count} are left out"));
            }
        }
        !self.messages.is_full() && !self.messages.has_enough
    }

    fn give_up(&mut self, why: String) {
        (self.stop, self.messages.has_enough) = (Stop::Everything, true);
        self.keep(Severity::Error, None, why);
    }

    fn keep(&mut self, severity: Severity, location: Option<Location>, mut message: String) -> &mut Diagnostic {
        if location.is_none() && !message.starts_with(&format!("{}:", self.options.name)) {
            message = format!("{}: {message}", self.options.name);
        }
        let place = location.map(|location| self.sources.place(location));
        let notes = location.map(|location| self.sources.chain(location)).unwrap_or_default();
        let places = place.iter().chain(notes.iter().filter_map(|note| note.place.as_ref()));
        self.messages.bytes +=
            places.map(|place| size_of::<Note>() + place.file.len() + place.text.len()).sum::<usize>();
        self.messages.bytes += notes.iter().map(|note| note.message.len()).sum::<usize>();
        self.messages.all.push_mut(Diagnostic { severity, message, help: None, place, notes })
    }

    /// A note that points at a remembered location.
    pub fn note(&self, location: Location, message: impl Into<String>) -> Note {
        Note { message: message.into(), place: Some(self.sources.place(location)) }
    }

    /// An error after which nothing more is read.
    #[cold]
    pub fn fatal(&mut self, span: Range<usize>, message: impl Into<String>) -> Error {
        self.stop = Stop::Everything;
        Error::new(span, message)
    }
}
