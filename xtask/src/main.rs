//! `cargo xtask`: what a maintainer runs by hand. CONTRIBUTING.md says when.

mod bench;
mod call;
#[cfg(all(test, feature = "cbindgen"))]
mod header;
mod llvm;
mod measure;
mod oracle;
mod program;
mod scale;
mod start_up;
mod vectors;
mod workspace;

use std::process::ExitCode;

use clap::Parser;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Benchmarks and comparisons with LLVM. The exit status is 1 if a task finds something, and 2 if it cannot run.
#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time gfxasm beside LLVM, and print the tables of docs/speed.md
    Bench(bench::Arguments),
    /// See that time and memory grow no faster than the input
    Scale(scale::Arguments),
    /// List the functions that small jobs run, for the linker to put side by side
    StartUp(start_up::Arguments),
    /// List where gfxasm and llvm-mc differ on freshly generated instructions
    Oracle(oracle::Arguments),
    /// Have llvm-mc record a vector for each instruction that the tests lack one for
    Vectors(vectors::Arguments),
    #[command(hide = true)]
    Measure(measure::Arguments),
}

fn main() -> ExitCode {
    let holds = match Task::parse() {
        Task::Bench(arguments) => bench::run(&arguments),
        Task::Scale(arguments) => scale::run(&arguments),
        Task::StartUp(arguments) => start_up::run(&arguments),
        Task::Oracle(arguments) => oracle::run(&arguments),
        Task::Vectors(arguments) => vectors::run(&arguments),
        Task::Measure(arguments) => measure::run(&arguments).map(|()| true),
    };
    match holds {
        Ok(holds) => ExitCode::from(u8::from(!holds)),
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::from(2)
        }
    }
}

/// The items with these names, or all of them if no name is given.
fn chosen<'a, T>(items: &'a [T], name_of: impl Fn(&T) -> &str, names: &[String]) -> Result<Vec<&'a T>> {
    if let Some(unknown) = names.iter().find(|name| items.iter().all(|item| name_of(item) != *name)) {
        let known: Vec<_> = items.iter().map(name_of).collect();
        return Err(format!("`{unknown}` is none of {}", known.join(", ")).into());
    }
    Ok(items.iter().filter(|item| names.is_empty() || names.iter().any(|name| name == name_of(item))).collect())
}
