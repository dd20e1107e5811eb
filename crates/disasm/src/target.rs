//! What a source says of its target.

use gfxasm_codeobj::{Elf, Identity};
use gfxasm_target::{Abi, Header, Os, Settings, TargetId};

use crate::Options;

/// The settings that the source states, if the processor is known, and the header that it must state besides.
pub fn of_file(elf: &Elf, options: &Options) -> (Option<Settings>, Option<Identity>) {
    let (identity, target) = (elf.identity(), gfxasm_metadata::target_of(elf, options.processor));
    let header = Header { os_abi: identity.os_abi, abi_version: identity.abi_version, flags: identity.flags };
    let Ok(mut settings) = target.and_then(|target| Settings::from_header(header, Some(target.processor))) else {
        return (None, Some(identity));
    };
    if !Abi::VERSIONS.contains(&settings.code_object_version) || settings.processor().is_generic() {
        settings.code_object_version = Abi::DEFAULT_VERSION;
    }
    // Outside HSA the target's text has no room for the settings.
    if settings.os() != Os::Hsa {
        settings.id = TargetId::new(settings.processor());
    }
    let is_implied = settings.header() == header && !settings.abi().is_v2();
    options.wave.inspect(|&wave| settings.set_wave(wave));
    (Some(settings), (!is_implied).then_some(identity))
}
