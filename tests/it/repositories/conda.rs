//! conda's names and specs, outside conda.

use super::*;

fn import(entries: &[&str]) -> (Project, Ran) {
    let lines: String = entries.iter().map(|entry| format!("- {entry}\n")).collect();
    let file = format!("dependencies:\n{lines}");
    let files = [
        ("environment.yml", file.as_str()),
        ("plot.py", "import numpy"),
    ];
    let project = repository(&Server::new(), &files);
    let ran = project.run("init").ok();
    (project, ran)
}

#[test]
fn every_form_of_a_spec_keeps_its_bounds() {
    let (project, _) = import(&[
        "numpy >=1.20, <2",
        "scipy>=1.7.*",
        "pandas 1.4|1.5",
        "pillow[version='>=8']",
        "cuda-python=11.8",
    ]);
    assert_eq!(
        listed(&project, "dependencies"),
        "numpy>=1.20,<2, scipy>=1.7, pandas>=1.4,<1.6, pillow>=8, cuda-python==11.8.*"
    );
}

#[test]
fn programs_become_tools_and_no_strangers_package_is_taken() {
    let (project, ran) = import(&[
        "aria2",
        "imagemagick",
        "anaconda",
        "ninja-base",
        "bioconda::kalign2",
        "dgl-cuda11.1",
    ]);
    ran.says("may be a stranger's: kalign2");
    assert_eq!(listed(&project, "dependencies"), "dgl");
    assert_eq!(listed(&project, "tools"), "aria2, imagemagick");
}

#[test]
fn an_export_loses_what_only_other_packages_need() {
    let (project, _) = import(&[
        "_libgcc_mutex=0.1",
        "pandas=1.4.2",
        "numpy=1.22.3",
        "pytz=2022.1",
        "zlib=1.2.12",
    ]);
    assert_eq!(
        listed(&project, "dependencies"),
        "pandas==1.4.2, numpy==1.22.3"
    );
}

#[test]
fn the_pip_list_wins() {
    let (project, _) = import(&["six=1.15.0", "pip: [six==1.16.0]"]);
    assert_eq!(listed(&project, "dependencies"), "six==1.16.0");
}

#[test]
fn a_patch_release_of_python_is_a_floor() {
    let (project, _) = import(&["python=3.6.7"]);
    assert!(
        project
            .read("gpuenv.toml")
            .starts_with("python = \"~=3.6.7\"")
    );
}

#[test]
fn the_map_takes_a_name_only_on_evidence() {
    let server =
        Server::with(["alike 1.0", "stranger 0.0.1", "short 2.0", "program 3.0"].map(Wheel::new));
    for spec in ["alike 1.0", "stranger 5.0", "python-short 2.0"] {
        server.add_tool(&Tool::empty(spec).needs("python"));
    }
    server.add_tool(&Tool::new("program 3.0"));
    let project = Project::new(&server, "");
    project.run("index conda --output catalog").ok();
    let map: toml::Table = project.read("catalog/conda.toml").parse().unwrap();
    assert_eq!(map["same"].to_string(), r#"["alike"]"#);
    assert_eq!(map["programs"].to_string(), r#"["program"]"#);
    assert_eq!(map["renamed"]["python-short"].as_str(), Some("short"));
}
