//! Damaged containers, and the limits.

use super::{every_kind, laws};
use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::*;

fn with(mut bytes: Vec<u8>, at: usize, value: u64) -> Vec<u8> {
    bytes[at..at + 8].copy_from_slice(&value.to_le_bytes());
    bytes
}

/// What `extract` says about a file.
fn complaint(file: &[u8]) -> String {
    let sandbox = Sandbox::new();
    sandbox.write("in", file);
    sandbox.fails(1, "extract in -o out")
}

#[test]
fn replace_refuses_only_damage_that_the_change_would_touch() {
    let (object, new) = (code("gfx900", "a", &[]), code("gfx900", "a", &noise(9000)));
    let good = bundle(&[("gfx900", &object)]);
    let is_replaced = |file: &[u8]| laws::what_is_put_in_is_read_back(file, 0, false, |object| object.clone_from(&new));
    let mut garbled = compressed(2, ZSTD, &good);
    garbled[24..40].fill(0xff);
    assert!(is_replaced(&row(&[&garbled, &good]).0) && is_replaced(&row(&[b"CCOB\x09\0", &good]).0));
    // Its entry lies beyond the end of the file, until the file grows.
    assert!(!is_replaced(&row(&[&with(bundle(&[]), 40, 12_000), &good]).0));

    let section = "__CLANG_OFFLOAD_BUNDLE__gfx900";
    let file = host_with(ET_REL, &[(section, &object), (section, &[1; 64])]);
    // The second section now lies on the file's header.
    let offset_field = file.len() - 2 * 64 + 24;
    assert!(is_replaced(&file) && !is_replaced(&with(file, offset_field, 8)));
}

#[test]
fn a_false_size_is_refused() {
    for method in [ZLIB, ZSTD] {
        let packed = compressed(3, method, &bundle(&[("gfx900", &noise(100))]));
        assert_has(&complaint(&with(packed.clone(), 16, 1 << 40)), "the limit is 16 GiB");
        assert_has(&complaint(&with(packed, 16, 3 << 30)), "claims to hold 3221225472 bytes");
    }
}

#[test]
fn each_limit_has_its_message() {
    let plain = bundle(&[("gfx900", &noise(1 << 20))]);
    assert_has(&complaint(&with(plain.clone(), 24, 4097)), "entries (the limit is 4096)");
    assert_has(&complaint(&with(plain.clone(), 48, 1 << 30)), "bytes for an ID (the limit is 4096)");
    let huge_entry = with(compressed(3, ZLIB, &with(plain, 40, 600 << 20)), 16, 700 << 20);
    assert_has(&complaint(&huge_entry), "the limit is 512 MiB");
    assert_has(&complaint(&b"CCOB\x09\0".repeat(101)), "more than 100 parts");

    let table = |rows: &[(u64, u64)], id: &[u8]| {
        let row = |&(offset, size)| [&[offset, size, id.len() as u64].map(u64::to_le_bytes).concat(), id].concat();
        let rows_bytes: Vec<u8> = rows.iter().flat_map(row).collect();
        [&b"__CLANG_OFFLOAD_BUNDLE__"[..], &(rows.len() as u64).to_le_bytes(), &rows_bytes].concat()
    };
    assert_has(&complaint(&table(&[(0, 0); 4096], b"").repeat(123)), "too many entries");
    assert_has(&complaint(&compressed(3, ZSTD, &table(&[(0, 0); 4096], &[b'x'; 4096])).repeat(5)), "too many entries");
    assert_has(&complaint(&compressed(3, ZSTD, &table(&[(0, 8); 100], b""))), "out of order (the limit is 64");
    assert_has(&complaint(&table(&[(0, 2000); 100], b"")), "the limit is 64 times its size");
}

#[test]
fn a_damaged_file_is_refused_or_takes_a_new_object() {
    let (object, new) = (code("gfx900", "a", &noise(40)), code("gfx900", "a", &noise(5000)));
    let mut random = fastrand::Rng::with_seed(1);
    let mut replaced = 0;
    for (_, intact) in every_kind(&object, &object) {
        // Padding is most of each file, and damage there tests little.
        let near_data = |&at: &usize| intact[at.saturating_sub(6)..=at].iter().any(|&byte| byte != 0);
        let places: Vec<_> = (0..intact.len()).filter(near_data).collect();
        for round in 0..200 {
            let mut file = intact.clone();
            for _ in 0..random.u8(1..4) {
                let at = places[random.usize(..places.len())];
                let (end, byte) = (file.len().min(at + [1, 1, 8][random.usize(..3)]), random.u8(..));
                file[at..end].fill([0, 0xff, byte][random.usize(..3)]);
            }
            file.truncate(if round % 10 == 0 { random.usize(..file.len()) } else { file.len() });
            let edit = |object: &mut Vec<u8>| object.clone_from(&new);
            replaced += usize::from(laws::what_is_put_in_is_read_back(&file, round % 2, round % 4 < 2, edit));
        }
    }
    assert!(replaced > 500, "only {replaced} damaged files reached the end");
}
