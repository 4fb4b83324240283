//! Finding the generations that nothing uses. A doubt, such as an I/O error, keeps a generation.

use std::io;
use std::path::{Path, PathBuf};

use super::generation::Generation;
use super::old::is_generation;
use super::users::{self, is_absent};
use super::v1::{CURRENT_LINK, GenerationName, PREVIOUS_LINK};
use super::v2;

/// Those in the targets' canonical `folders` that no link leads to, no job holds, and no install
/// is building. Those whose retirement was interrupted come first.
pub fn find(folders: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut interrupted = Vec::new();
    let mut idle = Vec::new();
    for folder in folders {
        for entry in fs_err::read_dir(folder)? {
            let entry = entry?;
            let path = entry.path();
            if let Some(generation) = v2::path_before_retiring(&path) {
                interrupted.extend(GenerationName::parse(&generation).map(|_| path));
            } else if entry.file_type()?.is_dir() && is_idle(&path) {
                idle.push(path);
            }
        }
    }
    // The links are read last: a builder that has ended may just have set one.
    let linked = linked_generations(folders)?;
    idle.retain(|path| !linked.contains(path) && is_ours(path) && !users::is_locked(path));
    Ok([interrupted, idle].concat())
}

fn is_idle(generation: &Path) -> bool {
    GenerationName::parse(generation).is_some_and(|name| {
        !users::is_marked(generation) && !users::is_being_built(generation, &name.builder)
    })
}

fn linked_generations(folders: &[PathBuf]) -> io::Result<Vec<PathBuf>> {
    let mut linked = Vec::new();
    for folder in folders {
        for link in [CURRENT_LINK, PREVIOUS_LINK] {
            match fs_err::canonicalize(folder.join(link)) {
                Ok(generation) => linked.push(generation),
                Err(error) if is_absent(&error) => {}
                Err(error) => return Err(error),
            }
        }
    }
    Ok(linked)
}

/// A name is no proof: the user may have copied a generation into a folder of their own.
fn is_ours(path: &Path) -> bool {
    let Some(generation) = Generation::open(path) else {
        return is_generation(path);
    };
    let built_at = &generation.state.path;
    let target_of = |path: &Path| path.parent()?.file_name().map(ToOwned::to_owned);
    built_at.file_name() != path.file_name() || target_of(built_at) == target_of(path)
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::symlink;

    use super::*;
    use crate::disk::ProcessId;
    use crate::env::testing::Sandbox;

    fn generation_name() -> String {
        format!("gen-1-{}", ProcessId::current())
    }

    /// How many generations are unused, of one that is in `a/` and was then changed?
    fn unused_after(change: impl FnOnce(&Path)) -> io::Result<usize> {
        let sandbox = Sandbox::new();
        let generation = sandbox.generation(&format!("a/{}", generation_name()), &[]);
        let folders = ["a", "b"].map(|name| sandbox.root.join(name));
        fs::create_dir(&folders[1]).unwrap();
        change(&generation.path);
        Ok(find(&folders)?.len())
    }

    #[test]
    fn a_generation_is_unused_until_any_target_links_to_it() {
        assert_eq!(unused_after(|_| ()).unwrap(), 1);
        let link = |path: &Path| symlink(path, path.join("../../b/previous")).unwrap();
        assert_eq!(unused_after(link).unwrap(), 0);
    }

    #[test]
    fn a_link_that_cannot_be_followed_may_lead_to_any_generation() {
        let link = |path: &Path| symlink("current", path.join("../../b/current")).unwrap();
        assert!(unused_after(link).is_err());
    }

    #[test]
    fn a_generation_that_a_job_on_another_host_holds_is_in_use() {
        let hold = |path: &Path| fs::create_dir_all(path.join("gpuenv/.users/other-7-7")).unwrap();
        assert_eq!(unused_after(hold).unwrap(), 0);
    }

    #[test]
    fn a_generation_that_another_host_is_building_is_in_use() {
        let rename = |path: &Path| fs::rename(path, path.with_file_name("gen-1-x-7-7")).unwrap();
        assert_eq!(unused_after(rename).unwrap(), 0);
    }

    #[test]
    fn a_generation_in_a_folder_of_the_users_is_left_alone() {
        let back_up = |path: &Path| {
            let backup = path.parent().unwrap().with_file_name("b");
            fs::rename(path, backup.join(generation_name())).unwrap();
        };
        assert_eq!(unused_after(back_up).unwrap(), 0);
    }
}
