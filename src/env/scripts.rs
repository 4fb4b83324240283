//! The commands that a package puts in `bin/`: its entry points, and the scripts in its wheel.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::activation::{LOCATE_SCRIPT, MOVED_MESSAGE};
use super::layout::{DataMember, Layout};
use super::shebang::Shebang;
use super::venv::VenvSpec;
use crate::error::{Error, ErrorCode, Result};
use crate::store::WheelContents;
use crate::text::{self, regex};

/// How a wheel's script asks for the environment's Python.
const SHEBANG_PLACEHOLDER: &[u8] = b"#!python";
const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

pub struct Script {
    /// Its file name in `bin/`.
    pub name: String,
    pub body: ScriptBody,
}

pub enum ScriptBody {
    Text(Vec<u8>),
    /// A program that is installed as it is.
    File(PathBuf),
}

/// What the scripts of one generation start with.
pub struct Preamble {
    shebang: Shebang,
    move_guard: String,
}

impl Preamble {
    pub fn new(venv: &VenvSpec) -> Self {
        Self {
            shebang: Shebang::new(&venv.folder.join("bin/python")),
            move_guard: move_guard(venv),
        }
    }

    /// For an environment that gpuenv did not make, and whose Python is `program`.
    pub fn plain(program: &Path) -> Self {
        Self {
            shebang: Shebang::new(program),
            move_guard: String::new(),
        }
    }
}

/// The scripts of a package whose members are already in `generation`.
pub fn of_package(
    generation: &Path,
    contents: &WheelContents,
    layout: &Layout,
    preamble: &Preamble,
) -> Result<Vec<Script>> {
    let listing = generation.join(layout.dist_info_file("entry_points.txt"));
    let mut scripts = if listing.exists() {
        entry_points(&text::read(&listing, text::LIMIT)?, preamble)?
    } else {
        Vec::new()
    };
    for member in &contents.members {
        if let Some(data) = DataMember::parse(&member.path)
            && data.scheme == "scripts"
        {
            let original = generation.join(layout.path_from_root(&member.path));
            scripts.push(Script {
                name: data.path.to_owned(),
                body: read_wheel_script(original, &preamble.shebang)?,
            });
        }
    }
    Ok(scripts)
}

fn read_wheel_script(path: PathBuf, shebang: &Shebang) -> io::Result<ScriptBody> {
    let mut file = fs_err::File::open(&path)?;
    let mut bytes = Vec::new();
    let start_length = BYTE_ORDER_MARK.len() + SHEBANG_PLACEHOLDER.len();
    (&mut file)
        .take(start_length as u64)
        .read_to_end(&mut bytes)?;
    let start = bytes.strip_prefix(BYTE_ORDER_MARK).unwrap_or(&bytes);
    if !start.starts_with(SHEBANG_PLACEHOLDER) {
        return Ok(ScriptBody::File(path));
    }
    file.read_to_end(&mut bytes)?;
    Ok(ScriptBody::Text(shebang.replace_in(&bytes)))
}

/// A script for each command in an `entry_points.txt`.
fn entry_points(listing: &str, preamble: &Preamble) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    let mut section_has_commands = false;
    for line in listing.lines().map(str::trim) {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if line.starts_with('[') {
            section_has_commands = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if section_has_commands && let Some(script) = entry_point(line, preamble)? {
            scripts.push(script);
        }
    }
    Ok(scripts)
}

/// Reads `name = module:function [extras]`. `None` if it has no function to call.
fn entry_point(line: &str, preamble: &Preamble) -> Result<Option<Script>> {
    let pattern = regex!(r"^([^/=\x00-\x1f]+?)\s*=\s*([\w.-]+)\s*(?::\s*([\w.]+))?\s*(\[.*\])?$");
    let entry = pattern.captures(line);
    let Some(entry) = entry.filter(|entry| !entry[1].starts_with('.')) else {
        let defect = format!("entry_points.txt has the line `{line}`");
        return Err(Error::invalid(ErrorCode::BadWheel, "wheel", defect));
    };
    let Some(function) = entry.get(3).map(|function| function.as_str()) else {
        return Ok(None);
    };
    let module = &entry[2];
    let imported = function.split('.').next().unwrap_or_default();
    let Preamble {
        shebang,
        move_guard,
    } = preamble;
    let text = format!(
        "{shebang}import os\nimport sys\n\n{move_guard}\n\
         from {module} import {imported}\n\n\
         if __name__ == \"__main__\":\n    sys.exit({function}())\n"
    );
    Ok(Some(Script {
        name: entry[1].to_owned(),
        body: ScriptBody::Text(text.into()),
    }))
}

/// Python that stops a script in a moved or copied project, where it would act on the original.
///
/// A script that was started by one of its usual paths asks nobody, and so loses no time. Any other
/// asks `locate.sh`, and runs all the same if there is no shell for that.
fn move_guard(venv: &VenvSpec) -> String {
    let usual_folders = [venv.folder, venv.known_as, &venv.project.join(".venv")];
    let [generation, link, dot_venv] = usual_folders.map(|folder| literal(&folder.join("bin")));
    let locate = literal(&venv.folder.join(LOCATE_SCRIPT));
    format!(
        r#"if os.fsencode(os.path.dirname(os.path.abspath(__file__))) not in (
    {generation},
    {link},
    {dot_venv},
):
    _check = '/bin/sh "$0" "$1" >/dev/null 2>&1', {locate}, __file__
    if os.spawnl(os.P_WAIT, "/bin/sh", "sh", "-c", *_check) == 1:
        sys.exit("{MOVED_MESSAGE}")
"#
    )
}

/// A path as bytes in Python.
fn literal(path: &Path) -> String {
    format!(
        "b\"{}\"",
        path.as_os_str().as_encoded_bytes().escape_ascii()
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(listing: &str) -> Result<Vec<String>> {
        let preamble = Preamble {
            shebang: Shebang::new(Path::new("/env/bin/python")),
            move_guard: String::new(),
        };
        let scripts = entry_points(listing, &preamble)?;
        Ok(scripts.into_iter().map(|script| script.name).collect())
    }

    #[test]
    fn only_console_and_gui_sections_hold_commands() {
        let listing = "[console_scripts]\na = m:f\n[pytest11]\nb = m:f\n[gui_scripts]\nc = m:f [x]";
        assert_eq!(names(listing).unwrap(), ["a", "c"]);
    }

    #[test]
    fn an_entry_without_a_function_is_no_command() {
        assert!(names("[console_scripts]\na = module").unwrap().is_empty());
    }

    #[test]
    fn a_name_that_would_leave_bin_is_refused() {
        for name in ["../a", "..", "/a"] {
            let error = names(&format!("[console_scripts]\n{name} = m:f")).unwrap_err();
            assert_eq!(error.code, ErrorCode::BadWheel, "{name}");
        }
    }
}
