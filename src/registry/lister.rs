//! Which indexes to ask for a package, and in what order.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use url::Url;

use super::listing::{Builds, ListedFile, files_on_page, group_into_builds};
use super::pytorch::PytorchIndex;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Channel, IndexName, Indexes, NamedIndex, PackageName, Variant, subfolder};
use crate::net::{self, Freshness, Page, PageCache};

/// Which indexes a package's builds come from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Scope {
    /// The default and the named indexes.
    Ordinary,
    Pytorch(Channel),
}

pub struct Lister {
    pub pages: PageCache,
    pub indexes: Indexes,
}

impl Lister {
    /// The index that the package must come from, if it is pinned to one.
    pub fn pinned_index(&self, name: &PackageName) -> Option<&NamedIndex> {
        let mut named = self.indexes.named.iter();
        named.find(|index| index.packages.contains(name))
    }

    /// `known_variants` are tried on a PyTorch index that does not list its own.
    pub async fn builds(
        &self,
        name: &PackageName,
        scope: Scope,
        known_variants: BTreeSet<Variant>,
    ) -> Result<Builds> {
        let listed = match scope {
            Scope::Ordinary => self.ordinary_files(name).await?,
            Scope::Pytorch(channel) => {
                let index = self.pytorch_index(channel, Freshness::Fresh)?;
                index.all_files(name, known_variants).await?
            }
        };
        Ok(group_into_builds(name, listed))
    }

    /// A package's builds on the one index that a lock names.
    pub async fn builds_on(
        &self,
        index: &IndexName,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Builds> {
        let mut listed = match index {
            IndexName::Default => self.default_files(name, freshness).await?,
            IndexName::Direct => Vec::new(),
            IndexName::Named(index_name) => {
                let mut named = self.indexes.named.iter();
                let Some(index) = named.find(|index| index.name == *index_name) else {
                    return Err(unknown_index(name, index_name));
                };
                self.named_files(index, name, freshness).await?
            }
            IndexName::Pytorch { nightly, variant } => {
                let channel = if *nightly {
                    Channel::Nightly
                } else {
                    Channel::Stable
                };
                let index = self.pytorch_index(channel, freshness)?;
                index.files_including(name, *variant).await?
            }
        };
        listed.retain(|file| file.index == *index);
        Ok(group_into_builds(name, listed))
    }

    fn pytorch_index(&self, channel: Channel, freshness: Freshness) -> Result<PytorchIndex<'_>> {
        PytorchIndex::new(&self.pages, &self.indexes, channel, freshness)
    }

    /// The first named index that has the package hides the later ones and the default one, so that
    /// nobody can take over a private name by publishing it. An index made with `links` only adds.
    async fn ordinary_files(&self, name: &PackageName) -> Result<Vec<ListedFile>> {
        let files_on = |index| self.named_files(index, name, Freshness::Fresh);
        if let Some(index) = self.pinned_index(name) {
            return files_on(index).await;
        }
        let (adding, hiding): (Vec<_>, Vec<_>) = self
            .indexes
            .named
            .iter()
            .filter(|index| index.packages.is_empty())
            .partition(|index| index.adds);
        let added = try_join_all(adding.into_iter().map(files_on)).await?;
        let mut listed: Vec<_> = added.into_iter().flatten().collect();
        for index in hiding {
            let files = files_on(index).await?;
            if !files.is_empty() {
                listed.extend(files);
                return Ok(listed);
            }
        }
        listed.extend(self.default_files(name, Freshness::Fresh).await?);
        Ok(listed)
    }

    async fn default_files(
        &self,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Vec<ListedFile>> {
        let root = &self.indexes.default;
        let page = match self.package_page(root, name, freshness).await? {
            Some(page) => page,
            // A folder of wheels has no page for each package.
            None if net::local_path(root).is_some() => self.pages.get(root, freshness).await?,
            None => return Ok(Vec::new()),
        };
        files_on_page(&page, name, |_, _| Some(IndexName::Default))
    }

    async fn named_files(
        &self,
        index: &NamedIndex,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Vec<ListedFile>> {
        let page = if index.flat {
            self.pages.get(&index.url, freshness).await.map(Some)
        } else {
            self.package_page(&index.url, name, freshness).await
        };
        match page {
            Ok(Some(page)) => files_on_page(&page, name, |_, _| {
                Some(IndexName::Named(index.name.clone()))
            }),
            Ok(None) => Ok(Vec::new()),
            Err(error) => Err(error.about(format!("index `{}`", index.name))),
        }
    }

    /// `None` if the index at `root` has no page for the package.
    async fn package_page(
        &self,
        root: &Url,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Option<Page>> {
        let url = subfolder(root, name.as_str());
        match self.pages.get(&url, freshness).await {
            Ok(page) => Ok(Some(page)),
            Err(error) if error.code == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }
}

fn unknown_index(package: &PackageName, index: &str) -> Error {
    let message =
        format!("the lock takes {package} from the index `{index}`, which is not under [indexes]");
    Error::input(ErrorCode::UnknownIndex, message)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use tempfile::TempDir;

    use super::*;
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
            for file in files {
                let path = folder.path().join(file);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, "").unwrap();
            }
            let url = |name| Url::from_directory_path(folder.path().join(name)).unwrap();
            let named = |name: &'static str| NamedIndex {
                name: name.to_owned(),
                url: url(name),
                flat: false,
                adds: name == "extra",
                packages: Vec::new(),
            };
            let indexes = Indexes {
                default: url("default"),
                pytorch: Some(url("pytorch")),
                named: vec![named("private"), named("extra")],
                mirror: None,
            };
            let client = Client::offline();
            let pages = PageCache::new(client.http.clone(), folder.path().join("cache"));
            Self {
                client,
                lister: Lister { pages, indexes },
                _folder: folder,
            }
        }

        fn versions_of_a(&self, scope: Scope) -> Vec<String> {
            let name = "a".parse().unwrap();
            let builds = self.lister.builds(&name, scope, BTreeSet::new());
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
        fixture.lister.indexes.named[0].packages = vec!["a".parse().unwrap()];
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
