; Assemble with: gfxasm as FILE -o OUT
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1010"
	.amdhsa_code_object_version 6
.ifdef .gfxasm
	.gfxasm_version 1
	.gfxasm_wave 32
	.gfxasm_filler VOP3.src2=0x80
	.gfxasm_unpadded_branches
.endif

	.globl other

	.text
	.p2align 9
	.globl narrow
	.type narrow,@function
narrow:
	v_add_f32_e64 v0, v1, -v2
	v_add_f32_e64 v1, v1, -v2
	v_add_f32_e64 v2, v1, -v2
	v_add_f32_e64 v3, v1, -v2 ;! src2=0x1
	v_cmp_eq_u32_e32 vcc_lo, 1, v0
	s_cbranch_scc0 .L_64c
	s_nop 1
	s_nop 1
	s_nop 1
	s_nop 1
	s_nop 1
	s_nop 1
	s_nop 1
	s_nop 1
	s_nop 1
.L_64c:
	s_getpc_b64 s[4:5]
.Lpc_650:
	s_add_u32 s4, s4, own@gotpcrel32@lo+(.-.Lpc_650+4)
	s_addc_u32 s5, s5, own@gotpcrel32@hi+(.-.Lpc_650+4)
	s_endpgm
	.size narrow, .-narrow

; This code computes addresses that no label follows. `gfxasm as` refuses an edit that would
; make them wrong, until the pin is taken out.
.ifdef .gfxasm
	.gfxasm_wave 64
	.gfxasm_pin wide
.endif
	.p2align 8
	.globl wide
	.type wide,@function
wide:
	v_cmp_eq_u32_e32 vcc, 1, v0
	s_cbranch_scc0 .L_804
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, s2
	s_getpc_b64 s[4:5]
.Lpc_714:
	s_add_u32 s4, s4, other@gotpcrel32@lo+(.-.Lpc_714+4)
	s_addc_u32 s5, s5, other@gotpcrel32@hi+(.-.Lpc_714+4)
	s_endpgm
	.size wide, .-wide
	.rodata
	.p2align 6
	.amdhsa_kernel wide
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 0
		.amdhsa_user_sgpr_count 0
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 0
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 0
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 4
		.amdhsa_next_free_sgpr 106
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_flat_scratch 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
		; gfxasm: bits[127:96] = 0x5a00 (reserved)
	.end_amdhsa_kernel

	.text
.ifdef .gfxasm
	.gfxasm_wave 32
.endif
	.p2alignl 8, 0xbf9f0000
	.type last,@function
last:
	s_endpgm
.L_804:
	.rodata
	.p2align 6
	.amdhsa_kernel narrow
		.amdhsa_group_segment_fixed_size 0
		.amdhsa_private_segment_fixed_size 0
		.amdhsa_kernarg_size 0
		.amdhsa_user_sgpr_count 0
		.amdhsa_user_sgpr_private_segment_buffer 0
		.amdhsa_user_sgpr_dispatch_ptr 0
		.amdhsa_user_sgpr_queue_ptr 0
		.amdhsa_user_sgpr_kernarg_segment_ptr 0
		.amdhsa_user_sgpr_dispatch_id 0
		.amdhsa_user_sgpr_flat_scratch_init 0
		.amdhsa_user_sgpr_private_segment_size 0
		.amdhsa_wavefront_size32 1
		.amdhsa_uses_dynamic_stack 0
		.amdhsa_system_sgpr_private_segment_wavefront_offset 0
		.amdhsa_system_sgpr_workgroup_id_x 1
		.amdhsa_system_sgpr_workgroup_id_y 0
		.amdhsa_system_sgpr_workgroup_id_z 0
		.amdhsa_system_sgpr_workgroup_info 0
		.amdhsa_system_vgpr_workitem_id 0
		.amdhsa_next_free_vgpr 8
		.amdhsa_next_free_sgpr 106
		.amdhsa_reserve_vcc 1
		.amdhsa_reserve_flat_scratch 0
		.amdhsa_float_round_mode_32 0
		.amdhsa_float_round_mode_16_64 0
		.amdhsa_float_denorm_mode_32 0
		.amdhsa_float_denorm_mode_16_64 3
		.amdhsa_dx10_clamp 1
		.amdhsa_ieee_mode 1
		.amdhsa_fp16_overflow 0
		.amdhsa_workgroup_processor_mode 1
		.amdhsa_memory_ordered 1
		.amdhsa_forward_progress 1
		.amdhsa_shared_vgpr_count 0
		.amdhsa_exception_fp_ieee_invalid_op 0
		.amdhsa_exception_fp_denorm_src 0
		.amdhsa_exception_fp_ieee_div_zero 0
		.amdhsa_exception_fp_ieee_overflow 0
		.amdhsa_exception_fp_ieee_underflow 0
		.amdhsa_exception_fp_ieee_inexact 0
		.amdhsa_exception_int_div_zero 0
	.end_amdhsa_kernel

	.data
	.globl zeta
zeta:
	.quad last
	.globl own
	.hidden own
own:
	.long 0x00000007
a_____.sym1:
	.byte 0x1

	.section .note,"a",@note
	.p2align 2
	.amdgpu_metadata
---
amdhsa.kernels:  []
amdhsa.version:
  - 1
  - 2
...
	.end_amdgpu_metadata

	.section ".note.gnu.build-id","a",@note
	.p2align 2
	.long 0x00000004, 0x00000008, 0x00000003, 0x00554e47
	.long 0xa7285be2, 0x71f585ff

	.section .debug_str,"MS",@progbits,1
	.asciz "text"

	.section .comment,"MS",@progbits,1
	.asciz "Linker: gfxasm 0.1.0"

; How the file was laid out. An edit needs no change here.
.ifdef .gfxasm
	.gfxasm_file linked, symbolic=all, bind_now=yes, soname="v1.so", page_size=0x100
	.gfxasm_symbol a_____.sym1, name="a\"\n\033\377."
	.gfxasm_order symbols, wide, narrow, zeta, wide.kd
	.gfxasm_order symbols, narrow.kd
	.gfxasm_origin narrow, 0x600, 0x64, "xBedYkedAIednr7cEMuZ4O4O4O4O4O4O4O4O4OJ9Yal17JAAvH"
	.gfxasm_origin wide, 0x700, 40, "EMGUQPLpJ9YaZq7JAAvH"
	.gfxasm_origin last, 0x800, 4, "vH"
	.gfxasm_origin .rodata, 0x440, 0x80
	.gfxasm_origin zeta, 0xaf8, 8
	.gfxasm_origin own, 0xb00, 5
.endif
