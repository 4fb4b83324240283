//! A locked target in the formats that other installers read.

mod common;
mod pylock;
mod requirements;

pub use common::ExportedPackage;
pub use pylock::to_pylock;
pub use requirements::to_requirements_txt;
