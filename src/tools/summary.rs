//! A set of tools in a few words.

use super::nvcc::COMPILER;
use crate::model::NVCC;
use crate::project::LockedTool;
use crate::text;

/// `ffmpeg 7.1.1 and nvcc 12.8.93 (140 packages, 560 MiB)`.
pub fn summary(tools: &[LockedTool]) -> String {
    let mut named = Vec::new();
    for tool in tools {
        if tool.name == COMPILER {
            named.push(format!("{NVCC} {}", tool.version));
        } else if tool.asked_as.as_ref() == Some(&tool.name) {
            named.push(format!("{} {}", tool.name, tool.version));
        }
    }
    named.sort();
    let packages = text::count(tools.len(), "package");
    let size = text::size(tools.iter().map(|tool| tool.size).sum());
    format!("{} ({packages}, {size})", text::list(named))
}
