//! The files that the benchmark reads, each made when it is first needed.

use std::path::{Path, PathBuf};

use crate::Result;
use crate::call::Call;
use crate::llvm::Llvm;
use crate::program::{self, Chip};
use crate::workspace::Scratch;

/// About what one translation unit of a maths library has.
const KERNELS: usize = 600;
const KERNEL_LENGTH: usize = 560;
/// With labels, descriptors and metadata, these come to more than 50,000 lines.
const EDITED_INSTRUCTIONS: usize = 48_000;
const LARGE_KERNELS: usize = 4 * KERNELS;

pub struct Inputs {
    pub gfxasm: Call,
    pub llvm: Llvm,
    pub scratch: Scratch,
    /// The user's code object, which stands for all generated ones.
    pub given: Option<PathBuf>,
    pub made: Vec<Input>,
}

pub struct Input {
    pub title: String,
    pub path: PathBuf,
    pub instructions: usize,
}

/// The text of each instruction in a listing.
pub fn listed(listing: &str) -> impl Iterator<Item = &str> {
    listing.lines().filter_map(|line| Some(line.strip_prefix('\t')?.split_once("// ")?.0.trim_end()))
}

fn generated(chip: Chip, kernels: usize) -> String {
    program::source(chip, &program::kernels(chip, kernels, KERNEL_LENGTH, 0))
}

impl Inputs {
    pub fn new(gfxasm: Call, llvm: Llvm, given: Option<PathBuf>) -> Result<Inputs> {
        Ok(Inputs { gfxasm, llvm, scratch: Scratch::new("bench")?, given, made: Vec::new() })
    }

    pub fn object(&mut self, chip: Chip) -> Result<PathBuf> {
        self.object_of(chip, KERNELS, &format!("The {} code object", chip.name))
    }

    pub fn large_object(&mut self) -> Result<PathBuf> {
        self.object_of(Chip::GFX908, LARGE_KERNELS, "The large object")
    }

    /// What `dis` writes for the large object.
    pub fn large_source(&mut self) -> Result<PathBuf> {
        let (object, source) = (self.large_object()?, self.scratch.path("large.s"));
        self.gfxasm.word("dis").word(object).word("-o").word(&source).output()?;
        Ok(source)
    }

    fn object_of(&mut self, chip: Chip, kernels: usize, title: &str) -> Result<PathBuf> {
        let name = format!("{}-{kernels}", chip.name);
        let path = self.given.clone().unwrap_or_else(|| self.scratch.path(&format!("{name}.co")));
        if self.made.iter().any(|input| input.path == path) {
            return Ok(path);
        }
        if self.given.is_some() {
            return self.note(format!("{} (not generated)", path.display()), &path, &path);
        }
        let source = self.scratch.write(&format!("{name}.s"), generated(chip, kernels))?;
        self.gfxasm.word("as").word(source).word("-o").word(&path).output()?;
        self.note(format!("{title}, {} kernels", super::grouped(kernels)), &path, &path)
    }

    /// Instructions alone, with numbers for branch targets, as a listing has them.
    pub fn instructions(&mut self) -> Result<PathBuf> {
        let chip = Chip::GFX908;
        let (source, object) =
            (self.scratch.write("whole.s", generated(chip, KERNELS))?, self.scratch.path("whole.co"));
        self.gfxasm.word("as").word(source).word("-o").word(&object).output()?;
        let listing = self.gfxasm.words("objdump -d").word(object).output()?;
        let text: String = listed(&listing).flat_map(|line| ["\t", line, "\n"]).collect();
        self.source("Plain instructions", "instructions.s", chip.name, &text)
    }

    pub fn compiled(&mut self) -> Result<PathBuf> {
        self.source("Compiler output", "compiler-output.s", "gfx1100", &generated(Chip::GFX1100, KERNELS))
    }

    pub fn edited_source(&mut self, kernels: usize) -> Result<PathBuf> {
        let chip = Chip::GFX908;
        // The instances of a template grow in length, and the first has a quarter of their average.
        let length = if kernels == 1 { 4 * EDITED_INSTRUCTIONS } else { EDITED_INSTRUCTIONS / kernels };
        let text = program::source(chip, &program::kernels(chip, kernels, length, 0));
        let title = format!("The edited source of {kernels} kernel{}", if kernels == 1 { "" } else { "s" });
        self.source(&title, &format!("edited-{kernels}.s"), chip.name, &text)
    }

    pub fn macros(&mut self) -> Result<PathBuf> {
        self.source("Macros", "macros.s", "gfx90a", include_str!("macros.s"))
    }

    pub fn small_kernel(&mut self) -> Result<PathBuf> {
        self.source("The small kernel", "small.s", "gfx90a", include_str!("small.s"))
    }

    fn source(&mut self, title: &str, name: &str, processor: &str, text: &str) -> Result<PathBuf> {
        let (path, object) = (self.scratch.write(name, text)?, self.scratch.path("counted.o"));
        self.gfxasm.words("as -c --mcpu").word(processor).word(&path).word("-o").word(&object).output()?;
        self.note(format!("{title}, for {processor}"), &path, &object)
    }

    /// Records an input for the table of sizes. `object` has its instructions.
    fn note(&mut self, title: String, path: &Path, object: &Path) -> Result<PathBuf> {
        if self.made.iter().all(|input| input.path != path) {
            let instructions = listed(&self.gfxasm.words("objdump -d").word(object).output()?).count();
            self.made.push(Input { title, path: path.into(), instructions });
        }
        Ok(path.into())
    }
}
