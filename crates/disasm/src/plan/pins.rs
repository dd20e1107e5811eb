//! Pins what addresses that no label follows can reach, and records where things were: `as` needs that for the pins,
//! and for the sections that describe code.

use std::ops::Range;

use gfxasm_codeobj::Printable;
use gfxasm_link::Extent;
use gfxasm_link::layout::{Pin, PinScope};

use super::{Contents, Need, Plan, SourceUnit};

/// What satisfies both scopes of one function.
pub(super) fn wider(one: Option<PinScope>, other: Option<PinScope>) -> Option<PinScope> {
    match (one, other) {
        (scope, None) | (None, scope) => scope,
        (Some(PinScope::Function), Some(PinScope::Function)) => Some(PinScope::Function),
        (Some(PinScope::Variables(one)), Some(PinScope::Variables(other))) => {
            Some(PinScope::Variables(one.start.min(other.start)..one.end.max(other.end)))
        }
        _ => Some(PinScope::File),
    }
}

impl Plan<'_> {
    /// For a source of some kernels: keeps the variables at these addresses with the code at `from`, and as far apart
    /// as they are.
    pub(super) fn need_variables(&mut self, from: (usize, u64), addresses: &Range<u64>) {
        for section in self.kernels.map(|_| self.loaded_sections()).unwrap_or_default() {
            let (base, size) = (self.file.addresses[section], self.section(section).size());
            let offsets = addresses.start.saturating_sub(base)..addresses.end.saturating_sub(base).min(size);
            if offsets.is_empty() || self.section(section).is_code() {
                continue;
            }
            let (mut first, last) = (self.unit_at(section, offsets.start), self.unit_at(section, offsets.end - 1));
            // The padding between them stays the same only if they start as aligned as the strictest.
            let mut alignment = self.units[first..=last].iter().map(|unit| unit.alignment).max().unwrap_or(1);
            while !self.units[first].range.start.is_multiple_of(alignment) {
                first -= 1;
                alignment = alignment.max(self.units[first].alignment);
            }
            self.units[first].alignment = alignment;
            (first..=last).for_each(|unit| self.need(from, Need::Place(section, self.units[unit].range.start)));
        }
    }

    pub(super) fn pin(&mut self, unfollowed: Vec<(usize, PinScope)>) {
        let unit_of = |function: usize| {
            let (section, function) = &self.functions[function];
            self.unit_at(*section, function.address.wrapping_sub(self.file.addresses[*section]))
        };
        let mut pinned: Vec<_> = unfollowed.into_iter().map(|(function, scope)| (unit_of(function), scope)).collect();
        if self.settings.is_none() {
            let is_unread_code = |unit: &SourceUnit| self.section(unit.section).is_code() && !unit.range.is_empty();
            pinned.extend(self.units.iter().position(is_unread_code).map(|unit| (unit, PinScope::File)));
        }
        pinned.retain(|&(unit, _)| self.units[unit].is_kept);

        let is_whole = self.kernels.is_none();
        let has_descriptions = is_whole && self.file.has_descriptions_of_code();
        let needs_all = has_descriptions || pinned.iter().any(|(_, scope)| *scope == PinScope::File);
        let needs_data = pinned.iter().any(|(_, scope)| matches!(scope, PinScope::Variables(_)));
        let starts: Vec<(usize, u64)> =
            pinned.iter().map(|&(unit, _)| (self.units[unit].section, self.units[unit].range.start)).collect();
        let holds_pin = |extent: &Extent| {
            let next = starts.get(starts.partition_point(|&start| start < (extent.section, extent.offset)));
            next.is_some_and(|&start| start < (extent.section, extent.offset + extent.size))
        };
        let holds_data = |extent: &Extent| {
            let unit = &self.units[self.unit_at(extent.section, extent.offset)];
            unit.is_kept && matches!(unit.contents, Contents::Data)
        };
        let mut origins = if needs_all || !pinned.is_empty() { self.file.extents() } else { Vec::new() };
        origins.retain(|origin| needs_all || holds_pin(origin) || (needs_data && holds_data(origin)));
        if has_descriptions && !self.is_relocatable {
            origins.iter_mut().for_each(|origin| origin.take_in_strings(&self.file.object));
        }
        for ((index, scope), start) in pinned.into_iter().zip(starts) {
            let before = origins[..origins.partition_point(|origin| (origin.section, origin.offset) <= start)].last();
            let Some(origin) = before.filter(|origin| origin.section == start.0) else { continue };
            if !self.repeats(origin.label(&self.file.labels).len()) {
                break;
            }
            let label = origin.label(&self.file.labels);
            if matches!(self.units[index].contents, Contents::Function(_)) {
                let name = if self.is_raw { "the code".to_owned() } else { format!("`{}`", Printable(label)) };
                self.warnings.extend(self.pin_warning(&scope).map(|what| format!("{name} {what}")));
            }
            self.units[index].pin = Some(Pin { label: label.to_vec(), scope });
        }
        self.origins = origins;
    }

    /// None for a pin that no edit of the code can run into.
    fn pin_warning(&self, scope: &PinScope) -> Option<String> {
        const COMPUTES: &str = "computes addresses that no label can follow";
        const INDEXES: &str = "indexes from an address that may belong to any of several variables";
        let (cause, outcome) = match scope {
            PinScope::Function => (COMPUTES, "its layout is pinned"),
            PinScope::File if self.is_raw => (COMPUTES, "its layout is pinned"),
            PinScope::File => (COMPUTES, "the layout of the whole file is pinned"),
            PinScope::Variables(addresses) => {
                let is_between = |(section, _): &(usize, _)| addresses.contains(&self.file.addresses[*section]);
                self.functions
                    .iter()
                    .any(is_between)
                    .then_some((INDEXES, "the size of the code between them is pinned"))?
            }
        };
        Some(match self.kernels.is_some() && *scope != PinScope::Function {
            true => format!("{cause}: they may lie outside this source, so it will not assemble as it stands"),
            false => format!("{cause}: {outcome}"),
        })
    }
}
