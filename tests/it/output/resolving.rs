//! What `resolve` and `add` print, and their smaller flags.

use super::*;

#[test]
fn a_first_lock_is_a_summary_and_a_shared_change_is_printed_once() {
    let server = server();
    let project = team(&server);
    insta::assert_snapshot!(
        ["resolve", "add six", "lock"]
            .map(|command| project.transcript(command))
            .join("\n\n")
    );
}

#[test]
fn verbose_lists_a_first_lock_in_full() {
    let server = server();
    team(&server)
        .run("resolve -v")
        .ok()
        .says("+ helper 1")
        .says("+ helper 2");
}

#[test]
fn a_dry_run_shows_the_change_and_writes_nothing() {
    let server = server();
    let project = Project::needing(&server, "six");
    project
        .run("resolve --dry-run")
        .ok()
        .says("1 package locked");
    assert_eq!(project.shell("ls -A").stdout, "gpuenv.toml\n");
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    server.add(&Wheel::new("six 2"));
    project
        .run("lock --upgrade --dry-run")
        .ok()
        .says("~ six 1 -> 2");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn a_dry_run_of_relax_leaves_the_manifest() {
    let server = server();
    let project = Project::needing(&server, "torch==2.14.1");
    let manifest = project.read("gpuenv.toml");
    project
        .run("resolve --relax --dry-run --gpu V100 --driver 580")
        .ok()
        .says("Would move");
    assert_eq!(project.read("gpuenv.toml"), manifest);
}

#[test]
fn add_takes_a_file_with_its_constraints_and_the_group_dev() {
    let server = server();
    let project = Project::new(&server, "");
    project.write(
        "pyproject.toml",
        "[project]\nname = 'paper'\ndependencies = []\n",
    );
    project
        .write("dev.txt", "\u{feff}helper\r\n-c bounds.txt\r\n")
        .write("bounds.txt", "helper<2\n");
    assert_eq!(
        project.run("add --dev -r dev.txt six --json").ok().pins(0),
        "helper 1, six 1"
    );
    insta::assert_snapshot!(project.read("pyproject.toml"));
}

#[test]
fn a_bad_line_in_such_a_file_changes_nothing() {
    let server = server();
    let project = Project::needing(&server, "six");
    let manifest = project.read("gpuenv.toml");
    project.write("more.txt", "helper\n--nonsense\n");
    project.run("add -r more.txt").exits(2).says("more.txt:2");
    assert_eq!(project.read("gpuenv.toml"), manifest);
}

#[test]
fn a_saved_target_has_this_machines_glibc_only_with_this_machines_gpu() {
    let mut project = Project::new(&Server::new(), "");
    project
        .run("detect --save other --gpu A100 --driver 570")
        .ok()
        .says("--glibc");
    project.on("535.104.05;Tesla V100=7.0");
    project
        .run("detect --save another --gpu A100 --driver 570")
        .ok();
    assert!(!project.read("gpuenv.toml").contains("glibc"));
    project.run("detect --save own --gpu V100").ok();
    project
        .run("detect --save old --gpu A100 --glibc 2.17")
        .ok();
    assert_eq!(project.read("gpuenv.toml").matches("glibc").count(), 2);
}

#[test]
fn a_first_install_of_many_packages_lists_only_the_direct_ones() {
    let names: Vec<_> = (1..=12).map(|number| format!("part{number}")).collect();
    let mut framework = torch("2.7.1", "12.6", "70 80");
    let server = index(names.iter().map(|name| Wheel::new(&format!("{name} 1"))));
    for name in &names {
        framework = framework.needs(name);
    }
    server.add(&framework);
    let project = Project::needing(&server, "torch");
    insta::assert_snapshot!(project.transcript("install --gpu V100 --driver 535"));
    project.shell("rm -r .gpuenv").ok();
    project.run("install -v").ok().says("+ part12 1");
}
