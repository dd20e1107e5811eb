; One kernel as a just-in-time compiler would hand it over: y[i] += x[i].
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.text
	.globl accumulate
	.protected accumulate
	.type accumulate,@function
	.p2align 8
accumulate:
	s_load_dwordx4 s[4:7], s[0:1], 0x0
	v_lshl_or_b32 v0, s2, 8, v0
	v_lshlrev_b32_e32 v0, 2, v0
	s_waitcnt lgkmcnt(0)
	global_load_dword v1, v0, s[4:5]
	global_load_dword v2, v0, s[6:7]
	s_waitcnt vmcnt(0)
	v_add_f32_e32 v1, v1, v2
	global_store_dword v0, v1, s[6:7]
	s_endpgm
	.size accumulate, .-accumulate

	.section .rodata,"a",@progbits
	.p2align 6
	.amdhsa_kernel accumulate
		.amdhsa_kernarg_size 16
		.amdhsa_user_sgpr_kernarg_segment_ptr 1
		.amdhsa_accum_offset 4
		.amdhsa_next_free_sgpr 8
		.amdhsa_next_free_vgpr 3
	.end_amdhsa_kernel
