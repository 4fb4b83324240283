//! Is the machine's glibc new enough for the libraries of a package that would be loaded?

use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Finding, FindingCode, Severity};
use crate::doctor::package::InstalledPackage;
use crate::model::Glibc;
use crate::wheel::{Binary, loadable};

pub fn glibc_too_old(context: &CheckContext, package: &InstalledPackage) -> Option<Finding> {
    let available = match context.hardware {
        Some(hardware) => hardware.glibc,
        None => context.machine.glibc?,
    };
    let rules = context.rules_for(package);
    let sets = loadable(&package.binaries, rules, context.rules);
    let worst = sets
        .into_iter()
        .filter_map(|set| Shortfall::of(&narrowed(context, set), available))
        .max_by_key(|shortfall| (shortfall.severity == Severity::Error, shortfall.needs))?;
    let message = format!(
        "{package} needs GLIBC_{} in {}, and the machine has {available}",
        worst.needs,
        worst.library.file_name()
    );
    let fix = format!(
        "take a wheel for an older glibc, or build it there: \
         pip install --force-reinstall --no-deps --no-binary :all: {}",
        package.name
    );
    let finding = Finding::new(worst.severity, FindingCode::GlibcTooOld, message).with_fix(fix);
    if rules.role.is_some() || package.origin.is_some() {
        return Some(finding.replacing(&package.name));
    }
    Some(finding)
}

/// A library that needs a newer glibc.
struct Shortfall<'a> {
    library: &'a Binary,
    needs: Glibc,
    severity: Severity,
}

impl<'a> Shortfall<'a> {
    /// It is only a note where another of the alternatives in `set` may be the one that is loaded.
    fn of(set: &[&'a Binary], available: Glibc) -> Option<Self> {
        let library = set.iter().max_by_key(|binary| binary.glibc)?;
        let needs = library.glibc.filter(|&needs| needs > available)?;
        let may_be_avoided = set.iter().any(|binary| binary.glibc <= Some(available));
        let severity = if may_be_avoided {
            Severity::Note
        } else {
            Severity::Error
        };
        Some(Self {
            library,
            needs,
            severity,
        })
    }
}

/// Those of the alternatives that are for the installed framework's release, else for its CUDA
/// version, else all of them.
fn narrowed<'a>(context: &CheckContext, set: Vec<&'a Binary>) -> Vec<&'a Binary> {
    let Some(framework) = context.framework() else {
        return set;
    };
    let release = framework.release().to_string();
    let names_release = |binary: &Binary| binary.path.contains(&release);
    let has_toolkit = |binary: &Binary| {
        let toolkit = binary.main.as_ref().and_then(|main| main.code.toolkit);
        toolkit.is_some() && toolkit == framework.facts.toolkit
    };
    let tests: [&dyn Fn(&Binary) -> bool; 2] = [&names_release, &has_toolkit];
    for test in tests {
        let matching: Vec<_> = set.iter().copied().filter(|binary| test(binary)).collect();
        if !matching.is_empty() {
            return matching;
        }
    }
    set
}
