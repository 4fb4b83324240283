//! A large file as an ordered stream, however it is fetched.
//!
//! A transfer starts *direct*: one connection feeds the reader through a channel, and only the
//! first 24 MiB are saved. That is the least work when the reader is the bottleneck.
//!
//! Once the network proves to be the slower of the two, every transfer of the group turns to
//! *pieces*: ranges over several connections, into a partial file on disk that the reader follows
//! and that a later run can resume. A direct transfer that breaks does the same by itself.

mod download;
mod group;
mod partial;
mod reader;
mod v1;

pub use group::TransferGroup;
pub use reader::Transfer;
