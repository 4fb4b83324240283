//! Git requirements, through the user's own `git`, which knows their keys and helpers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use crate::disk::{self, Lease, TempPath};
use crate::error::{Error, ErrorCode, Result};
use crate::model::Sha256;
use crate::{process, text};

pub struct Repository {
    /// With any login.
    address: String,
    shown: String,
    /// A bare copy in the cache, which holds no address.
    copy: PathBuf,
    offline: bool,
}

impl Repository {
    pub fn new(written: &str, cache: &Path, offline: bool) -> Result<Self> {
        let shown = text::without_credentials(written);
        let copy = cache
            .join("git-v1")
            .join(Sha256::of(shown.replace("***@", "")).short());
        Ok(Self {
            address: crate::settings::expand(written)?,
            shown,
            copy,
            offline,
        })
    }

    fn git(&self, folder: &Path, arguments: &[&dyn AsRef<OsStr>]) -> Result<String> {
        let mut command = Command::new("git");
        command
            .args([
                "-c",
                "protocol.ext.allow=never",
                "-c",
                "advice.detachedHead=false",
                "-C",
            ])
            .arg(folder)
            .args(arguments.iter().map(|argument| argument.as_ref()));
        command
            .env("GIT_TERMINAL_PROMPT", "0")
            .env_remove("GIT_DIR")
            .env_remove("GIT_WORK_TREE")
            .env_remove("GIT_INDEX_FILE");
        let output = process::run(&mut command, Duration::from_secs(3600))
            .map_err(|error| Error::from(error).hint("git requirements need git on PATH"))?;
        match output.succeeded() {
            true => Ok(output.stdout.trim().to_owned()),
            false => Err(Error::system(
                ErrorCode::Git,
                format!(
                    "git failed for {}: {}",
                    self.shown,
                    text::without_credentials(&output.last_lines(3))
                ),
            )),
        }
    }

    fn known(&self, revision: &str) -> Option<String> {
        self.git(
            &self.copy,
            &[
                &"--git-dir=.",
                &"rev-parse",
                &"--verify",
                &"--quiet",
                &format!("{revision}^{{commit}}"),
            ],
        )
        .ok()
    }

    /// The commit that a branch, a tag or a hash names now, with `None` for the default branch.
    pub fn commit(&self, revision: Option<&str>) -> Result<String> {
        let name = revision.unwrap_or("HEAD");
        let is_hash = name.len() >= 7 && name.bytes().all(|c| c.is_ascii_hexdigit());
        let ours = format!("refs/gpuenv/{}", Sha256::of(name).short());
        if let Some(commit) = self
            .known(name)
            .filter(|commit| is_hash && commit.starts_with(name))
            .or_else(|| self.known(&ours).filter(|_| self.offline))
        {
            return Ok(commit);
        }
        if self.offline && !self.address.starts_with("file:") {
            return Err(Error::system(
                ErrorCode::Offline,
                format!(
                    "{} at {name} is not in the cache, and gpuenv is offline",
                    self.shown
                ),
            ));
        }
        let _lease = Lease::take(&self.copy.with_extension("lease"), || ())?;
        if !self.copy.exists() {
            let scratch = TempPath::folder(&self.copy.with_file_name(""))?;
            self.git(scratch.path(), &[&"init", &"--quiet", &"--bare"])?;
            fs_err::rename(scratch.path(), &self.copy)?;
        }
        let fetch = |refspec: String| {
            self.git(
                &self.copy,
                &[
                    &"--git-dir=.",
                    &"fetch",
                    &"--quiet",
                    &"--force",
                    &"--tags",
                    &"--",
                    &self.address,
                    &refspec,
                ],
            )
        };
        let found = match fetch(format!("+{name}:{ours}")) {
            // Not every server hands out a commit by its hash, and none by a short one.
            Err(_) if is_hash => {
                fetch("+refs/heads/*:refs/heads/*".into()).map(|_| self.known(name))?
            }
            Err(error) if error.message.contains("find remote ref") => None,
            fetched => fetched.map(|_| self.known(&ours))?,
        };
        // It records the address, and with some versions of git its login.
        disk::remove(&self.copy.join("FETCH_HEAD"))?;
        found.ok_or_else(|| {
            Error::input(
                ErrorCode::UnknownRevision,
                format!("{} has no branch, tag or commit `{name}`", self.shown),
            )
        })
    }

    /// A working copy with its history, from which some packages take their version, and its submodules.
    pub fn check_out(&self, commit: &str, folder: &Path) -> Result<()> {
        self.commit(Some(commit))?;
        self.git(
            &self.copy,
            &[
                &"--git-dir=.",
                &"update-ref",
                &format!("refs/heads/gpuenv-{commit}"),
                &commit,
            ],
        )?;
        self.git(
            &self.copy,
            &[
                &"clone",
                &"--quiet",
                &"--no-checkout",
                &"--",
                &self.copy,
                &folder,
            ],
        )?;
        self.git(folder, &[&"checkout", &"--quiet", &"--detach", &commit])?;
        self.git(
            folder,
            &[
                &"remote",
                &"set-url",
                &"origin",
                &self.shown.replace("***@", ""),
            ],
        )?;
        if folder.join(".gitmodules").exists() {
            if self.offline {
                return Err(Error::system(
                    ErrorCode::Offline,
                    format!("{} has submodules, and gpuenv is offline", self.shown),
                ));
            }
            self.git(
                folder,
                &[
                    &"submodule",
                    &"update",
                    &"--quiet",
                    &"--init",
                    &"--recursive",
                ],
            )?;
        }
        Ok(())
    }

    /// The day of the last commit that changed `file`.
    pub fn last_change(file: &Path) -> Option<jiff::civil::Date> {
        let mut command = Command::new("git");
        command
            .arg("-C")
            .arg(file.parent()?)
            .args(["log", "-1", "--format=%cd", "--date=short", "--"])
            .arg(file);
        process::run(&mut command, Duration::from_secs(10))
            .ok()?
            .stdout
            .trim()
            .parse()
            .ok()
    }
}
