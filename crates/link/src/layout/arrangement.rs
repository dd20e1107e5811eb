//! How the tools that made a relocatable file arranged it.

use gfxasm_codeobj::image::Image;
use gfxasm_codeobj::{Arrangement, FilePart};

use super::{Label, LabelledObject, Layout, reorder};

impl LabelledObject<'_> {
    /// What a layout calls a part of the relocatable file. `first_members` has a section for each group.
    fn part_label(&self, part: FilePart, first_members: &[u32]) -> Label {
        let of_section = |prefix: &[u8], index: u32| [prefix, &self.labels.sections[index as usize]].concat();
        match part {
            FilePart::Section(index) => of_section(b"", index),
            FilePart::Relocations(index) => of_section(b".rela", index),
            FilePart::Group(group) => of_section(b".group", first_members[group as usize]),
            FilePart::AddressSignificant => b".llvm_addrsig".into(),
            FilePart::Symbols => b".symtab".into(),
            FilePart::Names => b".strtab".into(),
            FilePart::SectionNames => b".shstrtab".into(),
        }
    }

    pub fn part_labels(&self, parts: &[FilePart]) -> Vec<Label> {
        let mut first_members = vec![0; self.object.groups.len()];
        for (index, section) in self.object.sections.iter().enumerate().rev() {
            section.group.inspect(|&group| first_members[group as usize] = index as u32);
        }
        parts.iter().map(|&part| self.part_label(part, &first_members)).collect()
    }
}

impl Layout {
    pub(crate) fn arrangement(&self, model: &LabelledObject) -> Arrangement {
        let style = &self.style;
        let packings = style.has_shstrtab.then_some((style.symbol_names, style.section_names));
        let mut arrangement = Arrangement { links_addrsig: style.links_addrsig, ..model.object.arrangement(packings) };
        for (parts, heads) in
            [(&mut arrangement.table, &self.orders.table), (&mut arrangement.contents, &self.orders.contents)]
        {
            if !heads.is_empty() {
                let labels = model.part_labels(parts);
                let mut labelled: Vec<(FilePart, &[u8])> =
                    parts.drain(..).zip(labels.iter().map(|label| &**label)).collect();
                reorder(&mut labelled, heads, |&(_, label)| label);
                parts.extend(labelled.into_iter().map(|(part, _)| part));
            }
        }
        arrangement
    }

    /// The relocatable file, and the number that each of the object's sections has in it.
    pub(crate) fn relocatable<'m>(&self, model: &'m LabelledObject) -> (Image<'m>, Vec<u32>) {
        model.object.image(&self.arrangement(model))
    }
}
