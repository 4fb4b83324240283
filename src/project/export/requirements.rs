//! A requirements file for `pip install --no-deps -r`.

use super::common::{ExportedPackage, heading};
use crate::model::Location;
use crate::project::lock::LockedTarget;

/// A package without a URL goes by its version. That suits only the default index, since the
/// variants of the PyTorch index share versions.
pub fn to_requirements_txt(target: &LockedTarget, packages: &[ExportedPackage]) -> String {
    let mut file = heading(target);
    file.push_str("# Install with `pip install --no-deps -r`.\n");
    // pip wants a hash on every line or on none.
    let all_hashed = packages
        .iter()
        .all(|exported| exported.package.sha256.is_some());
    if !all_hashed {
        file.push_str("# There are no hashes, since a git checkout or a folder has none.\n");
    }
    for exported in packages {
        // A line break in a path would start a requirement of its own.
        file.push_str(&requirement(exported).replace(char::is_control, ""));
        if all_hashed && let Some(sha256) = exported.package.sha256 {
            file.push_str(&format!(" \\\n    --hash=sha256:{sha256}"));
        }
        file.push('\n');
    }
    file
}

fn requirement(exported: &ExportedPackage) -> String {
    let package = exported.package;
    let name = &package.name;
    let Some(mut origin) = package.source.clone() else {
        return match &exported.url {
            Some(url) => format!("{name} @ {url}"),
            None => format!("{name}=={}", package.version),
        };
    };
    match &mut origin.location {
        // pip takes no relative path after `name @`.
        Location::Path(_) => origin.to_string(),
        Location::Url(_) => format!("{name} @ {origin}"),
        Location::Git { revision, .. } => {
            revision.clone_from(&package.commit);
            format!("{name} @ {origin}")
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::export::common::examples::{checkout, exported, folder, target, wheel};

    #[test]
    fn a_wheel_has_its_version_and_hash() {
        let file = to_requirements_txt(&target(), &[exported(&wheel(), None)]);
        let expected = format!("\na==1 \\\n    --hash=sha256:{}\n", "0".repeat(64));
        assert!(file.ends_with(&expected), "{file}");
    }

    #[test]
    fn one_folder_takes_the_hash_off_every_line() {
        let file = to_requirements_txt(
            &target(),
            &[exported(&wheel(), None), exported(&folder(), None)],
        );
        assert!(file.ends_with("has none.\na==1\n-e ./a\n"), "{file}");
    }

    #[test]
    fn a_url_takes_the_place_of_the_version() {
        let line = requirement(&exported(&wheel(), Some("https://example.org/a")));
        assert_eq!(line, "a @ https://example.org/a");
    }

    #[test]
    fn a_checkout_is_pinned_to_its_commit() {
        let line = requirement(&exported(&checkout(), None));
        assert_eq!(line, "a @ git+https://example.org/a@c0ffee");
    }
}
