//! `gfxasm man`: one page, made from the same definitions as `--help`.

use std::io::{self, Write};

use clap::{Arg, Command};
use clap_mangen::Man;

use crate::{Destination, Outcome};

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
    let mut whole =
        super::describe().disable_help_subcommand(true).mut_subcommands(|it| it.mut_args(with_aliases_in_help));
    whole.build();
    let mut page = Vec::new();
    let man = Man::new(whole.clone()).title("GFXASM");
    man.render_title(&mut page)?;
    man.render_name_section(&mut page)?;
    man.render_synopsis_section(&mut page)?;
    for command in whole.get_subcommands() {
        // clap_mangen makes a page for each command. Here its sections become the subsections of one.
        let sections =
            String::from_utf8_lossy(&sections_of(command)?).replace(".SH EXTRA\n", "").replace(".SH ", ".SS ");
        write!(page, ".SH GFXASM {}\n{sections}", command.get_name().to_uppercase())?;
    }
    page.extend(CLOSING.as_bytes());
    Destination::print(page)
}

/// clap_mangen leaves aliases out.
fn with_aliases_in_help(arg: Arg) -> Arg {
    let Some(aliases) = arg.get_visible_aliases().filter(|aliases| !aliases.is_empty()) else { return arg };
    let help = arg.get_long_help().or(arg.get_help()).map(ToString::to_string).unwrap_or_default();
    let help = format!("{help} [also: --{}]", aliases.join(", --"));
    arg.long_help(help)
}

fn sections_of(command: &Command) -> io::Result<Vec<u8>> {
    let (man, mut text) = (Man::new(command.clone()), Vec::new());
    man.render_synopsis_section(&mut text)?;
    man.render_description_section(&mut text)?;
    man.render_options_section(&mut text)?;
    // The examples keep their line breaks.
    text.extend(b".PP\n.nf\n");
    man.render_extra_section(&mut text)?;
    text.extend(b".fi\n");
    Ok(text)
}
