//! Finding the GPUs and packages in pasted text, with one file for each kind of output.
//!
//! Forums collapse spaces and even drop line ends, so nothing here reads by column. Every reader
//! takes text that has been through [`tidy()`].

mod csv;
mod device_query;
mod logs;
mod lspci;
mod merge;
mod names;
mod smi;
mod tidy;
mod torch;
mod versions;

pub use csv::driver as csv_driver;
pub use merge::devices;
pub use tidy::tidy;
pub use versions::{listed_packages, mentioned_packages};
