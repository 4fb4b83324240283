//! The interpreter for a lock: found on this machine, or else fetched.

use super::fetch::install_standalone;
use super::interpreter::Interpreter;
use super::standalone::adapt_standalone;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::machine;
use crate::model::{PythonRequest, PythonVersion};

/// Can an interpreter of the version `found` install a lock that was solved for `locked`?
///
/// `request` is the manifest's. It counts too, unless a flag overrode it when the lock was made.
pub fn serves(
    found: PythonVersion,
    locked: PythonVersion,
    request: Option<&PythonRequest>,
) -> bool {
    if found.minor != locked.minor || found < locked {
        return false;
    }
    match request {
        Some(request) if request.accepts(locked) => request.accepts(found),
        _ => true,
    }
}

/// An interpreter that [`serves`] a lock: one on this machine, or else a standalone build.
pub fn provide(
    context: &Context,
    locked: PythonVersion,
    request: Option<&PythonRequest>,
) -> Result<Interpreter> {
    let accepts = |found| serves(found, locked, request);
    if let Some(own) = context
        .interpreter
        .as_ref()
        .filter(|own| accepts(own.version))
    {
        return Ok(own.clone());
    }
    if let Some(found) = context.python_finder()?.find(locked.minor, accepts) {
        adapt_standalone(&found);
        return Ok(found);
    }
    let standalones = context.standalones()?;
    let error = match standalones.find(machine::platform(), accepts) {
        None => not_found(locked),
        Some(_) if !context.settings.python_downloads => not_found(locked).hint(format!(
            "downloads of Python are off; `gpuenv python install {locked}` fetches it all the same"
        )),
        Some(standalone) => match install_standalone(context, standalone) {
            Ok(interpreter) => return Ok(interpreter),
            Err(error) => error.about(format!("Python {locked} is not on this machine")),
        },
    };
    Err(error.hint(format!(
        "install it without root: `conda create -n py3{} python={locked}`, or \
         `pyenv install {locked}`",
        locked.minor
    )))
}

fn not_found(version: PythonVersion) -> Error {
    let message =
        format!("Python {version} is not on PATH, or in the folders of gpuenv, pyenv, conda or uv");
    Error::system(ErrorCode::NoPython, message)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_served(found: &str, locked: &str, request: Option<&str>) -> bool {
        let request: Option<PythonRequest> = request.map(|request| request.parse().unwrap());
        serves(
            found.parse().unwrap(),
            locked.parse().unwrap(),
            request.as_ref(),
        )
    }

    #[test]
    fn only_the_same_minor_at_the_same_or_a_later_patch_serves() {
        assert!(is_served("3.11.9", "3.11.4", None));
        assert!(!is_served("3.11.2", "3.11.4", None));
        assert!(!is_served("3.12.0", "3.11", None));
    }

    #[test]
    fn the_manifest_can_rule_out_a_later_patch() {
        assert!(!is_served("3.11.9", "3.11.4", Some("3.11.4")));
    }

    #[test]
    fn a_request_that_a_flag_overrode_does_not_count() {
        assert!(is_served("3.11.9", "3.11", Some("3.12")));
    }
}
