//! Whether a package is refused for kernels that do not run, or only warned of.
//!
//! The solver, an install's last check, the choice of a target and doctor all go by this.

use std::collections::BTreeSet;

use uv_normalize::PackageName;

use super::Rules;
use super::package_rules::KernelUse;

/// Who asks for a package.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum AskedBy {
    Project,
    /// Only other packages do.
    Dependency,
}

/// What a package's kernels count for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum KernelWeight {
    Decides,
    Warns(Waiver),
}

/// Why a package is taken although its kernels do not run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Waiver {
    /// The manifest's `assume-runs` names it.
    Assumed,
    /// The catalog knows that it works without them.
    Optional,
    /// It is a dependency's dependency.
    Indirect,
    FrameworkPin,
}

impl KernelWeight {
    /// A framework's pin is the caller's to know, since it depends on the framework's release.
    pub fn of(
        rules: &Rules,
        assume_runs: &BTreeSet<PackageName>,
        name: &PackageName,
        asked_by: AskedBy,
    ) -> Self {
        if assume_runs
            .iter()
            .any(|assumed| means(rules, assumed, name))
        {
            return Self::Warns(Waiver::Assumed);
        }
        match rules.for_package(name).kernel_use() {
            Some(KernelUse::Optional) => Self::Warns(Waiver::Optional),
            None if asked_by == AskedBy::Dependency => Self::Warns(Waiver::Indirect),
            Some(KernelUse::Essential) | None => Self::Decides,
        }
    }
}

impl Waiver {
    /// What a warning adds, after it has said why the kernels do not run.
    pub fn remark(self) -> &'static str {
        match self {
            Self::Assumed => "`assume-runs` takes it all the same",
            Self::Optional => "its kernels are optional, and the rest of it still runs",
            Self::Indirect => {
                "only another package needs it, and what does not call its kernels still runs"
            }
            Self::FrameworkPin => "its framework pins it, and what does not call it still runs",
        }
    }
}

/// Is `written` the package's own name, or its family's?
fn means(rules: &Rules, written: &PackageName, package: &PackageName) -> bool {
    let family = rules.families.get(written);
    let mut members = family.into_iter().flat_map(|family| &family.members);
    written == package || members.any(|member| member.package == *package)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::KernelTable;

    fn weight(name: &str, asked_by: AskedBy, assumed: &[&str]) -> KernelWeight {
        let packages = "
            packages.ao.role = 'extension'
            packages.flow-12.role = 'framework'
            families.flow = { transitive = true, runs-on-cpu = true, members = [{ package = 'flow-12' }] }
        ";
        let kernels = "packages = [
            { names = ['ao'], kernels = 'optional', evidence = '' },
            { names = ['engine'], kernels = 'essential', evidence = '' },
        ]";
        let mut rules: Rules = toml::from_str(packages).unwrap();
        let table: KernelTable = toml::from_str(kernels).unwrap();
        table.add_to(&mut rules);
        let assumed = assumed.iter().map(|name| name.parse().unwrap()).collect();
        KernelWeight::of(&rules, &assumed, &name.parse().unwrap(), asked_by)
    }

    #[test]
    fn an_unlisted_package_decides_only_as_a_direct_dependency() {
        assert_eq!(weight("ops", AskedBy::Project, &[]), KernelWeight::Decides);
        assert_eq!(
            weight("ops", AskedBy::Dependency, &[]),
            KernelWeight::Warns(Waiver::Indirect)
        );
    }

    #[test]
    fn a_role_or_essential_kernels_decide_whoever_asks() {
        for name in ["flow-12", "engine"] {
            let weight = weight(name, AskedBy::Dependency, &[]);
            assert_eq!(weight, KernelWeight::Decides, "{name}");
        }
    }

    #[test]
    fn optional_kernels_only_warn_even_with_a_role() {
        assert_eq!(
            weight("ao", AskedBy::Project, &[]),
            KernelWeight::Warns(Waiver::Optional)
        );
    }

    #[test]
    fn assuming_that_a_family_runs_covers_its_members() {
        assert_eq!(
            weight("flow-12", AskedBy::Project, &["flow"]),
            KernelWeight::Warns(Waiver::Assumed)
        );
    }
}
