//! Copying standalone builds of Python into a mirror.

use std::collections::BTreeSet;
use std::path::Path;

use super::contents::TargetPython;
use super::directory::{MirrorDirectory, Mirrored};
use super::v1;
use crate::context::Context;
use crate::error::{ErrorCode, Result};
use crate::model::{File, Warning, WarningCode};
use crate::python::{self, Standalones};
use crate::store::{self, DownloadRequest};

/// Returns a warning for each Python that could not be had.
///
/// Most machines have a Python of their own, so the rest of the mirror is of use without it.
pub fn copy_pythons(
    context: &Context,
    standalones: &Standalones,
    directory: &MirrorDirectory,
    pythons: &BTreeSet<TargetPython>,
    mirrored: &mut Mirrored,
) -> Result<Vec<Warning>> {
    let mut warnings = Vec::new();
    for wanted in pythons {
        let accepts = |found| python::serves(found, wanted.version, None);
        let Some(standalone) = standalones.find(wanted.platform, accepts) else {
            warnings.push(lacks(wanted, "there is no standalone build of it"));
            continue;
        };
        let archive = python::standalone_archive(context, standalone, wanted.platform)?;
        let path = v1::python_archive(&standalone.path(wanted.platform));
        if let Err(error) = copy_archive(context, directory, &archive, &path, mirrored) {
            if matches!(
                error.code,
                ErrorCode::HashMismatch | ErrorCode::DiskFull | ErrorCode::LeaseLost
            ) {
                return Err(error);
            }
            warnings.push(lacks(wanted, &error.message));
        }
    }
    Ok(warnings)
}

fn copy_archive(
    context: &Context,
    directory: &MirrorDirectory,
    archive: &File,
    path: &str,
    mirrored: &mut Mirrored,
) -> Result<()> {
    let is_intact = |existing: &Path| Ok(Some(store::hash_file(existing)?) == archive.sha256);
    let client = context.client()?;
    directory.add_unlisted(path, mirrored, is_intact, |partial| {
        let request = DownloadRequest::for_file(archive);
        let download = store::download(&client.http, &request, partial, &context.progress);
        client.block_on(download)?;
        Ok(())
    })
}

fn lacks(python: &TargetPython, cause: &str) -> Warning {
    let message = format!(
        "the mirror lacks Python {} for {}, so its users need their own: {cause}",
        python.version, python.platform
    );
    Warning::new(WarningCode::NoPython, message)
}
