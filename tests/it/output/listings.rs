//! `list`, `tree`, `outdated` and `cache size`.

use super::*;

#[test]
fn list_and_tree_show_one_target_with_sizes() {
    let server = server();
    let mut project = team(&server);
    project.on("580.65.06;NVIDIA A100=8.0").run("install").ok();
    Wheel::new("own 3").unpack(&project.site());
    let commands = ["list", "tree", "tree --target lab"];
    insta::assert_snapshot!(
        commands
            .map(|command| project.transcript(command))
            .join("\n\n")
    );
    project
        .run("tree --all-targets")
        .ok()
        .says("torch 2.7.1")
        .says("torch 2.14.1");
    assert_eq!(
        project.run("tree --json").ok().each("targets", "name"),
        "lab node"
    );
}

#[test]
fn list_has_the_size_of_the_file_and_of_what_it_unpacks_to() {
    let wheel = Wheel::new("six 1").file("six/data", vec![0; MIB]);
    let server = index([wheel.clone()]);
    let project = Project::needing(&server, "six");
    project.run("resolve").ok();
    let six = || project.run("list --json").ok().json()["packages"][0].clone();
    assert_eq!(six()["size"], wheel.bytes().len());
    assert!(six()["unpacked-size"].is_null());
    project.run("install").ok();
    let unpacked: usize = wheel.members().iter().map(|(_, bytes)| bytes.len()).sum();
    assert_eq!(six()["unpacked-size"], unpacked);
}

#[test]
fn outdated_says_what_would_run_and_leaves_out_a_frameworks_pins() {
    let server = index([
        torch("2.6.0", "12.4", "70 80").needs("helper==1"),
        Wheel::new("helper 1"),
        Wheel::new("six 1"),
        Wheel::new("toml 1"),
        Wheel::new("same 1"),
    ]);
    let project = Project::needing(&server, "torch, six, toml<2, same");
    project.run("resolve --gpu V100 --driver 580").ok();
    project.run("outdated").ok().says("all are the newest");
    for wheel in ["helper 2", "six 2", "toml 2", "same 2rc1"] {
        server.add(&Wheel::new(wheel));
    }
    server.add(&torch("2.7.1", "12.6", "70 80").needs("helper==2"));
    server.add(&torch("2.14.1", "13.0", "80"));
    insta::assert_snapshot!(project.transcript("outdated"));
    let torch = project.run("outdated --json").ok().json()["packages"][2].clone();
    assert_eq!(
        (&torch["runs"], &torch["upgrade"]),
        (&false.into(), &"2.7.1".into())
    );
}

#[test]
fn cache_size_counts_what_gpuenv_has_stored() {
    let server = index([Wheel::new("six 1").file("six/data", vec![0; 9 * MIB])]);
    let project = Project::needing(&server, "six");
    let bytes = || {
        project.run("cache size --json").ok().json()["bytes"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(bytes(), 0);
    project.run("install").ok();
    assert!(bytes() > 9 * MIB as u64);
    project.run("cache size").ok().says("wheels");
    project.run("cache prune --all").ok();
    assert!(bytes() < MIB as u64);
}
