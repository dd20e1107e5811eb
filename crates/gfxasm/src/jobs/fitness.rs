//! Whether one code object can stand in for another, for `replace`.
//!
//! What would keep it from loading where the old one loaded is refused. What the host may miss in it is only a warning,
//! because the host may never use that part.

use std::collections::BTreeMap;

use gfxasm_codeobj::consts::{SHT_SYMTAB, STB_LOCAL, STT_AMDGPU_HSA_KERNEL, STT_OBJECT};
use gfxasm_codeobj::{Elf, ElfSymbol, Place, Printable};
use gfxasm_descriptor::Descriptor;
use gfxasm_metadata::{Argument, Kernel, kernels, listed_kernels, target_of};
use gfxasm_target::{Feature, Header, Os, Setting, TargetId};

/// Why `new` is refused, or else its losses, each a sentence that lacks its subject. `listed_as` is the target by
/// which a runtime chooses the old entry.
pub(super) fn compare(old: &[u8], listed_as: Option<TargetId>, new: &Elf) -> Result<Vec<String>, String> {
    let old = Elf::parse(old).ok();
    if let Some(old) = old.as_ref().filter(|old| old.header.os_abi != new.header.os_abi) {
        let [was, is] = [old, new].map(header_of).map(|it| format!("{} (OS ABI {})", it.abi().os.name(), it.os_abi));
        return Err(format!("it is for {is}, and the old object is for {was}"));
    }
    let old_target = old.as_ref().and_then(|old| target_of(old, None).ok());
    match (devices(listed_as, old_target), target_of(new, None)) {
        (Some(devices), Ok(target)) => check_target(target, devices)?,
        (Some(devices), Err(error)) => return Err(format!("{error}, and the old object is for {devices}")),
        _ => {}
    }
    let Some(old) = old else { return Ok(Vec::new()) };
    let (old_header, new_header) = (header_of(&old), header_of(new));
    if let (None, Err(error)) = (old_target, old_header.target_id())
        && old_header.flags as u8 != new_header.flags as u8
        && listed_as.is_none()
    {
        return Err(format!("it is for another processor than the old object ({error})"));
    }
    if new.is_relocatable() && !old.is_relocatable() {
        return Err("it is relocatable, and would not load: link it first".into());
    }

    let mut losses = Vec::new();
    let [was, is] = [old_header, new_header].map(|header| header.abi().code_object_version);
    if old_header.abi().os == Os::Hsa && is > was {
        losses.push(format!("is code object v{is} in place of v{was}, which an older runtime does not load"));
    }
    if old.is_relocatable() && !new.is_relocatable() {
        losses.push("is linked, and the old object was relocatable: `gfxasm as -c` keeps it so".into());
    }
    if old.section_of_kind(SHT_SYMTAB).is_some() && new.section_of_kind(SHT_SYMTAB).is_none() {
        losses.push("has no .symtab, in which ROCm's loader looks for kernels and variables".into());
    }
    let new = HostInterface::of(new, new.symbols().map_err(|error| error.to_string())?);
    losses.extend(HostInterface::of(&old, old.symbols().unwrap_or_default()).losses_in(&new));
    Ok(losses)
}

fn header_of(Elf { header, .. }: &Elf) -> Header {
    Header { os_abi: header.os_abi, abi_version: header.abi_version, flags: header.flags }
}

/// The devices that use the old object: those that both its entry's ID and its own header admit.
fn devices(listed_as: Option<TargetId>, own: Option<TargetId>) -> Option<TargetId> {
    let Some((listed, own)) = listed_as.zip(own) else { return listed_as.or(own) };
    let narrower = |listed, own| if listed == Setting::Any && own != Setting::Unsupported { own } else { listed };
    Some(TargetId {
        xnack: narrower(listed.xnack, own.xnack),
        sramecc: narrower(listed.sramecc, own.sramecc),
        ..listed
    })
}

/// Refuses code that does not run on all of `devices`.
fn check_target(target: TargetId, devices: TargetId) -> Result<(), String> {
    let versus = format!("it is for {target}, and the old object is for {devices}");
    let is_open = |setting| matches!(setting, Setting::Any);
    let is_fixed = |setting| matches!(setting, Setting::On | Setting::Off);
    match Feature::ALL.into_iter().find(|&it| is_open(devices.setting(it)) && is_fixed(target.setting(it))) {
        _ if !target.runs_on(devices) => Err(versus),
        Some(feature) => Err(format!("{versus}, with {} on or off", feature.name())),
        None => Ok(()),
    }
}

/// What a host program can reach in a code object.
struct HostInterface<'a> {
    /// Those that are exported, by the name that the host asks for.
    kernels: BTreeMap<Vec<u8>, Option<Kernel<'a>>>,
    has_metadata: bool,
    /// The sizes of those that are exported.
    variables: BTreeMap<&'a [u8], u64>,
}

impl<'a> HostInterface<'a> {
    fn of(elf: &Elf<'a>, symbols: Vec<ElfSymbol<'a>>) -> HostInterface<'a> {
        let all = target_of(elf, None).map(|target| kernels(elf, &symbols, target.processor).0).unwrap_or_default();
        let all: BTreeMap<_, _> = all.into_iter().map(|kernel| (kernel.entry.name, kernel)).collect();
        let (mut exported, mut variables) = (BTreeMap::new(), BTreeMap::new());
        for symbol in symbols.iter().filter(|symbol| matches!(symbol.place, Place::Section(_))) {
            match (symbol.kind, symbol.name.strip_suffix(Descriptor::SUFFIX)) {
                (STT_AMDGPU_HSA_KERNEL, _) => _ = exported.insert(symbol.name, symbol.name),
                _ if symbol.binding == STB_LOCAL => {}
                (_, Some(kernel)) => _ = exported.insert(symbol.name, kernel),
                // This one only tells compilations apart.
                (STT_OBJECT, None) if symbol.name.starts_with(b"__hip_cuid_") => {}
                (STT_OBJECT, None) => _ = variables.insert(symbol.name, symbol.size),
                _ => {}
            }
        }
        let listed = listed_kernels(elf).ok().flatten();
        let (has_metadata, kernel) = (listed.is_some(), |name: &[u8]| all.get(name).cloned());
        let kernels = match listed {
            Some(listed) => {
                listed.into_iter().filter_map(|it| Some((it.name, kernel(exported.get(&*it.symbol)?)))).collect()
            }
            None => exported.into_values().map(|name| (name.to_vec(), kernel(name))).collect(),
        };
        HostInterface { kernels, has_metadata, variables }
    }

    fn losses_in(&self, new: &HostInterface) -> Vec<String> {
        let quoted = |name: &[u8]| format!("`{}`", Printable(name));
        let pairs = || {
            self.kernels.iter().filter_map(|(name, old)| Some((name, old.as_ref()?, new.kernels.get(name)?.as_ref()?)))
        };
        let changed = |change: fn(&Kernel, &Kernel) -> Option<String>| {
            Vec::from_iter(
                pairs().filter_map(|(name, old, new)| Some(format!("{}: {}", quoted(name), change(old, new)?))),
            )
        };
        let kernels = self.kernels.keys().filter(|name| !new.kernels.contains_key(*name)).map(|name| quoted(name));
        let variables =
            self.variables.keys().filter(|name| !new.variables.contains_key(*name)).map(|name| quoted(name));
        let resized = self.variables.iter().filter_map(|(name, was)| {
            let is = new.variables.get(name).filter(|is| *is != was)?;
            Some(format!("{}: {is} bytes for {was}", quoted(name)))
        });
        let mut losses = Vec::new();
        if self.has_metadata && !new.has_metadata {
            losses.push("has no metadata, without which HIP finds neither kernels nor their arguments".into());
        }
        for (verb, noun, cases) in [
            ("lacks", "kernel", kernels.collect()),
            ("changes the arguments of", "kernel", changed(argument_change)),
            ("restricts the workgroup size of", "kernel", changed(workgroup_change)),
            ("lacks", "variable", variables.collect()),
            ("changes the size of", "variable", resized.collect()),
        ] {
            match &cases[..] {
                [] => {}
                [only] => losses.push(format!("{verb} the {noun} {only}")),
                [first, ..] => losses.push(format!("{verb} {} {noun}s, such as {first}", cases.len())),
            }
        }
        losses
    }
}

/// The first difference in the arguments that the host passes. The runtime fills in the hidden ones.
fn argument_change(old: &Kernel, new: &Kernel) -> Option<String> {
    old.stated.as_ref().and(new.stated.as_ref())?;
    // Code object v2 writes `GlobalBuffer` for `global_buffer`.
    let kind = |argument: &Argument| argument.kind.replace('_', "").to_lowercase();
    let [old, new] = [&old.arguments, &new.arguments]
        .map(|all| Vec::from_iter(all.iter().filter(|it| !kind(it).starts_with("hidden"))));
    if old.len() != new.len() {
        return Some(format!("it takes {} in place of {}", new.len(), old.len()));
    }
    let shape = |argument: &Argument| (argument.offset, argument.size, kind(argument));
    let number = old.iter().zip(&new).position(|(old, new)| shape(old) != shape(new))?;
    let [was, is] = [old[number], new[number]]
        .map(|it| format!("{} bytes at {} ({})", it.size, it.offset, Printable(it.kind.as_bytes())));
    Some(format!("argument {number} is {is}, and was {was}"))
}

fn workgroup_change(old: &Kernel, new: &Kernel) -> Option<String> {
    let (old, new) = (old.stated.as_ref()?, new.stated.as_ref()?);
    match (old.required_workgroup_size, new.required_workgroup_size) {
        (was, Some(is)) if was != Some(is) => Some(format!("it must be {is}")),
        (required, _) => {
            let (was, is) = (required.or(old.max_workgroup_size)?, new.max_workgroup_size?);
            (is < was).then(|| format!("at most {is} in place of {was}"))
        }
    }
}
