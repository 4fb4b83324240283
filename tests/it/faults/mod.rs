//! The installer under faults that a loopback server or the system injects.

mod disk;
mod interruptions;
mod limits;
mod network;
mod tls;

use crate::support::*;

/// Pseudo-random bytes. They repeat with a prime period, so a chunk in the wrong place shows.
fn noise(size: usize, mut seed: u64) -> Vec<u8> {
    let mut block = Vec::new();
    for _ in 0..4099 {
        seed = seed.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        block.push((seed >> 56) as u8);
    }
    let mut bytes = block.repeat(size / block.len() + 1);
    bytes.truncate(size);
    bytes
}

/// A wheel with a file `data` of this size.
fn large(spec: &str, mib: usize) -> Wheel {
    let wheel = Wheel::new(spec);
    let path = format!("{}/data", wheel.name);
    wheel.file(&path, noise(mib * MIB, 1))
}

/// A resolved project that needs one [`large`] wheel, `big`.
fn locked(mib: usize) -> (Server, Project) {
    let server = index([large("big 1", mib)]);
    let project = Project::needing(&server, "big");
    project.run("resolve").ok();
    server.forget();
    (server, project)
}

/// Whether `big` is installed, byte for byte.
fn is_intact(project: &Project, mib: usize) -> bool {
    std::fs::read(project.site().join("big/data")).is_ok_and(|bytes| bytes == noise(mib * MIB, 1))
}

/// How many times over the server has sent a wheel of this size: 1.0 is one download.
fn downloads(server: &Server, mib: usize) -> f64 {
    server.sent() as f64 / (mib * MIB) as f64
}
