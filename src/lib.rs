#![allow(dead_code, unused_imports)]
mod catalog; mod cuda; mod disk; mod error; mod model; mod net; mod ops; mod progress; mod registry; mod store; mod text; mod wheel;
pub fn main() -> std::process::ExitCode { ops::tmp(); 0.into() }
