//! `mirror`: copies all that a lock or a site needs into a static index.

use std::path::PathBuf;

use super::resolve::{ResolvedProject, solve_to_save};
use crate::context::Context;
use crate::error::Result;
use crate::lock_check::CheckPurpose;
use crate::mirror::{MirrorReport, MirrorRequest, Site, write_mirror};
use crate::model::Warning;
use crate::project::Manifest;
use crate::resolver::{ResolveOptions, Resolved};

pub struct MirrorOptions {
    pub folder: PathBuf,
    /// What to resolve in place of the project's lock.
    pub site: Option<Site>,
    /// Also copy the standalone Pythons.
    pub with_pythons: bool,
}

pub struct MirrorOutcome {
    /// An absolute path, as `GPUENV_MIRROR` should have it.
    pub folder: PathBuf,
    pub copied_files: usize,
    pub copied_bytes: u64,
    /// Those that were there already.
    pub verified_files: usize,
    pub warnings: Vec<Warning>,
}

pub fn mirror(context: &Context, options: &MirrorOptions) -> Result<MirrorOutcome> {
    let request = MirrorRequest {
        folder: &options.folder,
        site: options.site.as_ref(),
        with_pythons: options.with_pythons,
    };
    let mut mended = None;
    let resolve = |manifest: &Manifest| {
        let resolved = save_lock(context, manifest)?;
        mended = resolved.mended.clone();
        Ok(resolved)
    };
    let MirrorReport { files, warnings } = write_mirror(context, &request, resolve)?;
    Ok(MirrorOutcome {
        folder: options.folder.canonicalize()?,
        copied_files: files.copied,
        copied_bytes: files.bytes,
        verified_files: files.verified,
        warnings: mended.into_iter().chain(warnings).collect(),
    })
}

/// Brings the lock up to date, and lets go of the project before the long work of copying.
fn save_lock(context: &Context, manifest: &Manifest) -> Result<Resolved> {
    let options = ResolveOptions::default();
    let ResolvedProject { manifest, resolved } =
        solve_to_save(context, manifest.clone(), &options, CheckPurpose::Use)?;
    resolved.save(&manifest)?;
    Ok(Resolved {
        lease: None,
        ..resolved
    })
}
