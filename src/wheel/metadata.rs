use uv_pypi_types::ResolutionMetadata;

use super::malformed;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Metadata, PackageName};

pub const METADATA_LIMIT: u64 = 16 << 20;

/// The name of a wheel's one `.dist-info` folder.
pub fn dist_info<'a>(paths: impl Iterator<Item = &'a str>) -> Result<&'a str> {
    let mut folders = paths
        .filter_map(|path| path.strip_suffix("/METADATA"))
        .filter(|folder| folder.ends_with(".dist-info") && !folder.contains('/'));
    match (folders.next(), folders.next()) {
        (Some(folder), None) => Ok(folder),
        (None, _) => Err(malformed("it has no .dist-info/METADATA")),
        (Some(a), Some(b)) => Err(malformed(format!("it has both {a} and {b}"))),
    }
}

/// The `METADATA` of a wheel on this machine.
pub fn read_metadata(wheel: &std::path::Path) -> Result<Vec<u8>> {
    let file = fs_err::File::open(wheel)?;
    let directory = super::CentralDirectory::read_file(&file)?;
    let path = format!("{}/METADATA", dist_info(directory.paths())?);
    let member = directory
        .members
        .iter()
        .find(|member| member.path == path && member.size <= METADATA_LIMIT);
    let member = member.ok_or_else(|| malformed("its METADATA is too large"))?;
    let mut source = std::io::BufReader::new(file);
    std::io::Seek::seek(&mut source, std::io::SeekFrom::Start(member.offset))?;
    let mut content = super::Content::new(source, member.offset, 64 << 10);
    content.start(member)?;
    content.read_all()
}

pub fn parse_metadata(bytes: &[u8], name: &PackageName) -> Result<Metadata> {
    let bad = |cause: String| Error::input(ErrorCode::BadMetadata, format!("its METADATA {cause}"));
    let parsed = ResolutionMetadata::parse_metadata(bytes)
        .map_err(|error| bad(format!("cannot be read: {error}")))?;
    if parsed.name != *name {
        return Err(bad(format!("is for {}, not {name}", parsed.name)));
    }
    Ok(Metadata {
        requires: parsed.requires_dist.into(),
        requires_python: parsed.requires_python,
    })
}
