//! A locked target in the formats that other installers read.

use toml_edit::{ArrayOfTables, DocumentMut, InlineTable, Item, Table, Value, value};
use url::Url;

use super::{LockedPackage, LockedTarget};
use crate::model::{Location, Origin};
use crate::text;

/// A package, and the address of its file if an index lists it.
pub type Located<'a> = (&'a LockedPackage, Option<Url>);

/// A package to export.
#[derive(Debug, Clone)]
pub struct ExportedPackage<'a> {
    pub package: &'a LockedPackage,
    /// The URL of its file, if an index lists it and the format calls for it.
    pub url: Option<Url>,
}

fn located<'a>(packages: &[ExportedPackage<'a>]) -> Vec<Located<'a>> {
    packages
        .iter()
        .map(|exported| (exported.package, exported.url.clone()))
        .collect()
}

#[allow(deprecated)]
pub fn to_pylock(target: &LockedTarget, packages: &[ExportedPackage]) -> String {
    pylock(target, &located(packages))
}

#[allow(deprecated)]
pub fn to_requirements_txt(target: &LockedTarget, packages: &[ExportedPackage]) -> String {
    requirements_txt(target, &located(packages))
}

fn heading(target: &LockedTarget) -> String {
    let machine = target.hardware().to_string().replace(char::is_control, " ");
    format!(
        "# Exported by gpuenv: target {}, Python {} on {machine}.\n",
        target.name, target.python
    )
}

/// PEP 751.
#[deprecated(note = "use to_pylock, with ExportedPackage")]
pub fn pylock(target: &LockedTarget, packages: &[Located]) -> String {
    let mut document = DocumentMut::new();
    document["lock-version"] = value("1.0");
    document["created-by"] = value("gpuenv");
    document["requires-python"] = value(format!(
        ">={},<3.{}",
        target.python,
        target.python.minor + 1
    ));
    let system = if target.platform.is_linux() {
        "linux"
    } else {
        "darwin"
    };
    let environment = format!(
        "sys_platform == '{system}' and platform_machine == '{}'",
        target.platform.machine()
    );
    document["environments"] = value(Value::from_iter([environment]));
    let tables: ArrayOfTables = packages.iter().map(pylock_package).collect();
    document["packages"] = if tables.is_empty() {
        value(toml_edit::Array::new())
    } else {
        Item::ArrayOfTables(tables)
    };
    format!("{}{document}", heading(target))
}

fn pylock_package((package, url): &Located) -> Table {
    let (mut table, mut file) = (Table::new(), InlineTable::new());
    table["name"] = value(package.name.as_str());
    if package.file.is_some() {
        table["version"] = value(package.version.to_string());
    }
    let mut set =
        |key: &str, text: Option<&String>| drop(text.map(|text| file.insert(key, text.into())));
    let key = match package
        .source
        .as_ref()
        .map(|origin| (&origin.location, origin))
    {
        None => {
            set("name", package.file.as_ref());
            set("url", url.as_ref().map(Url::to_string).as_ref());
            if package.is_wheel() {
                "wheels"
            } else {
                "sdist"
            }
        }
        Some((place, origin)) => {
            set("subdirectory", origin.subdirectory.as_ref());
            match place {
                Location::Git {
                    repository,
                    revision,
                } => {
                    set("type", Some(&"git".to_owned()));
                    set("url", Some(repository));
                    set("requested-revision", revision.as_ref());
                    set("commit-id", package.commit.as_ref());
                    "vcs"
                }
                Location::Url(address) => {
                    set("url", address.split('#').next().map(str::to_owned).as_ref());
                    "archive"
                }
                Location::Path(path) => {
                    set("path", Some(path));
                    file.extend(origin.editable.then_some(("editable", true)));
                    if package.file.is_some() {
                        "archive"
                    } else {
                        "directory"
                    }
                }
            }
        }
    };
    file.extend(
        package
            .size
            .and_then(|size| i64::try_from(size).ok())
            .map(|size| ("size", size)),
    );
    file.extend(package.sha256.map(|sha256| {
        (
            "hashes",
            InlineTable::from_iter([("sha256", sha256.to_string())]),
        )
    }));
    table[key] = if key == "wheels" {
        value(Value::from_iter([file]))
    } else {
        value(file)
    };
    table
}

/// For `pip install --no-deps -r`. Only what the default index serves goes by version: variants share versions.
#[deprecated(note = "use to_requirements_txt, with ExportedPackage")]
pub fn requirements_txt(target: &LockedTarget, packages: &[Located]) -> String {
    // pip wants a hash on every line or on none, and a checkout or a folder has none.
    let hashed = packages.iter().all(|(package, _)| package.sha256.is_some());
    let line = |(package, url): &Located| {
        let name = &package.name;
        let requirement = match (&package.source, url) {
            (
                Some(
                    origin @ Origin {
                        location: Location::Git { repository, .. },
                        ..
                    },
                ),
                _,
            ) => {
                let place = Location::Git {
                    repository: repository.clone(),
                    revision: package.commit.clone(),
                };
                format!(
                    "{name} @ {}",
                    Origin {
                        location: place,
                        ..origin.clone()
                    }
                )
            }
            (
                Some(
                    origin @ Origin {
                        location: Location::Path(_),
                        ..
                    },
                ),
                _,
            ) => origin.to_string(),
            (Some(origin), _) => format!("{name} @ {origin}"),
            (None, Some(url)) => format!("{name} @ {url}"),
            (None, None) => format!("{name}=={}", package.version),
        };
        let hash = package
            .sha256
            .filter(|_| hashed)
            .map(|sha256| format!(" \\\n    --hash=sha256:{sha256}"));
        format!(
            "{}{}\n",
            requirement.replace(char::is_control, ""),
            hash.unwrap_or_default()
        )
    };
    let note = if hashed {
        ""
    } else {
        "# There are no hashes, since a git checkout or a folder has none.\n"
    };
    format!(
        "{}# Install with `pip install --no-deps -r`.\n{note}{}",
        heading(target),
        text::join(packages.iter().map(line), "")
    )
}
