//! Requirements on a git repository.

use crate::support::*;

/// A project beside a repository of the package `paper`, of which the index has version 9.
struct GitProject {
    _server: Server,
    project: Project,
    first_commit: String,
}

impl GitProject {
    /// The repository has one commit, of version 1.
    fn new() -> Self {
        let server = index([backend(), Wheel::new("paper 9")]);
        let project = Project::new(&server, "");
        let first_commit = commit(&project, "paper", "1");
        Self {
            _server: server,
            project,
            first_commit,
        }
    }

    /// `main` is locked at version 1, and the branch has since moved to version 2.
    fn behind_its_branch() -> Self {
        let git = Self::new();
        git.require("paper", "@main").run("resolve --json").ok();
        commit(&git.project, "paper", "2");
        git
    }

    /// Makes the repository the only dependency. `revision` is like `@main`, or empty.
    fn require(&self, name: &str, revision: &str) -> &Project {
        let repo = self.project.path("../repo");
        let url = format!("git+file://{}{revision}", repo.display());
        let manifest = format!("dependencies = ['{name} @ {url}']");
        self.project.write("gpuenv.toml", manifest)
    }
}

#[test]
fn a_branch_is_locked_to_its_commit() {
    let git = GitProject::new();
    assert_eq!(git.require("paper", "@main").resolved(""), "paper 1");
    assert!(git.project.read("gpuenv.lock").contains(&git.first_commit));
}

#[test]
fn the_locked_commit_is_installed_until_the_package_is_upgraded() {
    let git = GitProject::behind_its_branch();
    let project = &git.project;
    project
        .shell("rm -r ../home/.cache; gpuenv add backend && gpuenv install")
        .ok();
    assert_eq!(
        project.python("import paper; print(paper.__version__)"),
        "1"
    );
    let direct_url = project.site().join("paper-1.dist-info/direct_url.json");
    assert!(
        std::fs::read_to_string(direct_url)
            .unwrap()
            .contains(&git.first_commit)
    );

    assert_eq!(project.resolved("--upgrade paper"), "backend 1, paper 2");
}

#[test]
fn an_abbreviated_hash_takes_an_upgraded_package_back() {
    let git = GitProject::behind_its_branch();
    assert_eq!(git.project.resolved("--upgrade paper"), "paper 2");
    let revision = format!("@{}", &git.first_commit[..8]);
    assert_eq!(git.require("paper", &revision).resolved(""), "paper 1");
}

#[test]
fn an_unknown_revision_is_named() {
    GitProject::behind_its_branch()
        .require("paper", "@nope")
        .run("resolve")
        .exits(2)
        .says("no branch, tag or commit `nope`");
}

#[test]
fn a_repository_of_another_package_is_refused() {
    GitProject::behind_its_branch()
        .require("other", "")
        .run("resolve")
        .exits(2)
        .says("named paper, not other");
}
