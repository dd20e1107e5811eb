//! `check` and `check --fix`: what is wrong with code, and a source with the cures put in.

use std::io;
use std::sync::Arc;

use gfxasm_analysis::{Options, Report, Rule, SourceError, rules};

use crate::{Error, Finding, Input, Result};

/// A function's graph takes about this much memory for each byte of its code.
const HEAP_PER_BYTE: usize = 8;

/// The options of [`Input::check`] and [`Input::fix`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct CheckOptions {
    /// Also point out waits that are stricter than needed.
    pub advice: bool,
    /// Have [`Input::fix`] act on warnings too, and not only on errors.
    pub fix_warnings: bool,
    /// Also apply the cautions, as errors: the rules that only a compiler keeps.
    pub strict: bool,
    /// Leave out the findings that an earlier version had. [`Input::fix`] then cures only the new ones.
    pub baseline: Option<Baseline>,
    allowed: Vec<&'static Rule>,
}

pub(crate) fn rules_named(name: &str) -> Result<Vec<&'static Rule>> {
    let unknown = || Error::argument(format_args!("there is no rule `{name}`; `gfxasm check --list-rules` lists them"));
    Some(rules::named(name)).filter(|rules| !rules.is_empty()).ok_or_else(unknown)
}

impl CheckOptions {
    /// Leaves a rule out, and those that were split from it. It is an error if there is none of this name.
    pub fn allow(&mut self, rule: &str) -> Result<&mut CheckOptions> {
        self.allowed.extend(rules_named(rule)?);
        Ok(self)
    }

    /// Every rule with its level and what it finds, as tables in Markdown.
    pub fn rule_tables() -> String {
        gfxasm_analysis::output::rule_tables()
    }
}

/// The findings of an earlier version of some code: see [`Input::baseline`]. Clones share them.
#[derive(Clone, Debug)]
pub struct Baseline(Arc<gfxasm_analysis::Baseline>);

/// What was found in one source or one code object. A [`FindingsWriter`](crate::FindingsWriter) prints it.
#[derive(Clone, Debug)]
pub struct Findings {
    /// What the input is called.
    pub(crate) file: String,
    /// The same with the entry of a container.
    pub(crate) name: String,
    pub(crate) report: Report,
}

impl Findings {
    /// The input's name, with the entry if it is a container.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// How many are errors.
    pub fn errors(&self) -> usize {
        self.report.count(gfxasm_analysis::Severity::Error)
    }

    /// By function and address.
    pub fn to_vec(&self) -> Vec<Finding> {
        Finding::all_in(&self.report)
    }
}

/// What [`Input::fix`] gives.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fixed {
    /// The new source, in the old one's encoding.
    pub source: Vec<u8>,
    /// How many lines were added.
    pub added: usize,
    /// How many lines were changed: waits that were tightened, and counts of registers.
    pub changed: usize,
    /// What is still found in the new source.
    pub remaining: Findings,
}

impl Input {
    /// `gfxasm check`: gives `each` what is found in the source, or in each chosen code object in turn. That something
    /// is found is no error.
    ///
    /// ```
    /// let source = "global_load_dword v1, v0, s[0:1]\nv_mov_b32 v2, v1\ns_endpgm\n";
    /// let input = gfxasm::Loader::new().target("gfx942".parse()?).read("k.s", source);
    /// let mut found = Vec::new();
    /// input.check(&Default::default(), |findings| Ok(found.extend(findings.to_vec())))?;
    /// assert_eq!(found[0].rule, "missing-wait");
    ///
    /// let fixed = input.fix(&Default::default())?;
    /// assert!(String::from_utf8_lossy(&fixed.source).contains("s_waitcnt vmcnt(0)"));
    /// assert_eq!((fixed.added, fixed.remaining.to_vec()), (1, vec![]));
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn check(&self, options: &CheckOptions, mut each: impl FnMut(Findings) -> io::Result<()>) -> Result<()> {
        let assembler = self.assembler_options()?;
        self.with_checker_options(options, |options| {
            let options = Options { wave: assembler.settings.stated_wave(), ..options };
            let report = if let Some(code) = self.raw_code()? {
                gfxasm_analysis::check_raw(&code, assembler.settings.id, &options).map_err(|why| self.fault(why))?
            } else if self.is_source() {
                let options = Options { threads: self.loader.thread_count(), ..options };
                let checked = gfxasm_analysis::check_source(self.bytes(), &assembler, &options);
                if let Err(SourceError::Instructions(_, report)) = &checked {
                    each(self.findings(report.clone()))?;
                }
                let (report, assembly) = checked.map_err(|error| self.refusal(error))?;
                if report.functions == 0 && options.kernels.is_some() {
                    return Err(self.fault("no function matches --kernel"));
                }
                self.announced(assembly);
                report
            } else {
                let chosen = self.chosen()?;
                let options = Options { processor: chosen.read_as(), threads: chosen.threads_in_each(), ..options };
                return chosen.for_each(
                    HEAP_PER_BYTE,
                    |object| gfxasm_analysis::check(&object.bytes, &options),
                    |entry, report| Ok(each(Findings { name: chosen.name(entry), ..self.findings(report) })?),
                );
            };
            Ok(each(self.findings(report))?)
        })
    }

    /// `gfxasm check --baseline`: what `options` find in this input, or what it lists if it is saved JSON. Checking a
    /// later version against it gives only what was added, though the code has moved.
    ///
    /// ```
    /// let mut loader = gfxasm::Loader::new();
    /// loader.target("gfx942".parse()?);
    /// let racy = "ds_read_b32 v1, v0\nv_mov_b32 v2, v1\n";
    /// let mut options = gfxasm::CheckOptions::default();
    /// options.baseline = Some(loader.read("old.s", racy).baseline(&options)?);
    /// let mut found = Vec::new();
    /// let new = loader.read("new.s", format!("s_nop 0\n{racy}ds_read_b32 v3, v0\nv_mov_b32 v4, v3\n"));
    /// new.check(&options, |findings| Ok(found.extend(findings.to_vec())))?;
    /// assert_eq!(found.len(), 1);
    /// assert_eq!(found[0].site.instruction, "v_mov_b32_e32 v4, v3");
    /// # Ok::<(), gfxasm::Error>(())
    /// ```
    pub fn baseline(&self, options: &CheckOptions) -> Result<Baseline> {
        if self.is_json() {
            let saved = gfxasm_analysis::Baseline::from_json(&gfxasm_asm::decode_text(self.bytes()));
            let saved = saved.map_err(|why| self.fault(why))?;
            return Ok(Baseline(Arc::new(saved)));
        }
        // The old version's warnings are no news, and its only object need not have the number of the new one.
        let mut old = self.clone();
        old.loader.on_event(|_| {});
        let is_binary = !old.is_source() && !old.is_raw();
        if is_binary && old.chosen()?.container.is_one_object() {
            old.loader.object = None;
        }
        let mut found = gfxasm_analysis::Baseline::default();
        let checked = old.check(&CheckOptions { baseline: None, ..options.clone() }, |findings| {
            found.add(&findings.file, &findings.report);
            Ok(())
        });
        let verdict = "a baseline is code that can be checked, or what `gfxasm check --json` wrote";
        match checked {
            // The chosen kernels may be new, and then all their findings are. A real fault shows again without them.
            Err(_) if !old.loader.kernels.is_empty() => {
                old.loader.kernels.clear();
                old.baseline(options)
            }
            Err(error) => Err(error.after_source(format!("{}: {verdict}", self.name()))),
            Ok(()) => Ok(Baseline(Arc::new(found))),
        }
    }

    /// `gfxasm check --fix`: this source with the waits, wait states and registers that its errors call for.
    pub fn fix(&self, options: &CheckOptions) -> Result<Fixed> {
        if !self.is_source() {
            return Err(self.fault("--fix needs a source; `gfxasm dis` writes one"));
        }
        if self.headers.is_some() {
            return Err(self.fault("--fix cannot edit a source that is preprocessed; `check` shows the lines to add"));
        }
        // Lines are added to text that agrees with ASCII, so UTF-16 is converted there and back.
        let to_utf16: Option<fn(u16) -> [u8; 2]> = match self.bytes() {
            [0xff, 0xfe, ..] => Some(u16::to_le_bytes),
            [0xfe, 0xff, ..] => Some(u16::to_be_bytes),
            _ => None,
        };
        let text = if to_utf16.is_some() { gfxasm_asm::decode_text(self.bytes()) } else { self.bytes().into() };
        let (assembler, threads) = (self.assembler_options()?, self.loader.thread_count());
        let fix = |checker: Options| {
            gfxasm_analysis::fix(&text, &assembler, &Options { threads, ..checker }, options.fix_warnings)
        };
        let fixed = self.with_checker_options(options, fix).map_err(|error| self.refusal(error))?;
        let source = match to_utf16 {
            Some(_) if fixed.added + fixed.changed == 0 => self.bytes().to_vec(),
            Some(unit) => {
                ("\u{feff}".to_owned() + &crate::into_text(fixed.source)).encode_utf16().flat_map(unit).collect()
            }
            None => fixed.source,
        };
        Ok(Fixed { source, added: fixed.added, changed: fixed.changed, remaining: self.findings(fixed.report) })
    }

    /// Whether it starts as a JSON object does, and no source can.
    pub(crate) fn is_json(&self) -> bool {
        let text = gfxasm_asm::decode_text(self.bytes());
        text.trim_ascii_start().strip_prefix(b"{").is_some_and(|rest| rest.trim_ascii_start().starts_with(b"\""))
    }

    pub(crate) fn with_checker_options<T>(&self, options: &CheckOptions, work: impl FnOnce(Options) -> T) -> T {
        let filter = self.loader.kernel_pattern().map(|pattern| move |name: &[u8]| pattern.matches(name));
        let kernels = filter.as_ref().map(|filter| filter as _);
        let baseline = options.baseline.as_ref().map(|baseline| (&*baseline.0, self.name()));
        work(Options {
            allowed: options.allowed.clone(),
            advice: options.advice,
            strict: options.strict,
            baseline,
            kernels,
            ..Options::default()
        })
    }

    fn findings(&self, report: Report) -> Findings {
        Findings { file: self.name().into(), name: self.name().into(), report }
    }

    fn refusal(&self, error: SourceError) -> Error {
        match error {
            SourceError::Assembly(assembly) | SourceError::Instructions(assembly, _) => {
                Error::in_source(self.announced(*assembly))
            }
            SourceError::Object(why) => self.fault(why),
        }
    }
}
