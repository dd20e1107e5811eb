//! Starts a corpus with valid inputs.

/// Writes them into the first directory among the arguments, where libFuzzer keeps its corpus.
pub fn sow(seeds: Vec<Vec<u8>>) {
    let Some(corpus) = std::env::args_os().map(std::path::PathBuf::from).find(|path| path.is_dir()) else { return };
    for (number, seed) in seeds.iter().enumerate() {
        std::fs::write(corpus.join(format!("seed-{number}")), seed).unwrap();
    }
}
