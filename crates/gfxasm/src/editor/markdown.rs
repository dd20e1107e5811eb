//! Text from a source, put into Markdown so that it stays text.

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    "`".repeat(least.max(1 + text.split(|it| it != '`').map(str::len).max().unwrap_or(0)))
}

pub fn inline(text: &str) -> String {
    let (fence, text) = (fence(text, 1), text.replace(['\n', '\r'], " "));
    if fence.len() == 1 { format!("`{text}`") } else { format!("{fence} {text} {fence}") }
}

pub fn block(text: &str) -> String {
    let fence = fence(text, 3);
    format!("{fence}asm\n{}\n{fence}", text.trim_end())
}

/// The first few lines, and how many are left out.
pub fn list(lines: impl ExactSizeIterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let more = lines.len().checked_sub(SHOWN + 1).map(|more| format!("and {} more", more + 1));
    Vec::from_iter(lines.take(SHOWN).chain(more).map(|line| format!("- {line}"))).join("\n")
}

#[cfg(test)]
mod tests {
    #[test]
    fn backticks_cannot_end_the_code() {
        assert_eq!(super::inline("a``[b](c)"), "``` a``[b](c) ```");
        assert_eq!(super::block("; ```\n"), "````asm\n; ```\n````");
    }
}
