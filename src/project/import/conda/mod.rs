//! conda's `environment.yml`.

mod environment;
mod map;
mod spec;

pub use environment::CondaReader;
pub use map::CondaMap;
