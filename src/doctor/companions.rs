//! Were the packages that are compiled against the host built for this one? And is NumPy one that they can use?

use super::{CheckContext, Finding, InstalledPackage, Severity};
use crate::model::{Label, Requirement, Role, specifiers};

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let mut findings = Vec::new();
    for package in patient.packages.iter().filter(|package| !package.is_hidden) {
        let unmet = |bound: &Requirement| {
            patient
                .packages
                .iter()
                .find(|other| other.name == bound.name)
                .filter(|other| !specifiers(bound).contains(&other.version))
        };
        for (bound, other) in patient
            .book
            .for_package(&package.name)
            .constraints(&package.version)
            .filter_map(|bound| Some((bound, unmet(bound)?)))
        {
            let message = format!("{package} is compiled for {bound}, and {other} is installed");
            findings.push(Finding::error(
                super::FindingCode::NumpyAbi,
                message,
                format!("pip install '{bound}'"),
            ));
        }
        let mismatch = patient
            .host()
            .filter(|host| host.name != package.name)
            .and_then(|host| mismatch(patient, package, host));
        findings.extend(mismatch.map(|(severity, message)| {
            Finding::replacing(
                severity,
                super::FindingCode::CompanionMismatch,
                message,
                package,
            )
        }));
    }
    findings
}

fn mismatch(
    patient: &CheckContext,
    package: &InstalledPackage,
    host: &InstalledPackage,
) -> Option<(Severity, String)> {
    let (rules, facts) = (patient.book.for_package(&package.name), &package.facts);
    if !(matches!(rules.role, Some(Role::Companion | Role::Extension))
        || facts.built_for.is_some()
        || patient.book.links_framework(facts))
        || rules.per_toolkit
    {
        return None;
    }
    let release = host.version.clone().without_local();
    let differs = |built_for: &&crate::model::Version| {
        built_for
            .release()
            .iter()
            .zip(release.release().iter())
            .take(2)
            .any(|(a, b)| a != b)
    };
    let pins = package
        .requires
        .iter()
        .filter(|it| it.marker.is_true())
        .chain(rules.bounds(&package.version))
        .filter(|it| it.name == host.name);
    let unmet = pins.into_iter().find(|pin| {
        !specifiers(pin).contains(&host.version)
            && !specifiers(pin).contains(&release.clone().only_release())
    });
    let is_loose = !rules.is(Role::Companion)
        || rules
            .any_minor
            .as_ref()
            .is_some_and(|releases| releases.contains(&package.version.clone().without_local()));
    let host_is_cpu = Label::read(&host.name, &host.version).cpu
        || (host.facts.is_measured() && !host.facts.uses_cuda());
    // Some releases refuse another minor of CUDA on import, and others run with it.
    let only_minor = facts
        .toolkit
        .zip(host.facts.toolkit)
        .is_some_and(|(own, hosts)| own.major == hosts.major && !own.matches(hosts));
    let is_unsure = only_minor && !is_loose && unmet.is_none() && facts.built_for.is_none();
    let built_for = match (
        facts.built_for.as_ref().filter(differs),
        facts.toolkit,
        host.facts.toolkit,
    ) {
        (Some(built_for), ..) => format!("{} {built_for}", host.name),
        (_, Some(own), Some(hosts))
            if own.major != hosts.major || (!is_loose && !own.matches(hosts)) =>
        {
            format!("CUDA {own}")
        }
        (_, Some(own), None) if host_is_cpu && rules.is(Role::Companion) => format!("CUDA {own}"),
        _ if facts
            .cxx11abi
            .zip(host.facts.cxx11abi)
            .is_some_and(|(own, hosts)| own != hosts) =>
        {
            "the other C++ ABI".to_owned()
        }
        _ => unmet?.to_string(),
    };
    let message = format!(
        "{} {} is built for {built_for}, and the installed one is {host}",
        package.name, package.version
    );
    Some((
        if is_unsure {
            Severity::Warning
        } else {
            Severity::Error
        },
        message,
    ))
}
