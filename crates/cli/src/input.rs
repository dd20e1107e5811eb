//! An input named on the command line.

use std::path::Path;

use gfxasm_container::FileBytes;

use crate::{Context, Outcome};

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
        Ok(Input { bytes: bytes.in_file(&name)?, name })
    }

    /// What messages call this input.
    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }
}
