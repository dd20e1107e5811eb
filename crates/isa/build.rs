//! Compiles description/*.isa.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=description");
    let mut files = Vec::new();
    for entry in fs::read_dir("description")? {
        let path = entry?.path();
        if path.extension().is_some_and(|extension| extension == "isa") {
            files.push((path.display().to_string(), fs::read_to_string(path)?));
        }
    }
    files.sort();
    let folder = PathBuf::from(env::var("OUT_DIR")?);
    match gfxasm_isa_compiler::compile(&files) {
        Ok(output) => output.iter().try_for_each(|(name, bytes)| fs::write(folder.join(name), bytes))?,
        Err(message) => message.lines().for_each(|line| println!("cargo::error={line}")),
    }
    Ok(())
}
