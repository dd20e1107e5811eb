; A little of everything, to be damaged by a test.
.macro m a:req, b=2, c:vararg
.if \a > 1
.long \a + \b, \@
.elseif \a
.exitm
.else
.irp x, 1, 2
.byte \x, \+
.endr
.endif
.endm
m 2
m a=0, b=(1, 2)
.altmacro
m %1+0, <2!>>
.noaltmacro
.rept 3
1: .quad 1b - ., 2f, . + 4
2:
.endr
.irpc c, 12
.short \c
.endr
.globl f
.type f,@function
f: x = g - f
.set y, max(x, 3) * later / 2
.uleb128 g - f, y
.sleb128 -3
.fill later, 2, 1
.zero 3, 1
.org . + 8
.p2align 3, 0, 7
.balignl 16, 5
g: .size f, . - f
later = 4
.reloc f + 1, R_AMDGPU_NONE, g
.comm c, 4, 3
.lcomm d, 400
.weakref w, u
.symver u, u@v1
.cg_profile f, g, 3
.addrsig
.addrsig_sym w
.pushsection .s, 1, "aMSG", @progbits, 1, f, comdat
.asciz "a\n\001"
.base64 "YQ=="
.popsection
.section .o, "ao", @progbits, f, unique, 2
.float 1.5, 0x1p3
.dcb.l 2, u@abs32@lo
.ds.w 2
.octa 1
.previous
.file 0 "d" "a" md5 0x1
.file 1 "b/c" source "s"
.loc 1 2 3 is_stmt 0 discriminator 2
.cfi_sections .eh_frame, .debug_frame
.cfi_startproc
.cfi_personality 0x1b, u
.subsection 2
.loc 0 9
.long 0
.cfi_offset s3, -8
.cfi_escape 1, 2
.cfi_endproc
.loc_label l
.ifc a, b
.ifdef "q"
.endif
.endif
# 3 "other.s"
.ident "i"
