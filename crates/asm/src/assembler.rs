//! The assembler's state, and its loop over statements.

use std::rc::Rc;

use bumpalo::Bump;
use gfxasm_syntax::cursor::starts_name;
use gfxasm_syntax::expr::token;
use gfxasm_syntax::{Cursor, Dialect, Error, Result};
use gfxasm_target::Settings;

use crate::budget::Budget;
use crate::conditionals::{self, Condition};
use crate::directives::{Includes, LinkerHints};
use crate::dwarf::Dwarf;
use crate::echo::Echo;
use crate::instruction::Instructions;
use crate::macros::Macros;
use crate::messages::Messages;
use crate::sections::Sections;
use crate::sources::{Origin, Reason, Sources, Spot};
use crate::symbols::SymbolTable;
use crate::{Options, Product, amdgpu, encoding, exact, limits, scan};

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
    pub budget: Budget,
    pub messages: Messages,
    pub failed: bool,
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
            budget: Budget::default(),
            messages: Messages::default(),
            failed: false,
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
        if self.budget.file_bytes + bytes.len() as u64 > limits::FILE_BYTES as u64 {
            return Err(format!("a source may have {} bytes, with what it includes", limits::FILE_BYTES));
        }
        let text = encoding::decode(bytes, self.arena)?;
        self.budget.file_bytes += text.len() as u64;
        Ok((self.sources.add_file(name, text), text))
    }

    /// Reads `text` as one more input on the stack.
    pub fn read(&mut self, text: &[u8], origin: Origin, reason: Reason<'s>, call: Spot) {
        self.sources.push(origin, reason, call);
        self.statements(text);
        self.sources.pop();
    }

    /// Reads all of the innermost input.
    pub fn statements(&mut self, text: &[u8]) {
        let (mut at, end) = (0, text.strip_suffix(&scan::TRAILER).unwrap_or(text).len());
        loop {
            let mut cursor = Cursor { text, at };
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
            if let Err(error) = self.statement(&mut cursor) {
                self.recover(&mut cursor, start, error);
            }
            if self.stop != Stop::No {
                return;
            }
            at = cursor.at;
        }
    }

    #[inline(always)]
    fn statement(&mut self, cursor: &mut Cursor<'_>) -> Result<()> {
        let start = cursor.at;
        let name = &cursor.text[start..start + token::symbol_length(cursor)];
        if name.is_empty() {
            self.count_statement(start..start)?;
            return self.nameless_statement(cursor);
        }
        cursor.advance(name.len());
        self.count_statement(start..start + name.len())?;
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
}
