//! Everything that flags, directives or a file's header say about the target.

use crate::{Abi, Error, Feature, Header, Os, Processor, Setting, TargetId, Triple, Wave};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Settings {
    pub triple: Triple,
    pub id: TargetId,
    pub code_object_version: u8,
    /// False where nothing named a processor, and `id` holds [`Processor::PLACEHOLDER`].
    pub has_processor: bool,
    /// What `-mattr` last said of each feature. sramecc and xnack are kept here only until a processor is known.
    attributes: Vec<(&'static str, bool)>,
}

/// The names that llvm-mc takes in `-mattr`, separated by white space.
const ATTRIBUTES: &str = include_str!("attributes.txt");
const WAVE32: &str = "wavefrontsize32";
const WAVE64: &str = "wavefrontsize64";

impl Settings {
    /// Without an ID, the processor is that of the triple, if it names one.
    pub fn new(triple: Triple, id: Option<TargetId>) -> Settings {
        let id = id.or(triple.processor().map(TargetId::new));
        Settings {
            triple,
            id: id.unwrap_or(TargetId::new(Processor::PLACEHOLDER)),
            code_object_version: Abi::DEFAULT_VERSION,
            has_processor: id.is_some(),
            attributes: Vec::new(),
        }
    }

    /// HSA, with the defaults for this target.
    pub fn hsa(id: TargetId) -> Settings {
        Settings::new(Triple::of(Os::Hsa), Some(id))
    }

    /// The settings of a code object. `processor` stands in for the one that the header names.
    pub fn from_header(header: Header, processor: Option<Processor>) -> Result<Settings, Error> {
        let id = processor.map_or_else(|| header.target_id(), |processor| Ok(header.target_id_as(processor)))?;
        let Abi { os, code_object_version } = header.abi();
        Ok(Settings { code_object_version, ..Settings::new(Triple::of(os), Some(id)) })
    }

    /// Applies a `-mattr` list such as `+wavefrontsize64,-xnack`, and returns what it had to skip.
    /// llvm-mc warns of those; our own commands refuse them.
    #[must_use]
    pub fn apply_attributes(&mut self, list: &str) -> Vec<Error> {
        let words = list.split(',').filter(|word| !word.is_empty());
        words
            .filter_map(|word| self.set_attribute(word.trim_start_matches(['+', '-']), !word.starts_with('-')).err())
            .collect()
    }

    pub fn set_attribute(&mut self, name: &str, on: bool) -> Result<(), Error> {
        let known = ATTRIBUTES.split_ascii_whitespace().find(|known| *known == name);
        match name.parse() {
            Ok(feature) if self.has_processor => return self.id.set(feature, on),
            Ok(feature) => self.record(Feature::name(feature), on),
            Err(_) => self.record(known.ok_or_else(|| Error::UnknownAttribute(name.into()))?, on),
        }
        Ok(())
    }

    /// Takes in an ID that a source states. It must agree with what is known.
    pub fn adopt(&mut self, id: TargetId) -> Result<(), Error> {
        let mut known = if self.has_processor { self.id } else { TargetId::new(id.processor) };
        for feature in Feature::ALL {
            self.attribute(feature.name()).map_or(Ok(()), |on| known.set(feature, on))?;
        }
        (self.id, self.has_processor) = (id.merge(known)?, true);
        Ok(())
    }

    fn record(&mut self, name: &'static str, on: bool) {
        self.attributes.retain(|(other, _)| *other != name);
        self.attributes.push((name, on));
    }

    /// What `-mattr` said of a feature, if anything.
    pub fn attribute(&self, name: &str) -> Option<bool> {
        self.attributes.iter().find(|(other, _)| *other == name).map(|&(_, on)| on)
    }

    /// Chooses one wave size, as `--wave` does.
    pub fn set_wave(&mut self, wave: Wave) {
        self.record(WAVE32, wave == Wave::Wave32);
        self.record(WAVE64, wave == Wave::Wave64);
    }

    /// The wave size, if a flag or a directive chose one.
    pub fn stated_wave(&self) -> Option<Wave> {
        (self.attribute(WAVE32) == Some(true) || self.attribute(WAVE64) == Some(true)).then(|| self.wave())
    }

    pub fn wave(&self) -> Wave {
        match (self.attribute(WAVE32) == Some(true), self.attribute(WAVE64) == Some(true)) {
            (true, false) => Wave::Wave32,
            (false, true) => Wave::Wave64,
            _ => self.processor().default_wave(),
        }
    }

    /// Whether llvm-mc takes lane masks of both widths. A processor with one size has it on unless a flag turns it off.
    pub fn accepts_both_waves(&self) -> bool {
        let processor = self.processor();
        let is_on =
            |name, other| self.attribute(name).unwrap_or(!processor.has_wave(other) && !processor.is_placeholder());
        is_on(WAVE32, Wave::Wave64) && is_on(WAVE64, Wave::Wave32)
    }

    /// Whether a workgroup keeps to one compute unit.
    pub fn cu_mode(&self) -> bool {
        self.attribute("cumode").unwrap_or(self.processor().is_gfx12_5())
    }

    /// Whether a workgroup's waves may run on different compute units (gfx90a and its successors).
    pub fn tg_split(&self) -> bool {
        self.attribute("tgsplit") == Some(true)
    }

    /// Whether the triple or the processor is one that LLVM 22 does not know, so that the defaults are LLVM 24's.
    fn is_newer(&self) -> bool {
        self.triple.is_newer() || self.processor().is_newer_than_llvm22()
    }

    /// Whether LLVM spells 16-bit operands `v0.l` and `v0.h`: on gfx11, and after LLVM 22 on gfx12 too.
    pub fn real_true16(&self) -> bool {
        let major = self.processor().version().major;
        self.attribute("real-true16").unwrap_or(major == 11 || major == 12 && self.is_newer())
    }

    pub fn processor(&self) -> Processor {
        self.id.processor
    }

    pub fn os(&self) -> Os {
        self.triple.os()
    }

    pub fn abi(&self) -> Abi {
        Abi { os: self.os(), code_object_version: self.code_object_version }
    }

    pub fn header(&self) -> Header {
        // gfx12.5 always has xnack, and LLVM 24 does not record it.
        let is_unrecorded = self.is_newer() && self.processor().is_gfx12_5() && self.id.xnack == Setting::Any;
        Header::new(
            TargetId { xnack: if is_unrecorded { Setting::Unsupported } else { self.id.xnack }, ..self.id },
            self.abi(),
        )
    }

    /// The operand of `.amdgcn_target`, as LLVM writes it for this OS and code object version.
    pub fn target_string(&self) -> String {
        let numbered = |crate::Version { major, minor, stepping }| format!("gfx{major}{minor}{stepping:x}");
        let id = match self.abi() {
            _ if !self.has_processor => "gfx000".into(),
            abi if abi.is_v2() || self.processor().is_placeholder() => numbered(self.id.v2_version()),
            abi if abi.is_before_v4() => self.id.to_v3_string(),
            Abi { os: Os::Hsa, .. } => self.id.to_string(),
            _ => self.processor().to_string(),
        };
        format!("{}-{id}", self.triple)
    }
}
