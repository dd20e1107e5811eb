//! Scalar memory.

use super::*;

#[test]
fn offsets_count_dwords_before_gfx8_and_may_be_negative_from_gfx9() {
    for (target, load, want) in [
        ("gfx600", "s_load_dwordx2 s[16:17], s[4:5], 3", [3, 4]),
        ("gfx700", "s_load_dwordx2 s[16:17], s[4:5], 0x101", [257, 258]),
        ("gfx700", "s_load_dwordx2 s[16:17], s[4:5], s12", [5, 6]),
        ("gfx803", "s_load_dwordx2 s[16:17], s[4:5], 12", [3, 4]),
        ("gfx900", "s_load_dwordx2 s[16:17], s[4:5], s12 offset:-5", [3, 4]),
        ("gfx1100", "s_load_b512 s[16:31], s[4:5], 1196", [299, 0]),
        ("gfx1201", "s_load_b96 s[16:18], s[4:5], 8", [2, 3]),
        ("gfx1201", "s_load_i8 s16, s[4:5], 0x204 | s_load_u16 s17, s[4:5], 0x405", [0xffff_ff81, 257]),
        ("gfx1250", "s_load_b64 s[16:17], s[4:5], s12 offset:4 scale_offset", [45, 46]),
    ] {
        let outcome = run(&Trial::on(target).words(0..300), &format!("s_mov_b32 s12, 22 | s_mov_b32 s17, -1 | {load}"));
        assert_eq!(outcome.s[16..18], want, "{target}: {load}");
    }
}

#[test]
fn a_buffer_is_checked_dword_by_dword() {
    for (target, bits) in [("gfx803", 20 << 64), ("gfx1100", 5 << 64 | 4 << 48), ("gfx1250", 20 << 57)] {
        let code = format!("{} | s_buffer_load_dwordx8 s[16:23], s[8:11], 8", descriptor(bits));
        assert_eq!(run(&Trial::on(target).words(1..20), &code).s[16..21], [3, 4, 5, 0, 0], "{target}");
    }
}

#[test]
fn stores_and_atomics_change_memory() {
    let code = format!(
        "{} | s_mov_b32 s16, 70 | s_mov_b32 s17, 2 | s_store_dwordx2 s[16:17], s[4:5], 0 | \
         s_buffer_store_dwordx2 s[16:17], s[8:11], 20 | s_mov_b64 s[18:19], -1 | s_atomic_add_x2 s[18:19], s[4:5], 8 glc | \
         s_mov_b32 s20, 9 | s_buffer_atomic_sub s20, s[8:11], 16 | s_atomic_cmpswap s[16:17], s[4:5], 4 glc | s_dcache_wb",
        descriptor(24 << 64)
    );
    let outcome = run(&Trial::on("gfx900").words(10..18), &code);
    assert_eq!(outcome.words(0), [70, 70, 11, 13, 5, 70, 16, 17]);
    assert_eq!(outcome.s[16..21], [2, 2, 12, 13, 9]);
}

#[test]
fn scratch_is_seen_with_its_lanes_interleaved() {
    let trial =
        Trial::on("gfx900").directive("user_sgpr_flat_scratch_init 1").directive("private_segment_fixed_size 16");
    let code = "scratch_store_dword v1, v0, off offset:4 | s_mov_b32 s8, 5 | s_scratch_load_dwordx2 s[10:11], s[2:3], s8 | \
                s_scratch_store_dwordx2 s[10:11], s[2:3], 8 | scratch_load_dword v2, v1, off";
    let outcome = trial.run(code);
    assert_eq!((&outcome.s[10..12], &outcome.v[2][..5]), (&[16, 17][..], &[0, 0, 16, 17, 0][..]));
}

#[test]
fn time_goes_on_and_a_wave_knows_its_number() {
    let code = "s_memtime s[8:9] | s_memrealtime s[10:11] | s_get_waveid_in_workgroup s12";
    let last = &Trial::on("gfx1010").grid(1, 96).run(code).waves[2];
    assert!(last.s[8] < last.s[10] && last.s[12] == 2);
}
