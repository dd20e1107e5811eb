; Assemble with: gfxasm as FILE -o OUT
	.amdgcn_target "amdgcn-amd-amdhsa--gfx1201"
	.amdhsa_code_object_version 6
.ifdef .gfxasm
	.gfxasm_version 1
	.gfxasm_wave 32
.endif

	.text
	.p2align 2
	.globl f
f:
	s_endpgm

	.data
	.long 0x00000001

	.section .comment,"MS",@progbits,1
	.asciz "Linker: gfxasm 0.1.0"

; How the file was laid out. An edit needs no change here.
.ifdef .gfxasm
	.gfxasm_file linked
	.gfxasm_frozen size=0x718, section_table=0x3c0, fingerprint=0xb26ca44b11e84a3c, required=yes
	.gfxasm_place 9, 0, 0x700
	.gfxasm_patch 0x270, "01"
	.gfxasm_patch 0x2e4, "4c696e6b65723a2067667861736d20302e312e30"
	.gfxasm_patch 0x715, "656e64"
.endif
