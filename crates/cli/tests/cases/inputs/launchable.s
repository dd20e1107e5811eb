; All that a runtime needs to find and launch a kernel.
.amdhsa_code_object_version 5
.protected k
.globl k
.p2align 8
.type k,@function
k: s_endpgm
.size k, .-k
.data
.globl counter
.type counter,@object
counter: .long 0
.size counter, 4
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_private_segment_fixed_size 0
  .amdhsa_next_free_vgpr 1
  .amdhsa_next_free_sgpr 1
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {.name: k, .symbol: k.kd, .kernarg_segment_size: 16, .kernarg_segment_align: 8, .group_segment_fixed_size: 0,
   .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 8, .vgpr_count: 1, .max_flat_workgroup_size: 256,
   .args: [{.offset: 0, .size: 8, .value_kind: global_buffer}, {.offset: 8, .size: 8, .value_kind: hidden_none}]}
.end_amdgpu_metadata
