//! Input that is nested deeply or multiplies out: it is read in little time, or refused.

use super::alphabet;
use crate::support::*;

fn joined(count: usize, separator: &str, item: impl Fn(usize) -> String) -> String {
    (0..count).map(item).collect::<Vec<_>>().join(separator)
}

/// Each is short enough for its own limit to be the one that refuses it.
fn hostile_markers() -> [String; 3] {
    [
        format!("{}os_name=='a'{}", "(".repeat(30_000), ")".repeat(30_000)),
        joined(3_000, " and ", |n| format!("extra!='e{n}'")),
        joined(40, " or ", |n| format!("extra=='a{n}' and extra=='b{n}'")),
    ]
}

/// Runs gpuenv, which is killed if it needs far more than it should.
fn run_bounded(project: &Project, arguments: &str) -> Ran {
    project.shell(&format!("ulimit -t 20; gpuenv {arguments}"))
}

fn resolve_pyproject(source: &str) -> Ran {
    let server = alphabet();
    let project = Project::new(&server, "");
    project.write("pyproject.toml", source);
    run_bounded(&project, "resolve --json")
}

/// Layers of two lists, each of which asks for both of the next layer. The last two hold `a`.
fn diamonds(depth: usize, request: impl Fn(String) -> String) -> String {
    let layers = joined(depth, "", |n| {
        let both = ["l", "r"].map(|side| request(format!("{side}{}", n + 1)));
        format!("l{n} = [{0}]\nr{n} = [{0}]\n", both.join(", "))
    });
    format!("{layers}l{depth} = ['a']\nr{depth} = ['a']\n")
}

fn include(group: String) -> String {
    format!("{{ include-group = '{group}' }}")
}

const GROUPS: &str = "[dependency-groups]\n";
const EXTRAS: &str = "[project]\nname = 'app'\n[project.optional-dependencies]\n";

#[test]
fn a_hostile_marker_is_refused_wherever_the_user_writes_it() {
    let server = alphabet();
    for marker in hostile_markers() {
        let list = format!("[\"a; {marker}\"]");
        let source = format!("{{ path = 'a', marker = \"{marker}\" }}");
        for (file, text, arguments) in [
            ("gpuenv.toml", format!("dependencies = {list}"), "resolve"),
            ("gpuenv.toml", format!("constraints = {list}"), "resolve"),
            ("pyproject.toml", format!("{GROUPS}dev = {list}"), "resolve"),
            (
                "pyproject.toml",
                format!("[project]\ndependencies = {list}"),
                "resolve",
            ),
            (
                "pyproject.toml",
                format!("[project]\n[tool.uv.sources]\na = {source}"),
                "resolve",
            ),
            ("r.txt", format!("a; {marker}"), "init -r r.txt"),
            ("r.txt", format!("-e ./a ; {marker}"), "init -r r.txt"),
            (
                "e.yml",
                format!("dependencies:\n- pip: {list}"),
                "init -r e.yml",
            ),
            ("typed", format!("a; {marker}"), "init \"$(cat typed)\""),
        ] {
            let project = Project::new(&server, "");
            project.write(file, text);
            let ran = run_bounded(&project, arguments)
                .exits(2)
                .says("the limit of");
            assert!(ran.stderr.len() < 1_000, "{}", ran.stderr);
        }
    }
}

#[test]
fn a_release_with_a_hostile_marker_is_as_unusable_as_one_with_bad_metadata() {
    let outcome = |requirement: &str| {
        let server = index([Wheel::new("a 1"), Wheel::new("a 2").needs(requirement)]);
        let project = Project::needing(&server, "a");
        run_bounded(&project, "resolve --json").ok().pins(0)
    };
    for marker in hostile_markers() {
        assert_eq!(outcome(&format!("b; {marker}")), outcome("b >== ?"));
    }
}

#[test]
fn doctor_survives_a_hostile_marker_in_an_installed_package() {
    let server = alphabet();
    let project = Project::needing(&server, "a");
    project.run("install").ok();
    let [marker, ..] = hostile_markers();
    let hostile = Wheel::new("hostile 1").needs(&format!("a; {marker}"));
    hostile.unpack(&project.site());
    let code = run_bounded(&project, "doctor").code;
    assert!(matches!(code, Some(0 | 1)), "{code:?}");
}

#[test]
fn diamonds_of_groups_are_resolved() {
    let source = format!("{GROUPS}{}", diamonds(26, include));
    assert_eq!(resolve_pyproject(&source).ok().pins(0), "a 1");
}

#[test]
fn diamonds_of_the_projects_own_extras_are_resolved() {
    let source = format!(
        "{EXTRAS}{}",
        diamonds(26, |extra| format!("'app[{extra}]'"))
    );
    assert_eq!(resolve_pyproject(&source).ok().pins(0), "a 1");
}

#[test]
fn an_own_extra_applies_if_any_way_to_it_does() {
    let extras = "all = [\"app[io]; os_name == 'nt'\", 'app[io]']\nio = ['a']";
    let server = alphabet();
    let project = Project::new(&server, "");
    project.write("pyproject.toml", format!("{EXTRAS}{extras}"));
    assert_eq!(
        project.run("install --json --extra all").ok().pins(0),
        "a 1"
    );
}

#[test]
fn long_chains_of_groups_or_extras_are_refused() {
    for source in [
        format!("{GROUPS}{}", diamonds(5_000, include)),
        format!(
            "{EXTRAS}{}",
            diamonds(5_000, |extra| format!("'app[{extra}]'"))
        ),
    ] {
        resolve_pyproject(&source).exits(2).says("the limit of 100");
    }
}

#[test]
fn groups_that_multiply_each_other_are_refused() {
    let large = joined(1_000, ", ", |n| format!("'p{n}'"));
    let others = joined(1_000, "\n", |n| {
        format!("g{n} = [{}]", include("large".into()))
    });
    let source = format!("{GROUPS}large = [{large}]\n{others}");
    resolve_pyproject(&source)
        .exits(2)
        .says("the limit of 250000");
}

#[test]
fn deeply_nested_toml_is_refused() {
    let dotted = joined(70, ".", |_| "a".into());
    for nested in [
        format!("a = {}{}", "[".repeat(40_000), "]".repeat(40_000)),
        format!("a = {}1{}", "{a=".repeat(40_000), "}".repeat(40_000)),
        format!("{}a = 1", "a.".repeat(40_000)),
        format!(
            "a = {}1{}",
            format!("{{{dotted}=").repeat(70),
            "}".repeat(70)
        ),
    ] {
        resolve_pyproject(&format!("[project]\n[tool.uv]\n{nested}")).exits(2);
    }
}
