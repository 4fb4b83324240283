//! Whatever 0.1.0 offered keeps working, and whatever it wrote still opens. `fixtures/format-1/`
//! has the evidence.

mod fixtures;
mod snapshot;

mod cache;
mod catalog;
mod command_line;
mod environment;
mod json;
mod lock;
mod mirror;
mod settings;
