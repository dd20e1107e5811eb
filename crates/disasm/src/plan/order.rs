//! Puts the units in the order of the source: section by section, but a descriptor right after its kernel if it can be.

use super::{Contents, Plan, UnitStep};

impl Plan<'_> {
    fn unit_order(&self) -> Vec<usize> {
        let mut descriptors = vec![None; self.units.len()];
        for (index, unit) in self.units.iter().enumerate() {
            if let Contents::Descriptor(descriptor) = &unit.contents
                && let Some((section, offset)) = descriptor.entry.filter(|&(section, _)| section < unit.section)
            {
                descriptors[self.unit_at(section, offset)] = Some(index);
            }
        }
        let is_needless = |index: usize| {
            let unit = &self.units[index];
            let is_only = index == 0 || self.units[index - 1].section != unit.section;
            !unit.is_kept || (unit.range.is_empty() && unit.marks.is_empty() && !is_only)
        };
        // For each section, the next of its units that is to be written.
        let mut next: Vec<usize> = (0..self.additions.len())
            .map(|section| self.units.partition_point(|unit| unit.section < section))
            .collect();
        let (mut order, mut opened) = (Vec::with_capacity(self.units.len()), 0);
        for index in 0..self.units.len() {
            if index < next[self.units[index].section] || is_needless(index) {
                continue;
            }
            order.push(index);
            opened = opened.max(self.units[index].section + 1);
            if let Some(descriptor) = descriptors[index].filter(|&descriptor| self.units[descriptor].is_kept) {
                let section = self.units[descriptor].section;
                while next[section] < descriptor && is_needless(next[section]) {
                    next[section] += 1;
                }
                // The order in which sections are opened is their order in the object.
                if next[section] == descriptor && (section <= opened || self.kernels.is_some()) {
                    order.push(descriptor);
                    (next[section], opened) = (descriptor + 1, opened.max(section + 1));
                }
            }
        }
        order
    }

    pub(super) fn order_steps(&mut self) {
        let order = self.unit_order();
        let wave_of = |&unit: &usize| match self.units[unit].contents {
            Contents::Function(function) => Some(self.functions[function].1.isa.wave()),
            _ => None,
        };
        let has_both = |settings: &&gfxasm_target::Settings| {
            [gfxasm_target::Wave::Wave32, gfxasm_target::Wave::Wave64]
                .into_iter()
                .all(|wave| settings.processor().has_wave(wave))
        };
        let first_wave = self
            .settings
            .as_ref()
            .filter(has_both)
            .map(|settings| order.iter().find_map(wave_of).unwrap_or(settings.wave()));
        let (mut wave, mut section) = (first_wave, None);
        let mut is_open = vec![false; self.additions.len()];
        let mut is_written = vec![false; self.units.len()];
        let mut step = |unit: usize| {
            let home = self.units[unit].section;
            let enters = (section.replace(home) != Some(home)).then(|| !std::mem::replace(&mut is_open[home], true));
            let change = wave_of(&unit).filter(|&own| wave.is_some_and(|current| current != own));
            wave = change.or(wave);
            is_written[unit] = true;
            let follows_kernel = matches!(&self.units[unit].contents, Contents::Descriptor(descriptor)
                if self.unit_of(descriptor.kernel).is_none_or(|code| code != unit && is_written[code]));
            UnitStep { unit, enters, wave: change, follows_kernel }
        };
        (self.steps, self.wave) = (order.iter().map(|&unit| step(unit)).collect(), first_wave);
        let (object, labels) = (&self.file.object, &self.file.labels);
        let heading_size = |section: usize| {
            let group = object.sections[section].group.map(|group| object.groups[group as usize].signature);
            labels.sections[section].len() + group.map_or(0, |signature| labels.symbols[signature as usize].len())
        };
        let entered = self.steps.iter().filter(|step| step.enters.is_some());
        self.repeats(entered.map(|step| heading_size(self.units[step.unit].section)).sum());
    }
}
