//! Getting at a source package's files: downloading, cloning and unpacking.

use std::path::{Path, PathBuf};

use super::cache::BuildCache;
use super::checkout::{pack_commit, unpack_commit};
use super::git::Repository;
use super::revision::{SourceKind, SourceRevision};
use super::tree::SourceTree;
use crate::context::Context;
use crate::disk::TempPath;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    File, Location, Origin, PackageName, mirror_folders, parse_wheel_name, subfolder,
};
use crate::registry::Registry;
use crate::store::{DownloadRequest, StoredArchive};
use crate::text::Secret;
use crate::written_origins::WrittenOrigins;
use crate::{archive, net, settings};

#[derive(Clone, Copy)]
pub struct SourceFetcher<'a> {
    context: &'a Context,
    registry: &'a Registry<'a>,
    /// The project's folder, from which relative paths start.
    pub root: &'a Path,
}

/// A source package on disk, ready to be built.
pub struct UnpackedSource {
    pub tree: SourceTree,
    /// For the build's own files. It holds the tree too, unless that is the user's folder.
    pub work_folder: TempPath,
}

impl<'a> SourceFetcher<'a> {
    pub fn new(context: &'a Context, registry: &'a Registry<'a>, root: &'a Path) -> Self {
        Self {
            context,
            registry,
            root,
        }
    }

    pub fn written_origins(&self) -> &'a WrittenOrigins {
        &self.context.written_origins
    }

    /// The file that an origin names. The solver wants a file for every build, so a git origin or a
    /// folder gets one that is never read.
    pub fn file_at(&self, origin: &Origin) -> Result<File> {
        let written = match origin.location {
            Location::Git { .. } => Secret::new("."),
            _ => self.written_origins().vouched(origin)?.written_url(),
        };
        let (written, hash) = match written.expose().split_once("#sha256=") {
            Some((written, hash)) => (written, Some(hash)),
            None => (written.expose(), None),
        };
        let credentials = self.context.client()?.http.credentials();
        let url = credentials.take_from(&settings::parse_url(written, self.root)?);
        if net::local_path(&url).is_some_and(|path| !path.exists()) {
            let message = format!("{} does not exist", net::display_url(&url));
            return Err(Error::input(ErrorCode::MissingFile, message));
        }
        let file = File {
            sha256: hash.map(str::parse).transpose().map_err(Error::usage)?,
            ..File::at(&url, &origin.file_name())
        };
        if file.name.ends_with(".whl") && file.wheel.is_none() {
            let message = format!("{} is not a wheel's name", file.name);
            return Err(Error::input(ErrorCode::BadWheel, message));
        }
        Ok(file)
    }

    /// The revision of an archive. It is downloaded for its hash if its index gives none.
    pub fn archive_revision(&self, file: &File) -> Result<SourceRevision> {
        let sha256 = match self.registry.file_digest(file)?.sha256 {
            Some(sha256) => sha256,
            None => self.fetch_archive(file)?.sha256,
        };
        let file = File {
            sha256: Some(sha256),
            ..file.clone()
        };
        Ok(SourceRevision {
            kind: SourceKind::Archive(Box::new(file)),
            subdirectory: None,
        })
    }

    /// What an origin holds now. For git, `locked_commit` is taken without asking the server.
    pub fn revision_at(
        &self,
        origin: &Origin,
        locked_commit: Option<&str>,
    ) -> Result<SourceRevision> {
        let origin = &self.written_origins().vouched(origin)?;
        let kind = if let Location::Git {
            repository,
            revision,
        } = &origin.location
        {
            let commit = match locked_commit {
                Some(commit) => commit.to_owned(),
                None => self.repository(repository)?.commit(revision.as_deref())?,
            };
            SourceKind::Git {
                repository: repository.clone(),
                commit,
            }
        } else if let Some(path) = settings::local_path(origin, self.root)
            && path.is_dir()
        {
            SourceKind::Folder {
                path: path.canonicalize()?,
                editable: origin.editable,
            }
        } else {
            self.archive_revision(&self.file_at(origin)?)?.kind
        };
        Ok(SourceRevision {
            kind,
            subdirectory: origin.subdirectory.clone(),
        })
    }

    /// Gets a file that is not a wheel into the cache.
    pub fn fetch_archive(&self, file: &File) -> Result<StoredArchive> {
        let store = self.context.store()?;
        let client = self.context.client()?;
        let archive = store.fetch_archive(
            client,
            &DownloadRequest::for_file(file),
            &self.context.progress,
        )?;
        if file.sha256.is_none() {
            let size = fs_err::metadata(&archive.path)?.len();
            self.registry.remember_digest(file, archive.sha256, size)?;
        }
        Ok(archive)
    }

    /// Makes a fresh copy of a revision, so that nothing of one build is left for the next. A
    /// folder is used where it lies.
    pub fn unpack(&self, revision: &SourceRevision) -> Result<UnpackedSource> {
        let work_folder = BuildCache::new(self.context.cache()?).work_folder()?;
        let copy = work_folder.path().join("source");
        let top = match &revision.kind {
            SourceKind::Archive(file) => archive::unpack(&self.fetch_archive(file)?.path, &copy)?,
            SourceKind::Git { repository, commit } => self.check_out(repository, commit, &copy)?,
            SourceKind::Folder { path, .. } => path.clone(),
        };
        let subdirectory = revision.subdirectory.as_deref().unwrap_or_default();
        let tree = SourceTree::open(&top.join(subdirectory))?;
        Ok(UnpackedSource { tree, work_folder })
    }

    /// Writes a commit's files as an archive at `destination`, in the form that a mirror holds.
    pub fn archive_commit(&self, repository: &str, commit: &str, destination: &Path) -> Result<()> {
        let work_folder = BuildCache::new(self.context.cache()?).work_folder()?;
        let top = self.check_out(repository, commit, &work_folder.path().join("source"))?;
        pack_commit(&top, commit, destination)
    }

    /// The name of the package at an origin that the user gave, without running any of its code.
    pub fn package_name(&self, origin: &Origin) -> Result<PackageName> {
        self.written_origins().add(origin);
        if let Some(wheel) = parse_wheel_name(&origin.file_name()) {
            return Ok(wheel.name);
        }
        let source = self.unpack(&self.revision_at(origin, None)?)?;
        source.tree.name().ok_or_else(|| {
            Error::input(
                ErrorCode::NoName,
                format!("the files of {origin} do not spell out its name"),
            )
        })
    }

    /// Puts a commit's files in `folder`, from the mirror if there is one. Returns their top.
    fn check_out(&self, repository: &str, commit: &str, folder: &Path) -> Result<PathBuf> {
        let name = format!("{commit}.tar.gz");
        if let Some(mirror) = &self.registry.indexes().mirror
            && let Ok(url) = subfolder(mirror, mirror_folders::GIT_ARCHIVES).join(&name)
        {
            let archive = self.fetch_archive(&File::at(&url, &name))?;
            return unpack_commit(&archive.path, commit, folder);
        }
        self.repository(repository)?.check_out(commit, folder)?;
        Ok(folder.to_owned())
    }

    fn repository(&self, url: &str) -> Result<Repository> {
        let written = self.written_origins().repository(url)?;
        let cache = self.context.cache()?;
        Ok(Repository::new(written, cache, &self.context.settings))
    }
}
