; Assemble with: gfxasm as FILE -o OUT
	.amdgcn_target "amdgcn-amd-amdhsa--gfx942"
	.amdhsa_code_object_version 6
.ifdef .gfxasm
	.gfxasm_version 1
.endif

	.section code,"ax",@progbits
x:
	.globl g
g:
	.long 0xbf800000

y:
	.globl h
h:
	s_endpgm
	.globl longer_g
longer_g:
	.globl z
z:

	.rodata
	.quad g

; How the file was laid out. An edit needs no change here.
.ifdef .gfxasm
	.gfxasm_file linked, relro=rounded, text_relocations=yes, gnu_hash=no, stack_segment=no, symbol_names=tails, dynamic_symbol=no
	.gfxasm_section .text, omit=yes
	.gfxasm_section code, align=1
	.gfxasm_order sections, code, .rodata, .symtab
	.gfxasm_order symbols, y, x, g
	.gfxasm_order dynsym, z, g
.endif
