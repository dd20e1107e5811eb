//! Where the elements of matrices are.

use std::collections::HashSet;

use gfxasm_isa::{Builder, Instruction, Isa, Matrix, MatrixKind, MatrixPlace, Mnemonic};
use gfxasm_target::{Processor, Wave};

fn isa(processor: &str, lanes: u64) -> Isa {
    Isa::new(Processor::named(processor).unwrap()).with_wave(Wave::with_lanes(lanes).unwrap())
}

/// `name modifier:number...`
fn instruction(isa: Isa, text: &str) -> Instruction {
    let mut words = text.split(' ');
    let form = isa.forms(Mnemonic::find(words.next().unwrap().as_bytes()).unwrap()).next().unwrap();
    let mut builder = Builder::new(isa, form);
    for (name, value) in words.map(|word| word.split_once(':').unwrap()) {
        let slot = form.modifiers().find(|slot| gfxasm_isa::Spelled::text(slot.name) == name).unwrap();
        builder.put_value(slot, value.parse().unwrap()).unwrap();
    }
    *builder.instruction()
}

#[test]
fn no_two_elements_share_a_bit_and_all_lie_in_their_operand() {
    let processors = ["gfx908", "gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1170", "gfx1200", "gfx1251"];
    let mut checked = 0;
    for isa in processors.into_iter().flat_map(|processor| [32, 64].map(|lanes| isa(processor, lanes))) {
        let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
        let mut names = HashSet::new();
        for form in forms.filter(|form| form.matrix() != MatrixKind::None && names.insert(form.name().0)) {
            let instruction = *Builder::new(isa, form).instruction();
            let layout = instruction.matrix_layout().unwrap();
            for matrix in layout.matrices() {
                let ((rows, columns), bits) = (layout.shape(matrix), u32::from(layout.element(matrix).bits));
                let words = instruction.count_of(layout.operand(matrix).unwrap().slot);
                let mut taken = vec![vec![false; 32 * usize::from(words)]; isa.wave().lanes() as usize];
                for index in 0..layout.blocks * rows * columns {
                    let place = layout.place(matrix, index / columns / rows, index / columns % rows, index % columns);
                    let first = (32 * place.register + place.bit) as usize;
                    let own = &mut taken[place.lane as usize][first..first + bits as usize];
                    assert!(!own.contains(&true), "{form:?} {matrix:?} {place:?}");
                    own.fill(true);
                }
            }
            checked += 1;
        }
    }
    assert!(checked > 400, "{checked}");
}

#[test]
fn elements_are_where_the_manuals_show_them() {
    use Matrix::*;
    for (processor, lanes, text, matrix, [block, row, column], [register, lane, bit]) in [
        ("gfx942", 64, "v_mfma_f32_32x32x1_2b_f32", D, [1, 31, 31], [31, 63, 0]),
        ("gfx942", 64, "v_mfma_f32_32x32x1_2b_f32", D, [0, 12, 0], [4, 32, 0]),
        ("gfx942", 64, "v_mfma_f32_32x32x1_2b_f32 cbsz:1 abid:1", A, [0, 5, 0], [0, 37, 0]),
        ("gfx942", 64, "v_mfma_f32_32x32x1_2b_f32 blgp:3", B, [1, 0, 20], [0, 4, 0]),
        ("gfx942", 64, "v_mfma_f32_4x4x4_16b_f16", B, [15, 3, 3], [1, 63, 16]),
        ("gfx942", 64, "v_mfma_f64_16x16x4_f64", D, [0, 5, 0], [2, 16, 0]),
        ("gfx942", 64, "v_smfmac_f32_16x16x32_f16 abid:1", Index, [0, 2, 5], [0, 18, 10]),
        ("gfx950", 64, "v_smfmac_f32_16x16x64_f16", B, [0, 41, 3], [4, 19, 16]),
        ("gfx950", 64, "v_mfma_f32_16x16x128_f8f6f4", A, [0, 1, 81], [4, 17, 8]),
        ("gfx950", 64, "v_mfma_f32_16x16x128_f8f6f4 cbsz:2", A, [0, 1, 37], [0, 17, 30]),
        ("gfx950", 64, "v_mfma_scale_f32_32x32x64_f8f6f4 op_sel:2 op_sel_hi:2", ScaleB, [0, 1, 7], [0, 39, 24]),
        ("gfx1100", 32, "v_wmma_f16_16x16x16_f16 op_sel:4", D, [0, 5, 2], [2, 18, 16]),
        ("gfx1100", 64, "v_wmma_i32_16x16x16_iu4", A, [0, 3, 9], [1, 3, 4]),
        ("gfx1200", 32, "v_wmma_f32_16x16x16_f16", A, [0, 3, 13], [2, 19, 16]),
        ("gfx1200", 64, "v_wmma_f16_16x16x16_f16", D, [0, 7, 1], [1, 33, 16]),
        ("gfx1200", 64, "v_swmmac_f32_16x16x32_fp8_fp8 index_key:3", Index, [0, 0, 5], [0, 32, 26]),
        ("gfx1250", 32, "v_wmma_f32_16x16x32_f16", A, [0, 0, 25], [4, 16, 16]),
        ("gfx1250", 32, "v_swmmac_f32_16x16x64_f16", B, [0, 48, 0], [8, 16, 0]),
        ("gfx1250", 32, "v_wmma_f32_32x16x128_f4", A, [0, 17, 97], [12, 17, 4]),
        ("gfx1250", 32, "v_wmma_scale16_f32_16x16x128_f8f6f4 matrix_a_scale:1", ScaleA, [0, 2, 5], [1, 18, 8]),
    ] {
        let layout = instruction(isa(processor, lanes), text).matrix_layout().unwrap();
        assert_eq!(layout.place(matrix, block, row, column), MatrixPlace { register, lane, bit }, "{text}");
    }
}
