//! The assembler's state, its loop over statements, and its messages.

use std::ops::Range;
use std::rc::Rc;

use bumpalo::Bump;
use gfxasm_syntax::cursor::run_end;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Dialect, Error, Result};
use gfxasm_target::Settings;

use crate::conditionals::{self, Condition};
use crate::directives::{Includes, LinkerHints};
use crate::dwarf::Dwarf;
use crate::echo::Echo;
use crate::instruction::Instructions;
use crate::macros::Macros;
use crate::sections::Sections;
use crate::sources::{Location, Origin, Reason, Sources, Spot};
use crate::symbols::SymbolTable;
use crate::{Diagnostic, Note, Options, Product, Severity, amdgpu, exact, limits, scan};

/// How far a directive has cut reading short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    No,
    /// The innermost macro or repetition.
    Expansion,
    Everything,
}

pub struct Assembler<'s> {
    pub options: &'s Options,
    /// The target as flags and directives have it so far. After changing it, call [`Assembler::target_changed`].
    pub settings: Settings,
    /// Holds names, macro bodies and included files.
    pub arena: &'s Bump,
    pub sources: Sources<'s>,
    pub includes: Includes<'s>,
    pub macros: Macros<'s>,
    pub conditions: Vec<Condition>,
    pub stop: Stop,
    pub symbols: SymbolTable<'s>,
    pub sections: Sections<'s>,
    pub instructions: Instructions,
    pub hints: LinkerHints,
    pub dwarf: Dwarf<'s>,
    /// Where statements are printed again, if the product is text.
    pub echo: Option<Echo<'s>>,
    pub amdgpu: amdgpu::State,
    pub exact: exact::State,
    pub printed: Vec<u8>,
    pub diagnostics: Vec<Diagnostic>,
    pub failed: bool,
    expanded_diagnostics: usize,
    /// Line, outermost call and message of what was said about expansions, so that a loop says each thing once.
    said: hashbrown::HashSet<(Spot, Spot, String)>,
}

impl<'s> Assembler<'s> {
    pub fn new(options: &'s Options, arena: &'s Bump) -> Assembler<'s> {
        Assembler {
            options,
            settings: options.settings.clone(),
            arena,
            sources: Sources::default(),
            includes: Includes::default(),
            macros: Macros::default(),
            conditions: Vec::new(),
            stop: Stop::No,
            symbols: SymbolTable::new(arena),
            sections: Sections::default(),
            instructions: Instructions::new(options),
            dwarf: Dwarf::new(options),
            hints: LinkerHints::default(),
            echo: None,
            amdgpu: amdgpu::State::default(),
            exact: exact::State::default(),
            printed: Vec::new(),
            diagnostics: Vec::new(),
            failed: false,
            expanded_diagnostics: 0,
            said: hashbrown::HashSet::new(),
        }
    }

    /// Whether this is `mc`, which keeps to LLVM's language and bytes.
    pub fn is_llvm(&self) -> bool {
        self.options.dialect == Dialect::Llvm
    }

    pub fn read_main_file(&mut self, source: &'s [u8]) {
        self.open_first_section();
        if let Product::Text { encodings } = self.options.product {
            self.echo = Some(Echo::new(encodings));
        }
        self.predefine_symbols();
        amdgpu::begin(self);
        match self.add_file(self.options.name.clone(), source) {
            Ok((origin, text)) => self.read(text, origin, Reason::File, Spot::default()),
            Err(why) => self.error(None, why),
        }
        self.close_conditions();
    }

    /// Takes in a source as an editor saved it.
    pub fn add_file(&mut self, name: String, bytes: &'s [u8]) -> std::result::Result<(Origin, &'s [u8]), String> {
        let text: &[u8] = match bytes {
            _ if bytes.len() > limits::FILE_BYTES => {
                return Err(format!("a source may have {} bytes", limits::FILE_BYTES));
            }
            [0x7f, b'E', b'L', b'F', ..] => return Err("this is an ELF file, not assembly source".into()),
            [0xef, 0xbb, 0xbf, rest @ ..] => rest,
            [0xff, 0xfe, rest @ ..] => self.decode_utf16(rest, u16::from_le_bytes),
            [0xfe, 0xff, rest @ ..] => self.decode_utf16(rest, u16::from_be_bytes),
            _ if bytes.iter().take(2).any(|&byte| byte == 0) => return Err("this is not a text file".into()),
            _ => bytes,
        };
        let text = match memchr::memchr(b'\n', text) {
            None => self.arena.alloc_slice_fill_iter(text.iter().map(|&it| if it == b'\r' { b'\n' } else { it })),
            Some(_) => text,
        };
        self.sections.allow(text.len());
        Ok((self.sources.add_file(name, text), text))
    }

    fn decode_utf16(&self, bytes: &[u8], unit: fn([u8; 2]) -> u16) -> &'s [u8] {
        let units: Vec<u16> = bytes.as_chunks().0.iter().copied().map(unit).collect();
        self.arena.alloc_slice_copy(String::from_utf16_lossy(&units).as_bytes())
    }

    /// Reads `text` as one more input on the stack.
    pub fn read(&mut self, text: &[u8], origin: Origin, reason: Reason<'s>, call: Spot) {
        self.sources.push(origin, reason, call);
        self.statements(text);
        self.sources.pop();
    }

    /// Reads all of the innermost input.
    pub fn statements(&mut self, text: &[u8]) {
        let mut cursor = Cursor::new(text);
        while let Some(&first) = text.get(cursor.at) {
            match first {
                b'\n' | b'\t' | b'\r' => cursor.at += 1,
                b' ' => cursor.at = run_end(text, cursor.at, |byte| byte == b' '),
                b';' => scan::skip_line(&mut cursor),
                _ => {
                    let start = cursor.at;
                    if let Err(error) = self.statement(&mut cursor) {
                        self.recover(&mut cursor, start, error);
                    }
                    cursor.at += usize::from(text.get(cursor.at) == Some(&b'\n'));
                    if self.stop != Stop::No {
                        return;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let name = &cursor.text[start..start + token::symbol_length(cursor)];
        if name.is_empty() {
            return self.nameless_statement(cursor);
        }
        cursor.advance(name.len());
        if matches!(cursor.peek(), b':' | b'=') && cursor.peek_at(1) != b'=' && !conditionals::is_directive(name) {
            return self.definition(name, start, cursor);
        }
        if let Some(called) = self.macros.find(name) {
            return self.call_macro(&Rc::clone(called), start..start + name.len(), cursor);
        }
        if self.options.source_map {
            self.record_origin(start..start + name.len(), cursor);
        }
        if name[0] == b'.' {
            self.directive(name, start, cursor)?;
        } else {
            self.instruction(name, start, cursor)?;
        }
        scan::expect_end(cursor)
    }

    /// A label or an assignment.
    fn definition(&mut self, name: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let span = cursor.span_from(start);
        if cursor.eat(b':') {
            return self.label(name, span, cursor);
        }
        cursor.expect(b'=')?;
        self.assignment(name, span, cursor, true).map(drop)
    }

    #[inline(never)]
    fn nameless_statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        match cursor.peek() {
            b'/' if cursor.peek_at(1) == b'/' => scan::skip_line(cursor),
            b'/' if cursor.skip_block_comment().is_some() => {}
            b'#' => self.hash_comment(cursor),
            // A form feed, the end-of-file mark of DOS, and the byte order mark of a file that was appended.
            0x0c | 0x1a => cursor.at += 1,
            0xef if cursor.text[start..].starts_with("\u{feff}".as_bytes()) => cursor.at += 3,
            b'"' => {
                let name = token::symbol_name(cursor)?;
                if name.is_empty() || !matches!(cursor.peek(), b':' | b'=') {
                    return Err(Error::new(cursor.span_from(start), "a name in quotes must be a label or be assigned"));
                }
                return self.definition(&name, start, cursor);
            }
            b'0'..=b'9' => {
                let number = scan::integer(cursor)?;
                cursor.expect(b':')?;
                self.numeric_label(number);
            }
            _ => return Err(cursor.error("expected a label, a directive or an instruction")),
        }
        Ok(())
    }

    /// A comment, or a preprocessor's `# 12 "name"`.
    fn hash_comment(&mut self, cursor: &mut Cursor<'_>) {
        let start = cursor.at;
        scan::skip_line(cursor);
        let mut marker = Cursor::new(&cursor.text[start..cursor.at]);
        marker.advance(1);
        if marker.peek().is_ascii_digit()
            && let Ok(line) = scan::integer(&mut marker)
            && let Ok(name) = token::string(&mut marker)
        {
            self.sources.add_marker(cursor.text, start, line, String::from_utf8_lossy(&name).into());
        }
    }

    /// Reports the error, and moves to the end of the statement or of the block that it took.
    #[cold]
    fn recover(&mut self, cursor: &mut Cursor<'_>, start: usize, error: Error) {
        let at = error.span().start.min(cursor.text.len());
        let open_comment = [at, at.saturating_sub(1)].into_iter().find(|&at| {
            cursor.text[at..].starts_with(b"/*") && Cursor { at, ..*cursor }.skip_block_comment().is_none()
        });
        let error = match (open_comment, cursor.text.get(at)) {
            (Some(at), _) => Error::new(at..at + 2, "this comment has no closing `*/`"),
            (_, Some(0x80..)) if error.help().is_none() => {
                error.with_help("only comments and strings may hold characters beyond ASCII")
            }
            _ => error,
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
        let mut location = self.location(cursor, error.span());
        let expanded = self.sources.unexpand(&mut location, cursor.text, error.span().start);
        if let Some(diagnostic) = self.diagnose(severity, Some(location), error.message().into()) {
            diagnostic.help = error.help().map(String::from);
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

    /// Adds a diagnostic, and gives it for help and notes to be added, unless it was said before.
    #[cold]
    pub fn diagnose(
        &mut self,
        severity: Severity,
        location: Option<Location>,
        message: String,
    ) -> Option<&mut Diagnostic> {
        let severity = if self.options.warnings_are_errors { Severity::Error } else { severity };
        self.failed |= severity == Severity::Error;
        let (mut message, mut place, mut notes) = (message, None, Vec::new());
        if let Some(location) = location {
            let call = self.sources.outermost_call(location);
            if call != location {
                self.sections.records += 1;
                let is_new = self.expanded_diagnostics < limits::EXPANDED_DIAGNOSTICS
                    && self.said.insert((location.spot, call.spot, message.clone()));
                self.expanded_diagnostics += usize::from(is_new || severity == Severity::Error);
                if self.failed
                    && self.expanded_diagnostics >= limits::EXPANDED_DIAGNOSTICS
                    && self.stop != Stop::Everything
                {
                    self.stop = Stop::Everything;
                    self.error(None, format!("stopping after {} errors in macros", limits::EXPANDED_DIAGNOSTICS));
                }
                if !is_new
                    && (severity == Severity::Warning || self.diagnostics.iter().any(|it| it.severity == severity))
                {
                    return None;
                }
            }
            (place, notes) = (Some(self.sources.place(location)), self.sources.chain(location));
        } else if !message.starts_with(&format!("{}:", self.options.name)) {
            message = format!("{}: {message}", self.options.name);
        }
        self.diagnostics.push(Diagnostic { severity, message, help: None, place, notes });
        self.diagnostics.last_mut()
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
