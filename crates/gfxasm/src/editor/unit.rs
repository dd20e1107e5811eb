//! A source with the files that it includes, assembled and checked.

use std::cell::OnceCell;
use std::collections::HashMap;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gfxasm_analysis::editing::{LineFinder, look_at, report_so_far};
use gfxasm_analysis::{Checker, Located};
use gfxasm_asm::{Assembly, Disk, FileProvider, Occurrences, Product, SourcePlace, decode_text};
use gfxasm_target::Settings;

use super::code::Functions;
use super::names::Names;
use super::problems::Problem;
use super::text::{Excerpt, Text, identity_of};
use crate::{CheckOptions, Error, Input, Loader, Result};

/// Gives the assembler the open texts in the place of their files.
#[derive(Debug)]
pub struct Buffers(Vec<Arc<Text>>);

impl Buffers {
    /// Of two texts for one file, the first counts.
    pub fn of(texts: impl IntoIterator<Item = Arc<Text>>) -> Buffers {
        let mut texts = Vec::from_iter(texts);
        texts.sort_by(|one, other| one.identity.cmp(&other.identity));
        Buffers(texts)
    }

    pub fn texts(&self) -> &[Arc<Text>] {
        &self.0
    }

    /// All texts for a file.
    pub fn all_for(&self, identity: &Path) -> impl Iterator<Item = &Arc<Text>> {
        let from = &self.0[self.0.partition_point(|text| text.identity.as_path() < identity)..];
        from[..from.iter().take_while(|text| text.identity == identity).count()].iter()
    }

    pub fn find(&self, identity: &Path) -> Option<&Arc<Text>> {
        self.all_for(identity).next()
    }
}

impl FileProvider for Buffers {
    fn identify(&self, path: &Path) -> Option<PathBuf> {
        Some(identity_of(path)).filter(|identity| self.find(identity).is_some()).or_else(|| Disk.identify(path))
    }

    fn open(&self, path: &Path, skip: u64) -> io::Result<(u64, Box<dyn Read + '_>)> {
        let Some(text) = self.find(&identity_of(path)) else { return Disk.open(path, skip) };
        let bytes = text.for_assembler().as_bytes();
        Ok((bytes.len() as u64, Box::new(bytes.get(skip as usize..).unwrap_or_default())))
    }
}

pub struct Unit {
    /// The root first, and each once.
    pub files: Vec<Arc<Text>>,
    /// By the names that the assembler's places have.
    pub by_name: HashMap<String, Arc<Text>>,
    pub buffers: Arc<Buffers>,
    /// The root, after the preprocessor if it needs that.
    pub input: Input,
    pub assembler: gfxasm_asm::Options,
    pub options: CheckOptions,
    pub assembly: Assembly,
    pub findings: Vec<Located>,
    pub problems: Vec<Problem>,
    pub functions: Functions,
    pub names: OnceCell<Names>,
}

/// Takes the root through the preprocessor and the assembler.
fn assemble(input: Input, path: &Path, buffers: &Arc<Buffers>) -> Result<(Input, gfxasm_asm::Options, Assembly)> {
    let mut input = input.preprocess(Some(path))?;
    // The editor's target is only for sources that state none. One without stops at its first instruction.
    let mut fallback = input.loader.assembler.target.take();
    loop {
        let options = gfxasm_asm::Options {
            product: Product::Relocatable,
            files: buffers.clone(),
            source_map: true,
            is_inspected: true,
            goes_on_after_errors: true,
            ..input.assembler_options()?
        };
        let assembly = gfxasm_asm::assemble(input.bytes(), &options);
        if fallback.is_none() || assembly.source_map.as_ref().is_some_and(|map| map.settings.has_processor) {
            return Ok((input, options, assembly));
        }
        input.loader.assembler.target = fallback.take();
    }
}

/// The text of an included file. If that is still one of the `earlier` ones, its tokens serve again.
fn included(path: &Path, buffers: &Buffers, earlier: &[&Arc<Text>]) -> Option<Arc<Text>> {
    let identity = buffers.identify(path)?;
    if let Some(open) = buffers.find(&identity) {
        return Some(open.clone());
    }
    let mut bytes = Vec::new();
    Disk.open(path, 0).ok()?.1.take(gfxasm_asm::limits::INCLUDED_BYTES).read_to_end(&mut bytes).ok()?;
    let contents = crate::text(&decode_text(&bytes));
    let same = earlier.iter().find(|text| text.path() == identity && text.contents() == contents);
    Some(same.map_or_else(|| Arc::new(Text::new(identity, contents)), |&text| text.clone()))
}

impl Unit {
    pub fn new(
        root: &Arc<Text>,
        buffers: &Arc<Buffers>,
        earlier: &[&Arc<Text>],
        loader: &Loader,
        options: &CheckOptions,
    ) -> Unit {
        let input = loader.read(root.path().display().to_string(), root.for_assembler());
        let mut unit = Unit {
            files: vec![root.clone()],
            by_name: HashMap::from([(input.name().into(), root.clone())]),
            buffers: buffers.clone(),
            assembler: gfxasm_asm::Options::new(input.name()),
            input,
            options: options.clone(),
            assembly: Assembly { failed: true, ..Assembly::default() },
            findings: Vec::new(),
            problems: Vec::new(),
            functions: Functions::default(),
            names: OnceCell::new(),
        };
        let assembled = assemble(unit.input.clone(), root.path(), buffers);
        let outcome = assembled.and_then(|assembled| {
            (unit.input, unit.assembler, unit.assembly) = assembled;
            unit.check()
        });
        let refusal = outcome.err();
        unit.gather_files(refusal.as_ref(), earlier);
        unit.problems = unit.list_problems(refusal.as_ref());
        unit
    }

    fn check(&mut self) -> Result<()> {
        let checked = self.look_at_object(|checker, lines| {
            Ok((report_so_far(&self.assembly, checker, lines)?.findings, Functions::of(checker, lines)))
        });
        match checked {
            Some(Ok(checked)) => (self.findings, self.functions) = checked,
            Some(Err(why)) if !self.has_errors() => return Err(Error::input(why)),
            _ => {}
        }
        Ok(())
    }

    fn gather_files(&mut self, refusal: Option<&Error>, earlier: &[&Arc<Text>]) {
        let of_assembler = self.assembly.source_map.iter().flat_map(|map| map.file_names()).map(String::from);
        let of_cpp = self.input.headers.iter().flatten().map(|path| path.display().to_string());
        let faults_of_cpp =
            refusal.iter().flat_map(|it| it.diagnostics()).filter_map(|it| Some(it.location.clone()?.file));
        for name in of_assembler.chain(of_cpp).chain(faults_of_cpp).collect::<Vec<_>>() {
            if self.by_name.contains_key(&name) {
                continue;
            }
            let known = self.file(&identity_of(name.as_ref())).cloned();
            let read = || included(name.as_ref(), &self.buffers, earlier).inspect(|text| self.files.push(text.clone()));
            self.by_name.extend(known.or_else(read).map(|text| (name, text)));
        }
    }

    pub fn root(&self) -> &Arc<Text> {
        &self.files[0]
    }

    pub fn file(&self, identity: &Path) -> Option<&Arc<Text>> {
        self.files.iter().find(|text| text.identity == identity)
    }

    pub fn has_errors(&self) -> bool {
        self.assembly.failed
    }

    /// None until something names a processor.
    pub fn settings(&self) -> Option<&Settings> {
        let of_source = self.assembly.source_map.as_ref().map(|map| &map.settings);
        Some(of_source.unwrap_or(&self.assembler.settings)).filter(|settings| settings.has_processor)
    }

    pub fn excerpt(&self, place: &SourcePlace) -> Option<Excerpt> {
        self.by_name.get(&place.file).map(|text| text.excerpt(text.marked(place)))
    }

    pub fn with_checker_options<T>(&self, work: impl FnOnce(&gfxasm_analysis::Options) -> T) -> T {
        let wave = self.assembler.settings.stated_wave();
        self.input.with_checker_options(&self.options, |options| work(&gfxasm_analysis::Options { wave, ..options }))
    }

    /// None if errors have left no object.
    pub fn look_at_object<T>(
        &self,
        look: impl FnOnce(&Checker, &LineFinder) -> std::result::Result<T, String>,
    ) -> Option<std::result::Result<T, String>> {
        self.with_checker_options(|options| look_at(&self.assembly, options, look))
    }

    /// Where the assembler meets a symbol, and with which values. It takes another assembly, since an index of all
    /// symbols would slow down every keystroke.
    pub fn occurrences(&self, name: &str) -> Occurrences {
        let only_symbol = Some(name.into());
        let options =
            gfxasm_asm::Options { symbol_index: true, only_symbol, source_map: false, ..self.assembler.clone() };
        let index = gfxasm_asm::assemble(self.input.bytes(), &options).symbol_index;
        index.and_then(|mut index| index.remove(name.as_bytes())).unwrap_or_default()
    }
}
