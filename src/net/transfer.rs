//! A large file as an ordered stream, however it is fetched.
//!
//! A transfer starts *direct*: one connection feeds the reader, and nothing is kept. That is the least work when the
//! reader is the bottleneck. Once the network proves to be the slower of the two, every transfer of the batch turns
//! to *pieces*: ranges over several connections, into a spool on disk that the reader follows and a later run can
//! resume. A direct transfer that breaks does the same by itself.

use std::collections::VecDeque;
use std::io::{self, BufRead, Read};
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use bytes::{Buf, Bytes, BytesMut};
use futures_util::future::try_join_all;
use reqwest::Response;
use tokio::sync::{Notify, mpsc, watch};
use url::Url;

use super::http::{Http, cut_short};
use super::retry::Failure;
use super::spool::Spool;
use super::{Client, TaskHandle};
use crate::error::{Error, Result};

/// Is told how many bytes of a file have arrived.
pub type Meter = Arc<dyn Fn(u64) + Send + Sync>;

/// Bytes move between threads and onto the disk in blocks of about this size. TLS hands them over in 16 KiB.
const BLOCK: usize = 256 << 10;
/// The network is the bottleneck when the reader has not held it up for this long.
const STARVED: Duration = Duration::from_millis(400);
/// The start of a direct transfer is spooled too, so that nothing is lost if the link turns out to be slow.
const KEPT: u64 = 24 << 20;

/// Transfers that share what they learn of the link.
pub struct Batch {
    slow: watch::Sender<bool>,
    started: u32,
}

pub struct Transfer {
    shared: Arc<Shared>,
    direct: mpsc::Receiver<Bytes>,
    _task: TaskHandle<()>,
}

struct Shared {
    http: Arc<Http>,
    url: Url,
    size: u64,
    meter: Meter,
    state: Mutex<State>,
    opened: Notify,
    advanced: Notify,
}

struct State {
    spool: Spool,
    received: u64,
    outcome: Option<Result<()>>,
}

impl Batch {
    pub fn new() -> Self {
        Self {
            slow: watch::Sender::new(false),
            started: 0,
        }
    }

    /// Queues a file of a server that serves ranges. Queue them in the order in which they will be read.
    pub fn add(
        &mut self,
        client: &Client,
        url: &Url,
        size: u64,
        spool: &Path,
        meter: Meter,
    ) -> Transfer {
        let spool = Spool::new(spool, size);
        let state = Mutex::new(State {
            received: spool.bytes_held(),
            spool,
            outcome: None,
        });
        let (opened, advanced) = (Notify::new(), Notify::new());
        let shared = Arc::new(Shared {
            http: client.http.clone(),
            url: url.clone(),
            size,
            meter,
            state,
            opened,
            advanced,
        });
        let (sender, direct) = mpsc::channel(12);
        self.started += 1;
        let (worker, slow, rank) = (shared.clone(), self.slow.clone(), self.started);
        let task = client.spawn(async move {
            let outcome = worker.run(sender, slow, rank).await;
            worker.state().outcome = Some(outcome);
            worker.advanced.notify_one();
        });
        Transfer {
            shared,
            direct,
            _task: task,
        }
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    async fn run(
        &self,
        sender: mpsc::Sender<Bytes>,
        slow: watch::Sender<bool>,
        rank: u32,
    ) -> Result<()> {
        let mut news = slow.subscribe();
        let mut position = 0;
        tokio::select! {
            // Connections are handed out in the order asked for, so let those that are read sooner ask first.
            () = wait_until_slow(&mut news) => tokio::time::sleep(Duration::from_millis(2) * rank).await,
            () = self.opened.notified() => if self.state().received == 0 {
                tokio::select! {
                    () = wait_until_slow(&mut news) => {}
                    outcome = self.direct(&sender, &mut position, &slow) => if let Err(failure) = outcome {
                        self.http.retries(0).wait(failure, position).await?;
                    }
                }
            }
        }
        drop(sender);
        self.pieces(position).await
    }

    /// Feeds the reader until the file ends or the link proves slow. `position` is what the reader was given.
    async fn direct(
        &self,
        sender: &mpsc::Sender<Bytes>,
        position: &mut u64,
        slow: &watch::Sender<bool>,
    ) -> Result<(), Failure> {
        let _connection = self.http.connections.acquire().await;
        let mut response = self
            .http
            .open_range(&self.url, 0..self.size, self.size)
            .await?;
        let file = self.state().spool.open()?;
        let mut held_up = Instant::now();
        while *position < self.size {
            let block = self.block(&mut response, self.size - *position).await?;
            let was_full = sender.capacity() == 0;
            let Ok(slot) = sender.reserve().await else {
                break;
            };
            self.arrived((*position < KEPT).then_some(&file), *position, &block)?;
            *position += block.len() as u64;
            slot.send(block);
            if was_full {
                held_up = Instant::now();
            } else if held_up.elapsed() > STARVED {
                slow.send_replace(true);
                break;
            }
        }
        Ok(())
    }

    async fn pieces(&self, start: u64) -> Result<()> {
        let missing = self.state().spool.missing_from(start);
        // Half of the connections, so that the two largest files come in together.
        let lanes = missing.len().min(self.http.options.connections.div_ceil(2));
        let queue = Mutex::new(VecDeque::from(missing));
        let next = || queue.lock().ok()?.pop_front();
        let lane = |_| async {
            let _connection = self.http.connections.acquire().await;
            while let Some(mut range) = next() {
                let mut retries = self.http.retries(range.start);
                while let Err(failure) = self.piece(&mut range).await {
                    retries.wait(failure, range.start).await?;
                }
            }
            Ok::<(), Error>(())
        };
        try_join_all((0..lanes).map(lane)).await.map(drop)
    }

    async fn piece(&self, range: &mut Range<u64>) -> Result<(), Failure> {
        let mut response = self
            .http
            .open_range(&self.url, range.clone(), self.size)
            .await?;
        let file = self.state().spool.open()?;
        while !range.is_empty() {
            let block = self.block(&mut response, range.end - range.start).await?;
            self.arrived(Some(&file), range.start, &block)?;
            range.start += block.len() as u64;
        }
        Ok(())
    }

    /// The next bytes, `most` at most. What came before a failure is returned first; the failure then comes again.
    async fn block(&self, response: &mut Response, most: u64) -> Result<Bytes, Failure> {
        let most = usize::try_from(most).unwrap_or(usize::MAX);
        let mut block = BytesMut::new();
        let start = Instant::now();
        while block.len() < BLOCK.min(most)
            && (block.is_empty() || start.elapsed() < Duration::from_millis(50))
        {
            match self.http.chunk(&self.url, response).await {
                Ok(Some(chunk)) if block.is_empty() && chunk.len() >= BLOCK / 4 => {
                    return Ok(chunk.slice(..chunk.len().min(most)));
                }
                Ok(Some(chunk)) => {
                    block.reserve(BLOCK.saturating_sub(block.len()));
                    block.extend_from_slice(&chunk);
                }
                Ok(None) if block.is_empty() => return Err(cut_short(&self.url)),
                Err(failure) if block.is_empty() => return Err(failure),
                _ => break,
            }
        }
        block.truncate(most);
        Ok(block.freeze())
    }

    fn arrived(&self, spool: Option<&fs_err::File>, position: u64, block: &[u8]) -> io::Result<()> {
        if let Some(file) = spool {
            Spool::write(file, position, block)?;
            self.state()
                .spool
                .mark(file, position..position + block.len() as u64)?;
            self.advanced.notify_one();
        }
        let mut state = self.state();
        state.received += block.len() as u64;
        (self.meter)(state.received.min(self.size));
        Ok(())
    }
}

async fn wait_until_slow(news: &mut watch::Receiver<bool>) {
    let _ = news.wait_for(|&slow| slow).await;
}

impl Transfer {
    pub fn open(self, client: &Client) -> impl BufRead {
        self.shared.opened.notify_one();
        Reader {
            client,
            transfer: self,
            file: None,
            block: Bytes::new(),
            position: 0,
        }
    }
}

struct Reader<'a> {
    client: &'a Client,
    transfer: Transfer,
    file: Option<fs_err::File>,
    block: Bytes,
    /// The offset after `block`.
    position: u64,
}

impl Reader<'_> {
    fn next_block(&mut self) -> Result<Bytes> {
        let Transfer { shared, direct, .. } = &mut self.transfer;
        match direct.try_recv() {
            Ok(block) => return Ok(block),
            Err(mpsc::error::TryRecvError::Empty) => {
                if let Some(block) = self.client.block_on(direct.recv()) {
                    return Ok(block);
                }
            }
            Err(mpsc::error::TryRecvError::Disconnected) => {}
        }
        let ready = loop {
            let state = shared.state();
            match (state.spool.ready_at(self.position), state.outcome.clone()) {
                (0, None) => drop(state),
                (0, Some(outcome)) => return outcome.map(|()| Bytes::new()),
                (ready, _) => break ready,
            }
            self.client.block_on(shared.advanced.notified());
        };
        let file = match &self.file {
            Some(file) => file,
            None => self.file.insert(shared.state().spool.open()?),
        };
        let mut block = vec![0; ready.min(BLOCK as u64) as usize];
        Spool::read(file, self.position, &mut block)?;
        Ok(block.into())
    }
}

impl BufRead for Reader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.block.is_empty() && self.position < self.transfer.shared.size {
            self.block = self.next_block()?;
            self.position += self.block.len() as u64;
        }
        Ok(&self.block)
    }

    fn consume(&mut self, amount: usize) {
        self.block.advance(amount);
    }
}

impl Read for Reader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
