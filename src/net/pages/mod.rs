//! Index pages, cached on disk and revalidated with `ETag` or `Last-Modified`.

mod cache;
mod page;
mod slot;
mod v1;

pub use cache::{Freshness, PageCache, PageRequest};
pub use page::Page;
