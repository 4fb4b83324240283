//! The interpreter for a target: found on this machine, or else fetched.

use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{File, Platform, PythonRequest, PythonVersion, subfolder};
use crate::python::{Interpreter, PythonFinder, Standalone};
use crate::settings::parse_url;
use crate::store::DownloadRequest;

/// Does an interpreter serve a lock? The manifest's own request counts too, unless a flag overrode it.
pub fn serves(
    found: PythonVersion,
    locked: PythonVersion,
    request: Option<&PythonRequest>,
) -> bool {
    found.minor == locked.minor
        && found >= locked
        && request
            .filter(|request| request.accepts(locked))
            .is_none_or(|request| request.accepts(found))
}

/// An interpreter for a lock's Python: one on this machine, or else a standalone build.
pub fn provide(
    context: &Context,
    locked: PythonVersion,
    request: Option<&PythonRequest>,
) -> Result<Interpreter> {
    context.python(locked, request)
}

impl Context {
    #[deprecated(note = "use python_finder")]
    pub fn finder(&self) -> Result<PythonFinder<'_>> {
        self.python_finder()
    }

    fn python(
        &self,
        locked: PythonVersion,
        request: Option<&PythonRequest>,
    ) -> Result<Interpreter> {
        let accepts = |found| serves(found, locked, request);
        if let Some(found) = self.python_finder()?.find(locked.minor, accepts) {
            return Ok(found);
        }
        let missing = Error::system(
            ErrorCode::NoPython,
            format!(
                "Python {locked} is not on PATH, or in the folders of gpuenv, pyenv, conda or uv"
            ),
        );
        let by_hand = format!(
            "install it without root: `conda create -n py3{0} python={locked}`, or `pyenv install {locked}`",
            locked.minor
        );
        match self.standalones()?.find(machine::platform(), accepts) {
            None => Err(missing.hint(by_hand)),
            Some(_) if !self.settings.python_downloads => Err(missing
                .hint(format!("downloads of Python are off; `gpuenv python install {locked}` fetches it all the same"))
                .hint(by_hand)),
            Some(standalone) => self
                .install_python(standalone)
                .map_err(|error| error.about(format!("Python {locked} is not on this machine")).hint(by_hand)),
        }
    }

    /// A standalone build's archive, at the Python mirror, in gpuenv's mirror, or where its makers keep it.
    pub fn python_archive(&self, standalone: &Standalone, platform: Platform) -> Result<File> {
        let credentials = self.client()?.http.credentials();
        let root = match (
            &self.settings.python_mirror,
            self.settings.indexes(None, credentials)?.mirror,
        ) {
            (Some(mirror), _) => credentials.take_from(&parse_url(mirror, "".as_ref())?),
            (_, Some(mirror)) => subfolder(&mirror, "python"),
            _ => parse_url(&self.standalones()?.root, "".as_ref())?,
        };
        let path = standalone.path(platform);
        let file = File::at(
            &subfolder(&root, "."),
            path.rsplit('/').next().unwrap_or_default(),
        );
        Ok(File {
            link: path,
            sha256: standalone.sha256.get(&platform).copied(),
            ..file
        })
    }

    pub fn install_python(&self, standalone: &Standalone) -> Result<Interpreter> {
        let parent = self.settings.python_dir.as_ref().ok_or_else(|| {
            Error::usage("there is no home folder to keep a Python in")
                .hint("set GPUENV_PYTHON_DIR")
        })?;
        self.progress.note(&format!(
            "Fetching Python {} into {}",
            standalone.version,
            parent.display()
        ));
        let wanted = DownloadRequest::of(&self.python_archive(standalone, machine::platform())?);
        let (archive, _) = self
            .store()?
            .fetch_file(self.client()?, &wanted, &self.progress)
            .map_err(|error| {
                error.hint("GPUENV_PYTHON_MIRROR names a mirror of the standalone builds")
            })?;
        let program = standalone
            .unpack(&archive, parent, machine::platform())
            .map_err(|error| error.hint("GPUENV_PYTHON_DIR sets where Pythons are kept"))?;
        Interpreter::query(&program, self.cache()?).ok_or_else(|| {
            Error::system(
                ErrorCode::NoPython,
                format!("{} does not start on this machine", program.display()),
            )
        })
    }
}
