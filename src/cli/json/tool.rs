//! Locked tools, as `resolve`, `install`, `tree` and `why` print them.

use serde::Serialize;

use crate::model::Sha256;
use crate::project;

/// A target's lists. Each is left out if it is empty.
#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct Tools<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<LockedTool<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    build_tools: Vec<LockedTool<'a>>,
}

impl<'a> Tools<'a> {
    pub fn new(target: &'a project::LockedTarget) -> Self {
        Self {
            tools: target.tools.iter().map(LockedTool::new).collect(),
            build_tools: target.build_tools.iter().map(LockedTool::new).collect(),
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "kebab-case")]
pub struct LockedTool<'a> {
    name: &'a str,
    version: &'a str,
    subdir: &'a str,
    file: &'a str,
    sha256: Sha256,
    size: u64,
    asked_as: Option<&'a str>,
    dependencies: &'a [String],
}

impl<'a> LockedTool<'a> {
    pub fn new(tool: &'a project::LockedTool) -> Self {
        Self {
            name: &tool.name,
            version: &tool.version,
            subdir: &tool.subdir,
            file: &tool.file,
            sha256: tool.sha256,
            size: tool.size,
            asked_as: tool.asked_as.as_deref(),
            dependencies: &tool.dependencies,
        }
    }
}
