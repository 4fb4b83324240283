//! The side of a transfer that talks to the server.

use std::collections::VecDeque;
use std::io;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::task::Poll;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use fs_err::File;
use futures_util::future::try_join_all;
use reqwest::{Response, StatusCode};
use tokio::sync::{Notify, mpsc, watch};
use url::Url;

use super::partial::{self, PartialFile};
use crate::error::{Error, ErrorCode, Result};
use crate::net::download::ProgressCallback;
use crate::net::errors;
use crate::net::headers::{self, ContentRange};
use crate::net::http::{ClientKind, Http};
use crate::net::retry::Failure;
use crate::net::urls::display_url;

/// Bytes move between threads and onto the disk in blocks of about this size. TLS hands them over
/// in chunks of 16 KiB.
pub const BLOCK_SIZE: usize = 256 << 10;
/// A chunk of this size is passed on as it is, and not copied into a block.
const LARGE_CHUNK: usize = BLOCK_SIZE / 4;
/// On a slow link, a block that is not full is passed on after this long.
const MAX_BLOCK_DELAY: Duration = Duration::from_millis(50);
/// The network is the bottleneck when the reader has not held it up for this long.
const SLOW_LINK_AFTER: Duration = Duration::from_millis(400);
/// This much of a direct transfer is saved too, so that nothing is lost if the link proves slow.
const SAVED_PREFIX: u64 = 24 << 20;
/// Connections are handed out in the order asked for, so each transfer of a group asks this much
/// later than the one that is read before it.
const STAGGER: Duration = Duration::from_millis(2);

/// One file's download, shared by the task that runs it and the thread that reads it.
pub struct Download {
    http: Arc<Http>,
    url: Url,
    pub size: u64,
    on_progress: ProgressCallback,
    state: Mutex<DownloadState>,
    /// The reader has started.
    pub opened: Notify,
    /// More bytes are on disk, or the download is over.
    pub advanced: Notify,
}

struct DownloadState {
    partial: PartialFile,
    /// The bytes that have arrived, whether they were saved or not.
    received: u64,
    outcome: Option<Result<()>>,
}

impl Download {
    pub fn new(
        http: Arc<Http>,
        url: Url,
        size: u64,
        partial_path: &Path,
        on_progress: ProgressCallback,
    ) -> Self {
        let partial = PartialFile::resume(partial_path, size);
        let state = DownloadState {
            received: partial.bytes_saved(),
            partial,
            outcome: None,
        };
        Self {
            http,
            url,
            size,
            on_progress,
            state: Mutex::new(state),
            opened: Notify::new(),
            advanced: Notify::new(),
        }
    }

    pub fn open_partial_file(&self) -> io::Result<File> {
        self.state().partial.open()
    }

    /// How many bytes are on disk at `position`. That is 0 only once the download is over.
    pub fn poll_available(&self, position: u64) -> Poll<Result<u64>> {
        let state = self.state();
        match (state.partial.available_at(position), &state.outcome) {
            (0, None) => Poll::Pending,
            (0, Some(Err(error))) => Poll::Ready(Err(error.clone())),
            (available, _) => Poll::Ready(Ok(available)),
        }
    }

    /// Fetches the file. `read_order` is 1 for the file that is read first.
    pub async fn run(
        &self,
        to_reader: mpsc::Sender<Bytes>,
        link_is_slow: watch::Sender<bool>,
        read_order: u32,
    ) {
        let outcome = self.fetch(to_reader, &link_is_slow, read_order).await;
        self.state().outcome = Some(outcome);
        self.advanced.notify_one();
    }

    fn state(&self) -> MutexGuard<'_, DownloadState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn fetch(
        &self,
        to_reader: mpsc::Sender<Bytes>,
        link_is_slow: &watch::Sender<bool>,
        read_order: u32,
    ) -> Result<()> {
        let mut delivered = 0;
        tokio::select! {
            () = until_slow(link_is_slow) => tokio::time::sleep(STAGGER * read_order).await,
            () = self.opened.notified() => {
                delivered = self.try_direct(&to_reader, link_is_slow).await?;
            }
        }
        // Closing the channel sends the reader on to the partial file.
        drop(to_reader);
        self.fetch_pieces(delivered).await
    }

    /// Streams for as long as that is the best way. Returns how many bytes the reader was given.
    async fn try_direct(
        &self,
        to_reader: &mpsc::Sender<Bytes>,
        link_is_slow: &watch::Sender<bool>,
    ) -> Result<u64> {
        let is_resumed = self.state().received > 0;
        if is_resumed {
            return Ok(0);
        }
        let mut delivered = 0;
        let outcome = tokio::select! {
            () = until_slow(link_is_slow) => Ok(()),
            outcome = self.stream_direct(to_reader, &mut delivered, link_is_slow) => outcome,
        };
        if let Err(failure) = outcome {
            self.http.retries(0).wait(failure, delivered).await?;
        }
        Ok(delivered)
    }

    /// Feeds the reader until the file ends or the link proves slow.
    async fn stream_direct(
        &self,
        to_reader: &mpsc::Sender<Bytes>,
        delivered: &mut u64,
        link_is_slow: &watch::Sender<bool>,
    ) -> Result<(), Failure> {
        let _connection = self.http.connections.acquire().await;
        let mut response = self.request(0..self.size).await?;
        let file = self.open_partial_file()?;
        let mut last_held_up = Instant::now();
        while *delivered < self.size {
            let block = self
                .next_block(&mut response, self.size - *delivered)
                .await?;
            let reader_is_behind = to_reader.capacity() == 0;
            // This future may be dropped at any `await`. With the room reserved first, a block is
            // either saved, counted and sent, or none of these.
            let Ok(permit) = to_reader.reserve().await else {
                break;
            };
            if *delivered < SAVED_PREFIX {
                self.save(&file, *delivered, &block)?;
            }
            self.report_received(&block);
            *delivered += block.len() as u64;
            permit.send(block);
            if reader_is_behind {
                last_held_up = Instant::now();
            } else if last_held_up.elapsed() > SLOW_LINK_AFTER {
                link_is_slow.send_replace(true);
                break;
            }
        }
        Ok(())
    }

    /// Saves all that is missing from `start` on.
    async fn fetch_pieces(&self, start: u64) -> Result<()> {
        let missing = self.state().partial.missing_from(start);
        // Half of the connections, so that the two largest files come in together.
        let connections = missing.len().min(self.http.max_connections().div_ceil(2));
        let queue = Mutex::new(VecDeque::from(missing));
        try_join_all((0..connections).map(|_| self.drain_queue(&queue))).await?;
        Ok(())
    }

    /// Fetches one piece after another, over one connection.
    async fn drain_queue(&self, queue: &Mutex<VecDeque<Range<u64>>>) -> Result<()> {
        let next_piece = || queue.lock().ok()?.pop_front();
        let _connection = self.http.connections.acquire().await;
        while let Some(mut missing) = next_piece() {
            let mut retries = self.http.retries(missing.start);
            while let Err(failure) = self.fetch_piece(&mut missing).await {
                retries.wait(failure, missing.start).await?;
            }
        }
        Ok(())
    }

    /// Shrinks `missing` as its bytes are saved, so that a retry asks only for the rest.
    async fn fetch_piece(&self, missing: &mut Range<u64>) -> Result<(), Failure> {
        let mut response = self.request(missing.clone()).await?;
        let file = self.open_partial_file()?;
        while !missing.is_empty() {
            let block = self
                .next_block(&mut response, missing.end - missing.start)
                .await?;
            self.save(&file, missing.start, &block)?;
            self.report_received(&block);
            missing.start += block.len() as u64;
        }
        Ok(())
    }

    /// The server is known to serve ranges, so any other answer means that the file was replaced.
    async fn request(&self, range: Range<u64>) -> Result<Response, Failure> {
        let last = Some(range.end - 1);
        let response = self
            .http
            .get_range(ClientKind::Bulk, &self.url, range.start, last)
            .await?;
        let is_whole_file = range == (0..self.size)
            && response.status() == StatusCode::OK
            && response.content_length() == Some(self.size);
        let expected = ContentRange {
            start: range.start,
            file_size: self.size,
        };
        if is_whole_file || headers::content_range(response.headers()) == Some(expected) {
            return Ok(response);
        }
        let message = format!("{} changed during the download", display_url(&self.url));
        Err(Error::system(ErrorCode::Changed, message).into())
    }

    /// The next bytes, up to `limit`. Those that came before a failure are returned first, and the
    /// next call then fails.
    async fn next_block(&self, response: &mut Response, limit: u64) -> Result<Bytes, Failure> {
        let limit = usize::try_from(limit).unwrap_or(usize::MAX);
        let started = Instant::now();
        let mut block = BytesMut::new();
        while block.len() < BLOCK_SIZE.min(limit)
            && (block.is_empty() || started.elapsed() < MAX_BLOCK_DELAY)
        {
            let chunk = match self.http.chunk(&self.url, response).await {
                Ok(Some(chunk)) => chunk,
                _ if !block.is_empty() => break,
                Ok(None) => return Err(Failure::transient(errors::cut_short(&self.url))),
                Err(failure) => return Err(failure),
            };
            if block.is_empty() && chunk.len() >= LARGE_CHUNK {
                return Ok(chunk.slice(..chunk.len().min(limit)));
            }
            block.reserve(BLOCK_SIZE.saturating_sub(block.len()));
            block.extend_from_slice(&chunk);
        }
        block.truncate(limit);
        Ok(block.freeze())
    }

    fn save(&self, file: &File, position: u64, block: &[u8]) -> io::Result<()> {
        partial::write_at(file, position, block)?;
        let written = position..position + block.len() as u64;
        self.state().partial.mark_saved(file, written)?;
        self.advanced.notify_one();
        Ok(())
    }

    fn report_received(&self, block: &[u8]) {
        let mut state = self.state();
        state.received += block.len() as u64;
        (self.on_progress)(state.received.min(self.size));
    }
}

async fn until_slow(link_is_slow: &watch::Sender<bool>) {
    let _ = link_is_slow.subscribe().wait_for(|&is_slow| is_slow).await;
}
