//! Host name look-ups that work even when no thread can be started.

use std::collections::HashMap;
use std::net::{SocketAddr, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::{io, thread};

use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use tokio::sync::{OnceCell, oneshot};

const LOOKUP_STACK_SIZE: usize = 512 << 10;

type Addresses = Arc<OnceCell<Vec<SocketAddr>>>;

/// Looks each host up once. reqwest's own resolver needs a thread, and tokio panics when
/// `ulimit -u` denies it one.
#[derive(Default)]
pub struct DnsResolver {
    by_host: Mutex<HashMap<String, Addresses>>,
}

impl Resolve for DnsResolver {
    fn resolve(&self, name: Name) -> Resolving {
        let host = name.as_str().to_owned();
        let cached = match self.by_host.lock() {
            Ok(mut by_host) => by_host.entry(host.clone()).or_default().clone(),
            Err(_) => Addresses::default(),
        };
        Box::pin(async move {
            let addresses = cached.get_or_try_init(|| look_up(host)).await?;
            Ok(Box::new(addresses.clone().into_iter()) as Addrs)
        })
    }
}

async fn look_up(host: String) -> io::Result<Vec<SocketAddr>> {
    let (sender, receiver) = oneshot::channel();
    let host_for_thread = host.clone();
    let builder = thread::Builder::new().stack_size(LOOKUP_STACK_SIZE);
    let _ = builder.spawn(move || {
        let _ = sender.send(look_up_blocking(&host_for_thread));
    });
    // A thread that cannot start drops the sender, and the look-up then blocks this one.
    receiver.await.unwrap_or_else(|_| look_up_blocking(&host))
}

fn look_up_blocking(host: &str) -> io::Result<Vec<SocketAddr>> {
    Ok((host, 0).to_socket_addrs()?.collect())
}
