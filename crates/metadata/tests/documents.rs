mod laws;

use gfxasm_metadata::{Document, Manner, NoteOptions, hsa, limits, v2};

use self::laws::Dialect::{Hsa, Pal};
use self::laws::{ALL, DIALECTS, assemble, source_of};

const KERNEL: &str = "\
amdhsa.version: [ 1, 2 ]  ; a comment
amdhsa.kernels:
- .name: k  // another
  .symbol: 'k.kd'
  .args:
    - { .size: 8, .offset: 0,
        .value_kind: by_value, .name: NAME }
  .kernarg_segment_size: 0x10
  .kernarg_segment_align: 8
  .group_segment_fixed_size: 0
  .private_segment_fixed_size: 0
  .wavefront_size: 64
  .sgpr_count: 8
  .vgpr_count: 4
  .max_flat_workgroup_size: 256
";

fn encode(yaml: &str) -> Vec<u8> {
    Manner::default().encode(&Document::from_yaml(yaml.as_bytes()).unwrap()).unwrap()
}

fn random_value(out: &mut Vec<u8>, random: &mut fastrand::Rng, depth: u32, kinds: std::ops::Range<u32>) {
    const PIECES: [&[u8]; 24] = [
        b"a",
        b"1",
        b"0x",
        b"n",
        b"true",
        b"inf",
        b" ",
        b"\n",
        b"\t",
        b";",
        b"//",
        b"#",
        b": ",
        b"'",
        b"\"",
        b"\\",
        b"-",
        b"...",
        b".",
        b"\xff",
        "é\u{202e}".as_bytes(),
        b"\0",
        b".end_amdgpu_metadata",
        b"[",
    ];
    let mut head = |random: &mut fastrand::Rng, count: usize, short: u8, wide: &[(u8, usize)]| match random.choice(wide)
    {
        Some(&(marker, width)) if count > 15 || random.u8(..4) == 0 => {
            out.push(marker);
            out.extend(&count.to_be_bytes()[8 - width..]);
        }
        _ => out.push(short | count as u8),
    };
    match random.u32(kinds) {
        0 | 1 => {
            let text =
                (0..random.usize(..4)).map(|_| PIECES[random.usize(..PIECES.len())]).collect::<Vec<_>>().concat();
            head(random, text.len(), 0xa0, &[(0xd9, 1), (0xda, 2), (0xdb, 4), (0xc4, 1), (0xc6, 4)]);
            out.extend(text);
        }
        2 => {
            let marker = random.u8(0xcc..=0xd3);
            out.push(marker);
            out.extend((0..1 << (marker % 4)).map(|_| [0, 0xff, random.u8(..)][random.usize(..3)]));
        }
        3 => out.push(random.choice([0xc0, 0xc2, 0xc3, 0, 0x7f, 0xe0, 0xff]).unwrap()),
        4 if random.bool() => out.extend([&[0xca][..], &f32::from(random.i8(-2..3)).powi(-3).to_be_bytes()].concat()),
        4 => out.extend([&[0xcb][..], &(random.f64() * 10f64.powi(random.i32(-60..60))).to_be_bytes()].concat()),
        kind => {
            let count = if depth > 3 { 0 } else { random.usize(..4) };
            if kind == 5 {
                head(random, count, 0x90, &[(0xdc, 2), (0xdd, 4)])
            } else {
                head(random, count, 0x80, &[(0xde, 2), (0xdf, 4)])
            }
            for _ in 0..count {
                if kind == 6 {
                    random_value(out, random, depth, 0..3);
                }
                random_value(out, random, depth + 1, 0..7);
            }
        }
    }
}

#[test]
fn any_document_comes_round_as_yaml() {
    let mut random = fastrand::Rng::with_seed(4);
    for round in 0..6000 {
        let mut data = Vec::new();
        random_value(&mut data, &mut random, 0, 6..7);
        data.resize(data.len() + round % 3, 0);
        assert!(laws::note_comes_round(&data, DIALECTS[round % 2], ALL));
    }
}

#[test]
fn damaged_input_is_an_error_at_worst() {
    let mut random = fastrand::Rng::with_seed(9);
    let mut refused = 0;
    for round in 0..20000 {
        let mut bytes = if round % 4 == 0 { encode(KERNEL) } else { KERNEL.into() };
        for _ in 0..3 {
            let at = random.usize(..bytes.len());
            bytes[at] =
                if round % 4 == 0 { random.u8(..) } else { *random.choice(b"\n :-[]{},'\"\\|>!&#;/*%").unwrap() };
        }
        bytes.truncate(random.usize(..bytes.len() * 2));
        laws::note_comes_round(&bytes, DIALECTS[round % 3], ALL);
        refused += usize::from(!laws::text_is_refused_or_comes_round(&bytes, DIALECTS[round % 3], Manner::default()));
    }
    assert!(refused > 10000);
}

#[test]
fn bytes_are_llvms() {
    assert_eq!(
        encode("b: '12'\na: [-33, true, 1.5, !str 7, !nil '']"),
        b"\x82\xa1a\x95\xd0\xdf\xc3\xca\x3f\xc0\0\0\xa17\xc0\xa1b\x0c"
    );
    assert_eq!(encode("a: one\n  two\nb: |\n  x\n  y\nc:\n"), b"\x83\xa1a\xa7one two\xa1b\xa4x\ny\n\xa1c\x90");
}

#[test]
fn hexadecimal_floats_are_cs() {
    let value = |text: &str| Document::from_yaml(text.as_bytes()).unwrap().root().float();
    assert_eq!(value("-0x1.8p+1"), Some(-3.0));
    assert_eq!(value("0x10p-1078"), Some(f64::from_bits(1)));
    assert_eq!(value("0x0.1p1027"), Some(f64::from_bits(0x7fe << 52)));
    assert_eq!([value("0x1p99999999999999999999"), value("0x0p9999")], [Some(f64::INFINITY), Some(0.0)]);
    assert_eq!([value("0x1p1.5"), value("0x1p"), value("0x1p-")], [None; 3]);
}

#[test]
fn braces_are_as_lax_as_in_llvm() {
    assert_eq!(encode("{ a: {x: 1}\n b:\n - {y: 2}\n - [3]\n c: 4 }"), encode("{a: {x: 1}, b: [{y: 2}, [3]], c: 4}"));
}

#[test]
fn usual_metadata_has_no_notes_and_can_be_filtered() {
    let source = source_of(&encode(KERNEL), Hsa, ALL).unwrap();
    assert!(
        source.starts_with("\t.amdgpu_metadata\n---\namdhsa.kernels:\n  - .args:\n      - .name:           NAME\n"),
        "{source}"
    );
    assert!(!source.contains("gfxasm"));
    let filtered = source_of(&encode(KERNEL), Hsa, NoteOptions { keeps: Some(&|name| name != b"k"), ..ALL }).unwrap();
    assert_eq!(assemble(&filtered, Hsa), encode("amdhsa.kernels: []\namdhsa.version: [1, 2]"));
}

#[test]
fn errors_point_at_their_line_and_name_the_key() {
    let error = |from: &str, to: &str| {
        let text = KERNEL.replace(from, to);
        let error = hsa::read(text.as_bytes(), Manner::default(), false).unwrap_err().remove(0);
        format!("{}: {error}", text[..error.at].matches('\n').count() + 1)
    };
    assert_eq!(error(": 64", ": wide"), "12: `.wavefront_size` takes an integer, not `wide`");
    assert_eq!(error("  .vgpr_count: 4\n", ""), "3: the key `.vgpr_count` is missing here in `amdhsa.kernels`");
    assert_eq!(error("  .vgpr_count", "   .vgpr_count"), "14: this key is indented too far");
    assert!(error("NAME", "12").starts_with("7: `.name` takes a string"));
    let old = KERNEL.replace("NAME", "12, .is_const: yes");
    let document = hsa::read(old.as_bytes(), Manner::default(), true).unwrap();
    assert_eq!(
        Manner::default().encode(&document).unwrap(),
        encode(&KERNEL.replace("NAME", "!str 12, .is_const: true"))
    );
}

#[test]
fn pal_registers_are_named_and_added() {
    let data = assemble("\t.amdgpu_pal_metadata\namdpal.pipelines:\n- .registers: {0x2c0d: 3}\n\t.end\n", Pal);
    assert!(source_of(&data, Pal, ALL).unwrap().contains("'0x2c0d (SPI_SHADER_USER_DATA_PS_1)': 0x3\n"));
    assert_eq!(
        assemble("\t.amdgpu_pal_metadata\nz: 1\n\t.end\n", Pal),
        encode("z: 1\namdpal.pipelines: [{.registers: {}}]")
    );
}

#[test]
fn v2_metadata_gets_llvms_form() {
    let text =
        v2::normalize(b"Kernels:\n - {SymbolName: a@kd, Name: a, Attrs: {}, Language: ''}\nVersion: [1,0]").unwrap();
    let start = "---\nVersion:         [ 1, 0 ]\nKernels:\n  - Name:            a\n    SymbolName:      'a@kd'\n    CodeProps:\n      KernargSegmentSize: 0\n";
    assert!(text.starts_with(start.as_bytes()), "{}", text.escape_ascii());
    assert!(v2::normalize(b"Version: [1,0]\nKernel: 1").unwrap_err()[0].message.contains("unknown key `Kernel`"));
}

#[test]
fn limits_are_stated() {
    assert!(Document::from_yaml(&[b'['; 1000]).unwrap_err().message.contains("limit of 64"));
    assert!(Document::from_yaml("- ".repeat(1000).as_bytes()).unwrap_err().message.contains("limit of 64"));
    assert!(Document::from_msgpack(&[0x91; 1000]).unwrap_err().message.contains("limit of 64"));
    assert!(Document::from_msgpack(&vec![0; limits::SIZE + 1]).unwrap_err().message.contains("larger than"));
    let mut many = vec![0; limits::VALUES + 8];
    many[..2].copy_from_slice(&[0xdd, 0x7f]);
    assert!(Document::from_msgpack(&many).unwrap_err().message.contains("values"));
    let deep = [&b"\x81\xa1a"[..], &[0x91; 60], b"\xdd\0\x20\0\0", &vec![0; 2 << 20]].concat();
    assert!(Document::from_msgpack(&deep).is_ok() && source_of(&deep, Hsa, ALL).is_none());
    let kernels = format!("amdhsa.version: [1, 2]\namdhsa.kernels: [{}]", "{}, ".repeat(1000));
    assert_eq!(hsa::read(kernels.as_bytes(), Manner::default(), true).unwrap_err().len(), limits::ERRORS);
}
