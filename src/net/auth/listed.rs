//! Which index listed a file, where several indexes of one host keep their files in one folder.

use std::collections::HashMap;

use url::{Origin, Url};

use super::choice::LoginChoice;
use crate::net::urls::file_name;

const FILE_SUFFIXES: [&str; 4] = [".whl", ".tar.gz", ".tgz", ".zip"];

/// The login of the page that listed each file, by the file's name.
#[derive(Default)]
pub struct ListedFiles(HashMap<Origin, HashMap<String, LoginChoice>>);

impl ListedFiles {
    /// Any word that ends like a file's name counts, so that the page's format does not matter.
    pub fn add_page(&mut self, url: &Url, body: &[u8], login: &LoginChoice) {
        let logins = self.0.entry(url.origin()).or_default();
        let body = String::from_utf8_lossy(body);
        for word in body.split(['"', '\'', '<', '>', ' ']) {
            let path = word.split(['?', '#']).next().unwrap_or_default();
            if FILE_SUFFIXES.iter().any(|suffix| path.ends_with(suffix)) {
                logins.insert(file_name(path), login.clone());
            }
        }
    }

    /// For a file, or for the metadata beside it.
    pub fn login(&self, url: &Url) -> Option<&LoginChoice> {
        let logins = self.0.get(&url.origin())?;
        logins.get(file_name(url.path()).trim_end_matches(".metadata"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_file_is_known_on_the_origin_of_its_page_alone() {
        let mut listed = ListedFiles::default();
        let page = "https://a.test/simple/a/".parse().unwrap();
        let body = br#"<a href="/f/a-1%2Bcpu.whl#sha256=00">"#;
        listed.add_page(&page, body, &LoginChoice::Netrc);
        let is_listed = |url: &str| listed.login(&url.parse().unwrap()).is_some();
        assert!(is_listed("https://a.test/f/a-1+cpu.whl.metadata"));
        assert!(!is_listed("https://b.test/f/a-1+cpu.whl"));
    }
}
