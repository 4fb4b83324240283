//! The uv workspace that a project belongs to.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crate::error::Result;
use crate::model::PackageName;
use crate::project::manifest::pyproject::PyProject;
use crate::project::manifest::uv_table::Workspace;
use crate::text;

pub struct FoundWorkspace {
    pub root: PathBuf,
    /// The folder of each member, the root among them.
    pub members: BTreeMap<PackageName, PathBuf>,
}

/// The workspace of the project in `folder`, whose file is `pyproject`. As for uv, only the nearest
/// `pyproject.toml` above can be its root, and only if it lists the project and does not exclude it.
pub fn find(pyproject: &PyProject, folder: &Path) -> Result<Option<FoundWorkspace>> {
    if let Some(workspace) = &pyproject.tool.uv.workspace {
        return Ok(Some(found(folder, member_folders(folder, workspace))));
    }
    let mut above = folder.ancestors().skip(1);
    let Some(root) = above.find(|above| above.join(PyProject::FILE).is_file()) else {
        return Ok(None);
    };
    let Some(workspace) = workspace_in(root)? else {
        return Ok(None);
    };
    let members = member_folders(root, &workspace);
    let real = folder.canonicalize()?;
    let is_member = members
        .iter()
        .any(|member| member.canonicalize().is_ok_and(|member| member == real));
    if !is_member {
        return Ok(None);
    }
    Ok(Some(found(root, members)))
}

/// A file that is somebody else's may be malformed. A workspace's own may not, or its indexes would
/// be lost.
fn workspace_in(folder: &Path) -> Result<Option<Workspace>> {
    let path = folder.join(PyProject::FILE);
    match text::read(&path, text::LIMIT) {
        Ok(source) if source.contains("workspace") => {
            Ok(PyProject::parse(&path, &source)?.tool.uv.workspace)
        }
        _ => Ok(None),
    }
}

fn found(root: &Path, mut folders: Vec<PathBuf>) -> FoundWorkspace {
    folders.push(root.to_owned());
    let mut members = BTreeMap::new();
    for folder in folders {
        if let Ok(pyproject) = PyProject::in_folder(&folder)
            && let Some(name) = pyproject.project.name
        {
            members.insert(name, folder);
        }
    }
    FoundWorkspace {
        root: root.to_owned(),
        members,
    }
}

fn member_folders(root: &Path, workspace: &Workspace) -> Vec<PathBuf> {
    let absolute = |pattern: &String| {
        let root = glob::Pattern::escape(&root.to_string_lossy());
        let pattern: PathBuf = Path::new(&root).join(pattern).components().collect();
        pattern.to_string_lossy().into_owned()
    };
    // In `exclude`, uv lets `*` match a `/` too.
    let excluded: Vec<_> = workspace
        .exclude
        .iter()
        .filter_map(|pattern| glob::Pattern::new(&absolute(pattern)).ok())
        .collect();
    workspace
        .members
        .iter()
        .filter_map(|pattern| glob::glob(&absolute(pattern)).ok())
        .flat_map(|paths| paths.filter_map(Result::ok))
        .filter(|folder| !excluded.iter().any(|pattern| pattern.matches_path(folder)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::testing::folder_with;

    /// Is `x/app` a member of a workspace with these keys?
    fn is_member(keys: &str) -> bool {
        let source = format!("[tool.uv.workspace]\n{keys}");
        let root = folder_with(&[("pyproject.toml", &source), ("x/app/pyproject.toml", "")]);
        find(&PyProject::default(), &root.path().join("x/app"))
            .unwrap()
            .is_some()
    }

    #[test]
    fn a_project_is_a_member_only_if_it_is_listed() {
        assert!(is_member("members = ['./x/*/']"));
        assert!(!is_member("members = ['*']"));
    }

    #[test]
    fn exclude_matches_as_it_does_for_uv() {
        assert!(!is_member("members = ['x/*']\nexclude = ['./x/app/']"));
        assert!(!is_member("members = ['x/*']\nexclude = ['*']"));
        assert!(is_member("members = ['x/*']\nexclude = ['x']"));
    }
}
