//! Imported pins that never held on the default index.

use super::*;

fn imported(server: &Server, file: &str, text: &str) -> String {
    let project = repository(server, &[(file, text)]);
    project.run("init").ok();
    listed(&project, "dependencies")
}

fn contradicting(day: &str) -> Server {
    Server::with([
        release("numpy 1.13.3", day),
        release("numpy 1.16.0", day),
        release("numpy 1.18.0", day),
        release("pandas 1.0.0", day).needs("numpy>=1.16"),
    ])
}

#[test]
fn a_pin_that_an_old_pip_did_not_check_gives_way() {
    let server = contradicting("2020-01-01");
    assert_eq!(
        imported(&server, "requirements.txt", "numpy==1.13.3\npandas==1.0.0"),
        "numpy==1.16.*, pandas==1.0.0"
    );
}

#[test]
fn a_contradiction_in_a_later_file_is_left_for_the_user_to_settle() {
    let server = contradicting("2022-01-01");
    assert_eq!(
        imported(&server, "requirements.txt", "numpy==1.13.3\npandas==1.0.0"),
        "numpy==1.13.3, pandas==1.0.0"
    );
}

#[test]
fn condas_pin_gives_way_to_what_the_pip_list_needs() {
    let server = contradicting("2022-01-01");
    let file = "dependencies:\n- numpy=1.13.3\n- pip: [pandas==1.0.0]";
    assert_eq!(
        imported(&server, "environment.yml", file),
        "numpy==1.16.*, pandas==1.0.0"
    );
}

#[test]
fn a_release_that_only_conda_has_becomes_the_one_before_or_is_left_out() {
    let server = Server::with(["numpy 1.19.1", "numpy 1.20", "scipy 2"].map(Wheel::new));
    let file = "dependencies: [numpy=1.19.2, scipy=1.5.0]";
    assert_eq!(imported(&server, "environment.yml", file), "numpy<=1.19.2");
}

#[test]
fn a_yanked_release_that_needs_a_variant_becomes_the_next() {
    let mut yanked = Wheel::new("torchvision 0.15.0").needs("torch==2.0.0+cu117");
    yanked.yanked = true;
    let server = Server::with([
        yanked,
        Wheel::new("torchvision 0.15.1"),
        Wheel::new("torchvision 0.15.2"),
    ]);
    assert_eq!(
        imported(&server, "requirements.txt", "torchvision==0.15.0"),
        "torchvision==0.15.1"
    );
}

#[test]
fn of_two_opencvs_that_cannot_agree_the_fuller_one_stays() {
    let list = "opencv-contrib-python>=4.2\nopencv-python==4.1.0.25";
    assert_eq!(
        imported(&Server::new(), "requirements.txt", list),
        "opencv-contrib-python>=4.2"
    );
}

#[test]
fn a_release_of_av_without_a_wheel_gets_the_tools_that_compile_it() {
    let server = Server::new();
    publish(&server, "av", &[], "");
    let project = repository(&server, &[("requirements.txt", "av==1")]);
    project.run("init").ok();
    assert_eq!(listed(&project, "tools"), "ffmpeg<7, pkg-config");
}

#[test]
fn the_manifest_is_written_although_the_index_is_out_of_reach() {
    let project = repository(&Server::new(), &[("requirements.txt", "a==1")]);
    project
        .run("init --offline")
        .ok()
        .says("Did not check the pins");
    assert_eq!(listed(&project, "dependencies"), "a==1");
}
