//! The sink for editors: where each symbol is defined and used.

use std::collections::BTreeMap;

use crate::diagnostic::SourcePlace;
use crate::emit::{Module, Observation, Sink};
use crate::environment::{SourceSpan, SourceTable};

/// Each name that the lines which were assembled define or use.
pub type SymbolPlaces = BTreeMap<Vec<u8>, Occurrences>;

/// The places where a name is written, in the order of files and lines. One in a macro or a loop is there once. A name
/// that a macro puts together is written nowhere, and then its place is the line that does so.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Occurrences {
    pub definitions: Vec<SourcePlace>,
    pub uses: Vec<SourcePlace>,
}

#[derive(Default)]
pub struct SymbolIndexSink {
    /// The names of the line that is being read, with their addresses in memory and whether it defines them.
    mentions: Vec<(Vec<u8>, usize, bool)>,
    /// By name, file, line and column.
    found: BTreeMap<(Vec<u8>, [u32; 3]), (SourceSpan, bool)>,
}

impl Sink for SymbolIndexSink {
    fn observe(&mut self, observation: &Observation<'_>, module: &Module<'_>) {
        match *observation {
            Observation::Mention { name, defines } => self.mentions.push((name.into(), name.as_ptr().addr(), defines)),
            Observation::LineEnd(at) => {
                for (name, address, defines) in self.mentions.drain(..) {
                    // A name with escapes is a copy, and then the line's first word stands for it.
                    let start = Some(address.wrapping_sub(at.text.as_ptr().addr())).filter(|&it| it < at.text.len());
                    let mut sources = module.env.sources_mut();
                    let location = sources.location(at.text, start.map_or(at.span(), |it| it..it + name.len()));
                    for written in sources.spellings(location, &name) {
                        let entry = self.found.entry((name.clone(), sources.order_of(written))).or_insert_with(|| {
                            module.env.keep_text(name.len());
                            (written, defines)
                        });
                        entry.1 |= defines;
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
        for ((name, _), (location, defines)) in self.found {
            let entry = index.entry(name).or_default();
            if defines { &mut entry.definitions } else { &mut entry.uses }.push(sources.place(location));
        }
        index
    }
}
