//! What a launch may ask for. docs/limits.md gives the reasons.

/// All buffers of one memory together, in bytes.
pub const MEMORY_BYTES: u64 = 1 << 40;
/// The segments of one code object together, in bytes.
pub const IMAGE_BYTES: u64 = 1 << 34;
/// The work items of a grid in each dimension, as the dispatch packet counts them.
pub const GRID_ITEMS: u64 = 4_294_967_295;
/// The work-groups of a grid.
pub const GROUPS: u64 = 1 << 40;
/// The work items of a work-group, as on hardware.
pub const GROUP_ITEMS: u64 = 1024;
/// A kernel's arguments, in bytes.
pub const ARGUMENT_BYTES: u64 = 1 << 20;
/// Scratch for each work item, in bytes. A dynamic stack may grow up to it.
pub const SCRATCH_BYTES: u64 = 1 << 18;
/// The instructions that one kernel reaches, each counted once for every mode that it runs in.
pub const TRANSLATED_INSTRUCTIONS: usize = 1 << 22;
/// The waves that may have started and not ended. Work-groups that spin on each other must fit in it together.
pub const RESIDENT_WAVES: usize = 1 << 14;
