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
    let requires = match children.find(|path| disk::file_name(path).ends_with(".egg-info")) {
        Some(egg_info) => read_or_empty(&egg_info.join("requires.txt")),
        // distutils left no such folder, and knew no requirements.
        None if mentions_no_requirements(tree) => String::new(),
        None => return None,
    };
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
/// not look at the machine or cannot act on what it sees, and lists nothing that the record lacks.
pub fn holds_anywhere(tree: &SourceTree, recorded: &SourceMetadata) -> bool {
    let looks_at_machine = regex!(
        r"(?x) sys\.(version|hexversion|platform) | from\ (sys|platform)\ import | \bplatform\.\w | os\.name
             | environ\b | getenv | \bPY[23]\b | find_spec | get_distribution | ImportError | ModuleNotFoundError"
    );
    let has_none = recorded.dependencies.is_empty() && mentions_no_requirements(tree);
    let is_fixed = has_none || has_literal_requirements(&tree.setup_py);
    if !tree.uses_setuptools() || (!is_fixed && looks_at_machine.is_match(&tree.setup_py)) {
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

fn mentions_no_requirements(tree: &SourceTree) -> bool {
    let keyword = regex!(r"(?i)(install|extras|setup)[_-]requir|\bpbr\b");
    tree.pyproject.build_system.is_none()
        && tree.pyproject.project.name.is_none()
        && !keyword.is_match(&tree.setup_py)
        && !keyword.is_match(&read_or_empty(&tree.folder.join("setup.cfg")))
}

/// Is an argument such as `install_requires=["six"]` all that it says of requirements?
fn has_literal_requirements(setup_py: &str) -> bool {
    let argument =
        regex!(r#"[(,]\s*install_requires\s*=\s*\[(?:[\s,]|#.*\n|"[^"]*"|'[^']*')*\]\s*[,)]"#);
    let mentions = regex!(r"install_requires|extras_require").find_iter(setup_py);
    mentions.count() == 1 && argument.is_match(setup_py)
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
