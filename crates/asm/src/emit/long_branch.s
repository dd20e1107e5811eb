; A branch that cannot reach its label comes here instead, one word in. The additions overwrite SCC, so there is
; a path for each of its values, and the last addition of each makes that value again.
; From gfx11 on, a scalar result needs a wait if a vector instruction may still be reading the register.
        s_branch {all_words}
        s_getpc_b64 s[{low}:{high}]
{gfx11} s_waitcnt_depctr depctr_sa_sdst(0)
        s_cbranch_scc1 {path_words}

        s_add_u32 s{low}, s{low}, lit({offset_low})
        s_addc_u32 s{high}, s{high}, {offset_high}
{gfx11} s_waitcnt_depctr depctr_sa_sdst(0)
        s_add_u32 s{low}, s{low}, 0
{gfx11} s_waitcnt_depctr depctr_sa_sdst(0)
        s_setpc_b64 s[{low}:{high}]

; Aiming one byte too far makes the low word odd, so that adding -1 always carries.
        s_add_u32 s{low}, s{low}, lit({offset_low} + 1)
        s_addc_u32 s{high}, s{high}, {offset_high}
{gfx11} s_waitcnt_depctr depctr_sa_sdst(0)
        s_add_u32 s{low}, s{low}, -1
{gfx11} s_waitcnt_depctr depctr_sa_sdst(0)
        s_setpc_b64 s[{low}:{high}]
