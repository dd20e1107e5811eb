//! One instruction to text and back, on every processor.

use gfxasm_isa::schema::{Bits, Kind};
use gfxasm_isa::{Instruction, Isa, Mnemonic, Skimmer, Spelled};
use gfxasm_syntax::expr::NoSymbols;
use gfxasm_syntax::{Conventions, Cursor, Dialect, LineCache, OpenBranch, Parser, Printer, Survey, Text};
use gfxasm_target::{Processor, Wave};

/// `gfx1100+wavefrontsize64`, in the mode that LLVM 22 has by default.
fn isa(variant: &str) -> Isa {
    let processor = Processor::named(variant.split('+').next().unwrap()).unwrap();
    let isa = Isa::new(processor).with_halves(variant.contains("true16") || processor.version().major == 11);
    if variant.contains("size64") { isa.with_wave(Wave::Wave64) } else { isa }
}

fn bytes(hex: &str) -> Vec<u8> {
    (0..hex.len()).step_by(2).map(|at| u8::from_str_radix(&hex[at..at + 2], 16).unwrap()).collect()
}

fn assemble(parser: &Parser, line: &str) -> Result<Vec<u8>, String> {
    let mut cursor = Cursor::new(line.as_bytes());
    let mnemonic = cursor.name();
    let parsed = parser.parse(mnemonic, 0, &mut cursor, &mut NoSymbols);
    if mnemonic.len() < 30
        && line[mnemonic.len()..].starts_with(' ')
        && !(Cursor { text: line.as_bytes(), at: line.len() - line[mnemonic.len()..].trim_start().len() })
            .at_definition()
        && let Some(mnemonic) = Mnemonic::find(mnemonic)
    {
        // With more text after them, usual operands are read in one window. The second try knows only the general rules.
        let longer = [line, ["\n", "\r\n", " ; more"][line.len() % 3], "\n", &";".repeat(96)].concat();
        let mut cursor = Cursor::new(longer.as_bytes());
        let (mut own, mut usual) = (parser.clone(), parser.blank());
        let ((met, _), mut again) = (own.take_mnemonic(&mut cursor).unwrap(), cursor);
        let general = parser.second_try(mnemonic, 0..0, &mut again, &mut NoSymbols).ok();
        if own.first_try(met, &mut cursor, &mut NoSymbols, &mut usual) {
            let general = general.map(|it| (it.instruction, it.next_free, again.at));
            assert_eq!(Some((usual.instruction, usual.next_free, cursor.at)), general, "{line}");
        } else {
            assert!(general.is_none() || longer.contains(";!"), "{line}");
        }
    }
    let parsed = parsed.map_err(|error| format!("{} ({})", error.message(), error.help().unwrap_or_default()))?;
    let mut code = Vec::new();
    parsed.instruction.write_to(&mut code);
    Ok(code)
}

fn own(variant: &str, line: &str) -> Result<Vec<u8>, String> {
    assemble(&Parser::new(isa(variant), Dialect::Gfxasm), line)
}

fn text(print: impl FnOnce(&mut Text) -> bool) -> Option<String> {
    let mut out = Text::new();
    print(&mut out).then(|| String::from_utf8(out.into_bytes()).unwrap())
}

fn exact(instruction: &Instruction) -> Option<String> {
    text(|out| Printer::new(*instruction.isa()).exact(instruction, None, out))
}

/// One processor for each instruction set, in each wave size, with halves where it has them.
fn every_isa() -> Vec<Isa> {
    let mut found: Vec<Isa> = Vec::new();
    for processor in Processor::all() {
        for wave in [Wave::Wave32, Wave::Wave64] {
            let isa = Isa::new(processor).with_halves(true).with_wave(wave);
            let key = |isa: &Isa| (isa.processor().instruction_set(), isa.wave());
            if found.iter().all(|known| key(known) != key(&isa)) {
                found.push(isa);
            }
        }
    }
    found
}

struct Random(u64);

impl Random {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 7
    }

    /// Bits that are each set one time in eight.
    fn sparse(&mut self) -> u128 {
        (0..3).fold(!0, |bits, _| {
            bits & (u128::from(self.next()) << 71 ^ u128::from(self.next()) << 30 ^ u128::from(self.next()))
        })
    }
}

/// The rows are a sample of what llvm-mc 22 does: variant, kind, code and text, with runs of spaces folded.
/// A `listed` row is one that it prints but does not assemble, and a `shown` one has bits that its text leaves out.
#[test]
fn recorded_behaviour_of_llvm() {
    let mut faults = Vec::new();
    for row in include_str!("llvm-22.tsv").lines() {
        let [variant, kind, code, line] = row.split('\t').collect::<Vec<_>>()[..] else { panic!("bad row {row}") };
        let (isa, code) = (isa(variant), bytes(code));
        let encoded = assemble(&Parser::new(isa, Dialect::Llvm), line);
        let listed = || text(|out| Printer::new(isa).llvm(&isa.decode(&code).unwrap(), None, out));
        if kind != "shown" && encoded.as_ref().ok() != (!matches!(kind, "reject" | "listed")).then_some(&code)
            || matches!(kind, "both" | "listed" | "shown")
                && !listed().is_some_and(|text| text.split_whitespace().eq(line.split_whitespace()))
        {
            faults.push(format!("{row}: {encoded:x?}"));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_form_with_random_operands_and_filler_comes_round() {
    for isa in every_isa() {
        let (parser, mut random) = (Parser::new(isa, Dialect::Gfxasm), Random(1));
        let (mut tried, mut spelled) = (0, 0);
        for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)) {
            let mut code = (form.bits() ^ random.sparse() & !0xfff0_0000).to_le_bytes().to_vec();
            code.extend(random.next().to_le_bytes());
            let Ok(instruction) = isa.decode(&code) else { continue };
            tried += 1;
            if let Some(line) = exact(&instruction) {
                assert_eq!(assemble(&parser, &line).as_deref(), Ok(&code[..instruction.size()]), "{isa:?}: {line}");
                spelled += 1;
            }
        }
        assert!(spelled > 1000 && spelled * 10 > tried * 8, "{}: {spelled} of {tried}", isa.processor());
    }
}

#[test]
fn one_parser_tells_all_mnemonics_apart() {
    let mut parser = Parser::new(isa("gfx1100"), Dialect::Gfxasm);
    for mnemonic in Mnemonic::all().chain(Mnemonic::all()).filter(|mnemonic| mnemonic.name().len() < 31) {
        for after in [" v0", "\n", "x v0"] {
            let line = format!("{}{after}{:32}", mnemonic.name().text(), "");
            let met = parser.take_mnemonic(&mut Cursor::new(line.as_bytes())).map(|(met, _)| parser.mnemonic(met));
            assert!(met == Some(mnemonic) || after.starts_with('x'), "{line}");
            assert!(met.is_none_or(|met| line.split_whitespace().next() == Some(met.name().text())), "{line}");
        }
    }
}

#[test]
fn skimming_finds_only_what_decoding_does() {
    for isa in every_isa() {
        let (mut skimmer, mut random, mut found) = (Skimmer::new(isa), Random(4), 0);
        for form in Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic)) {
            let sources = form.shape().literal_sources.lowest;
            let literals = [254, 255].map(|code| u128::from(code * (sources & sources.wrapping_neg())));
            for change in
                [0, literals[0], literals[1], random.sparse(), literals[0] ^ random.sparse() & form.shape().used]
            {
                let code = (form.bits() ^ change).to_le_bytes().repeat(2);
                let decoded = isa.decode(&code).ok();
                if let Some((size, &mut (form, filler))) = skimmer.skim(form.bits() ^ change) {
                    assert_eq!(decoded.map(|it| (it.form(), it.odd_filler(), it.size())), Some((form, filler, size)));
                    found += 1;
                }
                decoded
                    .inspect(|instruction| skimmer.learn(instruction, (instruction.form(), instruction.odd_filler())));
            }
        }
        assert!(found > 500, "{}: {found}", isa.processor());
    }
}

#[test]
fn a_cache_gives_the_printers_lines_whatever_it_has_seen() {
    for (isa, is_exact) in every_isa().into_iter().flat_map(|isa| [(isa, true), (isa.with_halves(false), false)]) {
        let new_cache = if is_exact { LineCache::exact } else { LineCache::listing };
        let (mut printer, mut random) = (Printer::new(isa), Random(3));
        let (mut cache, mut tried, mut recalled) = (new_cache(printer.clone()), 0, 0);
        let mut shapes = std::collections::HashSet::new();
        let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
        for form in forms.filter(|form| shapes.insert(form.shape_number())) {
            // Most sources are VGPRs, and most other fields keep their default.
            let marks = form.vector_numbers().filter(|(slot, _)| slot.field.width == 9);
            let marks = marks.filter(|_| !random.next().is_multiple_of(4));
            let marks = marks.fold(0, |all, (_, number)| all | 1 << (number.at + 8));
            let head = (form.bits() | marks) ^ random.sparse() & random.sparse() & !form.shape().identifying;
            let (mut bits, bank) = (Bits::from_head(head), random.next() as u8);
            printer.vgpr_msb = if isa.processor().is_gfx12_5() && random.next().is_multiple_of(4) { bank } else { 0 };
            cache.set_mode(isa, printer.vgpr_msb);
            for _ in 0..8 {
                for (_, number) in form.vector_numbers() {
                    bits.set(number, [0, 0, 2, 3, 8, 12, 16, 127][random.next() as usize % 8]);
                }
                for (_, number) in form.scalar_numbers() {
                    bits.set(number, [0, 0, 4, 4, 2, 3, 60, 63][random.next() as usize % 8]);
                }
                let code = bits.0.map(u32::to_le_bytes).concat();
                let print = if is_exact { Printer::exact } else { Printer::llvm };
                let wanted = isa.decode(&code).ok().and_then(|it| text(|out| print(&printer, &it, None, out)));
                let wanted = wanted.map(|line| format!("\t{line}"));
                let mut out = Text::new();
                cache.append_known(&code, &mut (0..1), &mut out, |_, _| 0);
                if !out.is_empty() {
                    let line = String::from_utf8(out.into_bytes()).unwrap();
                    assert_eq!(Some(line), wanted, "{isa:?}");
                    recalled += 1;
                }
                assert_eq!(
                    text(|out| isa.decode(&code).is_ok_and(|it| cache.append(&it, false, out))),
                    wanted,
                    "{isa:?}"
                );
                tried += 1;
            }
        }
        assert!(recalled * 8 > tried, "{}: {recalled} of {tried}", isa.processor());
    }
}

#[test]
fn a_cache_opens_a_branch_as_the_printer_does_at_any_distance() {
    for (isa, is_exact) in every_isa().into_iter().flat_map(|isa| [(isa, true), (isa.with_halves(false), false)]) {
        let (printer, mut opened) = (Printer::new(isa), 0);
        let mut cache = if is_exact { LineCache::exact } else { LineCache::listing }(printer.clone());
        let forms = Mnemonic::all().flat_map(|mnemonic| isa.forms(mnemonic));
        for form in forms.filter(|form| form.operands().any(|slot| slot.kind == Kind::Branch)) {
            for distance in [3, 0, 0x7fff, 0x8000, 0xffff] {
                let (code, mut out) = ((form.bits() | distance).to_le_bytes(), Text::new());
                let Ok(instruction) = isa.decode(&code) else { continue };
                let Some(branch) = cache.open_branch(&code, &mut out) else {
                    cache.append(&instruction, true, &mut out);
                    continue;
                };
                branch.push_number(&mut out);
                let print = if is_exact { Printer::exact } else { Printer::llvm };
                let wanted = text(|out| print(&printer, &instruction, None, out)).unwrap();
                assert_eq!(out.as_bytes(), format!("\t{wanted}").as_bytes());
                assert_eq!(
                    (Some(branch.distance()), OpenBranch::SIZE),
                    (instruction.branch_distance(), instruction.size())
                );
                opened += 1;
            }
        }
        assert!(opened >= 7 * 4, "{}: {opened}", isa.processor());
    }
}

#[test]
fn operands_at_the_edge_of_the_usual_are_read_as_by_the_general_rules() {
    let numbers = "0 64 65 007 999 1000 -0 -1 -16 -17 -999 0.0 -0.0 0.5 -0.5 1.0 1.5 4.0 -4.0 999.5 1.25 1.0e1 2.5f 0x 0x0 0x40 \
                   0x41 0X41 0xfffffff0 0xFFFFFFEF 0x3f800000 0x3e22f983 0x123456789 0x12g 0x1x 0x1.8p1 0x1: 0x1@ 0x1` 0x1é -0x1";
    let registers = "v0 v127 v128 v255 v256 v01 -v1 -v255 -v256 |v1| |v1 |v1|| |s1| -|v1| -s1 -v1.h |v1.l| -v[2:3] |v[2:3]| \
                     -vcc vcc vcc_lo vcc_hi vccz null nul exec";
    let lines = [
        "v_mov_b32 v1, X",
        "s_mov_b32 s1, X",
        "v_add_f32 v1, X, v2",
        "v_fma_f32 v1, X, 0x41, X",
        "v_fma_f64 v[0:1], v[4:5], X, v[4:5]",
        "v_add_f16 v1, X, v2",
        "v_cndmask_b32 v1, v2, v3, X",
        "v_cndmask_b32_e64 v1, X, v3, vcc",
        "v_dual_mul_f32 v0, X, v0 :: v_dual_mul_f32 v1, X, v1",
        "ds_read_b32 X, X offset:4",
    ];
    let delays =
        ["instid0(VALU_DEP_4)", "instid0(FMA_ACCUM_CYCLE_1)", "instid0(NEXT)", "instskip(SKIP_4)", "instskip(SAME)"];
    let delays = [&delays[..], &["instskip(SKIP_9)", "instid1(SALU_CYCLE_3)", "instid1(NO_DEP)", "instid1()"]].concat();
    let pairs = delays.iter().flat_map(|one| delays.iter().map(move |other| format!("s_delay_alu {one} | {other}")));
    let operands = numbers.split(' ').chain(registers.split(' '));
    let all = Vec::from_iter(operands.flat_map(|it| lines.map(|line| line.replace('X', it))).chain(pairs));
    for (variant, dialect) in [("gfx600", Dialect::Llvm), ("gfx90a", Dialect::Gfxasm), ("gfx1100", Dialect::Llvm)] {
        let parser = Parser::new(isa(variant), dialect);
        // `assemble` makes the comparison, and goes by a line's length for what follows it.
        let spaced = all.iter().flat_map(|line| [" ", "  ", "   "].map(|blanks| line.replacen(' ', blanks, 1)));
        let accepted = spaced.filter(|line| assemble(&parser, line).is_ok()).count();
        assert!(accepted > all.len() / 2, "{variant}: {accepted}");
    }
}

#[test]
fn damaged_lines_are_refused_or_mean_what_their_bits_say() {
    let rows: Vec<Vec<&str>> = include_str!("llvm-22.tsv").lines().map(|row| row.split('\t').collect()).collect();
    let (mut random, mut accepted) = (Random(2), 0);
    for row in rows.iter().cycle().take(12_000) {
        let mut line = row[3].as_bytes().to_vec();
        // Past the mnemonic, since suggesting another takes long.
        let start = line.iter().position(|&byte| byte == b' ').unwrap_or(line.len() - 1);
        let at = start + random.next() as usize % (line.len() - start);
        line[at] = b"0123456789 ,:[]()-|.vsa;!\""[random.next() as usize % 26];
        let line = String::from_utf8(line).unwrap();
        if let Ok(code) = own(row[0], &line) {
            let instruction = isa(row[0]).with_halves(true).decode(&code).unwrap();
            assert_eq!(instruction.size(), code.len(), "{line}");
            assert_eq!(exact(&instruction).map(|again| own(row[0], &again)), Some(Ok(code)), "{} {line}", row[0]);
            accepted += 1;
        }
    }
    assert!(accepted > 1000, "{accepted}");
}

#[test]
fn unusual_bits_are_kept_in_notes() {
    for (variant, code, line) in [
        ("gfx1030", "030003d501050e04", "v_add_f32_e64 v3, v1, v2 ;! src2=0x103"),
        ("gfx900", "010000d101040000", "v_cndmask_b32_e64 v1, s1, s2, s[0:1] ;! allow=constant_bus"),
        ("gfx900", "404002c000000004", "s_load_dword s1, s[0:1], s2 offset:0x0"),
        ("gfx900", "404000c000000004", "s_load_dword s1, s[0:1], s2 ;! soffset_on=0x1"),
        ("gfx900", "ff02003e34120100", "v_add_f16_e32 v0, 0x1234, v1 ;! literal_high=0x1"),
        ("gfx900", "000f00f004fe0000", "image_load v[254:257], v4, s[0:7] dmask:0xf ;! allow=overrun"),
        ("gfx1201", "8038007e", "v_mov_b16_e32 v0.l, 0"),
        ("gfx1250", "ff0180be07000000", "s_mov_b64 s[0:1], lit(0x7)"),
        ("gfx1250", "fe0180be0700000000000000", "s_mov_b64 s[0:1], lit64(0x7)"),
    ] {
        assert_eq!(exact(&isa(variant).with_halves(true).decode(&bytes(code)).unwrap()).as_deref(), Some(line));
        assert_eq!(own(variant, line), Ok(bytes(code)));
    }
}

#[test]
fn a_convention_spares_the_notes_and_touches_no_bit_in_use() {
    let isa = isa("gfx1030");
    let filled = isa.decode(&bytes("030003d501050202")).unwrap();
    let mut survey = Survey::default();
    (0..3).for_each(|_| survey.add(&filled, 1));
    let stated = survey.conventions().to_string();
    assert_eq!(stated, "VOP3.src2=0x80");

    let printer = Printer { conventions: survey.conventions(), ..Printer::new(isa) };
    assert_eq!(text(|out| printer.exact(&filled, None, out)).unwrap(), "v_add_f32_e64 v3, v1, v2");
    let mut parser = Parser::new(isa, Dialect::Gfxasm);
    parser.set_conventions(Conventions::parse(&mut Cursor::new(stated.as_bytes()), &isa).unwrap());
    assert_eq!(assemble(&parser, "v_add_f32_e64 v3, v1, v2"), Ok(bytes("030003d501050202")));
    assert_eq!(assemble(&parser, "v_fma_f32 v3, v1, v2, s0"), own("gfx1030", "v_fma_f32 v3, v1, v2, s0"));
}

#[test]
fn errors_name_the_cause() {
    for (variant, line, cause) in [
        ("gfx803", "s_mul_hi_u32 s0, s1, s2", "gfx803 does not have `s_mul_hi_u32` (it exists on gfx900, gfx902"),
        ("gfx900", "v_ad_f32 v0, v1, v2", "did you mean `v_add_f32`?"),
        ("gfx900", "v_add_f32 v0, s1, s2", "constant bus"),
        ("gfx900", "v_add_f32 v0, v1", "too few operands"),
        ("gfx900", "v_fma_f32 v0, v1, v2, 1.5", "cannot be a literal"),
        ("gfx906", "s_mul_i32 s9, lit(0), 0x3800", "only one literal"),
        ("gfx906", "s_add_u32 vccz, s1, s2", "expected an SGPR"),
        ("gfx906", "s_trap 1e10", "expected an integer"),
        ("gfx900", "buffer_load_dword v0, off, s[0:3], 0 offset:4096", "expected 0 to 4095"),
        ("gfx900", "buffer_load_dword v0, off, s[0:3], 0 offen", "does not match idxen, offen and addr64"),
        ("gfx90a", "v_add_f64 v[1:2], v[2:3], v[4:5]", "multiple of 2"),
        ("gfx90a", "ds_write2_b32 v0, v1, a2", "all VGPRs or all accumulator"),
        ("gfx1030", "v_cndmask_b32 v0, v1, v2, vcc", "--wave 64"),
        ("gfx1030", "v_fma_f32 v0, v1, v2, v3 ;! src2=0x80", "bits of `src2` that this instruction uses"),
        ("gfx1030", "image_sample v[0:3], v4, s[16:23], s[4:7] dmask:0xf dim:2D", "does not match dim"),
        ("gfx1100", "v_dual_add_f32 v0, v1, v2 :: v_dual_add_f32 v1, v5, v3", "different VGPR banks"),
        ("gfx1100", "v_dual_add_f32 v0, v1, v2 :: v_dual_add_f32 v2, v2, v3", "even and the other odd"),
        ("gfx1250", "v_dual_max_i32 v0, v1, v2 :: v_dual_mov_b32 v1, v2", "can only come after `::`"),
        ("gfx803", "v_floor_f32 v1, -src_private_base", "`src_private_base` cannot be used here on gfx803"),
        ("gfx1100", "s_mov_b32 s1, -tma_hi", "`tma_hi` cannot be used here on gfx1100"),
        ("gfx1030", "scratch_load_dword v0, off, null", "invalid operand"),
        ("gfx1250+wavefrontsize64", "global_load_tr4_b64 v[2:3], v0, s[0:1]", "in this mode"),
        ("gfx1100", "v_dual_add_f32 v0, v1, v2 :: v_dual_add_f32 v1, v1, v3", "different VGPR banks"),
        ("gfx1201", "s_prefetch_data s[0:1], 0, s2, 32", "expected 0 to 31"),
        ("gfx1201", "s_atc_probe 32, s[0:1], 0", "expected 0 to 31"),
        ("gfx1251", "v_mul_lo_u32_e64_dpp v2, v27, v3 quad_perm:[0,0,0,0]", "only row_newbcast, or row_share"),
        ("gfx1030", "v_interp_p1_f32_e64 v1, s5, attr1.x", "expected a VGPR"),
        ("gfx1201", "global_load_b32 v0, v[0:1], off th:TH_LOAD_BYPASS", "SCOPE_SYS"),
    ] {
        let error = own(variant, line).unwrap_err();
        assert!(error.contains(cause), "{line}: {error}");
    }
}

#[test]
fn our_dialect_takes_what_llvm_does_not() {
    for (variant, ours, theirs) in [
        (
            "gfx900",
            "buffer_load_dword v0, v1, s[0:3], 0 glc offset:4 offen",
            "buffer_load_dword v0, v1, s[0:3], 0 offen offset:4 glc",
        ),
        ("gfx900", "buffer_load_dword v0, off, s[0:3], 0 lds", "buffer_load_dword off, s[0:3], 0 lds"),
        ("gfx803", "image_load v0, v[1:3], s[0:7] dmask:1 dim:3D", "image_load v0, v1, s[0:7] dmask:1"),
        ("gfx1201", "v_add_f16 v0.l, v1.l, v2.l", "v_add_f16 v0, v1, v2"),
    ] {
        let llvm = Parser::new(isa(variant), Dialect::Llvm);
        assert!(assemble(&llvm, ours).is_err(), "{ours}");
        assert_eq!(own(variant, ours).unwrap(), assemble(&llvm, theirs).unwrap());
    }
}

/// The codes are llvm-mc 22's, and for the dual instruction LLVM 24's.
#[test]
fn spellings_that_no_disassembler_prints() {
    for (variant, line, code) in [
        ("gfx1100", "scratch_load_b64 v[6:7], v2, null", "000055dc0200fc06"),
        ("gfx1100", "global_load_addtid_b32 v9, null offset:64", "4000a2dc00007c09"),
        ("gfx600", "s_load_dwordx2 s[4:5], s[8:9]", "000942c0"),
        (
            "gfx1200",
            "bvh_intersect_ray v[8:11], [v1, v2, v[20:22], v[23:25], v[26:28]], s[8:11]",
            "1040c6d30810001a01021417",
        ),
        ("gfx1200", "v_dual_add_f32 v0, v1, v2 :: v_dual_add_f32 v1, v1, v2", "010508c901050000"),
    ] {
        assert_eq!(assemble(&Parser::new(isa(variant), Dialect::Llvm), line), Ok(bytes(code)), "{line}");
    }
}

/// Random probing seldom reaches these. The codes are llvm-mc 22's.
#[test]
fn long_and_rare_encodings() {
    for (variant, code, line) in [
        (
            "gfx950",
            "0000acd3183302000008add304195204",
            "v_mfma_scale_f32_16x16x128_f8f6f4 v[0:3], v[4:11], v[12:19], v[20:23], v24, v25 op_sel_hi:[0,0,0]",
        ),
        ("gfx1030", "019f98f109040100", "image_bvh_intersect_ray v[4:7], v[9:19], s[4:7]"),
        (
            "gfx1100",
            "818f64f0090401000a0b0e11",
            "image_bvh_intersect_ray v[4:7], [v9, v10, v[11:13], v[14:16], v[17:19]], s[4:7]",
        ),
        (
            "gfx1201",
            "1040e0d300000009000b0306",
            "image_bvh8_intersect_ray v[0:9], [v[0:1], v[11:12], v[3:5], v[6:8], v9], s[0:3]",
        ),
        (
            "gfx1250",
            "000035cc01050204004088cc0801021c",
            "v_wmma_scale_f32_32x16x128_f4 v[0:15], v[8:23], v[0:7], v[0:15], v1, v2",
        ),
        ("gfx1250", "000135cc01050204", "v_wmma_ld_scale_paired_b32 v1, v2 matrix_b_scale_fmt:MATRIX_SCALE_FMT_E5M3"),
        ("gfx1250", "000035cc01050224", "v_wmma_ld_scale_paired_b32 v1, v2 matrix_a_scale_fmt:MATRIX_SCALE_FMT_E5M3"),
        ("gfx1250", "010071d00000007c00047c7c", "tensor_load_to_lds s[0:3], s[4:11]"),
    ] {
        assert_eq!(own(variant, line), Ok(bytes(code)), "{line}");
        assert_eq!(exact(&isa(variant).decode(&bytes(code)).unwrap()).as_deref(), Some(line));
    }
}

#[test]
fn an_unknown_opcode_is_skipped_whole() {
    // VOP3 opcode 0x3ff with a literal, and VOP1 opcode 0xff with a DPP word.
    assert_eq!(isa("gfx1030").decode(&bytes("0000ffd7ff0000000100000000000000")).unwrap_err().len, 12);
    assert_eq!(isa("gfx900").decode(&bytes("fafe017e0000000000000000")).unwrap_err().len, 8);
    assert_eq!(isa("gfx900").decode(&bytes("ff02007e01")).unwrap_err().len, 5);
}

#[test]
fn high_banks_are_shown_beside_the_operand() {
    let isa = isa("gfx1250");
    let add = isa.decode(&own("gfx1250", "v_add_f32 v0, v1, v2").unwrap()).unwrap();
    let printer = Printer { vgpr_msb: 0x42, ..Printer::new(isa) };
    assert_eq!(text(|out| printer.exact(&add, None, out)).unwrap(), "v_add_f32_e32 v0 /*v256*/, v1 /*v513*/, v2");
    assert_eq!(add.form().name().text(), "v_add_f32_e32");
}

#[test]
fn the_last_vgpr_as_a_dpp_source_calls_for_no_literal() {
    let line = "v_cvt_pk_bf8_f16_e64_dpp v1.l, v255 dpp8:[0,1,2,3,4,5,6,7]";
    let code = own("gfx1250", line).unwrap();
    let instruction = isa("gfx1250").with_halves(true).decode(&[&code[..], &[0; 8]].concat()).unwrap();
    assert_eq!((instruction.size(), exact(&instruction).as_deref()), (12, Some(line)));
}

#[test]
fn a_register_means_the_same_however_it_is_spaced_or_numbered() {
    let wanted = own("gfx900", "v_add_f64 v[8:9], s[10:11], v[100:101]").unwrap();
    for line in [
        "v_add_f64 v [ 8 : 9 ] ,s/**/[10:11],v[100:101] ; comment",
        "v_add_f64 v[010:011],\ts[0xa:5+6] /**/, /**/ v[0144:101]\r",
        "v_add_f64 [v8, v0000009], [s10,s11], [v100 , v101]",
    ] {
        assert_eq!(own("gfx900", line).as_ref(), Ok(&wanted), "{line}");
    }
    for line in ["v_mov_b32 v256, 0", "v_mov_b32 v4294967297, 0", "v_mov_b32 v[1, 0", "v_mov_b32 v1x, 0"] {
        assert!(own("gfx900", line).is_err(), "{line}");
    }
}

/// The codes are llvm-mc 22's.
#[test]
fn the_shown_encoding_is_that_of_what_was_understood() {
    for (variant, code, shown) in [
        ("gfx1100", "ffffd4d801000005", "ffffd4d801000005"),
        ("gfx1100", "000080d500000000", "000080d500000000"),
        ("gfx1010", "120f00f108102503090a0b0c", "120f00f108102503090a0000"),
        ("gfx1200", "084040ccf208221c", "084040cc0008221c"),
        ("gfx900", "030180be", "020180be"),
        ("gfx908", "0000c0d30003d603", "0000c0d30003d603"),
    ] {
        let (isa, mut again) = (isa(variant), Vec::new());
        Printer::new(isa).llvm_encoding(&isa.decode(&bytes(code)).unwrap()).write_to(&mut again);
        assert_eq!(again, bytes(shown), "{code}");
    }
}

#[test]
fn suggestions_end_after_many_unknown_mnemonics() {
    let parser = Parser::new(isa("gfx900"), Dialect::Gfxasm);
    let suggests = || assemble(&parser, "s_nopp 0").unwrap_err().contains("did you mean `s_nop`");
    assert_eq!((0..1100).filter(|_| suggests()).count(), 1000);
}

#[test]
fn a_real_number_is_a_value_and_never_an_offset() {
    assert_eq!(own("gfx700", "s_load_dword s0, s[0:1], 0xc0800000"), Ok(bytes("ff0000c0000080c0")));
    assert!(own("gfx700", "s_load_dword s0, s[0:1], -4.0").is_err());
    assert_eq!(own("gfx700", "s_setreg_imm32_b32 hwreg(1), -4.0").unwrap()[4..], (-4f32).to_le_bytes());
}
