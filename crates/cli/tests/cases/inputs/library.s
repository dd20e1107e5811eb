.amdgcn_target "amdgcn-amd-amdhsa--gfx900"
.amdhsa_code_object_version 5

.macro kernel name
  .text
  .p2align 8
  .protected \name
  .globl \name
  .type \name,@function
\name:
.endm

.macro end_kernel name
  .size \name, .-\name
  .rodata
  .p2align 6
  .amdhsa_kernel \name
    .amdhsa_next_free_vgpr 8
    .amdhsa_next_free_sgpr 40
  .end_amdhsa_kernel
.endm

.macro address_of name, kind
  s_getpc_b64 s[4:5]
  s_add_u32 s4, s4, \name\()@\kind\()@lo+4
  s_addc_u32 s5, s5, \name\()@\kind\()@hi+12
.endm

kernel first
  s_mov_b32 s1, 9
again:
  s_cmp_eq_u32 s1, 0
  s_cbranch_scc1 .Ldone
  s_mul_i32 s2, s1, s1
  s_sub_u32 s1, s1, 1
  s_branch again
.Ldone:
  address_of table, rel32
  address_of elsewhere, gotpcrel32
  address_of helper, rel32
  s_swappc_b64 s[30:31], s[4:5]
  s_endpgm
end_kernel first

.text
.type helper,@function
helper:
  v_mov_b32 v1, 0x5eed
  s_setpc_b64 s[30:31]
  .size helper, .-helper

kernel second
  v_mov_b32 v2, 0x1234
  s_endpgm
end_kernel second

.type table,@object
table:
  .long 3, 1, 4, 1
  .size table, .-table

.data
.p2align 3
.globl pointer
.type pointer,@object
pointer:
  .quad helper
  .size pointer, .-pointer

.amdgpu_metadata
---
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: first, .symbol: first.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
      .sgpr_count: 46, .vgpr_count: 8, .max_flat_workgroup_size: 64 }
  - { .name: second, .symbol: second.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64,
      .sgpr_count: 46, .vgpr_count: 8, .max_flat_workgroup_size: 64 }
...
.end_amdgpu_metadata
