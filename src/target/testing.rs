//! A small vocabulary for the unit tests of this folder.

use std::path::Path;
use std::sync::Arc;

use super::flags::TargetFlags;
use crate::context::Context;
use crate::machine::{self, Device, Machine};
use crate::model::{Glibc, Gpu, Hardware, Platform};
use crate::progress::Progress;
use crate::project::{Asked, LockedTarget};
use crate::settings::Settings;

struct Silent;

impl Progress for Silent {}

/// A context with the built-in catalog, and no cache or index.
pub fn context() -> Context {
    let nowhere = Path::new("/nonexistent");
    Context::new(
        Settings::for_tests(nowhere, nowhere),
        Arc::new(Silent),
        nowhere.into(),
    )
}

pub fn gpu(name: &str) -> Gpu {
    context()
        .catalog()
        .unwrap()
        .gpus()
        .unwrap()
        .find(name)
        .unwrap()
}

pub fn gpu_flags(names: &[&str]) -> TargetFlags {
    TargetFlags {
        gpus: names.iter().map(|&name| name.to_owned()).collect(),
        ..TargetFlags::default()
    }
}

/// A machine of this platform with glibc 2.39, and driver 570 if it has GPUs.
pub fn detected(gpus: &[&str]) -> Machine {
    Machine {
        devices: gpus.iter().map(|name| Device::from(gpu(name))).collect(),
        driver: (!gpus.is_empty()).then(|| "570".parse().unwrap()),
        platform: Some(machine::platform()),
        glibc: Some(Glibc(39)),
        ..Machine::default()
    }
}

/// These GPUs with driver 470, on the default platform and glibc.
pub fn hardware(gpus: &[&str]) -> Hardware {
    Hardware {
        gpus: gpus.iter().map(|name| gpu(name)).collect(),
        driver: (!gpus.is_empty()).then(|| "470".parse().unwrap()),
        platform: Platform::default(),
        glibc: Glibc::DEFAULT,
    }
}

/// A target without packages, for [`hardware`] with these GPUs and Python 3.12.
pub fn locked(name: &str, gpus: &[&str]) -> LockedTarget {
    let hardware = hardware(gpus);
    LockedTarget {
        name: name.parse().unwrap(),
        without: Vec::new(),
        python: "3.12".parse().unwrap(),
        platform: hardware.platform,
        glibc: hardware.glibc,
        driver: hardware.driver,
        gpus: Some(hardware.gpus),
        asked: Asked::default(),
        warnings: Vec::new(),
        tools: Vec::new(),
        build_tools: Vec::new(),
        packages: Vec::new(),
    }
}
