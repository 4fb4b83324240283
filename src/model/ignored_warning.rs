//! An entry of the manifest's `ignore-warnings`: a code, or a code for one package.

use std::str::FromStr;

use serde::Deserialize;
use serde::de::IntoDeserializer;
use serde::de::value::{Error, StrDeserializer};
use uv_normalize::PackageName;

use super::{Warning, WarningCode};
use crate::text;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct IgnoredWarning {
    code: WarningCode,
    package: Option<PackageName>,
}

impl IgnoredWarning {
    pub fn covers(&self, warning: &Warning, is_package: impl Fn(&PackageName) -> bool) -> bool {
        if warning.code != self.code {
            return false;
        }
        let Some(package) = &self.package else {
            return true;
        };
        let subject = warning.subject(|name| name == package || is_package(name));
        subject.as_ref() == Some(package)
    }
}

impl FromStr for IgnoredWarning {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (code, package) = match text.split_once(':') {
            Some((code, package)) => (code, Some(parse_package(package.trim())?)),
            None => (text, None),
        };
        let code = parse_code(code.trim())?;
        Ok(Self { code, package })
    }
}

text::deserialize_as_text!(IgnoredWarning);

fn parse_code(text: &str) -> Result<WarningCode, String> {
    let lowercase = text.to_ascii_lowercase();
    let deserializer: StrDeserializer<Error> = lowercase.as_str().into_deserializer();
    match WarningCode::deserialize(deserializer) {
        Ok(WarningCode::Other(_)) | Err(_) => Err(format!(
            "`{text}` is not the code of a warning, such as `jit` or `held-back`; `--json` shows \
             each warning's code"
        )),
        Ok(code) => Ok(code),
    }
}

fn parse_package(text: &str) -> Result<PackageName, String> {
    match text.parse() {
        Ok(name) if !text.is_empty() => Ok(name),
        _ => Err(format!(
            "`{text}` is not a package's name; write it as in `held-back:torchvision`"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn covers(entry: &str) -> bool {
        let message = "torchvision is held back at 1: 2 needs torch 3, which has no kernels";
        let warning = Warning::new(WarningCode::HeldBack, message);
        let entry: IgnoredWarning = entry.parse().unwrap();
        entry.covers(&warning, |name| name.as_str().starts_with("torch"))
    }

    #[test]
    fn a_code_covers_its_own_warnings_alone() {
        assert!(covers("held-back"));
        assert!(!covers("jit"));
    }

    #[test]
    fn a_package_is_covered_as_the_subject_and_not_as_the_cause() {
        assert!(covers("Held-Back: TorchVision"));
        assert!(!covers("held-back:torch"));
    }

    #[test]
    fn an_unknown_code_or_a_missing_name_is_refused() {
        for entry in ["heldback", "", "jit:", "jit:a b"] {
            assert!(entry.parse::<IgnoredWarning>().is_err(), "{entry}");
        }
    }
}
