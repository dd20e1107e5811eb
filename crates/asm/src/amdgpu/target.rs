//! The directives that state the target. `mc` only compares them with its flags; `as` also takes from them what the
//! flags left open.

use std::ops::Range;

use gfxasm_codeobj::consts::{NT_AMD_HSA_CODE_OBJECT_VERSION, NT_AMD_HSA_ISA_NAME, NT_AMD_HSA_ISA_VERSION};
use gfxasm_metadata::v2::{self, IsaNote};
use gfxasm_syntax::expr::{parse_constant, token};
use gfxasm_syntax::{Cursor, Error, Result};
use gfxasm_target::{Abi, Os, Setting, Settings, TargetId, Triple, Version};

use super::Home;
use super::metadata::emit_note;
use crate::Severity;
use crate::assembler::Assembler;
use crate::sources::Location;

/// What the source has said so far.
#[derive(Default)]
pub struct Stated {
    has_os: bool,
    version: Option<Location>,
    /// Whether a directive that only some versions have has settled the version.
    is_version_used: bool,
    /// The ID's text. What it means depends on the code object version, which may be stated after it.
    id: Option<String>,
}

type Why = String;

fn is_os_open(assembler: &Assembler<'_>) -> bool {
    !assembler.is_llvm() && !assembler.options.states_triple && !assembler.amdgpu.target.has_os
}

fn is_version_open(assembler: &Assembler<'_>) -> bool {
    let stated = &assembler.amdgpu.target;
    !assembler.is_llvm() && !assembler.options.states_version && stated.version.is_none() && !stated.is_version_used
}

/// Makes sure that a directive suits the OS and the version, or chooses those by it. An error completes a sentence.
pub(super) fn require(assembler: &mut Assembler<'_>, home: Home) -> std::result::Result<(), Why> {
    let is_hsa = assembler.settings.os() == Os::Hsa;
    if home == Home::Pal && is_os_open(assembler) {
        assembler.settings.triple = Triple::of(Os::Pal);
        assembler.amdgpu.target.has_os = true;
        assembler.target_changed();
    }
    if matches!(home, Home::V2 | Home::V2OrGraphics) && is_hsa && is_version_open(assembler) {
        set_version(assembler, 2)?;
    }
    let abi = assembler.settings.abi();
    let flag = if assembler.is_llvm() { "--amdhsa-code-object-version=" } else { "--code-object-version " };
    let (os, version) = (abi.os.name(), abi.code_object_version);
    match home {
        Home::Anywhere => return Ok(()),
        Home::Pal if abi.os != Os::Pal => return Err(format!("is for amdpal, and the target's OS is {os}")),
        Home::Hsa | Home::SinceV3 | Home::V2 if !is_hsa => {
            return Err(format!("is for amdhsa, and the target's OS is {os}"));
        }
        Home::SinceV3 if abi.is_v2() => return Err("is for code object v3 and later, and this is v2".into()),
        Home::V2 | Home::V2OrGraphics if is_hsa && !abi.is_v2() => {
            return Err(format!("is for code object v2 ({flag}2), and this is v{version}"));
        }
        _ => {}
    }
    assembler.amdgpu.target.has_os = true;
    assembler.amdgpu.target.is_version_used |= home != Home::Hsa;
    Ok(())
}

pub fn require_processor(assembler: &Assembler<'_>, span: &Range<usize>) -> Result<()> {
    if assembler.settings.has_processor || assembler.is_llvm() {
        return Ok(());
    }
    Err(Error::new(
        span.clone(),
        "a descriptor needs a processor: give `--mcpu`, or start the source with `.amdgcn_target`",
    ))
}

fn set_version(assembler: &mut Assembler<'_>, version: u8) -> std::result::Result<(), Why> {
    assembler.settings.code_object_version = version;
    if let Some(text) = assembler.amdgpu.target.id.take() {
        let Settings { id, has_processor, .. } = assembler.options.settings;
        (assembler.settings.id, assembler.settings.has_processor) = (id, has_processor);
        adopt_id(assembler, &text)?;
    }
    assembler.target_changed();
    Ok(())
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

fn adopt_id(assembler: &mut Assembler<'_>, text: &str) -> std::result::Result<(), Why> {
    let id = read_id(text, assembler.settings.abi()).map_err(|error| error.to_string())?;
    let other = if assembler.amdgpu.target.id.is_some() { "an earlier line" } else { "the command line" };
    assembler.settings.adopt(id).map_err(|error| format!("the target does not match {other}: {error}"))?;
    assembler.amdgpu.target.id = Some(text.into());
    Ok(())
}

/// Takes a target in quotes, and returns its text.
fn read_target(assembler: &mut Assembler<'_>, cursor: &mut Cursor<'_>, home: Home) -> Result<String> {
    let start = cursor.at;
    let text = String::from_utf8_lossy(&token::string(cursor)?).into_owned();
    let fail = |why: String| Error::new(cursor.span_from(start), why);
    let misplaced = |why: Why| fail(format!("this directive {why}"));
    if assembler.is_llvm() {
        require(assembler, home).map_err(misplaced)?;
        let flags = assembler.settings.target_string();
        if text != flags {
            return Err(fail(format!("the target {} does not match that of the flags, {flags}", text.escape_debug())));
        }
        return Ok(text);
    }
    let (triple, id) = Triple::split_target(&text)
        .map_err(|error| fail(error.to_string()).with_help("a target looks like \"amdgcn-amd-amdhsa--gfx90a\""))?;
    if !is_os_open(assembler) && triple.os() != assembler.settings.os() {
        return Err(fail(format!(
            "the OS is {} here, and {} before",
            triple.os().name(),
            assembler.settings.os().name()
        )));
    }
    let is_repeated = assembler.settings.triple == triple && assembler.amdgpu.target.id.as_deref() == Some(id);
    assembler.amdgpu.target.has_os = true;
    assembler.settings.triple = triple;
    require(assembler, home).map_err(misplaced)?;
    if is_repeated {
        assembler.end_wave_guess();
        return Ok(text);
    }
    if id.contains('+') && !id.contains(':') && is_version_open(assembler) {
        assembler.settings.code_object_version = 3;
    }
    adopt_id(assembler, id).map_err(fail)?;
    assembler.target_changed();
    Ok(text)
}

/// `.amdgcn_target`.
pub fn target_id(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    read_target(assembler, cursor, Home::Anywhere).map(drop)
}

/// `.amd_amdgpu_isa`.
pub fn isa_name(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let text = read_target(assembler, cursor, Home::V2OrGraphics)?;
    assembler.echo_line(&[&"\t.amd_amdgpu_isa \"", &text.as_str(), &"\""]);
    emit_note(assembler, "AMD", NT_AMD_HSA_ISA_NAME, text.as_bytes());
    Ok(())
}

/// Takes a constant of 32 bits.
pub fn word(assembler: &mut Assembler<'_>, cursor: &mut Cursor<'_>) -> Result<u32> {
    let start = cursor.at;
    let value = parse_constant(cursor, assembler)?;
    value
        .try_into()
        .map_err(|_| Error::new(cursor.span_from(start), format!("expected 0 to {}, not {value}", u32::MAX)))
}

/// `.amdhsa_code_object_version`.
pub fn version(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let start = cursor.at;
    let number = word(assembler, cursor)?;
    let fail = |why: String| Error::new(cursor.span_from(start), why);
    assembler.echo_line(&[&"\t.amdhsa_code_object_version ", &i64::from(number)]);
    let version = number.min(u8::MAX.into()) as u8;
    if !Abi::VERSIONS.contains(&version) && assembler.echo.is_none() {
        return Err(fail(format!(
            "there is no code object version {number}: they go from 2 to {}",
            Abi::VERSIONS.end()
        )));
    }
    let (old, stated) = (assembler.settings.code_object_version, &assembler.amdgpu.target);
    if version != old && !assembler.is_llvm() {
        if assembler.options.states_version {
            return Err(fail(format!("the code object version is {version} here, and {old} on the command line")));
        }
        if stated.version.is_some() || (stated.is_version_used && version.min(old) < 4) {
            return Err(fail(format!("the code object version is {version} here, and {old} before")));
        }
    }
    if version != old {
        set_version(assembler, version).map_err(fail)?;
    }
    assembler.amdgpu.target.version = Some(assembler.location_from(cursor, start));
    Ok(())
}

/// `.hsa_code_object_version`.
pub fn v2_version(assembler: &mut Assembler<'_>, _start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let major = word(assembler, cursor)?;
    cursor.expect(b',')?;
    let minor = word(assembler, cursor)?;
    assembler.echo_line(&[&"\t.hsa_code_object_version ", &i64::from(major), &",", &i64::from(minor)]);
    emit_note(assembler, "AMD", NT_AMD_HSA_CODE_OBJECT_VERSION, [major, minor].map(u32::to_le_bytes).as_flattened());
    Ok(())
}

/// `.hsa_code_object_isa`, with or without operands.
pub fn v2_isa(assembler: &mut Assembler<'_>, start: usize, cursor: &mut Cursor<'_>) -> Result<()> {
    let Version { major, minor, stepping } = assembler.settings.processor().version();
    let mut note =
        IsaNote { version: [major, minor, stepping].map(u32::from), vendor: b"AMD", architecture: b"AMDGPU" };
    if !cursor.at_end() {
        for number in &mut note.version {
            *number = word(assembler, cursor)?;
            cursor.expect(b',')?;
        }
        note.vendor = token::raw_string(cursor)?;
        cursor.expect(b',')?;
        note.architecture = token::raw_string(cursor)?;
        let [major, minor, stepping] = note.version;
        let name = format!("gfx{major}{minor}{stepping:x}");
        if !assembler.settings.has_processor && !assembler.is_llvm() {
            adopt_id(assembler, &name).map_err(|why| Error::new(cursor.span_from(start), why))?;
            assembler.target_changed();
        } else if TargetId::parse_v3(&name).map(|id| id.processor) != Ok(assembler.settings.processor()) {
            let message = format!("this says {name}, and the target is {}", assembler.settings.id);
            assembler.warn(cursor, cursor.span_from(start), message);
        }
    }
    note.version = v2::stored_version(note.version, assembler.settings.id);
    let mut line = Vec::new();
    note.write_directive(&mut line);
    assembler.echo_line(&[&line.trim_ascii_end()]);
    emit_note(assembler, "AMD", NT_AMD_HSA_ISA_VERSION, &note.to_bytes());
    Ok(())
}

pub fn check_at_end(assembler: &mut Assembler<'_>) {
    let (processor, abi) = (assembler.settings.processor(), assembler.settings.abi());
    if processor.is_generic() && abi.os == Os::Hsa && abi.code_object_version < 6 {
        let message =
            format!("{processor} needs code object v6 to be loaded, and this is v{}", abi.code_object_version);
        assembler.diagnose(Severity::Warning, assembler.amdgpu.target.version, message);
    }
}
