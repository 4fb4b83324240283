//! Text as users bring it: pasted reports, and files saved on Windows.

/// The text of `fixtures/reports/{name}.txt`.
pub fn report(name: &str) -> String {
    let path = format!("{}/fixtures/reports/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    std::fs::read_to_string(path).unwrap()
}

/// `text` as PowerShell's `>` writes it: UTF-16 with a byte order mark, and CRLF.
pub fn windows_utf16(text: &str) -> Vec<u8> {
    format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect()
}
