//! What an editor asks about sources while they are typed: the job behind `gfxasm lsp`.
//!
//! A [`Workspace`] holds the open texts. Each that no other includes is the root of a [`Unit`], which is assembled and
//! checked once after a change, in spite of errors. Only that lies between a keystroke and its findings: tokens, graphs
//! and liveness are worked out when a question needs them.
//!
//! - Where a name is written comes from the [`tokens`], so it covers macros that are never called and branches that are
//!   not taken. What anything means comes from the assembler and the checker.
//! - A fix or a rename is tried out before it is given, and is refused if it would change anything else.
//! - Places are byte offsets in a [`Text`]. Any offset is a valid question.

mod code;
mod code_facts;
mod colours;
mod completion;
mod fixes;
mod hover;
mod markdown;
mod names;
mod outline;
mod problems;
mod rename;
mod text;
mod tokens;
mod unit;
mod writers;

pub(crate) mod api {
    pub use super::code::LiveCounts;
    pub use super::colours::Colour;
    pub use super::completion::{Completion, CompletionKind};
    pub use super::fixes::QuickFix;
    pub use super::names::Reference;
    pub use super::outline::{OutlineItem, OutlineKind};
    pub use super::problems::Problem;
    pub use super::text::{Excerpt, Replacement, Text, TextPosition};
    pub use super::{Document, Workspace};
}

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;

use self::problems::Problem;
use self::text::{Text, identity_of};
use self::unit::{Buffers, Unit};
use crate::{CheckOptions, Loader};

/// The texts that an editor has open, and what is known of them.
pub struct Workspace {
    loader: Loader,
    options: CheckOptions,
    /// By path, in the order of their opening.
    open: IndexMap<PathBuf, Arc<Text>>,
    units: Vec<Unit>,
    /// The identities of the files that have changed since the units were made.
    changed: HashSet<PathBuf>,
    /// Whether a file may have appeared, which a unit with errors may have been missing.
    may_have_new_file: bool,
}

/// For the identity of each file, how many units have it.
#[derive(Default)]
struct Readers(HashMap<PathBuf, isize>);

impl Readers {
    fn count(&mut self, unit: &Unit, change: isize) {
        unit.files.iter().for_each(|file| *self.0.entry(file.identity.clone()).or_default() += change);
    }

    fn has(&self, identity: &Path) -> bool {
        self.0.get(identity).is_some_and(|&count| count > 0)
    }
}

/// One text, as a part of a source that is up to date. Its methods are the questions.
#[derive(Clone, Copy)]
pub struct Document<'w> {
    text: &'w Arc<Text>,
    /// The first that has the text.
    unit: &'w Unit,
    workspace: &'w Workspace,
}

impl Workspace {
    /// Sources are read as `loader` says, but its target holds only for those that state none.
    pub fn new(mut loader: Loader, options: CheckOptions) -> Workspace {
        loader.on_event(|_| {});
        let (open, units, changed, may_have_new_file) = Default::default();
        Workspace { loader, options, open, units, changed, may_have_new_file }
    }

    /// The text that is open at this path.
    pub fn text(&self, path: &Path) -> Option<&Arc<Text>> {
        self.open.get(path)
    }

    /// Opens a text, or puts it in the place of its earlier version. It stands for the file wherever that is included.
    pub fn set_text(&mut self, text: Text) {
        self.changed.insert(text.identity.clone());
        self.may_have_new_file |= self.open.insert(text.path().into(), Arc::new(text)).is_none();
    }

    /// From now on the file on disk counts.
    pub fn close(&mut self, path: &Path) {
        self.changed.extend(self.open.shift_remove(path).map(|text| text.identity.clone()));
    }

    /// Tells that a file on disk was written, made or removed.
    pub fn file_changed(&mut self, path: &Path) {
        let identity = identity_of(path);
        if !self.units.iter().any(|unit| unit.root().identity == identity) {
            self.changed.insert(identity);
            self.may_have_new_file = true;
        }
    }

    /// Assembles and checks what has changed. Gives the open texts that this bears on.
    pub fn refresh(&mut self) -> Vec<Arc<Text>> {
        let (changed, may_have_new_file) =
            (std::mem::take(&mut self.changed), std::mem::take(&mut self.may_have_new_file));
        let is_stale = |unit: &mut Unit| {
            unit.files.iter().any(|it| changed.contains(&it.identity)) || (may_have_new_file && unit.has_errors())
        };
        let stale: Vec<Unit> = self.units.extract_if(.., is_stale).collect();
        let buffers = Arc::new(Buffers::of(self.open.values().cloned()));
        let earlier: Vec<_> = stale.iter().flat_map(|unit| &unit.files).collect();
        let mut affected = Vec::new();
        // What was a root most likely still is, and then covers the files that it includes.
        let roots = stale.iter().filter_map(|unit| buffers.find(&unit.root().identity));
        let mut readers = Readers::default();
        self.units.iter().for_each(|unit| readers.count(unit, 1));
        for text in roots.chain(self.open.values()) {
            if !readers.has(&text.identity) {
                let unit = Unit::new(text, &buffers, &earlier, &self.loader, &self.options);
                if unit.files.iter().any(|file| readers.has(&file.identity) && buffers.find(&file.identity).is_some()) {
                    let covered = self.units.extract_if(.., |other| unit.file(&other.root().identity).is_some());
                    covered.for_each(|other| readers.count(&other, -1));
                }
                affected.extend(unit.files.iter().flat_map(|file| buffers.all_for(&file.identity)).cloned());
                readers.count(&unit, 1);
                self.units.push(unit);
            }
        }
        affected
    }

    /// The errors and findings of all sources, as of the last [`Workspace::refresh`]. Several sources may have the same.
    pub fn problems(&self) -> impl Iterator<Item = &Problem> {
        self.units.iter().flat_map(|unit| &unit.problems)
    }

    /// An open text, as of the last [`Workspace::refresh`].
    pub fn document(&self, path: &Path) -> Option<Document<'_>> {
        let identity = &self.text(path)?.identity;
        self.units.iter().find_map(|unit| Some(Document { text: unit.file(identity)?, unit, workspace: self }))
    }
}

impl<'w> Document<'w> {
    /// What offsets count in.
    pub fn text(&self) -> &'w Arc<Text> {
        self.text
    }
}
