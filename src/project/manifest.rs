//! A project's wishes, from `gpuenv.toml` or from `pyproject.toml`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use super::schema::{Table, TargetName, TargetTable};
use super::{Asked, PyProject};
use crate::error::{Error, ErrorCode, Result};
use crate::model::{
    Dependency, ExtraOrGroup, IndexName, Origin, PackageName, Policy, PythonRequest, Sha256,
    Version, Warning,
};
use crate::settings::ProjectIndexes;
use crate::{disk, text};

#[derive(Debug, Clone, Default)]
pub struct Manifest {
    pub path: PathBuf,
    /// The text, for errors that show a line.
    pub(super) source: String,
    pub table: Table,
    /// The project's own name, if it has one.
    pub name: Option<PackageName>,
    pub version: Option<Version>,
    /// Whether it has a build system, and so is installed itself.
    pub installable: bool,
    pub dependencies: Vec<(Option<ExtraOrGroup>, Dependency)>,
    /// Where packages come from if they turn out to be needed. An origin may hold for one part only.
    pub sources: Vec<(Option<ExtraOrGroup>, Dependency)>,
    pub extras_and_groups: BTreeSet<ExtraOrGroup>,
    /// Sets of parts of which only one can be installed at a time.
    pub conflicts: Vec<Vec<ExtraOrGroup>>,
    /// What was read and is not followed.
    pub warnings: Vec<Warning>,
}

impl Manifest {
    pub const FILE: &str = "gpuenv.toml";

    /// The manifest in `folder` or the nearest folder above.
    pub fn locate(folder: &Path) -> Option<PathBuf> {
        let is_project = |path: &PathBuf| {
            let tables = [
                "[project",
                "[tool.gpuenv",
                "[dependency-groups",
                "[tool.uv.workspace",
            ];
            path.is_file()
                && text::read(path, text::LIMIT)
                    .ok()
                    .is_none_or(|source| tables.iter().any(|table| source.contains(table)))
        };
        folder.ancestors().find_map(|folder| {
            Some(folder.join(Self::FILE))
                .filter(|path| path.exists())
                .or_else(|| Some(folder.join(PyProject::FILE)).filter(is_project))
        })
    }

    pub fn find(folder: &Path) -> Result<Self> {
        let Some(path) = Self::locate(folder) else {
            let found = ["requirements.txt", "environment.yml"]
                .into_iter()
                .find(|name| folder.join(name).exists());
            let how = found.map_or("gpuenv init".to_owned(), |name| {
                format!("gpuenv init -r {name}")
            });
            return Err(Error::input(
                ErrorCode::NoProject,
                format!(
                    "there is no {} or pyproject.toml in {} or above it",
                    Self::FILE,
                    folder.display()
                ),
            )
            .hint(format!("start one: {how}")));
        };
        Self::parse(&path, text::read(&path, text::LIMIT)?)
    }

    pub fn parse(path: &Path, source: String) -> Result<Self> {
        let mut manifest = Self {
            path: path.to_owned(),
            ..Self::default()
        };
        if manifest.is_pyproject() {
            PyProject::parse(path, &source)?.fill(&mut manifest)?;
        } else {
            manifest.table = text::parse_toml(&source, path.display(), ErrorCode::BadManifest)?;
        }
        manifest.source = source;
        let table = &manifest.table;
        manifest
            .dependencies
            .extend(table.dependencies.iter().map(|need| (None, need.clone())));
        for (name, needs) in &table.groups {
            manifest
                .extras_and_groups
                .insert(ExtraOrGroup::Group(name.clone()));
            manifest.dependencies.extend(
                needs
                    .iter()
                    .map(|need| (Some(ExtraOrGroup::Group(name.clone())), need.clone())),
            );
        }
        manifest.check()?;
        Ok(manifest)
    }

    fn check(&self) -> Result<()> {
        for (name, target) in &self.table.targets {
            let place = format!("targets.{name}");
            match &target.gpus {
                None => {
                    return Err(self
                        .error_at(&place, &format!("target {name} has no `gpus`"))
                        .hint("write `gpus = []` for CPU builds"));
                }
                Some(gpus)
                    if !gpus.is_empty()
                        && target.platform.is_some_and(|platform| !platform.is_linux()) =>
                {
                    return Err(self
                        .error_at(
                            &place,
                            &format!("target {name} has GPUs, and macOS has no CUDA"),
                        )
                        .hint("write `gpus = []`"));
                }
                Some(_) => {}
            }
        }
        let is_taken = |name: &str| name == "direct" || name.parse::<PackageName>().is_err();
        match self.table.indexes.keys().find(|name| is_taken(name)) {
            Some(name) => Err(self.error_at(name, &format!("`{name}` cannot name an index"))),
            None => Ok(()),
        }
    }

    /// An error that shows the first line with `needle` in it.
    pub fn error_at(&self, needle: &str, message: &str) -> Error {
        Error::input(
            ErrorCode::BadManifest,
            match self
                .source
                .lines()
                .position(|line| line.contains(needle) && !line.trim_start().starts_with('#'))
            {
                Some(index) => text::at_line(&self.source, index + 1, self.path.display(), message),
                None => format!("{}: {message}", self.path.display()),
            },
        )
    }

    pub fn is_pyproject(&self) -> bool {
        disk::file_name(&self.path) == PyProject::FILE
    }

    pub fn root(&self) -> &Path {
        self.path.parent().unwrap_or(Path::new("."))
    }

    /// The project as a package to install, if it is one.
    pub fn own_package(&self) -> Option<super::LockedPackage> {
        let (name, version) = (
            self.name.clone().filter(|_| self.installable)?,
            self.version.clone().unwrap_or(Version::new([0])),
        );
        Some(super::LockedPackage {
            source: Some(Origin::folder(".", true)),
            ..super::LockedPackage::bare(name, version, IndexName::Direct)
        })
    }

    /// Its `[indexes]` table.
    pub fn indexes(&self) -> ProjectIndexes<'_> {
        ProjectIndexes {
            entries: &self.table.indexes,
            folder: self.root(),
        }
    }

    pub fn declared(&self, target: &str) -> Option<&TargetTable> {
        self.table.targets.get(&TargetName(target.to_owned()))
    }

    pub fn python(&self, target: &str) -> Option<&PythonRequest> {
        self.declared(target)
            .and_then(|declared| declared.python.as_ref())
            .or(self.table.python.as_ref())
    }

    pub fn policy(&self, target: &str) -> Policy {
        let mut policy = Policy::default();
        self.table.apply(&mut policy);
        self.declared(target)
            .iter()
            .for_each(|declared| declared.apply(&mut policy));
        // Whatever depends on the project has it already.
        policy.exclude.extend(self.name.clone().filter(|name| {
            !self
                .dependencies
                .iter()
                .any(|(_, need)| need.name() == name)
        }));
        policy
    }

    /// Everything with an origin, the weightiest first.
    pub fn origins<'a>(
        &'a self,
        target: &str,
        without: &'a [ExtraOrGroup],
    ) -> impl Iterator<Item = &'a Dependency> {
        let overrides = self
            .declared(target)
            .into_iter()
            .flat_map(|declared| &declared.overrides)
            .chain(&self.table.overrides);
        let others = self
            .dependencies
            .iter()
            .chain(&self.sources)
            .filter(|(part, _)| part.as_ref().is_none_or(|part| !without.contains(part)));
        overrides
            .chain(others.map(|(_, need)| need))
            .filter(|need| need.origin.is_some())
    }

    /// For each way to choose among conflicting parts, the parts that it leaves out.
    pub fn forks(&self) -> Vec<Vec<ExtraOrGroup>> {
        let mut forks = vec![BTreeSet::new()];
        for set in &self.conflicts {
            let split = |without: &BTreeSet<ExtraOrGroup>| {
                set.iter()
                    .map(|kept| {
                        without
                            .iter()
                            .chain(set.iter().filter(|part| *part != kept))
                            .cloned()
                            .collect()
                    })
                    .collect::<Vec<_>>()
            };
            forks = forks.iter().flat_map(split).collect();
        }
        let is_redundant = |fork: &BTreeSet<ExtraOrGroup>| {
            forks
                .iter()
                .any(|other| other != fork && other.is_subset(fork))
        };
        let forks: BTreeSet<_> = forks.iter().filter(|fork| !is_redundant(fork)).collect();
        forks
            .into_iter()
            .rev()
            .map(|without| without.iter().cloned().collect())
            .collect()
    }

    /// All that the manifest asks of one target apart from its hardware, in a form that ignores order and spelling. A
    /// lock is out of date when this differs from what it recorded. It holds no index's address.
    pub fn asked(&self, target: &str) -> Asked {
        let policy = self.policy(target);
        let mut lines = BTreeSet::new();
        let mut say = |key: &str, values: Vec<String>| {
            lines.extend(values.into_iter().map(|value| format!("{key}: {value}")))
        };
        fn words<T: ToString>(items: impl IntoIterator<Item = T>) -> Vec<String> {
            items.into_iter().map(|item| item.to_string()).collect()
        }
        say("python", words(self.python(target)));
        for (part, need) in &self.dependencies {
            say(
                &part
                    .as_ref()
                    .map_or("dependency".to_owned(), ToString::to_string),
                words([need]),
            );
        }
        say(
            "source",
            words(
                self.origins(target, &[])
                    .filter(|need| !self.dependencies.iter().any(|(_, other)| other == *need)),
            ),
        );
        let folders = self.origins(target, &[]).filter_map(|need| {
            Some((
                need.name(),
                crate::settings::local_path(need.origin.as_ref()?, self.root())?,
            ))
        });
        say(
            "metadata",
            folders
                .filter(|(_, path)| path.is_dir())
                .map(|(name, path)| format!("{name} {}", fingerprint(&path).short()))
                .collect(),
        );
        say(
            "conflict",
            self.conflicts
                .iter()
                .map(|set| text::join(set, ", "))
                .collect(),
        );
        say("channel", words(policy.nightly.then_some("nightly")));
        say("cuda", words(policy.cuda));
        say("allow-jit", words(policy.allow_jit.then_some(true)));
        say("prerelease", words(policy.prerelease.then_some(true)));
        say("exclude-newer", words(policy.exclude_newer));
        say("constraint", words(&policy.constraints));
        say("override", words(&policy.overrides));
        say(
            "exclude",
            words(
                policy
                    .exclude
                    .iter()
                    .filter(|name| Some(*name) != self.name.as_ref()),
            ),
        );
        say("no-build", policy.no_build.words());
        say("no-binary", policy.no_binary.words());
        for (name, index) in &self.table.indexes {
            say(&format!("index {name}"), words(&index.packages));
        }
        Asked::from_lines(lines.into_iter().collect())
    }
}

/// A hash of the files from which a source folder's metadata comes.
pub fn fingerprint(folder: &Path) -> Sha256 {
    let read = |name| text::read(&folder.join(name), text::LIMIT).unwrap_or_default();
    let texts = [PyProject::FILE, "setup.py", "setup.cfg", "requirements.txt"].map(read);
    // gpuenv's own table changes no metadata.
    let without_ours = |source: &String| {
        let mut table: toml::Table = source.parse().ok()?;
        table
            .get_mut("tool")
            .and_then(toml::Value::as_table_mut)
            .map(|tool| tool.remove("gpuenv"));
        table.retain(|_, value| value.as_table().is_none_or(|table| !table.is_empty()));
        Some(table.to_string())
    };
    Sha256::of(text::join(
        texts
            .iter()
            .map(|source| without_ours(source).unwrap_or_else(|| source.clone())),
        "\0",
    ))
}
