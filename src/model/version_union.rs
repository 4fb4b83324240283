//! Bounds with an "or" in them, which conda and Poetry have and PEP 440 lacks.

use uv_pep440::{VersionSpecifier, VersionSpecifiers, release_specifiers_to_ranges};
use version_ranges::Ranges;

/// The newest stretch of versions that any of `alternatives` allows. It never allows one that they do not.
pub fn newest_stretch(mut alternatives: Vec<VersionSpecifiers>) -> VersionSpecifiers {
    if alternatives.len() < 2 {
        return alternatives.pop().unwrap_or_default();
    }
    let ranges = alternatives.into_iter().map(release_specifiers_to_ranges);
    let union = ranges.fold(Ranges::empty(), |all, one| all.union(&one));
    let Some((lower, upper)) = union.into_iter().next_back() else {
        return VersionSpecifiers::empty();
    };
    VersionSpecifier::from_release_only_bounds((lower.as_ref(), upper.as_ref())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn stretch(alternatives: &[&str]) -> String {
        newest_stretch(
            alternatives
                .iter()
                .map(|text| text.parse().unwrap())
                .collect(),
        )
        .to_string()
    }

    #[test]
    fn neighbours_are_joined() {
        assert_eq!(stretch(&["==1.25.*", "==1.26.*"]), ">=1.25, <1.27");
    }

    #[test]
    fn a_gap_is_never_allowed() {
        assert_eq!(stretch(&["==1.26.1", "==1.24.*"]), "==1.26.1");
    }
}
