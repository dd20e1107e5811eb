//! What holds for any file. The fuzz target `container` runs these too.

use gfxasm_container::{Container, Content, Effort, Entry, KpackReference, OutsideFile, PackageForm, Placement};

/// Files that grow past this are left alone: they would only be slow.
const LARGEST: usize = 1 << 18;

/// The contents of each entry, or None for one that is unreadable.
fn contents(container: &Container, file: &[u8]) -> Vec<Option<Vec<u8>>> {
    let (entries, mut all): (Vec<_>, _) = (container.entries.iter().collect(), Vec::new());
    let walked = container.walk(
        file,
        &entries,
        Effort { threads: 1, heap_per_byte: 0 },
        |object| (!matches!(object.kind, Content::Unreadable(_))).then(|| object.bytes.into_owned()),
        |_, bytes| {
            all.push(bytes);
            Ok::<(), ()>(())
        },
    );
    walked.map(|()| all).unwrap()
}

fn replaced(container: &Container, file: &[u8], entry: &Entry, new: &[u8], may_move: bool) -> Option<(Vec<u8>, bool)> {
    let replacement = container.replace(file, entry, new, may_move).ok()?;
    let mut out = vec![0; LARGEST];
    let mut room = &mut out[..];
    replacement.write(&mut room).ok()?;
    let size = LARGEST - room.len();
    out.truncate(size);
    Some((out, replacement.placement == Placement::Moved))
}

/// A library that is led to a kpack archive gets the archive's entries for its name, and no others.
fn a_library_finds_its_entries(archive: &Container, file: &[u8]) {
    let binary = |entry: &Entry| archive.packages[entry.package].member.clone().unwrap_or_default().0;
    let Some(name) = archive.entries.first().map(binary) else { return };
    let is_own = |entry: &&Entry| match binary(entry).strip_prefix(&name[..]) {
        Some([b'#', number @ ..]) => number.iter().all(u8::is_ascii_digit),
        rest => rest == Some(&[]),
    };
    let all = contents(archive, file);
    let wanted: Vec<_> = archive.entries.iter().filter(is_own).map(|entry| all[entry.number].clone()).collect();
    let reference = Some(KpackReference { name, search_paths: Vec::new() });
    let mut library = Container { packages: Vec::new(), entries: Vec::new(), reference };
    library.follow(OutsideFile { name: String::new(), bytes: Box::new(file.to_vec()) }).unwrap();
    assert!(contents(&library, &[]) == wanted);
}

/// Replacing a code object with itself gives the same file. Replacing it with what `edit` makes of it is refused, or
/// gives a file with the new object and every other readable entry unchanged. Says whether it came to that.
pub fn what_is_put_in_is_read_back(file: &[u8], choice: usize, may_move: bool, edit: impl Fn(&mut Vec<u8>)) -> bool {
    let Ok(container) = Container::parse(file) else { return false };
    let is_large =
        |form: &PackageForm| matches!(form, PackageForm::Compressed(it) if it.expanded_size > LARGEST as u64);
    let expanded = container.entries.iter().filter(|entry| entry.damage.is_none()).map(|entry| entry.size);
    if container.packages.iter().any(|package| is_large(&package.form)) || expanded.max() > Some(LARGEST as u64) {
        return false;
    }
    for entry in &container.entries {
        assert!(!container.name_of(entry, "").contains(char::is_control));
    }
    if file.starts_with(b"KPAK") {
        a_library_finds_its_entries(&container, file);
    }
    let mut wanted = contents(&container, file);
    let is_code = |entry: &&Entry| wanted[entry.number].is_some() && container.load(file, entry).kind == Content::Code;
    let Some(entry) = container.entries.iter().filter(is_code).cycle().nth(choice) else { return false };
    if container.check_hash(file, entry.package).is_err() {
        assert!(container.replace(file, entry, &[], may_move).is_err());
        return false;
    }
    let new = wanted[entry.number].as_mut().unwrap();
    assert!(replaced(&container, file, entry, new, may_move).unwrap().0 == file);

    edit(new);
    let Some((out, is_moved)) = replaced(&container, file, entry, new, may_move) else { return false };
    let mut found = contents(&Container::parse(&out).unwrap(), &out);
    if is_moved {
        wanted.sort();
        found.sort();
    }
    let sizes = |all: &[Option<Vec<u8>>]| all.iter().map(|bytes| bytes.as_ref().map(Vec::len)).collect::<Vec<_>>();
    assert!(found == wanted, "entry {}: found {:?}, wanted {:?}", entry.number, sizes(&found), sizes(&wanted));
    true
}
