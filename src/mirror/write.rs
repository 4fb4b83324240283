//! The steps that make or update a mirror, in their order.

use std::path::Path;

use super::contents::MirrorContents;
use super::directory::{MirrorDirectory, Mirrored};
use super::packages::copy_packages;
use super::pythons::copy_pythons;
use super::site::Site;
use super::tools::copy_tools;
use super::v1;
use crate::build::{BuildRequest, SourceKind, is_archive_of_commit};
use crate::context::Context;
use crate::dispatch::BuildDispatch;
use crate::error::Result;
use crate::model::Warning;
use crate::project::{LockedPackage, Manifest};
use crate::resolver::{Resolved, locked_preferences};

pub struct MirrorRequest<'a> {
    pub folder: &'a Path,
    /// What to mirror in place of the project's lock.
    pub site: Option<&'a Site>,
    /// Also copy the standalone Pythons, unless their downloads are off.
    pub with_pythons: bool,
}

pub struct MirrorReport {
    pub files: Mirrored,
    pub warnings: Vec<Warning>,
}

/// Copies what is missing from a mirror.
///
/// `resolve` saves the project's lock, and gives it. It is not called for a site.
pub fn write_mirror(
    context: &Context,
    request: &MirrorRequest,
    resolve: impl FnOnce(&Manifest) -> Result<Resolved>,
) -> Result<MirrorReport> {
    // A site needs no project, but uses the indexes of one that is there.
    let manifest = match request.site {
        Some(_) => context.manifest().ok(),
        None => Some(context.manifest()?),
    };
    let directory = MirrorDirectory::open(request.folder, || {
        let note = "Waiting for another gpuenv, which is writing to this mirror";
        context.progress.note(note);
    })?;
    let dispatch = BuildDispatch::new(context, manifest.as_ref())?;
    let mut contents = if let Some(site) = request.site {
        site.contents(context, &dispatch)?
    } else if let Some(manifest) = &manifest {
        let resolved = resolve(manifest)?;
        project_contents(context, &dispatch, manifest, &resolved)?
    } else {
        MirrorContents::default()
    };
    contents.remove_duplicates();

    let locator = dispatch.locator();
    let mut files = copy_packages(context, &locator, &directory, &contents.downloads())?;
    archive_commits(
        context,
        &dispatch,
        &directory,
        &contents.packages,
        &mut files,
    )?;
    copy_tools(
        dispatch.builder().toolbox(),
        &directory,
        &contents.tools,
        &mut files,
    )?;
    let standalones = context.standalones()?;
    let warnings = if request.with_pythons && context.settings.python_downloads {
        copy_pythons(
            context,
            &standalones,
            &directory,
            &contents.pythons,
            &mut files,
        )?
    } else {
        Vec::new()
    };
    let warnings = [contents.warnings, warnings].concat();
    Ok(MirrorReport { files, warnings })
}

fn project_contents(
    context: &Context,
    dispatch: &BuildDispatch,
    manifest: &Manifest,
    resolved: &Resolved,
) -> Result<MirrorContents> {
    let mut contents = MirrorContents::default();
    for locked in &resolved.lock.targets {
        let target = locked.target();
        let policy = manifest.policy(locked.name.as_str());
        let preferences = locked_preferences(context.rules()?, &locked.packages);
        let request = BuildRequest {
            tools: &locked.tools,
            build_tools: &locked.build_tools,
            ..BuildRequest::new(&target, &policy, &preferences)
        };
        let mut packages = locked.packages.clone();
        packages.extend(manifest.own_package());
        contents.add_target(dispatch, &request, packages)?;
    }
    Ok(contents)
}

/// Stores each git dependency as an archive, so that the mirror's users need no git.
fn archive_commits(
    context: &Context,
    dispatch: &BuildDispatch,
    directory: &MirrorDirectory,
    packages: &[LockedPackage],
    mirrored: &mut Mirrored,
) -> Result<()> {
    for package in packages.iter().filter(|package| package.commit.is_some()) {
        let revision = dispatch.locator().cached_revision(package)?;
        if let SourceKind::Git { repository, commit } = revision.kind {
            let fetcher = dispatch.fetcher();
            directory.add_unlisted(
                &v1::git_archive(&commit),
                mirrored,
                |path| is_archive_of_commit(path, &commit, context.cache()?),
                |path| fetcher.archive_commit(&repository, &commit, path),
            )?;
        }
    }
    Ok(())
}
