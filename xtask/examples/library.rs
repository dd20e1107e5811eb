//! The part of `cargo xtask bench` that calls the library, apart so that it alone has to be built optimised.
//!
//! Takes a code object and a source. Prints the instructions decoded in a second, and the seconds for one assembly.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use gfxasm::{Assembler, CodeObject, Decoder};

/// The shortest of many runs, in seconds.
fn best(runs: usize, mut work: impl FnMut()) -> f64 {
    let timed = |_| {
        let start = Instant::now();
        work();
        start.elapsed().as_secs_f64()
    };
    (0..runs).map(timed).fold(f64::INFINITY, f64::min)
}

fn main() -> Result<(), Box<dyn Error>> {
    let [_, object, source] = &std::env::args_os().collect::<Vec<_>>()[..] else {
        return Err("expected a code object and a source".into());
    };
    let (object, source) = (CodeObject::new(std::fs::read(object)?)?, std::fs::read(source)?);

    let decoder = Decoder::new(object.target()?);
    let kernels = object.kernels()?;
    let code: Vec<u8> = kernels.iter().flat_map(|kernel| kernel.instructions()).flat_map(|each| each.bytes()).collect();
    let decode = || decoder.instructions(black_box(&code), 0).inspect(|each| _ = black_box(each)).count();
    let rate = decode() as f64 / best(100, || _ = decode());

    let assembler = Assembler::new();
    assembler.assemble(&source)?;
    println!("{rate} {}", best(10_000, || drop(black_box(assembler.assemble(black_box(&source))))));
    Ok(())
}
