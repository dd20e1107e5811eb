.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
; The running sum.
total = 3
.set stride, 256

; Reads one row.
.macro load to, row=0
  global_load_dword v[\to], v0, s[4:5] offset:\row * stride
.endm

.text
.globl sums
.p2align 8
.type sums,@function
sums:
  s_load_dwordx2 s[4:5], s[0:1], 0
  s_mov_b32 s6, 8
  v_mov_b32 v[total], 0
  s_waitcnt lgkmcnt(0)
.Lround:
  load 1
  load to=2, row=1
  s_waitcnt vmcnt(1)
  v_add_f32 v[total], v[total], v1
  s_waitcnt vmcnt(0)
  v_add_f32 v[total], v[total], v2
  s_sub_u32 s6, s6, 1
  s_cbranch_scc0 .Lround
  global_store_dword v0, v[total], s[4:5]
  s_endpgm
.size sums, .-sums

.rodata
.p2align 6
.amdhsa_kernel sums
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr 4
  .amdhsa_next_free_sgpr 8
  .amdhsa_accum_offset 4
.end_amdhsa_kernel

.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - { .name: sums, .symbol: sums.kd, .kernarg_segment_size: 0, .kernarg_segment_align: 8, .max_flat_workgroup_size: 64,
      .group_segment_fixed_size: 0, .private_segment_fixed_size: 0, .wavefront_size: 64, .sgpr_count: 14, .vgpr_count: 4 }
.end_amdgpu_metadata
