; Two kernels with the same code. That of the first is written out, so that a case can edit it.
.include "kernels.inc"
.macro scale
    s_getpc_b64 s[4:5]
    s_add_u32 s4, s4, table@rel32@lo+4
    s_addc_u32 s5, s5, table@rel32@hi+12
1:  v_add_f32 v1, v1, v2
    s_cbranch_vccz 2f
    v_mul_f32 v2, v1, v1
    s_cbranch_scc1 1b
2:  s_endpgm
.endm
two_kernels _Z5scalePfi, scale, 8, 0, tile, loop, 84, 32768
