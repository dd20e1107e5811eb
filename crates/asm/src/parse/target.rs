//! The directives that state the target. `mc` only compares them with its flags; `as` also takes from them what the
//! flags left open.

use gfxasm_codeobj::consts::{NT_AMD_HSA_CODE_OBJECT_VERSION, NT_AMD_HSA_ISA_NAME, NT_AMD_HSA_ISA_VERSION};
use gfxasm_metadata::v2::{self, IsaNote};
use gfxasm_syntax::Result;
use gfxasm_syntax::expr::token;
use gfxasm_target::{Abi, Os, Setting, Settings, TargetId, Triple, Version, Wave};

use super::Operands;
use crate::diagnostic::Severity;
use crate::environment::{Env, SourceSpan};
use crate::scan;
use crate::statement::{Receiver, Statement};

/// Where a directive may stand.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placing {
    Anywhere,
    Hsa,
    SinceV3,
    V2,
    V2OrGraphics,
    Pal,
}

/// The target as the flags and the directives have it so far.
pub struct TargetState {
    settings: Settings,
    has_changed: bool,
    /// Whether the source may still choose these.
    is_os_open: bool,
    is_version_open: bool,
    /// Where the source states its code object version.
    version: Option<SourceSpan>,
    /// Whether a directive that only some versions have has settled the version.
    is_version_used: bool,
    /// The ID's text. What it means depends on the code object version, which may be stated after it.
    id: Option<String>,
}

/// An error is the message.
type Settled = std::result::Result<(), String>;

impl TargetState {
    pub fn new(env: Env<'_>) -> TargetState {
        TargetState {
            settings: env.options.settings.clone(),
            has_changed: false,
            is_os_open: env.rules.source_states_target && !env.options.states_triple,
            is_version_open: env.rules.source_states_target && !env.options.states_version,
            version: None,
            is_version_used: false,
            id: None,
        }
    }

    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// The settings, if a directive has set them since the last call.
    pub fn take_change(&mut self) -> Option<&Settings> {
        std::mem::take(&mut self.has_changed).then_some(&self.settings)
    }

    fn announce(&mut self, line: &mut Operands<impl Receiver>) -> Settled {
        self.has_changed = true;
        line.out.accept(Statement::Target(&self.settings), line.head).map_err(|error| error.message().into())
    }

    /// Printed text starts with the target.
    pub fn begin(&self, line: &mut Operands<impl Receiver>) -> Result<()> {
        if self.settings.os() != Os::Hsa || self.settings.abi().is_v2() {
            return Ok(());
        }
        line.spell(|out| out.extend(format!("\t.amdgcn_target \"{}\"", self.settings.target_string()).bytes()))
    }

    pub fn finish(&self, env: Env<'_>) {
        let (processor, Abi { os, code_object_version: version }) = (self.settings.processor(), self.settings.abi());
        if processor.is_generic() && os == Os::Hsa && version < 6 {
            let message = format!("{processor} needs code object v6 to be loaded, and this is v{version}");
            env.say(Severity::Warning, self.version, message);
        }
    }

    /// Makes sure that a directive suits the OS and the version, or chooses those by it. An error completes a sentence
    /// about the directive.
    pub fn require(&mut self, line: &mut Operands<impl Receiver>, home: Placing) -> Settled {
        let is_hsa = self.settings.os() == Os::Hsa;
        if home == Placing::Pal && self.is_os_open {
            self.settings.triple = Triple::of(Os::Pal);
            self.announce(line)?;
        }
        if matches!(home, Placing::V2 | Placing::V2OrGraphics) && is_hsa && self.is_version_open {
            self.set_version(line, 2)?;
        }
        let (abi, is_as) = (self.settings.abi(), line.env.rules.source_states_target);
        let flag = if is_as { "--code-object-version " } else { "--amdhsa-code-object-version=" };
        let (os, version) = (abi.os.name(), abi.code_object_version);
        Err(match home {
            Placing::Anywhere => return Ok(()),
            Placing::Pal if abi.os != Os::Pal => format!("is for amdpal, and the target's OS is {os}"),
            Placing::Hsa | Placing::SinceV3 | Placing::V2 if !is_hsa => {
                format!("is for amdhsa, and the target's OS is {os}")
            }
            Placing::SinceV3 if abi.is_v2() => "is for code object v3 and later, and this is v2".into(),
            Placing::V2 | Placing::V2OrGraphics if is_hsa && !abi.is_v2() => {
                format!("is for code object v2 ({flag}2), and this is v{version}")
            }
            _ => {
                self.is_os_open = false;
                self.is_version_used |= home != Placing::Hsa;
                self.is_version_open &= home == Placing::Hsa;
                return Ok(());
            }
        })
    }

    fn set_version(&mut self, line: &mut Operands<impl Receiver>, version: u8) -> Settled {
        self.settings.code_object_version = version;
        if let Some(text) = self.id.take() {
            let flags = &line.env.options.settings;
            (self.settings.id, self.settings.has_processor) = (flags.id, flags.has_processor);
            return self.adopt_id(line, &text);
        }
        self.announce(line)
    }

    fn adopt_id(&mut self, line: &mut Operands<impl Receiver>, text: &str) -> Settled {
        let id = read_id(text, self.settings.abi()).map_err(|error| error.to_string())?;
        let other = if self.id.is_some() { "an earlier line" } else { "the command line" };
        self.settings.adopt(id).map_err(|error| format!("the target does not match {other}: {error}"))?;
        self.id = Some(text.into());
        self.announce(line)
    }

    /// Takes a target in quotes, and returns its text.
    pub fn read_target(&mut self, line: &mut Operands<impl Receiver>, home: Placing) -> Result<String> {
        let (start, text) = (line.at, String::from_utf8_lossy(&token::string(line)?).into_owned());
        let at = line.since(start);
        let misplaced = |why| at.error(format!("this directive {why}"));
        // LLVM 22 compares the text, and LLVM 24 what it means.
        if !line.env.rules.source_states_target && !self.settings.triple.is_newer() && !text.starts_with("amdgpu") {
            self.require(line, home).map_err(misplaced)?;
            let (flags, shown) = (self.settings.target_string(), text.escape_debug());
            if text != flags {
                return Err(at.error(format!("the target {shown} does not match that of the flags, {flags}")));
            }
            return Ok(text);
        }
        let (triple, id) = Triple::split_target(&text).map_err(|error| {
            at.error(error.to_string()).with_help("a target looks like \"amdgcn-amd-amdhsa--gfx90a\"")
        })?;
        let (os, before) = (triple.os(), self.settings.os());
        if !self.is_os_open && os != before {
            return Err(at.error(format!("the OS is {} here, and {} before", os.name(), before.name())));
        }
        let is_repeated = self.settings.triple == triple && self.id.as_deref() == Some(id);
        (self.is_os_open, self.has_changed, self.settings.triple) = (false, true, triple);
        self.require(line, home).map_err(misplaced)?;
        if !is_repeated {
            if id.contains('+') && !id.contains(':') && self.is_version_open {
                self.settings.code_object_version = 3;
            }
            self.adopt_id(line, id).map_err(|why| at.error(why))?;
        }
        Ok(text)
    }

    /// `.amd_amdgpu_isa`.
    pub fn isa_name(&mut self, line: &mut Operands<impl Receiver>) -> Result<()> {
        let text = self.read_target(line, Placing::V2OrGraphics)?;
        line.spell(|out| out.extend(format!("\t.amd_amdgpu_isa \"{text}\"").bytes()))?;
        line.out.accept(Statement::Note("AMD", NT_AMD_HSA_ISA_NAME, text.as_bytes()), line.head)
    }

    /// `.amdhsa_code_object_version`.
    pub fn version(&mut self, line: &mut Operands<impl Receiver>) -> Result<()> {
        let (env, start, number) = (line.env, line.at, line.word()?);
        let (at, version, old) =
            (line.since(start), number.min(u8::MAX.into()) as u8, self.settings.code_object_version);
        line.spell(|out| out.extend(format!("\t.amdhsa_code_object_version {number}").bytes()))?;
        if !Abi::VERSIONS.contains(&version) && !line.is_printed() {
            let last = Abi::VERSIONS.end();
            return Err(at.error(format!("there is no code object version {number}: they go from 2 to {last}")));
        }
        if version != old {
            let is_settled = self.version.is_some() || (self.is_version_used && version.min(old) < 4);
            if env.rules.source_states_target && (env.options.states_version || is_settled) {
                let other = if env.options.states_version { "on the command line" } else { "before" };
                return Err(at.error(format!("the code object version is {version} here, and {old} {other}")));
            }
            self.set_version(line, version).map_err(|why| at.error(why))?;
        }
        (self.version, self.is_version_open) = (Some(env.location(at)), false);
        Ok(())
    }

    /// `.gfxasm_wave`.
    pub fn wave(&mut self, line: &mut Operands<impl Receiver>) -> Result<()> {
        let (start, lanes, processor) = (line.at, scan::integer(line)?, self.settings.processor());
        let at = line.since(start);
        let wave = match lanes {
            32u64 => Wave::Wave32,
            64 => Wave::Wave64,
            _ => return Err(at.error("a wave has 32 or 64 lanes")),
        };
        if self.settings.has_processor && !processor.has_wave(wave) {
            return Err(at.error(gfxasm_target::Error::LacksWave(processor, wave).to_string()));
        }
        self.settings.set_wave(wave);
        self.announce(line).map_err(|why| at.error(why))
    }

    /// `.hsa_code_object_isa`, with or without operands.
    pub fn v2_isa(&mut self, line: &mut Operands<impl Receiver>) -> Result<()> {
        let Version { major, minor, stepping } = self.settings.processor().version();
        let mut note =
            IsaNote { version: [major, minor, stepping].map(u32::from), vendor: b"AMD", architecture: b"AMDGPU" };
        if !line.at_end() {
            for number in &mut note.version {
                *number = line.before_comma(Operands::word)?;
            }
            (note.vendor, note.architecture) =
                (line.before_comma(|it| token::raw_string(it))?, token::raw_string(line)?);
            let ([major, minor, stepping], at) = (note.version, line.since(line.head.start));
            let name = format!("gfx{major}{minor}{stepping:x}");
            if !self.settings.has_processor && line.env.rules.source_states_target {
                self.adopt_id(line, &name).map_err(|why| at.error(why))?;
            } else if TargetId::parse_v3(&name).map(|id| id.processor) != Ok(self.settings.processor()) {
                line.env.warn(at, format!("this says {name}, and the target is {}", self.settings.id));
            }
        }
        note.version = v2::stored_version(note.version, self.settings.id);
        line.spell(|out| note.write_directive(out))?;
        line.out.accept(Statement::Note("AMD", NT_AMD_HSA_ISA_VERSION, &note.to_bytes()), line.head)
    }
}

/// `.hsa_code_object_version`.
pub fn v2_version(line: &mut Operands<impl Receiver>) -> Result<()> {
    let (major, minor) = (line.before_comma(Operands::word)?, line.word()?);
    line.spell(|out| out.extend(format!("\t.hsa_code_object_version {major},{minor}").bytes()))?;
    let data = [major, minor].map(u32::to_le_bytes);
    line.out.accept(Statement::Note("AMD", NT_AMD_HSA_CODE_OBJECT_VERSION, data.as_flattened()), line.head)
}

/// An ID as this version reads it. Before v4 a feature that is left out is off, but v2 says only some xnack settings.
fn read_id(text: &str, abi: Abi) -> std::result::Result<TargetId, gfxasm_target::Error> {
    if !abi.is_before_v4() || text.contains(':') {
        return text.parse();
    }
    let id = TargetId::parse_v3(text)?;
    let open = TargetId::new(id.processor);
    let says_xnack = open.v2_version() != TargetId { xnack: Setting::Off, ..id }.v2_version();
    Ok(match abi.is_v2() && !text.contains('+') {
        true if says_xnack => TargetId { xnack: id.xnack, ..open },
        true => open,
        false => id,
    })
}
