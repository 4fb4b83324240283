//! Putting the files of unpacked packages into a prefix.

use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use rattler_conda_types::package::{FileMode, PathsEntry, PrefixPlaceholder};
use serde_json::Value;

use super::folders::{Confined, leaves_its_folder};
use super::relocate;
use super::unpack::listed_paths;
use crate::error::{Error, ErrorCode, Result};
use crate::settings::LinkMode;
use crate::text::{self, regex, shell_quote};

pub struct Linker<'a> {
    pub folder: Confined,
    /// Where the prefix will be, which is what its files must name.
    pub final_path: &'a Path,
    /// The prefix's own Python, if a tool brings one: `3.12`.
    pub python: Option<String>,
    pub mode: LinkMode,
}

impl Linker<'_> {
    /// Returns the paths in the prefix of all that the package at `entry` has, apart from folders.
    /// Where two packages have one path, the first keeps it.
    pub fn link(&mut self, entry: &Path) -> Result<Vec<PathBuf>> {
        let entry = fs_err::canonicalize(entry)?;
        let noarch = noarch_python(&entry);
        let mut made = Vec::new();
        for listed in listed_paths(&entry)? {
            let source = entry.join(&listed.relative_path);
            let relative = match noarch {
                Some(_) => self.noarch_path(&listed.relative_path),
                None => listed.relative_path.clone(),
            };
            let destination = self.folder.place(&relative)?;
            if destination.symlink_metadata().is_ok() {
                continue;
            }
            if source.is_symlink() {
                symlink(fs_err::read_link(source)?, destination)?;
            } else if source.is_file() {
                if !fs_err::canonicalize(&source)?.starts_with(&entry) {
                    return Err(leaves_its_folder(&listed.relative_path));
                }
                self.place_file(&listed, &source, &destination)?;
            } else {
                fs_err::create_dir(destination)?;
                continue;
            }
            made.push(relative);
        }
        for entry_point in noarch.iter().flatten() {
            made.extend(self.write_entry_point(entry_point)?);
        }
        Ok(made)
    }

    fn place_file(&self, listed: &PathsEntry, source: &Path, destination: &Path) -> Result<()> {
        let placeholder = listed.prefix_placeholder.as_ref();
        if let Some(placeholder) = placeholder.filter(|one| !one.placeholder.is_empty()) {
            fs_err::write(
                destination,
                self.relocated(placeholder, fs_err::read(source)?)?,
            )?;
            return Ok(fs_err::set_permissions(
                destination,
                fs_err::metadata(source)?.permissions(),
            )?);
        }
        let may_link = self.mode != LinkMode::Copy && !listed.no_link;
        if !may_link || std::fs::hard_link(source, destination).is_err() {
            fs_err::copy(source, destination)?;
        }
        Ok(())
    }

    fn relocated(&self, placeholder: &PrefixPlaceholder, bytes: Vec<u8>) -> Result<Vec<u8>> {
        let old = placeholder.placeholder.as_bytes();
        let new = self.final_path.as_os_str().as_bytes();
        match placeholder.file_mode {
            FileMode::Text => Ok(relocate::in_text(&bytes, old, new)),
            FileMode::Binary => relocate::in_binary(bytes, old, new).ok_or_else(|| {
                let message = format!(
                    "its programs have room for a path of {} bytes, and {} is longer",
                    old.len(),
                    self.final_path.display()
                );
                Error::input(ErrorCode::TooLarge, message)
                    .hint("point GPUENV_ENV_ROOT at a folder with a shorter path")
            }),
        }
    }

    fn noarch_path(&self, path: &Path) -> PathBuf {
        if let Ok(script) = path.strip_prefix("python-scripts") {
            return Path::new("bin").join(script);
        }
        match &self.python {
            Some(python) if path.starts_with("site-packages") => {
                Path::new(&format!("lib/python{python}")).join(path)
            }
            _ => path.to_owned(),
        }
    }

    /// `entry_point` is like `meson = mesonbuild.mesonmain:main`.
    fn write_entry_point(&mut self, entry_point: &str) -> Result<Option<PathBuf>> {
        let pattern = regex!(r"^\s*(\w[\w.+-]*)\s*=\s*([\w.]+)\s*:\s*([\w.]+)\s*$");
        let Some(parts) = pattern.captures(entry_point) else {
            return Ok(None);
        };
        let (_, [name, module, function]) = parts.extract();
        let relative = Path::new("bin").join(name);
        let destination = self.folder.place(&relative)?;
        if destination.symlink_metadata().is_ok() {
            return Ok(None);
        }
        let python = shell_quote(&self.final_path.join("bin/python").to_string_lossy());
        // With `-c`, the working folder would come first on Python's path.
        let code = format!(
            "import sys; sys.path[:] = filter(None, sys.path); sys.argv[0] = \"{name}\"; \
             import {module}; sys.exit({module}.{function}())"
        );
        write_program(&destination, &format!("exec {python} -c '{code}' \"$@\""))?;
        Ok(Some(relative))
    }
}

pub fn write_program(path: &Path, command: &str) -> Result<()> {
    fs_err::write(path, format!("#!/bin/sh\n{command}\n"))?;
    Ok(fs_err::set_permissions(
        path,
        PermissionsExt::from_mode(0o755),
    )?)
}

/// The entry points of a package that is pure Python. `None` for any other.
fn noarch_python(entry: &Path) -> Option<Vec<String>> {
    let json = text::read(&entry.join("info/link.json"), text::LIMIT).ok()?;
    let link: Value = serde_json::from_str(&json).ok()?;
    let noarch = &link["noarch"];
    if noarch["type"] != "python" {
        return None;
    }
    let entry_points = noarch["entry_points"].as_array().into_iter().flatten();
    Some(
        entry_points
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
    )
}
