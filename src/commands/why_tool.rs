//! `why`, for a tool.

use std::collections::{BTreeSet, VecDeque};

use crate::model::PackageName;
use crate::project::{LockedTarget, LockedTool};

pub struct ToolExplanation {
    pub target: String,
    pub tool: LockedTool,
    /// Whether it is among those that an install fetched to build a source package.
    pub is_for_builds: bool,
    /// The shortest chain from an entry of `tools`, which is first. The tool itself is left out.
    pub needed_by: Vec<String>,
    /// That entry, as the manifest has it.
    pub spec: Option<String>,
}

/// One for the tool of that name, or for each member of the family of that name.
pub(super) fn explain_tools(target: &LockedTarget, name: &PackageName) -> Vec<ToolExplanation> {
    let specs = target.asked.tools();
    let mut explanations = Vec::new();
    for (tools, is_for_builds) in [(&target.tools, false), (&target.build_tools, true)] {
        for tool in tools.iter().filter(|tool| tool.is_called(name)) {
            let mut needed_by = chain_to(tools, tool);
            let spec = specs
                .iter()
                .find(|spec| Some(&spec.name) == needed_by.first());
            needed_by.dedup();
            needed_by.pop();
            explanations.push(ToolExplanation {
                target: target.name.to_string(),
                tool: tool.clone(),
                is_for_builds,
                needed_by,
                spec: spec.map(ToString::to_string),
            });
        }
    }
    explanations
}

/// An entry of `tools`, the package that stands for it, and so on to `wanted`.
fn chain_to(tools: &[LockedTool], wanted: &LockedTool) -> Vec<String> {
    let mut pending = VecDeque::new();
    for tool in tools {
        if let Some(asked_as) = &tool.asked_as {
            pending.push_back((tool, vec![asked_as.clone()]));
        }
    }
    let mut seen = BTreeSet::new();
    while let Some((tool, mut chain)) = pending.pop_front() {
        chain.push(tool.name.clone());
        if tool.name == wanted.name {
            return chain;
        }
        for name in tool.dependencies.iter().filter(|name| seen.insert(*name)) {
            pending.extend(LockedTool::find(tools, name).map(|next| (next, chain.clone())));
        }
    }
    Vec::new()
}
