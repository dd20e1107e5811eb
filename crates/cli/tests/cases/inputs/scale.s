; values[i] *= factor, in work-groups of 64.
.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
.globl _Z5scalePff
.p2align 8
.type _Z5scalePff,@function
_Z5scalePff:
  s_load_dwordx2 s[4:5], s[0:1], 0
  s_load_dword s6, s[0:1], 8
  v_lshl_or_b32 v0, s2, 6, v0
  v_lshlrev_b32 v0, 2, v0
  s_waitcnt lgkmcnt(0)
  global_load_dword v1, v0, s[4:5]
  s_waitcnt vmcnt(0)
  v_mul_f32 v1, s6, v1
.Lstore:
  global_store_dword v0, v1, s[4:5]
  s_endpgm
.size _Z5scalePff, .-_Z5scalePff
.rodata
.p2align 6
.amdhsa_kernel _Z5scalePff
  .amdhsa_kernarg_size 12
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 8
  .amdhsa_next_free_sgpr 16
  .amdhsa_accum_offset 8
.end_amdhsa_kernel
.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
- {.name: _Z5scalePff, .symbol: _Z5scalePff.kd, .kernarg_segment_size: 12, .kernarg_segment_align: 8,
   .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 22, .vgpr_count: 8,
   .max_flat_workgroup_size: 64,
   .args: [{.name: values, .offset: 0, .size: 8, .value_kind: global_buffer},
           {.name: factor, .type_name: float, .offset: 8, .size: 4, .value_kind: by_value}]}
.end_amdgpu_metadata
