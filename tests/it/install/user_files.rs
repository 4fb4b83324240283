//! What the user puts in an environment is carried to the next generation, or named and kept.

use super::PIP;
use super::helpers::*;
use crate::support::*;

const KEPT: &str = "no longer in the environment";

/// The targets `one` and `two`, with different releases of `a`, both installed.
fn two_targets() -> (Server, Project) {
    let server = releases();
    let project = Project::new(&server, &manifest_with_two_at("2"));
    project.run("install --all-targets").ok();
    (server, project)
}

fn manifest_with_two_at(version: &str) -> String {
    format!(
        "dependencies = ['a']\n\
         [targets.one]\ngpus = []\nconstraints = ['a==1']\n\
         [targets.two]\ngpus = []\nconstraints = ['a=={version}']\n"
    )
}

fn change_python(project: &Project) -> Ran {
    let minor = python_minor() + 1;
    pretend_python(project, &format!("../bin/python3.{minor}"), minor);
    let manifest = format!("python = '3.{minor}'\ndependencies = ['a==1']");
    project.write("gpuenv.toml", manifest).run("install").ok()
}

#[test]
fn files_links_pipes_and_empty_folders_are_carried_without_a_word() {
    let (_server, project) = installed();
    let make = "cd .venv && mkdir -p logs/empty && echo text > logs/run && ln -s logs/run last && \
                ln -s nowhere dangling && mkfifo pipe && echo bytes > $'\\xff'";
    project.shell(make).ok();
    upgrade(&project, "2 3 4").never_says("warning");
    let check = "cd .venv && test -d logs/empty -a -L dangling -a -p pipe && cat last $'\\xff'";
    assert_eq!(project.shell(check).ok().stdout, "text\nbytes\n");
}

#[test]
fn a_file_that_the_user_has_since_deleted_is_not_kept() {
    let (_server, project) = installed();
    project.shell(&format!("{PIP} install tool")).ok();
    project.write(".venv/notes", "mine");
    upgrade(&project, "2");
    let remove = format!("rm .venv/notes && {PIP} uninstall -y tool");
    project.shell(&remove).ok();
    upgrade(&project, "3 4").never_says("warning");
    assert!(!project.path(".gpuenv/_kept").exists());
}

#[test]
fn a_file_outside_site_packages_is_carried_to_another_python() {
    let (_server, project) = installed();
    project.write(".venv/etc/pip.conf", "mine");
    change_python(&project);
    assert_eq!(project.read(".venv/etc/pip.conf"), "mine");
}

#[test]
fn what_was_for_the_old_python_is_named_and_kept() {
    let (_server, project) = installed();
    project.shell(&format!("{PIP} install tool")).ok();
    project.write(&format!(".venv/{}", in_site("mine.py")), "mine");
    change_python(&project)
        .says(KEPT)
        .says("tool 1, lib/")
        .says("mine.py");
    assert_eq!(kept(&project, &in_site("mine.py")), "mine");
    assert_eq!(kept(&project, "share/tool.txt"), "shared");
    assert!(!project.path(".venv/bin/tool").exists());
}

#[test]
fn a_target_with_files_of_the_users_does_not_start_to_share() {
    let (_server, project) = two_targets();
    project
        .write(".gpuenv/two/current/notes", "mine")
        .write("gpuenv.toml", manifest_with_two_at("1"))
        .run("install --all-targets")
        .ok()
        .never_says("same environment");
    assert_eq!(project.read(".gpuenv/two/current/notes"), "mine");
    assert!(!project.path(".gpuenv/one/current/notes").exists());
}

#[test]
fn targets_that_have_the_same_files_of_the_users_share() {
    let (_server, project) = two_targets();
    project
        .write(".gpuenv/one/current/notes", "mine")
        .write(".gpuenv/two/current/notes", "mine")
        .write("gpuenv.toml", manifest_with_two_at("1"))
        .run("install --all-targets")
        .ok()
        .says("same environment");
}

#[test]
fn files_and_packages_are_carried_whichever_of_gpuenvs_own_files_are_lost() {
    for damage in [
        "rm gpuenv/state.json",
        "echo { > gpuenv/state.json",
        "rm -r gpuenv",
    ] {
        let (_server, project) = installed();
        project.shell(&format!("{PIP} install tool")).ok();
        project.write(".venv/notes", "mine");
        project.shell(&format!("cd .venv && {damage}")).ok();
        upgrade(&project, "2 3 4")
            .says("tool 1")
            .never_says("warning");
        assert_eq!(project.read(".venv/notes"), "mine");
        assert!(!project.site().join("a-1.dist-info").exists());
        project.run("run tool").ok().says("1 []");
    }
}

#[test]
fn what_may_be_left_of_a_package_without_lists_is_kept_and_not_carried() {
    let (_server, project) = installed();
    project.write(&format!(".venv/{}", in_site("a/unknown.py")), "whose");
    let purge = "rm .venv/gpuenv/a/contents.json .venv/lib/*/*/a-1.dist-info/RECORD";
    project.shell(purge).ok();
    upgrade(&project, "2").says("a/unknown.py");
    assert_eq!(kept(&project, &in_site("a/unknown.py")), "whose");
    assert!(!project.site().join("a/unknown.py").exists());
}

#[test]
fn what_a_job_writes_into_an_old_generation_is_named_once_and_kept() {
    let (_server, project) = installed();
    let job = Job::start(
        &project,
        r#"import sys; open(sys.prefix + "/result", "w").write("42")"#,
    );
    upgrade(&project, "2 3");
    job.finish();
    let installed = project.run("install --json").ok();
    assert_eq!(installed.each("warnings", "code"), "not-kept");
    installed.says("result");
    upgrade(&project, "4 5").never_says(KEPT);
    assert_eq!(kept(&project, "result"), "42");
}

#[test]
fn what_a_job_adds_to_a_file_that_was_copied_on_is_kept() {
    let (_server, mut project) = installed();
    project
        .set("GPUENV_LINK_MODE", "copy")
        .write(".venv/log", "start ");
    let job = Job::start(
        &project,
        r#"import sys; open(sys.prefix + "/log", "a").write("end")"#,
    );
    upgrade(&project, "2");
    job.finish();
    upgrade(&project, "3").says(KEPT);
    assert_eq!(kept(&project, "log"), "start end");
}

#[test]
fn a_locked_file_that_the_user_edited_is_named_once_and_kept() {
    let (_server, project) = installed();
    upgrade(&project, "2");
    project.run("add b").ok();
    project.run("install").ok();
    let file = in_site("a/__init__.py");
    project.write(&format!(".venv/{file}"), "patched");
    let repaired = project.run("install").ok().says(&file);
    assert_eq!(repaired.stderr.matches(KEPT).count(), 1);
    upgrade(&project, "3 4").never_says(KEPT);
    assert_eq!(kept(&project, &file), "patched");
}

#[test]
fn an_edited_script_or_configuration_is_named_and_kept() {
    for file in ["bin/pip", "pyvenv.cfg"] {
        let (_server, project) = installed();
        project
            .shell(&format!("echo '# mine' >> .venv/{file}"))
            .ok();
        upgrade(&project, "2").says(KEPT).says(file);
        assert!(kept(&project, file).ends_with("# mine\n"));
    }
}

#[test]
fn a_file_in_the_folder_of_a_package_that_goes_is_named_and_kept() {
    let (_server, project) = installed();
    project
        .write(&format!(".venv/{}", in_site("a/weights")), "mine")
        .write("gpuenv.toml", "dependencies = ['b']")
        .run("install")
        .ok()
        .says("a/weights");
    assert_eq!(kept(&project, &in_site("a/weights")), "mine");
    project.run("run python -c 'import a'").exits(1);
}

#[test]
fn a_file_whose_place_a_new_package_takes_is_named_and_kept() {
    let (_server, project) = installed();
    project
        .write(".venv/bin/helper", "mine")
        .write(".venv/share", "too");
    let script = "gpuenv add tool && gpuenv install";
    project.shell(script).ok().says("bin/helper, share");
    assert_eq!(kept(&project, "bin/helper"), "mine");
    assert_eq!(kept(&project, "share"), "too");
}

#[test]
fn a_package_from_pip_that_the_lock_takes_over_leaves_only_its_edited_files() {
    let (_server, project) = installed();
    project.shell(&format!("{PIP} install tool")).ok();
    project.write(".venv/share/tool.txt", "edited by me");
    let script = "gpuenv add tool && gpuenv install";
    project.shell(script).ok().says(": share/tool.txt\n");
    assert_eq!(kept(&project, "share/tool.txt"), "edited by me");
}

#[test]
fn exact_uninstalls_packages_and_keeps_other_files_aside() {
    let (_server, project) = installed();
    project.shell(&format!("{PIP} install tool")).ok();
    project.write(".venv/notes", "mine");
    project.run("install --exact").ok().says(": notes\n");
    upgrade(&project, "2 3").never_says(KEPT);
    assert_eq!(kept(&project, "notes"), "mine");
    assert!(!project.path(".venv/notes").exists());
}

#[test]
fn removing_a_target_names_and_keeps_the_files_in_it() {
    let (_server, project) = two_targets();
    project.write(".gpuenv/two/current/notes", "mine");
    let removed = project.run("remove --target two --json").ok();
    assert_eq!(removed.each("warnings", "code"), "not-kept");
    assert_eq!(project.read(".gpuenv/_kept/two-1/notes"), "mine");
    assert!(!project.path(".gpuenv/two").exists());
}

#[test]
fn quiet_does_not_hide_the_only_word_of_a_file_that_was_set_aside() {
    let (_server, project) = installed();
    project.write(&format!(".venv/{}", in_site("a/__init__.py")), "patched");
    project.run("install --quiet").ok().says(KEPT);
}

#[test]
fn files_that_a_failed_install_set_aside_are_named_by_the_next() {
    let (server, project) = two_targets();
    server.inject(|request| {
        let is_whole_wheel = request.path.ends_with(".whl") && request.path.contains("a-3");
        is_whole_wheel.then_some(Fault::Flip(60))
    });
    project
        .write(
            &format!(".gpuenv/one/current/{}", in_site("a/__init__.py")),
            "patched",
        )
        .write("gpuenv.toml", manifest_with_two_at("3"))
        .shell("! gpuenv install --all-targets")
        .ok();
    server.inject(|_| None);
    project.run("install --all-targets").ok().says(KEPT);
}

#[test]
fn the_files_of_a_generation_whose_link_is_lost_are_named_and_kept() {
    let (_server, project) = installed();
    project.write(".venv/notes", "mine");
    let script = "rm .gpuenv/local/current && gpuenv install";
    project.shell(script).ok().says(KEPT);
    assert_eq!(kept(&project, "notes"), "mine");
}

#[test]
fn the_users_folders_among_the_generations_are_left_alone() {
    let (_server, project) = installed();
    let back_up = "mkdir .gpuenv/backup && cp -a .gpuenv/local/gen-* .gpuenv/backup";
    project.shell(back_up).ok();
    project.write(".gpuenv/local/gen-1-images-64-64/sample", "mine");
    let old = "touch -d 2001-01-01 .gpuenv/local/gen-1-images-64-64";
    project.shell(old).ok();
    upgrade(&project, "2 3");
    let check = "cat .gpuenv/backup/*/pyvenv.cfg .gpuenv/local/gen-1-images-64-64/sample";
    project.shell(check).ok().says("mine");
}

#[test]
fn a_folder_that_cannot_be_read_is_named_and_kept() {
    let (_server, mut project) = installed();
    project.write(".venv/closed/file", "mine");
    project
        .unprivileged(NOBODY)
        .shell("chmod 0 .venv/closed")
        .ok();
    upgrade(&project, "2").says("closed");
    upgrade(&project, "3").says(KEPT);
    let read = "cd .gpuenv/_kept/*/gen-* && chmod 700 closed && cat closed/file";
    project.shell(read).ok().says("mine");
}

#[test]
#[ignore = "needs root, to mount a folder"]
fn what_is_mounted_in_the_environment_is_never_deleted() {
    require_root();
    let (_server, project) = installed();
    let script = "mkdir .venv/data && unshare -m sh -ec 'mount --bind ../data .venv/data; \
                  for v in 2 3 4; do $GPUENV add a==$v; $GPUENV install; done'";
    project.write("../data/file", "mine").shell(script).ok();
    assert_eq!(project.read("../data/file"), "mine");
}
