; Assemble with: gfxasm as -c FILE -o OUT
	.amdgcn_target "amdgcn-amd-amdpal--gfx900"
.ifdef .gfxasm
	.gfxasm_version 1
.endif

	.globl c
	.type c,@object
	.comm c, 8, 3
	.globl r

	.text
; This code computes addresses that no label follows. `gfxasm as` refuses an edit that would
; make them wrong, until the pin is taken out.
.ifdef .gfxasm
	.gfxasm_pin f, file
.endif
	.p2align 2
	.globl f
	.type f,@function
f:
	s_getpc_b64 s[0:1]
	s_add_u32 s0, s0, 0x4000
	s_addc_u32 s1, s1, 0
	.reloc .+4, R_AMDGPU_REL32, r
	s_mov_b32 s0, lit(0x0)
	.long 0xffffffff
	s_endpgm

	.data
	.quad f+8

	.section .text.i,"axG",@progbits,i,comdat
	.weak i
i:
	s_endpgm

	.section blob,"",@progbits
	.base64 "AAA9AXoCtwP0BDEGbgerCOgJJQtiDJ8N3A4ZEFYRkxLQEw0VShaHF8QYARo+G3scuB31HjIgbyGsIukjJiVjJqAn3SgaKlcrlCzRLQ4vSzCIMcUyAjQ/NXw2uTf2ODM6cDutPOo9Jz9kQKFB3kIbRFhFlUbSRw9JTEqJS8ZMA05AT31QulH3UjRUcVWuVutXKFllWqJb31wcXllflmDTYRBjTWSKZcdmBGhBaX5qu2v4bDVucm+vcOxxKXNmdKN1"
	.base64 "4HYdeFp5l3rUexF9Tn6Lf8iABYJCg3+EvIX5hjaIc4mwiu2LKo1njqSP4ZAekluTmJTVlRKXT5iMmcmaBpxDnYCevZ8="

	.section odd_name.sec4,"aw",@progbits
	.globl s
	.hidden s
	.size s, 9
s:
	.byte 0x1, 0x2, 0x3

	.set k, 5

	.addrsig
	.addrsig_sym i

; How the file was laid out. An edit needs no change here.
.ifdef .gfxasm
	.gfxasm_file relocatable
	.gfxasm_header os_abi=0x41, flags=0x22c
	.gfxasm_section .text, symbol=yes
	.gfxasm_section .data, rel=yes
	.gfxasm_section .text.i, align=1
	.gfxasm_section odd_name.sec4, name="odd name", type=0x70000009, flags=0x83, align=3, entsize=5, link=".text"
	.gfxasm_symbol s, type=6, binding=10, other=0x42
	.gfxasm_symbol r, section=0xff05, value=3
	.gfxasm_order sections, .data, .text, odd_name.sec4
	.gfxasm_order symbols, s, f
	.gfxasm_origin f, 0, 32, "moAe3mB3InAA4RvH"
	.gfxasm_origin .data, 0, 8
	.gfxasm_origin i, 0, 4, "vH"
	.gfxasm_origin odd_name.sec4, 0, 3
.endif
