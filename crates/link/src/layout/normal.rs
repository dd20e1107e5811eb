//! Brings an assembled object to a normal form, which does not depend on the order in which the source names things,
//! and applies a layout's overrides to it.

use foldhash::HashMap;
use gfxasm_codeobj::consts::*;
use gfxasm_codeobj::{Object, Place, Section, Symbol};

use super::{Labels, Layout, OriginalKind, PLACE_LABEL, SectionOverride, SymbolOverride, reorder};

/// An object with its labels.
#[derive(Clone, Debug, Default)]
pub(crate) struct LabelledObject<'a> {
    pub object: Object<'a>,
    pub labels: Labels<'a>,
    pub has_new_listing: bool,
}

fn override_section(section: &mut Section, with: &SectionOverride) {
    if let Some(name) = &with.name {
        section.name = name.clone().into();
    }
    // A section with bytes cannot become one without (`SHT_NOBITS`), nor the other way round.
    let fits = |&kind: &u32| (kind == SHT_NOBITS) == (section.kind == SHT_NOBITS);
    section.kind = with.kind.map(|kind| kind as u32).filter(fits).unwrap_or(section.kind);
    section.flags = with.flags.unwrap_or(section.flags);
    section.alignment = with.alignment.unwrap_or(section.alignment);
    section.entry_size = with.entry_size.unwrap_or(section.entry_size);
}

fn override_symbol(symbol: &mut Symbol, with: &SymbolOverride) {
    if let Some(name) = &with.name {
        symbol.name = name.clone().into();
    }
    symbol.kind = with.kind.map_or(symbol.kind, |kind| kind as u8);
    symbol.binding = with.binding.map_or(symbol.binding, |binding| binding as u8);
    symbol.other = with.other.map_or(symbol.other, |other| other as u8);
    symbol.place = with.section.map_or(symbol.place, |number| Place::from_reserved(number as u16));
    symbol.value = with.value.unwrap_or(symbol.value);
    symbol.size = with.size.unwrap_or(symbol.size);
}

/// Moves the addends into the contents, as `SHT_REL` keeps them.
fn store_addends(section: &mut Section) {
    section.implicit_addends = true;
    for relocation in section.relocations.iter_mut().filter(|relocation| relocation.addend != 0) {
        let field = section.data.to_mut().iter_mut().skip(relocation.offset as usize).take(relocation.kind.width());
        field.zip(std::mem::take(&mut relocation.addend).to_le_bytes()).for_each(|(byte, value)| *byte = value);
    }
}

fn pick<T: Default>(items: &mut Vec<T>, order: &[usize]) {
    *items = order.iter().map(|&index| std::mem::take(&mut items[index])).collect();
}

/// For each of `count` items, its position in `order`.
fn positions(order: &[usize], count: usize) -> Vec<Option<u32>> {
    let mut positions = vec![None; count];
    (0..).zip(order).for_each(|(position, &index)| positions[index] = Some(position));
    positions
}

impl<'a> LabelledObject<'a> {
    pub fn new(mut object: Object<'a>, layout: &Layout) -> LabelledObject<'a> {
        object.identity = layout.identity.unwrap_or(object.identity);
        let sections: Vec<_> = object.sections.iter().map(|section| section.name.to_vec()).collect();
        let label = |symbol: &Symbol<'a>| match symbol.place {
            Place::Section(index) if symbol.kind == STT_SECTION => sections[index as usize].clone().into(),
            _ => symbol.name.clone(),
        };
        let symbols = object.symbols.iter().map(label).collect();
        let unlisted = object.symbols.iter().map(|symbol| symbol.kind == STT_SECTION).collect();
        let mut model = LabelledObject {
            object,
            labels: Labels { sections, symbols, unlisted },
            has_new_listing: layout.has_new_listing,
        };

        let overrides: HashMap<&[u8], _> = layout.symbols.iter().map(|with| (&*with.label, with)).collect();
        for (index, symbol) in model.object.symbols.iter_mut().enumerate() {
            if let Some(with) = overrides.get(&*model.labels.symbols[index]) {
                override_symbol(symbol, with);
                model.labels.unlisted[index] = with.omit;
            }
        }
        let overrides: HashMap<&[u8], _> = layout.sections.iter().map(|with| (&*with.label, with)).collect();
        let overrides: Vec<_> = model.labels.sections.iter().map(|label| overrides.get(&**label).copied()).collect();
        if layout.kind.is_some() {
            model.settle_section_symbols(|section| overrides[section].is_some_and(|with| with.symbol));
        }
        let indexes: HashMap<&[u8], u32> = model.labels.sections.iter().map(|label| &**label).zip(0..).collect();
        for (section, with) in model.object.sections.iter_mut().zip(&overrides) {
            let linked_to = with.and_then(|with| indexes.get(with.linked_to.as_deref()?).copied());
            section.linked_to = linked_to.or(section.linked_to);
            section.relocations.sort_by_key(|relocation| relocation.offset);
            with.inspect(|with| override_section(section, with));
            if with.is_some_and(|with| with.implicit_addends) {
                store_addends(section);
            }
        }
        let is_omitted =
            |index: usize| overrides[index].is_some_and(|with| with.omit) && model.object.sections[index].size() == 0;
        let kept: Vec<usize> = (0..overrides.len()).filter(|&index| !is_omitted(index)).collect();
        model.keep_sections(&kept);
        model.arrange(layout);
        model
    }

    /// Turns references to place labels into references to their sections, and keeps just the section symbols that are
    /// referred to or `wanted`.
    fn settle_section_symbols(&mut self, wanted: impl Fn(usize) -> bool) {
        let LabelledObject { object, labels, .. } = self;
        let first = object.symbols.len();
        let stand_ins: Vec<Option<(u32, u64)>> = (object.symbols.iter().zip(&labels.symbols))
            .map(|(symbol, label)| match symbol.place {
                Place::Section(section) if symbol.kind == STT_SECTION || label.starts_with(PLACE_LABEL.as_bytes()) => {
                    Some((first as u32 + section, symbol.value))
                }
                _ => None,
            })
            .collect();
        object.symbols.extend((0..object.sections.len() as u32).map(Symbol::for_section));
        labels.symbols.extend(labels.sections.iter().map(|label| label.clone().into()));
        labels.unlisted.extend((0..object.sections.len()).map(|section| !wanted(section)));
        for relocation in object.sections.iter_mut().flat_map(|section| &mut section.relocations) {
            if let Some((symbol, offset)) = relocation.symbol.and_then(|symbol| stand_ins[symbol as usize]) {
                (relocation.symbol, relocation.addend) =
                    (Some(symbol), relocation.addend.wrapping_add_unsigned(offset));
            }
        }
        let signatures = object.groups.iter_mut().map(|group| &mut group.signature);
        for symbol in signatures.chain(object.address_significant.iter_mut().flatten()) {
            *symbol = stand_ins[*symbol as usize].map_or(*symbol, |(section_symbol, _)| section_symbol);
        }
        let used = self.used_symbols();
        let is_kept =
            |&index: &usize| stand_ins.get(index).map_or_else(|| used[index] || wanted(index - first), Option::is_none);
        self.keep_symbols(&(0..used.len()).filter(is_kept).collect::<Vec<_>>());
    }

    pub fn used_symbols(&self) -> Vec<bool> {
        let object = &self.object;
        let mut used = vec![false; object.symbols.len()];
        let relocations = object.sections.iter().flat_map(|section| &section.relocations);
        let signatures = object.groups.iter().map(|group| group.signature);
        let significant = object.address_significant.iter().flatten().copied();
        for symbol in relocations.filter_map(|relocation| relocation.symbol).chain(signatures).chain(significant) {
            used[symbol as usize] = true;
        }
        used
    }

    /// Keeps these symbols, in this order. Those that go must be unused.
    pub fn keep_symbols(&mut self, order: &[usize]) {
        let LabelledObject { object, labels, .. } = self;
        let positions = positions(order, object.symbols.len());
        pick(&mut object.symbols, order);
        pick(&mut labels.symbols, order);
        pick(&mut labels.unlisted, order);
        let relocations = object.sections.iter_mut().flat_map(|section| &mut section.relocations);
        let signatures = object.groups.iter_mut().map(|group| &mut group.signature);
        let significant = object.address_significant.iter_mut().flatten();
        for symbol in
            relocations.filter_map(|relocation| relocation.symbol.as_mut()).chain(signatures).chain(significant)
        {
            *symbol = positions[*symbol as usize].expect("a symbol in use is kept");
        }
    }

    /// Keeps these sections, in this order. Symbols of the others go too, or become undefined if they are in use.
    pub fn keep_sections(&mut self, order: &[usize]) {
        let positions = positions(order, self.object.sections.len());
        pick(&mut self.object.sections, order);
        pick(&mut self.labels.sections, order);
        for section in &mut self.object.sections {
            section.linked_to = section.linked_to.and_then(|index| positions[index as usize]);
        }
        let used = self.used_symbols();
        let mut kept = Vec::with_capacity(used.len());
        for (index, symbol) in self.object.symbols.iter_mut().enumerate() {
            if let Place::Section(section) = symbol.place {
                symbol.place = positions[section as usize].map_or(Place::Undefined, Place::Section);
                if symbol.place == Place::Undefined && !used[index] {
                    continue;
                }
            }
            kept.push(index);
        }
        if kept.len() != used.len() {
            self.keep_symbols(&kept);
        }
    }

    /// The natural order of the symbols: local before global; then file names, functions by address with each
    /// descriptor after its kernel, data by address, constants as the source sets them, and the rest by label.
    pub fn natural_symbol_order(&self) -> Vec<usize> {
        let LabelledObject { object, labels, .. } = self;
        let used = self.used_symbols();
        let is_code = |section: u32| object.sections[section as usize].flags & SHF_EXECINSTR != 0;
        let own_key = |index: usize| {
            let (symbol, label) = (&object.symbols[index], &*labels.symbols[index]);
            match symbol.place {
                _ if symbol.kind == STT_FILE => (0, 0, 0, label),
                Place::Section(section) => (2 - u8::from(is_code(section)), section, symbol.value, label),
                Place::Absolute if symbol.is_local() && !used[index] => (3, index as u32, 0, label),
                _ => (4, 0, 0, label),
            }
        };
        let has_descriptors = labels.symbols.iter().any(|label| label.ends_with(b".kd"));
        let in_code = Vec::from_iter((0..used.len()).map(own_key).filter(|key| has_descriptors && key.0 == 1));
        let kernels: HashMap<&[u8], _> = in_code.into_iter().map(|key| (key.3, key)).collect();
        let key = |index: usize| {
            let kernel = labels.symbols[index].strip_suffix(b".kd").and_then(|label| kernels.get(label));
            (!object.symbols[index].is_local(), kernel.copied().unwrap_or_else(|| own_key(index)), kernel.is_some())
        };
        // Most sources have them in a few long runs, of which only the stable sort makes use.
        let (keys, mut order) = (Vec::from_iter((0..used.len()).map(key)), Vec::from_iter(0..used.len()));
        order.sort_by_key(|&index| &keys[index]);
        order
    }

    /// Puts the symbols in the layout's order, given their natural one.
    pub fn order_symbols(&mut self, mut order: Vec<usize>, layout: &Layout) {
        reorder(&mut order, &layout.orders.symbols, |&index| &self.labels.symbols[index]);
        self.keep_symbols(&order);
    }

    /// Puts the symbols, and the sections of a relocatable file, in the layout's order.
    pub fn arrange(&mut self, layout: &Layout) {
        if layout.kind.is_none() {
            return;
        }
        self.order_symbols(self.natural_symbol_order(), layout);
        if layout.kind == Some(OriginalKind::Relocatable) && !layout.orders.sections.is_empty() {
            let mut order: Vec<usize> = (0..self.object.sections.len()).collect();
            reorder(&mut order, &layout.orders.sections, |&index| &self.labels.sections[index]);
            self.keep_sections(&order);
        }
    }
}
