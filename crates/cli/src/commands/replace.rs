//! `gfxasm replace`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use gfxasm_codeobj::{Elf, Printable};
use gfxasm_container::{Entry, Kind, Placement, function_names, target_of_code};

use crate::flags::{Choice, Jobs};
use crate::{Context, Failure, Input, Objects, Outcome, Output, failure};

/// Swap one code object in a bundle or a host file
///
/// Without flags to choose it, the object to replace is the one with the new object's target ID and kernels.
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm replace libfoo.so --with new.co -o patched/libfoo.so")]
pub struct Args {
    /// A bundle, an archive or a host file, or - for standard input
    file: PathBuf,
    /// The new code object
    #[arg(long, value_name = "NEW.co")]
    with: PathBuf,
    /// The file to write, which may be FILE itself
    #[arg(short, long, value_name = "OUT")]
    output: PathBuf,
    /// Replace the code object that would run on this device
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    #[command(flatten)]
    choice: Choice,
    /// If the bundle no longer fits in a linked ELF file, move it to a new segment instead of compressing it
    #[arg(long = "move")]
    may_move: bool,
    #[command(flatten)]
    jobs: Jobs,
}

pub fn run(args: Args) -> Outcome {
    let selection = args.choice.selection(args.mcpu.as_deref())?;
    if args.file.to_string_lossy().starts_with("file://") {
        return Err(Failure::usage("`replace` writes a whole file: give its path, and choose with --object N"));
    }
    let (input, new) = (Input::open(&args.file)?, Input::open(&args.with)?);
    Elf::parse(new.bytes()).in_file(new.name())?;
    let objects = Objects::of(&input, selection, args.jobs)?;
    let entry = choose(&objects, &new)?;
    let name = objects.name(entry);
    compare(&objects.container.load(input.bytes(), entry).bytes, &new, &name)?;
    let replacement = objects.container.replace(input.bytes(), entry, new.bytes(), args.may_move).in_file(&name)?;

    let mut output = Output::create(&args.output)?;
    if let Some(metadata) = args.file.metadata().ok().filter(|metadata| metadata.is_file()) {
        output.set_permissions(metadata.permissions());
    }
    replacement.write(&mut output)?;
    output.finish()?;
    match replacement.placement {
        Placement::Fits => {}
        Placement::Moved => failure::note(format_args!("{name}: the bundle is now in a new segment")),
        Placement::Compressed => failure::warning(format_args!(
            "{name}: the bundle was compressed to fit, so the runtime must support compressed bundles; --move keeps it plain"
        )),
    }
    Ok(())
}

/// Of the chosen objects, the one that `new` is most like: by target, then by the functions that it defines.
fn choose<'a>(objects: &'a Objects, new: &Input) -> Outcome<&'a Entry> {
    let mut entries = objects.chosen()?;
    if let Some(target) = target_of_code(new.bytes()) {
        let fits = |entry: &&Entry| entry.target.is_none_or(|old| target.runs_on(old));
        if !entries.iter().any(fits) {
            let labels: BTreeSet<_> = entries.iter().map(|entry| entry.label()).collect();
            let (file, labels) = (objects.input.name(), Vec::from_iter(labels).join(", "));
            return Err(Failure::input(format!(
                "{} is for {target}, but the code in {file} is for {labels}",
                new.name()
            )));
        }
        entries.retain(fits);
        if entries.iter().any(|entry| entry.target == Some(target)) {
            entries.retain(|entry| entry.target == Some(target));
        }
    }
    if entries.len() > 1 {
        let names: BTreeSet<_> = function_names(new.bytes()).in_file(new.name())?.collect();
        let (mut same, mut related) = (Vec::new(), Vec::new());
        let effort = objects.effort(entries.len(), 0);
        let likeness = |object: gfxasm_container::Object| {
            let old: BTreeSet<_> = function_names(&object.bytes).into_iter().flatten().collect();
            (object.kind == Kind::Code && old == names, !old.is_disjoint(&names))
        };
        objects.container.walk(objects.input.bytes(), &entries, effort, likeness, |entry, (is_same, is_related)| {
            same.extend(is_same.then_some(entry));
            related.extend(is_related.then_some(entry));
            Outcome::Ok(())
        })?;
        entries = [same, related].into_iter().find(|entries| !entries.is_empty()).unwrap_or(entries);
    }
    objects.one_of(&entries)
}

/// Refuses or points out what would keep the host from using the new object.
fn compare(old: &[u8], new: &Input, name: &str) -> Outcome {
    let (Ok(old), elf) = (Elf::parse(old), Elf::parse(new.bytes()).in_file(new.name())?) else { return Ok(()) };
    if elf.is_relocatable() && !old.is_relocatable() {
        return Err(Failure::input(format!("{} is relocatable, and would not load: link it first", new.name())));
    }
    let kept: BTreeSet<_> = elf.symbols().in_file(new.name())?.iter().map(|symbol| symbol.name).collect();
    let symbols = old.symbols().unwrap_or_default();
    let lost = symbols.iter().filter(|symbol| !kept.contains(symbol.name));
    let mut lost = lost.filter_map(|symbol| symbol.name.strip_suffix(b".kd"));
    if let Some(first) = lost.next() {
        let (count, first) = (lost.count() + 1, Printable(first));
        failure::warning(format_args!("{} lacks {count} of the kernels in {name}, such as {first}", new.name()));
    }
    Ok(())
}
