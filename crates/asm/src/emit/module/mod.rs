//! The program as far as it has been emitted: its sections and symbols, and the ways to add to them.
//!
//! The `put_*` methods tell the sinks what they append, so that it shows in printed text.

mod evaluate;
mod formulas;
mod name_index;
mod sections;
mod symbols;

use std::cell::RefCell;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::section_syntax::implied_by;
use gfxasm_syntax::Cursor;
use gfxasm_syntax::expr::{Binary, Expr, ExprValue, Meaning, SymbolId, SymbolUse, Symbols};
use gfxasm_target::{Processor, Settings};

pub use self::sections::{
    GapKind, LateUse, LateValue, LineEntry, SectionKey, SectionPoint, StatedRelocation, push_leb128, push_uleb128,
};
use self::sections::{LayoutGap, Sections};
pub use self::symbols::{Definition, Linear, SymbolRecord};
use self::symbols::{SymbolTable, Variable};
use crate::environment::{Env, SourceSpan};
use crate::options::Product;
use crate::scan::Excerpt;
use crate::statement::{Alignment, Filler, Statement};

/// The stage after the emitter. It may look at the module, and cannot change it.
pub trait Sink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>);
}

pub enum Observation<'a> {
    /// A statement that was accepted. For an instruction, the module's position is still that of its start.
    Statement(&'a Statement<'a>),
    /// A label was placed, by the source or by the assembler.
    Placed(SymbolId),
    /// Another section or subsection became the current one.
    Entered,
    /// The line names a symbol. Unless it needs escapes, `name` lies in the line's text.
    Mention { name: &'a [u8], defines: bool },
    /// All of the line whose first word is here has been observed.
    LineEnd(Excerpt<'a>),
}

pub struct Module<'s> {
    pub env: Env<'s>,
    pub settings: Settings,
    pub symbols: SymbolTable<'s>,
    pub sections: Sections<'s>,
    /// Whether the product is text. Then nothing is laid out, and contents matter only for distances between labels.
    pub is_printed: bool,
    sinks: Vec<&'s RefCell<dyn Sink>>,
    /// Whether names that stand for numbers are mentioned too, which takes the slower way to their values.
    mentions_numbers: bool,
    formulas: formulas::Formulas,
}

/// The further flags and the entry size of a well-known section for which none are given.
fn customary(name: &[u8]) -> (u64, u64) {
    match name {
        b".debug_str" | b".debug_line_str" => (SHF_MERGE | SHF_STRINGS, 1),
        b".debug_str.dwo" => (SHF_MERGE | SHF_STRINGS | SHF_EXCLUDE, 1),
        b".rodata.cst4" => (SHF_MERGE, 4),
        b".rodata.cst8" => (SHF_MERGE, 8),
        b".rodata.cst16" => (SHF_MERGE, 16),
        b".rodata.cst32" => (SHF_MERGE, 32),
        b".eh_frame" | b".gcc_except_table" | b".llvm_stackmaps" | b".llvm_faultmaps" => (SHF_ALLOC, 0),
        _ if name.starts_with(b".debug_") && name.ends_with(b".dwo") => (SHF_EXCLUDE, 0),
        _ => (0, 0),
    }
}

impl<'s> Module<'s> {
    pub fn new(env: Env<'s>, sinks: Vec<&'s RefCell<dyn Sink>>) -> Module<'s> {
        let (settings, is_printed) =
            (env.options.settings.clone(), matches!(env.options.product, Product::Text { .. }));
        let (symbols, sections) = (SymbolTable::new(env.arena), Sections::default());
        let (mentions_numbers, formulas) = (env.options.symbol_index, Default::default());
        let mut module = Module { env, settings, symbols, sections, is_printed, sinks, mentions_numbers, formulas };
        module.usual_section(b".text");
        module.sections.all[0].alignment = 4;
        module
    }

    #[inline(always)]
    pub fn tell<'a>(&self, observation: impl FnOnce() -> Observation<'a>) {
        if !self.sinks.is_empty() {
            self.tell_each(&observation());
        }
    }

    #[cold]
    fn tell_each(&self, observation: &Observation<'_>) {
        self.sinks.iter().for_each(|sink| sink.borrow_mut().observe(observation, self));
    }

    #[inline]
    pub fn tell_of(&self, statement: &Statement<'_>) {
        self.tell(|| Observation::Statement(statement));
    }

    /// Whether so many more bytes in a section keep to the limits. An error is the message.
    pub fn has_room(&self, more: u64) -> Result<(), String> {
        self.env.has_room(self.sections.bytes().saturating_add(more), self.symbols.all.len() + self.symbols.sizes.len())
    }

    /// The plain section of this name. The other arguments count only if it has to be made.
    pub fn section(&mut self, name: &[u8], kind: u32, flags: u64, entry_size: u64) -> u32 {
        let key = SectionKey { name, ..SectionKey::default() };
        self.sections.find(key).unwrap_or_else(|| self.add_section(key, kind, flags, entry_size))
    }

    /// The plain section of this name, as `.section NAME` would make it.
    pub fn usual_section(&mut self, name: &[u8]) -> u32 {
        let ((kind, flags), (more_flags, entry_size)) = (implied_by(name), customary(name));
        self.section(name, kind, flags | more_flags, entry_size)
    }

    pub fn add_section(&mut self, key: SectionKey<'_>, kind: u32, flags: u64, entry_size: u64) -> u32 {
        let mut symbol = self.symbols.named(key.name);
        let SymbolRecord { name, definition, binding, kind: symbol_kind, .. } = self.symbols[symbol];
        if definition != Definition::Undefined || binding.is_some() || symbol_kind != STT_NOTYPE {
            symbol = self.symbols.push(SymbolRecord { name, ..SymbolRecord::default() });
        }
        key.group.into_iter().chain([symbol]).for_each(|id| self.symbols.enlist(id));
        let start = self.sections.add(SectionKey { name, ..key }, symbol, kind, flags, entry_size);
        let entry = &mut self.symbols[symbol];
        (entry.definition, entry.kind, entry.binding) = (Definition::Label(start), STT_SECTION, Some(STB_LOCAL));
        self.symbols.uses_gnu_extensions |= flags & SHF_GNU_RETAIN != 0;
        self.env.keep(6);
        self.sections.section_of(start)
    }

    /// Appends to this piece from now on, and leaves `.previous` as it is.
    pub fn activate(&mut self, piece: u32) {
        if self.sections.activate(piece) != piece {
            self.tell(|| Observation::Entered);
        }
    }

    pub fn switch_section(&mut self, section: u32, subsection: u32) {
        self.env.keep(u64::from(subsection != 0));
        let piece = self.sections.piece_of(section, subsection);
        let before = self.sections.activate(piece);
        // The sinks have not heard of the section in which a source starts.
        if self.sections.previous.replace(before).is_none() || before != piece {
            self.tell(|| Observation::Entered);
        }
    }

    /// Switches to the plain section of this name.
    pub fn enter(&mut self, name: &str) {
        let section = self.usual_section(name.as_bytes());
        self.switch_section(section, 0);
    }

    pub fn pop_section(&mut self) -> Option<()> {
        let piece;
        (piece, self.sections.previous) = self.sections.pushed.pop()?;
        self.activate(piece);
        Some(())
    }

    pub fn previous_section(&mut self) -> Option<()> {
        let piece = self.sections.previous?;
        self.sections.previous = Some(self.sections.position().piece);
        self.activate(piece);
        Some(())
    }

    /// Runs `emit` in a section, and comes back.
    pub fn in_section<T>(&mut self, section: u32, emit: impl FnOnce(&mut Self) -> T) -> T {
        let before = self.sections.position().piece;
        self.activate(self.sections.all[section as usize].first_piece);
        let result = emit(self);
        self.activate(before);
        result
    }

    pub fn add_gap(&mut self, kind: GapKind, location: Option<SourceSpan>) {
        match &kind {
            GapKind::Fill(value, _) | GapKind::Origin(value, _) | GapKind::Leb128(value, _) => {
                self.env.keep_value(value)
            }
            _ => self.env.keep(1),
        }
        let piece = self.sections.piece();
        let total = piece.gaps.last().map_or(0, |gap| gap.total);
        piece.gaps.push(LayoutGap { kind, offset: piece.data.len() as u32, size: 0, total, location });
    }

    pub fn add_fixup(&mut self, position: SectionPoint, kind: LateUse, expr: Expr, location: Option<SourceSpan>) {
        expr.symbols().for_each(|id| self.symbols.enlist(id));
        self.env.keep_expr(&expr);
        self.sections.piece().fixups.push(LateValue { position, kind, expr, location });
    }

    pub fn add_relocation(&mut self, relocation: StatedRelocation) {
        self.symbols.enlist_all(&relocation.target);
        [&relocation.offset, &relocation.target].into_iter().for_each(|value| self.env.keep_value(value));
        self.sections.stated_relocations.push(relocation);
    }

    /// The bytes of the current piece, for appending what a waiting row of the line table is to describe.
    #[inline]
    pub fn contents(&mut self) -> &mut Vec<u8> {
        if self.sections.waiting_row.is_some() {
            self.sections.place_row();
        }
        &mut self.sections.piece().data
    }

    /// Appends the low `size` bytes of `value`, and tells no sink.
    #[inline]
    pub fn emit_integer(&mut self, value: u64, size: u8) {
        let data = self.contents();
        data.extend_from_slice(&value.to_le_bytes());
        data.truncate(data.len() - usize::from(8 - size));
    }

    /// Appends `count` copies, at once if the count is known. `at` is for messages.
    pub fn repeat(&mut self, count: &ExprValue, pattern: Filler, at: Excerpt<'_>) -> gfxasm_syntax::Result<()> {
        match self.constant(count).map(|count| (count, pattern.length(count))) {
            Ok(_) if self.is_printed => {}
            Ok((_, Err(why))) => return Err(at.error(why)),
            Ok((count, Ok(65..))) if self.sections.current().kind == SHT_NOBITS => {
                self.add_gap(GapKind::Fill(count.into(), pattern), None)
            }
            Ok((_, Ok(length))) => {
                self.has_room(length).map_err(|why| self.env.fatal(at, why))?;
                pattern.write(length as usize, &mut self.sections.piece().data);
            }
            Err(_) => self.add_gap(GapKind::Fill(count.clone(), pattern), Some(self.env.location(at))),
        }
        Ok(())
    }

    /// Pads with zeros to a power of two.
    pub fn put_zeros_to(&mut self, bytes: u64) {
        self.put_alignment(Alignment { bytes, pattern: Filler::ZERO, with_nops: false, most: bytes }, None);
    }

    /// The current section has a say in what the padding is.
    pub fn put_alignment(&mut self, mut alignment: Alignment, location: Option<SourceSpan>) {
        alignment.with_nops &= self.sections.current().flags & SHF_EXECINSTR != 0;
        if self.sections.current().kind == SHT_NOBITS {
            alignment.pattern = Filler::ZERO;
        } else if alignment.with_nops {
            alignment.pattern = Filler::NOP;
        }
        self.tell_of(&Statement::Align(alignment));
        let index = self.sections.current_index();
        let section = &mut self.sections.all[index as usize];
        section.alignment = section.alignment.max(alignment.bytes);
        let piece = self.sections.piece();
        let padding = alignment.padding(piece.data.len() as u64);
        if piece.subsection == 0 && piece.gaps.is_empty() && padding <= 1 << 12 {
            alignment.pattern.write(padding as usize, &mut piece.data);
        } else {
            self.add_gap(GapKind::Align(alignment), location);
        }
    }

    pub fn put_bytes(&mut self, bytes: &[u8]) {
        self.tell_of(&Statement::Bytes(bytes));
        self.contents().extend_from_slice(bytes);
    }

    pub fn put_string(&mut self, text: &[u8]) {
        self.put_bytes(text);
        self.put_bytes(&[0]);
    }

    /// Appends a value of 1, 2, 4 or 8 bytes. A late one may become a relocation.
    pub fn put_value(&mut self, value: impl Into<ExprValue>, size: u8, location: Option<SourceSpan>) {
        let value = value.into();
        if !self.sinks.is_empty() {
            self.tell_of(&Statement::Value(value.clone(), size, location));
        }
        let position = self.sections.position();
        self.emit_integer(value.constant().unwrap_or(0) as u64, size);
        if let ExprValue::Late(expr) = value {
            self.add_fixup(position, LateUse::Data(size), expr, location);
        }
    }

    pub fn put_leb128(&mut self, value: &ExprValue, signed: bool, location: Option<SourceSpan>) {
        // Printed text keeps an expression as it is.
        let Some(known) = (if self.is_printed { value.constant() } else { self.constant(value).ok() }) else {
            self.tell_of(&Statement::Leb128(value, signed, location));
            return self.add_gap(GapKind::Leb128(value.clone(), signed), location);
        };
        let mut bytes = Vec::new();
        push_leb128(&mut bytes, known, signed, 0);
        self.put_bytes(&bytes);
    }

    /// Runs `emit` after a 32-bit count of the bytes that it appends.
    pub fn with_length(&mut self, emit: impl FnOnce(&mut Self)) {
        let (start, end) = (self.anonymous_symbol(b"."), self.anonymous_symbol(b"."));
        self.put_value(ExprValue::symbol(end).binary(Binary::Subtract, ExprValue::symbol(start)), 4, None);
        self.place_label(start);
        emit(self);
        self.place_label(end);
    }

    /// Gives a symbol its value.
    #[inline]
    pub fn define(&mut self, id: SymbolId, value: &ExprValue, location: Option<SourceSpan>) {
        self.symbols[id].definition = match value {
            ExprValue::Constant(value) => Definition::Constant(*value),
            ExprValue::Late(expr) => {
                self.env.keep(1);
                self.env.keep_expr(expr);
                self.symbols.variables.push(Variable::new(expr.clone(), location));
                Definition::Variable(self.symbols.variables.len() as u32 - 1)
            }
        };
    }

    /// A symbol that only the assembler can name. Messages call it `shown`, and printed text needs a name of its own.
    pub fn anonymous_symbol(&mut self, shown: &'s [u8]) -> SymbolId {
        let name = if self.is_printed { self.symbols.invent_name() } else { shown };
        self.symbols.push(SymbolRecord {
            name,
            temporary: true,
            anonymous: true,
            held: true,
            ..SymbolRecord::default()
        })
    }

    /// Defines an undefined symbol as the current position.
    pub fn place_label(&mut self, id: SymbolId) {
        self.symbols[id].definition = Definition::Label(self.sections.position());
        self.symbols.enlist(id);
        if self.sections.current().flags & SHF_TLS != 0 {
            self.symbols[id].kind = STT_TLS;
        }
        self.tell(|| Observation::Placed(id));
    }

    /// Places a label that the source has only named, as with `.cfi_label`.
    pub fn place_named_label(&mut self, id: SymbolId) {
        match self.symbols.for_definition(id) {
            Some(id) => self.place_label(id),
            None => self.env.error(None, self.symbols.already_defined(id)),
        }
    }

    /// A new label at the current position.
    pub fn label_here(&mut self) -> SymbolId {
        let id = self.anonymous_symbol(b".");
        self.place_label(id);
        id
    }

    /// A new label for a position that has gone by.
    pub fn label_at(&mut self, position: SectionPoint) -> SymbolId {
        let id = self.anonymous_symbol(b".");
        self.symbols[id].definition = Definition::Label(position);
        id
    }

    pub fn numeric_label(&mut self, number: u64) {
        let id = self.symbols.numeric(number)[1].unwrap_or_else(|| self.anonymous_symbol(b"."));
        *self.symbols.numeric(number) = [Some(id), None];
        self.place_label(id);
    }

    #[inline(never)]
    fn resolve_label(&mut self, reference: SymbolUse<'_>) -> Result<SymbolId, String> {
        Ok(match reference {
            SymbolUse::Name(name) | SymbolUse::Relocated(name) => self.symbols.named(name),
            SymbolUse::Here => self.label_here(),
            SymbolUse::Backward(number) => {
                self.symbols.numeric(number)[0].ok_or_else(|| format!("there is no label `{number}:` before this"))?
            }
            SymbolUse::Forward(number) => self.symbols.numeric(number)[1].unwrap_or_else(|| {
                let id = self.anonymous_symbol(self.env.arena.alloc_slice_copy(format!("{number}f").as_bytes()));
                *self.symbols.numeric(number)[1].insert(id)
            }),
        })
    }
}

impl Symbols for Module<'_> {
    fn number(&self, name: &[u8]) -> Option<i64> {
        // Short names are searched without any call, which spares saving registers.
        let id = if name.len() <= 16 { self.symbols.find_inline(name) } else { self.symbols.find(name) }?;
        match self.symbols[id].definition {
            Definition::Constant(value) if !self.mentions_numbers => Some(value),
            _ => None,
        }
    }

    fn recall(&mut self, cursor: &mut Cursor<'_>) -> Option<i64> {
        let place = self.env.kept.place(cursor).filter(|_| !self.mentions_numbers)?;
        self.formulas.compute(place, cursor, &self.symbols)
    }

    fn resolve(&mut self, reference: SymbolUse<'_>) -> Result<Meaning, String> {
        if let SymbolUse::Name(name) | SymbolUse::Relocated(name) = reference {
            self.tell(|| Observation::Mention { name, defines: false });
        }
        let SymbolUse::Name(name) = reference else {
            return self.resolve_label(reference).inspect(|&id| self.symbols[id].held = true).map(Meaning::Symbol);
        };
        let id = self.symbols.named(name);
        let known = match self.symbols[id].definition {
            Definition::Constant(value) => Some(value),
            Definition::Variable(_) => self.variable_as_constant(id),
            _ => None,
        };
        self.symbols[id].held |= known.is_none();
        Ok(known.map_or(Meaning::Symbol(id), Meaning::Constant))
    }

    fn evaluate_now(&mut self, expr: &Expr) -> Result<i64, String> {
        self.absolute(expr)
    }

    fn processor(&self) -> Option<Processor> {
        Some(self.settings.processor())
    }

    fn keeps_spelling(&self) -> bool {
        self.is_printed
    }
}
