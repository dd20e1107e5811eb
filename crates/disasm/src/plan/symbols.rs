//! How directives declare a symbol, and what is left for the layout to override.

use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Place, Symbol};
use gfxasm_link::Recovered;
use gfxasm_link::layout::SymbolOverride;
use gfxasm_target::Os;

use super::{Contents, Mark, Plan};

/// `.amdgpu_lds` takes this size on every processor.
const LDS_SIZE: u64 = 1 << 15;

/// What makes the symbol exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SymbolForm {
    /// Something else does: a section, a group or an `.amdhsa_kernel` block. Or it is left out.
    Implied,
    Label,
    /// Its attributes alone, at the start of the source.
    External,
    Common,
    Lds,
    /// `.set`, at the end of the source.
    Constant,
}

/// A symbol as the source states it.
#[derive(Clone, Copy, Debug)]
pub struct Declaration {
    pub form: SymbolForm,
    pub binding: u8,
    pub visibility: u8,
    pub kind: u8,
    /// Whether its size is stated as a number, and not where it ends.
    pub states_size: bool,
}

pub(super) fn relocated(file: &Recovered) -> Vec<bool> {
    let mut relocated = vec![false; file.object.symbols.len()];
    let relocations = file.object.sections.iter().flat_map(|section| &section.relocations);
    let got = file.got.iter().map(|entry| entry.symbol);
    relocations
        .filter_map(|relocation| relocation.symbol)
        .chain(got)
        .for_each(|symbol| relocated[symbol as usize] = true);
    relocated
}

impl Plan<'_> {
    /// For each symbol, whether a relocation, a group, the GOT or `.llvm_addrsig` names it.
    pub(super) fn symbols_in_use(&self) -> Vec<bool> {
        let object = &self.file.object;
        let mut in_use = self.is_relocated.clone();
        let signatures = object.groups.iter().map(|group| group.signature);
        signatures
            .chain(object.address_significant.iter().flatten().copied())
            .for_each(|symbol| in_use[symbol as usize] = true);
        in_use
    }

    fn declaration(&self, index: usize, is_in_use: bool) -> Declaration {
        let symbol = &self.file.object.symbols[index];

        let has_alignment = symbol.value.is_power_of_two() && symbol.value <= super::sections::ALIGNMENT_LIMIT;
        let is_usual_common = has_alignment && symbol.binding == STB_GLOBAL && symbol.kind == STT_OBJECT;
        let form = match symbol.place {
            Place::Section(_) if symbol.kind == STT_SECTION => SymbolForm::Implied,
            Place::Group(_) => SymbolForm::Implied,
            Place::Section(_) => SymbolForm::Label,
            Place::Absolute if is_in_use => SymbolForm::External,

            Place::Absolute => SymbolForm::Constant,
            Place::Common if is_usual_common && symbol.size < 1 << 32 => SymbolForm::Common,
            Place::Lds if is_usual_common && symbol.size <= LDS_SIZE && self.settings.is_some() => SymbolForm::Lds,
            _ => SymbolForm::External,
        };
        let takes_old_kernels =
            self.settings.as_ref().is_some_and(|settings| settings.abi().is_v2() || settings.os() != Os::Hsa);
        let is_silent = form == SymbolForm::Implied;
        Declaration {
            form,
            binding: match symbol.binding {
                _ if is_silent => STB_LOCAL,
                // An assembler would turn a relocation against a local symbol into one against its section.
                STB_LOCAL if form != SymbolForm::External && !self.is_relocated[index] => STB_LOCAL,
                STB_WEAK => STB_WEAK,
                _ => STB_GLOBAL,
            },
            visibility: if is_silent { STV_DEFAULT } else { symbol.visibility() },
            kind: match symbol.kind {
                _ if symbol.kind == STT_SECTION => STT_SECTION,
                STT_FUNC | STT_OBJECT if !is_silent => symbol.kind,
                STT_AMDGPU_HSA_KERNEL if takes_old_kernels && form == SymbolForm::Label => symbol.kind,
                _ => STT_NOTYPE,
            },
            states_size: symbol.size != 0
                && symbol.size < 1 << 63
                && matches!(form, SymbolForm::Label | SymbolForm::Constant),
        }
    }

    /// The symbol that an assembler makes of a declaration.
    fn outcome(&self, index: usize) -> Symbol<'static> {
        let (symbol, declared) = (&self.file.object.symbols[index], self.declarations[index]);
        let (place, value, size) = match declared.form {
            SymbolForm::External => (Place::Undefined, 0, 0),
            SymbolForm::Implied => (symbol.place, symbol.value, 0),
            _ => (symbol.place, symbol.value, if symbol.size < 1 << 63 { symbol.size } else { 0 }),
        };
        Symbol {
            place,
            value,
            size,
            binding: declared.binding,
            kind: declared.kind,
            other: declared.visibility,
            ..Symbol::default()
        }
    }

    pub(super) fn declare_symbols(&mut self) {
        let in_use = self.symbols_in_use();
        self.declarations = (0..in_use.len()).map(|index| self.declaration(index, in_use[index])).collect();
        let mut outcomes: Vec<Symbol> = (0..in_use.len()).map(|index| self.outcome(index)).collect();

        // A descriptor takes after its kernel, and then makes a kernel of default visibility protected.
        for unit in &self.units {
            let Contents::Descriptor(descriptor) = &unit.contents else { continue };
            let own = descriptor.symbol as usize;
            self.declarations[own].form = SymbolForm::Implied;
            outcomes[own].kind = STT_OBJECT;
            let kernel = descriptor.kernel as usize;
            let declared = &mut self.declarations[kernel];
            if declared.visibility == STV_PROTECTED && self.file.object.symbols[own].visibility() == STV_DEFAULT {
                declared.visibility = STV_DEFAULT;
            }
            (outcomes[own].binding, outcomes[own].other) = (declared.binding, declared.visibility);
            outcomes[kernel].other =
                if declared.visibility == STV_DEFAULT { STV_PROTECTED } else { declared.visibility };
        }
        for group in &self.file.object.groups {
            // An undefined signature would come to lie in its group's section.
            let outcome = &mut outcomes[group.signature as usize];
            if outcome.place == Place::Undefined {
                outcome.place = Place::Group(0);
            }
        }

        for (index, outcome) in outcomes.into_iter().enumerate() {
            let (symbol, label) = (&self.file.object.symbols[index], &self.file.labels.symbols[index]);
            if symbol.kind == STT_SECTION {
                continue;
            }
            let unless = |stated: u64, real: u64| (stated != real).then_some(real);
            let mut with = SymbolOverride {
                label: Vec::new(),
                name: (**label != *symbol.name).then(|| symbol.name.to_vec()),
                kind: unless(outcome.kind.into(), symbol.kind.into()),
                binding: unless(outcome.binding.into(), symbol.binding.into()),
                other: unless(outcome.other.into(), symbol.other.into()),
                section: symbol.place.reserved().filter(|_| outcome.place != symbol.place).map(u64::from),
                value: unless(outcome.value, symbol.value),
                size: unless(outcome.size, symbol.size),
                omit: self.file.labels.unlisted[index],
            };
            if with != SymbolOverride::default() {
                with.label = label.to_vec();
                self.file.layout.symbols.push(with);
            }
            if let (SymbolForm::Label, Place::Section(section)) = (self.declarations[index].form, symbol.place) {
                self.place_label(index as u32, section as usize);
            }
        }
    }

    fn place_label(&mut self, index: u32, section: usize) {
        let Symbol { value, size, .. } = self.file.object.symbols[index as usize];
        let limit = self.section(section).size();
        self.mark(section, if value <= limit { value } else { 0 }, Mark::Symbol(index));
        if size != 0 && value.saturating_add(size) <= limit {
            self.declarations[index as usize].states_size = false;
            self.mark(section, value + size, Mark::End(index));
        }
    }
}
