//! Format 1 of the build cache: `builds-v1/`, and `*.source` and `*.folder` in `metadata-v1/`.

mod history;
mod keys;
mod metadata;

pub use history::{HistoryFile, history_path, lease_path};
pub use keys::{COMPILED, MetadataInputs, WheelInputs, hashes, revision_key};
pub use metadata::{decode_metadata, encode_metadata};
