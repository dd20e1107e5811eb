//! Target IDs: a processor with its sramecc and xnack settings.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Processor, Triple, Version};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, strum::Display, strum::EnumString, strum::IntoStaticStr)]
#[strum(serialize_all = "lowercase")]
pub enum Feature {
    #[strum(to_string = "sramecc", serialize = "sram-ecc")]
    Sramecc,
    Xnack,
}

/// The numbers are those of `e_flags` from code object v4 on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Setting {
    Unsupported = 0,
    Any = 1,
    Off = 2,
    On = 3,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TargetId {
    pub processor: Processor,
    pub sramecc: Setting,
    pub xnack: Setting,
}

impl Feature {
    pub const ALL: [Feature; 2] = [Feature::Sramecc, Feature::Xnack];

    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Setting {
    pub fn is_on_or_any(self) -> bool {
        matches!(self, Setting::On | Setting::Any)
    }

    pub fn name(self) -> &'static str {
        ["unsupported", "any", "off", "on"][self as usize]
    }

    fn is_fixed(self) -> bool {
        matches!(self, Setting::On | Setting::Off)
    }

    /// The setting that satisfies both, if one does.
    pub fn merge(self, other: Setting) -> Option<Setting> {
        match (self.is_fixed(), other.is_fixed()) {
            (true, true) if self != other => None,
            (false, true) => Some(other),
            _ => Some(self),
        }
    }
}

impl TargetId {
    /// The ID that runs on the processor in any mode.
    pub fn new(processor: Processor) -> TargetId {
        let open = |supported| if supported { Setting::Any } else { Setting::Unsupported };
        TargetId { processor, sramecc: open(processor.has_sramecc()), xnack: open(processor.has_xnack()) }
    }

    pub fn setting(self, feature: Feature) -> Setting {
        match feature {
            Feature::Sramecc => self.sramecc,
            Feature::Xnack => self.xnack,
        }
    }

    pub fn set(&mut self, feature: Feature, on: bool) -> Result<(), Error> {
        if TargetId::new(self.processor).setting(feature) == Setting::Unsupported {
            return Err(Error::LacksFeature(self.processor, feature));
        }
        let setting = if on { Setting::On } else { Setting::Off };
        match feature {
            Feature::Sramecc => self.sramecc = setting,
            Feature::Xnack => self.xnack = setting,
        }
        Ok(())
    }

    /// The ID with every feature off that the processor has.
    pub(crate) fn all_off(processor: Processor) -> TargetId {
        let off = |supported| if supported { Setting::Off } else { Setting::Unsupported };
        TargetId { processor, sramecc: off(processor.has_sramecc()), xnack: off(processor.has_xnack()) }
    }

    /// Reads the form of code object v2 and v3, `gfx906+xnack+sram-ecc`, where a feature left out is off.
    pub fn parse_v3(text: &str) -> Result<TargetId, Error> {
        let mut parts = text.split('+');
        let name = parts.next().unwrap_or_default();
        let mut id = match Processor::named(name) {
            Some(processor) => TargetId::all_off(processor),
            None => v2_xnack_twin(name).ok_or_else(|| Error::UnknownProcessor(name.into()))?,
        };
        for part in parts {
            let feature = part.parse().map_err(|_| Error::MalformedFeature(part.into()))?;
            if id.setting(feature) == Setting::On {
                return Err(Error::RepeatedFeature(feature));
            }
            id.set(feature, true)?;
        }
        Ok(id)
    }

    /// The form of code object v3.
    pub fn to_v3_string(self) -> String {
        let suffix = |setting: Setting, text| if setting.is_on_or_any() { text } else { "" };
        format!("{}{}{}", self.processor, suffix(self.xnack, "+xnack"), suffix(self.sramecc, "+sram-ecc"))
    }

    /// The version by which code object v2 knows this target: with xnack, gfx900 is 9.0.1, and so on up to gfx906.
    pub fn v2_version(self) -> Version {
        let version = self.processor.version();
        let has_twin = (version.major, version.minor) == (9, 0) && version.stepping <= 6;
        Version { stepping: version.stepping + u8::from(has_twin && self.xnack.is_on_or_any()), ..version }
    }

    /// The inverse of [`TargetId::v2_version`].
    pub fn with_v2_version(version: Version) -> Option<TargetId> {
        Processor::all().filter(|processor| !processor.is_generic()).find_map(|processor| {
            let off = TargetId::all_off(processor);
            [off, TargetId { xnack: Setting::On, ..off }].into_iter().find(|id| id.v2_version() == version)
        })
    }

    /// Whether code for this target runs on the device. A setting that `device` leaves open matches either way.
    pub fn runs_on(self, device: TargetId) -> bool {
        (self.processor == device.processor || device.processor.family() == Some(self.processor))
            && Feature::ALL.into_iter().all(|feature| match (self.setting(feature), device.setting(feature)) {
                (Setting::On, Setting::Unsupported) => false,
                (code, device) => code.merge(device).is_some(),
            })
    }

    /// The ID of the result of linking code for both targets.
    pub fn merge(self, other: TargetId) -> Result<TargetId, Error> {
        if self.processor != other.processor {
            return Err(Error::DifferentProcessors(self, other));
        }
        let merge = |it| self.setting(it).merge(other.setting(it)).ok_or(Error::Disagreement(self, other, it));
        Ok(TargetId { sramecc: merge(Feature::Sramecc)?, xnack: merge(Feature::Xnack)?, ..self })
    }
}

fn v2_xnack_twin(name: &str) -> Option<TargetId> {
    TargetId::with_v2_version(Version {
        major: 9,
        minor: 0,
        stepping: name.strip_prefix("gfx90").filter(|digit| digit.len() == 1)?.parse().ok()?,
    })
}

/// Reads `gfx90a:sramecc+:xnack-` or the v3 form, with or without a triple in front.
impl FromStr for TargetId {
    type Err = Error;

    fn from_str(text: &str) -> Result<TargetId, Error> {
        let text = if text.starts_with("amdg") { Triple::split_target(text)?.1 } else { text };
        let mut parts = text.split(':');
        let name = parts.next().unwrap_or_default();
        let Some(processor) = Processor::named(name) else {
            return if name == text { TargetId::parse_v3(text) } else { Err(Error::UnknownProcessor(name.into())) };
        };
        let mut id = TargetId::new(processor);
        for part in parts {
            let feature = part.strip_suffix(['+', '-']).and_then(|name| name.parse().ok());
            let feature = feature.ok_or_else(|| Error::MalformedFeature(part.into()))?;
            if id.setting(feature).is_fixed() {
                return Err(Error::RepeatedFeature(feature));
            }
            id.set(feature, part.ends_with('+'))?;
        }
        Ok(id)
    }
}

impl fmt::Display for TargetId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.processor)?;
        Feature::ALL.into_iter().try_for_each(|feature| match self.setting(feature) {
            Setting::On => write!(f, ":{feature}+"),
            Setting::Off => write!(f, ":{feature}-"),
            Setting::Any | Setting::Unsupported => Ok(()),
        })
    }
}
