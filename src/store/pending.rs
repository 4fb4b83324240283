//! Wheels that are being fetched, each by the cheapest strategy that its size and server allow.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use futures_util::future::join_all;

use super::download::READ_BUFFER_SIZE;
use super::request::DownloadRequest;
use super::v1;
use crate::disk;
use crate::error::{Error, ErrorCode, ErrorKind, Result};
use crate::model::Sha256;
use crate::net::{self, Client, Http, TaskHandle, Transfer, TransferGroup};
use crate::progress::Progress;
use crate::wheel::{CentralDirectory, HashingReader, RemoteWheel};

/// A smaller wheel is downloaded before it is opened. For a larger one it pays to ask for its
/// central directory first, since it can then be unpacked as it arrives.
const MIN_STREAMED_SIZE: u64 = 8 << 20;

pub struct PendingWheel<'a> {
    pub request: &'a DownloadRequest,
    strategy: FetchStrategy,
    /// Where its unfinished bytes are kept.
    partial: PathBuf,
    /// Whether its bytes may come from several responses, and so from several versions of the file.
    may_be_mixed: bool,
}

enum FetchStrategy {
    /// It is on this machine, and is read where it is.
    Local(PathBuf),
    /// It is downloaded into the partial file, and then read from there.
    Download(TaskHandle<Result<()>>),
    /// It is read as it arrives.
    Stream(Transfer, CentralDirectory),
}

/// The room on disk that a wheel takes once it is unpacked.
pub struct Footprint {
    pub bytes: u64,
    pub files: u64,
}

/// What was made of a wheel's bytes, with the hash that vouches for it.
pub struct Hashed<T> {
    pub value: T,
    pub sha256: Sha256,
}

impl<'a> PendingWheel<'a> {
    /// Starts on all of `requests`, which will be read in this order. Partial files go in `folder`.
    pub fn start_all(
        client: &Client,
        requests: &[&'a DownloadRequest],
        folder: &Path,
        progress: &Arc<dyn Progress>,
    ) -> Result<Vec<Self>> {
        fs_err::create_dir_all(folder)?;
        // The small wheels download while the directories of the large ones are fetched.
        let mut started = Vec::with_capacity(requests.len());
        for request in requests {
            if is_worth_streaming(request) {
                started.push(None);
            } else {
                started.push(Some(Self::start_whole(client, request, folder, progress)));
            }
        }
        let directories = requests
            .iter()
            .map(|request| fetch_directory(&client.http, request));
        let directories = client.block_on(join_all(directories));

        let mut group = TransferGroup::new();
        let mut wheels = Vec::with_capacity(requests.len());
        for ((&request, started), directory) in requests.iter().zip(started).zip(directories) {
            let wheel = match (started, directory?) {
                (Some(wheel), _) => wheel,
                (None, Some(directory)) => {
                    Self::start_stream(client, &mut group, request, directory, folder, progress)
                }
                (None, None) => Self::start_whole(client, request, folder, progress),
            };
            wheels.push(wheel);
        }
        Ok(wheels)
    }

    fn start_stream(
        client: &Client,
        group: &mut TransferGroup,
        request: &'a DownloadRequest,
        directory: CentralDirectory,
        folder: &Path,
        progress: &Arc<dyn Progress>,
    ) -> Self {
        let partial = request.partial_path(folder, v1::PIECES_EXTENSION);
        let on_progress = request.progress_callback(progress);
        let transfer = group.add(client, &request.url, directory.size, &partial, on_progress);
        Self {
            request,
            strategy: FetchStrategy::Stream(transfer, directory),
            partial,
            may_be_mixed: true,
        }
    }

    /// For a wheel that is read only once all of it is on this machine.
    fn start_whole(
        client: &Client,
        request: &'a DownloadRequest,
        folder: &Path,
        progress: &Arc<dyn Progress>,
    ) -> Self {
        let partial = request.partial_path(folder, v1::WHOLE_EXTENSION);
        if request.sha256.is_none() {
            // Nothing could tell whether the old bytes still belong to this URL.
            let _ = disk::remove(&partial);
        }
        let is_resumed = partial.exists();
        let strategy = match net::local_path(&request.url) {
            Some(path) => FetchStrategy::Local(path),
            None => FetchStrategy::Download(spawn_download(client, request, &partial, progress)),
        };
        Self {
            request,
            strategy,
            partial,
            may_be_mixed: is_resumed,
        }
    }

    /// Without its directory at hand, a wheel counts as one file of its own size.
    pub fn footprint(&self) -> Footprint {
        let known = match &self.strategy {
            FetchStrategy::Stream(_, directory) => Some(unpacked_footprint(directory)),
            FetchStrategy::Local(path) => local_directory(path).as_ref().map(unpacked_footprint),
            FetchStrategy::Download(_) => None,
        };
        known.unwrap_or(Footprint {
            bytes: self.request.size.unwrap_or(0),
            files: 1,
        })
    }

    /// Gives the wheel to `consume`, and checks its hash. If bytes from several responses do not
    /// add up, it starts over, once, with a plain download.
    pub fn read<T>(
        self,
        client: &Client,
        progress: &Arc<dyn Progress>,
        consume: impl Fn(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
    ) -> Result<Hashed<T>> {
        let request = self.request;
        let may_be_mixed = self.may_be_mixed;
        let folder = self.partial.with_file_name("");
        let outcome = match self.read_once(client, &consume) {
            Err(error) if may_be_mixed && means_wrong_bytes(&error) => {
                Self::start_whole(client, request, &folder, progress).read_once(client, &consume)
            }
            outcome => outcome,
        };
        let size = request.size.unwrap_or(0);
        progress.advance(&request.name, size, size);
        outcome.map_err(|error| error.about_file(&request.name))
    }

    fn read_once<T>(
        self,
        client: &Client,
        consume: &impl Fn(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
    ) -> Result<Hashed<T>> {
        let outcome = match self.strategy {
            FetchStrategy::Local(path) => read_file(self.request, &path, consume),
            FetchStrategy::Download(mut task) => {
                let downloaded = client.block_on(task.finish()).flatten();
                downloaded.and_then(|()| read_file(self.request, &self.partial, consume))
            }
            FetchStrategy::Stream(transfer, directory) => {
                let stream = &mut transfer.open(client);
                read_and_hash(self.request, stream, |source| consume(&directory, source))
            }
        };
        if !outcome.as_ref().is_err_and(is_worth_resuming) {
            let _ = disk::remove(&self.partial);
        }
        outcome
    }
}

fn is_worth_streaming(request: &DownloadRequest) -> bool {
    let may_be_large = request.size.is_none_or(|size| size >= MIN_STREAMED_SIZE);
    may_be_large && net::local_path(&request.url).is_none()
}

/// `None` for a wheel that is not worth streaming, or whose server sends only whole files.
async fn fetch_directory(
    http: &Http,
    request: &DownloadRequest,
) -> Result<Option<CentralDirectory>> {
    if !is_worth_streaming(request) {
        return Ok(None);
    }
    let remote = RemoteWheel::open(http, &request.url, request.size).await;
    let remote = remote.map_err(|error| error.about_file(&request.name))?;
    Ok(remote.map(|remote| remote.directory))
}

fn spawn_download(
    client: &Client,
    request: &DownloadRequest,
    partial: &Path,
    progress: &Arc<dyn Progress>,
) -> TaskHandle<Result<()>> {
    let http = client.http.clone();
    let url = request.url.clone();
    let partial = partial.to_owned();
    let on_progress = request.progress_callback(progress);
    let limit = CentralDirectory::MAX_WHEEL_SIZE;
    client.spawn(async move { net::download_to(&http, &url, &partial, limit, on_progress).await })
}

fn local_directory(wheel: &Path) -> Option<CentralDirectory> {
    CentralDirectory::read_file(&fs_err::File::open(wheel).ok()?).ok()
}

fn unpacked_footprint(directory: &CentralDirectory) -> Footprint {
    Footprint {
        bytes: directory.inflated_size(),
        files: directory.members.len() as u64,
    }
}

fn read_file<T>(
    request: &DownloadRequest,
    path: &Path,
    consume: &impl Fn(&CentralDirectory, &mut dyn BufRead) -> Result<T>,
) -> Result<Hashed<T>> {
    let file = fs_err::File::open(path)?;
    let directory = CentralDirectory::read_file(&file);
    let reader = &mut BufReader::with_capacity(READ_BUFFER_SIZE, file);
    read_and_hash(request, reader, |source| consume(&directory?, source))
}

fn read_and_hash<T>(
    request: &DownloadRequest,
    source: &mut dyn BufRead,
    consume: impl FnOnce(&mut dyn BufRead) -> Result<T>,
) -> Result<Hashed<T>> {
    let mut source = HashingReader::new(source);
    let outcome = match consume(&mut source) {
        Err(error) if error.code != ErrorCode::BadWheel => return Err(error),
        // A flipped byte usually breaks the inflater first, but the hash is the better explanation.
        outcome => outcome,
    };
    let sha256 = source.finish()?;
    request.check_hash(sha256)?;
    Ok(Hashed {
        value: outcome?,
        sha256,
    })
}

fn means_wrong_bytes(error: &Error) -> bool {
    matches!(
        error.code,
        ErrorCode::HashMismatch | ErrorCode::BadWheel | ErrorCode::Changed
    )
}

/// What the network cut short is kept for the next run, but not on a disk that is full.
fn is_worth_resuming(error: &Error) -> bool {
    !means_wrong_bytes(error) && error.kind != ErrorKind::Input && error.code != ErrorCode::DiskFull
}
