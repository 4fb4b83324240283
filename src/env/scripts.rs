//! The commands that a package puts in `bin/`: its entry points, and the scripts in its wheel.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::activation::{LOCATE_SCRIPT, MOVED_MESSAGE};
use super::layout::{DataMember, Layout};
use super::shebang::Shebang;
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

/// The first lines of a script that runs in `generation`.
pub fn shebang(generation: &Path) -> Shebang {
    Shebang::new(&generation.join("bin/python"))
}

/// The scripts of a package whose members are already in `generation`.
pub fn of_package(
    generation: &Path,
    contents: &WheelContents,
    layout: &Layout,
    shebang: &Shebang,
) -> Result<Vec<Script>> {
    let listing = generation.join(layout.dist_info_file("entry_points.txt"));
    let mut scripts = if listing.exists() {
        entry_points(&text::read(&listing, text::LIMIT)?, generation, shebang)?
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
                body: read_wheel_script(original, shebang)?,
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
fn entry_points(listing: &str, generation: &Path, shebang: &Shebang) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    let mut section_has_commands = false;
    for line in listing.lines().map(str::trim) {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if line.starts_with('[') {
            section_has_commands = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if section_has_commands && let Some(script) = entry_point(line, generation, shebang)?
        {
            scripts.push(script);
        }
    }
    Ok(scripts)
}

/// Reads `name = module:function [extras]`. `None` if it has no function to call.
fn entry_point(line: &str, generation: &Path, shebang: &Shebang) -> Result<Option<Script>> {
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
    let mut guard = String::new();
    if module.split('.').next() == Some("pip") {
        guard = move_guard(generation);
    }
    let text = format!(
        "{shebang}import sys\n\n{guard}\
         from {module} import {imported}\n\n\
         if __name__ == \"__main__\":\n    sys.exit({function}())\n"
    );
    Ok(Some(Script {
        name: entry[1].to_owned(),
        body: ScriptBody::Text(text.into()),
    }))
}

/// Python that stops a script in a moved or copied project. pip's scripts have it, since in a copy
/// they would install into the original. Other scripts are spared the few milliseconds.
fn move_guard(generation: &Path) -> String {
    let locate = generation.join(LOCATE_SCRIPT);
    let locate = locate.as_os_str().as_encoded_bytes().escape_ascii();
    format!(
        "from subprocess import DEVNULL, call\n\n\
         if call([\"/bin/sh\", b\"{locate}\", __file__], stdout=DEVNULL) != 0:\n    \
         sys.exit(\"{MOVED_MESSAGE}\")\n\n"
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(listing: &str) -> Result<Vec<String>> {
        let generation = Path::new("/env");
        let scripts = entry_points(listing, generation, &shebang(generation))?;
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
