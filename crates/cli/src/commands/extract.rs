//! `gfxasm extract`.

use std::fs;
use std::path::{Path, PathBuf};

use gfxasm_container::{Entry, Kind, Object};

use crate::flags::{Choice, Jobs};
use crate::{Context, Failure, Input, Objects, Outcome, Output, failure};

/// The most characters of a file name that come from one name in the input.
const NAME_PART: usize = 80;

/// Write each code object in a file to a file of its own
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm extract librocsparse.so --mcpu gfx90a:xnack- -o objects")]
pub struct Args {
    /// A bundle, an archive or a host file, or - for standard input
    file: PathBuf,
    /// The directory to write to, made if need be; - writes the one chosen object to standard output
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    /// Only code objects that would run on this device
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    #[command(flatten)]
    choice: Choice,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Outcome {
    let selection = args.choice.selection(args.mcpu.as_deref())?;
    let input = Input::open(&args.file)?;
    let objects = Objects::of(&input, selection, args.jobs)?;
    if args.output == Path::new("-") {
        return Output::print(objects.single()?.bytes);
    }
    let save = |object: &Object| -> Outcome<PathBuf> {
        fs::create_dir_all(&args.output).in_file(format_args!("cannot make {}", args.output.display()))?;
        let path = args.output.join(file_name(&objects, object.entry));
        Output::save(&path, &object.bytes).map(|()| path)
    };
    let mut names = Output::stdout()?;
    let (mut saved, mut failed) = (false, false);
    let work = |object: &Object| (object.kind.clone(), (object.kind == Kind::Code).then(|| save(object)));
    objects.for_each_entry(0, work, |entry, (kind, path)| {
        match (kind, path.transpose()?) {
            (_, Some(path)) => {
                saved = true;
                names.write_aside(format!("{}\n", path.display()))?;
            }
            (Kind::Unreadable(error), _) => {
                failed = true;
                failure::error(format_args!("{}: {error}", objects.name(entry)));
            }
            _ if entry.size == 0 => {}
            (kind, _) => failure::note(format_args!("{}: left alone ({})", objects.name(entry), kind.name())),
        }
        Ok(())
    })?;
    match (failed, saved) {
        (true, _) => Err(Failure::Reported),
        (_, false) => Err(objects.nothing_chosen()),
        _ => Ok(()),
    }
}

/// `libfoo-012-gfx90a_xnack-.co`. The entry's number makes it unique.
fn file_name(objects: &Objects, entry: &Entry) -> String {
    let file = Path::new(objects.input.name()).file_name().unwrap_or_default().to_string_lossy();
    let stem = safe(file.split('.').next().unwrap_or_default().trim_matches(['<', '>']));
    let width = objects.container.entries.len().to_string().len();
    let name = format!("{stem}-{:0width$}-{}.co", entry.number, safe(&entry.label()));
    name.trim_start_matches('-').to_owned()
}

fn safe(name: &str) -> String {
    let keep = |character: char| character.is_ascii_alphanumeric() || "+-".contains(character);
    name.chars().take(NAME_PART).map(|character| if keep(character) { character } else { '_' }).collect()
}
