//! `matrix`, from the built-in catalog.

use super::*;

#[test]
fn it_fits_80_columns() {
    let project = Project::new(&Server::new(), "");
    for package in ["torch", "jax", "tensorflow", "cupy", "xformers"] {
        let ran = project
            .run(&format!(
                "matrix {package} --all --gpu V100 --gpu 'RTX 5090' --driver 580"
            ))
            .ok();
        let widest = ran
            .stdout
            .lines()
            .max_by_key(|line| line.chars().count())
            .unwrap();
        assert!(widest.chars().count() <= 80, "{widest}");
    }
}

#[test]
fn old_releases_are_shown_on_request_or_if_the_gpu_needs_them() {
    let project = Project::new(&Server::new(), "");
    project
        .run("matrix torch")
        .ok()
        .never_says("1.13")
        .says("--all");
    project.run("matrix torch --all").ok().says("1.13");
    project
        .run("matrix torch --gpu K40 --driver 470")
        .ok()
        .says("1.3.0");
    project
        .run("matrix torch --gpu 'GTX 1070' --driver 580")
        .ok()
        .says("2.7.1");
}

#[test]
fn a_variants_rows_agree_with_the_default_build_of_its_cuda() {
    let project = Project::new(&Server::new(), "");
    let matrix = project
        .run("matrix torch --gpu V100 --driver 580 --json")
        .ok()
        .json();
    let rows = matrix["builds"].as_array().unwrap().iter();
    let has_it = |row: &&serde_json::Value| {
        row["cuda"] == "12.8"
            && row["releases"]
                .as_array()
                .unwrap()
                .contains(&"2.8.0".into())
    };
    let verdicts: Vec<_> = rows
        .filter(has_it)
        .map(|row| (row["index"].as_str(), row["verdict"].as_str()))
        .collect();
    assert_eq!(
        verdicts,
        [
            (Some("default"), Some("native")),
            (Some("cu128"), Some("native"))
        ]
    );
}
