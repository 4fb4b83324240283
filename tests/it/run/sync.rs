//! `run --sync`, `run --project` and `auto-install`.

use super::*;

#[test]
fn sync_installs_first_and_leaves_standard_output_to_the_command() {
    let server = server();
    let project = Project::needing(&server, "six");
    let command = format!("run --sync python -c \"{SHOW_SIX}\"");
    assert_eq!(
        project
            .run(&command)
            .ok()
            .says("1 package installed")
            .stdout,
        "six 2\n"
    );
    assert_eq!(project.run(&command).ok().stderr, "");
}

#[test]
fn sync_keeps_the_groups_that_were_installed() {
    let server = server();
    let project = Project::new(
        &server,
        "dependencies = ['six']\n[groups]\ndocs = ['plot']\n",
    );
    project.run("install --group docs").ok();
    project.run("run --sync python -c 'import plot'").ok();
}

#[test]
fn target_flags_need_something_to_install() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.run("run --cpu python -V").exits(2).says("--sync");
    project.run("run --sync --cpu python -V").ok();
}

#[test]
fn project_leaves_the_command_in_the_working_folder() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.run("install").ok();
    project.write(
        "../home/a.py",
        format!("import os; print(os.getcwd()); {SHOW_SIX}"),
    );
    project
        .shell("cd ../home && gpuenv run --project ../project a.py")
        .ok()
        .says("/home\nsix 2");
    project
        .run("run --project ../home python -V")
        .exits(2)
        .says("there is no gpuenv.toml");
}

#[test]
fn auto_install_follows_add_remove_and_edits_by_hand() {
    let server = server();
    let project = Project::new(&server, "auto-install = true\ndependencies = ['six<2']\n");
    project
        .run("add --dev plot")
        .ok()
        .never_says("`gpuenv install`");
    project.shell(".venv/bin/python -c 'import plot'").ok();
    let removed = project.run("remove --dev plot --json").ok().json();
    assert_eq!(removed["installed"]["targets"][0]["changes"][0][0], "plot");
    project.shell(".venv/bin/python -c 'import plot'").exits(1);

    project.write(
        "gpuenv.toml",
        "auto-install = true\ndependencies = ['six>1']\n",
    );
    project
        .run(&format!("run --no-sync python -c \"{SHOW_SIX}\""))
        .ok()
        .says("six 1");
    assert_eq!(project.python(SHOW_SIX), "six 2");
}

#[test]
fn auto_install_does_not_put_the_lock_out_of_date() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.run("resolve").ok();
    project.write(
        "gpuenv.toml",
        "auto-install = true\ndependencies = ['six']\n",
    );
    project.run("resolve --locked").ok();
}
