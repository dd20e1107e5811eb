use gfxasm_target::resources::{OccupancyLimit, Usage, occupancy_function};
use gfxasm_target::{Abi, Error, Feature, Header, Os, Processor, Setting, Settings, TargetId, Triple, Wave};

fn id(text: &str) -> TargetId {
    text.parse().unwrap()
}

fn every_id() -> Vec<TargetId> {
    let suffixes = |name| ["".to_owned(), format!(":{name}+"), format!(":{name}-")];
    let mut ids = Vec::new();
    for processor in Processor::all() {
        for sramecc in suffixes("sramecc") {
            ids.extend(
                suffixes("xnack").iter().flat_map(|xnack| format!("{processor}{sramecc}{xnack}").parse::<TargetId>()),
            );
        }
    }
    ids
}

/// Code object v2 and v3 have no "any", and write it as on.
fn without_any(id: TargetId) -> TargetId {
    let fix = |setting| if setting == Setting::Any { Setting::On } else { setting };
    TargetId { sramecc: fix(id.sramecc), xnack: fix(id.xnack), ..id }
}

#[test]
fn ids_come_round_through_text_and_header() {
    assert!(every_id().len() > 150);
    for target in every_id() {
        assert_eq!(id(&target.to_string()), target);
        assert_eq!(TargetId::parse_v3(&target.to_v3_string()), Ok(without_any(target)));
        for code_object_version in Abi::VERSIONS {
            let abi = Abi { os: Os::Hsa, code_object_version };
            let header = Header::new(target, abi);
            assert_eq!(header.abi(), abi);
            assert_eq!(header.target_id(), Ok(if abi.is_before_v4() { without_any(target) } else { target }));
        }
    }
}

#[test]
fn flags_are_llvms() {
    let flags = |text, os, code_object_version| Header::new(id(text), Abi { os, code_object_version }).flags;
    assert_eq!(flags("gfx90a:sramecc+:xnack-", Os::Hsa, 5), 0xe3f);
    assert_eq!(flags("gfx9-4-generic", Os::Hsa, 6), 0x0100_055f);
    assert_eq!(flags("gfx906", Os::Pal, 6), 0x32f);
}

#[test]
fn bad_ids_say_why() {
    let error = |text: &str| text.parse::<TargetId>().unwrap_err();
    assert_eq!(error("gfx1030:xnack+"), Error::LacksFeature(id("gfx1030").processor, Feature::Xnack));
    assert_eq!(error("gfx900:xnack+:xnack-"), Error::RepeatedFeature(Feature::Xnack));
    assert_eq!(error("gfx900:xnack"), Error::MalformedFeature("xnack".into()));
    assert_eq!(error("gfx9000"), Error::UnknownProcessor("gfx9000".into()));
    assert_eq!(error("gfx999"), Error::UnknownProcessor("gfx999".into()));
}

#[test]
fn older_spellings_are_read() {
    assert_eq!(id("amdgcn-amd-amdhsa--gfx906+xnack"), id("gfx906:sramecc-:xnack+"));
    assert_eq!(id("amdgcn-amd-amdhsa-gfx9-4-generic:xnack-"), id("gfx9-4-generic:xnack-"));
    assert_eq!(id("gfx901"), id("gfx900:xnack+"));
    assert_eq!(id("fiji"), id("gfx803"));
}

#[test]
fn running_and_merging() {
    assert!(id("gfx9-4-generic:xnack+").runs_on(id("gfx950:sramecc+:xnack+")));
    assert!(!id("gfx9-generic").runs_on(id("gfx90a")));
    assert!(!id("gfx1100").runs_on(id("gfx11-generic")));
    assert!(!id("gfx90a:xnack+").runs_on(id("gfx90a:xnack-")));
    assert_eq!(id("gfx90a:xnack+").merge(id("gfx90a:sramecc-")), Ok(id("gfx90a:sramecc-:xnack+")));
    assert!(id("gfx900:xnack+").merge(id("gfx900:xnack-")).unwrap_err().to_string().ends_with("about xnack"));
}

#[test]
fn attributes() {
    let mut settings = Settings::new(Triple::parse("amdgcn--amdhsa").unwrap(), Some(id("gfx1010")));
    assert_eq!(settings.apply_attributes("+wavefrontsize64,-xnack,+bogus"), [Error::UnknownAttribute("bogus".into())]);
    assert_eq!(settings.wave(), Wave::Wave64);
    assert_eq!(settings.target_string(), "amdgcn-unknown-amdhsa--gfx1010:xnack-");
}

#[test]
fn both_waves_are_on_only_while_neither_is_off() {
    let accepts_both = |processor, attributes| {
        let mut settings = Settings::hsa(id(processor));
        assert_eq!(settings.apply_attributes(attributes), []);
        settings.accepts_both_waves()
    };
    assert!(accepts_both("gfx1250", "+wavefrontsize64") && accepts_both("gfx900", "+wavefrontsize32"));
    assert!(accepts_both("gfx1010", "+wavefrontsize32,+wavefrontsize64"));
    assert!(!accepts_both("gfx1250", "-wavefrontsize32,+wavefrontsize64"));
    assert!(!accepts_both("gfx1010", "+wavefrontsize64") && !accepts_both("generic", "+wavefrontsize32"));
}

#[test]
fn occupancy_names_its_limit() {
    let occupancy = |processor: &str, vgprs, sgprs, lds_bytes| {
        let processor = id(processor).processor;
        let wave = processor.default_wave();
        let found =
            processor.occupancy(&Usage { wave, cu_mode: false, vgprs, sgprs, lds_bytes, workgroup_size: 1..=256 });
        (found.waves, found.limit)
    };
    assert_eq!(occupancy("gfx900", 24, 80, 0), (10, OccupancyLimit::Hardware));
    assert_eq!(occupancy("gfx900", 25, 80, 0), (9, OccupancyLimit::Vgprs));
    assert_eq!(occupancy("gfx900", 24, 101, 0), (7, OccupancyLimit::Sgprs));
    assert_eq!(occupancy("gfx90a", 24, 10, 32768), (2, OccupancyLimit::Lds));
    // Each pair is the most LDS with which so many workgroups fit once it is rounded up, and one byte more.
    for (processor, lds_bytes, waves) in [
        ("gfx600", 10_752, 3),
        ("gfx942", 21_504, 3),
        ("gfx950", 53_760, 3),
        ("gfx1010", 43_520, 6),
        ("gfx1100", 43_008, 6),
    ] {
        assert_eq!(occupancy(processor, 24, 10, lds_bytes), (waves, OccupancyLimit::Lds), "{processor}");
        assert_eq!(occupancy(processor, 24, 10, lds_bytes + 1), (waves * 2 / 3, OccupancyLimit::Lds), "{processor}");
    }
    assert_eq!(occupancy("gfx942", 24, 10, 65_537), (0, OccupancyLimit::Lds));
    assert_eq!(occupancy("gfx1100", 97, 10, 0), (12, OccupancyLimit::Vgprs));
    assert_eq!(occupancy_function([10, 4, 256, 5, 10, 57, 1]), 8);
    assert_eq!(occupancy_function([10, 0, 256, 8, 10, 0, 1]), 1);
}

#[test]
fn newer_triples_name_their_processor() {
    for (text, wanted) in [
        ("amdgpu9.42-amd-amdhsa-unknown-gfx942:xnack+", "gfx942:xnack+"),
        ("amdgpu9.0a-amd-amdhsa--", "gfx90a"),
        ("amdgpu9.4-amd-amdhsa-unknown-gfx950", "gfx950"),
        ("amdgpu10-amd-amdpal--", "gfx10-1-generic"),
        ("amdgpu12.50s-amd-amdhsa-unknown-gfx1250-strict", "gfx1250-strict"),
        ("amdgpu-amd-amdhsa--gfx1100", "gfx1100"),
    ] {
        assert_eq!(id(text).to_string(), wanted);
    }
    for text in ["amdgpu9.42-amd-amdhsa--gfx950", "amdgpu11-amd-amdhsa--gfx1200", "amdgpu9.99-amd-amdhsa--gfx900"] {
        assert!(text.parse::<TargetId>().is_err(), "{text}");
    }
    let settings = Settings::new(gfxasm_target::Triple::parse("amdgpu12.50-amd-amdhsa").unwrap(), None);
    assert_eq!(settings.target_string(), "amdgpu12.50-amd-amdhsa-unknown-gfx1250");
    assert!(settings.real_true16());
    assert_eq!(settings.header().flags, 0x449);
}

#[test]
fn newer_processors_have_the_flags_that_llvm_24_writes() {
    for (name, flags) in [
        ("gfx1154", 0x57),
        ("gfx1170", 0x5d),
        ("gfx1171", 0x5e),
        ("gfx1172", 0x5c),
        ("gfx1250-strict", 0x4eb),
        ("gfx1310", 0x50),
        ("gfx11-7-generic", 0x100_0062),
        ("gfx12-5-generic", 0x100_045b),
        ("gfx13-generic", 0x100_0063),
    ] {
        let header = Settings::hsa(id(name)).header();
        assert_eq!((header.flags, header.target_id()), (flags, Ok(id(name))));
    }
}
