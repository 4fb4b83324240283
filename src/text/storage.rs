//! How a user's text file is stored, so that an edit can write the rest of it back byte for byte.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

use super::encoding::guess_encoding;

/// An encoding, and the byte order mark if the file has one.
pub struct Storage {
    encoding: &'static Encoding,
    mark: Vec<u8>,
}

impl Storage {
    pub fn of(bytes: &[u8]) -> Self {
        let (encoding, length) = Encoding::for_bom(bytes).unwrap_or((guess_encoding(bytes), 0));
        Self {
            encoding,
            mark: bytes.iter().copied().take(length).collect(),
        }
    }

    pub fn name(&self) -> &'static str {
        self.encoding.name()
    }

    /// The text with its own line ends and spaces. `None` if some bytes are no text.
    pub fn decode(&self, bytes: &[u8]) -> Option<String> {
        let bytes = bytes.strip_prefix(self.mark.as_slice())?;
        let text = self
            .encoding
            .decode_without_bom_handling_and_without_replacement(bytes);
        text.map(String::from)
    }

    /// `None` if the encoding lacks one of the characters.
    pub fn encode(&self, text: &str) -> Option<Vec<u8>> {
        let mut bytes = self.mark.clone();
        // `Encoding::encode` does not write UTF-16.
        if self.encoding == UTF_16LE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_le_bytes));
        } else if self.encoding == UTF_16BE {
            bytes.extend(text.encode_utf16().flat_map(u16::to_be_bytes));
        } else {
            let (encoded, _, lacks_some) = self.encoding.encode(text);
            if lacks_some {
                return None;
            }
            bytes.extend_from_slice(&encoded);
        }
        Some(bytes)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_is_written_as_it_was_read() {
        let every_byte: Vec<u8> = (1..=255).collect();
        for bytes in [
            "a\u{a0}= é\r\n".as_bytes(),
            "\u{feff}a\r".as_bytes(),
            b"\xff\xfea\0\xe9\0",
            b"\0a\0\xe9",
            &every_byte,
        ] {
            let storage = Storage::of(bytes);
            let text = storage.decode(bytes).unwrap();
            assert_eq!(storage.encode(&text).unwrap(), bytes);
        }
    }

    #[test]
    fn nothing_is_replaced_by_a_question_mark() {
        let broken = b"\xef\xbb\xbf\xe9";
        assert_eq!(Storage::of(broken).decode(broken), None);
        assert_eq!(Storage::of(b"\xe9").encode("語"), None);
    }
}
