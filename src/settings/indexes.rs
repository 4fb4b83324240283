//! Which indexes to use, from the flags, the variables, the manifest and the config file.

use std::collections::BTreeMap;
use std::path::Path;

use url::Url;

use super::index_entry::{IndexEntries, IndexEntry};
use super::index_url::index_url;
use super::other_tools;
use super::pytorch_urls::{PYTORCH_URL, PytorchUrls};
use super::variables::VariableReader;
use crate::error::Result;
use crate::model::mirror_folders::{DEFAULT_INDEX, NAMED_INDEXES, PYTORCH_INDEX};
use crate::model::{Indexes, NamedIndex, subfolder};
use crate::net::Credentials;

/// A manifest's `[indexes]` table.
#[derive(Debug, Clone, Copy)]
pub struct ProjectIndexes<'a> {
    pub entries: &'a IndexEntries,
    /// Where its relative paths start.
    pub folder: &'a Path,
}

/// What the user has set for indexes outside the manifest.
#[derive(Debug, Clone, Default)]
pub struct IndexSettings {
    pub mirror: Option<String>,
    /// From a flag or a variable.
    pub default_url: Option<String>,
    /// From a flag or a variable.
    pub pytorch_url: Option<String>,
    /// The config file's `[indexes]`.
    pub entries: IndexEntries,
}

/// An entry, and the folder at which a relative path in it starts.
struct Declared<'a> {
    entry: &'a IndexEntry,
    base: &'a Path,
}

/// A URL or path that is not parsed yet.
struct Written<'a> {
    text: &'a str,
    base: &'a Path,
}

impl<'a> Declared<'a> {
    fn written(&self) -> Written<'a> {
        Written {
            text: self.entry.location(),
            base: self.base,
        }
    }
}

impl<'a> Written<'a> {
    fn in_working_folder(text: &'a str) -> Self {
        Self {
            text,
            base: Path::new("."),
        }
    }

    /// What a flag or a variable gave, or else what a file declares.
    fn first_of(given: Option<&'a str>, declared: Option<Declared<'a>>) -> Option<Self> {
        given
            .map(Self::in_working_folder)
            .or_else(|| Some(declared?.written()))
    }
}

impl IndexSettings {
    /// Every index's URL. The user names and passwords for them go into `credentials`.
    pub fn choose(
        &self,
        project: Option<ProjectIndexes>,
        credentials: &Credentials,
        lookup: VariableReader,
    ) -> Result<Indexes> {
        let locate = |name: &str, written: Written| {
            index_url(name, written.text, written.base, credentials, lookup)
        };
        let mut declared = self.declared(project);
        let default = Written::first_of(self.default_url.as_deref(), declared.remove("default"));
        let pytorch = Written::first_of(self.pytorch_url.as_deref(), declared.remove("pytorch"));
        if let Some(mirror) = &self.mirror {
            let root = locate("mirror", Written::in_working_folder(mirror))?;
            return Ok(in_mirror(root, &declared));
        }

        let mut named = Vec::new();
        for (name, index) in &declared {
            let url = locate(name, index.written())?;
            named.push(named_index(name, index.entry, url));
        }
        let pytorch = pytorch.unwrap_or(Written::in_working_folder(PYTORCH_URL));
        let pytorch = if pytorch.text.trim().eq_ignore_ascii_case("off") {
            None
        } else {
            Some(locate("pytorch", pytorch)?)
        };
        let default = match default {
            Some(written) => locate("default", written)?,
            None => {
                let inherited = other_tools::default_index(lookup);
                locate("default", Written::in_working_folder(&inherited))?
            }
        };
        Ok(Indexes {
            default,
            pytorch,
            named,
            mirror: None,
        })
    }

    /// PyTorch's own URLs, and those of every mirror of it that is set here.
    pub fn pytorch_urls(&self) -> PytorchUrls {
        let mut urls = PytorchUrls::default();
        if let Some(url) = &self.pytorch_url {
            urls.add_mirror(url);
        }
        if let Some(entry) = self.entries.get("pytorch") {
            urls.add_mirror(entry.location());
        }
        if let Some(mirror) = &self.mirror {
            urls.add_mirror(&format!("{mirror}/{PYTORCH_INDEX}"));
        }
        urls
    }

    /// The entries of both files by name. The manifest's replace the config file's.
    fn declared<'a>(
        &'a self,
        project: Option<ProjectIndexes<'a>>,
    ) -> BTreeMap<&'a str, Declared<'a>> {
        let mut declared = BTreeMap::new();
        for (name, entry) in &self.entries {
            let base = Path::new(".");
            declared.insert(name.as_str(), Declared { entry, base });
        }
        if let Some(project) = project {
            for (name, entry) in project.entries {
                let base = project.folder;
                declared.insert(name.as_str(), Declared { entry, base });
            }
        }
        declared
    }
}

fn named_index(name: &str, entry: &IndexEntry, url: Url) -> NamedIndex {
    NamedIndex {
        name: name.to_owned(),
        url,
        flat: entry.links.is_some(),
        adds: entry.links.is_some(),
        packages: entry.packages.clone(),
    }
}

/// The indexes as `gpuenv mirror` lays them out under `root`.
fn in_mirror(root: Url, declared: &BTreeMap<&str, Declared>) -> Indexes {
    let mut named = Vec::new();
    for (name, index) in declared {
        let url = subfolder(&root, &format!("{NAMED_INDEXES}/{name}"));
        named.push(NamedIndex {
            // A mirror has a page for each package, even where the original had one for all.
            flat: false,
            ..named_index(name, index.entry, url)
        });
    }
    Indexes {
        default: subfolder(&root, DEFAULT_INDEX),
        pytorch: Some(subfolder(&root, PYTORCH_INDEX)),
        named,
        mirror: Some(root),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with_config(indexes: &str) -> IndexSettings {
        IndexSettings {
            entries: toml::from_str(indexes).unwrap(),
            ..IndexSettings::default()
        }
    }

    /// Chooses for a manifest in `/project`, and a user who has set an index for pip.
    fn choose(settings: &IndexSettings, manifest: &str) -> Indexes {
        let entries = toml::from_str(manifest).unwrap();
        let project = ProjectIndexes {
            entries: &entries,
            folder: Path::new("/project"),
        };
        let lookup = |name: &str| (name == "PIP_INDEX_URL").then(|| "/pip".to_owned());
        settings
            .choose(Some(project), &Credentials::default(), &lookup)
            .unwrap()
    }

    #[test]
    fn a_flag_beats_the_manifest() {
        let settings = IndexSettings {
            default_url: Some("/flag".to_owned()),
            ..IndexSettings::default()
        };
        let indexes = choose(&settings, "default = '/manifest'");
        assert_eq!(indexes.default.path(), "/flag");
        assert!(indexes.named.is_empty());
    }

    #[test]
    fn the_manifest_beats_the_config_file() {
        let indexes = choose(&with_config("default = '/config'"), "default = '/manifest'");
        assert_eq!(indexes.default.path(), "/manifest");
    }

    #[test]
    fn the_config_file_beats_pip() {
        assert_eq!(
            choose(&with_config("default = '/config'"), "")
                .default
                .path(),
            "/config"
        );
        assert_eq!(choose(&with_config(""), "").default.path(), "/pip");
    }

    #[test]
    fn a_path_in_the_manifest_starts_at_the_project() {
        let indexes = choose(&with_config(""), "vendor = { links = 'wheels' }");
        assert_eq!(indexes.named[0].url.path(), "/project/wheels");
    }

    #[test]
    fn the_pytorch_index_can_be_switched_off() {
        assert_eq!(choose(&with_config(""), "pytorch = ' OFF'").pytorch, None);
    }

    #[test]
    fn no_chosen_url_holds_credentials() {
        let indexes = choose(&with_config(""), "corp = 'https://me:secret@example.org/'");
        assert_eq!(indexes.named[0].url.as_str(), "https://example.org/");
    }

    #[test]
    fn a_mirror_stands_for_every_index() {
        let settings = IndexSettings {
            mirror: Some("/mirror".to_owned()),
            default_url: Some("/flag".to_owned()),
            ..IndexSettings::default()
        };
        let indexes = choose(&settings, "pytorch = 'off'\nvendor = { links = 'wheels' }");
        assert_eq!(indexes.default.path(), "/mirror/simple/");
        assert_eq!(indexes.pytorch.unwrap().path(), "/mirror/whl/");
        assert_eq!(indexes.named[0].url.path(), "/mirror/indexes/vendor/");
        assert!(!indexes.named[0].flat);
    }
}
