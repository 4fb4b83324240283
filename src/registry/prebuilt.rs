//! The wheels that a package's makers keep outside any index.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use futures_util::future::try_join_all;
use tokio::sync::OnceCell;
use url::Url;

use super::index_reader::IndexReader;
use super::listing::{ListedFile, files_on_page};
use super::page_check::Expected;
use crate::error::{Error, ErrorCode, Result};
use crate::model::mirror_folders::{NAMED_INDEXES, PREBUILT_INDEX};
use crate::model::{
    File, FrameworkBuilds, Index, IndexName, IndexRole, Indexes, Label, PackageName,
    PrebuiltSource, Upstream, Variant, parse_wheel_name, subfolder,
};
use crate::net::{self, Freshness, Page, PageCache, PageRequest};

/// A bucket answers this for a page that it lacks.
const MISSING_STATUSES: [u16; 1] = [403];

/// The pages that this run has read, since several packages are on each. `None` for a missing one.
#[derive(Default)]
pub struct SharedPages(Mutex<HashMap<Url, Arc<OnceCell<Option<Page>>>>>);

pub struct PrebuiltReader<'a> {
    pub pages: &'a PageCache,
    pub shared: &'a SharedPages,
    pub indexes: &'a Indexes,
    pub freshness: Freshness,
}

impl PrebuiltReader<'_> {
    pub async fn files(
        &self,
        name: &PackageName,
        source: Option<&PrebuiltSource>,
        framework: &FrameworkBuilds,
    ) -> Result<Vec<ListedFile>> {
        if let Some(mirror) = &self.indexes.mirror {
            return self.in_mirror(mirror, name).await;
        }
        let Some(source) = source else {
            return Ok(Vec::new());
        };
        match &source.upstream {
            Upstream::Files(files) => files.urls().iter().map(|url| self.unlisted(url)).collect(),
            Upstream::Page(template) => {
                let urls = source.pages(template, framework);
                let pages = try_join_all(urls.iter().map(|url| self.on_page(url, name))).await?;
                Ok(pages.into_iter().flatten().collect())
            }
        }
    }

    async fn in_mirror(&self, mirror: &Url, name: &PackageName) -> Result<Vec<ListedFile>> {
        let index = Index {
            name: IndexName::Prebuilt,
            url: subfolder(&subfolder(mirror, NAMED_INDEXES), PREBUILT_INDEX),
            flat: false,
            role: IndexRole::Adds,
            pins: Vec::new(),
            missing_statuses: Vec::new(),
        };
        let reader = IndexReader {
            pages: self.pages,
            index: &index,
            freshness: self.freshness,
            is_in_mirror: true,
        };
        Ok(reader.listing(name).await?.files)
    }

    fn unlisted(&self, url: &str) -> Result<ListedFile> {
        let file = File::at(&self.relocate(parse(url)?), &net::file_name(url));
        let wheel = file.wheel.as_ref().ok_or_else(|| bad_entry(url))?;
        Ok(ListedFile {
            index: IndexName::Prebuilt,
            version: wheel.version.clone(),
            file,
        })
    }

    async fn on_page(&self, url: &str, name: &PackageName) -> Result<Vec<ListedFile>> {
        let upstream = parse(url)?;
        let url = File::at(&self.relocate(upstream.clone()), "").url();
        let cell = self.cell_for(&url);
        let Some(page) = cell.get_or_try_init(|| self.fetch(&url)).await? else {
            return Ok(Vec::new());
        };
        // Without a local version, nothing says what a wheel is for.
        let listing = files_on_page(page, Expected::FlatPage(&url), name, |version, _| {
            version.is_local().then_some(IndexName::Prebuilt)
        })?;
        let mut files = listing.files;
        for ListedFile { file, .. } in &mut files {
            if file.url().host() == upstream.host() {
                file.link = self.relocate(file.url()).into();
            }
        }
        Ok(files)
    }

    /// Only a listing shares its pages. A locked file is looked for on one page, perhaps twice.
    fn cell_for(&self, url: &Url) -> Arc<OnceCell<Option<Page>>> {
        if self.freshness != Freshness::Fresh {
            return Arc::default();
        }
        let mut cells = self.shared.0.lock().unwrap_or_else(PoisonError::into_inner);
        cells.entry(url.clone()).or_default().clone()
    }

    async fn fetch(&self, url: &Url) -> Result<Option<Page>> {
        if net::local_path(url).is_some_and(|path| !path.exists()) {
            return Ok(None);
        }
        let request = PageRequest {
            url,
            freshness: self.freshness,
            missing: &MISSING_STATUSES,
        };
        match self.pages.read(request, |page| Ok(page.clone())).await {
            Err(error) if error.code == ErrorCode::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }

    /// A copy of upstream's hosts has a folder for each.
    fn relocate(&self, url: Url) -> Url {
        let Some(copy) = &self.indexes.prebuilt_host else {
            return url;
        };
        let mut moved = subfolder(copy, url.host_str().unwrap_or_default());
        moved.set_path(&format!(
            "{}{}",
            moved.path(),
            url.path().trim_start_matches('/')
        ));
        moved
    }
}

/// The one build of the framework whose page would list this wheel.
pub fn framework_of(file: &str) -> FrameworkBuilds {
    let build = parse_wheel_name(file).and_then(|wheel| {
        let label = Label::read(&wheel.name, &wheel.version);
        Some((
            label.built_for?,
            label.toolkit.map_or(Variant::Cpu, Variant::Cuda),
        ))
    });
    build.into_iter().collect()
}

fn parse(url: &str) -> Result<Url> {
    Url::parse(url).map_err(|_| bad_entry(url))
}

fn bad_entry(url: &str) -> Error {
    let message =
        format!("the catalog's prebuilt.toml gives {url}, which is no URL of a page or a wheel");
    Error::input(ErrorCode::BadCatalog, message)
}
