//! The cure of one finding, for an editor's quick fix. It passes the same trial as those of `--fix`.

use super::{counts, propose, tried};
use crate::source::with_object;
use crate::{Located, Options};

/// Whether there is a cure to try. Lines are added only before a statement that the source itself writes out.
pub fn has_cure(located: &Located) -> bool {
    counts::can_cure(located.finding.rule) || (!located.finding.fix.is_empty() && located.at.chain.is_empty())
}

/// The source, which has no byte order mark, with the cure of one of its findings. The error says why there is none.
pub fn cure(
    source: &[u8],
    assembler: &gfxasm_asm::Options,
    options: &Options,
    chosen: &Located,
) -> Result<Vec<u8>, &'static str> {
    let is_chosen = |other: &Located| (other.section, &other.finding) == (chosen.section, &chosen.finding);
    let proposed = with_object(source, assembler, options, |checker, lines| propose(checker, lines, source, is_chosen));
    let (proposal, _) = proposed.map_err(|_| "the source cannot be checked")?;
    match (proposal.remedies.first(), proposal.declined.first()) {
        (Some(remedy), _) => tried(source, &[remedy], &proposal.outline, assembler, options),
        (None, declined) => Err(declined.map_or("there is nothing to change", |(_, why)| why)),
    }
}
