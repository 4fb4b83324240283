//! A build: one release of a package, as one index offers it. It is what the solver chooses among.

use std::fmt;
use std::sync::Arc;

use uv_normalize::PackageName;
use uv_pep440::Version;

use super::{Facts, File, IndexName, Label, Variant, unknown_version};

/// One release, as one index built it. Its files differ in Python version and platform.
#[derive(Debug, Clone)]
pub struct Build {
    pub name: PackageName,
    pub version: Version,
    pub index: IndexName,
    pub files: Vec<Arc<File>>,
}

impl Build {
    /// Its version without the local part: `2.4.0` for `2.4.0+cu121`.
    pub fn release(&self) -> Version {
        self.version.clone().without_local()
    }

    /// What its name, its version and its index say of it, with no file read.
    pub fn declared(&self) -> Facts {
        let label = self.label();
        let index_toolkit = self.index.variant().and_then(Variant::toolkit);
        Facts {
            toolkit: label.toolkit.or(index_toolkit),
            cxx11abi: label.cxx11abi,
            built_for: label.built_for,
            ..Facts::default()
        }
    }

    /// Is it a source tree that has not yet been asked for its version?
    pub fn is_provisional(&self) -> bool {
        self.index == IndexName::Direct && self.version == unknown_version()
    }

    /// Has it a local version or a `linux_*` wheel? The public index takes neither, so such a build
    /// is not one that a proxy passes on.
    pub fn is_custom(&self) -> bool {
        self.version.is_local() || self.files.iter().any(|file| file.is_plain_linux_wheel())
    }

    /// Does its index or its local version say that it is for CPUs?
    pub fn is_labelled_cpu(&self) -> bool {
        self.index.variant() == Some(Variant::Cpu) || self.label().cpu
    }

    fn label(&self) -> Label {
        Label::read(&self.name, &self.version)
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.name, self.version)?;
        // The variants of an old release have no local version, so only the index tells them apart.
        match self.index.variant() {
            Some(variant) if !self.version.is_local() => write!(f, " ({variant})"),
            _ => Ok(()),
        }
    }
}

/// A build, with what is known of its wheels for one platform.
#[derive(Debug, Clone)]
pub struct BuildInfo {
    pub build: Arc<Build>,
    pub facts: Arc<Facts>,
    /// Whether the catalog holds a measurement of it, so that every machine knows the same.
    pub in_catalog: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn torch(version: &str, index: &str) -> Build {
        Build {
            name: "torch".parse().unwrap(),
            version: version.parse().unwrap(),
            index: index.parse().unwrap(),
            files: Vec::new(),
        }
    }

    #[test]
    fn the_variant_is_shown_only_where_the_version_lacks_it() {
        let shown = |version| torch(version, "pytorch/cu92").to_string();
        assert_eq!(shown("1.0.0"), "torch 1.0.0 (cu92)");
        assert_eq!(shown("1.7.1+cu92"), "torch 1.7.1+cu92");
    }

    #[test]
    fn the_local_version_declares_the_toolkit_before_the_index_does() {
        let declared = |version| torch(version, "pytorch/cu92").declared().toolkit;
        assert_eq!(declared("1.7.1+cu101"), "10.1".parse().ok());
        assert_eq!(declared("1.0.0"), "9.2".parse().ok());
    }
}
