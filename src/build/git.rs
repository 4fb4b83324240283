//! Git dependencies, through the user's own `git`, which knows their keys and credential helpers.

mod access;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use self::access::{Access, PasswordSource, REMOTE};
use crate::disk::{self, Lease, TempPath};
use crate::error::{Error, ErrorCode, Result};
use crate::model::Sha256;
use crate::process::{self, Finished};
use crate::settings::Settings;
use crate::store::CacheLayout;
use crate::text::{self, Secret};

const TIME_LIMIT: Duration = Duration::from_secs(3600);

/// The fewest hex digits that are taken for an abbreviated commit.
const SHORTEST_HASH: usize = 7;

/// A remote repository, and its bare copy in the cache.
pub struct Repository {
    /// As the user wrote it. git is given it only by way of an [`Access`].
    written_url: Secret,
    /// Without credentials.
    url: String,
    /// The bare copy, which records no URL.
    database: PathBuf,
    offline: bool,
}

impl Repository {
    pub fn new(written_url: Secret, cache: &Path, settings: &Settings) -> Self {
        let url = text::strip_credentials(written_url.expose());
        Self {
            database: CacheLayout::new(cache).git().join(Sha256::of(&url).short()),
            written_url,
            url,
            offline: settings.offline,
        }
    }

    /// The commit that a branch, a tag or a hash names now. `None` means the default branch.
    pub fn commit(&self, revision: Option<&str>) -> Result<String> {
        let revision = revision.unwrap_or("HEAD");
        if let Some(commit) = self.cached_commit(revision) {
            return Ok(commit);
        }
        let url = &self.url;
        if self.offline && !url.starts_with("file:") {
            return Err(Error::system(
                ErrorCode::Offline,
                format!("{url} at {revision} is not in the cache, and gpuenv is offline"),
            ));
        }
        let lease = Lease::take(&self.database.with_extension("lease"), || ())?;
        self.create_database()?;
        let access = self.access()?;
        // git records the URL in this file, with the values of its variables. Only recent versions
        // can be told not to. A file system without links gets the file for a moment.
        let fetch_head = self.database.join("FETCH_HEAD");
        disk::remove(&fetch_head)?;
        let _ = std::os::unix::fs::symlink("/dev/null", &fetch_head);
        let commit = self.fetch_revision(&access, revision);
        disk::remove(&fetch_head)?;
        lease.check()?;
        commit?.ok_or_else(|| {
            Error::input(
                ErrorCode::UnknownRevision,
                format!("{url} has no branch, tag or commit `{revision}`"),
            )
        })
    }

    /// Makes a working copy with its submodules. It has its history too, from which some packages
    /// take their version.
    pub fn check_out(&self, commit: &str, folder: &Path) -> Result<()> {
        self.commit(Some(commit))?;
        // A clone takes only what a branch or a tag leads to.
        let branch = format!("refs/heads/gpuenv-{commit}");
        self.run(self.in_database().args(["update-ref", &branch, commit]))?;
        let clone = ["clone", "--quiet", "--no-checkout", "--"];
        self.run(
            git(&self.database)
                .args(clone)
                .args([&self.database, folder]),
        )?;
        self.run(git(folder).args(["checkout", "--quiet", "--detach", commit]))?;
        // The URLs of submodules may be relative to this one.
        self.run(git(folder).args(["remote", "set-url", "origin", &self.url]))?;
        if !folder.join(".gitmodules").exists() {
            return Ok(());
        }
        if self.offline {
            let url = &self.url;
            let message = format!("{url} has submodules, and gpuenv is offline");
            return Err(Error::system(ErrorCode::Offline, message));
        }
        let access = self.access()?;
        let update = ["submodule", "update", "--quiet", "--init", "--recursive"];
        let output = run_with(&access, || git(folder), &update)?;
        self.check(&output)
    }

    /// A hash never moves, so the cache can answer for it. Offline, it also answers for a branch or
    /// a tag, with what that was when it was last fetched.
    fn cached_commit(&self, revision: &str) -> Option<String> {
        if looks_like_hash(revision)
            && let Some(commit) = self.look_up(revision)
            && commit.starts_with(revision)
        {
            return Some(commit);
        }
        if self.offline {
            return self.look_up(&local_ref(revision));
        }
        None
    }

    fn access(&self) -> Result<Access> {
        let access = Access::new(&self.written_url)?;
        if !access.has_login() {
            return Ok(access);
        }
        let mut command = self.in_database();
        access.ask_for_rewritten_url(&mut command);
        let rewritten = Secret::new(self.run(&mut command)?);
        access.rewritten_to(&rewritten)
    }

    fn create_database(&self) -> Result<()> {
        if !self.database.exists() {
            let staged = TempPath::folder(&self.database.with_file_name(""))?;
            self.run(git(staged.path()).args(["init", "--quiet", "--bare"]))?;
            fs_err::rename(staged.path(), &self.database)?;
        }
        Ok(())
    }

    /// `None` if the repository has no such revision.
    fn fetch_revision(&self, access: &Access, revision: &str) -> Result<Option<String>> {
        let local_ref = local_ref(revision);
        let output = self.fetch(access, &format!("+{revision}:{local_ref}"))?;
        if output.succeeded() {
            return Ok(self.look_up(&local_ref));
        }
        // Not every server hands out a commit by its hash, and none by an abbreviated one.
        if looks_like_hash(revision) {
            self.check(&self.fetch(access, "+refs/heads/*:refs/heads/*")?)?;
            return Ok(self.look_up(revision));
        }
        if lacks_ref(&output) {
            return Ok(None);
        }
        Err(self.failure(&output))
    }

    fn fetch(&self, access: &Access, refspec: &str) -> Result<Finished> {
        let fetch = [
            "fetch", "--quiet", "--force", "--tags", "--", REMOTE, refspec,
        ];
        run_with(access, || self.in_database(), &fetch)
    }

    fn look_up(&self, revision: &str) -> Option<String> {
        let commit = format!("{revision}^{{commit}}");
        let arguments = ["rev-parse", "--verify", "--quiet", &commit];
        self.run(self.in_database().args(arguments)).ok()
    }

    fn in_database(&self) -> Command {
        let mut command = git(&self.database);
        command.arg("--git-dir=.");
        command
    }

    /// Runs a git command that must succeed, and returns its output.
    fn run(&self, command: &mut Command) -> Result<String> {
        let output = run_to_end(command)?;
        self.check(&output)?;
        Ok(output.stdout.trim().to_owned())
    }

    fn check(&self, output: &Finished) -> Result<()> {
        if output.succeeded() {
            Ok(())
        } else {
            Err(self.failure(output))
        }
    }

    fn failure(&self, output: &Finished) -> Error {
        let cause = text::redact_credentials(&output.last_lines(3));
        let message = format!("git failed for {}: {cause}", self.url);
        Error::system(ErrorCode::Git, message)
    }
}

/// Runs a git command that talks to the server. What it says comes back without any secret.
fn run_with(access: &Access, git: impl Fn() -> Command, arguments: &[&str]) -> Result<Finished> {
    let run = |source| {
        let mut command = git();
        access.grant(command.args(arguments), source);
        run_to_end(&mut command)
    };
    let mut output = run(PasswordSource::Url)?;
    if !output.succeeded() && !lacks_ref(&output) && access.lacks_password() {
        // The name was no token, so it may be that of a user whose password git can look up.
        let second = run(PasswordSource::UsersHelpers)?;
        if second.succeeded() || lacks_ref(&second) {
            output = second;
        }
    }
    output.stdout = access.conceal(&output.stdout);
    output.stderr = access.conceal(&output.stderr);
    Ok(output)
}

/// git exits with the same code for a missing ref as for a server that is down.
fn lacks_ref(output: &Finished) -> bool {
    output.last_lines(3).contains("find remote ref")
}

/// A `git` that works in `folder`, asks nothing, and ignores the repository of a git hook that may
/// have started gpuenv.
fn git(folder: &Path) -> Command {
    let mut command = Command::new("git");
    command
        .args(["-c", "protocol.ext.allow=never"])
        .args(["-c", "advice.detachedHead=false"])
        .arg("-C")
        .arg(folder)
        .env("GIT_TERMINAL_PROMPT", "0")
        .env_remove("GIT_DIR")
        .env_remove("GIT_WORK_TREE")
        .env_remove("GIT_INDEX_FILE");
    command
}

fn run_to_end(command: &mut Command) -> Result<Finished> {
    process::run(command, TIME_LIMIT)
        .map_err(|error| Error::from(error).hint("git requirements need git on PATH"))
}

fn looks_like_hash(revision: &str) -> bool {
    revision.len() >= SHORTEST_HASH && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// The ref of the bare copy that remembers what a revision was at its last fetch.
fn local_ref(revision: &str) -> String {
    format!("refs/gpuenv/{}", Sha256::of(revision).short())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn database(url: &str) -> PathBuf {
        let cache = Path::new("/cache");
        let settings = Settings::for_tests(cache, cache);
        Repository::new(Secret::new(url), cache, &settings).database
    }

    #[test]
    fn the_cached_copy_is_named_after_the_url_without_its_credentials() {
        let key = Sha256::of("https://example.org/a.git").short();
        let expected = Path::new("/cache/git-v1").join(key);
        assert_eq!(database("https://me:pw@example.org/a.git"), expected);
    }

    #[test]
    fn a_short_branch_name_of_hex_digits_is_not_taken_for_a_hash() {
        assert!(!looks_like_hash("beef"));
        assert!(looks_like_hash("deadbeef"));
    }
}
