//! The project's `.venv` link: whether gpuenv made it, and where it leads.

use std::path::{Path, PathBuf};

use super::environments::Environments;
use super::git_exclude;
use super::old::{OldGeneration, Owner};
use super::v1::CURRENT_LINK;
use crate::disk;
use crate::model::{Warning, WarningCode};
use crate::text::regex;

/// Points the project's `.venv` at a target, or warns that it could not.
pub fn link_venv(environments: &Environments, target: &str) -> Option<Warning> {
    let venv = environments.venv();
    let link = environments.link(target);
    let cause = match point_at(&venv, &environments.venv_link(target)) {
        Ok(()) => {
            // A project that is in no repository, or in one that cannot be written, is no worse off.
            let _ = git_exclude::exclude(&venv);
            return None;
        }
        // The user's own link may lead to the same place by another way.
        Err(_) if venv.canonicalize().ok() == link.canonicalize().ok() => return None,
        Err(cause) => cause,
    };
    let message = format!(
        ".venv is not this environment: {cause}. The environment is {}",
        link.display()
    );
    Some(Warning::new(WarningCode::Venv, message))
}

fn point_at(venv: &Path, wanted: &Path) -> std::io::Result<()> {
    match std::fs::read_link(venv) {
        Ok(old) if old == wanted => Ok(()),
        Ok(old) if environments_in(&old).is_some() => disk::swap_link(venv, wanted),
        Err(error) if error.kind() == std::io::ErrorKind::NotFound => disk::swap_link(venv, wanted),
        _ => Err(std::io::Error::other(
            "gpuenv did not make it, and leaves it alone",
        )),
    }
}

/// The folder of environments that a link leads into, if the link is one that gpuenv writes:
/// `.gpuenv/<target>/current`, or `<env root>/<project>-<hash>/<target>/current`.
fn environments_in(link: &Path) -> Option<&Path> {
    let folder = link.parent()?.parent()?;
    let is_in_env_root = regex!(r"-[0-9a-f]{12}$").is_match(disk::file_name(folder));
    let is_ours =
        link.ends_with(CURRENT_LINK) && (folder == Path::new(".gpuenv") || is_in_env_root);
    is_ours.then_some(folder)
}

/// The generation whose files the target's next one takes over.
///
/// Under an env root, a project that was copied or moved has none yet. Its `.venv` then still
/// leads to the environments that it had.
pub fn predecessor(environments: &Environments, target: &str) -> Option<OldGeneration> {
    if let Some(own) = OldGeneration::open(&environments.link(target)) {
        return Some(own);
    }
    let link = std::fs::read_link(environments.venv()).ok()?;
    let folder: PathBuf = environments.project().join(environments_in(&link)?);
    Some(OldGeneration {
        owner: Owner::Original,
        ..OldGeneration::open(&folder.join(target).join(CURRENT_LINK))?
    })
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn the_venv_link_follows_the_last_target() {
        let sandbox = Sandbox::new();
        let environments = Environments::new(&sandbox.root, None);
        assert!(link_venv(&environments, "a").is_none());
        assert!(link_venv(&environments, "b").is_none());
        let link = fs::read_link(sandbox.root.join(".venv")).unwrap();
        assert_eq!(link, Path::new(".gpuenv/b/current"));
    }

    #[test]
    fn a_venv_that_the_user_made_is_left_alone() {
        let sandbox = Sandbox::new();
        let config = sandbox.write(".venv/pyvenv.cfg", "");
        let warning = link_venv(&Environments::new(&sandbox.root, None), "a");
        assert_eq!(warning.unwrap().code, WarningCode::Venv);
        assert!(config.exists());
    }

    #[test]
    fn only_the_two_shapes_that_gpuenv_writes_are_its_links() {
        let is_ours = |link| environments_in(Path::new(link)).is_some();
        assert!(is_ours(".gpuenv/a/current"));
        assert!(is_ours("/envs/vision-a652dd22118b/a/current"));
        assert!(!is_ours("/x/envs/current"));
        assert!(!is_ours("current"));
        assert!(!is_ours("../other/.gpuenv/a/current"));
        assert!(!is_ours(".gpuenv/a/previous"));
    }
}
