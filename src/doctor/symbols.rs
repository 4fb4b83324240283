//! Does the installed host export every symbol of its own that an extension needs? Tags can all match, and yet not.

use std::collections::BTreeMap;
use std::path::Path;

use super::{CheckContext, Finding, InstalledPackage, Severity};
use crate::wheel::Elf;

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let Some(host) = patient
        .host()
        .filter(|host| !host.binaries.is_empty() && host.facts.unreadable.is_empty())
    else {
        return Vec::new();
    };
    let is_hosts = |symbol: &[u8]| {
        let name = [&b"_ZNK"[..], b"_ZN", b"_ZTVN", b"_ZTIN"]
            .iter()
            .find_map(|prefix| symbol.strip_prefix(*prefix))
            .unwrap_or(symbol);
        patient
            .book
            .framework_symbols
            .iter()
            .any(|prefix| name.starts_with(prefix.as_bytes()))
    };
    let uses_host = |package: &&InstalledPackage| {
        package.name != host.name
            && (patient.book.links_framework(&package.facts)
                || package.requires.iter().any(|it| it.name == host.name))
    };
    // By symbol, and by the package that needs it: the library that does.
    let mut needed: BTreeMap<Vec<u8>, BTreeMap<usize, &str>> = BTreeMap::new();
    let extensions: Vec<_> = patient.packages.iter().filter(uses_host).collect();
    for (index, package) in extensions.iter().enumerate() {
        for binary in &package.binaries {
            symbols(&package.site.join(&binary.path), |symbol, defined| {
                if !defined && is_hosts(symbol) {
                    needed
                        .entry(symbol.to_vec())
                        .or_default()
                        .insert(index, binary.file_name());
                }
            });
        }
    }
    for package in [host].iter().chain(&extensions) {
        for binary in &package.binaries {
            if !needed.is_empty() {
                symbols(&package.site.join(&binary.path), |symbol, defined| {
                    drop((defined && is_hosts(symbol)).then(|| needed.remove(symbol)))
                });
            }
        }
    }
    let finding = |(index, package): (usize, &&InstalledPackage)| {
        let missing: Vec<_> = needed
            .iter()
            .filter_map(|(symbol, users)| {
                Some((String::from_utf8_lossy(symbol), users.get(&index)?))
            })
            .collect();
        let (symbol, library) = missing.first()?;
        let more = if missing.len() > 1 {
            format!(" and {} more", missing.len() - 1)
        } else {
            String::new()
        };
        let message = format!(
            "{library} of {} {} needs the symbol {symbol}{more}, which {host} does not export: it was compiled against another build",
            package.name, package.version
        );
        let fix = format!(
            "compile it against this one: pip install --force-reinstall --no-deps --no-cache-dir --no-build-isolation --no-binary :all: {}",
            package.name
        );
        Some(Finding {
            fix,
            ..Finding::replacing(
                Severity::Error,
                super::FindingCode::CompanionMismatch,
                message,
                package,
            )
        })
    };
    extensions.iter().enumerate().filter_map(finding).collect()
}

fn symbols(path: &Path, see: impl FnMut(&[u8], bool)) -> Option<()> {
    let file = std::fs::File::open(path).ok()?;
    Elf::open(&file, file.metadata().ok()?.len())
        .ok()??
        .symbols(see)
        .ok()
}
