//! LDS, and the moves between lanes that go through its wires.

use super::*;

/// With the pattern in the first KiB of LDS, which is all there is.
fn on_pattern(target: &str, code: &str) -> Outcome {
    let trial = Trial::on(target).buffer(pattern(1024)).lds(1024);
    run(&trial, &format!("{} | {code}", fill_lds(&trial)))
}

#[test]
fn loads_of_every_width_follow_their_addresses() {
    let bytes = pattern(1024);
    for target in ["gfx900", "gfx1100"] {
        let outcome = on_pattern(
            target,
            "v_mul_u32_u24 v1, 12, v0 | ds_read_b128 v[2:5], v1 offset:6 | ds_read_b96 v[6:8], v1 | ds_read_i8 v9, v1 offset:3 | \
             v_lshlrev_b32 v10, 1, v0 | ds_read_u16_d16 v11, v10 offset:64 | ds_read_u16_d16_hi v11, v1 | \
             ds_read2st64_b32 v[12:13], v10 offset0:2 offset1:1 | s_mov_b32 m0, 0x100008 | ds_read_addtid_b32 v14 offset:4 | \
             ds_read2_b64 v[1:4], v1 offset0:3 offset1:1 | ds_nop",
        );
        for lane in 0..outcome.v[0].len() {
            let (at, mut want) =
                (12 * lane, [24, 28, 8, 12, 18, 0, 4, 8].map(|offset| word(&bytes, 12 * lane + offset)).to_vec());
            want.extend([
                bytes[at + 3] as i8 as u32,
                2 * lane as u32,
                word(&bytes, 64 + 2 * lane) & 0xffff | word(&bytes, at) << 16,
            ]);
            want.extend([512 + 2 * lane, 256 + 2 * lane, 12 + 4 * lane].map(|at| word(&bytes, at)));
            assert_eq!((1..15).map(|row| outcome.v[row][lane]).collect::<Vec<_>>(), want, "{target}, lane {lane}");
        }
    }
}

#[test]
fn stores_and_swaps_with_two_addresses() {
    let code = format!(
        "{} | ds_write2_b32 v1, v2, v3 offset0:2 offset1:0 | ds_write2_b32 v1, v4, v5 offset0:1 offset1:1 | \
         ds_write2st64_b64 v1, v[2:3], v[4:5] offset0:1 offset1:2 | ds_wrxchg2_rtn_b32 v[4:5], v1, v5, v4 offset0:0 offset1:2 | \
         ds_wrxchg2st64_rtn_b32 v[6:7], v1, v2, v2 offset0:2 offset1:4 | s_mov_b32 m0, 8 | ds_write_addtid_b32 v3 offset:4",
        set(2, &[1, 2, 3, 4])
    );
    let outcome = run(&Trial::on("gfx900").grid(1, 1).lds(2048), &code);
    assert_eq!([0, 4, 8, 12, 512, 516, 1024, 1028].map(|at| word(&outcome.lds, at)), [4, 3, 3, 2, 1, 2, 1, 4]);
    assert_eq!([4, 5, 6, 7].map(|row| outcome.v[row][0]), [2, 1, 1, 3]);
}

#[test]
fn beyond_its_end_or_before_gfx9_beyond_m0_lds_reads_zero_and_drops_writes() {
    let bytes = pattern(1024);
    let outcome =
        on_pattern("gfx942", "ds_read_b64 v[2:3], v1 offset:1020 | v_mov_b32 v4, -4 | ds_write_b64 v4, v[2:3]");
    assert_eq!(([outcome.v[2][5], outcome.v[3][5]], &outcome.lds), ([word(&bytes, 1020), 0], &bytes));
    for (target, want) in [("gfx803", 0), ("gfx900", word(&bytes, 16))] {
        let outcome = on_pattern(target, "s_mov_b32 m0, 16 | ds_read_b32 v2, v20");
        assert_eq!(outcome.v[2][3..5], [word(&bytes, 12), want], "{target}");
    }
}

#[test]
fn a_counter_moves_by_the_active_lanes() {
    let code = "s_mov_b32 exec_lo, 0x7c | ds_append v1 offset:8 | s_mov_b32 exec_lo, 0x30 | ds_consume v2 offset:8";
    let outcome = run(&Trial::on("gfx1100").lds(256), code);
    assert_eq!((word(&outcome.lds, 8), &outcome.v[2][3..7]), (3, &[0, 5, 5, 0][..]));
}

#[test]
fn an_atomic_can_take_its_data_from_lds() {
    for (operation, want) in [
        ("add_src2_u32", 22),
        ("sub_src2_u32", 2),
        ("rsub_src2_u32", u32::MAX - 1),
        ("inc_src2_u32", 0),
        ("dec_src2_u32", 10),
        ("min_src2_i32", 10),
        ("max_src2_u32", 12),
        ("and_src2_b32", 8),
        ("or_src2_b32", 14),
        ("xor_src2_b32", 6),
        ("write_src2_b32", 10),
    ] {
        // Two dwords back: by the instruction's offset, and by the top of the address.
        for (address, offset) in [(8, 0x7ffe), (0xfffc_0008, 0x8000)] {
            let code = format!(
                "{} | ds_write2_b32 v0, v2, v3 offset1:2 | ds_{operation} v1 offset:{offset}",
                set(1, &[address, 10, 12])
            );
            assert_eq!(word(&run(&Trial::on("gfx803").grid(1, 1).lds(256), &code).lds, 8), want, "{operation}");
        }
    }
}

#[test]
fn permutes_cross_the_halves_of_a_wave64_except_on_gfx10_and_gfx11() {
    let code = "v_lshlrev_b32 v1, 2, v0 | ds_bpermute_b32 v2, v1, v0 offset:8 | ds_permute_b32 v3, v1, v0 offset:8 | \
                s_mov_b32 exec_lo, 0xff | ds_bpermute_b32 v4, v1, v0 offset:8 | ds_permute_b32 v5, v6, v0 offset:4";
    for (target, want) in [("gfx942", [33, 30]), ("gfx1100 wave64", [1, 62]), ("gfx1201 wave64", [33, 30])] {
        let outcome = Trial::on(target).run(code);
        assert_eq!([outcome.v[2][31], outcome.v[3][32]], want, "{target}");
        assert_eq!(outcome.v[4][5..9], [7, 0, 0, 0], "{target}");
        assert_eq!(outcome.v[5][..3], [0, if want[0] == 1 { 7 } else { 63 }, 0], "{target}");
    }
    let outcome = Trial::on("gfx1201").run("s_mov_b32 exec_lo, 1 | ds_bpermute_fi_b32 v2, v1, v0 offset:36");
    assert_eq!(outcome.v[2][..2], [9, 0]);
}

#[test]
fn swizzles_give_the_manuals_examples() {
    for (pattern, want) in [
        ("swizzle(QUAD_PERM,3,0,0,2)", [3, 0, 0, 2, 7, 4]),
        ("swizzle(SWAP,16)", [16, 17, 18, 19, 20, 21]),
        ("swizzle(BROADCAST,4,1)", [1, 1, 1, 1, 5, 5]),
        ("0xe000", [0, 16, 8, 24, 4, 20]),
        ("0xe010", [0, 8, 4, 12, 2, 10]),
        ("0xc020", [1, 2, 3, 4, 5, 6]),
        ("0xc420", [31, 0, 1, 2, 3, 4]),
    ] {
        let outcome = Trial::on("gfx942").run(&format!("ds_swizzle_b32 v1, v0 offset:{pattern}"));
        assert_eq!(
            (&outcome.v[1][..6], &outcome.v[1][32..38]),
            (&want[..], &want.map(|lane| lane + 32)[..]),
            "{pattern}"
        );
    }
}
