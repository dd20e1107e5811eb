//! Our library that has HIP's functions: the Python module or the C library, whichever came with this command.

use std::ffi::{CStr, CString, OsStr, c_void};
use std::fs::File;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::{env, io};

use gfxasm::unstable::hip::PREFIX;
use object::elf::{DT_NEEDED, DT_RPATH, FileHeader64, SHT_DYNSYM, Sym64};
use object::read::elf::{FileHeader, SectionHeader, Sym};
use object::{LittleEndian, ReadCache};

use crate::{Failure, Outcome};

type Header = FileHeader64<LittleEndian>;

const VARIABLE: &str = "GFXASM_HIP_LIBRARY";
const INSTALLED: &str = "libgfxasm.so.0";
const BUILT: &str = "libgfxasm_c.so";
/// The `st_info` of a weak symbol without a type, and where a symbol has it.
const WEAK: u8 = 0x20;
const INFO_OFFSET: usize = 4;

pub struct Library {
    pub path: PathBuf,
    /// HIP's name for each, with ours.
    pub functions: Vec<(String, String)>,
}

#[allow(unsafe_code, reason = "only the dynamic loader knows where it finds a library")]
fn file_at(address: *const c_void) -> Option<PathBuf> {
    // SAFETY: zeros are a valid `Dl_info`, the address is not read, and the library is never closed.
    let name = unsafe {
        let mut found: libc::Dl_info = std::mem::zeroed();
        (libc::dladdr(address, &mut found) != 0).then(|| CStr::from_ptr(found.dli_fname))
    };
    std::path::absolute(OsStr::from_bytes(name?.to_bytes())).ok()
}

/// Where the dynamic loader finds a library, if that has HIP's functions.
#[allow(unsafe_code, reason = "only the dynamic loader knows where it finds a library")]
fn locate(name: PathBuf) -> Option<PathBuf> {
    let (name, function) =
        (CString::new(name.into_os_string().into_vec()).ok()?, CString::new(format!("{PREFIX}hipInit")).ok()?);
    // SAFETY: the strings are valid, and the library is ours or the one that the user names.
    file_at(unsafe {
        let library = libc::dlopen(name.as_ptr(), libc::RTLD_LAZY);
        if library.is_null() { library } else { libc::dlsym(library, function.as_ptr()) }
    })
}

pub fn find() -> Outcome<PathBuf> {
    if let Some(stated) = env::var_os(VARIABLE).filter(|path| !path.is_empty()) {
        let wrong = || Failure::input(format!("{VARIABLE}: {} is not gfxasm's C library", stated.display()));
        return std::path::absolute(&stated).ok().and_then(locate).ok_or_else(wrong);
    }
    // In the wheel, this very code is in the Python module.
    let own = file_at(find as *const c_void);
    let home = env::current_exe().unwrap_or_default().with_file_name("");
    let near = [home.join(BUILT), home.join("../lib").join(INSTALLED), home.join("../lib64").join(INSTALLED)];
    let elsewhere = [INSTALLED.into(), Path::new("/usr/local/lib").join(INSTALLED)];
    own.into_iter().chain(near).chain(elsewhere).find_map(locate).ok_or_else(|| {
        Failure::input(format!(
            "`exec` needs the HIP library, which did not come with this command\n  \
             in gfxasm's source, `pip install .` brings both, and `crates/capi/install PREFIX` installs the library\n  \
             if it is installed, set {VARIABLE} to the path of {INSTALLED}"
        ))
    })
}

impl Library {
    /// The Python module imports the interpreter's functions, which its HIP part never calls. Any program can load a copy
    /// in which those imports are weak, and that copy is put into `directory`.
    pub fn prepare(path: &Path, directory: &Path) -> io::Result<Library> {
        let file = ReadCache::new(File::open(path)?);
        let (mut functions, mut imports) = (Vec::new(), Vec::new());
        let mut read = || -> object::Result<()> {
            let sections = Header::parse(&file)?.sections(LittleEndian, &file)?;
            let symbols = sections.symbols(LittleEndian, &file, SHT_DYNSYM)?;
            let table = sections.section(symbols.section())?.sh_offset(LittleEndian);
            for (index, symbol) in symbols.iter().enumerate() {
                let ours = String::from_utf8_lossy(symbols.symbol_name(LittleEndian, symbol)?);
                if let Some(name) = ours.strip_prefix(PREFIX) {
                    functions.push((name.to_owned(), ours.to_string()));
                } else if symbol.is_undefined(LittleEndian) && ours.trim_start_matches('_').starts_with("Py") {
                    imports.push(table + (index * size_of::<Sym64<LittleEndian>>() + INFO_OFFSET) as u64);
                }
            }
            Ok(())
        };
        read().map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        functions.sort();
        // With a default stream for each thread, HIP's headers add this to many names. All streams are alike here.
        let per_thread = functions.iter().map(|(name, ours)| (format!("{name}_spt"), ours.clone()));
        let is_new = |(name, _): &(String, String)| functions.binary_search_by(|(known, _)| known.cmp(name)).is_err();
        functions.extend(Vec::from_iter(per_thread.filter(is_new)));
        if imports.is_empty() {
            return Ok(Library { path: path.into(), functions });
        }
        let (copy, mut original) = (directory.join("libgfxasm-hip.so"), File::open(path)?);
        let mut patched = File::create_new(&copy)?;
        io::copy(&mut original, &mut patched)?;
        imports.into_iter().try_for_each(|offset| patched.write_all_at(&[WEAK], offset))?;
        Ok(Library { path: copy, functions })
    }
}

/// The library whose name starts so, if the program needs one and has an RPATH. That is searched before
/// `LD_LIBRARY_PATH`, and may lead to the real one.
pub fn needed_from_rpath(program: &Path, start: &str) -> Option<String> {
    let file = ReadCache::new(program.is_file().then(|| File::open(program))?.ok()?);
    let table =
        Header::parse(&file).ok()?.sections(LittleEndian, &file).ok()?.dynamic_table(LittleEndian, &file).ok()?;
    table.iter().find(|entry| entry.tag == DT_RPATH)?;
    let needed = table.iter().filter(|entry| entry.tag == DT_NEEDED).filter_map(|entry| table.string(entry).ok());
    needed.filter_map(|name| str::from_utf8(name).ok()).find(|name| name.starts_with(start)).map(String::from)
}
