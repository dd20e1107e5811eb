//! The code that the program has registered or loaded, and the processor that is chosen to run it.
//!
//! Registering a fat binary only notes where it is. Its table is read when the processor is chosen, and one of its code
//! objects when one of its kernels or variables is first used.

use std::collections::BTreeMap;
use std::ffi::CString;
use std::path::PathBuf;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock};

use gfxasm::Target;
use gfxasm::unstable::device::{LoadedKernel, Program, Services};
use gfxasm::unstable::hip::{Image, choose_device, shown_name};

use crate::border::{Address, Handle, Triple, lock};
use crate::launches::Shape;
use crate::memory::{Kind, heap, heap_mut};
use crate::process::{self, Readable, SETTINGS};
use crate::status::{Code, health};
use crate::streams::Operation;

/// The kernels that the compiler makes of a module's constructors and destructors.
const CONSTRUCTOR: &str = "amdgcn.device.init";
const DESTRUCTOR: &str = "amdgcn.device.fini";

/// A loaded code object. Its memory is freed when no function and no graph needs it any more.
pub struct Module {
    program: Option<Program>,
    /// The name, address and size of each `__managed__` variable.
    managed: Vec<(Vec<u8>, Address, u64)>,
}

pub struct Function {
    pub module: Arc<Module>,
    pub kernel: Arc<LoadedKernel>,
    pub name: CString,
}

impl Function {
    fn of(module: &Arc<Module>, name: &[u8]) -> Option<Arc<Function>> {
        let kernel = module.program().kernel(str::from_utf8(name).ok()?)?.clone();
        Some(Arc::new(Function { module: module.clone(), kernel, name: CString::new(name).ok()? }))
    }

    pub fn handle(&self) -> Handle {
        Arc::as_ptr(&self.kernel) as Handle
    }

    pub fn shown(&self) -> String {
        format!("`{}`", shown_name(&self.kernel.name))
    }
}

impl Module {
    /// `managed` has the variables that the host has allocated already.
    fn load(name: &str, image: &Image, device: Target, managed: &[(Vec<u8>, Address, u64)]) -> Result<Module, Refusal> {
        let invalid = |error: gfxasm::Error| (Code::INVALID_IMAGE, error.to_string());
        // Where the user has left xnack or sramecc open, the first code to be loaded does not settle it for all.
        let open = SETTINGS.device.or(device.processor().parse().ok());
        let Some(object) = [Some(device), open].into_iter().flatten().find_map(|device| image.object_for(device))
        else {
            return Err((Code::NO_BINARY_FOR_GPU, format!("{name} has no code for {device}: {}", image.advice())));
        };
        let object = object.map_err(|error| (Code::INVALID_IMAGE, format!("{name}: {error}")))?;
        let mut program = Program::load(name, object, Some(device), &mut heap_mut().memory).map_err(invalid)?;
        program.services = SERVICES.clone();
        let mut module = Module { program: Some(program), managed: managed.to_vec() };
        module.place_managed().map_err(|code| (code, format!("{name}: its managed variables cannot be allocated")))?;
        Ok(module)
    }

    /// A managed variable is a pointer in the module, and its first value is in another symbol.
    fn place_managed(&mut self) -> Result<(), Code> {
        let (program, mut heap) = (self.program.as_ref().ok_or(Code::UNKNOWN)?, heap_mut());
        for (symbol, first_value, size) in program.symbols() {
            let Some(name) = symbol.strip_suffix(b".managed") else { continue };
            if !self.managed.iter().any(|(known, ..)| known == name) {
                let (address, mut bytes) = (heap.allocate(Kind::Managed, size, 0)?, vec![0; size as usize]);
                if heap.memory.read(first_value, &mut bytes) && heap.memory.write(address, &bytes) {
                    self.managed.push((name.to_vec(), address, size));
                }
            }
        }
        let point = |(name, address, _): &(Vec<u8>, Address, u64)| {
            program.symbol(name).is_none_or(|(pointer, _)| heap.memory.write(pointer, &address.to_le_bytes()))
        };
        if self.managed.iter().all(point) { Ok(()) } else { Err(Code::INVALID_IMAGE) }
    }

    pub fn program(&self) -> &Program {
        self.program.as_ref().expect("only `drop` takes it")
    }

    pub fn variable(&self, name: &[u8]) -> Option<(Address, u64)> {
        let managed = self.managed.iter().find(|(known, ..)| known == name);
        managed.map(|&(_, address, size)| (address, size)).or_else(|| self.program().symbol(name))
    }

    /// Runs its constructors or its destructors, if it has any. A fault shows in the calls that follow.
    fn run(self: &Arc<Module>, kernel: &str) {
        if let Some(function) = Function::of(self, kernel.as_bytes()).filter(|_| health().is_ok()) {
            let launch = Shape::of_groups(Triple(1, 1, 1), Triple(1, 1, 1), 0).with_bytes(function, Vec::new());
            launch.and_then(|launch| Operation::Launch(launch).perform()).ok();
        }
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        self.program.take().into_iter().for_each(|program| program.unload(&mut heap_mut().memory));
    }
}

/// What to return, and what to tell the user.
type Refusal = (Code, String);

pub struct FatBinary {
    /// Of the bundle, or of the reference to a kpack archive.
    pub address: Address,
    /// Which of the file's bundles it was, if it is now in a kpack archive.
    pub packed: Option<u64>,
    pub managed: Vec<(Vec<u8>, Address, u64)>,
    /// The host's addresses that stand for its kernels and variables.
    pub symbols: Vec<Address>,
    pub image: Option<Result<Image<'static>, String>>,
    pub module: Option<Result<Arc<Module>, Code>>,
}

impl FatBinary {
    fn name(&self) -> String {
        process::file_at(self.address).map_or_else(|| "a fat binary".into(), |path| path.display().to_string())
    }

    fn image(&mut self, readable: &mut Option<Readable>) -> &Result<Image<'static>, String> {
        self.image.get_or_insert_with(|| {
            let image = match self.packed {
                Some(bundle) => {
                    packed_in(process::file_at(self.address).unwrap_or_default()).map(|all| all.bundle(bundle))
                }
                // SAFETY: the program keeps a fat binary until it unregisters it, which drops the image.
                None => Image::at_start_of(unsafe { readable.get_or_insert_with(Readable::now).from(self.address) }),
            };
            image.map_err(|error| error.to_string())
        })
    }
}

/// A library has many bundles, and its archives are read once.
fn packed_in(library: PathBuf) -> gfxasm::Result<Image<'static>> {
    static KNOWN: Mutex<BTreeMap<PathBuf, Image>> = Mutex::new(BTreeMap::new());
    let known = lock(&KNOWN).get(&library).cloned();
    known.map_or_else(
        || Image::packed(&library).inspect(|all| _ = lock(&KNOWN).insert(library.clone(), all.clone())),
        Ok,
    )
}

pub struct Symbol {
    pub binary: Handle,
    /// In the program's own constants, which stay until the binary is unregistered.
    pub name: &'static [u8],
    pub function: Option<Arc<Function>>,
}

pub struct Loaded {
    pub binaries: BTreeMap<Handle, FatBinary>,
    pub symbols: BTreeMap<Address, Symbol>,
    pub modules: BTreeMap<Handle, Arc<Module>>,
    functions: BTreeMap<Handle, Arc<Function>>,
}

static LOADED: Mutex<Loaded> = Mutex::new(Loaded {
    binaries: BTreeMap::new(),
    symbols: BTreeMap::new(),
    modules: BTreeMap::new(),
    functions: BTreeMap::new(),
});

static SERVICES: LazyLock<Arc<Services>> = LazyLock::new(Arc::default);
static DEVICE: OnceLock<Target> = OnceLock::new();

pub fn loaded() -> MutexGuard<'static, Loaded> {
    lock(&LOADED)
}

/// The first call that needs to know settles it, from the code that the program has by then.
pub fn device() -> Target {
    DEVICE.get().copied().unwrap_or_else(|| loaded().device(None))
}

impl Loaded {
    /// `wanted` is what is about to be loaded.
    fn device(&mut self, wanted: Option<Vec<Target>>) -> Target {
        *DEVICE.get_or_init(|| {
            let mut readable = None;
            let images = self.binaries.values_mut().filter_map(|binary| binary.image(&mut readable).as_ref().ok());
            choose_device(SETTINGS.device, &wanted.unwrap_or_default(), &Vec::from_iter(images.map(Image::targets)))
        })
    }

    pub fn load(&mut self, name: &str, image: &Image) -> Result<Arc<Module>, Code> {
        let module = Module::load(name, image, self.device(Some(image.targets())), &[]);
        let module = module.map(Arc::new).map_err(|(code, why)| (process::warn(why), code).1)?;
        module.run(CONSTRUCTOR);
        Ok(module)
    }

    fn module_of(&mut self, handle: Handle) -> Result<Arc<Module>, Code> {
        let binary = self.binaries.get_mut(&handle).ok_or(Code::INVALID_HANDLE)?;
        if let Some(module) = &binary.module {
            return module.clone();
        }
        let (name, managed, image) = (binary.name(), binary.managed.clone(), binary.image(&mut None).clone());
        let image = image.map_err(|why| (Code::INVALID_IMAGE, format!("{name}: {why}")));
        let module = image.and_then(|image| Module::load(&name, &image, self.device(Some(image.targets())), &managed));
        // Programs seldom check a launch, and their tests may pass when no kernel has run.
        let module = module.map(Arc::new).map_err(|(code, why)| (process::fail(why), code).1);
        self.binaries.entry(handle).and_modify(|binary| binary.module = Some(module.clone()));
        module.inspect(|module| module.run(CONSTRUCTOR))
    }

    pub fn unload(&mut self, module: Arc<Module>) {
        module.run(DESTRUCTOR);
        self.functions.retain(|_, function| !Arc::ptr_eq(&function.module, &module));
    }

    /// Registered binaries are loaded again when they are needed, with their variables as they first were.
    pub fn unload_all(&mut self) {
        self.symbols.values_mut().for_each(|symbol| symbol.function = None);
        let mut modules = Vec::from_iter(self.binaries.values_mut().filter_map(|binary| binary.module.take()?.ok()));
        modules.extend(std::mem::take(&mut self.modules).into_values());
        modules.into_iter().for_each(|module| self.unload(module));
    }

    pub fn function_in(&mut self, module: &Arc<Module>, name: &[u8]) -> Option<Arc<Function>> {
        let function = Function::of(module, name)?;
        Some(self.functions.entry(function.handle()).or_insert(function).clone())
    }

    pub fn function(&self, handle: Handle) -> Result<Arc<Function>, Code> {
        self.functions.get(&handle).cloned().ok_or(Code::INVALID_HANDLE)
    }

    /// By the host's stub for it, or by its handle.
    pub fn function_of_either(&mut self, stub: Address) -> Result<Arc<Function>, Code> {
        let (binary, name) = match self.symbols.get(&stub) {
            Some(Symbol { function: Some(function), .. }) => return Ok(function.clone()),
            Some(symbol) => (symbol.binary, symbol.name),
            None => return self.function(stub).map_err(|_| Code::INVALID_DEVICE_FUNCTION),
        };
        let module = self.module_of(binary)?;
        let function = self.function_in(&module, name).ok_or_else(|| {
            let (name, device) = (shown_name(&String::from_utf8_lossy(name)), self.device(None));
            process::fail(format_args!("the program's code for {device} has no kernel `{name}`"));
            Code::INVALID_DEVICE_FUNCTION
        })?;
        self.symbols.entry(stub).and_modify(|symbol| symbol.function = Some(function.clone()));
        Ok(function)
    }

    /// The address and size of the variable that the host's `shadow` stands for. A managed one stands for itself.
    pub fn variable(&mut self, shadow: Address) -> Result<(Address, u64), Code> {
        let found = match self.symbols.get(&shadow).map(|symbol| (symbol.binary, symbol.name)) {
            Some((binary, name)) => self.module_of(binary)?.variable(name),
            None => heap().allocations.get(&shadow).filter(|it| it.kind == Kind::Variable).map(|it| (shadow, it.size)),
        };
        found.ok_or(Code::INVALID_SYMBOL)
    }
}
