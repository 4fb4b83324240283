//! Which files an install takes out of an environment, and which it puts in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use super::destination::Destination;
use crate::doctor::{InstalledPackage, conda_owners};
use crate::env::{self, PreparedPackage};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Rules, Warning, WarningCode, breaks_if_overwritten};
use crate::text::regex;
use crate::{disk, text};

/// All paths are absolute.
#[derive(Default)]
pub struct FileChanges {
    pub removed: BTreeSet<PathBuf>,
    /// Each new file, with where it is staged.
    pub added: BTreeMap<PathBuf, PathBuf>,
}

/// Who owns the files of an environment.
pub struct FileOwners<'a> {
    destination: &'a Destination,
    /// The name of the conda package that installed each.
    conda: HashMap<PathBuf, String>,
    /// Those of the packages that stay.
    staying: HashMap<&'a Path, &'a InstalledPackage>,
}

impl<'a> FileOwners<'a> {
    pub fn new(
        destination: &'a Destination,
        staying: impl Iterator<Item = &'a InstalledPackage>,
    ) -> Self {
        let files_of = |package: &'a InstalledPackage| {
            package
                .files
                .iter()
                .map(move |file| (file.as_path(), package))
        };
        Self {
            destination,
            conda: conda_owners(&destination.root),
            staying: staying.flat_map(files_of).collect(),
        }
    }

    /// The files that go with `package`. A list may name any path at all, so it is not believed
    /// beyond the environment.
    pub fn files_to_remove(&self, package: &InstalledPackage) -> Result<BTreeSet<PathBuf>> {
        let mut files: BTreeSet<_> = self.listed_files(package)?.into_iter().collect();
        let metadata = disk::files_below(&package.metadata).unwrap_or_default();
        files.extend(metadata.iter().map(|file| package.metadata.join(file)));
        files.retain(|file| {
            self.may_change(file)
                && !self.staying.contains_key(file.as_path())
                && file.symlink_metadata().is_ok_and(|found| !found.is_dir())
        });
        let mut folders: BTreeSet<_> = files.iter().filter_map(|file| file.parent()).collect();
        folders.retain(|folder| self.is_inside(folder));
        let mut bytecode = Vec::new();
        for folder in &folders {
            for cached in disk::children(&folder.join("__pycache__")) {
                let module = disk::file_name(&cached)
                    .split('.')
                    .next()
                    .unwrap_or_default();
                if files.contains(&folder.join(format!("{module}.py"))) {
                    bytecode.push(cached);
                }
            }
        }
        let is_in_folders =
            |file: &&PathBuf| file.parent().is_some_and(|own| folders.contains(own));
        Ok(files
            .iter()
            .filter(is_in_folders)
            .cloned()
            .chain(bytecode)
            .collect())
    }

    fn listed_files(&self, package: &InstalledPackage) -> Result<Vec<PathBuf>> {
        if let Some(owner) = self.conda_package_of(package) {
            let owned = self.conda.iter().filter(|(_, other)| *other == owner);
            return Ok(owned.map(|(file, _)| file.clone()).collect());
        }
        let listed = env::record_paths(&package.metadata);
        let listed = listed.or_else(|| env::egg_info_paths(&package.metadata));
        listed.ok_or_else(|| {
            let message = format!(
                "{} {} has no list of its files, so it cannot be replaced",
                package.name, package.version
            );
            Error::refusal(ErrorCode::NotRemovable, message).hint(format!(
                "remove it with the tool that installed it, or delete {} and its modules",
                package.metadata.display()
            ))
        })
    }

    fn conda_package_of(&self, package: &InstalledPackage) -> Option<&String> {
        if !package.is_condas() {
            return None;
        }
        let folder = &package.metadata;
        let files = [
            folder.join("METADATA"),
            folder.join("PKG-INFO"),
            folder.clone(),
        ];
        files.iter().find_map(|file| self.conda.get(file))
    }

    /// A folder may be a link that leads out.
    fn is_inside(&self, folder: &Path) -> bool {
        let Destination { root, site, .. } = self.destination;
        let is_below = |real: PathBuf| real.starts_with(root) || real.starts_with(site);
        folder.canonicalize().is_ok_and(is_below)
    }

    /// Not so what makes the folder an environment.
    fn may_change(&self, file: &Path) -> bool {
        let own = regex!(
            r"^(pyvenv\.cfg$|conda-meta/|bin/(python[\d.]*|activate(\.\w+)?)$)|(^|/)\.gpuenv-install"
        );
        let relative = file.strip_prefix(&self.destination.root);
        relative.is_ok_and(|path| !own.is_match(&path.to_string_lossy()))
    }

    /// The files of `packages`, which have been laid out in `staging`.
    pub fn files_to_add(
        &self,
        staging: &Path,
        packages: &[PreparedPackage],
    ) -> Result<BTreeMap<PathBuf, PathBuf>> {
        let Destination {
            root, site, python, ..
        } = self.destination;
        let staged_site = staging.join(env::site_packages(python.version));
        let mut added = BTreeMap::new();
        for package in packages {
            let dist_info = staged_site.join(package.contents.dist_info()?);
            for staged in env::record_paths(&dist_info).unwrap_or_default() {
                let file = match staged.strip_prefix(&staged_site) {
                    Ok(in_site) => site.join(in_site),
                    Err(_) => root.join(staged.strip_prefix(staging).unwrap_or(&staged)),
                };
                if !self.may_change(&file) {
                    let defect =
                        format!("it would replace the environment's own {}", file.display());
                    let error = Error::invalid(ErrorCode::BadWheel, "wheel", defect);
                    return Err(error.about(&package.contents.file));
                }
                added.insert(file, staged);
            }
        }
        Ok(added)
    }

    /// A warning for each owner whose files are replaced by others, although it stays. Fails if that
    /// would break one of NVIDIA's libraries.
    pub fn check_overwritten(&self, changes: &FileChanges, rules: &Rules) -> Result<Vec<Warning>> {
        let mut by_owner: BTreeMap<Owner, Vec<&Path>> = BTreeMap::new();
        for (file, staged) in &changes.added {
            if changes.removed.contains(file) || !file.is_file() {
                continue;
            }
            let package = self.staying.get(file.as_path());
            if let Some(package) = package
                && breaks_if_overwritten(rules, &package.name, disk::file_name(file))
            {
                return Err(library_clash(package, file));
            }
            let owner = match (self.conda.get(file), package) {
                (Some(name), _) => Owner::Conda(name),
                _ if std::fs::read(file).ok() == std::fs::read(staged).ok() => continue,
                (None, Some(package)) => Owner::Package(package.name.as_str()),
                (None, None) => Owner::Nobody,
            };
            let relative = file.strip_prefix(&self.destination.root).unwrap_or(file);
            by_owner.entry(owner).or_default().push(relative);
        }
        let warnings = by_owner.iter().map(|(owner, files)| owner.warning(files));
        Ok(warnings.collect())
    }

    /// For a package that is about to be removed or replaced.
    pub fn conda_warning(&self, package: &InstalledPackage) -> Option<Warning> {
        let owner = self.conda_package_of(package)?;
        let message = format!(
            "{} {} is conda's, and its files are replaced. conda goes on listing it, and \
             `conda install --force-reinstall {owner}` brings it back",
            package.name, package.version
        );
        Some(Warning::new(WarningCode::CondaOwned, message))
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Owner<'a> {
    Conda(&'a str),
    Package(&'a str),
    Nobody,
}

impl Owner<'_> {
    fn warning(&self, files: &[&Path]) -> Warning {
        let (code, owner) = match self {
            Self::Conda(name) => (WarningCode::CondaOwned, format!("conda's {name}")),
            Self::Package(name) => (WarningCode::FileClash, (*name).to_owned()),
            Self::Nobody => (WarningCode::FileClash, "no package".to_owned()),
        };
        let example = text::join(files.iter().take(1).map(|file| file.display()), "");
        let count = text::count(files.len(), "file");
        Warning::new(
            code,
            format!("this replaces {count} that {owner} owns: {example}"),
        )
    }
}

fn library_clash(package: &InstalledPackage, file: &Path) -> Error {
    let message = format!(
        "the new packages would overwrite {}, which {} {} owns and another package needs",
        disk::file_name(file),
        package.name,
        package.version
    );
    Error::refusal(ErrorCode::NvidiaWheelClash, message).hint(format!(
        "the environment is unchanged; `pip show {}` names what requires it, which you can remove first",
        package.name
    ))
}
