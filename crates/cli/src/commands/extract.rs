//! `gfxasm extract`.

use std::path::{Path, PathBuf};
use std::{fs, io};

use crate::flags::ReadingFlags;
use crate::{Destination, Outcome};

/// Write each code object in a file to a file of its own
#[derive(clap::Parser)]
#[command(after_help = "Example:\n  gfxasm extract librocsparse.so --mcpu gfx90a:xnack- -o objects")]
pub struct ExtractCommand {
    /// A bundle, an archive, a host file or a source; or - for standard input
    file: PathBuf,
    /// The directory to write to, made if need be; - writes the one chosen object to standard output
    #[arg(short, long, value_name = "DIR")]
    output: PathBuf,
    #[command(flatten)]
    reading: ReadingFlags,
}

impl ExtractCommand {
    pub fn run(self) -> Outcome {
        let input = self.reading.open(&self.file)?;
        if self.output == Path::new("-") {
            return Destination::print(input.object_bytes()?);
        }
        let save = |name: &str, bytes: &[u8]| {
            let refusal = |error| io::Error::other(format!("cannot make {}: {error}", self.output.display()));
            fs::create_dir_all(&self.output).map_err(refusal)?;
            let path = self.output.join(name);
            Destination::save(&path, bytes).map(|()| path)
        };
        let mut names = Destination::stdout()?;
        Ok(input.extract(save, |path| names.write_aside(format!("{}\n", path.display())))?)
    }
}
