//! The relative path between two folders.

use std::path::{Component, Path, PathBuf};

/// The path that leads from `from` to `to`, once symbolic links in both are followed.
pub fn relative_path(from: &Path, to: &Path) -> PathBuf {
    let from = real_path(from);
    let to = real_path(to);
    let pairs = from.components().zip(to.components());
    let shared = pairs.take_while(|(a, b)| a == b).count();
    let up = from.components().skip(shared).map(|_| Component::ParentDir);
    up.chain(to.components().skip(shared)).collect()
}

fn real_path(path: &Path) -> PathBuf {
    path.canonicalize().unwrap_or_else(|_| path.to_owned())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_goes_up_to_the_shared_folder_and_down_again() {
        let path = relative_path(Path::new("/absent/apps/a"), Path::new("/absent/libs/b"));
        assert_eq!(path, Path::new("../../libs/b"));
    }
}
