//! Any kpack archive obeys the laws of containers, and the jobs that name its entries read or refuse it. The last byte
//! says which entry to replace, and how long the new one is.

use gfxasm::Loader;

use super::support::{accepted, assert_is_printable};
use super::{container_laws, made};

pub fn seeds() -> Vec<Vec<u8>> {
    let object = |target| {
        let empty = gfxasm::assemble(format!(".amdgcn_target \"amdgcn-amd-amdhsa--{target}\"")).unwrap();
        made::code_like(&empty, "f", &[0; 8])
    };
    let (first, second) = (object("gfx900"), object("gfx942:xnack-"));
    let entries = [("a.so#0", "gfx900", &first[..]), ("a.so#0", "gfx942:xnack-", &second), ("b", "gfx900", b"other")];
    let archives = [(false, 1), (false, 3), (true, 1), (true, 3)];
    archives.map(|(is_compressed, count)| [made::kpack(is_compressed, &entries[..count]), vec![41]].concat()).into()
}

pub fn try_out(input: &[u8]) -> bool {
    let &[ref file @ .., choice] = input else { return false };
    let Ok(container) = gfxasm_container::Container::parse(file) else { return false };
    // Entries that expand to much would only be slow.
    if container.entries.iter().all(|entry| entry.size < 1 << 18) {
        let (archive, mut out) = (Loader::new().read("a.kpack", file), Vec::new());
        accepted(archive.info(&Default::default(), &mut out));
        accepted(Loader::new().target("gfx942".parse().unwrap()).read("a.kpack", file).object_bytes());
        assert_is_printable(String::from_utf8_lossy(&out));
    }
    let resize = |object: &mut Vec<u8>| object.resize(64 + usize::from(choice).pow(2), choice);
    container_laws::what_is_put_in_is_read_back(file, usize::from(choice % 4), false, resize)
}
