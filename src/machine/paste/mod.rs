//! Finding the GPUs in pasted text, with one file for each program that may have printed it.
//!
//! Forums collapse spaces and even drop line ends, so nothing here reads by column. Every reader
//! takes text that has been through [`tidy()`].

mod csv;
mod device_query;
mod lspci;
mod merge;
mod names;
mod smi;
mod tidy;
mod torch;

pub use csv::driver as csv_driver;
pub use merge::devices;
pub use tidy::tidy;
