//! What the user asks of an install.

use std::collections::BTreeSet;

use crate::error::{Error, Result};
use crate::model::{ExtraOrGroup, PackageSelection};
use crate::project::{Lock, LockedTarget, Manifest};
use crate::resolver::ResolveOptions;
use crate::text;

#[derive(Debug, Clone, Default)]
pub struct InstallOptions {
    pub resolve: ResolveOptions,
    pub target: Option<String>,
    pub all_targets: bool,
    pub extras_and_groups: ExtraAndGroupFlags,
    /// Remove what the user added with pip.
    pub exact: bool,
    /// To be installed again, although they are there.
    pub reinstall: PackageSelection,
    pub no_project: bool,
    pub dry_run: bool,
}

/// `--extra`, `--group` and `--no-dev`.
#[derive(Debug, Clone, Default)]
pub struct ExtraAndGroupFlags {
    pub named: Vec<ExtraOrGroup>,
    pub no_dev: bool,
}

impl ExtraAndGroupFlags {
    /// Those that are named, and the default groups unless they conflict with one of them.
    pub fn select(&self, manifest: &Manifest) -> Result<BTreeSet<ExtraOrGroup>> {
        let declared = &manifest.extras_and_groups;
        if let Some(unknown) = self.named.iter().find(|named| !declared.contains(named)) {
            let hint = if declared.is_empty() {
                "it has no groups or extras".to_owned()
            } else {
                format!("it has {}", text::list(declared))
            };
            return Err(Error::usage(format!("the project has no {unknown}")).hint(hint));
        }
        let mut selected: BTreeSet<_> = self.named.iter().cloned().collect();
        if !self.no_dev {
            let defaults = manifest.default_groups().into_iter();
            selected.extend(defaults.filter(|group| !self.conflicts_with(group, manifest)));
        }
        Ok(selected)
    }

    /// The same without the default groups that some of `targets` cannot have beside the named ones.
    pub fn select_in(
        &self,
        manifest: &Manifest,
        lock: &Lock,
        targets: &[&LockedTarget],
    ) -> Result<BTreeSet<ExtraOrGroup>> {
        let mut selected: BTreeSet<_> = self.named.iter().cloned().collect();
        for one in self.select(manifest)? {
            let mut wider = selected.clone();
            wider.insert(one);
            if targets
                .iter()
                .all(|target| lock.entry_with(&target.name, &wider).is_ok())
            {
                selected = wider;
            }
        }
        Ok(selected)
    }

    fn conflicts_with(&self, other: &ExtraOrGroup, manifest: &Manifest) -> bool {
        let mut sets = manifest.conflicts.iter().filter(|set| set.contains(other));
        sets.any(|set| self.named.iter().any(|named| set.contains(named)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PYPROJECT: &str = "
        [dependency-groups]
        dev = []
        docs = []
        legacy = []
        [tool.uv]
        conflicts = [[{ group = 'dev' }, { group = 'legacy' }]]
    ";

    fn select(named: &str) -> Result<String> {
        let manifest = Manifest::parse("/project/pyproject.toml".as_ref(), PYPROJECT.to_owned())?;
        let flags = ExtraAndGroupFlags {
            named: vec![named.parse().unwrap()],
            no_dev: false,
        };
        Ok(text::join(flags.select(&manifest)?, ", "))
    }

    #[test]
    fn dev_is_installed_unasked() {
        assert_eq!(select("group docs").unwrap(), "group dev, group docs");
    }

    #[test]
    fn dev_gives_way_to_a_group_that_conflicts_with_it() {
        assert_eq!(select("group legacy").unwrap(), "group legacy");
    }

    #[test]
    fn an_extra_that_the_project_lacks_is_refused() {
        let error = select("extra docs").unwrap_err();
        assert_eq!(error.message, "the project has no extra docs");
    }
}
