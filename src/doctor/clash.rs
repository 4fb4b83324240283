//! Do two GPU wheels own one library? The one that was installed last has overwritten the other's.

use std::collections::{BTreeMap, HashMap};

use super::{CheckContext, Finding, InstalledPackage};
use crate::model::Role;
use crate::{disk, wheel};

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let book = patient.book;
    let is_stand_in = |package: &InstalledPackage| {
        book.stand_ins.iter().any(|names| {
            names.contains(&package.name)
                && names
                    .iter()
                    .any(|name| book.for_package(name).is(Role::Framework))
        })
    };
    let (mut owners, mut pairs) = (HashMap::new(), BTreeMap::new());
    for (index, package) in patient
        .packages
        .iter()
        .enumerate()
        .filter(|(_, package)| !package.is_hidden)
    {
        let counts = |name: &str| {
            wheel::is_library(name)
                && (is_stand_in(package)
                    || book.for_package(&package.name).is(Role::Library)
                    || book.is_vendor(&package.name) && book.is_cuda_library(name))
        };
        for file in package
            .files
            .iter()
            .filter(|file| counts(disk::file_name(file)))
        {
            let first = *owners.entry(file).or_insert(index);
            if first != index {
                pairs.entry((first, index)).or_insert(file);
            }
        }
    }
    let major = patient
        .host()
        .and_then(|host| host.facts.toolkit)
        .map(|toolkit| toolkit.major);
    let finding = |((a, b), file): ((usize, usize), &std::path::PathBuf)| {
        let (a, b) = (&patient.packages[a], &patient.packages[b]);
        let is_wanted = |package: &&InstalledPackage| {
            let named = crate::model::Label::read(&package.name, &package.version)
                .toolkit
                .map(|toolkit| toolkit.major);
            (
                patient.is_framework_pin(&package.name),
                named == major,
                book.for_package(&package.name).role.is_some(),
                named,
            )
        };
        let kept = std::cmp::max_by_key(a, b, is_wanted);
        let message = format!(
            "{} {} and {} {} both own {}, so one has overwritten the other's",
            a.name,
            a.version,
            b.name,
            b.version,
            file.strip_prefix(&a.site).unwrap_or(file).display()
        );
        Finding::error(
            super::FindingCode::NvidiaWheelClash,
            message,
            format!(
                "pip uninstall -y {} {} && pip install --no-deps {}=={}",
                a.name, b.name, kept.name, kept.version
            ),
        )
    };
    pairs.into_iter().map(finding).collect()
}
