//! The profile that `gfxasm run --profile` writes.

use serde::Deserialize;

use super::{Measure, Measures, Origin, Run, Sample};

const SCHEMA: u64 = 1;

#[derive(Deserialize)]
struct Version {
    schema: u64,
}

#[derive(Deserialize)]
struct Profile {
    kernel: String,
    processor: String,
    lanes: u32,
    instructions: Vec<Executed>,
}

#[derive(Deserialize)]
struct Executed {
    address: u64,
    count: u64,
    active_lanes: u64,
    bank_conflicts: Option<u64>,
    cache_lines: Option<u64>,
    cache_lines_needed: Option<u64>,
}

pub(super) fn read(text: &[u8]) -> Result<Run, String> {
    let fault = |error| format!("not a profile of `gfxasm run`: {error}");
    let Version { schema } = serde_json::from_slice(text).map_err(fault)?;
    if schema != SCHEMA {
        return Err(format!("the profile has schema {schema}, and this version of gfxasm reads schema {SCHEMA}"));
    }
    let Profile { kernel, processor, lanes, instructions } = serde_json::from_slice(text).map_err(fault)?;
    let sample = |it: Executed| {
        let mut measures = Measures::default();
        for (measure, value) in [
            (Measure::Count, Some(it.count)),
            (Measure::ActiveLanes, Some(it.active_lanes)),
            (Measure::BankConflicts, it.bank_conflicts),
            (Measure::CacheLines, it.cache_lines),
            (Measure::CacheLinesNeeded, it.cache_lines_needed),
        ] {
            measures[measure as usize] = value.unwrap_or(0);
        }
        Sample { address: it.address, mnemonic: None, measures }
    };
    let samples = instructions.into_iter().map(sample).collect();
    Ok(Run { kernel: Some(kernel), origin: Origin::Emulator { processor, lanes }, samples })
}
