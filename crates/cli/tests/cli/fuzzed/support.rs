//! What the fuzz targets share.

use std::path::PathBuf;

/// No input may send controls to a terminal.
#[track_caller]
pub fn assert_is_printable(text: impl std::fmt::Display) {
    let text = text.to_string();
    assert!(!text.chars().any(|it| it.is_control() && it != '\n' && it != '\t'), "{text:?}");
}

/// The command escapes an error's messages, but prints its diagnostics as they are.
pub fn accepted<T>(result: gfxasm::Result<T>) -> Option<T> {
    let is_told = |error: gfxasm::Error| {
        assert!(!error.to_string().is_empty());
        error.diagnostics().iter().for_each(|diagnostic| assert_is_printable(diagnostic.render(false)));
    };
    result.map_err(is_told).ok()
}

/// Puts a file into a directory that lasts as long as this thread.
pub fn saved(name: &str, bytes: &[u8]) -> PathBuf {
    thread_local!(static DIRECTORY: tempfile::TempDir = tempfile::tempdir().unwrap());
    let path = DIRECTORY.with(|directory| directory.path().join(name));
    // Some file systems write a file out at once if it was truncated.
    let _ = std::fs::remove_file(&path);
    std::fs::write(&path, bytes).unwrap();
    path
}

/// Runs a launch, and prints all that the command would. Says whether the kernel came to its end.
pub fn runs(input: &gfxasm::Input, launch: &mut gfxasm::Launch, options: &gfxasm::RunOptions) -> bool {
    let Some(run) = accepted(input.run_until_fault(launch, options)) else { return false };
    assert_is_printable(&run);
    run.fault.iter().for_each(assert_is_printable);
    run.differences.iter().for_each(assert_is_printable);
    run.findings.iter().flat_map(gfxasm::Findings::to_vec).for_each(assert_is_printable);
    run.profile.iter().for_each(|profile| assert_is_printable(format_args!("{profile}{}", profile.to_json())));
    run.fault.is_none()
}
