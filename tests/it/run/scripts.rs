//! Scripts that say what they need (PEP 723).

use super::*;

fn script(block: &str, code: &str) -> String {
    let block: String = block.lines().map(|line| format!("# {line}\n")).collect();
    format!("# /// script\n{block}# ///\n{code}\n")
}

fn with_script(server: &Server) -> Project {
    let project = Project::new(server, "");
    project.write("a.py", script("dependencies = ['six<2']", SHOW_SIX));
    project
}

#[test]
fn a_second_run_makes_no_request_and_says_nothing() {
    let server = server();
    let project = with_script(&server);
    insta::assert_snapshot!(
        project
            .transcript("run --script a.py")
            .replace("linux-aarch64", "linux-x86_64")
    );
    server.stop();
    let again = project.run("run --script a.py").ok();
    assert_eq!(
        (again.stdout.as_str(), again.stderr.as_str()),
        ("six 1\n", "")
    );
    assert_eq!(project.shell("ls -A").stdout, "a.py\n");
}

#[test]
fn a_changed_block_gets_another_environment() {
    let server = server();
    let project = with_script(&server);
    project.run("run a.py").ok().says("six 1");
    project.write("a.py", script("dependencies = ['six']", SHOW_SIX));
    project.run("run a.py").ok().says("six 2");
}

#[test]
fn in_a_project_only_the_flag_makes_it_a_script() {
    let server = server();
    let project = with_script(&server);
    project.write("gpuenv.toml", "dependencies = ['six']");
    project.run("install").ok();
    project.run("run a.py").ok().says("six 2");
    project.run("run --script a.py").ok().says("six 1");
}

#[test]
fn its_arguments_and_exit_code_are_its_own() {
    let server = server();
    let project = Project::new(&server, "");
    project.write("tool", "import sys; print(sys.argv[1:]); sys.exit(7)");
    project
        .run("run --script tool --gpu 0 -v")
        .exits(7)
        .says("['--gpu', '0', '-v']");
}

#[test]
fn each_gpu_gets_its_own_build() {
    let server = index([
        torch("2.7.1", "12.6", "60 80"),
        torch("2.14.1", "13.0", "80"),
    ]);
    let mut project = Project::new(&server, "");
    project.write(
        "a.py",
        script(
            "dependencies = ['torch']",
            "import torch; print('is', torch.__version__)",
        ),
    );
    project.run("run a.py").exits(2).says("gpuenv run --gpu");
    project
        .run("run --gpu P100 --driver 580 a.py")
        .ok()
        .says("is 2.7.1");
    project
        .on("580.65.06;NVIDIA A100=8.0")
        .run("run a.py")
        .ok()
        .says("is 2.14.1");
    project
        .on("580.65.06;Tesla P100=6.0")
        .run("run a.py")
        .ok()
        .says("is 2.7.1");
}

#[test]
fn the_block_can_have_gpuenvs_keys_and_paths_beside_the_script() {
    let server = server();
    server.add(&backend());
    let project = Project::new(&server, "");
    source_tree(&project, "sub/lib", "lib", "1", &["six"]);
    let block = "dependencies = ['lib @ ./lib']\n[tool.gpuenv]\nconstraints = ['six<2']\nenv = { A = 'set' }";
    let code = format!("import lib, os; print(os.environ['A'], lib.__version__); {SHOW_SIX}");
    project.write("sub/a.py", script(block, &code));
    project.run("run sub/a.py").ok().says("set 1\nsix 1");
    source_tree(&project, "sub/lib", "lib", "22", &["six"]);
    project.run("run sub/a.py").ok().says("set 22");
}

#[test]
fn a_script_with_a_bom_and_crlf_reads_like_a_clean_one() {
    let server = server();
    let project = Project::new(&server, "");
    let text = script("dependencies = ['Six<2']", SHOW_SIX).replace('\n', "\r\n");
    project.write("a.py", format!("\u{feff}{text}"));
    project.run("run a.py").ok().says("six 1");
}

#[test]
fn a_bad_block_is_named_with_the_scripts_own_line() {
    let project = Project::new(&server(), "");
    for (source, line) in [
        (
            format!("import os\n{}", script("\ndependencies = ['a b c']", "")),
            "a.py:4",
        ),
        (script("dependancies = []", ""), "a.py:2"),
        (
            "\n# /// script\n# dependencies = []\nimport os\n".to_owned(),
            "a.py:2",
        ),
        (script("", "import os").repeat(2), "a.py:4"),
    ] {
        project.write("a.py", source);
        project.run("run a.py").exits(2).says(line);
    }
    project
        .run("run --script absent.py")
        .exits(2)
        .says("absent.py does not exist");
}

#[test]
fn prune_removes_its_environment_unless_it_is_running() {
    let server = server();
    let project = with_script(&server);
    let prune = "import os; os.system('$GPUENV cache prune --all --json')";
    project.write(
        "b.py",
        script("dependencies = ['six<2']", &format!("{prune}; {SHOW_SIX}")),
    );
    project
        .run("run b.py")
        .ok()
        .says("\"environments\": 0")
        .says("six 1");
    assert_eq!(
        project
            .run("cache size --json")
            .ok()
            .each("parts", "name")
            .matches("environments")
            .count(),
        1
    );
    project
        .run("cache prune")
        .ok()
        .says("Removed 1 cached environment");
    assert!(
        !project
            .run("cache size --json")
            .ok()
            .each("parts", "name")
            .contains("environments")
    );
    project.run("run a.py").ok().says("six 1");
}

#[test]
fn first_runs_at_once_share_one_environment() {
    let server = server();
    let project = with_script(&server);
    let ran = project
        .shell("gpuenv run a.py & gpuenv run a.py && wait $!")
        .ok();
    assert_eq!(ran.stdout, "six 1\nsix 1\n");
    assert_eq!(
        project.run("cache prune --json").ok().json()["environments"],
        1
    );
}
