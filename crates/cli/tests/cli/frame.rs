//! What all commands share: dispatch, exit status, input and output.

use crate::common::sandbox::{Sandbox, assert_has};
use crate::fixtures::{code, noise};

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

#[test]
fn a_dash_reads_standard_input() {
    let (sandbox, object) = (Sandbox::new(), code("gfx900", "a", &noise(1 << 20)));
    assert_eq!(sandbox.pipe("extract - -o out", &object).stdout, "out/stdin-0-gfx900.co\n");
    assert!(sandbox.read("out/stdin-0-gfx900.co") == object);
}

#[cfg(unix)]
#[test]
fn a_link_with_the_name_of_an_llvm_tool_is_that_tool() {
    use crate::common::sandbox::{Run, program};

    let sandbox = Sandbox::new();
    std::os::unix::fs::symlink(program(), sandbox.path("llvm-objdump-22")).unwrap();
    let mut command = std::process::Command::new(sandbox.path("llvm-objdump-22"));
    assert_has(&Run::of(command.args(["-f", "-"]), &code("gfx900", "a", &[])).stdout, "architecture: amdgcn");
}

/// Each further library adds a tenth to the time of a small job. One call of `powf` would bring in libm.
#[cfg(all(target_os = "linux", target_env = "gnu", target_arch = "x86_64"))]
#[test]
fn the_program_loads_neither_libm_nor_the_unwinder() {
    let listed = Sandbox::new().command("--version").env("LD_TRACE_LOADED_OBJECTS", "1").output().unwrap().stdout;
    let listed = String::from_utf8_lossy(&listed);
    assert!(!listed.contains("libm.") && !listed.contains("libgcc_s."), "{listed}");
}

#[test]
fn completions_know_the_commands_and_their_flags() {
    let sandbox = Sandbox::new();
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = sandbox.ok(&format!("completions {shell}"));
        assert!(script.contains("extract") && script.contains("symbolize-operands"), "{shell}");
    }
}
