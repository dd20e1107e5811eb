//! The table of processors.

use std::fmt;

/// The number of lanes in a wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Wave {
    Wave32 = 32,
    Wave64 = 64,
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

struct ProcessorRow {
    name: &'static str,
    elf_machine: u8,
    version: Version,
    instruction_set: &'static str,
    lds_kib: u16,
    traits: u8,
    old_names: &'static [&'static str],
}

const XNACK: u8 = 1;
const SRAMECC: u8 = 2;
/// A hardware fault makes every wave allocate the same number of SGPRs.
const FIXED_SGPRS: u8 = 4;
/// Half as many VGPRs again as the rest of the generation.
const LARGE_VGPR_FILE: u8 = 8;
/// LLVM 22 does not know it.
const NEWER: u8 = 16;

const fn row(
    name: &'static str,
    elf_machine: u8,
    (major, minor, stepping): (u8, u8, u8),
    instruction_set: &'static str,
    lds_kib: u16,
    traits: u8,
    old_names: &'static [&'static str],
) -> ProcessorRow {
    ProcessorRow {
        name,
        elf_machine,
        version: Version { major, minor, stepping },
        instruction_set,
        lds_kib,
        traits,
        old_names,
    }
}

/// Name, `EF_AMDGPU_MACH`, version, instruction set, KiB of LDS, traits, old names.
const ROWS: &[ProcessorRow] = &[
    row("gfx600", 0x20, (6, 0, 0), "gfx600", 32, 0, &["tahiti"]),
    row("gfx601", 0x21, (6, 0, 1), "gfx600", 32, 0, &["pitcairn", "verde"]),
    row("gfx602", 0x3a, (6, 0, 2), "gfx600", 32, 0, &["hainan", "oland"]),
    row("gfx700", 0x22, (7, 0, 0), "gfx700", 64, 0, &["kaveri"]),
    row("gfx701", 0x23, (7, 0, 1), "gfx700", 64, 0, &["hawaii"]),
    row("gfx702", 0x24, (7, 0, 2), "gfx700", 64, 0, &[]),
    row("gfx703", 0x25, (7, 0, 3), "gfx700", 64, 0, &["kabini", "mullins"]),
    row("gfx704", 0x26, (7, 0, 4), "gfx700", 64, 0, &["bonaire"]),
    row("gfx705", 0x3b, (7, 0, 5), "gfx700", 64, 0, &[]),
    row("gfx801", 0x28, (8, 0, 1), "gfx801", 64, XNACK, &["carrizo"]),
    row("gfx802", 0x29, (8, 0, 2), "gfx803", 64, FIXED_SGPRS, &["iceland", "tonga"]),
    row("gfx803", 0x2a, (8, 0, 3), "gfx803", 64, 0, &["fiji", "polaris10", "polaris11"]),
    row("gfx805", 0x3c, (8, 0, 5), "gfx803", 64, FIXED_SGPRS, &["tongapro"]),
    row("gfx810", 0x2b, (8, 1, 0), "gfx810", 64, XNACK, &["stoney"]),
    row("gfx900", 0x2c, (9, 0, 0), "gfx900", 64, XNACK, &[]),
    row("gfx902", 0x2d, (9, 0, 2), "gfx900", 64, XNACK, &[]),
    row("gfx904", 0x2e, (9, 0, 4), "gfx904", 64, XNACK, &[]),
    row("gfx906", 0x2f, (9, 0, 6), "gfx906", 64, XNACK | SRAMECC, &[]),
    row("gfx908", 0x30, (9, 0, 8), "gfx908", 64, XNACK | SRAMECC, &[]),
    row("gfx909", 0x31, (9, 0, 9), "gfx900", 64, XNACK, &[]),
    row("gfx90a", 0x3f, (9, 0, 10), "gfx90a", 64, XNACK | SRAMECC, &[]),
    row("gfx90c", 0x32, (9, 0, 12), "gfx900", 64, XNACK, &[]),
    row("gfx940", 0x40, (9, 4, 0), "gfx942", 64, XNACK | SRAMECC, &[]),
    row("gfx941", 0x4b, (9, 4, 1), "gfx942", 64, XNACK | SRAMECC, &[]),
    row("gfx942", 0x4c, (9, 4, 2), "gfx942", 64, XNACK | SRAMECC, &[]),
    row("gfx950", 0x4f, (9, 5, 0), "gfx950", 160, XNACK | SRAMECC, &[]),
    row("gfx1010", 0x33, (10, 1, 0), "gfx1010", 64, XNACK, &[]),
    row("gfx1011", 0x34, (10, 1, 1), "gfx1011", 64, XNACK, &[]),
    row("gfx1012", 0x35, (10, 1, 2), "gfx1011", 64, XNACK, &[]),
    row("gfx1013", 0x42, (10, 1, 3), "gfx1013", 64, XNACK, &[]),
    row("gfx1030", 0x36, (10, 3, 0), "gfx1030", 64, 0, &[]),
    row("gfx1031", 0x37, (10, 3, 1), "gfx1030", 64, 0, &[]),
    row("gfx1032", 0x38, (10, 3, 2), "gfx1030", 64, 0, &[]),
    row("gfx1033", 0x39, (10, 3, 3), "gfx1030", 64, 0, &[]),
    row("gfx1034", 0x3e, (10, 3, 4), "gfx1030", 64, 0, &[]),
    row("gfx1035", 0x3d, (10, 3, 5), "gfx1030", 64, 0, &[]),
    row("gfx1036", 0x45, (10, 3, 6), "gfx1030", 64, 0, &[]),
    row("gfx1100", 0x41, (11, 0, 0), "gfx1100", 64, LARGE_VGPR_FILE, &[]),
    row("gfx1101", 0x46, (11, 0, 1), "gfx1100", 64, LARGE_VGPR_FILE, &[]),
    row("gfx1102", 0x47, (11, 0, 2), "gfx1100", 64, 0, &[]),
    row("gfx1103", 0x44, (11, 0, 3), "gfx1100", 64, 0, &[]),
    row("gfx1150", 0x43, (11, 5, 0), "gfx1150", 64, 0, &[]),
    row("gfx1151", 0x4a, (11, 5, 1), "gfx1150", 64, LARGE_VGPR_FILE, &[]),
    row("gfx1152", 0x55, (11, 5, 2), "gfx1150", 64, 0, &[]),
    row("gfx1153", 0x58, (11, 5, 3), "gfx1150", 64, 0, &[]),
    row("gfx1154", 0x57, (11, 5, 4), "gfx1150", 64, NEWER, &[]),
    row("gfx1170", 0x5d, (11, 7, 0), "gfx1170", 64, NEWER, &[]),
    row("gfx1171", 0x5e, (11, 7, 1), "gfx1170", 64, NEWER, &[]),
    row("gfx1172", 0x5c, (11, 7, 2), "gfx1170", 64, NEWER, &[]),
    row("gfx1200", 0x48, (12, 0, 0), "gfx1200", 64, LARGE_VGPR_FILE, &[]),
    row("gfx1201", 0x4e, (12, 0, 1), "gfx1200", 64, LARGE_VGPR_FILE, &[]),
    row("gfx1250", 0x49, (12, 5, 0), "gfx1250", 320, XNACK | SRAMECC, &[]),
    row("gfx1250-strict", 0xeb, (12, 5, 0), "gfx1250-strict", 320, XNACK | SRAMECC | NEWER, &[]),
    row("gfx1251", 0x5a, (12, 5, 1), "gfx1251", 320, XNACK | SRAMECC, &[]),
    row("gfx1310", 0x50, (13, 1, 0), "gfx1310", 192, LARGE_VGPR_FILE | NEWER, &[]),
    row("gfx9-generic", 0x51, (9, 0, 0), "gfx9-generic", 64, XNACK, &[]),
    row("gfx9-4-generic", 0x5f, (9, 4, 0), "gfx9-4-generic", 64, XNACK | SRAMECC, &[]),
    row("gfx10-1-generic", 0x52, (10, 1, 0), "gfx1010", 64, XNACK, &[]),
    row("gfx10-3-generic", 0x53, (10, 3, 0), "gfx1030", 64, 0, &[]),
    row("gfx11-generic", 0x54, (11, 0, 3), "gfx1100", 64, 0, &[]),
    row("gfx11-7-generic", 0x62, (11, 7, 0), "gfx1170", 64, NEWER, &[]),
    row("gfx12-generic", 0x59, (12, 0, 0), "gfx1200", 64, LARGE_VGPR_FILE, &[]),
    row("gfx12-5-generic", 0x5b, (12, 5, 0), "gfx12-5-generic", 320, XNACK | SRAMECC | NEWER, &[]),
    row("gfx13-generic", 0x63, (13, 1, 0), "gfx1310", 192, LARGE_VGPR_FILE | NEWER, &[]),
    row("generic", 0, (6, 0, 0), "gfx600", 32, 0, &[]),
    row("generic-hsa", 0, (7, 0, 0), "gfx700", 64, 0, &[]),
];

/// The processors that run each generic target's code.
static FAMILIES: &[(&str, &[&str])] = &[
    ("gfx9-generic", &["gfx900", "gfx902", "gfx904", "gfx906", "gfx909", "gfx90c"]),
    ("gfx9-4-generic", &["gfx940", "gfx941", "gfx942", "gfx950"]),
    ("gfx10-1-generic", &["gfx1010", "gfx1011", "gfx1012", "gfx1013"]),
    ("gfx10-3-generic", &["gfx1030", "gfx1031", "gfx1032", "gfx1033", "gfx1034", "gfx1035", "gfx1036"]),
    (
        "gfx11-generic",
        &["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151", "gfx1152", "gfx1153", "gfx1154"],
    ),
    ("gfx11-7-generic", &["gfx1170", "gfx1171", "gfx1172"]),
    ("gfx12-generic", &["gfx1200", "gfx1201"]),
    ("gfx12-5-generic", &["gfx1250", "gfx1251"]),
    ("gfx13-generic", &["gfx1310"]),
];

impl Wave {
    pub fn lanes(self) -> u32 {
        self as u32
    }

    pub fn with_lanes(lanes: u64) -> Option<Wave> {
        [Wave::Wave32, Wave::Wave64].into_iter().find(|wave| u64::from(wave.lanes()) == lanes)
    }
}

impl Processor {
    /// llvm-mc's `generic`, which is also what it takes when no processor is named.
    pub const PLACEHOLDER: Processor = Processor(ROWS.len() as u8 - 2);

    /// Every processor, oldest first, and then the generic targets.
    pub fn all() -> impl Iterator<Item = Processor> {
        (0..Self::PLACEHOLDER.0).map(Processor)
    }

    /// The processor with this name or old name, or one of llvm-mc's placeholders `generic` and `generic-hsa`.
    pub fn named(name: &str) -> Option<Processor> {
        let index = ROWS.iter().position(|row| row.name == name || row.old_names.contains(&name))?;
        Some(Processor(index as u8))
    }

    pub fn with_elf_machine(machine: u8) -> Option<Processor> {
        Self::all().find(|processor| processor.elf_machine() == machine)
    }

    fn row(self) -> &'static ProcessorRow {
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

    pub fn has_wave(self, wave: Wave) -> bool {
        wave == self.default_wave() || (self.version().major >= 10 && !self.is_gfx12_5())
    }

    pub fn is_at_least(self, major: u8, minor: u8) -> bool {
        self.version() >= Version { major, minor, stepping: 0 }
    }

    /// gfx12.5 is for compute alone, and gfx13 does not take over all that sets it apart.
    pub fn is_gfx12_5(self) -> bool {
        (self.version().major, self.version().minor) == (12, 5)
    }

    pub fn is_newer_than_llvm22(self) -> bool {
        self.row().traits & NEWER != 0
    }

    /// Whether this is a generic target such as gfx11-generic.
    pub fn is_generic(self) -> bool {
        self.name().ends_with("-generic")
    }

    /// Whether this is `generic` or `generic-hsa`, which name no hardware.
    pub fn is_placeholder(self) -> bool {
        self.elf_machine() == 0
    }

    /// The generic target whose code also runs on this processor.
    pub fn family(self) -> Option<Processor> {
        FAMILIES.iter().find(|(_, members)| members.contains(&self.name())).and_then(|(name, _)| Self::named(name))
    }

    pub fn has_xnack(self) -> bool {
        self.row().traits & XNACK != 0
    }

    pub fn has_sramecc(self) -> bool {
        self.row().traits & SRAMECC != 0
    }

    pub(crate) fn has_fixed_sgpr_count(self) -> bool {
        self.row().traits & FIXED_SGPRS != 0
    }

    pub(crate) fn has_large_vgpr_file(self) -> bool {
        self.row().traits & LARGE_VGPR_FILE != 0
    }

    /// Whether there are accumulator registers.
    pub fn has_agprs(self) -> bool {
        self.has_unified_vgprs() || self.version() == Version { major: 9, minor: 0, stepping: 8 }
    }

    /// Whether VGPRs and accumulator registers share one file (gfx90a and its successors).
    pub fn has_unified_vgprs(self) -> bool {
        let Version { major, minor, stepping } = self.version();
        major == 9 && (minor > 0 || stepping == 10)
    }

    /// Whether the hardware sets up the scratch address, so that a kernel needs no SGPR inputs for it.
    pub fn has_architected_flat_scratch(self) -> bool {
        self.is_at_least(9, 4) && self.version().major != 10
    }

    pub fn has_kernarg_preload(self) -> bool {
        self.has_unified_vgprs() || self.is_gfx12_5()
    }

    /// Whether a workgroup may span the two compute units of a workgroup processor.
    pub fn has_wgp_mode(self) -> bool {
        self.is_at_least(10, 0) && !self.is_gfx12_5()
    }

    /// The most LDS that one workgroup can address.
    pub fn lds_bytes(self) -> u32 {
        u32::from(self.row().lds_kib) * 1024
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
