//! The C preprocessor, for `.S` files. The system's `cpp` does the work, with clang's macros for the target in place of
//! its own. Its line markers stay in the text, so the assembler's messages name the original files and lines.

use std::collections::HashSet;
use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus, Stdio};

use gfxasm_asm::{Assembly, Diagnostic, Dialect, Severity, SourcePlace, decode_text};
use gfxasm_target::Settings;

use super::bytes::FileBytes;
use crate::limits::{PREPROCESSOR_ERRORS, STREAM_BYTES};
use crate::{Error, Input, Result, Target};

/// Names the program to run in place of `cpp`.
const PROGRAM_VARIABLE: &str = "GFXASM_CPP";

/// GCC's flag. clang has a limit of its own, and warns that it has no use for this.
const MOST_ERRORS: &str = "-fmax-errors=";

/// What clang 22 defines for every amdgcn target, but for the macros that only describe the types of C.
const COMMON_MACROS: &str = "__AMD__ __AMDGPU__ __AMDGCN__ __ELF__ __llvm__ __clang__ __clang_major__=22 \
    __clang_minor__=1 __clang_patchlevel__=8 __GNUC__=4 __GNUC_MINOR__=2 __GNUC_PATCHLEVEL__=1 _LP64 __LP64__ \
    __LITTLE_ENDIAN__ __ORDER_LITTLE_ENDIAN__=1234 __ORDER_BIG_ENDIAN__=4321 __BYTE_ORDER__=__ORDER_LITTLE_ENDIAN__ \
    __CHAR_BIT__=8 __SIZEOF_SHORT__=2 __SIZEOF_INT__=4 __SIZEOF_LONG__=8 __SIZEOF_LONG_LONG__=8 __SIZEOF_POINTER__=8 \
    __SIZEOF_SIZE_T__=8 __SIZEOF_FLOAT__=4 __SIZEOF_DOUBLE__=8";

/// How the macros start that depend on the processor.
const PROCESSOR_MACROS: [&str; 4] = ["__gfx", "__GFX", "__amdgcn_", "__AMDGCN_CUMODE"];

const DIRECTIVES: [&str; 8] = ["define", "undef", "include", "if", "ifdef", "ifndef", "error", "warning"];

/// Which sources go through the C preprocessor. See [`Loader::preprocessing`](crate::Loader::preprocessing).
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Preprocessing {
    /// None.
    #[default]
    Never,
    /// Those whose names end in `.S` or `.sx`, if they have a directive such as `#define`, or a macro for the target.
    ByName,
    /// All.
    Always,
}

impl Input {
    /// This input, preprocessed if its loader says so. `path` is None for standard input.
    pub(crate) fn preprocess(mut self, path: Option<&Path>) -> Result<Input> {
        let has_name = path.and_then(Path::extension).is_some_and(|extension| extension == "S" || extension == "sx");
        let is_wanted = match self.loader.preprocessing {
            Preprocessing::Never => false,
            // A definition such as `TMP=v3` is no number, and so can only be meant as a macro.
            Preprocessing::ByName => {
                has_name && (uses_preprocessor(&decode_text(self.bytes())) || self.assembler_options().is_err())
            }
            Preprocessing::Always => true,
        };
        if !is_wanted || !self.is_source() || self.is_json() {
            return Ok(self);
        }
        let options = self.loader.assembler.options()?;
        let mut command = self.cpp_command(&options)?;
        let (text, messages, status) = self.run_cpp(&mut command, path).map_err(|error| {
            let (program, cure) = (command.get_program().display(), "install one, or name it in");
            let cure = if error.kind() == io::ErrorKind::NotFound {
                format!("; {cure} {PROGRAM_VARIABLE}")
            } else {
                String::new()
            };
            self.fault(format_args!("cannot run the C preprocessor `{program}`: {error}{cure}"))
        })?;

        let diagnostics = diagnostics_in(&messages);
        let has_error = diagnostics.iter().any(|diagnostic| diagnostic.severity == Severity::Error);
        if !status.success() && !has_error {
            let (program, said) = (command.get_program().display(), messages.trim_end());
            let cause = if said.is_empty() { format!("`{program}` gave no message ({status})") } else { said.into() };
            return Err(self.fault(format_args!("the C preprocessor failed: {cause}")));
        }
        let failed = !status.success() || options.warnings_are_errors && !diagnostics.is_empty();
        let verdict = self.announced(Assembly { failed, diagnostics, ..Assembly::default() });
        if failed {
            return Err(Error::in_source(verdict));
        }

        let headers = headers_in(&text);
        // Without a processor its macros are not defined, and `#if` would silently take the wrong side.
        if !options.settings.has_processor && options.dialect == Dialect::Gfxasm {
            let mut included = headers.iter().filter(|path| path.is_file()).filter_map(|path| std::fs::read(path).ok());
            if names_processor(&decode_text(self.bytes())) || included.any(|text| names_processor(&text)) {
                return Err(self.fault("the preprocessor's macros for the processor need --mcpu"));
            }
        }
        let mut bytes = FileBytes::from(text);
        bytes.metadata = self.metadata().cloned();
        (self.bytes, self.headers) = (bytes.into(), Some(headers));
        Ok(self)
    }

    fn cpp_command(&self, options: &gfxasm_asm::Options) -> Result<Command> {
        let mut command = Command::new(std::env::var_os(PROGRAM_VARIABLE).unwrap_or("cpp".into()));
        command.env("LC_ALL", "C").env_remove("DEPENDENCIES_OUTPUT").env_remove("SUNPRO_DEPENDENCIES");
        command.args(["-E", "-x", "assembler-with-cpp", "-undef", "-nostdinc", "-fdiagnostics-color=never"]);
        command.arg(format!("{MOST_ERRORS}{PREPROCESSOR_ERRORS}"));
        let predefined = COMMON_MACROS.split(' ').map(String::from).chain(processor_macros(&options.settings));
        command.args(predefined.map(|text| format!("-D{text}")));
        for text in &self.loader.definitions {
            if !text.starts_with(|first: char| first.is_ascii_alphabetic() || first == '_') || text.contains('\n') {
                return Err(Error::argument(format_args!("`{text}` does not define a macro")));
            }
            command.arg(format!("-D{text}"));
        }
        for directory in &options.include_directories {
            command.arg("-I").arg(as_operand(directory));
        }
        for (flag, value) in &self.loader.preprocessor_flags {
            command.arg(flag).arg(as_operand(Path::new(value)));
        }
        Ok(command)
    }

    /// The text, the messages, and how it ended.
    fn run_cpp(&self, command: &mut Command, path: Option<&Path>) -> io::Result<(Vec<u8>, String, ExitStatus)> {
        // Files take the place of all pipes but one, so that no thread is needed to keep them flowing.
        let mut messages = tempfile::tempfile()?;
        command.stdout(Stdio::piped()).stderr(messages.try_clone()?);
        let text = decode_text(self.bytes());
        // An editor's text is in memory, and the file at its path may be older.
        let is_as_on_disk = self.metadata().is_some() && text.len() == self.bytes().len();
        match path.filter(|path| is_as_on_disk && path.is_file()) {
            Some(path) => command.arg(as_operand(path)).stdin(Stdio::null()),
            None => {
                let (mut copy, name) = (tempfile::tempfile()?, self.name.replace('\\', "\\\\").replace('"', "\\\""));
                writeln!(copy, "#line 1 \"{}\"", name.replace(char::is_control, "?"))?;
                copy.write_all(&text).and_then(|()| copy.rewind())?;
                let directory = path.and_then(Path::parent).unwrap_or(Path::new(""));
                command.arg("-iquote").arg(Path::new(".").join(directory)).arg("-").stdin(copy)
            }
        };
        let (mut child, mut said) = (command.spawn()?, Vec::new());
        let read = child.stdout.take().map_or(Ok(Vec::new()), |pipe| FileBytes::from_stream(pipe, 0, STREAM_BYTES));
        // Its pipe is closed by now, which ends it if it has more to write.
        let status = child.wait()?;
        let output = read.map_err(|error| io::Error::other(format!("its output: {error}")))?;
        messages.rewind().and_then(|()| messages.take(STREAM_BYTES as u64).read_to_end(&mut said))?;
        Ok((output, crate::into_text(said), status))
    }
}

/// A path that the preprocessor cannot take for a flag, a response file or a place in its system root.
fn as_operand(path: &Path) -> OsString {
    let is_special = matches!(path.as_os_str().as_encoded_bytes(), [] | [b'-' | b'@' | b'=' | b'$', ..]);
    if is_special { Path::new(".").join(path).into() } else { path.into() }
}

fn names_processor(text: &[u8]) -> bool {
    let text = String::from_utf8_lossy(text);
    PROCESSOR_MACROS.iter().any(|start| text.contains(start))
}

fn uses_preprocessor(text: &[u8]) -> bool {
    let is_directive = |line: &[u8]| {
        let Some(rest) = line.trim_ascii_start().strip_prefix(b"#") else { return false };
        let word = rest.trim_ascii_start().split(|byte| !byte.is_ascii_alphabetic()).next();
        DIRECTIVES.iter().any(|directive| word == Some(directive.as_bytes()))
    };
    text.split(|&byte| byte == b'\n').any(is_directive) || names_processor(text)
}

fn processor_macros(settings: &Settings) -> Vec<String> {
    if !settings.has_processor {
        return Vec::new();
    }
    let (target, processor) = (Target(settings.id), settings.processor());
    let (name, major) = (processor.name().replace('-', "_"), processor.version().major);
    let is_cu_mode = !processor.has_wgp_mode() || settings.cu_mode();
    let mut macros = vec![
        format!("__{name}__"),
        format!("__GFX{major}__"),
        format!("__amdgcn_processor__=\"{name}\""),
        format!("__amdgcn_target_id__=\"{target}\""),
        format!("__AMDGCN_CUMODE__={}", u8::from(is_cu_mode)),
    ];
    for (feature, setting) in [("sramecc", target.sramecc()), ("xnack", target.xnack())] {
        macros.extend(setting.map(|is_on| format!("__amdgcn_feature_{feature}__={}", u8::from(is_on))));
    }
    let has_fast_fmaf = major >= 9 || ["gfx600", "gfx701", "gfx702", "gfx801"].contains(&processor.name());
    let arithmetic = ["__HAS_FMAF__", "__HAS_LDEXPF__", "__HAS_FP64__", "FP_FAST_FMA"];
    macros.extend(arithmetic.into_iter().chain(has_fast_fmaf.then_some("FP_FAST_FMAF")).map(String::from));
    macros
}

/// The files that markers such as `# 1 "regs.h" 1` say were entered, each once.
fn headers_in(text: &[u8]) -> Vec<PathBuf> {
    let entered = |line: &[u8]| {
        let (name, flags) = str::from_utf8(line.strip_prefix(b"# 1 \"")?).ok()?.rsplit_once('"')?;
        (flags.starts_with(" 1") && !name.starts_with('<')).then(|| name.replace("\\\"", "\"").replace("\\\\", "\\"))
    };
    let mut seen = HashSet::new();
    text.split(|&byte| byte == b'\n')
        .filter_map(entered)
        .filter(|name| seen.insert(name.clone()))
        .map(Into::into)
        .collect()
}

/// The errors and warnings among a compiler's messages, which are `file:line:column: error: why` and then `12 | text`.
fn diagnostics_in(messages: &str) -> Vec<Diagnostic> {
    let kinds =
        [(": error: ", Severity::Error), (": fatal error: ", Severity::Error), (": warning: ", Severity::Warning)];
    let diagnostic = |(line, next): (&str, &str)| {
        let found = kinds.iter().filter_map(|&(label, severity)| Some((line.split_once(label)?, severity)));
        let ((position, message), severity) = found.min_by_key(|((position, _), _)| position.len())?;
        let number_after =
            |text| str::rsplit_once(text, ':').and_then(|(rest, it)| Some((rest, it.parse::<u32>().ok()?)));
        let place = number_after(position).map(|(rest, last)| {
            let (file, line, column) = number_after(rest).map_or((rest, last, 1), |(file, line)| (file, line, last));
            // The quoted line is read from the file again, which gives no text where that is UTF-16.
            let quoted = next.split_once(" | ").filter(|(_, text)| !text.contains('\0'));
            let text = quoted.map_or("", |(_, text)| text).replace(char::is_control, " ");
            let start = (column as usize).saturating_sub(1);
            SourcePlace { file: file.into(), line, column, text, marked: start..start + 1 }
        });
        // A quoted line of source may hold such a label too.
        (!position.contains(" | ") && (place.is_some() || !message.contains(MOST_ERRORS))).then(|| Diagnostic {
            severity,
            message: message.into(),
            help: None,
            place,
            notes: Vec::new(),
        })
    };
    messages.lines().zip(messages.lines().skip(1).chain([""])).filter_map(diagnostic).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_messages_of_cpp_become_diagnostics() {
        let messages = "In file included from k.S:1:\nC:\\a.h:3:2: warning: odd: error: text\n    3 | #warning odd: error: text\n\
                        k.S:7: error: unterminated #if\n<command-line>: fatal error: x.h: No such file\ncompilation terminated.\n\
                        clang: warning: argument unused during compilation: '-fmax-errors=100'\n";
        let shown: Vec<String> = super::diagnostics_in(messages).iter().map(ToString::to_string).collect();
        assert_eq!(shown[0], "C:\\a.h:3:2: warning: odd: error: text\n#warning odd: error: text\n ^");
        assert!(shown[1].starts_with("k.S:7:1: error: unterminated #if\n"));
        assert_eq!(shown[2..], ["error: x.h: No such file"]);
    }
}
