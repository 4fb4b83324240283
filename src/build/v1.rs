//! Format 1 of the build cache: the keys of `builds-v1/` and `metadata-v1/*.source`, and the
//! latter's contents.
//!
//! Environments also record the key of each wheel that was built for them. So any change to the
//! text that is hashed here makes every user compile their extensions again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::metadata::SourceMetadata;
use super::revision::{SourceKind, SourceRevision};
use super::tree::source_files;
use crate::cuda::Capability;
use crate::model::{
    Dependency, IndexName, PackageName, Platform, PythonVersion, Sha256, Variant, Version,
    VersionSpecifiers,
};
use crate::project::{BuildSettings, fingerprint};
use crate::text;

/// The extensions of the files that a build compiles.
const COMPILED: [&str; 11] = [
    "c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hpp", "pyx", "pxd", "rs",
];

/// A hash that changes whenever a revision must be built again.
pub fn revision_key(revision: &SourceRevision) -> Sha256 {
    let state = match &revision.kind {
        SourceKind::Archive(file) => file.sha256.map_or(String::new(), |hash| hash.to_string()),
        SourceKind::Git { commit, .. } => commit.clone(),
        SourceKind::Folder { path, editable } => {
            // An editable install reads its Python files where they lie.
            let mut extensions = COMPILED.to_vec();
            if !editable {
                extensions.push("py");
            }
            let files = folder_key(path, &extensions);
            format!("{} {editable} {files}", path.display())
        }
    };
    let subdirectory = optional(revision.subdirectory.as_deref().map(quoted));
    Sha256::of(format!("{state} {subdirectory}"))
}

/// A hash of a folder's build files, and of its files with these extensions. It goes by content,
/// since a build may write some of them anew each time.
fn folder_key(folder: &Path, extensions: &[&str]) -> Sha256 {
    let mut lines = Vec::new();
    for path in source_files(folder) {
        let extension = path.extension().and_then(|extension| extension.to_str());
        if extension.is_some_and(|extension| extensions.contains(&extension))
            && let Ok(bytes) = std::fs::read(&path)
        {
            let checksum = crc32fast::hash(&bytes);
            lines.push(format!("{} {} {checksum:x}", path.display(), bytes.len()));
        }
    }
    Sha256::of(format!("{} {}", fingerprint(folder), lines.join("\n")))
}

/// All that goes into a built wheel.
pub struct WheelInputs<'a> {
    /// From [`revision_key`].
    pub revision: Sha256,
    pub python: PythonVersion,
    pub platform: Platform,
    pub framework: Option<&'a (Version, IndexName)>,
    pub gpus: BTreeSet<Capability>,
    pub settings: &'a BuildSettings,
}

impl WheelInputs<'_> {
    pub fn key(&self) -> Sha256 {
        Sha256::of(self.text())
    }

    fn text(&self) -> String {
        let platform = match self.platform {
            Platform::LinuxX86_64 => "linux-x86_64",
            Platform::LinuxAarch64 => "linux-aarch64",
            Platform::MacosArm64 => "macos-arm64",
        };
        let gpus = self.gpus.iter().map(|gpu| {
            format!(
                "Capability {{ major: {}, minor: {} }}",
                gpu.major, gpu.minor
            )
        });
        let requires = self.settings.requires.iter().map(|bound| &bound.0);
        [
            format!("{} 3.{} {platform}", self.revision, self.python.minor),
            framework_text(self.framework),
            format!("{{{}}}", text::join(gpus, ", ")),
            text::join(requires, ","),
            variables_text(&self.settings.env),
            optional(self.settings.cuda.map(|cuda| cuda.to_string())),
        ]
        .join(" ")
    }
}

/// All that goes into a source package's metadata.
pub struct MetadataInputs<'a> {
    /// From [`revision_key`].
    pub revision: Sha256,
    pub python: PythonVersion,
    /// `None` for metadata that does not depend on it.
    pub framework: Option<&'a (Version, IndexName)>,
    pub settings: &'a BuildSettings,
}

impl MetadataInputs<'_> {
    pub fn key(&self) -> Sha256 {
        Sha256::of(self.text())
    }

    fn text(&self) -> String {
        format!(
            "{} 3.{} {} {}",
            self.revision,
            self.python.minor,
            variables_text(&self.settings.env),
            framework_text(self.framework)
        )
    }
}

fn framework_text(build: Option<&(Version, IndexName)>) -> String {
    optional(build.map(|(version, index)| format!("(\"{version}\", {})", index_text(index))))
}

fn index_text(index: &IndexName) -> String {
    match index {
        IndexName::Default => "Default".to_owned(),
        IndexName::Direct => "Direct".to_owned(),
        IndexName::Named(name) => format!("Named({})", quoted(name)),
        IndexName::Pytorch { nightly, variant } => {
            let variant = optional(variant.map(variant_text));
            format!("Pytorch {{ nightly: {nightly}, variant: {variant} }}")
        }
    }
}

fn variant_text(variant: Variant) -> String {
    let Variant::Cuda(toolkit) = variant else {
        return "Cpu".to_owned();
    };
    let minor = optional(toolkit.minor.map(|minor| minor.to_string()));
    format!(
        "Cuda(Toolkit {{ major: {}, minor: {minor} }})",
        toolkit.major
    )
}

fn variables_text(variables: &BTreeMap<String, String>) -> String {
    let pairs = variables
        .iter()
        .map(|(name, value)| format!("{}: {}", quoted(name), quoted(value)));
    format!("{{{}}}", text::join(pairs, ", "))
}

fn optional(value: Option<String>) -> String {
    value.map_or("None".to_owned(), |value| format!("Some({value})"))
}

/// `text` as a Rust string literal.
fn quoted(text: &str) -> String {
    let mut literal = String::from('"');
    for character in text.chars() {
        match character {
            '\'' => literal.push(character),
            _ => literal.extend(character.escape_debug()),
        }
    }
    literal + "\""
}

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
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::folder_with;

    const REVISION: Sha256 = Sha256([0xab; 32]);

    fn settings() -> BuildSettings {
        toml::from_str(
            "requires = ['ninja>=1', 'b']\nenv = { A = \"it's \\\"x\\\"\" }\ncuda = true",
        )
        .unwrap()
    }

    fn framework(index: &str) -> (Version, IndexName) {
        ("2.7.1+cu126".parse().unwrap(), index.parse().unwrap())
    }

    fn folder_revision_key(folder: &Path, editable: bool) -> Sha256 {
        let path = folder.to_owned();
        revision_key(&SourceRevision {
            kind: SourceKind::Folder { path, editable },
            subdirectory: None,
        })
    }

    #[test]
    fn the_key_of_an_extension_is_frozen() {
        let inputs = WheelInputs {
            revision: REVISION,
            python: PythonVersion::minor(11),
            platform: Platform::LinuxX86_64,
            framework: Some(&framework("pytorch/cu126")),
            gpus: [Capability::new(8, 6), Capability::new(7, 0)].into(),
            settings: &settings(),
        };
        let expected = concat!(
            r#"3.11 linux-x86_64 Some(("2.7.1+cu126", Pytorch { nightly: false, "#,
            "variant: Some(Cuda(Toolkit { major: 12, minor: Some(6) })) })) ",
            "{Capability { major: 7, minor: 0 }, Capability { major: 8, minor: 6 }} ",
            r#"ninja>=1,b {"A": "it's \"x\""} Some(true)"#,
        );
        assert_eq!(inputs.text(), format!("{REVISION} {expected}"));
    }

    #[test]
    fn the_key_of_a_plain_wheel_is_frozen() {
        let inputs = WheelInputs {
            revision: REVISION,
            python: PythonVersion::minor(8),
            platform: Platform::LinuxAarch64,
            framework: None,
            gpus: BTreeSet::new(),
            settings: &BuildSettings::default(),
        };
        let expected = format!("{REVISION} 3.8 linux-aarch64 None {{}}  {{}} None");
        assert_eq!(inputs.text(), expected);
    }

    #[test]
    fn the_key_of_metadata_is_frozen() {
        let inputs = MetadataInputs {
            revision: REVISION,
            python: PythonVersion::minor(12),
            framework: Some(&framework("lab")),
            settings: &BuildSettings::default(),
        };
        let expected = r#"3.12 {} Some(("2.7.1+cu126", Named("lab")))"#;
        assert_eq!(inputs.text(), format!("{REVISION} {expected}"));
    }

    #[test]
    fn the_key_of_a_commit_is_frozen() {
        let revision = SourceRevision {
            kind: SourceKind::Git {
                repository: "https://example.org/a.git".to_owned(),
                commit: "0123".to_owned(),
            },
            subdirectory: Some("py".to_owned()),
        };
        assert_eq!(revision_key(&revision), Sha256::of("0123 Some(\"py\")"));
    }

    #[test]
    fn cached_metadata_is_frozen() {
        let json = br#"{"name":"a","version":"1.0","requires_python":">=3.8","needs":["b>=2"]}"#;
        let metadata = decode_metadata(json).unwrap();
        assert_eq!(encode_metadata(metadata).unwrap(), json);
    }

    #[test]
    fn an_edit_to_a_python_file_rebuilds_only_what_is_not_editable() {
        let folder = folder_with(&[("setup.py", ""), ("a.py", "old")]);
        let editable = folder_revision_key(folder.path(), true);
        let copied = folder_revision_key(folder.path(), false);
        fs_err::write(folder.path().join("a.py"), "new").unwrap();
        assert_eq!(folder_revision_key(folder.path(), true), editable);
        assert_ne!(folder_revision_key(folder.path(), false), copied);
    }
}
