//! Parses the `major.minor` in which capabilities and PTX versions are written.

/// Reads `8.6` as `(8, 6)`.
pub fn parse_major_minor(text: &str) -> Option<(u8, u8)> {
    let (major, minor) = text.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
