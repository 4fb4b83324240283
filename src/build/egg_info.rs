//! What setuptools recorded of a package's requirements when its author made the archive.
//!
//! No standard promises that a build gives the same. But asking an old `setup.py` takes a second, or
//! the framework's download, and an install checks the built wheel against the lock.

use super::metadata::SourceMetadata;
use super::tree::{SourceTree, read_or_empty};
use crate::disk;
use crate::model::PackageName;
use crate::text::{self, regex};

pub fn recorded_metadata(tree: &SourceTree) -> Option<SourceMetadata> {
    let folders = [tree.folder.clone(), tree.folder.join("src")];
    let mut children = folders.iter().flat_map(|folder| disk::children(folder));
    let egg_info = children.find(|path| disk::file_name(path).ends_with(".egg-info"))?;
    let requires = read_or_empty(&egg_info.join("requires.txt"));
    let info = read_or_empty(&tree.folder.join("PKG-INFO"));
    let kept =
        regex!(r"(?m)^(Name|Version|Requires-Python): .*").find_iter(info.split("\n\n").next()?);
    let kept = text::join(kept.map(|line| line.as_str()), "\n");
    let headers = format!(
        "Metadata-Version: 2.1\n{kept}\n{}",
        requires_as_headers(&requires)
    );
    SourceMetadata::parse(headers.as_bytes()).ok()
}

/// Would a build here give what was `recorded` on its author's machine? It would if `setup.py` does
/// not look at the machine, and lists nothing that the record lacks.
pub fn holds_anywhere(tree: &SourceTree, recorded: &SourceMetadata) -> bool {
    let looks_at_machine = regex!(
        r"(?x) sys\.(version|hexversion|platform) | from\ (sys|platform)\ import | \bplatform\.\w | os\.name
             | environ\b | getenv | \bPY[23]\b | find_spec | get_distribution | ImportError | ModuleNotFoundError"
    );
    let system = tree.pyproject.build_system.as_ref();
    let backend = system.and_then(|system| system.build_backend.as_deref());
    if looks_at_machine.is_match(&tree.setup_py)
        || backend.is_some_and(|name| !name.starts_with("setuptools."))
    {
        return false;
    }
    let is_recorded = |name: PackageName| {
        recorded
            .dependencies
            .iter()
            .any(|other| *other.name() == name)
    };
    match regex!(r"install_requires\s*=\s*\[([^\]]*)").captures(&tree.setup_py) {
        Some(list) => regex!(r#"(?m)(?:^|,)\s*["']([\w.-]+)"#)
            .captures_iter(&list[1])
            .filter_map(|item| item[1].parse().ok())
            .all(is_recorded),
        None => !tree.setup_py.contains("install_requires") || !recorded.dependencies.is_empty(),
    }
}

/// `requires.txt` has a section `[extra:marker]` for each condition.
fn requires_as_headers(requires: &str) -> String {
    let mut headers = String::new();
    let mut conditions = Vec::new();
    for line in requires
        .lines()
        .map(str::trim)
        .filter(|line| !line.is_empty())
    {
        let Some(section) = line
            .strip_prefix('[')
            .and_then(|line| line.strip_suffix(']'))
        else {
            let separator = if conditions.is_empty() { "" } else { " ; " };
            headers += &format!(
                "Requires-Dist: {line}{separator}{}\n",
                conditions.join(" and ")
            );
            continue;
        };
        let (extra, marker) = section.split_once(':').unwrap_or((section, ""));
        conditions.clear();
        if !marker.is_empty() {
            conditions.push(format!("({marker})"));
        }
        if !extra.is_empty() {
            conditions.push(format!("extra == '{extra}'"));
            headers += &format!("Provides-Extra: {extra}\n");
        }
    }
    headers
}
