//! The commands, and the choice among them. Only the chosen one builds its parser, which keeps start-up short.

pub mod assemble;
mod check;
mod completions;
mod diff;
mod dis;
mod estimate;
mod exec;
mod explain;
mod extract;
mod info;
mod link;
mod lsp;
mod man;
mod replace;
mod report;
mod run;
mod verify;

use std::ffi::{OsStr, OsString};
use std::path::Path;

use clap::{CommandFactory, Parser};

use crate::stand_ins::{bundler, clang, lld, mc, objdump};
use crate::{Failure, Outcome, failure};

struct Subcommand {
    name: &'static str,
    /// The names, LLVM's and ROCm's, of the program that it stands in for.
    programs: &'static [&'static str],
    describe: fn() -> clap::Command,
    /// Takes the words after the command's name.
    run: fn(Vec<OsString>) -> Outcome,
}

macro_rules! own {
    ($name:literal, $flags:ty) => {
        Subcommand {
            name: $name,
            programs: &[],
            describe: <$flags>::command,
            run: |words| parse::<$flags>(concat!("gfxasm ", $name), words)?.run(),
        }
    };
}

macro_rules! stand_in {
    ($module:ident, $programs:expr) => {
        Subcommand {
            name: $module::TOOL.command,
            programs: &$programs,
            describe: || $module::TOOL.describe(),
            run: $module::run,
        }
    };
}

const COMMANDS: &[Subcommand] = &[
    own!("dis", dis::DisCommand),
    own!("as", assemble::AsCommand),
    own!("link", link::LinkCommand),
    own!("verify", verify::VerifyCommand),
    own!("info", info::InfoCommand),
    own!("extract", extract::ExtractCommand),
    own!("replace", replace::ReplaceCommand),
    own!("check", check::CheckCommand),
    own!("estimate", estimate::EstimateCommand),
    own!("explain", explain::ExplainCommand),
    own!("run", run::RunCommand),
    own!("exec", exec::ExecCommand),
    own!("diff", diff::DiffCommand),
    own!("report", report::ReportCommand),
    own!("lsp", lsp::LspCommand),
    stand_in!(mc, ["llvm-mc"]),
    stand_in!(objdump, ["llvm-objdump"]),
    stand_in!(clang, ["clang", "clang++", "amdclang", "amdclang++"]),
    stand_in!(lld, ["ld.lld", "lld", "amdlld"]),
    stand_in!(bundler, ["clang-offload-bundler"]),
    own!("completions", completions::CompletionsCommand),
    own!("man", man::Args),
];

impl man::Args {
    fn run(self) -> Outcome {
        man::run(self)
    }
}

pub fn dispatch(mut words: Vec<OsString>) -> Outcome {
    if let Some(command) = words.first().and_then(|program| standing_in_for(program)) {
        return (command.run)(words.split_off(1));
    }
    if let Some(command) = words.get(1).and_then(|word| COMMANDS.iter().find(|command| word == command.name)) {
        return (command.run)(words.split_off(2));
    }
    describe().try_get_matches_from(words).map_err(explain)?;
    Err(Failure::usage("the command must be the first argument"))
}

/// The command for a program name such as `llvm-mc`, `llvm-mc-22` or `clang.exe`.
fn standing_in_for(program: &OsStr) -> Option<&'static Subcommand> {
    let name = Path::new(program).file_name()?.to_str()?;
    let name = name.strip_suffix(".exe").unwrap_or(name);
    let is_version = |suffix: &str| suffix.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let name = name.rsplit_once('-').filter(|(_, suffix)| is_version(suffix)).map_or(name, |(name, _)| name);
    COMMANDS.iter().find(|command| command.programs.contains(&name))
}

/// The whole command line, for help, completions and the manual.
fn describe() -> clap::Command {
    clap::Command::new("gfxasm")
        .bin_name("gfxasm")
        .version(env!("CARGO_PKG_VERSION"))
        .about("Assembler, disassembler, linker, checker and emulator for AMD GPU code")
        .after_help("Example:\n  gfxasm dis kernel.co -o kernel.s && gfxasm as kernel.s -o kernel.co")
        .arg_required_else_help(true)
        .subcommands(COMMANDS.iter().map(|command| (command.describe)().name(command.name)))
}

fn parse<P: Parser>(name: &'static str, words: Vec<OsString>) -> Outcome<P> {
    let mut matches = P::command().bin_name(name).no_binary_name(true).try_get_matches_from(words).map_err(explain)?;
    P::from_arg_matches_mut(&mut matches).map_err(explain)
}

/// Prints clap's complaint, or the help that was asked for.
fn explain(error: clap::Error) -> Failure {
    if error.use_stderr() {
        failure::to_stderr(error.to_string());
        return Failure::ReportedUsage;
    }
    Failure::done_after(error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_flags_of_every_command_are_consistent() {
        describe().debug_assert();
    }

    #[test]
    fn program_names_choose_a_command() {
        let chosen = |program| standing_in_for(OsStr::new(program)).map(|command| command.name);
        assert_eq!(chosen("/usr/bin/llvm-mc"), Some("mc"));
        assert_eq!(chosen("llvm-objdump-22"), Some("objdump"));
        assert_eq!(chosen("ld.lld-22.1.exe"), Some("ld.lld"));
        assert_eq!(chosen("amdclang++"), Some("clang"));
        assert_eq!(chosen("lld-22"), Some("ld.lld"));
        assert_eq!(chosen("clang-offload-bundler-22"), Some("offload-bundler"));
        assert_eq!(chosen("clang-format"), None);
        assert_eq!(chosen("/opt/clang/gfxasm"), None);
    }
}
