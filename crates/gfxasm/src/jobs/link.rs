//! `link`: relocatable objects, and the members of archives that they need, to one loadable object.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use gfxasm_codeobj::consts::STB_WEAK;
use gfxasm_codeobj::{Elf, Object, Place, Printable};
use gfxasm_container::Container;
use gfxasm_link::{BuildId, Options};

use crate::{Error, Input, Output, Result};

/// The size of a build ID where nothing chooses one.
pub const BUILD_ID_SIZE: usize = 20;

/// The options of [`Input::link`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct LinkOptions {
    /// Refuse symbols that no input defines.
    pub no_undefined: bool,
    /// Leave out the sections that no exported symbol reaches.
    pub gc_sections: bool,
    /// Add a note with a hash of the file.
    pub build_id: bool,
    /// Leave out debug data and the symbol table.
    pub strip_all: bool,
}

impl Input {
    /// `gfxasm link`: a loadable code object from relocatable ones, archives of them, and sources.
    ///
    /// ```
    /// let mut loader = gfxasm::Loader::new();
    /// loader.target("gfx942".parse()?);
    /// let user = loader.read("a.s", ".hidden f\ns_add_u32 s0, s0, f@rel32@lo+4");
    /// let inputs = [user, loader.read("b.s", ".globl f\nf: s_endpgm")];
    /// assert!(gfxasm::Input::link(&inputs, &Default::default()).is_ok());
    /// assert!(gfxasm::Input::link(&inputs[..1], &Default::default()).is_err());
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn link(inputs: &[Input], options: &LinkOptions) -> Result<Vec<u8>> {
        let binaries = inputs.iter().map(Input::relocatable).collect::<Result<Vec<_>>>()?;
        let options = Options {
            no_undefined: options.no_undefined,
            collect_garbage: options.gc_sections,
            build_id: options.build_id.then_some(BuildId::Hash(BUILD_ID_SIZE)),
            symbol_table: !options.strip_all,
            strip_debug: options.strip_all,
            ..Options::default()
        };
        link_files(inputs.iter().zip(&binaries).map(|(input, bytes)| (input.name(), &bytes[..], false)), &options)
    }

    fn relocatable(&self) -> Result<Cow<'_, [u8]>> {
        if !self.is_source() || self.bytes().is_empty() {
            return Ok(self.bytes().into());
        }
        let mut source = self.clone();
        source.loader.assembler.output(Output::Relocatable);
        Ok(source.assemble()?.bytes.into())
    }
}

/// Links files, each given as its name, its bytes, and for an archive whether all of its members are taken, and not
/// only those that define a missing symbol.
pub fn link_files<'a>(files: impl Iterator<Item = (&'a str, &'a [u8], bool)>, options: &Options) -> Result<Vec<u8>> {
    let mut all = Vec::new();
    for (name, bytes, is_whole) in files {
        if !bytes.starts_with(b"!<") {
            all.push(Candidate::read(name.to_owned(), bytes, true)?);
            continue;
        }
        let mut seen = HashSet::new();
        for package in Container::parse(bytes).map_err(|error| Error::in_file(name, error))?.packages {
            if let Some((member, range)) = package.member.filter(|(_, range)| seen.insert(range.start)) {
                let member_bytes = &bytes[package.section.map_or(package.range, |_| range)];
                all.push(Candidate::read(format!("{name}({})", Printable(&member)), member_bytes, is_whole)?);
            }
        }
    }
    let taken = all.iter().zip(needed(&all)).filter(|(_, is_taken)| *is_taken);
    let inputs: Vec<_> =
        taken.map(|(Candidate { name, object, .. }, _)| gfxasm_link::LinkInput { name, object }).collect();
    gfxasm_link::link(&inputs, options).map_err(|errors| Error::several(errors.messages))
}

struct Candidate<'a> {
    name: String,
    object: Object<'a>,
    is_taken: bool,
}

impl<'a> Candidate<'a> {
    fn read(name: String, bytes: &'a [u8], is_taken: bool) -> Result<Candidate<'a>> {
        if bytes.starts_with(b"BC\xc0\xde") {
            return Err(Error::in_file(name, "this is LLVM bitcode; compile it without -flto"));
        }
        let object = Elf::parse(bytes).and_then(|elf| Object::read(&elf));
        Ok(Candidate { object: object.map_err(|error| Error::in_file(&name, error))?, name, is_taken })
    }
}

/// Which candidates are linked: those taken already, and the first member that defines each symbol that they lack.
fn needed(all: &[Candidate]) -> Vec<bool> {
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
