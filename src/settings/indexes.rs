//! Which indexes to use, from the flags, the variables, the manifest and the config file.

use std::path::Path;

use indexmap::IndexMap;
use rattler_conda_types::ChannelConfig;
use url::Url;

use super::index_entry::{IndexEntries, IndexEntry};
use super::index_url::index_url;
use super::not_followed::InUse;
use super::other_tools::OtherTools;
use super::place::Place;
use super::project_indexes::{CONDA, DEFAULT, PYTORCH, ProjectIndexes, is_conda_channel};
use super::pytorch_urls::{PYTORCH_URL, PytorchUrls};
use super::variables::VariableReader;
use crate::error::Result;
use crate::model::mirror_folders::{CONDA_CHANNEL, DEFAULT_INDEX, NAMED_INDEXES, PYTORCH_INDEX};
use crate::model::{DefaultIndex, Index, IndexName, IndexRole, Indexes, subfolder};
use crate::net::Credentials;

/// What the user has set for indexes outside the manifest.
#[derive(Debug, Clone, Default)]
pub struct IndexSettings {
    pub mirror: Option<String>,
    /// From a flag or a variable.
    pub default_url: Option<String>,
    /// From a flag or a variable.
    pub pytorch_url: Option<String>,
    /// This and the next are from variables.
    pub conda_url: Option<String>,
    pub prebuilt_url: Option<String>,
    /// The config file's `[indexes]`.
    pub entries: IndexEntries,
}

/// An entry, and the folder at which a relative path in it starts.
struct Declared<'a> {
    entry: IndexEntry,
    base: &'a Path,
}

/// Every index, before its URL is parsed.
struct Choice<'a> {
    named: IndexMap<&'a str, Declared<'a>>,
    default: Result<Declared<'a>>,
    pytorch: Declared<'a>,
}

impl<'a> Declared<'a> {
    fn in_working_folder(entry: IndexEntry) -> Self {
        Self {
            entry,
            base: Path::new("."),
        }
    }

    /// What a flag or a variable gave, with the options that a file declares, or else the file's.
    fn first_of(given: Option<&str>, declared: Option<Self>) -> Option<Self> {
        let Some(given) = given else {
            return declared;
        };
        Some(Self::in_working_folder(IndexEntry {
            url: Some(given.to_owned()),
            links: None,
            // Credentials under that name are meant for the file's URL.
            uv_name: None,
            ..declared.map(|declared| declared.entry).unwrap_or_default()
        }))
    }

    fn index(&self, name: IndexName, url: Url) -> Index {
        Index {
            name,
            url,
            flat: self.entry.links.is_some(),
            role: self.entry.role(),
            pins: self.entry.pins(),
            missing_statuses: self.entry.ignore_error_codes.clone(),
        }
    }
}

impl IndexSettings {
    /// Every index's URL. The user names and passwords for them go into `credentials`.
    pub fn choose(
        &self,
        project: Option<ProjectIndexes>,
        others: &OtherTools,
        credentials: &Credentials,
        lookup: VariableReader,
    ) -> Result<Indexes> {
        let locate = |name: &str, declared: &Declared| {
            index_url(name, &declared.entry, declared.base, credentials, lookup)
        };
        let choice = self.choice(project, others);
        let mut indexes = match &self.mirror {
            Some(mirror) => {
                let root = locate(
                    "mirror",
                    &Declared::in_working_folder(IndexEntry::at(mirror)),
                )?;
                choice.in_mirror(root, project)
            }
            None => choice.located(locate)?,
        };
        if let Some(url) = &self.prebuilt_url {
            let declared = Declared::in_working_folder(IndexEntry::at(url));
            indexes.prebuilt_host = Some(locate("prebuilt", &declared)?);
        }
        indexes.not_followed = self.in_use(&choice).warnings(others);
        Ok(indexes)
    }

    /// `None` if it is off.
    pub fn conda_channel(
        &self,
        project: Option<ProjectIndexes>,
        credentials: &Credentials,
        lookup: VariableReader,
    ) -> Result<Option<Url>> {
        let locate = |name: &str, declared: &Declared| {
            index_url(name, &declared.entry, declared.base, credentials, lookup)
        };
        if let Some(mirror) = &self.mirror {
            let root = locate(
                "mirror",
                &Declared::in_working_folder(IndexEntry::at(mirror)),
            )?;
            return Ok(Some(subfolder(&root, CONDA_CHANNEL)));
        }
        let mut declared = self.declared(project).shift_remove(CONDA);
        declared.take_if(|declared| !is_conda_channel(CONDA, &declared.entry));
        match Declared::first_of(self.conda_url.as_deref(), declared) {
            Some(declared) if declared.entry.is_off() => Ok(None),
            Some(declared) => Ok(Some(locate(CONDA, &declared)?)),
            None => {
                let defaults = ChannelConfig::default_with_root_dir(Default::default());
                Ok(Some(subfolder(&defaults.channel_alias, "conda-forge")))
            }
        }
    }

    /// PyTorch's own URLs, and those of every mirror of it that is set here.
    pub fn pytorch_urls(&self) -> PytorchUrls {
        let mut urls = PytorchUrls::default();
        if let Some(url) = &self.pytorch_url {
            urls.add_mirror(url);
        }
        if let Some(entry) = self.entries.get(PYTORCH) {
            urls.add_mirror(entry.location());
        }
        if let Some(mirror) = &self.mirror {
            urls.add_mirror(&format!("{mirror}/{PYTORCH_INDEX}"));
        }
        urls
    }

    fn choice<'a>(
        &'a self,
        project: Option<ProjectIndexes<'a>>,
        others: &OtherTools,
    ) -> Choice<'a> {
        let mut named = self.declared(project);
        named.retain(|name, declared| !is_conda_channel(name, &declared.entry));
        let mut default =
            Declared::first_of(self.default_url.as_deref(), named.shift_remove(DEFAULT));
        let mut pytorch =
            Declared::first_of(self.pytorch_url.as_deref(), named.shift_remove(PYTORCH));
        // A flag or a variable says where an index is. It cannot add one that the project rules out.
        let off = || Declared::in_working_folder(IndexEntry::off());
        if project.is_some_and(ProjectIndexes::is_default_off) {
            default = Some(off());
        }
        if project.is_some_and(ProjectIndexes::rules_out_pytorch) {
            pytorch = Some(off());
        }
        let mut default = match default {
            Some(declared) => Ok(declared),
            None => others.default_index().map(Declared::in_working_folder),
        };
        if let Ok(Declared { entry, .. }) = &mut default {
            // Credentials under a name that another index has are that index's.
            entry
                .uv_name
                .take_if(|name| named.contains_key(name.as_str()));
        }
        let is_default_off = default.as_ref().is_ok_and(|default| default.entry.is_off());
        let wants_pytorch = project.is_some_and(|project| project.entries.contains_key(PYTORCH));
        let pytorch = match pytorch {
            Some(declared) => declared,
            None if is_default_off && !wants_pytorch => off(),
            None => Declared::in_working_folder(IndexEntry::at(PYTORCH_URL)),
        };
        Choice {
            named,
            default,
            pytorch,
        }
    }

    /// The manifest's entries, then those of the config file that have other names.
    fn declared<'a>(
        &'a self,
        project: Option<ProjectIndexes<'a>>,
    ) -> IndexMap<&'a str, Declared<'a>> {
        let mut declared = IndexMap::new();
        if let Some(project) = project {
            for (name, entry) in project.entries {
                if entry.url.is_some() || entry.links.is_some() {
                    let entry = entry.clone();
                    let base = project.folder;
                    declared.insert(name.as_str(), Declared { entry, base });
                }
            }
        }
        for (name, entry) in &self.entries {
            declared
                .entry(name.as_str())
                .or_insert_with(|| Declared::in_working_folder(entry.clone()));
        }
        declared
    }

    fn in_use(&self, choice: &Choice) -> InUse {
        let named = choice.named.values();
        let searched = named.filter(|index| index.entry.role() != IndexRole::PinnedOnly);
        let default = choice.default.as_ref().ok();
        let mut pytorch = self.pytorch_urls();
        pytorch.add_mirror(choice.pytorch.entry.location());
        InUse {
            searched: searched
                .chain(default)
                .map(|index| Place::starting_at(index.base, index.entry.location()))
                .collect(),
            is_default_off: default.is_some_and(|default| default.entry.is_off()),
            pytorch,
        }
    }
}

impl Choice<'_> {
    fn located(&self, locate: impl Fn(&str, &Declared) -> Result<Url>) -> Result<Indexes> {
        let mut named = Vec::new();
        for (name, declared) in &self.named {
            let url = locate(name, declared)?;
            named.push(declared.index(IndexName::Named((*name).to_owned()), url));
        }
        let pytorch = if self.pytorch.entry.is_off() {
            None
        } else {
            Some(locate(PYTORCH, &self.pytorch)?)
        };
        let default = match &self.default {
            Ok(declared) if declared.entry.is_off() => DefaultIndex::Off,
            Ok(declared) => {
                let index = declared.index(IndexName::Default, locate(DEFAULT, declared)?);
                DefaultIndex::At(Box::new(index))
            }
            Err(error) => DefaultIndex::Unknown(Box::new(error.clone())),
        };
        Ok(Indexes {
            default,
            pytorch,
            named,
            prebuilt_host: None,
            mirror: None,
            not_followed: Vec::new(),
        })
    }

    /// The indexes as `gpuenv mirror` lays them out under `root`. A mirror stands for every index,
    /// apart from those that the project rules out.
    fn in_mirror(&self, root: Url, project: Option<ProjectIndexes>) -> Indexes {
        let mirrored = |declared: &Declared, name, folder: &str| Index {
            // A mirror has a page for each package, even where the original had one for all.
            flat: false,
            ..declared.index(name, subfolder(&root, folder))
        };
        let mut named = Vec::new();
        for (name, declared) in &self.named {
            let folder = format!("{NAMED_INDEXES}/{name}");
            named.push(mirrored(
                declared,
                IndexName::Named((*name).to_owned()),
                &folder,
            ));
        }
        let default = if project.is_some_and(ProjectIndexes::is_default_off) {
            DefaultIndex::Off
        } else {
            let plain = Declared::in_working_folder(IndexEntry::default());
            let declared = self.default.as_ref().unwrap_or(&plain);
            DefaultIndex::At(Box::new(mirrored(
                declared,
                IndexName::Default,
                DEFAULT_INDEX,
            )))
        };
        let pytorch = if project.is_some_and(ProjectIndexes::rules_out_pytorch) {
            None
        } else {
            Some(subfolder(&root, PYTORCH_INDEX))
        };
        Indexes {
            default,
            pytorch,
            named,
            prebuilt_host: None,
            mirror: Some(root),
            not_followed: Vec::new(),
        }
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
        let others = OtherTools::in_variables(&lookup);
        settings
            .choose(Some(project), &others, &Credentials::default(), &lookup)
            .unwrap()
    }

    /// The path of each index, in order.
    fn paths(indexes: &Indexes) -> Vec<&str> {
        indexes.all().map(|index| index.url.path()).collect()
    }

    #[test]
    fn a_flag_beats_the_manifest() {
        let settings = IndexSettings {
            default_url: Some("/flag".to_owned()),
            ..IndexSettings::default()
        };
        let indexes = choose(&settings, "default = '/manifest'");
        assert_eq!(paths(&indexes), ["/flag"]);
    }

    #[test]
    fn the_manifest_beats_the_config_file() {
        let indexes = choose(&with_config("default = '/config'"), "default = '/manifest'");
        assert_eq!(paths(&indexes), ["/manifest"]);
    }

    #[test]
    fn the_config_file_beats_pip() {
        let configured = choose(&with_config("default = '/config'"), "");
        assert_eq!(paths(&configured), ["/config"]);
        assert_eq!(paths(&choose(&with_config(""), "")), ["/pip"]);
    }

    #[test]
    fn the_manifests_indexes_come_before_the_config_files_each_in_their_order() {
        let settings = with_config("d = '/d'\nb = '/replaced'\na = '/a'");
        let indexes = choose(&settings, "z = '/z'\nb = '/b'");
        assert_eq!(paths(&indexes), ["/z", "/b", "/d", "/a", "/pip"]);
    }

    #[test]
    fn off_in_the_manifest_beats_flags_and_mirrors() {
        for mirror in [None, Some("/mirror".to_owned())] {
            let settings = IndexSettings {
                mirror,
                default_url: Some("/flag".to_owned()),
                pytorch_url: Some("/flag".to_owned()),
                ..IndexSettings::default()
            };
            let indexes = choose(&settings, "default = 'off'");
            assert!(paths(&indexes).is_empty());
            assert_eq!(indexes.pytorch, None);
        }
    }

    #[test]
    fn a_pytorch_index_that_is_named_outlasts_the_default_one() {
        let indexes = choose(&with_config(""), "default = 'off'\npytorch = '/whl'");
        assert_eq!(indexes.pytorch.unwrap().path(), "/whl");
    }

    #[test]
    fn off_in_the_config_file_switches_the_built_in_pytorch_index_off() {
        assert_eq!(choose(&with_config("default = 'off'"), "").pytorch, None);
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
        assert_eq!(
            paths(&indexes),
            ["/mirror/indexes/vendor/", "/mirror/simple/"]
        );
        assert!(!indexes.named[0].flat);
        assert_eq!(indexes.pytorch.unwrap().path(), "/mirror/whl/");
    }
}
