//! The warnings that a solution carries. Locks hold them word for word.

use super::problem::Problem;
use super::solution::Pin;
use crate::error::Error;
use crate::model::{
    Build, BuildInfo, ExtraName, FamilyMember, Metadata, PackageName, RefusedStack, Verdict,
    Waiver, Warning, WarningCode,
};
use crate::text;

/// Of a package with more extras than this, a warning lists none.
const MAX_LISTED_EXTRAS: usize = 8;

/// For a build that does not run in full, or not at once.
pub fn verdict(pin: &Pin) -> Option<Warning> {
    // Unless the catalog has it, what is known of a framework's pinned library depends on what
    // this machine has installed, and a lock must not.
    if pin.framework_pin && !pin.candidate.info.in_catalog {
        return None;
    }
    let build = pin.build();
    let verdict = &pin.candidate.verdict;
    let (code, remark) = match verdict {
        Verdict::Jit { .. } => (WarningCode::Jit, String::new()),
        Verdict::Partial { .. } => (WarningCode::Partial, String::new()),
        Verdict::No(_) => {
            let own = pin.candidate.waiver.filter(|_| !pin.framework_pin);
            let waiver = own.unwrap_or(Waiver::FrameworkPin);
            (WarningCode::Partial, format!("; {}", waiver.remark()))
        }
        Verdict::Native | Verdict::Cpu | Verdict::Unreadable => return None,
    };
    Some(Warning::new(code, format!("{build} {verdict}{remark}")))
}

pub fn advisories(problem: &Problem, pin: &Pin) -> Vec<Warning> {
    let BuildInfo { build, facts, .. } = &pin.candidate.info;
    let hardware = &problem.task.target.hardware;
    let stack = RefusedStack::of(facts, hardware.glibc);
    problem
        .rules
        .advisories_for(&build.name, &build.version, facts.toolkit, hardware)
        .map(|advisory| advisory.warning(&build.version))
        .chain(stack.map(|stack| stack.warning(build)))
        .collect()
}

/// The catalog's note on the member of a family that `pin` is.
pub fn member(member: &FamilyMember, pin: &Pin) -> Option<Warning> {
    let message = format!("{} {}", pin.build(), member.warning.as_ref()?);
    Some(Warning::new(WarningCode::Advisory, message))
}

pub fn yanked(pin: &Pin) -> Option<Warning> {
    if !pin.file.yanked {
        return None;
    }
    let message = format!("{} has been yanked from its index", pin.build());
    Some(Warning::new(WarningCode::Yanked, message))
}

pub fn stand_in(stand_in: &PackageName, replaced: &PackageName) -> Warning {
    let message =
        format!("{stand_in} is installed for {replaced} too, since they own the same files");
    Warning::new(WarningCode::StandIn, message)
}

/// `asker` is `None` for the project, whose author is the one who can choose another extra.
pub fn unknown_extra(
    build: &Build,
    metadata: &Metadata,
    extra: &ExtraName,
    asker: Option<&PackageName>,
) -> Warning {
    let mut message = format!("{build} has no extra `{extra}`");
    let extras = metadata.extras.as_deref().unwrap_or_default();
    if let Some(asker) = asker {
        message += &format!(", which {asker} asks for");
    } else if (1..=MAX_LISTED_EXTRAS).contains(&extras.len()) {
        let quoted: Vec<_> = extras.iter().map(|extra| format!("`{extra}`")).collect();
        message += &format!("; it has {}", text::list(&quoted));
    }
    Warning::new(WarningCode::UnknownExtra, message)
}

/// For a build whose malformed metadata made the solver take another.
pub fn unreadable(error: &Error) -> Warning {
    let summary = error.message.lines().next().unwrap_or_default();
    Warning::new(WarningCode::Unreadable, format!("passed over {summary}"))
}
