//! The folders of a project's tools. Generations with the same tools share one.

use std::io;
use std::path::PathBuf;

use super::environments::Environments;
use super::setup::Setup;
use crate::disk::{self, Lease};
use crate::tools::PrefixSpec;

/// No target's name starts with `_`.
const FOLDER: &str = "_tools";

/// Where these tools are to be linked together. The path holds no link.
pub fn prefix_path(environments: &Environments, spec: &PrefixSpec) -> PathBuf {
    spec.path_in(&without_links(environments.folder.join(FOLDER)))
}

/// Removes the prefixes that no generation names. Only an install that has the lease makes one.
pub(super) fn remove_unused_prefixes(
    environments: &Environments,
    _lease: &Lease,
) -> io::Result<()> {
    let folder = environments.folder.join(FOLDER);
    disk::remove_stale_temp_files(&folder);
    let mut unused = disk::children(&folder);
    unused.retain(|path| PrefixSpec::may_be_at(path));
    if unused.is_empty() {
        return Ok(());
    }
    for target in environments.target_folders()? {
        for generation in disk::list(&target)? {
            if let Some(used) = Setup::read(&generation)?.tools {
                unused.retain(|path| path.file_name() != used.file_name());
            }
        }
    }
    unused.iter().try_for_each(|path| disk::discard(path))
}

/// The canonical form of a path whose end may not exist yet.
fn without_links(path: PathBuf) -> PathBuf {
    if let Ok(canonical) = path.canonicalize() {
        return canonical;
    }
    match (path.parent(), path.file_name()) {
        (Some(parent), Some(name)) => without_links(parent.to_owned()).join(name),
        _ => path,
    }
}
