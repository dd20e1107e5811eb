//! Gives each name one definition.

use foldhash::{HashMap, HashMapExt};
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Place, Printable, Relocation, Symbol};

use super::{InputLocation, Linker, SectionRole};
use crate::{Symbolic, limits};

/// Where a symbol's value is counted from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum SymbolHome {
    Nowhere,
    /// It was defined in a section that is left out.
    Discarded,
    Absolute,
    /// Not yet given room; the value is its alignment.
    Common,
    Part(usize),
    OutputStart(usize),
    OutputEnd(usize),
    FileStart,
}

#[derive(Clone, Debug)]
pub(super) struct Resolved<'a> {
    /// Its value, size, binding and type. Its place and its name are in other fields.
    pub symbol: Symbol<'a>,
    pub home: SymbolHome,
    /// Its name, borrowed from the inputs.
    pub name: &'a [u8],
    /// What an exact layout calls it.
    pub label: &'a [u8],
    /// The input that defines it or first names it; past the last for the linker's own.
    pub input: usize,
    pub is_listed: bool,
    pub got_index: Option<usize>,
}

impl Resolved<'_> {
    pub fn is_defined(&self) -> bool {
        !matches!(self.home, SymbolHome::Nowhere | SymbolHome::Discarded)
    }

    /// Whether the loader sees it.
    pub fn is_dynamic(&self) -> bool {
        !self.symbol.is_local() && matches!(self.symbol.visibility(), STV_DEFAULT | STV_PROTECTED)
    }

    /// Whether another file may define it instead, so that only the loader knows its address.
    pub fn is_preemptible(&self, symbolic: Symbolic) -> bool {
        let bound = symbolic == Symbolic::All || (symbolic == Symbolic::Functions && self.symbol.kind == STT_FUNC);
        !self.symbol.is_local() && self.symbol.visibility() == STV_DEFAULT && !(bound && self.is_defined())
    }
}

fn stricter_visibility(first: u8, second: u8) -> u8 {
    if first == STV_DEFAULT || second == STV_DEFAULT { first.max(second) } else { first.min(second) }
}

impl<'a> Linker<'a, '_> {
    pub(super) fn resolve_symbols(&mut self) {
        let count: usize = self.inputs.iter().map(|input| input.object.symbols.len()).sum();
        self.symbols.reserve(count + 1);
        let mut globals: HashMap<&[u8], usize> = HashMap::new();
        for input in 0..self.inputs.len() {
            let object = self.inputs[input].object;
            let mut ids = Vec::with_capacity(object.symbols.len());
            for (index, symbol) in object.symbols.iter().enumerate() {
                let (found, next) = (self.introduce(input, index, symbol), self.symbols.len());
                // The symbols of a single object are distinct already.
                let alone = symbol.is_local() || self.inputs.len() == 1;
                let id = if alone { next } else { *globals.entry(&symbol.name).or_insert(next) };
                if id == next {
                    self.symbols.push(found);
                } else {
                    self.combine(id, found);
                }
                ids.push(id);
            }
            self.symbol_ids.push(ids);
        }
    }

    fn introduce(&mut self, input: usize, index: usize, symbol: &'a Symbol<'a>) -> Resolved<'a> {
        let home = match symbol.place {
            Place::Undefined => SymbolHome::Nowhere,
            Place::Group(_) => SymbolHome::Discarded,
            Place::Common => SymbolHome::Common,
            Place::Absolute | Place::Lds | Place::Reserved(_) => SymbolHome::Absolute,
            Place::Section(section) => {
                let part = self.first_part[input] + section as usize;
                if self.parts[part].live { SymbolHome::Part(part) } else { SymbolHome::Discarded }
            }
        };
        if home == SymbolHome::Common && (!symbol.value.is_power_of_two() || symbol.value > limits::ALIGNMENT) {
            let (file, name) = (self.inputs[input].name, Printable(&symbol.name));
            self.errors.push(format_args!("{file}: common symbol `{name}` has the alignment {}", symbol.value));
        }
        let labels = self.exact.map(|exact| exact.labels);
        Resolved {
            symbol: Symbol { name: Default::default(), ..*symbol },
            home,
            name: &symbol.name,
            label: labels.map_or(&symbol.name, |labels| &labels.symbols[index]),
            input,
            is_listed: labels.is_none_or(|labels| !labels.unlisted[index]),
            got_index: None,
        }
    }

    fn definition_place(&self, symbol: &Resolved) -> InputLocation<'a> {
        match symbol.home {
            SymbolHome::Part(part) => self.location(part, symbol.symbol.value),
            _ => InputLocation { file: self.inputs[symbol.input].name, place: None },
        }
    }

    /// Merges what one more input says of a global symbol with what is known of it.
    fn combine(&mut self, id: usize, mut new: Resolved<'a>) {
        let old = &self.symbols[id];
        let visibility = stricter_visibility(old.symbol.visibility(), new.symbol.visibility());
        let (old_is_weak, new_is_weak) = (old.symbol.binding == STB_WEAK, new.symbol.binding == STB_WEAK);
        let replaces = match (old.home, new.home) {
            (SymbolHome::Nowhere | SymbolHome::Discarded, SymbolHome::Nowhere | SymbolHome::Discarded) => {
                if !new_is_weak {
                    self.symbols[id].symbol.binding = new.symbol.binding;
                }
                false
            }
            (_, SymbolHome::Nowhere | SymbolHome::Discarded) => false,
            (SymbolHome::Nowhere | SymbolHome::Discarded, _) => true,
            (SymbolHome::Common, SymbolHome::Common) => {
                new.symbol.value = new.symbol.value.max(old.symbol.value);
                let is_larger = new.symbol.size > old.symbol.size;
                self.symbols[id].symbol.value = new.symbol.value;
                is_larger
            }
            (SymbolHome::Common, _) => !new_is_weak,
            (_, SymbolHome::Common) => old_is_weak,
            _ if old_is_weak || new_is_weak => !new_is_weak,
            (SymbolHome::Absolute, SymbolHome::Absolute) if old.symbol.value == new.symbol.value => false,
            _ => {
                if !self.options.multiple_definitions {
                    let (first, second) = (self.definition_place(old), self.definition_place(&new));
                    let name = Printable(new.name);
                    self.errors
                        .push(format_args!("duplicate symbol: {name}\n  defined at {first}\n  defined at {second}"));
                }
                false
            }
        };
        let kept = &mut self.symbols[id];
        if replaces {
            *kept = new;
        }
        kept.symbol.other = kept.symbol.other & !3 | visibility;
    }

    /// Defines `_DYNAMIC`, and those bounds of sections that an input asks for.
    pub(super) fn define_section_symbols(&mut self) {
        let own = self.inputs.len();
        let mut outputs = HashMap::new();
        let mut has_dynamic = false;
        let dynamic = SymbolHome::OutputStart(self.output_for(SectionRole::Dynamic).expect("every file has .dynamic"));
        for found in self.symbols.iter_mut().filter(|found| !found.symbol.is_local()) {
            let name = found.name;
            has_dynamic |= name == b"_DYNAMIC";
            if found.is_defined() || !name.starts_with(b"_") || (self.exact.is_some() && name != b"_DYNAMIC") {
                continue;
            }
            if outputs.is_empty() {
                outputs.extend(self.outputs.iter().enumerate().map(|(index, output)| (&*output.section.name, index)));
            }
            let bound = |section: &[u8], home: fn(usize) -> SymbolHome| outputs.get(section).map(|&index| home(index));
            let array =
                |section: &[u8], home| (Some(bound(section, home).unwrap_or(SymbolHome::FileStart)), STV_HIDDEN);
            let (home, visibility) = match name {
                b"_DYNAMIC" => (Some(dynamic), STV_HIDDEN),
                b"__ehdr_start" | b"__executable_start" | b"__dso_handle" => (Some(SymbolHome::FileStart), STV_HIDDEN),
                b"__preinit_array_start" => array(b".preinit_array", SymbolHome::OutputStart),
                b"__preinit_array_end" => array(b".preinit_array", SymbolHome::OutputEnd),
                b"__init_array_start" => array(b".init_array", SymbolHome::OutputStart),
                b"__init_array_end" => array(b".init_array", SymbolHome::OutputEnd),
                b"__fini_array_start" => array(b".fini_array", SymbolHome::OutputStart),
                b"__fini_array_end" => array(b".fini_array", SymbolHome::OutputEnd),
                _ => {
                    let start =
                        name.strip_prefix(b"__start_").and_then(|section| bound(section, SymbolHome::OutputStart));
                    (start.or_else(|| bound(name.strip_prefix(b"__stop_")?, SymbolHome::OutputEnd)), STV_PROTECTED)
                }
            };
            if let Some(home) = home {
                let other = stricter_visibility(found.symbol.visibility(), visibility);
                found.symbol = Symbol { other, binding: STB_GLOBAL, ..Symbol::default() };
                (found.home, found.input) = (home, own);
            }
        }
        if !has_dynamic && self.exact.is_none_or(|exact| exact.layout.style.dynamic_symbol) {
            let label = &b"_DYNAMIC"[..];
            let symbol = Symbol { binding: STB_WEAK, other: STV_HIDDEN, ..Symbol::default() };
            self.symbols.push(Resolved {
                symbol,
                home: dynamic,
                name: label,
                label,
                input: own,
                is_listed: true,
                got_index: None,
            });
        }
    }

    /// The global definitions of these names.
    pub(super) fn defined<const N: usize>(&self, names: [&[u8]; N]) -> [Option<usize>; N] {
        let mut ids = [None; N];
        for (id, found) in self.symbols.iter().enumerate().filter(|(_, it)| !it.symbol.is_local() && it.is_defined()) {
            if let Some(index) = names.iter().position(|&name| name == found.name) {
                ids[index].get_or_insert(id);
            }
        }
        ids
    }

    /// The symbol that a relocation of `part` names.
    pub(super) fn target_of(&self, part: usize, relocation: &Relocation) -> Option<usize> {
        relocation.symbol.map(|index| self.symbol_ids[self.parts[part].input][index as usize])
    }

    /// The address of a byte of an input section, unless the byte is left out.
    pub(super) fn address_in(&self, part: usize, offset: u64) -> Option<u64> {
        let part = &self.parts[part];
        let offset = match part.pieces.partition_point(|&(start, _)| start <= offset).checked_sub(1) {
            Some(piece) => part.pieces[piece].1?.wrapping_add(offset - part.pieces[piece].0),
            None => offset,
        };
        Some(self.outputs[part.output].section.header.address.wrapping_add(part.offset).wrapping_add(offset))
    }

    pub(super) fn address_of(&self, id: usize, addend: i64) -> u64 {
        let Resolved { symbol, home, .. } = &self.symbols[id];
        let header = |output: usize| &self.outputs[output].section.header;
        let base = match *home {
            // In a relocation against a section symbol, the addend says which of the merged strings is meant.
            SymbolHome::Part(part) if symbol.kind == STT_SECTION => {
                return self.address_in(part, symbol.value.wrapping_add_signed(addend)).unwrap_or(0);
            }
            SymbolHome::Part(part) => self.address_in(part, symbol.value).unwrap_or(0),
            SymbolHome::OutputStart(output) => header(output).address.wrapping_add(symbol.value),
            SymbolHome::OutputEnd(output) => header(output).address.wrapping_add(header(output).size),
            SymbolHome::Absolute => symbol.value,
            SymbolHome::Nowhere | SymbolHome::Discarded | SymbolHome::Common | SymbolHome::FileStart => 0,
        };
        base.wrapping_add_signed(addend)
    }

    /// What a symbol table says of the symbol's section.
    pub(super) fn place_of(&self, id: usize) -> Place {
        match self.symbols[id].home {
            SymbolHome::Part(part) => Place::Section(self.outputs[self.parts[part].output].number),
            SymbolHome::OutputStart(output) | SymbolHome::OutputEnd(output) => {
                Place::Section(self.outputs[output].number)
            }
            SymbolHome::FileStart => Place::Section(1),
            SymbolHome::Absolute if self.exact.is_some() => self.symbols[id].symbol.place,
            SymbolHome::Absolute => Place::Absolute,
            SymbolHome::Nowhere | SymbolHome::Discarded | SymbolHome::Common => Place::Undefined,
        }
    }
}
