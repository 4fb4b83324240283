//! `why`: who needs a package, and why the lock has no newer release.

use super::existing_lock::{named_or_all, read_lock_to_show};
use super::why_tool::{ToolExplanation, explain_tools};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Rules};
use crate::project::{Lock, LockedPackage, LockedTarget};
use crate::resolver::{Explanation, explain};
use crate::text;

pub struct WhyOptions {
    pub package: PackageName,
    pub target: Option<String>,
}

pub struct WhyOutcome {
    pub packages: Vec<Explanation>,
    pub tools: Vec<ToolExplanation>,
}

/// The answer for each target that has the package, or for the target that is named.
pub fn why(context: &Context, options: &WhyOptions) -> Result<WhyOutcome> {
    let name = &options.package;
    let manifest = context.manifest()?;
    let lock = read_lock_to_show(context, &manifest)?;
    let dispatch = BuildDispatch::new(context, Some(&manifest))?;
    let resolver = dispatch.resolver();
    let entries = named_or_all(context, &lock, options.target.as_deref())?;
    let mut targets = entries.clone();
    targets.dedup_by_key(|target| &target.name);
    let tools: Vec<_> = targets
        .iter()
        .flat_map(|target| explain_tools(target, name))
        .collect();
    let mut found: Vec<_> = entries
        .into_iter()
        .filter_map(|target| Some((target, find(resolver.rules, target, name)?)))
        .collect();
    // A target with conflicting extras has several entries, which mostly agree.
    found.dedup_by_key(|(target, package)| (&target.name, &package.version));
    if found.is_empty() && tools.is_empty() {
        return Err(not_in_lock(&lock, name));
    }
    let packages = found
        .into_iter()
        .map(|(target, package)| explain(&resolver, &manifest, target, package, name))
        .collect::<Result<_>>()?;
    Ok(WhyOutcome { packages, tools })
}

/// The package of that name, else the member of the family of that name.
fn find<'l>(
    rules: &Rules,
    target: &'l LockedTarget,
    name: &PackageName,
) -> Option<&'l LockedPackage> {
    target.get(name).or_else(|| {
        let mut members = rules.families.get(name)?.members.iter();
        members.find_map(|member| target.get(&member.package))
    })
}

fn not_in_lock(lock: &Lock, name: &PackageName) -> Error {
    let error = Error::input(
        ErrorCode::NotFound,
        format!("the lock has no package {name}"),
    );
    let packages = lock.targets.iter().flat_map(|target| &target.packages);
    let tools = lock.targets.iter().flat_map(LockedTarget::all_tools);
    let names = packages.map(|package| package.name.as_str());
    match text::nearest(
        name.as_str(),
        names.chain(tools.map(|tool| tool.name.as_str())),
    ) {
        Some(nearest) => error.hint(format!("the nearest name there is {nearest}")),
        None => error,
    }
}
