//! Keeps one finding for each rule and pair of instructions.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Mutex;

use gfxasm_analysis::{Finding, Rule};
use gfxasm_emulator::{GroupShape, Site};

use crate::locked;

/// The addresses of the two instructions, the lower first, and the rule's name.
type Key = (u64, u64, &'static str);

#[derive(Default)]
pub struct Collected {
    /// The instructions that have run, by their IDs.
    sites: Mutex<HashMap<u32, Site>>,
    /// Each with its work-group's index. That of the first is kept, whichever thread was faster.
    found: Mutex<BTreeMap<Key, (u64, Finding)>>,
}

impl Collected {
    pub fn meet(&self, site: &Site) {
        locked(&self.sites).insert(site.id, *site);
    }

    pub fn site_count(&self) -> usize {
        locked(&self.sites).len()
    }

    pub fn sorted(&self) -> Vec<Finding> {
        let mut findings: Vec<Finding> = locked(&self.found).values().map(|(_, finding)| finding.clone()).collect();
        findings.sort_by_key(|finding| (finding.address, finding.related));
        findings
    }
}

/// A work-group's way to the findings.
pub struct Reporter<'a> {
    pub all: &'a Collected,
    pub group: GroupShape,
    /// What this work-group has already reported, by the IDs of the instructions.
    pub seen: HashSet<(u32, u32, &'static str)>,
}

impl Reporter<'_> {
    /// `describe` gets the finding without a message, and the earlier instruction. It runs once for each pair, and
    /// may drop the finding.
    #[cold]
    #[inline(never)]
    pub fn report<Described: Into<Option<Finding>>>(
        &mut self,
        rule: &'static Rule,
        [at, earlier]: [u32; 2],
        describe: impl FnOnce(Finding, &Site) -> Described,
    ) {
        if !self.seen.insert((at, earlier, rule.name)) {
            return;
        }
        let sites = locked(&self.all.sites);
        let (Some(at), Some(earlier)) = (sites.get(&at), sites.get(&earlier)) else { return };
        let key = (at.address.min(earlier.address), at.address.max(earlier.address), rule.name);
        let mut found = locked(&self.all.found);
        if found.get(&key).is_none_or(|(first, _)| self.group.index < *first) {
            let related = Some(earlier.address).filter(|&address| address != at.address);
            let finding = describe(Finding { related, ..Finding::new(rule, at.address, String::new()) }, earlier);
            found.extend(finding.into().map(|finding| (key, (self.group.index, finding))));
        }
    }

    /// Such as `wave 1, lane 5 of work-group 2,0,0`.
    pub fn who(&self, wave: u32, lane: Option<u32>) -> String {
        let ([x, y, z], lane) = (self.group.id, lane.map_or(String::new(), |lane| format!(", lane {lane}")));
        format!("wave {wave}{lane} of work-group {x},{y},{z}")
    }
}

pub fn verb(writes: bool) -> &'static str {
    if writes { "writes" } else { "reads" }
}
