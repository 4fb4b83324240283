//! pip's flags for where packages come from, as they are pasted from a README.

use super::*;

fn releases<const N: usize>(specs: [&str; N]) -> Server {
    Server::with(specs.map(Wheel::new))
}

#[test]
fn an_extra_index_hides_the_default_one() {
    let (public, private) = (releases(["lab 2", "six 1"]), releases(["lab 1"]));
    let project = venv(&public, &[]);
    let flags = format!("--extra-index-url {}/simple", private.url);
    project.run(&format!("pip install lab six {flags}")).ok();
    assert_eq!(installed(&project), "lab 1, six 1");
}

#[test]
fn the_default_index_has_pips_short_flag() {
    let (public, private) = (releases(["lab 2"]), releases(["lab 1"]));
    let project = venv(&public, &[]);
    project
        .run(&format!("pip install lab -i {}/simple", private.url))
        .ok();
    assert_eq!(installed(&project), "lab 1");
}

#[test]
fn a_folder_of_wheels_serves_alone_without_an_index() {
    let server = releases(["lab 2"]);
    let project = venv(&server, &[]);
    let wheel = Wheel::new("lab 1");
    project.write(&format!("my wheels/{}", wheel.file_name()), wheel.bytes());
    project
        .run("pip install lab --no-index -f 'my wheels'")
        .ok();
    assert_eq!(installed(&project), "lab 1");
    assert!(server.requests("").is_empty());
}

#[test]
fn a_folder_of_wheels_that_is_missing_is_named() {
    let server = releases(["lab 2"]);
    let project = venv(&server, &[]);
    let ran = project.run("pip install lab -f absent").exits(3);
    ran.says("absent").never_says("gpuenv.toml");
    assert_eq!(installed(&project), "");
}

#[test]
fn the_authors_pytorch_variant_gives_way_to_one_that_runs() {
    let server = two_torches();
    for flag in ["--index-url", "--extra-index-url", "-f"] {
        let project = venv(&server, &[]);
        let flags = format!("{flag} {}/whl/cu130", server.url);
        project
            .run(&format!("pip install torch {flags}"))
            .ok()
            .says("gpuenv chooses the PyTorch variant for your GPU");
        assert!(installed(&project).ends_with("torch 2.7.1"));
    }
}

#[test]
fn pre_releases_are_taken_on_request() {
    let server = releases(["lab 1", "lab 2rc1"]);
    let project = venv(&server, &[]);
    project.run("pip install lab").ok();
    assert_eq!(installed(&project), "lab 1");
    project.run("pip install -U --pre lab").ok();
    assert_eq!(installed(&project), "lab 2rc1");
}

#[test]
fn no_binary_rules_out_the_wheels_of_the_packages_that_it_names() {
    let server = releases(["lab 1"]);
    let project = venv(&server, &[]);
    project.run("pip install lab --no-binary six,Lab").exits(1);
    project
        .run("pip install lab --no-binary 'a b'")
        .exits(2)
        .says("not package names");
    project
        .run("pip install lab --no-binary six --only-binary :all:")
        .ok();
    assert_eq!(installed(&project), "lab 1");
}

#[test]
fn flags_for_what_gpuenv_does_anyway_are_accepted() {
    let server = releases(["lab 1"]);
    let project = venv(&server, &[]);
    let flags = "--no-build-isolation --no-input --root-user-action=ignore";
    project.run(&format!("pip install {flags} lab")).ok();
    assert_eq!(installed(&project), "lab 1");
}
