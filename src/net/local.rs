//! Files and folders behind `file://` URLs, read as a server would serve them.

use std::io::ErrorKind;
use std::path::Path;

use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use super::errors;
use crate::disk;
use crate::error::Result;

/// The file at `path`. Errors name it by `url`.
pub fn read(url: &Url, path: &Path, limit: u64) -> Result<Vec<u8>> {
    match path.metadata() {
        Err(error) if error.kind() == ErrorKind::NotFound => Err(errors::not_found(url)),
        Ok(metadata) if metadata.len() > limit => Err(errors::too_large(url, limit)),
        _ => Ok(fs_err::read(path)?),
    }
}

/// A folder's `index.html`, or else a page that links to all that is in it.
pub fn read_folder(url: &Url, folder: &Path, limit: u64) -> Result<Vec<u8>> {
    let index = folder.join("index.html");
    if index.is_file() {
        return read(url, &index, limit);
    }
    let mut html = String::from("<html>");
    for child in disk::children(folder) {
        let name = utf8_percent_encode(disk::file_name(&child), NON_ALPHANUMERIC);
        let slash = if child.is_dir() { "/" } else { "" };
        html += &format!("<a href=\"{name}{slash}\"></a>");
    }
    Ok(html.into_bytes())
}
