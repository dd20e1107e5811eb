//! What all commands share: dispatch, exit status, input and output.

use crate::support::{Sandbox, assert_has};

#[test]
fn a_wrong_call_has_status_2() {
    let sandbox = Sandbox::new();
    assert_has(&sandbox.fails(2, ""), "Usage: gfxasm");
    assert_has(&sandbox.fails(2, "verfy"), "verify");
    assert_has(&sandbox.fails(2, "extract"), "Usage: gfxasm extract");
    assert_has(&sandbox.fails(2, "objdump --frobnicate"), "--frobnicate");
}

#[test]
fn a_response_file_that_names_itself_is_refused() {
    let sandbox = Sandbox::new();
    sandbox.write("flags", "@flags");
    assert_has(&sandbox.fails(2, "objdump @flags"), "the limit is 1000 files");
}

#[test]
fn the_help_of_every_command_has_an_example() {
    let sandbox = Sandbox::new();
    let help = sandbox.ok("--help");
    let commands = help.lines().skip_while(|line| *line != "Commands:").skip(1).take_while(|line| !line.is_empty());
    let names: Vec<_> =
        commands.filter_map(|line| line.split_whitespace().next()).filter(|name| *name != "help").collect();
    assert!(names.len() >= 14, "{help}");
    for name in names {
        let help = sandbox.ok(&format!("{name} --help"));
        assert_has(help.split_once("\nExample").map_or("", |(_, examples)| examples), &format!("gfxasm {name}"));
    }
}

#[cfg(unix)]
mod files {
    use std::fs;
    use std::io::Read;
    use std::os::unix::fs::{PermissionsExt, symlink};
    use std::process::{Command, Stdio};

    use crate::containers::build::{bundle, code, noise};
    use crate::support::{GFXASM, Run, Sandbox, assert_has};

    const REPLACE: &str = "replace in --with new.co -o";

    fn sandbox() -> Sandbox {
        let sandbox = Sandbox::new();
        sandbox.write("in", bundle(&[("gfx900", &code("gfx900", "a", &[]))]));
        sandbox.write("new.co", code("gfx900", "a", &noise(1 << 20)));
        sandbox
    }

    #[test]
    fn a_write_that_fails_or_is_killed_leaves_the_old_file() {
        let sandbox = sandbox();
        sandbox.write("out", "old");
        // Past the limit the system kills the writer, or fails the write as a full disk does if that signal is ignored.
        for (trap, status) in [("trap '' XFSZ;", "1"), ("", "153")] {
            let script = format!("{trap} ulimit -c 0; ulimit -f 64; \"$0\" {REPLACE} out; echo $?");
            let run = Run::of(Command::new("sh").args(["-c", &script, GFXASM]).current_dir(sandbox.path(".")), &[]);
            assert_eq!((run.stdout.trim(), sandbox.text("out").as_str()), (status, "old"));
            if cfg!(target_os = "linux") {
                assert_eq!(sandbox.list("."), ["in", "new.co", "out"]);
            }
        }
    }

    #[test]
    fn links_and_devices_are_written_through() {
        let sandbox = sandbox();
        fs::set_permissions(sandbox.path("in"), fs::Permissions::from_mode(0o750)).unwrap();
        symlink("real", sandbox.path("link")).unwrap();
        sandbox.ok(&format!("{REPLACE} link"));
        assert!(sandbox.path("link").is_symlink());
        assert_eq!(fs::metadata(sandbox.path("real")).unwrap().permissions().mode() & 0o777, 0o750);
        let through_device = sandbox.command(&format!("{REPLACE} /dev/stdout")).output().unwrap().stdout;
        assert!(through_device == sandbox.read("real"));
        assert_has(&sandbox.fails(1, &format!("{REPLACE} missing/out")), "cannot write missing/out");
    }

    #[test]
    fn a_closed_pipe_ends_the_run_quietly() {
        let sandbox = sandbox();
        let mut child =
            sandbox.command("extract new.co -o -").stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        child.stdout.take().unwrap().read_exact(&mut [0; 4]).unwrap();
        let output = child.wait_with_output().unwrap();
        assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
    }

    #[test]
    fn a_dash_reads_standard_input() {
        let sandbox = sandbox();
        assert_eq!(sandbox.pipe("extract - -o out", sandbox.read("new.co")).stdout, "out/stdin-0-gfx900.co\n");
        assert!(sandbox.read("out/stdin-0-gfx900.co") == sandbox.read("new.co"));
    }

    #[test]
    fn a_link_with_the_name_of_an_llvm_tool_is_that_tool() {
        let sandbox = sandbox();
        symlink(GFXASM, sandbox.path("llvm-objdump-22")).unwrap();
        let run = Run::of(Command::new(sandbox.path("llvm-objdump-22")).arg("-f").arg(sandbox.path("new.co")), &[]);
        assert_has(&run.stdout, "architecture: amdgcn");
    }
}

#[test]
fn completions_and_the_manual_know_the_commands_and_their_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.ok(&format!("completions {shell}"));
        assert!(script.contains("extract") && script.contains("symbolize-operands"), "{shell}");
    }
    let page = sandbox.ok("man");
    assert_has(&page, ".SS \\&gfxasm replace [OPTIONS] \\-\\-with <NEW.co>");
    assert_has(&page, ".B \\&\\-d, \\-\\-disassemble\n\\&Disassemble the code sections\n");
}
