//! Starts transfers that share what they learn of the link.

use std::path::Path;
use std::sync::Arc;

use tokio::sync::{mpsc, watch};
use url::Url;

use super::download::Download;
use super::reader::Transfer;
use crate::net::client::Client;
use crate::net::download::ProgressCallback;

/// How many blocks a direct transfer may be ahead of its reader.
const BLOCKS_IN_FLIGHT: usize = 12;

pub struct TransferGroup {
    link_is_slow: watch::Sender<bool>,
    transfers: u32,
}

impl TransferGroup {
    pub fn new() -> Self {
        Self {
            link_is_slow: watch::Sender::new(false),
            transfers: 0,
        }
    }

    /// Queues a file on a server that serves ranges. Add files in the order in which they will be
    /// read.
    pub fn add(
        &mut self,
        client: &Client,
        url: &Url,
        size: u64,
        partial_path: &Path,
        on_progress: ProgressCallback,
    ) -> Transfer {
        let http = client.http.clone();
        let download = Arc::new(Download::new(
            http,
            url.clone(),
            size,
            partial_path,
            on_progress,
        ));
        let (to_reader, direct_blocks) = mpsc::channel(BLOCKS_IN_FLIGHT);
        self.transfers += 1;
        let task = client.spawn({
            let download = download.clone();
            let link_is_slow = self.link_is_slow.clone();
            let read_order = self.transfers;
            async move { download.run(to_reader, link_is_slow, read_order).await }
        });
        Transfer::new(download, direct_blocks, task)
    }
}
