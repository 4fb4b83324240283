//! Reads text files and streams, up to a size limit.

use std::io::{self, Read};
use std::path::Path;

use super::{decode, size};
use crate::error::{Error, ErrorCode, Result};

/// The size in bytes of the largest manifest, settings file or pasted report.
pub const LIMIT: u64 = 10 << 20;

/// Reads and decodes a file of at most `limit` bytes.
pub fn read(path: &Path, limit: u64) -> Result<String> {
    Ok(decode(&read_bytes(path, limit)?))
}

/// Reads a file of at most `limit` bytes, and leaves them as they are.
pub fn read_bytes(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let name = path.display().to_string();
    match fs_err::File::open(path) {
        Ok(file) => bytes_from(file, &name, limit),
        Err(error) if error.kind() == io::ErrorKind::NotFound => Err(Error::input(
            ErrorCode::MissingFile,
            format!("{name} does not exist"),
        )),
        Err(error) => Err(error.into()),
    }
}

/// Reads and decodes a stream of at most `limit` bytes. An error calls the stream `name`.
pub fn read_from(source: impl Read, name: &str, limit: u64) -> Result<String> {
    Ok(decode(&bytes_from(source, name, limit)?))
}

fn bytes_from(source: impl Read, name: &str, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit + 1).read_to_end(&mut bytes)?;
    if bytes.len() as u64 > limit {
        return Err(Error::input(
            ErrorCode::TooLarge,
            format!("{name} is larger than the limit of {}", size(limit)),
        ));
    }
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stream_as_large_as_the_limit_is_read() {
        assert_eq!(read_from(&b"abcd"[..], "stdin", 4).unwrap(), "abcd");
    }

    #[test]
    fn an_endless_stream_is_too_large() {
        let error = read_from(io::repeat(b'a'), "stdin", 4).unwrap_err();
        assert_eq!(error.code, ErrorCode::TooLarge);
    }

    #[test]
    fn a_missing_file_has_a_code_of_its_own() {
        let folder = tempfile::tempdir().unwrap();
        let error = read(&folder.path().join("absent"), LIMIT).unwrap_err();
        assert_eq!(error.code, ErrorCode::MissingFile);
    }
}
