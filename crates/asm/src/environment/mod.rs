//! What the stages of one run share: the options, the place that is being read, the messages, and the memory used.
//!
//! It holds nothing of the program. Stages keep a shared reference to it, so what changes is in cells.

mod kept;
mod messages;
mod sources;

use std::borrow::Cow;
use std::cell::{Cell, Ref, RefCell, RefMut};

use bumpalo::Bump;
use gfxasm_syntax::Error;
use gfxasm_syntax::expr::{Expr, ExprValue};

use self::kept::KeptArea;
pub use self::kept::{ByPlace, KEPT_TEXT, KeptPlace};
pub use self::sources::{FirstLine, LineSpan, Reason, SourceSpan, SourceTable};
use crate::dialect::Rules;
use crate::limits::{self, Limit};
use crate::options::Options;
use crate::scan::Excerpt;

/// A name or a listed line is in memory this often by the time that it is in the output file.
const COPIES_OF_TEXT: u64 = 3;

pub type Env<'s> = &'s Environment<'s>;

pub struct Environment<'s> {
    pub options: &'s Options,
    pub rules: Rules,
    /// Holds names, macro bodies and included files.
    pub arena: &'s Bump,
    pub kept: KeptArea,
    sources: RefCell<SourceTable<'s>>,
    messages: messages::Messages,
    /// The size of the files that were read. The limits grow with it, so that they bound only what is generated.
    file_bytes: Cell<u64>,
    /// Gaps, late values and the like, in units of [`limits::RECORD_BYTES`].
    records: Cell<u64>,
    printed_bytes: Cell<u64>,
}

impl<'s> Environment<'s> {
    pub fn new(options: &'s Options, arena: &'s Bump) -> Environment<'s> {
        let [file_bytes, records, printed_bytes] = Default::default();
        let (rules, (kept, sources, messages)) = (Rules::of(options.dialect), Default::default());
        Environment { options, rules, arena, kept, sources, messages, file_bytes, records, printed_bytes }
    }

    pub fn sources(&self) -> Ref<'_, SourceTable<'s>> {
        self.sources.borrow()
    }

    #[inline]
    pub fn sources_mut(&self) -> RefMut<'_, SourceTable<'s>> {
        self.sources.borrow_mut()
    }

    /// Remembers a stretch of the text that is being read, for a message that may come later.
    pub fn location(&self, at: Excerpt<'_>) -> SourceSpan {
        self.sources_mut().location(at.text, at.span())
    }

    /// Takes in a source as an editor saved it. An error is the message.
    pub fn add_file(&self, name: String, bytes: &'s [u8]) -> Result<(FirstLine, &'s [u8]), String> {
        if self.file_bytes() + bytes.len() as u64 > limits::FILE_BYTES as u64 {
            return Err(format!("a source may have {} bytes, with what it includes", limits::FILE_BYTES));
        }
        let text = match crate::files::with_line_feeds(crate::files::decode_text(bytes)) {
            Cow::Borrowed(text) => text,
            Cow::Owned(text) => self.arena.alloc_slice_copy(&text),
        };
        self.file_bytes.update(|bytes| bytes + text.len() as u64);
        match text {
            [0x7f, b'E', b'L', b'F', ..] => Err("this is an ELF file, not assembly source".into()),
            [0, ..] | [_, 0, ..] => {
                Err("this is not a text file; if it is UTF-32, or UTF-16 without a byte order mark, save it as UTF-8"
                    .into())
            }
            _ => Ok((self.sources_mut().add_file(name, text), text)),
        }
    }

    pub fn file_bytes(&self) -> u64 {
        self.file_bytes.get()
    }

    pub fn records(&self) -> u64 {
        self.records.get()
    }

    /// Counts records that stay in memory until the end.
    #[inline]
    pub fn keep(&self, records: u64) {
        self.records.update(|all| all + records);
    }

    /// Counts a record that holds a copy of so many bytes.
    pub fn keep_text(&self, bytes: usize) {
        self.keep(1 + bytes as u64 * COPIES_OF_TEXT / limits::RECORD_BYTES);
    }

    pub fn keep_expr(&self, expr: &Expr) {
        self.keep(1 + expr.terms().len() as u64 / 4);
    }

    pub fn keep_value(&self, value: &ExprValue) {
        if let ExprValue::Late(expr) = value { self.keep_expr(expr) } else { self.keep(1) }
    }

    pub fn keep_printed(&self, bytes: usize) {
        self.printed_bytes.update(|all| all + bytes as u64);
    }

    /// Whether sections with so many bytes and so many symbols keep to the limits. An error is the message.
    pub fn has_room(&self, contents: u64, symbols: usize) -> Result<(), String> {
        let limits = &self.options.limits;
        if contents > (limits.get(Limit::SectionBytes) + self.file_bytes()).min(i32::MAX as u64) {
            return Err(limits.exceeded(Limit::SectionBytes));
        }
        let records = self.records() + (symbols + self.sources().frame_count()) as u64;
        let text = self.printed_bytes.get() + self.arena.allocated_bytes() as u64 * COPIES_OF_TEXT;
        let allowed = limits.get(Limit::KeptBytes) + self.file_bytes() * limits::KEPT_PER_FILE_BYTE;
        if contents + text + records * limits::RECORD_BYTES > allowed {
            return Err(limits.exceeded(Limit::KeptBytes));
        }
        Ok(())
    }

    /// The fatal error for going past a limit.
    #[cold]
    pub fn exceeded(&self, limit: Limit, at: Excerpt<'_>) -> Error {
        self.fatal(at, self.options.limits.exceeded(limit))
    }
}
