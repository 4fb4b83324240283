//! The hook that loads CUDA libraries, in an environment where pip or uv may remove any package.
//!
//! So each package that needs one has a hook of its own, which its `RECORD` lists and which goes with it.

use std::path::Path;

use super::destination::Destination;
use super::files::FileChanges;
use super::installed::wheel_name;
use crate::doctor::InstalledPackage;
use crate::env::{self, HookFile, InstalledWheel, PreparedPackage};
use crate::error::Result;
use crate::model::{Rules, Sha256};
use crate::store::{StoredMember, WheelContents};
use crate::{disk, text};

/// A wheel of 100,000 files has a `RECORD` of a quarter of this.
const RECORD_LIMIT: u64 = 64 << 20;

pub struct HookWriter<'a> {
    pub rules: &'a Rules,
    pub destination: &'a Destination,
    /// Where the new packages have been laid out.
    pub staging: &'a Path,
}

impl HookWriter<'_> {
    /// Stages the hooks of `new`, and those of `kept` that differ from what is installed.
    pub fn stage(
        &self,
        new: &[PreparedPackage],
        kept: &[&InstalledPackage],
        changes: &mut FileChanges,
    ) -> Result<()> {
        let kept_contents: Vec<_> = kept
            .iter()
            .map(|package| self.contents_of(package))
            .collect();
        let new_wheels = new.iter().map(|package| InstalledWheel {
            name: &package.identity.name,
            contents: &package.contents,
        });
        let kept_wheels =
            kept.iter()
                .zip(&kept_contents)
                .map(|(package, contents)| InstalledWheel {
                    name: &package.name,
                    contents,
                });
        let wheels: Vec<_> = new_wheels.clone().chain(kept_wheels.clone()).collect();
        let python = self.destination.python.version;
        let hook_of = |wheel| env::package_hook(self.staging, python, wheel, &wheels, self.rules);
        let staged_site = self.staging.join(env::site_packages(python));

        for wheel in new_wheels {
            let hook = hook_of(wheel);
            if !hook.is_empty() {
                let record = Path::new(wheel.contents.dist_info()?).join("RECORD");
                let listed = text::read(&staged_site.join(&record), RECORD_LIMIT)?;
                self.write(&staged_site, &hook, &record, &listed, changes)?;
            }
        }
        for (package, wheel) in kept.iter().zip(kept_wheels) {
            let record = Path::new(disk::file_name(&package.metadata)).join("RECORD");
            if package.site != self.destination.site || package.is_condas() {
                continue;
            }
            let Some(mut old_files) = env::record_paths(&package.metadata) else {
                continue;
            };
            old_files.retain(|path| is_hook_in(&package.site, path));
            let hook = hook_of(wheel);
            if old_files.len() != hook.len() || !self.is_installed(&hook) {
                changes.removed.extend(old_files);
                let listed = text::read(&package.site.join(&record), RECORD_LIMIT)?;
                self.write(&staged_site, &hook, &record, &listed, changes)?;
                changes.removed.insert(package.site.join(record));
            }
        }
        Ok(())
    }

    fn is_installed(&self, hook: &[HookFile]) -> bool {
        hook.iter().all(|file| {
            let installed = std::fs::read(self.destination.site.join(&file.path));
            installed.is_ok_and(|bytes| bytes == file.bytes)
        })
    }

    /// Stages `hook`, and a `record` that has it in place of any hook in `listed`.
    fn write(
        &self,
        staged_site: &Path,
        hook: &[HookFile],
        record: &Path,
        listed: &str,
        changes: &mut FileChanges,
    ) -> Result<()> {
        let mut stage = |path: &Path, bytes: &[u8]| {
            let staged = staged_site.join(path);
            changes
                .added
                .insert(self.destination.site.join(path), staged.clone());
            disk::write(&staged, bytes)
        };
        let own_rows = listed
            .lines()
            .filter(|row| !env::is_package_hook(Path::new(row)));
        let mut rows = text::join(own_rows, "\n") + "\n";
        for file in hook {
            stage(Path::new(&file.path), &file.bytes)?;
            rows += &format!("{},,{}\n", file.path, file.bytes.len());
        }
        Ok(stage(record, rows.as_bytes())?)
    }

    /// As much of its wheel as the plan of a hook looks at.
    fn contents_of(&self, package: &InstalledPackage) -> WheelContents {
        let member = |path: &Path| {
            Some(StoredMember {
                path: path.strip_prefix(&package.site).ok()?.to_str()?.to_owned(),
                size: 0,
                crc: 0,
            })
        };
        let mut binaries = package.binaries.clone();
        if package.site != self.destination.site {
            for binary in &mut binaries {
                binary.path = package.site.join(&binary.path).display().to_string();
            }
        }
        WheelContents {
            file: wheel_name(package),
            sha256: Sha256::of(""),
            size: 0,
            stamp: 0,
            members: package
                .files
                .iter()
                .filter_map(|path| member(path))
                .collect(),
            binaries,
        }
    }
}

fn is_hook_in(site: &Path, path: &Path) -> bool {
    path.strip_prefix(site).is_ok_and(env::is_package_hook)
}
