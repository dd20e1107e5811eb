//! `run` beside the same source compiled for the host.

use std::fs;

use super::inputs::Inputs;
use super::{milliseconds, turn_about};
use crate::Result;
use crate::call::Call;

/// The job in kernels.c, its title, and its work-groups.
const JOBS: [(&str, &str, usize); 4] = [
    ("fractal", "Floating point, in a loop that lanes leave", 4096),
    ("hash", "Integer arithmetic", 4096),
    ("lookup", "Loads from random places", 4096),
    ("product", "A product of f16 matrices of 1024 by 1024", 256),
];
/// 0, 1, -1 and 2 as f16, whose sums are the same in any order.
const VALUES: [u16; 4] = [0, 0x3c00, 0xbc00, 0x4000];

pub fn run(inputs: &mut Inputs) -> Result {
    let scratch = &inputs.scratch;
    let (host, code, wanted, got) =
        (scratch.path("host"), scratch.path("kernels.co"), scratch.path("wanted"), scratch.path("got"));
    let source = scratch.write("kernels.c", include_str!("kernels.c"))?;
    let clang = inputs.llvm.tool("clang")?.words("-O3 -ffp-contract=off -fno-strict-aliasing").word(source);
    clang.words("-march=native -o").word(&host).output()?;
    clang.words("--target=amdgcn-amd-amdhsa -mcpu=gfx942 -nogpulib -o").word(&code).output()?;
    let values = (0..1u32 << 23).map(|it| VALUES[(it.wrapping_mul(it).wrapping_mul(0x9e37_79b1) >> 30) as usize]);
    let data = scratch.write("data", values.flat_map(u16::to_le_bytes).collect::<Vec<_>>())?;

    println!("\n| `run`, for gfx942 | The host | gfxasm | Times as long | Two threads | `--sanitize` |");
    println!("| --- | ---: | ---: | ---: | ---: | ---: |");
    for (job, title, groups) in JOBS {
        let theirs = Call::new(&host).word(job).word(&data).word(&wanted);
        let launch = format!("--kernel run_{job} --groups {groups} --threads 256 zeros:u32:1048576");
        let ours = inputs.gfxasm.word("run").word(&code).words(&launch).word(&data);
        theirs.output()?;
        ours.word("-o").word(&got).output()?;
        if !fs::read(got.join("0.npy"))?.ends_with(&fs::read(&wanted)?) {
            return Err(format!("{job} gives another result than the host").into());
        }
        let [one, two, watched] = ["-j 1", "-j 2", "-j 1 --sanitize"].map(|flags| [ours.words(flags)]);
        let [host, one, two, watched] = turn_about([(&[theirs], 1), (&one, 1), (&two, 2), (&watched, 1)])?;
        println!(
            "| {title} | {} | {} | {:.2} | {:.2} times as fast | {:.1} times the time, {:.1} the memory |",
            milliseconds(host),
            milliseconds(one),
            one.seconds / host.seconds,
            one.seconds / two.seconds,
            watched.seconds / one.seconds,
            watched.megabytes / one.megabytes,
        );
    }
    Ok(())
}
