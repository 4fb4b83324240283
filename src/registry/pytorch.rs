//! The PyTorch index, which has a folder for each variant, and the shapes that its mirrors take.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{try_join, try_join_all};
use url::Url;

use super::links;
use super::listing::{ListedFile, files_on_page};
use super::page_check::Expected;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Channel, File, IndexName, Indexes, Label, PackageName, Variant, Version, subfolder,
};
use crate::net::{self, Freshness, Http, Page, PageCache, PageRequest};

/// The one long-term release has a folder of its own, which no page of the root lists.
const LTS_FOLDER: &str = "lts/1.8";
const LTS_VARIANTS: [&str; 4] = ["cpu", "cu101", "cu102", "cu111"];
/// The path of the index on PyTorch's own hosts.
const USUAL_ROOT: &str = "/whl/";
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
        self.add_fallbacks(&listing.files);
        Ok(Some(listing.files))
    }

    /// The pages link some files on a second host, which firewalls that admit the first often
    /// block. The index itself has the same files.
    fn add_fallbacks(&self, listed: &[ListedFile]) {
        let index = subfolder(self.index, ".");
        let mut hosts = BTreeSet::new();
        for ListedFile { file, .. } in listed {
            let host = file
                .link
                .split_once("//")
                .and_then(|(_, rest)| rest.split('/').next());
            if index.scheme() == "file" || !host.is_some_and(|host| hosts.insert(host)) {
                continue;
            }
            let mut url = file.url();
            let root = [index.path(), USUAL_ROOT]
                .into_iter()
                .find(|root| url.path().starts_with(root));
            if let Some(root) = root
                && url.origin() != index.origin()
            {
                url.set_path(root);
                url.set_query(None);
                self.http.add_fallback(&url, &index);
            }
        }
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

/// The channel and variant that a file belongs to, or `None` for one that gpuenv has no use for.
///
/// The page does not tell the variant, since the root's files are on every variant's page. The
/// local version does, or else the folder in which the file lies.
fn index_of(
    channel: Channel,
    name: &PackageName,
    version: &Version,
    file: &File,
) -> Option<IndexName> {
    let nightly = channel == Channel::Nightly;
    if file.wheel.is_none() || (version.is_dev() && !nightly) {
        return None;
    }
    let url = file.url();
    // `cu126/x.whl`, or `cu126/torch/x.whl`.
    let folders: Vec<_> = url.path_segments()?.rev().skip(1).take(2).collect();
    let label = Label::read(name, version);
    if label.foreign || folders.iter().any(|folder| is_for_another_vendor(folder)) {
        return None;
    }
    let version_text = version.to_string();
    let local = version_text
        .split_once('+')
        .map(|(_, local)| local.parse::<Variant>());
    let variant = match local {
        Some(Ok(variant)) => Some(variant),
        // Oddities such as `+cu117.with.pypi.cudnn`.
        Some(Err(_)) if label.toolkit.is_some() || label.cpu => return None,
        _ => folders.iter().find_map(|folder| folder.parse().ok()),
    };
    Some(IndexName::Pytorch { nightly, variant })
}

fn is_for_another_vendor(folder: &str) -> bool {
    folder.starts_with("rocm") || folder == "xpu"
}

#[cfg(test)]
mod tests {
    use super::*;

    fn index(channel: Channel, folder: &str, version: &str) -> Option<IndexName> {
        let file_name = format!("torch-{version}-py3-none-any.whl");
        let url = format!("https://a.test/{folder}/{file_name}");
        let file = File::at(&url.parse().unwrap(), &file_name);
        index_of(
            channel,
            &"torch".parse().unwrap(),
            &version.parse().unwrap(),
            &file,
        )
    }

    fn stable(variant: Option<&str>) -> Option<IndexName> {
        Some(IndexName::Pytorch {
            nightly: false,
            variant: variant.map(|variant| variant.parse().unwrap()),
        })
    }

    #[test]
    fn the_local_version_beats_the_folder() {
        assert_eq!(
            index(Channel::Stable, "cu126", "2.6.0+cpu"),
            stable(Some("cpu"))
        );
    }

    #[test]
    fn without_a_local_version_the_folder_tells_the_variant() {
        assert_eq!(
            index(Channel::Stable, "cu102/torch", "1.9.0"),
            stable(Some("cu102"))
        );
    }

    #[test]
    fn a_plain_file_in_the_root_has_no_variant() {
        assert_eq!(index(Channel::Stable, "whl", "1.9.0"), stable(None));
    }

    #[test]
    fn builds_for_other_vendors_are_left_out() {
        assert_eq!(index(Channel::Stable, "whl", "2.6.0+rocm6.2"), None);
        assert_eq!(index(Channel::Stable, "xpu", "2.6.0"), None);
    }

    #[test]
    fn a_local_version_that_only_resembles_a_variant_is_left_out() {
        let version = "1.13.0+cu117.with.pypi.cudnn";
        assert_eq!(index(Channel::Stable, "cu117", version), None);
    }

    #[test]
    fn a_development_version_counts_only_on_the_nightly_channel() {
        assert_eq!(index(Channel::Stable, "cpu", "2.7.0.dev1+cpu"), None);
        assert!(index(Channel::Nightly, "cpu", "2.7.0.dev1+cpu").is_some());
    }
}
