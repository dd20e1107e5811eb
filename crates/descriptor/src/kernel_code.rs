//! `amd_kernel_code_t`: the 256 bytes in front of a kernel in code object v2, and of Mesa's compute kernels.

use std::io::Write;

use gfxasm_target::{Processor, Settings, Wave};

use crate::note::write_notes;
use crate::{BitRange, DescriptorNote};

const RSRC1: u16 = 48 * 8;
const RSRC2: u16 = 52 * 8;
const PROPERTIES: u16 = 56 * 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Member {
    pub name: &'static str,
    /// An older name, or nothing.
    alias: &'static str,
    pub bits: BitRange,
}

const fn bytes(name: &'static str, alias: &'static str, offset: u16, size: u8) -> Member {
    Member { name, alias, bits: BitRange::new(offset * 8, size * 8) }
}

const fn bits(name: &'static str, alias: &'static str, offset: u16, width: u8) -> Member {
    Member { name, alias, bits: BitRange::new(offset, width) }
}

/// In the order in which compilers write them.
pub static MEMBERS: &[Member] = &[
    bytes("amd_code_version_major", "kernel_code_version_major", 0, 4),
    bytes("amd_code_version_minor", "kernel_code_version_minor", 4, 4),
    bytes("amd_machine_kind", "machine_kind", 8, 2),
    bytes("amd_machine_version_major", "machine_version_major", 10, 2),
    bytes("amd_machine_version_minor", "machine_version_minor", 12, 2),
    bytes("amd_machine_version_stepping", "machine_version_stepping", 14, 2),
    bytes("kernel_code_entry_byte_offset", "", 16, 8),
    bytes("kernel_code_prefetch_byte_size", "", 32, 8),
    bits("granulated_workitem_vgpr_count", "compute_pgm_rsrc1_vgprs", RSRC1, 6),
    bits("granulated_wavefront_sgpr_count", "compute_pgm_rsrc1_sgprs", RSRC1 + 6, 4),
    bits("priority", "compute_pgm_rsrc1_priority", RSRC1 + 10, 2),
    bits("float_mode", "compute_pgm_rsrc1_float_mode", RSRC1 + 12, 8),
    bits("priv", "compute_pgm_rsrc1_priv", RSRC1 + 20, 1),
    bits("enable_dx10_clamp", "compute_pgm_rsrc1_dx10_clamp", RSRC1 + 21, 1),
    bits("debug_mode", "compute_pgm_rsrc1_debug_mode", RSRC1 + 22, 1),
    bits("enable_ieee_mode", "compute_pgm_rsrc1_ieee_mode", RSRC1 + 23, 1),
    bits("enable_wgp_mode", "compute_pgm_rsrc1_wgp_mode", RSRC1 + 29, 1),
    bits("enable_mem_ordered", "compute_pgm_rsrc1_mem_ordered", RSRC1 + 30, 1),
    bits("enable_fwd_progress", "compute_pgm_rsrc1_fwd_progress", RSRC1 + 31, 1),
    bits("enable_sgpr_private_segment_wave_byte_offset", "compute_pgm_rsrc2_scratch_en", RSRC2, 1),
    bits("user_sgpr_count", "compute_pgm_rsrc2_user_sgpr", RSRC2 + 1, 5),
    bits("enable_trap_handler", "compute_pgm_rsrc2_trap_handler", RSRC2 + 6, 1),
    bits("enable_sgpr_workgroup_id_x", "compute_pgm_rsrc2_tgid_x_en", RSRC2 + 7, 1),
    bits("enable_sgpr_workgroup_id_y", "compute_pgm_rsrc2_tgid_y_en", RSRC2 + 8, 1),
    bits("enable_sgpr_workgroup_id_z", "compute_pgm_rsrc2_tgid_z_en", RSRC2 + 9, 1),
    bits("enable_sgpr_workgroup_info", "compute_pgm_rsrc2_tg_size_en", RSRC2 + 10, 1),
    bits("enable_vgpr_workitem_id", "compute_pgm_rsrc2_tidig_comp_cnt", RSRC2 + 11, 2),
    bits("enable_exception_msb", "compute_pgm_rsrc2_excp_en_msb", RSRC2 + 13, 2),
    bits("granulated_lds_size", "compute_pgm_rsrc2_lds_size", RSRC2 + 15, 9),
    bits("enable_exception", "compute_pgm_rsrc2_excp_en", RSRC2 + 24, 7),
    bits("enable_sgpr_private_segment_buffer", "", PROPERTIES, 1),
    bits("enable_sgpr_dispatch_ptr", "", PROPERTIES + 1, 1),
    bits("enable_sgpr_queue_ptr", "", PROPERTIES + 2, 1),
    bits("enable_sgpr_kernarg_segment_ptr", "", PROPERTIES + 3, 1),
    bits("enable_sgpr_dispatch_id", "", PROPERTIES + 4, 1),
    bits("enable_sgpr_flat_scratch_init", "", PROPERTIES + 5, 1),
    bits("enable_sgpr_private_segment_size", "", PROPERTIES + 6, 1),
    bits("enable_sgpr_grid_workgroup_count_x", "", PROPERTIES + 7, 1),
    bits("enable_sgpr_grid_workgroup_count_y", "", PROPERTIES + 8, 1),
    bits("enable_sgpr_grid_workgroup_count_z", "", PROPERTIES + 9, 1),
    bits("enable_wavefront_size32", "", PROPERTIES + 10, 1),
    bits("enable_ordered_append_gds", "", PROPERTIES + 16, 1),
    bits("private_element_size", "", PROPERTIES + 17, 2),
    bits("is_ptr64", "", PROPERTIES + 19, 1),
    bits("is_dynamic_callstack", "", PROPERTIES + 20, 1),
    bits("is_debug_enabled", "", PROPERTIES + 21, 1),
    bits("is_xnack_enabled", "", PROPERTIES + 22, 1),
    bytes("workitem_private_segment_byte_size", "", 60, 4),
    bytes("workgroup_group_segment_byte_size", "", 64, 4),
    bytes("gds_segment_byte_size", "", 68, 4),
    bytes("kernarg_segment_byte_size", "", 72, 8),
    bytes("workgroup_fbarrier_count", "", 80, 4),
    bytes("wavefront_sgpr_count", "", 84, 2),
    bytes("workitem_vgpr_count", "", 86, 2),
    bytes("reserved_vgpr_first", "", 88, 2),
    bytes("reserved_vgpr_count", "", 90, 2),
    bytes("reserved_sgpr_first", "", 92, 2),
    bytes("reserved_sgpr_count", "", 94, 2),
    bytes("debug_wavefront_private_segment_offset_sgpr", "", 96, 2),
    bytes("debug_private_segment_buffer_sgpr", "", 98, 2),
    bytes("kernarg_segment_alignment", "", 100, 1),
    bytes("group_segment_alignment", "", 101, 1),
    bytes("private_segment_alignment", "", 102, 1),
    bytes("wavefront_size", "", 103, 1),
    bytes("call_convention", "", 104, 4),
    bytes("runtime_loader_kernel_symbol", "", 120, 8),
];

impl Member {
    pub fn named(name: &[u8]) -> Option<&'static Member> {
        MEMBERS.iter().find(|member| !name.is_empty() && [member.name, member.alias].map(str::as_bytes).contains(&name))
    }

    /// Whether the member is part of one of the two resource registers.
    pub fn is_in_register(&self) -> bool {
        (RSRC1..PROPERTIES).contains(&self.bits.offset)
    }

    /// Whether LLVM lets the value wait for the end of assembly.
    pub fn may_be_late(&self) -> bool {
        const LATE: [&str; 4] = [
            "is_dynamic_callstack",
            "workitem_private_segment_byte_size",
            "wavefront_sgpr_count",
            "workitem_vgpr_count",
        ];
        self.is_in_register() || LATE.contains(&self.name)
    }

    /// The wave size that this value asks for, if the member is about that.
    pub fn wave(&self, value: u64) -> Option<Wave> {
        match (self.name, value) {
            ("enable_wavefront_size32", 1) | ("wavefront_size", 5) => Some(Wave::Wave32),
            ("enable_wavefront_size32", 0) | ("wavefront_size", 6) => Some(Wave::Wave64),
            _ => None,
        }
    }

    /// Whether the value is one that the processor does not have.
    pub fn refuses(&self, value: u64, processor: Processor) -> bool {
        match self.name {
            "enable_dx10_clamp" | "enable_ieee_mode" => value != 0 && processor.is_at_least(11, 7),
            "enable_wgp_mode" | "enable_mem_ordered" | "enable_fwd_progress" => {
                value != 0 && !processor.is_at_least(10, 0)
            }
            _ => self.wave(value) == Some(Wave::Wave32) && !processor.is_at_least(10, 0),
        }
    }

    /// The value as LLVM prints it: whole words are signed.
    pub fn printed(&self, code: &KernelCode) -> i64 {
        let value = self.bits.get(&code.0);
        if self.bits.width == 32 && !self.may_be_late() { i64::from(value as i32) } else { value as i64 }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct KernelCode(pub [u8; KernelCode::SIZE]);

impl KernelCode {
    pub const SIZE: usize = 256;
    pub const SECOND_REGISTER: BitRange = BitRange::new(RSRC2, 32);

    /// What an empty block gives.
    pub fn new(settings: &Settings) -> KernelCode {
        let processor = settings.processor();
        let version = processor.version();
        let named = |number: u8| u64::from(number) * u64::from(settings.has_processor);
        let is_old = settings.abi().is_before_v4();
        let wave32 = settings.wave() == Wave::Wave32;
        let since_gfx10 = processor.is_at_least(10, 0);
        let mut code = KernelCode([0; Self::SIZE]);
        for member in MEMBERS {
            let value = match member.name {
                "amd_code_version_major" | "amd_machine_kind" => 1,
                "amd_code_version_minor" => 2,
                "amd_machine_version_major" => named(version.major),
                "amd_machine_version_minor" => named(version.minor),
                "amd_machine_version_stepping" => named(version.stepping),
                "kernel_code_entry_byte_offset" => Self::SIZE as u64,
                "enable_wgp_mode" => u64::from(since_gfx10 && !settings.cu_mode()),
                "enable_mem_ordered" => u64::from(since_gfx10),
                "enable_fwd_progress" => u64::from(since_gfx10 && !is_old),
                "enable_wavefront_size32" => u64::from(wave32),
                "wavefront_size" => 6 - u64::from(wave32),
                "kernarg_segment_alignment" | "group_segment_alignment" | "private_segment_alignment" => 4,
                "call_convention" => u64::MAX,
                _ => continue,
            };
            member.bits.set(&mut code.0, value);
        }
        code
    }

    /// The header at the start of `bytes`.
    pub fn read(bytes: &[u8]) -> Option<KernelCode> {
        bytes.first_chunk().copied().map(KernelCode)
    }

    /// The member with this name, which must be one of [`MEMBERS`].
    pub fn get(&self, name: &str) -> u64 {
        Member::named(name.as_bytes()).expect("callers name members of the table").bits.get(&self.0)
    }

    pub fn set(&mut self, member: &Member, value: i64) -> Result<(), String> {
        let BitRange { width, .. } = member.bits;
        let fits_signed = width >= 8 && !member.is_in_register() && value >> (width - 1) == -1;
        if value as u64 > member.bits.max() && !fits_signed {
            return Err(format!("{value} is out of range: `{}` takes 0 to {}", member.name, member.bits.max()));
        }
        member.bits.set(&mut self.0, value as u64);
        Ok(())
    }

    /// The distance from the header to the first instruction.
    pub fn entry_offset(&self) -> i64 {
        self.get("kernel_code_entry_byte_offset") as i64
    }

    pub fn wave(&self, processor: Processor) -> Wave {
        let is_wave32 = processor.is_at_least(10, 0) && self.get("enable_wavefront_size32") == 1;
        if is_wave32 { Wave::Wave32 } else { Wave::Wave64 }
    }

    /// Appends an `.amd_kernel_code_t` block that gives these bytes.
    pub fn write(&self, out: &mut Vec<u8>, processor: Processor) {
        let mut given = KernelCode([0; Self::SIZE]);
        out.extend_from_slice(b"\t.amd_kernel_code_t\n");
        for member in MEMBERS {
            let value = member.bits.get(&self.0);
            if !member.refuses(value, processor) {
                member.bits.set(&mut given.0, value);
            }
            let _ = writeln!(out, "\t\t{} = {}", member.name, member.printed(&given));
        }
        let fields = MEMBERS.iter().map(|member| (member.name, member.bits, "llvm-mc refuses this"));
        write_notes(out, "\t\t", &given.0, &self.0, fields);
        out.extend_from_slice(b"\t.end_amd_kernel_code_t\n");
    }
}

impl DescriptorNote {
    /// Reads a note of an `.amd_kernel_code_t` block.
    pub fn of_kernel_code(text: &[u8]) -> Result<DescriptorNote, String> {
        DescriptorNote::parse(text, KernelCode::SIZE, |name| Member::named(name.as_bytes()).map(|member| member.bits))
    }
}
