//! Getting at a source package's files, and at its metadata.

use std::path::{Path, PathBuf};

use crate::build::builder::BuildRequest;
use crate::build::{Repository, SourceMetadata, SourceTree};
use crate::disk::{self, TempPath};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{Dependency, File, Location, Origin, PackageName, Sha256, Version, subfolder};
use crate::resolver::session::Session;
use crate::settings::parse_url;
use crate::solve::{Preferences, SolverTask};
use crate::store::DownloadRequest;
use crate::{archive, net};

/// One state of a source package.
#[derive(Debug, Clone)]
pub struct SourceRevision {
    pub kind: SourceKind,
    pub subdirectory: Option<String>,
}

#[derive(Debug, Clone)]
pub enum SourceKind {
    Archive(Box<File>),
    Git { repository: String, commit: String },
    Folder { path: PathBuf, editable: bool },
}

pub enum Knowledge {
    Known(SourceMetadata),
    /// Its build imports the host framework, and none has been chosen yet.
    NeedsHost,
    NeedsBuild,
}

impl SourceRevision {
    pub fn is_archive(&self) -> bool {
        matches!(self.kind, SourceKind::Archive(_))
    }

    pub fn is_editable(&self) -> bool {
        matches!(self.kind, SourceKind::Folder { editable: true, .. })
    }

    pub fn commit(&self) -> Option<&str> {
        match &self.kind {
            SourceKind::Git { commit, .. } => Some(commit),
            _ => None,
        }
    }

    /// A hash that changes whenever its files do.
    pub fn id(&self) -> Sha256 {
        let state = match &self.kind {
            SourceKind::Archive(file) => file
                .sha256
                .map(|sha256| sha256.to_string())
                .unwrap_or_default(),
            SourceKind::Git { commit, .. } => commit.clone(),
            SourceKind::Folder { path, editable } => {
                format!(
                    "{} {editable} {}",
                    path.display(),
                    SourceTree::state(path, *editable)
                )
            }
        };
        Sha256::of(format!("{state} {:?}", self.subdirectory))
    }
}

impl Session<'_> {
    pub fn root(&self) -> &Path {
        self.manifest
            .map_or(&self.context.folder, |manifest| manifest.root())
    }

    /// An origin as a file. For a checkout or a folder, it only stands in for one.
    pub fn file_at(&self, origin: &Origin) -> Result<File> {
        let (written, hash) = match &origin.location {
            Location::Url(written) | Location::Path(written) => written
                .split_once("#sha256=")
                .map_or((written.as_str(), None), |(written, hash)| {
                    (written, Some(hash))
                }),
            Location::Git { .. } => (".", None),
        };
        let url = self
            .context
            .client()?
            .http
            .credentials()
            .take_from(&parse_url(written, self.root())?);
        if net::local_path(&url).is_some_and(|path| !path.exists()) {
            return Err(Error::input(
                ErrorCode::MissingFile,
                format!("{} does not exist", net::display_url(&url)),
            ));
        }
        let file = File {
            sha256: hash.map(str::parse).transpose().map_err(Error::usage)?,
            ..File::at(&url, &origin.file_name())
        };
        match file.name.ends_with(".whl") && file.wheel.is_none() {
            true => Err(Error::input(
                ErrorCode::BadWheel,
                format!("{} is not a wheel's name", file.name),
            )),
            false => Ok(file),
        }
    }

    /// An archive's code. Its hash is found now if its index gives none.
    pub fn code_of(&self, file: &File) -> Result<SourceRevision> {
        let sha256 = match self.registry.digest(file)?.0 {
            Some(sha256) => sha256,
            None => self.fetch_archive(file)?.1,
        };
        Ok(SourceRevision {
            kind: SourceKind::Archive(Box::new(File {
                sha256: Some(sha256),
                ..file.clone()
            })),
            subdirectory: None,
        })
    }

    /// What an origin holds now, or for git at `commit`.
    pub fn code_at(&self, origin: &Origin, commit: Option<&str>) -> Result<SourceRevision> {
        let kind = match (
            &origin.location,
            crate::settings::local_path(origin, self.root()).filter(|path| path.is_dir()),
        ) {
            (
                Location::Git {
                    repository,
                    revision,
                },
                _,
            ) => {
                let commit = commit.map_or_else(
                    || self.repository(repository)?.commit(revision.as_deref()),
                    |commit| Ok(commit.to_owned()),
                )?;
                SourceKind::Git {
                    repository: repository.clone(),
                    commit,
                }
            }
            (_, Some(path)) => SourceKind::Folder {
                path: path.canonicalize()?,
                editable: origin.editable,
            },
            _ => self.code_of(&self.file_at(origin)?)?.kind,
        };
        Ok(SourceRevision {
            kind,
            subdirectory: origin.subdirectory.clone(),
        })
    }

    fn repository(&self, address: &str) -> Result<Repository> {
        Repository::new(
            address,
            self.context.cache()?,
            self.context.settings.offline,
        )
    }

    /// A file that is no wheel, verified, in the cache.
    pub fn fetch_archive(&self, file: &File) -> Result<(PathBuf, Sha256)> {
        let (path, sha256) = self.context.store()?.fetch_file(
            self.context.client()?,
            &DownloadRequest::of(file),
            &self.context.progress,
        )?;
        if file.sha256.is_none() {
            self.registry
                .remember_digest(file, sha256, fs_err::metadata(&path)?.len())?;
        }
        Ok((path, sha256))
    }

    /// Puts a commit's files at `folder`, from the mirror if there is one.
    pub fn check_out(&self, repository: &str, commit: &str, folder: &Path) -> Result<PathBuf> {
        let name = format!("{commit}.tar.gz");
        match self
            .registry
            .indexes()
            .mirror
            .as_ref()
            .and_then(|mirror| subfolder(mirror, "git").join(&name).ok())
        {
            Some(url) => archive::unpack(&self.fetch_archive(&File::at(&url, &name))?.0, folder),
            None => self
                .repository(repository)?
                .check_out(commit, folder)
                .map(|()| folder.to_owned()),
        }
    }

    /// A fresh copy of the code, so that nothing of one build is left for the next. A folder is used where it lies.
    pub fn open(&self, code: &SourceRevision) -> Result<(SourceTree, TempPath)> {
        let parent = self.context.cache()?.join("builds-v1");
        disk::remove_stale_temp_files(&parent);
        let scratch = TempPath::folder(&parent)?;
        let folder = match &code.kind {
            SourceKind::Archive(file) => {
                archive::unpack(&self.fetch_archive(file)?.0, &scratch.path().join("source"))?
            }
            SourceKind::Git { repository, commit } => {
                self.check_out(repository, commit, &scratch.path().join("source"))?
            }
            SourceKind::Folder { path, .. } => path.clone(),
        };
        Ok((
            SourceTree::open(&folder.join(code.subdirectory.as_deref().unwrap_or_default()))?,
            scratch,
        ))
    }

    /// A source package's metadata: from its files where they can be trusted, else from its build backend.
    pub fn describe(
        &self,
        name: &PackageName,
        code: &SourceRevision,
        listed: Option<&Version>,
        task: &SolverTask,
        host: Option<&Preferences>,
        host_origin: Option<Dependency>,
    ) -> Result<Knowledge> {
        let host_build = host
            .zip(self.book.primary_framework.as_ref())
            .and_then(|(keep, host)| keep.locked.get(host));
        let recipe = self.recipe(name);
        let cached = |with_host: bool| {
            let key = format!(
                "{} 3.{} {:?} {:?}",
                code.id(),
                task.target.python.minor,
                recipe.env,
                host_build.filter(|_| with_host)
            );
            Ok::<_, Error>(
                self.context
                    .cache()?
                    .join("metadata-v1")
                    .join(format!("{}.source", Sha256::of(key))),
            )
        };
        let recall = |path: PathBuf| serde_json::from_slice(&std::fs::read(path).ok()?).ok();
        if let Some(described) = recall(cached(false)?).or(recall(cached(true)?)) {
            return Ok(Knowledge::Known(described));
        }
        if task.is_speculative()
            && matches!(&code.kind, SourceKind::Archive(file) if file.size.is_none_or(|size| size > 8 << 20))
        {
            return Ok(Knowledge::NeedsBuild);
        }
        let (tree, scratch) = self.open(code)?;
        let (described, with_host) = match tree.static_metadata(listed, code.is_archive()) {
            Some(described) => (described, false),
            None if host.is_none() && self.builds_against_host(name, &tree) => {
                return Ok(Knowledge::NeedsHost);
            }
            None if task.is_speculative() => return Ok(Knowledge::NeedsBuild),
            None => {
                let order = BuildRequest {
                    name,
                    target: &task.target,
                    policy: &task.policy,
                    keep: host.unwrap_or(&task.preferences),
                    host_origin,
                };
                (
                    self.ask_backend(&order, &tree, scratch.path())?,
                    self.builds_against_host(name, &tree),
                )
            }
        };
        // A login in a dependency's address is not written down, so such metadata is not kept.
        if described
            .needs
            .iter()
            .all(|need| need.to_string() == format!("{need:#}"))
            && let Ok(json) = serde_json::to_vec(&described)
        {
            let _ = disk::write(&cached(with_host)?, &json);
        }
        Ok(Knowledge::Known(described))
    }

    /// The name of the package at an origin, without running any of it.
    pub fn name_at(&self, origin: &Origin) -> Result<PackageName> {
        let file_name = origin.file_name();
        if let Some(wheel) = crate::model::parse_wheel_name(&file_name) {
            return Ok(wheel.name);
        }
        let (tree, _scratch) = self.open(&self.code_at(origin, None)?)?;
        tree.name().ok_or_else(|| {
            Error::input(
                ErrorCode::NoName,
                format!("the files of {origin} do not spell out its name"),
            )
        })
    }
}
