//! A limit on the wheels that one solve downloads only to find out whether they run.

use std::collections::BTreeMap;

use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, Version};
use crate::text;

/// For each package. Such a wheel can be a gigabyte, and a package can have a hundred releases.
const MAX_DOWNLOADS: usize = 3;

#[derive(Default)]
pub struct DownloadBudget {
    downloaded: BTreeMap<PackageName, Vec<Version>>,
}

impl DownloadBudget {
    /// Counts one download, or refuses it if the package has had its share.
    pub fn spend(&mut self, name: &PackageName, version: &Version) -> Result<()> {
        let downloaded = self.downloaded.entry(name.clone()).or_default();
        if downloaded.len() == MAX_DOWNLOADS {
            return Err(exhausted(name, downloaded));
        }
        downloaded.push(version.clone());
        Ok(())
    }
}

fn exhausted(name: &PackageName, downloaded: &[Version]) -> Error {
    let versions = text::list(downloaded);
    let oldest = downloaded.iter().min().cloned().map(Version::without_local);
    let oldest = oldest.map_or(String::new(), |version| version.to_string());
    Error::refusal(
        ErrorCode::DownloadLimit,
        format!("{name} {versions} were downloaded and read, and none suits this target"),
    )
    .hint(format!(
        "they are remembered: run the command again to try the next {MAX_DOWNLOADS}"
    ))
    .hint(format!(
        "or go straight to an older release, with a bound such as \"{name}<{oldest}\" \
         under `constraints`"
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn spend(budget: &mut DownloadBudget, name: &str, version: u64) -> Result<()> {
        budget.spend(&name.parse().unwrap(), &Version::new([version]))
    }

    fn budget_spent_on(name: &str) -> DownloadBudget {
        let mut budget = DownloadBudget::default();
        for version in [9, 8, 7] {
            spend(&mut budget, name, version).unwrap();
        }
        budget
    }

    #[test]
    fn a_fourth_download_is_refused_with_a_bound_below_those_tried() {
        let error = spend(&mut budget_spent_on("ops"), "ops", 6).unwrap_err();
        assert_eq!(error.code, ErrorCode::DownloadLimit);
        assert!(error.hints[1].contains("\"ops<7\""), "{:?}", error.hints);
    }

    #[test]
    fn each_package_has_a_share_of_its_own() {
        assert!(spend(&mut budget_spent_on("ops"), "other", 1).is_ok());
    }
}
