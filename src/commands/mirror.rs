//! `mirror`: copies all that a lock or a site needs into a static index.

use std::path::PathBuf;

use super::resolve::solve;
use crate::context::Context;
use crate::error::Result;
use crate::mirror::{MirrorReport, MirrorRequest, Site, write_mirror};
use crate::model::Warning;
use crate::project::Manifest;
use crate::resolver::ResolveOptions;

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
    let resolve = |manifest: &Manifest| solve(context, manifest, &ResolveOptions::default());
    let MirrorReport { files, warnings } = write_mirror(context, &request, resolve)?;
    Ok(MirrorOutcome {
        folder: options.folder.canonicalize()?,
        copied_files: files.copied,
        copied_bytes: files.bytes,
        verified_files: files.verified,
        warnings,
    })
}
