//! `gfxasm verify`.

use std::path::PathBuf;

use gfxasm_asm::{Product, Severity};
use gfxasm_codeobj::{Elf, Printable};
use gfxasm_disasm::{Options, Report, disassemble};
use gfxasm_parallel as parallel;
use gfxasm_target::Processor;

use crate::flags::{Choice, Jobs, parse_mcpu};
use crate::objects::Objects;
use crate::{Context, Failure, Input, Outcome, Output};

/// Prove that each code object comes back byte for byte from its source
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm verify librocblas.so kernels/*.co")]
pub struct Args {
    /// Code objects, or files that hold some
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Only the code objects that run on this device; for a bare code object, what to read it as
    #[arg(long, value_name = "TARGET-ID")]
    mcpu: Option<String>,
    #[command(flatten)]
    choice: Choice,
    /// Print a line for each code object
    #[arg(short, long)]
    verbose: bool,
    #[command(flatten)]
    jobs: Jobs,
}

/// The source, the object and the file that is made again, for each byte of a code object.
const HEAP_PER_BYTE: usize = 8;

type Verdict = Result<Report, String>;

#[derive(Default)]
struct Tally {
    objects: u64,
    code_bytes: u64,
    spelled_bytes: u64,
}

impl Tally {
    fn add(&mut self, other: &Tally) {
        self.objects += other.objects;
        self.code_bytes += other.code_bytes;
        self.spelled_bytes += other.spelled_bytes;
    }

    fn line(&self, name: &str) -> String {
        // Rounded down, so that 100% means all.
        let share = (u128::from(self.spelled_bytes) * 100_000).checked_div(self.code_bytes.into()).unwrap_or(100_000);
        let objects = if self.objects == 1 {
            "1 code object comes".to_owned()
        } else {
            format!("{} code objects come", self.objects)
        };
        let (bytes, whole, part) = (self.code_bytes, share / 1000, share % 1000);
        format!(
            "{name}: {objects} back exactly; {whole}.{part:03}% of {bytes} bytes of code is spelled as instructions\n"
        )
    }
}

/// Says where two files first differ.
fn difference(elf: &Elf, rebuilt: &[u8]) -> String {
    let offset = elf.bytes.iter().zip(rebuilt).take_while(|(old, new)| old == new).count() as u64;
    let holds = |section: &&gfxasm_codeobj::ElfSection| offset.wrapping_sub(section.offset) < section.data.len() as u64;
    let place = elf
        .sections
        .iter()
        .find(holds)
        .map(|section| format!(" ({}+{:#x})", Printable(section.name), offset - section.offset));
    format!(
        "it comes back different from offset {offset:#x}{}, with {} bytes for {}",
        place.unwrap_or_default(),
        rebuilt.len(),
        elf.bytes.len()
    )
}

fn round_trip(file: &[u8], processor: Option<Processor>, threads: usize) -> Verdict {
    let elf = Elf::parse(file).map_err(|error| error.to_string())?;
    let mut source = Vec::with_capacity(3 * file.len());
    let report = disassemble(file, &Options { processor, threads, ..Options::default() }, &mut source)
        .map_err(|error| error.to_string())?;
    let product = if elf.is_relocatable() { Product::Relocatable } else { Product::Loadable };
    let options = gfxasm_asm::Options { product, file_access: false, ..gfxasm_asm::Options::new("source") };
    let assembly = gfxasm_asm::assemble(&source, &options);
    if let Some(error) = assembly.diagnostics.iter().find(|diagnostic| diagnostic.severity == Severity::Error) {
        return Err(format!("its source does not assemble:\n{}", error.to_string().trim_end()));
    }
    if assembly.output != file {
        return Err(difference(&elf, &assembly.output));
    }
    Ok(report)
}

impl Args {
    /// Adds the objects that pass to `tally`. If the input is a bare code object, its `verdict` may be known already.
    fn verify(&self, input: &Input, verdict: Option<Verdict>, tally: &mut Tally) -> Outcome {
        let objects = Objects::of(input, self.choice.selection(self.mcpu.as_deref())?, self.jobs)?;
        let (processor, verdict) =
            (objects.read_as().map(|id| id.processor), verdict.filter(|_| objects.container.is_bare()));
        let threads = objects.threads_in_each();
        let work = |object: &gfxasm_container::Object| {
            let verdict = verdict.clone().unwrap_or_else(|| round_trip(&object.bytes, processor, threads));
            verdict.in_file(objects.name(object.entry))
        };
        objects.for_each(HEAP_PER_BYTE, work, |entry, Report { code_bytes, spelled_bytes, .. }| {
            let own = Tally { objects: 1, code_bytes, spelled_bytes };
            tally.add(&own);
            if self.verbose && !objects.container.is_bare() {
                Output::print(own.line(&objects.name(entry)))
            } else {
                Ok(())
            }
        })?;
        Output::print(tally.line(input.name()))
    }
}

pub fn run(args: Args) -> Outcome {
    let processor = args.mcpu.as_deref().map(parse_mcpu).transpose()?.map(|id| id.processor);
    // The objects in one container share the threads. So do several files that are bare code objects.
    let threads = if args.files.len() > 1 { args.jobs.threads() } else { 1 };
    let open = |path| {
        let input = Input::open(path);
        let bare = input.as_ref().ok().map(Input::bytes).filter(|bytes| threads > 1 && Elf::parse(bytes).is_ok());
        let size = bare.map(<[u8]>::len);
        ((input, size.is_some()), HEAP_PER_BYTE * size.unwrap_or(0))
    };
    let work = |(input, is_bare): (Outcome<Input>, bool)| {
        input.map(|input| (is_bare.then(|| round_trip(input.bytes(), processor, 1)), input))
    };
    let (mut total, mut failures) = (Tally::default(), 0);
    parallel::in_order_by_weight(args.files.iter().map(open), threads, work, |opened| -> Outcome {
        let mut tally = Tally::default();
        match opened.and_then(|(verdict, input)| args.verify(&input, verdict, &mut tally)) {
            Err(failure @ (Failure::Input(_) | Failure::Reported)) => failures += usize::from(failure.conclude() != 0),
            outcome => outcome?,
        }
        total.add(&tally);
        Ok(())
    })?;
    match (failures, args.files.len()) {
        (0, 1) => Ok(()),
        (0, _) => Output::print(total.line("total")),
        (_, 1) => Err(Failure::Reported),
        (_, files) => Err(Failure::input(format!("{failures} of {files} files failed"))),
    }
}
