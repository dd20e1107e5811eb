//! Links the command so that it starts sooner. docs/internals/speed.md has the gains.

use std::process::{Command, Stdio};
use std::{env, fs, io};

/// The symbols of the functions that a small job runs, as patterns.
const START_UP: &str = "start-up.txt";

fn main() -> io::Result<()> {
    let is = |key: &str, value: &str| env::var(key).is_ok_and(|it| it == value);
    // A static build has a start-up of its own, which rustc chooses to suit its own way of linking.
    let is_static = variable("CARGO_CFG_TARGET_FEATURE").contains("crt-static");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rerun-if-changed={START_UP}");
    if is("CARGO_CFG_TARGET_OS", "linux") && is("CARGO_CFG_TARGET_ENV", "gnu") && !is_static {
        // The loader would write 12,000 pointers into 75 pages. Heap, stack and libraries are still placed at random.
        println!("cargo::rustc-link-arg-bins=-no-pie");
        if is("PROFILE", "release") {
            gather_start_up()?;
        }
    }
    Ok(())
}

fn variable(key: &str) -> String {
    env::var(key).unwrap_or_default()
}

/// Puts those functions side by side. Scattered, they would take a page fault for every few.
fn gather_start_up() -> io::Result<()> {
    let list = fs::read_to_string(START_UP)?;
    let rules = list.lines().filter(|line| !line.starts_with('#')).map(|symbol| format!("*(.text*.{symbol}*)\n"));
    let path = format!("{}/start-up.ld", variable("OUT_DIR"));
    fs::write(
        &path,
        format!("SECTIONS {{ .text.start : {{\n{}}} }} INSERT BEFORE .text;\n", String::from_iter(rules)),
    )?;
    if links_with(&format!("-T{path}"))? {
        println!("cargo::rustc-link-arg-bins=-T{path}");
    }
    Ok(())
}

/// Whether the linker in use takes an argument. Not all of them read scripts.
fn links_with(argument: &str) -> io::Result<bool> {
    let (directory, mut rustc) = (variable("OUT_DIR"), Command::new(variable("RUSTC")));
    let source = format!("{directory}/probe.rs");
    fs::write(&source, "fn main() {}\n")?;
    rustc.args([&source, "--out-dir", &directory, "--target", &variable("TARGET"), &format!("-Clink-arg={argument}")]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split('\x1f').filter(|flag| !flag.is_empty()));
    Ok(rustc.stderr(Stdio::null()).status()?.success())
}
