//! NVIDIA driver versions, and the CUDA versions that each supports.

use std::fmt;
use std::str::FromStr;

use super::Toolkit;
use crate::text::serde_as_text;

/// The first driver branch of each CUDA level, which is the newest CUDA that a driver supports in
/// full. Windows numbers its drivers a little above these, within the same level.
const LEVELS: &[(u32, Toolkit)] = &[
    (340, Toolkit::new(6, 5)),
    (346, Toolkit::new(7, 0)),
    (352, Toolkit::new(7, 5)),
    (367, Toolkit::new(8, 0)),
    (384, Toolkit::new(9, 0)),
    (387, Toolkit::new(9, 1)),
    (396, Toolkit::new(9, 2)),
    (410, Toolkit::new(10, 0)),
    (418, Toolkit::new(10, 1)),
    (440, Toolkit::new(10, 2)),
    (450, Toolkit::new(11, 0)),
    (455, Toolkit::new(11, 1)),
    (460, Toolkit::new(11, 2)),
    (465, Toolkit::new(11, 3)),
    (470, Toolkit::new(11, 4)),
    (495, Toolkit::new(11, 5)),
    (510, Toolkit::new(11, 6)),
    (515, Toolkit::new(11, 7)),
    (520, Toolkit::new(11, 8)),
    (525, Toolkit::new(12, 0)),
    (530, Toolkit::new(12, 1)),
    (535, Toolkit::new(12, 2)),
    (545, Toolkit::new(12, 3)),
    (550, Toolkit::new(12, 4)),
    (555, Toolkit::new(12, 5)),
    (560, Toolkit::new(12, 6)),
    (565, Toolkit::new(12, 7)),
    (570, Toolkit::new(12, 8)),
    (575, Toolkit::new(12, 9)),
    (580, Toolkit::new(13, 0)),
    (590, Toolkit::new(13, 1)),
    (595, Toolkit::new(13, 2)),
    (610, Toolkit::new(13, 3)),
    (615, Toolkit::new(13, 4)),
    (620, Toolkit::new(13, 5)),
];

/// The level of a driver that is older than all of [`LEVELS`].
const OLDEST_LEVEL: Toolkit = Toolkit::new(6, 0);
/// A guess at the branch after the last of [`LEVELS`]. NVIDIA mostly counts in fives.
const NEXT_BRANCH: u32 = LEVELS[LEVELS.len() - 1].0 + 5;
/// The first driver that runs the machine code of every CUDA 11.
const FIRST_FOR_ALL_OF_CUDA_11: Driver = Driver {
    branch: 450,
    release: Some(80),
    patch: Some(2),
};

/// A driver release (`470.57.02`) or a whole branch (`470`).
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Driver {
    pub branch: u32,
    release: Option<u32>,
    patch: Option<u32>,
}

impl Driver {
    pub const fn branch(branch: u32) -> Self {
        Self {
            branch,
            release: None,
            patch: None,
        }
    }

    /// The newest CUDA that this driver supports in full.
    ///
    /// 390.30 runs CUDA 9.1, so this compares branches, not releases.
    pub fn level(self) -> Toolkit {
        LEVELS
            .iter()
            .rfind(|(branch, _)| *branch <= self.branch)
            .map_or(OLDEST_LEVEL, |&(_, level)| level)
    }

    /// The oldest driver that supports all of `toolkit`, its PTX included.
    pub fn for_level(toolkit: Toolkit) -> Self {
        let branch = LEVELS
            .iter()
            .find(|(_, level)| *level >= toolkit)
            .map_or(NEXT_BRANCH, |&(branch, _)| branch);
        Self::branch(branch)
    }

    /// The oldest driver that runs the machine code of `toolkit`.
    ///
    /// From CUDA 11.1 the major alone decides, which NVIDIA calls minor version compatibility.
    pub fn for_machine_code(toolkit: Toolkit) -> Self {
        match (toolkit.major, toolkit.minor) {
            (11, Some(1..)) => FIRST_FOR_ALL_OF_CUDA_11,
            (major @ 11.., _) => Self::for_level(Toolkit::new(major, 0)),
            _ => Self::for_level(toolkit),
        }
    }

    /// Is it a Jetson's driver, such as 540.4.0? Their branch does not tell their CUDA level.
    pub fn is_jetson(self) -> bool {
        self.patch == Some(0)
    }

    /// Is it as new as `other`? A whole branch counts as its latest release.
    pub fn at_least(self, other: Self) -> bool {
        self >= other || (self.branch == other.branch && self.release.is_none())
    }
}

impl fmt::Display for Driver {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.branch)?;
        // NVIDIA pads to two digits, as in 470.57.02, except on Jetsons: 540.4.0.
        let width = if self.is_jetson() { 1 } else { 2 };
        for number in [self.release, self.patch].into_iter().flatten() {
            write!(f, ".{number:0width$}")?;
        }
        Ok(())
    }
}

impl FromStr for Driver {
    type Err = String;

    /// Reads `470.57.02`, `470` and `R470`.
    fn from_str(text: &str) -> Result<Self, String> {
        let digits = text.trim().trim_start_matches(['r', 'R']);
        let numbers: Result<Vec<u32>, _> = digits.split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok([branch @ 100..=9999, rest @ ..]) if rest.len() <= 2 => Ok(Self {
                branch: *branch,
                release: rest.first().copied(),
                patch: rest.get(1).copied(),
            }),
            Ok([5..=30, ..]) => Err(format!(
                "`{text}` looks like a CUDA version; give the driver's, such as 570.86.15 \
                 (\"Driver Version\" in nvidia-smi)"
            )),
            _ => Err(format!(
                "`{text}` is not a driver version such as 470.57.02, or a branch such as 470"
            )),
        }
    }
}

serde_as_text!(Driver);

#[cfg(test)]
mod tests {
    use super::*;

    fn driver(text: &str) -> Driver {
        text.parse().unwrap()
    }

    #[test]
    fn the_branch_decides_the_level() {
        for (text, level) in [
            ("390.30", "9.1"),
            ("470.57.02", "11.4"),
            ("531.61", "12.1"),
            ("580", "13.0"),
        ] {
            assert_eq!(driver(text).level().to_string(), level);
        }
    }

    #[test]
    fn a_version_is_shown_as_nvidia_writes_it() {
        for text in ["390.30", "470.57.02", "531.61", "580", "540.4.0"] {
            assert_eq!(driver(text).to_string(), text);
        }
    }

    #[test]
    fn minor_version_compatibility_starts_at_450_80_02() {
        let floor = Driver::for_machine_code(Toolkit::new(11, 8));
        assert!(driver("450.80.02").at_least(floor));
        assert!(driver("450.102.04").at_least(floor));
        assert!(!driver("450.51.06").at_least(floor));
    }

    #[test]
    fn before_cuda_11_machine_code_needs_the_driver_of_its_own_minor() {
        assert_eq!(Driver::for_machine_code(Toolkit::new(10, 2)), driver("440"));
    }

    #[test]
    fn after_cuda_11_machine_code_needs_the_first_driver_of_its_major() {
        assert_eq!(Driver::for_machine_code(Toolkit::new(12, 9)), driver("525"));
    }

    #[test]
    fn a_whole_branch_counts_as_its_latest_release() {
        assert!(driver("450").at_least(driver("450.80.02")));
    }

    #[test]
    fn a_toolkit_newer_than_the_table_needs_a_driver_newer_than_the_table() {
        let needed = Driver::for_level(Toolkit::new(30, 0));
        assert!(LEVELS.iter().all(|(branch, _)| *branch < needed.branch));
    }
}
