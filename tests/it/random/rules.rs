//! The three rules, each judged without taking gpuenv's word for anything.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use super::checkout::{Checkout, UserFile, names_in};
use super::model::{Model, Pins, STAPLES};
use super::world::World;

pub fn check(world: &World) {
    for checkout in &world.checkouts {
        if let Some(pins) = &checkout.installed {
            environment_holds(&world.model, checkout, pins);
        }
    }
    for checkout in &world.checkouts {
        user_files_are_kept(world, checkout);
    }
    for file in &world.cache_files {
        let path = world.project.path("../scratch").join(&file.path);
        assert!(is_intact(file, &path), "lost file in the cache: {file:?}");
    }
    if let Some(pins) = &world.here().installed {
        environment_runs(world, pins);
    }
    locked_passes_no_wrong_lock(world);
}

/// It has just these packages, each with every file of its wheel and of its `RECORD`.
fn environment_holds(model: &Model, checkout: &Checkout, pins: &Pins) {
    let site = checkout.site();
    let at = site.display();
    assert_eq!(&checkout.pins_on_disk(), pins, "broken environment: {at}");
    for distribution in checkout.distributions() {
        let record = fs::read_to_string(site.join(format!("{distribution}.dist-info/RECORD")));
        for line in record.expect("broken environment: no RECORD").lines() {
            let path = line.split(',').next().unwrap();
            let is_there = path.ends_with(".pyc") || site.join(path).exists();
            assert!(is_there, "broken environment: {at} lacks {path}");
        }
    }
    for name in model.names() {
        let Some(&version) = pins.get(name) else {
            let is_left = site.join(name).join("__init__.py").exists();
            assert!(!is_left, "broken environment: {at} still has {name}");
            continue;
        };
        for (path, bytes) in model.release(name, version).unwrap().wheel.members() {
            if path.starts_with(&format!("{name}/")) {
                let found = fs::read(site.join(&path)).ok();
                assert_eq!(found, Some(bytes), "broken environment: {at}/{path}");
            }
        }
    }
}

/// Its packages import, and its scripts start its own Python.
fn environment_runs(world: &World, pins: &Pins) {
    let modules = Vec::from_iter(pins.keys().cloned()).join(", ");
    let script = format!(
        ".venv/bin/python -c 'import pip, {modules}' && test \"$(.venv/bin/{})\" -ef .venv",
        STAPLES[0]
    );
    let ran = world.project.shell(&script);
    assert_eq!(ran.code, Some(0), "broken environment: {}", ran.stderr);
}

fn locked_passes_no_wrong_lock(world: &World) {
    let here = world.here();
    if let Err(fault) = world.model.judge_lock(&here.manifest(), &here.lock()) {
        let ran = world.project.run("resolve --locked");
        let accusation = "wrong lock passed by `resolve --locked`";
        assert_ne!(ran.code, Some(0), "{accusation}: {fault}\n{}", here.lock());
    }
}

/// Each is in the venv, or else kept somewhere in the project or among its environments.
fn user_files_are_kept(world: &World, checkout: &Checkout) {
    let dependencies = names_in(&checkout.manifest());
    assert_eq!(
        dependencies, checkout.dependencies,
        "lost edit of the manifest"
    );
    for file in &checkout.user_files {
        let is_kept = is_intact(file, &checkout.venv().join(&file.path))
            || is_below(file, &checkout.folder)
            || is_below(file, &world.project.path("../envs"));
        assert!(
            is_kept,
            "lost file of {}: {file:?}",
            checkout.folder.display()
        );
    }
}

fn is_intact(file: &UserFile, path: &Path) -> bool {
    let has_mode = |mode| {
        path.metadata()
            .is_ok_and(|found| found.permissions().mode() & 0o777 == mode)
    };
    fs::read_to_string(path).is_ok_and(|text| text == file.text) && file.mode.is_none_or(has_mode)
}

/// A temporary folder is about to be removed, so it keeps nothing.
fn is_below(file: &UserFile, folder: &Path) -> bool {
    let mut entries = fs::read_dir(folder).into_iter().flatten().flatten();
    entries.any(|entry| {
        let name = entry.file_name();
        if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            !name.to_string_lossy().starts_with(".gpuenv-tmp-") && is_below(file, &entry.path())
        } else {
            file.path.ends_with(name) && is_intact(file, &entry.path())
        }
    })
}
