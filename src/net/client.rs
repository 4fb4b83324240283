//! The runtime on which requests run, and the way into it from blocking code.

use std::sync::Arc;

use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;

use super::http::{ClientOptions, Http};
use crate::error::{Error, ErrorCode, Result};

pub struct Client {
    runtime: Runtime,
    pub http: Arc<Http>,
}

impl Client {
    pub fn new(options: ClientOptions) -> Result<Self> {
        let runtime = Builder::new_current_thread().enable_all().build()?;
        Ok(Self {
            runtime,
            http: Arc::new(Http::new(options)),
        })
    }

    /// A client that can read `file://` URLs and nothing else.
    #[cfg(test)]
    pub fn offline() -> Self {
        let options = ClientOptions {
            offline: true,
            timeout: std::time::Duration::from_secs(1),
            retries: 0,
            connections: 1,
            credentials: Default::default(),
            certificates: None,
        };
        Self::new(options).unwrap()
    }

    pub fn block_on<T>(&self, future: impl Future<Output = T>) -> T {
        self.runtime.block_on(future)
    }

    /// Queues `future`. It advances only while some thread is in [`Self::block_on`].
    pub fn spawn<T: Send + 'static>(
        &self,
        future: impl Future<Output = T> + Send + 'static,
    ) -> TaskHandle<T> {
        TaskHandle(self.runtime.spawn(future))
    }
}

/// Work on the runtime, which stops when this is dropped.
pub struct TaskHandle<T>(JoinHandle<T>);

impl<T> TaskHandle<T> {
    pub async fn finish(&mut self) -> Result<T> {
        let joined = (&mut self.0).await;
        joined.map_err(|error| Error::system(ErrorCode::Network, error.to_string()))
    }
}

impl<T> Drop for TaskHandle<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}
