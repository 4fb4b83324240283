//! The keys of built wheels and of source packages' metadata.
//!
//! Environments also record the key of each wheel that was built for them. So any change to the
//! text that is hashed here makes every user compile their extensions again.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use crate::build::revision::{SourceKind, SourceRevision};
use crate::cuda::Capability;
use crate::model::{Glibc, IndexName, Platform, PythonVersion, Sha256, Variant};
use crate::project::{BuildSettings, fingerprint};
use crate::solve::PreferredBuild;
use crate::text;

/// The extensions of the files that a build compiles.
pub const COMPILED: [&str; 11] = [
    "c", "cc", "cpp", "cxx", "cu", "cuh", "h", "hpp", "pyx", "pxd", "rs",
];

/// A hash of a revision. `sources` are a folder's files, of which it [`hashes`] some.
pub fn revision_key(revision: &SourceRevision, sources: &[PathBuf]) -> Sha256 {
    let state = match &revision.kind {
        SourceKind::Archive(file) => file.sha256.map_or(String::new(), |hash| hash.to_string()),
        SourceKind::Git { commit, .. } => commit.clone(),
        SourceKind::Folder { path, editable } => {
            let hashed = sources.iter().filter(|file| hashes(file, revision));
            let files = folder_key(path, hashed);
            format!("{} {editable} {files}", path.display())
        }
    };
    let subdirectory = optional(revision.subdirectory.as_deref().map(quoted));
    Sha256::of(format!("{state} {subdirectory}"))
}

/// Is this file of a folder part of its key? An editable install reads Python files where they lie.
pub fn hashes(file: &Path, revision: &SourceRevision) -> bool {
    let extension = file.extension().and_then(|extension| extension.to_str());
    extension.is_some_and(|end| COMPILED.contains(&end) || (end == "py" && !revision.is_editable()))
}

/// A hash of a folder's build files, and of these others. It goes by content, since a build may
/// write some of them anew each time.
fn folder_key<'a>(folder: &Path, files: impl Iterator<Item = &'a PathBuf>) -> Sha256 {
    let mut lines = Vec::new();
    for path in files {
        if let Ok(bytes) = std::fs::read(path) {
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
    pub framework: Option<&'a PreferredBuild>,
    pub gpus: BTreeSet<Capability>,
    pub settings: &'a BuildSettings,
    /// Whether the catalog's switch for CUDA is on.
    pub is_switched: bool,
    /// The glibc for which a compiler among the manifest's tools builds.
    pub sysroot: Option<Glibc>,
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
        let mut text = [
            format!("{} 3.{} {platform}", self.revision, self.python.minor),
            framework_text(self.framework),
            format!("{{{}}}", text::join(gpus, ", ")),
            text::join(requires, ","),
            variables_text(&self.settings.env),
            optional(self.settings.cuda.map(|cuda| cuda.to_string())),
        ]
        .join(" ");
        // What came later counts only where it is used, so that earlier keys stay.
        text += &config_text(self.settings);
        if self.is_switched {
            text += " switched";
        }
        if let Some(glibc) = self.sysroot {
            text += &format!(" sysroot 2.{}", glibc.0);
        }
        text
    }
}

/// All that goes into a source package's metadata.
pub struct MetadataInputs<'a> {
    /// From [`revision_key`].
    pub revision: Sha256,
    pub python: PythonVersion,
    /// `None` for metadata that does not depend on it.
    pub framework: Option<&'a PreferredBuild>,
    pub settings: &'a BuildSettings,
}

impl MetadataInputs<'_> {
    pub fn key(&self) -> Sha256 {
        Sha256::of(self.text())
    }

    fn text(&self) -> String {
        format!(
            "{} 3.{} {} {}{}",
            self.revision,
            self.python.minor,
            variables_text(&self.settings.env),
            framework_text(self.framework),
            config_text(self.settings)
        )
    }
}

fn config_text(settings: &BuildSettings) -> String {
    if settings.config_settings.is_empty() {
        return String::new();
    }
    format!(" {}", serde_json::json!(settings.config_settings))
}

fn framework_text(build: Option<&PreferredBuild>) -> String {
    optional(
        build.map(|PreferredBuild { version, index }| {
            format!("(\"{version}\", {})", index_text(index))
        }),
    )
}

fn index_text(index: &IndexName) -> String {
    match index {
        IndexName::Default => "Default".to_owned(),
        IndexName::Direct => "Direct".to_owned(),
        IndexName::Prebuilt => "Prebuilt".to_owned(),
        IndexName::Installed => "Installed".to_owned(),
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::build::tree::source_files;
    use crate::model::File;
    use crate::testing::folder_with;

    const REVISION: Sha256 = Sha256([0xab; 32]);

    fn settings() -> BuildSettings {
        toml::from_str(
            "requires = ['ninja>=1', 'b']\nenv = { A = \"it's \\\"x\\\"\" }\ncuda = true",
        )
        .unwrap()
    }

    fn framework(index: &str) -> PreferredBuild {
        PreferredBuild {
            version: "2.7.1+cu126".parse().unwrap(),
            index: index.parse().unwrap(),
        }
    }

    #[test]
    fn the_key_of_an_extension_is_frozen() {
        let inputs = WheelInputs {
            is_switched: false,
            sysroot: None,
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
            is_switched: false,
            sysroot: None,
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
        assert_eq!(
            revision_key(&revision, &[]),
            Sha256::of("0123 Some(\"py\")")
        );
    }

    #[test]
    fn the_key_of_an_archive_is_frozen() {
        let file = File {
            sha256: Some(REVISION),
            ..File::at(&"https://example.org/".parse().unwrap(), "a-1.tar.gz")
        };
        let revision = SourceRevision {
            kind: SourceKind::Archive(Box::new(file)),
            subdirectory: None,
        };
        assert_eq!(
            revision_key(&revision, &[]),
            Sha256::of(format!("{REVISION} None"))
        );
    }

    /// `lines` are the files that count, each with its size and CRC-32.
    fn assert_folder_key(kind: SourceKind, prefix: &str, folder: &Path, lines: &str) {
        let files = Sha256::of(format!("{} {lines}", fingerprint(folder)));
        let revision = SourceRevision {
            kind,
            subdirectory: None,
        };
        assert_eq!(
            revision_key(&revision, &source_files(folder)),
            Sha256::of(format!("{prefix} {files} None"))
        );
    }

    #[test]
    fn the_key_of_a_folder_holds_its_python_files_and_what_it_compiles() {
        let folder = folder_with(&[("a.py", "abc"), ("b.cu", "abc"), ("c.txt", "abc")]);
        let root = folder.path().display();
        let kind = SourceKind::Folder {
            path: folder.path().to_owned(),
            editable: false,
        };
        let lines = format!("{root}/a.py 3 352441c2\n{root}/b.cu 3 352441c2");
        assert_folder_key(kind, &format!("{root} false"), folder.path(), &lines);
    }

    #[test]
    fn the_key_of_an_editable_folder_holds_only_what_it_compiles() {
        let folder = folder_with(&[("a.py", "abc"), ("b.cu", "abc")]);
        let root = folder.path().display();
        let kind = SourceKind::Folder {
            path: folder.path().to_owned(),
            editable: true,
        };
        let lines = format!("{root}/b.cu 3 352441c2");
        assert_folder_key(kind, &format!("{root} true"), folder.path(), &lines);
    }
}
