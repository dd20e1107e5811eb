//! A profile as a file for `report`, and its worst places as text.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fmt::{self, Write};

use gfxasm_emulator::Kernel as LoadedKernel;
use gfxasm_isa::{Instruction, Unit};
use gfxasm_observers::Counts;
use gfxasm_render::{json, object};

use super::places::Places;

/// How many places each list has.
const WORST: usize = 5;

/// What each instruction of a run did. It displays as its worst places.
#[derive(Clone, Debug)]
pub struct Profile {
    kernel: String,
    processor: &'static str,
    lanes: u32,
    instructions: Vec<(u64, Counts)>,
    worst: String,
}

impl Profile {
    pub(super) fn new(
        places: &Places,
        kernel: &LoadedKernel,
        counted: &BTreeMap<u64, (Instruction, Counts)>,
    ) -> Profile {
        let (lanes, mut worst) = (kernel.wave.lanes(), String::new());
        let mut list = |heading: &str, cost: &dyn Fn(&Instruction, &Counts) -> u64| {
            let costs = counted.iter().map(|(&address, (instruction, counts))| (cost(instruction, counts), address));
            let mut costs = Vec::from_iter(costs.filter(|&(cost, _)| cost != 0));
            costs.sort_by_key(|&(cost, _)| Reverse(cost));
            let total: u64 = costs.iter().map(|(cost, _)| cost).sum();
            let _ = writeln!(worst, "{heading}: {total}");
            for &(cost, address) in costs.iter().take(WORST) {
                let _ = writeln!(
                    worst,
                    "  {cost:>width$}  {}",
                    places.headline(kernel, address),
                    width = total.to_string().len()
                );
            }
        };
        list("instructions run", &|_, counts| counts.count);
        list("idle lanes in vector instructions", &|instruction, counts| match instruction.unit() {
            Unit::None | Unit::Salu | Unit::Smem => 0,
            _ => counts.count * u64::from(lanes) - counts.active_lanes,
        });
        list("cycles lost to LDS bank conflicts", &|_, counts| counts.bank_conflicts.unwrap_or(0));
        list("cache lines beyond those needed", &|_, counts| {
            counts.cache_lines.map_or(0, |(all, needed)| all - needed)
        });
        let instructions =
            counted.iter().map(|(&address, &(_, counts))| (places.listed_address(address), counts)).collect();
        Profile { kernel: kernel.name.clone(), processor: kernel.processor.name(), lanes, instructions, worst }
    }

    /// The instructions that ran, each with its address as `objdump` shows it.
    pub fn instructions(&self) -> &[(u64, Counts)] {
        &self.instructions
    }

    /// The file that `gfxasm run --profile` writes.
    pub fn to_json(&self) -> String {
        let (mut text, closing) = json::around_list(&object! {
            schema: 1,
            kernel: &self.kernel[..],
            processor: self.processor,
            lanes: self.lanes,
            instructions: json::StreamedList,
        });
        for (index, &(address, counts)) in self.instructions.iter().enumerate() {
            let members = [
                ("address", Some(address)),
                ("count", Some(counts.count)),
                ("active_lanes", Some(counts.active_lanes)),
                ("bank_conflicts", counts.bank_conflicts),
                ("cache_lines", counts.cache_lines.map(|lines| lines.0)),
                ("cache_lines_needed", counts.cache_lines.map(|lines| lines.1)),
            ];
            text += json::separator(index);
            text += &json::to_string(&json::Members(members.into_iter().filter(|it| it.1.is_some()).collect()));
        }
        text + &closing
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.worst.trim_end())
    }
}
