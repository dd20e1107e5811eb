//! The table of processors.

use std::fmt;

/// The number of lanes in a wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wave {
    Wave32,
    Wave64,
}

/// The three numbers in a processor's name: gfx90a is 9.0.10.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version {
    pub major: u8,
    pub minor: u8,
    pub stepping: u8,
}

/// One processor or generic target.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Processor(u8);

struct Row {
    name: &'static str,
    elf_machine: u8,
    version: Version,
    instruction_set: &'static str,
    old_names: &'static [&'static str],
}

const fn row(
    name: &'static str,
    elf_machine: u8,
    (major, minor, stepping): (u8, u8, u8),
    instruction_set: &'static str,
    old_names: &'static [&'static str],
) -> Row {
    Row { name, elf_machine, version: Version { major, minor, stepping }, instruction_set, old_names }
}

static ROWS: &[Row] = &[
    row("gfx600", 0x20, (6, 0, 0), "gfx600", &["tahiti"]),
    row("gfx601", 0x21, (6, 0, 1), "gfx600", &["pitcairn", "verde"]),
    row("gfx602", 0x3a, (6, 0, 2), "gfx600", &["hainan", "oland"]),
    row("gfx700", 0x22, (7, 0, 0), "gfx700", &["kaveri"]),
    row("gfx701", 0x23, (7, 0, 1), "gfx700", &["hawaii"]),
    row("gfx702", 0x24, (7, 0, 2), "gfx700", &[]),
    row("gfx703", 0x25, (7, 0, 3), "gfx700", &["kabini", "mullins"]),
    row("gfx704", 0x26, (7, 0, 4), "gfx700", &["bonaire"]),
    row("gfx705", 0x3b, (7, 0, 5), "gfx700", &[]),
    row("gfx801", 0x28, (8, 0, 1), "gfx801", &["carrizo"]),
    row("gfx802", 0x29, (8, 0, 2), "gfx803", &["iceland", "tonga"]),
    row("gfx803", 0x2a, (8, 0, 3), "gfx803", &["fiji", "polaris10", "polaris11"]),
    row("gfx805", 0x3c, (8, 0, 5), "gfx803", &["tongapro"]),
    row("gfx810", 0x2b, (8, 1, 0), "gfx810", &["stoney"]),
    row("gfx900", 0x2c, (9, 0, 0), "gfx900", &[]),
    row("gfx902", 0x2d, (9, 0, 2), "gfx900", &[]),
    row("gfx904", 0x2e, (9, 0, 4), "gfx904", &[]),
    row("gfx906", 0x2f, (9, 0, 6), "gfx906", &[]),
    row("gfx908", 0x30, (9, 0, 8), "gfx908", &[]),
    row("gfx909", 0x31, (9, 0, 9), "gfx900", &[]),
    row("gfx90a", 0x3f, (9, 0, 10), "gfx90a", &[]),
    row("gfx90c", 0x32, (9, 0, 12), "gfx900", &[]),
    row("gfx940", 0x40, (9, 4, 0), "gfx942", &[]),
    row("gfx941", 0x4b, (9, 4, 1), "gfx942", &[]),
    row("gfx942", 0x4c, (9, 4, 2), "gfx942", &[]),
    row("gfx950", 0x4f, (9, 5, 0), "gfx950", &[]),
    row("gfx1010", 0x33, (10, 1, 0), "gfx1010", &[]),
    row("gfx1011", 0x34, (10, 1, 1), "gfx1011", &[]),
    row("gfx1012", 0x35, (10, 1, 2), "gfx1011", &[]),
    row("gfx1013", 0x42, (10, 1, 3), "gfx1013", &[]),
    row("gfx1030", 0x36, (10, 3, 0), "gfx1030", &[]),
    row("gfx1031", 0x37, (10, 3, 1), "gfx1030", &[]),
    row("gfx1032", 0x38, (10, 3, 2), "gfx1030", &[]),
    row("gfx1033", 0x39, (10, 3, 3), "gfx1030", &[]),
    row("gfx1034", 0x3e, (10, 3, 4), "gfx1030", &[]),
    row("gfx1035", 0x3d, (10, 3, 5), "gfx1030", &[]),
    row("gfx1036", 0x45, (10, 3, 6), "gfx1030", &[]),
    row("gfx1100", 0x41, (11, 0, 0), "gfx1100", &[]),
    row("gfx1101", 0x46, (11, 0, 1), "gfx1100", &[]),
    row("gfx1102", 0x47, (11, 0, 2), "gfx1100", &[]),
    row("gfx1103", 0x44, (11, 0, 3), "gfx1100", &[]),
    row("gfx1150", 0x43, (11, 5, 0), "gfx1150", &[]),
    row("gfx1151", 0x4a, (11, 5, 1), "gfx1150", &[]),
    row("gfx1152", 0x55, (11, 5, 2), "gfx1150", &[]),
    row("gfx1153", 0x58, (11, 5, 3), "gfx1150", &[]),
    row("gfx1200", 0x48, (12, 0, 0), "gfx1200", &[]),
    row("gfx1201", 0x4e, (12, 0, 1), "gfx1200", &[]),
    row("gfx1250", 0x49, (12, 5, 0), "gfx1250", &[]),
    row("gfx1251", 0x5a, (12, 5, 1), "gfx1251", &[]),
    row("gfx9-generic", 0x51, (9, 0, 0), "gfx9-generic", &[]),
    row("gfx9-4-generic", 0x5f, (9, 4, 0), "gfx9-4-generic", &[]),
    row("gfx10-1-generic", 0x52, (10, 1, 0), "gfx1010", &[]),
    row("gfx10-3-generic", 0x53, (10, 3, 0), "gfx1030", &[]),
    row("gfx11-generic", 0x54, (11, 0, 3), "gfx1100", &[]),
    row("gfx12-generic", 0x59, (12, 0, 0), "gfx1200", &[]),
];

impl Processor {
    /// Every processor, oldest first, and then the generic targets.
    pub fn all() -> impl Iterator<Item = Processor> {
        (0..ROWS.len() as u8).map(Processor)
    }

    /// The processor with this name or old name.
    pub fn named(name: &str) -> Option<Processor> {
        Self::all().find(|processor| processor.name() == name || processor.row().old_names.contains(&name))
    }

    fn row(self) -> &'static Row {
        &ROWS[usize::from(self.0)]
    }

    pub fn name(self) -> &'static str {
        self.row().name
    }

    pub fn version(self) -> Version {
        self.row().version
    }

    /// The `EF_AMDGPU_MACH` part of `e_flags`.
    pub fn elf_machine(self) -> u8 {
        self.row().elf_machine
    }

    /// The name of this processor's `set` in the instruction description.
    pub fn instruction_set(self) -> &'static str {
        self.row().instruction_set
    }

    /// The wave size that applies where nothing states one.
    pub fn default_wave(self) -> Wave {
        if self.version().major >= 10 { Wave::Wave32 } else { Wave::Wave64 }
    }
}

impl fmt::Display for Processor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl fmt::Debug for Processor {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
