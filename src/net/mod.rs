//! HTTP and `file://`: retries, ranges, revalidation, credentials, proxies and the system's certificates.
//!
//! One single-threaded runtime does all network I/O, driven by whichever thread is waiting on it.

mod credentials;
mod dns;
mod http;
mod page;
mod range;
mod retry;
mod spool;
mod transfer;
mod whole;

use std::sync::Arc;

pub use credentials::Credentials;
pub use http::{ClientOptions, Http};
pub use page::{Freshness, Page};
pub use range::{Reply, Span};
pub use transfer::{Batch, Meter, Transfer};

use crate::error::{ErrorCode, Result};

pub struct Client {
    runtime: tokio::runtime::Runtime,
    pub http: Arc<Http>,
}

impl Client {
    pub fn new(options: ClientOptions) -> Result<Self> {
        let runtime = tokio::runtime::Builder::new_current_thread()
            .enable_all()
            .build()?;
        Ok(Self {
            runtime,
            http: Arc::new(Http::new(options)),
        })
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    pub fn spawn<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> TaskHandle<T> {
        TaskHandle(self.runtime.spawn(future))
    }
}

/// Work on the runtime, which stops when this is dropped.
pub struct TaskHandle<T>(tokio::task::JoinHandle<T>);

impl<T> TaskHandle<T> {
    pub async fn finish(&mut self) -> Result<T> {
        (&mut self.0)
            .await
            .map_err(|error| crate::error::Error::system(ErrorCode::Network, error.to_string()))
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// The path of a `file://` address.
pub fn local_path(url: &url::Url) -> Option<std::path::PathBuf> {
    (url.scheme() == "file")
        .then(|| url.to_file_path().ok())
        .flatten()
}

/// An address as it may be shown: a query can hold a token.
pub fn display_url(url: &url::Url) -> String {
    match local_path(url) {
        Some(path) => path.display().to_string(),
        None => format!("{}{}", url.origin().ascii_serialization(), url.path()),
    }
}

/// The last part of an address, decoded.
pub fn file_name(link: &str) -> String {
    let path = link.split(['#', '?']).next().unwrap_or_default();
    percent_encoding::percent_decode_str(path.rsplit('/').next().unwrap_or_default())
        .decode_utf8_lossy()
        .into_owned()
}
