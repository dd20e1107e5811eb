.p2align 8
.type nest,@function
nest:
.Louter:
    s_mov_b32 s1, 4
.Linner:
    global_load_dword v1, v0, s[2:3]
    s_waitcnt vmcnt(0)
    v_add_f32 v2, v1, v2
    s_cbranch_vccz .Linner
    s_cbranch_scc1 .Louter
    s_endpgm
.size nest, .-nest
