//! `gfxasm man`: one page, made from the same definitions as `--help`.

use std::fmt::Display;

use clap::{Arg, Command};

use crate::{Outcome, Output};

const CLOSING: &str = r".SH EXIT STATUS
.TP
0
All is well.
.TP
1
The input is wrong, or check, verify or diff found something.
.TP
2
The call is wrong.
.SH ENVIRONMENT
.TP
.B NO_COLOR
Switches colour off.
.TP
.B CLICOLOR_FORCE
Switches colour on where the output is not a terminal.
";

/// Print the manual page
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm man > ~/.local/share/man/man1/gfxasm.1")]
pub struct Args {}

pub fn run(_: Args) -> Outcome {
    let mut whole = super::describe().disable_help_subcommand(true);
    whole.build();
    let mut page = format!(".TH GFXASM 1 \"\" \"gfxasm {}\"\n.nh\n.ad l\n", env!("CARGO_PKG_VERSION"));
    page += &format!(".SH NAME\ngfxasm \\- {}", text(whole.get_about()));
    page += ".SH SYNOPSIS\n.B gfxasm\n.I COMMAND\n[\\fIARGUMENTS\\fR]\n.SH COMMANDS\n";
    whole.get_subcommands_mut().for_each(|command| page += &section(command));
    Output::print(page + CLOSING)
}

fn section(command: &mut Command) -> String {
    let usage = command.render_usage().to_string();
    let mut section = format!(".SS {}", text(usage.lines().next().map(|line| line.trim_start_matches("Usage: "))));
    section += &text(command.get_long_about().or(command.get_about()));
    for arg in command.get_arguments().filter(|arg| !arg.is_hide_set() && arg.get_id() != "help") {
        section += &format!(".TP\n.B {}{}", text(Some(spelling(arg))), text(arg.get_long_help().or(arg.get_help())));
    }
    section + ".PP\n.nf\n" + &text(command.get_after_help()) + ".fi\n"
}

fn spelling(arg: &Arg) -> String {
    let short = arg.get_short().filter(|_| arg.get_long().is_some()).map(|letter| format!("-{letter}, "));
    let aliases = arg.get_visible_aliases().into_iter().flatten().map(|alias| format!(", --{alias}"));
    short.into_iter().chain([arg.to_string()]).chain(aliases).collect()
}

/// Lines that roff takes as they are.
fn text(plain: Option<impl Display>) -> String {
    let plain = plain.map_or(String::new(), |plain| plain.to_string());
    let escaped = plain.replace('\\', r"\e").replace('-', r"\-").replace('"', r"\(dq").replace('\'', r"\(aq");
    escaped.lines().map(|line| format!("\\&{line}\n")).collect()
}
