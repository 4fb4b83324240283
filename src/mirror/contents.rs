//! What a mirror must hold so that its targets can be installed, and built, with no other index.

use std::collections::BTreeSet;
use std::slice;

use crate::build::{BuildContext, BuildRequest};
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::machine;
use crate::model::{Dependency, Location, Platform, PythonVersion, Warning, WarningCode};
use crate::project::{LockedPackage, LockedTool};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetPython {
    pub version: PythonVersion,
    pub platform: Platform,
}

#[derive(Default)]
pub struct MirrorContents {
    pub packages: Vec<LockedPackage>,
    pub tools: Vec<LockedTool>,
    pub pythons: BTreeSet<TargetPython>,
    pub warnings: Vec<Warning>,
}

impl MirrorContents {
    /// Adds a target's Python and packages, and what its source packages need to be built.
    pub fn add_target(
        &mut self,
        dispatch: &BuildDispatch,
        request: &BuildRequest,
        packages: Vec<LockedPackage>,
    ) -> Result<()> {
        let platform = request.target.hardware.platform;
        if platform.is_linux() {
            let version = request.target.python;
            self.pythons.insert(TargetPython { version, platform });
        }
        self.tools.extend_from_slice(request.tools);
        self.tools.extend_from_slice(request.build_tools);
        let mut pending = packages;
        // An environment gets the index's pip if its Python brings none. Few do, so it is optional.
        if let Ok(pip) = "pip".parse::<Dependency>()
            && let Ok(packages) = dispatch.resolve(pip.name(), request, slice::from_ref(&pip))
        {
            pending.extend(packages);
        }
        let mut seen_sources = BTreeSet::new();
        while let Some(package) = pending.pop() {
            if !package.is_wheel()
                && seen_sources.insert((package.name.clone(), package.version.clone()))
            {
                pending.extend(build_dependencies(dispatch, request, &package)?);
                self.add_compiler(dispatch, request, &package)?;
            }
            self.packages.push(package);
        }
        Ok(())
    }

    /// Where this machine would fetch a compiler for the package, the mirror's users may have to.
    fn add_compiler(
        &mut self,
        dispatch: &BuildDispatch,
        request: &BuildRequest,
        package: &LockedPackage,
    ) -> Result<()> {
        if !request.build_tools.is_empty()
            || request.target.hardware.platform != machine::platform()
        {
            return Ok(());
        }
        let name = &package.name;
        let revision = dispatch.locator().revision(package)?;
        match dispatch.builder().tools_to_fetch(name, &revision, request) {
            Ok(tools) => self.tools.extend(tools),
            Err(error) => {
                let message = format!(
                    "the mirror lacks a compiler for {name}, so its users need their own: {}",
                    error.headline()
                );
                self.warnings
                    .push(Warning::new(WarningCode::ToolsMissing, message));
            }
        }
        Ok(())
    }

    /// The index counts too, since two variants' folders may need the same bytes.
    pub fn remove_duplicates(&mut self) {
        let mut seen = BTreeSet::new();
        self.packages.retain(|package| {
            seen.insert((
                package.index.clone(),
                package.name.clone(),
                package.sha256,
                package.commit.clone(),
            ))
        });
    }

    /// The packages whose file is downloaded. A local one travels with its project.
    pub fn downloads(&self) -> Vec<&LockedPackage> {
        let packages = self.packages.iter();
        packages
            .filter(|package| package.file.is_some() && !is_local(package))
            .collect()
    }
}

fn is_local(package: &LockedPackage) -> bool {
    let origin = package.source.as_ref();
    origin.is_some_and(|origin| matches!(origin.location, Location::Path(_)))
}

fn build_dependencies(
    dispatch: &BuildDispatch,
    request: &BuildRequest,
    package: &LockedPackage,
) -> Result<Vec<LockedPackage>> {
    let name = &package.name;
    let revision = dispatch.locator().revision(package)?;
    let requirements = dispatch.builder().build_requirements(name, &revision)?;
    let mut packages = dispatch.resolve(name, request, &requirements.declared)?;
    for requirement in requirements.likely {
        if let Ok(more) = dispatch.resolve(name, request, &[requirement]) {
            packages.extend(more);
        }
    }
    Ok(packages)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::locked_target;

    #[test]
    fn one_file_is_mirrored_once_for_each_index_that_lists_it() {
        let package = locked_target(&["a 1.0"]).packages.remove(0);
        let in_variant = LockedPackage {
            index: "pytorch/cu126".parse().unwrap(),
            ..package.clone()
        };
        let mut contents = MirrorContents {
            packages: vec![package.clone(), in_variant, package],
            ..MirrorContents::default()
        };
        contents.remove_duplicates();
        assert_eq!(contents.packages.len(), 2);
    }
}
