//! `kernel`: registers the project with Jupyter.
//!
//! The kernel starts through `gpuenv run`. So it takes the live generation of the target that suits
//! the machine, has the project's tools and variables, and keeps its files through later installs.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::existing_lock::read_lock;
use crate::context::Context;
use crate::error::{Error, ErrorCode, Result};
use crate::project::Manifest;
use crate::settings::variables;
use crate::text::regex;
use crate::{disk, text};

const SPEC_FILE: &str = "kernel.json";

pub struct KernelOptions {
    /// The default is the name of the project's folder.
    pub name: Option<String>,
    pub display_name: Option<String>,
    pub target: Option<String>,
}

pub struct Kernel {
    pub name: String,
    pub display_name: String,
    pub folder: PathBuf,
}

pub fn kernel(context: &Context, options: &KernelOptions) -> Result<Kernel> {
    let manifest = context.manifest()?;
    let root = fs_err::canonicalize(manifest.root())?;
    check_has_ipykernel(context, &manifest, options.target.as_deref())?;
    let name = match &options.name {
        Some(name) => checked_name(name)?,
        None => default_name(&root),
    };
    let data = variables::jupyter_data_folder();
    let data =
        data.ok_or_else(|| Error::usage("there is no home folder").hint("set JUPYTER_DATA_DIR"))?;
    let folder = std::path::absolute(data)?.join("kernels").join(&name);
    check_is_free(&folder, &root)?;

    let display_name = options
        .display_name
        .clone()
        .unwrap_or_else(|| format!("{name} (gpuenv)"));
    let mut argv = vec![
        as_text(&std::env::current_exe()?)?,
        "run".into(),
        "--project".into(),
        as_text(&root)?,
    ];
    if let Some(target) = &options.target {
        argv.extend(["--target".to_owned(), target.clone()]);
    }
    argv.extend(
        [
            "python",
            "-m",
            "ipykernel_launcher",
            "-f",
            "{connection_file}",
        ]
        .map(String::from),
    );
    let mut spec = json!({
        "argv": argv,
        "display_name": display_name,
        "language": "python",
        "metadata": { "debugger": true, "gpuenv": { "project": as_text(&root)? } },
    });
    // Jupyter's server may not have the variables of this shell. It would fill in a `$`.
    if let Some(env_root) = &context.settings.env_root {
        spec["env"] = json!({ "GPUENV_ENV_ROOT": as_text(env_root)?.replace('$', "$$") });
    }
    disk::save(&folder.join(SPEC_FILE), format!("{spec:#}\n").as_bytes())?;
    Ok(Kernel {
        name,
        display_name,
        folder,
    })
}

/// One that was added with pip serves too.
fn check_has_ipykernel(context: &Context, manifest: &Manifest, target: Option<&str>) -> Result<()> {
    let lock = read_lock(manifest)?;
    if let Some(name) = target {
        lock.named(name)?;
    }
    let environments = context.environments(manifest.root());
    let mut packages = lock.targets.iter().flat_map(|entry| &entry.packages);
    let mut generations = lock
        .distinct_targets()
        .filter_map(|entry| environments.current(entry.name.as_str()));
    if packages.any(|package| package.name.as_str() == "ipykernel")
        || generations.any(|generation| generation.site().join("ipykernel").is_dir())
    {
        return Ok(());
    }
    Err(Error::refusal(
        ErrorCode::NotInstalled,
        "a kernel needs ipykernel, which the project lacks",
    )
    .hint("run `gpuenv add --dev ipykernel && gpuenv install`"))
}

/// Jupyter ignores the case of a name, and takes only these characters.
fn checked_name(name: &str) -> Result<String> {
    if regex!(r"^[A-Za-z0-9_][A-Za-z0-9._-]{0,99}$").is_match(name) {
        return Ok(name.to_lowercase());
    }
    Err(Error::usage(format!("`{name}` cannot name a kernel"))
        .hint("use up to 100 letters, digits, `.`, `_` and `-`; --display-name takes any text"))
}

fn default_name(root: &Path) -> String {
    let name = regex!(r"[^A-Za-z0-9._-]+").replace_all(disk::file_name(root), "-");
    checked_name(name.trim_matches(['-', '.'])).unwrap_or_else(|_| "gpuenv".to_owned())
}

/// Only this project's own kernel is replaced, or that of a project which is gone.
fn check_is_free(folder: &Path, root: &Path) -> Result<()> {
    let file = folder.join(SPEC_FILE);
    if !file.exists() {
        return Ok(());
    }
    let spec: Value = serde_json::from_str(&text::read(&file, text::LIMIT)?).unwrap_or_default();
    let owner = spec["metadata"]["gpuenv"]["project"]
        .as_str()
        .map(Path::new);
    if owner.is_some_and(|owner| owner == root || !owner.exists()) {
        return Ok(());
    }
    let name = disk::file_name(folder);
    Err(Error::usage(format!(
        "there is another kernel `{name}`, in {}",
        folder.display()
    ))
    .hint(format!(
        "choose another name with --name, or remove it: jupyter kernelspec remove {name}"
    )))
}

fn as_text(path: &Path) -> Result<String> {
    let text = path.to_str().map(str::to_owned);
    text.ok_or_else(|| {
        Error::usage(format!(
            "a kernel cannot name {}, which is not UTF-8",
            path.display()
        ))
    })
}
