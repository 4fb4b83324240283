//! From locked packages to entries of the store: finding their files, fetching or building them, and judging them.

use std::convert::Infallible;
use std::sync::Arc;

use crate::build::builder::BuildRequest;
use crate::build::sources::{SourceKind, SourceRevision};
use crate::disk;
use crate::env::{PackageFiles, PackageIdentity, PreparedPackage};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Build, BuildCheck, File, IncompatibleBuild, IndexName, Location, Origin, Verdict, Warning,
    WarningCode, subfolder,
};
use crate::project::LockedPackage;
use crate::registry::LockedFile;
use crate::resolver::session::Session;
use crate::store::{DownloadRequest, Entry, StoreLookup};

impl Session<'_> {
    /// An origin as the manifest writes it, since the lock leaves out its login.
    pub fn with_login(&self, origin: &Origin) -> Origin {
        let written = self.manifest.into_iter().flat_map(|manifest| {
            manifest
                .dependencies
                .iter()
                .chain(&manifest.sources)
                .map(|(_, need)| need)
                .chain(&manifest.table.overrides)
        });
        written
            .filter_map(|need| need.origin.as_ref())
            .find(|other| other.to_string() == origin.to_string())
            .unwrap_or(origin)
            .clone()
    }

    /// Where the files of `packages` are now. Cached pages are believed unless `refresh`.
    pub fn locate(&self, packages: &[&LockedPackage], refresh: bool) -> Result<Vec<File>> {
        let listed: Vec<_> = packages
            .iter()
            .filter(|package| package.source.is_none())
            .collect();
        let locked = listed.iter().filter_map(|package| {
            Some(LockedFile {
                package: &package.name,
                index: &package.index,
                file: package.file.as_ref()?,
                sha256: package.sha256?,
            })
        });
        let mut found = self
            .registry
            .locate(&locked.collect::<Vec<_>>(), refresh)
            .into_iter();
        let locate = |package: &&LockedPackage| {
            let name = package.file.as_deref().unwrap_or_default();
            let file = match (
                &package.source,
                self.registry.indexes().mirror.as_ref().zip(package.sha256),
            ) {
                (
                    Some(Origin {
                        location: Location::Url(_),
                        ..
                    }),
                    Some((mirror, sha256)),
                ) => File {
                    link: format!("./{name}"),
                    ..File::at(&subfolder(mirror, &format!("files/{sha256}")), name)
                },
                (Some(origin), _) => self.file_at(&self.with_login(origin))?,
                (None, _) => Arc::unwrap_or_clone(
                    found
                        .next()
                        .transpose()?
                        .flatten()
                        .ok_or_else(|| self.vanished(package))?,
                ),
            };
            Ok(File {
                sha256: package.sha256,
                size: package.size.or(file.size),
                ..file
            })
        };
        packages.iter().map(locate).collect()
    }

    fn vanished(&self, package: &LockedPackage) -> Error {
        let (file, name) = (package.file.as_deref().unwrap_or_default(), &package.name);
        let upgrade = format!("`gpuenv resolve --upgrade {name}` locks what is there now");
        match (&self.registry.indexes().mirror, &package.index) {
            (Some(mirror), _) => Error::system(ErrorCode::NotInMirror, format!("the mirror {} lacks {file}", crate::net::display_url(mirror)))
                .hint("run `gpuenv mirror` on it again, with this lock and without GPUENV_MIRROR, where the indexes can be reached"),
            (_, IndexName::Pytorch { nightly: true, .. }) => Error::system(ErrorCode::Vanished, format!("the locked nightly {file} has vanished from the index, which keeps only recent ones"))
                .hint(upgrade)
                .hint("`gpuenv mirror DIR` keeps a nightly for good; other targets are not affected"),
            (_, index) => Error::system(ErrorCode::Vanished, format!("the index `{index}` no longer lists {file}")).hint(upgrade),
        }
    }

    /// A source package's code. An archive's address is only looked up with `located`.
    pub fn locked_code(&self, package: &LockedPackage, located: bool) -> Result<SourceRevision> {
        let subdirectory = package
            .source
            .as_ref()
            .and_then(|origin| origin.subdirectory.clone());
        let file = match (&package.file, &package.source) {
            (Some(_), _) if located => self.locate(&[package], false)?.remove(0),
            (Some(name), _) => File {
                sha256: package.sha256,
                ..File::at(&self.registry.indexes().default, name)
            },
            (None, origin) => {
                let origin = origin.as_ref().ok_or_else(|| {
                    Error::input(
                        ErrorCode::BadLock,
                        format!("the lock has no file for {}", package.name),
                    )
                })?;
                return self
                    .code_at(&self.with_login(origin), package.commit.as_deref())
                    .map_err(|error| error.about(&package.name));
            }
        };
        Ok(SourceRevision {
            kind: SourceKind::Archive(Box::new(file)),
            subdirectory,
        })
    }

    pub fn identity(
        &self,
        order: &BuildRequest,
        package: &LockedPackage,
    ) -> Result<PackageIdentity> {
        match package.sha256.filter(|_| package.is_wheel()) {
            Some(id) => Ok(identity(package, id)),
            None => Ok(identity(
                package,
                self.build_key(
                    &BuildRequest {
                        name: &package.name,
                        host_origin: None,
                        ..*order
                    },
                    &self.locked_code(package, false)?,
                ),
            )),
        }
    }

    /// Gets `packages` into the store, and refuses any that turns out not to run on the order's target.
    pub fn stock(
        &self,
        order: &BuildRequest,
        packages: &[&LockedPackage],
        warnings: &mut Vec<Warning>,
    ) -> Result<Vec<PreparedPackage>> {
        let (store, client, progress) = (
            self.context.store()?,
            self.context.client()?,
            &self.context.progress,
        );
        let (wheels, sources): (Vec<&LockedPackage>, Vec<_>) =
            packages.iter().partition(|package| package.is_wheel());
        let Ok(found) = disk::in_parallel(&wheels, |package| {
            Ok::<_, Infallible>(
                package
                    .sha256
                    .map_or(StoreLookup::Absent, |sha256| store.find(sha256)),
            )
        });
        let (mut entries, mut missing) = (Vec::new(), Vec::new());
        for (package, found) in wheels.into_iter().zip(found) {
            match found {
                StoreLookup::Whole(entry) => entries.push((package, entry)),
                StoreLookup::Damaged(member) => {
                    progress.note(&format!(
                        "{member} of {} was changed or lost in the cache, so the wheel is fetched again",
                        package.name
                    ));
                    missing.push(package);
                }
                StoreLookup::Absent => missing.push(package),
            }
        }
        if !missing.is_empty() {
            let fetch = |refresh| {
                store.fetch(
                    client,
                    &self
                        .locate(&missing, refresh)?
                        .iter()
                        .map(DownloadRequest::of)
                        .collect::<Vec<_>>(),
                    progress,
                )
            };
            let is_gone =
                |error: &Error| matches!(error.code, ErrorCode::NotFound | ErrorCode::Forbidden);
            let fetched = fetch(false)
                .or_else(|error| {
                    if is_gone(&error) {
                        fetch(true)
                    } else {
                        Err(error)
                    }
                })
                .map_err(|error| {
                    let gone = missing.iter().find(|package| {
                        package
                            .file
                            .as_ref()
                            .is_some_and(|file| error.message.starts_with(file))
                    });
                    gone.filter(|package| {
                        is_gone(&error)
                            && (package.index.is_pytorch()
                                || self.registry.indexes().mirror.is_some())
                    })
                    .map_or(error.clone(), |package| self.vanished(package))
                });
            entries.extend(missing.iter().copied().zip(fetched?));
        }
        let mut stocked = Vec::new();
        for (package, entry) in entries {
            self.judge(order, package, &entry, warnings)?;
            stocked.push(self.package(package, identity(package, entry.contents.sha256), entry));
        }
        for package in sources {
            let order = BuildRequest {
                name: &package.name,
                host_origin: order.host_origin.clone(),
                ..*order
            };
            let is_at_hand = package.sha256.is_some_and(|sha256| store.has_file(sha256));
            let wheel = self.build_wheel(&order, &self.locked_code(package, !is_at_hand)?)?;
            let entry = self.store_wheel(&wheel)?;
            self.judge(&order, package, &entry, warnings)?;
            stocked.push(self.package(package, self.identity(&order, package)?, entry));
        }
        stocked.sort_by(|a, b| a.identity.name.cmp(&b.identity.name));
        Ok(stocked)
    }

    /// Takes a wheel on this machine into the store.
    pub fn store_wheel(&self, path: &std::path::Path) -> Result<Entry> {
        let url = crate::settings::parse_url(&path.to_string_lossy(), "".as_ref())?;
        Ok(self
            .registry
            .download(&[&File::at(&url, disk::file_name(path))])?
            .remove(0))
    }

    fn package(
        &self,
        package: &LockedPackage,
        identity: PackageIdentity,
        entry: Entry,
    ) -> PreparedPackage {
        PreparedPackage {
            identity,
            files: PackageFiles::Store(entry.folder),
            contents: entry.contents,
            direct_url: direct_url(package, self.root()),
        }
    }

    fn judge(
        &self,
        order: &BuildRequest,
        package: &LockedPackage,
        entry: &Entry,
        warnings: &mut Vec<Warning>,
    ) -> Result<()> {
        let (hardware, rules) = (&order.target.hardware, self.book.for_package(&package.name));
        let file = File::at(&self.registry.indexes().default, &entry.contents.file);
        if let Some(wheel) = file
            .wheel
            .as_ref()
            .filter(|wheel| wheel.name != package.name)
        {
            return Err(Error::input(
                ErrorCode::WrongName,
                format!(
                    "{} is a wheel of {}, not of {}",
                    file.name, wheel.name, package.name
                ),
            ));
        }
        if entry.contents.binaries.is_empty() && !rules.can_probe() {
            return Ok(());
        }
        let build = Build {
            name: package.name.clone(),
            version: package.version.clone(),
            index: package.index.clone(),
            files: Vec::new(),
        };
        let facts = self
            .registry
            .measure(&build.declared(), &file, entry, hardware.platform)?;
        let verdict = BuildCheck {
            facts: &facts,
            rules,
            version: &package.version,
        }
        .verdict(hardware, order.policy.allow_jit);
        match verdict {
            // A package's own word for where it runs is its tag, and a library beyond that may be one that it never loads.
            Verdict::No(IncompatibleBuild::Glibc { .. })
                if !package.is_wheel() || !facts.uses_cuda() =>
            {
                warnings.push(Warning::new(
                    WarningCode::Glibc,
                    format!("a library of {build} {verdict}"),
                ))
            }
            // Some wheels carry odd files that are named like libraries.
            Verdict::Unreadable if !self.book.looks_like_gpu(&package.name, [].iter()) => {
                warnings.push(Warning::new(
                    WarningCode::Unreadable,
                    format!("{build} {verdict}, so it was not judged"),
                ));
            }
            Verdict::No(_) | Verdict::Unreadable if package.framework_pin => {
                warnings.extend(package.gpu.is_none().then(|| {
                    Warning::new(WarningCode::Partial,
                        format!("{build} {verdict}; its framework pins it, and what does not call it still runs"),
                    )
                }));
            }
            Verdict::No(_) | Verdict::Unreadable => {
                return Err(Error::refusal(ErrorCode::DoesNotRun, format!("{build} does not run on {hardware}: it {verdict}"))
                    .hint(format!("the environment is unchanged; `gpuenv resolve --upgrade {}` chooses again with what was just learned", package.name)));
            }
            Verdict::Partial { .. } | Verdict::Jit { .. }
                if package.gpu.is_none() && !package.framework_pin =>
            {
                warnings.push(Warning::new(
                    WarningCode::from_name(verdict.word()),
                    format!("{build} {verdict}"),
                ))
            }
            _ => {}
        }
        Ok(())
    }
}

pub fn identity(package: &LockedPackage, id: crate::model::Sha256) -> PackageIdentity {
    PackageIdentity {
        name: package.name.clone(),
        label: package.label(),
        id,
        seed: false,
        gpu: package.gpu.is_some(),
    }
}

/// PEP 610, by which `pip freeze` knows where a package came from.
pub fn direct_url(package: &LockedPackage, root: &std::path::Path) -> Option<String> {
    let origin = package.source.as_ref()?;
    let archive = || serde_json::json!({ "hashes": { "sha256": package.sha256 } });
    let (url, key, details) = match &origin.location {
        Location::Git { repository, .. } => (
            repository.clone(),
            "vcs_info",
            serde_json::json!({ "vcs": "git", "commit_id": package.commit }),
        ),
        Location::Url(address) => (
            address.split('#').next()?.to_owned(),
            "archive_info",
            archive(),
        ),
        Location::Path(_) => {
            let url = url::Url::from_file_path(
                crate::settings::local_path(origin, root)?
                    .canonicalize()
                    .ok()?,
            )
            .ok()?
            .to_string();
            if package.file.is_some() {
                (url, "archive_info", archive())
            } else {
                (
                    url,
                    "dir_info",
                    serde_json::json!({ "editable": origin.editable }),
                )
            }
        }
    };
    let mut json = serde_json::json!({ "url": url, key: details });
    origin
        .subdirectory
        .iter()
        .for_each(|path| json["subdirectory"] = path.as_str().into());
    Some(json.to_string())
}
