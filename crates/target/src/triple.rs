//! Target triples.

use std::borrow::Cow;
use std::fmt;

use crate::Error;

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

/// An amdgcn triple. Only the OS affects the code; the other names matter to `.amdgcn_target`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Triple {
    os: Os,
    /// Vendor, OS and environment.
    names: [Cow<'static, str>; 3],
}

impl Triple {
    /// The usual triple for an OS, such as `amdgcn-amd-amdhsa`.
    pub fn of(os: Os) -> Triple {
        let (vendor, name) = match os {
            Os::Unknown => ("", ""),
            Os::Mesa => ("mesa", os.name()),
            Os::Hsa | Os::Pal => ("amd", os.name()),
        };
        Triple { os, names: [vendor.into(), name.into(), "".into()] }
    }

    /// Reads a triple as a command line gives it: an empty part is `unknown`, and the vendor may be left out.
    pub fn parse(text: &str) -> Result<Triple, Error> {
        let mut parts: Vec<&str> = text.splitn(4, '-').collect();
        if parts[0] != "amdgcn" {
            return Err(Error::NotAmdgcn(text.into()));
        }
        if parts.len() < 4 && parts.get(1).is_some_and(|name| Os::named(name).is_some()) {
            parts.insert(1, "");
        }
        let name = |index: usize| match parts.get(index) {
            None => Cow::Borrowed(""),
            Some(&"") => Cow::Borrowed("unknown"),
            Some(name) => Cow::Owned((*name).to_owned()),
        };
        let names = [name(1), name(2), name(3)];
        Ok(Triple { os: Os::named(&names[1]).unwrap_or(Os::Unknown), names })
    }

    /// Splits `amdgcn-amd-amdhsa--gfx90a:xnack+` into the triple, exactly as written, and the target ID.
    pub fn split_target(text: &str) -> Result<(Triple, &str), Error> {
        let parts: Vec<&str> = text.splitn(5, '-').collect();
        let (vendor, os, environment, id) = match parts[..] {
            // Old bundles leave the environment out.
            ["amdgcn", vendor, os, id, ..] if id.starts_with("gfx") => {
                (vendor, os, "", &text["amdgcn".len() + vendor.len() + os.len() + 3..])
            }
            ["amdgcn", vendor, os, environment, id] => (vendor, os, environment, id),
            _ => return Err(Error::NotAmdgcn(text.into())),
        };
        let names = [vendor, os, environment].map(|name| Cow::Owned(name.to_owned()));
        Ok((Triple { os: Os::named(os).unwrap_or(Os::Unknown), names }, id))
    }

    pub fn os(&self) -> Os {
        self.os
    }
}

/// All four parts, as they stand before a target ID: `amdgcn-amd-amdhsa-`.
impl fmt::Display for Triple {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [vendor, os, environment] = &self.names;
        write!(f, "amdgcn-{vendor}-{os}-{environment}")
    }
}
