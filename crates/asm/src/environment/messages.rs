//! How errors and warnings get their place, and are counted and kept.

use std::cell::{Cell, RefCell, RefMut};

use gfxasm_codeobj::Printable;
use gfxasm_syntax::Error;
use hashbrown::HashSet;

use super::{Environment, LineSpan, SourceSpan};
use crate::diagnostic::{Diagnostic, Note, Severity};
use crate::limits;
use crate::scan::Excerpt;

#[derive(Default)]
pub struct Messages {
    all: RefCell<Vec<Diagnostic>>,
    /// The size of their text, and of that of the repeats that were left out.
    bytes: Cell<usize>,
    from_expansions: Cell<usize>,
    /// Line, outermost call and message of what was said about expansions, so that a loop says each thing once.
    said: RefCell<HashSet<(LineSpan, LineSpan, String)>>,
    suggestions: Cell<usize>,
    drops_warnings: Cell<bool>,
    has_enough: Cell<bool>,
    failed: Cell<bool>,
    has_new_error: Cell<bool>,
    stopped: Cell<bool>,
}

/// A diagnostic that was just made, unless it was left out.
pub struct Said<'e>(Option<RefMut<'e, Diagnostic>>);

impl Said<'_> {
    pub fn help(mut self, help: Option<impl Into<String>>) -> Self {
        if let Some(diagnostic) = &mut self.0 {
            diagnostic.help = help.map(Into::into);
        }
        self
    }

    pub fn notes(self, notes: impl IntoIterator<Item = Note>) {
        if let Some(mut diagnostic) = self.0 {
            diagnostic.notes.extend(notes);
        }
    }
}

impl Environment<'_> {
    pub fn failed(&self) -> bool {
        self.messages.failed.get()
    }

    /// Whether there was an error since the last call.
    pub fn take_new_error(&self) -> bool {
        self.messages.has_new_error.take()
    }

    /// Nothing more is read from here on.
    pub fn stop(&self) {
        self.messages.stopped.set(true);
    }

    #[inline]
    pub fn is_stopped(&self) -> bool {
        self.messages.stopped.get()
    }

    /// Whether reading was cut short, so that what the source seems to lack is not worth reporting.
    pub fn gave_up(&self) -> bool {
        self.failed() && self.is_stopped()
    }

    /// Whether so many errors were found that no more are wanted.
    pub fn has_enough(&self) -> bool {
        self.messages.has_enough.get()
    }

    /// Whether there is no room for another message.
    pub fn is_full(&self) -> bool {
        self.messages.all.borrow().len() >= limits::DIAGNOSTICS || self.messages.bytes.get() >= limits::DIAGNOSTIC_BYTES
    }

    pub fn take_diagnostics(&self) -> Vec<Diagnostic> {
        self.messages.all.take()
    }

    /// The help that names the candidate which `name` most likely misspells. `prefix` goes before the candidate.
    pub fn suggestion<'a>(&self, prefix: &str, name: &[u8], known: impl Iterator<Item = &'a [u8]>) -> Option<String> {
        let count = &self.messages.suggestions;
        if count.replace(count.get() + 1) >= limits::SUGGESTIONS || name.len() >= 100 {
            return None;
        }
        let allowed = (name.len() / 3).clamp(1, 3);
        let lower = |name: &[u8]| String::from_utf8_lossy(name).to_ascii_lowercase();
        let wanted = lower(name);
        known
            .filter(|candidate| candidate.len().abs_diff(name.len()) <= allowed && *candidate != name)
            .take(limits::SUGGESTION_CANDIDATES)
            .map(|candidate| (strsim::osa_distance(&wanted, &lower(candidate)), candidate))
            .filter(|&(distance, _)| distance <= allowed && distance < name.len())
            .min()
            .map(|(_, meant)| format!("did you mean `{prefix}{}`?", Printable(meant)))
    }

    /// Reports something in `text`, which is being read.
    #[cold]
    pub fn report(&self, severity: Severity, text: &[u8], error: &Error) {
        let span = error.span();
        let mut location = self.sources_mut().location(text, span.clone());
        let expanded = self.sources().unexpand(&mut location, text, span.start);
        // A strange character is where the error is, or has cut short the word that it is about.
        let advice = [span.start, span.end].into_iter().find_map(|at| character_advice(text.get(at..)?));
        let said = self.say(severity, location, error.message()).help(advice.as_deref().or(error.help()));
        if let Some((mut diagnostic, line)) = said.0.zip(expanded) {
            diagnostic.notes.insert(0, Note { message: format!("the line expands to `{line}`"), place: None });
        }
    }

    pub fn warn(&self, at: Excerpt<'_>, message: impl Into<String>) {
        self.report(Severity::Warning, at.text, &at.error(message));
    }

    /// An error after which nothing more is read. The caller returns it.
    #[cold]
    pub fn fatal(&self, at: Excerpt<'_>, message: impl Into<String>) -> Error {
        self.stop();
        at.error(message)
    }

    /// An error at a remembered location, or of the whole file.
    pub fn error(&self, location: impl Into<Option<SourceSpan>>, message: impl Into<String>) {
        self.say(Severity::Error, location, message);
    }

    pub fn say(&self, severity: Severity, at: impl Into<Option<SourceSpan>>, message: impl Into<String>) -> Said<'_> {
        let severity = if self.options.warnings_are_errors { Severity::Error } else { severity };
        let (location, message) = (at.into(), message.into());
        Said(self.is_wanted(severity, location, &message).then(|| self.add(severity, location, message)))
    }

    /// A note that points at a remembered location.
    pub fn note(&self, location: SourceSpan, message: impl Into<String>) -> Note {
        Note { message: message.into(), place: Some(self.sources().place(location)) }
    }

    /// Counts a message, and tells whether to keep it. The first error is always kept.
    #[cold]
    fn is_wanted(&self, severity: Severity, location: Option<SourceSpan>, message: &str) -> bool {
        let (messages, is_error) = (&self.messages, severity == Severity::Error);
        let is_first_error = is_error && !messages.failed.replace(true);
        messages.has_new_error.update(|has| has || is_error);
        messages.bytes.update(|bytes| bytes + message.len());
        if !is_first_error && (self.is_full() || self.has_enough()) {
            let count = messages.all.borrow().len();
            if is_error {
                self.give_up(format!("stopping after {count} errors and warnings"));
            } else if !self.has_enough() && !messages.drops_warnings.replace(true) {
                self.add(severity, None, format!("the warnings after these {count} are left out"));
            }
            return false;
        }
        let with_call = location.map(|location| (location, self.sources().outermost_call(location)));
        let Some((location, call)) = with_call.filter(|(location, call)| call != location) else { return true };
        let has_room = messages.from_expansions.get() < limits::EXPANDED_DIAGNOSTICS;
        let is_new = has_room && messages.said.borrow_mut().insert((location.spot, call.spot, message.into()));
        messages.from_expansions.update(|count| count + usize::from(is_new || is_error));
        self.keep(1);
        if !has_room && is_error && !is_first_error {
            self.give_up(format!("stopping after {} errors in macros", limits::EXPANDED_DIAGNOSTICS));
        }
        is_new || is_first_error
    }

    fn give_up(&self, why: String) {
        self.stop();
        if !self.messages.has_enough.replace(true) {
            self.add(Severity::Error, None, why);
        }
    }

    fn add(&self, severity: Severity, location: Option<SourceSpan>, mut message: String) -> RefMut<'_, Diagnostic> {
        if location.is_none() && !message.starts_with(&format!("{}:", self.options.name)) {
            message = format!("{}: {message}", self.options.name);
        }
        let place = location.map(|location| self.sources().place(location));
        let notes = location.map(|location| self.sources().chain(location)).unwrap_or_default();
        let places = place.iter().chain(notes.iter().filter_map(|note| note.place.as_ref()));
        let sizes = places.map(|place| size_of::<Note>() + place.file.len() + place.text.len());
        let size: usize = sizes.chain(notes.iter().map(|note| note.message.len())).sum();
        self.messages.bytes.update(|bytes| bytes + size);
        let diagnostic = Diagnostic { severity, message, help: None, place, notes };
        RefMut::map(self.messages.all.borrow_mut(), |all| all.push_mut(diagnostic))
    }
}

/// Advice on the character that `text` starts with, if that is not printable ASCII.
fn character_advice(text: &[u8]) -> Option<String> {
    if text.starts_with(b"\x1b[") {
        return Some("this is a terminal's code, as for a colour: save the text with colours turned off".into());
    }
    text.first().filter(|byte| !byte.is_ascii())?;
    let character = text[..text.len().min(4)].utf8_chunks().next()?.valid().chars().next();
    let (what, plain) = match character {
        Some('\u{201c}'..='\u{201f}') => ("a typographic quote", "`\"`"),
        Some('\u{2018}'..='\u{201b}') => ("a typographic quote", "`'`"),
        Some('\u{2010}'..='\u{2015}' | '\u{2212}') => ("a typographic dash", "`-`"),
        Some('\u{200b}'..='\u{200f}' | '\u{2060}' | '\u{feff}' | '\u{ad}') => ("invisible", "nothing"),
        Some(blank) if blank.is_whitespace() => ("a special blank", "a plain one"),
        _ => return Some("only comments and strings may hold characters beyond ASCII".into()),
    };
    Some(format!("the character U+{:04X} is {what}: write {plain} in its place", u32::from(character?)))
}
