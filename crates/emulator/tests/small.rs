//! Conversions of small floats, and scaled and stochastic ones.

mod support;

use std::collections::HashSet;

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Builder, Element, Isa, Mnemonic, NumberFormat, Operation, code};
use support::Trial;

const OVERFLOW: &str = "s_setreg_imm32_b32 hwreg(1, 23, 1), 1";

/// v0 to v2 hold the words, and v4 and v5 are filled with 0xaa before.
fn results(target: &str, code: &str, [a, b, c]: [u32; 3]) -> [u32; 2] {
    let fill = format!(
        "v_mov_b32 v0, {a} | v_mov_b32 v1, {b} | v_mov_b32 v2, {c} | v_mov_b32 v4, 0xaaaaaaaa | v_mov_b32 v5, v4"
    );
    let outcome = Trial::on(target).run(&format!("{fill} | {code}"));
    [4, 5].map(|number| outcome.v[number][3])
}

/// 1, -2, 4, -1, 2 and so on, by the number of the value.
fn code_of(element: Element, index: u16, is_fnuz: bool, doublings: i32) -> u32 {
    let exponent_bits = match (element.format, element.bits) {
        (_, 32) | (NumberFormat::Brain, 16) => 8,
        (_, 16) | (NumberFormat::Brain, 8) => 5,
        (NumberFormat::Brain, _) => 3,
        (_, bits) => 2 + 2 * (bits / 8),
    };
    let bias = (1 << (exponent_bits - 1)) - 1 + i32::from(is_fnuz && element.bits == 8);
    let exponent = (bias + i32::from(index % 3) + doublings) as u32;
    u32::from(index % 2) << (element.bits - 1) | exponent << (element.bits - 1 - exponent_bits)
}

fn pack(bits: u16, codes: impl Iterator<Item = u32>) -> Vec<u32> {
    let all: Vec<u32> = codes.flat_map(|code| (0..bits).map(move |bit| code >> bit & 1)).collect();
    all.chunks(32).map(|word| word.iter().rev().fold(0, |word, bit| word << 1 | bit)).collect()
}

#[test]
fn every_conversion_keeps_values_in_order_and_applies_its_scale() {
    use Operation::*;
    let mut checked = 0;
    for target in ["gfx942", "gfx950", "gfx1200", "gfx1250", "gfx1310"] {
        let (trial, mut names) = (Trial::on(target), HashSet::new());
        let isa = Isa::new(trial.processor);
        for form in Mnemonic::all().filter_map(|mnemonic| isa.forms(mnemonic).next()) {
            let slots: Vec<_> = form.operands().filter(|slot| slot.kind == Kind::Register).collect();
            let elements: Vec<Element> = slots.iter().filter_map(|slot| form.element_of(slot)).collect();
            let is_small =
                |it: &Element| matches!(it.format, NumberFormat::Small | NumberFormat::Brain) && it.bits <= 8;
            let is_scaled = match form.operation() {
                VCvtScalePk | VCvtScalef32 | VCvtScalef32Pk | VCvtScalef322xpk | VCvtScalef32Sr | VCvtScalef32SrPk => {
                    true
                }
                VCvt | VCvtPk if elements.iter().any(is_small) => false,
                VCvtSr | VCvtSrPk => false,
                _ => continue,
            };
            if !names.insert(form.name().0) {
                continue;
            }
            // The scale is 8, so the wider side is that much larger.
            let codes = |element: Element, index| {
                code_of(element, index, target == "gfx942", 3 * i32::from(is_scaled && element.bits > 8))
            };
            let turns = u16::from(elements[0].count / elements[1].count);
            let (mut builder, mut code) = (Builder::new(isa, form), String::new());
            builder.put_code(slots[0], code::VECTOR + 64, false).unwrap();
            for (number, (slot, &element)) in (0..).zip(slots.iter().zip(&elements).skip(1)) {
                let words = match element.format {
                    _ if number < turns => {
                        pack(element.bits, (0..element.count.into()).map(|it| codes(element, it * turns + number)))
                    }
                    NumberFormat::Unsigned => vec![0xffff_ffff],
                    NumberFormat::Bits => vec![0x8282_8282],
                    _ => vec![12f32.to_bits()],
                };
                let first = [0, 32, 48][usize::from(number)];
                code.extend((first..).zip(words).map(|(register, word)| format!("v_mov_b32 v{register}, {word}\n")));
                builder.put_code(slot, code::VECTOR + first, false).unwrap();
            }
            code.extend(builder.instruction().words().iter().map(|word| format!(".long {word}\n")));
            let wanted = pack(elements[0].bits, (0..elements[0].count.into()).map(|index| codes(elements[0], index)));
            let found: Vec<u32> = trial.run(&code).v[64..][..wanted.len()].iter().map(|row| row[21]).collect();
            assert_eq!(found, wanted, "{target} {form:?}");
            checked += 1;
        }
    }
    assert!(checked > 180, "{checked}");
}

#[test]
fn sources_are_chosen_by_byte_and_by_half() {
    // As fp8 these bytes are 1, 2, 4 and -1, and half of that on gfx942.
    let words = [0xb848_4038, 2f32.to_bits(), 0];
    for (target, code, wanted) in [
        ("gfx942", "v_cvt_f32_fp8_sdwa v4, v0 src0_sel:BYTE_2", 2f32),
        ("gfx950", "v_cvt_pk_f32_fp8_sdwa v[4:5], v0 src0_sel:WORD_1", 4.0),
        ("gfx950", "v_cvt_scalef32_f32_fp8 v4, v0, v1 op_sel:[1,0,0]", 4.0),
        ("gfx950", "v_cvt_scalef32_f32_fp8 v4, v0, 0.5 op_sel:[1,1,0]", -0.5),
        ("gfx950", "v_cvt_scalef32_pk_f32_fp8 v[4:5], v0, v1 op_sel:[1,0,0]", 8.0),
        ("gfx950", "v_cvt_scalef32_pk_f32_fp4 v[4:5], v0, v1 op_sel:[0,1,0]", -0.0),
        ("gfx1200", "v_cvt_f32_fp8 v4, v0 byte_sel:1", 2.0),
        ("gfx1200", "v_cvt_pk_f32_fp8 v[4:5], v0 op_sel:[1,0]", 4.0),
        ("gfx1250", "v_cvt_f32_fp8 v4, v0 byte_sel:3 clamp", 256.0),
    ] {
        assert_eq!(results(target, code, words)[0], wanted.to_bits(), "{target}: {code}");
    }
}

#[test]
fn narrow_results_round_saturate_and_keep_the_rest_of_their_register() {
    let word = f32::to_bits;
    for (target, code, words, wanted) in [
        ("gfx942", "v_cvt_pk_fp8_f32 v4, -v0, v1 op_sel:[0,0,1]", [word(1.0625), word(1.1875), 0], 0x42c0_aaaa),
        ("gfx942", "v_cvt_pk_fp8_f32 v4, v0, v1", [word(250.0), word(-0.0), 0], 0xaaaa_0080),
        (
            "gfx942",
            &format!("{OVERFLOW} | v_cvt_pk_fp8_f32 v4, v0, v1"),
            [word(250.0), word(f32::NEG_INFINITY), 0],
            0xaaaa_ff7f,
        ),
        ("gfx1200", "v_cvt_pk_bf8_f32 v4, v0, v1 op_sel:[0,0,1]", [word(1e6), word(-1.0), 0], 0xbc7c_aaaa),
        ("gfx1250", "v_cvt_pk_fp8_f32 v4, v0, v1 clamp", [word(256.0), word(1.0), 0], 0xaaaa_78b8),
        (
            "gfx950",
            "v_cvt_scalef32_pk_fp4_f32 v4, v0, v1, v2 op_sel:[0,0,1,1]",
            [word(5.0), word(-1e9), word(2.0)],
            0xf4aa_aaaa,
        ),
        ("gfx950", "v_cvt_scalef32_pk_fp8_f32 v4, v0, v1, v2", [word(1.0), 1 << 22, 0], 0xaaaa_387f),
        ("gfx950", "v_cvt_scalef32_f16_fp8 v4, v0, v1 op_sel:[0,0,1]", [0x7e, word(256.0), 0], 0x7c00_aaaa),
        ("gfx950", &format!("{OVERFLOW} | v_cvt_scalef32_f16_fp8 v4, v0, v1"), [0x7e, word(256.0), 0], 0xaaaa_7bff),
        ("gfx950", "v_cvt_scalef32_f32_fp8 v4, v0, v1", [0x38, word(f32::INFINITY), 0], 0xffc0_0000),
        // A quarter of the way to the next value, so the top quarter of the seeds round up.
        ("gfx950", "v_cvt_sr_fp8_f32 v4, v0, v1 op_sel:[0,0,1,0]", [word(1.03125), 0xbfff_ffff, 0], 0xaaaa_38aa),
        ("gfx1200", "v_cvt_sr_fp8_f32 v4, v0, v1 byte_sel:2", [word(1.03125), 0xc000_0000, 0], 0xaa39_aaaa),
        ("gfx950", "v_cvt_sr_bf16_f32 v4, v0, v1 op_sel:[0,0,1]", [0x3f80_4000, 0xc000_0000, 0], 0x3f81_aaaa),
        ("gfx1250", "v_cvt_sr_pk_bf16_f32 v4, v0, v1, v2", [0x3f80_4000, 0x3f80_4000, 0xbfff_c000], 0x3f80_3f81),
        // The second value has the next random number, whose top bit is the seed's second.
        ("gfx950", "v_cvt_scalef32_sr_pk_fp4_f32 v4, v[0:1], v2, 1.0", [word(1.25), word(1.25), 1 << 30], 0xaaaa_aa32),
    ] {
        let found = results(target, code, words)[0];
        assert_eq!(found, wanted, "{target}: {code}: {found:#x}");
    }
}

#[test]
fn scales_come_from_the_lanes_and_bytes_that_scale_sel_names() {
    // Byte b of lane l is 100 + 4 l + b.
    let fill =
        "v_mul_lo_u32 v1, v0, 0x04040404 | v_add_nc_u32 v1, 0x67666564, v1 | v_mov_b32 v2, 0x38 | v_mov_b32 v3, 2";
    for (source, choice, wanted) in [
        ("fp8 v[8:15], v[2:3]", 0, [104, 104]),
        ("fp8 v[8:15], v[2:3]", 3, [170, 170]),
        ("fp4 v[8:15], v3", 2, [106, 107]),
        ("fp4 v[8:15], v3", 5, [168, 170]),
    ] {
        let outcome =
            Trial::on("gfx1250").run(&format!("{fill} | v_cvt_scale_pk8_f32_{source}, v1 scale_sel:{choice}"));
        assert_eq!([1, 17].map(|lane| outcome.v[8][lane] >> 23), wanted, "{source} {choice}");
    }
}

#[test]
fn only_active_lanes_are_written_and_a_source_may_be_the_destination() {
    let code = "v_mov_b32 v0, 0x4038 | s_mov_b64 exec, 1 | v_cvt_pk_f32_fp8 v[0:1], v0";
    let outcome = Trial::on("gfx950").run(code);
    assert_eq!([&outcome.v[0][..2], &outcome.v[1][..2]], [[1f32.to_bits(), 0x4038], [2f32.to_bits(), 0]]);
}
