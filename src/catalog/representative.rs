//! Which of a release's wheels is measured for all of them.

use std::sync::Arc;

use crate::model::{Build, File, Platform};

/// The wheel to measure, among those that have a hash and are not yanked.
pub fn representative_wheel(build: &Build, platform: Platform) -> Option<&Arc<File>> {
    build
        .files
        .iter()
        .filter(|file| file.is_for(platform) && file.sha256.is_some() && !file.yanked)
        .max_by_key(|file| representative_rank(file))
}

/// Of a release's files, the one with the highest rank is measured for all.
///
/// A platform's wheel beats a pure one. Then an ordinary wheel beats a free-threaded one, then the
/// newest Python wins, and then the highest build tag.
pub fn representative_rank(file: &File) -> impl Ord + use<> {
    let Some(wheel) = &file.wheel else {
        return (file.is_platform_wheel(), false, None);
    };
    let abi_tags = wheel.abi_tags();
    let is_free_threaded = abi_tags.iter().any(|tag| tag.to_string().ends_with('t'));
    let newest_python = wheel.python_tags().iter().max().copied();
    let tags = (newest_python, wheel.build_tag().cloned());
    (file.is_platform_wheel(), !is_free_threaded, Some(tags))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::catalog::testing::wheel;

    #[test]
    fn wheels_rank_by_platform_then_threading_then_python_then_build_tag() {
        let worst_first = [
            "py3-none-any",
            "cp314-cp314t-linux_x86_64",
            "9-cp39-cp39-linux_x86_64",
            "cp312-cp312-linux_x86_64",
            "1-cp312-cp312-linux_x86_64",
        ];
        let ranks = worst_first.map(|tags| representative_rank(&wheel("1.0", tags)));
        assert!(ranks.is_sorted_by(|lower, higher| lower < higher));
    }
}
