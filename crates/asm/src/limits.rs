//! Bounds on what a source may use. Past one, the assembler stops with a message.
//!
//! Those that a valid generated source may need more of are the counters of [`Limits`], which `--limit` raises.

pub use gfxasm_syntax::expr::{NESTING_LIMIT as EXPRESSION_NESTING, TERM_LIMIT as EXPRESSION_TERMS};

/// A fuzzer reaches the limits all the time, so it gets lower ones.
#[allow(unexpected_cfgs)]
const LOWERED: u32 = if cfg!(fuzzing) { 10 } else { 0 };

/// The size of a source and the files that it includes.
pub const FILE_BYTES: usize = 1 << 30;
/// The size of one included file.
pub const INCLUDED_BYTES: u64 = 1 << 28;
/// Macros, repetitions and included files inside one another.
pub const NESTING: usize = 256;
/// Macro calls, rounds of repetitions and inclusions, in all.
pub const EXPANSIONS: u64 = 1 << 23 >> LOWERED;
/// The text that those expand to, in all.
pub const EXPANDED_BYTES: u64 = 1 << 29 >> LOWERED;
/// The text and arguments of the expansions that are open at one time.
pub const EXPANSION_BYTES: usize = 1 << 26 >> LOWERED;
/// Statements, beyond as many as the files have bytes.
pub const STATEMENTS: u64 = 1 << 24 >> LOWERED;
/// Section contents, beyond as many bytes as the files have.
pub const SECTION_BYTES: u64 = 1 << 28 >> LOWERED;
/// Section contents, printed text, names and records together, beyond [`KEPT_PER_FILE_BYTE`].
pub const KEPT_BYTES: u64 = 288 << 20 >> LOWERED;
pub const KEPT_PER_FILE_BYTE: u64 = 16;
/// What a symbol, a late value, a row of a line table or the like counts as.
pub const RECORD_BYTES: u64 = 128;
/// Errors and warnings, and their text.
pub const DIAGNOSTICS: usize = 250_000;
pub const DIAGNOSTIC_BYTES: usize = 1 << 27;
/// Errors and warnings from inside macros and repetitions.
pub const EXPANDED_DIAGNOSTICS: usize = 2000;
/// Diagnostics that get a spelling suggestion, and the names of about the right length that each is compared with.
pub const SUGGESTIONS: usize = 50;
pub const SUGGESTION_CANDIDATES: usize = 10_000;
/// Rounds in which sizes that depend on addresses must settle.
pub const LAYOUT_ROUNDS: u64 = 100;
/// Those rounds times the records that each may visit. However many records there are, a few rounds are allowed.
pub const LAYOUT_STEPS: u64 = 1 << 23;
pub const FEWEST_LAYOUT_ROUNDS: u64 = 12;
/// Those rounds times the sizes of `.org`, `.fill` and their like that are known only then.
pub const LATE_SIZES: u64 = 1 << 21;
pub const FEWEST_LATE_ROUNDS: u64 = 4;
/// The highest number in `.file`.
pub const FILE_NUMBER: u64 = 1 << 20;

/// A count that the assembler keeps while it reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    Expansions,
    ExpandedBytes,
    OpenBytes,
    Statements,
    SectionBytes,
    KeptBytes,
}

impl Limit {
    pub const ALL: [Limit; 6] =
        [Self::Expansions, Self::ExpandedBytes, Self::OpenBytes, Self::Statements, Self::SectionBytes, Self::KeptBytes];

    /// What `--limit NAME=N` calls it.
    pub fn name(self) -> &'static str {
        ["expansions", "expanded-bytes", "open-bytes", "statements", "section-bytes", "kept-bytes"][self as usize]
    }
}

/// How far each [`Limit`] may count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits([u64; 6]);

impl Default for Limits {
    fn default() -> Limits {
        Limits([EXPANSIONS, EXPANDED_BYTES, EXPANSION_BYTES as u64, STATEMENTS, SECTION_BYTES, KEPT_BYTES])
    }
}

impl Limits {
    #[inline]
    pub fn get(&self, limit: Limit) -> u64 {
        self.0[limit as usize]
    }

    /// Offsets in texts and sections have 32 bits, so those two limits go no higher than 2 GiB.
    pub fn set(&mut self, limit: Limit, value: u64) {
        let is_offset = matches!(limit, Limit::OpenBytes | Limit::SectionBytes);
        self.0[limit as usize] = value.min(if is_offset { 1 << 31 } else { 1 << 60 });
    }

    /// Takes the operand of `--limit`: `NAME=N`, where `K`, `M` or `G` may follow the number. An error is the message.
    pub fn apply(&mut self, setting: &str) -> Result<(), String> {
        let (name, number) = setting.split_once('=').ok_or("expected NAME=N, such as expansions=100M")?;
        let limit = Limit::ALL.into_iter().find(|limit| limit.name() == name).ok_or_else(|| {
            format!("there is no limit `{name}`: the limits are {}", Limit::ALL.map(Limit::name).join(", "))
        })?;
        let mut units = [(['K', 'k'], 10), (['M', 'm'], 20), (['G', 'g'], 30)].into_iter();
        let (digits, shift) = units.find_map(|it| Some((number.strip_suffix(it.0)?, it.1))).unwrap_or((number, 0));
        let value: u64 = digits.parse().map_err(|_| format!("`{number}` is not a number such as 5000 or 100M"))?;
        self.set(limit, value.saturating_mul(1 << shift));
        Ok(())
    }

    /// The message for a source that has gone past `limit`. It names the flag that raises it.
    pub(crate) fn exceeded(&self, limit: Limit) -> String {
        let most = self.get(limit);
        let size = if most.is_multiple_of(1 << 20) { format!("{} MiB", most >> 20) } else { format!("{most} bytes") };
        let what = match limit {
            Limit::Expansions => format!("this goes past the limit of {most} macro calls and repetitions"),
            Limit::ExpandedBytes => format!("macros and repetitions expand to more than the limit of {size}"),
            Limit::OpenBytes => format!("this expands to more than the limit of {size} at once"),
            Limit::Statements => format!("macros and repetitions make more than the limit of {most} statements"),
            Limit::SectionBytes => format!("the sections would grow by more than the limit of {size}"),
            Limit::KeptBytes => format!("the contents, symbols and late values take more than the limit of {size}"),
        };
        format!("{what}; `--limit {}=N` raises it", limit.name())
    }
}
