//! The channel that tools come from.

use std::io::Read;

use url::Url;

use crate::error::{Error, ErrorCode, Result};
use crate::model::{Platform, subfolder};
use crate::net::{self, Client, Freshness, Page, PageCache, PageRequest};
use crate::project::LockedTool;
use crate::store::DownloadRequest;
use crate::text;

pub const NOARCH: &str = "noarch";
/// conda-forge's largest is about a fifth of this.
const MAX_REPODATA_BYTES: u64 = 2 << 30;

pub fn subdir_of(platform: Platform) -> &'static str {
    match platform {
        Platform::LinuxX86_64 => "linux-64",
        Platform::LinuxAarch64 => "linux-aarch64",
        Platform::MacosArm64 => "osx-arm64",
    }
}

pub struct Channel {
    pub url: Url,
}

impl Channel {
    pub fn file_url(&self, subdir: &str, file: &str) -> Url {
        let mut url = subfolder(&self.url, subdir);
        url.set_path(&format!("{}{file}", url.path()));
        url
    }

    pub fn download_request(&self, tool: &LockedTool) -> DownloadRequest {
        DownloadRequest {
            name: tool.file.clone(),
            url: self.file_url(&tool.subdir, &tool.file),
            sha256: Some(tool.sha256),
            size: Some(tool.size),
        }
    }

    /// The JSON that lists a folder's packages. `None` if the channel has no such folder.
    pub fn repodata(
        &self,
        client: &Client,
        pages: &PageCache,
        subdir: &str,
    ) -> Result<Option<Vec<u8>>> {
        let inflated = self.page(client, pages, subdir, "repodata.json.zst", inflate)?;
        if inflated.is_some() {
            return Ok(inflated);
        }
        self.page(client, pages, subdir, "repodata.json", |page| {
            Ok(page.body.clone())
        })
    }

    fn page(
        &self,
        client: &Client,
        pages: &PageCache,
        subdir: &str,
        file: &str,
        decode: impl Fn(&Page) -> Result<Vec<u8>>,
    ) -> Result<Option<Vec<u8>>> {
        let url = self.file_url(subdir, file);
        if net::local_path(&url).is_some_and(|path| !path.exists()) {
            return Ok(None);
        }
        let request = PageRequest {
            url: &url,
            freshness: Freshness::Fresh,
            missing: &[],
        };
        match client.block_on(pages.read(request, decode)) {
            Err(error) if error.code == ErrorCode::NotFound => Ok(None),
            outcome => outcome.map(Some),
        }
    }
}

fn inflate(page: &Page) -> Result<Vec<u8>> {
    let invalid = |cause: String| {
        let message = format!("{} cannot be read: {cause}", net::display_url(&page.url));
        Error::system(ErrorCode::BadIndex, message)
    };
    let mut json = Vec::new();
    zstd::Decoder::new(page.body.as_slice())
        .and_then(|decoder| decoder.take(MAX_REPODATA_BYTES).read_to_end(&mut json))
        .map_err(|error| invalid(error.to_string()))?;
    if json.len() as u64 == MAX_REPODATA_BYTES {
        let limit = text::size(MAX_REPODATA_BYTES);
        return Err(invalid(format!("it is larger than the limit of {limit}")));
    }
    Ok(json)
}
