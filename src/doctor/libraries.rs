//! Would the loader find each CUDA library, and would it be the environment's own?

use std::collections::{BTreeMap, HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::loader::{Load, Loader, Way};
use super::{CheckContext, Finding, InstalledPackage, Severity};
use crate::model::Role;
use crate::text::{self, shell_quote};
use crate::{disk, wheel};

struct Search<'a> {
    patient: &'a CheckContext<'a>,
    loader: Loader,
    /// The environment's libraries, by file name.
    own: HashMap<&'a str, (&'a InstalledPackage, &'a PathBuf)>,
}

pub fn check(patient: &CheckContext) -> Vec<Finding> {
    let Some(environment) = patient.environment else {
        return Vec::new();
    };
    let files = patient
        .packages
        .iter()
        .filter(|package| !package.is_hidden)
        .flat_map(|package| {
            package
                .files
                .iter()
                .map(move |file| (disk::file_name(file), (package, file)))
        });
    let own = files
        .filter(|(name, (_, file))| wheel::is_library(name) && file.exists())
        .collect();
    let search = Search {
        patient,
        loader: Loader::new(environment.program.as_deref()),
        own,
    };
    // Whatever is compiled against the host is imported after it.
    let with_host = patient
        .host()
        .map(|host| search.import(host, BTreeMap::new()))
        .unwrap_or_default();
    let is_user = |package: &&InstalledPackage| {
        let rules = patient.book.for_package(&package.name);
        !package.is_hidden
            && !rules.per_toolkit
            && (rules.is(Role::Framework)
                || !patient.book.is_vendor(&package.name) && !package.facts.links.is_empty())
    };
    let (mut findings, mut told) = (Vec::new(), HashSet::new());
    for package in patient.packages.iter().filter(is_user) {
        let after_host = patient.book.is_primary_framework(&package.name)
            || patient.book.links_framework(&package.facts);
        let loaded = search.import(
            package,
            if after_host {
                with_host.clone()
            } else {
                BTreeMap::new()
            },
        );
        let shadowed = loaded
            .iter()
            .filter(|(name, _)| told.insert((*name).clone()))
            .filter_map(|(name, load)| search.shadowed(package, name, load));
        findings.extend(shadowed.collect::<Vec<_>>().into_iter().take(3));
        findings.extend(search.missing(package, &loaded));
    }
    findings
}

impl Search<'_> {
    fn follows(&self, name: &str) -> bool {
        let book = self.patient.book;
        !name.starts_with("libcuda.")
            && (book.is_cuda_library(name)
                || book
                    .framework_libraries
                    .iter()
                    .any(|prefix| name.starts_with(prefix))
                || name.starts_with("libcaffe2")
                || name.starts_with("libATen"))
    }

    fn import(
        &self,
        package: &InstalledPackage,
        mut loaded: BTreeMap<String, Load>,
    ) -> BTreeMap<String, Load> {
        let rules = self.patient.book.for_package(&package.name);
        let mut binaries: Vec<_> = package
            .binaries
            .iter()
            .filter(|binary| binary.needed.iter().any(|name| self.follows(name)))
            .collect();
        // Python loads a module, and only that loads the libraries that lie beside it.
        binaries.sort_by_key(|binary| {
            (
                rules.loads_first.as_deref() != Some(binary.file_name()),
                binary.file_name().starts_with("lib"),
                !rules.decides(&binary.path),
            )
        });
        binaries.iter().for_each(|binary| {
            self.loader
                .load(&package.site.join(&binary.path), &mut loaded, &|name| {
                    self.follows(name)
                })
        });
        loaded
    }

    fn shadowed(&self, package: &InstalledPackage, name: &str, load: &Load) -> Option<Finding> {
        let ((path, way), (owner, own)) = (load.found.as_ref()?, self.own.get(name)?);
        let real = path.canonicalize().ok()?;
        let is_ours = self
            .patient
            .environment
            .is_some_and(|environment| environment.path.iter().any(|site| real.starts_with(site)));
        let is_same = own.canonicalize().is_ok_and(|own| own == real) || is_copy(own, &real);
        if *way == Way::Own
            || is_ours
            || is_same
            || self.patient.book.for_package(&package.name).preloads
        {
            return None;
        }
        // NVIDIA's libraries keep what older releases of their major had, so a newer one usually works.
        let version = disk::file_name(&real)
            .split_once(".so.")
            .and_then(|(_, version)| version.parse::<crate::model::Version>().ok());
        let is_newer = version.is_some_and(|version| {
            self.patient.book.is_vendor(&owner.name)
                && version.release().len() > 2
                && version.release()[..2]
                    >= owner.version.release()[..2.min(owner.version.release().len())]
        });
        let folder = path.parent()?;
        let (how, fix) = match way {
            Way::LibraryPath => {
                let rest = text::join(
                    self.loader
                        .library_path
                        .iter()
                        .filter(|other| *other != folder)
                        .map(|other| other.display()),
                    ":",
                );
                (
                    "LD_LIBRARY_PATH",
                    if rest.is_empty() {
                        "unset LD_LIBRARY_PATH".to_owned()
                    } else {
                        format!("export LD_LIBRARY_PATH={}", shell_quote(&rest))
                    },
                )
            }
            _ => (
                "the system's library cache",
                format!(
                    "export LD_LIBRARY_PATH={}:$LD_LIBRARY_PATH",
                    shell_quote(&own.parent()?.to_string_lossy())
                ),
            ),
        };
        let message = format!(
            "through {how}, {} would load {} in place of the {name} of {} {}",
            disk::file_name(&load.by),
            real.display(),
            owner.name,
            owner.version
        );
        Some(Finding::new(
            if is_newer {
                Severity::Warning
            } else {
                Severity::Error
            },
            super::FindingCode::LibraryShadowed,
            message,
            fix,
        ))
    }

    fn missing(
        &self,
        package: &InstalledPackage,
        loaded: &BTreeMap<String, Load>,
    ) -> Option<Finding> {
        let (book, rules) = (
            self.patient.book,
            self.patient.book.for_package(&package.name),
        );
        let lacks = |name: &str| {
            self.follows(name)
                && book.is_cuda_library(name)
                && !self.own.contains_key(name)
                && loaded.get(name).is_some_and(|load| load.found.is_none())
        };
        // Many wheels have optional libraries, for TensorRT say. Only those that decide count, or else it must be all.
        let users: Vec<_> = package
            .binaries
            .iter()
            .filter(|binary| {
                binary
                    .needed
                    .iter()
                    .any(|name| self.follows(name) && book.is_cuda_library(name))
            })
            .collect();
        let mut vital: Vec<_> = users
            .iter()
            .filter(|binary| {
                rules.decides(&binary.path)
                    || rules.loads_first.as_deref() == Some(binary.file_name())
            })
            .collect();
        if !package
            .binaries
            .iter()
            .any(|binary| rules.decides(&binary.path))
            && users
                .iter()
                .all(|binary| binary.needed.iter().any(|name| lacks(name)))
        {
            vital = users.iter().collect();
        }
        let mut names: Vec<String> = vital
            .iter()
            .flat_map(|binary| &binary.needed)
            .filter(|name| lacks(name))
            .cloned()
            .collect();
        let folders = self.loader.library_path.iter().cloned().chain(
            self.patient
                .environment
                .map(|environment| environment.prefix.join("lib")),
        );
        let elsewhere: Vec<_> = folders
            .chain(
                ["CUDA_HOME", "CUDA_PATH"]
                    .iter()
                    .filter_map(std::env::var_os)
                    .chain(["/usr/local/cuda".into()])
                    .map(|home| PathBuf::from(home).join("lib64")),
            )
            .collect();
        let is_anywhere = |prefix: &str| {
            self.own.keys().any(|name| name.starts_with(prefix))
                || self
                    .loader
                    .cache()
                    .iter()
                    .any(|(name, _)| name.starts_with(prefix))
                || elsewhere
                    .iter()
                    .flat_map(|folder| disk::children(folder))
                    .any(|path| disk::file_name(&path).starts_with(prefix))
        };
        names.extend(
            rules
                .opens
                .iter()
                .filter(|prefix| package.facts.uses_cuda() && !is_anywhere(prefix))
                .map(|prefix| format!("{}.so", prefix.trim_end_matches('.'))),
        );
        names.sort();
        names.dedup();
        let message = format!(
            "{package} needs {}, which neither the environment nor the system has",
            text::list(Some(&names).filter(|names| !names.is_empty())?)
        );
        Some(Finding::replacing(
            Severity::Error,
            super::FindingCode::LibraryMissing,
            message,
            package,
        ))
    }
}

/// Large libraries of one size are the same release; small ones are compared.
fn is_copy(a: &Path, b: &Path) -> bool {
    let size = |path: &Path| path.metadata().map(|file| file.len()).ok();
    size(a) == size(b)
        && (size(a) > Some(16 << 20) || std::fs::read(a).ok() == std::fs::read(b).ok())
}
