//! Other tools' commands, and mistyped ones.

use super::*;

#[test]
fn each_points_to_ours() {
    let project = Project::new(&Server::new(), "");
    let commands = [
        "upgrade torch",
        "-C . venv",
        "install 'torch>=2' timm",
        "install -r needs.txt",
        "pip list",
        "pip install --no-deps timm",
        "pip install timm --target=vendor",
        "cache clean",
    ];
    insta::assert_snapshot!(
        commands
            .map(|command| project.transcript(command))
            .join("\n\n")
    );
    project.run("isntall").exits(2).says("'install'");
    assert_eq!(
        project.run("venv --json").exits(2).json()["error"]["code"],
        "usage"
    );
}
