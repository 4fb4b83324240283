//! Which environment it takes, and those that have another owner.

use super::*;

fn server() -> Server {
    index([
        Wheel::new("six 1"),
        Wheel::new("six 2"),
        Wheel::new("app 1").needs("six"),
    ])
}

/// A Python in `../base` that is in no venv. Its standard library is made of links to the real one's.
fn base_python(server: &Server) -> Project {
    let mut project = Project::new(server, "");
    project.write(
        "../make.py",
        "import os, shutil, sys, sysconfig\n\
         real = sysconfig.get_path('stdlib')\n\
         own = os.path.join('../base/lib', os.path.basename(real))\n\
         os.makedirs(own)\nos.makedirs('../base/bin')\n\
         shutil.copy(os.path.realpath(sys.executable), '../base/bin/python3')\n\
         for name in set(os.listdir(real)) - {'site-packages', 'EXTERNALLY-MANAGED'}:\n    \
             os.symlink(os.path.join(real, name), os.path.join(own, name))\n",
    );
    project.shell("python3 ../make.py").ok();
    let path = format!("{}:/usr/bin:/bin", project.path("../base/bin").display());
    project.set("PATH", path);
    project
}

#[test]
fn with_no_environment_it_says_how_to_name_one() {
    let project = Project::new(&server(), "");
    project
        .run("pip install six")
        .exits(2)
        .says("--env DIR")
        .says("--system");
    project
        .run("pip install six --env nowhere")
        .exits(2)
        .says("is no Python environment");
}

#[test]
fn a_projects_own_environment_is_left_to_its_lock() {
    let server = server();
    let project = Project::needing(&server, "six");
    project.run("install").ok();
    project.run("pip install app").exits(2).says("gpuenv add");
}

#[test]
fn system_takes_the_python_on_path() {
    let server = server();
    let project = base_python(&server);
    project.run("pip install six --system").ok();
    project
        .shell("python3 -c 'import six; print(six.__file__)'")
        .ok()
        .says("/base/");
}

#[test]
fn an_externally_managed_python_is_refused_unless_the_user_insists() {
    let server = server();
    let project = base_python(&server);
    project.write(
        &format!("../base/lib/python3.{}/EXTERNALLY-MANAGED", python_minor()),
        "",
    );
    let ran = project.run("pip install six --system --json").exits(1);
    assert_eq!(ran.json()["error"]["code"], "externally-managed");
    project
        .run("pip install six --system --break-system-packages")
        .ok();
}

/// Says that conda has installed `six 1`, and `bin/tool`.
fn with_conda_six(server: &Server) -> Project {
    let project = venv(server, &[Wheel::new("six 1")]);
    let site = format!("lib/python3.{}/site-packages", python_minor());
    let members = Wheel::new("six 1").members();
    let files: Vec<_> = members
        .iter()
        .map(|(path, _)| format!("{site}/{path}"))
        .collect();
    let record = serde_json::json!({"name": "six", "version": "1", "files": files});
    project.write(".venv/conda-meta/six-1-0.json", record.to_string());
    let record = r#"{"name": "tools", "version": "1", "files": ["bin/tool"]}"#;
    project
        .write(".venv/conda-meta/tools-1-0.json", record)
        .write(".venv/bin/tool", "conda's");
    project
}

#[test]
fn a_package_of_condas_is_kept_where_it_serves() {
    let server = server();
    let project = with_conda_six(&server);
    project.run("pip install app").ok().never_says("conda");
    assert_eq!(installed(&project), "app 1, six 1");
}

#[test]
fn replacing_what_conda_owns_is_said_once_and_even_when_quiet() {
    let server = server();
    server.add(&Wheel::new("a 1").file("a-1.data/scripts/tool", "#!/bin/sh\n"));
    let project = with_conda_six(&server);
    project
        .run("pip install six==2 --dry-run")
        .ok()
        .says("six 1 is conda's");
    let ran = project.run("pip install -q six==2 a").ok();
    ran.says("six 1 is conda's")
        .says("conda's tools owns: bin/tool");
    project.run("pip install six==1").ok().never_says("conda");
}

#[test]
fn a_copy_that_would_hide_the_new_one_is_named_and_left_alone() {
    let server = server();
    let mut project = venv(&server, &[]);
    Wheel::new("six 1").unpack(&project.path("vendor"));
    project.set_path("PYTHONPATH", "vendor");
    project
        .run("pip install six==2")
        .ok()
        .says("hides the new one");
    assert!(project.path("vendor/six/__init__.py").exists());
}
