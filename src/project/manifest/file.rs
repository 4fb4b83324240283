//! The manifest's file while it is edited: held under the project's lease, and saved only over what
//! was read.

use std::path::{Path, PathBuf};

use crate::error::{Error, ErrorCode, Result};
use crate::progress::Progress;
use crate::project::lease::ProjectLease;
use crate::text::Storage;
use crate::{disk, text};

pub struct ManifestFile {
    pub path: PathBuf,
    /// What was read. `None` if there was no file.
    original: Option<Vec<u8>>,
    storage: Storage,
    lease: ProjectLease,
}

impl ManifestFile {
    /// Waits for the project's lease, and only then reads.
    pub fn open(path: &Path, progress: &dyn Progress) -> Result<Self> {
        let lease = ProjectLease::take(&path.with_file_name(""), progress)?;
        let original = read(path)?;
        Ok(Self {
            path: path.to_owned(),
            storage: Storage::of(original.as_deref().unwrap_or_default()),
            original,
            lease,
        })
    }

    pub fn exists(&self) -> bool {
        self.original.is_some()
    }

    /// With its own line ends and spaces. An absent file is empty.
    pub fn text(&self) -> Result<String> {
        let bytes = self.original.as_deref().unwrap_or_default();
        let text = self.storage.decode(bytes);
        text.ok_or_else(|| self.encoding_error("and some of its bytes are not"))
    }

    /// Has something written to it since it was read? Text editors take no lease.
    pub fn has_changed(&self) -> bool {
        !read(&self.path).is_ok_and(|current| current == self.original)
    }

    pub fn save(&self, text: &str) -> Result<()> {
        let bytes = self.storage.encode(text);
        let bytes = bytes.ok_or_else(|| self.encoding_error("which lacks a character to add"))?;
        let path = self.path.display();
        if bytes.len() as u64 > text::LIMIT {
            let limit = text::size(text::LIMIT);
            let message = format!("{path} would be larger than the limit of {limit}");
            return Err(Error::input(ErrorCode::TooLarge, message));
        }
        self.lease.ensure_held()?;
        if self.has_changed() {
            let message = format!("{path} was changed by something else, and is left as it is");
            return Err(Error::system(ErrorCode::Changed, message).hint("run the command again"));
        }
        if self.original.as_ref() != Some(&bytes) {
            disk::save(&self.path, &bytes)?;
        }
        Ok(())
    }

    fn encoding_error(&self, problem: &str) -> Error {
        let path = self.path.display();
        let message = format!("{path} is in {}, {problem}", self.storage.name());
        Error::input(ErrorCode::BadManifest, message).hint("save it as UTF-8")
    }
}

fn read(path: &Path) -> Result<Option<Vec<u8>>> {
    match text::read_bytes(path, text::LIMIT) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if error.code == ErrorCode::MissingFile => Ok(None),
        Err(error) => Err(error),
    }
}
