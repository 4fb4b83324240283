//! `detect`: this machine, and machines described in pasted text.

mod check_gpu;
mod drivers;
mod machine;
mod mixed_gpus;
mod reports;
mod triton;

use crate::support::Ran;

/// The driver, its CUDA version and each GPU's capability from `detect --json`, like
/// `470.57.02 11.4 3.5 8.0`. What is unknown is `null`.
fn summary(ran: Ran) -> String {
    let ran = ran.ok();
    let json = ran.json();
    let driver = json["driver"].as_str().unwrap_or("null");
    let cuda = json["cuda"].as_str().unwrap_or("null");
    let capabilities = ran.each("gpus", "capability");
    format!("{driver} {cuda} {capabilities}").trim().to_owned()
}
