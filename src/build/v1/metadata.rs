//! The file in which a source package's metadata is cached.

use serde::{Deserialize, Serialize};

use crate::build::metadata::SourceMetadata;
use crate::model::{Dependency, PackageName, Version, VersionSpecifiers};

#[derive(Serialize, Deserialize)]
struct MetadataFile {
    name: PackageName,
    version: Version,
    requires_python: Option<VersionSpecifiers>,
    needs: Vec<Dependency>,
}

pub fn encode_metadata(metadata: SourceMetadata) -> serde_json::Result<Vec<u8>> {
    serde_json::to_vec(&MetadataFile {
        name: metadata.name,
        version: metadata.version,
        requires_python: metadata.requires_python,
        needs: metadata.dependencies,
    })
}

pub fn decode_metadata(json: &[u8]) -> serde_json::Result<SourceMetadata> {
    let file: MetadataFile = serde_json::from_slice(json)?;
    Ok(SourceMetadata {
        name: file.name,
        version: file.version,
        requires_python: file.requires_python,
        dependencies: file.needs,
        extras: None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_kind_of_dependency_is_written_as_it_was_read() {
        let json = concat!(
            r#"{"name":"a","version":"1.0","requires_python":">=3.8","needs":["#,
            r#""b[x]>=2 ; sys_platform == 'linux'","#,
            r#""c @ https://example.org/c.zip","#,
            r#""d @ git+https://example.org/d.git@v1#subdirectory=py","#,
            r#""-e e @ ./e"]}"#,
        );
        let metadata = decode_metadata(json.as_bytes()).unwrap();
        assert_eq!(encode_metadata(metadata).unwrap(), json.as_bytes());
    }
}
