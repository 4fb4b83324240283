//! Finds and parses a wheel's `METADATA`.

use std::io::{BufReader, Seek, SeekFrom};
use std::path::Path;

use super::directory::CentralDirectory;
use super::errors::invalid_wheel;
use super::unpack::read_member;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Metadata, PackageName, parse_core_metadata};

pub const METADATA_LIMIT: u64 = 16 << 20;

/// The name of a wheel's one `.dist-info` folder, given the paths of its members.
pub fn dist_info<'a>(paths: impl Iterator<Item = &'a str>) -> Result<&'a str> {
    let mut folders = paths
        .filter_map(|path| path.strip_suffix("/METADATA"))
        .filter(|folder| folder.ends_with(".dist-info") && !folder.contains('/'));
    let Some(first) = folders.next() else {
        return Err(invalid_wheel("it has no .dist-info/METADATA"));
    };
    match folders.next() {
        Some(second) => Err(invalid_wheel(format!("it has both {first} and {second}"))),
        None => Ok(first),
    }
}

/// The `METADATA` of a wheel on this machine.
pub fn read_metadata(wheel: &Path) -> Result<Vec<u8>> {
    let file = fs_err::File::open(wheel)?;
    let directory = CentralDirectory::read_file(&file)?;
    let path = format!("{}/METADATA", dist_info(directory.paths())?);
    let member = directory
        .members
        .iter()
        .find(|member| member.path == path && member.size <= METADATA_LIMIT)
        .ok_or_else(|| invalid_wheel("its METADATA is too large"))?;
    let mut source = BufReader::new(file);
    source.seek(SeekFrom::Start(member.offset))?;
    read_member(source, member.offset, member)
}

/// Parses metadata that must be that of the package `name`.
pub fn parse_metadata(bytes: &[u8], name: &PackageName) -> Result<Metadata> {
    let parsed = parse_core_metadata(bytes)
        .map_err(|cause| invalid_metadata(&format!("cannot be read: {cause}")))?;
    if parsed.name != *name {
        return Err(invalid_metadata(&format!(
            "is for {}, not {name}",
            parsed.name
        )));
    }
    Ok(Metadata {
        requires: parsed.requires_dist.into(),
        requires_python: parsed.requires_python,
        extras: Some(parsed.provides_extra.into()),
    })
}

fn invalid_metadata(problem: &str) -> Error {
    Error::input(ErrorCode::BadMetadata, format!("its METADATA {problem}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_dist_info_of_a_vendored_package_does_not_count() {
        let paths = ["a/vendor/b-1.dist-info/METADATA", "a-1.dist-info/METADATA"];
        assert_eq!(dist_info(paths.into_iter()).unwrap(), "a-1.dist-info");
    }

    #[test]
    fn a_wheel_may_not_have_two_dist_info_folders() {
        let paths = ["a-1.dist-info/METADATA", "b-1.dist-info/METADATA"];
        assert!(dist_info(paths.into_iter()).is_err());
    }

    #[test]
    fn the_metadata_of_another_package_is_rejected() {
        let bytes = b"Metadata-Version: 2.1\nName: b\nVersion: 1\n";
        let error = parse_metadata(bytes, &"a".parse().unwrap()).err().unwrap();
        assert_eq!(error.message, "its METADATA is for b, not a");
    }
}
