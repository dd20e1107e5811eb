//! Colours for assembly source, added to finished text so that the printer knows nothing of them.

use std::io::Write;

use gfxasm::unstable::Ink;

const COMMENT: Ink = Ink::Faint;
const DIRECTIVE: Ink = Ink::Magenta;
const LABEL: Ink = Ink::Yellow;
const MNEMONIC: Ink = Ink::Strong;
const REGISTER: Ink = Ink::Cyan;
const CONSTANT: Ink = Ink::Green;

/// Colours text that may arrive in pieces of any size.
#[derive(Default)]
pub struct Painter {
    unfinished_line: Vec<u8>,
}

impl Painter {
    /// The lines that `bytes` complete, coloured.
    pub fn paint(&mut self, bytes: &[u8]) -> Vec<u8> {
        let mut painted = Vec::new();
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            self.unfinished_line.extend(piece);
            if self.unfinished_line.pop_if(|last| *last == b'\n').is_some() {
                painted.extend(self.finish());
                painted.push(b'\n');
            }
        }
        painted
    }

    /// What has arrived of the current line, coloured.
    pub fn finish(&mut self) -> Vec<u8> {
        let mut painted = Vec::new();
        let mut rest = &self.unfinished_line[..];
        let mut is_first = true;
        while !rest.is_empty() {
            let (length, colour) = token(rest, is_first);
            let (text, after) = rest.split_at(length);
            let style = colour.unwrap_or_default().style();
            let _ = write!(painted, "{style}");
            painted.extend(text);
            let _ = write!(painted, "{style:#}");
            is_first = text == b"::" || is_first && text[0].is_ascii_whitespace();
            rest = after;
        }
        self.unfinished_line.clear();
        painted
    }
}

/// The length and colour of the token that starts `text`. `is_first` says that a statement may start here.
fn token(text: &[u8], is_first: bool) -> (usize, Option<Ink>) {
    let word = text.iter().take_while(|&&byte| byte.is_ascii_alphanumeric() || b"_.$".contains(&byte)).count();
    let colour = match text {
        [b';', ..] | [b'/', b'/', ..] => return (text.len(), Some(COMMENT)),
        [b':', b':', ..] => return (2, None),
        [b'"', inside @ ..] => {
            let mut is_escaped = false;
            let closes = |&byte: &u8| {
                let closes = !is_escaped && byte == b'"';
                is_escaped = !is_escaped && byte == b'\\';
                closes
            };
            return (inside.iter().position(closes).map_or(text.len(), |end| end + 2), Some(CONSTANT));
        }
        _ if word == 0 => return (1, None),
        _ if is_first && text.get(word) == Some(&b':') => LABEL,
        [b'0'..=b'9', ..] => CONSTANT,
        [b'.', ..] if is_first => DIRECTIVE,
        _ if is_first => MNEMONIC,
        [b'.', b'L', ..] => LABEL,
        _ => {
            let is_file = |name: &[u8]| matches!(name, b"v" | b"s" | b"a" | b"ttmp");
            let letters = text.iter().take_while(|byte| byte.is_ascii_alphabetic()).count();
            return match text.get(letters) {
                Some(b'0'..=b'9') if is_file(&text[..letters]) => (word, Some(REGISTER)),
                Some(b'[') if is_file(&text[..letters]) => {
                    let inside =
                        text[letters + 1..].iter().take_while(|byte| matches!(byte, b'0'..=b':' | b']')).count();
                    (letters + 1 + inside, Some(REGISTER))
                }
                _ => {
                    let name = text[..word].strip_suffix(b"_lo").or(text[..word].strip_suffix(b"_hi"));
                    (word, matches!(name.unwrap_or(&text[..word]), b"vcc" | b"exec" | b"m0").then_some(REGISTER))
                }
            };
        }
    };
    (word, Some(colour))
}

#[cfg(test)]
mod tests {
    use super::Painter;

    /// With `<colour ...>` for the escapes.
    fn painted(text: &str, piece: usize) -> String {
        let mut painter = Painter::default();
        let mut bytes: Vec<u8> = text.as_bytes().chunks(piece).flat_map(|piece| painter.paint(piece)).collect();
        bytes.extend(painter.finish());
        String::from_utf8(bytes).unwrap().replace("\x1b[0m", ">").replace("\x1b[", "<")
    }

    #[test]
    fn each_kind_of_token_has_its_colour_however_the_text_is_cut() {
        let text = "k:\n\top v[0:1], vcc_lo, -s2, 0x10 glc ; v1\n\t.ascii \"a\\\";é\", .L1";
        let wanted = "<33mk>:\n\t<1mop> <36mv[0:1]>, <36mvcc_lo>, -<36ms2>, <32m0x10> glc <2m; v1>\n\
                      \t<35m.ascii> <32m\"a\\\";é\">, <33m.L1>";
        for piece in [1, 7, 1000] {
            assert_eq!(painted(text, piece), wanted);
        }
    }
}
