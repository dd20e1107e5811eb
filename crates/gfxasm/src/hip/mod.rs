//! What `gfxasm exec` and its HIP library share: the settings that one passes to the other, and binaries as HIP gets them.

mod image;
mod settings;

use std::collections::HashSet;

use gfxasm_analysis::{Located, output};
pub use gfxasm_demangle::KernelPattern;
pub use image::{Image, choose_device};
pub use settings::{News, Settings, parse_launches};

use crate::Findings;

/// What stands before the name of each of HIP's functions in our own libraries.
pub const PREFIX: &str = "gfxasm_hip_";
/// The releases of HIP, oldest first.
pub const MAJORS: [u8; 3] = [5, 6, 7];

/// The name under which programs of a release ask for HIP.
pub fn library_name(major: u8) -> String {
    format!("libamdhip64.so.{major}")
}

/// The sanitizer's findings that have been shown, so that a kernel which is launched often has each of its own once.
#[derive(Default)]
pub struct Shown(HashSet<(String, &'static str, String, u64)>);

impl Shown {
    /// The text of those that are new.
    pub fn add(&mut self, findings: &Findings, is_coloured: bool) -> String {
        let is_new = |Located { finding, function, .. }: &&Located| {
            self.0.insert((findings.name.clone(), finding.rule.name, function.clone(), finding.address))
        };
        findings.report.findings.iter().filter(is_new).map(|it| output::text(&findings.name, it, is_coloured)).collect()
    }
}

/// A kernel's C++ name, safe to print.
pub fn shown_name(symbol: &str) -> String {
    gfxasm_codeobj::Printable(gfxasm_demangle::demangle(symbol.as_bytes()).as_bytes()).to_string()
}

/// A kernel's name without its namespace, its types and its parameters, safe as part of a file's name.
pub fn plain_name(symbol: &str) -> String {
    const LONGEST: usize = 80;
    let name = gfxasm_demangle::demangle(symbol.as_bytes()).replace("(anonymous namespace)", "");
    let last = name.split(['<', '(']).next().and_then(|name| name.rsplit([' ', ':']).next()).unwrap_or_default();
    last.chars().take(LONGEST).map(|letter| if letter.is_ascii_alphanumeric() { letter } else { '_' }).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_plain_name_stays_one_part_of_a_path() {
        assert_eq!(super::plain_name("_ZN2ns12_GLOBAL__N_15scaleIfEEvPT_"), "scale");
        assert_eq!(super::plain_name("../a/b\n"), "___a_b_");
    }
}
