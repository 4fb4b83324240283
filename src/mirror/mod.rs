//! A static copy of all that a lock or a site needs, for machines that cannot reach the indexes.
//!
//! A mirror is a PEP 503 tree that works as a folder, or behind any web server. Beside each file
//! lies a small hidden record of it. The pages are written from those records and from nothing
//! else, so runs for different locks add up. `docs/clusters.md` shows the layout.

mod contents;
mod directory;
mod packages;
mod pages;
mod pythons;
mod site;
mod tools;
mod v1;
mod write;

pub use site::{Site, VariantSpec};
pub use write::{MirrorReport, MirrorRequest, write_mirror};
