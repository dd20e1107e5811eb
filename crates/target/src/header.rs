//! The target as the ELF header records it.

use crate::{Error, Os, Processor, Setting, TargetId};

const XNACK_V3: u32 = 0x100;
const SRAMECC_V3: u32 = 0x200;
const XNACK_V4_SHIFT: u32 = 8;
const SRAMECC_V4_SHIFT: u32 = 10;
const GENERIC_VERSION_SHIFT: u32 = 24;

/// The OS and, for HSA, the code object version.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Abi {
    pub os: Os,
    pub code_object_version: u8,
}

impl Abi {
    pub const DEFAULT_VERSION: u8 = 6;
    pub const VERSIONS: std::ops::RangeInclusive<u8> = 2..=6;

    /// Whether this is HSA's code object v2 or v3.
    pub fn is_before_v4(self) -> bool {
        self.os == Os::Hsa && self.code_object_version < 4
    }

    pub fn is_v2(self) -> bool {
        self.os == Os::Hsa && self.code_object_version == 2
    }

    fn has_two_bit_settings(self) -> bool {
        self.os == Os::Hsa && self.code_object_version >= 4
    }
}

/// The fields of an ELF header that describe the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Header {
    pub os_abi: u8,
    pub abi_version: u8,
    pub flags: u32,
}

impl Header {
    pub fn new(id: TargetId, abi: Abi) -> Header {
        let mut flags = u32::from(id.processor.elf_machine());
        if abi.has_two_bit_settings() {
            flags |= (id.xnack as u32) << XNACK_V4_SHIFT | (id.sramecc as u32) << SRAMECC_V4_SHIFT;
            flags |= u32::from(abi.code_object_version >= 6 && id.processor.is_generic()) << GENERIC_VERSION_SHIFT;
        } else {
            flags |= u32::from(id.xnack.is_on_or_any()) * XNACK_V3 + u32::from(id.sramecc.is_on_or_any()) * SRAMECC_V3;
        }
        let abi_version = if abi.os == Os::Hsa { abi.code_object_version.saturating_sub(2) } else { 0 };
        Header { os_abi: abi.os as u8, abi_version, flags }
    }

    pub fn abi(self) -> Abi {
        let os = Os::from_repr(self.os_abi).unwrap_or(Os::Unknown);
        let code_object_version = if os == Os::Hsa { self.abi_version.saturating_add(2) } else { Abi::DEFAULT_VERSION };
        Abi { os, code_object_version }
    }

    /// The version of a generic target, or 0.
    pub fn generic_version(self) -> u8 {
        (self.flags >> GENERIC_VERSION_SHIFT) as u8
    }

    pub fn target_id(self) -> Result<TargetId, Error> {
        let machine = self.flags as u8;
        let unknown = if machine == 0 { Error::NoElfMachine } else { Error::UnknownElfMachine(machine) };
        Ok(self.target_id_as(Processor::with_elf_machine(machine).ok_or(unknown)?))
    }

    /// The header's settings on another processor, as far as that has the features.
    pub fn target_id_as(self, processor: Processor) -> TargetId {
        let abi = self.abi();
        let read = |supported: bool, shift: u32, v3_bit: u32| match supported {
            false => Setting::Unsupported,
            true if abi.has_two_bit_settings() => {
                [Setting::Any, Setting::Any, Setting::Off, Setting::On][(self.flags >> shift & 3) as usize]
            }
            true if self.flags & v3_bit == 0 => Setting::Off,
            // Outside HSA the bit is what a compiler writes when it was told nothing.
            true if abi.os == Os::Hsa => Setting::On,
            true => Setting::Any,
        };
        TargetId {
            processor,
            sramecc: read(processor.has_sramecc(), SRAMECC_V4_SHIFT, SRAMECC_V3),
            xnack: read(processor.has_xnack(), XNACK_V4_SHIFT, XNACK_V3),
        }
    }
}
