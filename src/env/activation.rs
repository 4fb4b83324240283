//! The scripts that activate an environment in each shell, and the lines that users add to them.
//!
//! Each script asks `locate.sh` for the path to put on `PATH`, so that one piece of code notices a
//! moved or copied project for all shells.

use std::ffi::OsString;
use std::io;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

use regex::Captures;

use super::setup::Setup;
use super::shell::Shell;
use super::shell_variables;
use crate::disk;
use crate::text::regex;

/// Relative to the generation. It fails if its caller is in a moved or copied project.
pub const LOCATE_SCRIPT: &str = "gpuenv/locate.sh";
const LOCATE_TEXT: &[u8] = include_bytes!("activate/locate.sh");
/// Relative to the generation. It holds the path of the project that the environment is for.
const PROJECT_FILE: &str = "gpuenv/project.txt";
/// What a script says when [`LOCATE_SCRIPT`] fails.
pub const MOVED_MESSAGE: &str = "error: the project was moved or copied, and its environment \
                                 still leads to the old place. Run `gpuenv install` in it";
/// Starts the last line of a script, which ends with a checksum of the lines above it.
const LAST_LINE_START: &str = "# gpuenv keeps the lines that you add below this one. ";

/// What the activation scripts of one generation say.
pub struct Activation<'a> {
    pub generation: &'a Path,
    /// The link that leads to whichever generation is live.
    pub known_as: &'a Path,
    pub project: &'a Path,
    pub setup: &'a Setup,
    /// The generation's `site-packages`.
    pub site: &'a Path,
}

impl Activation<'_> {
    /// Writes the scripts of a new generation.
    pub(super) fn create(&self) -> io::Result<()> {
        let locate = self.generation.join(LOCATE_SCRIPT);
        fs_err::write(locate, LOCATE_TEXT)?;
        for shell in Shell::ALL {
            let path = self.generation.join(shell.script_path());
            fs_err::write(path, self.script(shell))?;
        }
        let project_file = self.generation.join(PROJECT_FILE);
        fs_err::write(project_file, self.project.as_os_str().as_bytes())
    }

    /// Replaces the scripts that 0.1.0 wrote, and restores the files that they need after a purge.
    /// A script that the user has changed above its end stays.
    pub fn refresh(&self) -> io::Result<()> {
        let locate = self.generation.join(LOCATE_SCRIPT);
        let project_file = self.generation.join(PROJECT_FILE);
        if project_file.exists() && std::fs::read(&locate).is_ok_and(|text| text == LOCATE_TEXT) {
            return Ok(());
        }
        disk::write(&locate, LOCATE_TEXT)?;
        for shell in Shell::ALL {
            let path = self.generation.join(shell.script_path());
            if let Some(added) = added_to_format_1(shell, &fs_err::read(&path)?) {
                disk::save(&path, &[self.script(shell).as_bytes(), added].concat())?;
            }
        }
        disk::write(&project_file, self.project.as_os_str().as_bytes())
    }

    fn script(&self, shell: Shell) -> String {
        let locate = self.generation.join(LOCATE_SCRIPT);
        let prefix = self.setup.prefix();
        let assignments = self.setup.assignments(prefix.as_ref(), self.site);
        // All are filled in one pass, since a path may hold anything, even a placeholder.
        let text =
            regex!("(?:# )?@([A-Z_]+)@").replace_all(shell.template(), |found: &Captures| {
                match &found[1] {
                    "LOCATE" => shell.quote(&locate.to_string_lossy()),
                    "KNOWN_AS" => shell.quote(&self.known_as.to_string_lossy()),
                    "PROMPT" => shell.quote(&prompt_for(self.project)),
                    "TOOLS" => shell_variables::path_entry(shell, prefix.as_ref()),
                    "SET" => shell_variables::set(shell, &assignments),
                    "RESTORE" => shell_variables::restore(shell, &assignments),
                    _ => shell.quote(MOVED_MESSAGE),
                }
            });
        format!("{text}{}", last_line(text.as_bytes()))
    }
}

/// The project that a generation was made for.
pub fn recorded_project(generation: &Path) -> Option<PathBuf> {
    let bytes = std::fs::read(generation.join(PROJECT_FILE)).ok()?;
    Some(OsString::from_vec(bytes).into())
}

/// Appends what the user added at the end of each of `old`'s scripts to that of `next`.
///
/// Returns the scripts that had such lines and no other change, relative to the generation.
pub fn carry_activation(old: &Path, next: &Path) -> io::Result<Vec<&'static str>> {
    let mut merged = Vec::new();
    for shell in Shell::ALL {
        let script = match fs_err::read(old.join(shell.script_path())) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            outcome => outcome?,
        };
        if let Some(added) = added_to(shell, &script)
            && !added.is_empty()
        {
            let path = next.join(shell.script_path());
            fs_err::write(&path, [&fs_err::read(&path)?, added].concat())?;
            // The lines may hold a token, and be hidden from other users for that reason.
            let mode = fs_err::metadata(old.join(shell.script_path()))?.permissions();
            fs_err::set_permissions(&path, mode)?;
            merged.push(shell.script_path());
        }
    }
    Ok(merged)
}

/// Is this one of activation's files, with nothing of the user's in it? `file` is relative.
pub(super) fn is_generated(generation: &Path, file: &str) -> bool {
    let mut shells = Shell::ALL.into_iter();
    let Some(shell) = shells.find(|shell| shell.script_path() == file) else {
        return [LOCATE_SCRIPT, PROJECT_FILE].contains(&file);
    };
    let script = std::fs::read(generation.join(file));
    script.is_ok_and(|script| added_to(shell, &script).is_some_and(<[u8]>::is_empty))
}

/// A shell expands its prompt each time that it shows it, so `$(…)` in a project's name would run.
pub fn prompt_for(project: &Path) -> String {
    disk::file_name(project).replace(|c: char| !c.is_alphanumeric() && !"-_.".contains(c), "_")
}

fn last_line(above: &[u8]) -> String {
    format!("{LAST_LINE_START}{:08x}\n", crc32fast::hash(above))
}

/// What follows gpuenv's part of a script. `None` unless that part is unchanged.
fn added_to(shell: Shell, script: &[u8]) -> Option<&[u8]> {
    after_last_line(script).or_else(|| added_to_format_1(shell, script))
}

fn after_last_line(script: &[u8]) -> Option<&[u8]> {
    let start = memchr::memmem::find(script, format!("\n{LAST_LINE_START}").as_bytes())?;
    let (above, rest) = script.split_at_checked(start + 1)?;
    rest.strip_prefix(last_line(above).as_bytes())
}

/// A script of 0.1.0 has no last line to tell by. It is known by its length,
/// and by the checksum of all but the two lines that hold the path and the prompt.
fn added_to_format_1(shell: Shell, script: &[u8]) -> Option<&[u8]> {
    let (line_count, varying_start, checksum) = match shell {
        Shell::Sh => (25, "VIRTUAL_ENV", 0xcaa4_b05e),
        Shell::Fish => (27, "set -gx VIRTUAL_ENV", 0x25f3_a2a7),
        Shell::Csh => (11, "setenv VIRTUAL_ENV", 0x7c67_4956),
    };
    let mut hasher = crc32fast::Hasher::new();
    let mut length = 0;
    let lines = script.split_inclusive(|&byte| byte == b'\n');
    for line in lines.take(line_count) {
        length += line.len();
        if !line.starts_with(varying_start.as_bytes()) {
            hasher.update(line);
        }
    }
    if hasher.finalize() != checksum {
        return None;
    }
    script.get(length..)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn script(shell: Shell, known_as: &str) -> String {
        let activation = Activation {
            generation: Path::new("/gen"),
            known_as: Path::new(known_as),
            project: Path::new("/name"),
            setup: &Setup::default(),
            site: Path::new("/site"),
        };
        activation.script(shell)
    }

    #[test]
    fn a_prompt_holds_nothing_that_a_shell_would_expand() {
        assert_eq!(
            prompt_for(Path::new("my-env_1.0 $(id)")),
            "my-env_1.0___id_"
        );
    }

    #[test]
    fn a_placeholder_in_the_path_is_left_alone() {
        assert!(script(Shell::Sh, "/@PROMPT@/env").contains("/@PROMPT@/env"));
    }

    #[test]
    fn each_shell_gets_its_own_quoting() {
        assert_eq!(Shell::Fish.quote(r"it's \"), r"'it\'s \\'");
        assert_eq!(Shell::Csh.quote(r"a b!\"), r"'a b'\!''\\''");
    }

    #[test]
    fn lines_at_the_end_of_a_script_are_the_users() {
        let script = script(Shell::Fish, "/env") + "set -x A 1\n";
        assert_eq!(after_last_line(script.as_bytes()).unwrap(), b"set -x A 1\n");
    }

    #[test]
    fn a_script_that_was_changed_above_its_end_is_not_gpuenvs() {
        let script = script(Shell::Sh, "/env").replace("unset -f", "unset A; unset -f");
        assert_eq!(added_to(Shell::Sh, script.as_bytes()), None);
    }
}
