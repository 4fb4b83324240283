//! The commands and flags of pip, uv, conda and Poetry that gpuenv has under another name, or lacks.

use std::ffi::OsString;

use clap::error::{ContextKind, ErrorKind};

use crate::error::Error;
use crate::text::shell_quote;

/// The words that people type, and what to tell them.
const COMMANDS: [(&[&str], &str); 13] = [
    (
        &["upgrade", "update"],
        "`gpuenv install --upgrade [PACKAGE]` takes newer releases, and `gpuenv outdated` lists them",
    ),
    (
        &["venv", "virtualenv"],
        "`gpuenv install` makes the project's .venv, after `gpuenv init`",
    ),
    (&["create", "new"], "`gpuenv init` starts a project"),
    (
        &["uninstall", "rm"],
        "`gpuenv remove PACKAGE` takes a package out of the project",
    ),
    (
        &["activate", "shell"],
        "run `source .venv/bin/activate`, or `gpuenv run COMMAND`",
    ),
    (
        &["env"],
        "`gpuenv list` shows the environment, and `gpuenv init -r environment.yml` imports conda's file",
    ),
    (
        &["freeze"],
        "`gpuenv export --format requirements` writes the lock for pip",
    ),
    (&["compile"], "`gpuenv resolve` writes the lock"),
    (
        &["show", "info"],
        "`gpuenv why PACKAGE` and `gpuenv inspect PACKAGE==VERSION` tell of a package, and `gpuenv detect` of the machine",
    ),
    (
        &["search"],
        "`gpuenv matrix PACKAGE` shows a package's builds",
    ),
    (&["ls"], "`gpuenv list` lists the packages"),
    (
        &["exec", "tool", "x"],
        "`gpuenv run COMMAND` runs a command, and `--with PACKAGE` brings it along",
    ),
    (&["clean", "prune"], "`gpuenv cache prune` frees room"),
];

/// The flags of pip and uv that `pip install` lacks, and what to do without them.
const UNSUPPORTED_PIP_FLAGS: [(&[&str], &str); 6] = [
    (
        &["--no-deps", "--no-dependencies"],
        "gpuenv installs only what works together; pip can add a package without its dependencies",
    ),
    (
        &["--user", "--target", "-t", "--prefix", "--root"],
        "make a venv with `python3 -m venv DIR`, which needs no root, and pass `--env DIR`",
    ),
    (
        &["--python", "-p"],
        "`--env DIR` takes an environment, or the path of its Python",
    ),
    (
        &["--trusted-host", "--allow-insecure-host", "--cert"],
        "certificates are always checked, and SSL_CERT_FILE names your own authority",
    ),
    (
        &["--config-settings", "--global-option", "--install-option"],
        "a project's manifest has `[build.NAME]` for the settings of a build",
    ),
    (
        &["--torch-backend"],
        "gpuenv chooses the build for this machine, or for `--gpu` and `--driver`, or `--cpu`",
    ),
];

/// `None` where clap's own message, with its guess at a mistyped word, says as much.
pub fn foreign_command(
    error: &clap::Error,
    arguments: impl Iterator<Item = OsString>,
) -> Option<Error> {
    let words: Vec<_> = arguments
        .skip(1)
        .map(|word| word.to_string_lossy().into_owned())
        .collect();
    match error.kind() {
        ErrorKind::InvalidSubcommand => {
            let typed = error.get(ContextKind::InvalidSubcommand)?.to_string();
            let before = words.split(|word| *word == typed).next()?;
            unknown_command(&typed, before)
        }
        ErrorKind::UnknownArgument => {
            let typed = error.get(ContextKind::InvalidArg)?.to_string();
            unsupported_pip_flag(&typed, &words).or_else(|| packages_to_install(&typed, &words))
        }
        _ => None,
    }
}

fn unknown_command(typed: &str, before: &[String]) -> Option<Error> {
    let follows = |command: &str| before.iter().any(|word| word == command);
    if follows("pip") {
        let is_pips = [
            "list",
            "freeze",
            "show",
            "uninstall",
            "check",
            "sync",
            "compile",
            "tree",
        ]
        .contains(&typed);
        let error = Error::usage(format!("`gpuenv pip` has only `install`, and no `{typed}`"));
        return is_pips.then(|| error.hint("pip and uv list and remove what it installs"));
    }
    if follows("cache") && ["clean", "clear", "purge"].contains(&typed) {
        let error = Error::usage(format!("gpuenv has no command `cache {typed}`"));
        return Some(error.hint("`gpuenv cache prune --all` empties the cache"));
    }
    if ["cache", "index", "python"].into_iter().any(follows) {
        return None;
    }
    let (_, hint) = COMMANDS.iter().find(|(names, _)| names.contains(&typed))?;
    Some(Error::usage(format!("gpuenv has no command `{typed}`")).hint(*hint))
}

fn unsupported_pip_flag(typed: &str, words: &[String]) -> Option<Error> {
    let is_pip_install = words.windows(2).any(|pair| pair == ["pip", "install"]);
    let (_, hint) = UNSUPPORTED_PIP_FLAGS
        .iter()
        .find(|(names, _)| names.contains(&typed))?;
    is_pip_install
        .then(|| Error::usage(format!("`gpuenv pip install` has no `{typed}`")).hint(*hint))
}

/// For `gpuenv install torch`, and `gpuenv install -r requirements.txt`.
fn packages_to_install(typed: &str, words: &[String]) -> Option<Error> {
    let start = words.iter().position(|word| word == typed)?;
    let before = words.get(..start)?;
    let is_install = before
        .iter()
        .any(|word| word == "install" || word == "sync")
        && !before.iter().any(|word| word == "pip" || word == "python");
    if !is_install || (typed.starts_with('-') && !["-r", "-e"].contains(&typed)) {
        return None;
    }
    let rest: Vec<_> = words
        .get(start..)?
        .iter()
        .map(|word| shell_quote(word))
        .collect();
    let rest = rest.join(" ");
    Some(
        Error::usage("`gpuenv install` installs the project's lock, and takes no packages")
            .hint(format!("to add to the project: gpuenv add {rest}"))
            .hint(format!(
                "to install into a venv or a conda environment: gpuenv pip install {rest}"
            )),
    )
}
