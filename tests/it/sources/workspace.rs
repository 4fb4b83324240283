//! A project that is itself a package, and its uv workspace.

use crate::support::*;

fn write_package(project: &Project, path: &str, name: &str, needs: &str, settings: &str) {
    source_tree(project, path, name, "1", &[]);
    let metadata = format!("[project]\nname = '{name}'\nversion = '1'\ndependencies = [{needs}]\n");
    project.write(
        &format!("{path}/pyproject.toml"),
        format!("{BUILD_SYSTEM}{metadata}{settings}"),
    );
}

/// The project `mine` needs the workspace member `member`, which needs `mine` and the folder
/// `inner`. Installs it all with `--no-project`.
fn install_without_the_project() -> (Server, Project, Ran) {
    let server = index([
        backend(),
        Wheel::new("member 9"),
        Wheel::new("inner 9"),
        Wheel::new("dep 1"),
    ]);
    let project = Project::new(&server, "");
    let workspace = "[tool.uv.workspace]\nmembers = ['libs/*']\n\
                     [tool.uv.sources]\nmember = { workspace = true }";
    let vendored = "[tool.uv.sources]\ninner = { path = '../../vendor/inner' }";
    write_package(&project, ".", "mine", "'member'", workspace);
    write_package(
        &project,
        "libs/member",
        "member",
        "'inner', 'mine'",
        vendored,
    );
    write_package(&project, "vendor/inner", "inner", "'dep'", "");
    let installed = project.run("install --json --no-project").ok();
    (server, project, installed)
}

#[test]
fn no_project_installs_the_workspace_without_the_project_itself() {
    let (_server, _project, installed) = install_without_the_project();
    assert_eq!(installed.pins(0), "dep 1, inner 1, member 1");
}

#[test]
fn the_project_and_its_workspace_are_installed_editable() {
    let (_server, project, _) = install_without_the_project();
    project.run("install").ok().says("+ mine 1");
    project
        .write("mine.py", "x = 'edited'")
        .write("libs/member/member.py", "x = 'too'")
        .run("install")
        .ok()
        .says("up to date");
    let code = "import os; os.chdir('/'); import mine, member, inner; \
                print(mine.x, member.x, inner.__version__)";
    assert_eq!(project.python(code), "edited too 1");
}

#[test]
fn dynamic_dependencies_of_the_project_come_from_its_backend() {
    let server = index([backend(), Wheel::new("dep 1")]);
    let project = Project::new(&server, "");
    source_tree(&project, ".", "mine", "3", &["dep"]);
    let metadata = "[project]\nname = 'mine'\ndynamic = ['version', 'dependencies']";
    project.write("pyproject.toml", format!("{BUILD_SYSTEM}{metadata}"));
    assert_eq!(project.run("install --json").ok().pins(0), "dep 1, mine 3");
    project.run("resolve --locked").ok();
}
