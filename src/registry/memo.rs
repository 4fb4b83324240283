use std::collections::HashMap;
use std::hash::Hash;
use std::sync::{Arc, Mutex, OnceLock};

use tokio::sync::Notify;

use crate::net::{Client, Task};

/// Answers that are fetched in the background, each once.
pub struct Memo<K, V> {
    slots: Mutex<HashMap<K, (Arc<OnceLock<V>>, Task<()>)>>,
    arrived: Arc<Notify>,
}

impl<K: Eq + Hash, V: Clone + Send + Sync + 'static> Memo<K, V> {
    /// `arrived` is told of each answer.
    pub fn new(arrived: &Arc<Notify>) -> Self {
        Self { slots: Mutex::default(), arrived: arrived.clone() }
    }

    /// The answer, if it is here. The first call for a key starts the fetch.
    pub fn poll<F: Future<Output = V> + Send + 'static>(
        &self,
        client: &Client,
        key: K,
        fetch: impl FnOnce() -> F,
    ) -> Option<V> {
        let mut slots = self.slots.lock().unwrap_or_else(|poisoned| poisoned.into_inner());
        let (slot, _) = slots.entry(key).or_insert_with(|| {
            let slot = Arc::new(OnceLock::new());
            let (filled, arrived, fetch) = (slot.clone(), self.arrived.clone(), fetch());
            let task = client.spawn(async move {
                let _ = filled.set(fetch.await);
                arrived.notify_one();
            });
            (slot, task)
        });
        slot.get().cloned()
    }
}
