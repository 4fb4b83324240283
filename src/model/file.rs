//! A wheel or source archive, as an index lists it.

use std::sync::Arc;

use jiff::Timestamp;
use url::Url;
use uv_distribution_filename::WheelFilename;
use uv_pep440::VersionSpecifiers;
use uv_platform_tags::PlatformTag;

use super::wheel_name::split_variant_label;
use super::{Glibc, Platform, Sha256, parse_wheel_name};

#[derive(Debug, Clone)]
pub struct File {
    pub name: String,
    /// `None` for a source archive.
    pub wheel: Option<WheelFilename>,
    /// The page that lists it.
    pub page: Arc<Url>,
    /// Its link on that page. Most files are never fetched, so [`Self::url`] joins the two late.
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

    /// A file of which only the name is known. It cannot be fetched.
    pub fn unlocated(name: &str) -> Self {
        let nowhere = Url::parse("about:blank").expect("this is a valid URL");
        Self::at(&nowhere, name)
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

    /// Is it a wheel for some platforms only, and so likely to hold native code?
    pub fn is_platform_wheel(&self) -> bool {
        self.platform_tags().iter().any(|tag| !tag.is_any())
    }

    /// Is it a wheel that installs on `platform`, with some Python and some glibc?
    pub fn is_for(&self, platform: Platform) -> bool {
        self.platform_tags()
            .iter()
            .any(|tag| tag.is_any() || names_platform(&tag.to_string(), platform))
    }

    /// Is it tagged `linux_*`, as a wheel is that was built for one system and never made portable?
    pub fn is_plain_linux_wheel(&self) -> bool {
        let mut tags = self.platform_tags().iter();
        tags.any(|tag| matches!(tag, PlatformTag::Linux { .. }))
    }

    /// The oldest glibc that its tags accept.
    pub fn glibc(&self) -> Option<Glibc> {
        self.platform_tags().iter().filter_map(glibc_of_tag).min()
    }

    /// The label of the draft PEP 825, which follows the platform tag.
    pub fn variant_label(&self) -> Option<&str> {
        match split_variant_label(&self.name) {
            Some((_stem, label)) if self.wheel.is_some() => Some(label),
            _ => None,
        }
    }

    fn platform_tags(&self) -> &[PlatformTag] {
        self.wheel
            .as_ref()
            .map_or(&[], |wheel| wheel.platform_tags())
    }
}

fn names_platform(tag: &str, platform: Platform) -> bool {
    match platform {
        Platform::LinuxX86_64 | Platform::LinuxAarch64 => {
            (tag.starts_with("manylinux") || tag.starts_with("linux"))
                && tag.ends_with(platform.machine())
        }
        Platform::MacosArm64 => {
            tag.starts_with("macosx") && (tag.ends_with("arm64") || tag.ends_with("universal2"))
        }
    }
}

/// PEP 600 gives the glibc for which each of the older manylinux tags stands.
fn glibc_of_tag(tag: &PlatformTag) -> Option<Glibc> {
    match tag {
        PlatformTag::Manylinux { minor, .. } => Some(Glibc(*minor)),
        PlatformTag::Manylinux1 { .. } => Some(Glibc(5)),
        PlatformTag::Manylinux2010 { .. } => Some(Glibc(12)),
        PlatformTag::Manylinux2014 { .. } => Some(Glibc(17)),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn file(name: &str) -> File {
        File::at(&"file:///wheels/".parse().unwrap(), name)
    }

    fn tagged(platform_tag: &str) -> File {
        file(&format!("a-1-py3-none-{platform_tag}.whl"))
    }

    #[test]
    fn a_variant_label_is_told_from_a_build_tag() {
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
            let file = file(name);
            assert!(file.is_platform_wheel(), "{name}");
            assert_eq!(file.variant_label(), label);
        }
    }

    #[test]
    fn a_wheel_is_for_the_platforms_that_its_tags_name() {
        for (tag, platform, expected) in [
            ("any", Platform::MacosArm64, true),
            ("macosx_11_0_universal2", Platform::MacosArm64, true),
            ("linux_x86_64", Platform::LinuxX86_64, true),
            ("manylinux2014_x86_64", Platform::LinuxAarch64, false),
            ("musllinux_1_2_x86_64", Platform::LinuxX86_64, false),
        ] {
            assert_eq!(tagged(tag).is_for(platform), expected, "{tag}");
        }
    }

    #[test]
    fn the_oldest_of_several_tags_gives_the_glibc() {
        let file = tagged("manylinux_2_28_x86_64.manylinux2014_x86_64");
        assert_eq!(file.glibc(), Some(Glibc(17)));
    }

    #[test]
    fn a_url_has_its_plus_signs_encoded_and_no_fragment() {
        let file = File {
            link: "a-1+cpu.zip#sha256=00".to_owned(),
            ..file("a-1+cpu.zip")
        };
        assert_eq!(file.url().as_str(), "file:///wheels/a-1%2Bcpu.zip");
    }
}
