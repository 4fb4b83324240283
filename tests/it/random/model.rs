//! The packages of the index, and the test's own judgement of a lock.
//!
//! Release 1 of a package accepts any release of another, and manifests put no lower bound on a
//! package that another needs, or that needs one. So every manifest has a solution.

use std::collections::{BTreeMap, BTreeSet};

use super::dice::Dice;
use crate::support::{Wheel, sha256};

pub const LIBRARIES: [&str; 3] = ["alpha", "beta", "core"];
/// In every manifest. They sort between the others, so that git can merge changes on both sides.
pub const STAPLES: [&str; 3] = ["firststaple", "furtherstaple", "greatstaple"];
pub const APPLICATIONS: [&str; 4] = ["kilo", "mike", "sierra", "zulu"];
pub const NEWEST: usize = 3;
/// Enough for a kill to land while a package is being linked.
const FILES_PER_WHEEL: usize = 40;

/// The version of each package.
pub type Pins = BTreeMap<String, usize>;

pub struct Release {
    pub wheel: Wheel,
    sha256: String,
    /// Like `alpha`, `alpha<3` or `alpha>=2`.
    requirements: Vec<String>,
}

pub struct Model {
    /// Each package's releases, from 1 up.
    packages: BTreeMap<&'static str, Vec<Release>>,
}

pub fn name_in(requirement: &str) -> &str {
    requirement.split(['<', '>']).next().unwrap()
}

fn accepts(requirement: &str, version: usize) -> bool {
    if let Some((_, end)) = requirement.split_once('<') {
        return version < end.parse().unwrap();
    }
    match requirement.split_once(">=") {
        Some((_, first)) => version >= first.parse().unwrap(),
        None => true,
    }
}

/// The library of which all but the first release of this application need release 2 or later.
pub fn library_of(application: &str) -> &'static str {
    let position = APPLICATIONS.iter().position(|name| *name == application);
    LIBRARIES[position.unwrap() % LIBRARIES.len()]
}

impl Release {
    fn new(name: &str, version: usize, requirements: Vec<String>) -> Self {
        let script = format!("#!python\nimport sys, {name}\nprint(sys.prefix)\n");
        let mut wheel = Wheel::new(&format!("{name} {version}"))
            .file(&format!("{name}-{version}.data/scripts/{name}"), script);
        // Each release has some files of its neighbours', and some of its own.
        for number in version..version + FILES_PER_WHEEL {
            wheel = wheel.file(&format!("{name}/data/{number}"), version.to_string());
        }
        for requirement in &requirements {
            wheel = wheel.needs(requirement);
        }
        Self {
            sha256: sha256(&wheel.bytes()),
            wheel,
            requirements,
        }
    }
}

fn random_requirements(dice: &mut Dice, name: &str, version: usize) -> Vec<String> {
    let mut requirements = Vec::new();
    if APPLICATIONS.contains(&name) {
        let library = library_of(name);
        if version > 1 {
            requirements.push(format!("{library}>=2"));
        }
        let other = dice.pick(&LIBRARIES);
        if other != library && dice.below(2) == 0 {
            requirements.push(format!("{other}{}", dice.pick(&["", "<3"])));
        }
    } else if name == "alpha" && dice.below(2) == 0 {
        requirements.push("core".to_owned());
    }
    requirements
}

impl Model {
    pub fn new(dice: &mut Dice) -> Self {
        let mut packages = BTreeMap::new();
        for name in LIBRARIES.into_iter().chain(STAPLES).chain(APPLICATIONS) {
            let releases = (1..=NEWEST).map(|version| {
                Release::new(name, version, random_requirements(dice, name, version))
            });
            packages.insert(name, releases.collect());
        }
        Self { packages }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.packages.keys().copied()
    }

    pub fn wheels(&self) -> impl Iterator<Item = Wheel> {
        let releases = self.packages.values().flatten();
        releases.map(|release| release.wheel.clone())
    }

    pub fn release(&self, name: &str, version: usize) -> Option<&Release> {
        self.packages.get(name)?.get(version.checked_sub(1)?)
    }

    /// The pins of a lock that is right for `manifest`, or what is wrong with it.
    pub fn judge_lock(&self, manifest: &[String], lock: &str) -> Result<Pins, String> {
        let lock: toml::Table = lock.parse().map_err(|_| "it is not TOML")?;
        let mut pins = Pins::new();
        for package in lock["targets"][0]["packages"].as_array().unwrap() {
            let field = |key: &str| package.get(key).and_then(toml::Value::as_str).unwrap_or("");
            let name = field("name").to_owned();
            let version = field("version").parse().unwrap_or(0);
            let is_real = self.release(&name, version).is_some_and(|release| {
                field("file") == release.wheel.file_name() && field("sha256") == release.sha256
            });
            if !is_real {
                return Err(format!("the index has no such file of {name} {version}"));
            }
            if pins.insert(name, version).is_some() {
                return Err(format!("{} is there twice", field("name")));
            }
        }
        self.judge_pins(manifest, &pins).map(|()| pins)
    }

    /// Do these meet every requirement, with no package that nothing needs?
    pub fn judge_pins(&self, manifest: &[String], pins: &Pins) -> Result<(), String> {
        let mut pending: Vec<_> = manifest.iter().collect();
        let mut needed = BTreeSet::new();
        while let Some(requirement) = pending.pop() {
            let name = name_in(requirement);
            let pinned = pins.get(name).copied();
            let Some(version) = pinned.filter(|&version| accepts(requirement, version)) else {
                return Err(format!("{requirement} is needed, and it has {pinned:?}"));
            };
            if needed.insert(name) {
                pending.extend(&self.release(name, version).unwrap().requirements);
            }
        }
        match pins.keys().find(|name| !needed.contains(name.as_str())) {
            Some(name) => Err(format!("nothing needs {name}")),
            None => Ok(()),
        }
    }
}
