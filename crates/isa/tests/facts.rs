//! The operations, element types and roles that the description declares.

use gfxasm_isa::schema::Kind;
use gfxasm_isa::{Builder, Counter, Element, Form, Isa, MemoryEffect, Mnemonic, OperandRole, Operation, Trait};
use gfxasm_target::Processor;

fn isa(processor: &str) -> Isa {
    Isa::new(Processor::named(processor).unwrap())
}

fn form(processor: &str, name: &str) -> Form {
    isa(processor).forms(Mnemonic::find(name.as_bytes()).unwrap()).next().unwrap()
}

fn every_form() -> impl Iterator<Item = Form> {
    let isas = ["gfx600", "gfx803", "gfx908", "gfx950", "gfx1010", "gfx1150", "gfx1200", "gfx1251"].map(isa);
    isas.into_iter().flat_map(|isa| Mnemonic::all().flat_map(move |mnemonic| isa.forms(mnemonic)))
}

#[test]
fn operation_follows_the_meaning_and_not_the_name() {
    for (processor, name, operation, types) in [
        ("gfx900", "s_getpc_b64", "s_get_pc", "i64"),
        ("gfx1250", "s_get_pc_i64", "s_get_pc", "i64"),
        ("gfx600", "v_add_i32", "v_add_co", "u32 u32 u32"),
        ("gfx803", "v_add_u32", "v_add_co", "u32 u32 u32"),
        ("gfx900", "v_add_u32", "v_add", "u32 u32 u32"),
        ("gfx1010", "v_add_nc_u32", "v_add", "u32 u32 u32"),
        ("gfx900", "v_pk_add_f16", "v_add", "f16x2 f16x2 f16x2"),
        ("gfx900", "v_mad_u64_u32", "v_mad_co", "u64 u32 u32 u64"),
        ("gfx906", "v_dot4_i32_i8", "v_dot", "i32 i8x4 i8x4 i32"),
        ("gfx1100", "v_dot4_i32_iu8", "v_dot", "i32 iu8x4 iu8x4 i32"),
        ("gfx942", "v_mfma_f32_16x16x32_bf8_fp8", "v_mfma", "f32 bf8 fp8 f32"),
        ("gfx900", "global_load_sbyte", "load", "i8"),
        ("gfx900", "buffer_atomic_smax_x2", "atomic_max", "i64"),
        ("gfx900", "ds_max_rtn_i64", "atomic_max", "i64 i64"),
    ] {
        let form = form(processor, name);
        let found: Vec<_> = form.operands().filter_map(|slot| form.element_of(slot)).collect();
        let wanted: Vec<_> = types.split(' ').filter_map(Element::named).collect();
        assert_eq!((form.operation().name(), found), (operation, wanted), "{processor} {name}");
    }
}

#[test]
fn each_half_of_a_dual_instruction_has_its_own_meaning() {
    let mut pairs = isa("gfx1100").forms(Mnemonic::find(b"v_dual_mul_f32").unwrap());
    let pair = pairs.find(|form| form.partner_operation() == Some(Operation::VLshlrev)).unwrap();
    let results = pair.operands().filter(|slot| slot.role == OperandRole::Result);
    assert_eq!(pair.operation(), Operation::VMul);
    assert!(results.map(|slot| pair.element_of(slot)).eq(["f32", "b32"].map(Element::named)));
}

/// The operand types and the element types are written apart, so each checks the other.
#[test]
fn elements_of_an_alu_operand_take_exactly_its_registers() {
    for form in every_form().filter(|form| form.memory() == MemoryEffect::None) {
        let is_matrix = form.matrix() != gfxasm_isa::MatrixKind::None;
        for slot in form.operands().filter(|slot| slot.kind == Kind::Register && !is_matrix) {
            let Some(element) = form.element_of(slot) else { continue };
            let registers = (element.bits * u16::from(element.count)).div_ceil(32);
            assert_eq!(registers, slot.count.into(), "{form:?} {:?} {element:?}", slot.role);
        }
    }
}

#[test]
fn whatever_takes_data_to_memory_says_so() {
    for form in every_form().filter(|form| form.operands().any(|slot| slot.role == OperandRole::Data)) {
        let only_moves_lanes =
            matches!(form.operation(), Operation::Permute | Operation::Bpermute | Operation::BpermuteFi);
        let is_exempt = only_moves_lanes || form.operation() == Operation::Export || form.has(Trait::OldSyntax);
        assert!(is_exempt || matches!(form.memory(), MemoryEffect::Store | MemoryEffect::Atomic), "{form:?}");
    }
}

#[test]
fn atomic_writes_its_data_and_counts_as_a_load_only_if_it_returns() {
    for (processor, name, modifier) in [
        ("gfx900", "buffer_atomic_add", "glc"),
        ("gfx942", "buffer_atomic_add", "sc0"),
        ("gfx1200", "buffer_atomic_add_u32", "th"),
        ("gfx1030", "image_atomic_add", "glc"),
    ] {
        let form = form(processor, name);
        let slot = form.modifiers().find(|slot| gfxasm_isa::Spelled::text(slot.name) == modifier).unwrap();
        for (bit, counter) in [(0, Counter::Store), (1, Counter::Load)] {
            let mut builder = Builder::new(isa(processor), form);
            builder.put_value(slot, bit).unwrap();
            let atomic = builder.instruction();
            assert_eq!(atomic.accesses(0).any(|access| access.written), bit == 1, "{processor} {name}");
            assert_eq!(atomic.pending_counter(), counter, "{processor} {name}");
        }
    }
}
