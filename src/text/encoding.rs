//! Decodes text in whatever encoding an editor or a shell saved it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

const BYTE_ORDER_MARK: char = '\u{feff}';
const NO_BREAK_SPACE: char = '\u{a0}';

/// Decodes UTF-8 or UTF-16, with or without a byte order mark, and otherwise Windows-1252.
///
/// In the result every line ends in `\n`, and the no-break spaces that a web page leaves in copied
/// text are plain spaces.
pub fn decode(bytes: &[u8]) -> String {
    // `Encoding::decode` lets a byte order mark override the guess.
    let (text, ..) = guess_encoding(bytes).decode(bytes);
    text.trim_start_matches(BYTE_ORDER_MARK)
        .replace("\r\n", "\n")
        .replace('\r', "\n")
        .replace(NO_BREAK_SPACE, " ")
}

pub(super) fn guess_encoding(bytes: &[u8]) -> &'static Encoding {
    match bytes {
        // In UTF-16, every other byte of ASCII text is zero.
        [first, 0, _, 0, ..] if *first != 0 => UTF_16LE,
        [0, second, 0, ..] if *second != 0 => UTF_16BE,
        _ if std::str::from_utf8(bytes).is_ok() => UTF_8,
        _ => WINDOWS_1252,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, to_bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(to_bytes).collect()
    }

    #[test]
    fn every_encoding_reads_like_a_clean_file() {
        for bytes in [
            "a = é\r\n".into(),
            "\u{feff}a = é\n".into(),
            "a =\u{a0}é\r".into(),
            utf16("\u{feff}a = é\r\n", u16::to_le_bytes),
            utf16("a = é\r\n", u16::to_le_bytes),
            utf16("a = é\r\n", u16::to_be_bytes),
            b"a = \xe9\n".to_vec(),
        ] {
            assert_eq!(decode(&bytes), "a = é\n");
        }
    }
}
