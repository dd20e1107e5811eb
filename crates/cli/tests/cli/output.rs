//! Whatever befalls a command that writes, its file is the old one or the whole new one, and nothing else is left.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};

use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::{bundle, code, kpack, noise};

const REPLACE: &str = "replace bundle --with k.co -o out";

/// Every command that writes a file: its line, the input, and the file.
const WRITERS: [(&str, &str, &str); 12] = [
    ("as k.s -o out", "k.s", "out"),
    ("as k.s -o /dev/null --listing out", "k.s", "out"),
    ("mc -triple=amdgcn-amd-amdhsa -mcpu=gfx900 -filetype=obj k.s -o out", "k.s", "out"),
    ("clang -target amdgcn-amd-amdhsa -mcpu=gfx900 k.s -o out", "k.s", "out"),
    ("check --fix k.s -o out", "k.s", "out"),
    ("dis k.co -o out", "k.co", "out"),
    ("report k.co -o out", "k.co", "out"),
    ("link k.o -o out", "k.o", "out"),
    ("ld.lld -shared k.o -o out", "k.o", "out"),
    (REPLACE, "bundle", "out"),
    ("extract bundle -o .", "bundle", "bundle-1-gfx900.co"),
    ("objdump --offloading bundle", "bundle", "bundle.0.hipv4-amdgcn-amd-amdhsa--gfx900"),
];

/// Inputs that are large enough to be mapped, and an old file for each output.
fn sandbox() -> Sandbox {
    let sandbox = Sandbox::new();
    let (code_lines, padding) = ("v_mov_b32 v1, 0\n".repeat(200), ";\n".repeat(40_000));
    sandbox.write("data", noise(1 << 18));
    sandbox.write(
        "k.s",
        format!(
            ".amdgcn_target \"amdgcn-amd-amdhsa--gfx900\"\n.globl k\n.type k,@function\nk:\n{code_lines}s_endpgm\n\
             .rodata\n.incbin \"data\"\n{padding}"
        ),
    );
    sandbox.ok("as k.s -o k.co");
    sandbox.ok("as -c k.s -o k.o");
    sandbox.write("bundle", bundle(&[("gfx900", &code("gfx900", "k", &noise(1 << 18)))]));
    sandbox.ok("objdump --offloading bundle");
    WRITERS.iter().for_each(|(_, _, out)| sandbox.write(out, "old"));
    sandbox
}

fn whole_output(sandbox: &Sandbox, line: &str, out: &str) -> Vec<u8> {
    sandbox.ok(line);
    let whole = sandbox.read(out);
    sandbox.write(out, "old");
    whole
}

#[test]
fn a_full_disk_leaves_the_old_file() {
    let sandbox = sandbox();
    let before = sandbox.list(".");
    for (line, _, out) in WRITERS {
        // A write past this size fails as one to a full disk does.
        let run = sandbox.run_limited("-f 1", line);
        assert_eq!((run.status, sandbox.text(out).as_str(), &sandbox.list(".")), (1, "old", &before), "{line}");
        assert_has(&run.stderr, "cannot write");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_full_device_is_an_error() {
    let sandbox = sandbox();
    let to_stdout = WRITERS.iter().filter_map(|(line, ..)| Some(format!("{} -", line.strip_suffix(" out")?)));
    for line in to_stdout.chain(["objdump -d k.co", "info k.co", "verify k.co", "--help"].map(String::from)) {
        let run = sandbox.command(&line).stdout(File::create("/dev/full").unwrap()).output().unwrap();
        assert_eq!(run.status.code(), Some(1), "{line}");
        assert_has(&String::from_utf8_lossy(&run.stderr), "cannot write <stdout>");
    }
}

#[test]
fn a_closed_pipe_ends_text_quietly_and_keeps_no_file_from_being_written() {
    let sandbox = sandbox();
    let status = |line: &str| {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let run = sandbox.command(line).stdout(writer).output().unwrap();
        assert!(!String::from_utf8_lossy(&run.stderr).contains("error"), "{line}: {run:?}");
        run.status.code()
    };
    for (line, _, out) in WRITERS {
        let whole = whole_output(&sandbox, line, out);
        assert!(status(line) == Some(0) && sandbox.read(out) == whole, "{line}");
        assert_eq!(status(&line.replace(" out", " -")), Some(0), "{line}");
    }
}

/// Waits until the command has its nameless file open, or has ended.
#[cfg(target_os = "linux")]
fn is_caught_writing(child: &mut Child) -> bool {
    let is_draft = |fd: fs::DirEntry| fs::read_link(fd.path()).is_ok_and(|file| file.to_string_lossy().contains("/#"));
    while child.try_wait().unwrap().is_none() {
        if fs::read_dir(format!("/proc/{}/fd", child.id())).into_iter().flatten().flatten().any(is_draft) {
            return true;
        }
    }
    false
}

#[cfg(target_os = "linux")]
#[test]
fn an_interrupt_leaves_the_old_file_or_the_new() {
    use rustix::process::{Pid, Signal, kill_process};

    let sandbox = sandbox();
    let before = sandbox.list(".");
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        for (line, _, out) in WRITERS {
            let whole = whole_output(&sandbox, line, out);
            let mut child = sandbox.command(line).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
            if is_caught_writing(&mut child) {
                kill_process(Pid::from_child(&child), signal).unwrap();
            }
            let (status, left) = (child.wait().unwrap(), sandbox.read(out));
            assert!(left == whole || (left == b"old" && status.signal() == Some(signal.as_raw())), "{line}: {status}");
            // Nothing can put SIGKILL off while the two files change places.
            assert!(sandbox.list(".") == before || signal == Signal::KILL, "{line}");
        }
    }
}

#[test]
fn the_output_may_be_the_input_by_any_name() {
    let sandbox = sandbox();
    for (line, input, out) in WRITERS {
        let (whole, original) = (whole_output(&sandbox, line, out), sandbox.read(input));
        fs::remove_file(sandbox.path(out)).unwrap();
        fs::hard_link(sandbox.path(input), sandbox.path(out)).unwrap();
        sandbox.ok(line);
        assert!(sandbox.read(out) == whole && sandbox.read(input) == original, "{line}");

        fs::remove_file(sandbox.path(out)).unwrap();
        symlink(input, sandbox.path(out)).unwrap();
        for line in [line.to_owned(), line.replace(" out", &format!(" {input}"))] {
            sandbox.ok(&line);
            assert!(sandbox.read(input) == whole && sandbox.path(out).is_symlink(), "{line}");
            sandbox.write(input, &original);
        }
        fs::remove_file(sandbox.path(out)).unwrap();
    }
    sandbox.ok("as k.s -o data");
    assert!(sandbox.read("data") == sandbox.read("k.co"));
}

#[test]
fn an_input_that_is_cut_short_meanwhile_is_an_error() {
    let sandbox = sandbox();
    let before = sandbox.list(".");
    let mut command = sandbox.command("replace bundle --with - -o out");
    let mut child: Child = command.stdin(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    // This is more than a pipe holds, so the command has mapped the bundle and is waiting for the end of the object.
    child.stdin.as_mut().unwrap().write_all(&code("gfx900", "k", &noise(2 << 20))).unwrap();
    File::create(sandbox.path("bundle")).unwrap();
    let run = child.wait_with_output().unwrap();
    assert_eq!((run.status.code(), sandbox.text("out").as_str(), sandbox.list(".")), (Some(1), "old", before));
    assert_has(&String::from_utf8_lossy(&run.stderr), "an input file was cut short");
}

/// Runs a command that maps `input` and then waits for standard input, and cuts the file meanwhile.
fn message_after_cut(sandbox: &Sandbox, line: &str, (input, lost): (&str, usize), stdin: &[u8]) -> String {
    let whole = sandbox.read(input);
    let mut command = sandbox.command(line);
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdin.as_mut().unwrap().write_all(stdin).unwrap();
    File::options().write(true).open(sandbox.path(input)).unwrap().set_len((whole.len() - lost) as u64).unwrap();
    let run = child.wait_with_output().unwrap();
    assert_eq!((run.status.code(), sandbox.text("out").as_str()), (Some(1), "old"), "{line}");
    sandbox.write(input, whole);
    String::from_utf8_lossy(&run.stderr).into()
}

#[test]
fn a_cut_is_blamed_on_the_input_wherever_it_falls() {
    let (sandbox, scale) = (sandbox(), include_str!("../cases/inputs/scale.s"));
    sandbox.write("scale.s", scale);
    sandbox.ok("run scale.s --groups 1 --threads 1 random:f32:100000 f32:1 --record launch");
    let (small, large) = (code("gfx900", "k", &[]), code("gfx900", "k", &noise(2 << 20)));
    sandbox.write("kpack", kpack(false, &[("a", "gfx900", &small), ("a", "gfx906", &large)]));
    sandbox.write("two", bundle(&[("gfx900", &small), ("gfx906", &large)]));
    let source = scale.to_owned() + &"\n".repeat(2 << 20);
    let bundling = "offload-bundler -type=o -targets=hip-a-b-c--gfx900,hip-a-b-c--gfx906 -inputs=launch,- -output=out";
    let commands = [
        ("replace two --object 1 --with - -o out", "two", &large[..]),
        ("replace kpack --object 0 --with - -o out", "kpack", &large),
        ("run launch --against - --record out", "launch", source.as_bytes()),
        (bundling, "launch", &large),
    ];
    for (line, input, stdin) in commands {
        assert_has(&message_after_cut(&sandbox, line, (input, 200_000), stdin), "was cut short");
    }
    // No signal comes for the last page.
    let message = message_after_cut(&sandbox, bundling, ("launch", 1), &large);
    assert_has(&message, "launch: the file was cut short");
}

#[test]
fn links_and_devices_are_written_through() {
    let sandbox = sandbox();
    let to = |out: &str| REPLACE.replace(" out", &format!(" {out}"));
    fs::set_permissions(sandbox.path("bundle"), fs::Permissions::from_mode(0o750)).unwrap();
    symlink("real", sandbox.path("link")).unwrap();
    sandbox.ok(&to("link"));
    assert!(sandbox.path("link").is_symlink());
    assert_eq!(fs::metadata(sandbox.path("real")).unwrap().permissions().mode() & 0o777, 0o750);
    assert!(sandbox.command(&to("/dev/stdout")).output().unwrap().stdout == sandbox.read("real"));
    assert_has(&sandbox.fails(1, &to("missing/out")), "cannot write missing/out");
}
