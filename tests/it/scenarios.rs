//! Astral's resolver scenarios (from uv and packse), in the folder that `GPUENV_SCENARIOS` names.

use toml::{Table, Value};

use crate::support::*;

/// The items of an optional array of strings.
fn strings(value: Option<&Value>) -> Vec<&str> {
    let Some(items) = value.and_then(Value::as_array) else {
        return Vec::new();
    };
    items.iter().map(|item| item.as_str().unwrap()).collect()
}

/// The entries of an optional table.
fn entries(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_table).into_iter().flatten()
}

fn flag(release: &Value, key: &str) -> Option<bool> {
    release.get(key).and_then(Value::as_bool)
}

fn wheel_of(name: &str, version: &str, release: &Value) -> Wheel {
    let mut wheel = Wheel::new(&format!("{name} {version}"));
    for requirement in strings(release.get("requires")) {
        wheel = wheel.needs(requirement);
    }
    for (extra, requirements) in entries(release.get("extras")) {
        wheel = wheel.header(&format!("Provides-Extra: {extra}"));
        for requirement in strings(Some(requirements)) {
            wheel = wheel.needs(&format!("{requirement}; extra == '{extra}'"));
        }
    }
    let requires_python = release.get("requires_python").and_then(Value::as_str);
    wheel.requires_python = Some(requires_python.unwrap_or(">=3.12").to_owned());
    wheel.yanked = flag(release, "yanked").unwrap_or(false);
    wheel
}

/// A release has a wheel and a source archive, unless it says otherwise.
fn publish_release(server: &Server, name: &str, version: &str, release: &Value) {
    let wheel = wheel_of(name, version, release);
    if flag(release, "wheel").unwrap_or(true) {
        let mut tags = strings(release.get("wheel_tags"));
        if tags.is_empty() {
            tags.push("py3-none-any");
        }
        for tag in tags {
            server.add(&wheel.clone().tag(tag));
        }
    }
    if flag(release, "sdist").unwrap_or(true) {
        let archive = tar_gz(&[("source/PKG-INFO", &wheel.metadata())]);
        server.add_file(&wheel, &format!("{name}-{version}.tar.gz"), archive);
    }
}

fn manifest(scenario: &Table) -> String {
    let option = |key: &str| scenario.get("resolver_options")?.get(key);
    let python = option("python")
        .or_else(|| scenario.get("environment")?.get("python"))
        .map_or("3.12", |python| python.as_str().unwrap());
    let requires = &scenario["root"]["requires"];
    let mut manifest = format!("python = '{python}'\ndependencies = {requires}\n");
    for (theirs, ours) in [
        ("prereleases", "prerelease"),
        ("no_build", "no-build"),
        ("no_binary", "no-binary"),
    ] {
        if let Some(value) = option(theirs) {
            manifest += &format!("{ours} = {value}\n");
        }
    }
    manifest
}

/// Resolves a scenario. The error describes how the answer differs from the expected one.
fn check(scenario: &Table) -> Result<(), String> {
    let server = Server::new();
    for (name, package) in entries(scenario.get("packages")) {
        for (version, release) in entries(package.get("versions")) {
            publish_release(&server, name, version, release);
        }
    }
    let ran = Project::new(&server, &manifest(scenario)).run("resolve --json");
    let expected: Vec<_> = entries(scenario["expected"].get("packages"))
        .map(|(name, version)| format!("{name} {}", version.as_str().unwrap()))
        .collect();
    let passes = if scenario["expected"]["satisfiable"].as_bool().unwrap() {
        ran.code == Some(0) && (expected.is_empty() || ran.pins(0) == expected.join(", "))
    } else {
        ran.code == Some(1) && ran.json()["error"]["code"] == "no-solution"
    };
    if passes {
        return Ok(());
    }
    Err(format!(
        "{}: expected {expected:?}, got {}{}",
        scenario["name"],
        ran.stdout.replace(char::is_whitespace, ""),
        ran.stderr
    ))
}

#[test]
#[ignore = "needs the resolver scenarios in GPUENV_SCENARIOS"]
fn every_scenario_has_its_expected_answer() {
    let folder = std::env::var_os("GPUENV_SCENARIOS").expect("this test needs GPUENV_SCENARIOS");
    let files: Vec<_> = glob::glob(&format!("{}/*/*.toml", folder.display()))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(!files.is_empty());
    let mut failures = Vec::new();
    for file in &files {
        let scenario = std::fs::read_to_string(file).unwrap().parse().unwrap();
        if let Err(failure) = check(&scenario) {
            failures.push(failure);
        }
    }
    assert!(
        failures.is_empty(),
        "{} of {}:\n{}",
        failures.len(),
        files.len(),
        failures.join("\n")
    );
}
