//! What format 2 adds to format 1: a target's `tools` and `build-tools`, and the index of upstream's
//! own wheels. A lock that has none of them is written in format 1.

use serde::{Deserialize, Serialize};

use super::tool;
use crate::model::Sha256;

pub const VERSION: u32 = 2;

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct LockedTool {
    name: String,
    version: String,
    subdir: PlainName,
    file: PlainName,
    sha256: Sha256,
    size: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    asked_as: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    dependencies: Vec<String>,
}

/// It becomes part of a path and of a URL.
#[derive(Serialize, Deserialize)]
#[serde(try_from = "String")]
struct PlainName(String);

impl TryFrom<String> for PlainName {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        if tool::is_plain_name(&name) {
            Ok(Self(name))
        } else {
            Err(format!("`{name}` is no plain name"))
        }
    }
}

impl From<LockedTool> for tool::LockedTool {
    fn from(tool: LockedTool) -> Self {
        Self {
            name: tool.name,
            version: tool.version,
            subdir: tool.subdir.0,
            file: tool.file.0,
            sha256: tool.sha256,
            size: tool.size,
            asked_as: tool.asked_as,
            dependencies: tool.dependencies,
        }
    }
}

impl From<tool::LockedTool> for LockedTool {
    fn from(tool: tool::LockedTool) -> Self {
        Self {
            name: tool.name,
            version: tool.version,
            subdir: PlainName(tool.subdir),
            file: PlainName(tool.file),
            sha256: tool.sha256,
            size: tool.size,
            asked_as: tool.asked_as,
            dependencies: tool.dependencies,
        }
    }
}
