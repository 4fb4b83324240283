//! Judges the build that was read, for this machine or the one that the flags describe.

use super::subject::{InspectOptions, MeasuredBuild, read_subject};
use crate::context::Context;
use crate::doctor::CodeSummary;
use crate::error::Result;
use crate::model::{
    BuildCheck, Facts, Hardware, JitPolicy, PackageName, Rules, Verdict, VerdictKind, Warning,
    WarningCode,
};
use crate::target::FlagOverlay;

pub struct Inspection {
    pub subject: MeasuredBuild,
    pub code: CodeSummary,
    /// The package of which [`Facts::built_for`] is a release.
    pub framework: Option<PackageName>,
    /// The machine that the flags describe, or this one. `None` if no GPU is known.
    pub hardware: Option<Hardware>,
    pub verdict: Option<Verdict>,
    pub warnings: Vec<Warning>,
}

impl Inspection {
    /// Is the answer no: the build does not run, or cannot be read?
    pub fn is_refused(&self) -> bool {
        let kind = self.verdict.as_ref().map(Verdict::kind);
        matches!(kind, Some(VerdictKind::No | VerdictKind::Unreadable))
    }
}

pub fn inspect(context: &Context, options: &InspectOptions) -> Result<Inspection> {
    let subject = read_subject(context, options)?;
    let hardware = FlagOverlay::new(context, &options.flags)?.for_inspect(context.machine()?);
    Ok(judge(subject, hardware, context.rules()?))
}

fn judge(subject: MeasuredBuild, hardware: Option<Hardware>, rules: &Rules) -> Inspection {
    let MeasuredBuild { build, facts, .. } = &subject;
    let check = BuildCheck {
        facts,
        rules: rules.for_package(&build.name),
        version: &build.version,
    };
    let mut warnings = Vec::new();
    let verdict = if let Some(hardware) = &hardware {
        for advisory in rules.advisories_for(&build.name, &build.version, facts.toolkit, hardware) {
            let message = advisory.warning(&build.version).message;
            warnings.push(Warning::new(WarningCode::Advisory, message));
        }
        Some(check.verdict(hardware, JitPolicy::Deny))
    } else {
        verdict_on_any_machine(facts)
    };
    Inspection {
        code: check.into(),
        subject,
        framework: rules.primary_framework.clone(),
        hardware,
        verdict,
        warnings,
    }
}

/// What can be said without knowing a GPU.
fn verdict_on_any_machine(facts: &Facts) -> Option<Verdict> {
    if facts.unreadable.is_empty() {
        (!facts.uses_cuda()).then_some(Verdict::Cpu)
    } else {
        facts.libraries.is_empty().then_some(Verdict::Unreadable)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_build_without_gpu_code_needs_no_gpu_for_a_verdict() {
        assert_eq!(
            verdict_on_any_machine(&Facts::default()),
            Some(Verdict::Cpu)
        );
    }

    #[test]
    fn a_build_with_a_corrupt_library_is_not_taken_for_a_cpu_build() {
        let facts = Facts {
            unreadable: vec!["libkernels.so: truncated".to_owned()],
            ..Facts::default()
        };
        assert_eq!(verdict_on_any_machine(&facts), Some(Verdict::Unreadable));
    }
}
