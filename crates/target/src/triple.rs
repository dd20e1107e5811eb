//! Target triples.

use std::borrow::Cow;
use std::fmt;

use crate::{Error, Processor};

/// The driver stack that loads the code. The numbers are those of `EI_OSABI` in the ELF header.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::FromRepr, strum::IntoStaticStr)]
#[repr(u8)]
pub enum Os {
    #[strum(to_string = "unknown")]
    Unknown = 0,
    #[strum(to_string = "amdhsa")]
    Hsa = 64,
    #[strum(to_string = "amdpal")]
    Pal = 65,
    #[strum(to_string = "mesa3d")]
    Mesa = 66,
}

impl Os {
    pub fn name(self) -> &'static str {
        self.into()
    }

    fn named(name: &str) -> Option<Os> {
        [Os::Hsa, Os::Pal, Os::Mesa].into_iter().find(|os| name.starts_with(os.name()))
    }
}

/// A triple. Its architecture is `amdgcn` or, from LLVM 24 on, `amdgpu` with the number of a processor (`amdgpu9.42`) or
/// of a generic target (`amdgpu11`). The vendor and the environment matter only to `.amdgcn_target`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triple {
    os: Os,
    /// Architecture, vendor, OS and environment.
    names: [Cow<'static, str>; 4],
}

/// The processor that the number after `amdgpu` stands for.
fn numbered(number: &str) -> Option<Processor> {
    Processor::named(&match number.split_once('.').unwrap_or((number, "")) {
        ("6", "") => "gfx600".into(),
        ("7", "") => "gfx700".into(),
        ("8", "") => "gfx801".into(),
        ("9", "5") => "gfx9-4-generic".into(),
        ("10", "") => "gfx10-1-generic".into(),
        (major, "") => format!("gfx{major}-generic"),
        (major, minor) if minor.len() == 1 => format!("gfx{major}-{minor}-generic"),
        (major, minor) => format!("gfx{major}{}", minor.replace('s', "-strict")),
    })
}

impl Triple {
    /// The usual triple for an OS, such as `amdgcn-amd-amdhsa`.
    pub fn of(os: Os) -> Triple {
        let (vendor, name) = match os {
            Os::Unknown => ("", ""),
            Os::Mesa => ("mesa", os.name()),
            Os::Hsa | Os::Pal => ("amd", os.name()),
        };
        Triple { os, names: ["amdgcn", vendor, name, ""].map(Cow::Borrowed) }
    }

    /// Whether a triple can start with this.
    pub fn is_architecture(name: &str) -> bool {
        name == "amdgcn" || name.strip_prefix("amdgpu").is_some_and(|it| it.is_empty() || numbered(it).is_some())
    }

    /// `text` is what the names were taken from.
    fn new(names: [&str; 4], text: &str) -> Result<Triple, Error> {
        if !Triple::is_architecture(names[0]) {
            return Err(Error::NotAmdgcn(text.into()));
        }
        Ok(Triple { os: Os::named(names[2]).unwrap_or(Os::Unknown), names: names.map(|it| it.to_owned().into()) })
    }

    /// Reads a triple as a command line gives it: an empty part is `unknown`, and the vendor may be left out.
    pub fn parse(text: &str) -> Result<Triple, Error> {
        let mut parts: Vec<&str> = text.splitn(4, '-').collect();
        if parts.len() < 4 && parts.get(1).is_some_and(|name| Os::named(name).is_some()) {
            parts.insert(1, "");
        }
        let absent = if parts[0] == "amdgcn" { "" } else { "unknown" };
        let name =
            |index: usize| parts.get(index).map_or(absent, |&name| if name.is_empty() { "unknown" } else { name });
        Triple::new([0, 1, 2, 3].map(name), text)
    }

    /// Splits `amdgcn-amd-amdhsa--gfx90a:xnack+` into the triple, exactly as written, and the target ID. A triple that
    /// names a processor needs no ID, and refuses that of another generation or, if it is exact, of another processor.
    pub fn split_target(text: &str) -> Result<(Triple, &str), Error> {
        let (names, id) = match text.splitn(5, '-').collect::<Vec<_>>()[..] {
            // Old bundles leave the environment out.
            [arch, vendor, os, id, ..] if id.starts_with("gfx") => {
                ([arch, vendor, os, ""], &text[arch.len() + vendor.len() + os.len() + 3..])
            }
            [arch, vendor, os, environment, id] => ([arch, vendor, os, environment], id),
            _ => return Err(Error::NotAmdgcn(text.into())),
        };
        let triple = Triple::new(names, text)?;
        let Some(implied) = triple.processor() else { return Ok((triple, id)) };
        let is_exact = names[0].split_once('.').is_some_and(|(_, minor)| minor.len() > 1);
        match id.split(':').next().and_then(Processor::named) {
            Some(named) if named.version().major != implied.version().major || is_exact && named != implied => {
                Err(Error::NotOfTriple(named, names[0].into()))
            }
            _ => Ok((triple, if id.is_empty() { implied.name() } else { id })),
        }
    }

    pub fn os(&self) -> Os {
        self.os
    }

    /// The processor or generic target that the architecture names, if it names one.
    pub fn processor(&self) -> Option<Processor> {
        numbered(self.names[0].strip_prefix("amdgpu")?)
    }

    /// Whether it is spelled `amdgpu`, which tells that the source or the build is meant for LLVM 24 or later.
    pub fn is_newer(&self) -> bool {
        self.names[0] != "amdgcn"
    }
}

/// All four parts, as they stand before a target ID: `amdgcn-amd-amdhsa-`.
impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.names.join("-"))
    }
}
