//! `replace`.

use gfxasm_codeobj::Elf;
use gfxasm_codeobj::consts::{PT_LOAD, PT_PHDR};

use super::{every_kind, objects_in};
use crate::common::sandbox::{Run, Sandbox, assert_has};
use crate::fixtures::*;

fn replace(file: &[u8], new: &[u8], flags: &str) -> (Run, Option<Vec<u8>>) {
    let sandbox = Sandbox::new();
    sandbox.write("in", file);
    sandbox.write("new.co", new);
    let run = sandbox.run(&format!("replace in --with new.co -o out {flags}"));
    assert!(sandbox.read("in") == file);
    assert_eq!(sandbox.path("out").exists(), run.status == 0, "{}", run.stderr);
    let out = (run.status == 0).then(|| sandbox.read("out"));
    (run, out)
}

/// The objects that a loaded library would hand to the runtime: found through its records and segments alone.
fn registered(file: &[u8]) -> Vec<Vec<u8>> {
    let elf = Elf::parse_any_machine(file).unwrap();
    let records = elf.section_named(".hipFatBinSegment").unwrap().data.chunks(24);
    let objects = records.map(|record| {
        let address = u64::from_le_bytes(record[8..16].try_into().unwrap());
        let mut loads = elf.segments.iter().filter(|segment| segment.kind == PT_LOAD);
        let segment = loads.find(|segment| (segment.address..segment.address + segment.file_size).contains(&address));
        let segment = segment.unwrap();
        let memory = &file[segment.offset as usize..][..segment.file_size as usize];
        let bundle = gfxasm::File::from_bytes(&memory[(address - segment.address) as usize..]).unwrap();
        bundle.objects().next().unwrap().unwrap().bytes().to_vec()
    });
    objects.collect()
}

fn library() -> (Vec<u8>, [Vec<u8>; 3]) {
    let objects = ["a", "b", "c"].map(|name| code("gfx900", name, &noise(100)));
    let bundles = objects.each_ref().map(|object| bundle(&[("gfx900", object)]));
    (host(ET_DYN, &bundles.each_ref().map(Vec::as_slice)), objects)
}

#[test]
fn every_kind_of_container_takes_a_new_object() {
    let (first, second) = (code("gfx900", "a", &noise(600)), code("gfx906", "b", &noise(600)));
    for (kind, file) in every_kind(&first, &second) {
        assert!(replace(&file, &first, "").1.unwrap() == file, "{kind}");
        let is_fixed = matches!(kind.as_str(), "library" | "PE image");
        for text in [noise(1), noise(701), if is_fixed { vec![7; 20_000] } else { noise(20_000) }] {
            let new = [code("gfx900", "a", &text), code("gfx906", "b", &text)];
            for (new, wanted) in [(&new[0], [&new[0][..], &second]), (&new[1], [&first[..], &new[1]])] {
                let (run, out) = replace(&file, new, "");
                assert!(out.is_some_and(|out| objects_in(&out) == wanted), "{kind}, {}: {}", text.len(), run.stderr);
            }
        }
    }
}

#[test]
fn slack_is_used_and_nothing_else_in_a_library_changes() {
    let (file, [a, b, c]) = library();
    let new = code("gfx900", "b", &noise(3000));
    let (run, out) = replace(&file, &new, "");
    let out = out.unwrap();
    assert_eq!(run.stderr, "");
    assert!(out[..3 * PAGE] == file[..3 * PAGE] && out[5 * PAGE..] == file[5 * PAGE..]);
    assert!(registered(&out) == [&a[..], &new, &c]);

    // The last bundle takes the padding after its section.
    let new = code("gfx900", "c", &noise(3000));
    let out = replace(&file, &new, "").1.unwrap();
    assert!(out.len() == file.len() && objects_in(&out) == [a, b, new]);
}

#[test]
fn a_section_that_is_one_object_shrinks_with_it() {
    let (old, new) = (code("gfx900", "a", &noise(99)), code("gfx900", "a", &[]));
    let out = replace(&host_with(ET_DYN, &[(".hip_fatbin", &old)]), &new, "").1.unwrap();
    assert!(objects_in(&out) == [new]);
}

#[test]
fn a_bundle_is_compressed_to_fit() {
    let (file, [a, _, c]) = library();
    let new = code("gfx900", "b", &[1; 50_000]);
    let (run, out) = replace(&file, &new, "");
    assert_has(&run.stderr, "was compressed to fit");
    let out = out.unwrap();
    assert!(out[5 * PAGE..] == file[5 * PAGE..] && registered(&out) == [a, new, c]);
}

#[test]
fn what_does_not_fit_is_refused_with_the_count_of_bytes_or_moved_on_request() {
    let (file, [a, _, c]) = library();
    let new = code("gfx900", "b", &noise(50_000));
    let (run, _) = replace(&file, &new, "");
    let excess: usize =
        run.stderr.split("does not fit by ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
    assert!(run.status == 1 && (50_000 - 2 * PAGE..51_000 - 2 * PAGE).contains(&excess), "{}", run.stderr);

    let out = replace(&file, &new, "--move").1.unwrap();
    assert!(registered(&out) == [&a[..], &new, &c]);
    assert!(objects_in(&out) == [a, c, new]);
}

/// What GNU strip and glibc need of the segments to keep such a file working.
#[test]
fn after_each_move_the_program_headers_are_listed_and_end_where_the_bundle_starts() {
    let (mut file, [a, _, c]) = library();
    let loads = |elf: &Elf| elf.segments.iter().filter(|segment| segment.kind == PT_LOAD).count();
    let before = loads(&Elf::parse_any_machine(&file).unwrap());
    for size in [50_000, 200_000] {
        let new = code("gfx900", "b", &noise(size));
        file = replace(&file, &new, "--move").1.unwrap();
        assert!(registered(&file) == [&a[..], &new, &c]);
        let elf = Elf::parse_any_machine(&file).unwrap();
        let (headers, bundle) = (elf.segments[0], elf.sections.last().unwrap());
        assert_eq!((headers.kind, headers.offset), (PT_PHDR, elf.header.segments_offset));
        assert_eq!(headers.offset + 56 * elf.segments.len() as u64, bundle.offset);
        assert_eq!(loads(&elf), before + 1);
    }
}

#[test]
fn an_archive_keeps_its_index() {
    let object = code("gfx900", "a", &[]);
    let file = archive(&[("first.o", &host(ET_REL, &[&bundle(&[("gfx900", &object)])])), ("last.txt", b"the end")]);
    let out = replace(&file, &code("gfx900", "a", &noise(9999)), "").1.unwrap();
    let header = u32::from_be_bytes(out[72..76].try_into().unwrap()) as usize;
    assert_eq!(&out[header + 60..], b"the end\n");
}
