//! A conda-forge package that a manifest asks for, such as `ffmpeg<8`.

use std::fmt;
use std::str::FromStr;

use rattler_conda_types::{MatchSpec, ParseStrictness};

use super::Platform;
use crate::text;

/// The family of NVIDIA's compiler, a g++ that it accepts, and a sysroot.
pub const NVCC: &str = "nvcc";
const CHANNEL_PREFIX: &str = "conda-forge::";
const MAX_LENGTH: usize = 256;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ToolSpec {
    pub name: String,
    /// As it was written, in lower case and with single spaces. A lock records this, which no new
    /// release of the parser can spell differently.
    text: String,
}

impl ToolSpec {
    pub fn match_spec(&self) -> MatchSpec {
        parse(&self.text).expect("it was parsed when it was made")
    }

    pub fn nvcc() -> Self {
        Self {
            name: NVCC.to_owned(),
            text: NVCC.to_owned(),
        }
    }

    /// A project's `nvcc` is for those of its targets that can have CUDA.
    pub fn applies_to(&self, platform: Platform) -> bool {
        platform.is_linux() || !self.is_nvcc()
    }

    pub fn is_nvcc(&self) -> bool {
        self.name == NVCC
    }
}

fn parse(text: &str) -> Result<MatchSpec, String> {
    MatchSpec::from_str(text, ParseStrictness::Lenient).map_err(|error| error.to_string())
}

impl FromStr for ToolSpec {
    type Err = String;

    fn from_str(written: &str) -> Result<Self, String> {
        if written.len() > MAX_LENGTH {
            return Err(format!(
                "a tool is longer than the limit of {MAX_LENGTH} bytes"
            ));
        }
        let normal = text::join(written.split_whitespace(), " ").to_lowercase();
        let normal = normal.strip_prefix(CHANNEL_PREFIX).unwrap_or(&normal);
        let invalid = |cause: &str| format!("`{written}` is not a tool such as ffmpeg<8: {cause}");
        if normal.contains(['/', ':']) {
            return Err(invalid("tools come from conda-forge alone, by name"));
        }
        let spec = parse(normal).map_err(|cause| invalid(&cause))?;
        let name = spec
            .name
            .as_exact()
            .ok_or_else(|| invalid("it has no name"))?;
        Ok(Self {
            name: name.as_normalized().to_owned(),
            text: normal.to_owned(),
        })
    }
}

impl fmt::Display for ToolSpec {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

text::deserialize_as_text!(ToolSpec);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn letter_case_spaces_and_the_channels_name_make_no_difference() {
        let spec: ToolSpec = " conda-forge::FFmpeg   <8 ".parse().unwrap();
        assert_eq!((&*spec.name, &*spec.text), ("ffmpeg", "ffmpeg <8"));
    }

    #[test]
    fn another_channel_a_url_and_junk_are_refused() {
        for text in [
            "nvidia::cuda",
            "https://example.org/a.conda",
            "",
            "a>>1",
            "*",
        ] {
            assert!(text.parse::<ToolSpec>().is_err(), "{text}");
        }
    }
}
