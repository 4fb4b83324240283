use std::collections::HashMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::{OnceCell, oneshot};

type Answer = Arc<OnceCell<Vec<SocketAddr>>>;

/// Looks each host up once. reqwest's own resolver needs a thread, and tokio panics when `ulimit -u` denies it one.
#[derive(Default)]
pub struct Resolver(Mutex<HashMap<String, Answer>>);

impl Resolve for Resolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        let answer = self
            .0
            .lock()
            .map(|mut known| known.entry(host.clone()).or_default().clone())
            .unwrap_or_default();
        Box::pin(async move {
            let addresses = answer.get_or_try_init(|| look_up(host)).await?;
            Ok(Box::new(addresses.clone().into_iter()) as Addrs)
        })
    }
}

async fn look_up(host: String) -> std::io::Result<Vec<SocketAddr>> {
    let ask = move || (host.as_str(), 0).to_socket_addrs().map(Iterator::collect);
    let (sender, receiver) = oneshot::channel();
    let in_thread = ask.clone();
    // A thread that cannot start drops the sender, and the look-up then blocks this one.
    let _ = std::thread::Builder::new()
        .stack_size(512 << 10)
        .spawn(move || drop(sender.send(in_thread())));
    receiver.await.unwrap_or_else(|_| ask())
}
