//! What case files cannot show of `run`: signals, output that fails, and recordings of a program's own making.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use gfxasm::unstable::device::{Dispatch, Memory, Program};

use crate::common::sandbox::{Sandbox, assert_has};

const SCALE: &str = include_str!("../cases/inputs/scale.s");

#[test]
fn an_interrupt_says_where_the_kernel_was() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", SCALE.replace("  s_endpgm", "1: s_branch 1b"));
    let mut command = sandbox.command("run k.s --groups 1 --threads 1 zeros:f32:1 f32:1 --print 7=s2 -o out");
    // A shell's background job ignores the signal, and its children inherit that.
    #[allow(unsafe_code)]
    // SAFETY: `signal` may be called between fork and exec.
    unsafe {
        std::os::unix::process::CommandExt::pre_exec(&mut command, || {
            libc::signal(libc::SIGINT, libc::SIG_DFL);
            Ok(())
        });
    }
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut String::new()).unwrap();
    Command::new("sh").arg("-c").arg(format!("kill -INT {}", child.id())).status().unwrap();
    let ended = child.wait_with_output().unwrap();
    assert_eq!(std::os::unix::process::ExitStatusExt::signal(&ended.status), Some(libc::SIGINT));
    assert_has(&String::from_utf8_lossy(&ended.stderr), "k.s:17:4: error: `s_branch 65535`: interrupted");
    assert_eq!(sandbox.list("."), ["k.s"]);
}

#[test]
fn no_buffer_is_written_unless_all_can_be() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", SCALE);
    let line = "run k.s --groups 1 --threads 1 --packed zeros:f32:1 zeros:u8:100000 --profile p.json -o new/out";
    let run = sandbox.run_limited("-f 50", line);
    assert_eq!((run.status, sandbox.list(".")), (1, vec!["k.s".to_owned()]));
    assert_has(&run.stderr, "cannot write new/out/1.npy");
}

#[test]
fn more_buffers_are_written_than_files_can_be_open() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", SCALE);
    let line = format!("run k.s --groups 1 --threads 1 --packed -o out {}", "zeros:f32:1 ".repeat(150));
    assert_eq!(sandbox.run_limited("-f 50", &format!("{line} zeros:u8:100000")).status, 1);
    assert_eq!(sandbox.list("."), ["k.s"]);
    for _ in 0..2 {
        let run = sandbox.run_limited("-n 100", &line);
        assert_eq!((run.status, sandbox.list("out").len()), (0, 150), "{}", run.stderr);
        assert_eq!(sandbox.read("out/149.npy"), sandbox.read("out/1.npy"));
    }
}

#[test]
fn a_scalar_of_several_parts_is_a_value() {
    let sandbox = Sandbox::new();
    sandbox.write("k.s", SCALE.replace(".type_name: float, .offset: 8, .size: 4", ".offset: 8, .size: 8"));
    for name in ["<c8", "|V8"] {
        let header = format!("{{'descr': '{name}', 'fortran_order': False, 'shape': ()}}");
        let parts = [3_f32, 0.0].map(f32::to_le_bytes);
        sandbox.write(
            "a.npy",
            [b"\x93NUMPY\x01\0", &[header.len() as u8, 0][..], header.as_bytes(), parts.as_flattened()].concat(),
        );
        assert_has(&sandbox.ok("run k.s --groups 1 --threads 1 array:f32:2 a.npy"), "f32[1] = 6.0");
    }
}

/// The first argument points to a table that has the address of the values, and a variable points to the factor, which
/// is another variable.
fn indirect(more_variables: &str) -> String {
    let load = "s_load_dwordx2 s[8:9], s[0:1], 0\ns_waitcnt 0\ns_load_dwordx2 s[4:5], s[8:9], 0\n\
                s_getpc_b64 s[6:7]\ns_add_u32 s6, s6, chosen@rel32@lo+4\ns_addc_u32 s7, s7, chosen@rel32@hi+12\n\
                s_load_dwordx2 s[6:7], s[6:7], 0\ns_waitcnt 0\ns_load_dword s6, s[6:7], 0";
    let variables = ".irp name, chosen, factor\n.type \\name,@object\n\\name: .quad 0\n.size \\name, 8\n.endr";
    let source = SCALE.replace("s_load_dwordx2 s[4:5], s[0:1], 0\n  s_load_dword s6, s[0:1], 8", load);
    format!("{source}.data\n{more_variables}\n{variables}\n")
}

#[test]
fn a_recording_has_what_pointers_reach_and_variables_follow_an_edit() {
    let (sandbox, mut memory) = (Sandbox::new(), Memory::new());
    let object = gfxasm::CodeObject::new(gfxasm::assemble(indirect("")).unwrap()).unwrap();
    let program = Program::load("k", object, None, &mut memory).unwrap();
    let [table, _, values] = ["table", "unused", "values"].map(|name| memory.allocate(name.into(), 1 << 20).unwrap());
    let [chosen, factor] = [b"chosen", b"factor"].map(|name| program.symbol(name).unwrap().0);
    let words = [(table, values), (values, 3f32.to_bits().into()), (chosen, factor), (factor, 5f32.to_bits().into())];
    words.into_iter().for_each(|(address, word)| assert!(memory.write(address, &word.to_le_bytes())));
    let (arguments, mut file) = (table.to_le_bytes(), Vec::new());
    let record = |memory: &Memory, file: &mut Vec<u8>| {
        program.record(&program.kernels()[0], &Dispatch::new([1; 3], [1; 3], &arguments), memory, file).unwrap()
    };
    record(&memory, &mut file);
    assert!(file.len() < 10_000, "zeros at the end of a buffer are left out");
    sandbox.write("a.launch", &file);
    sandbox.write("moved.s", indirect(".quad 1, 2, 3"));
    for line in ["run a.launch --type f32", "run moved.s --against a.launch --type f32"] {
        assert_has(&sandbox.ok(line), "values: f32[262144] = 15.0 0.0");
    }
    sandbox.ok("run a.launch -o out");
    assert_eq!(sandbox.list("out"), ["0.npy".to_owned(), format!("{values:#x}.npy")]);

    // The user's buffers are never rewritten.
    file.clear();
    assert!(memory.write(table + 8, &factor.to_le_bytes()));
    record(&memory, &mut file);
    sandbox.write("b.launch", &file);
    assert_has(&sandbox.fails(1, "run moved.s --replay b.launch"), "(`values`) points to `factor`, which has moved");
}

/// Made as docs/run.md describes it, so that it holds whatever becomes of the writer. Never change it.
#[test]
fn schema_1_stays_readable() {
    let (sandbox, code) = (Sandbox::new(), gfxasm::assemble(SCALE).unwrap());
    let header = format!(
        r#"{{"schema": 1, "kernel": "_Z5scalePff", "processor": "gfx942", "grid": [66, 1, 1], "threads": [64, 1, 1],
        "lds_bytes": 0, "hidden": {{}}, "origin": 17592186044416, "code_bytes": {}, "argument_bytes": 12, "later": 0,
        "memory": [{{"name": "x", "kind": "buffer", "address": 4096, "size": 264, "stored_bytes": 4, "argument": 0,
        "type": "f32"}}]}}"#,
        code.len()
    );
    let [length, address] = [header.len() as u64, 4096].map(u64::to_le_bytes);
    let [factor, value] = [2.0, 1.5].map(f32::to_le_bytes);
    sandbox.write(
        "a",
        [&b"gfxasm launch\n\0\0"[..], &length, header.as_bytes(), &code, &address, &factor, &value].concat(),
    );
    assert_has(&sandbox.ok("run a"), "2 work-groups\nargument 0 (`values`): f32[66] = 3.0 0.0");
}
