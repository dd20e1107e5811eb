//! The sink for editors: where each symbol is defined and used, and what it stands for there.

use std::collections::BTreeMap;

use crate::diagnostic::SourcePlace;
use crate::emit::{Definition, Module, Observation, Sink};
use crate::environment::{SourceSpan, SourceTable};

/// Each name that the lines which were assembled define or use.
pub type SymbolPlaces = BTreeMap<Vec<u8>, Occurrences>;

/// The places where a name is written, in the order of files and lines. One in a macro or a loop is there once. A name
/// that a macro puts together is written nowhere, and then its place is the line that does so.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Occurrences {
    pub definitions: Vec<SourcePlace>,
    pub uses: Vec<SourcePlace>,
    /// Those places where it stands for a number, each with the first [`Occurrences::VALUES`] that it has there.
    pub values: Vec<(SourcePlace, Vec<i64>)>,
}

impl Occurrences {
    pub const VALUES: usize = 9;
}

/// A name in the line that is being read.
struct Mention {
    name: Vec<u8>,
    /// Where the name lies in memory.
    address: usize,
    defines: bool,
    value: Option<i64>,
}

/// A place where a name is written.
struct Written {
    location: SourceSpan,
    defines: bool,
    values: Vec<i64>,
}

#[derive(Default)]
pub struct SymbolIndexSink {
    mentions: Vec<Mention>,
    /// By name, file, line and column.
    found: BTreeMap<(Vec<u8>, [u32; 3]), Written>,
}

fn number_named(module: &Module<'_>, name: &[u8]) -> Option<i64> {
    match module.symbols[module.symbols.find(name)?].definition {
        Definition::Constant(value) => Some(value),
        _ => None,
    }
}

impl Sink for SymbolIndexSink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>) {
        match *observation {
            Observation::Mention { name, defines }
                if module.env.options.only_symbol.as_ref().is_none_or(|it| it == name) =>
            {
                let (address, value) = (name.as_ptr().addr(), number_named(module, name));
                self.mentions.push(Mention { name: name.into(), address, defines, value });
            }
            Observation::LineEnd(at) => {
                for Mention { name, address, defines, value } in self.mentions.drain(..) {
                    let value = if defines { number_named(module, &name) } else { value };
                    // A name with escapes is a copy, and then the line's first word stands for it.
                    let start = Some(address.wrapping_sub(at.text.as_ptr().addr())).filter(|&it| it < at.text.len());
                    let mut sources = module.env.sources_mut();
                    let location = sources.location(at.text, start.map_or(at.span(), |it| it..it + name.len()));
                    for location in sources.spellings(location, &name) {
                        let entry = self.found.entry((name.clone(), sources.order_of(location))).or_insert_with(|| {
                            module.env.keep_text(name.len());
                            Written { location, defines, values: Vec::new() }
                        });
                        entry.defines |= defines;
                        let has_room = entry.values.len() < Occurrences::VALUES;
                        entry.values.extend(value.filter(|value| has_room && !entry.values.contains(value)));
                    }
                }
            }
            _ => {}
        }
    }
}

impl SymbolIndexSink {
    pub fn finish(self, sources: &SourceTable<'_>) -> SymbolPlaces {
        let mut index = SymbolPlaces::new();
        for ((name, _), Written { location, defines, values }) in self.found {
            let (entry, place) = (index.entry(name).or_default(), sources.place(location));
            entry.values.extend((!values.is_empty()).then(|| (place.clone(), values)));
            if defines { &mut entry.definitions } else { &mut entry.uses }.push(place);
        }
        index
    }
}
