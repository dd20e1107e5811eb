//! Libraries, bundles and archives.

use std::fmt;
use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use gfxasm_container::{Container, Content, EntryLoader, LoadedEntry};
use gfxasm_demangle::KernelPattern;

use crate::input::bytes::FileBytes;
use crate::input::kpack::container_of;
use crate::input::selection::Selection;
use crate::object::SharedBytes;
use crate::{CodeObject, Error, Result, Target};

/// A code object, an offload bundle, a static or kpack archive, or a host library with GPU code inside. Clones share it.
///
/// ```no_run
/// let library = gfxasm::File::open("librocsparse.so")?;
/// for object in library.objects().running_on("gfx90a:xnack-".parse()?).with_kernel("csrsv*") {
///     for kernel in object?.kernels()? {
///         println!("{}: {} VGPRs", kernel.demangled_name(), kernel.vgprs);
///     }
/// }
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone)]
pub struct File {
    pub(crate) bytes: Arc<FileBytes>,
    container: Arc<Container>,
}

/// One line of a file's table of contents. It need not be GPU code.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Entry {
    /// Its place in the table, which [`File::object`] takes.
    pub number: usize,
    /// What its bundle calls it, such as `hipv4-amdgcn-amd-amdhsa--gfx90a`; empty outside a bundle.
    pub id: String,
    /// None for what is not amdgcn code, and for an unknown processor.
    pub target: Option<Target>,
    /// In bytes, expanded.
    pub size: u64,
}

/// The code objects of a [`File`], loaded as they are reached. An unreadable one is an error, and the rest follow.
pub struct Objects {
    file: File,
    selection: Selection,
    /// The first entry that has not been looked at.
    next: usize,
    /// The lock is never taken: it only makes the value `Sync`.
    loader: Mutex<EntryLoader<'static, SharedBytes>>,
}

impl File {
    /// Maps a file, which must then not be changed in place. Also takes a `file://PATH#offset=N&size=N` URI.
    pub fn open(path: impl AsRef<Path>) -> Result<File> {
        let path = path.as_ref();
        let bytes = FileBytes::open(path).map_err(|error| Error::io(path.display(), error))?;
        File::new(bytes).map_err(|error| Error::input(format_args!("{}: {error}", path.display())))
    }

    /// Reads a file that is in memory.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<File> {
        File::new(bytes.into().into())
    }

    fn new(bytes: FileBytes) -> Result<File> {
        let container = container_of(&bytes, bytes.path.as_deref()).map_err(Error::input)?;
        Ok(File { bytes: Arc::new(bytes), container: Arc::new(container) })
    }

    /// The table of contents. Nothing is loaded for it.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = Entry> + '_ {
        self.container.entries.iter().map(|entry| Entry {
            number: entry.number,
            id: crate::text(&entry.id),
            target: entry.target.map(Target),
            size: entry.size,
        })
    }

    /// Every code object.
    pub fn objects(&self) -> Objects {
        let loader = Mutex::new(EntryLoader::new(SharedBytes::part(self.bytes.clone(), 0..self.bytes.len())));
        Objects { file: self.clone(), selection: Selection::default(), next: 0, loader }
    }

    /// The code object with this [`Entry::number`].
    pub fn object(&self, number: usize) -> Result<CodeObject> {
        let entry = self.container.entries.get(number);
        let entry = entry.ok_or_else(|| Error::argument(format_args!("there is no entry {number}")))?;
        self.code_object(self.container.load(&self.bytes, entry))
    }

    fn code_object(&self, object: LoadedEntry) -> Result<CodeObject> {
        let named = |error: &dyn fmt::Display| Error::input(format_args!("entry {}: {error}", object.entry.number));
        let bytes = match (object.kind, self.container.range_of(object.entry)) {
            (Content::Unreadable(error), _) => return Err(named(&error)),
            (_, Some(range)) => SharedBytes::part(self.bytes.clone(), range),
            (_, None) => SharedBytes::whole(object.bytes.into_owned()),
        };
        CodeObject::shared(bytes).map_err(|error| named(&error))
    }
}

impl fmt::Debug for File {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("File").field("entries", &self.container.entries.len()).finish_non_exhaustive()
    }
}

impl Objects {
    /// Keeps those that would run on this device.
    pub fn running_on(mut self, device: Target) -> Objects {
        self.selection.device = Some(device.0);
        self
    }

    /// Keeps those that define a kernel or function whose name, mangled or demangled, matches this glob.
    pub fn with_kernel(mut self, glob: &str) -> Objects {
        self.selection.kernels = KernelPattern::new([glob]);
        self
    }
}

impl Clone for Objects {
    fn clone(&self) -> Objects {
        Objects { selection: self.selection.clone(), next: self.next, ..self.file.objects() }
    }
}

impl fmt::Debug for Objects {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Objects").field("file", &self.file).field("next", &self.next).finish_non_exhaustive()
    }
}

impl Iterator for Objects {
    type Item = Result<CodeObject>;

    fn next(&mut self) -> Option<Result<CodeObject>> {
        let Objects { file, selection, next, loader } = self;
        let loader = loader.get_mut().unwrap_or_else(PoisonError::into_inner);
        file.container.entries[*next..].iter().find_map(|entry| {
            *next += 1;
            if selection.device.zip(entry.target).is_some_and(|(device, target)| !target.runs_on(device)) {
                return None;
            }
            let object = loader.load(&file.container, &file.bytes, entry);
            let is_code = matches!(object.kind, Content::Code | Content::Unreadable(_));
            (is_code && selection.admits(&file.container, &object)).then(|| file.code_object(object))
        })
    }
}
