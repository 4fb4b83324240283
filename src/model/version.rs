//! The version that stands in for one that is not known.

use uv_pep440::Version;

/// Version `0`, for a package that states no version or has not been asked for it yet.
pub fn unknown_version() -> Version {
    Version::new([0])
}
