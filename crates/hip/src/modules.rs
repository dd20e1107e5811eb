//! How code arrives: registered by the constructors that the compiler writes, or loaded by the program.

use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use gfxasm::unstable::hip::Image;

use crate::border::{Address, Handle, In, Out, Text, new_handle, require};
use crate::code::{FatBinary, Module, Symbol, loaded};
use crate::memory::{Kind, heap_mut};
use crate::process::{self, Readable};
use crate::status::{Code, Status, guarded};
use crate::transfers::{TO_DEVICE, Transfer};

/// What the compiler puts around a fat binary.
#[repr(C)]
pub struct Wrapper {
    pub magic: u32,
    pub version: u32,
    pub binary: Address,
    /// Set where the code has moved to a kpack archive.
    pub bundle: u64,
}

pub const FAT_MAGIC: u32 = u32::from_be_bytes(*b"HIPF");
const KPACK_MAGIC: u32 = u32::from_le_bytes(*b"HIPK");

/// Several translation units may register one inline kernel, and the first counts.
fn register(binary: Handle, on_host: Address, name: Text) {
    let loaded = &mut *loaded();
    if let (Some(owner), Ok(name)) = (loaded.binaries.get_mut(&binary), name.bytes()) {
        loaded.symbols.entry(on_host).or_insert_with(|| {
            owner.symbols.push(on_host);
            Symbol { binary, name, function: None }
        });
    }
}

fn load(out: Out<Handle>, name: &str, image: gfxasm::Result<Image>) -> Status {
    out.make(|| {
        let image = image.map_err(|error| (process::warn(format_args!("{name}: {error}")), Code::INVALID_IMAGE).1)?;
        let (handle, mut loaded) = (new_handle(), loaded());
        let module = loaded.load(name, &image)?;
        loaded.modules.insert(handle, module);
        Ok(handle)
    })
}

fn load_data(out: Out<Handle>, start: In<u8>) -> Status {
    static COUNT: AtomicU64 = AtomicU64::new(1);
    let is_wrapped = start.cast::<u32>().get()? == FAT_MAGIC;
    let address = if is_wrapped { start.cast::<Wrapper>().get()?.binary } else { start.address() };
    // SAFETY: the program keeps the binary during this call, and what is loaded is a copy.
    let image = Image::at_start_of(unsafe { Readable::now().from(address) });
    load(out, &format!("module {}", COUNT.fetch_add(1, Ordering::Relaxed)), image)
}

fn load_file(out: Out<Handle>, path: Text) -> Status {
    let path = Path::new(OsStr::from_bytes(path.bytes()?));
    let bytes = std::fs::read(path).map_err(|_| Code::FILE_NOT_FOUND)?;
    load(out, &path.display().to_string(), Image::at_start_of(&bytes))
}

fn unload(module: Handle) -> Status {
    let (mut loaded, unknown) = (loaded(), if module == 0 { Code::INVALID_HANDLE } else { Code::NOT_FOUND });
    loaded.modules.remove(&module).map(|module| loaded.unload(module)).ok_or(unknown)
}

fn module_of(handle: Handle) -> Result<Arc<Module>, Code> {
    loaded().modules.get(&handle).cloned().ok_or(Code::INVALID_HANDLE)
}

fn get_function(out: Out<Handle>, module: Handle, name: Text) -> Status {
    let name = name.bytes()?;
    require(!name.is_empty())?;
    let module = module_of(module)?;
    out.make(|| Ok(loaded().function_in(&module, name).ok_or(Code::NOT_FOUND)?.handle()))
}

fn get_variable(address: Out<Address>, size: Out<u64>, module: Handle, name: Text) -> Status {
    require(!(address.is_null() && size.is_null() || name.bytes()?.is_empty()))?;
    let found = module_of(module)?.variable(name.bytes()?).ok_or(Code::NOT_FOUND)?;
    address.offer(found.0);
    size.offer(found.1);
    Ok(())
}

fn count_functions(count: Out<u32>, module: Handle) -> Status {
    count.set(module_of(module)?.program().kernels().len() as u32)
}

export!(
    fn __hipRegisterFatBinary(wrapper: In<Wrapper>) -> Handle {
        let (address, packed) = match wrapper.get() {
            Ok(Wrapper { magic: FAT_MAGIC, version: 1, binary, .. }) => (binary, None),
            Ok(Wrapper { magic: KPACK_MAGIC, version: 1, binary, bundle }) => (binary, Some(bundle)),
            _ => {
                process::warn("the program registers a fat binary of an unknown kind, whose kernels cannot run");
                return 0;
            }
        };
        let (handle, managed, symbols) = (new_handle(), Vec::new(), Vec::new());
        loaded().binaries.insert(handle, FatBinary { address, packed, managed, symbols, image: None, module: None });
        handle
    }

    fn __hipUnregisterFatBinary(binary: Handle) {
        guarded(|| {
            let mut loaded = loaded();
            let FatBinary { symbols, module, .. } = loaded.binaries.remove(&binary).ok_or(Code::INVALID_HANDLE)?;
            symbols.iter().for_each(|symbol| _ = loaded.symbols.remove(symbol));
            module.map_or(Ok(()), |module| module.map(|module| loaded.unload(module)))
        });
    }

    /// The parameters after these are unused, here and below.
    fn __hipRegisterFunction(binary: Handle, stub: Address, _host_name: Text, name: Text) {
        register(binary, stub, name);
    }

    fn __hipRegisterVar(binary: Handle, shadow: Address, name: Text) {
        register(binary, shadow, name);
    }

    fn __hipRegisterTexture(binary: Handle, shadow: Address, name: Text) {
        register(binary, shadow, name);
    }

    fn __hipRegisterSurface(binary: Handle, shadow: Address, name: Text) {
        register(binary, shadow, name);
    }

    fn __hipRegisterManagedVar(binary: Handle, pointer: Out<Address>, first_value: Address, name: Text, size: u64) {
        guarded(|| {
            let address = heap_mut().allocate(Kind::Variable, size, 0)?;
            pointer.set(address).and(Transfer::of_line(address, first_value, size, TO_DEVICE).perform())?;
            let variable = (name.bytes()?.to_vec(), address, size);
            loaded().binaries.get_mut(&binary).map(|binary| binary.managed.push(variable)).ok_or(Code::INVALID_HANDLE)
        });
    }
);

// With one device, a library is a module and its kernels are functions. The options of either tune a compiler.
api!(
    fn hipModuleLoad(out: Out<Handle>, path: Text) -> Status {
        load_file(out, path)
    }

    fn hipLibraryLoadFromFile(out: Out<Handle>, path: Text) -> Status {
        load_file(out, path)
    }

    fn hipModuleLoadData(out: Out<Handle>, image: In<u8>) -> Status {
        load_data(out, image)
    }

    fn hipModuleLoadDataEx(out: Out<Handle>, image: In<u8>) -> Status {
        load_data(out, image)
    }

    fn hipModuleLoadFatBinary(out: Out<Handle>, image: In<u8>) -> Status {
        load_data(out, image)
    }

    fn hipLibraryLoadData(out: Out<Handle>, image: In<u8>) -> Status {
        load_data(out, image)
    }

    fn hipModuleUnload(module: Handle) -> Status {
        unload(module)
    }

    fn hipLibraryUnload(module: Handle) -> Status {
        unload(module)
    }

    fn hipModuleGetFunction(out: Out<Handle>, module: Handle, name: Text) -> Status {
        get_function(out, module, name)
    }

    fn hipLibraryGetKernel(out: Out<Handle>, module: Handle, name: Text) -> Status {
        get_function(out, module, name)
    }

    fn hipKernelGetFunction(out: Out<Handle>, kernel: Handle) -> Status {
        out.set(loaded().function(kernel)?.handle())
    }

    fn hipModuleGetGlobal(address: Out<Address>, size: Out<u64>, module: Handle, name: Text) -> Status {
        get_variable(address, size, module, name)
    }

    fn hipLibraryGetGlobal(address: Out<Address>, size: Out<u64>, module: Handle, name: Text) -> Status {
        get_variable(address, size, module, name)
    }

    fn hipModuleGetFunctionCount(count: Out<u32>, module: Handle) -> Status {
        count_functions(count, module)
    }

    fn hipLibraryGetKernelCount(count: Out<u32>, module: Handle) -> Status {
        count_functions(count, module)
    }
);
