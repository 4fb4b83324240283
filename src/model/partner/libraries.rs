//! Wheels with one library for each release of the framework, as DGL's
//! `libgraphbolt_pytorch_2.2.1.so`. They load the one whose name fits the installed release.

use std::collections::BTreeSet;

use uv_normalize::PackageName;
use uv_pep440::{Version, VersionSpecifier};

use super::bound::{BoundSource, PartnerBound};
use crate::cuda::Toolkit;

/// A number from here on is more likely a GPU or a size, as in `ops_torch_90.so`.
const FIRST_UNLIKELY_MAJOR: u64 = 3;

/// The releases that the names of a wheel's libraries give. One alone may be a coincidence, and
/// does not count.
pub fn releases_with_a_library<'a>(
    framework: &PackageName,
    paths: impl IntoIterator<Item = &'a str>,
) -> BTreeSet<Version> {
    let paths = paths.into_iter();
    let releases: BTreeSet<_> = paths
        .filter_map(|path| release_in(path, framework))
        .collect();
    if releases.len() < 2 {
        return BTreeSet::new();
    }
    releases
}

/// Does the library's name say that it is not for the `installed` release of the framework?
pub fn is_for_other_release(path: &str, framework: &PackageName, installed: &Version) -> bool {
    release_in(path, framework)
        .is_some_and(|release| !specifier(&release).contains(&installed.only_release()))
}

pub(super) fn bound(framework: &PackageName, releases: &BTreeSet<Version>) -> Option<PartnerBound> {
    if releases.is_empty() {
        return None;
    }
    let alternatives = releases.iter().map(|release| specifier(release).into());
    Some(PartnerBound {
        on: framework.clone(),
        alternatives: alternatives.collect(),
        source: BoundSource::Libraries,
    })
}

/// The CUDA version in a name such as `libbitsandbytes_cuda121.so`.
pub(super) fn toolkit_in(file_name: &str) -> Option<Toolkit> {
    let (_, rest) = file_name.rsplit_once("cuda")?;
    Toolkit::from_digits(rest.split(|c: char| !c.is_ascii_digit()).next()?)
}

/// A name without a patch release serves them all.
fn specifier(release: &Version) -> VersionSpecifier {
    if release.release().len() >= 3 {
        VersionSpecifier::equals_version(release.clone())
    } else {
        VersionSpecifier::equals_star_version(release.clone())
    }
}

/// Reads `pytorch_2.2.1`, `torch2_4` and `torch24`. In the last, the major has one digit.
fn release_in(path: &str, framework: &PackageName) -> Option<Version> {
    let file_name = path.rsplit('/').next()?;
    let mut places = file_name.split(framework.as_str()).skip(1);
    places.find_map(|rest| {
        let rest = rest.strip_prefix(['_', '-']).unwrap_or(rest);
        let words = rest.split(['.', '_', '-']);
        let is_number = |word: &&str| word.parse::<u64>().is_ok();
        let numbers = match words.take_while(is_number).collect::<Vec<_>>()[..] {
            [packed] => {
                let (major, minor) = packed.split_at_checked(1)?;
                vec![major, minor]
            }
            [major, minor] => vec![major, minor],
            [major, minor, patch] => vec![major, minor, patch],
            _ => return None,
        };
        let release: Version = numbers.join(".").parse().ok()?;
        (release < Version::new([FIRST_UNLIKELY_MAJOR])).then_some(release)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn torch() -> PackageName {
        "torch".parse().unwrap()
    }

    fn read(path: &str) -> Option<String> {
        release_in(path, &torch()).map(|release| release.to_string())
    }

    #[test]
    fn a_release_follows_the_frameworks_name() {
        assert_eq!(read("dgl/libgraphbolt_pytorch_2.2.1.so").unwrap(), "2.2.1");
        assert_eq!(read("libtorch_c_addon_torch210-cuda.so").unwrap(), "2.10");
        assert_eq!(read("ops_torch2_4.abi3.so").unwrap(), "2.4");
    }

    #[test]
    fn other_numbers_are_no_release() {
        for path in [
            "libtorchcodec_core4.so",
            "libtorch.so.1",
            "ops_torch_90.so",
            "torch24/ops.so",
            "_torch.cpython-311-x86_64-linux-gnu.so",
        ] {
            assert_eq!(read(path), None, "{path}");
        }
    }

    #[test]
    fn one_release_alone_does_not_count() {
        assert!(releases_with_a_library(&torch(), ["a_torch24.so", "b_torch24.so"]).is_empty());
    }

    #[test]
    fn a_name_without_a_patch_release_serves_every_patch() {
        let installed = "2.4.1+cu121".parse().unwrap();
        assert!(!is_for_other_release("a_torch24.so", &torch(), &installed));
        assert!(is_for_other_release(
            "a_torch_2.4.0.so",
            &torch(),
            &installed
        ));
    }
}
