//! Locks that were edited or cut off, and that contradict themselves or the manifest.

use crate::support::*;

const MANIFEST: &str = "dependencies = ['a', 'b']\n[groups]\ndev = ['d']\n";
const PACKAGE: &str = "\n[[targets.packages]]\n";

/// a needs c, and d needs e.
fn locked() -> (Server, Project, String) {
    let needing = |spec, need| Wheel::new(spec).needs(need);
    let server = index([needing("a 1", "c"), needing("d 1", "e")]);
    for spec in ["b 1", "c 1", "e 1"] {
        server.add(&Wheel::new(spec));
    }
    let project = Project::new(&server, MANIFEST);
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    (server, project, lock)
}

fn publish_newer(server: &Server, names: &[&str]) {
    for name in names {
        server.add(&Wheel::new(&format!("{name} 2")));
    }
}

/// A package's table, with its header.
fn table(lock: &str, name: &str) -> String {
    let start = format!("name = \"{name}\"");
    let found = lock.split(PACKAGE).find(|table| table.starts_with(&start));
    format!("{PACKAGE}{}", found.unwrap())
}

/// The lock with `old` replaced within one package's table.
fn edited(lock: &str, name: &str, old: &str, new: &str) -> String {
    let table = table(lock, name);
    assert!(table.contains(old), "{table}");
    lock.replace(&table, &table.replacen(old, new, 1))
}

/// `--locked` must refuse what `edit` makes of the lock, and `resolve` must give the lock back,
/// though every package that keeps its table has a newer release.
fn assert_refused_and_mended(reason: &str, edit: impl Fn(&str) -> String) {
    let (server, project, lock) = locked();
    publish_newer(&server, &["a", "c", "d", "e"]);
    let wrong = edit(&lock);
    project.write("gpuenv.lock", &wrong);
    for command in ["resolve --locked --offline", "install --locked", "tree"] {
        project.run(command).exits(1).says(reason);
    }
    assert_eq!(project.read("gpuenv.lock"), wrong);
    assert!(!project.path(".venv").exists());
    project.run("resolve").ok().says("mended gpuenv.lock");
    assert_eq!(project.read("gpuenv.lock"), lock);
}

#[test]
fn a_package_may_be_there_only_once() {
    assert_refused_and_mended("has c twice", |lock| lock.to_owned() + &table(lock, "c"));
}

#[test]
fn a_target_may_be_there_only_once() {
    assert_refused_and_mended("is in the lock twice", |lock| {
        lock.to_owned() + &lock[lock.find("\n[[targets]]").unwrap()..]
    });
}

#[test]
fn a_direct_dependency_must_be_there() {
    assert_refused_and_mended("lacks b, which the manifest asks for", |lock| {
        lock.replace(&table(lock, "b"), "")
    });
}

#[test]
fn a_version_must_be_its_files() {
    assert_refused_and_mended("has c 2 with the file c-1-py3-none-any.whl", |lock| {
        edited(lock, "c", "version = \"1\"", "version = \"2\"")
    });
}

#[test]
fn a_name_must_be_its_files() {
    assert_refused_and_mended("has c 1 with the file b-1-", |lock| {
        edited(lock, "c", "file = \"c", "file = \"b")
    });
}

#[test]
fn a_wheel_must_be_for_the_targets_python_and_platform() {
    for tag in ["cp27-cp27mu-manylinux1_x86_64", "py3-none-win_amd64"] {
        assert_refused_and_mended("for another Python or platform", |lock| {
            edited(lock, "c", "py3-none-any", tag)
        });
    }
}

#[test]
fn an_edge_must_lead_to_a_package() {
    assert_refused_and_mended("lacks x, which a needs", |lock| {
        edited(lock, "a", "[\"c\"]", "[\"c\", \"x\"]")
    });
}

#[test]
fn a_package_must_be_needed() {
    assert_refused_and_mended("has x, which nothing needs", |lock| {
        lock.to_owned()
            + &table(lock, "c")
                .replace("= \"c\"", "= \"x\"")
                .replace("\"c-1", "\"x-1")
    });
}

#[test]
fn only_the_manifests_packages_are_direct() {
    assert_refused_and_mended("is wrong on whether the manifest asks for c", |lock| {
        edited(lock, "c", "index = ", "direct = true\nindex = ")
    });
}

#[test]
fn what_the_project_needs_is_not_left_to_a_group() {
    assert_refused_and_mended("leaves out c for the project itself", |lock| {
        edited(lock, "c", "index = ", "only = [\"group dev\"]\nindex = ")
    });
}

#[test]
fn a_groups_package_is_not_given_to_another_group() {
    assert_refused_and_mended("has e for group docs, which does not need it", |lock| {
        edited(lock, "e", "group dev", "group docs")
    });
}

#[test]
fn a_hash_must_not_be_that_of_another_release() {
    let (server, project, lock) = locked();
    project.run("install").ok();
    publish_newer(&server, &["c"]);
    let renamed = edited(&lock, "c", "c-1-", "c-2-");
    project.write("gpuenv.lock", edited(&renamed, "c", "\"1\"", "\"2\""));
    let reason = "has c 2 with the hash of c-1-py3-none-any.whl";
    project.run("install --locked").exits(1).says(reason);
}

#[test]
fn a_lock_that_is_cut_off_anywhere_never_passes_locked() {
    let server = index([Wheel::new("a 1").needs("b"), Wheel::new("b 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve").ok();
    let size = project.read("gpuenv.lock").len();
    // Without only its last line end, it is the same lock.
    let script = format!(
        "mv gpuenv.lock whole
         for length in $(seq 0 {}); do
             head -c $length whole > gpuenv.lock
             gpuenv resolve --locked --offline 2> /dev/null
             case $? in 1 | 2) ;; *) echo passed at $length ;; esac
         done",
        size - 2
    );
    assert_eq!(project.shell(&script).stdout, "");
}

#[test]
fn a_lock_that_is_cut_off_is_mended_with_the_pins_that_are_left() {
    let (server, project, lock) = locked();
    publish_newer(&server, &["a", "b", "c", "d"]);
    let last = lock.len() - table(&lock, "e").len();
    for (step, length) in (last - 12..lock.len() - 1).step_by(23).enumerate() {
        let command = ["resolve", "install"][step % 2];
        project
            .write("gpuenv.lock", &lock[..length])
            .run(command)
            .ok();
        assert_eq!(project.read("gpuenv.lock"), lock, "{length}");
    }
}

#[test]
fn a_lock_without_its_last_line_end_is_whole() {
    let server = index([Wheel::new("a 1").needs("b"), Wheel::new("b 1")]);
    let project = Project::needing(&server, "a");
    project.run("resolve").ok();
    let lock = project.read("gpuenv.lock");
    project.write("gpuenv.lock", lock.trim_end());
    project.run("install --locked").ok();
}

#[test]
fn a_package_that_lost_its_pin_does_not_move_one_that_can_stay() {
    let (server, project, lock) = locked();
    publish_newer(&server, &["c"]);
    server.add(&Wheel::new("b 2").needs("c>=2"));
    project.write("gpuenv.lock", lock.replace(&table(&lock, "b"), ""));
    assert_eq!(project.resolved(""), "a 1, b 1, c 1, d 1, e 1");
}

#[test]
fn run_goes_on_in_the_environment_and_says_that_the_lock_is_wrong() {
    let (_server, project, lock) = locked();
    project.run("install").ok();
    project.write("gpuenv.lock", lock.clone() + &table(&lock, "c"));
    project
        .run("run true")
        .ok()
        .says("has c twice")
        .says("gpuenv resolve");
}
