//! What gpuenv knows about packages and GPUs before it asks an index.
//!
//! The catalog is the data in `index/`, which is compiled in: the rules for packages, the GPU
//! tables, and a record of the GPU code in each build of the common packages. [`update()`] puts a
//! newer one in the cache, and [`scan_index`] measures the builds for one. What this machine
//! measures while it resolves is kept in the cache too, as *learned* facts.
//!
//! [`Catalog`] answers from all of these. `docs/catalog.md` explains the files.

mod builds;
mod files;
mod gpu_name;
mod gpus;
mod learned;
mod likely;
mod lookup;
mod measure;
mod representative;
mod scan;
mod scan_plan;
mod survey;
mod symbol_survey;
mod symbols_file;
#[cfg(test)]
mod testing;
mod update;
mod v1;
mod words;

pub use builds::BuildRecord;
pub use files::CatalogFiles;
pub use gpus::GpuTable;
pub use lookup::Catalog;
pub use representative::representative_rank;
pub use scan::{ScanOptions, scan_index};
pub use survey::{ScanMode, ScanSummary};
pub use update::update;
