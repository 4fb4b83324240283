use std::fmt;
use std::str::FromStr;
use std::sync::Arc;

use jiff::Timestamp;
use url::Url;
use uv_distribution_filename::WheelFilename;

use super::{Facts, PackageName, Platform, Requirement, Sha256, Version, VersionSpecifiers};
use crate::cuda::Toolkit;

/// A folder of the PyTorch index.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Variant {
    Cpu,
    Cuda(Toolkit),
}

impl Variant {
    pub fn toolkit(self) -> Option<Toolkit> {
        match self {
            Self::Cpu => None,
            Self::Cuda(toolkit) => Some(toolkit),
        }
    }
}

impl fmt::Display for Variant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(
            &self
                .toolkit()
                .map_or_else(|| "cpu".into(), Toolkit::variant),
        )
    }
}

impl FromStr for Variant {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.strip_prefix("cu").and_then(Toolkit::from_digits) {
            Some(toolkit) => Ok(Self::Cuda(toolkit)),
            None if text == "cpu" => Ok(Self::Cpu),
            None => Err(format!("`{text}` is not a variant such as cu126 or cpu")),
        }
    }
}

/// Where a file is listed, without the address: `default`, `lab`, `pytorch/nightly/cu126`.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum IndexName {
    /// From the manifest's `[indexes]`.
    Named(String),
    Default,
    /// No index: the manifest names an address or a path.
    Direct,
    Pytorch {
        nightly: bool,
        variant: Option<Variant>,
    },
}

impl IndexName {
    pub fn variant(&self) -> Option<Variant> {
        match self {
            Self::Pytorch { variant, .. } => *variant,
            _ => None,
        }
    }

    pub fn is_pytorch(&self) -> bool {
        matches!(self, Self::Pytorch { .. })
    }
}

impl fmt::Display for IndexName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Default => f.write_str("default"),
            Self::Direct => f.write_str("direct"),
            Self::Named(name) => f.write_str(name),
            Self::Pytorch { nightly, variant } => {
                f.write_str(if *nightly {
                    "pytorch/nightly"
                } else {
                    "pytorch"
                })?;
                variant.map_or(Ok(()), |variant| write!(f, "/{variant}"))
            }
        }
    }
}

impl FromStr for IndexName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let pytorch = |nightly, variant: &[&str]| {
            Ok(Self::Pytorch {
                nightly,
                variant: variant.first().map(|variant| variant.parse()).transpose()?,
            })
        };
        match text.split('/').collect::<Vec<_>>().as_slice() {
            ["default"] => Ok(Self::Default),
            ["direct"] => Ok(Self::Direct),
            ["pytorch", "nightly", variant @ ..] if variant.len() <= 1 => pytorch(true, variant),
            ["pytorch", variant @ ..] if variant.len() <= 1 => pytorch(false, variant),
            [name] if name.parse::<PackageName>().is_ok() => Ok(Self::Named(text.to_owned())),
            _ => Err(format!("`{text}` is not the name of an index")),
        }
    }
}

crate::text::serde_as_text!(Variant, IndexName);

/// A wheel or source archive that an index lists.
#[derive(Debug, Clone)]
pub struct File {
    pub name: String,
    /// `None` for a source archive.
    pub wheel: Option<WheelFilename>,
    /// The page that lists it, and its link there. Most files are never fetched, so the two are joined late.
    pub page: Arc<Url>,
    pub link: String,
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
    pub requires_python: Option<Arc<VersionSpecifiers>>,
    pub yanked: bool,
    pub uploaded: Option<Timestamp>,
    /// Whether the index serves its metadata beside it (PEP 658).
    pub has_metadata: bool,
}

impl File {
    /// A file that no page lists.
    pub fn at(url: &Url, name: &str) -> Self {
        Self {
            name: name.to_owned(),
            wheel: parse_wheel_name(name),
            page: Arc::new(url.clone()),
            link: String::new(),
            sha256: None,
            size: None,
            requires_python: None,
            yanked: false,
            uploaded: None,
            has_metadata: false,
        }
    }

    pub fn url(&self) -> Url {
        let mut url = self
            .page
            .join(&self.link)
            .unwrap_or_else(|_| Url::clone(&self.page));
        url.set_fragment(None);
        // S3 reads a bare `+` in a path as a space.
        if url.path().contains('+') {
            url.set_path(&url.path().replace('+', "%2B"));
        }
        url
    }

    pub fn is_platform_wheel(&self) -> bool {
        self.wheel
            .as_ref()
            .is_some_and(|wheel| wheel.platform_tags().iter().any(|tag| !tag.is_any()))
    }

    /// Does it install on `platform`, with some Python and some glibc?
    pub fn is_for(&self, platform: Platform) -> bool {
        let suits = |tag: String| match platform {
            Platform::MacosArm64 => {
                tag.starts_with("macosx") && (tag.ends_with("arm64") || tag.ends_with("universal2"))
            }
            _ => {
                (tag.starts_with("manylinux") || tag.starts_with("linux"))
                    && tag.ends_with(platform.machine())
            }
        };
        self.wheel
            .iter()
            .flat_map(|wheel| wheel.platform_tags())
            .any(|tag| tag.is_any() || suits(tag.to_string()))
    }

    /// The oldest glibc that its tags accept.
    pub fn glibc(&self) -> Option<super::Glibc> {
        use uv_platform_tags::PlatformTag::{Manylinux, Manylinux1, Manylinux2010, Manylinux2014};
        let minors = self
            .wheel
            .as_ref()?
            .platform_tags()
            .iter()
            .filter_map(|tag| match tag {
                Manylinux { minor, .. } => Some(*minor),
                Manylinux1 { .. } => Some(5),
                Manylinux2010 { .. } => Some(12),
                Manylinux2014 { .. } => Some(17),
                _ => None,
            });
        minors.min().map(super::Glibc)
    }

    /// The label of the draft PEP 825, which follows the platform tag.
    pub fn variant_label(&self) -> Option<&str> {
        self.wheel
            .as_ref()
            .and(split_variant_label(&self.name))
            .map(|(_, label)| label)
    }
}

/// Reads a wheel's name, with or without a PEP 825 label.
pub fn parse_wheel_name(name: &str) -> Option<WheelFilename> {
    match split_variant_label(name) {
        Some((stem, _)) => WheelFilename::from_stem(stem).ok(),
        None => name.parse().ok(),
    }
}

fn split_variant_label(name: &str) -> Option<(&str, &str)> {
    let stem = name.strip_suffix(".whl")?;
    // Six parts may also be a name with a build tag, which starts with a digit.
    let has_build_tag = stem
        .split('-')
        .nth(2)?
        .starts_with(|c: char| c.is_ascii_digit());
    (stem.split('-').count() == 6 + usize::from(has_build_tag)).then(|| stem.rsplit_once('-'))?
}

/// One release, as one index built it. Its files differ in Python version and platform.
#[derive(Debug, Clone)]
pub struct Build {
    pub name: PackageName,
    pub version: Version,
    pub index: IndexName,
    pub files: Vec<Arc<File>>,
}

impl Build {
    pub fn release(&self) -> Version {
        self.version.clone().without_local()
    }

    /// What the build's names alone declare.
    pub fn declared(&self) -> Facts {
        let label = super::Label::read(&self.name, &self.version);
        Facts {
            toolkit: label
                .toolkit
                .or(self.index.variant().and_then(Variant::toolkit)),
            cxx11abi: label.cxx11abi,
            built_for: label.built_for,
            ..Facts::default()
        }
    }

    /// A source tree that has not yet been asked for its version.
    pub fn is_provisional(&self) -> bool {
        self.index == IndexName::Direct && self.version == Version::new([0])
    }

    pub fn is_labelled_cpu(&self) -> bool {
        self.index.variant() == Some(Variant::Cpu)
            || super::Label::read(&self.name, &self.version).cpu
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)?;
        // Old variants share a version, and even a file name.
        match self.index.variant() {
            Some(variant) if !self.version.is_local() => write!(f, " ({variant})"),
            _ => Ok(()),
        }
    }
}

/// A build, with what is known of its wheels for one platform.
#[derive(Debug, Clone)]
pub struct BuildInfo {
    pub build: Arc<Build>,
    pub facts: Arc<Facts>,
    /// Whether the catalog holds a measurement of it, so that every machine knows the same.
    pub in_catalog: bool,
}

#[derive(Debug, Clone, Default)]
pub struct Metadata {
    pub requires: Vec<Requirement>,
    pub requires_python: Option<VersionSpecifiers>,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_variant_label_is_told_from_a_build_tag() {
        let url = "file:///wheels/".parse().unwrap();
        for (name, label) in [
            ("torch-2.10.0-3-cp312-cp312-manylinux_2_28_x86_64.whl", None),
            (
                "torch-2.10.0-cp312-cp312-manylinux_2_28_x86_64-cu128.whl",
                Some("cu128"),
            ),
            (
                "torch-2.10.0-3-cp312-cp312-manylinux_2_28_x86_64-null.whl",
                Some("null"),
            ),
        ] {
            let file = File::at(&url, name);
            assert!(file.is_platform_wheel(), "{name}");
            assert_eq!(file.variant_label(), label);
        }
    }
}
