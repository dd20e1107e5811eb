//! The commands of a case file: gfxasm, and a few tools that make inputs and show results on any system.

use std::fs;

use crate::CASES;
use crate::common::containers::{
    ET_DYN, ZSTD, archive, bundle, compressed, host, kpack, kpack_library, opencl_program,
};
use crate::common::sandbox::{Sandbox, output_of};

#[derive(Default)]
pub struct Outcome {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: Vec<u8>,
}

/// Runs `[NAME=VALUE]... PROGRAM [WORD]... [< FILE] [> FILE]`, which is quoted as for a shell.
pub fn run(sandbox: &Sandbox, line: &str) -> Result<Outcome, String> {
    let words = shlex::split(line).ok_or("a quote is not closed")?;
    let mut words: Vec<&str> = words.iter().map(String::as_str).collect();
    let mut redirection = |sign| {
        let at = words.iter().position(|word| *word == sign).filter(|at| at + 1 < words.len())?;
        words.drain(at..at + 2).next_back()
    };
    let (input, output) = (redirection("<"), redirection(">"));
    let variables: Vec<_> = words.iter().map_while(|word| word.split_once('=')).collect();
    let mut outcome = match &words[variables.len()..] {
        ["gfxasm", arguments @ ..] => {
            let stdin = input.map_or(Ok(Vec::new()), |name| read(sandbox, name))?;
            let ended = output_of(sandbox.command("").args(arguments).envs(variables), &stdin);
            let crash = || format!("{}\n{}", ended.status, String::from_utf8_lossy(&ended.stderr));
            let status = ended.status.code().filter(|status| (0..=2).contains(status)).ok_or_else(crash)?;
            Outcome { status, stdout: ended.stdout, stderr: ended.stderr }
        }
        tool => Outcome { stdout: run_tool(sandbox, tool)?, ..Outcome::default() },
    };
    if let Some(name) = output {
        sandbox.write(name, std::mem::take(&mut outcome.stdout));
    }
    Ok(outcome)
}

fn read(sandbox: &Sandbox, name: &str) -> Result<Vec<u8>, String> {
    fs::read(sandbox.path(name)).map_err(|error| format!("{name}: {error}"))
}

/// What a tool prints.
fn run_tool(sandbox: &Sandbox, words: &[&str]) -> Result<Vec<u8>, String> {
    let read = |name: &str| read(sandbox, name);
    let text = |name: &str| read(name).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let number = |word: &str| word.parse::<usize>().map_err(|error| format!("{word}: {error}"));
    let lines = |lines: Vec<String>| lines.iter().flat_map(|line| line.bytes().chain(*b"\n")).collect();
    Ok(match *words {
        ["use", name] => {
            fs::copy(format!("{CASES}/inputs/{name}"), sandbox.path(name)).map_err(|error| error.to_string())?;
            Vec::new()
        }
        ["cat", ref names @ ..] => names.iter().map(|name| read(name)).collect::<Result<Vec<_>, _>>()?.concat(),
        ["printf", bytes] => unescaped(bytes)?,
        ["head", count, name] => read(name)?.get(..number(count)?).ok_or("the file is shorter")?.to_vec(),
        ["patch", name, offset, bytes] => {
            let (mut file, at, bytes) = (read(name)?, number(offset)?, unescaped(bytes)?);
            file.get_mut(at..at + bytes.len()).ok_or("the file is shorter")?.copy_from_slice(&bytes);
            file
        }
        ["edit", name, ref pairs @ ..] if pairs.len() % 2 == 0 => {
            let replace = |text: String, pair: &[&str]| {
                let part = |word| unescaped(word).map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
                let (old, new) = (part(pair[0])?, part(pair[1])?);
                if text.contains(&old) { Ok(text.replace(&old, &new)) } else { Err(format!("no {old:?} in:\n{text}")) }
            };
            pairs.chunks(2).try_fold(text(name)?, replace)?.into()
        }
        [kind @ ("bundle" | "archive"), ref parts @ ..] => {
            let named = parts.iter().map(|part| part.rsplit_once('=').unwrap_or((part, part)));
            let parts = named.map(|(id, name)| Ok((id, read(name)?))).collect::<Result<Vec<_>, String>>()?;
            let parts: Vec<_> = parts.iter().map(|(id, bytes)| (*id, &bytes[..])).collect();
            if kind == "bundle" { bundle(&parts) } else { archive(&parts) }
        }
        ["library", ref names @ ..] => {
            let bundles = names.iter().map(|name| read(name)).collect::<Result<Vec<_>, _>>()?;
            host(ET_DYN, &bundles.iter().map(Vec::as_slice).collect::<Vec<_>>())
        }
        ["kpack", scheme, ref parts @ ..] if parts.len() % 3 == 0 => {
            let contents = parts.chunks(3).map(|part| read(part[2])).collect::<Result<Vec<_>, _>>()?;
            let entries = parts.chunks(3).zip(&contents).map(|(part, bytes)| (part[0], part[1], &bytes[..]));
            kpack(scheme == "zstd", &Vec::from_iter(entries))
        }
        ["kpack-library", name, ref paths @ ..] => kpack_library(name, paths),
        ["opencl-program", name] => opencl_program(&read(name)?),
        ["compress", name] => compressed(2, ZSTD, &read(name)?),
        ["ls"] => lines(sandbox.list(".")),
        ["ls", directory] => lines(sandbox.list(directory)),
        ["hex", name] => {
            let row = |bytes: &[u8]| bytes.iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" ");
            lines(read(name)?.chunks(16).map(row).collect())
        }
        ["grep", part, name] => lines(text(name)?.lines().filter(|line| line.contains(part)).map(Into::into).collect()),
        [tool @ ("cmp" | "differ"), one, other] => match (tool, read(one)? == read(other)?) {
            ("cmp", false) => return Err("the files differ".into()),
            ("differ", true) => return Err("the files are the same".into()),
            _ => Vec::new(),
        },
        _ => return Err("there is no such tool, or it takes other arguments".into()),
    })
}

/// The bytes of a word in which `\n`, `\t`, `\r`, `\\` and `\xHH` stand for what they do in Rust.
fn unescaped(word: &str) -> Result<Vec<u8>, String> {
    let (mut bytes, mut rest) = (Vec::new(), word);
    while let Some((plain, escape)) = rest.split_once('\\') {
        let (byte, length) = match escape.as_bytes().first() {
            Some(b'n') => (Some(b'\n'), 1),
            Some(b't') => (Some(b'\t'), 1),
            Some(b'r') => (Some(b'\r'), 1),
            Some(b'\\') => (Some(b'\\'), 1),
            Some(b'x') => (escape.get(1..3).and_then(|digits| u8::from_str_radix(digits, 16).ok()), 3),
            _ => (None, 0),
        };
        bytes.extend(plain.bytes().chain([byte.ok_or_else(|| format!("unknown escape in {word}"))?]));
        rest = &escape[length..];
    }
    Ok([&bytes, rest.as_bytes()].concat())
}
