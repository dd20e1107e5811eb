//! Which entries a user means.

use gfxasm_container::{Container, Content, Entry, LoadedEntry, function_names, target_of_code};
use gfxasm_demangle::KernelPattern;
use gfxasm_target::TargetId;

/// The default chooses everything.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    /// Only entries that would run on this device.
    pub device: Option<TargetId>,
    /// Only entries that define a kernel or function of such a name.
    pub kernels: Option<KernelPattern>,
    /// Only the entry of this number.
    pub number: Option<usize>,
}

impl Selection {
    /// Whether [`Selection::device`] chooses among entries. Where the object is already settled it does not, and is
    /// free to name the processor to read the object as.
    pub fn chooses_by_device(&self, container: &Container) -> bool {
        self.number.is_none() && !container.is_one_object()
    }

    /// The entries that may be meant, as far as the table of contents tells.
    pub fn candidates<'a>(&self, container: &'a Container) -> Vec<&'a Entry> {
        let device = self.device.filter(|_| self.chooses_by_device(container));
        let may_be_meant = |entry: &&Entry| {
            self.number.is_none_or(|number| number == entry.number)
                && device.zip(entry.target).is_none_or(|(device, target)| target.runs_on(device))
        };
        container.entries.iter().filter(may_be_meant).collect()
    }

    /// Whether a candidate is meant, now that it is loaded. One that cannot be read may be, so it stays.
    pub fn admits(&self, container: &Container, object: &LoadedEntry) -> bool {
        if let Content::Unreadable(_) = object.kind {
            return true;
        }
        let device = self.device.filter(|_| self.chooses_by_device(container));
        let target = || object.entry.target.or_else(|| target_of_code(&object.bytes));
        let holds = |pattern: &KernelPattern| {
            let names = function_names(&object.bytes);
            object.kind == Content::Code && names.map_or(true, |mut names| names.any(|name| pattern.matches(name)))
        };
        device.is_none_or(|device| target().is_some_and(|target| target.runs_on(device)))
            && self.kernels.as_ref().is_none_or(holds)
    }
}
