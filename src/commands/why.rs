//! `why`: who needs a package, and why the lock has no newer release.

use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Rules};
use crate::project::{Lock, LockedPackage, LockedTarget, Manifest};
use crate::resolver::{Explanation, explain};
use crate::text;

pub fn read_lock(manifest: &Manifest) -> Result<Lock> {
    Lock::read(manifest.root())?.ok_or_else(|| {
        Error::refusal(ErrorCode::NoLock, "there is no gpuenv.lock yet")
            .hint("run `gpuenv resolve`")
    })
}

/// The answer for each target that has the package, or for the target that is named.
pub fn why(
    context: &Context,
    manifest: &Manifest,
    name: &PackageName,
    target_name: Option<&str>,
) -> Result<Vec<Explanation>> {
    let lock = read_lock(manifest)?;
    let dispatch = BuildDispatch::new(context, Some(manifest))?;
    let resolver = dispatch.resolver();
    let only = match target_name.or(context.settings.target.as_deref()) {
        Some(target_name) => Some(&lock.named(target_name)?.name),
        None => None,
    };
    let mut found: Vec<_> = lock
        .targets
        .iter()
        .filter(|target| only.is_none_or(|only| *only == target.name))
        .filter_map(|target| Some((target, find(resolver.rules, target, name)?)))
        .collect();
    // A target with conflicting extras has several entries, which mostly agree.
    found.dedup_by_key(|(target, package)| (&target.name, &package.version));
    if found.is_empty() {
        return Err(not_in_lock(&lock, name));
    }
    found
        .into_iter()
        .map(|(target, package)| explain(&resolver, manifest, target, package, name))
        .collect()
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
    match text::nearest(name.as_str(), packages.map(|package| package.name.as_str())) {
        Some(nearest) => error.hint(format!("the nearest name there is {nearest}")),
        None => error,
    }
}
