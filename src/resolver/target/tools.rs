//! A target's tools, which are solved after its packages, since nvcc must go with the framework.

use std::cell::RefCell;

use crate::error::{ErrorCode, Result};
use crate::model::{NVCC, PackageSelection, Policy, Rules, ToolSpec, Warning, WarningCode};
use crate::project::{LockedTarget, LockedTool};
use crate::text;
use crate::tools::{ToolRequest, Toolbox, nvcc_version, wanted_toolkit};

/// What has been solved so far. Most entries of a lock ask the same, and each solve reads the
/// channel's whole list.
#[derive(Default)]
pub struct SolvedTools(RefCell<Vec<(ToolRequest, Vec<LockedTool>)>>);

impl SolvedTools {
    fn get_or_solve(&self, request: ToolRequest, toolbox: Toolbox) -> Result<Vec<LockedTool>> {
        let mut solved = self.0.borrow_mut();
        if let Some((_, tools)) = solved.iter().find(|(other, _)| *other == request) {
            return Ok(tools.clone());
        }
        let tools = toolbox.solve(&request)?;
        solved.push((request, tools.clone()));
        Ok(tools)
    }
}

pub struct ToolResolver<'a> {
    pub solved: &'a SolvedTools,
    pub toolbox: Toolbox<'a>,
    pub rules: &'a Rules,
    pub policy: &'a Policy,
    pub upgrade: &'a PackageSelection,
    pub before: Option<&'a LockedTarget>,
}

impl ToolResolver<'_> {
    /// Completes an entry that has its packages.
    pub fn add_to(&self, entry: &mut LockedTarget) -> Result<()> {
        let alike = self.before.filter(|before| {
            before.hardware() == entry.hardware()
                && wanted_toolkit(self.rules, &before.packages)
                    == wanted_toolkit(self.rules, &entry.packages)
                && before.missing_tool().is_none()
        });
        entry.tools = match alike {
            Some(before) if self.wants_the_same(before, entry) && !self.upgrades(&before.tools) => {
                before.tools.clone()
            }
            _ => self.solve_with_libraries(entry)?,
        };
        let builds_from_source = entry.packages.iter().any(|package| !package.is_wheel());
        let has_own_package = self
            .toolbox
            .manifest
            .is_some_and(|manifest| manifest.own_package().is_some());
        if let Some(before) = alike
            && (builds_from_source || has_own_package)
            && nvcc_version(&entry.tools).is_none()
            && !self.upgrades(&before.build_tools)
        {
            entry.build_tools = before.build_tools.clone();
        }
        entry.warnings.extend(self.other_minor_warning(entry));
        Ok(())
    }

    fn wants_the_same(&self, before: &LockedTarget, entry: &LockedTarget) -> bool {
        let libraries = self.libraries_for(entry);
        before.asked.tools() == entry.asked.tools()
            && self.libraries_for(before) == libraries
            && (libraries.is_empty() || before.asked == entry.asked)
    }

    /// conda-forge's packages of those CUDA libraries that the entry needs, and that have no wheels.
    fn libraries_for(&self, entry: &LockedTarget) -> Vec<&ToolSpec> {
        let catalog = &self.rules.libraries;
        let packages = entry.packages.iter().filter(|_| !entry.is_cpu());
        packages
            .filter_map(|package| catalog.loading_rules(&package.name, &package.version))
            .flat_map(|loading| &loading.tools)
            .collect()
    }

    /// The CUDA of a project's day belongs to its releases. The system may have it, so it is no must.
    fn solve_with_libraries(&self, entry: &LockedTarget) -> Result<Vec<LockedTool>> {
        let asked = &self.policy.tools;
        let mut libraries = self.libraries_for(entry);
        libraries.retain(|library| asked.iter().all(|spec| spec.name != library.name));
        if self.policy.as_of.is_some() && !libraries.is_empty() {
            let specs = asked.iter().chain(libraries.iter().copied());
            match self.solve(entry, specs.cloned().collect()) {
                Ok(tools) => return Ok(tools),
                Err(error) => self.toolbox.context.progress.note(&format!(
                    "Going on without the tools {}: {}",
                    text::list(libraries),
                    error.headline()
                )),
            }
        }
        self.solve(entry, asked.clone())
    }

    fn solve(&self, entry: &LockedTarget, mut specs: Vec<ToolSpec>) -> Result<Vec<LockedTool>> {
        specs.retain(|spec| spec.applies_to(entry.platform));
        let mut preferred = Vec::new();
        // A sysroot for an older glibc still fits, and would be kept.
        if let Some(before) = self.before.filter(|before| before.glibc == entry.glibc) {
            preferred.extend(
                before
                    .tools
                    .iter()
                    .filter(|tool| !self.is_upgraded(tool))
                    .cloned(),
            );
        }
        let request = ToolRequest {
            specs,
            hardware: entry.hardware(),
            toolkit: wanted_toolkit(self.rules, &entry.packages),
            exclude_newer: self.policy.exclude_newer,
            preferred,
        };
        self.solved
            .get_or_solve(request, self.toolbox)
            .map_err(|error| match error.code {
                ErrorCode::NoNvcc => error.hint(
                    "or leave nvcc out of `tools`, and set CUDA_HOME to a toolkit that suits, \
                 as `module load cuda` does on a cluster",
                ),
                _ => error,
            })
    }

    fn upgrades(&self, tools: &[LockedTool]) -> bool {
        tools.iter().any(|tool| self.is_upgraded(tool))
    }

    fn is_upgraded(&self, tool: &LockedTool) -> bool {
        match self.upgrade {
            PackageSelection::None => false,
            PackageSelection::All => true,
            PackageSelection::Only(names) => names.iter().any(|name| tool.is_called(name)),
        }
    }

    fn other_minor_warning(&self, entry: &LockedTarget) -> Option<Warning> {
        let nvcc = nvcc_version(&entry.tools)?;
        let wanted = wanted_toolkit(self.rules, &entry.packages)?;
        if wanted.matches(nvcc) {
            return None;
        }
        let message = format!(
            "{NVCC} is {nvcc}, and the locked packages are built for CUDA {wanted}; \
             most builds take any nvcc of the same major"
        );
        Some(Warning::new(WarningCode::Nvcc, message))
    }
}
