//! `pylock.toml`, the standard lock file of PEP 751.

use toml_edit::{Array, DocumentMut, InlineTable, Item, Table, Value, value};

use super::common::{ExportedPackage, heading};
use crate::model::{Location, Origin, Platform};
use crate::project::lock::{LockedPackage, LockedTarget};

pub fn to_pylock(target: &LockedTarget, packages: &[ExportedPackage]) -> String {
    let python = target.python;
    let mut document = DocumentMut::new();
    document["lock-version"] = value("1.0");
    document["created-by"] = value("gpuenv");
    document["requires-python"] = value(format!(">={python},<3.{}", python.minor + 1));
    document["environments"] = value(Value::from_iter([marker(target.platform)]));
    // The key is required, and an array of no tables would not be written at all.
    document["packages"] = if packages.is_empty() {
        value(Array::new())
    } else {
        Item::ArrayOfTables(packages.iter().map(package_table).collect())
    };
    format!("{}{document}", heading(target))
}

fn marker(platform: Platform) -> String {
    let system = match platform {
        Platform::LinuxX86_64 | Platform::LinuxAarch64 => "linux",
        Platform::MacosArm64 => "darwin",
    };
    let machine = platform.machine();
    format!("sys_platform == '{system}' and platform_machine == '{machine}'")
}

fn package_table(exported: &ExportedPackage) -> Table {
    let package = exported.package;
    let mut table = Table::new();
    table["name"] = value(package.name.as_str());
    // The standard forbids a version for a source tree, where it may change.
    if package.file.is_some() {
        table["version"] = value(package.version.to_string());
    }

    let mut entry = match &package.source {
        Some(origin) => direct_entry(package, origin),
        None => index_entry(exported),
    };
    if let Some(size) = package.size.and_then(|size| i64::try_from(size).ok()) {
        entry.insert("size", size.into());
    }
    if let Some(sha256) = package.sha256 {
        entry.insert("hashes", Value::from_iter([("sha256", sha256.to_string())]));
    }

    match package.source.as_ref().map(|origin| &origin.location) {
        None if package.is_wheel() => table["wheels"] = value(Value::from_iter([entry])),
        None => table["sdist"] = value(entry),
        Some(Location::Git { .. }) => table["vcs"] = value(entry),
        Some(Location::Path(_)) if package.file.is_none() => table["directory"] = value(entry),
        Some(Location::Path(_) | Location::Url(_)) => table["archive"] = value(entry),
    }
    table
}

/// Where to get a file that an index lists.
fn index_entry(exported: &ExportedPackage) -> InlineTable {
    let mut entry = InlineTable::new();
    insert_some(&mut entry, "name", exported.package.file.as_deref());
    insert_some(&mut entry, "url", exported.url.as_deref());
    entry
}

/// Where to get a package that comes from a repository, a URL or a path.
fn direct_entry(package: &LockedPackage, origin: &Origin) -> InlineTable {
    let mut entry = InlineTable::new();
    insert_some(&mut entry, "subdirectory", origin.subdirectory.as_deref());
    match &origin.location {
        Location::Git {
            repository,
            revision,
        } => {
            entry.insert("type", "git".into());
            entry.insert("url", repository.into());
            insert_some(&mut entry, "requested-revision", revision.as_deref());
            insert_some(&mut entry, "commit-id", package.commit.as_deref());
        }
        Location::Url(url) => {
            let without_fragment = url.split('#').next();
            insert_some(&mut entry, "url", without_fragment);
        }
        Location::Path(path) => {
            entry.insert("path", path.into());
            if origin.editable {
                entry.insert("editable", true.into());
            }
        }
    }
    entry
}

fn insert_some(entry: &mut InlineTable, key: &str, text: Option<&str>) {
    if let Some(text) = text {
        entry.insert(key, text.into());
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::project::export::common::examples::{checkout, exported, folder, target, wheel};

    fn table(package: &LockedPackage, url: Option<&str>) -> String {
        package_table(&exported(package, url)).to_string()
    }

    #[test]
    fn a_target_without_packages_still_has_every_required_key() {
        let expected = r#"
# Exported by gpuenv: target ci, Python 3.12 on linux-x86_64 without a GPU.
lock-version = "1.0"
created-by = "gpuenv"
requires-python = ">=3.12,<3.13"
environments = ["sys_platform == 'linux' and platform_machine == 'x86_64'"]
packages = []
"#;
        assert_eq!(to_pylock(&target(), &[]), expected.trim_start());
    }

    #[test]
    fn a_wheel_has_its_url_size_and_hash() {
        let expected = format!(
            "name = \"a\"\nversion = \"1\"\nwheels = [{{ name = \"a-1-py3-none-any.whl\", \
             url = \"https://example.org/a\", size = 7, hashes = {{ sha256 = \"{}\" }} }}]\n",
            "0".repeat(64)
        );
        assert_eq!(table(&wheel(), Some("https://example.org/a")), expected);
    }

    #[test]
    fn a_checkout_has_its_commit_and_no_version() {
        let expected = "name = \"a\"\nvcs = { type = \"git\", url = \"https://example.org/a\", \
                        requested-revision = \"main\", commit-id = \"c0ffee\" }\n";
        assert_eq!(table(&checkout(), None), expected);
    }

    #[test]
    fn an_editable_folder_stays_editable() {
        let expected = "name = \"a\"\ndirectory = { path = \"./a\", editable = true }\n";
        assert_eq!(table(&folder(), None), expected);
    }
}
