//! Transfers between memory and LDS, and loads that transpose.

use super::*;

#[test]
fn old_loads_into_lds_go_to_m0_plus_the_lane() {
    let bytes = pattern(2048);
    for (target, load, stride, size) in [
        ("gfx803", "buffer_load_dword v1, s[8:11], 0 offen offset:8 lds", 4, 4),
        ("gfx803", "buffer_load_format_x v1, s[8:11], 0 offen offset:8 lds", 4, 4),
        ("gfx900", "global_load_ubyte v1, s[4:5] offset:8 lds", 4, 1),
        ("gfx942", "global_load_lds_ushort v1, s[4:5] offset:8", 4, 2),
        ("gfx950", "global_load_lds_dwordx3 v1, s[4:5] offset:8", 16, 12),
        ("gfx950", "buffer_load_dwordx4 v1, s[8:11], 0 offen offset:8 lds", 16, 16),
    ] {
        let trial = Trial::on(target).buffer(bytes.clone()).lds(2560);
        let code = format!("{} | v_mul_u32_u24 v1, 20, v0 | s_mov_b32 m0, 128 | {load}", descriptor(raw(&trial, 2048)));
        let (outcome, mut want) = (run(&trial, &code), vec![0; 2560]);
        (0..64).for_each(|lane| want[136 + stride * lane..][..size].copy_from_slice(&bytes[8 + 20 * lane..][..size]));
        assert_eq!(outcome.lds, want, "{target}: {load}");
    }
}

#[test]
fn asynchronous_transfers_add_their_offset_on_both_sides() {
    let (bytes, trial) = (pattern(1024), Trial::on("gfx1250").buffer(pattern(1024)).buffer(vec![0; 1024]).lds(2048));
    let code = "v_lshlrev_b32 v1, 4, v0 | v_add_nc_u32 v2, 32, v1 | global_load_async_to_lds_b128 v2, v1, s[4:5] offset:16 | \
                cluster_load_async_to_lds_b8 v0, v0, s[4:5] offset:1 | global_store_async_from_lds_b64 v0, v2, s[6:7] offset:24 scale_offset";
    let outcome = run(&trial, code);
    assert_eq!((&outcome.lds[48..560], &outcome.lds[1..33], outcome.lds[33]), (&bytes[16..528], &bytes[1..33], 0));
    assert_eq!(outcome.buffers[1][24..40], [&bytes[24..32], &bytes[40..48]].concat());
}

#[test]
fn a_buffer_store_can_come_from_lds() {
    let trial = Trial::on("gfx900").grid(1, 1).words([0, 0]).lds(256);
    let code = format!(
        "{} | v_mov_b32 v1, 9 | ds_write_b32 v0, v1 offset:20 | s_mov_b32 m0, 16 | buffer_store_lds_dword s[8:11], 0 offset:4 lds",
        descriptor(raw(&trial, 8))
    );
    assert_eq!(run(&trial, &code).words(0), [0, 9]);
}

#[test]
fn transposing_loads_take_a_column_from_these_lanes() {
    let bytes = pattern(1024);
    let bits_at = |bytes: &[u8], at: usize, count: usize| {
        (at..at + count).map(|at| bytes[at / 8] >> (at % 8) & 1).collect::<Vec<_>>()
    };
    /// The processor, the load, the bits of a value, a lane, and the column and the lanes that it takes.
    type Case = (&'static str, &'static str, usize, usize, usize, &'static [usize]);
    let cases: [Case; 11] = [
        ("gfx950", "ds_read_b64_tr_b16 v[2:3], v1", 16, 57, 1, &[50, 54, 58, 62]),
        ("gfx950", "ds_read_b64_tr_b8 v[2:3], v1", 8, 27, 3, &[17, 19, 21, 23, 25, 27, 29, 31]),
        (
            "gfx950",
            "ds_read_b64_tr_b4 v[2:3], v1",
            4,
            27,
            11,
            &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31],
        ),
        (
            "gfx950",
            "ds_read_b96_tr_b6 v[2:4], v1",
            6,
            21,
            5,
            &[16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31],
        ),
        ("gfx1201", "global_load_tr_b128 v[2:5], v1, s[4:5]", 16, 13, 5, &[8, 9, 10, 11, 12, 13, 14, 15]),
        ("gfx1201", "global_load_tr_b64 v[2:3], v1, s[4:5]", 8, 5, 5, &[0, 1, 2, 3, 8, 9, 10, 11]),
        ("gfx1201 wave64", "global_load_tr_b128 v[2:3], v1, s[4:5]", 16, 45, 5, &[12, 13, 14, 15]),
        ("gfx1250", "ds_load_tr16_b128 v[2:5], v1", 16, 31, 7, &[24, 25, 26, 27, 28, 29, 30, 31]),
        ("gfx1250", "ds_load_tr8_b64 v[2:3], v1", 8, 26, 2, &[20, 21, 22, 23, 28, 29, 30, 31]),
        (
            "gfx1250",
            "ds_load_tr6_b96 v[2:4], v1",
            6,
            26,
            10,
            &[4, 5, 6, 7, 12, 13, 14, 15, 20, 21, 22, 23, 28, 29, 30, 31],
        ),
        (
            "gfx1250",
            "global_load_tr4_b64 v[2:3], v1, s[4:5]",
            4,
            9,
            9,
            &[0, 1, 2, 3, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23],
        ),
    ];
    for (target, load, bits, lane, column, sources) in cases {
        let trial = Trial::on(target).buffer(bytes.clone()).lds(1024);
        let outcome = run(&trial, &format!("{} | v_lshlrev_b32 v1, 4, v0 | {load}", fill_lds(&trial)));
        let got: Vec<u8> = (2..6).flat_map(|row| outcome.v[row][lane].to_le_bytes()).collect();
        let mut want: Vec<u8> =
            sources.iter().flat_map(|source| bits_at(&bytes, 128 * source + bits * column, bits)).collect();
        want.resize(128, 0);
        assert_eq!(bits_at(&got, 0, 128), want, "{target}: {load}");
    }
}

/// Runs a transfer of dwords between the first buffer and LDS at 8. Each field is a first bit, counted through all four
/// groups, and a value.
fn tensor(fields: &[(usize, u128)], then: &str) -> String {
    let mut parts = [0u128; 5];
    for &(at, value) in [(0, 1), (32, 8), (128 + 16, 2)].iter().chain(fields) {
        parts[at / 128] |= value << (at % 128);
    }
    let moves: String = (0..20)
        .map(|word| format!("s_mov_b32 s{}, {:#x}\n", 20 + word, (parts[word / 4] >> (word % 4 * 32)) as u32))
        .collect();
    format!("{moves} s_mov_b64 s[22:23], s[4:5] | {then}")
}

#[test]
fn a_tile_is_cut_at_the_tensors_edges_padded_gathered_and_repeated() {
    const LOAD: &str = "tensor_load_to_lds s[20:23], s[24:31], s[32:35], s[36:39]";
    let trial = Trial::on("gfx1250").words(100..200).lds(1024);
    let (width, height, tile_width, tile_height, stride) = (176, 208, 240, 256, 288);
    let loaded = |fields: &[(usize, u128)], count: usize| {
        let before = "v_lshlrev_b32 v1, 2, v0 | v_mov_b32 v2, 7 | ds_store_b32 v1, v2";
        let lds = run(&trial, &tensor(&[&[(stride, 10)], fields].concat(), &format!("{before} | {LOAD}"))).lds;
        (0..count).map(|index| word(&lds, 8 + 4 * index)).collect::<Vec<_>>()
    };
    let plain = [(width, 9), (height, 9), (tile_width, 2), (tile_height, 2)];
    assert_eq!(
        loaded(&[(width, 2), (height, 2), (tile_width, 3), (tile_height, 3)], 10),
        [100, 101, 0, 110, 111, 0, 0, 0, 0, 7]
    );
    assert_eq!(loaded(&[&plain[..], &[(148, 1)]].concat(), 6), [100, 101, 7, 110, 111, 7]);
    assert_eq!(
        loaded(&[&plain[..], &[(272, 2), (336, 50), (384, 2)]].concat(), 9),
        [100, 101, 110, 111, 150, 151, 160, 161, 7]
    );
    assert_eq!(loaded(&[&plain[..], &[(31, 1), (384, 4 | 9 << 16)]].concat(), 5), [140, 141, 0, 0, 7]);
    let repeated = [(147, 1), (416, 5), (448, 80), (496, 1)];
    assert_eq!(loaded(&[&plain[..], &repeated].concat(), 10), [100, 101, 110, 111, 7, 180, 181, 0, 0, 7]);

    let store = "v_lshlrev_b32 v1, 2, v0 | ds_store_b32 v1, v0 | tensor_store_from_lds s[20:23], s[24:31]";
    let outcome = run(
        &trial,
        &tensor(&[(width, 1), (height, 9), (tile_width, 2), (tile_height, 2), (stride, 3), (146, 1), (160, 5)], store),
    );
    assert_eq!((&outcome.words(0)[..5], word(&outcome.lds, 40)), (&[2, 101, 102, 4, 104][..], 9));
    let huge = tensor(&[(tile_width, 0xffff), (tile_height, 0xffff)], LOAD);
    assert!(trial.cause(&format!("{START} | {huge}")).to_string().contains("LDS has at most"));
}

#[test]
fn other_waves_read_lds_before_a_load_into_it_lands() {
    let code = "s_load_dwordx2 s[4:5], s[0:1], 0 | v_lshlrev_b32 v1, 2, v0 | s_mov_b32 m0, 0 | v_mov_b32 v2, 0 | \
                ds_read_b32 v3, v2 | global_load_lds_dword v1, s[4:5]";
    let outcome = Trial::on("gfx950").lds(1024).grid(1, 128).words([7; 128]).run(code);
    assert_eq!((outcome.waves[1].v[3][0], outcome.lds[0]), (0, 7));
}
