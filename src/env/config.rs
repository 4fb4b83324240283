//! Reading a `pyvenv.cfg`, to tell whether gpuenv wrote it and whether it has been edited since.

use std::path::Path;

pub const FILE: &str = "pyvenv.cfg";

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

pub fn names_gpuenv(venv: &Path) -> bool {
    read(venv).lines().any(|line| line.starts_with(MARK))
}

pub fn is_as_written(venv: &Path) -> bool {
    let text = read(venv);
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
}
