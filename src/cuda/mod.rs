//! Capabilities, drivers, toolkits, and whether a piece of GPU code runs on a GPU. No I/O.

mod arch;
mod capability;
mod code;
mod driver;
mod toolkit;

pub use arch::{Arch, ArchSet, Suffix};
pub use capability::Capability;
pub use code::{GpuCode, IncompatibleCode, Runs};
pub use driver::Driver;
pub use toolkit::{PtxVersion, Toolkit};

/// Reads `8.6`.
fn major_minor(text: &str) -> Option<(u8, u8)> {
    let (major, minor) = text.split_once('.')?;
    Some((major.parse().ok()?, minor.parse().ok()?))
}
