//! The memory that a kernel is given.

use std::fmt;

use gfxasm_emulator::limits::MEMORY_BYTES;
use gfxasm_observers::ElementType;
use memmap2::MmapMut;

use crate::{Error, Result};

/// How many values a buffer displays.
const SHOWN: usize = 8;
pub(super) const ZEROS: &[u8] = &[0; 4096];

/// Bytes that a kernel reads and changes in place, with the type and shape by which messages show them. It displays as
/// its type, its first values and their range.
pub struct Buffer<'a> {
    pub(crate) name: String,
    /// What the caller calls it.
    pub(super) label: Option<String>,
    pub(crate) position: Option<usize>,
    pub(crate) address: u64,
    pub(crate) was_written: bool,
    pub(crate) is_read_only: bool,
    pub(super) is_pinned: bool,
    /// None for bare bytes.
    pub(super) element: Option<ElementType>,
    /// Empty for a scalar.
    pub(super) shape: Vec<usize>,
    /// NumPy's name for its type and its shape in those, if it came from a file that had them.
    pub(super) as_saved: Option<(String, Vec<usize>)>,
    storage: Storage<'a>,
}

enum Storage<'a> {
    Lent(&'a mut [u8]),
    Own(MmapMut),
}

impl<'a> From<&'a mut [u8]> for Buffer<'a> {
    fn from(bytes: &'a mut [u8]) -> Buffer<'a> {
        Buffer::of(bytes.len(), Storage::Lent(bytes))
    }
}

impl<'a> Buffer<'a> {
    fn of(size: usize, storage: Storage<'a>) -> Buffer<'a> {
        Buffer {
            name: String::new(),
            label: None,
            position: None,
            address: 0,
            was_written: false,
            is_read_only: false,
            is_pinned: false,
            element: None,
            shape: vec![size],
            as_saved: None,
            storage,
        }
    }

    /// So many bytes of zeros, which take no memory until they are touched.
    pub fn zeros(size: u64) -> Result<Buffer<'a>> {
        if size > MEMORY_BYTES {
            return Err(Error::argument(format_args!("all buffers together may have at most {MEMORY_BYTES} bytes")));
        }
        let pages = MmapMut::map_anon(size as usize)
            .map_err(|error| Error::input(format_args!("cannot allocate {size} bytes: {error}")))?;
        // Only a hint: large pages are quicker to fill, and spare scattered reads most of their misses in the TLB.
        #[cfg(target_os = "linux")]
        let _ = (size >= 2 << 20).then(|| pages.advise(memmap2::Advice::HugePage));
        Ok(Buffer::of(size as usize, Storage::Own(pages)))
    }

    /// A copy of the bytes. Writing to it is a fault.
    pub fn read_only(bytes: &[u8]) -> Result<Buffer<'a>> {
        Ok(Buffer { is_read_only: true, ..Buffer::padded(bytes, bytes.len() as u64)? })
    }

    /// A copy of the bytes, and zeros up to `size`.
    pub(super) fn padded(bytes: &[u8], size: u64) -> Result<Buffer<'a>> {
        let mut buffer = Buffer::zeros(size.max(bytes.len() as u64))?;
        // Pages that stay zero are left untouched, so a large workspace costs nothing.
        let pages = bytes.chunks(ZEROS.len()).zip(buffer.bytes_mut().chunks_mut(ZEROS.len()));
        pages
            .filter(|(from, _)| !ZEROS.starts_with(from))
            .for_each(|(from, to)| to[..from.len()].copy_from_slice(from));
        Ok(buffer)
    }

    pub(super) fn duplicate(&self) -> Result<Buffer<'static>> {
        let (name, label) = (self.name.clone(), self.label.clone());
        let (shape, as_saved) = (self.shape.clone(), self.as_saved.clone());
        let Buffer { position, address, was_written, is_read_only, is_pinned, element, .. } = *self;
        let storage = Buffer::padded(self.bytes(), 0)?.storage;
        Ok(Buffer {
            name,
            label,
            position,
            address,
            was_written,
            is_read_only,
            is_pinned,
            element,
            shape,
            as_saved,
            storage,
        })
    }

    /// Says what it holds. It is an error unless its size is a multiple of the type's.
    pub fn set_element_type(&mut self, element: ElementType) -> Result<&mut Buffer<'a>> {
        let size = self.bytes().len();
        if !size.is_multiple_of(element.size()) {
            return Err(Error::argument(format_args!("a buffer of {size} bytes cannot hold values of {element}")));
        }
        if element.size() != self.element_type().size() {
            self.shape = vec![size / element.size()];
        }
        (self.element, self.as_saved) = (Some(element), None);
        Ok(self)
    }

    /// Says how messages index its values, the last index running fastest. It is an error unless it has that many.
    pub fn set_shape(&mut self, shape: &[usize]) -> Result<&mut Buffer<'a>> {
        if size_of_array(self.element_type().size(), shape) != Some(self.bytes().len() as u64) {
            return Err(Error::argument(format_args!(
                "a buffer of {} values has not the shape {shape:?}",
                self.count()
            )));
        }
        (self.shape, self.as_saved) = (shape.into(), None);
        Ok(self)
    }

    /// Gives it a name for messages, in place of the one that the metadata has for its argument.
    pub fn set_label(&mut self, label: impl Into<String>) -> &mut Buffer<'a> {
        self.label = Some(label.into());
        self
    }

    /// Has kernels find it at this address, so that other buffers can hold pointers to it.
    pub fn pin(&mut self, address: u64) -> &mut Buffer<'a> {
        (self.address, self.is_pinned) = (address, true);
        self
    }

    /// `u8` unless it was given one.
    pub fn element_type(&self) -> ElementType {
        self.element.unwrap_or(ElementType::U8)
    }

    /// Whether it was given a type.
    pub fn has_type(&self) -> bool {
        self.element.is_some()
    }

    /// What it holds now.
    pub fn bytes(&self) -> &[u8] {
        match &self.storage {
            Storage::Lent(bytes) => bytes,
            Storage::Own(pages) => pages,
        }
    }

    /// The same, to change.
    pub fn bytes_mut(&mut self) -> &mut [u8] {
        match &mut self.storage {
            Storage::Lent(bytes) => bytes,
            Storage::Own(pages) => pages,
        }
    }

    /// What the messages of the last run call it, such as ``argument 0 (`out`)``.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// The first argument that points to it, from 0. A recorded launch may have buffers that only other buffers point to.
    pub fn position(&self) -> Option<usize> {
        self.position
    }

    /// Where the kernel had it in the last run, or where it was recorded.
    pub fn address(&self) -> u64 {
        self.address
    }

    /// Whether the kernel stored to it in the last run.
    pub fn was_written(&self) -> bool {
        self.was_written
    }

    /// One that was saved as a scalar is one, though a complex number or a bfloat16 is shown as several values.
    pub(super) fn is_scalar(&self) -> bool {
        self.as_saved.as_ref().map_or(&self.shape, |(_, shape)| shape).is_empty()
    }

    pub(super) fn count(&self) -> usize {
        self.bytes().len() / self.element_type().size()
    }

    pub(super) fn values(&self) -> std::slice::ChunksExact<'_, u8> {
        self.bytes().chunks_exact(self.element_type().size())
    }

    /// `[3, 17]` for the value with this number.
    pub(super) fn index_of(&self, mut number: usize) -> String {
        let mut index = self.shape.clone();
        for place in index.iter_mut().rev() {
            (*place, number) = (number % *place, number / *place);
        }
        format!("{index:?}")
    }
}

/// In bytes. None if that overflows.
pub(super) fn size_of_array(element_size: usize, shape: &[usize]) -> Option<u64> {
    shape.iter().try_fold(element_size as u64, |size, &length| size.checked_mul(length as u64))
}

impl fmt::Display for Buffer<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let element = self.element_type();
        write!(formatter, "{element}{:?} =", self.shape)?;
        self.values().take(SHOWN).try_for_each(|value| write!(formatter, " {}", element.show(value)))?;
        if self.count() <= SHOWN {
            return Ok(());
        }
        // The common types each get a loop of their own, which is several times as fast.
        let (least, most, nans) = match element {
            ElementType::F32 => extremes(self.bytes(), ElementType::F32),
            ElementType::U32 => extremes(self.bytes(), ElementType::U32),
            ElementType::I32 => extremes(self.bytes(), ElementType::I32),
            _ => extremes(self.bytes(), element),
        };
        let range = format!("from {} to {}", element.show(least), element.show(most));
        match nans {
            0 => write!(formatter, " ... ({range})"),
            _ if nans == self.count() => write!(formatter, " ... (all NaN)"),
            _ => write!(formatter, " ... ({range}, and {nans} NaN)"),
        }
    }
}

/// The least and the greatest value, and how many are NaN.
#[inline(always)]
fn extremes(bytes: &[u8], element: ElementType) -> (&[u8], &[u8], usize) {
    let (mut least, mut most, mut nans) = ((f64::INFINITY, bytes), (f64::NEG_INFINITY, bytes), 0);
    for bytes in bytes.chunks_exact(element.size()) {
        let value = element.value(bytes);
        if least.0 <= value && value <= most.0 {
            continue;
        }
        nans += usize::from(value.is_nan());
        least = if value <= least.0 { (value, bytes) } else { least };
        most = if value >= most.0 { (value, bytes) } else { most };
    }
    (least.1, most.1, nans)
}

impl fmt::Debug for Buffer<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Buffer({}{:?})", self.element_type(), self.shape)
    }
}
