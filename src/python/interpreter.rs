//! A Python on this machine, as it describes itself when it is asked.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::isolated::isolated_command;
use super::v1::{Answer, AnswerKey};
use crate::model::PythonVersion;
use crate::{disk, process};

/// Python can take many seconds to start from a busy network file system.
const QUERY_TIMEOUT: Duration = Duration::from_secs(30);

/// A 64-bit CPython with its GIL.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Interpreter {
    /// Never a virtual environment's.
    pub executable: PathBuf,
    pub version: PythonVersion,
    /// The wheel that `ensurepip` would install.
    pub pip: Option<PathBuf>,
}

impl Interpreter {
    /// Asks the program at `path` what it is, unless its answer is cached.
    ///
    /// `None` if it does not start, or is a kind of Python that gpuenv does not support.
    pub fn query(path: &Path, cache: &Path) -> Option<Self> {
        let program = path.canonicalize().ok()?;
        let metadata = program.metadata().ok()?;
        let cache_file = AnswerKey::new(&program, &metadata).path_in(cache);
        // A script, such as pyenv's shim, may start another Python each time.
        let cached = if is_script(&program).ok()? {
            None
        } else {
            read_answer(&cache_file)
        };
        let answer = match cached {
            Some(answer) => answer,
            None => {
                let answer = ask(path)?;
                let _ = disk::write(&cache_file, &serde_json::to_vec(&answer).ok()?);
                answer
            }
        };
        if !answer.is_supported {
            return None;
        }
        Some(Self {
            executable: answer.executable,
            version: answer.version,
            pip: answer.pip,
        })
    }
}

fn is_script(program: &Path) -> std::io::Result<bool> {
    let mut file = std::fs::File::open(program)?;
    let mut start = [0; 2];
    Ok(file.read_exact(&mut start).is_ok() && start == *b"#!")
}

fn read_answer(cache_file: &Path) -> Option<Answer> {
    serde_json::from_slice(&std::fs::read(cache_file).ok()?).ok()
}

fn ask(program: &Path) -> Option<Answer> {
    let mut command = isolated_command(program);
    command.args(["-c", include_str!("query.py")]);
    let output = process::run(&mut command, QUERY_TIMEOUT).ok()?;
    // A wrapper may print something of its own first.
    serde_json::from_str(output.stdout.lines().last()?).ok()
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    /// Queries a file that cannot be run, whose answer is in the cache.
    fn query_cached(contents: &str, is_supported: bool) -> Option<Interpreter> {
        let cache = tempfile::tempdir().unwrap();
        let program = cache.path().canonicalize().unwrap().join("python3");
        fs::write(&program, contents).unwrap();
        let answer = Answer {
            executable: program.clone(),
            version: PythonVersion::minor(12),
            is_supported,
            pip: None,
        };
        let file = AnswerKey::new(&program, &program.metadata().unwrap()).path_in(cache.path());
        disk::write(&file, &serde_json::to_vec(&answer).unwrap()).unwrap();
        Interpreter::query(&program, cache.path())
    }

    #[test]
    fn a_cached_answer_is_used_without_starting_the_program() {
        assert_eq!(query_cached("\x7fELF", true).unwrap().version.minor, 12);
    }

    #[test]
    fn the_cached_answer_of_a_script_is_not_trusted() {
        assert_eq!(query_cached("#!/bin/sh", true), None);
    }

    #[test]
    fn an_unsupported_python_is_not_offered() {
        assert_eq!(query_cached("\x7fELF", false), None);
    }
}
