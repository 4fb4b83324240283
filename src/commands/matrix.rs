//! A package's builds against the generations of GPUs.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use crate::context::Context;
use crate::cuda::{Capability, Driver, Toolkit};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{BuildCheck, Facts, Glibc, Gpu, Hardware, PackageName, Provenance, Version};
use crate::registry::Scope;
use crate::target::spec::TargetFlags;

/// Each column's capability, and the best known GPU that has it.
pub const GENERATIONS: [(Capability, &str); 12] = [
    (Capability::new(3, 5), "K40"),
    (Capability::new(3, 7), "K80"),
    (Capability::new(5, 2), "M40"),
    (Capability::new(6, 0), "P100"),
    (Capability::new(7, 0), "V100"),
    (Capability::new(7, 5), "T4"),
    (Capability::new(8, 0), "A100"),
    (Capability::new(8, 6), "3090"),
    (Capability::new(8, 9), "4090"),
    (Capability::new(9, 0), "H100"),
    (Capability::new(10, 0), "B200"),
    (Capability::new(12, 0), "5090"),
];

/// Builds that follow one another and run on the same GPUs.
#[derive(Debug, Clone, Serialize)]
pub struct Row {
    pub package: PackageName,
    /// The newest first.
    pub releases: Vec<Version>,
    /// `default`, or a variant of the PyTorch index.
    pub index: String,
    pub cuda: Option<Toolkit>,
    pub driver: Option<Driver>,
    /// The weakest among them.
    pub provenance: Provenance,
    /// A verdict for each of [`GENERATIONS`], or `unknown`.
    pub verdicts: Vec<&'static str>,
    /// For the machine that the flags describe, or this one.
    pub verdict: Option<&'static str>,
}

pub fn matrix(
    context: &Context,
    name: &PackageName,
    flags: &TargetFlags,
) -> Result<(Vec<Row>, Option<Hardware>)> {
    let (manifest, book, catalog, platform) = (
        context.manifest().ok(),
        context.rules()?,
        context.catalog()?,
        flags.platform(),
    );
    let (registry, hardware) = (
        context.registry(manifest.as_ref())?,
        flags.hardware(context)?,
    );
    // A family's kernels are in its members, or in the plugins that are named after it.
    let mut names: BTreeSet<_> = book
        .families
        .get(name)
        .iter()
        .flat_map(|family| &family.members)
        .map(|member| member.package.clone())
        .collect();
    names.extend(catalog.files().packages().into_iter().filter(|other| {
        book.families.contains_key(name) && other.as_str().starts_with(&format!("{name}-cuda"))
    }));
    names.retain(|name| book.for_package(name).role.is_some());
    names.extend(names.is_empty().then(|| name.clone()));
    let mut rows: Vec<Row> = Vec::new();
    for name in names.iter().rev() {
        let known = catalog.builds(name)?;
        let mut builds: BTreeMap<(String, Version), Facts> = BTreeMap::new();
        for record in known
            .builds
            .iter()
            .filter(|record| record.platform == platform)
        {
            builds.extend(known.facts_of(record).map(|facts| {
                (
                    (
                        record.variant.map_or("default".into(), |it| it.to_string()),
                        record.version.clone(),
                    ),
                    facts,
                )
            }));
        }
        match registry.builds(name, Scope::Ordinary) {
            Ok(listed) => {
                let offers = catalog
                    .build_infos(name, &listed, platform)?
                    .into_iter()
                    .filter(|it| {
                        it.build.version.is_stable()
                            && it
                                .build
                                .files
                                .iter()
                                .any(|file| file.is_for(platform) && !file.yanked)
                    });
                builds.extend(offers.map(|offer| {
                    (
                        (offer.build.index.to_string(), offer.build.version.clone()),
                        Facts::clone(&offer.facts),
                    )
                }));
            }
            Err(error) if builds.is_empty() => return Err(error),
            Err(error) => context
                .progress
                .note(&format!("Showing the catalog alone: {}", error.message)),
        }
        let first = rows.len();
        for ((index, version), facts) in builds
            .into_iter()
            .rev()
            .filter(|((index, _), _)| index != "cpu")
        {
            let judge = BuildCheck {
                facts: &facts,
                rules: book.for_package(name),
                version: &version,
            };
            let word = |hardware: &Hardware| {
                if facts.is_measured() || !facts.libraries.is_empty() {
                    judge.verdict(hardware, false).word()
                } else {
                    "unknown"
                }
            };
            let on = |&(capability, _): &(Capability, &str)| {
                word(&Hardware {
                    gpus: vec![Gpu::unnamed(capability)],
                    driver: None,
                    platform,
                    glibc: Glibc(u16::MAX),
                })
            };
            let (cuda, verdicts, verdict) = (
                facts.toolkit,
                GENERATIONS.iter().map(on).collect(),
                hardware.as_ref().map(word),
            );
            let is_alike = |last: &&mut Row| {
                (&last.index, &last.verdicts, last.verdict) == (&index, &verdicts, verdict)
                    && last
                        .cuda
                        .zip(cuda)
                        .map_or(last.cuda == cuda, |(a, b)| a.matches(b))
            };
            match rows[first..].last_mut().filter(is_alike) {
                Some(last) => {
                    last.releases.push(version);
                    (last.provenance, last.cuda) =
                        (last.provenance.min(facts.provenance), last.cuda.min(cuda));
                }
                None => rows.push(Row {
                    package: name.clone(),
                    releases: vec![version],
                    index,
                    cuda,
                    driver: cuda.map(Driver::for_machine_code),
                    provenance: facts.provenance,
                    verdicts,
                    verdict,
                }),
            }
        }
        rows[first..].sort_by(|a, b| {
            (
                b.index == "default",
                b.cuda.filter(|_| b.index != "default"),
            )
                .cmp(&(
                    a.index == "default",
                    a.cuda.filter(|_| a.index != "default"),
                ))
        });
    }
    if rows.is_empty() {
        return Err(Error::input(
            ErrorCode::NotFound,
            format!("no index has wheels of {name} for {platform}"),
        ));
    }
    Ok((rows, hardware))
}
