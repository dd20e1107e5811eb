//! The flags that say how to read an input, which the commands share. Take them with `#[command(flatten)]`.

use std::path::PathBuf;

use gfxasm::{Assembler, Loader, Preprocessing, RawForm, Wave};

use crate::{Failure, Outcome, input, limits};

// The target, and what else a source needs. (A doc comment here would become the help of each command.)
#[derive(clap::Args)]
#[command(next_help_heading = "Target and source")]
pub struct SourceFlags {
    /// The processor and its features, such as gfx90a:xnack-; in a container, the device to choose code for
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    /// The wave size, where the file does not state it
    #[arg(long, value_name = "32|64", value_parser = parse_wave)]
    wave: Option<Wave>,
    /// Features as LLVM spells them, such as +wavefrontsize64,-xnack
    #[arg(long, value_name = "FEATURES", allow_hyphen_values = true)]
    mattr: Vec<String>,
    /// Look for included files here too (may be repeated)
    #[arg(short = 'I', long = "include-dir", value_name = "DIR")]
    include_directories: Vec<PathBuf>,
    /// Define a symbol, or a macro where the source is preprocessed; without a value it is 1 (may be repeated)
    #[arg(short = 'D', long = "defsym", value_name = "NAME=VALUE")]
    definitions: Vec<String>,
    /// Whether the source goes through the C preprocessor [default: if it is a .S file with directives]
    #[arg(short = 'x', long, value_name = "LANGUAGE", value_parser = ["assembler", "assembler-with-cpp"])]
    language: Option<String>,
    /// The triple, where the source does not state it [default: amdgcn-amd-amdhsa]
    #[arg(long, value_name = "TRIPLE")]
    triple: Option<String>,
    /// The HSA code object version, from 2 to 6, where the source does not state it
    #[arg(long, value_name = "N")]
    code_object_version: Option<u8>,
    /// Leave what the source assembles to relocatable, without linking it
    #[arg(short = 'c', long)]
    relocatable: bool,
    /// Read macros as LLVM 15 does: after .altmacro, parameters still need their backslash
    #[arg(long)]
    llvm15_macros: bool,
    /// Raise a limit on the source, which the error for exceeding it names (may be repeated)
    #[arg(long, value_name = "NAME=N")]
    limit: Vec<String>,
}

// Which code of a container to work on.
#[derive(clap::Args, Default)]
#[command(next_help_heading = "Choosing code")]
pub struct ChoiceFlags {
    /// Only kernels whose name matches, mangled or demangled (may be repeated)
    #[arg(long, value_name = "GLOB")]
    pub kernel: Vec<String>,
    /// Only the code object that `gfxasm info` lists with this number
    #[arg(long, value_name = "N")]
    pub object: Option<usize>,
    /// How many threads to use [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = thread_counts())]
    pub jobs: Option<u16>,
}

// All that a command which reads code takes.
#[derive(clap::Args)]
pub struct ReadingFlags {
    #[command(flatten)]
    source: SourceFlags,
    #[command(flatten)]
    choice: ChoiceFlags,
    /// Read bare instruction bytes, or hexadecimal text that spells them
    #[arg(long, requires = "mcpu", conflicts_with_all = ["kernel", "object"])]
    raw: bool,
    /// With --raw: the input is hexadecimal text [default: if it reads as such]
    #[arg(long, requires = "raw", conflicts_with = "binary")]
    hex: bool,
    /// With --raw: the input is bytes, even if it reads as hexadecimal text
    #[arg(long, requires = "raw")]
    binary: bool,
}

pub fn thread_counts() -> clap::builder::RangedI64ValueParser<u16> {
    clap::value_parser!(u16).range(1..=i64::from(limits::THREADS))
}

pub fn parse_wave(text: &str) -> Result<Wave, &'static str> {
    match text {
        "32" => Ok(Wave::Wave32),
        "64" => Ok(Wave::Wave64),
        _ => Err("a wave has 32 or 64 lanes"),
    }
}

pub fn parse_number(text: &str) -> Result<u64, String> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    number.map_err(|_| "expected a number, in decimal or after 0x".into())
}

pub fn set_mcpu(assembler: &mut Assembler, text: &str) -> Outcome {
    assembler.parse_target(text).map(drop).map_err(|error| Failure::usage(format!("--mcpu: {error}")))
}

impl SourceFlags {
    pub fn loader(&self) -> Outcome<Loader> {
        let mut assembler = Assembler::new();
        assembler.file_access(true).features(&self.mattr.join(",")).llvm15_macros(self.llvm15_macros);
        self.mcpu.iter().try_for_each(|text| set_mcpu(&mut assembler, text))?;
        self.triple.iter().try_fold(&mut assembler, |assembler, triple| assembler.triple(triple))?;
        self.limit.iter().try_fold(&mut assembler, |assembler, text| assembler.limit(text))?;
        self.include_directories.iter().fold(&mut assembler, Assembler::include_directory);
        self.wave.into_iter().fold(&mut assembler, Assembler::wave);
        self.code_object_version.into_iter().fold(&mut assembler, Assembler::code_object_version);
        if self.relocatable {
            assembler.output(gfxasm::Output::Relocatable);
        }
        let mut loader = Loader::from(assembler);
        self.definitions.iter().fold(&mut loader, Loader::define).on_event(input::show);
        loader.preprocessing(match self.language.as_deref() {
            None => Preprocessing::ByName,
            Some("assembler") => Preprocessing::Never,
            Some(_) => Preprocessing::Always,
        });
        Ok(loader)
    }
}

impl ChoiceFlags {
    pub fn narrow(&self, mut loader: Loader) -> Loader {
        loader.threads(self.jobs.map_or(0, usize::from));
        self.kernel.iter().fold(&mut loader, Loader::kernel);
        self.object.into_iter().fold(&mut loader, Loader::object);
        loader
    }
}

impl ReadingFlags {
    pub fn loader(&self) -> Outcome<Loader> {
        let mut loader = self.choice.narrow(self.source.loader()?);
        match (self.raw, self.hex, self.binary) {
            (false, ..) => &mut loader,
            (_, true, _) => loader.raw(RawForm::Hex),
            (_, _, true) => loader.raw(RawForm::Binary),
            _ => loader.raw(RawForm::Either),
        };
        Ok(loader)
    }

    pub fn open(&self, path: &std::path::Path) -> Outcome<gfxasm::Input> {
        Ok(input::open(&self.loader()?, path)?)
    }
}
