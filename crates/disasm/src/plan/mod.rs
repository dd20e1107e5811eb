//! Decides everything about a source before a line of it is written.

mod order;
mod pins;
mod reading;
mod references;
pub mod relocations;
pub mod sections;
mod select;
pub mod symbols;
mod units;
mod variables;

use std::ops::Range;

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Elf, Identity, Object, Place, Section};
use gfxasm_flow::{Code, Function};
use gfxasm_link::layout::{Labels, Pin, PinScope};
use gfxasm_link::{Extent, Recovered};
use gfxasm_syntax::Printer;
use gfxasm_target::{Settings, Wave};

pub use self::reading::Reading;
use crate::{Annotator, Error, KernelFilter, Options, Raw, limits};

/// Something that is written at an offset of a section, between its contents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Mark {
    /// The label for the program counter that the instruction before has read.
    Anchor,
    /// The end of a symbol.
    End(u32),
    Symbol(u32),
    /// A label named after its address.
    Place,
    /// A `.reloc` line, by its index in [`Plan::statements`].
    Relocation(u32),
    /// A line that fails to assemble if an expression is true, by its index in the same.
    Condition(u32),
}

/// An expression in place of an instruction's literal or of some bytes of data.
pub struct Substitute {
    /// That of the instruction or the data.
    pub offset: u64,
    pub size: usize,
    pub text: Vec<u8>,
}

/// What is added to one section's contents. Both lists are sorted.
#[derive(Default)]
pub struct Additions {
    pub marks: Vec<(u64, Mark)>,
    pub operands: Vec<Substitute>,
}

pub enum Contents {
    /// By its index in [`Plan::functions`].
    Function(usize),
    Data,
    Notes,
    Descriptor(DescriptorUnit),
    /// The header of a kernel of code object v2.
    KernelCode,
}

pub struct DescriptorUnit {
    pub symbol: u32,
    pub kernel: u32,
    /// The section and the offset of the code, if it is in the file.
    pub entry: Option<(usize, u64)>,
}

/// A stretch of a section that is written in one go, and kept or left out as a whole.
pub struct SourceUnit {
    pub section: usize,
    pub range: Range<u64>,
    pub contents: Contents,
    pub alignment: u64,
    /// The word that fills the padding before it, in a section of code.
    pub padding: Option<u32>,
    /// Its share of the section's marks.
    pub marks: Range<usize>,
    pub pin: Option<Pin>,
    pub is_kept: bool,
}

/// A unit in the order of the source, with the changes of state that come before it.
pub struct UnitStep {
    pub unit: usize,
    /// Whether the section is entered here, and if so whether for the first time.
    pub enters: Option<bool>,
    pub wave: Option<Wave>,
    /// For a descriptor: whether its kernel has been declared by now.
    pub follows_kernel: bool,
}

/// What one place needs of another, for the choice of what a kernel needs.
#[derive(Clone, Copy)]
pub enum Need {
    Place(usize, u64),
    Symbol(u32),
}

#[derive(Default)]
pub struct Plan<'a> {
    pub file: Recovered<'a>,
    pub is_relocatable: bool,
    pub is_raw: bool,
    /// None if the processor is unknown, so that all code is data.
    pub settings: Option<Settings>,
    pub printer: Option<Printer>,
    pub kernels: Option<KernelFilter<'a>>,
    pub annotator: Option<Annotator<'a>>,
    /// Each with the index of its section.
    pub functions: Vec<(usize, Function<'a>)>,
    /// By section and offset.
    pub units: Vec<SourceUnit>,
    pub additions: Vec<Additions>,
    /// The operands of the `.reloc` lines, after the offset, and the expressions of conditions.
    pub statements: Vec<Vec<u8>>,
    pub declarations: Vec<symbols::Declaration>,
    pub steps: Vec<UnitStep>,
    /// What the source records the place of.
    pub origins: Vec<Extent>,
    /// The wave size at the start of the source.
    pub wave: Option<Wave>,
    /// Whether a branch has the distance that an assembler would otherwise pad on gfx10.1.
    pub has_unpadded_branch: bool,
    pub warnings: Vec<String>,
    /// The symbols that have a place, by section and offset.
    placed: Vec<(u32, u64, u32)>,
    /// Those of them by which a branch can name its target: one for a place.
    local_labels: Vec<(u32, u64, u32)>,
    /// How many more bytes of names the source may repeat. 0 once that is too few.
    name_budget: usize,
    /// For each symbol, whether a relocation or the GOT names it.
    is_relocated: Vec<bool>,
    needs: Vec<(usize, u64, Need)>,
}

impl<'a> Plan<'a> {
    fn new(file: Recovered<'a>, settings: Option<Settings>, options: &Options<'a>) -> Plan<'a> {
        let place = |(index, symbol): (u32, &gfxasm_codeobj::Symbol)| match symbol.place {
            Place::Section(section) if symbol.kind != STT_SECTION => Some((section, symbol.value, index)),
            _ => None,
        };
        let mut placed: Vec<_> = (0..).zip(&file.object.symbols).filter_map(place).collect();
        placed.sort_unstable();
        Plan {
            is_relocated: symbols::relocated(&file),
            additions: file.object.sections.iter().map(|_| Additions::default()).collect(),
            file,
            settings,
            kernels: options.kernels,
            annotator: options.annotator,
            placed,
            name_budget: limits::NAME_ALLOWANCE,
            ..Plan::default()
        }
    }

    /// `identity` is the header that the source must state besides its `settings`.
    pub fn of_file(
        elf: &Elf<'a>,
        (mut file, reading): (Recovered<'a>, Option<Reading<'a>>),
        settings: Option<Settings>,
        identity: Option<Identity>,
        options: &Options<'a>,
    ) -> Plan<'a> {
        file.layout.identity = identity;
        let mut plan = Plan { is_relocatable: elf.is_relocatable(), ..Plan::new(file, settings, options) };
        plan.name_budget += elf.bytes.len().saturating_mul(limits::NAME_FACTOR);
        if let Some(frozen) = plan.file.layout.frozen.as_ref().filter(|_| options.kernels.is_none()) {
            let outcome = if frozen.required { "refused" } else { "laid out afresh" };
            plan.warnings.push(format!(
                "the file's layout is unusual and is kept as patches; an edit that changes a size is {outcome}"
            ));
        }
        match &plan.settings {
            Some(settings) => {
                let (indexes, code): (Vec<_>, Vec<_>) = plan.code_sections().into_iter().unzip();
                let reading = reading.filter(|reading| reading.is_of(&code));
                let reading = reading.unwrap_or_else(|| Reading::of(code.clone(), Some(elf), settings, options.threads));
                plan.take_code(reading, |number| indexes[code.partition_point(|it| it.section < number)], options);
            }
            None => plan.warnings.push(format!(
                "the ELF header names the unknown processor {:#x}, so the code is data; --mcpu reads it as a relative's",
                elf.header.flags as u8
            )),
        }
        plan
    }

    pub fn of_bytes(raw: Raw<'a>, settings: &Settings, options: &Options<'a>) -> Plan<'a> {
        let text =
            Section { data: raw.bytes.into(), ..Section::new(&b".text"[..], SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR) };
        let file = Recovered {
            object: Object { sections: vec![text], ..Object::default() },
            labels: Labels { sections: vec![b".text".to_vec()], ..Labels::default() },
            addresses: vec![raw.address],
            numbers: vec![1],
            ..Recovered::default()
        };
        let mut plan = Plan { is_raw: true, kernels: None, ..Plan::new(file, Some(settings.clone()), options) };
        let code = Code { section: 1, address: raw.address, bytes: &raw.bytes[..raw.code_size] };
        plan.take_code(Reading::of(vec![code], None, settings, options.threads), |_| 0, options);
        plan
    }

    /// The sections of code with their indexes, in the order of the file.
    fn code_sections(&self) -> Vec<(usize, Code<'a>)> {
        let code = |(index, section): (usize, &Section<'a>)| match section.data {
            std::borrow::Cow::Borrowed(bytes) if section.is_code() => {
                Some((index, Code { section: self.file.numbers[index], address: self.file.addresses[index], bytes }))
            }
            _ => None,
        };
        let mut all: Vec<_> = self.file.object.sections.iter().enumerate().filter_map(code).collect();
        all.sort_by_key(|(_, code)| code.section);
        all
    }

    /// `index_of` leads from a section's number in the file to its index.
    fn take_code(&mut self, reading: Reading<'a>, index_of: impl Fn(u32) -> usize, options: &Options) {
        self.printer = Some(Printer { image_dim: options.image_dim, ..reading.printer });
        self.functions = reading.functions.into_iter().map(|function| (index_of(function.section), function)).collect();
        self.functions.sort_by_key(|(section, _)| *section);
    }

    /// All that follows the reading of the code.
    pub fn completed(mut self) -> Result<Plan<'a>, Error> {
        self.cut_into_units();
        self.declare_symbols();
        self.local_labels = self.find_local_labels();
        self.spell_relocations();
        let unfollowed = self.spell_references();
        for additions in &mut self.additions {
            additions.marks.sort_unstable();
            additions.marks.dedup();
            additions.operands.sort_by_key(|operand| operand.offset);
        }
        self.absorb_padding();
        self.share_marks();
        if let Some(keeps) = self.kernels {
            self.select(keeps).map_err(Error::Input)?;
        }
        self.override_sections();
        self.pin(unfollowed);
        self.order_steps();
        if self.name_budget == 0 {
            let factor = limits::NAME_FACTOR;
            return Err(Error::Input(format!(
                "the source would repeat names for more than the limit of {factor} times the file's size"
            )));
        }
        Ok(self)
    }

    /// The oldest version of gfxasm's directives that has all that the source uses.
    pub fn version(&self) -> u64 {
        let pins_variables = |unit: &SourceUnit| matches!(unit.pin, Some(Pin { scope: PinScope::Variables(_), .. }));
        if self.units.iter().any(pins_variables) || self.origins.iter().any(Extent::has_strings) { 2 } else { 1 }
    }

    /// Whether the file has anything that compilers and linkers do not usually write.
    pub fn is_unusual(&self) -> bool {
        let layout = &self.file.layout;
        let has_stand_ins =
            layout.sections.iter().any(|it| it.name.is_some()) || layout.symbols.iter().any(|it| it.name.is_some());
        has_stand_ins || layout.frozen.is_some() || layout.identity.is_some() || !self.warnings.is_empty()
    }

    /// Counts a name that the source repeats. Returns false past the limit, where the plan will be refused.
    fn repeats(&mut self, size: usize) -> bool {
        self.name_budget = self.name_budget.saturating_sub(size);
        self.name_budget != 0
    }

    fn mark(&mut self, section: usize, offset: u64, mark: Mark) {
        self.additions[section].marks.push((offset, mark));
    }

    /// Notes that what lies at `from` refers to something.
    fn need(&mut self, from: (usize, u64), need: Need) {
        if self.kernels.is_some() {
            self.needs.push((from.0, from.1, need));
        }
    }

    /// The index of the unit that holds an offset, or of the empty one at the end of its section.
    fn unit_at(&self, section: usize, offset: u64) -> usize {
        self.units.partition_point(|unit| (unit.section, unit.range.start) <= (section, offset)) - 1
    }

    pub fn operands_from(&self, section: usize, offset: u64) -> &[Substitute] {
        let operands = &self.additions[section].operands;
        &operands[operands.partition_point(|operand| operand.offset < offset)..]
    }

    pub fn section(&self, index: usize) -> &Section<'a> {
        &self.file.object.sections[index]
    }
}
