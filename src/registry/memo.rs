use std::collections::HashMap;
use std::hash::Hash;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::Notify;

use crate::net::{Client, TaskHandle};

#[derive(Default)]
pub struct Arrivals {
    bell: Notify,
    under_way: AtomicUsize,
}

impl Arrivals {
    /// A solve for a build's environment runs inside another, and may have heard the bell that the outer one waits for.
    pub async fn next(&self) {
        if self.under_way.load(Ordering::SeqCst) > 0 {
            self.bell.notified().await;
        }
    }
}

type Slot<V> = (Arc<OnceLock<V>>, TaskHandle<()>);

/// Answers that are fetched in the background, each once.
pub struct OnceMap<K, V> {
    slots: Mutex<HashMap<K, Slot<V>>>,
    arrived: Arc<Arrivals>,
}

impl<K: Eq + Hash, V: Clone + Send + Sync + 'static> OnceMap<K, V> {
    /// `arrived` is told of each answer.
    pub fn new(arrived: &Arc<Arrivals>) -> Self {
        Self {
            slots: Mutex::default(),
            arrived: arrived.clone(),
        }
    }

    /// The answer, if it is here. The first call for a key starts the fetch.
    pub fn poll<F: Future<Output = V> + Send + 'static>(
        &self,
        client: &Client,
        key: K,
        fetch: impl FnOnce() -> F,
    ) -> Option<V> {
        let mut slots = self
            .slots
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner());
        let (slot, _) = slots.entry(key).or_insert_with(|| {
            let slot = Arc::new(OnceLock::new());
            let (filled, arrived, fetch) = (slot.clone(), self.arrived.clone(), fetch());
            arrived.under_way.fetch_add(1, Ordering::SeqCst);
            let task = client.spawn(async move {
                let _ = filled.set(fetch.await);
                arrived.under_way.fetch_sub(1, Ordering::SeqCst);
                arrived.bell.notify_one();
            });
            (slot, task)
        });
        slot.get().cloned()
    }
}
