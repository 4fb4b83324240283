//! Where a URL or a path leads, so that two spellings of one index compare equal.

use std::path::{self, Path};

use url::Url;

use crate::text;

/// A URL's host and folders, or a path's folders. The scheme, the credentials and a final slash do
/// not count.
#[derive(Debug, Clone)]
pub struct Place {
    /// With its port. Empty for the local disk.
    host: String,
    folders: Vec<String>,
    is_https: bool,
}

impl Place {
    /// A relative path starts at the working folder.
    pub fn of(written: &str) -> Self {
        Self::starting_at(Path::new("."), written)
    }

    pub fn starting_at(base: &Path, written: &str) -> Self {
        let written = text::strip_credentials(written.trim());
        let url = Url::parse(&written).ok().or_else(|| {
            let path = base.join(&written);
            let path = path.canonicalize().or_else(|_| path::absolute(&path));
            Url::from_file_path(path.ok()?).ok()
        });
        let mut host = String::new();
        if let Some(url) = &url {
            host += url.host_str().unwrap_or_default();
            if let Some(port) = url.port() {
                host += &format!(":{port}");
            }
        }
        let path = url.as_ref().map_or(written.as_str(), Url::path);
        let folders = path.split('/').filter(|folder| !folder.is_empty());
        Self {
            host,
            folders: folders.map(str::to_owned).collect(),
            is_https: url.as_ref().is_some_and(|url| url.scheme() == "https"),
        }
    }

    pub fn is_same_as(&self, other: &Self) -> bool {
        self.below(other).is_some_and(<[_]>::is_empty)
    }

    /// Is it reached by HTTPS on this host, which may leave out the port?
    pub fn has_certificate_of(&self, host: &str) -> bool {
        self.is_https && (self.host == host || self.host.split(':').next() == Some(host))
    }

    /// With its port. `None` for the local disk.
    pub fn host(&self) -> Option<&str> {
        Some(self.host.as_str()).filter(|host| !host.is_empty())
    }

    /// The folders that lead from `root` to here, if it lies there or below.
    pub fn below(&self, root: &Self) -> Option<&[String]> {
        if self.host != root.host {
            return None;
        }
        self.folders.strip_prefix(root.folders.as_slice())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn credentials_case_and_a_final_slash_do_not_count() {
        let place = Place::of("https://me:secret@Example.org:443/simple/");
        assert!(place.is_same_as(&Place::of("https://example.org/simple")));
    }

    #[test]
    fn a_path_is_the_same_place_as_its_url() {
        let place = Place::starting_at(Path::new("/absent"), "./my wheels");
        assert!(place.is_same_as(&Place::of("file:///absent/my%20wheels/")));
    }
}
