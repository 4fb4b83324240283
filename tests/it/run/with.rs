//! `run --with`.

use super::*;

#[test]
fn outside_a_project_it_gives_those_packages_alone() {
    let server = server();
    let project = Project::new(&server, "");
    project
        .run(&format!(
            "run --with 'plot,six<2' python -c \"import plot; {SHOW_SIX}\""
        ))
        .ok()
        .says("six 1");
}

#[test]
fn in_a_project_it_keeps_the_pins_and_changes_nothing_there() {
    let server = index([Wheel::new("six 1"), Wheel::new("plot 1").needs("six")]);
    let project = Project::needing(&server, "six");
    project.run("install").ok();
    server.add(&Wheel::new("six 2"));
    let lock = project.read("gpuenv.lock");
    let command = format!("run --with plot python -c \"import plot; {SHOW_SIX}\"");
    project.run(&command).ok().says("six 1");
    assert_eq!(project.read("gpuenv.lock"), lock);
    project.run("run python -c 'import plot'").exits(1);

    project.run("resolve --upgrade").ok();
    project.run(&command).ok().says("six 2");
}

#[test]
fn it_takes_the_target_that_run_would() {
    let server = index([
        torch("2.7.1", "12.6", "60 80"),
        torch("2.14.1", "13.0", "80"),
        Wheel::new("plot 1").needs("torch"),
    ]);
    let targets = "[targets.old]\ngpus = ['P100']\ndriver = '580'\n[targets.new]\ngpus = ['A100']\ndriver = '580'\n";
    let mut project = Project::new(&server, &format!("dependencies = ['torch']\n{targets}"));
    project.run("resolve").ok();
    let command = "--with plot python -c 'import plot, torch; print(\"is\", torch.__version__)'";
    project.on("580.65.06;Tesla P100=6.0");
    project.run(&format!("run {command}")).ok().says("is 2.7.1");
    project
        .run(&format!("run --target new {command}"))
        .ok()
        .says("is 2.14.1");
}

#[test]
fn a_requirement_that_the_project_rules_out_is_refused() {
    let server = server();
    let project = Project::needing(&server, "six<2");
    project
        .run("run --with six==2 python -V")
        .exits(1)
        .never_says("--relax");
}
