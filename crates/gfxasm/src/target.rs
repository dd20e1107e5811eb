//! Target IDs and wave sizes.

use std::fmt;
use std::str::FromStr;

use gfxasm_target::{Processor, Setting, TargetId};

use crate::{Error, Result};

/// A processor with its sramecc and xnack settings, such as `gfx90a:xnack-`.
///
/// ```
/// use gfxasm::Target;
///
/// let device: Target = "gfx90a:sramecc+:xnack-".parse()?;
/// assert!("gfx90a".parse::<Target>()?.runs_on(device));
/// assert!(!"gfx90a:xnack+".parse::<Target>()?.runs_on(device));
/// assert!("gfx11-generic".parse::<Target>()?.runs_on("gfx1101".parse()?));
/// assert_eq!("gfx90a:xnack-".parse::<Target>()?.merge("gfx90a:sramecc+".parse()?)?, device);
/// # Ok::<(), gfxasm::Error>(())
/// ```
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Target(pub(crate) TargetId);

/// The number of lanes in a wavefront.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Wave {
    /// 32 lanes, from gfx10 on.
    Wave32,
    /// 64 lanes.
    Wave64,
}

impl Target {
    /// Every processor and generic target, with its settings left open.
    pub fn all() -> impl Iterator<Item = Target> {
        Processor::all().map(|processor| Target(TargetId::new(processor)))
    }

    /// The processor's name alone.
    pub fn processor(self) -> &'static str {
        self.0.processor.name()
    }

    /// On or off; None where it is left open or the processor lacks it.
    pub fn sramecc(self) -> Option<bool> {
        fixed(self.0.sramecc)
    }

    /// On or off; None where it is left open or the processor lacks it.
    pub fn xnack(self) -> Option<bool> {
        fixed(self.0.xnack)
    }

    /// Whether code for this target runs on `device`. A setting that `device` leaves open matches either way.
    pub fn runs_on(self, device: Target) -> bool {
        self.0.runs_on(device.0)
    }

    /// The target of code linked from both. It is an error if they conflict.
    pub fn merge(self, other: Target) -> Result<Target> {
        self.0.merge(other.0).map(Target).map_err(Error::argument)
    }
}

fn fixed(setting: Setting) -> Option<bool> {
    matches!(setting, Setting::On | Setting::Off).then_some(setting == Setting::On)
}

/// Also takes old names such as `fiji`, the form of code object v3, and a triple in front.
impl FromStr for Target {
    type Err = Error;

    fn from_str(text: &str) -> Result<Target> {
        text.parse().map(Target).map_err(Error::argument)
    }
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(formatter)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Target({self})")
    }
}

impl Wave {
    /// 32 or 64.
    pub fn lanes(self) -> u32 {
        if self == Wave::Wave32 { 32 } else { 64 }
    }

    pub(crate) fn of(wave: gfxasm_target::Wave) -> Wave {
        if wave == gfxasm_target::Wave::Wave32 { Wave::Wave32 } else { Wave::Wave64 }
    }

    /// The internal value, if the processor has this size.
    pub(crate) fn on(self, processor: Option<Processor>) -> Result<gfxasm_target::Wave> {
        let wave = if self == Wave::Wave32 { gfxasm_target::Wave::Wave32 } else { gfxasm_target::Wave::Wave64 };
        match processor.filter(|processor| !processor.has_wave(wave)) {
            Some(processor) => Err(Error::argument(format_args!("{processor} has no wave{}", self.lanes()))),
            None => Ok(wave),
        }
    }
}
