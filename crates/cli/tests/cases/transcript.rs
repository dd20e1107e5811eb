//! Reads a case file, runs its commands, and writes the file as it should be.

use crate::common::sandbox::Sandbox;
use crate::tools::{self, Outcome};

pub struct Replay {
    /// The case file with the output that its commands gave.
    pub text: String,
    /// One for each command whose output is not the file's. Each starts with its line number.
    pub differences: Vec<String>,
}

fn is_output(line: &str) -> bool {
    matches!(line.split(' ').next(), Some(">" | "!" | "?" | "\\"))
}

fn ends_input(line: &str) -> bool {
    ["--- ", "$ ", "# "].iter().any(|start| line.starts_with(start))
}

/// An error is a fault that blessing must not hide: a malformed line, a crash, or a tool that failed.
pub fn replay(written: &str) -> Result<Replay, String> {
    let (sandbox, lines) = (Sandbox::new(), written.lines().collect::<Vec<_>>());
    let (mut kept, mut differences) = (Vec::new(), Vec::new());
    let mut number = 0;
    while let Some(&line) = lines.get(number) {
        number += 1;
        kept.push(line.to_owned());
        let rest = &lines[number..];
        if let Some(name) = line.strip_prefix("--- ") {
            let input = &rest[..rest.iter().take_while(|line| !ends_input(line)).count()];
            sandbox.write(name, input.join("\n").trim_end_matches('\n').to_owned() + "\n");
            kept.extend(input.iter().map(|&line| line.to_owned()));
            number += input.len();
        } else if let Some(command) = line.strip_prefix("$ ") {
            let wanted = &rest[..rest.iter().take_while(|line| is_output(line)).count()];
            let got = shown(&tools::run(&sandbox, command).map_err(|why| format!("{number}: {line}\n{why}\n"))?);
            if got != wanted {
                differences.push(format!("{number}: {line}\n{}", difference(wanted, &got)));
            }
            kept.extend(got);
            number += wanted.len();
        } else if !line.is_empty() && !line.starts_with('#') {
            return Err(format!("{number}: `{line}` is no comment, input or command\n"));
        }
    }
    Ok(Replay { text: kept.join("\n") + "\n", differences })
}

/// The lines that stand for an outcome.
fn shown(outcome: &Outcome) -> Vec<String> {
    // Unicode's pictures of the control characters cannot be mistaken for the escapes that gfxasm itself prints.
    let visible = |letter: char| match letter {
        '\t' => letter,
        '\0'..' ' => char::from_u32(0x2400 + u32::from(letter)).unwrap(),
        _ if letter.is_control() => '\u{2421}',
        _ => letter,
    };
    let mut lines = Vec::new();
    for (mark, bytes) in [(">", &outcome.stdout), ("!", &outcome.stderr)] {
        for line in String::from_utf8_lossy(bytes).split_terminator('\n') {
            let line: String = line.chars().map(visible).collect();
            lines.push(if line.is_empty() { mark.into() } else { format!("{mark} {line}") });
        }
        if bytes.last().is_some_and(|&last| last != b'\n') {
            lines.push("\\ no line end".into());
        }
    }
    lines.extend((outcome.status != 0).then(|| format!("? {}", outcome.status)));
    lines
}

/// The two outputs without the lines that both start and end with.
fn difference(wanted: &[&str], got: &[String]) -> String {
    let head = wanted.iter().zip(got).take_while(|(one, other)| one == other).count();
    let (wanted, got) = (&wanted[head..], &got[head..]);
    let tail = wanted.iter().rev().zip(got.iter().rev()).take_while(|(one, other)| one == other).count();
    let removed = wanted[..wanted.len() - tail].iter().map(|line| format!("  - {line}\n"));
    removed.chain(got[..got.len() - tail].iter().map(|line| format!("  + {line}\n"))).collect()
}

#[test]
fn wrong_output_is_a_difference_and_a_failed_tool_cannot_be_blessed() {
    let replayed = replay("--- a\none\n\ntwo\n\n$ cat a\n> one\n> too\n").unwrap();
    assert_eq!(replayed.text, "--- a\none\n\ntwo\n\n$ cat a\n> one\n>\n> two\n");
    assert_eq!(replayed.differences, ["6: $ cat a\n  - > too\n  + >\n  + > two\n"]);
    assert!(replay(&replayed.text).unwrap().differences.is_empty());
    for line in ["$ cmp a b", "$ differ a a", "$ edit a two three", "$ cat c", "$ frobnicate", "$ ls\nstray"] {
        assert!(replay(&format!("--- a\none\n--- b\ntwo\n{line}\n")).is_err(), "{line}");
    }
}
