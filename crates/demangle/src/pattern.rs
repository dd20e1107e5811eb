//! The patterns of `--kernel`.

use std::fmt;

use crate::demangled;

/// Globs with `*`, `?` and `[a-z]`, of which a name has to match one.
#[derive(Clone, Debug)]
pub struct KernelPattern(Vec<String>);

impl KernelPattern {
    /// None for no globs.
    pub fn new(globs: impl IntoIterator<Item = impl Into<String>>) -> Option<KernelPattern> {
        Some(KernelPattern(globs.into_iter().map(Into::into).collect())).filter(|pattern| !pattern.0.is_empty())
    }

    /// Whether a glob matches the symbol or its C++ name. Of `void ns::scale<float>(float*)`, the return type, the
    /// namespace, the template arguments and the parameters may each be left out.
    pub fn matches(&self, symbol: &[u8]) -> bool {
        let any =
            |name: &[u8]| self.0.iter().any(|glob| glob.as_bytes() == name || glob_matches(glob.as_bytes(), name));
        any(symbol)
            || demangled(symbol).is_some_and(|name| {
                let (starts, ends) = cuts(name.as_bytes());
                starts.iter().any(|&start| ends.iter().any(|&end| start < end && any(&name.as_bytes()[start..end])))
            })
    }
}

impl fmt::Display for KernelPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join("` or `"))
    }
}

/// Where a C++ name may start (whole, after the return type, after the namespace) and where it may end (whole, before
/// the parameters, before the template arguments).
fn cuts(name: &[u8]) -> ([usize; 3], [usize; 3]) {
    let (mut starts, mut ends) = ([0; 3], [name.len(); 3]);
    let mut depth = 0_usize;
    for (at, &byte) in name.iter().enumerate() {
        match byte {
            b'(' if depth == 0 && !name[at..].starts_with(b"(anonymous namespace)") => {
                ends = [name.len(), at, ends[2].min(at)];
                break;
            }
            b' ' | b':' if depth == 0 => {
                starts = [0, if byte == b' ' { at + 1 } else { starts[1] }, at + 1];
                ends[2] = name.len();
            }
            b'<' | b'(' => {
                if depth == 0 {
                    ends[2] = at;
                }
                depth += 1;
            }
            b'>' | b')' => depth = depth.saturating_sub(1),
            _ => {}
        }
    }
    (starts, ends)
}

fn glob_matches(mut glob: &[u8], mut name: &[u8]) -> bool {
    // Only the latest star ever needs to take more.
    let mut retry: Option<(&[u8], &[u8])> = None;
    loop {
        if let [b'*', after @ ..] = glob {
            (glob, retry) = (after, Some((after, name)));
        } else if glob.is_empty() && name.is_empty() {
            return true;
        } else if let Some(after) = name.first().and_then(|&byte| after_match(glob, byte)) {
            (glob, name) = (after, &name[1..]);
        } else if let Some((after, [_, rest @ ..])) = retry {
            (glob, name, retry) = (after, rest, Some((after, rest)));
        } else {
            return false;
        }
    }
}

/// The rest of the glob, if its first element takes `byte`.
fn after_match(glob: &[u8], byte: u8) -> Option<&[u8]> {
    match glob {
        [b'?', rest @ ..] => Some(rest),
        [b'[', rest @ ..] if let Some(length) = rest.iter().skip(1).position(|&end| end == b']') => {
            let (class, negated) = match &rest[..=length] {
                [b'!' | b'^', class @ ..] => (class, true),
                class => (class, false),
            };
            let in_range = class.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
            ((in_range || class.contains(&byte)) != negated).then(|| &rest[length + 2..])
        }
        [b'\\', literal, rest @ ..] | [literal, rest @ ..] => (*literal == byte).then_some(rest),
        [] => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(glob: &str, symbol: &str) -> bool {
        KernelPattern::new([glob]).unwrap().matches(symbol.as_bytes())
    }

    #[test]
    fn globs_match_whole_names() {
        for glob in ["gemm_64", "*", "gemm*", "*_6?", "g*m*4", "gemm_[0-9][!0-3]", "gemm\\_64"] {
            assert!(matches(glob, "gemm_64"), "{glob}");
        }
        for glob in ["", "gemm", "emm*", "*5", "gemm_64?", "gemm_[7-9]4", "gemm_[64"] {
            assert!(!matches(glob, "gemm_64"), "{glob}");
        }
    }

    #[test]
    fn parts_of_a_cpp_name_may_be_left_out() {
        let symbol = "_ZN2ns5scaleIfEEvPT_";
        assert_eq!(crate::demangle(symbol.as_bytes()), "void ns::scale<float>(float*)");
        for glob in ["scale", "ns::scale", "scale<float>", "ns::scale<*>(float*)", "void ns::*", "_ZN2ns*"] {
            assert!(matches(glob, symbol), "{glob}");
        }
        for glob in ["ns", "void", "float", "scale<int>", "cale"] {
            assert!(!matches(glob, symbol), "{glob}");
        }
        assert!(matches("fill", "_ZN12_GLOBAL__N_14fillEPi"));
    }
}
