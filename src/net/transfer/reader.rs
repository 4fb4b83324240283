//! The side of a transfer that blocking code reads.

use std::io::{self, BufRead, Read};
use std::sync::Arc;
use std::task::Poll;

use bytes::{Buf, Bytes};
use fs_err::File;
use tokio::sync::mpsc::{self, error::TryRecvError};

use super::download::{BLOCK_SIZE, Download};
use super::partial;
use crate::error::Result;
use crate::net::client::{Client, TaskHandle};

/// A queued download. Dropping it stops the download.
pub struct Transfer {
    download: Arc<Download>,
    direct_blocks: mpsc::Receiver<Bytes>,
    _task: TaskHandle<()>,
}

impl Transfer {
    pub(super) fn new(
        download: Arc<Download>,
        direct_blocks: mpsc::Receiver<Bytes>,
        task: TaskHandle<()>,
    ) -> Self {
        Self {
            download,
            direct_blocks,
            _task: task,
        }
    }

    /// The file's bytes, in order. This starts the download, unless a slow link already has.
    pub fn open(self, client: &Client) -> impl BufRead {
        self.download.opened.notify_one();
        TransferReader {
            client,
            transfer: self,
            partial_file: None,
            block: Bytes::new(),
            position: 0,
        }
    }
}

struct TransferReader<'a> {
    client: &'a Client,
    transfer: Transfer,
    partial_file: Option<File>,
    block: Bytes,
    /// The offset after `block`.
    position: u64,
}

impl TransferReader<'_> {
    /// `None` once the direct transfer is over.
    fn next_direct_block(&mut self) -> Option<Bytes> {
        let blocks = &mut self.transfer.direct_blocks;
        match blocks.try_recv() {
            Ok(block) => Some(block),
            Err(TryRecvError::Empty) => self.client.block_on(blocks.recv()),
            Err(TryRecvError::Disconnected) => None,
        }
    }

    fn next_saved_block(&mut self) -> Result<Bytes> {
        let download = &self.transfer.download;
        let available = loop {
            match download.poll_available(self.position) {
                Poll::Ready(available) => break available?,
                Poll::Pending => self.client.block_on(download.advanced.notified()),
            }
        };
        if available == 0 {
            return Ok(Bytes::new());
        }
        let file = match &self.partial_file {
            Some(file) => file,
            None => self.partial_file.insert(download.open_partial_file()?),
        };
        let mut block = vec![0; available.min(BLOCK_SIZE as u64) as usize];
        partial::read_at(file, self.position, &mut block)?;
        Ok(block.into())
    }
}

impl BufRead for TransferReader<'_> {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.block.is_empty() && self.position < self.transfer.download.size {
            self.block = match self.next_direct_block() {
                Some(block) => block,
                None => self.next_saved_block()?,
            };
            self.position += self.block.len() as u64;
        }
        Ok(&self.block)
    }

    fn consume(&mut self, amount: usize) {
        self.block.advance(amount);
    }
}

impl Read for TransferReader<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.fill_buf()?.read(buffer)?;
        self.consume(read);
        Ok(read)
    }
}
