//! The comments of `dis --annotate`. The caller knows what they say, and this puts them in their places.

use std::ops::Range;

use super::SourceWriter;
use super::code::Walk;

/// Comments beside instructions start so many characters after the line's tab, unless the instruction is longer.
const COLUMN: usize = 60;

/// What there is to say about one instruction. No text of it holds a line break.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Remark {
    /// Lines of their own, between its labels and it.
    pub above: Vec<String>,
    pub beside: String,
}

/// Gives the remark for an address in the section that has a number in the file. It is asked in the order of each
/// function's instructions.
pub type Annotator<'a> = &'a (dyn Fn(u32, u64) -> Remark + Sync);

impl SourceWriter<'_, '_> {
    /// Prints the instructions at the offsets `part` of a function, one at a time.
    #[cold]
    pub(super) fn annotated(&mut self, walk: &mut Walk, part: Range<usize>, annotator: Annotator) {
        let function = walk.function;
        for range in function.facts().starts.ranges(part) {
            let Remark { above, beside } = annotator(function.section, function.address + range.start as u64);
            self.before_instruction(walk, &range);
            above.iter().for_each(|line| self.stream.text.push(["\t; ", line, "\n"].concat()));
            self.line_with_symbol(walk, range);
            let text = &mut self.stream.text;
            if let Some(lines) = text.as_bytes().strip_suffix(b"\n").filter(|_| !beside.is_empty()) {
                let (end, width) = (lines.len(), lines.iter().rev().take_while(|&&byte| byte != b'\n').count());
                text.truncate(end);
                text.push(format!("{:1$} ; {beside}\n", "", COLUMN.saturating_sub(width)));
            }
            self.stream.drain();
        }
    }
}
