//! The choices that a linker's flags make.

/// The defaults are those of `ld.lld -shared`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Options {
    /// `--no-undefined`: a symbol that code or data uses must be defined.
    pub no_undefined: bool,
    /// `--allow-multiple-definition`: the first definition wins.
    pub multiple_definitions: bool,
    /// `--gc-sections`: sections that nothing exported reaches are left out.
    pub collect_garbage: bool,
    pub symbolic: Symbolic,
    /// `-z notext`: the loader may relocate read-only sections.
    pub text_relocations: bool,
    /// `-z now`.
    pub bind_now: bool,
    pub soname: Option<Vec<u8>>,
    pub build_id: Option<BuildId>,
    pub gnu_hash: bool,
    pub sysv_hash: bool,
    pub relro: Relro,
    /// Whether there is a `PT_GNU_STACK` segment.
    pub stack_segment: bool,
    /// `-z max-page-size`, a power of two.
    pub page_size: u64,
    /// False for `--strip-all`.
    pub symbol_table: bool,
    /// `--strip-debug`.
    pub strip_debug: bool,
    /// `--discard-all`: the local symbols of the inputs are left out.
    pub discard_locals: bool,
}

/// Which exported definitions the file itself uses directly, so that no other file can stand in for them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symbolic {
    None,
    Functions,
    All,
}

/// How the part that is read-only after relocation ends.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relro {
    /// There is no such part.
    None,
    /// Its segment is rounded up to a page, as before LLD 18.
    Rounded,
    /// The section `.relro_padding` fills its last page.
    Padded,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BuildId {
    /// This many bytes of a hash of the file.
    Hash(usize),
    Given(Vec<u8>),
}

impl Default for Options {
    fn default() -> Options {
        Options {
            no_undefined: false,
            multiple_definitions: false,
            collect_garbage: false,
            symbolic: Symbolic::None,
            text_relocations: false,
            bind_now: false,
            soname: None,
            build_id: None,
            gnu_hash: true,
            sysv_hash: true,
            relro: Relro::Padded,
            stack_segment: true,
            page_size: 0x1000,
            symbol_table: true,
            strip_debug: false,
            discard_locals: false,
        }
    }
}
