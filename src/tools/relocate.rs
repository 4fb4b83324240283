//! Writing a prefix's path into the files that name the one in which they were built.

use memchr::memmem;

pub fn in_text(bytes: &[u8], placeholder: &[u8], prefix: &[u8]) -> Vec<u8> {
    let mut replaced = Vec::with_capacity(bytes.len());
    let mut start = 0;
    for found in memmem::find_iter(bytes, placeholder) {
        replaced.extend_from_slice(&bytes[start..found]);
        replaced.extend_from_slice(prefix);
        start = found + placeholder.len();
    }
    replaced.extend_from_slice(&bytes[start..]);
    replaced
}

/// Every offset must stay, so each C string is padded at its end. `None` if `prefix` is too long for that.
pub fn in_binary(mut bytes: Vec<u8>, placeholder: &[u8], prefix: &[u8]) -> Option<Vec<u8>> {
    if prefix.len() > placeholder.len() {
        return None;
    }
    let mut position = 0;
    while let Some(found) = memmem::find(&bytes[position..], placeholder) {
        let start = position + found;
        let rest = &bytes[start + placeholder.len()..];
        let end = start + placeholder.len() + memchr::memchr(0, rest).unwrap_or(rest.len());
        let mut string = in_text(&bytes[start..end], placeholder, prefix);
        string.resize(end - start, 0);
        bytes[start..end].copy_from_slice(&string);
        position = end;
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_string_in_a_binary_keeps_its_length() {
        let binary = b"x\0/long/lib:/long/bin\0/long\0y".to_vec();
        let replaced = in_binary(binary, b"/long", b"/p").unwrap();
        assert_eq!(replaced, b"x\0/p/lib:/p/bin\0\0\0\0\0\0\0/p\0\0\0\0y");
    }

    #[test]
    fn a_longer_prefix_fits_only_into_text() {
        assert_eq!(in_text(b"a /p b", b"/p", b"/long"), b"a /long b");
        assert_eq!(in_binary(b"/p".to_vec(), b"/p", b"/long"), None);
    }
}
