use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use super::ProcessId;

/// A claim to do some work, so that others need not. It only saves work: two holders at once do no harm.
pub struct Lease {
    path: PathBuf,
}

impl Lease {
    /// A lease that has not been renewed for this long may be taken over.
    const TERM: Duration = Duration::from_secs(60);
    const RENEWAL: Duration = Duration::from_secs(10);
    pub const POLL: Duration = Duration::from_millis(50);

    /// `None` while another process has it.
    pub fn try_take(path: &Path) -> io::Result<Option<Self>> {
        fs_err::create_dir_all(path.parent().unwrap_or(path))?;
        for _ in 0..2 {
            match fs_err::OpenOptions::new()
                .write(true)
                .create_new(true)
                .open(path)
            {
                Ok(mut file) => {
                    file.write_all(ProcessId::current().to_string().as_bytes())
                        .inspect_err(|_| drop(super::remove(path)))?;
                    return Ok(Some(Self {
                        path: path.to_owned(),
                    }));
                }
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                Err(_) if has_lapsed(path) => super::discard(path)?,
                Err(_) => break,
            }
        }
        Ok(None)
    }

    /// Waits for the lease, and calls `waiting` once if that takes any time.
    pub fn take(path: &Path, waiting: impl FnOnce()) -> io::Result<Self> {
        let mut waiting = Some(waiting);
        loop {
            if let Some(lease) = Self::try_take(path)? {
                return Ok(lease);
            }
            waiting.take().into_iter().for_each(|tell| tell());
            std::thread::sleep(Self::POLL);
        }
    }

    /// Renews the leases at `paths` until it is dropped.
    pub async fn keep_alive(paths: Vec<PathBuf>) {
        loop {
            tokio::time::sleep(Self::RENEWAL).await;
            paths.iter().for_each(|path| super::touch(path));
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }
}

fn holder(path: &Path) -> Option<ProcessId> {
    std::fs::read_to_string(path).ok()?.parse().ok()
}

fn has_lapsed(path: &Path) -> bool {
    let older_than = |limit| super::age(path).is_some_and(|age| age > limit);
    match holder(path) {
        Some(holder) => holder.is_alive() == Some(false) || older_than(Lease::TERM),
        // Its maker was killed before it could sign.
        None => older_than(Duration::from_secs(2)),
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if holder(&self.path).as_ref() == Some(ProcessId::current()) {
            let _ = std::fs::remove_file(&self.path);
        }
    }
}
