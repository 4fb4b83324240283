//! The modes of the files and folders in an environment.

use super::helpers::*;
use crate::support::*;

const LINK_MODES: [&str; 3] = ["reflink", "hardlink", "copy"];

/// Installs under umask 022, from a cache that `fill_cache` made.
fn assert_readable_after(fill_cache: &str) {
    for link_mode in LINK_MODES {
        let server = releases();
        let mut project = Project::needing(&server, "a==1, tool");
        let script = format!("({fill_cache}) && rm -r .gpuenv && umask 022 && gpuenv install");
        project
            .set("GPUENV_LINK_MODE", link_mode)
            .shell(&script)
            .ok();
        let closed = project.shell("find -H .venv ! -perm -044").ok();
        assert_eq!(closed.stdout, "", "{link_mode}");
    }
}

#[test]
fn the_users_files_and_folders_keep_their_modes() {
    for link_mode in LINK_MODES {
        let (_server, mut project) = installed();
        let make = "cd .venv && mkdir -p keys/empty && touch pip.conf keys/key && \
                    chmod 600 pip.conf && chmod 751 keys/key && chmod 710 keys/empty && \
                    chmod 700 keys && chmod 750 .";
        project.set("GPUENV_LINK_MODE", link_mode).shell(make).ok();
        upgrade(&project, "2");
        let paths = ["pip.conf", "keys/key", "keys/empty", "keys", ""];
        let modes = paths.map(|path| mode(&project, &format!(".venv/{path}")));
        assert_eq!(modes, [0o600, 0o751, 0o710, 0o700, 0o750], "{link_mode}");
    }
}

#[test]
fn a_file_that_is_set_aside_stays_as_private_as_it_was() {
    let (_server, project) = installed();
    let make = "mkdir -m 700 .venv/keys && touch .venv/keys/key && chmod 600 .venv/keys/key";
    project.shell(make).ok();
    project.run("install --exact --reinstall a").ok();
    let modes =
        ["keys", "keys/key"].map(|it| mode(&project, &format!(".gpuenv/_kept/local-1/{it}")));
    assert_eq!(modes, [0o700, 0o600]);
}

#[test]
fn a_read_only_folder_is_carried_and_its_old_generations_still_go() {
    let (_server, mut project) = installed();
    project.write(".venv/data/file", "mine");
    project
        .unprivileged(NOBODY)
        .shell("chmod 555 .venv/data")
        .ok();
    upgrade(&project, "2 3 4");
    assert_eq!(mode(&project, ".venv/data"), 0o555);
    let copies = project.shell("find .gpuenv -name file; chmod -R u+w .gpuenv");
    assert_eq!(copies.stdout.lines().count(), 2);
}

#[test]
fn a_cache_made_under_a_strict_umask_does_not_decide_the_modes() {
    assert_readable_after("umask 077; gpuenv install");
}

#[test]
fn a_cache_whose_files_are_private_does_not_decide_the_modes() {
    assert_readable_after("gpuenv install && chmod -R go= ../home/.cache");
}

#[test]
fn a_strict_umask_closes_the_cache_and_the_environment_and_still_links() {
    let server = releases();
    let mut project = Project::needing(&server, "a");
    let installed = project
        .set("GPUENV_LINK_MODE", "hardlink")
        .shell("umask 027 && gpuenv install");
    installed.ok().says("by hard link\n");
    let open = "find -H .venv ../home/.cache/gpuenv/wheels-v1 -type d -perm /007";
    assert_eq!(project.shell(open).ok().stdout, "");
}
