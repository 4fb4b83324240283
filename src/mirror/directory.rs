//! A mirror on disk: a static PEP 503 tree, which `docs/clusters.md` lays out.
//!
//! Beside each file lies a small record of it, from which the pages are written. So runs for different locks add up.

use std::path::{Path, PathBuf};

use futures_util::StreamExt;
use html_escape::{encode_double_quoted_attribute, encode_text};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::{Deserialize, Serialize};

use crate::context::Context;
use crate::disk::{self, Lease};
use crate::error::{Error, Result};
use crate::install::Locator;
use crate::model::{File, IndexName, Sha256};
use crate::project::LockedPackage;
use crate::registry::Lookup;
use crate::store::{self, DownloadRequest};
use crate::wheel;

const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
const MARK: &str = "gpuenv-mirror.toml";

#[derive(Debug, Default, Serialize)]
pub struct Mirrored {
    pub copied: usize,
    pub bytes: u64,
    /// Files that were there, with the right hash.
    pub verified: usize,
}

#[derive(Serialize, Deserialize)]
struct Record {
    sha256: Sha256,
    size: u64,
    requires_python: Option<String>,
    uploaded: Option<String>,
    metadata: Option<Sha256>,
}

pub struct MirrorDirectory {
    root: PathBuf,
    _lease: Lease,
}

fn beside(path: &Path, end: &str) -> PathBuf {
    path.with_file_name(format!(".{}.{end}", disk::file_name(path)))
}

impl MirrorDirectory {
    pub fn open(root: &Path) -> Result<Self> {
        let root = std::path::absolute(root)?;
        let parts = ["simple", "whl", "indexes", "index.html"];
        if let Some(taken) = parts
            .iter()
            .find(|part| root.join(part).exists() && !root.join(MARK).exists())
        {
            return Err(Error::usage(format!(
                "{} has `{taken}` in it, and gpuenv did not make it",
                root.display()
            ))
            .hint("name a new folder, or an earlier mirror"));
        }
        if !root.join(MARK).exists() {
            disk::save(&root.join(MARK), b"# Made by `gpuenv mirror`. Point GPUENV_MIRROR at this folder, or at a web server over it.\nversion = 1\n")?;
        }
        Ok(Self {
            _lease: Lease::take(&root.join(".lease"), || ())?,
            root,
        })
    }

    fn path(&self, package: &LockedPackage) -> PathBuf {
        let folder = match &package.index {
            IndexName::Default => format!("simple/{}", package.name),
            IndexName::Named(name) => format!("indexes/{name}/{}", package.name),
            IndexName::Direct => format!(
                "files/{}",
                package.sha256.map(|it| it.to_string()).unwrap_or_default()
            ),
            index @ IndexName::Pytorch { .. } => {
                format!(
                    "{}/{}",
                    index.to_string().replacen("pytorch", "whl", 1),
                    package.name
                )
            }
        };
        self.root
            .join(folder)
            .join(package.file.as_deref().unwrap_or_default())
    }

    /// Copies what is missing or wrong. What arrived before a failure is listed all the same.
    pub fn copy(
        &self,
        context: &Context,
        locator: &Locator,
        packages: &[&LockedPackage],
    ) -> Result<Mirrored> {
        let (progress, client) = (&context.progress, context.client()?);
        let is_whole = |package: &&LockedPackage| {
            let path = self.path(package);
            let has_metadata = !package.is_wheel()
                || PathBuf::from(format!("{}.metadata", path.display())).exists();
            Ok::<_, Error>(
                beside(&path, "json").exists()
                    && has_metadata
                    && store::hash_file(&path).ok() == package.sha256,
            )
        };
        let whole = disk::in_parallel(packages, is_whole)?;
        let mut mirrored = Mirrored {
            verified: whole.iter().filter(|whole| **whole).count(),
            ..Mirrored::default()
        };
        // One vanished nightly must not keep the other targets' files out.
        let (mut missing, mut failure) = (Vec::new(), None);
        let absent: Vec<_> = packages
            .iter()
            .zip(whole)
            .filter(|(_, whole)| !whole)
            .map(|(package, _)| *package)
            .collect();
        let _warms_the_cache = locator.files(&absent, Lookup::Refresh);
        for package in absent {
            match locator.file(package) {
                Ok(file) => missing.push((self.path(package), file)),
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        progress.begin(
            missing.len(),
            missing.iter().filter_map(|(_, file)| file.size).sum(),
        );
        let copies = futures_util::stream::iter(&missing).map(|(path, file)| async move {
            let sha256 = store::download(
                &client.http,
                &DownloadRequest::of(file),
                &beside(path, "partial"),
                progress,
            )
            .await?;
            fs_err::rename(beside(path, "partial"), path)?;
            record(path, file, sha256)
        });
        for outcome in client.block_on(copies.buffer_unordered(8).collect::<Vec<_>>()) {
            match outcome {
                Ok(size) => {
                    (mirrored.copied, mirrored.bytes) = (mirrored.copied + 1, mirrored.bytes + size)
                }
                Err(error) => failure = failure.or(Some(error)),
            }
        }
        progress.end();
        ["simple", "whl", "indexes"]
            .iter()
            .try_for_each(|part| write_pages(&self.root.join(part)))?;
        failure.map_or(Ok(mirrored), |error| {
            Err(error.hint("what was copied is kept, and the next run goes on from there"))
        })
    }

    /// A file that no page lists.
    pub fn copy_file(
        &self,
        context: &Context,
        file: &File,
        path: &str,
        mirrored: &mut Mirrored,
    ) -> Result<()> {
        if store::hash_file(&self.root.join(path)).ok() != file.sha256 {
            disk::remove(&self.root.join(path))?;
        }
        let client = context.client()?;
        self.add(path, mirrored, |partial| {
            client
                .block_on(store::download(
                    &client.http,
                    &DownloadRequest::of(file),
                    partial,
                    &context.progress,
                ))
                .map(drop)
        })
    }

    /// Has `make` write a file, unless it is there.
    pub fn add(
        &self,
        path: &str,
        mirrored: &mut Mirrored,
        make: impl FnOnce(&Path) -> Result<()>,
    ) -> Result<()> {
        let path = self.root.join(path);
        if path.exists() {
            mirrored.verified += 1;
            return Ok(());
        }
        fs_err::create_dir_all(path.with_file_name(""))?;
        make(&beside(&path, "partial"))?;
        fs_err::rename(beside(&path, "partial"), &path)?;
        (mirrored.copied, mirrored.bytes) = (
            mirrored.copied + 1,
            mirrored.bytes + fs_err::metadata(&path)?.len(),
        );
        Ok(())
    }
}

/// Writes a file's record and its metadata (PEP 658), so that a server without ranges is no slower to resolve against.
fn record(path: &Path, file: &File, sha256: Sha256) -> Result<u64> {
    let metadata = file
        .wheel
        .as_ref()
        .map(|_| wheel::metadata_of(path))
        .transpose()
        .map_err(|error| error.about(&file.name))?;
    metadata.iter().try_for_each(|bytes| {
        disk::write(format!("{}.metadata", path.display()).as_ref(), bytes)
    })?;
    let (size, requires_python) = (
        fs_err::metadata(path)?.len(),
        file.requires_python.as_ref().map(ToString::to_string),
    );
    let record = Record {
        sha256,
        size,
        requires_python,
        uploaded: file.uploaded.map(|time| time.to_string()),
        metadata: metadata.map(Sha256::of),
    };
    disk::write(
        &beside(path, "json"),
        &serde_json::to_vec(&record).map_err(std::io::Error::from)?,
    )?;
    Ok(size)
}

fn write_pages(folder: &Path) -> Result<()> {
    let mut links = String::new();
    for path in disk::children(folder)
        .iter()
        .filter(|path| !disk::file_name(path).starts_with('.'))
    {
        let (name, href) = (
            encode_text(disk::file_name(path)),
            utf8_percent_encode(disk::file_name(path), ESCAPED),
        );
        if path.is_dir() {
            write_pages(path)?;
            links += &format!("<a href=\"{href}/\">{name}</a><br>\n");
        } else if let Some(record) = std::fs::read(beside(path, "json"))
            .ok()
            .and_then(|json| serde_json::from_slice::<Record>(&json).ok())
        {
            let metadata = record.metadata.map(|sha256| format!("sha256={sha256}"));
            let attributes = [
                ("size", Some(record.size.to_string())),
                ("requires-python", record.requires_python),
                ("upload-time", record.uploaded),
                ("core-metadata", metadata),
            ];
            let attributes: String = attributes
                .iter()
                .filter_map(|(key, value)| {
                    Some(format!(
                        " data-{key}=\"{}\"",
                        encode_double_quoted_attribute(value.as_ref()?)
                    ))
                })
                .collect();
            links += &format!(
                "<a href=\"{href}#sha256={}\"{attributes}>{name}</a><br>\n",
                record.sha256
            );
        }
    }
    let page = format!("<!DOCTYPE html>\n<html><body>\n{links}</body></html>\n");
    if std::fs::read_to_string(folder.join("index.html"))
        .ok()
        .as_ref()
        != Some(&page)
    {
        disk::write(&folder.join("index.html"), page.as_bytes())?;
    }
    Ok(())
}
