//! A short, seeded run of the fuzz targets that go through the library. Each module here is one: `seeds` gives valid
//! inputs, and `try_out` asserts what holds for any input and says whether this one was accepted.

mod kernel;
mod kpack;
mod launch;
mod npy;
#[cfg(target_os = "linux")]
mod preprocess;
mod support;

use crate::common::containers as made;
use crate::containers::laws as container_laws;

fn mutate(seeds: Vec<Vec<u8>>, rounds: usize, try_out: fn(&[u8]) -> bool) {
    seeds.iter().enumerate().for_each(|(number, seed)| assert!(try_out(seed), "seed {number} is refused"));
    let (mut random, mut accepted) = (fastrand::Rng::with_seed(1), 0);
    for mut input in seeds.into_iter().cycle().take(rounds) {
        for _ in 0..random.u8(1..4) {
            // Padding is much of a file, and damage there tests little.
            let at = (0..8).map(|_| random.usize(..input.len())).find(|&at| input[at] != 0).unwrap_or(0);
            match random.u8(..8) {
                0 => input.truncate(at + 1),
                1 => input.insert(at, input[at]),
                2 | 3 => input[at] = input[random.usize(..input.len())],
                4 => input[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
                _ => input[at] ^= 1 << random.u8(..8),
            }
        }
        accepted += usize::from(try_out(&input));
    }
    assert!((rounds / 50..rounds).contains(&accepted), "{accepted} of {rounds} inputs were accepted");
}

#[test]
fn any_words_run_or_fault() {
    mutate(kernel::seeds(), 200, kernel::try_out);
}

#[test]
fn any_kpack_archive_is_read_or_refused() {
    mutate(kpack::seeds(), 600, kpack::try_out);
}

#[test]
fn any_recorded_launch_is_replayed_or_refused() {
    mutate(launch::seeds(), 400, launch::try_out);
}

#[test]
fn any_array_is_read_or_refused() {
    mutate(npy::seeds(), 1000, npy::try_out);
}

#[test]
#[cfg(target_os = "linux")]
fn any_text_is_preprocessed_or_refused() {
    mutate(preprocess::seeds(), 60, preprocess::try_out);
}
