//! `--gc-sections`: leaves out the loadable sections that no exported symbol reaches.

use foldhash::{HashMap, HashMapExt, HashSet};
use gfxasm_codeobj::consts::*;

use super::symbols::Home;
use super::{Linker, Part};

impl Linker<'_, '_> {
    fn is_always_kept(&self, part: &Part, bounded: &HashSet<&[u8]>) -> bool {
        let section = part.section;
        let stands_alone = section.group.is_none() && section.linked_to.is_none();
        section.flags & SHF_GNU_RETAIN != 0
            || (stands_alone && (section.flags & SHF_ALLOC == 0 || section.kind == SHT_NOTE))
            || matches!(section.kind, SHT_INIT_ARRAY | SHT_FINI_ARRAY | SHT_PREINIT_ARRAY)
            || [&b".ctors"[..], b".dtors", b".eh_frame"].iter().any(|prefix| section.name.starts_with(prefix))
            || bounded.contains(&*section.name)
    }

    pub(super) fn collect_garbage(&mut self) {
        let part_of = |id: usize| if let Home::Part(part) = self.symbols[id].home { Some(part) } else { None };
        let undefined = self.symbols.iter().filter(|found| !found.is_defined()).map(|found| &*found.symbol.name);
        let bounded =
            undefined.filter_map(|name| name.strip_prefix(b"__start_").or(name.strip_prefix(b"__stop_"))).collect();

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

        let exported = (0..self.symbols.len()).filter(|&id| self.symbols[id].is_dynamic()).filter_map(part_of);
        let kept = (0..self.parts.len()).filter(|&part| self.is_always_kept(&self.parts[part], &bounded));
        let mut waiting: Vec<usize> = exported.chain(kept).collect();
        let mut reached = vec![false; self.parts.len()];
        let mut used = vec![false; self.symbols.len()];
        while let Some(part) = waiting.pop() {
            let section = self.parts[part].section;
            if !self.parts[part].live || std::mem::replace(&mut reached[part], true) {
                continue;
            }
            waiting.extend(&companions[part]);
            if section.flags & SHF_ALLOC != 0 && *section.name != *b".eh_frame" {
                for id in section.relocations.iter().filter_map(|relocation| self.target_of(part, relocation)) {
                    used[id] = true;
                    waiting.extend(part_of(id));
                }
            }
        }

        self.parts.iter_mut().zip(&reached).for_each(|(part, &reached)| part.live = reached);
        for (found, used) in self.symbols.iter_mut().zip(used) {
            if matches!(found.home, Home::Part(part) if !reached[part]) {
                found.home = Home::Discarded;
            }
            found.is_listed &= found.is_defined() || used;
        }
    }
}
