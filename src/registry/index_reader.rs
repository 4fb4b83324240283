//! What the default index or a named one has of a package.
//!
//! "Nothing" sends the search on to the public index. So only the index's own word counts as that,
//! and every failure is an error.

use std::path::PathBuf;

use url::Url;

use super::listing::{Listing, files_on_page};
use super::page_check::Expected;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Index, IndexName, PackageName, subfolder};
use crate::net::{self, Freshness, Page, PageCache, PageRequest};

pub struct IndexReader<'a> {
    pub pages: &'a PageCache,
    pub index: &'a Index,
    pub freshness: Freshness,
    /// A mirror has no folder for an index from which it took nothing.
    pub is_in_mirror: bool,
}

impl IndexReader<'_> {
    pub async fn listing(&self, name: &PackageName) -> Result<Listing> {
        let listing = if self.index.flat {
            self.on_flat_page(name).await
        } else {
            self.on_package_page(name).await
        };
        listing.map_err(|error| match &self.index.name {
            IndexName::Named(index) => error.about(format!("index `{index}`")),
            _ => error,
        })
    }

    async fn on_flat_page(&self, name: &PackageName) -> Result<Listing> {
        let url = &self.index.url;
        self.read(url, Expected::FlatPage(url), &[], name).await
    }

    async fn on_package_page(&self, name: &PackageName) -> Result<Listing> {
        let url = subfolder(&self.index.url, name.as_str());
        let missing = &self.index.missing_statuses;
        match self.read(&url, Expected::PackagePage, missing, name).await {
            Err(error) if error.code == ErrorCode::NotFound => {
                self.without_page(&url, error, name).await
            }
            Err(error) if error.code == ErrorCode::Forbidden => Err(self.with_hint_for_403(error)),
            listing => listing,
        }
    }

    /// `error` says that the package's page at `url` does not exist.
    async fn without_page(&self, url: &Url, error: Error, name: &PackageName) -> Result<Listing> {
        let Some(path) = net::local_path(url) else {
            return Ok(Listing::default());
        };
        // Collecting the components drops the final slash, which would follow a link.
        let path: PathBuf = path.components().collect();
        if path.is_symlink() {
            return Err(error.hint("it is a link that leads nowhere"));
        }
        if self.is_in_mirror && self.index.name != IndexName::Default {
            return Ok(Listing::default());
        }
        // A folder of wheels has no page for each package. One that is missing fails here.
        self.on_flat_page(name).await
    }

    async fn read(
        &self,
        url: &Url,
        expected: Expected<'_>,
        missing: &[u16],
        name: &PackageName,
    ) -> Result<Listing> {
        // A folder that may not be listed must not pass for an empty one.
        if let Some(path) = net::local_path(url)
            && path.is_dir()
            && !path.join("index.html").is_file()
        {
            fs_err::read_dir(path)?;
        }
        let request = PageRequest {
            url,
            freshness: self.freshness,
            missing,
        };
        let parse =
            |page: &Page| files_on_page(page, expected, name, |_, _| Some(self.index.name.clone()));
        self.pages.read(request, parse).await
    }

    fn with_hint_for_403(&self, error: Error) -> Error {
        error.hint("check its credentials").hint(format!(
            "if this index answers 403 for the names that it lacks, say so under [indexes]: \
             {} = {{ url = \"…\", ignore-error-codes = [403] }}",
            self.index.name
        ))
    }
}
