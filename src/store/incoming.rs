//! Wheels on their way here, by the cheapest road that each allows.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;
use url::Url;

use crate::disk;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::{File, Sha256};
use crate::net::{self, Batch, Client, Meter, TaskHandle, Transfer};
use crate::progress::Progress;
use crate::wheel::{CentralDirectory, Hashing, RemoteWheel};

/// A smaller wheel is fetched whole before it is opened. For a larger one, asking for its table of contents first
/// pays: it can then be unpacked as it arrives.
const LARGE: u64 = 8 << 20;

#[derive(Debug, Clone)]
pub struct DownloadRequest {
    pub name: String,
    pub url: Url,
    pub sha256: Option<Sha256>,
    pub size: Option<u64>,
}

impl DownloadRequest {
    #[deprecated(note = "use for_file")]
    pub fn of(file: &File) -> Self {
        Self::for_file(file)
    }

    pub fn for_file(file: &File) -> Self {
        Self {
            name: file.name.clone(),
            url: file.url(),
            sha256: file.sha256,
            size: file.size,
        }
    }

    /// What its partial files are named after.
    pub(super) fn key(&self) -> Sha256 {
        self.sha256.unwrap_or_else(|| Sha256::of(self.url.as_str()))
    }

    pub(super) fn meter(&self, progress: &Arc<dyn Progress>) -> Meter {
        let (progress, name, size) = (progress.clone(), self.name.clone(), self.size.unwrap_or(0));
        Arc::new(move |position| progress.advance(&name, position, size))
    }
}

pub(super) struct Incoming<'a> {
    pub wanted: &'a DownloadRequest,
    road: FetchStrategy,
    /// Where unfinished bytes lie.
    partial: PathBuf,
    /// Whether its bytes may come from more than one response, and so from more than one state of the file.
    pieced: bool,
}

enum FetchStrategy {
    Local(PathBuf),
    Whole(TaskHandle<Result<()>>),
    Stream(Transfer, CentralDirectory),
}

impl<'a> Incoming<'a> {
    /// Starts on all of `wanted`, which will be read in this order.
    pub fn start(
        client: &Client,
        wanted: &[&'a DownloadRequest],
        folder: &Path,
        progress: &Arc<dyn Progress>,
    ) -> Result<Vec<Self>> {
        fs_err::create_dir_all(folder)?;
        let is_large = |wanted: &DownloadRequest| {
            wanted.size.is_none_or(|size| size >= LARGE) && net::local_path(&wanted.url).is_none()
        };
        let small: Vec<_> = wanted
            .iter()
            .map(|wanted| {
                (!is_large(wanted)).then(|| Self::whole(client, wanted, folder, progress))
            })
            .collect();
        let tables = client.block_on(join_all(wanted.iter().map(|wanted| async {
            if is_large(wanted) {
                RemoteWheel::open(&client.http, &wanted.url, wanted.size).await
            } else {
                Ok(None)
            }
        })));
        let mut batch = Batch::new();
        let choose = |((&wanted, small), table): (
            (&&'a DownloadRequest, Option<Self>),
            Result<Option<RemoteWheel>>,
        )| match (small, table) {
            (Some(small), _) => Ok(small),
            (_, Ok(Some(RemoteWheel { directory, .. }))) => {
                let partial = folder.join(format!("{}.pieces", wanted.key()));
                let transfer = batch.add(
                    client,
                    &wanted.url,
                    directory.size,
                    &partial,
                    wanted.meter(progress),
                );
                Ok(Self {
                    wanted,
                    road: FetchStrategy::Stream(transfer, directory),
                    partial,
                    pieced: true,
                })
            }
            (_, Ok(None)) => Ok(Self::whole(client, wanted, folder, progress)),
            (_, Err(error)) => Err(error.about_file(&wanted.name)),
        };
        wanted.iter().zip(small).zip(tables).map(choose).collect()
    }

    fn whole(
        client: &Client,
        wanted: &'a DownloadRequest,
        folder: &Path,
        progress: &Arc<dyn Progress>,
    ) -> Self {
        let partial = folder.join(format!("{}.whole", wanted.key()));
        if wanted.sha256.is_none() {
            // Nothing could tell whether old bytes still belong to this address.
            let _ = disk::remove(&partial);
        }
        let pieced = partial.exists();
        let road = net::local_path(&wanted.url).map_or_else(
            || {
                let (http, url, path, meter) = (
                    client.http.clone(),
                    wanted.url.clone(),
                    partial.clone(),
                    wanted.meter(progress),
                );
                FetchStrategy::Whole(client.spawn(async move {
                    http.download(&url, &path, CentralDirectory::LARGEST_WHEEL, meter)
                        .await
                }))
            },
            FetchStrategy::Local,
        );
        Self {
            wanted,
            road,
            partial,
            pieced,
        }
    }

    /// The bytes and the files that it unpacks to, as far as they can be known now.
    pub fn footprint(&self) -> (u64, u64) {
        let of = |directory: &CentralDirectory| {
            (directory.inflated_size(), directory.members.len() as u64)
        };
        let known = match &self.road {
            FetchStrategy::Stream(_, directory) => Some(of(directory)),
            FetchStrategy::Local(path) => fs_err::File::open(path)
                .ok()
                .and_then(|file| CentralDirectory::read_file(&file).ok())
                .as_ref()
                .map(of),
            FetchStrategy::Whole(_) => None,
        };
        known.unwrap_or((self.wanted.size.unwrap_or(0), 1))
    }

    /// Gives the wheel to `consume`, and checks its hash. If bytes from several responses do not add up, it starts
    /// over, once, with a plain download.
    pub fn read<T>(
        self,
        client: &Client,
        progress: &Arc<dyn Progress>,
        mut consume: impl FnMut(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
    ) -> Result<(T, Sha256)> {
        let (wanted, pieced, folder) = (self.wanted, self.pieced, self.partial.with_file_name(""));
        let outcome = match self.read_once(client, &mut consume) {
            Err(error) if pieced && is_about_the_bytes(&error) => {
                Self::whole(client, wanted, &folder, progress).read_once(client, &mut consume)
            }
            outcome => outcome,
        };
        progress.advance(
            &wanted.name,
            wanted.size.unwrap_or(0),
            wanted.size.unwrap_or(0),
        );
        outcome.map_err(|error| error.about_file(&wanted.name))
    }

    fn read_once<T>(
        self,
        client: &Client,
        consume: &mut impl FnMut(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
    ) -> Result<(T, Sha256)> {
        let mut verified = |directory: Result<CentralDirectory>, source: &mut dyn BufRead| {
            let mut source = Hashing::new(source);
            match directory.and_then(|directory| consume(&directory, &mut source)) {
                Err(error) if error.code != ErrorCode::BadWheel => Err(error),
                // A flipped byte usually breaks the inflater first, but the hash is the better explanation.
                outcome => {
                    let found = source.finish()?;
                    check_hash(self.wanted.sha256, found)?;
                    Ok((outcome?, found))
                }
            }
        };
        let mut from_file = |path: &Path| {
            let file = fs_err::File::open(path)?;
            verified(
                CentralDirectory::read_file(&file),
                &mut BufReader::with_capacity(256 << 10, file),
            )
        };
        let outcome = match self.road {
            FetchStrategy::Local(path) => from_file(&path),
            FetchStrategy::Whole(mut task) => client
                .block_on(task.finish())
                .flatten()
                .and_then(|()| from_file(&self.partial)),
            FetchStrategy::Stream(transfer, directory) => {
                verified(Ok(directory), &mut transfer.open(client))
            }
        };
        // What the network cut short is kept for the next run.
        if outcome.as_ref().err().is_none_or(|error| {
            is_about_the_bytes(error)
                || error.kind == ErrorKind::Input
                || error.code == ErrorCode::DiskFull
        }) {
            let _ = disk::remove(&self.partial);
        }
        outcome
    }
}

fn is_about_the_bytes(error: &Error) -> bool {
    matches!(
        error.code,
        ErrorCode::HashMismatch | ErrorCode::BadWheel | ErrorCode::Changed
    )
}

pub fn check_hash(expected: Option<Sha256>, found: Sha256) -> Result<()> {
    match expected {
        Some(expected) if expected != found => {
            Err(Error::system(ErrorCode::HashMismatch, format!("its sha256 is not the expected one\n\nexpected {expected}\nfound    {found}"))
                .hint("nothing of it was kept, so run the command again; if that fails too, the index serves another file under this name"))
        }
        _ => Ok(()),
    }
}
