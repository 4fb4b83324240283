//! Parses a `METADATA` file.

use uv_pypi_types::ResolutionMetadata;

use super::requirement_limits::check_metadata;
use crate::text::{self, regex};

pub fn parse_core_metadata(bytes: &[u8]) -> Result<ResolutionMetadata, String> {
    check_metadata(bytes)?;
    // uv's parser would fill in `${VAR}` from our environment.
    let bytes = text::encode_variables(bytes);
    ResolutionMetadata::parse_metadata(&bytes).or_else(|error| {
        // gym 0.21 has `opencv-python (>=3.)`, which the tools of its day took for `>=3`.
        let source = String::from_utf8_lossy(&bytes);
        let mended =
            regex!(r"(?m)^(Requires-Dist: [^;@\n]*\d)\.([ ),;]|\r?$)").replace_all(&source, "$1$2");
        ResolutionMetadata::parse_metadata(mended.as_bytes()).map_err(|_| error.to_string())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_that_ends_in_a_dot_is_read_without_it() {
        let source = "Metadata-Version: 2.1\nName: gym\nVersion: 0.21.0\nRequires-Dist: opencv-python (>=3.) ; extra == 'all'\n";
        let metadata = parse_core_metadata(source.as_bytes()).unwrap();
        assert_eq!(
            metadata.requires_dist[0].to_string(),
            "opencv-python>=3 ; extra == 'all'"
        );
    }
}
