//! The PyTorch index, which has a folder for each variant, and the shapes that its mirrors take.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{try_join, try_join_all};
use url::Url;

use super::links;
use super::listing::{ListedFile, files_on_page};
use super::page_check::Expected;
use super::pytorch_links::{index_of, roots_on_other_hosts};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Channel, Indexes, PackageName, Variant, Version, subfolder};
use crate::net::{self, Freshness, Http, Page, PageCache, PageRequest};

/// The one long-term release has a folder of its own, which no page of the root lists.
const LTS_FOLDER: &str = "lts/1.8";
const LTS_VARIANTS: [&str; 4] = ["cpu", "cu101", "cu102", "cu111"];
/// S3, which serves the index, answers 403 for what is missing.
const MISSING_STATUSES: [u16; 1] = [403];

/// The variants that the catalog has heard of, each with the releases of one package that it has.
pub type KnownVariants = BTreeMap<Variant, BTreeSet<Version>>;

/// One channel of the index.
pub struct PytorchIndex<'a> {
    http: &'a Http,
    pages: &'a PageCache,
    /// The root of the whole index.
    index: &'a Url,
    /// The root of the channel.
    root: Url,
    channel: Channel,
    freshness: Freshness,
}

impl<'a> PytorchIndex<'a> {
    pub fn new(
        http: &'a Http,
        pages: &'a PageCache,
        indexes: &'a Indexes,
        channel: Channel,
        freshness: Freshness,
    ) -> Result<Self> {
        let Some(index) = &indexes.pytorch else {
            let message = "this needs the PyTorch index, which is off";
            return Err(Error::input(ErrorCode::PytorchIndexOff, message).hint(
                "set GPUENV_PYTORCH_URL, or `pytorch` under [indexes], to the index or a mirror \
                 of it",
            ));
        };
        let root = match channel {
            Channel::Stable => index.clone(),
            Channel::Nightly => subfolder(index, "nightly"),
        };
        Ok(Self {
            http,
            pages,
            index,
            root,
            channel,
            freshness,
        })
    }

    /// A package's files of every variant.
    pub async fn all_files(
        &self,
        name: &PackageName,
        known: &KnownVariants,
    ) -> Result<Vec<ListedFile>> {
        let (mut listed, lts) =
            try_join(self.current_files(name, known), self.lts_files(name)).await?;
        listed.extend(lts);
        listed.sort_by(|a, b| a.index.cmp(&b.index));
        Ok(listed)
    }

    /// A package's files on a page that lists `file`, maybe among those of other variants. A
    /// `variant` of `None` stands for the files that lie in the channel's root.
    pub async fn files_including(
        &self,
        name: &PackageName,
        variant: Option<Variant>,
        file: &str,
    ) -> Result<Vec<ListedFile>> {
        let has_file = |listed: &[ListedFile]| {
            let mut files = listed.iter();
            files.any(|one| one.index.variant() == variant && one.file.name == file)
        };
        let other_folder = match variant {
            // The root's page lists every variant.
            Some(_) => None,
            // The root's files are on every variant's page.
            None => Some(Variant::Cpu),
        };
        // Offline, the cache may have only one of the pages.
        let mut uncached = None;
        for variant in [variant, other_folder] {
            match self.files_in_folder(&self.folder(variant), name).await {
                Ok(listed) if has_file(&listed) => return Ok(listed),
                Ok(_) => {}
                Err(error) if error.code == ErrorCode::Offline => {
                    uncached.get_or_insert(error);
                }
                Err(error) => return Err(error),
            }
        }
        let listed = self.lts_files(name).await?;
        match uncached {
            Some(error) if !has_file(&listed) => Err(error),
            _ => Ok(listed),
        }
    }

    /// The files on the root's page, and on the page of each variant that it may not cover.
    async fn current_files(
        &self,
        name: &PackageName,
        known: &KnownVariants,
    ) -> Result<Vec<ListedFile>> {
        let url = subfolder(&self.root, name.as_str());
        let at_root = self.files_at(&url, Expected::PackagePage, name).await?;
        let mut listed = at_root.unwrap_or_default();
        // Many mirrors have no page for all variants at once.
        let covers_variants = listed.iter().any(|file| file.index.variant().is_some());
        let mut variants = match self.listed_variants().await {
            Err(error) if covers_variants && is_dispensable(&error) => BTreeSet::new(),
            variants => variants?,
        };
        if variants.is_empty() {
            variants.extend(known.keys());
        }
        variants.insert(Variant::Cpu);
        variants.retain(|variant| !self.is_covered(*variant, &listed, known));
        let pages = variants.into_iter().map(|variant| async move {
            match self
                .files_in_folder(&self.folder(Some(variant)), name)
                .await
            {
                Err(error) if covers_variants && is_dispensable(&error) => Ok(Vec::new()),
                files => files,
            }
        });
        listed.extend(try_join_all(pages).await?.into_iter().flatten());
        Ok(listed)
    }

    /// Do these files seem to be all that a variant has? That is never assumed of the CPU builds:
    /// without one, a CPU target would get gigabytes of CUDA and no word of it.
    fn is_covered(&self, variant: Variant, listed: &[ListedFile], known: &KnownVariants) -> bool {
        let of_variant = listed
            .iter()
            .filter(|file| file.index.variant() == Some(variant));
        let releases: BTreeSet<_> = of_variant
            .map(|file| file.version.clone().without_local())
            .collect();
        let lacks_known = self.channel == Channel::Stable
            && known
                .get(&variant)
                .is_some_and(|known| !known.is_subset(&releases));
        variant != Variant::Cpu && !releases.is_empty() && !lacks_known
    }

    async fn lts_files(&self, name: &PackageName) -> Result<Vec<ListedFile>> {
        if self.channel != Channel::Stable {
            return Ok(Vec::new());
        }
        let pages = LTS_VARIANTS.iter().map(|variant| async move {
            let folder = subfolder(&self.root, &format!("{LTS_FOLDER}/{variant}"));
            match self.files_in_folder(&folder, name).await {
                Err(error) if is_dispensable(&error) => Ok(Vec::new()),
                files => files,
            }
        });
        Ok(try_join_all(pages).await?.into_iter().flatten().collect())
    }

    fn folder(&self, variant: Option<Variant>) -> Url {
        match variant {
            Some(variant) => subfolder(&self.root, &variant.to_string()),
            None => self.root.clone(),
        }
    }

    async fn files_in_folder(&self, folder: &Url, name: &PackageName) -> Result<Vec<ListedFile>> {
        let url = subfolder(folder, name.as_str());
        if let Some(listed) = self.files_at(&url, Expected::PackagePage, name).await? {
            return Ok(listed);
        }
        // Some mirrors are only a listing of each variant's folder.
        let listed = self.files_at(folder, Expected::Anything, name).await?;
        Ok(listed.unwrap_or_default())
    }

    /// `None` if there is no such page.
    async fn files_at(
        &self,
        url: &Url,
        expected: Expected<'_>,
        name: &PackageName,
    ) -> Result<Option<Vec<ListedFile>>> {
        let parse = |page: &Page| {
            files_on_page(page, expected, name, |version, file| {
                index_of(self.channel, name, version, file)
            })
        };
        let Some(listing) = self.read(url, parse).await? else {
            return Ok(None);
        };
        let index = subfolder(self.index, ".");
        for elsewhere in roots_on_other_hosts(&index, &listing.files) {
            self.http.add_fallback(&elsewhere, &index);
        }
        Ok(Some(listing.files))
    }

    /// The variants whose folders the root's page links to.
    async fn listed_variants(&self) -> Result<BTreeSet<Variant>> {
        let parse = |page: &Page| {
            let text = String::from_utf8_lossy(&page.body);
            let links = links::parse(&page.url, &text).map(|parsed| parsed.links);
            let folders = links
                .iter()
                .flatten()
                .map(|link| net::file_name(link.url.trim_end_matches('/')));
            Ok(folders.filter_map(|folder| folder.parse().ok()).collect())
        };
        let variants = self.read(&subfolder(&self.root, "."), parse).await?;
        Ok(variants.unwrap_or_default())
    }

    /// `None` if there is no such page.
    async fn read<T>(&self, url: &Url, parse: impl Fn(&Page) -> Result<T>) -> Result<Option<T>> {
        let request = PageRequest {
            url,
            freshness: self.freshness,
            missing: &MISSING_STATUSES,
        };
        match self.pages.read(request, parse).await {
            Ok(parsed) => Ok(Some(parsed)),
            Err(error) if error.code == ErrorCode::NotFound => Ok(None),
            Err(error) => Err(error.about("the PyTorch index is needed").hint(
                "point GPUENV_PYTORCH_URL at a mirror of it, or set it to `off` to use the default \
                 index's builds alone, which may mean an older release",
            )),
        }
    }
}

/// Can a page that only adds to the main one be done without after this error? An older cache does
/// not have it, and some mirrors answer with a page of their own for what they lack.
fn is_dispensable(error: &Error) -> bool {
    matches!(error.code, ErrorCode::Offline | ErrorCode::BadIndex)
}
