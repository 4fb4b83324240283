//! Format 1 of the build cache: `builds-v1/` and `metadata-v1/*.source`.

mod keys;
mod metadata;

pub use keys::{MetadataInputs, WheelInputs, revision_key};
pub use metadata::{decode_metadata, encode_metadata};
