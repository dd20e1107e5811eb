//! `cargo xtask start-up`: lists the functions that small jobs run, which the command's build puts side by side.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;

use crate::Result;
use crate::call::Call;
use crate::workspace::{self, Scratch};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../crates/cli/start-up.txt");
const HEADING: &str = "# Written by `cargo xtask start-up`. A line that is out of date costs only time.\n";
const JOBS: [&str; 3] = [
    "as small.s -o small.co",
    "objdump -d small.co",
    "mc -triple=amdgcn-amd-amdhsa -mcpu=gfx90a -filetype=obj small.s -o small.o",
];
/// A pattern takes in all instances of a generic function. With more idle code than this for each that runs, they cost
/// more page faults than they save.
const MOST_IDLE_BYTES: u64 = 40_000;

#[derive(clap::Args)]
pub struct Arguments {
    /// The command, with its symbols [default: built afresh]
    #[arg(long, value_name = "PATH")]
    gfxasm: Option<PathBuf>,
}

/// A mangled name without the hashes that change from build to build.
fn pattern_of(symbol: &str) -> String {
    if let Some(rest) = symbol.strip_prefix("_R") {
        let mut parts = rest.split('.').next().unwrap_or(rest).split("Cs");
        let first = format!("_R{}", parts.next().unwrap_or_default());
        return parts.fold(first, |all, part| format!("{all}Cs*_{}", part.split_once('_').map_or(part, |it| it.1)));
    }
    symbol.rsplit_once("17h").map_or(symbol, |(path, _)| path).into()
}

pub fn run(arguments: &Arguments) -> Result<bool> {
    let gfxasm = fs::canonicalize(&workspace::gfxasm(arguments.gfxasm.as_deref(), "profiling")?.0[0])?;
    let scratch = Scratch::new("start-up")?;
    scratch.write("small.s", include_str!("bench/small.s"))?;
    let symbols = Call::new("nm").word("-S").word(&gfxasm).output()?;
    let (mut sizes, mut totals) = (HashMap::new(), HashMap::new());
    for line in symbols.lines() {
        if let [_, size, "t" | "T", symbol] = line.split(' ').collect::<Vec<_>>()[..] {
            let size = u64::from_str_radix(size, 16)?;
            sizes.insert(symbol, size);
            *totals.entry(pattern_of(symbol)).or_insert(0) += size;
        }
    }
    let mut list = String::from(HEADING);
    let callgrind = Call::new("valgrind").words("-q --tool=callgrind --demangle=no --compress-strings=no");
    for job in JOBS {
        let call = callgrind.word("--callgrind-out-file=calls").word(&gfxasm).words(job);
        if !call.command().current_dir(&scratch.0).output()?.status.success() {
            return Err(format!("`{call}` failed").into());
        }
        let (calls, mut worth) = (fs::read_to_string(scratch.path("calls"))?, BTreeMap::new());
        for (symbol, size) in calls.lines().filter_map(|line| sizes.remove_entry(line.strip_prefix("fn=")?)) {
            *worth.entry(pattern_of(symbol)).or_insert(0) += size + MOST_IDLE_BYTES;
        }
        for (pattern, worth) in worth {
            if totals.remove(&pattern).is_some_and(|total| total <= worth) {
                list += &format!("{pattern}\n");
            }
        }
    }
    fs::write(LIST, list)?;
    Ok(true)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hashes_are_left_out_of_either_mangling() {
        assert_eq!(pattern_of("_ZN10gfxasm_asm8run_with17hb1fcfc8b30d3c774E"), "_ZN10gfxasm_asm8run_with");
        assert_eq!(pattern_of("_RNvNtCsgEmfK2I1SDS_4core3str9from_utf8.537"), "_RNvNtCs*_4core3str9from_utf8");
        assert_eq!(pattern_of("main"), "main");
    }
}
