//! Bounds on what a container may ask of us.

/// The most entries in one bundle, or strings in one offload binary.
pub const BUNDLE_ENTRIES: u64 = 4096;
/// The longest entry ID or archive member name.
pub const NAME_BYTES: usize = 4096;
/// The most entries in one file.
pub const ENTRIES: usize = 500_000;
/// The most bytes of entry IDs and member names in one file.
pub const ALL_NAME_BYTES: usize = 64 << 20;
/// The most unreadable bundles in one file.
pub const DAMAGED_PACKAGES: usize = 100;
/// The most that a compressed bundle may expand to. It is read as a stream, so this bounds time, not memory.
pub const EXPANDED_BUNDLE_BYTES: u64 = 16 << 30;
/// The largest entry of a compressed bundle, which is held in memory.
pub const EXPANDED_ENTRY_BYTES: u64 = 512 << 20;
/// How often a compressed bundle is read again from its start because its entries are out of order.
pub const REWINDS: usize = 64;
/// How much is expanded a second time for that, in one file.
pub const REWOUND_BYTES: u64 = 4 << 30;
/// The entries of a bundle may add up to this many times its size. They can share bytes, which multiplies the work.
pub const SHARING: u64 = 64;
/// The most zeros that `replace` writes to keep a moved bundle clear of the host's uninitialised data.
pub const MOVE_PADDING: u64 = 1 << 30;
/// The most paths of kpack archives that a host file may name.
pub const KPACK_PATHS: usize = 64;

pub(crate) fn check_entries(count: usize, name_bytes: usize) -> crate::Result<()> {
    if count <= ENTRIES && name_bytes <= ALL_NAME_BYTES {
        return Ok(());
    }
    let megabytes = ALL_NAME_BYTES >> 20;
    Err(crate::Error::new(format!("too many entries (the limit is {ENTRIES}, with {megabytes} MiB of names)")))
}
