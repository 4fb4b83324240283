//! The archive of a git dependency in a mirror, which must hold the locked commit.

use crate::support::*;

const GIT: &str = "git -c user.name=a -c user.email=a@example.org -c protocol.file.allow=always";

/// Mirrors the repository of `paper`, after `prepare` has run in it and its result is committed.
fn mirrored(prepare: &str) -> (Server, Project) {
    let server = index([backend()]);
    let project = Project::new(&server, "");
    project.write(
        "../home/.gitconfig",
        "[protocol \"file\"]\nallow = always\n",
    );
    commit(&project, "paper", "1");
    let repo = project.path("../repo");
    let needs = format!("dependencies = ['paper @ git+file://{}']", repo.display());
    let commit = format!("{GIT} add . && {GIT} commit -qm b --allow-empty");
    project
        .write("gpuenv.toml", needs)
        .shell(&format!("cd ../repo && {prepare} && {commit}"))
        .ok();
    project.run("mirror ../mirror --no-python").ok();
    (server, project)
}

/// Runs `change` among the archive's files, and packs them again.
fn tamper(project: &Project, change: &str) {
    let script = format!(
        "archive=$(echo $PWD/../mirror/git/*.tar.gz) && cd $(mktemp -d) && tar xf $archive && \
         (cd source && {change}) && tar czf $archive source"
    );
    project.shell(&script).ok();
}

fn install_from_mirror(project: &Project, flags: &str) -> Ran {
    project.shell(&format!(
        "rm -rf ../home/.cache .gpuenv; GPUENV_MIRROR=$PWD/../mirror gpuenv install --json {flags}"
    ))
}

fn assert_refused(prepare: &str, change: &str, cause: &str) {
    let (_server, project) = mirrored(prepare);
    tamper(&project, change);
    for flags in ["--locked", ""] {
        install_from_mirror(&project, flags)
            .exits(3)
            .says("hash-mismatch")
            .says(cause);
    }
}

#[test]
fn a_changed_file_is_refused() {
    assert_refused("true", "echo >> about.json", "about.json was changed");
}

#[test]
fn an_added_file_is_refused() {
    assert_refused("true", "touch setup.py", "setup.py was added");
}

#[test]
fn a_removed_file_is_refused() {
    assert_refused("touch a.txt", "rm a.txt", "a.txt is missing");
}

#[test]
fn an_archive_without_its_history_is_refused() {
    assert_refused("true", "rm -rf .git", ".git is missing");
}

#[test]
fn a_change_that_is_committed_in_the_archive_is_refused() {
    let change = format!("echo >> about.json && {GIT} commit -qam c");
    assert_refused("true", &change, "about.json was changed");
}

fn add_submodule() -> String {
    format!(
        "git init -q ../inner && (cd ../inner && touch a.h && git add . && {GIT} commit -qm a) && \
         {GIT} submodule -q add ../inner vendor/inner"
    )
}

#[test]
fn a_changed_file_of_a_submodule_is_refused() {
    let change = "echo >> vendor/inner/a.h";
    assert_refused(&add_submodule(), change, "vendor/inner/a.h was changed");
}

#[test]
fn links_line_ends_keywords_and_submodules_install_without_git() {
    let prepare = format!(
        "printf '*.bat eol=crlf\\n*.c ident\\n' > .gitattributes && echo a > a.bat && \
         echo '$Id$' > a.c && ln -s a.c b && touch run && chmod +x run && {}",
        add_submodule()
    );
    let (_server, project) = mirrored(&prepare);
    project.script("../bin/git", "exit 9");
    install_from_mirror(&project, "--locked").ok();
}

#[test]
fn a_history_of_deltas_in_a_pack_is_read() {
    // The locked tree is the smallest, so git stores it as a delta of an earlier one.
    let prepare = format!(
        "seq 200 | xargs touch && for n in 1 2 3 4; do git add . && {GIT} commit -qm $n && rm $n; done"
    );
    let (_server, project) = mirrored(&prepare);
    for offsets in ["true", "false"] {
        let repack = format!("git -c repack.useDeltaBaseOffset={offsets} repack -qadf");
        tamper(&project, &repack);
        install_from_mirror(&project, "--locked").ok();
    }
}

#[test]
fn git_in_a_build_sees_a_clean_checkout_and_nothing_of_the_archives_configuration() {
    let describe = "import subprocess; \
        files['git.txt'] = subprocess.getoutput('git status -s; git describe --tags --dirty --abbrev=0')";
    let prepare = format!(
        "cat > setup.py <<'END' && git tag v1 && {}\n{describe}\nEND\ntrue",
        add_submodule()
    );
    let (_server, project) = mirrored(&prepare);
    tamper(&project, "git config core.fsmonitor 'touch ~/ran'");
    install_from_mirror(&project, "--locked").ok();
    let seen = std::fs::read_to_string(project.site().join("git.txt"));
    assert_eq!(seen.unwrap(), "v1");
    assert!(!project.path("../home/ran").exists());
}

#[test]
fn mirroring_again_replaces_a_changed_archive_by_the_same_bytes_as_before() {
    let (_server, project) = mirrored("true");
    let hash = || project.shell("sha256sum ../mirror/git/*").ok().stdout;
    let before = hash();
    tamper(&project, "touch setup.py");
    let report = project.run("mirror ../mirror --no-python --json").ok();
    assert_eq!(report.json()["copied"], 1);
    assert_eq!(hash(), before);
}
