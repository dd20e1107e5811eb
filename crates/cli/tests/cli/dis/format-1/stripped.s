; Assemble with: gfxasm as FILE -o OUT
	.amdgcn_target "amdgcn-amd-amdhsa--gfx90a"
	.amdhsa_code_object_version 6
.ifdef .gfxasm
	.gfxasm_version 1
.endif

	.globl other

	.text
	.p2align 2
	.globl f
	.type f,@function
f:
	s_getpc_b64 s[4:5]
.Lpc_123c:
	s_add_u32 s4, s4, got_entry_0@gotpcrel32@lo+(.-.Lpc_123c+4)
	s_addc_u32 s5, s5, got_entry_0@gotpcrel32@hi+(.-.Lpc_123c+4)
	s_endpgm

	.data
	.long 0x00000000
	.globl got_entry_0
got_entry_0:
	.quad other

; How the file was laid out. An edit needs no change here.
.ifdef .gfxasm
	.gfxasm_file linked, relro=none, sysv_hash=no, symtab=no, section_names=tails
	.gfxasm_symbol got_entry_0, binding=0, omit=yes
	.gfxasm_got got_entry_0
.endif
