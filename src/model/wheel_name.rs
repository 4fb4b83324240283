//! Wheel file names, which may end in the variant label of the draft PEP 825.

use uv_distribution_filename::WheelFilename;

/// Name, version, Python tag, ABI tag, platform tag and label.
const LABELLED_PARTS: usize = 6;

/// Reads a wheel's name, with or without a variant label.
pub fn parse_wheel_name(name: &str) -> Option<WheelFilename> {
    match split_variant_label(name) {
        Some((stem, _label)) => WheelFilename::from_stem(stem).ok(),
        None => name.parse().ok(),
    }
}

/// Splits `a-1-py3-none-any-cu128.whl` into `a-1-py3-none-any` and `cu128`.
pub(super) fn split_variant_label(name: &str) -> Option<(&str, &str)> {
    let stem = name.strip_suffix(".whl")?;
    // A build tag adds a part too. It follows the version, and starts with a digit.
    let after_version = stem.split('-').nth(2)?;
    let has_build_tag = after_version.starts_with(|c: char| c.is_ascii_digit());
    if stem.split('-').count() == LABELLED_PARTS + usize::from(has_build_tag) {
        stem.rsplit_once('-')
    } else {
        None
    }
}
