//! The third stage: from [`Statement`]s to a laid-out [`Module`].
//!
//! It sees no source text. Bytes go straight into their section; what cannot be known yet waits as a gap (a size) or a
//! fixup (a value). At the end the gaps are laid out to a fixed point, and the fixups become bytes or relocations.
//! The [`Emitter`] only routes each statement to the part that owns the matter, and no part knows the emitter.

mod anchors;
mod definitions;
mod dwarf;
mod fixups;
mod function_info;
mod kernels;
mod layout;
mod linker_hints;
mod long_branch;
mod module;
mod predefined;
mod registers;
mod waves;

use std::cell::RefCell;

use gfxasm_codeobj::consts::*;
use gfxasm_isa::Isa;
use gfxasm_link::Layout;
use gfxasm_syntax::expr::{ExprValue, SymbolId, Symbols};
use gfxasm_syntax::{self as syntax, Cursor, Parsed, Result};
use gfxasm_target::Os;

pub use self::fixups::{SectionRelocations, is_pc_relative};
pub use self::layout::take_contents;
pub use self::module::{Definition, Module, Observation, SectionPoint, Sink};
use self::module::{GapKind, LateUse, LineEntry, StatedRelocation};
use crate::diagnostic::Severity;
use crate::environment::Env;
use crate::limits::RECORD_BYTES;
use crate::options::Product;
use crate::scan::Excerpt;
use crate::statement::{Alignment, EncodedLines, Filler, NO_INSTRUCTION, Receiver, Statement};

pub struct Emitter<'s> {
    module: Module<'s>,
    counters: predefined::RegisterCounters,
    guesses: waves::WaveGuesses,
    branches: long_branch::Branches,
    kernels: kernels::Kernels,
    hints: linker_hints::LinkerHints,
    info: function_info::FunctionInfo,
    dwarf: dwarf::Dwarf<'s>,
    parts: ObjectParts,
    has_identification: bool,
    /// Whether anything but the bytes is wanted of each instruction.
    is_observed: bool,
}

/// What an object has beyond the module's sections and symbols.
#[derive(Default)]
pub struct ObjectParts {
    pub relocations: SectionRelocations,
    /// Whether relocations are `SHT_REL`.
    pub implicit_addends: bool,
    /// The symbols of `.llvm_addrsig`, if there is to be one.
    pub address_significant: Option<Vec<SymbolId>>,
    pub file_layout: Layout,
    pub is_from_dis: bool,
    pub anchors: anchors::Anchors,
}

impl Receiver for Emitter<'_> {
    /// Inlined, so that plain numbers, which are most of the data in a source, skip the general match.
    #[inline(always)]
    fn accept(&mut self, statement: Statement<'_>, at: Excerpt<'_>) -> Result<()> {
        match statement {
            Statement::Value(ExprValue::Constant(value), size, _) if !self.is_observed => {
                self.module.emit_integer(value as u64, size)
            }
            _ => return self.accept_any(statement, at),
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, parsed: &mut Parsed, isa: &Isa, at: Excerpt<'_>) {
        self.counters.count(&mut self.module, &parsed.next_free, at);
        if self.is_observed | parsed.has_extras() {
            std::hint::cold_path();
            return self.unusual_instruction(parsed, isa, at);
        }
        parsed.instruction.write_to(self.module.contents());
    }

    fn encoded_lines(&mut self, EncodedLines { text, count, bytes, counted, rising }: EncodedLines<'_>) -> bool {
        // Near a limit, it takes the single statements to tell which one goes past it.
        let is_near_limit = self.module.has_room(bytes.len() as u64 + count * RECORD_BYTES).is_err();
        if self.is_observed || is_near_limit || self.counters.is_news(&counted) {
            return false;
        }
        let mut written = 0;
        for line in rising {
            if self.counters.is_news(&line.next_free) {
                let (start, offset) = (line.start as usize, line.offset as usize);
                self.module.contents().extend_from_slice(&bytes[std::mem::replace(&mut written, offset)..offset]);
                let at = Excerpt::new(&Cursor::new(text), start..start + usize::from(line.name_length));
                self.counters.count(&mut self.module, &line.next_free, at);
            }
        }
        self.module.contents().extend_from_slice(&bytes[written..]);
        true
    }

    #[inline]
    fn end_line(&mut self, at: Excerpt<'_>) {
        self.module.tell(|| Observation::LineEnd(at));
    }

    fn wrong_statement(&mut self) {
        if self.module.sections.current().flags & SHF_EXECINSTR != 0 {
            self.module.put_value(i64::from(NO_INSTRUCTION), 4, None);
        }
    }

    #[inline]
    fn symbols(&mut self) -> &mut dyn Symbols {
        &mut self.module
    }

    #[inline]
    fn symbol(&mut self, name: &[u8], defines: bool) -> SymbolId {
        self.module.tell(|| Observation::Mention { name, defines });
        self.module.symbols.named(name)
    }

    fn is_defined(&mut self, name: &[u8]) -> bool {
        self.module.tell(|| Observation::Mention { name, defines: false });
        self.module.symbols.find(name).is_some_and(|id| self.module.is_defined(id))
    }

    fn check_room(&self, more: u64, at: Excerpt<'_>) -> Result<()> {
        self.module.has_room(more).map_err(|why| self.module.env.fatal(at, why))
    }
}

impl<'s> Emitter<'s> {
    pub fn new(env: Env<'s>, sinks: Vec<&'s RefCell<dyn Sink>>) -> Emitter<'s> {
        let is_observed = !sinks.is_empty() || env.options.debug.generate;
        let (mut module, dwarf) = (Module::new(env, sinks), dwarf::Dwarf::new(&env.options.debug));
        let counters = predefined::begin(&mut module);
        let (guesses, branches, kernels, hints, info, parts, has_identification) = Default::default();
        Emitter {
            module,
            counters,
            guesses,
            branches,
            kernels,
            hints,
            info,
            dwarf,
            parts,
            has_identification,
            is_observed,
        }
    }

    /// Makes room for what a compiler's source of this size has, since growing would copy it and touch twice the memory.
    pub fn expect_source(&mut self, size: usize) {
        const TEXT_PER_CODE_BYTE: usize = 6;
        const TEXT_PER_SYMBOL: usize = 400;
        // If there is no room now, there may still be enough for what the source really needs.
        _ = self.module.sections.piece().data.try_reserve(size / TEXT_PER_CODE_BYTE);
        self.module.symbols.expect(size / TEXT_PER_SYMBOL);
    }

    #[inline(never)]
    fn unusual_instruction(&mut self, parsed: &mut Parsed, isa: &Isa, at: Excerpt<'_>) {
        if self.is_observed {
            self.dwarf.describe_instruction(&mut self.module, at);
            self.module.tell_of(&Statement::Instruction(parsed, *isa));
        }
        parsed.instruction.write_to(self.module.contents());
        let (env, end, text) = (self.module.env, self.module.sections.position(), at.text);
        parsed.warning.take().into_iter().for_each(|warning| env.report(Severity::Warning, text, &warning));
        let Some(syntax::Fixup { kind, offset, expr, span }) = parsed.fixup.take() else { return };
        let location = env.sources_mut().location(text, span);
        let kind = match kind {
            syntax::FixupKind::Branch => self.branches.add(&mut self.module, parsed.instruction.flow(), location),
            syntax::FixupKind::Literal32 => LateUse::Literal(4),
            syntax::FixupKind::Literal64 => LateUse::Literal(8),
        };
        let offset = end.offset - parsed.instruction.size() as u32 + u32::from(offset);
        self.module.add_fixup(SectionPoint { offset, ..end }, kind, expr, Some(location));
    }

    #[inline(never)]
    fn accept_any(&mut self, statement: Statement<'_>, at: Excerpt<'_>) -> Result<()> {
        let is_small = matches!(statement, Statement::Label(_) | Statement::Assignment(_, _, None, _));
        let module = &mut self.module;
        match statement {
            // Debug information is written in these forms too, so the module itself tells the sinks of them.
            Statement::Value(value, size, location) => module.put_value(value, size, location),
            Statement::Bytes(bytes) => module.put_bytes(bytes),
            Statement::Leb128(value, signed, location) => module.put_leb128(value, signed, location),
            // Only a large alignment can make a section too large.
            Statement::Align(it) => module.put_alignment(it, (it.bytes > 1 << 12).then(|| module.env.location(at))),
            Statement::File(number, file) => self.dwarf.file(module, number, file.clone(), at)?,
            _ => self.apply(&statement, at).map(|()| self.module.tell_of(&statement))?,
        }
        if is_small { Ok(()) } else { self.check_room(0, at) }
    }

    #[inline(always)]
    fn apply(&mut self, statement: &Statement<'_>, at: Excerpt<'_>) -> Result<()> {
        let (env, module) = (self.module.env, &mut self.module);
        match *statement {
            Statement::Label(id) => {
                let id = definitions::label(module, id, at)?;
                self.parts.anchors.note(module, id, at);
                if !module.symbols[id].temporary {
                    // It may start a kernel, whose highest registers are wanted.
                    self.counters.start_anew();
                    self.dwarf.describe_label(module, id, at);
                }
            }
            Statement::NumericLabel(number) => module.numeric_label(number),
            Statement::Assignment(symbol, value, location, form) => {
                let id = definitions::assign(module, (symbol, at), value, location, form)?;
                if location.is_some() {
                    self.parts.anchors.note(module, id, at);
                }
                if module.symbols[id].counts_registers {
                    self.counters.start_anew();
                }
            }
            Statement::Attribute(id, attribute, _) => definitions::set_attribute(module, id, attribute, at)?,
            Statement::Type(id, name, kind) => definitions::set_type(module, id, name, kind),
            Statement::Size(id, size) => {
                env.keep_value(size);
                module.symbols.set_size(id, size.clone(), Some(env.location(at)));
            }
            Statement::Common(symbol, size, exponent, is_local) => {
                definitions::common(module, (symbol, at), size, 1 << exponent, is_local)?
            }
            Statement::Lds(symbol, size, alignment) => definitions::lds(module, (symbol, at), size, alignment as u64)?,
            Statement::FunctionInfo(function, records) => self.info.add(function, records),
            Statement::Hint(hint) => self.hints.add(module, hint, at)?,

            Statement::Space(count, byte) => module.repeat(count, Filler::new(byte, 1), at)?,
            Statement::Fill(count, pattern) => match module.constant(count) {
                _ if pattern.size == 0 => {}
                Ok(..=-1) => env.warn(at, Filler::NEGATIVE_COUNT),
                Ok(1..) => {
                    module.sections.place_row();
                    module.repeat(count, pattern, at)?
                }
                _ => module.repeat(count, pattern, at)?,
            },
            Statement::Origin(offset, byte) => {
                let pattern = Filler::new(byte.into(), 1);
                module.add_gap(GapKind::Origin(offset.clone(), pattern), Some(env.location(at)));
            }
            Statement::PreferredAlign(most, end) => {
                module.add_gap(GapKind::Preferred(Alignment { bytes: 1, ..most }, end), Some(env.location(at)))
            }
            Statement::Relocation(offset, _, kind, target) => {
                let (section, offset) = (module.sections.current_index(), offset.clone());
                let (target, location) = (target.cloned().unwrap_or(0.into()), env.location(at));
                module.add_relocation(StatedRelocation { section, offset, kind, target, location });
            }
            Statement::Identification(_) | Statement::Note(..) | Statement::Kernel(_) | Statement::KernelCode(_)
                if module.is_printed => {}
            Statement::Identification(text) => {
                let first = &[0][usize::from(std::mem::replace(&mut self.has_identification, true))..];
                let section = module.section(b".comment", SHT_PROGBITS, SHF_MERGE | SHF_STRINGS, 1);
                module.in_section(section, |module| module.put_bytes(&[first, text, &[0]].concat()));
            }
            Statement::VersionNote(name) => {
                const NT_VERSION: i64 = 1;
                let section = module.section(b".note", SHT_NOTE, 0, 0);
                module.in_section(section, |module| {
                    [name.len() as i64 + 1, 0, NT_VERSION].into_iter().for_each(|word| module.put_value(word, 4, None));
                    module.put_string(name);
                    module.put_zeros_to(4);
                });
            }
            Statement::Note(owner, kind, data) => {
                let flags = if module.settings.os() == Os::Hsa { SHF_ALLOC } else { 0 };
                let section = module.section(b".note", SHT_NOTE, flags, 0);
                // The padding after the owner's name is also its final zero.
                let numbers = [owner.len() as u32 + 1, data.len() as u32, kind].map(u32::to_le_bytes);
                module.in_section(section, |module| {
                    for part in [&[numbers.as_flattened(), owner.as_bytes()].concat(), data] {
                        module.put_bytes(part);
                        module.put_zeros_to(4);
                    }
                });
            }

            Statement::Section(choice) => definitions::choose_section(module, choice, at)?,
            Statement::Subsection(number) => module.switch_section(module.sections.current_index(), number),
            Statement::PopSection => module.pop_section().ok_or_else(|| at.error("no section was pushed"))?,
            Statement::PreviousSection => {
                module.previous_section().ok_or_else(|| at.error("no section came before this one"))?
            }

            Statement::Line(row) => self.dwarf.row(module, row, at)?,
            Statement::LineLabel(id) => {
                env.keep(1);
                module.sections.rows.push((module.sections.position(), LineEntry::Label(id)))
            }
            Statement::Frame(step, directive) => self.dwarf.frames.add(module, step, directive, at)?,

            Statement::WaveGuess(error) => self.guesses.add(module, error, at.text),
            Statement::Target(settings) => {
                module.settings = settings.clone();
                self.counters.retarget(module);
            }
            Statement::Kernel(block) => self.kernels.add_descriptor(module, block, at)?,
            Statement::KernelSymbol(id) => {
                self.kernels.mark(module, id);
                self.counters.start_kernel(module);
            }
            Statement::KernelCode(header) => self.kernels.add_header(module, header, at),
            Statement::FileLayout(statement) => {
                self.parts.is_from_dis |= statement.name == "version";
                self.parts.file_layout.apply(statement).map_err(|why| at.error(why))?;
            }
            Statement::UnpaddedBranches => self.branches.are_unpadded = true,
            // Spellings are only for the sinks, and the callers have taken the rest.
            _ => {}
        }
        Ok(())
    }

    /// Runs after the last statement. There are no parts if the product is text, or the layout has failed.
    pub fn finish(mut self) -> (Module<'s>, Option<ObjectParts>) {
        let (env, gave_up, module) = (self.module.env, self.module.env.gave_up(), &mut self.module);
        module.sections.waiting_row = None;
        if !gave_up {
            self.dwarf.check_complete(env);
        }
        if module.is_printed {
            for number in module.symbols.unmet_forward_labels() {
                env.error(None, format!("no label `{number}:` follows `{number}f`"));
            }
            self.guesses.check(module);
            self.dwarf.emit_description(module);
        }
        if module.is_printed || gave_up || !self.lay_out() {
            return (self.module, None);
        }
        let Emitter { mut module, counters, guesses, kernels, hints, mut parts, .. } = self;
        let kernels = kernels.resolve(&mut module);
        if !env.failed() && env.rules.checks_kernels {
            registers::check(&mut module, &kernels, counters.peaks);
        }
        guesses.check(&module);
        // Outside HSA, relocations are `SHT_REL`. A source that states its kind of file says so for each section.
        parts.implicit_addends = module.settings.os() != Os::Hsa && parts.file_layout.kind.is_none();
        parts.relocations = fixups::resolve(&mut module, parts.implicit_addends);
        parts.address_significant = hints.address_significant(&mut module);
        (module, Some(parts))
    }

    /// Appends the sections that follow from the others, and gives everything its address. Tells whether that worked.
    fn lay_out(&mut self) -> bool {
        let (env, module) = (self.module.env, &mut self.module);
        let needs_processor = env.options.product != Product::Raw && self.parts.file_layout.identity.is_none();
        if needs_processor && env.rules.source_states_target && !module.settings.has_processor && !env.failed() {
            env.error(None, "the source names no processor: give `--mcpu`, or start it with `.amdgcn_target`");
        }
        self.info.emit(module);
        self.hints.apply(module);
        if !layout::lay_out(module, &mut self.branches) {
            return false;
        }
        if env.options.no_executable_stack {
            module.section(b".note.GNU-stack", SHT_PROGBITS, 0, 0);
        }
        // Line tables and call frames hold distances in the code, so they come between two layouts.
        env.failed() || !self.dwarf.emit(module) || layout::lay_out(module, &mut self.branches)
    }
}
