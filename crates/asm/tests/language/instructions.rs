use gfxasm_isa::{Flow, Isa, Operation, Value};
use gfxasm_target::{Os, Processor, Triple};

use super::*;

const NOP: u32 = 0xbf80_0000;

#[test]
fn branches_reach_their_labels() {
    assert_eq!(words("a: s_branch b\ns_cbranch_scc0 a\nb: S_NOP 0"), [0xbf82_0001, 0xbf84_fffe, NOP]);
    assert_eq!(errors("s_branch lop\nloop:"), ["1: undefined label `lop`"]);
    assert_eq!(relocations(&object(".globl g\ng: s_branch g"), ".text"), ["0 REL16 g 0"]);
}

#[test]
fn a_branch_out_of_range_names_its_label() {
    assert_eq!(words("s_branch far\n.fill 32767, 4\nfar:")[0], 0xbf82_7fff);
    assert!(errors("s_branch far\n.fill 32768, 4\nfar:")[0].starts_with("1: `far` is out of range"));
}

#[test]
fn gfx1010_gets_a_nop_after_a_branch_of_63_words() {
    let source = "s_branch a\n.fill 63, 4\na:";
    assert_eq!(words_with(source, &options_for("gfx1010"))[..2], [0xbf82_0040, NOP]);
    assert_eq!(words_with(source, &options_for("gfx1030"))[..2], [0xbf82_003f, 0]);
    assert_eq!(words_with(".globl g\ng: s_branch g", &options_for("gfx1010")), [0xbf82_ffff, NOP]);
}

/// Runs scalar code from `pc`, with the code loaded at `base`, up to its end. Gives the offset and SCC there.
fn run(code: &[u8], isa: Isa, base: u64, mut pc: u64, mut scc: bool, takes: bool) -> (u64, bool) {
    let mut registers = [0u32; 128];
    let start = pc;
    loop {
        let instruction = isa.decode(&code[pc as usize..]).unwrap();
        let operands: Vec<Value> = instruction.operands().map(|operand| operand.value).collect();
        let number = |at: usize| if let Value::Registers(it) = operands[at] { usize::from(it.first) } else { panic!() };
        let read = |at: usize| {
            u64::from(if let Value::Constant(it) = operands[at] { it as u32 } else { registers[number(at)] })
        };
        let next = pc + instruction.size() as u64;
        let target = pc.wrapping_add_signed(instruction.branch_distance().unwrap_or(0));
        pc = match instruction.flow() {
            Flow::End => return (pc, scc),
            Flow::ConditionalBranch if !(if pc == start { takes } else { scc }) => next,
            Flow::Branch | Flow::ConditionalBranch => target,
            Flow::IndirectBranch => (read(0) | u64::from(registers[number(0) + 1]) << 32) - base,
            _ => {
                if instruction.operation() == Operation::SGetPc {
                    registers[number(0)..][..2].copy_from_slice(&[(base + next) as u32, ((base + next) >> 32) as u32]);
                } else if matches!(instruction.operation(), Operation::SAddCo | Operation::SAdd | Operation::SAddCoCi) {
                    let sum = read(1) + read(2) + u64::from(scc && instruction.operation() == Operation::SAddCoCi);
                    (registers[number(0)], scc) = (sum as u32, sum >> 32 != 0);
                }
                next
            }
        };
    }
}

#[test]
fn a_relaxed_branch_arrives_and_keeps_scc() {
    let source = "s_cbranch_vccz forward\nback: s_endpgm\n.fill 40000, 4\nforward: s_endpgm\nagain: s_cbranch_execz back\nafter: s_endpgm";
    for name in ["gfx600", "gfx900", "gfx1010", "gfx1100", "gfx1201", "gfx1250"] {
        let object = object_with(source, &Options { relax_branches: Some(20), ..options_for(name) });
        let at = |label: &str| object.symbols.iter().find(|it| it.name == label.as_bytes()).unwrap().value;
        let isa = Isa::new(Processor::named(name).unwrap());
        // With the last two, a target's address has a low word of zero.
        for base in [0x1000, (7 << 32) - at("forward"), (7 << 32) - at("back")] {
            for (from, takes, to) in
                [(0, true, "forward"), (0, false, "back"), (at("again"), true, "back"), (at("again"), false, "after")]
            {
                for scc in [false, true] {
                    assert_eq!(run(&object.sections[0].data, isa, base, from, scc, takes), (at(to), scc), "{name}");
                }
            }
        }
    }
    assert_eq!(words_with("s_branch a\na:", &Options { relax_branches: Some(20), ..options() }), [0xbf82_0000]);
}

#[test]
fn a_literal_that_is_set_later_gets_its_value_but_not_from_mc() {
    let source = "s_mov_b32 s0, later\nlater = 1000";
    assert_eq!(words(source), [0xbe80_00ff, 1000]);
    assert_eq!(relocations(&object_with(source, &llvm_options()), ".text"), ["4 REL32 - 1000"]);
    assert!(rendered(&succeed(source, &llvm_options())).contains("warning: this value is set further down"));
    assert_eq!(errors("s_mov_b32 s0, later\nlater = 1 << 32"), ["1: the value 4294967296 does not fit in 32 bits"]);
}

#[test]
fn an_undefined_symbol_in_a_literal_gets_a_suggestion() {
    let text = rendered(&succeed("stride = 4\ns_mov_b32 s0, strdie", &options()));
    assert!(text.contains("warning: `strdie` is not defined") && text.contains("did you mean `stride`?"), "{text}");
    assert!(succeed("s_mov_b32 s0, other@rel32@lo", &options()).diagnostics.is_empty());
}

#[test]
fn registers_are_counted() {
    let source = "v_mov_b32 v7, s3\n.long .amdgcn.next_free_vgpr, .amdgcn.next_free_sgpr\n\
                  .set .amdgcn.next_free_vgpr, 0\nv_mov_b32 v1, 0\n.long .amdgcn.next_free_vgpr";
    assert_eq!(words(source), [0x7e0e_0203, 8, 4, 0x7e02_0280, 2]);
    let mut options = options_for("gfx90a");
    options.settings.triple = Triple::of(Os::Pal);
    assert_eq!(
        words_with("v_accvgpr_write_b32 a2, v4\n.long .kernel.vgpr_count, .kernel.agpr_count", &options)[2..],
        [11, 3]
    );
}

#[test]
fn bare_bytes_resolve_what_needs_no_linker() {
    let raw = Options { product: Product::Raw, ..options() };
    assert_eq!(succeed("s_mov_b32 s0, a@rel32@lo+4\n.globl a\na:", &raw).output[4..], [8, 0, 0, 0]);
    assert!(rendered(&assemble(b".long a", &raw)).contains("the address of `a`"));
}

#[test]
fn a_descriptor_further_down_gives_the_wave_size() {
    let kernel = |name: &str, mask: &str, is_wave32: u8| {
        format!(
            ".text\n{name}: v_cmp_eq_u32 {mask}, 0, v0\n.rodata\n.amdhsa_kernel {name}\n.amdhsa_next_free_vgpr 1\n\
             .amdhsa_next_free_sgpr 1\n.amdhsa_wavefront_size32 {is_wave32}\n.end_amdhsa_kernel\n"
        )
    };
    let options = options_for("gfx1030");
    assert_eq!(words_with(&(kernel("a", "vcc", 0) + &kernel("b", "vcc_lo", 1)), &options), [0x7d84_0080; 2]);
    for source in [kernel("a", "vcc", 0) + &kernel("b", "vcc", 1), "v_cmp_eq_u32 vcc, 0, v0".into()] {
        let text = rendered(&assemble(source.as_bytes(), &options));
        assert!(text.matches("error").count() == 1 && text.contains("--wave 64"), "{text}");
    }
}

#[test]
fn an_instruction_needs_a_processor() {
    let text = rendered(&assemble(b"s_nop 0\ns_nop 0", &Options::new("in.s")));
    assert!(text.matches("error").count() == 1 && text.contains("--mcpu"), "{text}");
}

#[test]
fn the_listing_has_labels_and_final_words() {
    let source = "k: s_cbranch_vccz .Lend\nv_mov_b32 v1, 1000\n.Lend: s_endpgm\n.data\nunlisted:";
    let options = Options { listing: true, embed_listing: true, ..options() };
    let expected = "k:\n\ts_cbranch_vccz .Lend    ; BF860002\n\tv_mov_b32_e32 v1, 0x3e8 ; 7E0202FF 000003E8\n\
                    .Lend:\n\ts_endpgm                ; BF810000\n";
    assert_eq!(String::from_utf8(succeed(source, &options).listing).unwrap(), expected);
    assert_eq!(section(&object_with(source, &options), ".AMDGPU.disasm").data, expected.as_bytes());
}

#[test]
fn the_listing_of_a_linked_object_has_the_linkers_words() {
    let source = "s_nop 0\n.section .text.f\n.p2align 4\ns_mov_b32 s0, table@rel32@lo\n.rodata\ntable: .long 0";
    let assembly = succeed(source, &Options { product: Product::Loadable, embed_listing: true, ..options() });
    let elf = Elf::parse(&assembly.output).unwrap();
    let word = u32::from_le_bytes(*elf.section_named(".text").unwrap().data.last_chunk().unwrap());
    assert!(word != 0 && assembly.listing.ends_with(format!("; BE8000FF {word:08X}\n").as_bytes()));
    assert_eq!(elf.section_named(".AMDGPU.disasm").unwrap().data, assembly.listing);
}

#[test]
fn the_source_map_leads_to_the_line_and_its_call() {
    let map =
        succeed(".macro m\ns_nop 0\n.long 1\n.endm\ns_nop 2\nm", &Options { source_map: true, ..options() }).source_map;
    let (place, calls) = map.unwrap().locate(0, 8).unwrap();
    assert_eq!((place.line, calls[0].place.as_ref().unwrap().line), (3, 6));
}

#[test]
fn the_source_describes_itself() {
    let mut options = options();
    options.debug.generate = true;
    let object = object_with(".macro m\ns_nop 0\n.endm\nk: s_nop 0\n\nm", &options);
    // After the address: line 4, then one word on and two lines down, then the end.
    assert!(section(&object, ".debug_line").data.ends_with(&[0x15, 0x22, 2, 1, 0, 1, 1]));
    assert_eq!(relocations(&object, ".debug_info").len(), 5);
}

#[test]
fn encodings_are_shown_with_their_fixups() {
    let options = Options { product: Product::Text { encodings: true }, ..llvm_options() };
    let text = String::from_utf8(succeed("s_branch a", &options).output).unwrap();
    assert!(text.contains("\ts_branch a                              ; encoding: [A,A,0x82,0xbf]\n"), "{text}");
    assert!(text.ends_with(";   fixup A - offset: 0, value: a, kind: fixup_si_sopp_br\n"), "{text}");
}

#[test]
fn lines_that_an_earlier_dis_wrote_need_no_waiver_for_a_later_rule() {
    for (processor, line, words, is_legal) in [
        ("gfx950", "v_dot2_u32_u16 v152, v167, s88, v139 op_sel:[1,0,0]", &[0xd3a7_4898, 0x1e2c_b1a7][..], false),
        (
            "gfx1250",
            "v_perm_pk16_b6_u4 v[36:38], s10, lit(0x13), lit(0x13)",
            &[0xd642_0024, 0x03fd_fe0a, 0x0000_0013][..],
            false,
        ),
        ("gfx1100", "v_cvt_i32_i16_e64 v1, v2.h op_sel:[1,0]", &[0xd5ea_0801, 0x0000_0102][..], true),
        ("gfx1100", "v_cvt_i32_i16_e64 v1, v2.l op_sel:[0,1]", &[0xd5ea_4001, 0x0000_0102][..], true),
    ] {
        let options = options_for(processor);
        assert_eq!(words_with(&format!(".gfxasm_version 1\n{line}"), &options), words, "{line}");
        assert_eq!(assemble(line.as_bytes(), &options).failed, !is_legal, "{line}");
    }
}
