//! Packages that the user added to the environment with pip.

use super::{PIP, tool};
use crate::support::*;

#[test]
fn what_the_user_added_with_pip_survives_until_exact() {
    let server = index([tool("1"), Wheel::new("a 1"), Wheel::new("a 2")]);
    let project = Project::needing(&server, "a==1");
    project.run("install").ok();
    project.shell(&format!("{PIP} install tool")).ok();
    for version in ["2", "1", "2"] {
        project
            .write("gpuenv.toml", format!("dependencies = ['a=={version}']"))
            .run("install")
            .ok()
            .says("Kept what you added with pip")
            .says("tool 1");
    }
    project.run("run tool").ok().says("1 []");

    project.run("install --exact").ok().says("- tool 1");
    project.run("run python -c 'import tool'").exits(1);
}
