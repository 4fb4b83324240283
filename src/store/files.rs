//! Files that are kept as they are: source archives, Python's archives, and the wheels of a mirror.

use std::io::BufReader;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::incoming::check_hash;
use super::{DownloadRequest, Store};
use crate::disk::{self, Lease};
use crate::error::{Error, ErrorCode, Result};
use crate::model::Sha256;
use crate::net::{self, Client, Http};
use crate::progress::Progress;
use crate::wheel::{CentralDirectory, Hashing};

pub fn hash_file(path: &Path) -> Result<Sha256> {
    Ok(Hashing::new(BufReader::with_capacity(
        256 << 10,
        fs_err::File::open(path)?,
    ))
    .finish()?)
}

/// Fetches a file to `partial`, going on from what is there, and checks its hash. Wrong bytes are not kept.
pub async fn download(
    http: &Http,
    wanted: &DownloadRequest,
    partial: &Path,
    progress: &Arc<dyn Progress>,
) -> Result<Sha256> {
    let attempt = || async {
        match net::local_path(&wanted.url) {
            Some(path) if !path.exists() => {
                return Err(Error::system(
                    ErrorCode::NotFound,
                    format!("{} does not exist", path.display()),
                ));
            }
            Some(path) => drop(std::io::copy(
                &mut fs_err::File::open(path)?,
                &mut fs_err::File::create(partial)?,
            )?),
            None => {
                http.download(
                    &wanted.url,
                    partial,
                    CentralDirectory::LARGEST_WHEEL,
                    wanted.meter(progress),
                )
                .await?
            }
        }
        let found = hash_file(partial)?;
        check_hash(wanted.sha256, found)
            .inspect_err(|_| drop(disk::remove(partial)))
            .map(|()| found)
    };
    fs_err::create_dir_all(partial.with_file_name(""))?;
    if wanted.sha256.is_none() {
        disk::remove(partial)?;
    }
    let is_resumed = partial.exists();
    let outcome = match attempt().await {
        Err(error) if is_resumed && error.code == ErrorCode::HashMismatch => attempt().await,
        outcome => outcome,
    };
    outcome.map_err(|error| error.about(&wanted.name))
}

impl Store {
    fn file(&self, sha256: Sha256) -> PathBuf {
        self.root.join("files-v1").join(sha256.to_string())
    }

    pub fn has_file(&self, sha256: Sha256) -> bool {
        disk::children(&self.file(sha256))
            .iter()
            .any(|path| hash_file(path).is_ok_and(|found| found == sha256))
    }

    pub fn fetch_file(
        &self,
        client: &Client,
        wanted: &DownloadRequest,
        progress: &Arc<dyn Progress>,
    ) -> Result<(PathBuf, Sha256)> {
        let partial = self.partial().join(format!("{}.whole", wanted.key()));
        let _lease = Lease::take(&partial.with_extension("lease"), || ())?;
        let known = wanted.sha256.filter(|&sha256| self.has_file(sha256));
        if let Some((path, sha256)) =
            known.and_then(|sha256| Some((disk::children(&self.file(sha256)).pop()?, sha256)))
        {
            return Ok((path, sha256));
        }
        let sha256 = client.block_on(download(&client.http, wanted, &partial, progress))?;
        let path = self.file(sha256).join(
            Path::new(&wanted.name)
                .file_name()
                .unwrap_or("archive".as_ref()),
        );
        fs_err::create_dir_all(self.file(sha256))?;
        fs_err::rename(partial, &path)?;
        Ok((path, sha256))
    }
}
