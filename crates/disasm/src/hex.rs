//! Instruction bytes written as text, as drivers and debuggers dump them.

fn digits_of(token: &[u8]) -> Option<&[u8]> {
    let digits = token.strip_prefix(b"0x").or(token.strip_prefix(b"0X")).unwrap_or(token);
    (!digits.is_empty() && digits.iter().all(u8::is_ascii_hexdigit)).then_some(digits)
}

fn byte_of(pair: &[u8]) -> u8 {
    pair.iter().fold(0, |byte, &digit| byte << 4 | char::from(digit).to_digit(16).unwrap_or(0) as u8)
}

/// The bytes that `text` spells. A number of up to 2 digits is a byte, one of up to 8 a little-endian word and one of
/// 16 two words, low one first; a longer run of digits is bytes in order. Blanks, commas and brackets separate them.
/// `ADDRESS:` at the start of a line, and comments after `;`, `#` or `//`, are passed over.
pub fn parse_hex(text: &[u8]) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::with_capacity(text.len() / 2);
    for (number, line) in (1..).zip(text.strip_prefix(b"\xef\xbb\xbf").unwrap_or(text).split(|&byte| byte == b'\n')) {
        let starts_comment = |at: &usize| matches!(line[*at..], [b';' | b'#', ..] | [b'/', b'/', ..]);
        let line = &line[..(0..line.len()).find(starts_comment).unwrap_or(line.len())];
        let is_separator = |byte: &u8| byte.is_ascii_whitespace() || b",[]{}".contains(byte);
        let mut tokens = line.split(is_separator).filter(|token| !token.is_empty()).peekable();
        tokens.next_if(|token| token.strip_suffix(b":").and_then(digits_of).is_some());
        for token in tokens {
            let shown = || token[..token.len().min(32)].escape_ascii();
            let digits = digits_of(token).ok_or_else(|| format!("line {number}: `{}` is not hexadecimal", shown()))?;
            let is_number = digits.len() < token.len();
            match digits.len() {
                2 | 8 | 16 => bytes.extend(digits.rchunks(2).map(byte_of)),
                1 if is_number => bytes.push(byte_of(digits)),
                3..8 if is_number => bytes.extend(digits.rchunks(2).map(byte_of).chain([0; 2]).take(4)),
                count if count > 16 && count % 2 == 0 && !is_number => bytes.extend(digits.chunks(2).map(byte_of)),
                _ => return Err(format!("line {number}: `{}` is neither a byte nor a 32-bit word", shown())),
            }
        }
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_bytes_give_the_same_code() {
        let code = [0x80, 0x02, 0x00, 0x7e, 0x00, 0x00, 0x81, 0xbf];
        for text in [
            "7e000280 BF810000",
            "0x7e000280,\r\n0xbf810000, // two words",
            "[0x80,0x2,0x00,0x7e]\n00 00 81 bf",
            "0010: 7e000280 ; move\n0x14: bf810000",
            "0xbf8100007e000280",
        ] {
            assert_eq!(parse_hex(text.as_bytes()).as_deref(), Ok(&code[..]), "{text}");
        }
        assert_eq!(parse_hex(b"8002007e000081bf01020304"), Ok([&code[..], &[1, 2, 3, 4]].concat()));
        assert_eq!(parse_hex(b"0x3e8"), Ok(vec![0xe8, 3, 0, 0]));
    }

    #[test]
    fn other_text_is_refused_with_its_line() {
        assert_eq!(parse_hex(b"00\ns_endpgm"), Err("line 2: `s_endpgm` is not hexadecimal".into()));
        assert_eq!(parse_hex(b"7e00028"), Err("line 1: `7e00028` is neither a byte nor a 32-bit word".into()));
    }
}
