//! The commands that a package puts in `bin/`: its entry points, and the scripts in its wheel.

use std::io::{self, Read};
use std::path::{Path, PathBuf};

use super::layout::{DataMember, Layout};
use crate::error::{Error, ErrorCode, Result};
use crate::store::WheelContents;
use crate::text::{self, regex, shell_quote};

/// The kernel reads 127 bytes of a first line, of which `#!` takes two.
const LONGEST_INTERPRETER_PATH: usize = 125;
/// How a wheel's script asks for the environment's Python.
const SHEBANG_PLACEHOLDER: &[u8] = b"#!python";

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
pub fn shebang(generation: &Path) -> String {
    let python = generation.join("bin/python").display().to_string();
    if python.len() <= LONGEST_INTERPRETER_PATH && !python.contains(char::is_whitespace) {
        return format!("#!{python}\n");
    }
    // The kernel would cut the path short, or split it at the space. So sh starts Python, by a line
    // that is a command to sh and a string to Python. The path must not end or escape that string.
    let python = shell_quote(&python)
        .replace('\\', r#"'"\\"'"#)
        .replace("'''", r#"'""''"#);
    format!("#!/bin/sh\n'''exec' {python} \"$0\" \"$@\"\n' '''\n")
}

/// The scripts of a package whose members are already in `generation`.
pub fn of_package(
    generation: &Path,
    contents: &WheelContents,
    layout: &Layout,
    shebang: &str,
) -> Result<Vec<Script>> {
    let listing = generation.join(layout.dist_info_file("entry_points.txt"));
    let mut scripts = if listing.exists() {
        entry_points(&text::read(&listing, text::LIMIT)?, shebang)?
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

fn read_wheel_script(path: PathBuf, shebang: &str) -> io::Result<ScriptBody> {
    let mut file = fs_err::File::open(&path)?;
    let mut bytes = Vec::new();
    let mut start = (&mut file).take(SHEBANG_PLACEHOLDER.len() as u64);
    start.read_to_end(&mut bytes)?;
    if bytes != SHEBANG_PLACEHOLDER {
        return Ok(ScriptBody::File(path));
    }
    file.read_to_end(&mut bytes)?;
    let after_first_line = bytes.splitn(2, |&byte| byte == b'\n').nth(1);
    let text = [shebang.as_bytes(), after_first_line.unwrap_or_default()].concat();
    Ok(ScriptBody::Text(text))
}

/// A script for each command in an `entry_points.txt`.
fn entry_points(listing: &str, shebang: &str) -> Result<Vec<Script>> {
    let mut scripts = Vec::new();
    let mut section_has_commands = false;
    for line in listing.lines().map(str::trim) {
        if line.is_empty() || line.starts_with(['#', ';']) {
            continue;
        }
        if line.starts_with('[') {
            section_has_commands = matches!(line, "[console_scripts]" | "[gui_scripts]");
        } else if section_has_commands && let Some(script) = entry_point(line, shebang)? {
            scripts.push(script);
        }
    }
    Ok(scripts)
}

/// Reads `name = module:function [extras]`. `None` if it has no function to call.
fn entry_point(line: &str, shebang: &str) -> Result<Option<Script>> {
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
    let text = format!(
        "{shebang}import sys\n\n\
         from {module} import {imported}\n\n\
         if __name__ == \"__main__\":\n    sys.exit({function}())\n"
    );
    Ok(Some(Script {
        name: entry[1].to_owned(),
        body: ScriptBody::Text(text.into()),
    }))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(listing: &str) -> Result<Vec<String>> {
        let scripts = entry_points(listing, "")?;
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

    #[test]
    fn a_path_that_the_kernel_would_cut_short_goes_through_sh() {
        let of_length =
            |length: usize| shebang(Path::new(&"x".repeat(length - "/bin/python".len())));
        assert!(of_length(125).starts_with("#!xxx"));
        assert!(of_length(126).starts_with("#!/bin/sh\n"));
    }

    #[test]
    fn a_path_with_a_space_is_quoted_for_sh() {
        assert_eq!(
            shebang(Path::new("/a b")),
            "#!/bin/sh\n'''exec' '/a b/bin/python' \"$0\" \"$@\"\n' '''\n"
        );
    }
}
