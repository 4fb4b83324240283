//! Restores folders from JSON lines, for this test's path and this machine's Python. The fixtures'
//! README has the form.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use crate::support::{Project, python_minor, sha256};

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum Entry {
    /// A placeholder that stands for the first `digits` of the hash of a text.
    Key {
        key: String,
        sha256: String,
        digits: usize,
    },
    Text {
        path: String,
        text: String,
        #[serde(default)]
        executable: bool,
    },
    Binary {
        path: String,
        base64: String,
    },
    Link {
        path: String,
        link: String,
    },
    EmptyFolder {
        path: String,
    },
}

#[derive(Default)]
struct Placeholders(Vec<(String, String)>);

impl Placeholders {
    fn of(project: &Project) -> Self {
        let python = project.path("../bin/python3").canonicalize().unwrap();
        let version =
            project.shell("python3 -c 'import platform; print(platform.python_version())'");
        let mut placeholders = Self::default();
        placeholders.define("root", project.root.display());
        placeholders.define("python", python.display());
        placeholders.define("python folder", python.parent().unwrap().display());
        placeholders.define("python version", version.ok().stdout.trim());
        placeholders.define("minor", python_minor());
        placeholders
    }

    fn define(&mut self, name: &str, value: impl ToString) {
        self.0.push((format!("{{{{{name}}}}}"), value.to_string()));
    }

    fn fill(&self, text: &str) -> String {
        let mut text = text.to_owned();
        for (placeholder, value) in &self.0 {
            if text.contains(placeholder) {
                text = text.replace(placeholder, value);
            }
        }
        text
    }
}

pub fn restore(lines: &str, project: &Project) {
    let mut placeholders = Placeholders::of(project);
    for line in lines.lines() {
        let place = |path: &str| {
            let path = project.root.join(placeholders.fill(path));
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            path
        };
        match serde_json::from_str(line).unwrap() {
            Entry::Key {
                key,
                sha256: text,
                digits,
            } => {
                let hash = sha256(placeholders.fill(&text).as_bytes());
                placeholders.define(&key, &hash[..digits]);
            }
            Entry::Text {
                path,
                text,
                executable,
            } => {
                let path = place(&path);
                fs::write(&path, placeholders.fill(&text)).unwrap();
                if executable {
                    make_executable(&path);
                }
            }
            Entry::Binary { path, base64 } => {
                fs::write(place(&path), BASE64_STANDARD.decode(base64).unwrap()).unwrap();
            }
            Entry::Link { path, link } => symlink(placeholders.fill(&link), place(&path)).unwrap(),
            Entry::EmptyFolder { path } => fs::create_dir(place(&path)).unwrap(),
        }
    }
}

fn make_executable(path: &Path) {
    fs::set_permissions(path, PermissionsExt::from_mode(0o755)).unwrap();
}
