//! Format 1 of the hash by which an environment knows the lock that it was made from.
//!
//! Every generation stores it. If the hashed text changed, `run` would call them all stale.

use crate::model::{PythonVersion, Sha256};
use crate::project::LockedPackage;
use crate::text;

pub fn lock_digest<'a>(
    python: PythonVersion,
    packages: impl Iterator<Item = &'a LockedPackage>,
) -> Sha256 {
    let lines = text::join(packages.map(line), "\n");
    Sha256::of(format!("{} {lines}", python.minor))
}

fn line(package: &LockedPackage) -> String {
    let sha256 = match package.sha256 {
        Some(sha256) => format!("Some(Sha256([{}]))", text::join(sha256.0, ", ")),
        None => "None".to_owned(),
    };
    let commit = match &package.commit {
        Some(commit) => format!("Some(\"{commit}\")"),
        None => "None".to_owned(),
    };
    format!("{} {} {sha256} {commit}", package.name, package.version)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::locked_target;

    #[test]
    fn the_hashed_text_is_frozen() {
        let mut packages = locked_target(&["a 1.0+cpu", "b 2"]).packages;
        packages[0].sha256 = Some(Sha256([171; 32]));
        packages[1].commit = Some("0123".to_owned());
        let bytes = ["171"; 32].join(", ");
        let expected =
            format!("11 a 1.0+cpu Some(Sha256([{bytes}])) None\nb 2 None Some(\"0123\")");
        let digest = lock_digest(PythonVersion::minor(11), packages.iter());
        assert_eq!(digest, Sha256::of(expected));
    }
}
