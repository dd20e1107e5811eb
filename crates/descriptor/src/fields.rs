//! The table of the descriptor's fields.

use std::cell::Cell;

use gfxasm_target::{Processor, Settings, Wave};

use crate::BitRange;

const RSRC3: u16 = 352;
const RSRC1: u16 = 384;
const RSRC2: u16 = 416;
const PROPERTIES: u16 = 448;
const PRELOAD: u16 = 464;

/// How a field relates to its directive.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FieldRole {
    /// The bits hold the directive's value.
    Plain,
    /// The same, but the value cannot wait for later symbols. Each unit of it takes this many user SGPRs.
    Early(u8),
    /// The bits hold a number of granules less one.
    Granules,
    /// A directive without bits, which counts towards the SGPRs.
    Reserve,
    /// Bits without a directive, which llvm-objdump shows in a comment.
    Shown,
    /// Bits without a directive, which the driver sets or nobody does.
    Hidden,
}

/// The processors that have a field.
#[derive(Clone, Copy)]
enum On {
    /// From the first generation up to but not including the second, in tenths: 125 is gfx12.5.
    Generations(u8, u8),
    UnifiedVgprs,
    Preload,
    Wgp,
    ArchitectedScratch,
    /// From this generation on, where the kernel sets up scratch itself.
    OwnScratch(u8),
}

use FieldRole::{Early, Granules, Hidden, Plain, Reserve, Shown};
use On::{ArchitectedScratch, Generations, OwnScratch, Preload, UnifiedVgprs, Wgp};

const ALL: On = since(0);

const fn since(generation: u8) -> On {
    Generations(generation, u8::MAX)
}

struct FieldRow {
    name: &'static str,
    bits: BitRange,
    role: FieldRole,
    on: On,
}

macro_rules! fields {
    ($($field:ident $name:literal $offset:expr, $width:literal, $role:expr, $on:expr;)*) => {
        /// A field or directive. Where its width differs between generations, it is one for each.
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Field { $($field),* }

        impl Field {
            /// In the order in which compilers write the directives.
            pub const ALL: &[Field] = &[$(Field::$field),*];
        }

        static ROWS: &[FieldRow] = &[$(FieldRow { name: $name, bits: BitRange::new($offset, $width), role: $role, on: $on }),*];
    };
}

fields! {
    GroupSegmentSize     "group_segment_fixed_size"                     0, 32, Plain, ALL;
    PrivateSegmentSize   "private_segment_fixed_size"                   32, 32, Plain, ALL;
    KernargSize          "kernarg_size"                                 64, 32, Plain, ALL;
    UserSgprCount        "user_sgpr_count"                              RSRC2 + 1, 5, Early(0), Generations(0, 125);
    WideUserSgprCount    "user_sgpr_count"                              RSRC2 + 1, 6, Early(0), since(125);
    PrivateSegmentBuffer "user_sgpr_private_segment_buffer"             PROPERTIES, 1, Early(4), OwnScratch(0);
    DispatchPtr          "user_sgpr_dispatch_ptr"                       PROPERTIES + 1, 1, Early(2), ALL;
    QueuePtr             "user_sgpr_queue_ptr"                          PROPERTIES + 2, 1, Early(2), ALL;
    KernargSegmentPtr    "user_sgpr_kernarg_segment_ptr"                PROPERTIES + 3, 1, Early(2), ALL;
    DispatchId           "user_sgpr_dispatch_id"                        PROPERTIES + 4, 1, Early(2), ALL;
    FlatScratchInit      "user_sgpr_flat_scratch_init"                  PROPERTIES + 5, 1, Early(2), OwnScratch(0);
    PreloadLength        "user_sgpr_kernarg_preload_length"             PRELOAD, 7, Early(1), Preload;
    PreloadOffset        "user_sgpr_kernarg_preload_offset"             PRELOAD + 7, 9, Early(0), Preload;
    PrivateSizeSgpr      "user_sgpr_private_segment_size"               PROPERTIES + 6, 1, Early(1), ALL;
    Wave32               "wavefront_size32"                             PROPERTIES + 10, 1, Early(0), since(100);
    DynamicStack         "uses_dynamic_stack"                           PROPERTIES + 11, 1, Plain, ALL;
    WavefrontOffset      "system_sgpr_private_segment_wavefront_offset" RSRC2, 1, Plain, OwnScratch(0);
    PrivateSegment       "enable_private_segment"                       RSRC2, 1, Plain, ArchitectedScratch;
    WorkgroupIdX         "system_sgpr_workgroup_id_x"                   RSRC2 + 7, 1, Plain, ALL;
    WorkgroupIdY         "system_sgpr_workgroup_id_y"                   RSRC2 + 8, 1, Plain, ALL;
    WorkgroupIdZ         "system_sgpr_workgroup_id_z"                   RSRC2 + 9, 1, Plain, ALL;
    WorkgroupInfo        "system_sgpr_workgroup_info"                   RSRC2 + 10, 1, Plain, ALL;
    WorkitemId           "system_vgpr_workitem_id"                      RSRC2 + 11, 2, Plain, ALL;
    NextFreeVgpr         "next_free_vgpr"                               RSRC1, 6, Granules, ALL;
    NextFreeSgpr         "next_free_sgpr"                               RSRC1 + 6, 4, Granules, ALL;
    AccumOffset          "accum_offset"                                 RSRC3, 6, Granules, UnifiedVgprs;
    NamedBarrierCount    "named_barrier_count"                          RSRC3 + 14, 3, Plain, since(125);
    ReserveVcc           "reserve_vcc"                                  RSRC1 + 6, 0, Reserve, ALL;
    ReserveFlatScratch   "reserve_flat_scratch"                         RSRC1 + 6, 0, Reserve, OwnScratch(70);
    ReserveXnackMask     "reserve_xnack_mask"                           RSRC1 + 6, 0, Reserve, since(80);
    RoundMode32          "float_round_mode_32"                          RSRC1 + 12, 2, Plain, ALL;
    RoundMode16And64     "float_round_mode_16_64"                       RSRC1 + 14, 2, Plain, ALL;
    DenormMode32         "float_denorm_mode_32"                         RSRC1 + 16, 2, Plain, ALL;
    DenormMode16And64    "float_denorm_mode_16_64"                      RSRC1 + 18, 2, Plain, ALL;
    Dx10Clamp            "dx10_clamp"                                   RSRC1 + 21, 1, Plain, Generations(0, 117);
    IeeeMode             "ieee_mode"                                    RSRC1 + 23, 1, Plain, Generations(0, 117);
    Fp16Overflow         "fp16_overflow"                                RSRC1 + 26, 1, Plain, since(90);
    TgSplit              "tg_split"                                     RSRC3 + 16, 1, Plain, UnifiedVgprs;
    WgpMode              "workgroup_processor_mode"                     RSRC1 + 29, 1, Plain, Wgp;
    MemoryOrdered        "memory_ordered"                               RSRC1 + 30, 1, Plain, since(100);
    ForwardProgress      "forward_progress"                             RSRC1 + 31, 1, Plain, since(100);
    SharedVgprCount      "shared_vgpr_count"                            RSRC3, 4, Early(0), Generations(100, 120);
    PrefetchSize         "inst_pref_size"                               RSRC3 + 4, 6, Plain, Generations(110, 120);
    WidePrefetchSize     "inst_pref_size"                               RSRC3 + 4, 8, Plain, since(120);
    RoundRobin           "round_robin_scheduling"                       RSRC1 + 21, 1, Plain, since(120);
    InvalidOperation     "exception_fp_ieee_invalid_op"                 RSRC2 + 24, 1, Plain, ALL;
    DenormalSource       "exception_fp_denorm_src"                      RSRC2 + 25, 1, Plain, ALL;
    FloatDivisionByZero  "exception_fp_ieee_div_zero"                   RSRC2 + 26, 1, Plain, ALL;
    Overflow             "exception_fp_ieee_overflow"                   RSRC2 + 27, 1, Plain, ALL;
    Underflow            "exception_fp_ieee_underflow"                  RSRC2 + 28, 1, Plain, ALL;
    Inexact              "exception_fp_ieee_inexact"                    RSRC2 + 29, 1, Plain, ALL;
    IntDivisionByZero    "exception_int_div_zero"                       RSRC2 + 30, 1, Plain, ALL;

    TrapOnStart          "trap_on_start"                                RSRC3 + 10, 1, Shown, Generations(110, 120);
    TrapOnEnd            "trap_on_end"                                  RSRC3 + 11, 1, Shown, Generations(110, 120);
    GroupLaunchGuarantee "glg_en"                                       RSRC3 + 13, 1, Shown, since(120);
    LaterDynamicVgprs    "enable_dynamic_vgpr"                          RSRC3 + 17, 1, Shown, since(125);
    TcpSplit             "tcp_split"                                    RSRC3 + 18, 3, Shown, since(125);
    DidtThrottle         "enable_didt_throttle"                         RSRC3 + 21, 1, Shown, since(125);
    ImageOp              "image_op"                                     RSRC3 + 31, 1, Shown, since(110);
    ScratchIsNonVolatile "flat_scratch_is_nv"                           RSRC1 + 27, 1, Shown, since(125);
    Priority             "priority"                                     RSRC1 + 10, 2, Hidden, ALL;
    Privileged           "priv"                                         RSRC1 + 20, 1, Hidden, ALL;
    DebugMode            "debug_mode"                                   RSRC1 + 22, 1, Hidden, ALL;
    DisablePerf          "disable_perf"                                 RSRC1 + 23, 1, Hidden, since(120);
    Bulky                "bulky"                                        RSRC1 + 24, 1, Hidden, ALL;
    DebugUser            "cdbg_user"                                    RSRC1 + 25, 1, Hidden, ALL;
    TrapHandler          "enable_trap_handler"                          RSRC2 + 6, 1, Hidden, Generations(0, 120);
    DynamicVgprs         "enable_dynamic_vgpr"                          RSRC2 + 6, 1, Hidden, Generations(120, 125);
    AddressWatch         "enable_exception_address_watch"               RSRC2 + 13, 1, Hidden, ALL;
    MemoryViolation      "enable_exception_memory"                      RSRC2 + 14, 1, Hidden, ALL;
    LdsGranules          "granulated_lds_size"                          RSRC2 + 15, 9, Hidden, ALL;
}

impl Field {
    /// The fields and directives of a processor.
    pub fn of(processor: Processor) -> impl Iterator<Item = Field> {
        // A library has descriptors by the thousand for one processor, and each is gone through several times.
        thread_local!(static LAST: Cell<Option<(Processor, u128)>> = const { Cell::new(None) });
        let mut set = LAST.get().filter(|last| last.0 == processor).map_or_else(
            || Field::ALL.iter().rfold(0, |set, field| set << 1 | u128::from(field.is_on(processor))),
            |last| last.1,
        );
        LAST.set(Some((processor, set)));
        std::iter::from_fn(move || {
            let first = *Field::ALL.get(set.trailing_zeros() as usize)?;
            set &= set - 1;
            Some(first)
        })
    }

    /// The directive `.amdhsa_NAME`. The search starts behind `previous`, where it mostly ends too.
    pub fn directive(name: &[u8], processor: Processor, previous: Option<Field>) -> Result<Field, String> {
        let (before, after) = Field::ALL.split_at(previous.map_or(0, |field| field as usize));
        let named =
            || after.iter().chain(before).filter(|field| field.name().as_bytes() == name && field.is_directive());
        named().find(|field| field.is_on(processor)).copied().ok_or_else(|| {
            let name = name.escape_ascii();
            match named().map(|field| field.row().on.describe()).collect::<Vec<_>>() {
                places if places.is_empty() => format!("unknown descriptor directive `.amdhsa_{name}`"),
                places => format!("{processor} has no `.amdhsa_{name}`: it is for {}", places.join(", and ")),
            }
        })
    }

    /// The field with the number of user SGPRs.
    pub fn user_sgpr_count(processor: Processor) -> Field {
        if Field::UserSgprCount.is_on(processor) { Field::UserSgprCount } else { Field::WideUserSgprCount }
    }

    fn row(self) -> &'static FieldRow {
        &ROWS[self as usize]
    }

    /// The directive's name without `.amdhsa_`, or the hardware's name where there is no directive.
    pub fn name(self) -> &'static str {
        self.row().name
    }

    /// The name of the bits as they are stored.
    pub fn stored_name(self) -> &'static str {
        match self {
            Field::NextFreeVgpr => "granulated_workitem_vgpr_count",
            Field::NextFreeSgpr => "granulated_wavefront_sgpr_count",
            Field::AccumOffset => "granulated_accum_offset",
            _ => self.name(),
        }
    }

    pub fn bits(self) -> BitRange {
        self.row().bits
    }

    pub fn role(self) -> FieldRole {
        self.row().role
    }

    pub fn is_directive(self) -> bool {
        !matches!(self.role(), Shown | Hidden)
    }

    pub fn is_on(self, processor: Processor) -> bool {
        let generation = || processor.version().major * 10 + processor.version().minor;
        match self.row().on {
            Generations(0, u8::MAX) => true,
            Generations(first, end) => (first..end).contains(&generation()),
            UnifiedVgprs => processor.has_unified_vgprs(),
            Wgp => processor.has_wgp_mode(),
            Preload => processor.has_kernarg_preload(),
            ArchitectedScratch => processor.has_architected_flat_scratch(),
            OwnScratch(first) => generation() >= first && !processor.has_architected_flat_scratch(),
        }
    }

    /// The value of a directive that is left out. Code object v3 has the defaults of LLVM 15, the last to write it.
    pub fn default(self, settings: &Settings) -> u64 {
        match self {
            Field::DenormMode16And64 => 3,
            Field::WorkgroupIdX | Field::Dx10Clamp | Field::IeeeMode | Field::MemoryOrdered => 1,
            Field::ReserveVcc | Field::ReserveFlatScratch => 1,
            Field::ForwardProgress => u64::from(!settings.abi().is_before_v4()),
            Field::Wave32 => u64::from(settings.wave() == Wave::Wave32),
            Field::ReserveXnackMask => u64::from(settings.id.xnack.is_on_or_any()),
            Field::WgpMode => u64::from(!settings.cu_mode()),
            Field::TgSplit => u64::from(settings.tg_split()),
            _ => 0,
        }
    }
}

impl On {
    fn describe(self) -> String {
        let name = |generation: u8| format!("gfx{}", f32::from(generation) / 10.0);
        match self {
            Generations(first, u8::MAX) => format!("{} and later", name(first)),
            Generations(0, end) => format!("processors before {}", name(end)),
            Generations(first, end) if end - first == 10 => name(first),
            Generations(first, end) => format!("{} to {}", name(first), name((end - 1) / 10 * 10)),
            UnifiedVgprs => "gfx90a, gfx942 and gfx950".into(),
            Wgp => "gfx10 and later, but for gfx12.5".into(),
            Preload => "gfx90a, gfx942, gfx950 and gfx12.5".into(),
            ArchitectedScratch => "processors with architected flat scratch (gfx942, gfx950, gfx11 and later)".into(),
            OwnScratch(first) => format!("{} to gfx10 without architected flat scratch", name(first.max(60))),
        }
    }
}
