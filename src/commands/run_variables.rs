//! The variables with which `run` starts a command: those that activation would set.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use crate::env::{Generation, Setup};
use crate::error::{Error, Result};
use crate::model::{Warning, WarningCode};
use crate::project::Manifest;
use crate::settings::variables;
use crate::text;

#[derive(Default)]
pub(super) struct RunVariables {
    pub set: BTreeMap<String, OsString>,
    pub warnings: Vec<Warning>,
    /// Whether the generation has tools, and they are gone.
    pub lacks_tools: bool,
}

impl RunVariables {
    /// `env` is taken from the manifest at `manifest`, so that a change of it needs no install.
    /// A cached environment has none, and keeps what it was made with.
    pub fn new(generation: &Generation, manifest: Option<&Path>, target: &str) -> Result<Self> {
        let mut setup = Setup::read(&generation.path)?;
        if let Some(manifest) = manifest {
            if !may_have_env(manifest) {
                setup.env.clear();
            } else if let Ok(manifest) = Manifest::find(&manifest.with_file_name("")) {
                setup.env = manifest.env(target);
            }
        }
        let prefix = setup.prefix();
        let mut variables = Self {
            lacks_tools: setup.tools.is_some() && prefix.is_none(),
            ..Self::default()
        };

        let mut path = vec![generation.path.join("bin")];
        path.extend(prefix.iter().map(|prefix| prefix.programs()));
        path.extend(variables::path_entries());
        let path =
            std::env::join_paths(path).map_err(|error| Error::usage(format!("PATH: {error}")))?;
        variables.set.insert("PATH".into(), path);
        variables
            .set
            .insert("VIRTUAL_ENV".into(), generation.path.clone().into());

        for assignment in setup.assignments(prefix.as_ref(), &generation.site()) {
            let lookup = |name: &str| {
                variables
                    .set
                    .get(name)
                    .cloned()
                    .or_else(|| variables::by_name(name))
            };
            match assignment.evaluate(lookup) {
                Ok(value) => drop(variables.set.insert(assignment.name.to_string(), value)),
                Err(unset) => {
                    let message = assignment.skipped_message(unset);
                    variables
                        .warnings
                        .push(Warning::new(WarningCode::UnsetVariable, message));
                }
            }
        }
        Ok(variables)
    }
}

/// Parsing the manifest would take longer than all the rest of `run`.
fn may_have_env(manifest: &Path) -> bool {
    let Ok(source) = text::read(manifest, text::LIMIT) else {
        return true;
    };
    let mut words = source.split(|letter: char| !letter.is_ascii_alphanumeric());
    words.any(|word| word == "env")
}
