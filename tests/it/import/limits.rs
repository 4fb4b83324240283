//! Imported files that are long, nested deeply, or include each other.

use crate::support::*;

/// Imports a file. gpuenv is killed if it needs far more than it should.
fn import(project: &Project, file: &str) -> Ran {
    project.shell(&format!("ulimit -t 20; gpuenv init -r {file}"))
}

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).map(|number| line(number) + "\n").collect()
}

#[test]
fn every_line_of_a_long_file_is_imported() {
    let project = Project::new(&Server::new(), "");
    // So many that comparing each line with all before it would pass the bound.
    project.write("r.txt", lines(64_000, |n| format!("p{n}==1")));
    import(&project, "r.txt").ok();
    assert_eq!(project.read("gpuenv.toml").matches("==1").count(), 64_000);
}

#[test]
fn every_entry_of_a_long_pip_list_is_imported() {
    let project = Project::new(&Server::new(), "");
    let entries = lines(16_000, |n| format!("  - p{n}==1"));
    project.write("e.yml", format!("dependencies:\n- pip:\n{entries}"));
    import(&project, "e.yml").ok();
    assert_eq!(project.read("gpuenv.toml").matches("==1").count(), 16_000);
}

#[test]
fn diamonds_of_files_are_imported() {
    let project = Project::new(&Server::new(), "");
    for n in 0..40 {
        let both = format!("-r l{0}\n-r r{0}\n", n + 1);
        project.write(&format!("l{n}"), &both);
        project.write(&format!("r{n}"), &both);
    }
    project.write("l40", "a").write("r40", "a");
    import(&project, "l0").ok();
    assert_eq!(project.read("gpuenv.toml").matches("\"a\"").count(), 1);
}

#[test]
fn a_long_chain_of_files_is_refused() {
    let project = Project::new(&Server::new(), "");
    for n in 0..60 {
        project.write(&format!("f{n}"), format!("-r f{}", n + 1));
    }
    import(&project, "f0").exits(2).says("the limit of 50");
}

#[test]
fn deeply_nested_yaml_is_refused() {
    for nested in ["- ", "? ", "[", "{a: "] {
        let project = Project::new(&Server::new(), "");
        project.write(
            "e.yml",
            format!("dependencies:\n  {}", nested.repeat(40_000)),
        );
        import(&project, "e.yml").exits(2).says("limit");
    }
}

#[test]
fn yaml_aliases_are_refused_however_they_are_written() {
    let project = Project::new(&Server::new(), "");
    let doubling = lines(40, |n| format!(",&a{} [*a{n},*a{n}]", n + 1));
    project.write("e.yml", format!("[&a0 [a]{doubling}]"));
    import(&project, "e.yml").exits(2).says("aliases");
}
