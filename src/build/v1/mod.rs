//! Format 1 of the build cache: `builds-v1/`, and the records of sources in `metadata-v1/`.

mod history;
mod keys;
mod metadata;

pub use history::{HistoryFile, backend_path, history_path, lease_path};
pub use keys::{COMPILED, MetadataInputs, WheelInputs, hashes, revision_key};
pub use metadata::{decode_metadata, encode_metadata};
