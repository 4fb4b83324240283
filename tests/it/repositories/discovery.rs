//! Which files `init` takes by itself, and what it reads in them.

use super::*;

/// What `init` says, and the dependencies that it writes.
fn init(files: &[(&str, &str)]) -> (Ran, String) {
    let project = repository(&Server::new(), files);
    let ran = project.run("init").ok();
    (ran, listed(&project, "dependencies"))
}

#[test]
fn the_main_list_is_taken_and_the_others_are_named() {
    let (ran, dependencies) = init(&[
        ("requirements-extras.txt", "b"),
        ("requirements-dev.txt", "c"),
        ("Requirements.txt", "\u{feff}a\r\n\r\n"),
    ]);
    ran.says("Took the dependencies from Requirements.txt")
        .says("Did not read requirements-extras.txt");
    assert_eq!(dependencies, "a");
}

#[test]
fn a_list_is_found_in_a_folder() {
    let (_, dependencies) = init(&[
        ("docs/requirements.txt", "sphinx"),
        ("inference/requirements.txt", "a"),
    ]);
    assert_eq!(dependencies, "a");
}

#[test]
fn of_two_conda_files_the_one_for_gpus_is_taken() {
    let (_, dependencies) = init(&[
        ("environment_cpu.yml", "dependencies: [scipy]"),
        ("environment_gpu.yml", "dependencies: [numpy]"),
    ]);
    assert_eq!(dependencies, "numpy");
}

#[test]
fn a_pipfile_is_read() {
    let pipfile = "[packages]\na = '*'\nb = { version = '>=2', extras = ['x'] }\n[dev-packages]\npytest = '*'\n";
    let (ran, dependencies) = init(&[("Pipfile", pipfile)]);
    ran.says("gpuenv add --group dev pytest");
    assert_eq!(dependencies, "a, b[x]>=2");
}

#[test]
fn setup_cfg_is_read() {
    let config = "[metadata]\nname = app\n[options]\ninstall_requires =\n    a>=1  # ours\n    b\npackages = find:\n";
    let (_, dependencies) = init(&[("setup.cfg", config)]);
    assert_eq!(dependencies, "a>=1, b, -e app @ .");
}

#[test]
fn setup_py_is_read_and_not_run() {
    let script = "open('ran', 'w')\nNEEDS = ['a>=1',  # ours\n  \"b\"]\nsetup(name='app', install_requires=NEEDS)\n";
    let project = repository(&Server::new(), &[("setup.py", script)]);
    project.run("init").ok();
    assert_eq!(listed(&project, "dependencies"), "a>=1, b, -e app @ .");
    assert!(!project.path("ran").exists());
}

#[test]
fn a_file_that_cannot_be_understood_is_named_with_its_line() {
    let files = [
        ("requirements.txt", "a\nb >>= 2\n"),
        ("environment.yml", "dependencies:\n- numpy >>= 2\n"),
        ("Pipfile", "[packages]\na = 2\n"),
        ("setup.cfg", "[options]\ninstall_requires = a >>= 2\n"),
        ("setup.py", "setup(\ninstall_requires=['a >>= 2'])\n"),
    ];
    for (file, text) in files {
        let project = repository(&Server::new(), &[(file, text)]);
        project.run("init").exits(2).says(&format!("{file}:2:"));
        assert!(!project.path("gpuenv.toml").exists(), "{file}");
    }
}

#[test]
fn a_project_does_not_lock_as_empty_in_silence() {
    let pyproject = "[project]\nname = 'app'\nversion = '1'\n";
    let project = repository(
        &Server::new(),
        &[("pyproject.toml", pyproject), ("requirements.txt", "a")],
    );
    project
        .run("resolve")
        .ok()
        .says("gpuenv init -r requirements.txt");
}

#[test]
fn pips_options_add_up_and_may_be_shortened() {
    let list = "--only-binary a\n--only-binary=b\n--extra-index https://example.org/simple\na\n";
    let project = repository(&Server::new(), &[("requirements.txt", list)]);
    project.run("init").ok();
    assert_eq!(listed(&project, "no-build"), "a, b");
    assert!(
        project
            .read("gpuenv.toml")
            .contains("https://example.org/simple")
    );
}

#[test]
fn torchcodec_gets_the_ffmpeg_that_it_loads() {
    let project = repository(&Server::new(), &[("requirements.txt", "torchcodec")]);
    project.run("init").ok();
    assert_eq!(listed(&project, "tools"), "ffmpeg<8");
}
