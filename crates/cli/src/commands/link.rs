//! `gfxasm link`.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use gfxasm_codeobj::consts::STB_WEAK;
use gfxasm_codeobj::{Elf, Object, Place, Printable};
use gfxasm_container::Container;
use gfxasm_link::{BuildId, Options};

use crate::{Context, Failure, Input, Outcome, Output, failure};

/// Link relocatable objects into a loadable code object
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm link a.o b.o -o kernels.co")]
pub struct Args {
    /// Relocatable objects, and archives of them
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Where to write, or - for standard output
    #[arg(short, long, value_name = "FILE")]
    output: PathBuf,
    /// Refuse symbols that no input defines
    #[arg(long)]
    no_undefined: bool,
    /// Leave out the sections that no exported symbol reaches
    #[arg(long)]
    gc_sections: bool,
    /// Add a note with a hash of the file
    #[arg(long)]
    build_id: bool,
    /// Leave out debug data and the symbol table
    #[arg(short, long)]
    strip_all: bool,
}

/// The size of a build ID where nothing chooses one.
pub const BUILD_ID_SIZE: usize = 20;

/// A file to link.
pub struct Source<'a> {
    pub name: &'a str,
    pub bytes: &'a [u8],
    /// If it is an archive: whether all its members are taken, and not only those that define a missing symbol.
    pub is_whole: bool,
}

struct Candidate<'a> {
    name: String,
    object: Object<'a>,
    is_taken: bool,
}

fn read<'a>(name: String, bytes: &'a [u8], is_taken: bool) -> Outcome<Candidate<'a>> {
    if bytes.starts_with(b"BC\xc0\xde") {
        return Err(Failure::input(format!("{name}: this is LLVM bitcode; compile it without -flto")));
    }
    let object = Elf::parse(bytes).and_then(|elf| Object::read(&elf)).in_file(&name)?;
    Ok(Candidate { name, object, is_taken })
}

fn candidates<'a>(source: &Source<'a>, all: &mut Vec<Candidate<'a>>) -> Outcome {
    if !source.bytes.starts_with(b"!<") {
        all.push(read(source.name.to_owned(), source.bytes, true)?);
        return Ok(());
    }
    let mut seen = HashSet::new();
    for package in Container::parse(source.bytes).in_file(source.name)?.packages {
        if let Some((member, range)) = package.member.filter(|(_, range)| seen.insert(range.start)) {
            let name = format!("{}({})", source.name, Printable(&member));
            all.push(read(name, &source.bytes[package.section.map_or(package.range, |_| range)], source.is_whole)?);
        }
    }
    Ok(())
}

/// Which candidates are linked: those taken already, and the first member that defines each symbol that they lack.
fn chosen(all: &[Candidate]) -> Vec<bool> {
    let mut is_taken: Vec<bool> = all.iter().map(|candidate| candidate.is_taken).collect();
    if !is_taken.contains(&false) {
        return is_taken;
    }
    let globals = |index: usize| all[index].object.symbols.iter().filter(|symbol| !symbol.is_local());
    let (mut waiting, members): (Vec<usize>, Vec<usize>) = (0..all.len()).partition(|&index| is_taken[index]);
    let mut definers: HashMap<&[u8], usize> = HashMap::new();
    for &index in waiting.iter().chain(&members) {
        for symbol in globals(index).filter(|symbol| symbol.place != Place::Undefined) {
            definers.entry(&symbol.name).or_insert(index);
        }
    }
    while let Some(index) = waiting.pop() {
        let missing = globals(index).filter(|symbol| symbol.place == Place::Undefined && symbol.binding != STB_WEAK);
        let definers = missing.filter_map(|symbol| definers.get(&*symbol.name).copied());
        waiting.extend(definers.filter(|&definer| !std::mem::replace(&mut is_taken[definer], true)));
    }
    is_taken
}

/// The linked file. Errors are printed.
pub fn link(sources: &[Source], options: &Options) -> Outcome<Vec<u8>> {
    let mut all = Vec::new();
    sources.iter().try_for_each(|source| candidates(source, &mut all))?;
    let taken = all.iter().zip(chosen(&all)).filter(|(_, is_taken)| *is_taken);
    let inputs: Vec<_> = taken.map(|(Candidate { name, object, .. }, _)| gfxasm_link::Input { name, object }).collect();
    gfxasm_link::link(&inputs, options).map_err(|errors| {
        errors.messages.iter().for_each(failure::error);
        Failure::Reported
    })
}

pub fn run(args: Args) -> Outcome {
    let inputs = args.files.iter().map(Input::open).collect::<Outcome<Vec<_>>>()?;
    let sources: Vec<_> =
        inputs.iter().map(|input| Source { name: input.name(), bytes: input.bytes(), is_whole: false }).collect();
    let options = Options {
        no_undefined: args.no_undefined,
        collect_garbage: args.gc_sections,
        build_id: args.build_id.then_some(BuildId::Hash(BUILD_ID_SIZE)),
        symbol_table: !args.strip_all,
        strip_debug: args.strip_all,
        ..Options::default()
    };
    Output::save(args.output, link(&sources, &options)?)
}
