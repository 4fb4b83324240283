//! Astral's resolver scenarios (from uv and packse), read from the folder that `GPUENV_SCENARIOS` names.

use toml::{Table, Value};

use crate::support::*;

fn texts(value: Option<&Value>) -> Vec<&str> {
    value
        .and_then(Value::as_array)
        .into_iter()
        .flatten()
        .map(|item| item.as_str().unwrap())
        .collect()
}

fn tables(value: Option<&Value>) -> impl Iterator<Item = (&String, &Value)> {
    value.and_then(Value::as_table).into_iter().flatten()
}

fn publish(server: &Server, name: &str, version: &str, release: &Value) {
    let flag = |key: &str| release.get(key).and_then(Value::as_bool);
    let mut wheel = texts(release.get("requires"))
        .into_iter()
        .fold(Wheel::new(&format!("{name} {version}")), Wheel::needs);
    for (extra, requires) in tables(release.get("extras")) {
        let provides = wheel.header(&format!("Provides-Extra: {extra}"));
        wheel = texts(Some(requires))
            .into_iter()
            .fold(provides, |wheel, need| {
                wheel.needs(&format!("{need}; extra == '{extra}'"))
            });
    }
    wheel.requires_python = Some(
        release
            .get("requires_python")
            .and_then(Value::as_str)
            .unwrap_or(">=3.12")
            .to_owned(),
    );
    wheel.yanked = flag("yanked") == Some(true);
    let tags = Some(texts(release.get("wheel_tags")))
        .filter(|tags| !tags.is_empty())
        .unwrap_or(vec!["py3-none-any"]);
    tags.iter()
        .filter(|_| flag("wheel") != Some(false))
        .for_each(|tag| server.add(&wheel.clone().tag(tag)));
    if flag("sdist") != Some(false) {
        server.add_file(
            &wheel,
            &format!("{name}-{version}.tar.gz"),
            tar_gz(&[("source/PKG-INFO", &wheel.metadata())]),
        );
    }
}

/// What went wrong, if anything did.
fn play(scenario: &Table) -> Option<String> {
    let server = Server::new();
    for (name, package) in tables(scenario.get("packages")) {
        tables(package.get("versions"))
            .for_each(|(version, release)| publish(&server, name, version, release));
    }
    let option = |key: &str| scenario.get("resolver_options")?.get(key);
    let python = option("python")
        .or_else(|| scenario.get("environment")?.get("python"))
        .map_or("3.12", |python| python.as_str().unwrap());
    let mut manifest = format!(
        "python = '{python}'\ndependencies = {}\n",
        scenario["root"]["requires"]
    );
    for (theirs, ours) in [
        ("prereleases", "prerelease"),
        ("no_build", "no-build"),
        ("no_binary", "no-binary"),
    ] {
        manifest.extend(option(theirs).map(|value| format!("{ours} = {value}\n")));
    }
    let ran = Project::new(&server, &manifest).run("resolve --json");
    let expected: Vec<_> = tables(scenario["expected"].get("packages"))
        .map(|(name, version)| format!("{name} {}", version.as_str().unwrap()))
        .collect();
    let passes = match scenario["expected"]["satisfiable"].as_bool().unwrap() {
        true => ran.code == Some(0) && (expected.is_empty() || ran.pins(0) == expected.join(", ")),
        false => ran.code == Some(1) && ran.json()["error"]["code"] == "no-solution",
    };
    (!passes).then(|| {
        format!(
            "{}: expected {expected:?}, got {}{}",
            scenario["name"],
            ran.stdout.replace(char::is_whitespace, ""),
            ran.stderr
        )
    })
}

#[test]
fn every_scenario_has_its_expected_answer() {
    let Some(folder) = std::env::var_os("GPUENV_SCENARIOS") else {
        return skipped("the scenarios, since GPUENV_SCENARIOS is not set");
    };
    let files: Vec<_> = glob::glob(&format!("{}/*/*.toml", folder.display()))
        .unwrap()
        .map(Result::unwrap)
        .collect();
    assert!(!files.is_empty());
    let failures: Vec<_> = files
        .iter()
        .filter_map(|file| play(&std::fs::read_to_string(file).unwrap().parse().unwrap()))
        .collect();
    assert!(
        failures.is_empty(),
        "{} of {}:\n{}",
        failures.len(),
        files.len(),
        failures.join("\n")
    );
}
