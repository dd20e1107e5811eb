//! HSA metadata from code object v3 on.

use gfxasm_target::TargetId;

use crate::document::{Document, Error};
use crate::notes::Manner;
use crate::schema::ValueShape::{Flag, Integer, Integers, List, OneOf, Open, Text};
use crate::schema::{KeyRule, SchemaVerdict, ValueShape, optional, required};
use crate::yaml::YamlStyle;

pub const START: &str = ".amdgpu_metadata";
pub const END: &str = ".end_amdgpu_metadata";
pub(crate) const KERNELS: &str = "amdhsa.kernels";

const ACCESS: ValueShape = OneOf(&["read_only", "write_only", "read_write"]);

pub(crate) const ADDRESS_SPACES: &[&str] = &["global", "local", "constant", "private", "generic", "region"];

pub(crate) const VALUE_KINDS: &[&str] = &[
    "by_value",
    "global_buffer",
    "dynamic_shared_pointer",
    "sampler",
    "image",
    "pipe",
    "queue",
    "hidden_block_count_x",
    "hidden_block_count_y",
    "hidden_block_count_z",
    "hidden_group_size_x",
    "hidden_group_size_y",
    "hidden_group_size_z",
    "hidden_remainder_x",
    "hidden_remainder_y",
    "hidden_remainder_z",
    "hidden_global_offset_x",
    "hidden_global_offset_y",
    "hidden_global_offset_z",
    "hidden_grid_dims",
    "hidden_none",
    "hidden_printf_buffer",
    "hidden_hostcall_buffer",
    "hidden_heap_v1",
    "hidden_default_queue",
    "hidden_completion_action",
    "hidden_multigrid_sync_arg",
    "hidden_dynamic_lds_size",
    "hidden_private_base",
    "hidden_shared_base",
    "hidden_queue_ptr",
];

const ARGUMENT: &[KeyRule] = &[
    optional(".access", ACCESS),
    optional(".actual_access", ACCESS),
    optional(".address_space", OneOf(ADDRESS_SPACES)),
    optional(".is_const", Flag),
    optional(".is_pipe", Flag),
    optional(".is_restrict", Flag),
    optional(".is_volatile", Flag),
    optional(".name", Text),
    required(".offset", Integer),
    optional(".pointee_align", Integer),
    required(".size", Integer),
    optional(".type_name", Text),
    required(".value_kind", OneOf(VALUE_KINDS)),
];

const KERNEL: &[KeyRule] = &[
    optional(".args", List(&Open(ARGUMENT))),
    optional(".cluster_dims", Integers(3)),
    optional(".device_enqueue_symbol", Text),
    required(".group_segment_fixed_size", Integer),
    required(".kernarg_segment_align", Integer),
    required(".kernarg_segment_size", Integer),
    optional(".language", OneOf(&["OpenCL C", "OpenCL C++", "HCC", "HIP", "OpenMP", "Assembler"])),
    optional(".language_version", Integers(2)),
    required(".max_flat_workgroup_size", Integer),
    required(".name", Text),
    required(".private_segment_fixed_size", Integer),
    optional(".reqd_workgroup_size", Integers(3)),
    required(".sgpr_count", Integer),
    optional(".sgpr_spill_count", Integer),
    required(".symbol", Text),
    optional(".uniform_work_group_size", Integer),
    optional(".uses_dynamic_stack", Flag),
    optional(".vec_type_hint", Text),
    required(".vgpr_count", Integer),
    optional(".vgpr_spill_count", Integer),
    required(".wavefront_size", Integer),
    optional(".workgroup_processor_mode", Integer),
    optional(".workgroup_size_hint", Integers(3)),
];

pub(crate) const SCHEMA: ValueShape = Open(&[
    required("amdhsa.version", Integers(2)),
    required(KERNELS, List(&Open(KERNEL))),
    optional("amdhsa.printf", List(&Text)),
]);

/// Reads and checks the YAML of an `.amdgpu_metadata` block. `is_lenient` lets `.name: 12` and `.is_const: yes` pass.
pub fn read(text: &[u8], manner: Manner, is_lenient: bool) -> Result<Document<'_>, Vec<Error>> {
    let mut document = Document::from_yaml(text).map_err(|error| vec![error])?;
    if !manner.is_as_written {
        SchemaVerdict::of(&document, SCHEMA, is_lenient).apply(&mut document)?;
    }
    document.check_size_as_yaml().map_err(|error| vec![error])?;
    Ok(document)
}

/// The error of an `amdhsa.target` that cannot hold together with `id`.
pub fn target_conflict(document: &Document<'_>, id: TargetId) -> Option<Error> {
    let value = document.root().get("amdhsa.target")?;
    let message = match String::from_utf8_lossy(value.text()?).parse::<TargetId>() {
        Ok(stated) => format!("`amdhsa.target` does not match the target: {}", stated.merge(id).err()?),
        Err(error) => format!("`amdhsa.target` does not match the target {id}: {error}"),
    };
    Some(Error::new(value.at(), message))
}

/// Appends the block as llvm-mc prints it.
pub fn print(out: &mut Vec<u8>, document: &Document<'_>, manner: Manner) {
    manner.start_block(out, START);
    document.write_yaml(out, YamlStyle { is_source: manner.is_as_written, is_hexadecimal: false });
    out.extend_from_slice(format!("\n\t{END}\n").as_bytes());
}
