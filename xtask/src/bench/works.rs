//! The jobs that both tools do. Each is prepared by running it, and refused if its output is wrong.

use std::fs;
use std::path::{Path, PathBuf};

use super::inputs::{Inputs, listed};
use crate::Result;
use crate::call::Call;
use crate::program::Chip;

pub struct Work {
    pub title: String,
    /// One after another.
    pub theirs: Vec<Call>,
    pub ours: Call,
    /// A file with what our command writes.
    pub output: PathBuf,
}

pub type Prepare = fn(&mut Inputs) -> Result<Work>;

fn require(holds: bool, otherwise: &str) -> Result {
    if holds { Ok(()) } else { Err(otherwise.into()) }
}

/// Our `command` on a code object, against LLVM's listing of it.
fn reading(inputs: &mut Inputs, chip: Chip, command: &str, title: &str) -> Result<Work> {
    let object = inputs.object(chip)?;
    let ours = inputs.gfxasm.words(command).word(&object);
    let output = inputs.scratch.write("output.txt", ours.attempt()?.stdout)?;
    let theirs = vec![inputs.llvm.tool("llvm-objdump")?.word("-d").word(&object)];
    Ok(Work { title: title.into(), theirs, ours, output })
}

pub fn listing(inputs: &mut Inputs, chip: Chip) -> Result<Work> {
    let which = if inputs.given.is_some() { "the".into() } else { format!("a {}", chip.name) };
    let work = reading(inputs, chip, "objdump -d", &format!("List {which} code object (`objdump -d`)"))?;
    let (theirs, ours) = (work.theirs[0].output()?, work.ours.output()?);
    require(listed(&ours).next().is_some() && listed(&theirs).eq(listed(&ours)), "the listings differ")?;
    Ok(work)
}

pub fn source(inputs: &mut Inputs) -> Result<Work> {
    let title = "Write source that assembles again (`dis`), against LLVM's listing";
    let (work, again) = (reading(inputs, Chip::GFX908, "dis", title)?, inputs.scratch.path("again.co"));
    let original = fs::read(inputs.object(Chip::GFX908)?)?;
    let is_relocatable = original.get(16) == Some(&1);
    let assemble = inputs.gfxasm.words(if is_relocatable { "as -c" } else { "as" });
    assemble.word(&work.output).word("-o").word(&again).output()?;
    require(fs::read(again)? == original, "the source assembles to another file")?;
    Ok(work)
}

pub fn check(inputs: &mut Inputs) -> Result<Work> {
    let work = reading(inputs, Chip::GFX908, "check", "Check waits and hazards (`check`), against LLVM's listing")?;
    let report = String::from_utf8(work.ours.word("--json").attempt()?.stdout)?.replace(' ', "");
    require(report.contains("\"complete\":true"), "the object could not be checked")?;
    require(inputs.given.is_some() || report.contains("\"errors\":0,"), "sound code has findings")?;
    Ok(work)
}

pub fn assembly(
    inputs: &mut Inputs,
    make: fn(&mut Inputs) -> Result<PathBuf>,
    processor: &str,
    title: &str,
) -> Result<Work> {
    let source = &make(inputs)?;
    let (wanted, output) = (inputs.scratch.path("theirs.o"), inputs.scratch.path("ours.o"));
    let [theirs, ours] = [(inputs.llvm.mc(), &wanted), (inputs.gfxasm.word("mc"), &output)].map(|(tool, object)| {
        let flags = format!("-triple=amdgcn-amd-amdhsa -mcpu={processor} -filetype=obj -o");
        tool.words(&flags).word(object).word(source)
    });
    theirs.output()?;
    ours.output()?;
    require(fs::read(wanted)? == fs::read(&output)?, "the objects differ")?;
    Ok(Work { title: title.into(), theirs: vec![theirs], ours, output })
}

pub fn small_kernel(inputs: &mut Inputs) -> Result<Work> {
    let source = inputs.small_kernel()?;
    let mut work = assembly(inputs, Inputs::small_kernel, "gfx90a", "Assemble and link one small kernel")?;
    let wanted = inputs.scratch.path("theirs.co");
    let link =
        inputs.llvm.tool("ld.lld")?.word("-shared").word(inputs.scratch.path("theirs.o")).word("-o").word(&wanted);
    link.output()?;
    work.theirs.push(link);
    work.output = inputs.scratch.path("ours.co");
    work.ours = inputs.gfxasm.word("as").word(source).word("-o").word(&work.output);
    work.ours.output()?;
    // Each linker signs the file, so only what is loaded can be the same.
    let dump = inputs.llvm.tool("llvm-objdump")?.words("-s -j .text -j .rodata");
    let loaded = |file: &Path| -> Result<Option<String>> {
        Ok(dump.word(file).output()?.split_once("Contents of").map(|(_, contents)| contents.into()))
    };
    let ours = loaded(&work.output)?;
    require(ours.is_some() && ours == loaded(&wanted)?, "the linked objects differ")?;
    Ok(work)
}
