//! Matrix instructions: each against a plain product, and what their modifiers, modes and roundings do.

mod support;

use std::collections::{BTreeMap, HashSet};

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{
    Builder, Element, Form, Instruction, Isa, Matrix, MatrixKind, MatrixLayout, MatrixPlace, Mnemonic, NumberFormat,
    OperandRole, RegisterFile, Spelled, Value, code,
};
use support::{Registers, Trial};

/// The registers that a test fills, by file and number.
type Files = BTreeMap<(RegisterFile, u16), Vec<u32>>;

/// For 0 and for powers of two, and of the wider formats for all that they hold.
fn encode(value: f64, element: Element, trial: &Trial) -> u64 {
    use NumberFormat::*;
    let (exponent_bits, bits) = match (element.format, element.bits) {
        (Bits, _) => return (127.0 + value.log2()) as u64,
        (Signed | Unsigned, bits) => return value as i64 as u64 & u64::MAX >> (64 - bits),
        (_, 64) => return value.to_bits(),
        (_, 32) | (Brain, 16) => (8, element.bits),
        (_, 16) | (Brain, 8) => (5, element.bits),
        (Small, 8) => (4, 8),
        (Brain, _) => (3, 6),
        _ => (2, element.bits),
    };
    let bias = (1 << (exponent_bits - 1)) - 1 + u64::from(bits == 8 && trial.processor.name() == "gfx942");
    let magnitude = (value.abs().to_bits() + (bias << 52)).saturating_sub(1023 << 52) >> (53 + exponent_bits - bits);
    magnitude | u64::from(value < 0.0) << (bits - 1)
}

fn put(files: &mut Files, layout: &MatrixLayout, matrix: Matrix, place: MatrixPlace, value: u64) {
    let Value::Registers(registers) = layout.operand(matrix).unwrap().value else { panic!("{matrix:?}") };
    for bit in 0..u32::from(layout.element(matrix).bits) {
        let (at, number) = ((place.bit + bit) % 32, place.register + (place.bit + bit) / 32);
        let word = &mut files.get_mut(&(registers.file, registers.first + number as u16)).unwrap()[place.lane as usize];
        *word = *word & !(1 << at) | ((value >> bit & 1) as u32) << at;
    }
}

fn row(registers: &Registers, (file, number): (RegisterFile, u16)) -> &Vec<u32> {
    &(if file == RegisterFile::Vector { &registers.v } else { &registers.a })[usize::from(number)]
}

fn run(trial: &Trial, files: &Files, instruction: &Instruction) -> Files {
    let mut code = format!("s_load_dwordx2 s[2:3], s[0:1], 0\nv_mul_u32_u24 v200, {}, v0\n", 4 * files.len());
    for (index, (file, number)) in files.keys().enumerate() {
        code += &format!("global_load_dword v{number}, v200, s[2:3] offset:{}\n", 4 * index);
        if *file == RegisterFile::Accumulator {
            code += &format!("v_accvgpr_write_b32 a{number}, v{number}\n");
        }
    }
    // EXEC has no say.
    code += "s_mov_b32 exec_lo, 1\n";
    code.extend(instruction.words().iter().map(|word| format!(".long {word}\n")));
    let by_lanes = (0..trial.lanes as usize).flat_map(|lane| files.values().map(move |row| row[lane]));
    let outcome = trial.clone().words(by_lanes).run(&code);
    files.keys().map(|&register| (register, row(&outcome, register).clone())).collect()
}

/// With its operands apart, or with C in D's place. None if it lacks one of the modifiers, which are `name:number`.
fn build(isa: Isa, form: Form, modifiers: &str, in_place: bool) -> Option<Instruction> {
    let (mut builder, mut scale) = (Builder::new(isa, form), 128);
    for (name, value) in modifiers.split_whitespace().map(|word| word.split_once(':').unwrap()) {
        builder.put_value(form.modifiers().find(|slot| slot.name.text() == name)?, value.parse().unwrap()).ok()?;
    }
    for slot in form.operands().filter(|slot| slot.kind == Kind::Register) {
        let sums = if isa.processor().name() == "gfx908" { code::ACCUMULATOR } else { code::VECTOR };
        let first = match slot.role {
            OperandRole::FactorA => code::VECTOR,
            OperandRole::FactorB => code::VECTOR + 32,
            OperandRole::Addend if !in_place => sums + 64,
            OperandRole::Addend | OperandRole::Result => sums + 96,
            _ => {
                scale += 2;
                code::VECTOR + scale
            }
        };
        builder.put_code(slot, first, false).unwrap();
    }
    Some(*builder.instruction())
}

/// Small whole numbers, whose sums are exact in any order and in every format.
fn check_product(trial: &Trial, instruction: &Instruction, seed: &mut u64) {
    let mut random = |count: u64| {
        *seed = seed.wrapping_mul(0x5851_f42d_4c95_7f2d).wrapping_add(1);
        (*seed >> 33) % count
    };
    let (layout, mut files) = (instruction.matrix_layout().unwrap(), Files::new());
    for operand in instruction.operands() {
        let Value::Registers(registers) = operand.value else { continue };
        for number in registers.first..registers.first + registers.count {
            files.insert((registers.file, number), (0..trial.lanes).map(|_| random(1 << 31) as u32).collect());
        }
    }
    // By place, since a broadcast gives several elements the same.
    let mut values = BTreeMap::new();
    let key = |matrix: Matrix, place: MatrixPlace| (matrix as u8, place.register, place.lane, place.bit);
    let elements = |matrix| {
        let (rows, columns) = layout.shape(matrix);
        (0..layout.blocks * rows * columns)
            .map(move |index| (index / columns / rows, index / columns % rows, index % columns))
    };
    for matrix in layout.matrices().filter(|&matrix| matrix != Matrix::D) {
        let element = layout.element(matrix);
        for (block, row, column) in elements(matrix) {
            let value = match (matrix, element.format) {
                (Matrix::Index, _) => (random(2) + 2 * u64::from(column % 2)) as f64,
                (_, NumberFormat::Bits) => [0.5, 1.0, 2.0][random(3) as usize],
                (_, NumberFormat::Unsigned) => random(1 << element.bits) as f64,
                (_, NumberFormat::Signed) => random(16) as f64 - 8.0,
                _ => random(5) as f64 - 2.0,
            };
            let place = layout.place(matrix, block, row, column);
            values.insert(key(matrix, place), value);
            put(&mut files, &layout, matrix, place, encode(value, element, trial));
        }
    }
    let table = |matrix| -> Vec<f64> {
        let places = elements(matrix).map(|(block, row, column)| layout.place(matrix, block, row, column));
        layout.operand(matrix).map_or(Vec::new(), |_| places.map(|place| values[&key(matrix, place)]).collect())
    };
    let [a, b, c, index, scale_a, scale_b] =
        [Matrix::A, Matrix::B, Matrix::C, Matrix::Index, Matrix::ScaleA, Matrix::ScaleB].map(table);
    let [m, n, k, stored] = [layout.m, layout.n, layout.k, layout.shape(Matrix::A).1].map(|size| size as usize);
    let (mut wanted, scales) = (files.clone(), scale_a.len() / m);
    for ((block, row, column), mut sum) in elements(Matrix::D).zip(c) {
        let (first, i, j) = (block as usize, row as usize, column as usize);
        for step in 0..stored {
            let at = (first * m + i) * stored + step;
            let inner = index.get(at).map_or(step, |&within| step / 2 * 4 + within as usize);
            let part = inner * scales / k;
            let scale = if scales == 0 { 1.0 } else { scale_a[i * scales + part] * scale_b[part * n + j] };
            sum += a[at] * b[(first * k + inner) * n + j] * scale;
        }
        let place = layout.place(Matrix::D, block, row, column);
        put(&mut wanted, &layout, Matrix::D, place, encode(sum + 0.0, layout.element(Matrix::D), trial));
    }
    assert!(
        run(trial, &files, instruction) == wanted,
        "{} {} {:x?}",
        trial.processor,
        instruction.name(),
        instruction.words()
    );
}

fn check_all(target: &str, modifiers: &[&str]) {
    let mut trial = Trial::on(target);
    let isa = Isa::new(trial.processor).with_wave(gfxasm_target::Wave::with_lanes(trial.lanes.into()).unwrap());
    let (mut names, mut seed) = (HashSet::new(), 1);
    let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
    let forms: Vec<Form> =
        forms.filter(|form| form.matrix() != MatrixKind::None && names.insert(form.name().0)).collect();
    // Hardware's rounding leaves these sums alone, except on gfx11.
    let keeps_whole_numbers = trial.processor.version().major != 11;
    for (number, &form) in forms.iter().enumerate() {
        trial.exact_matrices = keeps_whole_numbers && number % 2 == 0;
        check_product(&trial, &build(isa, form, "", number % 3 == 0).unwrap(), &mut seed);
    }
    trial.exact_matrices = false;
    for entry in modifiers {
        let (part, modifiers) = entry.split_once(' ').unwrap();
        let named = forms.iter().filter(|form| form.name().text().contains(part));
        let built: Vec<_> = named.filter_map(|&form| build(isa, form, modifiers, true)).collect();
        assert!(!built.is_empty(), "{target}: {entry}");
        built.iter().for_each(|instruction| check_product(&trial, instruction, &mut seed));
    }
}

#[test]
fn mfma_gives_the_plain_product() {
    check_all("gfx908", &[]);
    check_all("gfx90a", &[]);
    check_all(
        "gfx942",
        &["2b_f16 cbsz:1 abid:1 blgp:3", "16b cbsz:3 abid:5 blgp:6", "4b_f32 cbsz:2 abid:2 blgp:1", "x32_f16 abid:3"],
    );
}

#[test]
fn mfma_with_formats_and_scales_gives_the_plain_product() {
    check_all(
        "gfx950",
        &["f8f6f4 cbsz:1 blgp:2", "f8f6f4 cbsz:3 blgp:4", "scale cbsz:4 op_sel:1 op_sel_hi:3", "x64_f16 abid:1"],
    );
}

#[test]
fn wmma_gives_the_plain_product() {
    for target in ["gfx1100", "gfx1100 wave64"] {
        check_all(target, &["wmma_f16 op_sel:4", "iu neg_lo:1", "iu neg_lo:2 clamp:1"]);
    }
    check_all("gfx1200", &["iu neg_lo:3 clamp:1", "f16 index_key:1"]);
    check_all("gfx1200 wave64", &["iu8 index_key:3", "iu4 index_key:1"]);
}

#[test]
fn wmma_with_formats_and_scales_gives_the_plain_product() {
    let modifiers = [
        "f8f6f4 matrix_a_fmt:2 matrix_b_fmt:1",
        "f8f6f4 matrix_a_fmt:4 matrix_b_fmt:3",
        "scale matrix_a_scale:1",
        "scale16 matrix_b_scale:1",
    ];
    check_all("gfx1251", &modifiers);
}

/// v[0:15] are A's word, v[16:31] B's and v[32:47] C's, in every lane. Gives the first words of D, which is at v48.
fn uniform(trial: &Trial, words: [u32; 3], code: &str) -> [u32; 2] {
    let fill: String = (0..48).map(|number| format!("v_mov_b32 v{number}, {}\n", words[number / 16])).collect();
    let outcome = trial.run(&(fill + code));
    [48, 49].map(|number| outcome.v[number][5])
}

const ONES: u32 = 0x3c00_3c00;
const OVERFLOW: &str = "s_setreg_imm32_b32 hwreg(1, 23, 1), 1";

#[test]
fn signs_constants_and_overlaps() {
    let word = f32::to_bits;
    for (target, words, code, wanted) in [
        (
            "gfx1100",
            [ONES, 0x4000_3c00, word(-3.0)],
            "v_wmma_f32_16x16x16_f16 v[48:55], v[0:7], v[16:23], v[32:39] neg_lo:[1,0,0]",
            [word(5.0); 2],
        ),
        (
            "gfx1200",
            [ONES, 0x4000_3c00, word(-3.0)],
            "v_wmma_f32_16x16x16_f16 v[48:55], v[0:3], v[16:19], v[32:39] neg_hi:[0,1,1]",
            [word(-5.0); 2],
        ),
        (
            "gfx1200",
            [ONES, ONES, 0x4000_3c00],
            "v_wmma_f16_16x16x16_f16 v[48:51], v[0:3], v[16:19], v[32:35] neg_lo:[0,0,1]",
            [0x4b00_4b80; 2],
        ),
        ("gfx1100", [ONES, ONES, 0], "v_wmma_f32_16x16x16_f16 v[48:55], v[0:7], v[16:23], 1.0", [word(17.0); 2]),
        ("gfx1200", [ONES, ONES, 0], "v_wmma_f16_16x16x16_f16 v[48:51], v[0:3], v[16:19], 2.0", [0x4c80_4c80; 2]),
        (
            "gfx942",
            [0x0101_0101, u32::MAX, 0],
            "v_mfma_i32_16x16x32_i8 v[48:51], v[0:1], v[16:17], -1",
            [-33i32 as u32; 2],
        ),
        // The low words make these doubles 2^-21 more than 2.
        (
            "gfx942",
            [1 << 30, 1 << 30, 0],
            "v_mfma_f64_4x4x4_4b_f64 v[48:49], v[0:1], v[16:17], 4.0 neg:[1,0,1]",
            [0x8000_0100, 0xc034_0000],
        ),
        // D's first register is C's third.
        (
            "gfx942",
            [ONES, ONES, word(1.0)],
            "v_mfma_f32_16x16x16_f16 v[48:51], v[0:1], v[16:17], v[46:49] | v_mov_b32 v49, v50",
            [word(17.0), word(16.0)],
        ),
        (
            "gfx950",
            [0x3838_3838, 0x3838_3838, 0],
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[48:51], v[0:7], v[16:23], 0, 2.0, 4.0",
            [word(1024.0); 2],
        ),
        (
            "gfx1250",
            [0x2222_2222, 0x2222_2222, 0x4040_4040],
            "v_wmma_scale_f32_32x16x128_f4 v[48:63], v[0:15], v[16:23], 0, v32, v33 matrix_a_scale_fmt:MATRIX_SCALE_FMT_E4M3 matrix_b_scale_fmt:MATRIX_SCALE_FMT_E4M3",
            [word(512.0); 2],
        ),
        (
            "gfx1250",
            [0x3838_3838, 0x3838_3838, 0],
            "s_mov_b32 s4, 0x180 | v_wmma_scale16_f32_16x16x128_f8f6f4 v[48:55], v[0:15], v[16:31], 0, s[4:5], 0",
            [word(256.0); 2],
        ),
    ] {
        assert_eq!(uniform(&Trial::on(target), words, code), wanted, "{target}: {code}");
    }
}

#[test]
fn denormals_nans_and_overflow() {
    let (word, max) = (f32::to_bits, i32::MAX as u32);
    let halves = "v_mfma_f32_16x16x16f16 v[48:51], v[0:1], v[16:17], v[32:35]";
    let brains = "v_mfma_f32_16x16x32_bf16 v[48:51], v[0:3], v[16:19], v[32:35]";
    let narrow = "v_wmma_f16_16x16x16_f16 v[48:51], v[0:3], v[16:19], 0";
    let singles = "v_mfma_f32_16x16x4_f32 v[48:51], v0, v16, 0";
    let bytes = "v_wmma_i32_16x16x16_iu8 v[48:55], v[0:3], v[16:19], v[32:39] neg_lo:[1,1,0]";
    for (target, words, code, wanted) in [
        ("gfx90a", [0x1_0001, ONES, 0], halves.into(), 0),
        ("gfx942", [0x1_0001, ONES, 0], halves.into(), word(2f32.powi(-20))),
        ("gfx942", [0x7d01_3c00, 0x7e02_3c00, 0x7fc0_0003], halves.into(), 0xffc0_0000),
        ("gfx942", [1, word(1.0), 0], singles.into(), 4),
        ("gfx942", [1, word(1.0), 0], format!("s_setreg_imm32_b32 hwreg(1, 4, 2), 0 | {singles}"), 0),
        (
            "gfx942",
            [0x3f80_1fff, word(1.0), 0],
            "v_mfma_f32_16x16x8_xf32 v[48:51], v[0:1], v[16:17], 0".into(),
            word(8.0),
        ),
        ("gfx950", [0x7f00_7f00, 0x7f00_7f00, 0], brains.into(), word(f32::INFINITY)),
        ("gfx950", [0x7f00_7f00, 0x7f00_7f00, 0], format!("{OVERFLOW} | {brains}"), word(f32::MAX)),
        ("gfx950", [0, 0, word(f32::NEG_INFINITY)], format!("{OVERFLOW} | {brains}"), word(f32::NEG_INFINITY)),
        ("gfx1200", [0x7000_7000, ONES, 0], narrow.into(), 0x7c00_7c00),
        ("gfx1200", [0x7000_7000, ONES, 0], format!("{OVERFLOW} | {narrow}"), 0x7bff_7bff),
        // Each two products add 2, and the next two take it away.
        ("gfx1100", [0x0101_0101, 0xffff_0101, max], bytes.into(), max),
        ("gfx1100", [0x0101_0101, 0xffff_0101, max], format!("{bytes} clamp"), max - 2),
    ] {
        assert_eq!(uniform(&Trial::on(target), words, &code)[0], wanted, "{target}: {code}");
    }
}

#[test]
fn a_launch_can_ask_for_the_rounding_of_hardware() {
    // Each product is 2^-24, half of the last place of C. One at a time they are lost, and in groups they are not.
    let (tiny, one) = ([0x0c00_0c00, 0x0c00_0c00, 1f32.to_bits()], 1f32.to_bits());
    for (target, words, code, usual, exact) in [
        ("gfx90a", tiny, "v_mfma_f32_16x16x16f16 v[48:51], v[0:1], v[16:17], v[32:35]", one, one + 8),
        ("gfx942", tiny, "v_mfma_f32_16x16x16_f16 v[48:51], v[0:1], v[16:17], v[32:35]", one, one + 8),
        ("gfx1200", tiny, "v_wmma_f32_16x16x16_f16 v[48:55], v[0:3], v[16:19], v[32:39]", one, one + 8),
        (
            "gfx1200",
            [0x7e00, ONES, 0],
            "v_wmma_f32_16x16x16_f16 v[48:55], v[0:3], v[16:19], 0",
            0xffc0_0000,
            0xffc0_0a3d,
        ),
        // Each of the eight steps adds 1 and -1, and loses 2^-24.
        (
            "gfx1100",
            [0xbc00_3c00, ONES, one],
            "v_wmma_f32_16x16x16_f16 v[48:55], v[0:7], v[16:23], v[32:39]",
            one,
            one - 8,
        ),
    ] {
        let mut trial = Trial::on(target);
        let found = [false, true].map(|is_exact| {
            trial.exact_matrices = is_exact;
            uniform(&trial, words, code)[0]
        });
        assert_eq!(found, [usual, exact], "{target}: {code}");
    }
}
