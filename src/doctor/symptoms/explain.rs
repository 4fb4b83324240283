//! The findings for the errors in a text, where no check has found their cause.

use super::blame::{Blame, Culprit};
use super::recognise::{self, Symptom};
use super::table::ErrorTable;
use crate::doctor::check_context::CheckContext;
use crate::doctor::finding::{Evidence, Finding, FindingCode, Severity, needs_administrator};
use crate::model::{Facts, PackageName, Rules, unknown_version};
use crate::{machine, text};

/// Keeps a line of a log that has lost its line ends from filling the screen.
const MAX_QUOTED_CHARS: usize = 300;

/// What a program printed, or a user pasted.
pub struct ErrorText<'a> {
    pub text: &'a str,
    /// The start of each message, as in "the report shows".
    pub lead_in: &'a str,
    /// The package that was started or imported, if that is known.
    pub suspect: Option<&'a PackageName>,
}

/// What the table made of a text.
#[derive(Debug, PartialEq, Eq)]
pub enum Recognition {
    /// It has a known error.
    Explained,
    /// It has no known error, and this line reads like one.
    Unknown(String),
    NoError,
}

impl ErrorText<'_> {
    /// Adds a finding for each known error that `findings` does not account for.
    pub fn explain(
        &self,
        table: &ErrorTable,
        context: &CheckContext,
        findings: &mut Vec<Finding>,
    ) -> Recognition {
        let text = machine::tidy(self.text);
        let lines: Vec<_> = text.lines().collect();
        let blame = Blame {
            table,
            context,
            lines: &lines,
        };
        let mut symptoms = recognise::symptoms(table, context, &lines);
        symptoms.sort_by_key(|symptom| symptom.error.vague);
        for symptom in &symptoms {
            let shown = self.culprit(&blame, symptom);
            if !is_accounted_for(context, symptom, shown.as_ref(), findings) {
                let culprit = shown.or_else(|| blame.guess().map(Culprit::Package));
                let culprit = culprit.filter(|culprit| can_cause(context.rules, culprit, symptom));
                findings.push(self.finding(context.rules, symptom, culprit.as_ref()));
            }
        }
        let is_error = |symptom: &Symptom| symptom.error.severity() == Severity::Error;
        if symptoms.iter().any(is_error) {
            return Recognition::Explained;
        }
        match recognise::unknown_error(table, &lines) {
            Some(line) => Recognition::Unknown(line.chars().take(MAX_QUOTED_CHARS).collect()),
            None => Recognition::NoError,
        }
    }

    fn culprit(&self, blame: &Blame, symptom: &Symptom) -> Option<Culprit> {
        let otherwise = symptom.error.package.as_ref().or(self.suspect);
        let shown = blame.shown_at(symptom.line);
        shown.or_else(|| otherwise.cloned().map(Culprit::Package))
    }

    fn finding(&self, rules: &Rules, symptom: &Symptom, culprit: Option<&Culprit>) -> Finding {
        let error = symptom.error;
        let shown = match symptom.number {
            Some(number) => format!("CUDA error {number}"),
            None => format!("\"{}\"", symptom.found.text.trim()),
        };
        let cause = fill(&error.cause, rules, symptom, culprit);
        let message = format!("{} {shown}: {cause}", self.lead_in);
        let advice = error
            .fix
            .as_ref()
            .map(|fix| fill(fix, rules, symptom, culprit));
        let request = error.administrator.as_deref().map(needs_administrator);
        let fix = text::join(
            advice.into_iter().chain(request),
            "\nif that does not help, ",
        );
        let mut finding = Finding::new(error.severity(), error.code, message).with_fix(fix);
        finding.evidence = Evidence::Failure;
        match culprit {
            Some(Culprit::Package(name)) if error.another_build => finding.replacing(name),
            _ => finding,
        }
    }
}

/// The framework shows in the error of an extension that does not suit it, and is not that extension.
fn can_cause(rules: &Rules, culprit: &Culprit, symptom: &Symptom) -> bool {
    let is_framework =
        matches!(culprit, Culprit::Package(name) if rules.is_primary_framework(name));
    !is_framework || symptom.error.code != FindingCode::CompanionMismatch
}

/// Has the same cause been found already, and not for some other package?
fn is_accounted_for(
    context: &CheckContext,
    symptom: &Symptom,
    culprit: Option<&Culprit>,
    findings: &[Finding],
) -> bool {
    let error = symptom.error;
    let is_about_culprit = |known: &Finding| match (&known.replace, culprit) {
        (Some(blamed), Some(Culprit::Package(name))) => {
            context.rules.family_name(blamed) == context.rules.family_name(name)
        }
        _ => true,
    };
    findings.iter().any(|known| {
        if error.vague {
            return known.is_error();
        }
        // Two libraries that are missing are two findings.
        let is_other_instance = known.evidence == Evidence::Failure
            && !symptom
                .found
                .groups
                .iter()
                .all(|group| known.message.contains(&group.text));
        known.code == error.code
            && known.severity <= error.severity()
            && is_about_culprit(known)
            && !is_other_instance
    })
}

/// Puts the package and the pattern's groups in place of their names in braces.
fn fill(template: &str, rules: &Rules, symptom: &Symptom, culprit: Option<&Culprit>) -> String {
    let package = match culprit {
        Some(Culprit::Package(name)) => name.to_string(),
        Some(Culprit::Module(module)) => format!("the package of `{module}`"),
        None => "the package".to_owned(),
    };
    let mut filled = template.replace("{package}", &package);
    for group in &symptom.found.groups {
        if group.name == "library" {
            let wheel = wheel_with(rules, &group.text)
                .unwrap_or_else(|| format!("NVIDIA's wheel of {} for that CUDA", group.text));
            filled = filled.replace("{wheel}", &wheel);
        }
        filled = filled.replace(&format!("{{{}}}", group.name), &group.text);
    }
    filled
}

/// What a package would require that links only `soname`. `None` if several CUDA majors have it.
fn wheel_with(rules: &Rules, soname: &str) -> Option<String> {
    let facts = Facts {
        links: [soname.to_owned()].into(),
        ..Facts::default()
    };
    let unlisted = "any".parse().ok()?;
    let needs = rules
        .libraries
        .needs(&unlisted, &unknown_version(), &facts)?;
    let requirement = needs.requirements().next()?;
    Some(requirement.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::doctor::testing::{Case, codes, errors, package};
    use crate::machine::{Limit, LimitSource};

    const NO_KERNEL: &str = "RuntimeError: CUDA error: no kernel image is available";

    fn explain(case: &Case, text: &str, findings: &mut Vec<Finding>) -> Recognition {
        let text = ErrorText {
            text,
            lead_in: "it gave",
            suspect: None,
        };
        text.explain(errors(), &case.context(), findings)
    }

    fn found(case: &Case, text: &str, mut findings: Vec<Finding>) -> Vec<Finding> {
        explain(case, text, &mut findings);
        findings
    }

    fn blamed(case: &Case, text: &str) -> Option<String> {
        let findings = found(case, text, Vec::new());
        findings[0].replace.as_ref().map(ToString::to_string)
    }

    fn recognition(text: &str) -> Recognition {
        explain(&Case::default(), text, &mut Vec::new())
    }

    fn traceback(files: &[&str]) -> String {
        let frame = |file| format!("File \"/home/jax/lib/site-packages/{file}\", line 1, in f\n");
        files.iter().map(frame).collect::<String>() + NO_KERNEL
    }

    #[test]
    fn a_pure_python_caller_is_not_blamed_for_the_frameworks_kernels() {
        let text = traceback(&["transformers/modeling.py"]);
        assert_eq!(blamed(&Case::default(), &text).unwrap(), "torch");
    }

    #[test]
    fn an_extension_is_blamed_through_the_frameworks_dispatcher() {
        let text = traceback(&["torch/nn/module.py", "xformers/ops.py", "torch/_ops.py"]);
        assert_eq!(blamed(&Case::default(), &text).unwrap(), "xformers");
    }

    #[test]
    fn of_packages_with_one_module_the_installed_one_is_blamed() {
        let case = Case::with([package("faiss-gpu", "1.7.2")]);
        let text = "Faiss assertion failed: no kernel image is available";
        assert_eq!(blamed(&case, text).unwrap(), "faiss-gpu");
    }

    #[test]
    fn an_unknown_module_is_not_taken_for_a_package() {
        let text = "/e/site-packages/my_ops.cpython-310.so: undefined symbol: _ZN2at5zerosEv";
        assert_eq!(blamed(&Case::with([package("torch", "2")]), text), None);
    }

    #[test]
    fn any_error_that_was_found_accounts_for_the_unknown_error() {
        let known = vec![Finding::error(FindingCode::LibraryShadowed, "")];
        let findings = found(&Case::default(), "cudaGetDeviceCount returned 999", known);
        assert_eq!(codes(&findings), [FindingCode::LibraryShadowed]);
    }

    #[test]
    fn an_error_of_another_kind_does_not_account_for_a_specific_one() {
        let known = vec![Finding::error(FindingCode::LibraryShadowed, "")];
        let findings = found(&Case::default(), "No CUDA GPUs are available", known);
        assert_eq!(findings[1].code, FindingCode::DeviceHidden);
    }

    #[test]
    fn an_error_that_every_worker_prints_is_one_finding() {
        let text = format!("{NO_KERNEL}\n").repeat(8);
        assert_eq!(found(&Case::default(), &text, Vec::new()).len(), 1);
    }

    #[test]
    fn out_of_memory_is_blamed_on_a_small_memory_limit() {
        let mut case = Case::default();
        case.limits.memory = Some(Limit {
            value: 3 << 30,
            source: LimitSource::Cgroup,
        });
        let findings = found(&case, "CUDA error: out of memory", Vec::new());
        assert_eq!(codes(&findings), [FindingCode::MemoryLimit]);
    }

    #[test]
    fn a_model_that_is_too_large_is_no_known_error() {
        let line = "OutOfMemoryError: CUDA out of memory. Tried to allocate 2 GiB";
        assert_eq!(recognition(line), Recognition::Unknown(line.into()));
    }

    #[test]
    fn a_harmless_message_does_not_hide_an_unknown_error() {
        let text = "ValueError: bad shape\nUnable to register cuFFT factory";
        let expected = Recognition::Unknown("ValueError: bad shape".into());
        assert_eq!(recognition(text), expected);
    }

    #[test]
    fn what_collect_env_could_not_collect_is_no_error() {
        let text = "Clang version: Could not collect\nVulnerability Mds: Not affected";
        assert_eq!(recognition(text), Recognition::NoError);
    }
}
