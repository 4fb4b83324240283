//! Which pages to ask for a package, and the builds that they list.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use futures_util::future::try_join_all;
use url::Url;

use super::page;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, File, IndexName, Indexes, Label, NamedIndex, PackageName, Variant, Version, subfolder,
};
use crate::net::{self, Freshness, Http, Page};

pub type Builds = Arc<[Arc<Build>]>;
type Listed = Vec<(IndexName, Version, File)>;

pub struct Lister {
    pub http: Arc<Http>,
    pub indexes: Indexes,
    pub cache: PathBuf,
}

impl Lister {
    /// A package from all but the PyTorch index. A named index that has it hides the default one, so that nobody can
    /// take over a private name by publishing it.
    pub async fn ordinary(&self, name: &PackageName) -> Result<Builds> {
        let from = |index| self.named(index, name, Freshness::Fresh);
        if let Some(index) = self.tied_to(name) {
            return Ok(group(name, from(index).await?));
        }
        let open: Vec<_> = self
            .indexes
            .named
            .iter()
            .filter(|index| index.packages.is_empty())
            .collect();
        let mut listed = try_join_all(
            open.iter()
                .filter(|index| index.adds)
                .map(|index| from(index)),
        )
        .await?
        .concat();
        for index in open.iter().filter(|index| !index.adds) {
            let files = from(index).await?;
            if !files.is_empty() {
                return Ok(group(name, [listed, files].concat()));
            }
        }
        listed.extend(self.default(name, Freshness::Fresh).await?);
        Ok(group(name, listed))
    }

    pub fn tied_to(&self, name: &PackageName) -> Option<&NamedIndex> {
        self.indexes
            .named
            .iter()
            .find(|index| index.packages.contains(name))
    }

    /// A package from every variant of the PyTorch index. `known` are variants to try if the index does not list its own.
    pub async fn pytorch(
        &self,
        name: &PackageName,
        nightly: bool,
        mut known: BTreeSet<Variant>,
    ) -> Result<Builds> {
        let root = self.pytorch_root(nightly)?;
        let mut listed = self
            .pytorch_page(
                &subfolder(&root, name.as_str()),
                name,
                nightly,
                Freshness::Fresh,
            )
            .await?
            .unwrap_or_default();
        if !listed.iter().any(|(index, ..)| index.variant().is_some()) {
            // Many mirrors have no page for all variants at once.
            let top = self
                .optional(&subfolder(&root, "."), Freshness::Fresh, true)
                .await
                .map_err(unreachable)?;
            let folders: BTreeSet<Variant> = top
                .iter()
                .flat_map(page::folders)
                .filter_map(|folder| folder.parse().ok())
                .collect();
            known = if folders.is_empty() { known } else { folders };
            let pages = known
                .into_iter()
                .map(|variant| self.variant(name, nightly, Some(variant), Freshness::Fresh));
            listed.extend(try_join_all(pages).await?.concat());
        }
        Ok(group(name, listed))
    }

    /// A package from the one index that a lock names.
    pub async fn one(
        &self,
        index: &IndexName,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Builds> {
        let mut listed = match index {
            IndexName::Default => self.default(name, freshness).await?,
            IndexName::Direct => Vec::new(),
            IndexName::Named(wanted) => match self
                .indexes
                .named
                .iter()
                .find(|index| index.name == *wanted)
            {
                Some(index) => self.named(index, name, freshness).await?,
                None => {
                    return Err(Error::input(
                        ErrorCode::UnknownIndex,
                        format!(
                            "the lock takes {name} from the index `{wanted}`, which is not under [indexes]"
                        ),
                    ));
                }
            },
            &IndexName::Pytorch { nightly, variant } => {
                let listed = self.variant(name, nightly, variant, freshness).await?;
                if listed.iter().any(|(listed, ..)| listed == index) {
                    listed
                } else if variant.is_some() {
                    self.variant(name, nightly, None, freshness).await?
                } else {
                    // Files of the channel's root are on every variant's page.
                    self.variant(name, nightly, Some(Variant::Cpu), freshness)
                        .await?
                }
            }
        };
        listed.retain(|(listed, ..)| listed == index);
        Ok(group(name, listed))
    }

    async fn default(&self, name: &PackageName, freshness: Freshness) -> Result<Listed> {
        let root = &self.indexes.default;
        let page = self
            .optional(&subfolder(root, name.as_str()), freshness, false)
            .await?;
        // A folder of wheels has no page for each package.
        let page = match (page, net::local_path(root)) {
            (None, Some(_)) => Some(self.http.page(root, &self.cache, freshness).await?),
            (page, _) => page,
        };
        listed(page, name, |_, _| Some(IndexName::Default))
    }

    async fn named(
        &self,
        index: &NamedIndex,
        name: &PackageName,
        freshness: Freshness,
    ) -> Result<Listed> {
        let page = match index.flat {
            true => self
                .http
                .page(&index.url, &self.cache, freshness)
                .await
                .map(Some),
            false => {
                self.optional(&subfolder(&index.url, name.as_str()), freshness, false)
                    .await
            }
        };
        let page = page.map_err(|error| error.about(format!("index `{}`", index.name)))?;
        listed(page, name, |_, _| {
            Some(IndexName::Named(index.name.clone()))
        })
    }

    async fn variant(
        &self,
        name: &PackageName,
        nightly: bool,
        variant: Option<Variant>,
        freshness: Freshness,
    ) -> Result<Listed> {
        let root = self.pytorch_root(nightly)?;
        let folder = variant.map_or(root.clone(), |variant| {
            subfolder(&root, &variant.to_string())
        });
        match self
            .pytorch_page(&subfolder(&folder, name.as_str()), name, nightly, freshness)
            .await?
        {
            Some(listed) => Ok(listed),
            // Some mirrors are only a listing of each variant's folder.
            None => Ok(self
                .pytorch_page(&folder, name, nightly, freshness)
                .await?
                .unwrap_or_default()),
        }
    }

    fn pytorch_root(&self, nightly: bool) -> Result<Url> {
        let off = || {
            Error::input(ErrorCode::PytorchIndexOff, "this needs the PyTorch index, which is off")
                .hint("set GPUENV_PYTORCH_URL, or `pytorch` under [indexes], to the index or a mirror of it")
        };
        let root = self.indexes.pytorch.as_ref().ok_or_else(off)?;
        Ok(if nightly {
            subfolder(root, "nightly")
        } else {
            root.clone()
        })
    }

    async fn pytorch_page(
        &self,
        url: &Url,
        name: &PackageName,
        nightly: bool,
        freshness: Freshness,
    ) -> Result<Option<Listed>> {
        let Some(page) = self
            .optional(url, freshness, true)
            .await
            .map_err(unreachable)?
        else {
            return Ok(None);
        };
        let index = |version: &Version, file: &File| {
            let variant =
                variant_of(name, version, file).filter(|_| nightly || !version.is_dev())?;
            Some(IndexName::Pytorch { nightly, variant })
        };
        listed(Some(page), name, index).map(Some)
    }

    /// S3, which serves the PyTorch index, answers 403 for what is missing.
    async fn optional(
        &self,
        url: &Url,
        freshness: Freshness,
        forbidden_is_missing: bool,
    ) -> Result<Option<Page>> {
        match self.http.page(url, &self.cache, freshness).await {
            Err(error)
                if error.code == ErrorCode::NotFound
                    || (error.code == ErrorCode::Forbidden && forbidden_is_missing) =>
            {
                Ok(None)
            }
            page => page.map(Some),
        }
    }
}

fn unreachable(error: Error) -> Error {
    error.about("the PyTorch index is needed").hint(
        "point GPUENV_PYTORCH_URL at a mirror of it, or set it to `off` to use the default index's builds alone, which may mean an older release",
    )
}

/// The variant of a file on the PyTorch index: by its folder, since files of the channel's root are on every
/// variant's page, else by its local version. `None` for a build that is none of ours, such as ROCm's.
fn variant_of(name: &PackageName, version: &Version, file: &File) -> Option<Option<Variant>> {
    file.wheel.as_ref()?;
    let url = file.url();
    let folders: Vec<_> = url.path_segments()?.rev().skip(1).take(2).collect();
    let label = Label::read(name, version);
    if label.foreign
        || folders
            .iter()
            .any(|folder| folder.starts_with("rocm") || *folder == "xpu")
    {
        return None;
    }
    let local = version
        .to_string()
        .split_once('+')
        .map(|(_, local)| local.parse::<Variant>());
    match local {
        Some(Ok(variant)) => Some(Some(variant)),
        // Oddities such as `+cu117.with.pypi.cudnn`.
        Some(Err(_)) if label.toolkit.is_some() || label.cpu => None,
        _ => Some(folders.iter().find_map(|folder| folder.parse().ok())),
    }
}

fn listed(
    page: Option<Page>,
    name: &PackageName,
    index: impl Fn(&Version, &File) -> Option<IndexName>,
) -> Result<Listed> {
    let files = page
        .map(|page| page::files(&page, name))
        .transpose()?
        .unwrap_or_default();
    Ok(files
        .into_iter()
        .filter_map(|(version, file)| Some((index(&version, &file)?, version, file)))
        .collect())
}

/// Oldest first.
fn group(name: &PackageName, listed: Listed) -> Builds {
    let mut builds: BTreeMap<(Version, IndexName), Vec<Arc<File>>> = BTreeMap::new();
    for (index, version, file) in listed {
        let files = builds.entry((version, index)).or_default();
        if !files.iter().any(|other| other.name == file.name) {
            files.push(Arc::new(file));
        }
    }
    builds
        .into_iter()
        .map(|((version, index), files)| {
            Arc::new(Build {
                name: name.clone(),
                version,
                index,
                files,
            })
        })
        .collect()
}
