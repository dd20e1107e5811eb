use std::process::ExitCode;

fn main() -> ExitCode {
    ExitCode::from(gfxasm_cli::run(std::env::args_os()))
}
