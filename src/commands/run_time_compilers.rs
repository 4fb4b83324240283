//! The note for a newly locked package that calls nvcc when it is used.

use std::collections::BTreeMap;

use crate::build::{NvccSearch, find_nvcc};
use crate::context::Context;
use crate::error::Result;
use crate::model::{NvccRequest, Warning, WarningCode};
use crate::project::LockedTarget;
use crate::resolver::Resolved;
use crate::text::{self, Number};
use crate::tools::{nvcc_version, wanted_toolkit};

/// It rests on what this machine has, so it is no part of the lock.
pub(super) fn run_time_compiler_warning(
    context: &Context,
    resolved: &Resolved,
    entry: &LockedTarget,
) -> Result<Option<Warning>> {
    if !resolved.has_changed() || entry.is_cpu() || nvcc_version(&entry.tools).is_some() {
        return Ok(None);
    }
    let rules = context.rules()?;
    let before = resolved
        .old
        .as_ref()
        .and_then(|old| old.get(entry.name.as_str()));
    let mut names: Vec<_> = entry.packages.iter().map(|package| &package.name).collect();
    names.retain(|name| {
        rules.compiling.at_run_time.contains(*name)
            && before.is_none_or(|before| before.get(name).is_none())
    });
    if names.is_empty() {
        return Ok(None);
    }
    let request = NvccRequest {
        hardware: &entry.hardware(),
        framework_toolkit: wanted_toolkit(rules, &entry.packages),
    };
    let NvccSearch::Unsuitable(cause) = find_nvcc(request, &BTreeMap::new())? else {
        return Ok(None);
    };
    let calls = Number::of(names.len()).choose("calls", "call");
    let message = format!(
        "{} {calls} nvcc at run time, and {cause}; `gpuenv add --tool nvcc` puts one into the environment",
        text::list(names)
    );
    Ok(Some(Warning::new(WarningCode::Nvcc, message)))
}
