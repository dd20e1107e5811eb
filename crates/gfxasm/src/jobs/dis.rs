//! `dis`: code to source.

use std::io::Write;
use std::path::PathBuf;

use gfxasm_analysis::Checker;
use gfxasm_disasm::{Annotator, KernelFilter, Options, Raw, disassemble, disassemble_raw};
use gfxasm_target::{Error as TargetError, Settings, TargetId};

use super::annotate::{self, Annotations};
use super::verify::round_trip;
use crate::{Error, Input, ReportOptions, Result};

/// Below this size a second thread costs more than it saves.
const THREADED_SIZE: usize = 1 << 18;

/// The source of a file up to this size is assembled as a test, since that takes no time that anybody notices. That of
/// a larger one is only if the file is unusual: each of its instructions has been read back anyway.
const TRIED_SIZE: usize = 1 << 14;

/// The options of [`Input::disassemble`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct DisassembleOptions {
    /// Before gfx10: the kind of image, such as `2d` or `cube`, whose length of address is shown.
    pub image_dim: Option<String>,
    /// For bare code: the address of its first byte, which labels are named after.
    pub base_address: u64,
    /// For bare code: how many of its bytes are instructions. The rest is data.
    pub code_size: Option<usize>,
    /// Add comments: the registers at entry, the arguments that loads read, loops with their bounds, source lines, what
    /// each wait retires, and how many registers are live. The source assembles to the same bytes.
    pub annotate: bool,
    /// With `annotate`: the text of source lines may be read from under these directories. Without any, the comments
    /// have only the files' names and the lines' numbers.
    pub source_directories: Vec<PathBuf>,
}

impl Input {
    /// `gfxasm dis`: writes source that assembles back to the one chosen code object, or to its chosen kernels.
    ///
    /// ```
    /// let mut loader = gfxasm::Loader::new();
    /// loader.target("gfx942".parse()?).raw(gfxasm::RawForm::Hex);
    /// let mut source = Vec::new();
    /// loader.read("dump", "7e000280 bf810000").disassemble(&Default::default(), &mut source)?;
    /// assert!(String::from_utf8_lossy(&source).contains("v_mov_b32_e32 v0, 0"));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn disassemble(&self, options: &DisassembleOptions, out: &mut dyn Write) -> Result<()> {
        let image_dim = options.image_dim.as_deref().map(str::parse).transpose().map_err(Error::argument)?;
        let threads = |size| if size < THREADED_SIZE { 1 } else { self.loader.thread_count() };
        let (name, result) = if let Some((target, bytes)) = self.loader.assembler.target.zip(self.raw_code()?) {
            let settings = self.reading_settings(target.0)?;
            let code_size = options.code_size.unwrap_or(bytes.len());
            let raw = Raw { bytes: &bytes, address: options.base_address, code_size };
            let remarks = options.annotate.then(|| annotate::of_bare_code(raw, &settings));
            let annotator = remarks.as_ref().map(|remarks| |_, address| annotate::remark_at(remarks, address));
            let annotator = annotator.as_ref().map(|annotator| annotator as Annotator);
            let options = Options { image_dim, annotator, threads: threads(bytes.len()), ..Options::default() };
            (self.name().to_owned(), disassemble_raw(raw, &settings, &options, out))
        } else {
            let chosen = self.chosen()?;
            let object = chosen.single()?;
            let own = || Some(gfxasm_container::target_of_code(&object.bytes)?.processor);
            let target = chosen.read_as().or_else(own).map(TargetId::new);
            let settings = target.map(|target| self.reading_settings(target)).transpose()?;
            let filter = chosen.selection.kernels.as_ref().map(|pattern| |name: &[u8]| pattern.matches(name));
            let (processor, wave) = (chosen.read_as(), settings.and_then(|settings| settings.stated_wave()));
            let reading = gfxasm_analysis::Options { processor, wave, ..Default::default() };
            let checker = options.annotate.then(|| Checker::new(&object.bytes, &reading)).transpose();
            let checker = checker.map_err(|why| chosen.fault(object.entry, why))?;
            let source_directories = options.source_directories.clone();
            let files = ReportOptions { source_directories, ..ReportOptions::default() }.source_files()?;
            let annotations = checker.as_ref().map(|checker| Annotations::new(checker, files));
            let annotator = annotations.as_ref().map(|all| |section, address| all.at(section, address));
            let options = Options {
                processor,
                wave,
                annotator: annotator.as_ref().map(|annotator| annotator as Annotator),
                kernels: filter.as_ref().map(|filter| filter as KernelFilter),
                image_dim,
                threads: threads(object.bytes.len()),
            };
            let mut result = disassemble(&object.bytes, &options, out);
            if let Ok(report) = &mut result
                && filter.is_none()
            {
                let trial = || round_trip(&object.bytes, options.processor, options.threads).map(drop);
                warn_if_inexact(report, object.bytes.len(), trial);
            }
            (chosen.name(object.entry), result)
        };
        match result {
            Ok(report) => self.warn(&name, report.warnings),
            Err(gfxasm_disasm::Error::Output(error)) => return Err(error.into()),
            Err(error) => return Err(Error::in_file(name, error)),
        }
        Ok(())
    }

    fn reading_settings(&self, target: TargetId) -> Result<Settings> {
        let settings = self.loader.assembler.with_features(Settings::hsa(target))?;
        match target.processor.has_wave(settings.wave()) {
            true => Ok(settings),
            false => Err(Error::argument(TargetError::LacksWave(target.processor, settings.wave()))),
        }
    }
}

/// Runs the `trial` of a file's source where that is worth it, and adds a warning if it fails.
fn warn_if_inexact(
    report: &mut gfxasm_disasm::SourceReport,
    size: usize,
    trial: impl FnOnce() -> std::result::Result<(), String>,
) {
    if (report.is_unusual || size <= TRIED_SIZE)
        && let Err(why) = trial()
    {
        report.warnings.push(format!("this source does not give the file back exactly: {why}"));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// No file is known whose source is wrong, so this spoils the source.
    #[test]
    fn a_source_that_does_not_give_the_file_back_is_warned_of() {
        let file = crate::assemble(".amdgcn_target \"amdgcn-amd-amdhsa--gfx942\"\ns_nop 1\ns_endpgm").unwrap();
        let (elf, mut source) = (gfxasm_codeobj::Elf::parse(&file).unwrap(), Vec::new());
        let report = disassemble(&file, &Options::default(), &mut source).unwrap();
        let warnings = |line: &str, size: usize, is_unusual: bool| {
            let source = String::from_utf8_lossy(&source).replace("s_nop 1", line);
            let mut report = gfxasm_disasm::SourceReport { is_unusual, ..report.clone() };
            warn_if_inexact(&mut report, size, || crate::jobs::verify::assembles_to(source.as_bytes(), &elf, 1));
            report.warnings.concat()
        };
        assert_eq!(warnings("s_nop 1", file.len(), true), "");
        let different = warnings("s_nop 2", TRIED_SIZE, false);
        assert!(different.starts_with("this source does not give the file back exactly: it comes back different"));
        assert!(different.contains("(.text+0x0)"), "{different}");
        assert!(warnings("s_nap 1", file.len(), false).contains("exactly: its source does not assemble"));
        assert_eq!(warnings("s_nop 2", TRIED_SIZE + 1, true), different);
        assert_eq!(warnings("s_nop 2", TRIED_SIZE + 1, false), "");
    }
}
