//! The warnings for those of uv's and pip's settings that gpuenv does not follow.

use std::path::PathBuf;

use super::other_setting::{Meaning, OtherSetting};
use super::other_tools::OtherTools;
use super::place::Place;
use super::pytorch_urls::PytorchUrls;
use crate::model::{Warning, WarningCode};

/// What gpuenv uses. A setting that asks for the same needs no warning.
pub struct InUse {
    /// The indexes that are searched for any package.
    pub searched: Vec<Place>,
    pub is_default_off: bool,
    pub pytorch: PytorchUrls,
}

impl InUse {
    pub fn warnings(&self, others: &OtherTools) -> Vec<Warning> {
        let trusted = others.certificates();
        let mut messages = Vec::new();
        for setting in &others.settings {
            // The strongest of these is followed, unless gpuenv's own settings beat it.
            if !matches!(setting.meaning, Meaning::DefaultIndex(_)) {
                messages.extend(self.message(setting, trusted.as_ref()));
            }
        }
        for setting in &others.of_environments {
            messages.extend(self.message(setting, trusted.as_ref()));
        }
        let warning = |message| Warning::new(WarningCode::NotFollowed, message);
        messages.into_iter().map(warning).collect()
    }

    fn message(&self, setting: &OtherSetting, trusted: Option<&PathBuf>) -> Option<String> {
        let rest = match &setting.meaning {
            Meaning::DefaultIndex(entry) => self.about_index(entry.location())?,
            Meaning::ExtraIndex(location) => self.about_index(location)?,
            Meaning::NoIndex if self.is_default_off => return None,
            Meaning::NoIndex => ", and searches the default index; `default = \"off\"` under \
                                 [indexes] stops that"
                .to_owned(),
            Meaning::Certificates(path) if Some(path) == trusted => return None,
            Meaning::Certificates(path) => format!(
                ", and does not trust {}; point SSL_CERT_FILE at a PEM file of certificates",
                path.display()
            ),
            Meaning::InsecureHost(host)
                if self
                    .searched
                    .iter()
                    .any(|place| place.has_certificate_of(host)) =>
            {
                format!(", and checks the certificate of {host}")
            }
            // Most often it only lets pip use plain HTTP, which gpuenv does anyway.
            Meaning::InsecureHost(_) => return None,
            Meaning::Unsupported => String::new(),
            Meaning::Unreadable(error) | Meaning::Malformed(error) => {
                format!(", which may name an index: {}", error.headline())
            }
        };
        Some(format!("gpuenv does not follow {}{rest}", setting.source))
    }

    /// A URL is shown by its host alone, since any other part of it may hold a token.
    fn about_index(&self, location: &str) -> Option<String> {
        let place = Place::of(location);
        if self.searched.iter().any(|other| other.is_same_as(&place)) {
            return None;
        }
        if self.pytorch.contains(location) {
            return Some(
                ", which names the PyTorch index: it chooses the variant for each target"
                    .to_owned(),
            );
        }
        let index = match place.host() {
            Some(host) => format!("the index on {host}"),
            None if location.contains("://") && !location.starts_with("file://") => {
                "that index".to_owned()
            }
            None => location.to_owned(),
        };
        Some(format!(
            ", so a public package may take the place of one from {index}; declare it under [indexes]"
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn messages(variable: &str, value: &str) -> Vec<String> {
        let in_use = InUse {
            searched: vec![Place::of("https://declared.test/simple")],
            is_default_off: false,
            pytorch: PytorchUrls::default(),
        };
        let lookup = |name: &str| (name == variable).then(|| value.to_owned());
        let warnings = in_use.warnings(&OtherTools::in_variables(&lookup));
        warnings
            .into_iter()
            .map(|warning| warning.message)
            .collect()
    }

    #[test]
    fn an_index_is_shown_by_its_host_alone() {
        assert_eq!(
            messages("UV_INDEX", "corp=https://me:secret@a.test/token/simple"),
            [
                "gpuenv does not follow UV_INDEX, so a public package may take the place of one from \
              the index on a.test; declare it under [indexes]"
            ]
        );
    }

    #[test]
    fn of_several_indexes_only_the_undeclared_are_named() {
        let value = "https://declared.test/simple/ https://declared.test/other";
        assert_eq!(messages("PIP_EXTRA_INDEX_URL", value).len(), 1);
    }

    #[test]
    fn nobody_is_told_to_declare_a_variant_of_the_pytorch_index() {
        let messages = messages(
            "PIP_EXTRA_INDEX_URL",
            "https://download.pytorch.org/whl/cpu",
        );
        assert!(messages[0].ends_with("chooses the variant for each target"));
    }
}
