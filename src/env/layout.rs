//! Where a wheel's members go in a generation.
//!
//! A generation holds every member of its wheels unchanged, so that the next can be made from it without the cache.
//! Those that an install rewrites, such as `RECORD`, are kept aside under `gpuenv/<package>/`.

use std::borrow::Cow;
use std::os::fd::OwnedFd;
use std::path::{Component, Path, PathBuf};

use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, PythonVersion};
use crate::store::WheelContents;

/// gpuenv's own folder in a generation.
pub const OURS: &str = "gpuenv";

pub fn site_packages(python: PythonVersion) -> String {
    format!("lib/python3.{}/site-packages", python.minor)
}

#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Spot<'a> {
    Site(&'a str),
    Root(Cow<'a, str>),
}

impl Spot<'_> {
    pub fn below_root(&self, site: &str) -> String {
        match self {
            Self::Site(path) => format!("{site}/{path}"),
            Self::Root(path) => path.to_string(),
        }
    }
}

pub struct Layout<'a> {
    name: &'a PackageName,
    pub dist_info: &'a str,
    pub site: String,
    python: PythonVersion,
}

impl<'a> Layout<'a> {
    pub fn new(
        name: &'a PackageName,
        contents: &'a WheelContents,
        python: PythonVersion,
    ) -> Result<Self> {
        let known = ["purelib", "platlib", "scripts", "headers", "data"];
        if let Some(member) = contents
            .members
            .iter()
            .find(|member| data_part(&member.path).is_some_and(|(kind, _)| !known.contains(&kind)))
        {
            return Err(Error::input(
                ErrorCode::BadWheel,
                format!(
                    "{}: not a sound wheel: {} has no place to go",
                    contents.file, member.path
                ),
            ));
        }
        Ok(Self {
            name,
            dist_info: contents.dist_info()?,
            site: site_packages(python),
            python,
        })
    }

    pub fn aside(&self, path: &str) -> String {
        format!("{OURS}/{}/{path}", self.name)
    }

    pub fn spot<'m>(&self, member: &'m str) -> Spot<'m> {
        let root = |path: String| Spot::Root(path.into());
        match data_part(member) {
            Some(("purelib" | "platlib", path)) => Spot::Site(path),
            Some(("scripts", path)) => root(self.aside(&format!("scripts/{path}"))),
            Some(("headers", path)) => root(format!(
                "include/site/python3.{}/{}/{path}",
                self.python.minor, self.name
            )),
            Some((_, path)) => path
                .strip_prefix(&self.site)
                .and_then(|path| path.strip_prefix('/'))
                .map_or(Spot::Root(path.into()), Spot::Site),
            None => match member.strip_prefix(self.dist_info) {
                Some(file @ ("/RECORD" | "/INSTALLER" | "/REQUESTED" | "/direct_url.json")) => {
                    root(self.aside(&file[1..]))
                }
                _ => Spot::Site(member),
            },
        }
    }
}

/// `("scripts", "tool")` for `x-1.data/scripts/tool`.
pub fn data_part(member: &str) -> Option<(&str, &str)> {
    let (top, rest) = member.split_once('/')?;
    (top.ends_with(".data") && top.contains('-')).then(|| rest.split_once('/'))?
}

/// Open folders of a generation, from which its many paths are resolved at less cost.
pub struct Handles {
    root: OwnedFd,
    site: OwnedFd,
}

impl Handles {
    pub fn open(generation: &Path, python: PythonVersion) -> std::io::Result<Self> {
        Ok(Self {
            root: disk::open_folder(generation)?,
            site: disk::open_folder(&generation.join(site_packages(python)))?,
        })
    }

    pub fn at<'s>(&'s self, spot: &'s Spot) -> (&'s OwnedFd, &'s str) {
        match spot {
            Spot::Site(path) => (&self.site, path),
            Spot::Root(path) => (&self.root, path),
        }
    }
}

/// The rows of a `RECORD`.
pub fn record_rows(record: &[u8]) -> impl Iterator<Item = csv::StringRecord> {
    csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .from_reader(record)
        .into_records()
        .flatten()
}

/// The files of an installed package, as absolute paths.
pub fn record_paths(dist_info: &Path) -> Option<Vec<PathBuf>> {
    let (record, site) = (
        std::fs::read(dist_info.join("RECORD")).ok()?,
        dist_info.parent()?,
    );
    let resolve = |path: &str| {
        site.join(path)
            .components()
            .fold(PathBuf::new(), |mut plain, part| {
                if part == Component::ParentDir {
                    plain.pop();
                } else {
                    plain.push(part);
                }
                plain
            })
    };
    Some(
        record_rows(&record)
            .filter_map(|row| Some(resolve(row.get(0)?)))
            .collect(),
    )
}

/// Stretches of members, small enough to share out among threads: the package, and which of its members.
pub fn stretches(counts: impl Iterator<Item = usize>) -> Vec<(usize, std::ops::Range<usize>)> {
    const LENGTH: usize = 1024;
    counts
        .enumerate()
        .flat_map(|(package, count)| {
            (0..count)
                .step_by(LENGTH)
                .map(move |start| (package, start..count.min(start + LENGTH)))
        })
        .collect()
}
