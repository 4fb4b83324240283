//! The keys of `gpuenv.toml`, which `docs/manifest.md` explains.

use std::collections::{BTreeMap, BTreeSet};
use std::str::FromStr;

use indexmap::IndexMap;
use serde::de::{self, Deserializer};
use serde::{Deserialize, Serialize};

use crate::cuda::{Driver, Toolkit};
use crate::model::{
    Channel, Dependency, ExcludeNewer, Glibc, GroupName, IgnoredWarning, PackageName,
    PackageSelection, Platform, Policy, PythonRequest, Requirement, Template, ToolSpec,
    VariableName,
};
use crate::project::target_name::TargetName;
use crate::settings::IndexEntries;
use crate::text;

/// Declares a table that has its own keys, and the options that may be set both for the project
/// and for one target. serde's `flatten` would lose the check for unknown keys.
macro_rules! table_with_options {
    ($(#[$doc:meta])* struct $name:ident { $($field:ident: $type:ty,)* }) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Default, Deserialize)]
        #[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
        pub struct $name {
            $(pub $field: $type,)*
            pub python: Option<PythonRequest>,
            pub channel: Option<Channel>,
            pub cuda: Option<Toolkit>,
            pub allow_jit: Option<bool>,
            pub prerelease: Option<bool>,
            #[serde(deserialize_with = "deserialize_exclude_newer")]
            pub exclude_newer: Option<ExcludeNewer>,
            #[serde(deserialize_with = "deserialize_exclude_newer")]
            pub as_of: Option<ExcludeNewer>,
            pub constraints: Vec<Constraint>,
            pub overrides: Vec<Dependency>,
            pub exclude: Vec<PackageName>,
            pub assume_runs: Vec<PackageName>,
            pub ignore_warnings: Vec<IgnoredWarning>,
            pub no_build: Option<PackageSelection>,
            pub no_binary: Option<PackageSelection>,
            pub tools: Vec<ToolSpec>,
            pub prebuilt: Option<bool>,
            pub env: IndexMap<VariableName, Template>,
        }

        impl $name {
            /// Values replace those in `policy`, and lists add to them.
            pub fn apply(&self, policy: &mut Policy) {
                if let Some(channel) = self.channel {
                    policy.nightly = channel == Channel::Nightly;
                }
                policy.cuda = self.cuda.or(policy.cuda);
                policy.allow_jit = self.allow_jit.unwrap_or(policy.allow_jit);
                policy.prerelease = self.prerelease.unwrap_or(policy.prerelease);
                policy.exclude_newer = self.exclude_newer.or(policy.exclude_newer);
                policy.as_of = self.as_of.or(policy.as_of);
                for Constraint(requirement) in &self.constraints {
                    policy.constraints.push(requirement.clone());
                }
                add_overrides(policy, &self.overrides);
                policy.exclude.extend(self.exclude.iter().cloned());
                policy.assume_runs.extend(self.assume_runs.iter().cloned());
                if let Some(packages) = &self.no_build {
                    policy.no_build = packages.clone();
                }
                if let Some(packages) = &self.no_binary {
                    policy.no_binary = packages.clone();
                }
                // As with overrides, a target's entry takes the place of the project's.
                policy.tools.retain(|old| self.tools.iter().all(|new| new.name != old.name));
                policy.tools.extend(self.tools.iter().cloned());
                policy.prebuilt = self.prebuilt.unwrap_or(policy.prebuilt);
            }
        }
    };
}

table_with_options! {
    /// All of `gpuenv.toml`, or `[tool.gpuenv]`.
    struct ProjectTable {
        dependencies: Vec<Dependency>,
        groups: BTreeMap<GroupName, Vec<Dependency>>,
        build: BTreeMap<PackageName, BuildSettings>,
        targets: BTreeMap<TargetName, TargetTable>,
        indexes: IndexEntries,
        same_versions: bool,
        auto_install: bool,
    }
}

table_with_options! {
    /// `[targets.NAME]`.
    struct TargetTable {
        gpus: Option<Vec<String>>,
        driver: Option<Driver>,
        glibc: Option<Glibc>,
        platform: Option<Platform>,
    }
}

/// An override takes the place of any earlier ones for its package.
fn add_overrides(policy: &mut Policy, overrides: &[Dependency]) {
    let replaced: BTreeSet<_> = overrides.iter().map(Dependency::name).collect();
    policy.overrides.retain(|old| !replaced.contains(&old.name));
    for dependency in overrides {
        policy.overrides.push(dependency.requirement.clone());
    }
}

/// Reads a date in quotes or, as TOML allows, without them.
pub fn parse_exclude_newer(value: &toml::Value) -> Result<ExcludeNewer, String> {
    match value {
        toml::Value::String(text) => text.parse(),
        toml::Value::Datetime(date) => date.to_string().parse(),
        other => other.to_string().parse(),
    }
}

fn deserialize_exclude_newer<'de, D: Deserializer<'de>>(
    deserializer: D,
) -> Result<Option<ExcludeNewer>, D::Error> {
    let value = toml::Value::deserialize(deserializer)?;
    parse_exclude_newer(&value)
        .map(Some)
        .map_err(de::Error::custom)
}

/// A requirement that only narrows versions, and so has no URL or path.
#[derive(Debug, Clone)]
pub struct Constraint(pub Requirement);

impl FromStr for Constraint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let dependency: Dependency = text.parse()?;
        if dependency.origin.is_some() {
            return Err(format!(
                "`{dependency}` names a URL or a path, where only versions are allowed; put it \
                 under `overrides`"
            ));
        }
        Ok(Self(dependency.requirement))
    }
}

text::deserialize_as_text!(Constraint);

/// `[build.NAME]`: how to build one package from source.
#[derive(Debug, Clone, Default, Deserialize)]
#[serde(rename_all = "kebab-case", default, deny_unknown_fields)]
pub struct BuildSettings {
    pub requires: Vec<Constraint>,
    pub env: BTreeMap<String, String>,
    /// Whether it compiles CUDA code. Left out, its files decide.
    pub cuda: Option<bool>,
    /// What its backend's hooks get as `config_settings` (PEP 517).
    pub config_settings: BTreeMap<String, ConfigSetting>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(untagged, expecting = "a string, or a list of strings")]
pub enum ConfigSetting {
    One(String),
    Several(Vec<String>),
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(project: &str, target: &str) -> Policy {
        let mut policy = Policy::default();
        toml::from_str::<ProjectTable>(project)
            .unwrap()
            .apply(&mut policy);
        toml::from_str::<TargetTable>(target)
            .unwrap()
            .apply(&mut policy);
        policy
    }

    #[test]
    fn a_target_replaces_only_the_values_that_it_sets() {
        let policy = policy(
            "channel = 'nightly'\nallow-jit = true",
            "channel = 'stable'",
        );
        assert!(!policy.nightly);
        assert!(policy.allow_jit);
    }

    #[test]
    fn a_target_adds_to_the_constraints() {
        let policy = policy("constraints = ['a<2']", "constraints = ['a>1']");
        assert_eq!(text::join(policy.constraints, " "), "a<2 a>1");
    }

    #[test]
    fn an_override_of_a_target_replaces_that_for_the_same_package() {
        let policy = policy("overrides = ['a==1', 'b==1']", "overrides = ['a==2']");
        assert_eq!(text::join(policy.overrides, " "), "b==1 a==2");
    }

    #[test]
    fn a_date_needs_no_quotes() {
        let policy = policy("exclude-newer = 2024-05-01", "");
        assert_eq!(policy.exclude_newer, Some("2024-05-01".parse().unwrap()));
    }

    #[test]
    fn a_constraint_with_a_path_is_refused() {
        let error = "lib @ ./lib".parse::<Constraint>().unwrap_err();
        assert!(error.ends_with("put it under `overrides`"), "{error}");
    }
}
