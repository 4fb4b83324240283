//! What the catalog knows of time: `index/time.toml`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use jiff::SignedDuration;
use serde::Deserialize;

use super::{Dependency, ExcludeNewer, PackageName, PythonVersion, Version};

/// How long a new Python takes to become the usual one: 21 months.
const ADOPTION: SignedDuration = SignedDuration::from_hours(640 * 24);

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct TimeRules {
    pub always_current: BTreeSet<PackageName>,
    /// Bounds on what builds a package, where a date would take a release that cannot.
    pub build_constraints: Vec<Dependency>,
    pythons: BTreeMap<PythonVersion, ExcludeNewer>,
    pub breaks: Vec<Break>,
}

/// A release that breaks code which was written for earlier ones.
#[derive(Debug, Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Break {
    pub package: PackageName,
    pub since: Version,
    what: String,
}

impl TimeRules {
    /// The Python that most projects had on that day.
    pub fn usual_python(&self, day: ExcludeNewer) -> PythonVersion {
        let mut pythons = self.pythons.iter().rev();
        let usual = pythons.find(|(_, released)| day.0.duration_since(released.0) >= ADOPTION);
        usual.map_or(
            PythonVersion::minor(PythonVersion::OLDEST),
            |(python, _)| *python,
        )
    }

    pub fn crossed<'a>(
        &'a self,
        name: &'a PackageName,
        old: &'a Version,
        new: &'a Version,
    ) -> impl Iterator<Item = &'a Break> {
        self.breaks.iter().filter(move |known| {
            known.package == *name && *old < known.since && known.since <= *new
        })
    }
}

impl fmt::Display for Break {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "from {} {} on, {}", self.package, self.since, self.what)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_usual_python_is_one_that_has_been_out_for_a_while() {
        let rules: TimeRules = toml::from_str(include_str!("../../index/time.toml")).unwrap();
        let minor = |day: &str| rules.usual_python(day.parse().unwrap()).minor;
        assert_eq!(
            [
                minor("2015-01-01"),
                minor("2022-10-31"),
                minor("2024-12-26")
            ],
            [6, 9, 11]
        );
    }
}
