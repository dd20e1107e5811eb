//! Known answers of dot products.

mod support;

use support::Trial;

/// v1, v2 and v3 hold the words, and v3 the result.
fn check(target: &str, code: &str, [a, b, c]: [u32; 3], wanted: u32) {
    let outcome = Trial::on(target).run(&format!("v_mov_b32 v1, {a} | v_mov_b32 v2, {b} | v_mov_b32 v3, {c} | {code}"));
    assert_eq!(outcome.v[3][7], wanted, "{target}: {code}: {:#x}", outcome.v[3][7]);
}

#[test]
fn integers() {
    let (words, max) = ([0xff02_8003, 0x0281_7f04, 1000], i32::MAX as u32);
    for (target, code, words, wanted) in [
        ("gfx906", "v_dot2_i32_i16 v3, v1, v2, v3", words, 1000 - 254 * 641 - 32765 * 32516),
        ("gfx906", "v_dot2_u32_u16 v3, v1, v2, v3", words, 1000 + 65282 * 641 + 32771 * 32516),
        ("gfx906", "v_dot2_i32_i16 v3, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[1,0,1]", words, 1000 - 2 * 254 * 32516),
        ("gfx906", "v_dot4_i32_i8 v3, v1, v2, v3", words, 1000 - 2 - 254 - 128 * 127 + 12),
        ("gfx1030", "v_dot4_u32_u8 v3, v1, v2, v3", words, 1000 + 510 + 258 + 128 * 127 + 12),
        ("gfx906", "v_dot8_i32_i4 v3, v1, v2, v3", words, 1000 - 2 + 2 - 56 + 12),
        ("gfx906", "v_dot8_u32_u4 v3, v1, v2, v3", words, 1000 + 30 + 2 + 56 + 12),
        ("gfx1100", "v_dot4_i32_iu8 v3, v1, v2, v3 neg_lo:[1,0,0]", words, 1000 - 2 + 258 - 128 * 127 + 12),
        ("gfx1200", "v_dot8_i32_iu4 v3, v1, v2, v3 neg_lo:[0,1,0]", [0x9, 0xf, 0], -9),
        ("gfx1250", "v_dot4_i32_iu8 v3, v1, -1, 5 neg_lo:[1,1,0]", [0x0102_0304, 0, 0], -5),
        ("gfx908", "v_dot2c_i32_i16 v3, v1, v2", [0xffff_0002, 0x0003_0004, 7], 12),
        ("gfx1030", "v_dot4c_i32_i8 v3, v1, v2", words, 1000 - 2 - 254 - 128 * 127 + 12),
        ("gfx942", "v_dot8c_i32_i4 v3, v1, v2", words, 1000 - 2 + 2 - 56 + 12),
        ("gfx906", "v_dot4_i32_i8 v3, v1, v2, v3", [1, 1, max], i32::MIN),
        ("gfx906", "v_dot4_i32_i8 v3, v1, v2, v3 clamp", [1, 1, max], i32::MAX),
        ("gfx906", "v_dot2_u32_u16 v3, v1, v2, v3 clamp", [u32::MAX, u32::MAX, 0], -1),
    ] {
        check(target, code, words, wanted as u32);
    }
}

#[test]
fn floats() {
    // (1, 2) and (3, 4).
    let (halves, brains) = ([0x4000_3c00, 0x4400_4200, 0.5f32.to_bits()], [0x4000_3f80, 0x4080_4040, 0.5f32.to_bits()]);
    for (target, code, words, wanted) in [
        ("gfx906", "v_dot2_f32_f16 v3, v1, v2, v3", halves, 11.5),
        ("gfx906", "v_dot2_f32_f16 v3, v1, v2, v3 clamp", halves, 1.0),
        ("gfx1030", "v_dot2_f32_f16 v3, v1, v2, v3 neg_lo:[0,0,1] neg_hi:[0,1,0]", halves, -5.5),
        ("gfx1030", "v_dot2c_f32_f16 v3, v1, v2 row_shr:8", halves, 0.5),
        ("gfx942", "v_dot2c_f32_f16 v3, v1, v2", [0x0001_3c00, 0x7800_3c00, 1], 1.0),
        ("gfx950", "v_dot2_f32_bf16 v3, v1, v2, v3", brains, 11.5),
        ("gfx950", "v_dot2c_f32_bf16 v3, v1, v2", brains, 11.5),
        ("gfx1100", "v_dot2_f32_f16 v3, v1, v2, v3 op_sel:[1,0,0] op_sel_hi:[0,1,1]", halves, 10.5),
        ("gfx1100", "v_dot2acc_f32_f16 v3, 2.0, v2", halves, 14.5),
        ("gfx1100", "v_dual_dot2acc_f32_f16 v3, v1, v2 :: v_dual_mov_b32 v2, 0", halves, 11.5),
        ("gfx1200", "v_dual_mov_b32 v2, 0 :: v_dual_dot2acc_f32_bf16 v3, v1, v2", brains, 11.5),
        ("gfx1200", "v_dot2_f32_bf16 v3, v1, v2, -4.0 neg_hi:[0,0,1]", brains, 15.0),
        ("gfx1200", "v_dot4_f32_fp8_fp8 v3, v1, v2, 1.0", [0x3840_b848, 0x4040_4040, 0], 13.0),
        ("gfx1200", "v_dot4_f32_fp8_bf8 v3, v1, v2, 1.0", [0x3840_b848, 0x3c3c_3c3c, 0], 7.0),
        ("gfx1200", "v_dot4_f32_bf8_fp8 v3, v2, v1, 1.0", [0x3840_b848, 0x3c3c_3c3c, 0], 7.0),
        ("gfx1200", "v_dot4_f32_bf8_bf8 v3, v1, v2, 1.0 neg_lo:[0,0,1]", [0x4040_4040, 0x3c3c_3c3c, 0], 7.0),
    ] {
        check(target, code, words, f32::to_bits(wanted));
    }
    check(
        "gfx1100",
        "v_dot2_f16_f16 v3, v1, v2, v3 op_sel:[0,0,1,0]",
        [halves[0], halves[1], 0x3c00_1234],
        0x3c00_4a00,
    );
    check("gfx1200", "v_dot2_bf16_bf16 v3, v1, -v2, v3 op_sel:[0,0,0,1]", [brains[0], brains[1], 0x3f80], 0xc120_3f80);
}

#[test]
fn rdna_rounds_as_its_hardware_does() {
    let (single, half) = ("v_dot2_f32_f16 v3, v1, v2, v3", "v_dot2_f16_f16 v3, v1, v2, v3");
    for (code, words, on_gfx11, on_gfx12) in [
        // 1 - 1 + 1.
        (single, [0x3c00_bc00, 0x3c00_3c00, 0x3f80_0000], 0x3f7f_ffff, 0x3f80_0000),
        (single, [0, 0, 1], 0, 1),
        (single, [0x7e01, 0, 0x7fc1_2345], 0xffc0_0a3d, 0xffc0_0a3d),
        (single, [0x7c00, 0, 0x7fc1_2345], 0xffc0_0000, 0xffc0_0000),
        (single, [0, 0, 0x7f81_2345], 0x7fc1_2345, 0x7fc1_2345),
        // 1024 + 1.5 is a tie, which the least negative addend breaks only on gfx12.
        (half, [0x3e00_6400, 0x3c00_3c00, 0x8001], 0x6402, 0x6401),
        (half, [0x7e00, 0, 0], 0xfe3d, 0xfe3d),
        // 259 is cut off to 258, and not rounded to 260.
        ("v_dot2_bf16_bf16 v3, v1, v2, v3", [0x4040_4380, 0x3f80_3f80, 0], 0x4381, 0x4381),
    ] {
        check("gfx1100", code, words, on_gfx11);
        check("gfx1200", code, words, on_gfx12);
    }
}
