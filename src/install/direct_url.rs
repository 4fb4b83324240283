//! `direct_url.json` (PEP 610), by which `pip freeze` knows where a package came from.

use std::path::Path;

use serde_json::json;
use url::Url;

use crate::model::Location;
use crate::project::LockedPackage;
use crate::settings;

/// `None` for a package from an index. `root` is the project's folder.
pub fn direct_url(package: &LockedPackage, root: &Path) -> Option<String> {
    let origin = package.source.as_ref()?;
    let archive_info = json!({ "hashes": { "sha256": package.sha256 } });
    let mut record = match &origin.location {
        Location::Git { repository, .. } => {
            json!({ "url": repository, "vcs_info": { "vcs": "git", "commit_id": package.commit } })
        }
        Location::Url(url) => {
            json!({ "url": url.split('#').next(), "archive_info": archive_info })
        }
        Location::Path(_) => {
            let path = settings::local_path(origin, root)?.canonicalize().ok()?;
            let url = Url::from_file_path(path).ok()?;
            if package.file.is_some() {
                json!({ "url": url.as_str(), "archive_info": archive_info })
            } else {
                json!({ "url": url.as_str(), "dir_info": { "editable": origin.editable } })
            }
        }
    };
    if let Some(subdirectory) = &origin.subdirectory {
        record["subdirectory"] = json!(subdirectory);
    }
    Some(record.to_string())
}

#[cfg(test)]
mod tests {
    use serde_json::Value;

    use super::*;
    use crate::testing::locked_target;

    fn record(origin: &str) -> Value {
        let mut package = locked_target(&["a 1"]).packages.remove(0);
        package.source = Some(origin.parse().unwrap());
        package.commit = Some("0123".to_owned());
        direct_url(&package, Path::new("/"))
            .unwrap()
            .parse()
            .unwrap()
    }

    #[test]
    fn a_git_package_is_recorded_by_its_commit_and_subdirectory() {
        let expected = json!({
            "url": "https://example.org/a.git",
            "vcs_info": { "vcs": "git", "commit_id": "0123" },
            "subdirectory": "py",
        });
        assert_eq!(
            record("git+https://example.org/a.git@main#subdirectory=py"),
            expected
        );
    }

    #[test]
    fn an_editable_folder_is_recorded_by_its_absolute_url() {
        let expected = json!({ "url": "file:///", "dir_info": { "editable": true } });
        assert_eq!(record("-e ."), expected);
    }
}
