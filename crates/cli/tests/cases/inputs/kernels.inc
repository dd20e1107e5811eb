; Kernels with a descriptor and metadata. `code` is the name of a macro.
.macro loop
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, table@rel32@lo+4
    s_addc_u32 s5, s5, table@rel32@hi+12
1:  v_add_f32 v1, v1, v2
    s_cbranch_vccz 2f
    v_mul_f32 v2, v1, v1
    s_cbranch_scc1 1b
2:  s_endpgm
.endm

.macro kernel name, code, vgprs, lds
  .text
  .globl \name
  .type \name,@function
  .p2align 8
\name:
  \code
  .size \name, .-\name
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_group_segment_fixed_size \lds
    .amdhsa_next_free_vgpr \vgprs
    .amdhsa_next_free_sgpr 10
  .end_amdhsa_kernel
.endm

.macro data
  .type table,@object
table: .long 1
  .size table, 4
.endm

.macro one_kernel name, code, vgprs, lds
  kernel \name, \code, \vgprs, \lds
  data
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {.name: \name, .symbol: \name\().kd, .vgpr_count: \vgprs, .group_segment_fixed_size: \lds,
   .kernarg_segment_size: 8, .kernarg_segment_align: 8, .private_segment_fixed_size: 0, .wavefront_size: 64,
   .sgpr_count: 16, .vgpr_spill_count: 2, .max_flat_workgroup_size: 256,
   .args: [{.name: "out\e[2J", .offset: 0, .size: 8, .value_kind: global_buffer}]}
.end_amdgpu_metadata
.endm

.macro two_kernels name, code, vgprs, lds, name2, code2, vgprs2, lds2
  kernel \name, \code, \vgprs, \lds
  kernel \name2, \code2, \vgprs2, \lds2
  data
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {.name: \name, .symbol: \name\().kd, .vgpr_count: \vgprs, .group_segment_fixed_size: \lds,
   .kernarg_segment_size: 8, .kernarg_segment_align: 8, .private_segment_fixed_size: 0, .wavefront_size: 64,
   .sgpr_count: 16, .vgpr_spill_count: 2, .max_flat_workgroup_size: 256,
   .args: [{.name: "out\e[2J", .offset: 0, .size: 8, .value_kind: global_buffer}]}
- {.name: \name2, .symbol: \name2\().kd, .vgpr_count: \vgprs2, .group_segment_fixed_size: \lds2,
   .kernarg_segment_size: 8, .kernarg_segment_align: 8, .private_segment_fixed_size: 0, .wavefront_size: 64,
   .sgpr_count: 16, .vgpr_spill_count: 2, .max_flat_workgroup_size: 256,
   .args: [{.name: "out\e[2J", .offset: 0, .size: 8, .value_kind: global_buffer}]}
.end_amdgpu_metadata
.endm
