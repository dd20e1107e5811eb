//! An input named on the command line.

use std::collections::BTreeSet;
use std::fs::Metadata;
use std::path::Path;
use std::sync::Mutex;

use gfxasm_container::{FileBytes, FileId};

use crate::{Context, Outcome, heap};

static OPENED: Mutex<BTreeSet<FileId>> = Mutex::new(BTreeSet::new());

pub struct Input {
    name: String,
    bytes: FileBytes,
}

impl Input {
    /// Opens a file, a `file://` URI, or standard input for `-`.
    pub fn open(path: impl AsRef<Path>) -> Outcome<Input> {
        let path = path.as_ref();
        let (name, bytes) = if path == "-" {
            ("<stdin>".to_owned(), FileBytes::from_stdin())
        } else {
            (path.display().to_string(), FileBytes::open(path))
        };
        let bytes = bytes.in_file(&name)?;
        let _ = OPENED.lock().map(|mut opened| opened.extend(bytes.id()));
        heap::prepare_for(bytes.len());
        Ok(Input { bytes, name })
    }

    /// Whether the command has read this file, under any name.
    pub fn has_opened(file: &Metadata) -> bool {
        FileId::of(file).is_some_and(|id| OPENED.lock().is_ok_and(|opened| opened.contains(&id)))
    }

    /// What messages call this input.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
