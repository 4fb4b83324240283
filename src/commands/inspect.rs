//! What one build contains, and where it runs.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::context::Context;
use crate::cuda::{Arch, Driver, PtxVersion, Toolkit};
use crate::dispatch::BuildDispatch;
use crate::doctor::diagnose;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, BuildCheck, BuildInfo, Facts, File, Hardware, IndexName, Origin, Provenance,
    Requirement, Sha256, Target, Verdict, specifiers,
};
use crate::registry::Scope;
use crate::store::DownloadRequest;
use crate::target::spec::TargetFlags;
use crate::wheel::{self, Binary, Scan};
use crate::{disk, text};

/// A build's GPU code as one body.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct CodeSummary {
    pub cuda: Option<Toolkit>,
    pub sass: Vec<Arch>,
    pub ptx: Vec<Arch>,
    pub ptx_version: Option<PtxVersion>,
    /// The oldest driver that runs its machine code.
    pub driver: Option<Driver>,
    pub provenance: Provenance,
}

impl From<BuildCheck<'_>> for CodeSummary {
    fn from(judge: BuildCheck) -> Self {
        let code = judge.summary();
        let (sass, ptx) = (code.sass.iter().collect(), code.ptx.iter().collect());
        Self {
            cuda: code.toolkit,
            sass,
            ptx,
            ptx_version: code.ptx_version,
            driver: code.toolkit.map(Driver::for_machine_code),
            provenance: judge.facts.provenance,
        }
    }
}

pub struct Inspection {
    pub build: Build,
    pub file: Option<String>,
    pub sha256: Option<Sha256>,
    pub facts: Facts,
    pub code: CodeSummary,
    /// Only when it was scanned just now.
    pub binaries: Vec<Binary>,
    pub hardware: Option<Hardware>,
    pub verdict: Option<Verdict>,
    pub advisories: Vec<String>,
}

/// `subject` is a wheel's path or address, a library's path, or a requirement. With `environment`, it is a name there.
pub fn inspect(
    context: &Context,
    subject: &str,
    environment: Option<&Path>,
    flags: &TargetFlags,
    must_scan: bool,
) -> Result<Inspection> {
    let (manifest, book) = (context.manifest().ok(), context.rules()?);
    let session = BuildDispatch::new(context, manifest.as_ref())?;
    let stream = |build: &Build, file: &File| {
        let rules = book.for_package(&build.name);
        let (scan, sha256) = context.store()?.scan(
            context.client()?,
            &DownloadRequest::of(file),
            rules,
            &context.progress,
        )?;
        let facts = scan.facts(&build.declared(), rules, book);
        context
            .catalog()?
            .learn(file, sha256, flags.platform(), &facts);
        Ok::<_, Error>((Some(sha256), facts, scan.binaries))
    };
    let plain = |name, version| Build {
        name,
        version,
        index: IndexName::Direct,
        files: Vec::new(),
    };
    let (build, file, (sha256, facts, binaries)) = if let Some(environment) = environment {
        let packages = diagnose::find_environment(context, Some(environment))?.packages(book);
        let package = packages
            .into_iter()
            .find(|package| subject.parse().is_ok_and(|name| package.name == name));
        let package = package.ok_or_else(|| {
            Error::input(
                ErrorCode::NotFound,
                format!("{} has no package {subject}", environment.display()),
            )
        })?;
        (
            plain(package.name, package.version),
            None,
            (None, package.facts, package.binaries),
        )
    } else if wheel::is_library(subject) && Path::new(subject).is_file() {
        let name = disk::file_name(subject.as_ref());
        let binary = Binary::read_file(name, subject.as_ref()).ok_or_else(|| {
            Error::input(
                ErrorCode::NotFound,
                format!("{subject} is not a 64-bit ELF library"),
            )
        })?;
        let (build, scan) = (
            plain(
                "library".parse().map_err(|_| Error::usage("no name"))?,
                crate::model::Version::new([0]),
            ),
            Scan {
                binaries: vec![binary],
                ..Scan::default()
            },
        );
        (
            build,
            Some(name.to_owned()),
            (
                None,
                scan.facts(&Facts::default(), &Default::default(), book),
                scan.binaries,
            ),
        )
    } else if Origin::is_location(subject) {
        let place = if subject.contains("://") {
            subject.to_owned()
        } else {
            std::path::absolute(subject)?.display().to_string()
        };
        let file = session
            .fetcher()
            .file_at(&place.parse().map_err(Error::usage)?)?;
        let wheel = file
            .wheel
            .clone()
            .ok_or_else(|| Error::usage(format!("{} is not a wheel", file.name)))?;
        let build = plain(wheel.name, wheel.version);
        let scanned = stream(&build, &file)?;
        (build, Some(file.name), scanned)
    } else {
        let requirement: Requirement = subject
            .parse::<crate::model::Dependency>()
            .map_err(Error::usage)?
            .requirement;
        let (offer, file) = find_build(&session, &requirement, flags)?;
        let can_probe = book.for_package(&requirement.name).can_probe()
            && !must_scan
            && !offer.facts.is_measured();
        let peeked = can_probe
            .then(|| {
                session.resolver().registry.until_ready(|| {
                    session
                        .resolver()
                        .registry
                        .poll_metadata(&offer.build, &file, true)
                })
            })
            .transpose()?
            .flatten();
        let known = peeked
            .and_then(|peeked| peeked.probed)
            .unwrap_or(offer.facts);
        let read = if known.is_measured() && !must_scan {
            (file.sha256, Facts::clone(&known), Vec::new())
        } else {
            stream(&offer.build, &file)?
        };
        (Build::clone(&offer.build), Some(file.name.clone()), read)
    };
    let (judge, hardware) = (
        BuildCheck {
            facts: &facts,
            rules: book.for_package(&build.name),
            version: &build.version,
        },
        flags.hardware(context)?,
    );
    let without_gpu = if facts.unreadable.is_empty() {
        (!facts.uses_cuda()).then_some(Verdict::Cpu)
    } else {
        facts.libraries.is_empty().then_some(Verdict::Unreadable)
    };
    let verdict = hardware
        .as_ref()
        .map(|hardware| judge.verdict(hardware, false))
        .or(without_gpu);
    let advisories = hardware.iter().flat_map(|hardware| {
        book.advisories_for(&build.name, &build.version, facts.toolkit, hardware)
    });
    let (advisories, code) = (
        advisories
            .map(|advisory| advisory.warning(&build.version).message)
            .collect(),
        judge.into(),
    );
    Ok(Inspection {
        build,
        file,
        sha256,
        facts,
        code,
        binaries,
        hardware,
        verdict,
        advisories,
    })
}

/// The newest build that a requirement names: the default index's, unless only a variant fits.
fn find_build(
    session: &BuildDispatch,
    requirement: &Requirement,
    flags: &TargetFlags,
) -> Result<(BuildInfo, Arc<File>)> {
    let (name, range, platform) = (&requirement.name, specifiers(requirement), flags.platform());
    let hardware = Hardware {
        gpus: Vec::new(),
        driver: None,
        platform,
        glibc: crate::model::Glibc(60),
    };
    let tags = flags
        .python
        .as_ref()
        .and_then(|python| python.choices().first().copied())
        .map(|python| {
            Target {
                name: String::new(),
                hardware,
                python,
            }
            .tags()
        })
        .transpose()?;
    let wheel = |build: &Build| {
        let suits = |file: &&Arc<File>| {
            file.is_for(platform)
                && tags
                    .as_ref()
                    .zip(file.wheel.as_ref())
                    .is_none_or(|(tags, wheel)| wheel.is_compatible(tags))
        };
        build
            .files
            .iter()
            .filter(suits)
            .max_by_key(|file| crate::catalog::scan::rank(file))
            .cloned()
    };
    let has_variants = session.resolver().rules.for_package(name).pytorch_index
        && session.resolver().registry.indexes().pytorch.is_some();
    let nightly = range.iter().any(|part| part.version().is_dev());
    for scope in [Scope::Ordinary]
        .into_iter()
        .chain(has_variants.then_some(Scope::Pytorch { nightly }))
    {
        let offers = session.resolver().scanner.build_infos(
            name,
            &session.resolver().registry.builds(name, scope)?,
            platform,
        )?;
        let matching = offers
            .into_iter()
            .filter(|offer| range.contains(&offer.build.version))
            .filter_map(|offer| Some((wheel(&offer.build)?, offer)));
        if let Some((file, offer)) = matching.max_by_key(|(file, offer)| {
            (
                offer.build.version.is_stable(),
                !file.yanked,
                offer.build.release(),
                offer.facts.toolkit,
            )
        }) {
            return Ok((offer, file));
        }
    }
    let family = session.resolver().rules.families.get(name).map(|family| {
        family
            .members
            .iter()
            .map(|member| member.package.to_string())
            .collect::<std::collections::BTreeSet<_>>()
    });
    let mut error = Error::input(
        ErrorCode::NotFound,
        format!("no index has a wheel of {requirement} for {platform}"),
    );
    error
        .hints
        .extend(family.map(|members| format!("its GPU builds are named {}", text::list(members))));
    Err(error)
}
