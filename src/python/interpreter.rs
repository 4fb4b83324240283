use std::io::Read;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::model::{PythonVersion, Sha256};
use crate::{disk, process};

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Interpreter {
    /// Never a virtual environment's.
    pub executable: PathBuf,
    pub version: PythonVersion,
    /// A 64-bit CPython with its GIL, which is what the lock's wheels are for.
    usual: bool,
    /// The wheel that `ensurepip` would install.
    pub pip: Option<PathBuf>,
}

impl Interpreter {
    /// Asks the program at `path`, once for each state of the file. `None` for one that gpuenv cannot serve.
    pub fn query(path: &Path, cache: &Path) -> Option<Self> {
        let real = path.canonicalize().ok()?;
        let (file, mut start) = (real.metadata().ok()?, [0; 2]);
        // A script, such as pyenv's shim, may start another Python each time.
        let is_script = std::fs::File::open(&real)
            .ok()?
            .read_exact(&mut start)
            .is_ok()
            && start == *b"#!";
        let key = Sha256::of(format!(
            "{} {} {} {}",
            real.display(),
            file.len(),
            file.mtime(),
            file.ctime()
        ));
        let cached = cache.join("interpreters-v1").join(key.short());
        let known = std::fs::read(&cached)
            .ok()
            .filter(|_| !is_script)
            .and_then(|json| serde_json::from_slice::<Self>(&json).ok());
        let interpreter = known.or_else(|| {
            let output = process::run(
                Command::new(path).args(["-I", "-S", "-c", include_str!("query.py")]),
                Duration::from_secs(30),
            )
            .ok()?;
            let interpreter: Self = serde_json::from_str(output.stdout.lines().last()?).ok()?;
            let _ = disk::write(&cached, &serde_json::to_vec(&interpreter).ok()?);
            Some(interpreter)
        })?;
        interpreter.usual.then_some(interpreter)
    }
}
