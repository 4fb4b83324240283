//! Which Pythons to solve a target for, and in what order.

use crate::error::{Error, ErrorCode, Result};
use crate::model::{PythonRequest, PythonVersion, Rules};
use crate::project::{LockedTarget, Manifest};
use crate::python::PythonFinder;
use crate::target::TargetSpec;
use crate::text::{self, regex};

/// An older Python cannot be fetched, so only its wheels can speak for one.
const OLDEST_STANDALONE: u8 = 8;

pub struct PythonChoice<'a> {
    pub manifest: &'a Manifest,
    pub spec: &'a TargetSpec,
    /// The target's entry in the old lock.
    pub before: Option<&'a LockedTarget>,
    /// The targets that the new lock has so far.
    pub others: &'a [LockedTarget],
}

impl PythonChoice<'_> {
    /// `--python`, else the manifest's.
    pub fn request(&self) -> Option<&PythonRequest> {
        let in_manifest = self.manifest.python(self.spec.name.as_str());
        self.spec.python.as_ref().or(in_manifest)
    }

    /// The lock's Python, the project's usual one or one that is at hand. Then the others that are allowed.
    pub fn in_order(&self, finder: &PythonFinder, rules: &Rules) -> Result<Vec<PythonVersion>> {
        let mut pythons = self.request().map_or(Vec::new(), PythonRequest::choices);
        let as_of = self.manifest.policy(self.spec.name.as_str()).as_of;
        if let Some(day) = as_of {
            if self.request().is_none() {
                pythons.extend(
                    (PythonVersion::OLDEST..=PythonVersion::NEWEST).map(PythonVersion::minor),
                );
            }
            let usual = rules.time.usual_python(day).minor.max(OLDEST_STANDALONE);
            pythons.sort_by_key(|python| (python.minor > usual, python.minor.abs_diff(usual)));
        }
        let first = self.locked().or_else(|| {
            // Any patch release at hand stands for the first one that the request allows.
            let found = match self.in_version_file() {
                Some(found) => found,
                None if as_of.is_some() => return None,
                None => self.at_hand(finder)?,
            };
            let allowed = pythons.iter().find(|python| python.minor == found.minor);
            Some(allowed.copied().unwrap_or(found.without_patch()))
        });
        if let Some(first) = first {
            pythons.retain(|python| python.minor != first.minor);
            pythons.insert(0, first);
        }
        if pythons.is_empty() {
            let message = "there is no Python on PATH, and the manifest names none";
            return Err(Error::input(ErrorCode::NoPython, message)
                .hint("set `python = \"3.12\"` in the manifest; gpuenv fetches it if need be"));
        }
        Ok(pythons)
    }

    /// The lock's Python, while it may stay. The lock also remembers a `--python` that overrode the
    /// manifest, until the manifest's own changes.
    fn locked(&self) -> Option<PythonVersion> {
        let before = self.before?;
        let name = self.spec.name.as_str();
        let may_stay = match &self.spec.python {
            Some(flag) => flag.accepts(before.python),
            None => {
                self.accepts(before.python)
                    || before.asked.python() == self.manifest.asked(name).python()
            }
        };
        may_stay.then_some(before.python)
    }

    /// Is the Python settled, so that no other is to be put before it?
    pub fn is_locked(&self) -> bool {
        self.locked().is_some()
    }

    /// The one that pyenv's and uv's `.python-version` names, if it is allowed.
    fn in_version_file(&self) -> Option<PythonVersion> {
        let source = text::read(&self.manifest.root().join(".python-version"), text::LIMIT).ok()?;
        let line = source
            .lines()
            .map(str::trim)
            .find(|line| !line.is_empty() && !line.starts_with('#'))?;
        let python: PythonVersion = regex!(r"^(?:cpython[-@]?|python)?(3\.\d+)").captures(line)?[1]
            .parse()
            .ok()?;
        let choices = self.request().map(PythonRequest::choices);
        choices
            .is_none_or(|choices| choices.iter().any(|choice| choice.minor == python.minor))
            .then_some(python)
    }

    /// Another target's Python, so that they can share wheels, else one on this machine.
    fn at_hand(&self, finder: &PythonFinder) -> Option<PythonVersion> {
        if let Some(PythonRequest::Version(_)) = self.request() {
            return None;
        }
        let accepts = |python: &PythonVersion| self.accepts(*python);
        let follows_project =
            self.manifest.python(self.spec.name.as_str()) == self.manifest.table.python.as_ref();
        if follows_project
            && let Some(python) = self.others.iter().map(|other| other.python).find(accepts)
        {
            return Some(python);
        }
        let on_path = finder
            .on_path()
            .map(|python| python.version)
            .filter(accepts);
        on_path.or_else(|| {
            finder
                .all()
                .iter()
                .map(|python| python.version)
                .find(accepts)
        })
    }

    fn accepts(&self, python: PythonVersion) -> bool {
        self.request().is_none_or(|request| request.accepts(python))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::{locked_target, target_spec};

    fn manifest(python: &str) -> Manifest {
        Manifest::parse(
            "/project/gpuenv.toml".as_ref(),
            format!("python = '{python}'"),
        )
        .unwrap()
    }

    /// Whether a lock's Python 3.12 stays, when the manifest's request goes from `old` to `new`.
    fn stays(old: &str, new: &str) -> bool {
        let spec = target_spec();
        let before = LockedTarget {
            asked: manifest(old).asked(spec.name.as_str()),
            ..locked_target(&[])
        };
        let choice = PythonChoice {
            manifest: &manifest(new),
            spec: &spec,
            before: Some(&before),
            others: &[],
        };
        choice.locked().is_some()
    }

    #[test]
    fn the_locks_python_stays_while_the_manifest_allows_it() {
        assert!(stays(">=3.9", ">=3.11"));
    }

    #[test]
    fn a_python_that_overrode_the_manifest_stays_while_the_manifest_is_unchanged() {
        assert!(stays("3.9", "3.9"));
    }

    #[test]
    fn a_new_python_in_the_manifest_replaces_the_locks() {
        assert!(!stays("3.9", "3.10"));
    }
}
