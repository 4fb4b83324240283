//! The keys of `gpuenv.toml`, which `docs/manifest.md` explains.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::Deserialize;
use serde::de::{self, Deserializer};

use crate::cuda::{Driver, Toolkit};
use crate::model::{
    Dependency, ExcludeNewer, Glibc, GroupName, PackageName, PackageSelection, Platform, Policy,
    PythonRequest, Requirement,
};

/// Declares a table with the keys that may be set for the project and for one target. serde's `flatten` would lose
/// the check for unknown keys.
macro_rules! with_options {
    ($name:ident { $($field:ident: $type:ty,)* }) => {
        #[derive(Debug, Clone, Default, Deserialize)]
        #[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
        pub struct $name {
            $(pub $field: $type,)*
            pub python: Option<PythonRequest>,
            pub channel: Option<Channel>,
            pub cuda: Option<Toolkit>,
            pub allow_jit: Option<bool>,
            pub prerelease: Option<bool>,
            #[serde(deserialize_with = "cutoff")]
            pub exclude_newer: Option<ExcludeNewer>,
            pub constraints: Vec<Bound>,
            pub overrides: Vec<Dependency>,
            pub exclude: Vec<PackageName>,
            pub no_build: Option<PackageSelection>,
            pub no_binary: Option<PackageSelection>,
        }

        impl $name {
            /// Values replace those in `policy`, and lists add to them.
            pub fn apply(&self, policy: &mut Policy) {
                policy.nightly = self.channel.map_or(policy.nightly, |channel| channel == Channel::Nightly);
                policy.cuda = self.cuda.or(policy.cuda);
                policy.allow_jit = self.allow_jit.unwrap_or(policy.allow_jit);
                policy.prerelease = self.prerelease.unwrap_or(policy.prerelease);
                policy.exclude_newer = self.exclude_newer.or(policy.exclude_newer);
                policy.constraints.extend(self.constraints.iter().map(|bound| bound.0.clone()));
                policy.overrides.retain(|old| !self.overrides.iter().any(|new| *new.name() == old.name));
                policy.overrides.extend(self.overrides.iter().map(|need| need.requirement.clone()));
                policy.exclude.extend(self.exclude.iter().cloned());
                self.no_build.iter().for_each(|names| policy.no_build = names.clone());
                self.no_binary.iter().for_each(|names| policy.no_binary = names.clone());
            }
        }
    };
}

with_options!(Table {
    dependencies: Vec<Dependency>,
    groups: BTreeMap<GroupName, Vec<Dependency>>,
    build: BTreeMap<PackageName, BuildSettings>,
    targets: BTreeMap<TargetName, TargetTable>,
    indexes: BTreeMap<String, IndexEntry>,
});

with_options!(TargetTable {
    gpus: Option<Vec<String>>,
    driver: Option<Driver>,
    glibc: Option<Glibc>,
    platform: Option<Platform>,
});

pub(super) fn cutoff<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<ExcludeNewer>, D::Error> {
    // A date needs no quotes in TOML.
    let value = toml::Value::deserialize(deserializer)?;
    let text = value
        .as_str()
        .map(str::to_owned)
        .or(value.as_datetime().map(ToString::to_string));
    text.unwrap_or_else(|| value.to_string())
        .parse()
        .map(Some)
        .map_err(de::Error::custom)
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Channel {
    Stable,
    Nightly,
}

impl FromStr for Channel {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim().to_lowercase().as_str() {
            "stable" => Ok(Self::Stable),
            "nightly" => Ok(Self::Nightly),
            _ => Err(format!("`{text}` is not a channel: stable or nightly")),
        }
    }
}

/// A requirement that only narrows versions.
#[derive(Debug, Clone)]
pub struct Bound(pub Requirement);

impl FromStr for Bound {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse()? {
            Dependency {
                requirement,
                origin: None,
            } => Ok(Self(requirement)),
            need => Err(format!(
                "`{need}` names a place, where only versions can stand; put it under `overrides`"
            )),
        }
    }
}

/// A name that is safe as a folder's.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct TargetName(pub String);

impl TargetName {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for TargetName {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let plain = text
            .chars()
            .all(|c| c.is_alphanumeric() || "-_.".contains(c))
            && text.starts_with(char::is_alphanumeric);
        match plain && text.len() <= 100 {
            true => Ok(Self(text.to_owned())),
            false => Err(format!(
                "`{text}` cannot name a target: use letters, digits, `-`, `_` and `.`, a letter or digit first"
            )),
        }
    }
}

impl fmt::Display for TargetName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

crate::text::serde_as_text!(TargetName);
crate::text::deserialize_as_text!(Channel, Bound);

/// How to build one package from source.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BuildSettings {
    pub requires: Vec<Bound>,
    pub env: BTreeMap<String, String>,
    /// Whether it compiles CUDA code. Left out, its files decide.
    pub cuda: Option<bool>,
}

#[derive(Debug, Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields, remote = "Self")]
pub struct IndexEntry {
    pub url: Option<String>,
    pub links: Option<String>,
    pub packages: Vec<PackageName>,
}

/// An address alone stands for `{ url = "…" }`.
impl<'de> Deserialize<'de> for IndexEntry {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Visitor;
        impl<'de> de::Visitor<'de> for Visitor {
            type Value = IndexEntry;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("an address, or a table with `url` or `links`")
            }

            fn visit_str<E: de::Error>(self, url: &str) -> Result<IndexEntry, E> {
                Ok(IndexEntry {
                    url: Some(url.to_owned()),
                    ..IndexEntry::default()
                })
            }

            fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<IndexEntry, A::Error> {
                let entry = IndexEntry::deserialize(de::value::MapAccessDeserializer::new(map))?;
                match entry.url.is_some() == entry.links.is_some() {
                    true => Err(de::Error::custom("an index needs either `url` or `links`")),
                    false => Ok(entry),
                }
            }
        }
        deserializer.deserialize_any(Visitor)
    }
}
