//! Which indexes to ask for a package, and in what order.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::future::try_join_all;

use super::index_reader::IndexReader;
use super::listing::{Builds, ListedFile, Listing, group_into_builds};
use super::prebuilt::{PrebuiltReader, SharedPages, framework_of};
use super::pytorch::{KnownVariants, PytorchIndex};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Channel, DefaultIndex, FrameworkBuilds, Index, IndexName, IndexRole, Indexes, PackageName,
    PrebuiltSources,
};
use crate::net::{Freshness, Http, PageCache};

/// Which indexes a package's builds come from.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The first index that it is pinned to for any target, or else as for `Unpinned`.
    Ordinary,
    /// The named indexes that are searched, and the default one.
    Unpinned,
    /// The default index or a named one, and no other.
    Only(IndexName),
    Pytorch(Channel),
    /// Upstream's own wheels.
    Prebuilt,
}

pub struct Lister {
    pub http: Arc<Http>,
    pub pages: PageCache,
    pub indexes: Indexes,
    pub prebuilt: PrebuiltSources,
    pub prebuilt_pages: SharedPages,
}

/// What the catalog knows that tells which pages to ask for.
#[derive(Default)]
pub struct KnownBuilds {
    pub variants: KnownVariants,
    pub framework: FrameworkBuilds,
}

impl Lister {
    pub async fn builds(
        &self,
        name: &PackageName,
        scope: &Scope,
        known: &KnownBuilds,
    ) -> Result<Builds> {
        let listed = match scope {
            Scope::Ordinary => match self.indexes.pins(name).next() {
                Some((index, _)) => self.listing(index, name, Freshness::Fresh).await?.files,
                None => self.search(name).await?,
            },
            Scope::Unpinned => self.search(name).await?,
            Scope::Only(index) => {
                let index = self.index(index, name)?;
                self.listing(index, name, Freshness::Fresh).await?.files
            }
            Scope::Pytorch(channel) => {
                let index = self.pytorch_index(*channel, Freshness::Fresh)?;
                index.all_files(name, &known.variants).await?
            }
            Scope::Prebuilt => {
                self.prebuilt(name, &known.framework, Freshness::Fresh)
                    .await?
            }
        };
        Ok(group_into_builds(name, listed))
    }

    /// A package's builds on the one index that a lock names, on a page that has `file` if any has.
    pub async fn builds_on(
        &self,
        index: &IndexName,
        name: &PackageName,
        file: &str,
        freshness: Freshness,
    ) -> Result<Builds> {
        let mut listed = match index {
            IndexName::Direct | IndexName::Installed => Vec::new(),
            IndexName::Prebuilt => self.prebuilt(name, &framework_of(file), freshness).await?,
            IndexName::Default | IndexName::Named(_) => {
                let index = self.index(index, name)?;
                self.listing(index, name, freshness).await?.files
            }
            IndexName::Pytorch { nightly, variant } => {
                let channel = if *nightly {
                    Channel::Nightly
                } else {
                    Channel::Stable
                };
                let index = self.pytorch_index(channel, freshness)?;
                index.files_including(name, *variant, file).await?
            }
        };
        listed.retain(|file| file.index == *index);
        Ok(group_into_builds(name, listed))
    }

    async fn prebuilt(
        &self,
        name: &PackageName,
        framework: &FrameworkBuilds,
        freshness: Freshness,
    ) -> Result<Vec<ListedFile>> {
        let reader = PrebuiltReader {
            pages: &self.pages,
            shared: &self.prebuilt_pages,
            indexes: &self.indexes,
            freshness,
        };
        let files = reader.files(name, self.prebuilt.of(name), framework).await;
        files.map_err(|error| error.about(format!("the prebuilt wheels of {name}")))
    }

    fn pytorch_index(&self, channel: Channel, freshness: Freshness) -> Result<PytorchIndex<'_>> {
        PytorchIndex::new(&self.http, &self.pages, &self.indexes, channel, freshness)
    }

    /// The default index or a named one, from which `package` is to come.
    fn index(&self, name: &IndexName, package: &PackageName) -> Result<&Index> {
        let found = match name {
            IndexName::Default => self.default_index()?,
            _ => self.indexes.named(name),
        };
        found.ok_or_else(|| unknown_index(package, name))
    }

    /// `None` if it is off.
    fn default_index(&self) -> Result<Option<&Index>> {
        match &self.indexes.default {
            DefaultIndex::At(index) => Ok(Some(index)),
            DefaultIndex::Off => Ok(None),
            DefaultIndex::Unknown(error) => Err(Error::clone(error)),
        }
    }

    /// The first named index that has the package hides the later ones and the default one, so that
    /// nobody can take over a private name by publishing it. Those are not even told the name.
    async fn search(&self, name: &PackageName) -> Result<Vec<ListedFile>> {
        let listing = |index| self.listing(index, name, Freshness::Fresh);
        let with_role = |role| {
            self.indexes
                .named
                .iter()
                .filter(move |index| index.role == role)
        };
        let added = try_join_all(with_role(IndexRole::Adds).map(listing)).await?;
        let mut listed: Vec<_> = added.into_iter().flat_map(|added| added.files).collect();
        for index in with_role(IndexRole::Hides) {
            let found = listing(index).await?;
            if found.has_package {
                listed.extend(found.files);
                let named = &self.indexes.named;
                listed.sort_by_cached_key(|file| {
                    named.iter().position(|index| index.name == file.index)
                });
                return Ok(listed);
            }
        }
        if let Some(default) = self.default_index()? {
            // Of two files with one name, the user's is meant.
            let taken: HashSet<_> = listed.iter().map(|own| own.file.name.clone()).collect();
            let public = listing(default).await?.files.into_iter();
            listed.extend(public.filter(|other| !taken.contains(&other.file.name)));
        }
        Ok(listed)
    }

    async fn listing(
        &self,
        index: &Index,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Listing> {
        let reader = IndexReader {
            pages: &self.pages,
            index,
            freshness,
            is_in_mirror: self.indexes.mirror.is_some(),
        };
        reader.listing(name).await
    }
}

fn unknown_index(package: &PackageName, index: &IndexName) -> Error {
    let state = match index {
        IndexName::Default => "off",
        _ => "not under [indexes]",
    };
    let message = format!("the lock takes {package} from the index `{index}`, which is {state}");
    Error::input(ErrorCode::UnknownIndex, message)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use url::Url;

    use super::*;
    use crate::model::IndexPin;
    use crate::net::Client;

    /// Indexes that are folders of empty files. `private` and `extra` are named ones.
    struct Fixture {
        client: Client,
        lister: Lister,
        _folder: TempDir,
    }

    impl Fixture {
        fn new(files: &[&str]) -> Self {
            let folder = tempfile::tempdir().unwrap();
            for index in ["private", "extra"] {
                fs::create_dir(folder.path().join(index)).unwrap();
            }
            for file in files {
                let path = folder.path().join(file);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, "").unwrap();
            }
            let url = |name: &str| Url::from_directory_path(folder.path().join(name)).unwrap();
            let index = |name: &str, role| Index {
                name: name.parse().unwrap(),
                url: url(name),
                flat: false,
                role,
                pins: Vec::new(),
                missing_statuses: Vec::new(),
            };
            let indexes = Indexes {
                default: DefaultIndex::At(Box::new(index("default", IndexRole::Hides))),
                pytorch: Some(url("pytorch")),
                named: vec![
                    index("private", IndexRole::Hides),
                    index("extra", IndexRole::Adds),
                ],
                prebuilt_host: None,
                mirror: None,
                not_followed: Vec::new(),
            };
            let client = Client::offline();
            let pages = PageCache::new(client.http.clone(), folder.path().join("cache"));
            let http = client.http.clone();
            Self {
                client,
                lister: Lister {
                    prebuilt: Default::default(),
                    prebuilt_pages: Default::default(),
                    http,
                    pages,
                    indexes,
                },
                _folder: folder,
            }
        }

        fn versions_of_a(&self, scope: Scope) -> Vec<String> {
            let name = "a".parse().unwrap();
            let known = KnownBuilds::default();
            let builds = self.lister.builds(&name, &scope, &known);
            let builds = self.client.block_on(builds).unwrap();
            builds
                .iter()
                .map(|build| build.version.to_string())
                .collect()
        }
    }

    #[test]
    fn a_named_index_that_has_a_package_hides_the_default_one() {
        let fixture = Fixture::new(&["private/a/a-1.zip", "default/a/a-9.zip"]);
        assert_eq!(fixture.versions_of_a(Scope::Ordinary), ["1"]);
    }

    #[test]
    fn an_index_of_links_adds_to_the_default_one() {
        let fixture = Fixture::new(&["extra/a/a-1.zip", "default/a/a-9.zip"]);
        assert_eq!(fixture.versions_of_a(Scope::Ordinary), ["1", "9"]);
    }

    #[test]
    fn a_pinned_package_comes_from_no_other_index() {
        let mut fixture = Fixture::new(&["extra/a/a-1.zip", "default/a/a-9.zip"]);
        fixture.lister.indexes.named[0].pins = vec![IndexPin::everywhere("a".parse().unwrap())];
        assert!(fixture.versions_of_a(Scope::Ordinary).is_empty());
    }

    #[test]
    fn a_local_default_index_may_be_one_folder_of_files() {
        let fixture = Fixture::new(&["default/a-1.zip"]);
        assert_eq!(fixture.versions_of_a(Scope::Ordinary), ["1"]);
    }

    #[test]
    fn a_pytorch_mirror_may_be_only_the_folders_of_its_variants() {
        let fixture = Fixture::new(&[
            "pytorch/cpu/a/a-1+cpu-py3-none-any.whl",
            "pytorch/cu126/a-1+cu126-py3-none-any.whl",
        ]);
        let versions = fixture.versions_of_a(Scope::Pytorch(Channel::Stable));
        assert_eq!(versions, ["1+cpu", "1+cu126"]);
    }
}
