//! `--gc-sections`: leaves out the loadable sections that no exported symbol reaches.

use foldhash::{HashMap, HashMapExt};
use gfxasm_codeobj::consts::*;

use super::symbols::SymbolHome;
use super::{InputSection, Linker};

impl Linker<'_, '_> {
    fn is_always_kept(&self, part: &InputSection) -> bool {
        let section = part.section;
        let stands_alone = section.group.is_none() && section.linked_to.is_none();
        section.flags & SHF_GNU_RETAIN != 0
            || (stands_alone && (section.flags & SHF_ALLOC == 0 || section.kind == SHT_NOTE))
            || matches!(section.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY)
            || [&b".ctors"[..], b".dtors", b".eh_frame"].iter().any(|prefix| section.name.starts_with(prefix))
    }

    pub(super) fn collect_garbage(&mut self) {
        let part_of = |id: usize| if let SymbolHome::Part(part) = self.symbols[id].home { Some(part) } else { None };

        // The members of a group stay or go together, and a section stays with the one that it describes.
        let mut companions = vec![Vec::new(); self.parts.len()];
        let mut leaders = HashMap::new();
        for (index, part) in self.parts.iter().enumerate() {
            if let Some(group) = part.section.group {
                let leader = *leaders.entry((part.input, group)).or_insert(index);
                companions[leader].push(index);
                companions[index].push(leader);
            }
            if let Some(described) = part.section.linked_to {
                companions[self.first_part[part.input] + described as usize].push(index);
            }
        }

        let place_of = |id: usize, addend: i64| {
            let symbol = &self.symbols[id].symbol;
            part_of(id).map(|part| {
                (part, symbol.value.wrapping_add_signed(if symbol.kind == STT_SECTION { addend } else { 0 }))
            })
        };
        let exported = (0..self.symbols.len()).filter(|&id| self.symbols[id].is_dynamic());
        let mut places: Vec<(usize, u64)> = exported.filter_map(|id| place_of(id, 0)).collect();
        let kept = (0..self.parts.len()).filter(|&part| self.is_always_kept(&self.parts[part]));
        let mut waiting: Vec<usize> = places.iter().map(|&(part, _)| part).chain(kept).collect();
        let mut reached = vec![false; self.parts.len()];
        let mut used = vec![false; self.symbols.len()];
        while let Some(part) = waiting.pop() {
            let section = self.parts[part].section;
            if !self.parts[part].live || std::mem::replace(&mut reached[part], true) {
                continue;
            }
            waiting.extend(&companions[part]);
            if section.flags & SHF_ALLOC != 0 && *section.name != *b".eh_frame" {
                for relocation in &section.relocations {
                    let Some(id) = self.target_of(part, relocation) else { continue };
                    places.extend(place_of(id, section.addend(relocation)));
                    used[id] = true;
                    waiting.extend(part_of(id));
                }
            }
        }

        for (part, &reached) in self.parts.iter_mut().zip(&reached) {
            part.live = reached;
            part.used_offsets = (part.section.flags & SHF_ALLOC != 0).then(Vec::new);
        }
        places.sort_unstable();
        for (part, offset) in places {
            self.parts[part].used_offsets.iter_mut().for_each(|used| used.push(offset));
        }
        for (found, used) in self.symbols.iter_mut().zip(used) {
            if matches!(found.home, SymbolHome::Part(part) if !reached[part]) {
                found.home = SymbolHome::Discarded;
            }
            found.is_listed &= found.is_defined() || used;
        }
    }
}
