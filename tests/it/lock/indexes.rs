//! Which changes to `[indexes]` put a lock out of date.

use super::branches::{commit_all, forget_cache};
use crate::support::*;

/// The default index has corp 1 and other 1, `team` has corp 2, `mirror` corp 3, and `empty` nothing.
struct Indexes {
    default: Server,
    named: [(&'static str, Server); 3],
}

impl Indexes {
    fn new() -> Self {
        Self {
            default: index(["corp 1", "other 1"].map(Wheel::new)),
            named: [
                ("team", Server::with([Wheel::new("corp 2")])),
                ("mirror", Server::with([Wheel::new("corp 3")])),
                ("empty", Server::new()),
            ],
        }
    }

    fn manifest(&self, names: &[&str]) -> String {
        let mut manifest = "dependencies = ['corp', 'other']\n[indexes]\n".to_owned();
        for name in names {
            let (_, server) = self.named.iter().find(|(own, _)| own == name).unwrap();
            manifest += &format!("{name} = '{}/simple'\n", server.url);
        }
        manifest
    }

    /// A project that was locked with the indexes `old`, and has `new` now.
    fn changed(&self, old: &[&str], new: &[&str]) -> Project {
        let project = Project::new(&self.default, &self.manifest(old));
        project.run("resolve").ok();
        project.write("gpuenv.toml", self.manifest(new));
        project
    }
}

#[test]
fn adding_reordering_or_removing_an_index_makes_the_lock_stale_and_moves_the_package() {
    let indexes = Indexes::new();
    let cases: [(&[&str], &[&str], &str); 3] = [
        (&[], &["team"], "corp 2, other 1"),
        (&["mirror", "team"], &["team", "mirror"], "corp 2, other 1"),
        (&["team"], &[], "corp 1, other 1"),
    ];
    for (old, new, pins) in cases {
        let project = indexes.changed(old, new);
        project
            .run("resolve --locked --offline")
            .exits(1)
            .says("out of date");
        assert_eq!(project.resolved(""), pins);
        project.run("resolve --locked").ok();
        assert!(!project.read("gpuenv.lock").contains("localhost"));
    }
}

#[test]
fn another_machine_finds_out_that_an_added_index_hides_a_locked_package() {
    let indexes = Indexes::new();
    let project = indexes.changed(&[], &["team"]);
    forget_cache(&project);
    let reason = "does not take corp from the index `team`, which has it";
    project.run("install --locked").exits(1).says(reason);
    project.run("install").ok();
    assert_eq!(project.python("import corp; print(corp.__version__)"), "2");
}

#[test]
fn an_index_that_gains_a_locked_package_leaves_the_lock_fresh_on_another_machine() {
    for clone in [
        "cp -a . ../copy",
        "git clone -q . ../copy && touch ../copy/gpuenv.toml",
    ] {
        let indexes = Indexes::new();
        let project = Project::new(&indexes.default, &indexes.manifest(&["empty"]));
        project
            .shell("touch -d yesterday gpuenv.toml; git init -q; gpuenv resolve")
            .ok();
        commit_all(&project);
        project.shell(clone).ok();
        indexes.named[2].1.add(&Wheel::new("corp 4"));
        forget_cache(&project);
        let ran = project.run("-C ../copy resolve --locked").ok();
        ran.says("`gpuenv resolve --upgrade corp`");
    }
}

#[test]
fn an_index_that_was_committed_after_the_lock_is_new_on_another_machine() {
    let indexes = Indexes::new();
    let project = Project::new(&indexes.default, &indexes.manifest(&[]));
    project.shell("git init -q; gpuenv resolve").ok();
    commit_all(&project);
    project.write("gpuenv.toml", indexes.manifest(&["team"]));
    commit_all(&project);
    forget_cache(&project);
    project
        .run("resolve --locked")
        .exits(1)
        .says("which has it");
}

#[test]
fn a_change_of_indexes_that_moves_nothing_is_written_into_the_lock() {
    let indexes = Indexes::new();
    let project = indexes.changed(&[], &["empty"]);
    project.run("resolve").ok();
    assert!(
        project
            .read("gpuenv.lock")
            .contains("\"indexes: empty, default\"")
    );

    forget_cache(&project);
    project.run("resolve --locked --offline").ok();
    forget_cache(&project);
    project.write("gpuenv.toml", indexes.manifest(&[]));
    project.run("resolve --locked --offline").exits(1);
}

#[test]
fn a_first_lock_does_not_record_its_indexes_and_is_fresh_on_another_machine() {
    let indexes = Indexes::new();
    let project = indexes.changed(&["empty", "team"], &["empty", "team"]);
    assert!(!project.read("gpuenv.lock").contains("indexes"));
    for command in ["resolve --locked --offline", "resolve --locked"] {
        forget_cache(&project);
        project.run(command).ok();
    }
}

#[test]
fn a_lock_that_0_1_0_solved_in_the_order_of_the_alphabet_stays_fresh() {
    let indexes = Indexes::new();
    let project = indexes.changed(&["mirror", "team"], &["team", "mirror"]);
    forget_cache(&project);
    project.run("install --locked").ok();
}

#[test]
fn install_does_not_replace_a_package_whose_index_is_unknown_here() {
    let indexes = Indexes::new();
    let project = indexes.changed(&["team"], &[]);
    forget_cache(&project);
    let reason = "takes corp from the index `team`, which is not under [indexes]";
    project.run("resolve --locked").exits(1).says(reason);
    project.run("install").exits(2).says(reason);
    assert_eq!(project.resolved(""), "corp 1, other 1");
}

#[test]
fn no_command_but_resolve_replaces_a_package_whose_index_is_unknown_here() {
    let indexes = Indexes::new();
    let project = indexes.changed(&["team"], &[]);
    for script in [
        "gpuenv add 'other>=1'",
        "gpuenv remove other",
        "gpuenv mirror ../mirror --no-python",
        "sed -i s/other/other==1/ gpuenv.toml; gpuenv install",
    ] {
        project.shell(script).exits(2).says("not under [indexes]");
    }
}

#[test]
fn a_package_whose_index_is_unknown_here_can_be_removed() {
    let indexes = Indexes::new();
    let project = indexes.changed(&["team"], &[]);
    project.run("remove corp").ok();
}

#[test]
fn a_pinned_package_must_come_from_its_index() {
    let indexes = Indexes::new();
    let url = &indexes.named[0].1.url;
    let pin = format!("team = {{ url = '{url}/simple', packages = ['corp'] }}");
    let project = Project::new(&indexes.default, &(indexes.manifest(&[]) + &pin));
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    project.write("gpuenv.lock", lock.replace("= \"team\"", "= \"default\""));
    project.run("install --locked").exits(1).says("rules out");
    project.run("resolve").ok();
    assert_eq!(project.read("gpuenv.lock"), lock);
}
