; Two nested loops and a diamond. The wait for the second load comes too late, so that there is a finding.
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.text
	.file 1 "row_sums.cl"
	.globl row_sums
	.p2align 8
	.type row_sums,@function
row_sums:
	.loc 1 3
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	s_load_dwordx2 s[8:9], s[0:1], 0x10
	v_lshlrev_b32 v1, 4, v0
	.loc 1 4
	v_mov_b64 v[2:3], 0
	v_mov_b64 v[4:5], 0
	s_waitcnt lgkmcnt(0)
.Ltile:
	.loc 1 6
	s_mov_b32 s10, s9
.Lcolumn:
	.loc 1 7
	global_load_dwordx4 v[6:9], v1, s[4:5]
	global_load_dwordx4 v[10:13], v1, s[4:5] offset:1024
	v_add_u32 v1, 0x800, v1
	s_sub_u32 s10, s10, 1
	.loc 1 8
	s_waitcnt vmcnt(1)
	v_pk_fma_f32 v[2:3], v[6:7], v[10:11], v[2:3]
	s_waitcnt vmcnt(0)
	v_pk_fma_f32 v[4:5], v[8:9], v[12:13], v[4:5]
	s_cmp_lg_u32 s10, 0
	s_cbranch_scc1 .Lcolumn
	.loc 1 11
	v_cmp_gt_f32 vcc, 0, v2
	s_cbranch_vccz .Lpositive
	.loc 1 12
	v_sub_f32 v2, 0, v2
	s_branch .Lnext
.Lpositive:
	.loc 1 14
	v_add_f32 v3, v3, v2
.Lnext:
	.loc 1 5
	s_sub_u32 s8, s8, 1
	s_cmp_lg_u32 s8, 0
	s_cbranch_scc1 .Ltile
	.loc 1 16
	v_pk_add_f32 v[2:3], v[2:3], v[4:5]
	v_lshlrev_b32 v0, 2, v0
	v_add_f32 v2, v2, v3
	global_store_dword v0, v2, s[6:7]
	s_endpgm
	.size row_sums, .-row_sums

	.rodata
	.p2align 6
	.amdhsa_kernel row_sums
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_kernarg_size 24
		.amdhsa_next_free_vgpr 16
		.amdhsa_next_free_sgpr 12
		.amdhsa_accum_offset 16
	.end_amdhsa_kernel

	.amdgpu_metadata
amdhsa.version: [1, 2]
amdhsa.kernels:
  - {.name: row_sums, .symbol: row_sums.kd, .vgpr_count: 14, .sgpr_count: 17, .wavefront_size: 64,
     .max_flat_workgroup_size: 64, .kernarg_segment_size: 24, .kernarg_segment_align: 8,
     .group_segment_fixed_size: 0, .private_segment_fixed_size: 0}
	.end_amdgpu_metadata

; The least of a compilation unit, which leads readers to the line table.
	.section .debug_abbrev
	.byte 1, 0x11, 0, 0x10, 0x17, 0, 0, 0
	.section .debug_info
	.long 12
	.short 4
	.long 0
	.byte 8, 1
	.long 0
