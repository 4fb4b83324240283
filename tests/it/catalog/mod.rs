//! What gpuenv knows about GPU wheels: by scanning them, and from the catalog.

mod extensions;
mod families;
mod inspect;
mod same_lock;
mod scans;
mod source_packages;
mod unknown_wheels;
mod updates;

use crate::support::{Server, Wheel};

/// A package that the catalog does not know. Only its older release runs on a V100.
fn fast_cuda_index() -> Server {
    Server::with([
        Wheel::with_kernels("fast-cuda 1", "70 80"),
        Wheel::with_kernels("fast-cuda 2", "80 90"),
    ])
}
