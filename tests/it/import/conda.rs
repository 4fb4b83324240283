//! Importing conda's `environment.yml`.

use crate::support::*;

const ENVIRONMENT: &str = "name: ldm
channels: [pytorch]
dependencies:
  - python=3.8.5
  - pip=20.3
  - cudatoolkit=11.0
  - pytorch::pytorch=1.7.0=py3.8_cuda11.0
  - numpy=1.19
  - opencv=4.2.0
  - libpng
  - librosa>=0.8
  - pip:
    - einops==0.3.0
";

const MANIFEST: &str = r#"python = "~=3.8.5"
dependencies = [
    "torch==1.7.0",
    "numpy==1.19.*",
    "opencv-python==4.2.0.*",
    "librosa>=0.8",
    "einops==0.3.0",
]
"#;

fn import() -> (Project, Ran) {
    let project = Project::new(&Server::new(), "");
    project.write("environment.yml", ENVIRONMENT);
    let ran = project.run("init -r environment.yml").ok();
    (project, ran)
}

#[test]
fn conda_names_and_versions_become_python_requirements() {
    let (project, _) = import();
    assert_eq!(project.read("gpuenv.toml"), MANIFEST);
}

#[test]
fn conda_packages_that_are_left_out_are_named() {
    let (_project, ran) = import();
    ran.says("cudatoolkit=11.0: it describes the author's GPU")
        .says("pip, libpng");
}
