//! How much a project's code relies on each module that is not its own.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::sources::{Source, Sources, is_for_side_task};

#[derive(Debug)]
pub struct ModuleUse {
    /// A top-level module.
    pub module: String,
    /// How many files cannot run without it, apart from tests, examples and the like.
    pub needed_by: usize,
    /// One of the files that import it.
    pub example: PathBuf,
}

/// In order of name.
pub fn module_uses(sources: &Sources) -> Vec<ModuleUse> {
    let mut uses: BTreeMap<&str, (BTreeSet<&Path>, &Path)> = BTreeMap::new();
    for Source { path, listing } in &sources.files {
        for import in &listing.imports {
            let module = import.statement.root();
            if sources.own_module(module, path).is_some() {
                continue;
            }
            let (needing, _) = uses.entry(module).or_insert((BTreeSet::new(), path));
            if (import.always || !listing.parsed) && !is_for_side_task(path) {
                needing.insert(path);
            }
        }
    }
    let summary = |(module, (needing, any)): (&str, (BTreeSet<&Path>, &Path))| ModuleUse {
        module: module.to_owned(),
        needed_by: needing.len(),
        example: needing.first().unwrap_or(&any).to_path_buf(),
    };
    uses.into_iter().map(summary).collect()
}
