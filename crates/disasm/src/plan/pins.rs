//! Records where the code was, for the pins and for the sections that describe it.

use gfxasm_codeobj::Printable;
use gfxasm_link::layout::Pin;

use super::references::Reach;
use super::{Contents, Plan};

impl Plan<'_> {
    pub(super) fn pin(&mut self, unfollowed: Vec<(usize, Reach)>) {
        let unit_of = |function: usize| {
            let (section, function) = &self.functions[function];
            self.unit_at(*section, function.address.wrapping_sub(self.file.addresses[*section]))
        };
        let mut pinned: Vec<(usize, Reach)> =
            unfollowed.into_iter().map(|(function, reach)| (unit_of(function), reach)).collect();
        if self.settings.is_none() {
            let is_unread_code =
                |unit: &super::SourceUnit| self.section(unit.section).is_code() && !unit.range.is_empty();
            pinned.extend(self.units.iter().position(is_unread_code).map(|unit| (unit, Reach::File)));
        }
        pinned.retain(|&(unit, _)| self.units[unit].is_kept);

        let is_whole = self.kernels.is_none();
        let needs_all =
            pinned.iter().any(|&(_, reach)| reach == Reach::File) || (is_whole && self.file.has_descriptions_of_code());
        let starts: Vec<(usize, u64)> =
            pinned.iter().map(|&(unit, _)| (self.units[unit].section, self.units[unit].range.start)).collect();
        let holds_pin = |section: usize, range: std::ops::Range<u64>| {
            let next = starts.get(starts.partition_point(|&start| start < (section, range.start)));
            next.is_some_and(|&start| start < (section, range.end))
        };
        let mut origins = if needs_all || !pinned.is_empty() { self.file.extents() } else { Vec::new() };
        origins.retain(|origin| needs_all || holds_pin(origin.section, origin.offset..origin.offset + origin.size));
        for (&(index, reach), &start) in pinned.iter().zip(&starts) {
            let before = origins[..origins.partition_point(|origin| (origin.section, origin.offset) <= start)].last();
            let Some(origin) = before.filter(|origin| origin.section == start.0) else { continue };
            if !self.repeats(origin.label(&self.file.labels).len()) {
                break;
            }
            let (unit, label) = (&mut self.units[index], origin.label(&self.file.labels));
            unit.pin = Some(Pin { label: label.to_vec(), whole_file: reach == Reach::File });
            if matches!(unit.contents, Contents::Function(_)) {
                let outcome = match reach {
                    Reach::Function => "its layout is pinned",
                    Reach::File if is_whole => "the layout of the whole file is pinned",
                    Reach::File => "they lie outside it, so this source will not assemble as it stands",
                };
                let name = if self.is_raw { "the code".to_owned() } else { format!("`{}`", Printable(label)) };
                self.warnings.push(format!("{name} computes addresses that no label can follow: {outcome}"));
            }
        }
        self.origins = origins;
    }
}
