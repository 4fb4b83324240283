//! A new manifest, from what a project already has. What describes its author's GPU is turned into what gpuenv
//! chooses by itself.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;
use toml_edit::Value;
use uv_pep440::VersionSpecifier;
use uv_pep508::VersionOrUrl;

use super::uv_table::relative;
use crate::error::Result;
use crate::model::{
    Dependency, Label, Location, Origin, PackageName, PackageSelection, PythonRequest, Rules,
    specifiers,
};
use crate::text;

/// The shape of `index/import.toml`, which documents each key.
#[derive(Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub struct ImportRules {
    frozen_junk: Vec<String>,
    brought_by_framework: Vec<String>,
    conda_gpu: Vec<String>,
    conda_only: Vec<String>,
    pub(super) loose: Vec<String>,
    conda_names: BTreeMap<String, String>,
}

fn matches_any(patterns: &[String], name: &str) -> bool {
    patterns
        .iter()
        .flat_map(|patterns| patterns.split_whitespace())
        .any(|pattern| glob::Pattern::new(pattern).is_ok_and(|pattern| pattern.matches(name)))
}

impl ImportRules {
    pub(super) fn describes_gpu(&self, conda: &str) -> bool {
        matches_any(&self.conda_gpu, conda)
    }

    pub(super) fn wheel_name<'a>(&'a self, conda: &'a str) -> Option<&'a str> {
        self.conda_names
            .get(conda)
            .map(String::as_str)
            .or((!matches_any(&self.conda_only, conda)).then_some(conda))
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Role {
    Dependency,
    Constraint,
}

pub struct ManifestDraft<'a> {
    root: &'a Path,
    pub(super) rules: &'a ImportRules,
    book: &'a Rules,
    /// Finds the name of a package that is given only by its place.
    pub(super) name_of: &'a dyn Fn(&Origin) -> Result<PackageName>,
    pub python: Option<PythonRequest>,
    pub dependencies: Vec<Dependency>,
    /// The day on which the imported files were last committed, if that is long ago.
    pub written_on: Option<String>,
    /// What was changed or left out.
    pub notes: Vec<String>,
    constraints: Vec<Dependency>,
    indexes: Vec<(String, Value)>,
    nightly: bool,
    pub(super) prerelease: bool,
    pub(super) no_build: PackageSelection,
    pub(super) no_binary: PackageSelection,
    pub(super) included: BTreeSet<(PathBuf, Role)>,
}

/// Is this the PyTorch index, or a mirror of one of its variants?
pub(super) fn is_pytorch_address(address: &str) -> bool {
    let parts: Vec<_> = address.split('/').collect();
    let is_variant = |part: &&str| {
        part.parse::<crate::model::Variant>().is_ok()
            || part.starts_with("torch_") && part.ends_with(".html")
    };
    parts
        .get(2)
        .is_some_and(|host| host.ends_with("pytorch.org"))
        || (address.contains("whl") || address.contains("pytorch"))
            && parts.iter().any(is_variant)
            && !address.contains("torch2")
            && !address.contains("torch1")
}

impl<'a> ManifestDraft<'a> {
    pub fn new(
        root: &'a Path,
        rules: &'a ImportRules,
        book: &'a Rules,
        name_of: &'a dyn Fn(&Origin) -> Result<PackageName>,
    ) -> Self {
        Self {
            root,
            rules,
            book,
            name_of,
            python: None,
            dependencies: Vec::new(),
            written_on: None,
            notes: Vec::new(),
            constraints: Vec::new(),
            indexes: Vec::new(),
            nightly: false,
            prerelease: false,
            no_build: PackageSelection::default(),
            no_binary: PackageSelection::default(),
            included: BTreeSet::new(),
        }
    }

    pub fn read(&mut self, file: &Path) -> Result<()> {
        match file
            .extension()
            .map(|end| end.to_string_lossy().to_lowercase())
            .as_deref()
        {
            Some("yml" | "yaml") => self.read_conda(file),
            _ => self.read_requirements(file, Role::Dependency, &mut Vec::new()),
        }
    }

    pub(super) fn note(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    pub(super) fn add_index(&mut self, option: &str, address: &str, folder: &Path) {
        let shown = text::without_credentials(address);
        if is_pytorch_address(address) {
            self.nightly |= address.contains("nightly");
            return self.note(&format!(
                "Left out {shown}: gpuenv chooses the PyTorch variant for your GPU"
            ));
        }
        let address = match address.contains("://") {
            true => text::fit_to_write(address),
            false => Origin::folder(address, false)
                .rebased(&relative(self.root, folder))
                .to_string(),
        };
        let (name, value) = match option {
            "-i" | "--index-url" => ("default".to_owned(), Value::from(&address)),
            "--extra-index-url" => (
                format!("extra-{}", self.indexes.len() + 1),
                Value::from(&address),
            ),
            _ => (
                format!("links-{}", self.indexes.len() + 1),
                Value::from_iter([("links", &address)]),
            ),
        };
        if shown.contains("***@") && !address.contains('@') {
            let key = format!("GPUENV_INDEX_{}", name.to_uppercase().replace('-', "_"));
            self.note(&format!(
                "Left the login out of {address}: set {key}_USERNAME and {key}_PASSWORD"
            ));
        }
        self.indexes.retain(|(other, _)| *other != name);
        if !self
            .indexes
            .iter()
            .any(|(_, other)| other.to_string() == value.to_string())
        {
            self.indexes.push((name, value));
        }
    }

    pub(super) fn add(&mut self, mut need: Dependency, role: Role) {
        let written = need.to_string();
        if matches_any(&self.rules.frozen_junk, need.name().as_str()) {
            return self.note(&format!("Left out {written}: no index has it"));
        }
        if let Some(origin) = need.origin.clone() {
            let wheel = crate::model::parse_wheel_name(&origin.file_name());
            match (&origin.location, wheel) {
                (Location::Url(address), Some(wheel))
                    if self.book.for_package(&wheel.name).pytorch_index
                        && is_pytorch_address(address) =>
                {
                    let pin = VersionSpecifier::equals_version(wheel.version.without_local());
                    (need.origin, need.requirement.version_or_url) =
                        (None, Some(VersionOrUrl::VersionSpecifier(pin.into())));
                    self.note(&format!(
                        "Changed {written} to {need}: gpuenv chooses the variant for your GPU"
                    ));
                }
                // `pip freeze` in a conda environment names the folder in which conda built the package.
                (Location::Path(path), _) if path.starts_with('/') && !Path::new(path).exists() => {
                    need.origin = None;
                    self.note(&format!(
                        "Changed {written} to {need}: that path is on its author's machine"
                    ));
                }
                _ => {}
            }
        }
        let variant = |part: &VersionSpecifier| {
            let label = Label::read(&"x".parse().ok()?, part.version());
            (label.toolkit.is_some() || label.cpu || label.foreign)
                .then(|| VersionSpecifier::equals_version(part.version().clone().without_local()))
        };
        let parts = specifiers(&need.requirement);
        if parts.iter().any(|part| variant(part).is_some()) {
            need.requirement.version_or_url = Some(VersionOrUrl::VersionSpecifier(
                parts
                    .iter()
                    .map(|part| variant(part).unwrap_or(part.clone()))
                    .collect(),
            ));
            self.note(&format!(
                "Changed {written} to {need}: gpuenv chooses the variant for your GPU"
            ));
        }
        // `cupy-cuda11x` and `jax[cuda12]` are their families, chosen for the author's GPU.
        for (name, family) in self
            .book
            .families
            .iter()
            .filter(|(_, family)| {
                family
                    .members
                    .iter()
                    .any(|member| member.package == need.requirement.name)
            })
            .collect::<Vec<_>>()
        {
            let before = need.to_string();
            need.requirement.name = name.clone();
            need.requirement.extras = need
                .requirement
                .extras
                .iter()
                .filter(|extra| {
                    !extra.as_str().starts_with("cuda") || !family.extras.contains(extra)
                })
                .cloned()
                .collect();
            if need.to_string() != before {
                self.note(&format!(
                    "Changed {before} to {need}: gpuenv chooses the build for your GPU"
                ));
            }
        }
        let list = if role == Role::Dependency || need.origin.is_some() {
            &mut self.dependencies
        } else {
            &mut self.constraints
        };
        if !list.contains(&need) {
            list.push(need);
        }
    }

    #[deprecated(note = "use drop_framework_libraries")]
    pub fn drop_brought_along(&mut self) {
        self.drop_framework_libraries();
    }

    /// Drops the frozen libraries that a framework in the list brings by itself.
    pub fn drop_framework_libraries(&mut self) {
        let is_framework = |need: &Dependency| {
            self.book.families.contains_key(need.name())
                || self
                    .book
                    .for_package(need.name())
                    .role
                    .is_some_and(|role| role != crate::model::Role::Library)
        };
        let is_brought = |need: &Dependency| {
            let name = need.name();
            crate::model::is_pinned(&need.requirement)
                && (self.book.for_package(name).is(crate::model::Role::Library)
                    || matches_any(&self.rules.brought_by_framework, name.as_str()))
        };
        if !self
            .dependencies
            .iter()
            .any(|need| is_framework(need) && !is_brought(need))
        {
            return;
        }
        let dropped: BTreeSet<_> = self
            .dependencies
            .iter()
            .chain(&self.constraints)
            .filter(|need| is_brought(need))
            .map(|need| need.name().clone())
            .collect();
        self.dependencies
            .retain(|need| !dropped.contains(need.name()));
        self.constraints
            .retain(|need| !dropped.contains(need.name()));
        if !dropped.is_empty() {
            self.note(&format!(
                "Left out what came with the author's CUDA build, since yours brings its own: {}",
                text::join(dropped, ", ")
            ));
        }
    }

    pub fn to_toml(&self) -> String {
        let list = |key: &str, items: Vec<String>| {
            let lines = text::join(
                items
                    .iter()
                    .map(|item| format!("    {},\n", Value::from(item))),
                "",
            );
            format!(
                "{key} = [{}{lines}]\n",
                if items.is_empty() { "" } else { "\n" }
            )
        };
        let needs = |needs: &[Dependency]| needs.iter().map(Dependency::written).collect();
        let mut toml = self
            .python
            .as_ref()
            .map_or(String::new(), |python| format!("python = \"{python}\"\n"));
        toml += &list("dependencies", needs(&self.dependencies));
        toml.extend(
            (!self.constraints.is_empty()).then(|| list("constraints", needs(&self.constraints))),
        );
        toml.extend(self.nightly.then_some("channel = \"nightly\"\n"));
        toml.extend((self.prerelease && !self.nightly).then_some("prerelease = true\n"));
        for (key, names) in [("no-build", &self.no_build), ("no-binary", &self.no_binary)] {
            match names {
                PackageSelection::None => {}
                PackageSelection::All => toml += &format!("{key} = true\n"),
                PackageSelection::Only(_) => toml += &list(key, names.words()),
            }
        }
        toml.extend(self.written_on.iter().map(|day| {
            format!("\n# For the versions that its authors had:\n# exclude-newer = \"{day}\"\n")
        }));
        toml.extend((!self.indexes.is_empty()).then_some("\n[indexes]\n"));
        toml.extend(
            self.indexes
                .iter()
                .map(|(name, value)| format!("{name} = {value}\n")),
        );
        toml
    }
}
