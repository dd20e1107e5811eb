//! Any recorded launch is refused, or runs: alone, watched, and beside another build. What is recorded of it again has
//! the same memory. An input lacks the magic and the header's length, since the header ends where the code starts.

use std::sync::LazyLock;

use gfxasm::{Input, Launch, Loader, RunOptions};

use super::support::{accepted, assert_is_printable, runs};

const MAGIC: &[u8] = b"gfxasm launch\n\0\0";
/// Larger buffers are only run on: to print, copy or compare them takes time in proportion.
const LARGEST: usize = 1 << 16;

/// A kernel with a variable, which `padding` moves.
fn build(padding: usize) -> Input {
    let variable = ".type factor,@object\n.globl factor\nfactor: .quad 5\n.size factor, 8\n.quad factor";
    let source = format!("{}.data\n.zero {padding}\n{variable}\n", include_str!("../../cases/inputs/scale.s"));
    Loader::new().read("k.hsaco", gfxasm::assemble(source).unwrap())
}

pub fn seeds() -> Vec<Vec<u8>> {
    let seed = |(threads, values): (u32, &str)| {
        let (mut launch, mut file) = (Launch::new([2, 1, 1], [threads, 1, 1]), Vec::new());
        build(0).record(launch.parse(values).unwrap().float(2.0), &mut file).unwrap();
        file.split_off(MAGIC.len() + 8)
    };
    [(64, "zeros:f32:128"), (3, "random:u8:300")].map(seed).into()
}

pub fn try_out(input: &[u8]) -> bool {
    static OTHER: LazyLock<Input> = LazyLock::new(|| build(24));
    accepted(Loader::new().read("a.launch", [MAGIC, input].concat()).recorded_launch());
    let length = input.windows(4).position(|bytes| bytes == b"\x7fELF").unwrap_or(input.len()) as u64;
    let file = Loader::new().read("a.launch", [MAGIC, &length.to_le_bytes(), input].concat());
    let Some(Some(mut launch)) = accepted(file.recorded_launch()) else { return false };

    let mut options = RunOptions::default();
    options.max_steps = 200;
    let has_ended = runs(&file, &mut launch, &options);
    if launch.buffers().iter().map(|buffer| buffer.bytes().len()).sum::<usize>() > LARGEST {
        return has_ended;
    }
    (options.sanitize, options.profile, options.against) = (true, true, Some(OTHER.clone()));
    runs(&file, &mut launch, &options);
    launch.buffers().iter().for_each(|buffer| assert_is_printable(format_args!("{}: {buffer}", buffer.name())));

    let mut again = Vec::new();
    if has_ended && accepted(file.record(&mut launch, &mut again)).is_some() {
        let again = Loader::new().read("b.launch", again).recorded_launch().unwrap().unwrap();
        for copy in again.buffers() {
            assert!(launch.buffers().iter().any(|it| (it.address(), it.bytes()) == (copy.address(), copy.bytes())));
        }
    }
    has_ended
}
