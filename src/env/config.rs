//! `pyvenv.cfg`: writing it, and telling whether gpuenv wrote it and whether it has been edited.

use std::io;
use std::path::Path;

use crate::python::Interpreter;

pub const FILE: &str = "pyvenv.cfg";
/// A copy of it as it was written. Generations of format 1 have none.
pub const ORIGINAL: &str = "gpuenv/pyvenv.txt";

/// How each line that gpuenv writes starts.
const LINES: [&str; 7] = [
    "home = ",
    "implementation = CPython",
    "version = ",
    "version_info = ",
    "include-system-site-packages = false",
    "prompt = ",
    MARK,
];
const MARK: &str = "gpuenv = ";

pub fn create(venv: &Path, python: &Interpreter, prompt: &str) -> io::Result<()> {
    let text = format!(
        "home = {home}\n\
         implementation = CPython\n\
         version = {version}\n\
         version_info = {version}\n\
         include-system-site-packages = false\n\
         prompt = {prompt}\n\
         {MARK}{gpuenv}\n",
        home = python.executable.parent().unwrap_or(venv).display(),
        version = python.version,
        gpuenv = env!("CARGO_PKG_VERSION"),
    );
    fs_err::write(venv.join(FILE), &text)?;
    fs_err::write(venv.join(ORIGINAL), text)
}

pub fn names_gpuenv(venv: &Path) -> bool {
    read(venv).lines().any(|line| line.starts_with(MARK))
}

pub fn is_as_written(venv: &Path) -> bool {
    let text = read(venv);
    if let Ok(original) = std::fs::read_to_string(venv.join(ORIGINAL)) {
        return text == original;
    }
    text.lines().count() == LINES.len()
        && (text.lines().zip(LINES)).all(|(line, start)| line.starts_with(start))
}

fn read(venv: &Path) -> String {
    std::fs::read_to_string(venv.join(FILE)).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::env::testing::Sandbox;

    #[test]
    fn a_config_is_as_written_until_a_setting_is_changed() {
        let sandbox = Sandbox::new();
        let venv = sandbox.generation("env", &[]).path;
        assert!(is_as_written(&venv));
        sandbox.write("env/pyvenv.cfg", &read(&venv).replace("false", "true"));
        assert!(!is_as_written(&venv));
        assert!(names_gpuenv(&venv));
    }

    #[test]
    fn another_prompt_is_an_edit() {
        let sandbox = Sandbox::new();
        let venv = sandbox.generation("env", &[]).path;
        sandbox.write("env/pyvenv.cfg", &read(&venv).replace("= test", "= mine"));
        assert!(!is_as_written(&venv));
    }

    #[test]
    fn without_its_original_a_config_is_known_by_its_lines() {
        let sandbox = Sandbox::new();
        let venv = sandbox.generation("env", &[]).path;
        std::fs::remove_file(venv.join(ORIGINAL)).unwrap();
        assert!(is_as_written(&venv));
        sandbox.write("env/pyvenv.cfg", &read(&venv).replace("false", "true"));
        assert!(!is_as_written(&venv));
    }
}
