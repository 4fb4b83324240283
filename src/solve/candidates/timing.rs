//! Where a release stands in time, for a solve that does not simply want the newest.

use std::cmp::Reverse;

use jiff::{SignedDuration, Timestamp};

use crate::model::{ExcludeNewer, Version, VersionSpecifiers};

/// A release that is this much older than the day's own may be a relic without today's bounds.
const DISTANCE: SignedDuration = SignedDuration::from_hours(365 * 24);

/// The greater is tried first.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Timing {
    Distant,
    /// From after `as-of`, or above a relaxed pin.
    Later,
    #[default]
    Current,
}

/// The order of releases of one [`Timing`].
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum ReleaseOrder<'a> {
    NewestFirst(&'a Version),
    OldestFirst(Reverse<&'a Version>),
}

impl Timing {
    pub fn order(self, release: &Version) -> ReleaseOrder<'_> {
        match self {
            Self::Later => ReleaseOrder::OldestFirst(Reverse(release)),
            Self::Current | Self::Distant => ReleaseOrder::NewestFirst(release),
        }
    }

    /// For each release, given the day on which it came out. One without a date counts as current.
    pub fn by_date(releases: &[(&Version, Option<Timestamp>)], day: ExcludeNewer) -> Vec<Self> {
        let dated = releases
            .iter()
            .filter_map(|&(release, date)| Some((release, date?)));
        let of_the_day = dated
            .filter(|(release, date)| *date <= day.0 && release.is_stable())
            .max();
        let timing = |&(release, date): &(&Version, Option<Timestamp>)| match (date, of_the_day) {
            (None, _) => Self::Current,
            (Some(date), Some((newest, _))) if date > day.0 && release < newest => Self::Distant,
            (Some(date), _) if date > day.0 => Self::Later,
            (Some(date), Some((_, newest))) if newest.duration_since(date) > DISTANCE => {
                Self::Distant
            }
            _ => Self::Current,
        };
        releases.iter().map(timing).collect()
    }

    /// For a release outside a pin that may move.
    pub fn outside(pin: &VersionSpecifiers, release: &Version) -> Self {
        if pin.iter().all(|bound| bound.version() <= release) {
            Self::Later
        } else {
            Self::Distant
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_release_above_the_days_own_is_later() {
        let history = [
            ("1.0", "2019"),
            ("1.9", "2021"),
            ("1.9.1", "2023"),
            ("2.0", "2022"),
            ("3.0", "2023"),
        ];
        let history = history.map(|(release, year)| {
            (
                release.parse().unwrap(),
                format!("{year}-01-01T00:00Z").parse().ok(),
            )
        });
        let releases: Vec<_> = history
            .iter()
            .map(|(release, date)| (release, *date))
            .collect();
        use Timing::{Current, Distant, Later};
        assert_eq!(
            Timing::by_date(&releases, "2022-06-01".parse().unwrap()),
            [Distant, Current, Distant, Current, Later]
        );
    }
}
