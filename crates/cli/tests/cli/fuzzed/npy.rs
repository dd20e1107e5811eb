//! Any file is refused as an array, or comes back the same from what is written of it. An input is a version, a header
//! up to its line's end, and the data, so that a change to the header need not mend its length.

use gfxasm::Buffer;

use super::support::{accepted, assert_is_printable, saved};

pub fn seeds() -> Vec<Vec<u8>> {
    let types = ["<f4", ">f8", "<f2", ">i2", "<u8", "|i1", "|b1", ">c8", "<c16", "|V2", "|V16", "<f1"];
    let seed = |(number, name): (usize, &str)| {
        let (shape, count) = [("()", 1), ("(9,)", 9), ("(2, 3)", 6), ("(0, 4)", 0), ("(1L, 2L)", 2)][number % 5];
        let header = format!("{{'descr': '{name}', 'fortran_order': False, 'shape': {shape}, }}\n");
        let size = count * name[2..].parse::<u8>().unwrap();
        [1 + number as u8 % 3].into_iter().chain(header.bytes()).chain(1..=size).collect()
    };
    types.into_iter().enumerate().map(seed).collect()
}

pub fn try_out(input: &[u8]) -> bool {
    let &[version, ref rest @ ..] = input else { return false };
    let length = rest.split_inclusive(|&byte| byte == b'\n').next().unwrap_or_default().len().to_le_bytes();
    let start = match version {
        1..=3 => [&[version, 0], &length[..if version == 1 { 2 } else { 4 }]].concat(),
        _ => Vec::new(),
    };
    let file = [b"\x93NUMPY", &start[..], rest].concat();
    let Some(buffer) = accepted(Buffer::open(saved("a.npy", &file))) else { return false };
    assert_is_printable(&buffer);
    let sorted = |bytes: &[u8]| {
        let mut bytes = bytes.to_vec();
        bytes.sort_unstable();
        bytes
    };
    // Only the order of the bytes may change.
    assert_eq!(sorted(buffer.bytes()), sorted(&file[file.len() - buffer.bytes().len()..]));
    let mut written = Vec::new();
    buffer.write_npy(&mut written).unwrap();
    let again = Buffer::open(saved("a.npy", &written)).unwrap();
    assert_eq!((again.to_string(), again.bytes()), (buffer.to_string(), buffer.bytes()));
    true
}
