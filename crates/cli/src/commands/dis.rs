//! `gfxasm dis`.

use std::borrow::Cow;
use std::path::PathBuf;

use gfxasm_disasm::{Error, ImageDim, KernelFilter, Options, Raw, Report, disassemble, disassemble_raw, parse_hex};
use gfxasm_target::{Processor, Settings, TargetId, Wave};

use crate::flags::{Choice, Jobs, TargetFlags};
use crate::objects::Objects;
use crate::{Context, Failure, Input, Outcome, Output, failure};

/// Write source that assembles back to the same bytes
#[derive(clap::Parser)]
#[command(after_help = "Examples:\n  gfxasm dis kernel.co -o kernel.s\n  \
    gfxasm dis librocblas.so --mcpu gfx942 --kernel '*gemv*'\n  gfxasm dis --raw --mcpu gfx1100 shader.hex")]
pub struct Args {
    /// A code object or a file that holds some, or - for standard input
    file: PathBuf,
    /// Where to write [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    choice: Choice,
    /// Read bare instruction bytes, or hexadecimal text that spells them
    #[arg(long, requires = "mcpu", conflicts_with_all = ["kernel", "object"])]
    raw: bool,
    /// With --raw: the input is hexadecimal text [default: if it reads as such]
    #[arg(long, requires = "raw", conflicts_with = "binary")]
    hex: bool,
    /// With --raw: the input is bytes, even if it reads as hexadecimal text
    #[arg(long, requires = "raw")]
    binary: bool,
    /// With --raw: the address of the first byte, which labels are named after
    #[arg(long, requires = "raw", value_name = "ADDRESS", value_parser = parse_number, visible_alias = "base-address")]
    base: Option<u64>,
    /// With --raw: how many bytes are code; the rest is data
    #[arg(long, requires = "raw", value_name = "BYTES", value_parser = parse_number, visible_alias = "code-length")]
    code_size: Option<u64>,
    /// Before gfx10: show image addresses as long as this kind of image has them (1d, 2d, 3d, cube, 2d_array...)
    #[arg(long, value_name = "KIND")]
    image_dim: Option<ImageDim>,
    #[command(flatten)]
    jobs: Jobs,
}

/// Below this size a second thread costs more than it saves.
const THREADED_SIZE: usize = 1 << 18;

fn parse_number(text: &str) -> Result<u64, String> {
    let number = text.strip_prefix("0x").map_or_else(|| text.parse(), |digits| u64::from_str_radix(digits, 16));
    number.map_err(|_| "expected a number, in decimal or after 0x".into())
}

/// `settings` with what `--mattr` and `--wave` say.
fn with_flags(mut settings: Settings, flags: &TargetFlags) -> Outcome<Settings> {
    if let Some(error) = settings.apply_attributes(&flags.mattr.join(",")).first() {
        return Err(Failure::usage(format!("--mattr: {error}")));
    }
    flags.wave.inspect(|&wave| settings.set_wave(wave));
    if !settings.processor().has_wave(settings.wave()) {
        return Err(Failure::usage(gfxasm_target::Error::LacksWave(settings.processor(), settings.wave())));
    }
    Ok(settings)
}

/// The wave size that the flags give to code whose file states none.
fn stated_wave(flags: &TargetFlags, file: &[u8], processor: Option<Processor>) -> Outcome<Option<Wave>> {
    let processor = processor.or_else(|| Some(gfxasm_container::target_of_code(file)?.processor));
    let settings = processor.map(|processor| with_flags(Settings::hsa(TargetId::new(processor)), flags)).transpose()?;
    Ok(settings.and_then(|settings| settings.stated_wave()))
}

impl Args {
    fn options(&self, size: usize) -> Options<'static> {
        let threads = if size < THREADED_SIZE { 1 } else { self.jobs.threads() };
        Options { image_dim: self.image_dim, threads, ..Options::default() }
    }

    fn write(&self, name: &str, write: impl FnOnce(&mut Output) -> Result<Report, Error>) -> Outcome {
        let mut output = Output::create_or_stdout(self.output.as_deref())?;
        output.colour_source();
        let report = match write(&mut output) {
            Ok(report) => report,
            Err(Error::Output(error)) => return Err(error.into()),
            Err(error) => return Err(error).in_file(name),
        };
        output.finish()?;
        report.warnings.iter().for_each(|warning| failure::warning(format_args!("{name}: {warning}")));
        Ok(())
    }

    fn raw_bytes<'a>(&self, input: &'a Input) -> Outcome<Cow<'a, [u8]>> {
        let bytes = input.bytes();
        let is_text = || bytes.iter().all(|&byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
        match self.hex || (!self.binary && is_text()) {
            true if self.hex => parse_hex(bytes).map(Cow::from).in_file(input.name()),
            // A few instructions can happen to be printable. A page of them cannot.
            true => match parse_hex(bytes) {
                Ok(spelled) if !spelled.is_empty() => Ok(spelled.into()),
                Err(why) if bytes.len() > 64 => {
                    Err(format!("{why}; --binary reads the input as bytes")).in_file(input.name())
                }
                _ => Ok(bytes.into()),
            },
            false => Ok(bytes.into()),
        }
    }
}

pub fn run(args: Args) -> Outcome {
    let input = Input::open(&args.file)?;
    if let Some(id) = args.target.target_id()?.filter(|_| args.raw) {
        let (settings, bytes) = (with_flags(Settings::hsa(id), &args.target)?, args.raw_bytes(&input)?);
        let code_size = args.code_size.map_or(bytes.len(), |size| size as usize);
        let raw = Raw { bytes: &bytes, address: args.base.unwrap_or(0), code_size };
        return args.write(input.name(), |output| disassemble_raw(raw, &settings, &args.options(bytes.len()), output));
    }
    let objects = Objects::of(&input, args.choice.selection(args.target.mcpu.as_deref())?, args.jobs)?;
    let object = objects.single()?;
    let pattern = objects.selection.kernels.as_ref().map(|pattern| |name: &[u8]| pattern.matches(name));
    let processor = objects.read_as().map(|id| id.processor);
    let options = Options {
        processor,
        wave: stated_wave(&args.target, &object.bytes, processor)?,
        kernels: pattern.as_ref().map(|matches| matches as KernelFilter),
        ..args.options(object.bytes.len())
    };
    args.write(&objects.name(object.entry), |output| disassemble(&object.bytes, &options, output))
}
