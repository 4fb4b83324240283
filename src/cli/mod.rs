//! Arguments, and all printing. Nothing is decided here.
//!
//! A subcommand passes through four places: `arguments` parses it and converts it to options,
//! `execute` hands those to its file in `commands`, and `print` shows the result, in words or as
//! one of the objects in `json`.

#![allow(
    clippy::disallowed_methods,
    reason = "this is where the streams are written"
)]

mod arguments;
mod entry;
mod execute;
mod json;
mod output;
mod print;
mod progress;
mod raised;
mod styled;

pub use entry::main;
