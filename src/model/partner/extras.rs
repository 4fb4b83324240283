//! What a package's extras say of the frameworks that it works with.

use std::collections::BTreeMap;

use serde::Deserialize;
use uv_normalize::{ExtraName, PackageName};
use uv_pep440::{Operator, VersionSpecifier, VersionSpecifiers};

use super::bound::{BoundSource, PartnerBound};
use crate::model::requirement::{Requirement, specifiers};

/// Evaluates the markers of requirements for one machine.
pub trait Markers {
    /// Does the requirement hold without any extra?
    fn holds(&self, requirement: &Requirement) -> bool;

    /// Does it hold with `extra`, and not without?
    fn is_added_by(&self, requirement: &Requirement, extra: &ExtraName) -> bool;
}

/// The words by which an extra's name tells what it is for.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ExtraWords {
    /// The frameworks whose bounds count, each with the words that name it.
    frameworks: BTreeMap<PackageName, Vec<String>>,
    build: Vec<String>,
    development: Vec<String>,
}

/// What an extra is for, as far as one framework is concerned.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Purpose {
    /// `torch`, `torch-gpu`: to use the package with that framework.
    Framework,
    /// `cu121`, `cpu`: to choose a build of it.
    Build,
    /// `audio`, `export-tensorflow`. Its caps are that feature's, and not the package's.
    Feature,
    /// `dev`, `test-torch`: what the authors happen to use.
    Development,
}

/// What one extra asks of a framework.
struct Statement {
    extra: ExtraName,
    purpose: Purpose,
    accepted: VersionSpecifiers,
}

impl ExtraWords {
    /// A package's bound on each framework, given all of its requirements.
    pub fn bounds(&self, requires: &[Requirement], markers: &dyn Markers) -> Vec<PartnerBound> {
        let frameworks = self.frameworks.keys();
        frameworks
            .filter_map(|framework| self.bound_on(framework, requires, markers))
            .collect()
    }

    /// The extras that are named for the framework speak for the package. Without one, a plain
    /// requirement does, and without that, the other extras.
    fn bound_on(
        &self,
        framework: &PackageName,
        requires: &[Requirement],
        markers: &dyn Markers,
    ) -> Option<PartnerBound> {
        let on_framework: Vec<_> = requires
            .iter()
            .filter(|requirement| requirement.name == *framework)
            .collect();
        let (named, others): (Vec<_>, Vec<_>) = self
            .statements(framework, &on_framework, markers)
            .into_iter()
            .partition(|statement| statement.purpose == Purpose::Framework);
        if let Some(first) = named.first() {
            let source = BoundSource::FrameworkExtra(first.extra.clone());
            return any_of(framework, named, source);
        }
        if on_framework.iter().any(|other| markers.holds(other)) {
            return None;
        }
        let source = BoundSource::OtherExtra(others.first()?.extra.clone());
        any_of(framework, others, source)
    }

    fn statements(
        &self,
        framework: &PackageName,
        requirements: &[&Requirement],
        markers: &dyn Markers,
    ) -> Vec<Statement> {
        let mut by_extra: BTreeMap<ExtraName, Vec<VersionSpecifier>> = BTreeMap::new();
        for requirement in requirements {
            requirement.marker.visit_extras(|_, extra| {
                if markers.is_added_by(requirement, extra) {
                    let all = by_extra.entry(extra.clone()).or_default();
                    all.extend(specifiers(requirement));
                }
            });
        }
        let statement = |(extra, all): (ExtraName, Vec<VersionSpecifier>)| {
            let purpose = self.purpose(&extra, framework);
            let accepted = match purpose {
                Purpose::Framework | Purpose::Build => all.into_iter().collect(),
                Purpose::Feature => all.iter().filter_map(floor).collect(),
                Purpose::Development => return None,
            };
            Some(Statement {
                extra,
                purpose,
                accepted,
            })
        };
        by_extra.into_iter().filter_map(statement).collect()
    }

    fn purpose(&self, extra: &ExtraName, framework: &PackageName) -> Purpose {
        let names = self
            .frameworks
            .get(framework)
            .map_or(&[][..], Vec::as_slice);
        let words = || extra.as_str().split('-');
        if words().any(|word| is_among(word, &self.development)) {
            Purpose::Development
        } else if words().all(|word| is_among(word, &self.build)) {
            Purpose::Build
        } else if words().all(|word| is_among(word, &self.build) || is_among(word, names)) {
            Purpose::Framework
        } else {
            Purpose::Feature
        }
    }
}

/// A version may follow the word, as in `cu121` and `cuda12x`.
fn is_among(word: &str, known: &[String]) -> bool {
    known.iter().any(|known| {
        let rest = word.strip_prefix(known.as_str());
        rest.is_some_and(|rest| rest.is_empty() || is_version(rest))
    })
}

fn is_version(text: &str) -> bool {
    let digits = text.strip_suffix('x').unwrap_or(text);
    !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit())
}

/// What the specifier says of the oldest release that will do.
fn floor(specifier: &VersionSpecifier) -> Option<VersionSpecifier> {
    match specifier.operator() {
        Operator::GreaterThan | Operator::GreaterThanEqual => Some(specifier.clone()),
        Operator::Equal | Operator::EqualStar | Operator::ExactEqual | Operator::TildeEqual => {
            let oldest = specifier.version().clone().without_local();
            Some(VersionSpecifier::greater_than_equal_version(oldest))
        }
        Operator::LessThan
        | Operator::LessThanEqual
        | Operator::NotEqual
        | Operator::NotEqualStar => None,
    }
}

/// Extras are alternatives, so there is no bound if any of them takes every release.
fn any_of(
    framework: &PackageName,
    statements: Vec<Statement>,
    source: BoundSource,
) -> Option<PartnerBound> {
    let accepted = statements.into_iter().map(|statement| statement.accepted);
    let alternatives: indexmap::IndexSet<_> = accepted.collect();
    if alternatives.iter().any(|accepted| accepted.is_empty()) {
        return None;
    }
    Some(PartnerBound {
        on: framework.clone(),
        alternatives: alternatives.into_iter().collect(),
        source,
    })
}

/// For a machine of which nothing is known. In doubt, it finds no bound: a plain requirement counts
/// if it holds anywhere, and an extra's only if it holds everywhere.
pub struct AnyMachine;

impl Markers for AnyMachine {
    fn holds(&self, requirement: &Requirement) -> bool {
        let without_extras = requirement.marker.simplify_not_extras_with(|_| true);
        !without_extras.is_false()
    }

    fn is_added_by(&self, requirement: &Requirement, extra: &ExtraName) -> bool {
        let with_extra = requirement
            .marker
            .simplify_extras_with(|other| other == extra);
        with_extra.is_true() && !self.holds(requirement)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bound that these pairs of a requirement on torch and an extra give.
    fn bound(requires: &[(&str, &str)]) -> Option<String> {
        let words = "frameworks.torch = ['torch']\nbuild = ['cu', 'gpu']\ndevelopment = ['dev']";
        let words: ExtraWords = toml::from_str(words).unwrap();
        let requirement = |&(versions, extra): &(&str, &str)| match extra {
            "" => format!("torch{versions}"),
            _ => format!("torch{versions}; extra == '{extra}'"),
        };
        let requires = requires.iter().map(requirement);
        let requires: Vec<_> = requires.map(|text| text.parse().unwrap()).collect();
        let bounds = words.bounds(&requires, &AnyMachine);
        bounds.first().map(PartnerBound::versions)
    }

    #[test]
    fn the_extra_that_is_named_for_the_framework_outweighs_the_others() {
        let named_is_bounded = [(">=2.6,<3", "torch"), ("", "serving")];
        assert_eq!(bound(&named_is_bounded).unwrap(), "torch>=2.6,<3");
        assert_eq!(bound(&[("", "torch"), (">=2.8", "audio")]), None);
    }

    #[test]
    fn a_development_extra_says_nothing() {
        assert_eq!(bound(&[("==2.1", "dev"), ("==2.1", "dev-torch")]), None);
    }

    #[test]
    fn several_extras_are_alternatives() {
        let requires = [("==2.1", "cu118"), ("==2.4", "cu124")];
        assert_eq!(bound(&requires).unwrap(), "torch==2.1 or ==2.4");
    }

    #[test]
    fn a_feature_gives_a_floor_and_no_cap() {
        assert_eq!(bound(&[("==2.1", "export-torch")]).unwrap(), "torch>=2.1");
        assert_eq!(bound(&[("<2.1", "export")]), None);
    }

    #[test]
    fn a_plain_requirement_outweighs_a_feature() {
        assert_eq!(bound(&[(">=2", ""), (">=2.8", "audio")]), None);
    }

    #[test]
    fn two_requirements_of_one_extra_both_hold() {
        let requires = [(">=2", "torch-gpu"), ("<3", "torch-gpu")];
        assert_eq!(bound(&requires).unwrap(), "torch>=2,<3");
    }
}
