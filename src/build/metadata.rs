//! A source package's name, version and dependencies.

use uv_pypi_types::ResolutionMetadata;

use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Dependency, ExtraName, PackageName, Version, VersionSpecifiers, check_metadata,
    parse_core_metadata,
};
use crate::text;

#[derive(Debug, Clone, PartialEq)]
pub struct SourceMetadata {
    pub name: PackageName,
    pub version: Version,
    pub requires_python: Option<VersionSpecifiers>,
    pub dependencies: Vec<Dependency>,
    /// The extras that it declares. `None` if the cache has no record of them.
    pub extras: Option<Vec<ExtraName>>,
}

impl SourceMetadata {
    /// Reads the `METADATA` file that a build backend wrote.
    pub fn parse(bytes: &[u8]) -> Result<Self> {
        let metadata = parse_core_metadata(bytes);
        metadata.and_then(Self::convert).map_err(|cause| {
            Error::input(
                ErrorCode::BadMetadata,
                format!("its metadata cannot be read: {cause}"),
            )
        })
    }

    /// Reads an archive's `PKG-INFO`, if it promises what a build would give. It does so from
    /// metadata version 2.2, for the fields that it does not mark as dynamic.
    pub fn from_pkg_info(bytes: &[u8]) -> Option<Self> {
        check_metadata(bytes).ok()?;
        let metadata = ResolutionMetadata::parse_pkg_info(&text::encode_variables(bytes));
        Self::convert(metadata.ok()?).ok()
    }

    fn convert(metadata: ResolutionMetadata) -> Result<Self, String> {
        let dependencies = metadata.requires_dist.iter().map(Dependency::of);
        Ok(Self {
            dependencies: dependencies.collect::<Result<_, _>>()?,
            extras: Some(metadata.provides_extra.into()),
            name: metadata.name,
            version: metadata.version,
            requires_python: metadata.requires_python,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pkg_info(metadata_version: &str, more: &str) -> Option<SourceMetadata> {
        let text = format!("Metadata-Version: {metadata_version}\nName: a\nVersion: 1\n{more}");
        SourceMetadata::from_pkg_info(text.as_bytes())
    }

    #[test]
    fn pkg_info_is_trusted_from_version_2_2() {
        let metadata = pkg_info("2.2", "Requires-Dist: b>=2\n").unwrap();
        assert_eq!(metadata.dependencies[0].to_string(), "b>=2");
    }

    #[test]
    fn an_older_pkg_info_is_not_trusted() {
        assert_eq!(pkg_info("2.1", ""), None);
    }

    #[test]
    fn pkg_info_with_dynamic_dependencies_is_not_trusted() {
        assert_eq!(pkg_info("2.2", "Dynamic: Requires-Dist\n"), None);
    }
}
