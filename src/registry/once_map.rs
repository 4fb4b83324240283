//! Values that are fetched in the background, each once.

use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::task::Poll;

use tokio::sync::Notify;

use crate::net::{Client, TaskHandle};

/// The fetches that are under way, in any number of maps.
#[derive(Default)]
pub struct InFlight {
    finished: Notify,
    count: AtomicUsize,
}

impl InFlight {
    /// Waits until one more fetch has finished, and not at all if none is under way. The solve for
    /// a build's environment runs inside another solve, and may have used up the notification that
    /// the outer one would wait for.
    pub async fn wait_for_one(&self) {
        if self.count.load(Ordering::SeqCst) > 0 {
            self.finished.notified().await;
        }
    }

    fn start(&self) {
        self.count.fetch_add(1, Ordering::SeqCst);
    }

    fn finish(&self) {
        self.count.fetch_sub(1, Ordering::SeqCst);
        self.finished.notify_one();
    }
}

struct Slot<V> {
    value: Arc<OnceLock<V>>,
    _task: TaskHandle<()>,
}

pub struct OnceMap<K, V> {
    slots: Mutex<HashMap<K, Slot<V>>>,
    in_flight: Arc<InFlight>,
}

impl<K: Eq + Hash, V: Clone + Send + Sync + 'static> OnceMap<K, V> {
    pub fn new(in_flight: Arc<InFlight>) -> Self {
        Self {
            slots: Mutex::default(),
            in_flight,
        }
    }

    /// The first call for a key starts `fetch`.
    pub fn poll<F: Future<Output = V> + Send + 'static>(
        &self,
        client: &Client,
        key: K,
        fetch: impl FnOnce() -> F,
    ) -> Poll<V> {
        let mut slots = self.slots.lock().unwrap_or_else(PoisonError::into_inner);
        let slot = slots
            .entry(key)
            .or_insert_with(|| self.spawn(client, fetch()));
        match slot.value.get() {
            Some(value) => Poll::Ready(value.clone()),
            None => Poll::Pending,
        }
    }

    fn spawn(&self, client: &Client, fetch: impl Future<Output = V> + Send + 'static) -> Slot<V> {
        let value = Arc::new(OnceLock::new());
        self.in_flight.start();
        let task = client.spawn({
            let value = value.clone();
            let in_flight = self.in_flight.clone();
            async move {
                let _ = value.set(fetch.await);
                in_flight.finish();
            }
        });
        Slot { value, _task: task }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn only_the_first_poll_of_a_key_fetches() {
        let client = Client::offline();
        let in_flight = Arc::new(InFlight::default());
        let map = OnceMap::new(in_flight.clone());
        assert_eq!(map.poll(&client, "key", || async { 1 }), Poll::Pending);
        client.block_on(in_flight.wait_for_one());
        assert_eq!(map.poll(&client, "key", || async { 2 }), Poll::Ready(1));
    }

    #[test]
    fn with_nothing_in_flight_there_is_no_waiting() {
        assert!(InFlight::default().wait_for_one().now_or_never().is_some());
    }
}
