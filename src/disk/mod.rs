//! File operations that are safe on a cluster's shared file system.
//!
//! There, `flock` and hard links may be missing, and a job may be killed at any moment. So
//! correctness rests on `rename` alone: everything is made under a temporary name, and renamed into
//! place when it is complete. A temporary name holds its maker's [`ProcessId`], so that what a dead
//! process left can be told from work in progress. A [`Lease`] keeps others off some work, for as
//! long as its holder runs.

mod atomic;
mod expiry;
mod lease;
mod modified;
mod paths;
mod process_id;
mod renewal;
mod space;
mod temp;
mod threads;

pub use atomic::{copy_whole, discard, save, swap_link, write};
pub use lease::Lease;
pub use modified::{age, touch};
pub use paths::{children, file_name, files_below, is_executable, list, open_folder, remove};
pub use process_id::ProcessId;
pub use space::{ensure_room, same_device};
pub use temp::{
    LastingFolder, TempPath, is_temporary, private_temp_folder, remove_stale_temp_files,
};
pub use threads::{in_parallel, with_workers, workers};
