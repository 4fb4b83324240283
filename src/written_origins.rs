//! The URLs and paths of dependencies that the user wrote, which alone may hold variables.
//!
//! An origin also reaches gpuenv from the lock, which leaves out its credentials, and from a
//! package's metadata, which anybody may have written. Both are looked up here before they are used.

use std::cell::RefCell;
use std::collections::HashSet;
use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorCode, Result};
use crate::model::{Location, Origin};
use crate::project::{Manifest, PyProject};
use crate::settings;
use crate::text::{self, Secret};

#[derive(Default)]
pub struct WrittenOrigins {
    own: RefCell<Vec<Origin>>,
    /// Those from elsewhere that have credentials of their own, and no variable.
    foreign: RefCell<Vec<Origin>>,
}

impl WrittenOrigins {
    /// For one from the command line, or from a file that the user imports.
    pub fn add(&self, origin: &Origin) {
        let written = origin.written_url();
        if !matches!(origin.location, Location::Path(_)) {
            settings::note_url_variables(written.expose());
        }
        let mut own = self.own.borrow_mut();
        if !own.contains(origin) {
            own.push(origin.clone());
        }
    }

    /// The folders that a manifest depends on are the user's too, so their `pyproject.toml` counts.
    pub fn add_manifest(&self, manifest: &Manifest) {
        let targets = manifest.table.targets.values();
        let overrides = targets.flat_map(|target| &target.overrides);
        let dependencies = manifest.origins("", &[]).chain(overrides);
        let mut pending: Vec<Origin> = dependencies
            .filter_map(|dependency| dependency.origin.clone())
            .chain(manifest.own_package().and_then(|package| package.source))
            .collect();
        pending.reverse();
        let mut seen_folders = HashSet::new();
        while let Some(origin) = pending.pop() {
            self.add(&origin);
            if let Some(folder) = folder_of(&origin, manifest.root())
                && seen_folders.insert(folder.clone())
            {
                pending.extend(origins_in(&folder, &origin));
            }
        }
    }

    /// Remembers the credentials of one that a package names, unless they hold a variable.
    pub fn add_foreign(&self, origin: &Origin) {
        let mut foreign = self.foreign.borrow_mut();
        if origin.has_credentials()
            && !may_hold_variable(origin.written_url().expose())
            && !foreign.contains(origin)
        {
            foreign.push(origin.clone());
        }
    }

    /// Did the user write this URL or path?
    pub fn has(&self, origin: &Origin) -> bool {
        let own = self.own.borrow();
        own.iter().any(|own| own.location == origin.location)
    }

    /// `origin` as it may be fetched: as the user wrote it, or else without any variable.
    pub fn vouched(&self, origin: &Origin) -> Result<Origin> {
        let own = self.own.borrow();
        let same_place = || own.iter().filter(|own| own.location == origin.location);
        let exact = same_place().find(|own| own.written_url() == origin.written_url());
        if let Some(written) = exact.or_else(|| same_place().next()) {
            return Ok(origin.with_credentials_of(written));
        }
        let public = origin.without_credentials();
        if may_hold_variable(&public.to_string()) {
            return Err(foreign_variable(&public.to_string()));
        }
        self.add_foreign(origin);
        let foreign = self.foreign.borrow();
        let known = foreign
            .iter()
            .find(|other| other.location == origin.location);
        Ok(origin.with_credentials_of(known.unwrap_or(&public)))
    }

    /// A git repository's URL with any credentials that are known for it.
    pub fn repository(&self, url: &str) -> Result<Secret> {
        let (own, foreign) = (self.own.borrow(), self.foreign.borrow());
        let same = own.iter().chain(&*foreign).filter(|origin| {
            matches!(&origin.location, Location::Git { repository, .. } if repository == url)
        });
        match same.min_by_key(|origin| !origin.has_credentials()) {
            Some(origin) => Ok(origin.written_url()),
            None if may_hold_variable(url) => Err(foreign_variable(url)),
            None => Ok(Secret::new(url)),
        }
    }
}

fn folder_of(origin: &Origin, root: &Path) -> Option<PathBuf> {
    let path = settings::local_path(origin, root)?;
    let folder = path.join(origin.subdirectory.as_deref().unwrap_or_default());
    folder.canonicalize().ok().filter(|folder| folder.is_dir())
}

/// What the package in `folder` depends on and is built with, as the resolver takes it in.
fn origins_in(folder: &Path, parent: &Origin) -> Vec<Origin> {
    let Ok(pyproject) = PyProject::of_package(folder) else {
        return Vec::new();
    };
    let relative = settings::local_path(parent, Path::new("")).unwrap_or_default();
    let dependencies = pyproject.requires_dist().into_iter();
    let mut origins: Vec<_> = dependencies
        .filter_map(|dependency| Some(dependency.origin?.rebased(&relative)))
        .collect();
    if let Some(system) = pyproject.build_system {
        let requires = system.requires.into_iter();
        origins.extend(requires.filter_map(|dependency| dependency.origin));
    }
    origins
}

/// The parser of URLs drops tabs and line breaks, and percent-encodes braces.
fn may_hold_variable(text: &str) -> bool {
    let text = text.replace(char::is_control, "");
    text.contains("${") || text.contains("$%7B")
}

fn foreign_variable(url: &str) -> Error {
    let url = text::redact_credentials(url);
    let message = format!("{url} holds a variable, and is not in the manifest");
    Error::input(ErrorCode::BadMetadata, message).hint(format!(
        "variables are filled in only where you wrote them; if you trust this one, add \
         \"NAME @ {url}\" to the dependencies"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vouched(own: &str, other: &str) -> Result<String> {
        let origins = WrittenOrigins::default();
        origins.add(&own.parse().unwrap());
        let vouched = origins.vouched(&other.parse().unwrap())?;
        Ok(vouched.written_url().expose().to_owned())
    }

    const OWN: &str = "https://me:${A}@a.test/${B}/a.zip";

    #[test]
    fn a_locked_origin_gets_its_credentials_back() {
        assert_eq!(vouched(OWN, "https://a.test/${B}/a.zip").unwrap(), OWN);
    }

    #[test]
    fn a_package_cannot_put_another_variable_into_the_users_url() {
        let other = "https://${OTHER}@a.test/${B}/a.zip";
        assert_eq!(vouched(OWN, other).unwrap(), OWN);
    }

    #[test]
    fn a_variable_in_anothers_credentials_is_dropped_with_them() {
        let vouched = vouched(OWN, "https://me:${A}@b.test/b.zip?token=x${A}");
        assert_eq!(vouched.unwrap(), "https://b.test/b.zip");
    }

    #[test]
    fn a_variable_elsewhere_in_anothers_url_is_refused_in_every_spelling() {
        for other in [
            "https://a.test/${B}/b.zip",
            "https://${A}.test/b.zip",
            "https://b.test/b.zip?x=$%7BA}",
            "https://b.test/$\t{A}/b.zip",
            "git+https://b.test/${A}",
            "file:///%24%7BA%7D/b.zip",
        ] {
            assert!(vouched(OWN, other).is_err(), "{other}");
        }
    }
}
