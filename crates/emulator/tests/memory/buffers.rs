//! Descriptors: range checks, records, swizzling and formats.

use super::*;

/// What lanes 0 to 5 load into v2 and v3 from the dwords 100 and on, with 8 times its number in each lane's v1.
fn loaded(target: &str, bits: u128, load: &str) -> [[u32; 6]; 2] {
    let code =
        format!("{} | v_lshlrev_b32 v1, 3, v0 | s_mov_b32 s12, 8 | {} | {load}", descriptor(bits), set(2, &[7, 7]));
    let outcome = run(&Trial::on(target).words(100..1124), &code);
    [2, 3].map(|row| outcome.v[row][..6].try_into().unwrap())
}

#[test]
fn bytes_are_checked_dword_by_dword_and_with_the_scalar_offset() {
    for target in ["gfx700", "gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"] {
        let (trial, load) = (Trial::on(target).words([0; 12]), "buffer_load_dwordx2 v[2:3], v1, s[8:11], s12 offen");
        assert_eq!(
            loaded(target, raw(&trial, 32), load),
            [[102, 104, 106, 0, 0, 0], [103, 105, 107, 0, 0, 0]],
            "{target}"
        );
        assert_eq!(
            loaded(target, raw(&trial, 31), load),
            [[102, 104, 106, 0, 0, 0], [103, 105, 0, 0, 0, 0]],
            "{target}"
        );
        assert_eq!(loaded(target, raw(&trial, 4), load), [[0; 6]; 2], "{target}");
        let code = format!(
            "{} | v_lshlrev_b32 v1, 4, v0 | {} | buffer_store_dwordx3 v[2:4], v1, s[8:11], s12 offen | \
             buffer_atomic_add v3, v1, s[8:11], s12 offen offset:12",
            descriptor(raw(&trial, 40)),
            set(2, &[1, 2, 3])
        );
        assert_eq!(run(&trial, &code).words(0), [1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 0, 0], "{target}");
    }
}

#[test]
fn records_are_checked_as_each_generation_does() {
    let (old, new, stride) = (0x2_0000 << 96, 0x1_6000 << 96, 12 << 48);
    let load = "buffer_load_dwordx2 v[2:3], v0, s[8:11], s13 idxen offset:8";
    let (whole, cut) = ([[102, 105, 108, 0, 0, 0], [103, 106, 109, 0, 0, 0]], [[102, 105, 108, 0, 0, 0], [0; 6]]);
    for (target, bits, want) in [
        ("gfx700", old | stride | 3 << 64, cut),
        ("gfx803", old | stride | 40 << 64, whole),
        ("gfx942", old | stride | 3 << 64, whole),
        ("gfx942", stride | 3 << 64, [[0; 6]; 2]),
        ("gfx1100", new | stride | 3 << 64, cut),
        ("gfx1100", new | stride | 3 << 64 | 1 << 124, whole),
        ("gfx1100", new | stride | 2 << 124, [[0; 6]; 2]),
        (
            "gfx1100",
            new | stride | 1 << 64 | 2 << 124,
            [[102, 105, 108, 111, 114, 117], [103, 106, 109, 112, 115, 118]],
        ),
        ("gfx1201", new | 3 << 48 | 1 << 114 | 3 << 64 | 1 << 124, whole),
        ("gfx1250", 12 << 108 | 40 << 57, whole),
        ("gfx1250", 3 << 108 | 1 << 122 | 40 << 57 | 1 << 125, cut),
    ] {
        assert_eq!(loaded(target, bits, load), want, "{target} {bits:#x}");
    }
}

#[test]
fn swizzling_interleaves_the_elements_of_records() {
    let load = "buffer_load_dwordx2 v[2:3], off, s[8:11], s12 offset:4";
    let by_lane = 1 << 119 | 32 << 48 | 64 << 64;
    for (target, bits, first, second, step) in [
        ("gfx803", by_lane | 1 << 63 | 1 << 115, 110, 118, 1),
        ("gfx900", by_lane | 1 << 63 | 1 << 117, 118, 134, 1),
        ("gfx1100", by_lane | 3 << 62 | 2 << 124, 103, 104, 4),
        ("gfx1201", by_lane | 1 << 62 | 2 << 124, 124, 132, 1),
    ] {
        let want = [first, second].map(|first| std::array::from_fn(|lane| first + step * lane as u32));
        assert_eq!(loaded(target, bits, load), want, "{target}");
    }
}

#[test]
fn formats_are_converted_both_ways() {
    let real = |values: [f32; 4]| values.map(f32::to_bits);
    let cases: [(&str, &str, &[u32], [u32; 4]); 9] = [
        ("8_8_8_8", "UNORM", &[0x33ff_0066], real([0.4, 0.0, 1.0, 0.2])),
        ("16_16", "SNORM", &[0x8001_7fff], real([1.0, -1.0, 0.0, 0.0])),
        ("8_8", "SSCALED", &[0x05fe], real([-2.0, 5.0, 0.0, 0.0])),
        ("16", "USCALED", &[0xfffe], real([65534.0, 0.0, 0.0, 0.0])),
        ("2_10_10_10", "SINT", &[2 << 30 | 3 << 20 | 0x3ff << 10 | 9], [9, u32::MAX, 3, u32::MAX - 1]),
        ("10_10_10_2", "UINT", &[4 << 22 | 5 << 12 | 6 << 2 | 3], [3, 6, 5, 4]),
        ("10_11_11", "FLOAT", &[0x1f0 << 22 | 0x400 << 11 | 0x3c0], real([1.0, 2.0, 1.5, 0.0])),
        ("16_16_16_16", "FLOAT", &[0xc000_3c00, 0x7c00_3800], real([1.0, -2.0, 0.5, f32::INFINITY])),
        ("32_32_32", "UINT", &[1, 2, 3], [1, 2, 3, 0]),
    ];
    for target in ["gfx803", "gfx1030", "gfx1201"] {
        for (data, number, memory, registers) in cases {
            let trial = Trial::on(target).words((0..8).map(|at| memory.get(at).copied().unwrap_or(0)));
            let format = format!("format:[BUF_DATA_FORMAT_{data},BUF_NUM_FORMAT_{number}]");
            let code = format!(
                "{} | tbuffer_load_format_xyzw v[2:5], off, s[8:11], s12 {format} | \
                 tbuffer_store_format_xyzw v[2:5], off, s[8:11], s12 {format} offset:16",
                descriptor(raw(&trial, 32))
            );
            let outcome = run(&trial, &code);
            assert_eq!([2, 3, 4, 5].map(|row| outcome.v[row][1]), registers, "{target} {format}");
            assert_eq!(outcome.words(0)[..4], outcome.words(0)[4..], "{target} {format}");
        }
    }
}

#[test]
fn a_descriptor_selects_components_and_values_of_16_bits_are_packed_after_gfx8() {
    // Two bytes as UNORM, given as the second, one, the first and zero.
    let bits = 3 << 111 | (5 | 1 << 3 | 4 << 6) << 96 | 8 << 64;
    let trial = |target| Trial::on(target).words([0xff33, 0]);
    let outcome = run(
        &trial("gfx900"),
        &format!(
            "{} | {} | buffer_load_format_xyzw v[2:6], off, s[8:11], 0 tfe | buffer_load_format_xy v[8:9], off, s[8:11], 8 | \
             buffer_load_format_d16_xyz v[10:11], off, s[8:11], 0 | buffer_load_format_d16_hi_x v7, off, s[8:11], 0 | \
             buffer_store_format_d16_xyz v[10:11], off, s[8:11], 4 | buffer_store_format_d16_hi_x v7, off, s[8:11], 6",
            descriptor(bits),
            set(6, &[9, 9])
        ),
    );
    let [one, fifth] = [1.0, 0.2].map(f32::to_bits);
    let want = [one, one, fifth, 0, 0, 0x3c00_0009, 0, one, 0x3c00_3c00, 0x3266];
    assert_eq!(std::array::from_fn(|row| outcome.v[2 + row][0]), want);
    assert_eq!(outcome.words(0)[1], 0xffff_ff33);
    let outcome =
        run(&trial("gfx803"), &format!("{} | buffer_load_format_d16_xyz v[2:4], off, s[8:11], 0", descriptor(bits)));
    assert_eq!([2, 3, 4].map(|row| outcome.v[row][0]), [0x3c00, 0x3c00, 0x3266]);
}
