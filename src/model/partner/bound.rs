//! The releases of one package that another works with.

use std::fmt;
use std::ops::Bound;

use uv_normalize::{ExtraName, PackageName};
use uv_pep440::{Version, VersionSpecifiers};
use version_ranges::Ranges;

use crate::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartnerBound {
    /// The package that is bounded, such as torch.
    pub on: PackageName,
    /// A release that meets any one of these will do.
    pub alternatives: Vec<VersionSpecifiers>,
    pub source: BoundSource,
}

/// How a bound came to be known.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum BoundSource {
    /// From an extra that is named for the framework, such as `torch`.
    FrameworkExtra(ExtraName),
    /// From extras for features or for kinds of build, of which this is the first.
    OtherExtra(ExtraName),
    /// The wheel has one library for each release of the framework that it supports.
    Libraries,
    /// The wheel needs symbols that only these releases export.
    Symbols,
    /// From `index/partners.toml`.
    Catalog,
}

impl PartnerBound {
    /// A nightly or a vendor's build, such as `2.4.0a0+git`, meets what its final release would.
    pub fn accepts(&self, version: &Version) -> bool {
        let release = version.only_release();
        self.alternatives
            .iter()
            .any(|accepted| accepted.contains(version) || accepted.contains(&release))
    }

    /// Is `version` newer than all that the bound accepts?
    pub fn is_exceeded_by(&self, version: &Version) -> bool {
        let release = version.only_release();
        self.alternatives.iter().all(|accepted| {
            match Ranges::from(accepted.clone()).bounding_range() {
                Some((_, Bound::Included(last))) => release > *last,
                Some((_, Bound::Excluded(end))) => release >= *end,
                Some((_, Bound::Unbounded)) | None => false,
            }
        })
    }

    /// `torch>=2.6`, or `torch==2.4.* or ==2.5.*`.
    pub fn versions(&self) -> String {
        let alternatives = self.alternatives.iter();
        let alternatives = alternatives.map(|accepted| text::join(accepted.iter(), ","));
        format!("{}{}", self.on, text::join(alternatives, " or "))
    }
}

/// The versions and their source: `torch>=2.6 (by the catalog)`.
impl fmt::Display for PartnerBound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ", self.versions())?;
        match &self.source {
            BoundSource::FrameworkExtra(extra) | BoundSource::OtherExtra(extra) => {
                write!(f, "(by the extra `{extra}`)")
            }
            BoundSource::Libraries => f.write_str("(by the libraries in the wheel)"),
            BoundSource::Symbols => f.write_str("(by the symbols that it links)"),
            BoundSource::Catalog => f.write_str("(by the catalog)"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bound(alternatives: &[&str]) -> PartnerBound {
        let alternatives = alternatives.iter().map(|text| text.parse().unwrap());
        PartnerBound {
            on: "torch".parse().unwrap(),
            alternatives: alternatives.collect(),
            source: BoundSource::Catalog,
        }
    }

    #[test]
    fn one_alternative_is_enough() {
        let bound = bound(&["==2.4.*", "==2.6.*"]);
        let accepts = |version: &str| bound.accepts(&version.parse().unwrap());
        assert_eq!(
            ["2.4.1", "2.5.0", "2.6.0"].map(accepts),
            [true, false, true]
        );
    }

    #[test]
    fn a_nightly_meets_what_its_release_would() {
        let nightly = "2.6.0.dev20241201+cu124".parse().unwrap();
        assert!(bound(&[">=2.6"]).accepts(&nightly));
    }

    #[test]
    fn only_a_release_past_every_alternative_exceeds_the_bound() {
        let bound = bound(&[">=2.1,<2.3", "==2.6.*"]);
        let exceeds = |version: &str| bound.is_exceeded_by(&version.parse().unwrap());
        assert_eq!(
            ["2.0.1", "2.4.0", "2.6.1+cu126", "2.7.0"].map(exceeds),
            [false, false, false, true]
        );
    }
}
