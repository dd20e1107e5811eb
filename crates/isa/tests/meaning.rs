//! Summaries, other generations' names, and costs.

use gfxasm_isa::{Builder, Instruction, Isa, MatrixKind, Mnemonic, Operation, UNUSED_SUMMARIES};
use gfxasm_target::Processor;

fn isa(processor: &str) -> Isa {
    Isa::new(Processor::named(processor).unwrap())
}

fn mnemonic(name: &str) -> Mnemonic {
    Mnemonic::find(name.as_bytes()).unwrap()
}

fn plain(processor: &str, name: &str) -> Instruction {
    *Builder::new(isa(processor), isa(processor).forms(mnemonic(name)).next().unwrap()).instruction()
}

#[test]
fn every_operation_has_a_summary_and_every_summary_an_operation() {
    let lacking: Vec<_> = Operation::ALL.iter().filter(|it| it.meaning().is_empty()).map(|it| it.name()).collect();
    assert!(lacking.is_empty(), "description/summaries-*.isa needs a line for {lacking:?}");
    assert_eq!(UNUSED_SUMMARIES, "", "no operation needs these lines of description/summaries-*.isa");
}

#[test]
fn summary_says_what_sets_a_form_apart_from_its_operation() {
    for (processor, name, summary) in [
        ("gfx942", "ds_read_b32", "Loads d from LDS."),
        ("gfx942", "global_load_lds_dword", "Loads straight into LDS from global memory."),
        ("gfx942", "ds_read2st64_b32", "Loads d from LDS, at two offsets that count in values times 64."),
        ("gfx942", "v_pk_add_f16", "d = a + b (for each of 2 packed values)."),
        ("gfx1100", "v_cmpx_lt_u32", "Sets the lane's bit of EXEC to whether a < b."),
        ("gfx900", "image_sample_c_lz", "Samples an image, comparing with a depth, at level 0."),
    ] {
        assert_eq!(plain(processor, name).form().summary(), summary);
    }
}

#[test]
fn counterparts_do_the_same_to_the_same_types() {
    for (name, processor, wanted) in [
        ("ds_load_b128", "gfx950", "ds_read_b128"),
        ("ds_storexchg_rtn_b32", "gfx900", "ds_wrxchg_rtn_b32"),
        ("global_load_b64", "gfx942", "global_load_dwordx2"),
        ("s_load_b128", "gfx942", "s_load_dwordx4"),
        ("s_buffer_load_b32", "gfx942", "s_buffer_load_dword"),
        ("buffer_atomic_max_i32", "gfx900", "buffer_atomic_smax"),
        ("v_add_nc_u32_e32", "gfx942", "v_add_u32"),
        ("v_add_u32", "gfx1030", "v_add_co_u32 v_add_nc_u32"),
        ("v_mad_co_u64_u32", "gfx942", "v_mad_u64_u32"),
        ("v_mfma_f32_32x32x8_f16", "gfx908", "v_mfma_f32_32x32x8f16"),
        ("s_waitcnt_vscnt", "gfx1200", "s_wait_storecnt"),
        ("s_wait_loadcnt", "gfx942", "s_waitcnt"),
        ("v_s_exp_f32", "gfx942", ""),
        ("v_wmma_f32_16x16x16_f16", "gfx942", ""),
    ] {
        assert_eq!(isa(processor).counterparts(mnemonic(name)).join(" "), wanted, "{name}");
    }
}

/// The figures are those of the CDNA manuals' tables, and of AMD's matrix instruction calculator.
#[test]
fn matrix_instructions_take_their_documented_cycles() {
    for (processor, name, matrix, vector) in [
        ("gfx908", "v_mfma_f32_32x32x8f16", 64, 8),
        ("gfx90a", "v_mfma_f64_16x16x4f64", 32, 32),
        ("gfx942", "v_mfma_f32_32x32x8_f16", 32, 4),
        ("gfx942", "v_mfma_f32_16x16x4_f32", 32, 32),
        ("gfx942", "v_smfmac_f32_16x16x32_f16", 16, 8),
        ("gfx950", "v_mfma_f64_4x4x4_4b_f64", 32, 32),
        ("gfx1100", "v_wmma_f32_16x16x16_f16", 32, 32),
        ("gfx1100", "v_wmma_i32_16x16x16_iu4", 16, 16),
        ("gfx1200", "v_wmma_f32_16x16x16_f16", 16, 16),
        ("gfx1200", "v_swmmac_i32_16x16x32_iu8", 8, 8),
    ] {
        let instruction = plain(processor, name);
        assert_eq!((instruction.matrix_cycles(), instruction.vector_cycles()), (matrix, vector), "{processor} {name}");
    }
}

#[test]
fn only_and_all_matrix_instructions_keep_the_matrix_unit_busy() {
    for isa in Isa::of_each_set().flat_map(Isa::modes) {
        for form in Mnemonic::all().filter_map(|mnemonic| isa.forms(mnemonic).next()) {
            let instruction = *Builder::new(isa, form).instruction();
            assert_eq!(instruction.matrix_cycles() > 0, form.matrix() != MatrixKind::None, "{form:?}");
        }
    }
}
