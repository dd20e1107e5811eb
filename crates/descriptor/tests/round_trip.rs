mod laws;

use gfxasm_descriptor::kernel_code::KernelCode;
use gfxasm_descriptor::{BlockStyle, Descriptor, Field, FieldRole, Unusable};
use gfxasm_target::{Feature, Processor, Settings, TargetId};

use self::laws::{assemble, text};

fn settings(id: &str) -> Settings {
    Settings::hsa(id.parse().unwrap())
}

fn minimal(vgprs: u64, sgprs: u64, settings: &Settings) -> String {
    let accum = if settings.processor().has_unified_vgprs() { ".amdhsa_accum_offset 4" } else { "" };
    format!(".amdhsa_next_free_vgpr {vgprs}\n.amdhsa_next_free_sgpr {sgprs}\n{accum}\n")
}

#[test]
fn no_two_fields_of_a_processor_overlap() {
    for processor in Processor::all() {
        let mut taken = [0; Descriptor::SIZE];
        for bits in Field::of(processor).map(Field::bits).chain([Descriptor::ENTRY]) {
            assert_eq!(bits.get(&taken), 0, "{processor} {bits:?}");
            bits.set(&mut taken, u64::MAX);
        }
        assert!(Field::of(processor).all(|field| (field.role() == FieldRole::Reserve) == (field.bits().width == 0)));
    }
}

#[test]
fn every_input_counts_towards_the_user_sgprs() {
    let descriptor = Descriptor([0xff; 64]);
    for processor in Processor::all() {
        let taken = |field: Field| if let FieldRole::Early(each) = field.role() { u64::from(each) } else { 0 };
        let wanted: u64 = Field::of(processor).map(|field| taken(field) * descriptor.get(field)).sum();
        assert_eq!(descriptor.implied_user_sgprs(processor), wanted, "{processor}");
    }
}

#[test]
fn any_bytes_come_round() {
    let mut random = fastrand::Rng::with_seed(5);
    for processor in Processor::all() {
        for round in 0..120 {
            let mut id = TargetId::new(processor);
            if processor.has_xnack() {
                id.set(Feature::Xnack, random.bool()).unwrap();
            }
            let bytes = [0; 64].map(|_: u8| (0..=round % 3).fold(0xff, |byte, _| byte & random.u8(..)));
            laws::descriptor_comes_round(Descriptor(bytes), &Settings::hsa(id));
        }
    }
}

#[test]
fn what_directives_gave_needs_no_note() {
    for settings in Processor::all().map(|processor| Settings::hsa(TargetId::new(processor))) {
        for count in 0..=104 {
            let Ok(descriptor) = assemble(&minimal(count * 2, count, &settings), &settings) else {
                assert!(count > 90);
                continue;
            };
            for style in [BlockStyle::Source, BlockStyle::Listing] {
                assert!(!text(&descriptor, &settings, style).contains("gfxasm"), "{} {count}", settings.id);
            }
        }
    }
}

#[test]
fn resource_words_are_llvms() {
    let rsrc1 = |id, vgprs, sgprs| {
        let descriptor = assemble(&minimal(vgprs, sgprs, &settings(id)), &settings(id)).unwrap();
        u32::from_le_bytes(descriptor.0[48..52].try_into().unwrap())
    };
    assert_eq!(rsrc1("gfx1250", 1024, 1), 0xc00c_003f);
    assert_eq!(rsrc1("gfx802", 1, 1), 0x00ac_02c0);
    assert_eq!(rsrc1("gfx900", 5, 3), 0x00ac_0041);
}

#[test]
fn an_edited_directive_wins_over_its_note() {
    let settings = settings("gfx900");
    let source = |count| {
        let note = "; gfxasm: user_sgpr_count = 1 instead of 4";
        format!("{}.amdhsa_user_sgpr_count {count}\n{note}", minimal(1, 1, &settings))
    };
    let count = |count| assemble(&source(count), &settings).unwrap().user_sgprs(settings.processor());
    assert_eq!((count(4), count(6)), (1, 6));
}

#[test]
fn errors_name_the_cause() {
    let error = |id, line: &str| assemble(&(minimal(1, 1, &settings(id)) + line), &settings(id)).unwrap_err();
    assert_eq!(
        error("gfx900", ".amdhsa_wavefront_size32 1"),
        "gfx900 has no `.amdhsa_wavefront_size32`: it is for gfx10 and later"
    );
    assert!(error("gfx900", ".amdhsa_ieee_mode 2").contains("takes 0 to 1"));
    assert!(error("gfx90a", ".amdhsa_accum_offset 8").contains("beyond"));
    assert!(error("gfx900:xnack+", ".amdhsa_reserve_xnack_mask 0").contains("xnack is on"));
    assert!(error("gfx900", "; gfxasm: bits[40:8] = 1").contains("unknown field"));
    assert_eq!(Descriptor::at(0, &[0; 60]), Err(Unusable::Size(60)));
    assert_eq!(Descriptor::at(32, &[0; 64]), Err(Unusable::Address(32)));
}

#[test]
fn any_kernel_code_comes_round() {
    let mut random = fastrand::Rng::with_seed(2);
    for processor in Processor::all() {
        let code = KernelCode([0; 256].map(|_: u8| random.u8(..)));
        laws::kernel_code_comes_round(&code, &Settings::hsa(TargetId::new(processor)));
    }
}
