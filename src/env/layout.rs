//! Where a wheel's members go in a generation.
//!
//! A generation holds every member of its wheels unchanged, so that the next one can be made from
//! it without the cache. The originals of those that an install rewrites, such as `RECORD` and
//! scripts, are kept under `gpuenv/<package>/`.

use std::borrow::Cow;
use std::io;
use std::os::fd::OwnedFd;
use std::path::Path;

use super::link::FileAt;
use super::v1;
use crate::disk;
use crate::error::{Error, ErrorCode, Result};
use crate::model::{PackageName, PythonVersion};
use crate::store::WheelContents;

/// The folders that the wheel format allows in `<name>-<version>.data/`.
const DATA_SCHEMES: [&str; 5] = ["purelib", "platlib", "scripts", "headers", "data"];

/// Relative to the generation.
pub fn site_packages(python: PythonVersion) -> String {
    format!("lib/python3.{}/site-packages", python.minor)
}

/// Is it in a `__pycache__` folder? Python rewrites and removes such files as it sees fit.
pub fn is_bytecode(path: &str) -> bool {
    path.contains("__pycache__/")
}

/// Where one member goes. Nearly all go to `site-packages`, and their paths are only borrowed.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum Destination<'a> {
    /// Relative to `site-packages`.
    Site(&'a str),
    /// Relative to the generation.
    Root(Cow<'a, str>),
}

/// The destinations of one wheel's members.
pub struct Layout<'a> {
    name: &'a PackageName,
    python: PythonVersion,
    /// The name of its `.dist-info` folder.
    pub dist_info: &'a str,
    /// See [`site_packages`].
    pub site: String,
}

impl<'a> Layout<'a> {
    pub fn new(
        name: &'a PackageName,
        contents: &'a WheelContents,
        python: PythonVersion,
    ) -> Result<Self> {
        for member in &contents.members {
            if let Some(data) = DataMember::parse(&member.path)
                && !DATA_SCHEMES.contains(&data.scheme)
            {
                let defect = format!("{} has no place to go", member.path);
                let error = Error::invalid(ErrorCode::BadWheel, "wheel", defect);
                return Err(error.about(&contents.file));
            }
        }
        Ok(Self::of_installed(name, contents.dist_info()?, python))
    }

    /// For a wheel whose members were checked when it was installed.
    pub fn of_installed(name: &'a PackageName, dist_info: &'a str, python: PythonVersion) -> Self {
        Self {
            name,
            python,
            dist_info,
            site: site_packages(python),
        }
    }

    pub fn destination<'m>(&self, member: &'m str) -> Destination<'m> {
        if let Some(data) = DataMember::parse(member) {
            return self.data_destination(&data);
        }
        match member.strip_prefix(self.dist_info) {
            Some(file @ ("/RECORD" | "/INSTALLER" | "/REQUESTED" | "/direct_url.json")) => {
                Destination::Root(self.private_file(&file[1..]).into())
            }
            _ => Destination::Site(member),
        }
    }

    fn data_destination<'m>(&self, data: &DataMember<'m>) -> Destination<'m> {
        let path = data.path;
        match data.scheme {
            "purelib" | "platlib" => Destination::Site(path),
            "scripts" => Destination::Root(self.private_file(&format!("scripts/{path}")).into()),
            "headers" => {
                let include = format!("include/site/python3.{}", self.python.minor);
                Destination::Root(format!("{include}/{}/{path}", self.name).into())
            }
            // `data` can reach into `site-packages`. One file must have one spelling, or a clash
            // with another wheel would go unseen.
            _ => match self.strip_site(path) {
                Some(in_site) => Destination::Site(in_site),
                None => Destination::Root(path.into()),
            },
        }
    }

    /// A member's destination, relative to the generation.
    pub fn path_from_root(&self, member: &str) -> String {
        match self.destination(member) {
            Destination::Site(path) => format!("{}/{path}", self.site),
            Destination::Root(path) => path.into_owned(),
        }
    }

    /// Makes a path that is relative to the generation relative to `site-packages`, if it is in it.
    pub fn strip_site<'p>(&self, path: &'p str) -> Option<&'p str> {
        path.strip_prefix(&self.site)?.strip_prefix('/')
    }

    /// Relative to the generation.
    pub fn dist_info_file(&self, file: &str) -> String {
        format!("{}/{}/{file}", self.site, self.dist_info)
    }

    /// A file in `gpuenv/<package>/`, relative to the generation.
    pub fn private_file(&self, file: &str) -> String {
        v1::private_file(self.name, file)
    }
}

/// A member of a wheel's `.data` folder: `x-1.data/<scheme>/<path>`.
pub struct DataMember<'a> {
    pub scheme: &'a str,
    pub path: &'a str,
}

impl<'a> DataMember<'a> {
    pub fn parse(member: &'a str) -> Option<Self> {
        let (top, rest) = member.split_once('/')?;
        if !top.ends_with(".data") || !top.contains('-') {
            return None;
        }
        let (scheme, path) = rest.split_once('/')?;
        Some(Self { scheme, path })
    }
}

/// A generation's two folders, held open so that the kernel need not walk to them for each file.
pub struct OpenFolders {
    root: OwnedFd,
    site: OwnedFd,
}

impl OpenFolders {
    pub fn open(generation: &Path, python: PythonVersion) -> io::Result<Self> {
        Ok(Self {
            root: disk::open_folder(generation)?,
            site: disk::open_folder(&generation.join(site_packages(python)))?,
        })
    }

    pub fn locate<'a>(&'a self, destination: &'a Destination) -> FileAt<'a> {
        match destination {
            Destination::Site(path) => FileAt::new(&self.site, path),
            Destination::Root(path) => FileAt::new(&self.root, path),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::{PYTHON, contents};

    fn path_of(member: &str) -> Result<String> {
        let name = "kit".parse().unwrap();
        let contents = contents("kit", &[(member, "")]);
        Ok(Layout::new(&name, &contents, PYTHON)?.path_from_root(member))
    }

    #[test]
    fn each_data_scheme_has_its_folder() {
        for (member, path) in [
            ("purelib/a.py", "lib/python3.11/site-packages/a.py"),
            ("platlib/a.so", "lib/python3.11/site-packages/a.so"),
            ("headers/a.h", "include/site/python3.11/kit/a.h"),
            ("data/share/a.txt", "share/a.txt"),
            ("scripts/tool", "gpuenv/kit/scripts/tool"),
        ] {
            assert_eq!(path_of(&format!("kit-1.data/{member}")).unwrap(), path);
        }
    }

    #[test]
    fn the_wheels_own_record_is_kept_apart() {
        let path = path_of("kit-1.dist-info/RECORD").unwrap();
        assert_eq!(path, "gpuenv/kit/RECORD");
    }

    #[test]
    fn a_package_named_like_a_data_folder_is_an_ordinary_one() {
        let path = path_of("my.data/scripts/a.py").unwrap();
        assert_eq!(path, "lib/python3.11/site-packages/my.data/scripts/a.py");
    }

    #[test]
    fn an_unknown_data_scheme_is_refused() {
        let error = path_of("kit-1.data/plugins/a.py").unwrap_err();
        assert_eq!(error.code, ErrorCode::BadWheel);
    }
}
