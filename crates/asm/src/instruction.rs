//! Instructions, and the symbols that describe the target and count its registers.

use std::ops::Range;
use std::rc::Rc;

use gfxasm_isa::{Isa, Spelled, Table};
use gfxasm_syntax::expr::{SymbolId, Value};
use gfxasm_syntax::{self as syntax, Conventions, Cursor, Dialect, Parsed, Parser, Printer, Result, Text};
use gfxasm_target::{Os, Settings};

use crate::assembler::Assembler;
use crate::diagnostic::harmless;
use crate::echo::Show;
use crate::fixups::{FixupKind, is_pc_relative};
use crate::listing::Listing;
use crate::sections::Position;
use crate::sources::Location;
use crate::symbols::Definition;
use crate::{Options, Product, Severity};

/// An instruction that names a higher register than any since the last named label.
#[derive(Clone, Copy, Debug)]
pub struct RegisterPeak {
    pub position: Position,
    /// One more than the highest SGPR, VGPR and accumulator register that it names.
    pub next_free: [u16; 3],
    pub location: Location,
}

pub struct Instructions {
    /// Shared, since the assembler is itself what the parser asks about symbols.
    pub parser: Rc<Parser>,
    pub printer: Printer,
    /// Whether anything but the bytes is wanted of each instruction.
    observed: bool,
    /// Registers below these need no counting.
    counted: [u16; 3],
    /// The symbols that count SGPRs, VGPRs and accumulator registers.
    counters: [Option<SymbolId>; 3],
    /// The VGPRs named in this kernel, where their symbol also counts accumulator registers.
    plain_vgprs: Option<u16>,
    /// Only in gfxasm's dialect.
    pub peaks: Vec<RegisterPeak>,
    pub origins: Vec<(Position, Location)>,
    pub listing: Option<Listing>,
    /// Whether a branch whose distance gfx10.1 gets wrong is lengthened, as LLVM does it.
    pub avoids_branch_bug: bool,
    pub long_jump_size: Option<u64>,
    pub guesses: crate::waves::Guesses,
}

const VERSION_SYMBOLS: [[&str; 3]; 2] = [
    [".option.machine_version_major", ".option.machine_version_minor", ".option.machine_version_stepping"],
    [".amdgcn.gfx_generation_number", ".amdgcn.gfx_generation_minor", ".amdgcn.gfx_generation_stepping"],
];
const COUNTER_SYMBOLS: [&[&str]; 2] = [
    &[".kernel.sgpr_count", ".kernel.vgpr_count", ".kernel.agpr_count"],
    &[".amdgcn.next_free_sgpr", ".amdgcn.next_free_vgpr"],
];

/// The column of comments in llvm-mc's text.
const COMMENT_COLUMN: usize = 40;

pub fn isa_of(settings: &Settings) -> Isa {
    Isa::new(settings.processor()).with_wave(settings.wave()).with_halves(settings.real_true16())
}

fn parser_for(settings: &Settings, dialect: Dialect) -> Parser {
    Parser::new(isa_of(settings), dialect).with_either_wave(settings.accepts_both_waves())
}

/// Appends `; encoding: [...]` to the line that starts at `line`, with `A` for the bytes that wait for a fixup.
pub fn push_encoding(out: &mut Text, line: usize, bytes: impl Iterator<Item = u8>, late: Range<usize>) {
    let width = out.len() - line - 1;
    out.line(|line| {
        line.spaces(COMMENT_COLUMN.saturating_sub(width).max(1));
        line.text("; encoding: [");
        for (at, byte) in bytes.enumerate() {
            let digit = |value: u8| b"0123456789abcdef"[usize::from(value & 15)];
            match late.contains(&at) {
                true => line.text("A,"),
                false => line.text([b'0', b'x', digit(byte >> 4), digit(byte), b',']),
            }
        }
        line.truncate(line.len() - 1);
        line.byte(b']');
    });
}

impl Instructions {
    pub fn new(options: &Options) -> Instructions {
        let lists = options.listing || options.embed_listing;
        Instructions {
            parser: Rc::new(parser_for(&options.settings, options.dialect)),
            printer: Printer::new(isa_of(&options.settings)),
            observed: lists || options.debug.generate || matches!(options.product, Product::Text { .. }),
            counted: [0; 3],
            counters: [None; 3],
            plain_vgprs: None,
            peaks: Vec::new(),
            origins: Vec::new(),
            listing: lists.then(Listing::default),
            avoids_branch_bug: true,
            long_jump_size: None,
            guesses: Default::default(),
        }
    }

    pub fn forget_peaks(&mut self) {
        self.counted = [0; 3];
    }
}

impl Assembler<'_> {
    /// Defines a symbol that the file does not list, unless the source has.
    fn predefine(&mut self, name: &str, value: i64) -> SymbolId {
        let id = self.symbols.named(name.as_bytes());
        if self.symbols[id].order == 0 || self.symbols[id].definition == Definition::Undefined {
            self.symbols[id].definition = Definition::Constant(value);
        }
        id
    }

    pub fn predefine_symbols(&mut self) {
        for version in self.isa().names(Table::Versions) {
            self.predefine(version.name.text(), version.value.into());
        }
        if !self.is_llvm() {
            self.predefine(".gfxasm", 1);
        }
        self.predefine_target_symbols();
        for (name, value) in &self.options.definitions {
            let id = self.symbols.named(name.as_bytes());
            self.symbols[id].definition = Definition::Constant(*value);
            self.symbols[id].redefinable = true;
            self.symbols.register(id);
            self.echo_line(&[&".set ", &id, &", ", value]);
        }
    }

    fn predefine_target_symbols(&mut self) {
        if !self.settings.has_processor && !self.is_llvm() {
            return;
        }
        let is_current = self.settings.os() == Os::Hsa && self.settings.has_processor && !self.settings.abi().is_v2();
        let version = self.settings.processor().version();
        let numbers =
            [version.major, version.minor, version.stepping].map(|it| it * u8::from(self.settings.has_processor));
        for (name, number) in VERSION_SYMBOLS[usize::from(is_current)].into_iter().zip(numbers) {
            self.predefine(name, number.into());
        }
        let counters = &COUNTER_SYMBOLS[usize::from(is_current)];
        let wanted = counters.len().min(2 + usize::from(self.settings.processor().has_agprs()));
        self.instructions.plain_vgprs = (wanted == 3).then_some(0);
        for (file, name) in counters[..wanted].iter().enumerate() {
            let id = self.symbols.named(name.as_bytes());
            let symbol = &mut self.symbols[id];
            if symbol.definition == Definition::Undefined {
                (symbol.definition, symbol.redefinable, symbol.counts_registers) =
                    (Definition::Constant(0), true, true);
            }
            self.instructions.counters[file] = Some(id);
        }
    }

    /// Brings the parser and the predefined symbols in line with [`Assembler::settings`].
    pub fn target_changed(&mut self) {
        self.end_wave_guess();
        let mut parser = parser_for(&self.settings, self.options.dialect);
        parser.conventions = self.instructions.parser.conventions.clone();
        self.instructions.parser = Rc::new(parser);
        self.instructions.printer = Printer::new(isa_of(&self.settings));
        self.predefine_target_symbols();
    }

    pub fn isa(&self) -> Isa {
        self.instructions.printer.isa
    }

    pub fn set_conventions(&mut self, conventions: Conventions) {
        self.end_wave_guess();
        Rc::make_mut(&mut self.instructions.parser).conventions = conventions;
    }

    /// Starts the `.kernel.*_count` symbols at zero again, as `.amdgpu_hsa_kernel` does.
    pub fn restart_register_counts(&mut self) {
        self.instructions.plain_vgprs = self.instructions.plain_vgprs.map(|_| 0);
        self.instructions.forget_peaks();
        for name in COUNTER_SYMBOLS[0] {
            if let Some(id) = self.symbols.find(name.as_bytes()).filter(|&id| self.symbols[id].counts_registers) {
                self.symbols[id].definition = Definition::Constant(0);
            }
        }
    }

    /// Makes sure that `counter` is at least `least`, and gives its value.
    fn raise_counter(&mut self, file: usize, least: u64) -> u64 {
        let Some(mut id) = self.instructions.counters[file] else { return 0 };
        if self.symbols[id].temporary {
            id = self.symbols.named(self.symbols[id].name);
            self.instructions.counters[file] = Some(id);
        }
        let Definition::Constant(count) = &mut self.symbols[id].definition else { return 0 };
        *count = (*count).max(least as i64);
        *count as u64
    }

    #[inline(never)]
    fn count_registers(&mut self, next_free: [u16; 3], span: Range<usize>, cursor: &Cursor<'_>) {
        let counted = &mut self.instructions.counted;
        *counted = std::array::from_fn(|file| counted[file].max(next_free[file]));
        self.raise_counter(0, next_free[0].into());
        let agprs = self.raise_counter(2, next_free[2].into());
        let vgprs = match &mut self.instructions.plain_vgprs {
            Some(plain) => {
                *plain = next_free[1].max(*plain);
                self.settings.processor().total_vgprs(agprs, (*plain).into())
            }
            None => next_free[1].into(),
        };
        self.raise_counter(1, vgprs);
        if !self.is_llvm() {
            let peak =
                RegisterPeak { position: self.sections.position(), next_free, location: self.location(cursor, span) };
            self.budget.records += 1;
            self.instructions.peaks.push(peak);
        }
    }

    /// Tells the listing, the debug information and the register counts of a label in the source.
    pub fn label_placed(&mut self, id: SymbolId, span: Range<usize>, cursor: &Cursor<'_>) {
        if let Some(listing) = &mut self.instructions.listing {
            listing.add_label(self.sections.position(), id);
        }
        if !self.symbols[id].temporary {
            if !self.is_llvm() {
                self.instructions.forget_peaks();
                self.end_wave_guess();
            }
            self.describe_label(id, span, cursor);
        }
    }

    #[inline(always)]
    pub fn instruction(&mut self, mnemonic: &[u8], start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
        let span = start..start + mnemonic.len();
        if !self.settings.has_processor && !self.is_llvm() {
            let error = self.fatal(span, "the processor is not known");
            return Err(
                error.with_help("give `--mcpu`, such as `--mcpu gfx942`, or start the source with `.amdgcn_target`")
            );
        }
        let parser = Rc::clone(&self.instructions.parser);
        let operands = cursor.at;
        // The instruction is large, so it stays where the parser put it.
        match parser.parse(mnemonic, start, cursor, self) {
            Ok(ref mut parsed) => self.emit_instruction(parsed, span, cursor),
            Err(error) => self.retry_as_wave64(error, mnemonic, start, operands, cursor)?,
        }
        Ok(())
    }

    #[inline(always)]
    pub fn emit_instruction(&mut self, parsed: &mut Parsed, span: Range<usize>, cursor: &Cursor<'_>) {
        if parsed.next_free.iter().zip(self.instructions.counted).any(|(&used, seen)| used > seen) {
            self.count_registers(parsed.next_free, span.clone(), cursor);
        }
        if self.instructions.observed {
            self.observe(parsed, span, cursor);
        }
        self.attach_line();
        if parsed.fixup.is_some() || parsed.warning.is_some() {
            self.emit_unusual(parsed, cursor);
        } else {
            parsed.instruction.write_to(&mut self.sections.piece().data);
        }
    }

    #[inline(never)]
    fn emit_unusual(&mut self, parsed: &mut Parsed, cursor: &Cursor<'_>) {
        if let Some(warning) = &parsed.warning {
            self.report(Severity::Warning, cursor, warning);
        }
        let position = self.sections.position();
        parsed.instruction.write_to(&mut self.sections.piece().data);
        let Some(syntax::Fixup { kind, offset, expr, span }) = parsed.fixup.take() else { return };
        let location = self.location(cursor, span);
        let kind = match kind {
            syntax::FixupKind::Branch => self.branch_kind(parsed.instruction.flow(), location),
            syntax::FixupKind::Literal32 => FixupKind::Literal { size: 4 },
            syntax::FixupKind::Literal64 => FixupKind::Literal { size: 8 },
        };
        self.add_fixup(position.after(offset.into()), kind, expr, Some(location));
    }

    #[inline(never)]
    fn observe(&mut self, parsed: &Parsed, span: Range<usize>, cursor: &Cursor<'_>) {
        self.describe_instruction(span, cursor);
        self.budget.records += u64::from(self.echo.is_none());
        let position = self.sections.position();
        let symbol = parsed.fixup.as_ref().map(|fixup| {
            let mut text = Text::new();
            Value::Late(fixup.expr.clone()).show(self, &mut text);
            text.into_bytes()
        });
        let Instructions { printer, listing, .. } = &mut self.instructions;
        if let Some(listing) = listing {
            listing.add_instruction(position, parsed.instruction.size(), |out| {
                printer.echo(parsed, symbol.as_deref().map(harmless).as_deref().map(str::as_bytes), out)
            });
        }
        if let Some(echo) = &mut self.echo {
            let line = echo.text.len();
            echo.text.push("\t");
            printer.echo(parsed, symbol.as_deref(), &mut echo.text);
            if echo.encodings {
                echo_encoding(parsed, symbol.as_deref().unwrap_or_default(), line, &mut echo.text);
            }
            echo.text.push("\n");
        }
    }
}

fn echo_encoding(parsed: &Parsed, symbol: &[u8], line: usize, out: &mut Text) {
    let bytes = parsed.instruction.words().iter().flat_map(|word| word.to_le_bytes());
    let Some(fixup) = &parsed.fixup else { return push_encoding(out, line, bytes, 0..0) };
    let (size, kind) = match (fixup.kind, is_pc_relative(&fixup.expr)) {
        (syntax::FixupKind::Branch, _) => (2, "fixup_si_sopp_br"),
        (syntax::FixupKind::Literal32, true) => (4, "FK_PCRel_4"),
        (syntax::FixupKind::Literal32, false) => (4, "FK_Data_4"),
        (syntax::FixupKind::Literal64, true) => (8, "FK_PCRel_8"),
        (syntax::FixupKind::Literal64, false) => (8, "FK_Data_8"),
    };
    let offset = usize::from(fixup.offset);
    push_encoding(out, line, bytes, offset..offset + size);
    out.push(format!("\n{:COMMENT_COLUMN$};   fixup A - offset: {offset}, value: ", ""));
    out.push(symbol);
    out.push(", kind: ");
    out.push(kind);
}
