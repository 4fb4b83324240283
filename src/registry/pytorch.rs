//! The PyTorch index, which has a folder for each variant, and the shapes that its mirrors take.

use std::collections::BTreeSet;

use futures_util::future::try_join_all;
use url::Url;

use super::links;
use super::listing::{ListedFile, files_on_page};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Channel, File, IndexName, Indexes, Label, PackageName, Variant, Version, subfolder,
};
use crate::net::{self, Freshness, Page, PageCache};

/// One channel of the index.
pub struct PytorchIndex<'a> {
    pages: &'a PageCache,
    root: Url,
    channel: Channel,
    freshness: Freshness,
}

impl<'a> PytorchIndex<'a> {
    pub fn new(
        pages: &'a PageCache,
        indexes: &Indexes,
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
            pages,
            root,
            channel,
            freshness,
        })
    }

    /// A package's files of every variant. `known_variants` are tried if the index does not list
    /// its own.
    pub async fn all_files(
        &self,
        name: &PackageName,
        known_variants: BTreeSet<Variant>,
    ) -> Result<Vec<ListedFile>> {
        let url = subfolder(&self.root, name.as_str());
        let mut listed = self.files_at(&url, name).await?.unwrap_or_default();
        if listed.iter().any(|file| file.index.variant().is_some()) {
            return Ok(listed);
        }
        // Many mirrors have no page for all variants at once.
        let mut variants = self.listed_variants().await?;
        if variants.is_empty() {
            variants = known_variants;
        }
        let pages = variants
            .into_iter()
            .map(|variant| self.files_in_folder(name, Some(variant)));
        listed.extend(try_join_all(pages).await?.into_iter().flatten());
        Ok(listed)
    }

    /// A package's files on a page that lists those of `variant`, maybe among others. `None` stands
    /// for the files that lie in the channel's root.
    pub async fn files_including(
        &self,
        name: &PackageName,
        variant: Option<Variant>,
    ) -> Result<Vec<ListedFile>> {
        let listed = self.files_in_folder(name, variant).await?;
        if listed.iter().any(|file| file.index.variant() == variant) {
            return Ok(listed);
        }
        let other_folder = match variant {
            // The root's page lists every variant.
            Some(_) => None,
            // The root's files are on every variant's page.
            None => Some(Variant::Cpu),
        };
        self.files_in_folder(name, other_folder).await
    }

    /// A package's files in the folder of `variant`, or in the root.
    async fn files_in_folder(
        &self,
        name: &PackageName,
        variant: Option<Variant>,
    ) -> Result<Vec<ListedFile>> {
        let folder = match variant {
            Some(variant) => subfolder(&self.root, &variant.to_string()),
            None => self.root.clone(),
        };
        if let Some(listed) = self
            .files_at(&subfolder(&folder, name.as_str()), name)
            .await?
        {
            return Ok(listed);
        }
        // Some mirrors are only a listing of each variant's folder.
        Ok(self.files_at(&folder, name).await?.unwrap_or_default())
    }

    /// `None` if there is no such page.
    async fn files_at(&self, url: &Url, name: &PackageName) -> Result<Option<Vec<ListedFile>>> {
        let Some(page) = self.page(url).await? else {
            return Ok(None);
        };
        let listed = files_on_page(&page, name, |version, file| {
            index_of(self.channel, name, version, file)
        })?;
        Ok(Some(listed))
    }

    /// The variants whose folders the root's page links to.
    async fn listed_variants(&self) -> Result<BTreeSet<Variant>> {
        let Some(page) = self.page(&subfolder(&self.root, ".")).await? else {
            return Ok(BTreeSet::new());
        };
        let text = String::from_utf8_lossy(&page.body);
        let Ok(parsed) = links::parse(&page.url, &text) else {
            return Ok(BTreeSet::new());
        };
        let folders = parsed
            .links
            .iter()
            .map(|link| net::file_name(link.url.trim_end_matches('/')));
        Ok(folders.filter_map(|folder| folder.parse().ok()).collect())
    }

    async fn page(&self, url: &Url) -> Result<Option<Page>> {
        match self.pages.get(url, self.freshness).await {
            Ok(page) => Ok(Some(page)),
            // S3, which serves the index, answers 403 for what is missing.
            Err(error) if matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden) => {
                Ok(None)
            }
            Err(error) => Err(error.about("the PyTorch index is needed").hint(
                "point GPUENV_PYTORCH_URL at a mirror of it, or set it to `off` to use the default \
                 index's builds alone, which may mean an older release",
            )),
        }
    }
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
